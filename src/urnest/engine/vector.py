"""Elementary functions that vectorise, and sums.

LLVM calls the C library for exp and log, one value at a time. These versions are plain arithmetic,
so a loop over them runs several times faster, and they are accurate to a few units in the last place.
They saturate rather than return infinities.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from urnest.engine.jit import Floats, inlined, kernel, summing


def _shortened(series: list[float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """Fewer coefficients that are as good as a power series between two points, highest power first."""
    shorter = Polynomial(series).convert([low, high], Chebyshev).truncate(terms).convert(kind=Polynomial)
    return (*shorter.coef[:0:-1].tolist(), series[0])


_LOG2_HIGH, _LOG2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
# Adding this leaves a double's nearest integer in the low bits of its mantissa.
_ROUNDER = 1.5 * 2.0**52
_EXP_SERIES = _shortened([1 / math.factorial(power) for power in range(1, 16)], -0.347, 0.347, 10)
_LOG_SERIES = _shortened([2 / power for power in range(1, 25, 2)], 0.0, 0.0295, 8)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
LARGEST_EXPONENT = 700.0
SMALLEST = 1e-300


@inlined
def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """An even number of coefficients, highest power first. Two short chains of products run side by side."""
    odd, even, square = coefficients[0], coefficients[1], x * x
    for place in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[place], even * square + coefficients[place + 1]
    return odd * x + even


@inlined
def _exp_parts(x: float) -> tuple[float, float]:
    """A power of two and a small excess, with exp(x) = power (1 + excess)."""
    x = -LARGEST_EXPONENT if x < -LARGEST_EXPONENT else x
    x = LARGEST_EXPONENT if x > LARGEST_EXPONENT else x
    shifted = x * (1 / math.log(2)) + _ROUNDER
    whole = shifted - _ROUNDER
    rest = x - whole * _LOG2_HIGH - whole * _LOG2_LOW
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return power, rest * polynomial(_EXP_SERIES, rest)


@inlined
def exp(x: float) -> float:
    power, excess = _exp_parts(x)
    return power + power * excess


@inlined
def expm1(x: float) -> float:
    power, excess = _exp_parts(x)
    return (power - 1.0) + power * excess


@inlined
def log(x: float) -> float:
    """The logarithm, with anything under ``SMALLEST`` taken as that. NaN stays NaN."""
    bits = np.float64(SMALLEST if x < SMALLEST else x).view(np.int64)
    whole = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (whole << 52)).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return np.int32(whole) * math.log(2) + ratio * polynomial(_LOG_SERIES, ratio * ratio) + 0.0 * x


@summing
def total(values: Floats) -> float:
    result = 0.0
    for index in range(values.size):
        result += values[index]
    return result


@summing
def dot(first: Floats, second: Floats) -> float:
    result = 0.0
    for index in range(first.size):
        result += first[index] * second[index]
    return result


@kernel
def fill(target: Floats, value: float) -> None:
    for index in range(target.size):
        target[index] = value


@kernel
def copy(target: Floats, source: Floats) -> None:
    """Slice assignment needs the allocator, to guard against overlap; this does not."""
    for index in range(source.size):
        target[index] = source[index]


@kernel
def add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for index in range(source.size):
        target[index] += scale * source[index]
