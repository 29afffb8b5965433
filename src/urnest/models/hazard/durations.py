"""The outputs of the hazard models whose data are durations."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.models.hazard import curves
from urnest.models.hazard.fit import HazardFit
from urnest.models.hazard.life_table import Model, life_table, overlapping
from urnest.models.mixture.fit import numbers
from urnest.models.mixture.latents import thinned
from urnest.models.mixture.population import Population
from urnest.results.diagnostics import describe
from urnest.results.problems import Problem
from urnest.tables.columns import Table

_ROUNDED = {"up": "up to", "down": "down to", "nearest": "to the nearest of the"}
_CHECK_DRAWS = 200
_MOST_CHECKED = 5000  # spells
_CHECKED_TIMES = 5
KINDS = ("survival", "hazard", "median")


class DurationFit(HazardFit):
    """A fitted model of how long spells last."""

    @property
    def shape_draws(self) -> Floats:
        """The Weibull shape, along (chain, draw)."""
        return np.ones(self.coef_draws.shape[:2])

    def time_range(self) -> tuple[float, float]:
        """From the first entry to the last time at which anything was seen."""
        spells = self.spells.take(self.spell_counts > 0)
        return spells.entry.min(), np.where(spells.has_gap, spells.upper, spells.lower).max()

    def predict(
        self,
        table: Table | None = None,
        *,
        kind: str = "survival",
        times: Any = None,
        unit: Any = None,
        after: Any = 0.0,
    ) -> pd.DataFrame:
        """Survival curves, hazards or median durations, with 95% bands.

        They are those of the population with each row's covariates, in which the frail leave first, unless
        ``unit`` says whose frailty the row has.

        Args:
            table: Rows with the covariates. By default, one at their averages, or each unit's own.
            kind: "survival", "hazard" or "median".
            times: Where to evaluate a curve. By default, about ten round times within the data.
            unit: The label of a fitted unit or group, or a list with one for each row.
            after: A time that the spell is known to have outlasted.
        """
        if kind not in KINDS:
            raise DataError(f"`kind` is {kind!r}. Choose 'survival', 'hazard' or 'median'.")
        cases, after = self.cases(self.new_rows(table), unit), _times("after", after)
        if after.size > 1:
            raise DataError(f"`after` has {after.size} times. Give one.")
        if kind == "median":
            parts = [self._medians(*block, after) for block in self.each_block(cases, 1)]
            return pd.concat(map(_summary, parts)).set_axis(cases.labels)
        times = self._round_times(after[0]) if times is None else _times("times", times)
        if kind == "hazard" and not times.all():
            raise DataError("`times` has 0, where a hazard may be infinite. Give times above 0.")
        curve = self._hazards if kind == "hazard" else self._survival
        blocks = self.each_block(cases, times.size)
        found = pd.concat(_summary(curve(*block, times, after)) for block in blocks)
        return found.set_axis(crossed(cases.labels, pd.Index(times, name="time")))

    def _round_times(self, after: float) -> Floats:
        start, end = self.time_range()
        start = max(start, after)
        length = end - start if end > start else start
        power = 10 ** np.floor(np.log10(length / 12))
        step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= length / 12)
        multiples = np.arange(np.floor(start / step) + 1, np.floor((start + length) / step + 1e-9) + 1)
        return np.array([float(f"{time:.12g}") for time in step * multiples])

    def _log_hazards(self, log_rates: Floats, population: Population, times: Floats) -> Floats:
        """The log cumulative hazard at location 0, along (case, time, draw)."""
        with np.errstate(divide="ignore"):
            return log_rates[:, None] + np.log(times)[:, None] * self.shape_draws[population.chosen]

    def _survival(self, log_rates: Floats, population: Population, times: Floats, after: Floats) -> Floats:
        logs = curves.log_survival(
            self._log_hazards(log_rates, population, np.append(after, times)), population
        )
        return np.exp(np.minimum(logs[:, 1:] - logs[:, :1], 0))

    def _hazards(self, log_rates: Floats, population: Population, times: Floats, after: Floats) -> Floats:
        logs, shape = self._log_hazards(log_rates, population, times), self.shape_draws[population.chosen]
        return np.exp(logs + np.log(curves.surviving_frailty(logs, population))) * shape / times[:, None]

    def _medians(self, log_rates: Floats, population: Population, after: Floats) -> Floats:
        # From time 0, every case has the same hazard to run up.
        start = self._log_hazards(log_rates if after[0] else log_rates[:1], population, after)[:, 0]
        logs = (curves.halving_hazard(start, population) - log_rates) / self.shape_draws[population.chosen]
        return np.exp(np.minimum(logs, 300))

    def _life_table(self, chosen: Any) -> pd.DataFrame:
        """The check of the chosen spells, or of a random sample of them."""
        counts, rng = self.spell_counts * chosen, self.generator("survival check")
        if np.count_nonzero(counts) > _MOST_CHECKED:
            counts = thinned(counts, _MOST_CHECKED, rng).astype(float)
        rows, population = np.flatnonzero(counts), self.population(_CHECK_DRAWS)
        shape, coef = self.shape_draws[population.chosen], self.coef_draws[population.chosen]
        log_rates = population.centre[:, None] + coef @ self.spells.covariates[rows].T
        others = None
        if self.grouped and self.spells.entry.any():
            draws = zip(shape, coef, population.centre, strict=True)
            others = np.array([self._log_entry_hazard_of_others(*draw)[rows] for draw in draws])
        model = Model(shape, population.shifted(-population.centre), log_rates, others)
        return life_table(self.spells.take(rows), counts[rows], self.data.attrs["resolution"], model, rng)

    def _log_entry_hazard_of_others(self, shape: float, coef: Floats, centre: float) -> Floats:
        with np.errstate(divide="ignore"):
            own = np.exp(shape * np.log(self.spells.entry) + self.spells.covariates @ coef + centre)
            return np.log(np.maximum(self.unit_totals(own)[self.spells.owner] - own, 0))

    @cached_property
    def life_tables(self) -> dict[str, pd.DataFrame]:
        """The survival check of each part of the data, by its label."""
        return {"": self._life_table(True)}

    def survival_check(self) -> pd.DataFrame:
        """The share surviving each time as observed, without a model, and as the model expects of the same
        spells. The replicated range holds 95% of the estimates that data from the model would give.

        Past 5,000 spells, both are of a random 5,000. Under delayed entry both are of those who reach
        ``attrs["start"]``. Where intervals overlap the estimate is Turnbull's, and has no replicated range.
        """
        tables = self.life_tables
        return tables[""].copy() if "" in tables else pd.concat(tables, names=["arm"])

    def checks(self) -> pd.DataFrame:
        rows = {}
        for label, whole in self.life_tables.items():
            table, whose = whole.dropna(), f" of {label}" if label else ""
            spaced = np.linspace(0, len(table), 2 * _CHECKED_TIMES + 1)[1::2].astype(int)
            for time, row in table.iloc[np.unique(spaced)[: len(table)]].iterrows():
                rows[f"survival{whose} to {time:.6g}"] = row[
                    ["observed", "replicated_lower", "replicated_upper"]
                ].tolist()
        return pd.DataFrame.from_dict(rows, "index", float, ["observed", "lower", "upper"])

    def _check_findings(self) -> list[str]:
        checks = self.checks()
        # One of several ranges is often left by chance, so only a miss of about three sd is worth a sentence.
        slack = (checks["upper"] - checks["lower"]) / 4
        missed = ~checks["observed"].between(checks["lower"] - slack, checks["upper"] + slack)
        if not missed.any():
            return []
        return [
            f"The model misses the observed survival widely at {missed.sum()} of {missed.size} times "
            "checked, so its form of hazard may not suit these data."
        ]

    def _time_methods(self) -> list[str]:
        spells, resolution, found = self.spells, self.data.attrs["resolution"], []
        if resolution:
            found.append(
                f"Times were rounded {_ROUNDED[self.data.attrs['options']['rounding']]} multiples of "
                f"{resolution:.6g}, so each event entered the likelihood as an interval."
            )
        elif spells.has_gap.any():
            found.append("Events known to lie in an interval entered the likelihood as such.")
        if self.events < self.spell_counts.sum():
            found.append("Censoring was taken to be independent of the durations and the frailties.")
        if spells.entry.any():
            whose = "every member of a group" if self.grouped else "each unit"
            found.append(f"The likelihood was conditioned on {whose} surviving to its entry.")
        estimator = (
            "self-consistent estimate (Turnbull 1976)"
            if overlapping(spells, resolution)
            else "product-limit estimate (Kaplan and Meier 1958)"
        )
        return [*found, f"The fitted survival was checked against the {estimator}."]

    def cautions(self) -> list[Problem]:
        found, resolution = super().cautions(), self.data.attrs["options"]["resolution"]
        times = self.spells.upper[self.spells.has_gap & (self.spell_counts > 0)]
        if not resolution or times.size < 10 or resolution < 0.01 * np.median(times):
            return found
        # Times on one grid, whatever its origin, all point the same way round a circle of one step.
        if np.abs(np.exp(2j * np.pi * times / resolution).mean()) > 0.5:
            return found
        message = (
            f"`resolution` is {resolution:g}, but the times of the events are not {resolution:g} apart. "
            "Each was still read as an interval that wide. Check its unit, or leave it out."
        )
        return [*found, Problem("off_grid", "caution", message)]

    def _describe_times(self) -> dict[str, Any]:
        options, resolution = self.data.attrs["options"], self.data.attrs["resolution"]
        if isinstance(options["time"], list):
            return {"times": "intervals from {} to {}".format(*options["time"])}
        stated = options["resolution"] is not None
        if not resolution:
            return {"times": "exact, as stated" if stated else "exact (they lie on no grid)"}
        return {
            "times": f"{'stated to be' if stated else 'recognised as'} rounded "
            f"{_ROUNDED[options['rounding']]} multiples of {resolution:.6g}, and treated as intervals"
        }


def crossed(outer: pd.Index, inner: pd.Index) -> pd.MultiIndex:
    """Every inner label under each outer one, which may have several levels."""
    levels = [outer.get_level_values(level).repeat(inner.size) for level in range(outer.nlevels)]
    return pd.MultiIndex.from_arrays([*levels, inner[np.tile(np.arange(inner.size), outer.size)]])


def _times(name: str, values: Any) -> Floats:
    """Numbers; timedeltas become days, as they do in the data."""
    if pd.api.types.infer_dtype(np.atleast_1d(values)).startswith("timedelta"):
        values = pd.to_timedelta(np.atleast_1d(values)) / pd.Timedelta(days=1)
    if ((times := numbers(name, values)) < 0).any():
        raise DataError(
            f"`{name}` has the negative time {times.min():g}. Count times from the start of a spell."
        )
    return times


def _summary(draws: Floats) -> pd.DataFrame:
    return pd.DataFrame(describe(draws.reshape(-1, draws.shape[-1])))
