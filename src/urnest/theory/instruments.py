"""What the papers' tests and distances share."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from urnest.engine.jit import Floats
from urnest.errors import DataError


class Outcome(NamedTuple):
    """A test's statistic, and whether the data fall in its set A_n, which speaks for the stated theta."""

    statistic: float
    accepted: bool


class ErrorRates(NamedTuple):
    """The chance of rejecting the stated theta when it is true, and of accepting it when it is not."""

    false_alarm: float
    miss: float


@dataclass(frozen=True)
class FiniteMixture:
    """A parameter of interest, with a mixing distribution on a few latent ``values``.

    The ``weights`` are scaled to sum to 1. By default they are equal.
    """

    theta: Any
    values: Any
    weights: Any = None

    def __post_init__(self) -> None:
        values = np.atleast_1d(np.asarray(self.values, float))
        weights = (
            np.ones(values.size) if self.weights is None else np.atleast_1d(np.asarray(self.weights, float))
        )
        finite = np.isfinite(np.hstack([self.theta, values.ravel(), weights.ravel()])).all()
        if not (
            finite and values.size and weights.shape == (values.size,) == values.shape and (weights > 0).all()
        ):
            raise DataError(f"{self}: give finite numbers, with a positive weight for each value.")
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "weights", weights / weights.sum())


def check_positive(**values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise DataError(f"`{name}` is {value!r}. Give a positive number.")


def levy_distance(points: Floats, first: Floats, second: Floats) -> float:
    """Lévy's distance between two cdfs, which tends to 0 exactly when they converge weakly.

    It is the side of the largest square that fits between their graphs. The cdfs are given at the same
    ordered ``points`` and joined by straight lines, so list a point twice for a jump.
    """
    # Along each line x + y = constant, the graphs' heights differ by the side of one such square.
    diagonals = np.concatenate([points + first, points + second])
    heights = [np.interp(diagonals, points + cdf, cdf) for cdf in (first, second)]
    return float(np.abs(heights[0] - heights[1]).max())
