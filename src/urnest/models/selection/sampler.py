"""The posterior of a selection model, under any prior on w and any sampling plan."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine.hyperparameters import learned_slots
from urnest.engine.runner import Chain, Draws
from urnest.engine.selection import plans
from urnest.engine.selection.target import Plan
from urnest.priors.distributions import Distribution
from urnest.priors.population import DiscreteUniform
from urnest.priors.prior import Prior, Support
from urnest.priors.urns import DirichletProcess

PER_DRAW = ("chain", "draw")


@dataclass(frozen=True)
class Population:
    """What is known of the population's size: a number, a prior, or nothing."""

    stated: Any
    seen: float
    reaches_one: float

    @property
    def known(self) -> bool:
        return not (self.stated is None or isinstance(self.stated, Prior))

    @property
    def _prior(self) -> plans.SizePrior:
        low, high = (
            (self.stated.low, self.stated.high) if isinstance(self.stated, DiscreteUniform) else (0, np.inf)
        )
        return plans.SizePrior(self.stated.log_density, low, high, self.seen)

    def plan(self) -> Plan:
        if self.known:
            return plans.known_size(self.seen, float(self.stated), self.reaches_one)
        return Plan() if self.stated is None else self._prior.plan()

    def draw(self, selected: Any, first: Generator, second: Generator) -> Draws:
        """What the plan summed out, given v: the size, or the ceiling of w."""
        if self.stated is None:
            return {"population": self.seen + plans.draw_missed(self.seen, selected, first, second)}
        if not self.known:
            return {"population": self._prior.draw(selected, first)}
        if self.reaches_one == 1:
            return {}
        return {
            "ceiling": plans.draw_ceilings(self.seen, float(self.stated), self.reaches_one, selected, first)
        }


class _PlannedChain:
    """A chain that also draws what its plan summed out."""

    def __init__(self, chain: Chain, population: Population, rng: Generator) -> None:
        self._chain, self._population, self._rngs = chain, population, rng.spawn(2)
        self.stages, self.budget = chain.stages, chain.budget

    def advance(self, draws: int, thin: int, tuning: bool) -> Draws:
        kept = self._chain.advance(draws, thin, tuning)
        return kept if tuning else kept | self._population.draw(kept["selected"], *self._rngs)

    def retune(self, draws: Draws) -> None:
        self._chain.retune(draws)


def curve_draws(draws: Draws, prior: Prior, edges: Any) -> xr.Dataset:
    """Draws of w as a ``jump`` at each ``threshold``, with a Dirichlet process's learned parameters."""
    per_step = (*PER_DRAW, "step")
    if not isinstance(prior, DirichletProcess):
        jumps = np.diff(draws["levels"], prepend=0.0).clip(min=0) * np.atleast_3d(draws.get("ceiling", 1.0))
        return xr.Dataset({"threshold": ("step", edges), "jump": (per_step, jumps)})
    found: dict[str, Any] = {name: (per_step, draws[name]) for name in ("threshold", "jump")}
    if isinstance(prior.concentration, Distribution):
        found["concentration"] = PER_DRAW, draws["concentration"]
    found |= {name: (PER_DRAW, draws["base"][..., slot]) for name, (_, slot) in learned_slots(prior).items()}
    return xr.Dataset(found)


@dataclass(frozen=True)
class SelectionSampler:
    new_chain: Callable[[Generator], Chain]
    parameters: dict[str, Support]
    population: Population
    selection: Prior
    edges: Any  # of the cells, unless the thresholds are free

    def start(self, rng: Generator) -> Chain:
        return _PlannedChain(self.new_chain(rng), self.population, rng)

    def posterior(self, draws: Draws) -> xr.Dataset:
        found = {}
        for (name, support), free in zip(
            self.parameters.items(), np.moveaxis(draws["theta"], 2, 0), strict=True
        ):
            found[name] = PER_DRAW, np.exp(free) if support == "positive" else free
        found["selected"] = PER_DRAW, draws["selected"] * draws.get("ceiling", 1.0)
        if "population" in draws:
            found["population"] = PER_DRAW, draws["population"]
        return xr.Dataset(found)

    def nuisance(self, draws: Draws) -> xr.Dataset:
        return curve_draws(draws, self.selection, self.edges)
