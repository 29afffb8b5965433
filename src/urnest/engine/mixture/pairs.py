"""Moves on two atoms of a Dirichlet process, which change at most two columns.

Each keeps the pair's total weight. One atom is picked by weight and its partner uniformly. The
pair's proposed locations are written in the last two spare places.
"""

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.atoms import draw_part, part_density, pick_by_weight, pick_other, remove
from urnest.engine.jit import Floats, kernel
from urnest.engine.mixture.density import base_shape, base_width, draw_location, exponentiate, weighted_logs
from urnest.engine.mixture.likelihood import log_kernels
from urnest.engine.mixture.state import SPARE
from urnest.engine.vector import add_scaled, copy, fill

# Most attempts to join two atoms end at once, so they are made more often than attempts to part one.
_JOIN_ODDS = 5.0
_HOPELESS = 8.0
# These are in units: a weight times n.
_LEAST_PART = 0.1
_MOST_BORN = 60.0


@kernel
def _log_base(sampler: Any, location: Floats) -> float:
    return base_shape(sampler, location, sampler.glide.location_gradient[0])


@kernel
def _attempt(
    sampler: Any,
    pair: tuple[int, int],
    weights: tuple[float, float],
    moved: tuple[bool, bool],
    log_ratio: float,
    rng: Generator,
) -> None:
    """Accept or refuse new weights for a pair, with those ``moved`` at their proposed locations.

    ``log_ratio`` holds all but the likelihood. The second atom may have no weight before, or after.
    """
    # Delayed acceptance: the part of the ratio beyond a threshold is tested first, and for nothing.
    if log_ratio < -_HOPELESS and not laws.accept(log_ratio + _HOPELESS, rng):
        return
    log_ratio = min(max(log_ratio, -_HOPELESS), _HOPELESS)
    rows, atoms, trial = sampler.rows, sampler.state.atoms, sampler.trial
    spare = atoms.weights.size - 2
    first, last = spare + (not moved[0]), spare + 1 + moved[1]
    if first < last:
        log_kernels(rows.likelihood, atoms.locations[first:last], 0, rows.columns[first:last], rows.scratch)
        for place in range(first, last):
            exponentiate(rows.columns[place], rows.shift)
    _remix(sampler, pair, weights, (spare if moved[0] else pair[0], spare + 1 if moved[1] else pair[1]))
    score = weighted_logs(rows.counts, trial)
    if not laws.accept(log_ratio + score - sampler.score[0], rng):
        return
    sampler.score[0] = score
    copy(rows.mixed, trial)
    for side in range(2):
        atoms.weights[pair[side]] = weights[side]
        if moved[side]:
            copy(atoms.locations[pair[side]], atoms.locations[spare + side])
            copy(rows.columns[pair[side]], rows.columns[spare + side])
    if pair[1] == atoms.count[0]:
        atoms.count[0] += 1
    elif weights[1] == 0:
        remove(atoms, pair[1])
        copy(rows.columns[pair[1]], rows.columns[atoms.count[0]])


@kernel
def _remix(
    sampler: Any, pair: tuple[int, int], weights: tuple[float, float], places: tuple[int, int]
) -> None:
    """Fill ``trial`` with the rows' likelihoods, given the pair's new weights and columns at ``places``."""
    columns, mixed, trial = sampler.rows.columns, sampler.rows.mixed, sampler.trial
    atoms = sampler.state.atoms
    exists = pair[1] < atoms.count[0]
    old_first, old_second = columns[pair[0]], columns[pair[1] if exists else pair[0]]
    new_first, new_second = columns[places[0]], columns[places[1]]
    first, second = atoms.weights[pair[0]], atoms.weights[pair[1]] if exists else 0.0
    cancelled = False
    for row in range(trial.size):
        rest = mixed[row] - first * old_first[row] - second * old_second[row]
        trial[row] = rest + weights[0] * new_first[row] + weights[1] * new_second[row]
        cancelled |= trial[row] < 1e-4 * mixed[row]
    if cancelled:
        fill(trial, 0.0)
        for atom in range(atoms.count[0]):
            if atom != pair[0] and atom != pair[1]:
                add_scaled(trial, atoms.weights[atom], columns[atom])
        for side in range(2):
            add_scaled(trial, weights[side], columns[places[side]])


