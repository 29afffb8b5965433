"""The Weibull's parameters among the hazard models'."""

import numpy as np
import xarray as xr

from urnest.engine.jit import Floats
from urnest.models.hazard.problem import HazardProblem


class WeibullProblem(HazardProblem):
    def report(self, theta: Floats) -> xr.Dataset:
        shape, coef = self.parameters(theta)
        found = xr.Dataset({"shape": (("chain", "draw"), shape)})
        if not self.names.size:
            return found
        return found.assign(coef=(("chain", "draw", "covariate"), coef)).assign_coords(covariate=self.names)

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        shape = posterior["shape"].values
        return self.to_theta(
            shape, posterior["coef"].values if self.names.size else np.zeros((*shape.shape, 0))
        )
