"""The survival curve that the spells give without a model, beside the one that the model expects of them.

The first is Kaplan and Meier's, or Turnbull's where the events' intervals overlap. It chains the hazards of
whoever is at risk, and that mix changes with censoring and entry. So the model's curve chains its own hazards
for the same spells, which keeps the two comparable even if censoring or entry depends on the covariates.
Turnbull's estimate is biased if the times of the visits do, and nothing here allows for that.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from urnest.engine.jit import Floats, Integers
from urnest.models.hazard.curves import log_survival
from urnest.models.hazard.spells import Spells
from urnest.models.mixture.population import Population

_SAME = 1e-9  # times this close, relatively, differ only by rounding error
_MOST_ROUNDS = 2000
_PERIODS = 25
_TABLE = 400
_REPLICATES = 10
COLUMNS = ["at_risk", "observed", "median", "lower", "upper", "replicated_lower", "replicated_upper"]


class Steps(NamedTuple):
    """A nonparametric estimate, at the times by which events are known to have happened."""

    times: Floats
    at_risk: Floats
    events: Floats
    overlapping: bool  # whether events had to be shared among several times


def overlapping(spells: Spells, resolution: float) -> bool:
    """Whether one event's interval holds the end of another's, which those of one grid never do."""
    lower, upper = spells.lower[spells.all_events > 0], spells.upper[spells.all_events > 0]
    ends = np.unique(upper)
    inside = np.searchsorted(ends, lower * (1 + _SAME), "right") < np.searchsorted(ends, upper * (1 - _SAME))
    return not resolution and bool(inside.any())


def product_limit(spells: Spells, counts: Floats, resolution: float) -> Steps:
    """Share each event among the times in its interval until the hazards reproduce themselves."""
    happened = spells.all_events > 0
    times, last = np.unique(spells.upper[happened], return_inverse=True)
    size, shared = times.size, overlapping(spells, resolution)
    first = (
        np.minimum(np.searchsorted(times, spells.lower[happened] * (1 + _SAME), "right"), last)
        if shared
        else last
    )
    entered = np.searchsorted(times, spells.entry * (1 + _SAME), "right")
    entered[happened] = np.minimum(entered[happened], first)
    censored = np.searchsorted(times, spells.lower[~happened] * (1 + _SAME), "right")
    arrivals = np.bincount(entered, counts, size + 1) - np.bincount(censored, counts[~happened], size + 1)
    present, weights = arrivals.cumsum()[:size], counts[happened]
    events = np.bincount(last, weights, size).astype(float)

    def at_risk() -> Floats:
        return np.maximum(present - events.cumsum() + events, events)

    for _ in range(_MOST_ROUNDS if shared else 0):
        hazards = np.minimum(events / np.maximum(at_risk(), 1e-300), 1 - 1e-6)
        masses = hazards * np.append(1.0, np.cumprod(1 - hazards)[:-1])
        later = np.append(masses[::-1].cumsum()[::-1], 0.0)
        shares = weights / np.maximum(later[first] - later[last + 1], 1e-300)
        covering = np.bincount(first, shares, size + 1) - np.bincount(last + 1, shares, size + 1)
        events, before = masses * np.maximum(-covering[::-1].cumsum()[::-1][1:], 0), events
        if np.abs(events.cumsum() - before.cumsum()).max() < 1e-7 * weights.sum():
            break
    return Steps(times, at_risk(), events, shared)


def start_of(spells: Spells, counts: Floats) -> float:
    """The time by which enough spells have entered to estimate a hazard."""
    order = np.argsort(spells.entry)
    # With few at risk, an early event or two would drag down the whole curve.
    enough = min(np.clip(counts.sum() / 10, 10, 100), counts.sum() / 2)
    return float(spells.entry[order[np.searchsorted(counts[order].cumsum(), enough)]])


class Model(NamedTuple):
    """Posterior draws, and what they imply for each spell."""

    shape: Floats
    population: Population  # centred on 0
    log_rates: Floats  # (draw, spell), at location 0
    others: Floats | None  # (draw, spell): the log hazard that the rest of its group survived to enter


def expected_hazards(spells: Spells, counts: Floats, edges: Floats, model: Model, shared: bool) -> Floats:
    """The model's chance of an event in each period for those at risk in it, along (draw, period)."""
    ends = np.where(spells.has_gap, spells.upper, spells.lower)
    # A spell that enters or is censored within a period counts for the part of it that was watched.
    watched = np.minimum(np.where(spells.all_events > 0, np.inf, ends)[:, None], edges[1:])
    watched -= np.maximum(spells.entry[:, None], edges[:-1])
    weights = counts[:, None] * watched.clip(0) * (ends[:, None] > edges[:-1] * (1 + _SAME))
    times = np.column_stack(
        [np.broadcast_to(edges, (counts.size, edges.size)), *[spells.lower, ends] * shared]
    )
    with np.errstate(divide="ignore"):
        log_times = np.log(times)
    span = log_times[times > 0].min(), log_times.max()
    low, high = model.shape * span[0] + model.log_rates.min(1), model.shape * span[1] + model.log_rates.max(1)
    if model.others is not None:
        high = np.logaddexp(high, model.others.max(axis=1))
    # Survival depends on one number, so a table for each draw saves summing over atoms for every spell.
    grid = np.linspace(low - 0.01, high + 0.01, _TABLE)
    table = log_survival(grid, model.population)
    hazards = np.empty((model.shape.size, edges.size - 1))
    for draw, shape in enumerate(model.shape):
        log_hazard = shape * log_times + model.log_rates[draw][:, None]
        if model.others is not None:
            log_hazard = np.logaddexp(log_hazard, model.others[draw][:, None])
        logs = np.interp(log_hazard, grid[:, draw], table[:, draw], left=0.0)
        at_risk = weights * _still_running(logs) if shared else weights
        chances = -np.expm1(np.diff(logs[:, : edges.size]))
        hazards[draw] = np.einsum("ij,ij->j", at_risk, chances) / np.maximum(at_risk.sum(axis=0), 1e-300)
    return hazards.clip(0, 1)


