"""What each distribution declares about its tails."""

import math
from typing import Any, NamedTuple

from urnest.priors.distributions import GIG, Distribution, Gamma, HalfNormal, LogNormal, Normal

STEEP = math.inf


class Tail(NamedTuple):
    """A tail with probability about exp(-coefficient u^order) beyond u, a value's distance from 0.

    For a positive value, u is the distance of its logarithm. So order 1 is a power of the value, order 2
    is a normal or log-normal tail, and an infinite order is exponential in the value or its reciprocal.
    """

    order: float
    coefficient: float = 1.0


def normal_tail(sd: float) -> Tail:
    return Tail(2, 0.5 / sd**2)


def lower_tail(law: Distribution) -> Tail:
    """The lower tail of a continuous law. A coefficient that is learned is given as 0, its infimum."""
    match law:
        case Normal(sd=sd) | LogNormal(log_sd=sd):
            return normal_tail(sd if isinstance(sd, float) else math.inf)
        case Gamma(shape=shape):
            return Tail(1, shape if isinstance(shape, float) else 0.0)
        case HalfNormal():
            return Tail(1)
        case GIG():
            return Tail(STEEP)
    raise TypeError(f"{law} declares no lower tail")


def marginal_order(law: Any) -> float:
    """The order of the heavier tail of a positive law, with its learned parameters averaged out.

    Any tail as heavy as a power has order 1.
    """
    match law:
        case float():
            return STEEP
        case GIG():
            return min(marginal_order(law.a), marginal_order(law.b))
        case LogNormal(log_sd=float()):
            return 2
    return 1
