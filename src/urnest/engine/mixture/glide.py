"""A Hamiltonian trajectory of theta with the locations and log weights of the heavier atoms.

An atom's inertia should follow its weight, but may not depend on what is moving. So each atom first
draws an *anchor*, its log weight plus noise. The anchors decide which atoms move and how heavily, and
their density joins the target.

If the base is normal in y, its learned mean and sd move too, the sd with an anchor of its own: held still,
they would hold the atoms' spread, and with it theta. Atoms that stay keep their weight and their standard
score under the base.

A position is: the fast entries of theta; the base's mean and log sd; the locations; the log weights.
"""

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.hmc import leapfrog, rotation, trajectory, tuned_step
from urnest.engine.hyperparameters import base_prior
from urnest.engine.jit import Floats, kernel, spliced
from urnest.engine.mixture.density import base_shape, base_width, evaluate, fast_size, mix
from urnest.engine.mixture.likelihood import gradient, log_kernels, prepare
from urnest.engine.mixture.state import assign
from urnest.engine.vector import SMALLEST, copy, exp, total

_ANCHOR_SD = 0.4
LEAST_UNITS = 0.2  # a lighter atom adds too little to the force to be worth its cost


@kernel
def _base_moves(sampler: Any) -> tuple[bool, bool]:
    """Whether the base's mean and sd take part."""
    hyper = sampler.state.hyper
    normal, priors = hyper.base[0, 0] == laws.NORMAL, hyper.base_priors[0]
    return normal and priors[1, 0] != laws.FIXED, normal and priors[2, 0] != laws.FIXED


@kernel
def _standard_frame(sampler: Any) -> tuple[float, float]:
    """The offset and stretch that take a location to what an atom keeps while it stays."""
    law = sampler.state.hyper.base[0]
    mean, sd = (law[1], law[2]) if law[0] == laws.NORMAL else (0.0, 1.0)
    return (sampler.frame[0] - mean) / sd, sampler.frame[1] / sd


@spliced
def _unpack(sampler: Any, position: Floats) -> float:
    """Read a position. The moving weights are made to sum to 1; return the log of their divisor."""
    moving, fast, law = sampler.glide.moving, fast_size(sampler), sampler.state.hyper.base[0]
    count = moving.count[0]
    end = fast + 2 + count * moving.locations.shape[1]
    copy(sampler.state.theta, position[:fast])
    mean_moves, sd_moves = _base_moves(sampler)
    law[1] = position[fast] if mean_moves else law[1]
    law[2] = math.exp(position[fast + 1]) if sd_moves else law[2]
    copy(moving.locations.reshape(-1), position[fast + 2 : end])
    weights, log_weights = moving.weights[:count], position[end : end + count]
    for atom in range(count):
        weights[atom] = exp(log_weights[atom])
    divisor = total(weights)
    for atom in range(count):
        weights[atom] /= divisor
    return math.log(divisor)


@spliced
def _share_rows(sampler: Any) -> None:
    """Divide each row's count among the moving atoms."""
    glide, rows, scale = sampler.glide, sampler.rows, sampler.trial
    for row in range(scale.size):
        scale[row] = rows.counts[row] / (rows.mixed[row] + SMALLEST)
    for atom in range(glide.moving.count[0]):
        shares, column, weight = glide.shares[atom], rows.columns[atom], glide.moving.weights[atom]
        for row in range(scale.size):
            shares[row] = weight * column[row] * scale[row]
        glide.pulls[atom] = total(shares)


