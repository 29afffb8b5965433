"""A trajectory of theta alone, for when there are many rows and many atoms but theta hardly leans on them.

Its force sees a coarse copy of the mixing distribution, with the atoms pooled in bins as wide as a unit's
kernel, and so costs a fraction of the joint trajectory's.
"""

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.hmc import rotation, tuned_step
from urnest.engine.jit import kernel, spliced
from urnest.engine.mixture.density import base_terms, base_width, evaluate
from urnest.engine.mixture.glide import LEAST_UNITS, travel
from urnest.engine.mixture.state import LARGEST_ANGLE, assign
from urnest.engine.vector import copy


@spliced
def _pool(sampler: Any) -> None:
    """Lay out a position, as the joint trajectory does, whose atoms are the bins' weighted means."""
    atoms, glide, fast = sampler.state.atoms, sampler.glide, sampler.state.theta.size
    pooled, position, count = glide.moving, glide.phase.position, 0
    for atom in range(atoms.count[0]):
        weight, location = atoms.weights[atom], atoms.locations[atom, 0]
        if weight * sampler.size < LEAST_UNITS:
            continue
        label, place = math.floor(location * math.sqrt(sampler.tuning.sharpness[0])), 0
        while place < count and glide.atom[place] != label:
            place += 1
        if place == count:
            glide.atom[place], pooled.weights[place], position[fast + 2 + place] = label, 0.0, 0.0
            count += 1
        pooled.weights[place] += weight
        position[fast + 2 + place] += weight * location
    for place in range(count):
        position[fast + 2 + place] /= pooled.weights[place]
        position[fast + 2 + count + place] = math.log(pooled.weights[place])
    pooled.count[0] = count
    copy(position, sampler.state.theta)
    position[fast], position[fast + 1] = sampler.state.hyper.base[0, 1], math.log(base_width(sampler, 0))


@kernel
def stride(sampler: Any, current: float, learning: bool, rng: Generator) -> float:
    """One trajectory. ``current`` and the result are values of ``evaluate``."""
    tuning, phase, size = sampler.tuning, sampler.glide.phase, sampler.state.theta.size
    before = current + base_terms(sampler)[0]
    assign(sampler.backup, sampler.state)
    _pool(sampler)
    copy(phase.scales, tuning.scales)
    leaps = math.ceil(tuning.leaps[1])
    gait = rotation(tuning.step[1] * laws.log_uniform(0.75, 1.25, rng), leaps)
    log_ratio = travel(sampler, phase, size, gait, rng) if sampler.glide.moving.count[0] else -math.inf
    current = evaluate(sampler)
    log_ratio += current + base_terms(sampler)[0] - before
    if learning:
        tuning.step[1] = min(tuned_step(tuning.step[1], log_ratio, 0.8, tuning.updates[1]), LARGEST_ANGLE)
        tuning.updates[1] += 1
    if not laws.accept(log_ratio, rng):
        assign(sampler.state, sampler.backup)
        return evaluate(sampler)
    if learning:
        copy(tuning.gradient, phase.gradient[:size])
    return current
