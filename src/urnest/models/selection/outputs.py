"""What a fitted selection model tells."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.models.selection import remarks
from urnest.models.selection.likelihood import FAR
from urnest.models.selection.reading import Values
from urnest.models.selection.staircases import (
    Staircases,
    bands,
    by_chain,
    naive_fit,
    side_by_side,
    tails_at,
    whole_chains,
)
from urnest.results.fit import Fit
from urnest.results.problems import Problem
from urnest.tables.columns import Columns, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from urnest.models.selection.model import SelectionModel

NEGLIGIBLE = 0.02  # the largest gap between the population's cdf and the observed one that counts as none
_DRAWS = 2000
_MOST_BINS = 24


class _Draws:
    """Some draws of theta and w, and the distributions that they imply."""

    def __init__(self, fit: SelectionFit, count: int | None) -> None:
        self.picked, self._binding = fit.spaced_draws(count), fit.model.bind(fit.values)()
        self.parameters = {name: fit.posterior[name].values[self.picked] for name in fit.model.parameters}
        positive = [support == "positive" for support in fit.model.parameters.values()]
        self._thetas = np.column_stack(list(self.parameters.values()))
        self._thetas[:, positive] = np.log(self._thetas[:, positive])
        self.curves = Staircases.of(fit, self.picked)
        self._passing = self.tails(self.curves.thresholds)
        self.selected = (self.curves.jumps * self._passing).sum(1, keepdims=True)

    def tails(self, points: Floats) -> Floats:
        """The share of the population at or above each point."""
        return tails_at(self._binding, self._thetas, points)

    def observed_tails(self, points: Floats) -> Floats:
        """The share of selected values at or above each point."""
        # Summed from the top down, so that small tails keep their digits.
        mirrored = Staircases(-self.curves.thresholds, self.curves.jumps)
        higher = mirrored.total_below(np.nextafter(-points, -np.inf), self._passing)
        return (higher + self.curves.total_below(points) * self.tails(points)) / self.selected

    def distortion(self) -> Floats:
        """The largest gap between the observed cdf and the population's, which lies at a threshold."""
        order = np.argsort(self.curves.thresholds, axis=1)
        jumps, passing = (np.take_along_axis(each, order, 1) for each in (self.curves.jumps, self._passing))
        observed = 1 + (jumps.cumsum(1) * passing - (jumps * passing).cumsum(1)) / self.selected
        return (observed - passing).max(1)


