"""Distributions on one number, as priors and as base measures.

A parameter of a base measure may itself be a distribution, and is then learned from the data.
"""

from abc import abstractmethod
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from urnest.errors import DataError
from urnest.priors.prior import Prior, Support

Seed = int | np.random.Generator | None


def _stats() -> Any:
    # Importing scipy.stats takes a third of a second, and most fits never need it.
    from scipy import stats

    return stats


@dataclass(frozen=True, repr=False)
class Distribution(Prior):
    """A distribution on one number."""

    support: ClassVar[Support]

    @property
    @abstractmethod
    def scipy(self) -> Any:
        """The frozen SciPy distribution. Its parameters must be numbers."""

    @property
    def learned(self) -> dict[str, Prior]:
        """The parameters that have priors of their own."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Prior)}

    def log_density(self, values: ArrayLike) -> NDArray[np.float64]:
        """The log density, or the log probability of a count."""
        law = self.scipy
        return law.logpmf(values) if self.support == "count" else law.logpdf(values)

    def realize(self, seed: Seed = None) -> Self:
        """This distribution with each learned parameter replaced by a draw from its prior."""
        rng = np.random.default_rng(seed)
        drawn: dict[str, Any] = {name: float(getattr(self, name).sample(seed=rng)) for name in self.learned}
        return replace(self, **drawn)

    def sample(self, size: int | tuple[int, ...] | None = None, seed: Seed = None) -> Any:
        """Draws that share one draw of any learned parameters."""
        rng = np.random.default_rng(seed)
        return self.realize(rng).scipy.rvs(size=size, random_state=rng)

    def widened(self, factor: float) -> Self:
        if learned := self.learned:
            wider: dict[str, Any] = {name: prior.widened(factor) for name, prior in learned.items()}
            return replace(self, **wider)
        return self._spread(factor)

    @abstractmethod
    def _spread(self, factor: float) -> Self:
        """``widened``, for parameters that are all numbers."""


@dataclass(frozen=True, repr=False)
class NormalInverseGamma(Prior):
    """A joint prior: 1/sd^2 is Gamma(shape, rate), and the mean given sd is Normal(mean, sd/sqrt(count))."""

    mean: float
    count: float
    shape: float
    rate: float

    def __post_init__(self) -> None:
        self._check("mean", "real", learnable=False)
        for name in ("count", "shape", "rate"):
            self._check(name, "positive", learnable=False)

    def sample(self, size: int | tuple[int, ...] | None = None, seed: Seed = None) -> tuple[Any, Any]:
        """Draws of (mean, sd)."""
        rng = np.random.default_rng(seed)
        sd = rng.gamma(self.shape, 1 / self.rate, size) ** -0.5
        return rng.normal(self.mean, sd / np.sqrt(self.count)), sd

    def log_density(self, mean: ArrayLike, sd: ArrayLike) -> NDArray[np.float64]:
        """The log density of (mean, sd)."""
        sd = np.asarray(sd, float)
        of_sd = Gamma(self.shape, self.rate).log_density(sd**-2) + np.log(2 / sd**3)
        return of_sd + _stats().norm.logpdf(mean, self.mean, sd / np.sqrt(self.count))

    def widened(self, factor: float) -> Self:
        square = factor**2
        return replace(self, count=self.count / square, shape=self.shape / square, rate=self.rate / square)


@dataclass(frozen=True, repr=False)
class Normal(Distribution):
    """The normal distribution. As a base measure it may take a joint prior, ``mean_sd``, instead."""

    mean: Any = None
    sd: Any = None
    mean_sd: NormalInverseGamma | None = field(default=None, kw_only=True)
    support: ClassVar[Support] = "real"

    def __post_init__(self) -> None:
        if self.mean_sd is None:
            self._check("mean", "real")
            self._check("sd", "positive")
        elif not isinstance(self.mean_sd, NormalInverseGamma) or (self.mean, self.sd) != (None, None):
            raise DataError("Normal: give either mean and sd, or mean_sd=NormalInverseGamma(...).")

    @property
    def scipy(self) -> Any:
        return _stats().norm(self.mean, self.sd)

    def realize(self, seed: Seed = None) -> Self:
        return type(self)(*self.mean_sd.sample(seed=seed)) if self.mean_sd else super().realize(seed)

    def _spread(self, factor: float) -> Self:
        return replace(self, sd=self.sd * factor)


@dataclass(frozen=True, repr=False)
class LogNormal(Distribution):
    """The distribution whose logarithm is Normal(log_mean, log_sd)."""

    log_mean: Any
    log_sd: Any
    support: ClassVar[Support] = "positive"

    def __post_init__(self) -> None:
        self._check("log_mean", "real")
        self._check("log_sd", "positive")

    @property
    def scipy(self) -> Any:
        return _stats().lognorm(self.log_sd, scale=np.exp(self.log_mean))

    def _spread(self, factor: float) -> Self:
        return replace(self, log_sd=self.log_sd * factor)


@dataclass(frozen=True, repr=False)
class HalfNormal(Distribution):
    """The absolute value of Normal(0, sd)."""

    sd: float
    support: ClassVar[Support] = "positive"

    def __post_init__(self) -> None:
        self._check("sd", "positive", learnable=False)

    @property
    def scipy(self) -> Any:
        return _stats().halfnorm(scale=self.sd)

    def _spread(self, factor: float) -> Self:
        return replace(self, sd=self.sd * factor)


@dataclass(frozen=True, repr=False)
class Gamma(Distribution):
    """The gamma distribution with mean shape/rate."""

    shape: Any
    rate: Any
    support: ClassVar[Support] = "positive"

    def __post_init__(self) -> None:
        self._check("shape", "positive")
        self._check("rate", "positive")

    @property
    def scipy(self) -> Any:
        return _stats().gamma(self.shape, scale=1 / self.rate)

    def _spread(self, factor: float) -> Self:
        return replace(self, shape=self.shape / factor**2, rate=self.rate / factor**2)


@dataclass(frozen=True, repr=False)
class GIG(Distribution):
    """The generalized inverse Gaussian, with density proportional to y^(p-1) exp(-(a y + b/y)/2)."""

    p: Any
    a: Any
    b: Any
    support: ClassVar[Support] = "positive"

    def __post_init__(self) -> None:
        self._check("p", "real")
        self._check("a", "positive")
        self._check("b", "positive")

    @property
    def scipy(self) -> Any:
        return _stats().geninvgauss(self.p, np.sqrt(self.a * self.b), scale=np.sqrt(self.b / self.a))

    def _spread(self, factor: float) -> Self:
        return replace(self, p=self.p / factor**2, a=self.a / factor**2, b=self.b / factor**2)


@dataclass(frozen=True, repr=False)
class Beta(Distribution):
    """The beta distribution with mean a/(a + b)."""

    a: float
    b: float
    support: ClassVar[Support] = "unit"

    def __post_init__(self) -> None:
        self._check("a", "positive", learnable=False)
        self._check("b", "positive", learnable=False)

    @property
    def scipy(self) -> Any:
        return _stats().beta(self.a, self.b)

    def _spread(self, factor: float) -> Self:
        return replace(self, a=self.a / factor**2, b=self.b / factor**2)


@dataclass(frozen=True, repr=False)
class Geometric(Distribution):
    """The distribution with probability p (1 - p)^k at k = 0, 1, 2, ..."""

    p: Any
    support: ClassVar[Support] = "count"

    def __post_init__(self) -> None:
        self._check("p", "unit")

    @property
    def scipy(self) -> Any:
        return _stats().geom(self.p, loc=-1)

    def _spread(self, factor: float) -> Self:
        return replace(self, p=self.p / (self.p + factor * (1 - self.p)))


_EXAMPLES = {
    "real": "on all real numbers, such as Normal(0, 2)",
    "positive": "on positive numbers, such as LogNormal(0, 1) or Gamma(2, 1)",
    "unit": "on (0, 1), such as Beta(2, 2)",
    "count": "on counts, such as Geometric(0.2)",
}


def check_support(name: str, prior: object, support: Support, *, learnable: bool = False) -> None:
    """Refuse what is neither ``None``, which asks for the default, nor a distribution on ``support``."""
    if prior is None:
        return
    if not isinstance(prior, Distribution) or prior.support != support:
        raise DataError(f"{name} is {prior!r}. Give a distribution {_EXAMPLES[support]}.")
    if prior.learned and not learnable:
        raise DataError(
            f"{name} is {prior!r}. Only a base measure can have priors for parameters; give numbers."
        )
