"""What a fitted Poisson mixture tells."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats
from urnest.models.counts.reading import read_exposure
from urnest.models.counts.replicates import LARGEST_LOG_MEAN, Replicates, replicate
from urnest.models.hazard.fit import HazardFit
from urnest.models.hazard.spells import Spells
from urnest.models.mixture.latents import even_levels, summarise_units
from urnest.models.mixture.population import Population
from urnest.models.mixture.wording import estimate
from urnest.tables.columns import Table

_COUNTS_A_DRAW = 8


class CountsFit(HazardFit):
    """A fitted Poisson mixture."""

    individual = ("rates",)

    @property
    def latent_label(self) -> str:
        return "rate at the average covariates" if self.covariates else "rate"

    def reported_offset(self, population: Population) -> Floats:
        return self.coef_draws[population.chosen] @ self.average_covariates

    def outcome(self) -> list[Any]:
        return [self.data["frequency"].values, self.spells.owner, self.spells.events, self.spells.repeats]

    def rate_ratios(self) -> pd.DataFrame:
        """Rate ratios, exp(coef): what one more unit of a covariate multiplies a unit's rate by, and the
        probability that it raises it.
        """
        return self._ratios(self.coef_draws)

    def rates(self, *, adjusted: bool = False, draws: int | None = None) -> pd.DataFrame:
        """Each unit's raw rate of events per unit of exposure, and its posterior, which borrows from the
        rest.

        Args:
            adjusted: Give each posterior at the average covariates, not the unit's own, to compare like
                with like.
            draws: How many posterior draws to use.
        """
        if adjusted or draws is not None:
            return self._summarise_rates(adjusted, draws)
        return self._rates.copy()

    @cached_property
    def _rates(self) -> pd.DataFrame:
        return self._summarise_rates(False, None)

    def _summarise_rates(self, adjusted: bool, draws: int | None) -> pd.DataFrame:
        events, exposure = self.unit_totals(self.spells.events), self.unit_totals(self.spells.lower)
        raw = np.divide(events, exposure, where=exposure > 0, out=np.full(events.size, np.nan))
        facts = {"events": events.astype(np.int64), "exposure": exposure, "raw": raw}
        factors = self._effects if self.covariates and not adjusted else None
        return summarise_units(self, facts, count=draws, factors=factors)

    def _effects(self, data: xr.Dataset, chosen: Any) -> Floats:
        """What the covariates multiply each unit's rate by, averaged over its exposure."""
        spells = Spells.of(data)
        weights = spells.repeats * spells.lower + 1e-200
        covariates = spells.covariates - self.average_covariates
        weights /= np.bincount(spells.owner, weights)[spells.owner]
        each = (
            np.bincount(spells.owner, weights * np.exp(covariates @ coef)) for coef in self.coef_draws[chosen]
        )
        return np.column_stack([*each])

    def predict(self, table: Table | None = None, *, unit: Any = None) -> pd.DataFrame:
        """The count in each new row.

        ``expected`` is its mean, with the 95% interval ``expected_lower`` to ``expected_upper``. The count
        itself is 0 with chance ``zero``, and has a ``median`` and the 95% range ``lower`` to ``upper``.

        Args:
            table: Rows with the exposure and the covariates. By default, one unit of exposure at the average
                covariates, or at each unit's own.
            unit: The label of a fitted unit or group whose rate a row has, or a list with one for each row.
                By default, rows are new units.
        """
        columns = self.new_rows(table)
        cases, rng = self.cases(columns, unit), self.generator("predict")
        exposure = np.ones(len(cases.labels))
        if columns is not None:
            exposure = read_exposure(columns, self.data.attrs["options"]["exposure"])
        levels = even_levels(_COUNTS_A_DRAW * len(self.population().weights), rng).reshape(_COUNTS_A_DRAW, -1)
        parts, done = [], 0
        for log_rates, population in self.each_block(cases, _COUNTS_A_DRAW):
            with np.errstate(divide="ignore"):
                logs = log_rates + np.log(exposure[done : done + len(log_rates), None])
            done += len(logs)
            average = (population.weights * np.exp(population.locations.clip(max=600))).sum(axis=1)
            expected = np.quantile(np.exp(logs) * average, [0.5, 0.025, 0.975], axis=1)
            means = np.exp(np.minimum(logs[:, None] + population.quantiles(levels), LARGEST_LOG_MEAN))
            counts = np.quantile(rng.poisson(means), [0.5, 0.025, 0.975], axis=(1, 2), method="inverted_cdf")
            names = "expected", "expected_lower", "expected_upper", "zero", "median", "lower", "upper"
            values = *expected, np.exp(-means).mean(axis=(1, 2)), *counts
            parts.append(pd.DataFrame(dict(zip(names, values, strict=True))))
        return pd.concat(parts).set_axis(cases.labels)

    @cached_property
    def _replicates(self) -> Replicates:
        return replicate(self)

    def rootogram(self) -> pd.DataFrame:
        """How often each count was observed, and how often the model expects it, with the range that holds
        95% of simulated data sets. Past 100,000 counts, a random 100,000 are used.
        """
        return self._replicates.rootogram.copy()

    def checks(self) -> pd.DataFrame:
        return self._replicates.checks.copy()

    def describe(self) -> dict[str, Any]:
        counts, events = self.spell_counts, self.spells.events
        found: dict[str, Any] = {"counts": int(counts.sum()), "events": self.events}
        found |= {"zeros": int(counts[events == 0].sum()), "largest count": int(events[counts > 0].max())}
        if (name := self.data.attrs["options"]["exposure"]) is not None:
            found["exposure"] = f"{(counts * self.spells.lower).sum():,.6g} in all, from {name}"
        return found | self._describe_design() | super().describe()

    def notes(self) -> list[str]:
        if self.covariates:
            return []
        return ["rate_mean and rate_sd describe the true rates of these units, for each unit of exposure."]

    def findings(self) -> list[str]:
        population = self.reported_population
        mean = (population.weights * self.to_latent(population.locations)).sum(axis=1)
        found = self._effect_findings("the rate")
        found.append(
            f"The mean {self.latent_label} is {estimate(np.asarray(self.posterior.get('rate_mean', mean)))} "
            "for each unit of exposure."
        )
        found += self._spread_findings("groups" if self.grouped else "units")
        scatter = self.checks().reindex(["scatter within groups"]).iloc[0]
        if scatter["observed"] > scatter["upper"]:
            found.append(
                f"Within groups the counts scatter {scatter['observed']:.1f} times as much as Poisson counts "
                "would, so the intervals are too narrow, above all for covariates that vary within a group."
            )
        return found

    def methods(self) -> list[str]:
        factors = ["a latent rate" + " shared within each group" * self.grouped]
        factors += ["the exposure"] * (self.data.attrs["options"]["exposure"] is not None)
        factors += ["the exponential of a linear function of the covariates"] * bool(self.covariates)
        return [
            f"Counts were modelled as Poisson, with mean equal to {', times '.join(factors)}.",
            self._mixing_methods(),
            "The fit was checked with a hanging rootogram (Kleiber and Zeileis 2016).",
        ]

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        ratios: dict[str, Any] = {"rate_ratios": self.rate_ratios} if self.covariates else {}
        return ratios | {"rates": self.rates, "rootogram": self.rootogram, "mixing": self.mixing_distribution}

    def plots(self) -> dict[str, Any]:
        from urnest.models.counts.plots import rootogram, shrinkage

        return self._plots(rootogram, shrinkage)
