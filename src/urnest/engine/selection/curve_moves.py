"""Moves on theta and on the numbers behind a curve.

A *carried* move also shifts theta by as much as the peak of its density shifts. That nearly sums
theta out, so that one move can cross from no selection to a steep curve with a distant theta.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.centre import Given, evaluate, find_centre, set_curve
from urnest.engine.selection.curves import FORM, LOCATION_SD, MASS, PRESENT, Curves, draw_curve
from urnest.engine.selection.target import Target, log_plan, mix, survival, weighted_logs


class Walker(NamedTuple):
    """One state, which sees the likelihood raised to some power, and room for proposals."""

    curves: Curves
    counts: Floats  # of values in each cell
    numbers: Floats  # (slot + 1, 5)
    position: Floats
    centre: Floats
    levels: Floats
    terms: Floats  # the logs of prod f, prod w, the plan and theta's prior
    trial_numbers: Floats
    trial_position: Floats
    trial_centre: Floats
    trial_levels: Floats
    present: Integers
    table: Floats  # survival at every edge


_DENSITY, _WEIGHTS, _PLAN, _PRIOR = range(4)
_LEAVE = 0.15  # the chance of proposing w = 1


@kernel
def log_fit(walker: Walker) -> float:
    """The log likelihood."""
    return walker.terms[_DENSITY] + walker.terms[_WEIGHTS] + walker.terms[_PLAN]


@kernel
def settle(walker: Walker, given: Given, target: Target) -> None:
    """Work out the curve and the terms from the numbers and the position."""
    terms = walker.terms
    draw_curve(walker.curves, walker.numbers, walker.levels)
    set_curve(given, walker.levels)
    terms[_DENSITY], terms[_PRIOR] = evaluate(given, target, walker.position)
    terms[_WEIGHTS], terms[_PLAN] = (
        weighted_logs(walker.counts, walker.levels),
        log_plan(target, given.selected),
    )


@kernel
def _redraw(numbers: Floats, first: int, last: int, reach: float, rng: Generator) -> None:
    """Move some numbers in a way that keeps their prior; all the way to fresh ones if ``reach`` is 1."""
    stay = math.sqrt(1 - reach * reach)
    for index in range(first, last + 1):
        numbers[index] = stay * numbers[index] + reach * rng.standard_normal()


@kernel
def _switch(curves: Curves, numbers: Floats, slot: int) -> float:
    """Turn a slot on or off, and return the log ratio of prior chances."""
    chance, was_on = curves.chances[slot], numbers[slot, PRESENT] > 0
    numbers[slot, PRESENT] = 0.0 if was_on else 1.0
    return math.log(chance / (1 - chance)) * (-1 if was_on else 1)


@kernel
def _start_afresh(curves: Curves, numbers: Floats, rng: Generator) -> None:
    for slot in range(curves.slots.shape[0]):
        numbers[slot, PRESENT] = rng.random() < curves.chances[slot]
        if numbers[slot, PRESENT]:
            _redraw(numbers[slot], FORM, MASS, 1.0, rng)


@kernel
def _follow_past(numbers: Floats, present: Integers, past: Floats, rng: Generator) -> float:
    """The difference between two past states has the size and the direction of a good step."""
    one, other = past[laws.pick(past.shape[0], rng)], past[laws.pick(past.shape[0], rng)]
    reach, ratio = laws.log_uniform(0.05, 1.0, rng), 0.0
    for slot in present:
        for index in range(FORM, MASS + 1):
            before = numbers[slot, index]
            numbers[slot, index] = after = before + reach * (one[slot, index] - other[slot, index])
            ratio += 0.5 * (before * before - after * after)
    return ratio


@kernel
def _propose(walker: Walker, past: Floats, finest: float, rng: Generator) -> float:
    """Fill in the trial numbers and curve. Return the log ratio of priors and proposals.

    Numbers that are not in use are drawn afresh when they come into use.
    """
    curves, numbers, present = walker.curves, walker.trial_numbers, walker.present
    slots, count, ratio = curves.slots.shape[0], 0, 0.0
    for slot in range(slots + 1):
        vector.copy(numbers[slot], walker.numbers[slot])
    for slot in range(slots):
        present[count] = slot
        count += numbers[slot, PRESENT] > 0
    choice = rng.random()
    if not numbers[slots, PRESENT]:
        _start_afresh(curves, numbers, rng)
        ratio = _switch(curves, numbers, slots) + math.log(_LEAVE)
    elif choice < _LEAVE and curves.chances[slots] < 1:
        ratio = _switch(curves, numbers, slots) - math.log(_LEAVE)
    elif choice < 0.25:
        _start_afresh(curves, numbers, rng)
    elif choice < 0.5:
        slot = laws.pick(slots, rng)
        _redraw(numbers[slot], FORM, MASS, 1.0, rng)
        if 0 < curves.chances[slot] < 1:
            ratio = _switch(curves, numbers, slot)
    elif choice < 0.8 and count:
        slot, reach = present[laws.pick(count, rng)], laws.log_uniform(finest, 1.0, rng)
        first = MASS if curves.slots[slot, LOCATION_SD] == 0 else FORM + laws.pick(6, rng)
        _redraw(numbers[slot], first if first <= MASS else FORM, min(first, MASS), reach, rng)
    else:
        ratio = _follow_past(numbers, present[:count], past, rng)
    draw_curve(curves, numbers, walker.trial_levels)
    return ratio


@kernel
def _take_curve(walker: Walker, weights: float, plan: float) -> None:
    for slot in range(walker.numbers.shape[0]):
        vector.copy(walker.numbers[slot], walker.trial_numbers[slot])
    vector.copy(walker.levels, walker.trial_levels)
    walker.terms[_WEIGHTS], walker.terms[_PLAN] = weights, plan


@kernel
def move_curve(
    walker: Walker, given: Given, target: Target, past: Floats, power: float, moves: int, rng: Generator
) -> None:
    """Moves of the curve alone, which share one table of tails. ``given`` must hold the current theta."""
    terms, levels, jumps = walker.terms, walker.trial_levels, given.jumps
    survival(target.likelihood, given.theta, given.edges, walker.table)
    for _ in range(moves):
        ratio = _propose(walker, past, _finest(target, power), rng)
        jumps[0] = levels[0]
        for cell in range(1, levels.size):
            jumps[cell] = levels[cell] - levels[cell - 1]
        mix(given.selected, jumps, walker.table)
        weights, plan = weighted_logs(walker.counts, levels), log_plan(target, given.selected)
        if laws.accept(ratio + power * (weights + plan - terms[_WEIGHTS] - terms[_PLAN]), rng):
            _take_curve(walker, weights, plan)


@kernel
def _finest(target: Target, power: float) -> float:
    return min(1 / math.sqrt(power * target.size), 0.5)


@kernel
def carry(walker: Walker, given: Given, target: Target, past: Floats, power: float, rng: Generator) -> None:
    """Move the curve, and theta with it."""
    terms, position = walker.terms, walker.trial_position
    ratio = _propose(walker, past, _finest(target, power), rng)
    weights = weighted_logs(walker.counts, walker.trial_levels)
    set_curve(given, walker.trial_levels)
    find_centre(given, target, power, walker.trial_centre)
    for index in range(position.size):
        position[index] = walker.position[index] + walker.trial_centre[index] - walker.centre[index]
    density, prior = evaluate(given, target, position)
    plan = log_plan(target, given.selected)
    if laws.accept(ratio + prior - terms[_PRIOR] + power * (density + weights + plan - log_fit(walker)), rng):
        _take_curve(walker, weights, plan)
        vector.copy(walker.position, position)
        vector.copy(walker.centre, walker.trial_centre)
        terms[_DENSITY], terms[_PRIOR] = density, prior


@kernel
def move_theta(walker: Walker, given: Given, target: Target, power: float, rng: Generator) -> None:
    """Move theta alone. ``given`` must hold the current curve."""
    terms, position, spread, ratio = walker.terms, walker.trial_position, 1 / math.sqrt(power), 0.0
    vector.copy(position, walker.position)
    if rng.random() < 0.6:
        # This keeps a normal approximation in place, so it is accepted in any dimension if that is good.
        reach = min(0.2 + 1.6 * rng.random(), 1.0)
        for index in range(position.size):
            before = (position[index] - walker.centre[index]) / spread
            after = math.sqrt(1 - reach * reach) * before + reach * rng.standard_normal()
            position[index] = walker.centre[index] + spread * after
            ratio += 0.5 * (after * after - before * before)
    else:
        index = laws.pick(min(position.size, 2) if rng.random() < 0.5 else position.size, rng)
        position[index] += spread * laws.log_uniform(0.7, 4.0, rng) * rng.standard_normal()
    density, prior = evaluate(given, target, position)
    plan = log_plan(target, given.selected)
    ratio += prior - terms[_PRIOR] + power * (density + plan - terms[_DENSITY] - terms[_PLAN])
    if laws.accept(ratio, rng):
        vector.copy(walker.position, position)
        terms[_DENSITY], terms[_PLAN], terms[_PRIOR] = density, plan, prior
