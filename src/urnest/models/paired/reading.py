"""Read pairs, wide or long, into two spells a unit: the first member, then the second."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError
from urnest.models.hazard.reading import event_bounds, read_events, read_times, recognise_resolution
from urnest.models.hazard.spells import Spells
from urnest.tables.columns import Columns, as_number, listing

_WIDE = ("first", "second", "first_event", "second_event")
_LONG = ("pair", "arm", "time", "event", "reference")


class _Arm(NamedTuple):
    """Where one member of every pair is found."""

    label: str
    columns: Columns
    time: Any
    event: Any
    rows: Any  # in order of pair


def read_pairs(columns: Columns, options: dict[str, Any]) -> xr.Dataset:
    """``options`` are those of ``PairedExponential.fit``."""
    given = {name for name in _WIDE + _LONG if options[name] is not None}
    wide = {"first", "second"} <= given <= set(_WIDE)
    if not wide and not {"pair", "arm", "time"} <= given <= set(_LONG):
        raise DataError(
            "Give `first` and `second` for a table with a row for each pair, or else `pair`, `arm` and "
            "`time` for one with a row for each member."
        )
    needed = [options[name] for name in (*_WIDE, "time", "event", "frequency")]
    columns = columns.complete(
        needed, labels=[options["pair"], options["arm"]], drop_missing=options["drop_missing"]
    )
    arms, units, dropped = _wide_arms(columns, options) if wide else _long_arms(columns, options)
    stated = [arm.columns.frequency(options["frequency"]) for arm in arms]
    frequency = stated[0][arms[0].rows]
    differs = np.isin(np.arange(stated[1].size), arms[1].rows[stated[1][arms[1].rows] != frequency])
    arms[1].columns.refuse(
        options["frequency"], differs, "varies within a pair", "Give both rows one frequency"
    )

    times = [read_times(arm.columns, arm.time) for arm in arms]
    # Where only one member can be censored, `event_value` is about that one.
    uncensored = [arm.event is None and other.event is not None for arm, other in (arms, arms[::-1])]
    happened = [
        read_events(arm.columns, arm.event, None if plain else options["event_value"])
        for arm, plain in zip(arms, uncensored, strict=True)
    ]
    resolution = options["resolution"]
    if resolution is None:
        all_times, all_events = (
            np.concatenate([part[arm.rows] for part, arm in zip(parts, arms, strict=True)])
            for parts in (times, happened)
        )
        resolution = recognise_resolution(all_times, all_events, np.tile(frequency, 2))
    bounds = [
        np.array(event_bounds(arm.columns, arm.time, time, event, resolution, options["rounding"]))[
            :, arm.rows
        ]
        for arm, time, event in zip(arms, times, happened, strict=True)
    ]
    lower, upper = np.stack(bounds, axis=-1).reshape(2, -1)
    if not (np.where(np.isfinite(upper), upper, lower) * np.repeat(frequency, 2)).any():
        raise DataError(f"Column {arms[0].time!r} has no time above 0. Give how long each spell lasted.")
    owner, second = np.divmod(np.arange(lower.size), 2)
    spells = Spells(
        owner,
        lower,
        upper,
        (lower == upper).astype(float),
        np.zeros(lower.size),
        np.ones(lower.size),
        second[:, None].astype(float),
    )
    attrs = {
        "options": options,
        "resolution": resolution,
        "arms": [arm.label for arm in arms],
        "dropped": dropped,
    }
    return spells.to_dataset(units, frequency, ["second"], **attrs)


def _wide_arms(columns: Columns, options: dict[str, Any]) -> tuple[list[_Arm], Any, int]:
    names = [columns.resolve(options[name]) for name in ("first", "second")]
    if names[0] == names[1]:
        raise DataError(f"Column {names[0]!r} is both `first` and `second`. Name a column for each member.")
    events = options["first_event"], options["second_event"]
    arms = [
        _Arm(name, columns, name, event, np.arange(len(columns)))
        for name, event in zip(names, events, strict=True)
    ]
    return arms, columns.index, columns.dropped


def _long_arms(columns: Columns, options: dict[str, Any]) -> tuple[list[_Arm], Any, int]:
    pair, _ = columns.labels(options["pair"])
    arm, labels = columns.labels(options["arm"])
    if labels.size < 2:
        raise DataError(
            f"Column {options['arm']!r} is always {listing(labels)}. Name the column with two arms."
        )
    stray = np.isin(arm, np.argsort(-np.bincount(arm), kind="stable")[2:])
    columns.refuse(
        options["arm"],
        stray,
        f"has {labels.size} arms ({listing(labels)})",
        "Keep the rows of two, spelled alike",
    )
    repeated = pd.Index(2 * pair + arm).duplicated(keep=False)
    columns.refuse(
        options["pair"], repeated, "has two rows for one arm", "Give each pair one row in each arm"
    )
    alone, dropped = np.bincount(pair)[pair] < 2, columns.dropped
    if alone.all() or not options["drop_missing"]:
        remedy = "Add the other member, or leave such pairs out with `drop_missing`"
        columns.refuse(options["pair"], alone, "has pairs with only one member", remedy)
    columns, arm = columns.select(~alone), arm[~alone]
    pair, units = columns.labels(options["pair"])
    arms = []
    for code in _arm_order(columns, labels, options):
        rows = np.flatnonzero(arm == code)
        arms.append(
            _Arm(str(labels[code]), columns, options["time"], options["event"], rows[np.argsort(pair[rows])])
        )
    return arms, units, dropped + int(alone.sum())


def _arm_order(columns: Columns, labels: Any, options: dict[str, Any]) -> list[int]:
    """First comes the reference, or else the first category or the first in sorted order."""
    names, reference = [str(label) for label in labels], options["reference"]
    if reference is not None:
        matches = [name == str(reference) or as_number(name) == as_number(reference) for name in names]
        if not any(matches):
            raise DataError(
                f"Column {options['arm']!r} has no arm {reference!r}. "
                f"Set `reference` to one of {listing(labels)}."
            )
        return [0, 1] if matches[0] else [1, 0]
    if declared := columns.categories(options["arm"]):
        return sorted((0, 1), key=lambda code: declared.index(labels[code]))
    return sorted((0, 1), key=lambda code: (np.nan_to_num(as_number(names[code]), nan=np.inf), names[code]))
