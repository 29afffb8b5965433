"""Counts among the hazard models: events at a constant rate over an exposure."""

import numpy as np
import xarray as xr
from scipy.special import gammaln

from urnest.engine.jit import Floats
from urnest.models.hazard.problem import HazardProblem
from urnest.models.hazard.spells import Spells


class CountsProblem(HazardProblem):
    def report(self, theta: Floats) -> xr.Dataset:
        if not self.names.size:
            return xr.Dataset()
        return xr.Dataset(
            {"coef": (("chain", "draw", "covariate"), self.parameters(theta)[1])}, {"covariate": self.names}
        )

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        lengths = next(iter(posterior.data_vars.values())).shape
        coef = posterior["coef"].values if self.names.size else np.zeros((*lengths, 0))
        return self.to_theta(np.ones(coef.shape[:-1]), coef)

    def event_constants(self, spells: Spells) -> Floats:
        return -gammaln(spells.events + 1)
