"""A meta-analysis in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from urnest.models.meta.curves import to_z
from urnest.models.meta.likelihood import SIGNS, exposed, z_values
from urnest.models.selection.remarks import estimate, fits_poorly
from urnest.models.selection.staircases import bands
from urnest.priors.curves import NoSelection, PublicationBias, Steps
from urnest.results.problems import Problem, listed

if TYPE_CHECKING:
    from urnest.models.meta.outputs import MetaFit

FEW_STUDIES = 10
_LOPSIDED = 0.1  # half widths between an effect and the middle of its interval


def significant(data: xr.Dataset) -> np.ndarray:
    """Which studies are significant at the two-sided 5% level, in the favoured direction."""
    return z_values(data) >= to_z(0.05, "two-sided")


def _about_data(data: xr.Dataset) -> dict[str, str]:
    counts, options, found = data["frequency"].values, data.attrs["options"], {}
    if counts.sum() < FEW_STUDIES:
        found["few_studies"] = (
            f"With {counts.sum():.0f} studies the data say little about selection or about tau, and the "
            "priors decide much of the correction. See the sensitivity table."
        )
    labels = data["study"].to_index()[counts > 0]
    if options["label"] is not None and labels.has_duplicates:
        found["repeated_labels"] = (
            f"Some labels in column {options['label']!r} are repeated: "
            f"{listed(labels[labels.duplicated()].unique())}. Effects from one study are seldom "
            "independent, as this model takes them to be, so its intervals may be too narrow. Keep one "
            "effect from each study, or their average."
        )
    if abs(data.attrs["lean"]) > _LOPSIDED:
        found["lopsided_intervals"] = (
            "The effects are not in the middle of their intervals on the scale of the analysis. If they "
            "are ratios or correlations, say so with `scale`."
        )
    return found


def _about_selection(fit: MetaFit) -> dict[str, str]:
    data, found = fit.data, {}
    counts, z = data["frequency"].values[exposed(data)], z_values(data)[exposed(data)]
    if significant(data)[exposed(data)].all():
        found["all_significant"] = (
            "No study under selection is non-significant, so the data cannot say how many were held back, "
            "and the prior on `selection` decides how far the mean is corrected."
        )
    bar = to_z(0.05, "two-sided")
    favoured, opposed = counts @ (z >= bar), counts @ (z <= -bar)
    if SIGNS[fit.direction] and opposed >= 3 and opposed > 2 * favoured:
        found["opposite_direction"] = (
            f"Of the significant studies, {opposed:.0f} go against the `direction` {fit.direction!r} and "
            f"{favoured:.0f} with it. Check which results the field favoured, and how the effects are signed."
        )
    return found


def cautions(fit: MetaFit) -> list[Problem]:
    found = _about_data(fit.data)
    if not isinstance(fit.priors["selection"].prior, NoSelection):
        found |= _about_selection(fit)
    if fits_poorly(*fit.replicates[1:]):
        found["poor_fit"] = (
            "The p-values are not spread as the fitted model predicts: see the checks. Look for p-hacking, "
            "outliers or a missing moderator, none of which a selection model corrects."
        )
    return [Problem(code, "caution", message) for code, message in found.items()]


def _typical(fit: MetaFit) -> str:
    return estimate(bands(fit.draws.typical[:, None], [0]).apply(fit.scale.back).iloc[0])


def _effect(fit: MetaFit) -> str:
    return (fit.scale.name or "mean") + " at the moderators' means" * ("coef" in fit.posterior)


def _evidence(fit: MetaFit) -> str:
    positive, _, factor, _ = fit.evidence()["value"]
    sign, chance = ("positive", positive) if positive >= 0.5 else ("negative", 1 - positive)
    sure = "over 0.999" if chance > 0.999 else f"{chance:.3f}"
    shown = "over 1,000" if factor > 1000 else f"{factor:.2g}" if factor < 10 else f"{factor:.0f}"
    return (
        f"The mean effect is {sign} with probability {sure}; the "
        f"Bayes factor for an effect against none is {shown}."
    )


def _selection(fit: MetaFit) -> list[str]:
    prior = fit.priors["selection"].prior
    if isinstance(prior, NoSelection):
        return []
    lower, median, upper = fit.unpublished()["unpublished"].loc[[0.025, 0.5, 0.975]]
    found = [
        f"Unpublished studies: {median:,.0f} ({lower:,.0f} to {upper:,.0f}), if the most significant always "
        "appear."
    ]
    if isinstance(prior, PublicationBias):
        found.insert(
            0,
            f"Probability of selection: {fit.selection_probability:.2f}, from {1 - prior.none:.2f} before "
            "the data.",
        )
    return found


def notes(fit: MetaFit) -> list[str]:
    found = [
        f"Prediction interval for a new study's true effect: {estimate(fit.predict().iloc[0])}.",
        _evidence(fit),
    ]
    if not isinstance(fit.priors["selection"].prior, NoSelection):
        tau = estimate(fit.naive.summary().loc["tau"])
        found.insert(0, f"Uncorrected: {_effect(fit)} {_typical(fit.naive)}, tau {tau}.")
    if "coef" in fit.posterior:
        found.insert(
            0,
            f"The row mean is the effect where every moderator is 0. The {_effect(fit)} is {_typical(fit)}.",
        )
    return found + _selection(fit)


def findings(fit: MetaFit) -> list[str]:
    found = [f"The {_effect(fit)} is {_typical(fit)}; the range holds it with probability 0.95."]
    if not isinstance(fit.priors["selection"].prior, NoSelection):
        found.append(f"Without the correction for publication bias it would be {_typical(fit.naive)}.")
    found += [
        _evidence(fit),
        f"The true effect in a new study is predicted to be {estimate(fit.predict().iloc[0])}.",
    ]
    return found + _selection(fit)


def methods(fit: MetaFit) -> list[str]:
    found, prior = ["Effects were pooled by a normal random-effects model."], fit.priors["selection"].prior
    if isinstance(prior, NoSelection):
        return [*found, "No selection of the kind studied by Lee (2001) was allowed for."]
    form = "was the distribution function of a Dirichlet process"
    if isinstance(prior, PublicationBias):
        form = (
            "was averaged over no selection, jumps at conventional levels, and free smooth or stepped curves"
        )
    elif isinstance(prior, Steps):
        form = f"could change only at p = {', '.join(f'{cut:g}' for cut in prior.cuts)}"
    side = (
        "two-sided p-value"
        if fit.direction == "two-sided"
        else f"one-sided p-value for a {fit.direction} effect"
    )
    return [
        *found,
        f"A study's chance of publication was an unknown, non-increasing function of its {side} (Lee 2001), "
        f"which {form}.",
    ]
