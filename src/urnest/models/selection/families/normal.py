"""Normal values under selection."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import xarray as xr

from urnest.engine import laws
from urnest.engine.jit import Floats, inlined, kernel
from urnest.engine.selection.normal import outer_tail
from urnest.errors import DataError
from urnest.models.selection.model import Selection, SelectionModel
from urnest.models.selection.reading import Values
from urnest.priors.distributions import Distribution, LogNormal, Normal, NormalInverseGamma
from urnest.priors.prior import Support
from urnest.results.fit import PriorInForce
from urnest.results.model import Priors


@kernel
def normal_log_density(family: NormalFamily, theta: Floats) -> float:
    square = family.sd * family.sd + (family.mean - theta[0]) * (family.mean - theta[0])
    return -family.size * (theta[1] + 0.5 * square * math.exp(-2 * theta[1]))


@inlined
def normal_tails(standard: float) -> tuple[float, float]:
    tail = outer_tail(standard)
    return (1 - tail, tail) if standard > 0 else (tail, 1 - tail)


class NormalFamily(NamedTuple):
    size: float
    mean: float
    sd: float

    @kernel
    def log_density(self, theta: Floats) -> float:
        return normal_log_density(self, theta)

    @kernel
    def tails(self, theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
        mean, inverse = theta[0], math.exp(-theta[1])
        for index in range(points.size):
            below[index], above[index] = normal_tails((points[index] - mean) * inverse)


@dataclass(frozen=True)
class NormalOnSomeScale(SelectionModel):
    """Values that are normal, as they are or as logarithms.

    Strong selection leaves a narrow slice of the population, far from its mean. So the default prior on the
    mean measures distance in the population's standard deviation, and not in the data's.
    """

    def family(self, values: Values) -> Any:
        return NormalFamily(values.size, *values.moments())

    def default_priors(self, values: Values) -> dict[str, Distribution]:
        (mean, sd), names = values.moments(log=self.log_scale), list(self.parameters)
        return {names[0]: Normal(mean, sd), names[1]: LogNormal(math.log(sd), 0.7)}

    def theta_in_force(self, values: Values, *, sized: bool) -> Priors:
        priors, (mean, sd) = super().theta_in_force(values, sized=sized), self.parameters
        if priors[mean].default:
            # Selection can only raise the mean. With nothing known of the size, only this prior says how far.
            centre, spread = values.moments(log=self.log_scale)
            prior = Normal(centre - 0.7 * spread, 1.5 if sized or values.minimum > -math.inf else 0.75)
            priors[mean] = PriorInForce(prior, True, f"its sd is a multiple of {sd}")
        return priors

    def theta_laws(self, priors: Priors) -> Floats:
        encoded = super().theta_laws(priors)
        encoded[0, 3] = priors[next(iter(self.parameters))].default
        return encoded

    def prior_values(self, name: str, priors: Priors, posterior: xr.Dataset) -> Any:
        mean, sd = self.parameters
        if name == "mean_sd":
            return posterior[[mean, sd]]
        if name == mean and priors[name].default:
            centre = priors[name].prior.mean  # type: ignore[attr-defined]
            return centre + (posterior[mean] - centre) / posterior[sd]
        return super().prior_values(name, priors, posterior)


@dataclass(frozen=True)
class NormalSelection(NormalOnSomeScale):
    """Normal values, of which the larger are more likely to be observed.

    Args:
        mean: A normal prior on the population's mean.
        sd: A prior on its standard deviation.
        selection: The prior on w: ``Ramps()`` by default, a ``DirichletProcess`` or ``NoSelection()``.
        mean_sd: The joint prior of Lee (2001), instead of ``mean`` and ``sd``.
    """

    mean: Normal | None = None
    sd: Distribution | None = None
    selection: Selection = None
    mean_sd: NormalInverseGamma | None = field(default=None, kw_only=True)

    title: ClassVar[str] = "Normal selection model"
    parameters: ClassVar[dict[str, Support]] = {"mean": "real", "sd": "positive"}
    support: ClassVar[Support] = "real"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mean_sd is not None and (
            not isinstance(self.mean_sd, NormalInverseGamma) or self.mean or self.sd
        ):
            raise DataError("Give either `mean` and `sd`, or `mean_sd` as a NormalInverseGamma.")

    def theta_in_force(self, values: Values, *, sized: bool) -> Priors:
        return (
            {"mean_sd": PriorInForce(self.mean_sd)}
            if self.mean_sd
            else super().theta_in_force(values, sized=sized)
        )

    def theta_laws(self, priors: Priors) -> Floats:
        if "mean_sd" not in priors:
            return super().theta_laws(priors)
        joint: Any = priors["mean_sd"].prior
        return np.array(
            [
                [laws.NORMAL, joint.mean, joint.count**-0.5, 1],
                [laws.ROOT_INVERSE_GAMMA, joint.shape, joint.rate, 0],
            ]
        )

    def distribution(self, **parameters: Any) -> Any:
        from scipy import stats

        return stats.norm(parameters["mean"], parameters["sd"])
