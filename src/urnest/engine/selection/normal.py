"""The normal tail, as arithmetic that vectorises."""

import math

import numpy as np
from scipy.special import erfcx

from urnest.engine import vector
from urnest.engine.jit import inlined

_PIVOT = 5.0


def _series() -> tuple[float, ...]:
    """Tail exp(x^2/2) (x + pivot) is so smooth in (x - pivot)/(x + pivot) that 18 terms give 12 digits."""

    def scaled_tail(ratio: np.ndarray) -> np.ndarray:
        x = _PIVOT * (1 + ratio) / (1 - ratio)
        return 0.5 * erfcx(x / math.sqrt(2)) * (x + _PIVOT)

    fitted = np.polynomial.Chebyshev.interpolate(scaled_tail, 17, domain=(-1, 0.8))
    return tuple(fitted.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


_SERIES = _series()


@inlined
def outer_tail(x: float) -> float:
    """P(Z > |x|). It saturates near 1e-300."""
    x = 37.0 if abs(x) > 37.0 else abs(x)
    inverse = 1.0 / (x + _PIVOT)
    ratio = (x - _PIVOT) * inverse
    return vector.exp(-0.5 * x * x) * inverse * vector.polynomial(_SERIES, ratio)


@inlined
def upper_tail(x: float) -> float:
    """P(Z > x)."""
    tail = outer_tail(x)
    return tail if x > 0 else 1.0 - tail
