"""From a problem and an urn to chains, and from their draws to named arrays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.atoms import new_atoms
from urnest.engine.hyperparameters import learned_slots
from urnest.engine.jit import Floats
from urnest.engine.mixture.chain import MixtureChain
from urnest.engine.mixture.parametric import IntegratedRows, lay_nodes
from urnest.engine.mixture.units import RowEvaluator
from urnest.engine.runner import Draws
from urnest.models.mixture.problem import Problem
from urnest.priors.distributions import Distribution
from urnest.priors.parametric import Parametric
from urnest.priors.urns import PolyaUrn

_PER_DRAW, _PER_ATOM = ("chain", "draw"), ("chain", "draw", "atom")
_MOST_NODES = 1501


@dataclass(frozen=True)
class MixtureSampler:
    problem: Problem
    urn: PolyaUrn
    latent_name: str

    def start(self, rng: Generator) -> MixtureChain:
        return MixtureChain(self.problem, self.urn, rng)

    def posterior(self, draws: Draws) -> xr.Dataset:
        """Where there is no parameter of interest, the mean and sd of the latent values take its place."""
        found = self.problem.report(draws["theta"])
        if draws["theta"].shape[-1]:
            return found
        # The mixing distribution's own moments are at the mercy of atoms that hold no unit.
        weights, values = self._occupancy(draws), self._locations(draws)[..., 0]
        values = np.exp(values) if self.urn.bases[0].support == "positive" else values
        mean = (weights * values).sum(axis=-1)
        sd = np.sqrt((weights * (values - mean[..., None]) ** 2).sum(axis=-1))
        return found.assign(
            {f"{self.latent_name}_mean": (_PER_DRAW, mean), f"{self.latent_name}_sd": (_PER_DRAW, sd)}
        )

    def _occupancy(self, draws: Draws) -> Floats:
        """The expected share of the units at each atom."""
        rows, weights = self.problem.rows(), draws["weights"]
        evaluator, shares = RowEvaluator(rows, weights.shape[-1]), np.zeros_like(weights)
        for index in np.ndindex(weights.shape[:2]):
            count = int(np.count_nonzero(weights[index]))
            atoms = new_atoms(weights[index][:count], draws["locations"][index][:count], count)
            chances = evaluator.chances(np.zeros(0), atoms, draws["founders"][index].copy())
            shares[index][:count] = np.einsum("r,rk", rows.counts / self.problem.size, chances)
        return shares

    def _locations(self, draws: Draws) -> Floats:
        offset, stretch = self.problem.natural(draws["theta"])
        locations = draws["locations"].copy()
        locations[..., 0] = offset[..., None] + stretch[..., None] * locations[..., 0]
        return locations

    def nuisance(self, draws: Draws) -> xr.Dataset:
        locations = self._locations(draws)
        found: dict[str, Any] = {"weight": (_PER_ATOM, draws["weights"])}
        single = locations.shape[-1] == 1
        found["location"] = (_PER_ATOM, locations[..., 0]) if single else ((*_PER_ATOM, "entry"), locations)
        if not self.urn.exchangeable:
            found["founder"] = _PER_ATOM, draws["founders"]
        if isinstance(getattr(self.urn, "concentration", None), Distribution):
            found["concentration"] = _PER_DRAW, draws["concentration"]
        for name, (axis, slot) in learned_slots(self.urn).items():
            found[name] = _PER_DRAW, draws["base"][..., axis, slot]
        return xr.Dataset(found)


class _IntegratedProblem:
    """A problem with a parametric law integrated into its kernel; see ``engine.mixture.parametric``."""

    def __init__(self, inner: Problem, law: Parametric) -> None:
        self.inner, self.gamma, self.spread_law = inner, law.family == "gamma", laws.encode(law.spread)
        self.size, self.cutoff, self.entangled = inner.size, inner.cutoff, inner.entangled
        self.scales = np.append(min(3 / math.sqrt(inner.size), 0.3), inner.scales)
        # The nodes must resolve the sharpest unit's kernel under a law with a spread of 3 or so.
        self.nodes = min(
            2 * math.ceil((30 if self.gamma else 16) * math.sqrt(inner.information)) + 1, _MOST_NODES
        )

    def _wrap(self, rows: Any) -> Any:
        return IntegratedRows(rows, self.gamma, self.spread_law, self.nodes, self.inner.scales.size)

    def rows(self) -> Any:
        return self._wrap(self.inner.rows())

    def start(self, rng: Generator) -> tuple[Floats, Floats]:
        theta, locations = self.inner.start(rng)
        return np.append(rng.uniform(-0.7, 0.2), theta), locations

    def compress(self, thetas: Floats, fineness: float) -> Any:
        compressed = self.inner.compress(thetas[:, 1:], fineness)
        return compressed and (self._wrap(compressed[0]), compressed[1])


@dataclass(frozen=True)
class ParametricSampler(MixtureSampler):
    """Reports the law's nodes as atoms, so that every output treats it as any other mixing distribution."""

    urn: Parametric

    def start(self, rng: Generator) -> MixtureChain:
        return MixtureChain(_IntegratedProblem(self.problem, self.urn), self.urn, rng)

    def _as_atoms(self, draws: Draws) -> Draws:
        law, theta = _IntegratedProblem(self.problem, self.urn), draws["theta"][..., 1:]
        offsets, weights = np.zeros((2, *theta.shape[:2], law.nodes))
        spreads = np.exp(draws["theta"][..., 0]).ravel()
        lay_nodes(law.gamma, spreads, offsets.reshape(-1, law.nodes), weights.reshape(-1, law.nodes))
        locations = draws["locations"] + (offsets / self.problem.natural(theta)[1][..., None])[..., None]
        return draws | {"theta": theta, "weights": weights, "locations": locations}

    def posterior(self, draws: Draws) -> xr.Dataset:
        theta = draws["theta"][..., 1:]
        return self.problem.report(theta) if theta.size else super().posterior(self._as_atoms(draws))

    def nuisance(self, draws: Draws) -> xr.Dataset:
        return (
            super().nuisance(self._as_atoms(draws)).assign(spread=(_PER_DRAW, np.exp(draws["theta"][..., 0])))
        )
