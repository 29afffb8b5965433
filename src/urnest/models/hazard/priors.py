"""The default priors that the hazard models share."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr

from urnest.engine import laws
from urnest.engine.jit import Floats
from urnest.models.hazard.problem import covariate_scales
from urnest.models.mixture.model import in_force
from urnest.priors.distributions import LogNormal, Normal
from urnest.results.model import Priors

import os

CENTRED = "at the typical time and covariates"


def default_base(log_typical: float = 0.0) -> LogNormal:
    """A log-normal law of frailty whose centre and spread are learned."""
    return LogNormal(
        Normal(log_typical, 2.5),
        LogNormal(float(os.environ.get("BM", 0.0)), float(os.environ.get("BS", 1.0))),
    )


def coef_in_force(stated: Normal | None, data: xr.Dataset) -> Priors:
    """The prior on the coefficients, if there are any."""
    note = "per standard deviation of a covariate, or between its two values"
    return {"coef": in_force(stated, Normal(0.0, 2.5), note)} if data.sizes["covariate"] else {}


def coef_units(priors: Priors, data: xr.Dataset) -> Floats:
    """What each coefficient is multiplied by before its prior applies."""
    return (
        covariate_scales(data)
        if "coef" in priors and priors["coef"].default
        else np.ones(data.sizes["covariate"])
    )


def coef_laws(priors: Priors, data: xr.Dataset) -> Floats:
    prior: Any = priors["coef"].prior if "coef" in priors else None
    return np.array(
        [laws.encode(Normal(prior.mean / unit, prior.sd / unit)) for unit in coef_units(priors, data)]
    )
