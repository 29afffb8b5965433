"""A Hamiltonian trajectory of theta with the locations and log weights of the heavier atoms.

An atom's inertia should follow its weight, but may not depend on what is moving. So each atom first
draws an *anchor*, its log weight plus noise. The anchors decide which atoms move and how heavily, and
their density joins the target. Atoms that stay keep their weight and their y.
"""

from __future__ import annotations

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.hmc import trajectory, tuned_step
from urnest.engine.jit import Floats, kernel
from urnest.engine.mixture.density import base_shape, base_width, evaluate, mix
from urnest.engine.mixture.likelihood import gradient, log_kernels, prepare
from urnest.engine.mixture.state import assign
from urnest.engine.vector import SMALLEST, copy, exp, total

_ANCHOR_SD = 0.4
_LEAST_UNITS = 0.1


@kernel
def fast_size(sampler: Any) -> int:
    """The number of entries of theta that the working rows depend on."""
    return sampler.state.theta.size - sampler.grid.terms.covariates.shape[0]


@kernel
def _unpack(sampler: Any, position: Floats) -> float:
    """Read a position into theta and the moving atoms, whose weights sum to 1; return the log of the divisor."""
    moving, fast = sampler.glide.moving, fast_size(sampler)
    count = moving.count[0]
    end = fast + count * moving.locations.shape[1]
    copy(sampler.state.theta, position[:fast])
    copy(moving.locations.reshape(-1), position[fast:end])
    weights, log_weights = moving.weights[:count], position[end : end + count]
    for atom in range(count):
        weights[atom] = exp(log_weights[atom])
    divisor = total(weights)
    for atom in range(count):
        weights[atom] /= divisor
    return math.log(divisor)


@kernel
def _share_rows(sampler: Any, columns: Floats) -> None:
    """Divide each row's count among the moving atoms."""
    glide, counts, mixed, scale = sampler.glide, sampler.rows.counts, sampler.rows.mixed, sampler.trial
    for row in range(scale.size):
        scale[row] = counts[row] / (mixed[row] + SMALLEST)
    for atom in range(columns.shape[0]):
        shares, column, weight = glide.shares[atom], columns[atom], glide.moving.weights[atom]
        for row in range(scale.size):
            shares[row] = weight * column[row] * scale[row]
        glide.pulls[atom] = total(shares)


@kernel
def _force(sampler: Any, position: Floats, result: Floats) -> None:
    """The gradient of the log posterior as if only the moving atoms existed."""
    glide, rows, fast = sampler.glide, sampler.rows, fast_size(sampler)
    moving, slopes, pulls = glide.moving, glide.location_gradient, glide.pulls
    count, dimension = moving.count[0], slopes.shape[1]
    end = fast + count * dimension
    log_divisor = _unpack(sampler, position)
    _, sampler.frame[0], sampler.frame[1] = prepare(rows.likelihood, sampler.state.theta)
    mix(rows, moving, 0, rows.counts.size, sampler.arrivals.founders)
    _share_rows(sampler, rows.columns[:count])

    offset_pull, stretch_pull = 0.0, count / sampler.frame[1]
    location_result = result[fast:end].reshape(count, dimension)
    for atom in range(count):
        base_shape(sampler, moving.locations[atom], location_result[atom])
        offset_pull += location_result[atom, 0]
        stretch_pull += location_result[atom, 0] * moving.locations[atom, 0]
        location_result[atom, 0] *= sampler.frame[1]
        pulls[atom] -= (position[end + atom] - log_divisor - glide.anchors[atom]) / _ANCHOR_SD**2
    locations, shares, frame_pull = (
        moving.locations[:count],
        glide.shares[:count],
        (offset_pull, stretch_pull),
    )
    gradient(
        rows.likelihood, locations, shares, rows.scratch, frame_pull, glide.theta_gradient, slopes[:count]
    )
    copy(result, glide.theta_gradient[:fast])
    all_pulls = total(pulls[:count])
    for atom in range(count):
        result[end + atom] = pulls[atom] - moving.weights[atom] * all_pulls
        for axis in range(dimension):
            location_result[atom, axis] += slopes[atom, axis]


_travel = trajectory(_force)


