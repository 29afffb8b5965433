"""Read a table of counts into spells."""

from typing import Any

import numpy as np
import xarray as xr

from urnest.errors import DataError
from urnest.models.hazard.reading import covariate_columns, read_units
from urnest.models.hazard.spells import Spells
from urnest.tables.columns import Columns
from urnest.tables.design import design_matrix


def read_counts(columns: Columns, options: dict[str, Any]) -> xr.Dataset:
    """``options`` are those of ``PoissonMixture.fit``."""
    needed = [options[name] for name in ("count", "exposure", "frequency")]
    needed += covariate_columns(columns, options["covariates"], [options["count"]])
    columns = columns.complete(needed, labels=[options["group"]], drop_missing=options["drop_missing"])
    counts, frequency = columns.counts(options["count"]), columns.frequency(options["frequency"])
    exposure = read_exposure(columns, options["exposure"])
    remedy = "Give the time or size over which each count accrued"
    columns.refuse(
        options["exposure"], (exposure == 0) & (counts > 0), "is 0 where events were counted", remedy
    )
    if not (exposure * frequency).any():
        raise DataError(f"Column {options['exposure']!r} is 0 in every row. {remedy}.")
    design = design_matrix(options["covariates"], columns, weights=frequency)
    owner, repeats, units, sizes = read_units(columns, options["group"], frequency)
    spells = Spells(
        owner, exposure, np.full(counts.size, np.inf), counts, np.zeros(counts.size), repeats, design.matrix
    )
    return spells.to_dataset(
        units, sizes, design.names, options=options, design=design.recipe, dropped=columns.dropped
    )


def read_exposure(columns: Columns, name: Any) -> Any:
    if name is None:
        return np.ones(len(columns))
    exposure = columns.durations(name)
    columns.refuse(
        name, exposure < 0, "has negative exposures", "Give the exposure itself, not its logarithm"
    )
    return exposure
