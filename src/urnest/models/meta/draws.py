"""What draws of theta and w imply for each study."""

from typing import cast

import numpy as np
from scipy.special import logsumexp

from urnest.engine.jit import Floats
from urnest.engine.selection.target import chances, log_likelihoods
from urnest.models.meta.likelihood import binder, exposed, z_values
from urnest.models.meta.sampler import origin
from urnest.models.selection.staircases import Staircases
from urnest.priors.distributions import Normal
from urnest.results.fit import Fit


class StudyDraws:
    """So many draws, spread evenly over the run."""

    def __init__(self, fit: Fit, count: int) -> None:
        self._fit, data = fit, fit.data
        picked = fit.spaced_draws(count)
        self.mean, self.tau = (fit.posterior[name].values[picked] for name in ("mean", "tau"))
        self.coef = (
            fit.posterior["coef"].values[picked] if "coef" in fit.posterior else np.zeros((self.mean.size, 0))
        )
        self.curves, self.exposed = Staircases.of(fit, picked), exposed(data)
        self.counts = data["frequency"].values[self.exposed]
        self._binding = binder(data, data["design"].values)()

    def means(self, design: Floats) -> Floats:
        """The mean true effect along (draw, row of covariates)."""
        return self.mean[:, None] + self.coef @ design.T

    @property
    def typical(self) -> Floats:
        """The mean true effect at the moderators' means."""
        return self.means(self._fit.data["centre"].values[None])[:, 0]

    def _thetas(self, shift: Floats | float) -> Floats:
        return np.column_stack([self.mean + shift, np.log(self.tau), self.coef])

    def published(self, above: float = -np.inf, shift: Floats | float = 0.0) -> Floats:
        """The chance of publication with a z-value ``above`` a bar, along (draw, exposed study)."""
        thresholds = np.maximum(self.curves.thresholds, above)
        out = np.empty((self.mean.size, self.counts.size))
        room = np.empty(thresholds.shape[1] * self.counts.size)
        jumps = np.ascontiguousarray(self.curves.jumps)
        chances(self._binding.addresses, self._thetas(shift), thresholds, jumps, room, out)
        return out

    def log_likelihood(self) -> Floats:
        """The log density of each study's effect given that it was published, along (draw, study)."""
        data = self._fit.data
        variances = data["se"].values ** 2 + self.tau[:, None] ** 2
        residuals = data["effect"].values - self.means(data["design"].values)
        terms = -0.5 * (np.log(2 * np.pi * variances) + residuals**2 / variances)
        terms[:, self.exposed] += np.log(
            self.curves.total_below(z_values(data)[self.exposed]) / self.published()
        )
        return terms

    def log_bayes_factor(self) -> float:
        """For the fitted prior on the mean against a mean of 0, as the ratio of its densities at 0.

        The posterior density is the average over draws of the density given all else, found on a grid.
        """
        data, prior = self._fit.data, cast(Normal, self._fit.priors["mean"].prior)
        here = self.means(origin(data, self._fit.priors)[None])[:, 0]

        def log_density(shift: Floats) -> Floats:
            out = np.empty(here.size)
            log_likelihoods(self._binding.addresses, self._thetas(shift), out)
            out -= np.log(self.published(shift=shift)) @ self.counts
            return out - 0.5 * ((here + shift - prior.mean) / prior.sd) ** 2

        precisions = (data["frequency"].values / (data["se"].values ** 2 + self.tau[:, None] ** 2)).sum(1)
        step = (precisions + prior.sd**-2) ** -0.5
        area = logsumexp([log_density(step * offset) for offset in range(-10, 11)], axis=0) + np.log(step)
        at_zero = logsumexp(log_density(-here) - area) - np.log(here.size)
        return float(-0.5 * (prior.mean / prior.sd) ** 2 - np.log(prior.sd * np.sqrt(2 * np.pi)) - at_zero)
