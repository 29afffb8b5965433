"""What a fitted Rasch model tells."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats, Integers
from urnest.errors import DataError, listed
from urnest.models.mixture.fit import CURVE_DRAWS, MixtureFit, numbers
from urnest.models.mixture.latents import draws_for, summarise_units
from urnest.models.mixture.problem import Distinct
from urnest.models.rasch import item_fit, remarks
from urnest.models.rasch.cautions import blank_cautions, link_cautions, score_cautions
from urnest.models.rasch.curves import category_chances
from urnest.models.rasch.problem import RaschProblem, category_counts
from urnest.models.rasch.reading import BLANK, read_new_answers
from urnest.results.diagnostics import describe
from urnest.results.problems import Problem
from urnest.tables.columns import Columns, Table

if TYPE_CHECKING:
    from urnest.models.rasch.model import Rasch


class RaschFit(MixtureFit):
    """A fitted Rasch or partial credit model."""

    model: Rasch
    problem: RaschProblem
    individual = ("abilities",)

    @property
    def rows_a_unit(self) -> float:  # type: ignore[override]
        return max(len(self.items) / 50, 1.0)

    @property
    def items(self) -> list[str]:
        """The names of the items that have answers."""
        return self.data["item"].values.tolist()

    @cached_property
    def categories(self) -> Floats:
        """How many people had each score, along (item, score)."""
        return category_counts(self.data)

    @property
    def latent_label(self) -> str:
        return "ability in logits"

    def kinds(self, data: xr.Dataset) -> Distinct:
        return Distinct.of(data["answers"].values)

    def sufficient_kinds(self, data: xr.Dataset) -> Distinct:
        _, first, kind = np.unique(self.problem.units(data).row, return_index=True, return_inverse=True)
        return Distinct(first, kind)

    def outcome(self) -> list[Any]:
        return [self.data["frequency"].values, self.data["answers"].values[:, np.argsort(self.items)]]

    def item_places(self, items: Sequence[Any] | None) -> Integers:
        """Where these items, or all, are among the fitted ones."""
        names = self.items if items is None else [items] if isinstance(items, str) else [*map(str, items)]
        places = pd.Index(self.items).get_indexer(names)
        if not places.size or (places < 0).any():
            unknown = listed(map(repr, np.array(names, object)[places < 0]))
            raise DataError(
                f"`items` must name fitted items, unlike {unknown}. Choose from {listed(self.items, 10)}."
            )
        return places

    def padded(self, difficulty: Floats) -> Floats:
        """Difficulties along (..., item, step). A step that an item lacks is infinitely hard."""
        steps = np.full((*difficulty.shape[:-1], len(self.items), self.problem.score.max()), np.inf)
        steps[..., self.problem.item, self.problem.score - 1] = difficulty
        return steps

    def step_draws(self, count: int) -> Floats:
        """Spaced draws of the difficulties, along (draw, item, step)."""
        return self.padded(self.posterior["difficulty"].values[self.spaced_draws(count)])

    def abilities(self, draws: int | None = None) -> pd.DataFrame:
        """Each person's ability in logits, after the number of items answered and the total score.

        It is the posterior given all the data, so it is pulled towards the population and is finite for any
        score. ``mean`` and ``sd`` are the EAP estimate and its standard error.
        """
        return self._abilities.copy() if draws is None else self._score(None, draws)

    @cached_property
    def _abilities(self) -> pd.DataFrame:
        return self._score(None, None)

    def _score(self, new: xr.Dataset | None, draws: int | None) -> pd.DataFrame:
        answers = (self.data if new is None else new)["answers"].values
        taken = answers != BLANK
        facts = {"answered": taken.sum(axis=1), "score": answers.sum(axis=1, dtype=np.int64, where=taken)}
        return summarise_units(self, facts, new=new, count=draws)

    def predict(
        self, table: Table, *, items: Sequence[Any] | None = None, id: Any = None, draws: int | None = None
    ) -> pd.DataFrame:
        """Score new people, who are taken to come from the fitted population. The columns are ``abilities``'.

        Args:
            table: Their answers, laid out as the fitted table was, or wide. Items may be left out.
            items: Wide: the columns to use. By default, the fitted items that the table has.
            id: The column that names the people. By default the fit's, if the table has it.
            draws: How many posterior draws to use.
        """
        places = None if items is None else self.item_places(items)
        columns = Columns(table, missing=self.data.attrs["options"]["missing"])
        return self._score(read_new_answers(columns, self.data, places, id), draws)

    def score_table(self, items: Sequence[Any] | None = None) -> pd.DataFrame:
        """The ability that each total score implies, for a person who answers every item, and how many such
        people had that score.

        Args:
            items: The items of a shorter test or a booklet. By default, all.
        """
        places = np.unique(self.item_places(items))
        top = self.data["top"].values[places].astype(np.int64)
        scores = np.arange(top.sum() + 1)
        # Any answers with the same total say the same.
        answers = np.full((scores.size, len(self.items)), BLANK, np.int8)
        answers[:, places] = np.clip(scores[:, None] - (top.cumsum() - top), 0, top)
        new = xr.Dataset({"answers": (("unit", "item"), answers)}, {"unit": scores}, self.data.attrs)
        given = self.data["answers"].values[:, places]
        complete = (given != BLANK).all(axis=1)
        totals = given.sum(axis=1, dtype=np.int64)[complete]
        people = np.bincount(totals, self.data["frequency"].values[complete], scores.size).astype(np.int64)
        return summarise_units(self, {"people": people}, new=new).rename_axis("score")

    def plausible_values(self, count: int = 5) -> pd.DataFrame:
        """Draws of everyone's ability, a column each. Analyse each column and pool the results.

        They know the answers and nothing else about a person, so differences between groups come out too
        small.
        """
        values = self.latent(draws_for(count, 0)).values.T
        return pd.DataFrame(values, self.unit_index(self.data), [f"pv{place + 1}" for place in range(count)])

    def reliability(self) -> float:
        """The share of the variance in ability that the estimates capture (EAP reliability)."""
        table = self._abilities
        weights = self.data["frequency"].values * (table["answered"].to_numpy() > 0)
        means, errors = table["mean"].to_numpy(), table["sd"].to_numpy()
        between = np.average((means - np.average(means, weights=weights)) ** 2, weights=weights)
        return float(between / max(between + np.average(errors**2, weights=weights), 1e-300))

    def item_curves(self, abilities: Any = None, items: Sequence[Any] | None = None) -> pd.DataFrame:
        """The expected score on each item at each ability, with its 95% band. For 0/1 it is P(correct)."""
        grid = np.linspace(*self.latent_range(), 21) if abilities is None else numbers("abilities", abilities)
        places = self.item_places(items)
        difficulty = self.posterior["difficulty"].values[self.spaced_draws(CURVE_DRAWS)]
        parts = []
        for place in places:
            chances = category_chances(grid[:, None], difficulty[:, self.problem.item == place])
            parts.append(pd.DataFrame(describe(chances @ np.arange(chances.shape[-1]))))
        labels = [np.array(self.items, object)[places], grid]
        return pd.concat(parts).set_axis(pd.MultiIndex.from_product(labels, names=["item", "ability"]))

    @cached_property
    def _sample(self) -> item_fit.Sample:
        return item_fit.draw_sample(self)

    @cached_property
    def fit_of_items(self) -> item_fit.ItemFit:
        """What ``item_fit``, ``checks`` and the plot of the item curves show."""
        return item_fit.item_fit(self, self._sample)

    @cached_property
    def _dependence(self) -> tuple[pd.DataFrame, dict[str, list[float]]]:
        return item_fit.local_dependence(self, self._sample)

    def item_fit(self) -> pd.DataFrame:
        """Each item's infit and outfit, with the range that holds 95% of those of an item that fits. Above it
        an item is noisier than the model expects, and below it sharper.

        Past 500,000 answers, they are of a random sample of the people.
        """
        return self.fit_of_items.table.copy()

    def local_dependence(self, most: int | None = 10) -> pd.DataFrame:
        """The pairs of items whose residuals are most clearly correlated, given ability, with the 95% range
        of one independent pair. Among many pairs, some leave it by chance.

        Pairs with under 30 people in common are left out, and so are all but the 400 most answered items.
        """
        return self._dependence[0].iloc[:most].copy()

    def checks(self) -> pd.DataFrame:
        rows = self.fit_of_items.checks | self._dependence[1]
        return pd.DataFrame.from_dict(rows, "index", float, ["observed", "lower", "upper"])

    def mixing_note(self) -> str:
        return remarks.mixing_note(self) if self.law is None else super().mixing_note()

    def findings(self) -> list[str]:
        return remarks.findings(self)

    def methods(self) -> list[str]:
        return remarks.methods(self, self._mixing_methods())

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        found: dict[str, Any] = {"item_fit": self.item_fit, "local_dependence": self.local_dependence}
        if (np.diff(self.problem.booklets.first_item) == len(self.items)).any():
            found["score_table"] = self.score_table
        return found | {"mixing": self.mixing_distribution, "abilities": self.abilities}

    def plots(self) -> dict[str, Any]:
        from urnest.models.rasch import plots

        return self._plots(plots.person_item_map, plots.item_curves, plots.item_fit)

    def describe(self) -> dict[str, Any]:
        top, answers = self.data["top"].values, int(self.categories.sum())
        found: dict[str, Any] = {"people": self.size, "items": top.size, "answers": answers}
        if answers < self.size * top.size:
            found["blanks"] = f"{1 - answers / (self.size * top.size):.1%}, read as items not taken"
        if self.data.attrs["options"]["partial_credit"]:
            kinds = zip(*np.unique(top, return_counts=True), strict=True)
            found["scores"] = ", ".join(f"0 to {most} on {count:,} of the items" for most, count in kinds)
        return found | super().describe()

    def notes(self) -> list[str]:
        return remarks.notes(self)

    def cautions(self) -> list[Problem]:
        problem, items = self.problem, self.items
        summing = self.model.reference is None and not self.model.anchors
        found = score_cautions(self.categories, self.data["top"].values, items, summing)
        found = found or self._prior_cautions("difficulty")
        found += link_cautions(problem.booklets, items, np.delete(problem.item, problem.steps.free))
        return found + blank_cautions(self.data, problem.booklets)
