"""The outputs that the hazard models share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats, Integers
from urnest.errors import DataError, listed
from urnest.models.hazard.cautions import event_cautions, separated
from urnest.models.hazard.priors import coef_units
from urnest.models.hazard.spells import Spells
from urnest.models.mixture.fit import MixtureFit
from urnest.models.mixture.latents import blocks, unit_locations
from urnest.models.mixture.population import Population
from urnest.models.mixture.problem import Distinct
from urnest.models.mixture.wording import estimate
from urnest.results.diagnostics import describe
from urnest.results.problems import Problem
from urnest.tables.columns import Columns, Table, listing
from urnest.tables.design import apply_design

_FEWEST_GROUPS = 5


class Cases(NamedTuple):
    """Rows to predict for."""

    labels: pd.Index
    covariates: Floats
    units: Integers | None  # the fitted unit whose latent value each has, if they are not new units


class HazardFit(MixtureFit):
    """A fitted model in which events come at a unit's latent rate, times the effect of its covariates."""

    @cached_property
    def spells(self) -> Spells:
        """The data as read."""
        return Spells.of(self.data)

    @cached_property
    def spell_counts(self) -> Floats:
        """How many times each spell counts."""
        return self.spells.repeats * self.data["frequency"].values[self.spells.owner]

    @cached_property
    def events(self) -> int:
        """The number of events in the data."""
        return int((self.spell_counts * self.spells.all_events).sum())

    @property
    def covariates(self) -> list[str]:
        """The names of the design's columns."""
        return self.data["covariate"].values.tolist()

    @cached_property
    def coef_draws(self) -> Floats:
        """The effects on the log hazard, along (chain, draw, covariate)."""
        if self.covariates:
            return self.posterior["coef"].values
        return np.zeros((*self.nuisance["weight"].shape[:2], 0))

    @cached_property
    def average_covariates(self) -> Floats:
        """The mean of each covariate over the spells."""
        return np.average(self.spells.covariates, 0, self.spell_counts)

    @property
    def grouped(self) -> bool:
        """Whether the rows were put in groups that share a latent value."""
        return self.data.attrs["options"].get("group") is not None

    @cached_property
    def rows_a_unit(self) -> float:  # type: ignore[override]
        return self.data.sizes["spell"] / self.data.sizes["unit"]

    def take_units(self, data: xr.Dataset, places: Integers) -> xr.Dataset:
        renumbered = np.full(data.sizes["unit"], -1)
        renumbered[places] = np.arange(places.size)
        owner = renumbered[data["owner"].values]
        kept = np.flatnonzero(owner >= 0)
        return data.isel(unit=places, spell=kept).assign(owner=("spell", owner[kept]))

    def kinds(self, data: xr.Dataset) -> Distinct:
        spells = Spells.of(data)
        sizes = np.bincount(spells.owner)
        if sizes.max() > 2 or sizes.min() < sizes.max():
            return super().kinds(data)
        by_unit = np.column_stack(spells[1:])[np.argsort(spells.owner, kind="stable")]
        return Distinct.of(by_unit.reshape(sizes.size, -1))

    def outcome(self) -> list[Any]:
        return [self.data["frequency"].values, *self.spells[:-1]]

    def unit_totals(self, values: Floats) -> Floats:
        """The sum of a value over each unit's spells."""
        return np.bincount(self.spells.owner, self.spells.repeats * values).astype(float)

    def _unit_places(self, unit: Any) -> Integers:
        """Where the fitted units with these labels are."""
        labels, wanted = self.unit_index(self.data), [*unit] if pd.api.types.is_list_like(unit) else [unit]
        single = np.flatnonzero(~labels.duplicated(keep=False))
        found = labels[single].get_indexer(pd.Index(wanted, dtype=object, tupleize_cols=False))
        if not wanted or (found < 0).any():
            unknown = listing(label for label, place in zip(wanted, found, strict=True) if place < 0)
            raise DataError(
                f"`unit` has labels that are not those of one fitted unit each: {unknown}. "
                f"Give labels such as {listing(labels[single][:5])}."
            )
        return single[found]

    def new_rows(self, table: Table | None) -> Columns | None:
        """A table to predict for, with the fit's codes for a blank."""
        return None if table is None else Columns(table, missing=self.data.attrs["options"]["missing"])

    def cases(self, columns: Columns | None, unit: Any) -> Cases:
        """The rows to predict for. Without a table they are the units themselves, or one average row."""
        places = None if unit is None else self._unit_places(unit)
        if columns is not None:
            if places is not None and places.size not in (1, len(columns)):
                raise DataError(
                    f"`unit` has {places.size} labels. Give one, or one for each of {len(columns)} rows."
                )
            covariates = np.zeros((len(columns), 0))
            if "design" in self.data.attrs:
                covariates = apply_design(self.data.attrs["design"], columns)
            labels = pd.Index(columns.index, name="row", tupleize_cols=False)
            return Cases(labels, covariates, None if places is None else np.resize(places, len(columns)))
        if places is None:
            return Cases(pd.Index(["average"], name="row"), self.average_covariates[None], None)
        owner = self.spells.owner
        totals = np.zeros((self.data.sizes["unit"], len(self.covariates)))
        np.add.at(totals, owner, self.spells.covariates)
        return Cases(
            self.unit_index(self.data)[places], (totals / np.bincount(owner)[:, None])[places], places
        )

    def each_block(self, cases: Cases, width: int) -> Iterator[tuple[Floats, Population]]:
        """For blocks of the cases, their log rates along (case, draw), and the population that varies them.

        The population is centred on 0, so that a covariate far from its origin does not overflow. For a known
        unit it is one atom. ``width`` is how many numbers each case and draw will need for each atom.
        """
        population = self.population()
        count, coef = len(population.weights), self.coef_draws[population.chosen]
        if cases.units is None:
            own = np.broadcast_to(population.centre, (len(cases.labels), count))
            population = population.shifted(-population.centre)
        else:
            own = unit_locations(self, cases.units, count)
            population = Population(population.chosen, np.ones((count, 1)), np.zeros((count, 1)))
        for block in blocks(len(own), width * population.weights.size):
            yield own[block] + cases.covariates[block] @ coef.T, population

    def _ratios(self, logs: Floats) -> pd.DataFrame:
        """The exponentials of draws along (chain, draw, covariate), by their medians and intervals."""
        pooled = logs.reshape(self.draw_count, -1).T
        summary = describe(pooled)
        columns = {name: np.exp(summary[name]) for name in ("median", "lower", "upper")}
        return pd.DataFrame(
            columns | {"above_one": (pooled > 0).mean(axis=1)}, pd.Index(self.covariates, name="covariate")
        )

    def _effect_findings(self, outcome: str) -> list[str]:
        """The covariates with the clearest effects."""
        if not self.covariates:
            return []
        pooled = self.coef_draws.reshape(self.draw_count, -1)
        lower, upper = np.quantile(pooled, [0.025, 0.975], axis=0)
        clear = (lower > 0) | (upper < 0)
        ranked = np.argsort(-np.abs(lower + upper) / np.maximum(upper - lower, 1e-300))
        shown = ranked if ranked.size <= 2 else ranked[clear[ranked]][:3]
        levels = {
            f"{each['name']}={level}": f"{each['name']}={each['levels'][0]}"
            for each in self._factors()
            for level in each["levels"]
        }
        found = []
        for place in shown:
            name, logs = self.covariates[place], pooled[:, place]
            # Enough units that the ratio does not print as 1.00.
            step = 10.0 ** max(0, -np.floor(np.log10(max(abs(lower[place]), abs(upper[place])) / 0.05)))
            cause = f"A rise of {step:,.0f} in {name}"
            if name in levels:
                cause, step = f"Against {levels[name]}, {name}", 1.0
            found.append(f"{cause} multiplies {outcome} by {estimate(np.exp(step * logs))}.")
        if ranked.size > 2 and clear.sum() > 3:
            rest = listed(self.covariates[place] for place in ranked[clear[ranked]][3:])
            found.append(f"There are also clear effects of {rest}.")
        if not clear.all():
            found.append(f"The 95% interval includes 1 for {listed(np.array(self.covariates)[~clear])}.")
        return found

    def _spread_findings(self, units: str) -> list[str]:
        if self.law == "none":
            return []
        low, high = self.reported_population.quantiles(np.array([[0.1], [0.9]]))
        alike = " with the same covariates" * ("coef" in self.priors)
        return [
            f"Among {units}{alike}, the 90th percentile of {self.model.latent_name} is "
            f"{estimate(self.to_latent(high - low))} times the 10th."
        ]

    def _factors(self) -> list[dict[str, Any]]:
        return [each for each in self.data.attrs["design"]["variables"] if "levels" in each]

    def _describe_design(self) -> dict[str, Any]:
        group, found = self.data.attrs["options"].get("group"), {}
        if group is not None:
            found["groups"] = f"{self.size:,} by {group}, each with one {self.model.latent_name}"
        if self.covariates:
            found["covariates"] = listed(self.covariates, 20)
        if references := [f"{each['name']}={each['levels'][0]}" for each in self._factors()]:
            found["reference levels"] = listed(references, 20)
        return found

    def cautions(self) -> list[Problem]:
        if thin := event_cautions(self.events, 1 + len(self.covariates)):
            return thin
        counted = self.spells if self.spell_counts.all() else self.spells.take(self.spell_counts > 0)
        apart = [self.covariates[place] for place in separated(counted)]
        found = [Problem("separation", "caution", self._separation(apart))] if apart else []
        if self.grouped and self.size < _FEWEST_GROUPS and self.law != "none":
            message = (
                f"The rows fall into too few groups ({self.size}), so the priors decided how groups differ, "
                "any prediction for a new group, and the effect of any covariate constant within groups."
            )
            found.append(Problem("few_groups", "caution", message))
        if "coef" in self.priors:
            return found + self._prior_cautions("coef", named=apart)
        return found

    def _separation(self, names: list[str]) -> str:
        return (
            f"The rows with events are separated from some without by {listed(names)}, as when a level has "
            "no events. The data bound that effect on one side only, and the prior decided its size. "
            "Merge levels, leave the covariate out, or state a prior that you can defend."
        )

    def prior_values(self, name: str) -> Any:
        if name == "coef":
            return self.posterior["coef"] * coef_units(self.priors, self.data)
        return super().prior_values(name)
