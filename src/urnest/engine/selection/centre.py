"""The density of theta given a staircase w, and its peak.

Theta is ``anchor + factor @ position``, so that a position's spread given w is about 1 in each direction.
"""

import math
from typing import NamedTuple

import numpy as np

from urnest.engine import vector
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.target import (
    Posterior,
    Target,
    log_likelihood,
    log_normaliser,
    log_prior,
    mix,
    survival,
)

_NUDGE = 1e-3
_MOST_STEPS = 15
_NEAR = 0.5  # a step this short, squared, ends the climb


class Given(NamedTuple):
    """A staircase, with room to evaluate theta under it."""

    anchor: Floats
    factor: Floats
    edges: Floats  # the lower end of each cell
    used: Integers  # the number of edges at which w rises
    thresholds: Floats  # those edges
    jumps: Floats
    tails: Floats
    theta: Floats  # at the last position evaluated
    selected: Floats  # likewise
    inverse: Floats  # of the curvature, as the climb estimates it
    work: Floats


def new_given(posterior: Posterior, edges: Floats) -> Given:
    size, groups = posterior.guess.size, posterior.sizes.size
    return Given(
        anchor=posterior.guess.copy(),
        factor=posterior.factor.copy(),
        edges=edges,
        used=np.zeros(1, np.int64),
        thresholds=np.zeros(edges.size),
        jumps=np.zeros(edges.size),
        tails=np.zeros(edges.size * groups),
        theta=np.zeros(size),
        selected=np.zeros(groups),
        inverse=np.zeros((size, size)),
        work=np.zeros((5, size)),
    )


@kernel
def set_curve(given: Given, levels: Floats) -> None:
    edges, thresholds, jumps = given.edges, given.thresholds, given.jumps
    count, below = 0, 0.0
    for cell in range(levels.size):
        thresholds[count], jumps[count] = edges[cell], levels[cell] - below
        count += levels[cell] > below
        below = levels[cell]
    given.used[0] = count


@kernel
def evaluate(given: Given, target: Target, position: Floats) -> tuple[float, float]:
    """Fill in theta and v. Return the log likelihood without selection, and the log prior."""
    theta, count = given.theta, given.used[0]
    for index in range(theta.size):
        theta[index] = given.anchor[index] + vector.dot(given.factor[index], position)
    survival(target.likelihood, theta, given.thresholds[:count], given.tails)
    mix(given.selected, given.jumps[:count], given.tails)
    return log_likelihood(target.likelihood, theta), log_prior(target, theta)


@kernel
def _height(given: Given, target: Target, position: Floats, power: float) -> float:
    likelihood, prior = evaluate(given, target, position)
    return likelihood + log_normaliser(target, given.selected) + prior / power


@kernel
def find_centre(given: Given, target: Target, power: float, centre: Floats) -> None:
    """Climb toward the peak by BFGS, with the likelihood raised to ``power``.

    The climb always starts at the anchor. However roughly it ends, the end is then a function of w alone,
    which is all that the moves need to be exact.
    """
    size, inverse = centre.size, given.inverse
    gradient, change, step = given.work[0], given.work[1], given.work[2]
    trial, image = given.work[3], given.work[4]
    vector.fill(centre, 0.0)
    for index in range(size):
        vector.fill(inverse[index], 0.0)
        inverse[index, index] = 1.0
    height = _height(given, target, centre, power)
    for climbed in range(_MOST_STEPS):
        vector.copy(trial, centre)
        for index in range(size):
            trial[index] += _NUDGE
            slope = (_height(given, target, trial, power) - height) / _NUDGE
            trial[index], change[index], gradient[index] = centre[index], gradient[index] - slope, slope
        if climbed:
            _learn_curvature(inverse, step, change, image)
        for index in range(size):
            step[index] = vector.dot(inverse[index], gradient)
        gain = power * vector.dot(step, gradient)
        if not 0 <= gain < math.inf:
            return
        # Far from the anchor the density may be much flatter, so that a short step proves less.
        if gain * (1 + 0.3 * min(power * vector.dot(centre, centre), 30.0)) < _NEAR:
            vector.add_scaled(centre, 1.0, step)
            return
        for attempt in range(6):
            vector.add_scaled(trial, 1.0, step)
            reached = _height(given, target, trial, power)
            if reached > height:
                height = reached
                break
            if attempt == 5:
                return
            vector.copy(trial, centre)
            vector.add_scaled(step, -0.7, step)
        vector.copy(centre, trial)


@kernel
def find_root(given: Given, root: Floats) -> None:
    """The Cholesky factor of theta's spread, as the last climb estimated it."""
    for row in range(root.shape[0]):
        for column in range(row + 1):
            rest = given.inverse[row, column] - vector.dot(root[row, :column], root[column, :column])
            root[row, column] = rest / root[column, column] if column < row else math.sqrt(max(rest, 0.01))


@kernel
def _learn_curvature(inverse: Floats, step: Floats, change: Floats, image: Floats) -> None:
    along = vector.dot(step, change)
    if not along > 0:
        return
    for row in range(step.size):
        image[row] = vector.dot(inverse[row], change)
    stretch = 1 + vector.dot(change, image) / along
    for row in range(step.size):
        for column in range(step.size):
            crossed = step[row] * image[column] + image[row] * step[column]
            inverse[row, column] += (stretch * step[row] * step[column] - crossed) / along