@kernel
def _gap_scale(sampler: Any, axis: int, total: float, fraction: float) -> float:
    """How far apart the parts of an atom can lie before the data notice the variance that it adds."""
    width = 1 / math.sqrt(sampler.tuning.sharpness[axis])
    unnoticed = min(1.2 / math.sqrt(fraction * math.sqrt(sampler.size * total)), 2.0) * width
    return min(unnoticed, 1.4 * base_width(sampler, axis) / (1.0 if axis else abs(sampler.frame[1])))


@kernel
def _parting_odds(sampler: Any, density: float, others: int) -> float:
    """The log ratio for parting an atom, but for locations. ``density`` is that of the log fraction."""
    concentration = sampler.state.hyper.concentration[0]
    return math.log(_JOIN_ODDS * concentration / (others * density))


@kernel
def _least_fraction(sampler: Any, total: float) -> float:
    return min(_LEAST_PART / sampler.size, 1e-3) / total


@kernel
def _split_ratio(
    sampler: Any, whole: Floats, larger: Floats, smaller: Floats, total: float, fraction: float, others: int
) -> float:
    """The log ratio for splitting ``whole``, which leaves the larger part ``others`` companions."""
    density = part_density(fraction, _least_fraction(sampler, total))
    ratio = _parting_odds(sampler, density, others) + math.log(abs(sampler.frame[1]))
    for axis in range(whole.size):
        scale = _gap_scale(sampler, axis, total, fraction)
        gap = (smaller[axis] - larger[axis]) / scale
        ratio += 0.5 * gap**2 + math.log(scale * math.sqrt(2 * math.pi))
        ratio += laws.log_constant(sampler.state.hyper.base[axis])
    return ratio + _log_base(sampler, larger) + _log_base(sampler, smaller) - _log_base(sampler, whole)


@kernel
def split(sampler: Any, rng: Generator) -> None:
    """Part an atom into two nearby ones with the same mean location."""
    atoms, parts = sampler.state.atoms, sampler.state.atoms.locations[-2:]
    atom, count = pick_by_weight(atoms, rng), atoms.count[0]
    total, whole = atoms.weights[atom], atoms.locations[atom]
    least = _least_fraction(sampler, total)
    if least >= 0.5:
        return
    fraction = draw_part(least, rng)
    for axis in range(whole.size):
        gap = _gap_scale(sampler, axis, total, fraction) * rng.standard_normal()
        parts[0, axis], parts[1, axis] = whole[axis] - fraction * gap, whole[axis] + (1 - fraction) * gap
    ratio = _split_ratio(sampler, whole, parts[0], parts[1], total, fraction, count)
    _attempt(sampler, (atom, count), (total * (1 - fraction), total * fraction), (True, True), ratio, rng)


@kernel
def merge(sampler: Any, atom: int, partner: int, rng: Generator) -> None:
    """The reverse of ``split``."""
    atoms, whole = sampler.state.atoms, sampler.state.atoms.locations[-2]
    total = atoms.weights[atom] + atoms.weights[partner]
    fraction = atoms.weights[partner] / total
    if not _least_fraction(sampler, total) < fraction < 0.5:
        return
    larger, smaller = atoms.locations[atom], atoms.locations[partner]
    for axis in range(whole.size):
        whole[axis] = (1 - fraction) * larger[axis] + fraction * smaller[axis]
    ratio = _split_ratio(sampler, whole, larger, smaller, total, fraction, atoms.count[0] - 1)
    _attempt(sampler, (atom, partner), (total, 0.0), (True, False), -ratio, rng)


@kernel
def _birth_range(sampler: Any, total: float) -> tuple[float, float]:
    return _least_fraction(sampler, total), min(_MOST_BORN / (sampler.size * total), 0.5)


