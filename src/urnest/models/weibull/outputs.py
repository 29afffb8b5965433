"""What a fitted Weibull model tells."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from urnest.engine.jit import Floats
from urnest.errors import listed
from urnest.models.hazard.durations import DurationFit
from urnest.models.mixture.latents import summarise_units
from urnest.models.mixture.population import Population
from urnest.models.mixture.wording import estimate, interval
from urnest.results.problems import Problem

_MOST_NOTED = 12
_TIED_SHARE = 0.1  # fewer ties than this, in times that lie on no grid, are an accident


class WeibullFit(DurationFit):
    """A fitted Weibull model."""

    individual = ("frailties",)

    @property
    def shape_draws(self) -> Floats:
        return self.posterior["shape"].values

    @property
    def latent_label(self) -> str:
        return "frailty, relative to the geometric mean"

    def reported_offset(self, population: Population) -> Floats:
        # The frailty itself is the hazard's level at time 1 and covariates 0, which may be far from the data.
        return -population.centre

    def hazard_ratios(self) -> pd.DataFrame:
        """Hazard ratios, exp(coef): what one more unit of a covariate multiplies the hazard by, at a given
        frailty, and the probability that it raises it.
        """
        return self._ratios(self.coef_draws)

    def time_ratios(self) -> pd.DataFrame:
        """Time ratios, exp(-coef/shape): what one more unit of a covariate multiplies the duration by, for
        one unit and for the population alike, and the probability that it lengthens it.
        """
        return self._ratios(-self.coef_draws / self.shape_draws[..., None])

    def frailties(self, draws: int | None = None) -> pd.DataFrame:
        """Each unit's frailty, relative to the population's geometric mean: how many times the typical hazard
        it has, beyond what its covariates explain.
        """
        return self._frailties.copy() if draws is None else self._summarise_frailties(draws)

    @cached_property
    def _frailties(self) -> pd.DataFrame:
        return self._summarise_frailties(None)

    def _summarise_frailties(self, draws: int | None) -> pd.DataFrame:
        counted = {"spells": np.ones(self.spell_counts.size), "events": self.spells.all_events}
        facts = {name: self.unit_totals(values).astype(np.int64) for name, values in counted.items()}
        return summarise_units(self, facts, count=draws)

    def findings(self) -> list[str]:
        lower, upper = np.quantile(self.shape_draws, [0.025, 0.975])
        course = "rises with time" if lower > 1 else "falls with time" if upper < 1 else "may be constant"
        found = [f"The shape is {estimate(self.shape_draws)}, so a unit's own hazard {course}."]
        found += self._effect_findings("the hazard")
        median, (start, end) = self.predict(kind="median").iloc[0], self.time_range()
        if not start and median["upper"] <= end:
            at = " at the average covariates" * bool(self.covariates)
            found.append(f"The median duration{at} is {interval(*median[['median', 'lower', 'upper']])}.")
        return found + self._spread_findings("groups" if self.grouped else "units") + self._check_findings()

    def methods(self) -> list[str]:
        shared = " shared within each group" * self.grouped
        effects = " and by the exponential of a linear function of the covariates" * bool(self.covariates)
        return [
            f"Durations were given a Weibull hazard, multiplied by a frailty{shared}{effects}: "
            "a mixed proportional hazard model (Heckman and Singer 1984).",
            self._mixing_methods(),
            *self._time_methods(),
        ]

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        found: dict[str, Any] = {}
        if self.covariates:
            found = {"hazard_ratios": self.hazard_ratios, "time_ratios": self.time_ratios}
        found |= {"survival_check": self.survival_check, "mixing": self.mixing_distribution}
        # One spell says next to nothing about its own frailty.
        return found | ({"frailties": self.frailties} if self.grouped else {})

    def plots(self) -> dict[str, Any]:
        from urnest.models.hazard.plots import survival
        from urnest.models.weibull.plots import frailties, hazard

        return self._plots(survival, hazard, *[frailties] * (self.grouped and self.law != "none"))

    def describe(self) -> dict[str, Any]:
        spells, counts = self.spells, self.spell_counts
        found: dict[str, Any] = {"spells": int(counts.sum()), "events": self.events}
        found["censored"] = found["spells"] - self.events
        if unseen := counts[(spells.lower == spells.entry) & np.isinf(spells.upper)].sum():
            found["censored at once, which tells nothing"] = int(unseen)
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

    def prior_values(self, name: str) -> Any:
        values = super().prior_values(name)
        return values / self.posterior["shape"] if name == "coef" and self.priors[name].default else values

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
