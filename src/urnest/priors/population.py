"""Priors on the size N of a population. A distribution such as ``LogNormal`` serves too, at whole numbers."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from urnest.errors import DataError
from urnest.priors.prior import Prior


@dataclass(frozen=True, repr=False)
class PowerLaw(Prior):
    """The prior in proportion to N^-gamma (Lee 2001). With gamma = 1 it equals the negative binomial plan."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        self._check("gamma", "real", learnable=False)
        if self.gamma < 1:
            raise DataError(
                f"PowerLaw: gamma is {self.gamma:g}. Give at least 1, so that the posterior exists."
            )

    def log_density(self, values: ArrayLike) -> NDArray[np.float64]:
        """The log density, up to a constant."""
        return -self.gamma * np.log(values)

    def widened(self, factor: float) -> Self:
        return replace(self, gamma=1 + (self.gamma - 1) / factor)


@dataclass(frozen=True, repr=False)
class DiscreteUniform(Prior):
    """An equal chance for each whole number from ``low`` to ``high``."""

    low: float
    high: float

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            self._check(name, "real", learnable=False)
        if not 0 <= self.low < self.high or self.low % 1 or self.high % 1:
            raise DataError(f"{self}: give whole numbers from 0 up, with low under high.")

    def log_density(self, values: ArrayLike) -> NDArray[np.float64]:
        inside = (self.low <= np.asarray(values)) & (np.asarray(values) <= self.high)
        return np.where(inside, -math.log(self.high - self.low + 1), -np.inf)

    def widened(self, factor: float) -> Self:
        middle, reach = (self.low + self.high) / 2, factor * (self.high - self.low) / 2
        # A narrower range keeps the top, which is known to hold the values seen.
        high = max(math.ceil(middle + reach), self.high)
        return replace(self, low=max(math.floor(high - 2 * reach), 0), high=high)
