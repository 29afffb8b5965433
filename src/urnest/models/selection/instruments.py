"""The two senses in which Lee (2001) compares observed densities: relative entropy, and weakly."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.models.selection.outputs import SelectionFit, _Draws
from urnest.theory.instruments import levy_distance

_LOGITS = np.linspace(-25, 25, 100_001)  # of the population's cdf, at the edges of the cells
_POINTS = 1000


@dataclass(frozen=True)
class Selected:
    """The law of the observed values: a frozen SciPy distribution, seen through the function ``weight``."""

    population: Any
    weight: Callable[[Floats], Any] = np.ones_like

    @property
    def _counts(self) -> bool:
        return hasattr(self.population, "pmf")

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, Floats]:
        """Cells that cover the population: their middles, upper ends, and chances of a value being seen."""
        if self._counts:
            middles = ends = np.arange(self.population.support()[0], self.population.isf(1e-15) + 1.0)
            masses = self.population.pmf(middles)
        else:
            middles, ends = (
                self.population.ppf(expit(at)) for at in ((_LOGITS[1:] + _LOGITS[:-1]) / 2, _LOGITS[1:])
            )
            masses = np.diff(expit(_LOGITS))
        weights = np.broadcast_to(self.weight(middles), middles.shape)
        if not ((weights >= 0) & (weights <= 1)).all() or not weights.any():
            raise DataError("`weight` must give chances from 0 to 1, not all 0.")
        return middles, ends, masses * weights

    @property
    def share(self) -> float:
        """v, the share of the population that is observed."""
        return float(self._cells[2].sum())

    def log_density(self, values: Floats) -> Floats:
        """The logarithm of w f / v."""
        logs = self.population.logpmf(values) if self._counts else self.population.logpdf(values)
        with np.errstate(divide="ignore"):
            return logs + np.log(self.weight(values) / self.share)

    def cdf(self, values: Floats) -> Floats:
        _, ends, masses = self._cells
        return np.interp(
            np.floor(values) if self._counts else values, ends, masses.cumsum() / self.share, left=0
        )


def selected_entropy(first: Selected, second: Selected) -> float:
    """The relative entropy from one observed density to another."""
    middles, _, masses = first._cells
    seen = masses > 0
    return float(
        np.average(first.log_density(middles[seen]) - second.log_density(middles[seen]), weights=masses[seen])
    )


def weak_distance(first: Selected | SelectionFit, second: Selected, draws: int = 200) -> Any:
    """Lévy's distance between two observed laws. For a fit, an array with the distance of each of some draws.

    Lee's theorems say that the draws' distances from the truth tend to 0.
    """
    _, ends, masses = second._cells
    points = np.quantile(ends, np.linspace(0, 1, _POINTS), weights=masses, method="inverted_cdf")
    if isinstance(first, Selected):
        levels = np.linspace(0, 1, _POINTS)
        points = np.append(
            points, np.quantile(first._cells[1], levels, weights=first._cells[2], method="inverted_cdf")
        )
    points = np.unique(points)
    # Just under and just over each point, which shows the jumps of counts.
    probes = (points[:, None] + 0.5 * second._counts * np.array([-1, 1])).ravel()
    points, truth = points.repeat(2), second.cdf(probes)
    if isinstance(first, Selected):
        return levy_distance(points, first.cdf(probes), truth)
    return np.array(
        [levy_distance(points, 1 - tails, truth) for tails in _Draws(first, draws).observed_tails(probes)]
    )