@kernel
def birth(sampler: Any, rng: Generator) -> None:
    """Give a little of an atom's weight to a fresh draw from the base."""
    atoms = sampler.state.atoms
    atom, count = pick_by_weight(atoms, rng), atoms.count[0]
    total = atoms.weights[atom]
    least, most = _birth_range(sampler, total)
    if least >= most:
        return
    fraction = laws.log_uniform(least, most, rng)
    draw_location(sampler, atoms.locations[-1], rng)
    ratio = _parting_odds(sampler, 1 / math.log(most / least), count)
    _attempt(sampler, (atom, count), (total * (1 - fraction), total * fraction), (False, True), ratio, rng)


@kernel
def death(sampler: Any, atom: int, partner: int, rng: Generator) -> None:
    """The reverse of ``birth``."""
    atoms = sampler.state.atoms
    total = atoms.weights[atom] + atoms.weights[partner]
    fraction = atoms.weights[partner] / total
    least, most = _birth_range(sampler, total)
    if least < fraction < most:
        ratio = _parting_odds(sampler, 1 / math.log(most / least), atoms.count[0] - 1)
        _attempt(sampler, (atom, partner), (total, 0.0), (False, False), -ratio, rng)


@kernel
def redivide(sampler: Any, atom: int, partner: int, rng: Generator) -> None:
    """Shift weight within a pair and rescale its gap, keeping its mean location.

    The gap changes so as to keep the pair's variance too, or stays, or changes alone. The prior is flat in
    the log odds of the two weights, and picking the pair is as likely before as after.
    """
    atoms, moved = sampler.state.atoms, sampler.state.atoms.locations[-2:]
    total = atoms.weights[atom] + atoms.weights[partner]
    before, choice = atoms.weights[partner] / total, rng.random()
    if min(before, 1 - before) < _least_fraction(sampler, total):
        return
    jump = laws.log_uniform(0.3, 2.5, rng) * rng.standard_normal()
    after = before / (before + (1 - before) * math.exp(jump)) if choice < 0.8 else before
    if min(after, 1 - after) < _least_fraction(sampler, total):
        return
    if choice < 0.55:
        factor = math.sqrt(before * (1 - before) / (after * (1 - after)))
    else:
        factor = 1.0 if choice < 0.8 else math.copysign(math.exp(0.5 * jump), rng.random() - 0.5)
    first, second = atoms.locations[atom], atoms.locations[partner]
    for axis in range(first.size):
        gap = second[axis] - first[axis]
        mean = first[axis] + before * gap
        moved[0, axis], moved[1, axis] = mean - after * factor * gap, mean + (1 - after) * factor * gap
    ratio = first.size * math.log(abs(factor)) + _log_base(sampler, moved[0]) + _log_base(sampler, moved[1])
    ratio -= _log_base(sampler, first) + _log_base(sampler, second)
    _attempt(sampler, (atom, partner), (total * (1 - after), total * after), (True, True), ratio, rng)


@kernel
def move_pairs(sampler: Any, rng: Generator) -> None:
    """A run of moves chosen at random, which makes the whole run reversible."""
    atoms = sampler.state.atoms
    for _ in range(sampler.tuning.pair_moves):
        choice = rng.random() * (2 * (1 + _JOIN_ODDS) + 3.0)
        if choice < 2:
            if atoms.count[0] + SPARE == atoms.weights.size:
                sampler.full[0] = 1
            elif choice < 1:
                split(sampler, rng)
            else:
                birth(sampler, rng)
        elif atoms.count[0] > 1:
            atom = pick_by_weight(atoms, rng)
            partner = pick_other(atoms, atom, rng)
            if choice < 2 + _JOIN_ODDS:
                merge(sampler, atom, partner, rng)
            elif choice < 2 + 2 * _JOIN_ODDS:
                death(sampler, atom, partner, rng)
            else:
                redivide(sampler, atom, partner, rng)
