"""Hamiltonian trajectories, and the tuning of their step.

A trajectory is reversible and keeps volume whatever force drives it, so the force may be a cheap
approximation. The caller accepts or refuses the end point under the exact density.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine.jit import Floats, kernel
from urnest.engine.vector import dot


class Phase(NamedTuple):
    """Room for a trajectory. Momentum is standard normal; ``scales`` and ``factor`` are the metric."""

    position: Floats
    momentum: Floats
    gradient: Floats
    scales: Floats  # the typical spread of each coordinate past those of `factor`
    factor: Floats  # a square root of the covariance of the leading coordinates; may be 0 by 0


class Gait(NamedTuple):
    """The number of leaps, each of which is a kick, a drift and a kick."""

    leaps: int
    kick: float
    drift: float


@kernel
def leapfrog(step: float, leaps: int) -> Gait:
    return Gait(leaps, 0.5 * step, step)


@kernel
def rotation(angle: float, leaps: int) -> Gait:
    """A leapfrog that is exact for a standard normal, and so takes far longer steps if the metric fits."""
    return Gait(leaps, math.tan(0.5 * angle), math.sin(angle))


def new_phase(size: int, dense: int = 0) -> Phase:
    return Phase(np.zeros(size), np.zeros(size), np.zeros(size), np.ones(size), np.eye(dense))


@kernel
def _kick(phase: Phase, size: int, step: float) -> None:
    dense = phase.factor.shape[0]
    for row in range(dense):
        for column in range(dense):
            phase.momentum[column] += step * phase.factor[row, column] * phase.gradient[row]
    for index in range(dense, size):
        phase.momentum[index] += step * phase.scales[index] * phase.gradient[index]


@kernel
def _drift(phase: Phase, size: int, step: float) -> None:
    dense = phase.factor.shape[0]
    for row in range(dense):
        phase.position[row] += step * dot(phase.factor[row], phase.momentum)
    for index in range(dense, size):
        phase.position[index] += step * phase.scales[index] * phase.momentum[index]


def trajectory(force: Callable[[Any, Floats, Floats], Any]) -> Callable[..., float]:
    """Make the kernel that follows ``force(context, position, gradient)``, which fills in the gradient.

    Bind the result to a module-level name; closing over it would defeat the disk cache.
    """

    def travel(context: Any, phase: Phase, size: int, gait: Gait, rng: Generator) -> float:
        """Move the first ``size`` coordinates, and return the fall in kinetic energy."""
        momentum = phase.momentum[:size]
        for index in range(size):
            momentum[index] = rng.standard_normal()
        energy = dot(momentum, momentum)
        for leap in range(gait.leaps + 1):
            force(context, phase.position, phase.gradient)
            _kick(phase, size, 2 * gait.kick if 0 < leap < gait.leaps else gait.kick)
            if leap < gait.leaps:
                _drift(phase, size, gait.drift)
                if not dot(momentum, momentum) < 1e4 * (size + energy):
                    return -math.inf
        return 0.5 * (energy - dot(momentum, momentum))

    travel.__qualname__ = f"travel_{force.__name__}"
    return kernel(travel)


@kernel
def tuned_step(step: float, log_ratio: float, target: float, updates: float) -> float:
    """Nudge a step toward the ``target`` acceptance rate, by less as ``updates`` grows."""
    chance = math.exp(min(log_ratio, 0.0)) if log_ratio > -math.inf else 0.0
    return step * math.exp((chance - target) * 2.0 / (updates + 4.0) ** 0.6)
