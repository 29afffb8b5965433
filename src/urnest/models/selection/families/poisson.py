"""Poisson counts under selection."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from urnest.engine.jit import Floats, kernel
from urnest.models.selection.model import Selection, SelectionModel
from urnest.models.selection.reading import LARGEST_COUNT, Values
from urnest.priors.distributions import Distribution, LogNormal
from urnest.priors.prior import Support

_BEYOND = 100 * LARGEST_COUNT


@kernel
def _run_of_terms(log_rate: float, rate: float, count: float, stop: float) -> float:
    """The chance of the counts from ``count`` to just short of ``stop``, leading away from the mode."""
    if count == stop or count > _BEYOND:
        return 0.0
    term, total = math.exp(count * log_rate - rate - math.lgamma(count + 1)), 0.0
    step = 1.0 if stop > count else -1.0
    while count != stop and term > 1e-16 * total:
        total += term
        term *= rate / (count + 1) if step > 0 else count / rate
        count += step
    return total


class PoissonFamily(NamedTuple):
    size: float
    mean: float

    @kernel
    def log_density(self, theta: Floats) -> float:
        return self.size * (self.mean * theta[0] - math.exp(theta[0]))

    @kernel
    def tails(self, theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
        """Each small tail is summed from outside in, going on from the last point if that lay further out."""
        rate, last, tail = math.exp(theta[0]), 0.0, 0.0
        for index in range(points.size):
            count = max(np.ceil(points[index]), 0.0)
            if count <= rate:
                last, tail = (last, tail) if count >= last else (0.0, 0.0)
                last, tail = count, tail + _run_of_terms(theta[0], rate, count - 1, last - 1)
                below[index], above[index] = tail, 1 - tail
        last, tail = math.inf, 0.0
        for index in range(points.size - 1, -1, -1):
            count = np.ceil(points[index])
            if not count <= rate:
                last, tail = (last, tail) if count <= last else (math.inf, 0.0)
                last, tail = count, tail + _run_of_terms(theta[0], rate, count, last)
                below[index], above[index] = 1 - tail, tail


@dataclass(frozen=True)
class PoissonSelection(SelectionModel):
    """Poisson counts, such as the sizes of groups of animals, of which the larger are more likely to be seen.

    Args:
        rate: A prior on the population's mean.
        selection: The prior on w: ``Ramps()`` by default, a ``DirichletProcess`` or ``NoSelection()``.
    """

    rate: Distribution | None = None
    selection: Selection = None

    title: ClassVar[str] = "Poisson selection model"
    parameters: ClassVar[dict[str, Support]] = {"rate": "positive"}
    support: ClassVar[Support] = "count"

    def family(self, values: Values) -> PoissonFamily:
        return PoissonFamily(values.size, values.moments()[0])

    def default_priors(self, values: Values) -> dict[str, Distribution]:
        return {"rate": LogNormal(math.log(values.moments()[0]), 1.0)}

    def distribution(self, **parameters: Any) -> Any:
        from scipy import stats

        return stats.poisson(parameters["rate"])
