"""Parametric laws for the latent values, to compare a fit against. They are the urn's two extremes."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from urnest.errors import DataError
from urnest.priors.distributions import Distribution, LogNormal, Seed
from urnest.priors.urns import Base, PolyaUrn


@dataclass(frozen=True, repr=False)
class Homogeneous(PolyaUrn):
    """All units share one latent value, whose prior is ``base``. Its short name is "none"."""

    base: Base = None
    exchangeable: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(part.learned for part in self.bases):
            raise DataError(f"{self!r}: the base is the prior on one value. Give numbers as its parameters.")

    def chances(self, n: int) -> NDArray[np.float64]:
        return (np.arange(n) == 0).astype(float)

    def _later_chances(self, earlier: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.zeros(earlier.size)


@dataclass(frozen=True, repr=False)
class Parametric(Homogeneous):
    """The latent values follow a law of a known family, which is also the short name.

    Args:
        base: The prior on the law's centre: the mean of a gamma law, and the median of a normal one.
        family: "normal", which for a positive latent value describes its logarithm, or "gamma".
        spread: The prior on the normal's sd, or on the gamma's sd over its mean.
    """

    family: str = field(default="normal", kw_only=True)
    spread: Any = field(default=LogNormal(-0.3, 1.0), kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family not in ("normal", "gamma") or len(self.bases) > 1:
            raise DataError(f"{self!r}: choose the family 'normal' or 'gamma', for one latent value.")
        if not isinstance(self.spread, Distribution):
            raise DataError(f"Parametric: spread is {self.spread!r}. Give a prior, such as LogNormal(0, 1).")
        self._check("spread", "positive")

    def chances(self, n: int) -> NDArray[np.float64]:
        return np.ones(n)

    def sample(self, n: int, seed: Seed = None) -> NDArray[np.float64]:
        rng = np.random.default_rng(seed)
        centre, spread = Homogeneous(self.base).sample(1, rng), self.spread.sample(seed=rng)
        if self.family == "gamma":
            return centre * rng.gamma(spread**-2, spread**2, n)
        noise = rng.normal(0, spread, n)
        return centre * np.exp(noise) if self.bases[0].support == "positive" else centre + noise

    def widened(self, factor: float) -> Self:
        return replace(super().widened(factor), spread=self.spread.widened(factor))


SHORT_NAMES = {"none": Homogeneous(), "normal": Parametric(), "gamma": Parametric(family="gamma")}
