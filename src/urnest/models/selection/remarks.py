"""A selection fit in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from urnest.engine.jit import Floats
from urnest.priors.curves import NoSelection, Ramps
from urnest.priors.urns import DirichletProcess
from urnest.report.wording import number
from urnest.results.problems import Problem, listed

if TYPE_CHECKING:
    from urnest.models.selection.outputs import SelectionFit

LEE = "Lee, J. (2001). On posterior consistency in selection models. Statistica Sinica 11, 827\N{EN DASH}842."
_MATTERS = 0.1  # the probability at which an explanation is worth telling
_MISFIT = 0.01  # the predictive p-value under which the model is said not to fit
_WIDENING = 4.0  # times the naive interval; past this the data supply under a sixteenth of the information


def estimate(row: pd.Series) -> str:
    """A median with its interval, to the digits that the interval's width warrants."""
    size, width = abs(row["median"]), row["upper"] - row["lower"]
    digits = int(np.clip(2 + np.ceil(np.log10(size / width)), 3, 12)) if size > 0 and width > 0 else 3
    return "{} ({} to {})".format(*(number(row[part], digits) for part in ("median", "lower", "upper")))


def _leading(fit: SelectionFit) -> str:
    return next(iter(fit.model.parameters))


def _outside(fit: SelectionFit) -> pd.Index:
    checks = fit.checks()
    return checks.index[(checks["observed"] < checks["lower"]) | (checks["observed"] > checks["upper"])]


def fits_poorly(observed: Floats, expected: Floats, replicated: Floats) -> bool:
    """Whether counts lie further from the expected ones than new counts do, in all or in any one bin."""
    real, new = (((np.sqrt(counts) - np.sqrt(expected)) ** 2).sum(1) for counts in (observed, replicated))
    beyond = len(new) >= 1000 and ((observed < replicated.min(0)) | (observed > replicated.max(0))).any()
    return bool(np.mean(new >= real) < _MISFIT or beyond)


def _misfit(fit: SelectionFit) -> list[Problem]:
    if not fits_poorly(*fit.replicates):
        return []
    message = (
        f"The observed distribution does not lie within its predictive band: see {listed(_outside(fit), 3)} "
        "in the checks. No rising chance of selection makes this family fit, so the correction is not to "
        "be trusted. Try another family, and look for outliers or a mixed population."
    )
    return [Problem("poor_fit", "caution", message)]


def _two_modes(fit: SelectionFit) -> list[Problem]:
    name, none = _leading(fit), fit.no_selection
    if not _MATTERS < none < 1 - _MATTERS:
        return []
    flat, steep = (fit.unselected.loc[fit.unselected["negligible"] == case, name] for case in (True, False))
    if not abs(flat.median() - steep.median()) > 2 * flat.std():
        return []
    message = (
        f"Two explanations fit these data. With probability {none:.2f} there is next to no selection, and "
        f"{name} is about {flat.median():.4g}; otherwise it is about {steep.median():.4g}. Report the "
        "interval, which spans both, and not one estimate."
    )
    return [Problem("two_modes", "caution", message)]


def _prior_decides(fit: SelectionFit) -> list[Problem]:
    name = _leading(fit)
    corrected, naive = (each.summary().loc[name] for each in (fit, fit.naive))
    widening = (corrected["upper"] - corrected["lower"]) / (naive["upper"] - naive["lower"])
    if not widening > _WIDENING:
        return []
    message = (
        f"The data can hardly tell a change in {name} from a change in selection: its interval is "
        f"{widening:.1f} times as wide as the naive one, and the priors decide how far it reaches. State "
        "what you know of w or of the population's size, and see the sensitivity table."
    )
    return [Problem("prior_decides", "caution", message)]


def cautions(fit: SelectionFit) -> list[Problem]:
    found, prior = _misfit(fit), fit.priors["selection"].prior
    if isinstance(prior, DirichletProcess):
        message = (
            "A Dirichlet process prefers a few sharp steps. If selection is in truth gradual, these "
            "intervals are too narrow and lie too near the naive estimate. Compare the default prior on "
            "`selection`."
        )
        found += [Problem("steps_only", "caution", message)] * (fit.model.support != "count")
    return found if isinstance(prior, NoSelection) else found + _two_modes(fit) + _prior_decides(fit)


def _worth_of_size(fit: SelectionFit) -> float:
    """The share by which knowing N would cut the leading parameter's sd, from draws with nearly equal N."""
    order = np.argsort(fit.posterior["population"].values.ravel(), kind="stable")
    draws = fit.posterior[_leading(fit)].values.ravel()[order]
    groups = np.array_split(draws, max(draws.size // 50, 1))
    return max(1 - float(np.mean([group.std() for group in groups]) / (draws.std() or 1.0)), 0.0)


def notes(fit: SelectionFit) -> list[str]:
    outside, bins = len(_outside(fit)), len(fit.replicates[0])
    band = f"The count of values lies within its 95% predictive band in {bins - outside} of {bins} bins."
    if isinstance(fit.priors["selection"].prior, NoSelection):
        return [band]
    naive = ", ".join(f"{name} {estimate(fit.naive.summary().loc[name])}" for name in fit.model.parameters)
    found = [
        f"Naive, ignoring selection: {naive}.",
        f"Probability of no selection: {fit.no_selection:.2f}.",
        band,
    ]
    if "population" in fit.posterior:
        found += [
            "The population's size assumes that the largest values are always seen; if they are not, it is "
            "larger. It may have no mean: read its median and interval.",
            "Knowing the size, with the largest values always seen, would narrow the interval of "
            f"{_leading(fit)} by about {_worth_of_size(fit):.0%}.",
        ]
    return found


def findings(fit: SelectionFit) -> list[str]:
    name, summary = _leading(fit), fit.summary()
    found = [
        f"Corrected for selection, the population's {name} is {estimate(summary.loc[name])}; the range "
        "holds it with probability 0.95. Ignoring selection gives "
        f"{estimate(fit.naive.summary().loc[name])}.",
        f"The share of the population that was observed is {estimate(summary.loc['selected'])}, and the "
        f"probability of no selection is {fit.no_selection:.2f}.",
    ]
    if "population" in fit.posterior:
        found.append(
            "If the largest values are always seen, the population numbers "
            "{:,.0f} ({:,.0f} to {:,.0f}).".format(*summary.loc["population", ["median", "lower", "upper"]])
        )
    return found


def methods(fit: SelectionFit) -> list[str]:
    found = ["Each value was taken to be observed with an unknown, non-decreasing chance w (Lee 2001)."]
    prior = fit.priors["selection"].prior
    if isinstance(prior, Ramps):
        found.append(
            "The prior on w mixed a constant with sums of smooth ramps and cliffs, over fine cells in "
            "which the values were counted. It was sampled by Metropolis moves that shift the parameters "
            "with the curve."
        )
    elif isinstance(prior, DirichletProcess):
        found.append(
            "The curve w was the distribution function of a Dirichlet process with free thresholds, "
            "sampled by reversible-jump and Hamiltonian moves."
        )
    else:
        found = ["Every value was taken to have the same chance of being observed, unlike in Lee (2001)."]
    if "population" in fit.posterior and "population" not in fit.priors:
        found.append("The population's size was unknown, under the negative binomial plan.")
    return found