@kernel
def _set_out(sampler: Any, rng: Generator) -> int:
    """Draw the anchors, and lay out the position and scales. Return the number of coordinates."""
    atoms, glide, tuning, fast = sampler.state.atoms, sampler.glide, sampler.tuning, fast_size(sampler)
    position, scales, dimension = glide.phase.position, glide.phase.scales, atoms.locations.shape[1]
    least = math.log(min(_LEAST_UNITS / sampler.size, 0.01)) if sampler.cutoff else -math.inf
    count = 0
    for atom in range(atoms.count[0]):
        anchor = math.log(atoms.weights[atom]) + _ANCHOR_SD * rng.standard_normal()
        if anchor > least:
            glide.index[count], glide.anchors[count] = atom, anchor
            count += 1
    glide.moving.count[0] = count
    copy(position, sampler.state.theta[:fast])
    copy(scales, tuning.scales[:fast])
    end = fast + count * dimension
    for place in range(count):
        atom, units = glide.index[place], sampler.size * math.exp(glide.anchors[place])
        position[end + place] = math.log(atoms.weights[atom])
        scales[end + place] = 1 / math.sqrt(units + _ANCHOR_SD**-2)
        for axis in range(dimension):
            width = base_width(sampler, axis) / (1.0 if axis else tuning.stretch[0])
            position[fast + place * dimension + axis] = atoms.locations[atom, axis]
            scales[fast + place * dimension + axis] = 1 / math.sqrt(
                units * tuning.sharpness[axis] + width**-2
            )
    return end + count


@kernel
def _moving_prior(sampler: Any) -> float:
    """The log density of the moving atoms' locations and anchors."""
    atoms, glide = sampler.state.atoms, sampler.glide
    result = glide.moving.count[0] * math.log(abs(sampler.frame[1]))
    for place in range(glide.moving.count[0]):
        atom = glide.index[place]
        if not atoms.weights[atom] > sampler.cutoff:
            return -math.inf
        result += base_shape(sampler, atoms.locations[atom], glide.location_gradient[0])
        result -= 0.5 * ((math.log(atoms.weights[atom]) - glide.anchors[place]) / _ANCHOR_SD) ** 2
    return result


@kernel
def _arrive(sampler: Any, offset: float, stretch: float) -> None:
    """Copy the end of a trajectory, where the force was last taken, into the state."""
    atoms, glide = sampler.state.atoms, sampler.glide
    for atom in range(atoms.count[0]):
        atoms.locations[atom, 0] = (
            offset + stretch * atoms.locations[atom, 0] - sampler.frame[0]
        ) / sampler.frame[1]
    carried = 0.0
    for place in range(glide.moving.count[0]):
        carried += atoms.weights[glide.index[place]]
    for place in range(glide.moving.count[0]):
        atoms.weights[glide.index[place]] = carried * glide.moving.weights[place]
        copy(atoms.locations[glide.index[place]], glide.moving.locations[place])


@kernel
def _measure(sampler: Any) -> None:
    """During warm-up, follow the information in a unit: its mean squared score in the location."""
    glide, rows, tuning = sampler.glide, sampler.rows, sampler.tuning
    _force(sampler, glide.phase.position, glide.phase.gradient)
    copy(tuning.gradient, glide.phase.gradient[: fast_size(sampler)])
    tuning.stretch[0] += 0.2 * (abs(sampler.frame[1]) - tuning.stretch[0])
    pair, columns = glide.location_gradient[:2], rows.columns[:2]
    for axis in range(pair.shape[1]):
        information = 0.0
        for atom in range(glide.moving.count[0]):
            for side in range(2):
                copy(pair[side], glide.moving.locations[atom])
            pair[1, axis] += 1e-5
            log_kernels(rows.likelihood, pair, 0, columns, rows.scratch)
            shares = glide.shares[atom]
            for row in range(shares.size):
                if abs(shares[row]) > 1e-9:
                    information += shares[row] * ((columns[1, row] - columns[0, row]) * 1e5) ** 2
        if 1e-6 < information < math.inf:
            change = information / (sampler.size * tuning.sharpness[axis])
            tuning.sharpness[axis] *= change ** (2 / (tuning.updates[0] + 2))


@kernel
def glide(sampler: Any, current: float, learning: bool, rng: Generator) -> float:
    """One trajectory. ``current`` and the result are values of ``evaluate``."""
    tuning, offset, stretch = sampler.tuning, sampler.frame[0], sampler.frame[1]
    size = _set_out(sampler, rng)
    if not sampler.glide.moving.count[0]:
        return current
    before = current + _moving_prior(sampler)
    assign(sampler.backup, sampler.state)
    if learning:
        _measure(sampler)
    step = tuning.step[0] * laws.log_uniform(0.6, 1.3, rng)
    leaps = max(int(tuning.leaps[0] * (0.7 + 0.6 * rng.random()) + 0.5), 1)
    log_ratio = _travel(sampler, sampler.glide.phase, size, step, leaps, rng)
    if log_ratio > -math.inf:
        _arrive(sampler, offset, stretch)
        current = evaluate(sampler)
        log_ratio += current + _moving_prior(sampler) - before
    if learning:
        tuning.step[0] = min(tuned_step(tuning.step[0], log_ratio, 0.8, tuning.updates[0]), 1.5)
        tuning.updates[0] += 1
    if laws.accept(log_ratio, rng):
        return current
    assign(sampler.state, sampler.backup)
    return evaluate(sampler)
