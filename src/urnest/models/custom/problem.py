"""A user's mixture in the engine's terms, with a start that assumes nothing about the density."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import logit, softmax

from urnest.engine import laws
from urnest.engine.binding import Binding
from urnest.engine.jit import Floats
from urnest.engine.mixture.compression import Grid
from urnest.engine.mixture.likelihood import LIKELIHOOD, Rows
from urnest.errors import DataError
from urnest.models.custom.coreset import choose_rows, fixed_grid
from urnest.models.custom.functions import call, written
from urnest.models.custom.likelihood import IMPOSSIBLE, SUPPORTS, fill_gradient, fill_kernels
from urnest.models.mixture.problem import Distinct, Units, cutoff_for
from urnest.priors.distributions import Distribution

_CLIMBED_ROWS = 500
_CANDIDATES = 100
_FIRST_ATOMS = 5
_FEWEST_COMPRESSED, _MOST_COMPRESSED = 200, 100_000
_TRIAL_STATES = 30
_REGION = 10.0  # how many of the start's standard errors one choice of rows serves
_choosing = threading.Lock()


def to_free(prior: Distribution, values: Any) -> Any:
    return (
        np.log(values)
        if prior.support == "positive"
        else logit(values)
        if prior.support == "unit"
        else values
    )


def scatter(priors: Sequence[Distribution], count: int, rng: Generator) -> Floats:
    """Rows of free coordinates from the bulk of their priors. A logarithm stays within 5 of its mode."""
    modes, widths = np.array([laws.peak(laws.encode(_typical(prior))) for prior in priors]).T
    widths = np.where([prior.support == "real" for prior in priors], widths, widths.clip(0, 2))
    return modes + widths * rng.normal(size=(count, widths.size)).clip(-2.5, 2.5)


class CustomProblem:
    """``kind`` is a class from ``mixture_class``. Theta and the locations are in free coordinates."""

    entangled = True  # for all that is known

    def __init__(
        self,
        kind: Any,
        data: xr.Dataset,
        theta: Mapping[str, Distribution],
        latent: Mapping[str, Distribution],
        merge: bool,
    ) -> None:
        self._blank = kind(*[None] * len(kind._fields))  # unlike its class, a record can be pickled
        self.theta, self.priors = theta, [*theta.values(), *latent.values()]
        self.names = [*data["column"].values.tolist(), *theta, *latent]
        counted = np.flatnonzero(data["frequency"].values)
        values, self.counts = data["values"].values[counted], data["frequency"].values[counted].astype(float)
        if merge:
            distinct = Distinct.of(values)
            counted, values = counted[distinct.first], values[distinct.first]
            self.counts = np.bincount(distinct.kind, self.counts)
        self.values, self.labels = values, data["unit"].values[counted]
        self.size = float(self.counts.sum())
        self.cutoff = cutoff_for(self.size)
        self._chosen: dict[Any, Any] = {}
        self._laws = np.array([laws.encode(_typical(prior)) for prior in self.priors])
        self._modes, self._widths = np.array([laws.peak(law) for law in self._laws]).T

    def _rows(self, values: Floats, counts: Floats) -> Rows:
        supports = np.array([SUPPORTS.index(prior.support) for prior in self.priors])
        data, working = np.array(values.T, float, order="C"), np.zeros((3, supports.size))
        return Rows(type(self._blank)(data, self._laws[: len(self.theta)], supports, *working), counts, 0)

    def rows(self) -> Rows:
        return self._rows(self.values, self.counts)

    def compress(self, thetas: Floats, fineness: float) -> tuple[Rows, Grid] | None:
        if not _FEWEST_COMPRESSED <= self.counts.size <= _MOST_COMPRESSED:
            return None
        # The choice depends on the key alone, so chains can share it in any order.
        fineness = 1.5 ** max(round(math.log(fineness, 1.5)), 0)
        spacing = _REGION * self.scales * math.sqrt(self.size / min(self.size, _CLIMBED_ROWS))
        key = tuple(np.rint((thetas.mean(axis=0) - self._anchor[0]) / spacing)), fineness
        with _choosing:
            if key not in self._chosen:
                trials = self._trials(self._anchor[0] + spacing * key[0], spacing / 2)
                self._chosen[key] = choose_rows(trials, self.counts, fineness)
        if (chosen := self._chosen[key]) is None:
            return None
        nodes, grid = fixed_grid(*chosen)
        return self._rows(self.values[nodes], np.zeros(nodes.size)), grid

    def _trials(self, theta: Floats, reach: Floats) -> Floats:
        """How each row's log likelihood changes under many moves of the kinds that a chain makes."""
        rng, binding = np.random.default_rng(0), Binding(LIKELIHOOD, self.rows().likelihood)
        anchors, cut = self._anchor[1], theta.size
        jitter = (self._information[cut:] + self._widths[cut:] ** -2) ** -0.5
        table, trials = np.empty((2 * len(anchors), self.counts.size)), []

        def log_mixed(theta: Floats, atoms: Floats) -> Floats:
            fill_kernels(binding.addresses, theta, atoms, table[: len(atoms)])
            top = table[: len(atoms)].max(axis=0)
            return top + np.log(np.exp(table[: len(atoms)] - top).mean(axis=0))

        for _ in range(_TRIAL_STATES):
            atoms = np.tile(anchors, (2, 1))
            atoms += jitter * rng.normal(size=atoms.shape) * rng.random()
            here = theta + reach * rng.uniform(-1, 1, cut)
            logs = log_mixed(here, atoms)
            trials.append(log_mixed(here + self.scales * rng.normal(size=cut), atoms) - logs)
            far = self._modes[cut:] + 1.5 * self._widths[cut:] * rng.normal(size=(3, jitter.size))
            near = atoms[rng.choice(len(atoms), 4)] + 1.5 * jitter * rng.normal(size=(4, jitter.size))
            for atom in np.vstack([far, near]):
                ratios = np.exp((log_mixed(here, atom[None]) - logs).clip(-100, 100))
                trials.append(np.log1p(self.size ** -rng.uniform(0.3, 1) * ratios))
        return np.array(trials).clip(-50, 50)

    @cached_property
    def _anchor(self) -> tuple[Floats, Floats]:
        """A start that is the same for every chain."""
        return self.start(np.random.default_rng(0))

    def _arguments(self, row: int, point: Floats) -> list[float]:
        natural = (laws.from_free(prior, free) for prior, free in zip(self.priors, point, strict=True))
        return [*self.values[row], *natural]

    def probe(self, points: Floats) -> None:
        """Refuse a density that is NaN or infinitely large for some row, at any (theta, location)."""
        density, cut = self._blank.compiled[0], len(self.theta)
        for row, point in enumerate(points):
            call("log_density", density, self.names, self._arguments(row % self.counts.size, point))
        binding, table = Binding(LIKELIHOOD, self.rows().likelihood), np.empty((1, self.counts.size))
        for point in points:
            fill_kernels(binding.addresses, point[:cut].copy(), point[None, cut:].copy(), table)
            # The kernel does not tell these from an honest minus infinity.
            suspects = np.flatnonzero(table[0] == IMPOSSIBLE)
            for row in suspects[:: 1 + suspects.size // 200]:
                arguments = self._arguments(row, point)
                if not (value := call("log_density", density, self.names, arguments)) < np.inf:
                    raise DataError(
                        f"`log_density` returned {value} for row {self.labels[row]}, at "
                        f"{written(self.names, arguments)}. Correct the row or the function, or choose "
                        "priors whose support avoids this. Return -math.inf for what is impossible."
                    )

    def check(self) -> None:
        """Try the user's functions where the priors allow, before any sampling."""
        points = scatter(self.priors, _CANDIDATES, np.random.default_rng(0))
        self.probe(points)
        density, gradient = self._blank.compiled
        for row, point in enumerate(points[:10] if gradient else ()):
            arguments = np.array(self._arguments(row % self.counts.size, point))
            first = arguments.size - point.size
            for place, stated in enumerate(call("gradient", gradient, self.names, arguments), first):
                step = 1e-6 * (abs(arguments[place]) or 1.0) * (np.arange(arguments.size) == place)
                high, low = density(*arguments + step), density(*arguments - step)
                slope, noise = (high - low) / (2 * step[place]), 1e-14 * (1 + abs(high)) / step[place]
                if np.isfinite(slope) and not abs(stated - slope) <= 1e-3 * abs(slope) + noise:
                    raise DataError(
                        f"`gradient` gives {stated:.6g} for {self.names[place]}, but the slope of "
                        f"`log_density` is {slope:.6g} at {written(self.names, arguments)}. "
                        "Correct it, or leave it out."
                    )

    def start(self, rng: Generator) -> tuple[Floats, Floats]:
        """Climb to a finite mixture that fits a sample of the rows; then add atoms for any row left out."""
        chosen, counts = np.arange(self.counts.size), self.counts
        if chosen.size > _CLIMBED_ROWS:
            chosen, counts = rng.choice(chosen, _CLIMBED_ROWS, p=counts / self.size), np.ones(_CLIMBED_ROWS)
        cut, points = len(self.theta), scatter(self.priors, _CANDIDATES, rng)
        binding = Binding(LIKELIHOOD, self._rows(self.values[chosen], counts).likelihood)
        candidates = np.ascontiguousarray(points[:, cut:])
        tables = np.empty((5, len(points), chosen.size))
        thetas = np.vstack([self._modes[:cut], points[: len(tables) - 1, :cut]])
        for theta, table in zip(thetas, tables, strict=True):
            fill_kernels(binding.addresses, theta, candidates, table)
        best = (tables.max(axis=1) @ counts).argmax()
        wanted = rng.choice(chosen.size, min(int(self.size), _FIRST_ATOMS), p=counts / counts.sum())
        # Half way between what suits one row and what suits all, lest an atom collapse onto a row.
        suits = tables[best][:, wanted] + (tables[best] @ counts / counts.sum())[:, None]
        atoms = candidates[suits.argmax(axis=0)] + 0.05 * self._widths[cut:] * rng.normal(
            size=(wanted.size, 1)
        )
        theta, atoms = self._climb(binding, counts, thetas[best], atoms)
        return theta, self._completed(theta, atoms, candidates)

    def _climb(self, binding: Binding, counts: Floats, theta: Floats, atoms: Floats) -> tuple[Floats, Floats]:
        cut, table = theta.size, np.empty((len(atoms), counts.size))
        units = np.append(self._widths[:cut], np.tile(self._widths[cut:], len(atoms))).clip(max=1e3)

        def depth(position: Floats) -> tuple[float, Floats]:
            position, slope = position * units, np.empty(position.size)
            locations, slopes = position[cut:].reshape(atoms.shape), slope[cut:].reshape(atoms.shape)
            height = fill_kernels(binding.addresses, position[:cut], locations, table)
            shares = softmax(table, axis=0)
            height += counts @ (table.max(axis=0) - np.log(shares.max(axis=0))).clip(-1e12)
            fill_gradient(binding.addresses, locations, shares * counts, slope[:cut], slopes)
            # A normal stand-in for the base keeps every location within reach of it.
            standard = (locations - self._modes[cut:]) / self._widths[cut:]
            slopes -= standard / self._widths[cut:]
            return (0.5 * (standard**2).sum() - height) / counts.sum(), -np.nan_to_num(
                slope * units
            ) / counts.sum()

        with np.errstate(all="ignore"):
            first = np.append(theta, atoms) / units
            found = minimize(depth, first, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x * units
        return found[:cut], found[cut:].reshape(atoms.shape)

    def _completed(self, theta: Floats, atoms: Floats, candidates: Floats) -> Floats:
        binding = Binding(LIKELIHOOD, self.rows().likelihood)

        def possible(locations: Floats) -> Any:
            table = np.empty((len(locations), self.counts.size))
            fill_kernels(binding.addresses, theta, locations, table)
            return (table > IMPOSSIBLE).any(axis=0)

        left = ~possible(atoms)
        for candidate in candidates[:, None] if left.any() else ():
            if (found := left & possible(candidate)).any():
                atoms, left = np.vstack([atoms, candidate]), left & ~found
        if left.any():
            row = int(left.argmax())
            raise DataError(
                f"`log_density` is minus infinity for row {self.labels[row]} "
                f"({written(self.names[: self.values.shape[1]], self.values[row])}) wherever it was tried. "
                "Correct the row, or centre the priors on values that make it possible."
            )
        return atoms

    @cached_property
    def _information(self) -> Floats:
        """One unit's mean squared score in each of theta and the location, near a start."""
        theta, atoms = self._anchor
        spaced = slice(None, None, 1 + self.counts.size // _CLIMBED_ROWS)
        values, counts, found = self.values[spaced], self.counts[spaced], []
        binding = Binding(LIKELIHOOD, self._rows(values, counts).likelihood)
        middle, moved = np.empty((2, len(atoms), counts.size))
        fill_kernels(binding.addresses, theta, atoms, middle)
        shares = softmax(middle, axis=0) * counts / counts.sum()
        for step in 1e-6 * np.eye(len(self.priors)):
            fill_kernels(binding.addresses, theta + step[: theta.size], atoms + step[theta.size :], moved)
            found.append(
                (
                    shares * np.where(moved > IMPOSSIBLE, 1e6 * (moved - middle), 0).clip(-1e50, 1e50) ** 2
                ).sum()
            )
        return np.array(found)

    @cached_property
    def scales(self) -> Floats:
        return (self.size * self._information + self._widths**-2)[: len(self.theta)] ** -0.5

    @cached_property
    def information(self) -> float:
        return 1 + 2 * float(self._information[len(self.theta)])

    def report(self, theta: Floats) -> xr.Dataset:
        return xr.Dataset(
            {
                name: (("chain", "draw"), laws.from_free(prior, theta[..., place]))
                for place, (name, prior) in enumerate(self.theta.items())
            }
        )

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        return np.stack(
            [to_free(prior, posterior[name].values) for name, prior in self.theta.items()], axis=-1
        )

    def natural(self, theta: Floats) -> tuple[Floats, Floats]:
        return np.zeros(theta.shape[:-1]), np.ones(theta.shape[:-1])

    def units(self, data: xr.Dataset) -> Units:
        row = np.arange(data.sizes["unit"])
        return Units(
            self._rows(data["values"].values, np.zeros(row.size)), row, row[:0], lambda _: np.zeros(row.size)
        )


def _typical(prior: Distribution) -> Distribution:
    """The distribution with each learned parameter at its prior's mode."""
    if joint := getattr(prior, "mean_sd", None):
        return type(prior)(joint.mean, (joint.rate / joint.shape) ** 0.5)  # type: ignore[call-arg]
    learned: Any = prior.learned
    modes = {
        name: float(laws.from_free(each, laws.peak(laws.encode(each))[0])) for name, each in learned.items()
    }
    return replace(prior, **modes)