@kernel
def _force(sampler: Any, position: Floats, result: Floats) -> None:
    """The gradient of the log posterior as if only the moving atoms existed."""
    glide, rows, hyper, fast = sampler.glide, sampler.rows, sampler.state.hyper, fast_size(sampler)
    moving, slopes, pulls = glide.moving, glide.location_gradient, glide.pulls
    count, dimension = moving.count[0], slopes.shape[1]
    end = fast + 2 + count * dimension
    log_divisor = _unpack(sampler, position)
    _, offset, stretch = prepare(rows.likelihood, sampler.state.theta)
    sampler.frame[0], sampler.frame[1] = offset, stretch
    mix(rows, moving, 0, rows.counts.size, sampler.arrivals.founders)
    _share_rows(sampler)

    offset_pull, stretch_pull = 0.0, count / stretch
    location_result = result[fast + 2 : end].reshape(count, dimension)
    for atom in range(count):
        base_shape(sampler, moving.locations[atom], location_result[atom])
        offset_pull += location_result[atom, 0]
        stretch_pull += location_result[atom, 0] * moving.locations[atom, 0]
        location_result[atom, 0] *= stretch
        pulls[atom] -= (position[end + atom] - log_divisor - glide.anchors[atom]) / _ANCHOR_SD**2
    mean, log_sd = position[fast], position[fast + 1]
    result[fast] = laws.log_shape(hyper.base_priors[0, 1], mean)[1] - offset_pull
    result[fast + 1] = (
        laws.log_shape(hyper.base_priors[0, 2], log_sd)[1] - (log_sd - glide.anchors[-1]) / _ANCHOR_SD**2
    )
    result[fast + 1] -= offset_pull * (offset - mean) + stretch_pull * stretch

    locations, shares = moving.locations[:count], glide.shares[:count]
    frame_pull = (offset_pull, stretch_pull)
    gradient(
        rows.likelihood, locations, shares, rows.scratch, frame_pull, glide.theta_gradient, slopes[:count]
    )
    copy(result, glide.theta_gradient[:fast])
    all_pulls = total(pulls[:count])
    for atom in range(count):
        result[end + atom] = pulls[atom] - moving.weights[atom] * all_pulls
        for axis in range(dimension):
            location_result[atom, axis] += slopes[atom, axis]


travel = trajectory(_force)


@kernel
def _set_out(sampler: Any, rng: Generator) -> int:
    """Draw the anchors, and lay out the position and scales. Return the number of coordinates."""
    atoms, glide, tuning, fast = sampler.state.atoms, sampler.glide, sampler.tuning, fast_size(sampler)
    position, scales, dimension = glide.phase.position, glide.phase.scales, atoms.locations.shape[1]
    least = math.log(min(LEAST_UNITS / sampler.size, 0.01)) if sampler.cutoff else -math.inf
    count = 0
    for atom in range(atoms.count[0]):
        anchor = math.log(atoms.weights[atom]) + _ANCHOR_SD * rng.standard_normal()
        if anchor > least:
            glide.atom[count], glide.anchors[count] = atom, anchor
            count += 1
    glide.moving.count[0] = count
    copy(position, sampler.state.theta[:fast])
    copy(scales, tuning.scales[:fast])

    hyper, (mean_moves, sd_moves) = sampler.state.hyper, _base_moves(sampler)
    position[fast], position[fast + 1] = hyper.base[0, 1], math.log(base_width(sampler, 0))
    glide.anchors[-1] = position[fast + 1] + sd_moves * _ANCHOR_SD * rng.standard_normal()
    sd = math.exp(glide.anchors[-1] - sd_moves * _ANCHOR_SD)  # too much inertia is safer than too little
    mean_precision = count / sd**2 + 1 / hyper.base_priors[0, 1, 2] ** 2
    sd_precision = 2 * count + 1 / _ANCHOR_SD**2 + 1 / laws.peak(hyper.base_priors[0, 2])[1] ** 2
    scales[fast] = 1 / math.sqrt(mean_precision) if mean_moves else 0.0
    scales[fast + 1] = 1 / math.sqrt(sd_precision) if sd_moves else 0.0

    end = fast + 2 + count * dimension
    for place in range(count):
        atom, units = glide.atom[place], sampler.size * math.exp(glide.anchors[place])
        position[end + place] = math.log(atoms.weights[atom])
        scales[end + place] = 1 / math.sqrt(units + 1 / _ANCHOR_SD**2)
        for axis in range(dimension):
            width = base_width(sampler, axis) if axis else sd / tuning.stretch[0]
            entry = fast + 2 + place * dimension + axis
            position[entry] = atoms.locations[atom, axis]
            scales[entry] = 1 / math.sqrt(units * tuning.sharpness[axis] + 1 / width**2)
    return end + count


