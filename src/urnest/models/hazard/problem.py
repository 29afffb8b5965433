"""Spells, rescaled and put in the engine's terms."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.jit import Floats
from urnest.engine.mixture.compression import Grid
from urnest.engine.mixture.likelihood import Rows
from urnest.models.hazard.likelihood import Effects, Terms, hazards
from urnest.models.hazard.nodes import pooled_spells, single_spells
from urnest.models.hazard.spells import Spells, counted, to_terms
from urnest.models.mixture.problem import Units, cutoff_for
from urnest.priors.distributions import Distribution


class CoefPrior(NamedTuple):
    laws: Floats  # one for each coefficient
    per_shape: bool = False  # whether they describe coef/shape


def covariate_scales(data: xr.Dataset) -> Floats:
    """What a default prior takes as one unit of each covariate: its sd, or its range if it has two values."""
    spells, counts = counted(Spells.of(data), data["frequency"].values, merge=True)
    values, weights = spells.covariates, spells.repeats * counts[spells.owner]
    low, high = values.min(axis=0), values.max(axis=0)
    variance = np.average((values - np.average(values, 0, weights)) ** 2, 0, weights)
    return np.where(((values == low) | (values == high)).all(axis=0), high - low, np.sqrt(variance))


class HazardProblem(ABC):
    """The hazard of a spell is y shape t^(shape - 1) exp(x'coef). Without a prior, the shape is 1.

    If ``centred``, the base describes y where time and the
    covariates are measured from their typical values, so that it follows the data.
    """

    entangled = True

    def __init__(
        self, data: xr.Dataset, shape: Distribution | None, coef_prior: CoefPrior, centred: bool, merge: bool
    ) -> None:
        spells, self.counts = counted(Spells.of(data), data["frequency"].values, merge)
        self.size, self.shaped = float(self.counts.sum()), int(shape is not None)
        self.names = data["covariate"].values
        # Survival to entry is a divisor, and may be small.
        self.cutoff = cutoff_for(self.size) * (1e-3 if spells.entry.any() else 1.0)
        weights = spells.repeats * self.counts[spells.owner]
        events = weights * spells.all_events
        emphasis = events + weights * (0.1 * events.sum() + 1) / weights.sum()
        self._centre(spells, weights, events, emphasis)
        self.spells = self._whitened(spells)
        self.terms, self.events = to_terms(self.spells, self.counts.size, self.log_unit)

        self.origin = np.append(self.log_unit, self.centre @ self.unwhiten)
        exact = weights * spells.events
        log_time = np.log(spells.lower, where=exact > 0, out=np.zeros(exact.size)) - self.log_unit
        self.effects = Effects(
            shaped=self.shaped,
            shape_law=laws.encode(shape or 1.0),
            coef_laws=coef_prior.laws.reshape(-1, 4),
            coef_power=float(not coef_prior.per_shape),
            unwhiten=self.unwhiten,
            origin=self.origin * (not centred),
            events=float(exact.sum()),
            event_sums=np.append((exact * log_time).sum(), np.einsum("i,ij", exact, self.spells.covariates)),
        )
        information = np.append([1.8] * self.shaped, [self.first_shape**2] * self.names.size) * (
            events.sum() + 1
        )
        self.information = 1 + np.bincount(spells.owner, spells.repeats * spells.all_events).max()
        self.scales = information**-0.5
        self.first_timing = self._guess_timing(weights, events)

    def _centre(self, spells: Spells, weights: Floats, events: Floats, emphasis: Floats) -> None:
        """Choose origins and units that leave theta and the locations nearly uncorrelated."""
        self.centre = np.average(spells.covariates, 0, emphasis)
        deviations = spells.covariates - self.centre
        covariance = np.einsum("i,ij,ik", emphasis / emphasis.sum(), deviations, deviations)
        spread = np.sqrt(np.diag(covariance))
        values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
        self.unwhiten = np.ascontiguousarray((vectors / np.sqrt(values)) @ vectors.T / spread[:, None])
        times = np.where(spells.has_gap, (spells.lower + spells.upper) / 2, spells.lower)
        self.first_shape, self.log_unit = 1.0, float(np.log((weights * times).sum() / (events.sum() + 0.5)))
        if self.shaped:
            logs, emphasis = np.log(times[times > 0]), emphasis[times > 0]
            self.log_unit = float(np.average(logs, weights=emphasis))
            variance = np.average((logs - self.log_unit) ** 2, weights=emphasis)
            self.first_shape = float(np.sqrt(1.6 / (variance + 1.6 / (events.sum() + 1))))

    def _whitened(self, spells: Spells) -> Spells:
        return spells._replace(covariates=np.einsum("ij,jk", spells.covariates - self.centre, self.unwhiten))

    def _guess_timing(self, weights: Floats, events: Floats) -> Floats:
        """A few damped steps of Poisson regression, without frailty."""
        covariates, timing = self.spells.covariates, np.zeros(self.names.size)
        lasted = np.where(self.spells.has_gap, self.spells.upper, self.spells.lower)
        exposure = weights * (lasted / np.exp(self.log_unit)) ** min(self.first_shape, 1.0)
        for _ in range(3 if timing.size else 0):
            expected = exposure * np.exp(np.clip(np.einsum("ij,j", covariates, timing), -20, 20))
            residuals = events - expected * events.sum() / expected.sum()
            timing += 0.7 * np.clip(np.einsum("i,ij", residuals, covariates) / (events.sum() + 2), -0.5, 0.5)
        return timing / self.first_shape

    def _rows(self, terms: Terms, events: Floats, counts: Floats) -> Rows:
        return Rows(hazards(self.effects, terms, events), counts, 0)

    def rows(self) -> Rows:
        conditioned = self.events.size > self.counts.size
        return self._rows(
            self.terms, self.events, np.append(self.counts, -self.counts) if conditioned else self.counts
        )

    def start(self, rng: Generator) -> tuple[Floats, Floats]:
        shape = self.first_shape * np.exp(rng.uniform(0.0, 0.4)) if self.shaped else 1.0
        timing = self.first_timing + np.minimum(2 * self.scales[self.shaped :], 0.1) * rng.normal(
            size=self.names.size
        )
        terms, units = self.terms, self.counts.size
        values = np.exp(np.clip(shape * (terms.log_time + timing @ terms.covariates), -200, 200))
        exposure = np.bincount(terms.row, terms.repeats * values, units)[:units]
        events = np.bincount(self.spells.owner, self.spells.repeats * self.spells.all_events)
        # The more a unit says about its frailty, the more atoms it takes to suit them all.
        count = int(min(self.size, 4 + 2 * np.sqrt(events.mean()), 30))
        chances = self.counts * (exposure > 0) * (events + 0.1)
        chosen = rng.choice(units, count, p=chances / chances.sum())
        locations = np.log(exposure[chosen] / (events[chosen] + 0.3)) / shape
        locations += 0.3 * rng.normal(size=count) / (shape * np.sqrt(events[chosen] + 1))
        return np.append([np.log(shape)] * self.shaped, timing), locations[:, None]

    def compress(self, thetas: Floats, fineness: float) -> tuple[Rows, Grid] | None:
        spells, work = self.spells, self.events.size + 3 * self.terms.widths.size
        if work < 200:
            return None
        sharpness = fineness * (np.exp(np.quantile(thetas[:, 0], 0.8)) if self.shaped else 1.0)
        arguments = spells, self.counts, self.log_unit, thetas[:, self.shaped :], sharpness
        if self.shaped and spells.owner.size == self.counts.size and (spells.repeats == 1).all():
            grid, nodes = single_spells(*arguments)
        elif not self.shaped and not spells.has_gap.any():
            grid, nodes = pooled_spells(*arguments)
        else:
            return None
        if 2 * (nodes.lower.size + 3 * nodes.has_gap.sum()) > work:
            return None
        return self._rows(*to_terms(nodes, nodes.lower.size, 0.0), np.zeros(nodes.lower.size)), grid

    def parameters(self, theta: Floats) -> tuple[Floats, Floats]:
        """The shape and the coefficients."""
        shape = np.exp(theta[..., 0]) if self.shaped else np.ones(theta.shape[:-1])
        return shape, shape[..., None] * np.einsum("jk,...k", self.unwhiten, theta[..., self.shaped :])

    def to_theta(self, shape: Floats, coef: Floats) -> Floats:
        """The inverse of ``parameters``."""
        timing = np.einsum("jk,...k", np.linalg.inv(self.unwhiten), coef / shape[..., None])
        return np.concatenate([np.log(shape)[..., None], timing], axis=-1) if self.shaped else timing

    @abstractmethod
    def report(self, theta: Floats) -> xr.Dataset:
        """The parameters under the model's own names."""

    @abstractmethod
    def coordinates(self, posterior: xr.Dataset) -> Floats:
        """The inverse of ``report``."""

    def event_constants(self, spells: Spells) -> Floats:
        """The part of the log density of each spell's exact events that no parameter enters."""
        return -spells.events * np.log(spells.lower, where=spells.events > 0, out=np.zeros(spells.lower.size))

    def natural(self, theta: Floats) -> tuple[Floats, Floats]:
        shape = self.parameters(theta)[0]
        return -shape * (
            self.origin[0] + np.einsum("...j,j", theta[..., self.shaped :], self.origin[1:])
        ), -shape

    def units(self, data: xr.Dataset) -> Units:
        spells, count = self._whitened(Spells.of(data)), data.sizes["unit"]
        terms, events = to_terms(spells, count, self.log_unit)
        log_time = (
            np.log(spells.lower, where=spells.events > 0, out=np.zeros(spells.lower.size)) - self.log_unit
        )
        constants = self.event_constants(spells)

        def own_terms(theta: Floats) -> Floats:
            shape = self.parameters(theta)[0]
            logs = np.log(shape) + shape * (
                log_time + np.einsum("ij,j", spells.covariates, theta[self.shaped :])
            )
            each = spells.repeats * (spells.events * logs + constants)
            return np.bincount(spells.owner, each, count).astype(float)

        rows = np.arange(events.size)
        return Units(self._rows(terms, events, np.zeros(events.size)), rows[:count], rows[count:], own_terms)
