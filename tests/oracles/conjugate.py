"""A model with a known posterior: each label's value is Normal(mean[label], se), with a normal prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

import urnest as un
from urnest.results.fit import PriorInForce
from urnest.results.model import Model


def exact(value, se, prior):
    """The posterior's mean and sd."""
    precision = se**-2.0 + prior.sd**-2.0
    return (value / se**2 + prior.mean / prior.sd**2) / precision, precision**-0.5


@dataclass
class IndependentDraws:
    rng: Any
    mean: Any
    sd: Any
    stages, budget = (), 10_000

    def advance(self, draws, thin, tuning):
        return {"mean": self.rng.normal(self.mean, self.sd, (draws * thin, len(self.mean)))[::thin]}


@dataclass
class Sampler:
    data: xr.Dataset
    prior: Any

    def start(self, rng):
        return IndependentDraws(rng, *exact(self.data["value"].values, self.data.attrs["se"], self.prior))

    def posterior(self, draws):
        return xr.Dataset({"mean": (("chain", "draw", "group"), draws["mean"])}, self.data.coords)

    def nuisance(self, draws):
        return xr.Dataset()


class MeansFit(un.Fit):
    def prior_values(self, name):
        return self.posterior["mean"]


@dataclass(frozen=True)
class Means(Model):
    mean: Any
    title, fit_class = "Normal means", MeansFit

    def priors_in_force(self, data):
        return {"mean": PriorInForce(self.mean)}

    def sampler(self, data, priors):
        return Sampler(data, priors["mean"].prior)

    def fit(self, labels, value, se, **sampling):
        values = np.full(len(labels), float(value))
        data = xr.Dataset({"value": ("group", values)}, {"group": labels}, {"se": se})
        return self.sample(data, **{"seed": 1} | sampling)
