"""What a fitted paired model tells."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from urnest.engine.jit import Floats
from urnest.models.hazard.durations import DurationFit, crossed
from urnest.models.hazard.fit import Cases
from urnest.models.mixture.latents import summarise_units
from urnest.models.mixture.wording import estimate
from urnest.tables.columns import Columns


class PairedFit(DurationFit):
    """A fitted model of pairs."""

    individual = ("rates",)

    @property
    def arms(self) -> list[str]:
        """The labels of the first and the second members."""
        return list(self.data.attrs["arms"])

    @cached_property
    def coef_draws(self) -> Floats:
        return np.log(self.posterior["ratio"].values)[..., None]

    @property
    def latent_label(self) -> str:
        return f"hazard of {self.arms[0]}"

    def cases(self, columns: Columns | None, unit: Any) -> Cases:
        """Both arms of each pair."""
        pairs, arms = super().cases(columns, unit), pd.Index(self.arms, name="arm")
        labels = arms if columns is None and unit is None else crossed(pairs.labels, arms)
        units = None if pairs.units is None else pairs.units.repeat(2)
        return Cases(labels, np.resize([0.0, 1.0], (len(labels), 1)), units)

    @cached_property
    def life_tables(self) -> dict[str, pd.DataFrame]:
        return {
            arm: self._life_table(self.spells.covariates[:, 0] == code) for code, arm in enumerate(self.arms)
        }

    def rates(self, draws: int | None = None) -> pd.DataFrame:
        """Each pair's rate: the hazard of its first member. The second's is ``ratio`` times as high."""
        return summarise_units(
            self, {"events": self.unit_totals(self.spells.all_events).astype(np.int64)}, count=draws
        )

    def medians(self) -> pd.DataFrame:
        """The median duration in each arm, over the population of pairs."""
        return self.predict(kind="median")[["median", "lower", "upper"]]

    def findings(self) -> list[str]:
        (first, second), ratio = self.arms, self.posterior["ratio"].values
        direction = "higher" if np.median(ratio) > 1 else "lower"
        chance = max((ratio > 1).mean(), (ratio < 1).mean())
        sure = "over 0.99" if chance > 0.99 else f"{chance:.2f}"
        return [
            f"Within a pair, the hazard of {second} is {estimate(ratio)} times that of {first}, so {second} "
            f"lasts {estimate(1 / ratio)} times as long.",
            f"The probability that it has the {direction} hazard is {sure}.",
            *self._spread_findings("pairs"),
            *self._check_findings(),
        ]

    def methods(self) -> list[str]:
        first, second = self.arms
        return [
            f"The members of each pair were given exponential durations, {first} at the pair's own rate and "
            f"{second} at that rate times a ratio common to all pairs.",
            self._mixing_methods(),
            *self._time_methods(),
        ]

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        checks = {"medians": self.medians, "survival_check": self.survival_check}
        return checks | {"mixing": self.mixing_distribution, "rates": self.rates}

    def plots(self) -> dict[str, Any]:
        from urnest.models.hazard.plots import survival

        return self._plots(survival)

    def _events_by_arm(self) -> Floats:
        return (self.spell_counts * self.spells.all_events).reshape(-1, 2).sum(axis=0)

    def describe(self) -> dict[str, Any]:
        arms = {
            place: f"{label} ({events:,.0f} with the event, {self.size - events:,.0f} censored)"
            for place, label, events in zip(
                ("first", "second"), self.arms, self._events_by_arm(), strict=True
            )
        }
        return {"pairs": self.size} | arms | self._describe_times() | super().describe()

    def notes(self) -> list[str]:
        first, second = self.arms
        return [
            f"ratio is the hazard of {second} over that of {first}, within a pair. Its inverse, "
            f"{estimate(1 / self.posterior['ratio'].values)}, is how many times as long {second} lasts."
        ]

    def _separation(self, names: list[str]) -> str:
        events = self._events_by_arm()
        cause = (
            "Every event of one arm came before its first follow-up"
            if events.all()
            else f"The arm {self.arms[events.argmin()]} has no events"
        )
        return f"{cause}, so the data bound the ratio on one side only, and the prior decided its size."
