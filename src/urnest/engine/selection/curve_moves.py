"""Moves on theta and on the numbers behind a curve.

A *carried* move also shifts and stretches theta as the peak and the spread of its density change. That
nearly sums theta out, so that one move can cross from no selection to a steep curve with a distant theta.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.centre import Given, evaluate, find_centre, find_root, set_curve
from urnest.engine.selection.curve_proposals import propose, rescale
from urnest.engine.selection.curves import MASS, Curves, draw_curve
from urnest.engine.selection.target import Target, log_plan, mix, survival, weighted_logs


class Walker(NamedTuple):
    """One state, which sees the likelihood raised to some power, and room for proposals."""

    curves: Curves
    counts: Floats  # of values in each cell
    numbers: Floats  # (slot + 1, 5)
    position: Floats
    centre: Floats
    root: Floats  # of the covariance around the centre
    levels: Floats
    terms: Floats  # the logs of prod f, prod w, the plan and theta's prior
    trial_numbers: Floats
    trial_position: Floats
    trial_centre: Floats
    trial_root: Floats
    trial_levels: Floats
    order: Integers
    table: Floats  # survival at every edge


_DENSITY, _WEIGHTS, _PLAN, _PRIOR = range(4)
_FREEDOM = 3


def new_walker(curves: Curves, counts: Floats, size: int, groups: int) -> Walker:
    shapes = {
        "numbers": (curves.chances.size, MASS + 1),
        "position": (size,),
        "centre": (size,),
        "root": (size, size),
        "levels": counts.shape,
    }
    state: Any = {
        prefix + name: np.zeros(shape) for name, shape in shapes.items() for prefix in ("", "trial_")
    }
    order, table = np.zeros(curves.chances.size, np.int64), np.zeros(counts.size * groups)
    return Walker(curves, counts, terms=np.zeros(4), order=order, table=table, **state)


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
    terms[_WEIGHTS] = weighted_logs(walker.counts, walker.levels)
    terms[_PLAN] = log_plan(target, given.selected)


@kernel
def _propose(walker: Walker, target: Target, past: Floats, power: float, rng: Generator) -> float:
    """Fill in the trial numbers, and their curve unless the log ratio that is returned refuses them."""
    numbers, finest = walker.trial_numbers, min(1 / math.sqrt(power * target.size), 0.5)
    for slot in range(numbers.shape[0]):
        vector.copy(numbers[slot], walker.numbers[slot])
    ratio = propose(walker.curves, numbers, walker.order, past, finest, rng)
    if ratio > -math.inf:
        draw_curve(walker.curves, numbers, walker.trial_levels)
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
    rescale(walker.curves, walker.numbers, rng)
    survival(target.likelihood, given.theta, given.edges, walker.table)
    for _ in range(moves):
        ratio = _propose(walker, target, past, power, rng)
        if ratio == -math.inf:
            continue
        jumps[0] = levels[0]
        for cell in range(1, levels.size):
            jumps[cell] = levels[cell] - levels[cell - 1]
        mix(given.selected, jumps, walker.table)
        weights, plan = weighted_logs(walker.counts, levels), log_plan(target, given.selected)
        if laws.accept(ratio + power * (weights + plan - terms[_WEIGHTS] - terms[_PLAN]), rng):
            _take_curve(walker, weights, plan)


@kernel
def _standardise(walker: Walker, scores: Floats) -> None:
    """The position's standard scores, by the centre and spread that go with the curve."""
    for index in range(scores.size):
        row, distance = walker.root[index], walker.position[index] - walker.centre[index]
        scores[index] = (distance - vector.dot(row[:index], scores)) / row[index]


@kernel
def _place(scores: Floats, centre: Floats, root: Floats) -> None:
    """Turn standard scores into a position."""
    for index in range(scores.size - 1, -1, -1):
        scores[index] = centre[index] + vector.dot(root[index, : index + 1], scores)


@kernel
def carry(walker: Walker, given: Given, target: Target, past: Floats, power: float, rng: Generator) -> None:
    """Move the curve, and theta with it."""
    terms, position = walker.terms, walker.trial_position
    ratio = _propose(walker, target, past, power, rng)
    if ratio == -math.inf:
        return
    weights = weighted_logs(walker.counts, walker.trial_levels)
    set_curve(given, walker.trial_levels)
    find_centre(given, target, power, walker.trial_centre)
    find_root(given, walker.trial_root)
    _standardise(walker, position)
    _place(position, walker.trial_centre, walker.trial_root)
    for index in range(position.size):
        ratio += math.log(walker.trial_root[index, index] / walker.root[index, index])
    density, prior = evaluate(given, target, position)
    plan = log_plan(target, given.selected)
    if laws.accept(ratio + prior - terms[_PRIOR] + power * (density + weights + plan - log_fit(walker)), rng):
        _take_curve(walker, weights, plan)
        vector.copy(walker.position, position)
        vector.copy(walker.centre, walker.trial_centre)
        vector.copy(walker.root.reshape(-1), walker.trial_root.reshape(-1))
        terms[_DENSITY], terms[_PRIOR] = density, prior


@kernel
def move_theta(walker: Walker, given: Given, target: Target, power: float, rng: Generator) -> None:
    """Move theta alone. ``given`` must hold the current curve."""
    terms, position, spread, ratio = walker.terms, walker.trial_position, 1 / math.sqrt(power), 0.0
    _standardise(walker, position)
    if rng.random() < 0.6:
        # This keeps a t distribution around the centre in place, as a normal one with a random scale.
        # So it is accepted in any dimension, and also far out, where selection makes theta's spread wider.
        before, chi_square = _FREEDOM + power * vector.dot(position, position), 0.0
        for _ in range(_FREEDOM + position.size):
            chi_square += rng.standard_normal() ** 2
        reach = min(0.2 + 1.6 * rng.random(), 1.0)
        stay, spread = math.sqrt(1 - reach * reach), spread * reach * math.sqrt(before / chi_square)
        for index in range(position.size):
            position[index] = stay * position[index] + spread * rng.standard_normal()
        after = _FREEDOM + power * vector.dot(position, position)
        ratio = 0.5 * (_FREEDOM + position.size) * math.log(after / before)
    else:
        index = laws.pick(min(position.size, 2) if rng.random() < 0.5 else position.size, rng)
        position[index] += spread * laws.log_uniform(0.7, 4.0, rng) * rng.standard_normal()
    _place(position, walker.centre, walker.root)
    density, prior = evaluate(given, target, position)
    plan = log_plan(target, given.selected)
    ratio += prior - terms[_PRIOR] + power * (density + plan - terms[_DENSITY] - terms[_PLAN])
    if laws.accept(ratio, rng):
        vector.copy(walker.position, position)
        terms[_DENSITY], terms[_PLAN], terms[_PRIOR] = density, plan, prior
