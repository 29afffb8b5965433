"""The default priors that the hazard models share."""

from typing import Any

import numpy as np
import xarray as xr

from urnest.engine import laws
from urnest.engine.jit import Floats
from urnest.models.hazard.problem import CoefPrior, covariate_scales
from urnest.models.mixture.model import in_force
from urnest.priors.distributions import LogNormal, Normal
from urnest.results.model import Priors

CENTRED = "at the typical time and covariates"


def default_base(log_typical: float = 0.0, spread: LogNormal | None = None) -> LogNormal:
    """A log-normal law of frailty whose centre and spread are learned."""
    return LogNormal(Normal(log_typical, 2.5), spread or LogNormal(0.0, 1.0))


def coef_in_force(stated: Normal | None, data: xr.Dataset, of: str = "") -> Priors:
    """The prior on the coefficients, if there are any."""
    note = f"{of}per standard deviation of a covariate, or between its two values"
    return {"coef": in_force(stated, Normal(0.0, 2.5), note)} if data.sizes["covariate"] else {}


def coef_units(priors: Priors, data: xr.Dataset) -> Floats:
    """What each coefficient is multiplied by before its prior applies."""
    rescaled = "coef" in priors and priors["coef"].default
    return covariate_scales(data) if rescaled else np.ones(data.sizes["covariate"])


def coef_prior(priors: Priors, data: xr.Dataset) -> CoefPrior:
    """The default is on coef/shape. On coef itself, every covariate added would push the shape up."""
    if "coef" not in priors:
        return CoefPrior(np.zeros((0, 4)))
    prior: Any = priors["coef"].prior
    scaled = [laws.encode(Normal(prior.mean / unit, prior.sd / unit)) for unit in coef_units(priors, data)]
    return CoefPrior(np.array(scaled), priors["coef"].default)
