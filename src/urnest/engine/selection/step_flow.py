"""A Hamiltonian move of theta and all the shares, with the thresholds held still.

The posterior has a ridge along which theta falls while w steepens. What the data fix is how many of them
each atom lets through, which is in proportion to share * P(X >= threshold). So an atom's coordinate
stands for that number, and a change of theta alone tilts the shares along the ridge. The coordinate is
nearly the number's square root, whose spread is a half however heavy the atom:

    root = (y + sqrt(y^2 + bend)) / 2,    mass = root^2 / reach
    share = cutoff + (1 - K cutoff) mass / sum of masses

``reach`` is the tail plus an offset. The sum of the squared roots is free, and is held near n.
"""

import math

from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.hmc import leapfrog, trajectory
from urnest.engine.jit import Floats, kernel
from urnest.engine.selection.steps import (
    CLEAR,
    CUTOFF,
    LEAP,
    OFFSET,
    REACHED,
    SHARE,
    THRESHOLD,
    Steps,
    refresh,
)
from urnest.engine.selection.target import (
    Target,
    log_likelihood,
    log_prior,
    mix,
    population_term,
    survival,
)

_BEND = 2.0
_NUDGE = 1e-4  # of theta's spread, for finite differences
_THRESHOLDS, _MASSES, _REACH, _SQUARES, _PULLS, _GAPS = range(6)  # the rows of `columns`


@kernel
def _project(result: Floats, tails: Floats, weights: Floats) -> None:
    """For each atom, the weighted sum of its tails over the groups."""
    groups = weights.size
    if groups == 1:
        weight = weights[0]
        for atom in range(result.size):
            result[atom] = weight * tails[atom]
    else:
        for atom in range(result.size):
            result[atom] = vector.dot(weights, tails[atom * groups : (atom + 1) * groups])


@kernel
def _find_tails(steps: Steps, target: Target, theta: Floats, tails: Floats) -> None:
    """It takes in a few stale thresholds, since a whole vector of tails costs less than a part of one."""
    count = steps.used[0] if steps.selected.size > 1 else (steps.used[0] + 7) // 8 * 8
    survival(target.likelihood, theta, steps.columns[_THRESHOLDS, :count], tails)


@kernel
def _find_reach(steps: Steps, target: Target, theta: Floats) -> None:
    count, offset, inverse = steps.used[0], steps.tuning[OFFSET], 1 / target.size
    reach = steps.columns[_REACH, :count]
    _find_tails(steps, target, theta, steps.tails[0])
    _project(reach, steps.tails[0], target.sizes)
    for atom in range(count):
        reach[atom] = reach[atom] * inverse + offset


@kernel
def _decode(steps: Steps, coordinates: Floats) -> None:
    """Fill in the squared roots and the masses, which are scaled to sum to 1."""
    count = coordinates.size
    reach, squares, masses = steps.columns[_REACH], steps.columns[_SQUARES], steps.columns[_MASSES, :count]
    for atom in range(count):
        y = coordinates[atom]
        far = 0.5 * (abs(y) + math.sqrt(y * y + _BEND))
        root = far if y > 0 else 0.25 * _BEND / far
        squares[atom] = root * root
        masses[atom] = root * root / reach[atom]
    inverse = 1 / vector.total(masses)
    for atom in range(count):
        masses[atom] *= inverse


@kernel
def _force(context: tuple[Steps, Target], position: Floats, gradient: Floats) -> None:
    steps, target = context
    size, count, cutoff = steps.theta.size, steps.used[0], steps.tuning[CUTOFF]
    theta, coordinates = position[:size], position[size : size + count]
    masses, pulls = steps.columns[_MASSES, :count], steps.columns[_PULLS, :count]
    reach, squares, gaps = steps.columns[_REACH], steps.columns[_SQUARES, :count], steps.columns[_GAPS]
    tails, nudged, selected, slopes = steps.tails[0], steps.tails[1], steps.trial_selected, steps.slopes
    _find_reach(steps, target, theta)
    _decode(steps, coordinates)
    mix(selected, masses, tails)
    for group in range(selected.size):
        slopes[group] = -target.plan.conditional * target.sizes[group] / selected[group]
    slopes[0] += population_term(target, selected[0])[1]

    # An atom's pull is the derivative in the logarithm of its mass.
    _project(pulls, tails, slopes)
    ratios, level, later = gradient[size : size + count], 0.0, 0.0
    for atom in range(count):
        level += masses[atom] + cutoff
        ratios[atom] = gaps[atom] / level
    for atom in range(count - 1, -1, -1):
        later += ratios[atom]
        pulls[atom] += later
    for atom in range(count):
        pulls[atom] = pulls[atom] * masses[atom] + cutoff / (masses[atom] + cutoff)
    vector.add_scaled(pulls, -vector.total(pulls), masses)
    total = vector.total(squares)
    restoring = target.size * math.log(total / target.size) / total
    for atom in range(count):
        y = coordinates[atom]
        inverse = 1 / math.sqrt(y * y + _BEND)
        ratios[atom] = inverse * (2 * (pulls[atom] - restoring * squares[atom]) - y * inverse)
        pulls[atom] /= -reach[atom] * target.size

    # Differences spare every family its derivatives.
    here = log_likelihood(target.likelihood, theta) + log_prior(target, theta)
    for index in range(size):
        before, nudge = theta[index], _NUDGE * steps.phase.factor[index, index]
        theta[index] += nudge
        change = log_likelihood(target.likelihood, theta) + log_prior(target, theta) - here
        _find_tails(steps, target, theta, nudged)
        theta[index] = before
        vector.add_scaled(nudged, -1.0, tails[: count * selected.size])
        mix(selected, masses, nudged)
        change += vector.dot(selected, slopes)
        mix(selected, pulls, nudged)
        gradient[index] = (change + vector.dot(selected, target.sizes)) / nudge


