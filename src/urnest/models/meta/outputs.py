"""What a fitted meta-analysis tells."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats
from urnest.engine.selection.plans import draw_missed
from urnest.errors import DataError
from urnest.models.meta import remarks
from urnest.models.meta.curves import to_z
from urnest.models.meta.draws import StudyDraws
from urnest.models.meta.likelihood import z_values
from urnest.models.meta.reading import SCALES, Scale
from urnest.models.selection.remarks import LEE
from urnest.models.selection.staircases import bands, by_chain, naive_fit, side_by_side, whole_chains
from urnest.results.fit import Fit
from urnest.results.problems import Problem
from urnest.tables.columns import Columns, Table
from urnest.tables.design import apply_design

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWS = 4000
_SPREAD = 5  # new true effects for each posterior draw
_LEAST_EFFICIENCY = 0.15  # of importance weights; below it a study is left out by fitting again
_MOST_REFITS = 20
_SHOWN = (0.001, 0.01, 0.02, 0.04, 0.07, 0.12, 0.25, 0.45, 0.65, 0.95)


class MetaFit(Fit):
    """A fitted meta-analysis. ``posterior`` is on the scale of the analysis, and tables on that of ``scale``.

    ``nuisance`` holds w as a ``jump`` at each ``threshold`` of the z-value.
    """

    @property
    def direction(self) -> str:
        return self.data.attrs["options"]["direction"]

    @property
    def scale(self) -> Scale:
        return SCALES[self.data.attrs["options"]["scale"]]

    def _some(self, count: int, numbers: float) -> StudyDraws:
        """Up to ``count`` draws; fewer if an array along (draw, study) would hold more than ``numbers``."""
        return StudyDraws(
            self, whole_chains(self, min(count, max(int(numbers / self.data.sizes["study"]), 200)))
        )

    @cached_property
    def draws(self) -> StudyDraws:
        """The draws that the outputs use."""
        return self._some(_DRAWS, 4e6)

    @cached_property
    def naive(self) -> MetaFit:
        """The random-effects fit, which ignores selection, under the same priors on the rest."""
        return naive_fit(self)

    @property
    def selection_probability(self) -> float:
        """The probability that w is not constant. It is 1 under fixed steps or a Dirichlet process."""
        thresholds = self.nuisance["threshold"].values
        return float(np.mean(((self.nuisance["jump"].values > 0) & (thresholds > -1e300)).any(-1)))

    def _on_scale(self, draws: Floats, index: Any) -> pd.DataFrame:
        return bands(draws, index).apply(self.scale.back)

    def comparison(self) -> pd.DataFrame:
        """The random-effects estimates, which ignore selection, beside the corrected ones."""
        return side_by_side(self.naive, self, self.summary().index)

    @cached_property
    def _evidence(self) -> dict[str, float]:
        typical = self.draws.typical
        log_factor = self._some(_DRAWS, 1e5).log_bayes_factor()
        return {
            "probability of a positive mean": float(np.mean(typical > 0)),
            "probability of a negative mean": float(np.mean(typical < 0)),
            "Bayes factor for an effect": float(np.exp(min(log_factor, 700))),
            "probability of selection": self.selection_probability,
        }

    def evidence(self) -> pd.DataFrame:
        """The evidence for an effect and for selection. The Bayes factor sets the mean's prior against 0.

        Past about 1,000 it is only an order of magnitude.
        """
        return pd.DataFrame({"value": self._evidence})

    def predict(self, table: Table | None = None) -> pd.DataFrame:
        """The true effect in a new study: the median, and the 95% prediction interval.

        With moderators, give a row for each new study, or none for a study at the moderators' means.
        """
        design, index = self.data["centre"].values[None], ["new study"]
        if table is not None:
            columns = Columns(table)
            design, index = apply_design(self.data.attrs["recipe"], columns), columns.index  # type: ignore[assignment]
        noise = self.generator("predict").standard_normal((_SPREAD, self.draws.tau.size)) * self.draws.tau
        noise = np.concatenate([noise, -noise])
        rows = [self._on_scale((noise + self.draws.means(row[None]).T).reshape(-1, 1), [0]) for row in design]
        return pd.concat(rows).set_axis(index)

    def studies(self) -> pd.DataFrame:
        """Each study's effect as observed, and its true effect as shrunk toward the corrected mean."""
        draws, effects, errors = self.draws, self.data["effect"].values, self.data["se"].values
        # Publication depends only on the estimate, so given that, it says no more about the true effect.
        kept = draws.tau[:, None] ** 2 / (draws.tau[:, None] ** 2 + errors**2)
        true = kept * effects + (1 - kept) * draws.means(self.data["design"].values)
        true += np.sqrt(kept) * errors * self.generator("studies").standard_normal(true.shape)
        table = self._on_scale(true, self.data["study"].to_index())
        table.insert(0, "observed", self.scale.back(effects))
        return table

    def weight(self, p: Any = _SHOWN) -> pd.DataFrame:
        """The chance of publication by p-value, relative to the most significant studies, with a 95% band.

        The p-values are one-sided unless the direction is "two-sided".
        """
        p = np.atleast_1d(np.asarray(p, float))
        if not ((p >= 0) & (p <= 1)).all():
            raise DataError("Give p-values, from 0 to 1.")
        z = to_z(p, self.direction).clip(-1e300)
        return bands(self.draws.curves.total_below(z), pd.Index(p, name="p"))

    def unpublished(self) -> pd.DataFrame:
        """Quantiles of the number of unpublished studies, if the most significant are always published.

        The number may have no mean.
        """
        draws, rng = self.draws, self.generator("unpublished")
        missed = draw_missed(draws.counts, draws.published().clip(max=1), rng, rng).sum(1)  # type: ignore[arg-type]
        levels = pd.Index([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975], name="quantile")
        return pd.DataFrame({"unpublished": np.quantile(missed, levels, method="inverted_cdf")}, levels)

    def log_likelihood(self, draws: int | None = None) -> xr.DataArray:
        """The log density of each effect given that it was published, along (chain, draw, study).

        Each row appears once, unless its frequency is 0.
        """
        terms = StudyDraws(self, whole_chains(self, draws)).log_likelihood()
        return by_chain(self, terms[:, self.data["frequency"].values > 0], "study")

    def influence(self) -> pd.DataFrame:
        """The corrected mean without each study in turn, and its shift in posterior standard deviations.

        With moderators it is the mean at their means. The draws are reweighted, or else, for up to twenty
        of the most influential studies, the model is fitted again.
        """
        typical, counts = self.draws.typical, self.data["frequency"].values
        logs = -self.draws.log_likelihood()
        weights = np.exp((logs - logs.max(0)) * (counts > 0))
        efficiency = weights.mean(0) ** 2 / (weights**2).mean(0)
        order = np.argsort(typical)
        shares = weights[order].cumsum(0) / weights.sum(0)
        quantiles = np.array([typical[order][(shares < level).sum(0)] for level in (0.5, 0.025, 0.975)]).T
        shifts = typical @ weights / weights.sum(0) - typical.mean()
        method = np.where(efficiency < _LEAST_EFFICIENCY, "reweighted, unreliable", "reweighted")
        for study in np.argsort(efficiency)[: min(_MOST_REFITS, (efficiency < _LEAST_EFFICIENCY).sum())]:
            rest = self.data.assign(frequency=("study", counts - (np.arange(counts.size) == study)))
            if (rest["frequency"].values * ~rest["exempt"].values).any():
                refit: Any = self.model.sample(
                    rest, self.priors, seed=self.run.seed, draws=500, progress=False
                )
                quantiles[study], method[study] = bands(refit.draws.typical[:, None], [0]).iloc[0], "refit"
                shifts[study] = refit.draws.typical.mean() - typical.mean()
        table = pd.DataFrame(
            self.scale.back(quantiles), self.data["study"].to_index(), ["median", "lower", "upper"]
        )
        return table.assign(shift=shifts / typical.std(), method=method)

    @cached_property
    def replicates(self) -> tuple[list[str], Floats, Floats, Floats]:
        """Bands of the p-value: their names, the data's counts, and draws of expected and of new counts."""
        cuts = (0.5, 0.1, 0.05, 0.01) if self.direction == "two-sided" else (0.5, 0.05, 0.025, 0.005)
        draws, bars = self._some(2000, 4e5), to_z(cuts, self.direction)
        tails = np.stack([draws.published(bar) for bar in (-np.inf, *bars)], axis=-1)
        chances = -np.diff(tails / tails[..., :1], append=0.0).clip(max=0)
        chances /= chances.sum(-1, keepdims=True)
        replicated = self.generator("checks").multinomial(draws.counts.astype(int), chances).sum(1)
        observed = np.bincount(
            np.searchsorted(bars, z_values(self.data)[draws.exposed], "right"), draws.counts, 5
        )
        names = [
            f"studies with p from {low:g} to {high:g}"
            for high, low in zip((1, *cuts), (*cuts, 0), strict=True)
        ]
        return names, observed, draws.counts @ chances, replicated  # type: ignore[return-value]

    def checks(self) -> pd.DataFrame:
        names, observed, _, replicated = self.replicates
        lower, upper = np.quantile(replicated, [0.025, 0.975], axis=0, method="inverted_cdf")
        return pd.DataFrame({"observed": observed, "lower": lower, "upper": upper}, names)

    def describe(self) -> dict[str, Any]:
        counts, options = self.data["frequency"].values, self.data.attrs["options"]
        found: dict[str, Any] = {"studies": int(counts.sum()), "direction": self.direction}
        found["significant at 5%, two-sided, in that direction"] = int(
            counts @ remarks.significant(self.data)
        )
        if options["exempt"] is not None:
            found["exempt"] = int(counts @ self.data["exempt"].values)
        if self.scale.name:
            analysed = {"ratio": "log ratios", "correlation": "Fisher's z"}[self.scale.name]
            stated = (
                options["se"] is not None or options["variance"] is not None
            ) * ", as are the standard errors"
            found["scale"] = f"mean and tau are in {analysed}{stated}"
        if self.data.sizes["covariate"]:
            found["moderators"] = ", ".join(self.data["covariate"].values)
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
        return [LEE]

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        tables: list[Any] = [self.comparison, self.evidence, self.predict, self.unpublished, self.weight]
        return {table.__name__: table for table in [*tables, self.studies, self.influence]}

    def plots(self) -> dict[str, Callable[[], Figure]]:
        from urnest.models.meta import plots

        return {plot.__name__: partial(plot, self) for plot in (plots.forest, plots.funnel, plots.weight)}

    def prior_values(self, name: str) -> xr.DataArray | None:
        if name == "mean" and "coef" in self.posterior and self.priors[name].default:
            return self.posterior["mean"] + (self.posterior["coef"] * self.data["centre"]).sum("covariate")
        if name == "coef" and self.priors[name].default:
            return self.posterior["coef"] * self.data["spread"]
        return self.posterior.get(name)
