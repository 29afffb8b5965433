"""The features of a design that take a hazard model beyond Ishwaran (1998)."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from urnest.models.hazard.spells import Spells
from urnest.theory.certificate import Condition

CENSORING = Condition(
    "Censoring", "assumed", "Follow-up is independent of the durations and the latent values.", "derived"
)
COVARIATES = Condition(
    "Covariates",
    "assumed",
    "Covariates are bounded, not collinear, and drawn for each unit independently of its latent value.",
    "derived",
)


class Design(NamedTuple):
    """The default is the paper's."""

    covariates: bool = False
    censored: bool = False
    rounded: bool = False
    delayed: bool = False
    grouped: bool = False

    @classmethod
    def of(cls, data: xr.Dataset | None) -> Design:
        if data is None:
            return cls()
        spells = Spells.of(data)
        spells = spells.take(spells.repeats * data["frequency"].values[spells.owner] > 0)
        return cls(
            covariates=data.sizes["covariate"] > 0,
            censored=bool((spells.all_events == 0).any()),
            rounded=bool(spells.has_gap.any()),
            delayed=bool(spells.entry.any()),
            grouped=bool(np.bincount(spells.owner, spells.repeats).max() > 1),
        )