@kernel
def _moving_prior(sampler: Any) -> float:
    """The log density of the base's parameters, the moving atoms' locations and the anchors."""
    atoms, glide, hyper = sampler.state.atoms, sampler.glide, sampler.state.hyper
    result = base_prior(hyper.base[0], hyper.base_priors[0]) + glide.moving.count[0] * math.log(
        abs(_standard_frame(sampler)[1])
    )
    result -= 0.5 * ((math.log(base_width(sampler, 0)) - glide.anchors[-1]) / _ANCHOR_SD) ** 2
    for place in range(glide.moving.count[0]):
        atom = glide.atom[place]
        if not atoms.weights[atom] > sampler.cutoff:
            return -math.inf
        result += base_shape(sampler, atoms.locations[atom], glide.location_gradient[0])
        result -= 0.5 * ((math.log(atoms.weights[atom]) - glide.anchors[place]) / _ANCHOR_SD) ** 2
    return result


@spliced
def _arrive(sampler: Any, departed: tuple[float, float]) -> None:
    """Copy the end of a trajectory, where the force was last taken, into the state's atoms."""
    atoms, glide, (offset, stretch) = sampler.state.atoms, sampler.glide, _standard_frame(sampler)
    for atom in range(atoms.count[0]):
        atoms.locations[atom, 0] = (departed[0] + departed[1] * atoms.locations[atom, 0] - offset) / stretch
    carried = 0.0
    for place in range(glide.moving.count[0]):
        carried += atoms.weights[glide.atom[place]]
    for place in range(glide.moving.count[0]):
        atoms.weights[glide.atom[place]] = carried * glide.moving.weights[place]
        copy(atoms.locations[glide.atom[place]], glide.moving.locations[place])


@kernel
def _measure(sampler: Any) -> None:
    """After ``_force``, follow the information in a unit: its mean squared score in the location."""
    glide, rows, tuning = sampler.glide, sampler.rows, sampler.tuning
    copy(tuning.gradient, glide.phase.gradient[: fast_size(sampler)])
    tuning.stretch[0] += 0.2 * (abs(sampler.frame[1]) - tuning.stretch[0])
    count = glide.moving.count[0]
    locations, before, after = glide.moving.locations[:count], rows.columns[:count], glide.nudged[:count]
    log_kernels(rows.likelihood, locations, 0, before, rows.scratch)
    for axis in range(locations.shape[1]):
        for atom in range(count):
            locations[atom, axis] += 1e-5
        log_kernels(rows.likelihood, locations, 0, after, rows.scratch)
        information = 0.0
        for atom in range(count):
            for row in range(before.shape[1]):
                if abs(glide.shares[atom, row]) > 1e-9:
                    information += (
                        glide.shares[atom, row] * ((after[atom, row] - before[atom, row]) * 1e5) ** 2
                    )
                before[atom, row] = after[atom, row]
        if 1e-6 < information < math.inf:
            change = information / (sampler.size * tuning.sharpness[axis])
            tuning.sharpness[axis] *= change ** (2 / (tuning.updates[0] + 2))


@kernel
def glide(sampler: Any, current: float, learning: bool, rng: Generator) -> float:
    """One trajectory. ``current`` and the result are values of ``evaluate``."""
    tuning, phase, departed = sampler.tuning, sampler.glide.phase, _standard_frame(sampler)
    size = _set_out(sampler, rng)
    if not sampler.glide.moving.count[0]:
        return evaluate(sampler)
    before = current + _moving_prior(sampler)
    assign(sampler.backup, sampler.state)
    if learning:
        _force(sampler, phase.position, phase.gradient)
        _measure(sampler)
    # The step varies to pass narrow places, and the length so that no entry comes full circle every time.
    steps = tuning.leaps[0] * (1 + (0.5 if tuning.ridge else 0.14) * (2 * rng.random() - 1))
    leaps = max(int(steps * laws.log_uniform(0.75, 1.4, rng) + 0.7), 1)
    step = tuning.step[0] * steps / leaps
    gait = leapfrog(step, leaps) if tuning.ridge else rotation(step, leaps)
    log_ratio = travel(sampler, phase, size, gait, rng)
    if log_ratio > -math.inf:
        _arrive(sampler, departed)
        current = evaluate(sampler)
        log_ratio += current + _moving_prior(sampler) - before
    if learning:
        step = tuned_step(tuning.step[0], log_ratio, tuning.acceptance, tuning.updates[0])
        tuning.step[0] = min(step, 1.5 if tuning.ridge else 0.72)  # a third leap is worth its cost
        tuning.updates[0] += 1
    if laws.accept(log_ratio, rng):
        return current
    assign(sampler.state, sampler.backup)
    return evaluate(sampler)
