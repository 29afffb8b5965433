"""Read recorded times as what they say about when an event happened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from urnest.engine.jit import Floats, Integers
from urnest.errors import DataError
from urnest.tables.columns import Columns, as_number
from urnest.tables.design import formula_columns
from urnest.tables.rounding import find_resolution, interval_bounds

_ENOUGH_EVENTS = 20  # fewer could lie on a coarser grid than the other times by chance


def read_times(columns: Columns, name: Any, **allowed: bool) -> Floats:
    times = columns.durations(name, **allowed)
    columns.refuse(
        name, times < 0, "has negative times", "Correct them, or list a code for a blank in `missing`"
    )
    return times


def covariate_columns(columns: Columns, formula: Any, outcomes: Sequence[Any]) -> list[str]:
    """The columns that the covariates read, which must not be those that the model explains."""
    names = formula_columns(formula, columns)
    for name in (columns.resolve(outcome) for outcome in outcomes if outcome is not None):
        if name in names:
            raise DataError(f"Column {name!r} is what the model explains. Take it out of `covariates`.")
    return names


def read_events(columns: Columns, name: Any, value: Any) -> Any:
    """Whether each spell ended in the event. Without a column, all did."""
    if name is None and value is not None:
        raise DataError("`event_value` is given, but no column of events. Name that column too.")
    return np.ones(len(columns), bool) if name is None else columns.flags(name, value=value)


def stated_resolution(resolution: Any) -> float | None:
    """A resolution as a number; a timedelta becomes days, as the times do."""
    if resolution is None:
        return None
    if not isinstance(resolution, np.timedelta64) and not np.isnan(as_number(resolution)):
        return as_number(resolution)
    try:
        return float(pd.Timedelta(resolution) / pd.Timedelta(days=1))
    except TypeError, ValueError:
        raise DataError(
            f"`resolution` is {resolution!r}. Give the width of rounding, or 0 for exact times."
        ) from None


def recognise_resolution(times: Floats, happened: Any, weights: Floats) -> float:
    """The grid that the events were timed on. Censoring may have been timed more finely."""
    of_all = find_resolution(times, weights)
    events, counts = times[happened & (weights > 0)], weights[happened & (weights > 0)]
    tied = np.unique(events).size < counts.sum()
    if (
        happened.all()
        or not tied
        or (of_all and (counts.sum() < _ENOUGH_EVENTS or np.unique(events).size < 3))
    ):
        return of_all
    return max(of_all, find_resolution(events, counts))


def event_bounds(
    columns: Columns, name: Any, times: Floats, happened: Any, resolution: float, rounding: str
) -> tuple[Floats, Floats]:
    """Each spell's ``lower`` and ``upper``. A censored spell lasted until its recorded time."""
    lower, upper = interval_bounds(times, resolution, rounding)
    remedy = (
        "If times were rounded, set `rounding` to 'down' or 'nearest', and `resolution` if it is not found"
    )
    columns.refuse(name, happened & (upper <= 0), "has events at time 0, which no spell can have", remedy)
    # A grid saved to a few decimals leaves the first interval a sliver short of zero.
    lower = np.where(lower < 0.25 * resolution, 0.0, lower)
    return np.where(happened, lower, times), np.where(happened, upper, np.inf)


def read_units(columns: Columns, group: Any, frequency: Floats) -> tuple[Integers, Floats, Any, Floats]:
    """Each spell's owner and repeats, and each unit's label and frequency.

    A repeated row is another unit, unless it has a group, which it then stays in.
    """
    if group is None:
        return np.arange(len(columns)), np.ones(len(columns)), columns.index, frequency
    owner, labels = columns.labels(group)
    return owner, frequency, labels, (np.bincount(owner, frequency) > 0).astype(float)