_travel = trajectory(_force)


@kernel
def _log_density(steps: Steps, target: Target) -> float:
    """The exact density of the position, which theta, the shares and the squared roots must match."""
    size, count, cutoff = steps.theta.size, steps.used[0], steps.tuning[CUTOFF]
    coordinates, terms = steps.phase.position[size:], steps.columns[_PULLS, :count]
    for atom in range(count):
        y = coordinates[atom]
        terms[atom] = (1 - cutoff / steps.atoms[atom, SHARE]) / math.sqrt(y * y + _BEND)
    for atom in range(count):
        terms[atom] = vector.log(terms[atom])
    excess = math.log(vector.total(steps.columns[_SQUARES, :count]) / target.size)
    density = vector.total(terms) - 0.5 * target.size * excess * excess + refresh(steps, target)
    return density + log_likelihood(target.likelihood, steps.theta) + log_prior(target, steps.theta)


@kernel
def _encode(steps: Steps, target: Target, rng: Generator) -> None:
    """Set the position from theta and the shares."""
    size, count, atoms, before = steps.theta.size, steps.used[0], steps.atoms, steps.rows.before
    position, squares, above = steps.phase.position, steps.columns[_SQUARES, :count], target.size
    for atom in range(count - 1, -1, -1):
        below = 0.5 * (before[int(atoms[atom, CLEAR])] + before[int(atoms[atom, REACHED])])
        steps.columns[_THRESHOLDS, atom], steps.columns[_GAPS, atom] = atoms[atom, THRESHOLD], above - below
        above = below
    vector.copy(position, steps.theta)
    _find_reach(steps, target, steps.theta)
    for atom in range(count):
        squares[atom] = (atoms[atom, SHARE] - steps.tuning[CUTOFF]) * steps.columns[_REACH, atom]
    scale = target.size * math.exp(rng.standard_normal() / math.sqrt(target.size)) / vector.total(squares)
    for atom in range(count):
        squares[atom] *= scale
        position[size + atom] = (squares[atom] - 0.25 * _BEND) / math.sqrt(squares[atom])


@kernel
def flow(steps: Steps, target: Target, leaps: int, rng: Generator) -> float:
    """Make the move, and return its log acceptance ratio."""
    size, count, cutoff = steps.theta.size, steps.used[0], steps.tuning[CUTOFF]
    atoms, phase, kept = steps.atoms, steps.phase, steps.trial
    _encode(steps, target, rng)
    ratio = -_log_density(steps, target)
    leap = steps.tuning[LEAP] * (0.4 + 0.8 * rng.random())
    ratio += _travel((steps, target), phase, size + count, leapfrog(leap, leaps), rng)
    if not ratio > -math.inf:
        return -math.inf
    for atom in range(count):
        kept[atom, SHARE] = atoms[atom, SHARE]
        atoms[atom, SHARE] = cutoff + (1 - count * cutoff) * steps.columns[_MASSES, atom]
    for index in range(size):
        steps.theta[index], phase.position[index] = phase.position[index], steps.theta[index]
    ratio += _log_density(steps, target)
    if laws.accept(ratio, rng):
        vector.copy(steps.force, phase.gradient[:size])
        return ratio
    for atom in range(count):
        atoms[atom, SHARE] = kept[atom, SHARE]
    vector.copy(steps.theta, phase.position[:size])
    refresh(steps, target)
    return ratio
