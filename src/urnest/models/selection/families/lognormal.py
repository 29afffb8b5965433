"""Log-normal values under selection."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from urnest.engine import vector
from urnest.engine.jit import Floats, kernel
from urnest.models.selection.families.normal import NormalOnSomeScale, normal_log_density, normal_tails
from urnest.models.selection.model import Selection
from urnest.models.selection.reading import Values
from urnest.priors.distributions import Distribution, Normal
from urnest.priors.prior import Support


class LogNormalFamily(NamedTuple):
    size: float
    mean: float  # of the logarithms
    sd: float

    @kernel
    def log_density(self, theta: Floats) -> float:
        return normal_log_density(self, theta)  # type: ignore[arg-type]

    @kernel
    def tails(self, theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
        mean, inverse = theta[0], math.exp(-theta[1])
        for index in range(points.size):
            below[index], above[index] = normal_tails((vector.log(points[index]) - mean) * inverse)


@dataclass(frozen=True)
class LogNormalSelection(NormalOnSomeScale):
    """Log-normal values, such as the sizes of oil fields, of which the larger are more likely to be found.

    Args:
        log_mean: A normal prior on the mean of the population's logarithms.
        log_sd: A prior on their standard deviation.
        selection: The prior on w: ``Ramps()`` by default, a ``DirichletProcess`` or ``NoSelection()``.
    """

    log_mean: Normal | None = None
    log_sd: Distribution | None = None
    selection: Selection = None

    title: ClassVar[str] = "Log-normal selection model"
    parameters: ClassVar[dict[str, Support]] = {"log_mean": "real", "log_sd": "positive"}
    support: ClassVar[Support] = "positive"
    log_scale: ClassVar[bool] = True

    def family(self, values: Values) -> LogNormalFamily:
        return LogNormalFamily(values.size, *values.moments(log=True))

    def distribution(self, **parameters: Any) -> Any:
        from scipy import stats

        return stats.lognorm(parameters["log_sd"], scale=np.exp(parameters["log_mean"]))
