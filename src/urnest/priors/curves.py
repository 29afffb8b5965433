"""Priors on the chance w that a value is observed, other than the Dirichlet process."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from urnest.errors import DataError
from urnest.priors.distributions import LogNormal, Normal
from urnest.priors.prior import Prior


@dataclass(frozen=True, repr=False)
class CurvePrior(Prior):
    """What the priors on w share."""

    def widened(self, factor: float) -> Self:
        return self

    def _check_chance(self, name: str) -> None:
        value = getattr(self, name)
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise DataError(f"{type(self).__name__}: {name} is {value!r}. Give a chance, from 0 to 1.")
        object.__setattr__(self, name, float(value))

    def _check_cuts(self, name: str) -> None:
        cuts = np.atleast_1d(getattr(self, name))
        if (
            cuts.dtype.kind not in "if"
            or cuts.ndim > 1
            or not (cuts < 1).any()
            or ((cuts <= 0) | ~(cuts <= 1)).any()
        ):
            raise DataError(
                f"{type(self).__name__}: {name} is {getattr(self, name)!r}. "
                "Give p-values between 0 and 1, such as (0.025, 0.5)."
            )
        object.__setattr__(self, name, tuple(np.unique(cuts[cuts < 1]).tolist()))


@dataclass(frozen=True, repr=False)
class NoSelection(CurvePrior):
    """Every value has the same chance of being observed."""


@dataclass(frozen=True, repr=False)
class Ramps(CurvePrior):
    """The default for selection models: no selection, or else a floor and a few smooth ramps or cliffs.

    Args:
        none: The chance that w is constant.
        cliff: The chance that a ramp is a sudden jump.
        location: A normal prior on where a ramp is half way up. By default it follows the data. For
            ``LogNormalSelection`` this and ``width`` are on the scale of the logarithm.
        width: A log-normal prior on a ramp's width, the sd of the normal cdf that it resembles.
        reaches_one: When the population's size is known, the chance that w rises to 1. Otherwise its
            ceiling is uniform.
    """

    none: float = 0.5
    cliff: float = 0.2
    location: Normal | None = None
    width: LogNormal | None = None
    reaches_one: float = 0.75

    def __post_init__(self) -> None:
        for name in ("none", "cliff", "reaches_one"):
            self._check_chance(name)
        for name, kind in ("location", Normal), ("width", LogNormal):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, kind) or value.learned):
                raise DataError(
                    f"Ramps: {name} is {value!r}. Give a {kind.__name__} with numbers as parameters."
                )

    def widened(self, factor: float) -> Self:
        location, width = (part and part.widened(factor) for part in (self.location, self.width))
        return replace(self, location=location, width=width)  # type: ignore[arg-type]


@dataclass(frozen=True, repr=False)
class PublicationBias(CurvePrior):
    """The default for meta-analysis: no selection, or else jumps at conventional p-values and free curves.

    Args:
        none: The chance that there is no selection.
        free: Under selection, the chance of a part, mostly smooth, that may lie at any p-value. A second,
            as often sudden as smooth, has a fifth of that chance.
        depth: How severe selection is expected to be: it multiplies the logarithm of the curve's floor.
    """

    none: float = 0.6
    free: float = 0.6
    depth: float = 1.0

    def __post_init__(self) -> None:
        for name in ("none", "free"):
            self._check_chance(name)
        self._check("depth", "positive", learnable=False)

    def widened(self, factor: float) -> Self:
        return replace(self, depth=self.depth * factor)


@dataclass(frozen=True, repr=False)
class Steps(CurvePrior):
    """For meta-analysis: w falls only at the p-values ``cuts``, with a flat prior on its levels.

    The p-values are one-sided unless the direction is "two-sided", so 0.025 is the usual bar.
    """

    cuts: tuple[float, ...] = (0.025,)

    def __post_init__(self) -> None:
        self._check_cuts("cuts")
