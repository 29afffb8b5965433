"""The ratio among the hazard models' parameters: its log is the coefficient of being second."""

import numpy as np
import xarray as xr

from urnest.engine.jit import Floats
from urnest.models.hazard.problem import HazardProblem


class PairedProblem(HazardProblem):
    entangled = False  # the ratio of a pair's times does not depend on its rate

    def report(self, theta: Floats) -> xr.Dataset:
        return xr.Dataset({"ratio": (("chain", "draw"), np.exp(self.parameters(theta)[1][..., 0]))})

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        ratio = posterior["ratio"].values
        return self.to_theta(np.ones_like(ratio), np.log(ratio)[..., None])
