"""What fits with a curve w share. Under every prior, a draw of w is a staircase."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.binding import Binding
from urnest.engine.jit import Floats
from urnest.engine.selection.target import survivals
from urnest.priors.curves import NoSelection
from urnest.results.fit import Fit, PriorInForce


class Staircases(NamedTuple):
    """Arrays along (draw, step)."""

    thresholds: Floats
    jumps: Floats

    @classmethod
    def of(cls, fit: Fit, picked: tuple[Any, Any]) -> Self:
        """The draws with the ``picked`` chain and draw indices."""
        jumps, thresholds = fit.nuisance["jump"].values[picked], fit.nuisance["threshold"].values
        return cls(thresholds[picked] if thresholds.ndim > 1 else np.tile(thresholds, (len(jumps), 1)), jumps)

    def total_below(self, points: Floats, weights: Any = 1.0) -> Floats:
        """The sum of the jumps times ``weights`` at or under each point, along (draw, point); so w itself."""
        order = np.argsort(points)
        places = (
            np.searchsorted(points[order], self.thresholds)
            + (points.size + 1) * np.arange(len(self.jumps))[:, None]
        )
        sums = np.bincount(
            places.ravel(), (self.jumps * weights).ravel(), len(self.jumps) * (points.size + 1)
        )
        return sums.reshape(len(self.jumps), -1).cumsum(1)[:, np.argsort(order)]


def tails_at(binding: Binding, thetas: Floats, points: Floats) -> Floats:
    """P(X >= point) along (draw, point). The points may differ by draw."""
    points = np.broadcast_to(points, (len(thetas), points.shape[-1])).astype(float, order="C")
    out = np.empty((len(thetas), points.shape[1]))
    survivals(binding.addresses, np.ascontiguousarray(thetas), points, out)
    return out


def bands(draws: Floats, index: Any) -> pd.DataFrame:
    """The median and the central 95% interval of each column of draws."""
    return pd.DataFrame(
        np.quantile(draws, [0.5, 0.025, 0.975], axis=0).T, index, ["median", "lower", "upper"]
    )


def naive_fit(fit: Fit) -> Any:
    """The fit that ignores selection, under the same priors on theta."""
    priors = fit.priors | {"selection": PriorInForce(NoSelection())}
    return fit.model.sample(fit.data, priors, seed=fit.run.seed, chains=2, draws=2000, progress=False)


def side_by_side(naive: Fit, corrected: Fit, names: Iterable[str]) -> pd.DataFrame:
    tables = {"uncorrected": naive.summary(), "corrected": corrected.summary()}
    rows = {f"{name}, {kind}": table.loc[name] for name in names for kind, table in tables.items()}
    return pd.DataFrame(rows).T[["median", "lower", "upper"]]


def whole_chains(fit: Fit, draws: int | None) -> int:
    """About so many draws, or all, with equally many from each chain."""
    chains, length = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
    return chains * (length if draws is None else min(-(-draws // chains), length))


def by_chain(fit: Fit, terms: Floats, dimension: str) -> xr.DataArray:
    """Terms along (draw, row that counts) as an array along (chain, draw, ``dimension``)."""
    labels = fit.data[dimension].values[fit.data["frequency"].values > 0]
    shaped = terms.reshape(fit.posterior.sizes["chain"], -1, labels.size)
    return xr.DataArray(shaped, {dimension: labels}, ("chain", "draw", dimension))