def _still_running(logs: Floats) -> Floats:
    """The chance that a spell is running when each period starts. Its interval's ends come last."""
    starts, lower, upper = logs[:, :-3], logs[:, -2:-1], logs[:, -1:]
    left = np.exp(np.minimum(starts - lower, 0)) - np.exp(upper - lower)
    return np.where(starts >= lower, 1.0, left.clip(0) / np.maximum(-np.expm1(upper - lower), 1e-300))


def _period_ends(hazards: Floats) -> Integers:
    """Periods short enough that the mix at risk changes little in one: few events, and a small fall."""
    fall = 1 - np.cumprod(1 - hazards)
    levels = np.linspace(0, 1, _PERIODS + 1)[1:]
    by_count, by_fall = np.ceil(levels * fall.size) - 1, np.searchsorted(fall, levels * fall[-1])
    return np.unique(np.append(by_count, by_fall)).astype(np.int64)


def life_table(
    spells: Spells, counts: Floats, resolution: float, model: Model, rng: Generator
) -> pd.DataFrame:
    """See ``DurationFit.survival_check``."""
    steps, start = product_limit(spells, counts, resolution), start_of(spells, counts)
    used = np.flatnonzero(steps.times > start * (1 + _SAME))
    table = pd.DataFrame(columns=COLUMNS, index=pd.Index([], float, name="time"), dtype=float)
    if used.size:
        times, at_risk, events = (values[used] for values in steps[:3])
        hazards = events / np.maximum(at_risk, 1e-300)
        last = _period_ends(hazards)
        first = np.append(0, last[:-1] + 1)
        expected = expected_hazards(spells, counts, np.append(start, times[last]), model, steps.overlapping)
        bands = np.full((5, last.size), np.nan)
        bands[:3] = np.quantile(np.cumprod(1 - expected, axis=1), [0.5, 0.025, 0.975], axis=0)
        if not steps.overlapping:  # Turnbull's estimate is noisier than any binomial
            trials = np.add.reduceat(events, first) / (1 - np.multiply.reduceat(1 - hazards, first))
            trials = trials.round().clip(1).astype(np.int64)
            replicated = rng.binomial(trials, np.tile(expected, (_REPLICATES, 1))) / trials
            bands[3:] = np.quantile(np.cumprod(1 - replicated, axis=1), [0.025, 0.975], axis=0)
        values = np.column_stack([at_risk[last].round(), np.cumprod(1 - hazards)[last], *bands])
        table = pd.DataFrame(values, pd.Index(times[last], name="time"), COLUMNS)
    table.attrs = {"start": start, "estimator": "Turnbull" if steps.overlapping else "Kaplan-Meier"}
    return table
