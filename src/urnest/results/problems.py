"""What can be wrong with a fit."""

from typing import Literal, NamedTuple

import xarray as xr

from urnest.errors import listed as listed
from urnest.tables.columns import look_alikes

MOST_LABELS_COMPARED = 200_000  # more would slow every print, and were not typed by hand


class Problem(NamedTuple):
    """A "failure" means that the numbers cannot be trusted; a "caution" limits what they mean."""

    code: str
    severity: Literal["caution", "failure"]
    message: str


def label_cautions(data: xr.Dataset) -> list[Problem]:
    """Labels that were kept apart, though they may be one label typed in two ways."""
    labels = (
        each.values
        for each in data.coords.values()
        if each.dtype.kind in "OU" and each.size <= MOST_LABELS_COMPARED
    )
    twins = dict.fromkeys(pair for each in labels for pair in look_alikes(each.ravel().tolist()))
    message = (
        f"These labels were taken as different: {listed(twins)}. If they are the same, spell them alike."
    )
    return [Problem("similar_labels", "caution", message)] if twins else []
