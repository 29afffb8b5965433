"""Normal values under selection."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from urnest.engine import laws
from urnest.engine.jit import Floats, kernel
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


@kernel
def normal_tails(theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
    mean, inverse = theta[0], math.exp(-theta[1])
    for index in range(points.size):
        standard = (points[index] - mean) * inverse
        tail = outer_tail(standard)
        below[index], above[index] = (1 - tail, tail) if standard > 0 else (tail, 1 - tail)


class NormalFamily(NamedTuple):
    size: float
    mean: float
    sd: float

    @kernel
    def log_density(self, theta: Floats) -> float:
        return normal_log_density(self, theta)

    @kernel
    def tails(self, theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
        normal_tails(theta, points, below, above)


def normal_priors(mean: float, sd: float) -> tuple[Distribution, Distribution]:
    """Priors for a normal population whose selected values have this mean and sd."""
    return Normal(mean, 2.0 * sd), LogNormal(math.log(sd), 0.7)


@dataclass(frozen=True)
class NormalSelection(SelectionModel):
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

    def family(self, values: Values) -> NormalFamily:
        return NormalFamily(values.size, *values.moments())

    def default_priors(self, values: Values) -> dict[str, Distribution]:
        return dict(zip(self.parameters, normal_priors(*values.moments()), strict=True))

    def theta_in_force(self, values: Values) -> Priors:
        return {"mean_sd": PriorInForce(self.mean_sd)} if self.mean_sd else super().theta_in_force(values)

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
