"""The posterior of a meta-analysis."""

from typing import Any, cast

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.jit import Floats
from urnest.engine.runner import Chain, Draws
from urnest.engine.selection.curve_chain import CurveChain, Effort
from urnest.engine.selection.curves import Curves
from urnest.engine.selection.step_chain import StepChain
from urnest.engine.selection.steps import Rows
from urnest.engine.selection.target import Plan, Posterior
from urnest.models.meta.curves import lay_curves
from urnest.models.meta.likelihood import binder, exposed, z_values
from urnest.models.meta.reading import SCALES
from urnest.models.selection.sampler import PER_DRAW, curve_draws
from urnest.priors.distributions import Distribution
from urnest.priors.urns import DirichletProcess
from urnest.results.model import Priors


def origin(data: xr.Dataset, priors: Priors) -> Floats:
    """The covariates at which the prior on the mean applies."""
    return data["centre"].values * priors["mean"].default


def _first_guess(data: xr.Dataset, design: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """The random-effects peak of theta, by a search over tau, and a square root of its covariance."""
    effects, errors, counts = (data[name].values for name in ("effect", "se", "frequency"))
    matrix, linear = np.column_stack([np.ones(len(effects)), design]), np.delete(np.arange(len(priors)), 1)
    means, precisions = priors[linear, 1], priors[linear, 2] ** -2.0

    def regress(log_tau: float) -> tuple[float, Floats, Floats]:
        weights = 1 / (errors**2 + np.exp(2 * log_tau))
        information = (matrix.T * counts * weights) @ matrix + np.diag(precisions)
        coef = np.linalg.solve(information, (counts * weights * effects) @ matrix + precisions * means)
        height = 0.5 * counts @ (np.log(weights) - weights * (effects - matrix @ coef) ** 2)
        return height + laws.log_shape(priors[1], log_tau)[0], coef, information

    log_tau = laws.peak(priors[1])[0]
    for reach in 8.0, 1.0, 0.125:
        log_tau = max(log_tau + reach * np.linspace(-1, 1, 9), key=lambda each: regress(each)[0])
    height, coef, information = regress(log_tau)
    covariance = np.zeros((len(priors), len(priors)))
    covariance[np.ix_(linear, linear)] = np.linalg.inv(information)
    covariance[1, 1] = 1 / max(
        (2 * height - regress(log_tau - 0.1)[0] - regress(log_tau + 0.1)[0]) / 0.01, 1.0
    )
    return np.insert(coef, 1, log_tau), np.linalg.cholesky(covariance).astype(float)


class MetaSampler:
    """Measures covariates from ``origin``, and in their spreads if their prior is a default."""

    def __init__(self, data: xr.Dataset, priors: Priors) -> None:
        self._data, self._prior = data, cast(Any, priors["selection"].prior)
        self._origin = origin(data, priors)
        count = self._origin.size
        self._units = data["spread"].values if count and priors["coef"].default else np.ones(count)
        design = (data["design"].values - self._origin) / self._units
        encoded = np.array(
            [
                laws.encode(cast(Distribution, priors[name].prior))
                for name in ["mean", "tau"] + ["coef"] * count
            ]
        )
        self._z, self._sizes = z_values(data)[exposed(data)], data["frequency"].values[exposed(data)]
        guess = _first_guess(data, design, encoded)
        self._posterior = Posterior(binder(data, design), encoded, self._sizes, Plan(), *guess)
        self._curves: Curves | None
        self._edges: Floats | None
        free = isinstance(self._prior, DirichletProcess)
        self._curves, self._edges = (
            (None, None) if free else lay_curves(self._prior, data.attrs["options"]["direction"])
        )

    def start(self, rng: Generator) -> Chain:
        if self._curves is None or self._edges is None:
            order = np.argsort(self._z)
            rows = Rows(self._z[order], self._z[order], np.append(0.0, self._sizes[order].cumsum()))
            return StepChain(self._posterior, rows, self._prior, rng)
        counts = np.bincount(
            np.searchsorted(self._edges, self._z, "right") - 1, self._sizes, self._edges.size
        )
        # Moving theta costs a tail for every study, and moving the curve alone does not.
        effort = Effort(rounds=2, curve_moves=10, carries=1, theta_moves=3 + self._origin.size, easy=200.0)
        return CurveChain(self._posterior, self._curves, self._edges, counts.astype(float), effort, rng)

    def posterior(self, draws: Draws) -> xr.Dataset:
        theta = draws["theta"]
        coef = theta[..., 2:] / self._units
        mean = theta[..., 0] - coef @ self._origin
        found: dict[str, Any] = {"mean": (PER_DRAW, mean), "tau": (PER_DRAW, np.exp(theta[..., 1]))}
        scale = SCALES[self._data.attrs["options"]["scale"]]
        if coef.size:
            found["coef"] = (*PER_DRAW, "covariate"), coef
            return xr.Dataset(found, {"covariate": self._data["covariate"].values})
        return xr.Dataset(found | ({scale.name: (PER_DRAW, scale.back(mean))} if scale.name else {}))

    def nuisance(self, draws: Draws) -> xr.Dataset:
        return curve_draws(draws, self._prior, self._edges).assign(selected=(PER_DRAW, draws["selected"]))
