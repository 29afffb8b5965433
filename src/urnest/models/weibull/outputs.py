"""What a fitted Weibull model tells."""

from __future__ import annotations

from typing import Any

import numpy as np

from urnest.models.hazard.durations import DurationFit
from urnest.models.mixture.wording import estimate
from urnest.results.problems import Problem, listed

_MOST_NOTED = 12
_TIED_SHARE = 0.1  # fewer ties than this, in times that lie on no grid, are an accident


class WeibullFit(DurationFit):
    """A fitted Weibull model."""

    def describe(self) -> dict[str, Any]:
        spells, counts = self.spells, self.spell_counts
        found: dict[str, Any] = {"spells": int(counts.sum()), "events": self.events}
        found["censored"] = found["spells"] - self.events
        if spells.entry.any():
            found["delayed entries"] = int(counts[spells.entry > 0].sum())
        return found | self._describe_times() | self._describe_design() | super().describe()

    def notes(self) -> list[str]:
        notes = []
        if self.covariates:
            timing = self.coef_draws[..., :_MOST_NOTED] / self.posterior["shape"].values[..., None]
            each = [
                f"{name} {estimate(timing[..., j])}" for j, name in enumerate(self.covariates[:_MOST_NOTED])
            ]
            notes.append(
                "coef/shape, which stays well identified when the shape is not (exp(-coef/shape) multiplies "
                f"the duration): {', '.join(each)}{', ...' * (len(self.covariates) > _MOST_NOTED)}."
            )
        if self.law is None and self.spell_counts.sum() == self.size:
            notes.append(
                "With one spell a unit, the data bound the shape from below far better than from above: a "
                "larger shape with more spread in frailty fits almost as well, so the upper limit leans on "
                "the priors."
            )
        return notes

    def cautions(self) -> list[Problem]:
        found = super().cautions()
        if any(problem.code in ("no_events", "few_events") for problem in found):
            return found
        return found + self._tie_cautions() + self._coarse_cautions()

    def _tie_cautions(self) -> list[Problem]:
        exact = (self.spells.events > 0) & (self.spell_counts > 0)
        times, kind = np.unique(self.spells.lower[exact], return_inverse=True)
        counts = np.bincount(kind, self.spell_counts[exact])
        tied = counts[counts > 1].sum()
        if tied <= (0 if self.data.attrs["options"]["resolution"] == 0 else _TIED_SHARE * self.events):
            return []
        most = [f"{time:g}" for time in times[np.argsort(-counts)[: min(3, (counts > 1).sum())]]]
        message = (
            f"{tied:,.0f} events share their time with another (most at {listed(most)}), but were read as "
            "exact. Ties drive the shape upward, without limit if they are many. Set `resolution` to the "
            "width that the times were rounded to, or give each as an interval."
        )
        return [Problem("tied_times", "caution", message)]

    def _coarse_cautions(self) -> list[Problem]:
        spells, counted = self.spells, self.spell_counts > 0
        ends = np.concatenate([spells.lower[counted], spells.upper[counted]])
        ends = ends[(ends > 0) & np.isfinite(ends)]
        if ((ends > ends.min()) & (ends < ends.max())).any():
            return []
        message = (
            "The spells were seen at no more than two distinct times, which cannot tell the shape from the "
            "frailty, so the priors decided it. Give finer times."
        )
        return [Problem("few_times", "caution", message)]
