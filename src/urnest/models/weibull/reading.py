"""Read a table of durations into spells."""

from typing import Any

import numpy as np
import xarray as xr

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.models.hazard.reading import (
    covariate_columns,
    event_bounds,
    read_events,
    read_times,
    read_units,
    recognise_resolution,
)
from urnest.models.hazard.spells import Spells
from urnest.tables.columns import Columns
from urnest.tables.design import design_matrix


def read_spells(columns: Columns, options: dict[str, Any]) -> xr.Dataset:
    """``options`` are those of ``Weibull.fit``."""
    if isinstance(options["time"], list) and len(options["time"]) == 1:
        options = options | {"time": options["time"][0]}
    time, interval = options["time"], isinstance(options["time"], list)
    needed = [options[name] for name in ("event", "entry", "frequency")] + ([] if interval else [time])
    needed += covariate_columns(
        columns, options["covariates"], [options["event"], *(time if interval else [time])]
    )
    columns = columns.complete(needed, labels=[options["group"]], drop_missing=options["drop_missing"])
    frequency, resolution = columns.frequency(options["frequency"]), options["resolution"]
    if interval:
        lower, upper = _read_intervals(columns, options)
        resolution, last = 0.0, np.where(np.isfinite(upper), upper, lower)
    else:
        last = read_times(columns, time)
        happened = read_events(columns, options["event"], options["event_value"])
        resolution = recognise_resolution(last, happened, frequency) if resolution is None else resolution
        lower, upper = event_bounds(columns, time, last, happened, resolution, options["rounding"])
    entry = np.zeros(len(columns))
    if options["entry"] is not None:
        entry = read_times(columns, options["entry"])
        remedy = "A spell must end after its entry: correct these rows or remove them"
        blank, exits = interval & (last == 0), " and ".join(map(repr, time if interval else [time]))
        columns.refuse(
            options["entry"], (entry >= last) & ~blank, f"is not before the exit in {exits}", remedy
        )
    if not ((last > 0) & (frequency > 0)).any():
        raise DataError(f"Column {time!r} has no time above 0. Give how long each spell lasted.")
    design = design_matrix(options["covariates"], columns, weights=frequency)
    owner, repeats, units, counts = read_units(columns, options["group"], frequency)
    spells = Spells(
        owner, np.maximum(lower, entry), upper, (lower == upper).astype(float), entry, repeats, design.matrix
    )
    attrs = {
        "options": options,
        "resolution": resolution,
        "design": design.recipe,
        "dropped": columns.dropped,
    }
    return spells.to_dataset(units, counts, design.names, **attrs)


def _read_intervals(columns: Columns, options: dict[str, Any]) -> tuple[Floats, Floats]:
    if len(options["time"]) != 2 or options["event"] is not None or options["resolution"]:
        raise DataError(
            "An interval is two columns in `time`, its lower and upper end, without `event` or `resolution`. "
            "Leave the upper end blank for a censored spell."
        )
    first, second = options["time"]
    lower = np.nan_to_num(read_times(columns, first, blanks=True))
    upper = np.nan_to_num(read_times(columns, second, blanks=True, infinite=True), nan=np.inf, posinf=np.inf)
    columns.refuse(
        second, upper == 0, "has events by time 0", "Leave the upper end blank for a censored spell"
    )
    columns.refuse(
        second, upper < lower, f"is before {first!r}", "Put the lower end first, or correct the rows"
    )
    return lower, upper
