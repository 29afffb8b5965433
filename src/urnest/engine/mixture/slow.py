"""Under compression, move the entries of theta that decide where the units stand on the grid."""

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.hmc import rotation, trajectory, tuned_step
from urnest.engine.jit import Floats, kernel
from urnest.engine.mixture.compression import count_nodes, interpolate, tabulate
from urnest.engine.mixture.density import base_terms, evaluate, fast_size
from urnest.engine.mixture.likelihood import gradient, prepare
from urnest.engine.mixture.state import LARGEST_ANGLE, assign
from urnest.engine.records import refer
from urnest.engine.vector import copy, log


@kernel
def _force(sampler: Any, position: Floats, result: Floats) -> None:
    """The gradient. The log density is left in ``score``."""
    rows, glide, theta, fast = sampler.rows, sampler.glide, sampler.state.theta, fast_size(sampler)
    slow = theta[fast:]
    copy(slow, position[: slow.size])
    common, sampler.frame[0], sampler.frame[1] = prepare(rows.likelihood, theta)
    density, pull = base_terms(sampler)
    nowhere = glide.location_gradient[:0]
    gradient(
        rows.likelihood, nowhere, glide.shares[:0], rows.scratch, (pull, 0.0), glide.theta_gradient, nowhere
    )
    copy(result, glide.theta_gradient[fast:])
    sampler.score[0] = common + density + interpolate(refer(sampler.grid), slow, result)


_travel = trajectory(_force)


@kernel
def place_units(sampler: Any) -> None:
    count_nodes(refer(sampler.grid), sampler.state.theta[fast_size(sampler) :], sampler.rows.counts)


@kernel
def move_slow(sampler: Any, current: float, learning: bool, rng: Generator) -> float:
    """One trajectory, with the atoms still. ``current`` and the result are values of ``evaluate``."""
    rows, tuning, phase, fast = sampler.rows, sampler.tuning, sampler.glide.phase, fast_size(sampler)
    slow, values = sampler.state.theta[fast:], sampler.trial
    for node in range(values.size):
        values[node] = rows.shift[node] + log(rows.mixed[node])
    tabulate(refer(sampler.grid), values)
    before = current + base_terms(sampler)[0]
    assign(sampler.backup, sampler.state)
    copy(phase.position, slow)
    copy(phase.scales, tuning.scales[fast:])
    if learning:
        _force(sampler, phase.position, tuning.gradient[fast:])
    step = tuning.step[1] * laws.log_uniform(0.8, 1.2, rng)
    log_ratio = _travel(sampler, phase, slow.size, rotation(step, math.ceil(tuning.leaps[1])), rng)
    log_ratio += sampler.score[0] - before
    if learning:
        tuning.step[1] = min(tuned_step(tuning.step[1], log_ratio, 0.75, tuning.updates[1]), LARGEST_ANGLE)
        tuning.updates[1] += 1
    if laws.accept(log_ratio, rng):
        place_units(sampler)
    else:
        assign(sampler.state, sampler.backup)
    return evaluate(sampler)
