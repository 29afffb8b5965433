"""Exponential values under selection."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from urnest.engine import vector
from urnest.engine.jit import Floats, kernel
from urnest.models.selection.model import Selection, SelectionModel
from urnest.models.selection.reading import Values
from urnest.priors.distributions import Distribution, LogNormal
from urnest.priors.prior import Support


class ExponentialFamily(NamedTuple):
    """Having no memory, the family starts at the minimum, so that no tail underflows however high that is."""

    size: float
    start: float
    excess: float  # of the mean over the start

    @kernel
    def log_density(self, theta: Floats) -> float:
        return self.size * (theta[0] - math.exp(theta[0]) * self.excess)

    @kernel
    def tails(self, theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
        rate, start = math.exp(theta[0]), self.start
        for index in range(points.size):
            exponent = rate * (start - points[index]) if points[index] > start else 0.0
            below[index], above[index] = -vector.expm1(exponent), vector.exp(exponent)


@dataclass(frozen=True)
class ExponentialSelection(SelectionModel):
    """Exponential values, such as earthquake magnitudes, of which the larger are more likely to be recorded.

    Args:
        rate: A prior on the population's rate. For magnitudes it is the b-value times log(10).
        selection: The prior on w: ``Ramps()`` by default, a ``DirichletProcess`` or ``NoSelection()``.
    """

    rate: Distribution | None = None
    selection: Selection = None

    title: ClassVar[str] = "Exponential selection model"
    parameters: ClassVar[dict[str, Support]] = {"rate": "positive"}
    support: ClassVar[Support] = "positive"

    def family(self, values: Values) -> ExponentialFamily:
        start = max(values.minimum, 0.0)
        return ExponentialFamily(values.size, start, values.moments()[0] - start)

    def default_priors(self, values: Values) -> dict[str, Distribution]:
        # The sd is near 1/rate even where the small values are all missing.
        return {"rate": LogNormal(-math.log(values.moments()[1]), 1.0)}

    def distribution(self, **parameters: Any) -> Any:
        from scipy import stats

        return stats.expon(scale=1 / parameters["rate"])

    def exceeded(self, law: Any, least: float, shares: Floats) -> Floats:
        return max(least, 0.0) + law.isf(shares)
