"""What a fitted paired model tells."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from urnest.engine.jit import Floats
from urnest.models.hazard.durations import DurationFit
from urnest.models.mixture.wording import estimate


class PairedFit(DurationFit):
    """A fitted model of pairs."""

    @property
    def arms(self) -> list[str]:
        """The labels of the first and the second members."""
        return list(self.data.attrs["arms"])

    @cached_property
    def coef_draws(self) -> Floats:
        return np.log(self.posterior["ratio"].values)[..., None]

    def _events_by_arm(self) -> Floats:
        return (self.spell_counts * self.spells.all_events).reshape(-1, 2).sum(axis=0)

    def describe(self) -> dict[str, Any]:
        arms = {
            place: f"{label} ({events:,.0f} events, {self.size - events:,.0f} censored)"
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
