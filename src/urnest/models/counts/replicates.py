"""Counts simulated from a fit, to set beside the real ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from urnest.engine.jit import Floats, Integers
from urnest.models.mixture.latents import draws_for, thinned

if TYPE_CHECKING:
    from urnest.models.counts.outputs import CountsFit

MOST_COUNTS = 100_000
LARGEST_LOG_MEAN = 35.0  # NumPy draws no larger Poisson counts
_MOST_BINS = 30


class Replicates(NamedTuple):
    rootogram: pd.DataFrame
    checks: pd.DataFrame


def _bin_starts(counts: Floats) -> Integers:
    """A bin for each count, or else bins of equal width in the square root. The last is open."""
    low, high = counts.min(), counts.max() + 1
    low = np.float64(0) if low < high / 4 else low
    roots = np.linspace(np.sqrt(low), np.sqrt(high), _MOST_BINS)
    starts = np.arange(low, high + 1) if high - low <= _MOST_BINS else (roots**2).round()
    return np.unique(np.append(0, starts)).astype(np.int64)


def _bin_labels(starts: Integers) -> list[str]:
    ends = starts[1:] - 1
    closed = (
        f"{low}" if low == high else f"{low} to {high}" for low, high in zip(starts, ends, strict=False)
    )
    return [*closed, f"{starts[-1]} or more"]


def _statistics(counts: Floats) -> dict[str, float]:
    return {
        "share of zeros": (counts == 0).mean(),
        "mean": counts.mean(),
        "sd": counts.std(),
        "largest": counts.max(),
    }


def _scatter(counts: Floats, owner: Integers, expected: Floats) -> float:
    """Pearson's chi-squared of the counts given their groups' totals, per degree of freedom."""
    totals = np.bincount(owner, counts)
    means = expected * (totals / np.maximum(np.bincount(owner, expected), 1e-300))[owner]
    used = means > 0
    freedom = int(used.sum() - np.count_nonzero(totals))
    return ((counts - means)[used] ** 2 / means[used]).sum() / max(freedom, 1)


def replicate(fit: CountsFit) -> Replicates:
    """Give the same rows new rates from the fitted population, and new counts."""
    rng = fit.generator("replicates")
    rows = np.repeat(np.arange(fit.spell_counts.size), thinned(fit.spell_counts, MOST_COUNTS, rng))
    spells = fit.spells.take(rows)
    owner = np.unique(spells.owner, return_inverse=True)[1] if fit.grouped else np.arange(rows.size)
    population, starts = fit.population(draws_for(None, 4 * rows.size, most=500)), _bin_starts(spells.events)
    coefs = fit.coef_draws[population.chosen]
    covariates, offsets = spells.covariates - fit.average_covariates, fit.reported_offset(population)
    usual = spells.lower * np.exp(covariates @ coefs.mean(axis=0))
    repeated, totals = owner.max() + 1 < owner.size, np.bincount(owner, spells.events)

    def tally(counts: Floats) -> Integers:
        return np.bincount(np.searchsorted(starts, counts, "right") - 1, minlength=starts.size)

    tallies, statistics = [], []
    for weights, locations, coef in zip(
        population.weights, population.shifted(offsets).locations, coefs, strict=True
    ):
        expected = spells.lower * np.exp(covariates @ coef)
        rates = np.exp(rng.choice(locations, totals.size, p=weights).clip(max=600))
        counts = rng.poisson(np.minimum(rates[owner] * expected, np.exp(LARGEST_LOG_MEAN))).astype(float)
        tallies.append(tally(counts))
        statistics.append([*_statistics(counts).values()])
        if repeated:
            # The groups keep their own rates here, since scatter is judged given each one's total.
            own = totals / np.maximum(np.bincount(owner, expected), 1e-300)
            statistics[-1].append(_scatter(rng.poisson(own[owner] * expected).astype(float), owner, usual))
    observed = _statistics(spells.events)
    if repeated:
        observed["scatter within groups"] = _scatter(spells.events, owner, usual)

    def ranges(values: list) -> dict[str, Floats]:
        lower, upper = np.quantile(values, [0.025, 0.975], axis=0, method="nearest")
        return {"lower": lower, "upper": upper}

    bins = {"observed": tally(spells.events), "expected": np.mean(tallies, axis=0)} | ranges(tallies)
    return Replicates(
        pd.DataFrame(bins, pd.Index(_bin_labels(starts), name="count")),
        pd.DataFrame({"observed": [*observed.values()]} | ranges(statistics), [*observed]),
    )
