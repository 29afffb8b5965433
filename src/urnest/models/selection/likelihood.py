"""A sample from any family, which may be rounded and cut off at a minimum, as the samplers see it."""

import math
from typing import Any, NamedTuple

import numpy as np

from urnest.engine.binding import NOTHING, REAL, VECTOR, Binding, Bound, Interface
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.target import LIKELIHOOD, weighted_logs

# A family is a record that holds the exact values, or their sufficient statistics. Theta is in free
# coordinates: the logarithm of a positive parameter.
FAMILY = Interface()
# log_density(theta) is the sum of log f over the exact values, up to a constant.
log_density = FAMILY.method("log_density", REAL, VECTOR)
# tails(theta, points, below, above) fills in P(X < point) and P(X >= point), each accurate where it is
# small. The points may lie outside the support, and are mostly in order.
tails = FAMILY.method("tails", NOTHING, VECTOR, VECTOR, VECTOR, VECTOR)
FAR = 1e300  # stands for infinity
_BATCH = 512


class Intervals(NamedTuple):
    """Rows of values known only to lie between two ends."""

    lower: Floats
    upper: Floats
    counts: Floats


class Sample(NamedTuple):
    family: Bound
    size: float
    minimum: Floats  # the lowest value that could be recorded; empty if there is no such limit
    ends: Floats  # of the intervals, in order; empty for exact values
    lower: Integers  # the place in `ends` of each interval's lower end
    upper: Integers
    counts: Floats
    below: Floats  # scratch space, like the rest
    above: Floats
    masses: Floats

    @kernel
    def log_likelihood(self, theta: Floats) -> float:
        result = 0.0
        if self.minimum.size:
            tails(self.family, theta, self.minimum, self.below, self.above)
            result = -self.size * math.log(self.above[0]) if self.above[0] > 1e-250 else -math.inf
        if not self.ends.size:
            return result + log_density(self.family, theta)
        below, above, masses, lower, upper = self.below, self.above, self.masses, self.lower, self.upper
        tails(self.family, theta, self.ends, below, above)
        for row in range(masses.size):
            low, high = lower[row], upper[row]
            masses[row] = below[high] - below[low] if below[low] < 0.5 else above[low] - above[high]
        return result + weighted_logs(self.counts, masses)

    @kernel
    def survival(self, theta: Floats, thresholds: Floats, out: Floats) -> None:
        for start in range(0, thresholds.size, _BATCH):
            tails(self.family, theta, thresholds[start : start + _BATCH], self.below, out[start:])
        if self.minimum.size:
            tails(self.family, theta, self.minimum, self.below, self.above)
            inverse = 1 / self.above[0]
            for index in range(thresholds.size):
                out[index] = min(out[index] * inverse, 1.0)


class BoundSample(Binding):
    """The likelihood of ``size`` values: those in the ``family`` record, or else the ``intervals``."""

    def __init__(self, family: Any, size: float, minimum: float, intervals: Intervals | None) -> None:
        self._arguments = family, size, minimum, intervals
        self._family = Binding(FAMILY, family)
        lower, upper, counts = intervals or (np.empty(0),) * 3
        ends, places = np.unique(np.append(lower, upper), return_inverse=True)
        limit = np.array([minimum] if minimum > -math.inf else [], float)
        scratch = *np.zeros((2, max(ends.size, _BATCH))), np.zeros(counts.size)
        record = Sample(self._family.addresses, size, limit, ends, *places.reshape(2, -1), counts, *scratch)  # type: ignore[call-arg]
        super().__init__(LIKELIHOOD, record)

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundSample, self._arguments