class SelectionFit(Fit):
    """A fitted selection model. ``nuisance`` holds w as a ``jump`` at each ``threshold``."""

    model: SelectionModel

    @cached_property
    def values(self) -> Values:
        """The distinct values, with their counts."""
        return Values.of(self.data, self.model.support)

    @cached_property
    def _draws(self) -> _Draws:
        return _Draws(self, min(_DRAWS, self.posterior["selected"].size))

    @cached_property
    def naive(self) -> SelectionFit:
        """The fit that ignores selection, under the same priors on theta."""
        return naive_fit(self)

    @cached_property
    def unselected(self) -> pd.DataFrame:
        """Some draws of theta, with whether selection is ``negligible`` in each."""
        return pd.DataFrame(self._draws.parameters | {"negligible": self._draws.distortion() < NEGLIGIBLE})

    @property
    def no_selection(self) -> float:
        """The probability of no selection: that the observed and the population's cdfs are within 0.02."""
        return float(self.unselected["negligible"].mean())

    def comparison(self) -> pd.DataFrame:
        """The naive estimate, which ignores selection, beside the corrected one."""
        return side_by_side(self.naive, self, self.model.parameters)

    def population(self) -> pd.DataFrame:
        """Quantiles of the population's size and of the number unseen, if the largest values are all seen.

        The size may have no mean.
        """
        if "population" not in self.posterior:
            raise DataError("The population's size was given. Fit again without `population` to estimate it.")
        levels = pd.Index([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975], name="quantile")
        sizes = np.quantile(self.posterior["population"].values, levels, method="inverted_cdf")
        return pd.DataFrame({"population": sizes, "unseen": sizes - self.values.size}, levels)

    def _points(self, points: Any, count: int) -> Floats:
        """The given points, or some that span the data."""
        if points is not None:
            return np.atleast_1d(np.asarray(points, float))
        low, high = self.values.middles[[0, -1]]
        points = (np.geomspace if self.model.log_scale else np.linspace)(low, high, count)
        return np.unique(points.round()) if self.model.support == "count" else points

    def weight(self, points: Any = None) -> pd.DataFrame:
        """The chance w that a value is observed, with its 95% band."""
        points = self._points(points, 25)
        return bands(self._draws.curves.total_below(points), pd.Index(points, name="value"))

    def density(self, edges: Any = None) -> pd.DataFrame:
        """The density of the observed values and of the population, with 95% bands, as means over bins.

        ``edges`` are the ends of the bins. For counts, a density is a chance per count.
        """
        edges = self.bins() if edges is None else np.asarray(edges, float)
        index, widths = pd.Index((edges[1:] + edges[:-1]) / 2, name="value"), np.diff(edges)
        tails = {"observed": self._draws.observed_tails(edges), "population": self._draws.tails(edges)}
        parts = [bands(-np.diff(each) / widths, index).add_prefix(f"{name}_") for name, each in tails.items()]
        return pd.concat(parts, axis=1)

    def predict(self, table: Table | None = None) -> pd.DataFrame:
        """The chance that each value of a table would be observed, with its 95% interval."""
        if table is None:
            return self.weight()
        columns = Columns(table)
        return self.weight(columns.numbers(self.data.attrs["column"])).reset_index().set_axis(columns.index)

    def bins(self, most: int = _MOST_BINS) -> Floats:
        """The edges of a histogram of the data, which never cut a rounding interval."""
        values, counts = self.values, self.model.support == "count"
        most = int(np.clip(np.sqrt(values.size), 4, most))
        low, high = values.lower[0] - 0.5 * counts, values.upper[-1] + 0.5 * counts
        step = 1.0 if counts else values.resolution
        if self.model.log_scale:
            edges = np.geomspace(low or values.middles[0], high, most + 1)
            inner = high - step * np.rint((high - edges[1:-1]) / step) if step else edges[1:-1]
            return np.unique(np.concatenate([[low], inner[inner > low + step / 2], [high]]))
        if not step:
            return np.linspace(low, high, most + 1)
        start = values.upper[0] + 0.5 * counts - step
        width = step * np.ceil((high - low) / step / most - 1e-9)
        return np.append(low, start + width * np.arange(1, np.ceil((high - start) / width - 1e-9) + 1))

    @cached_property
    def replicates(self) -> tuple[Floats, Floats, Floats]:
        """For ``bins``, with the outer two open: the data's counts, and draws of expected and new counts."""
        inner, values = self.bins()[1:-1], self.values
        observed = np.bincount(np.searchsorted(inner, values.middles, "right"), values.counts, inner.size + 1)
        chances = -np.diff(self._draws.observed_tails(inner), prepend=1.0, append=0.0).clip(max=0)
        chances /= chances.sum(1, keepdims=True)
        return (
            observed,
            values.size * chances,
            self.generator("checks").multinomial(int(values.size), chances),
        )  # type: ignore[return-value]

    def checks(self) -> pd.DataFrame:
        observed, _, replicated = self.replicates
        inner = self.bins()[1:-1]
        ends = [f"{edge:.6g}" for edge in (np.ceil(inner) if self.model.support == "count" else inner)]
        labels = [
            f"under {high}" if low is None else f"from {low}" + f" to under {high}" * (high is not None)
            for low, high in zip([None, *ends], [*ends, None], strict=True)
        ]
        lower, upper = np.quantile(replicated, [0.025, 0.975], axis=0, method="inverted_cdf")
        return pd.DataFrame(
            {"observed": observed, "lower": lower, "upper": upper}, [f"values {each}" for each in labels]
        )

    def log_likelihood(self, draws: int | None = None) -> xr.DataArray:
        """The log density of each row's value given that it was selected, along (chain, draw, row).

        For a rounded value or a count it is the log of a chance. Each row appears once,
        unless its frequency is 0.
        """
        values, some = self.values, _Draws(self, whole_chains(self, draws))
        if values.resolution or self.model.support == "count":
            half = 0.5 * (self.model.support == "count")
            chances = some.observed_tails(values.lower - half) - some.observed_tails(values.upper + half)
            terms = np.log(chances.clip(1 / FAR))
        else:
            law = self.model.distribution(**{name: each[:, None] for name, each in some.parameters.items()})
            terms = law.logpdf(values.values) - law.logsf(values.minimum)
            terms += np.log((some.curves.total_below(values.values) / some.selected).clip(1 / FAR))
        rows = self.data["value"].values[self.data["frequency"].values > 0]
        return by_chain(self, terms[:, np.searchsorted(values.values, rows)], "row")

    def describe(self) -> dict[str, Any]:
        values, options = self.values, self.data.attrs["options"]
        low, high = values.values[[0, -1]]
        found: dict[str, Any] = {
            "values": f"{values.size:,.0f} in {self.data.attrs['column']!r}, from {low:g} to {high:g}"
        }
        if self.model.support != "count":
            found["resolution"] = (
                f"{values.resolution:g}, rounded {options['rounding']}" if values.resolution else "exact"
            )
        if options["minimum"] is not None:
            found["minimum"] = options["minimum"]
        found["population"] = "unknown" if "population" in self.posterior else options["population"]
        return found | ({"rows dropped": self.data.attrs["dropped"]} if self.data.attrs["dropped"] else {})

    def cautions(self) -> list[Problem]:
        return remarks.cautions(self)

    def notes(self) -> list[str]:
        return remarks.notes(self)

    def findings(self) -> list[str]:
        return remarks.findings(self)

    def methods(self) -> list[str]:
        return remarks.methods(self)

    def references(self) -> list[str]:
        return [remarks.LEE]

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        tables = [
            self.comparison,
            *[self.population] * ("population" in self.posterior),
            self.weight,
            self.density,
        ]
        return {table.__name__: table for table in tables}  # type: ignore[misc]

    def plots(self) -> dict[str, Callable[[], Figure]]:
        from urnest.models.selection import plots

        return {plot.__name__: partial(plot, self) for plot in (plots.density, plots.weight, plots.ridge)}

    def prior_values(self, name: str) -> xr.DataArray | xr.Dataset | None:
        return self.model.prior_values(name, self.priors, self.posterior)
