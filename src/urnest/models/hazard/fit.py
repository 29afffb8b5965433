"""The outputs that the hazard models share."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from urnest.engine.jit import Floats
from urnest.models.hazard.cautions import event_cautions, separated
from urnest.models.hazard.priors import coef_units
from urnest.models.hazard.spells import Spells
from urnest.models.mixture.fit import MixtureFit
from urnest.results.problems import Problem, listed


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

    def _describe_design(self) -> dict[str, Any]:
        group, found = self.data.attrs["options"].get("group"), {}
        if group is not None:
            found["groups"] = f"{self.size:,} by {group}, each with one {self.model.latent_name}"
        if self.covariates:
            found["covariates"] = listed(self.covariates, 20)
        factors = (each for each in self.data.attrs["design"]["variables"] if "levels" in each)
        if references := [f"{each['name']}={each['levels'][0]}" for each in factors]:
            found["reference levels"] = listed(references, 20)
        return found

    def cautions(self) -> list[Problem]:
        if thin := event_cautions(self.events, 1 + len(self.covariates)):
            return thin
        counted = self.spells if self.spell_counts.all() else self.spells.take(self.spell_counts > 0)
        apart = [self.covariates[place] for place in separated(counted)]
        found = [Problem("separation", "caution", self._separation(apart))] if apart else []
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
