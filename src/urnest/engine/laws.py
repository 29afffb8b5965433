"""Distributions inside kernels.

A *law* is an array (kind, first, second, third). It describes a number's *free* coordinate: the log of
a positive number, the logit of a share, and otherwise the number itself. Densities include the Jacobian.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from urnest.engine.jit import Floats, kernel
from urnest.priors.distributions import (
    GIG,
    Beta,
    Distribution,
    Gamma,
    Geometric,
    HalfNormal,
    LogNormal,
    Normal,
)

# FIXED is a known number. ROOT_INVERSE_GAMMA is an sd with 1/sd^2 ~ Gamma(first, second).
FIXED, NORMAL, GAMMA, INVERSE_GAUSSIAN, HALF_NORMAL, ROOT_INVERSE_GAMMA, BETA, GEOMETRIC = range(8)
KINDS: dict[type, tuple[int, tuple[str, ...]]] = {
    Normal: (NORMAL, ("mean", "sd")),
    LogNormal: (NORMAL, ("log_mean", "log_sd")),
    Gamma: (GAMMA, ("shape", "rate")),
    GIG: (INVERSE_GAUSSIAN, ("p", "a", "b")),
    HalfNormal: (HALF_NORMAL, ("sd",)),
    Beta: (BETA, ("a", "b")),
    Geometric: (GEOMETRIC, ("p",)),
}
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def encode(prior: Distribution | float) -> Floats:
    """The law of a distribution whose parameters are numbers, or of a known number."""
    if not isinstance(prior, Distribution):
        return np.array([FIXED, prior, 0.0, 0.0])
    kind, names = KINDS[type(prior)]
    return np.array([kind, *(getattr(prior, name) for name in names), 0.0, 0.0][:4], float)


def from_free(prior: Distribution, free: Any) -> Any:
    """The numbers whose free coordinates under ``prior`` are given."""
    if prior.support == "positive":
        return np.exp(free)
    return 1 / (1 + np.exp(-free)) if prior.support == "unit" else free


@kernel
def log_shape(law: Floats, free: float) -> tuple[float, float]:
    """The log density without its normalising constant, and its derivative."""
    kind, first, second = law[0], law[1], law[2]
    if kind == NORMAL:
        standard = (free - first) / second
        return -0.5 * standard * standard, -standard / second
    if kind == GEOMETRIC:
        return free * math.log1p(-first), 0.0
    value = math.exp(free)
    if kind == GAMMA:
        return first * free - second * value, first - second * value
    if kind == INVERSE_GAUSSIAN:
        up, down = 0.5 * second * value, 0.5 * law[3] / value
        return first * free - up - down, first - up + down
    if kind == HALF_NORMAL:
        square = (value / first) * (value / first)
        return free - 0.5 * square, 1.0 - square
    if kind == ROOT_INVERSE_GAMMA:
        pull = second / (value * value)
        return -2.0 * first * free - pull, 2.0 * (pull - first)
    if kind == BETA:
        return first * free - (first + second) * math.log1p(value), first - (first + second) / (1 + 1 / value)
    return 0.0, 0.0


@kernel
def log_constant(law: Floats) -> float:
    """What ``log_shape`` lacks of the log density."""
    kind, first, second = law[0], law[1], law[2]
    if kind == NORMAL:
        return -math.log(second) - _LOG_ROOT_TWO_PI
    if kind == GAMMA:
        return first * math.log(second) - math.lgamma(first)
    if kind == ROOT_INVERSE_GAMMA:
        return first * math.log(second) - math.lgamma(first) + math.log(2.0)
    if kind == HALF_NORMAL:
        return math.log(2.0 / first) - _LOG_ROOT_TWO_PI
    if kind == BETA:
        return math.lgamma(first + second) - math.lgamma(first) - math.lgamma(second)
    if kind == GEOMETRIC:
        return math.log(first)
    if kind == INVERSE_GAUSSIAN:
        return -_log_integral(law)
    return 0.0


@kernel
def peak(law: Floats) -> tuple[float, float]:
    """The mode, and the standard deviation of the normal curve that matches the density there."""
    kind, first, second = law[0], law[1], law[2]
    if kind == GAMMA:
        return math.log(first / second), 1 / math.sqrt(first)
    if kind == INVERSE_GAUSSIAN:
        root = math.sqrt(first * first + second * law[3])
        mode = (root + first) / second if first > 0 else law[3] / (root - first)
        return math.log(mode), 1 / math.sqrt(root)
    if kind == HALF_NORMAL:
        return math.log(first), math.sqrt(0.5)
    if kind == ROOT_INVERSE_GAMMA:
        return 0.5 * math.log(second / first), 0.5 / math.sqrt(first)
    if kind == BETA:
        return math.log(first / second), math.sqrt(1 / first + 1 / second)
    if kind == GEOMETRIC:
        return 0.0, 1 / first
    return first, second


@kernel
def _log_integral(law: Floats) -> float:
    """The trapezoid rule, which is exact to rounding for a smooth density with such thin tails."""
    mode, width = peak(law)
    top = log_shape(law, mode)[0]
    step = 0.3 * min(width, 1.0)
    area = 1.0
    for direction in (-step, step):
        offset, height = direction, 1.0
        while height > 1e-16:
            height = math.exp(log_shape(law, mode + offset)[0] - top)
            area += height
            offset += direction
    return top + math.log(area * step)


@kernel
def draw(law: Floats, rng: Generator) -> float:
    """A draw of the free coordinate."""
    if law[0] == NORMAL:
        return law[1] + law[2] * rng.standard_normal()
    if law[0] == GEOMETRIC:
        return float(math.floor(math.log1p(-rng.random()) / math.log1p(-law[1])))
    # The rest are log-concave, so with height h at the mode they lie under h min(1, exp(1 - h |x - mode|))
    # (Devroye 1986).
    mode = peak(law)[0]
    top = log_shape(law, mode)[0]
    width = math.exp(-top - log_constant(law))
    while True:
        distance, log_bound = 2.0 * rng.random(), 0.0
        if distance > 1.0:
            log_bound = math.log(distance - 1.0)
            distance = 1.0 - log_bound
        free = mode + width * (distance if rng.random() < 0.5 else -distance)
        if not math.log(rng.random()) + log_bound > log_shape(law, free)[0] - top:
            return free


@kernel
def accept(log_ratio: float, rng: Generator) -> bool:
    """The Metropolis rule. A ratio of NaN is refused."""
    return log_ratio >= 0.0 or (log_ratio > -40.0 and rng.random() < math.exp(log_ratio))


@kernel
def pick(count: int, rng: Generator) -> int:
    """One of 0, ..., count - 1."""
    return int(rng.random() * count)


@kernel
def log_uniform(low: float, high: float, rng: Generator) -> float:
    return low * math.exp(rng.random() * math.log(high / low))
