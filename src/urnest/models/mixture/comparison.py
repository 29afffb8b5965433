"""How well a fit predicts units that it has not seen, by leave-one-out cross-validation.

Each unit is left out by importance sampling, Pareto-smoothed where the weights are uneven (Vehtari, Gelman
and Gabry 2017). A row with a frequency is that many units, left out one at a time.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from urnest.engine.jit import Floats
from urnest.errors import DataError, listed
from urnest.models.mixture.latents import blocks, draws_for

if TYPE_CHECKING:
    from urnest.models.mixture.fit import MixtureFit

_EVEN = 1.0  # log weights within this range have no tail to smooth
_FEWEST_DRAWS = 100


@dataclass(frozen=True, repr=False)
class Loo:
    """The expected log predictive density of the units, each given all the others. Higher is better.

    Attributes:
        elpd: The sum over the units.
        se: Its standard error.
        parameters: The effective number of parameters.
        unreliable: How many units sway the fit too much to be left out by reweighting.
        pointwise: Each row's ``elpd``, ``frequency`` and ``pareto_k``, which is blank for even weights.
    """

    elpd: float
    se: float
    parameters: float
    unreliable: int
    pointwise: pd.DataFrame

    def __repr__(self) -> str:
        text = f"elpd {self.elpd:,.1f} (se {self.se:.1f}), {self.parameters:.1f} effective parameters"
        if not self.unreliable:
            return text
        worst = self.pointwise["pareto_k"][self.pointwise["frequency"] > 0].nlargest(min(self.unreliable, 3))
        return (
            f"{text}\nThe estimate is optimistic for {self.unreliable:,} of the units, which sway the "
            f"fit too much to be left out by reweighting (most of all {listed(worst.index)})."
        )


def _total(values: Floats, frequency: Floats) -> tuple[float, float]:
    """A sum over the units, and its standard error."""
    values, frequency = values[frequency > 0], frequency[frequency > 0]
    total = frequency @ values
    return float(total), float(np.sqrt(frequency @ (values - total / frequency.sum()) ** 2))


def _left_out(logs: Floats) -> Floats:
    """The log density left out, the same left in, and Pareto's k, for logs along (unit, draw)."""
    weights, shapes = -logs, np.full(len(logs), np.nan)
    if (uneven := np.ptp(logs, axis=1) > _EVEN).any():
        weights[uneven], shapes[uneven] = array_stats.psislw(logs[uneven])
    out = logsumexp(weights + logs, axis=1) - logsumexp(weights, axis=1)
    return np.array([out, logsumexp(logs, axis=1) - np.log(logs.shape[1]), shapes])


def loo(fit: MixtureFit, draws: int | None = None) -> Loo:
    """See ``MixtureFit.loo``."""
    kinds, frequency = fit.kinds(fit.data), fit.data["frequency"].values
    count = min(draws_for(draws, kinds.first.size * fit.rows_a_unit, most=2000), fit.draw_count)
    if count < _FEWEST_DRAWS:
        raise DataError(
            f"Cross-validation needs {_FEWEST_DRAWS} draws, and has {count}. Ask for more `draws`."
        )
    parts = [
        _left_out(fit.unit_log_likelihoods(fit.take_units(fit.data, kinds.first[block]), count).T)
        for block in blocks(kinds.first.size, count)
    ]
    out, within, shapes = np.concatenate(parts, axis=1)[:, kinds.kind]
    pointwise = pd.DataFrame(
        {"elpd": out, "frequency": frequency, "pareto_k": shapes}, fit.unit_index(fit.data)
    )
    unreliable = int(frequency[shapes > min(1 - 1 / np.log10(count), 0.7)].sum())
    return Loo(*_total(out, frequency), _total(within - out, frequency)[0], unreliable, pointwise)


def compare(fits: Mapping[str, MixtureFit], *, draws: int | None = None) -> pd.DataFrame:
    """Rank mixtures fitted to one table by how well they predict a unit left out, the best first.

    ``difference`` is a fit's ``elpd`` less the best one's. Under about twice ``difference_se``, or under 4,
    it is no reason to prefer either. The other columns are those of ``fit.loo()``.

    Args:
        fits: The fits by name. They may differ in priors, mixing law and covariates.
        draws: How many posterior draws to use.
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise DataError("Give two or more fits by name, as in compare({'free': fit, 'normal': other}).")
    if others := [name for name, fit in fits.items() if not hasattr(fit, "outcome")]:
        raise DataError(f"Only fitted mixtures can be compared. Leave out {listed(map(repr, others))}.")
    (first, outcome), *rest = ((name, fit.outcome()) for name, fit in fits.items())
    for name, other in rest:
        if len(other) != len(outcome) or not all(map(np.array_equal, outcome, other, strict=True)):
            raise DataError(
                f"The fits {first!r} and {name!r} are of different data, so their densities cannot be "
                "compared. Use the same rows in the same order, with the same groups and rounding."
            )
    ranked = sorted(((name, fit.loo(draws)) for name, fit in fits.items()), key=lambda pair: -pair[1].elpd)
    best, frequency = ranked[0][1].pointwise[["elpd", "frequency"]].to_numpy().T
    rows = {
        name: (
            *(each.elpd, each.se),
            *_total(each.pointwise["elpd"].to_numpy() - best, frequency),
            *(each.parameters, each.unreliable),
        )
        for name, each in ranked
    }
    columns = ["elpd", "se", "difference", "difference_se", "parameters", "unreliable"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("fit")
