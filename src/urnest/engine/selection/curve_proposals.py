"""Proposals for the numbers behind a curve. Each returns its log ratio of priors and proposals.

Numbers that are not in use are drawn afresh when they come into use.
"""

import math

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.curves import FORM, LOCATION_SD, MASS, MASS_POWER, MASS_SCALE, PRESENT, Curves

_LEAVE = 0.12  # the chance of proposing w = 1


@kernel
def _log_prior(index: int, number: float) -> float:
    return number - math.exp(number) if index == MASS else -0.5 * number * number


@kernel
def _shift(numbers: Floats, index: int, change: float) -> float:
    numbers[index] += change
    return _log_prior(index, numbers[index]) - _log_prior(index, numbers[index] - change)


@kernel
def _redraw(numbers: Floats, rng: Generator) -> None:
    for index in range(FORM, MASS):
        numbers[index] = rng.standard_normal()
    numbers[MASS] = math.log(-math.log1p(-rng.random()))


@kernel
def _switch(curves: Curves, numbers: Floats, slot: int) -> float:
    chance, was_on = curves.chances[slot], numbers[slot, PRESENT] > 0
    numbers[slot, PRESENT] = 0.0 if was_on else 1.0
    return math.log(chance / (1 - chance)) * (-1 if was_on else 1)


@kernel
def _start_afresh(curves: Curves, numbers: Floats, rng: Generator) -> None:
    for slot in range(curves.slots.shape[0]):
        numbers[slot, PRESENT] = rng.random() < curves.chances[slot]
        if numbers[slot, PRESENT]:
            _redraw(numbers[slot], rng)


@kernel
def _replace(curves: Curves, numbers: Floats, old: int, new: int, rng: Generator) -> float:
    """Hand a part's mass, more or less, to a new one in an empty slot, as from a floor to a ramp."""
    if not (curves.chances[old] < 1 and curves.chances[new] > 0):
        return -math.inf
    before, after = curves.slots[old], curves.slots[new]
    log_mass = math.log(before[MASS_SCALE] / after[MASS_SCALE]) + before[MASS_POWER] * numbers[old, MASS]
    _redraw(numbers[new], rng)
    numbers[new, MASS] = (log_mass + 0.3 * rng.standard_normal()) / after[MASS_POWER]
    ratio = _log_prior(MASS, numbers[new, MASS]) - _log_prior(MASS, numbers[old, MASS])
    ratio += math.log(before[MASS_POWER] / after[MASS_POWER])
    return ratio + _switch(curves, numbers, old) + _switch(curves, numbers, new)


@kernel
def _exchange(numbers: Floats, one: int, other: int) -> None:
    """The part in a slot that is never empty can leave only by way of another slot."""
    for index in range(FORM, MASS + 1):
        numbers[one, index], numbers[other, index] = numbers[other, index], numbers[one, index]


@kernel
def _nudge(curves: Curves, numbers: Floats, slot: int, finest: float, rng: Generator) -> float:
    """Move one of a slot's numbers, or all."""
    first = MASS if curves.slots[slot, LOCATION_SD] == 0 else FORM + laws.pick(6, rng)
    reach, ratio = laws.log_uniform(finest, 2.0, rng), 0.0
    for index in range(first if first <= MASS else FORM, min(first, MASS) + 1):
        ratio += _shift(numbers[slot], index, reach * rng.standard_normal() * (1.0 if first <= MASS else 0.5))
    return ratio


@kernel
def _follow_past(numbers: Floats, present: Integers, past: Floats, rng: Generator) -> float:
    """The difference between two past states has the size and the direction of a good step."""
    one, other = past[laws.pick(past.shape[0], rng)], past[laws.pick(past.shape[0], rng)]
    reach, ratio = laws.log_uniform(0.05, 1.0, rng), 0.0
    for slot in present:
        for index in range(FORM, MASS + 1):
            ratio += _shift(numbers[slot], index, reach * (one[slot, index] - other[slot, index]))
    return ratio


@kernel
def rescale(curves: Curves, numbers: Floats, rng: Generator) -> None:
    """A Metropolis move of all the masses by one factor, which leaves the curve as it is."""
    change, ratio = rng.standard_normal(), 0.0
    for slot in range(curves.slots.shape[0]):
        if numbers[slot, PRESENT]:
            mass = numbers[slot, MASS]
            ratio += _log_prior(MASS, mass + change / curves.slots[slot, MASS_POWER]) - _log_prior(MASS, mass)
    for slot in range(curves.slots.shape[0] if laws.accept(ratio, rng) else 0):
        numbers[slot, MASS] += numbers[slot, PRESENT] * change / curves.slots[slot, MASS_POWER]


@kernel
def propose(
    curves: Curves, numbers: Floats, order: Integers, past: Floats, finest: float, rng: Generator
) -> float:
    """Change the numbers. ``finest`` is the smallest step worth taking, and ``order`` is scratch space."""
    slots, count = curves.slots.shape[0], 0
    for slot in range(slots):  # those present come first
        order[count if numbers[slot, PRESENT] else slots - 1 - slot + count] = slot
        count += numbers[slot, PRESENT] > 0
    choice = rng.random()
    if not numbers[slots, PRESENT]:
        _start_afresh(curves, numbers, rng)
        return _switch(curves, numbers, slots) + math.log(_LEAVE)
    if choice < _LEAVE:
        return _switch(curves, numbers, slots) - math.log(_LEAVE) if curves.chances[slots] < 1 else -math.inf
    if choice < 0.2:
        _start_afresh(curves, numbers, rng)
        return 0.0
    if choice < 0.36:
        slot = laws.pick(slots, rng)
        _redraw(numbers[slot], rng)
        return _switch(curves, numbers, slot) if 0 < curves.chances[slot] < 1 else 0.0
    if count == 0:
        return -math.inf
    slot = order[laws.pick(count, rng)]
    if choice < 0.6 and count < slots:
        return _replace(curves, numbers, slot, order[count + laws.pick(slots - count, rng)], rng)
    if 0.6 <= choice < 0.65:
        other = order[laws.pick(count, rng)]
        _exchange(numbers, slot, other)
        return 0.0 if other != slot else -math.inf
    if choice < 0.85:
        return _nudge(curves, numbers, slot, finest, rng)
    return _follow_past(numbers, order[:count], past, rng)
