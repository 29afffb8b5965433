"""The outputs that every mixture has."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine.atoms import Atoms, new_atoms
from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture.units import RowEvaluator, allocate
from urnest.errors import DataError
from urnest.models.mixture.model import MixtureModel
from urnest.models.mixture.problem import Problem as Likelihood
from urnest.results.fit import Fit
from urnest.results.problems import Problem, listed

# A normal posterior this wide, relative to its prior, takes a quarter of its precision from the prior.
_PRIOR_DECIDES = 0.5


class Draw(NamedTuple):
    """One posterior draw. ``theta`` and ``atoms`` are in the engine's coordinates."""

    index: tuple[int, int]  # chain and draw
    theta: Floats
    atoms: Atoms
    founders: Integers
    locations: Floats  # as in `Fit.nuisance`


class MixtureFit(Fit):
    """A fitted mixture.

    In ``nuisance``, a draw of the mixing distribution is the ``location`` and ``weight`` of each atom. Where
    the latent value is positive, ``location`` is its logarithm. Places that a draw does not use have weight 0.
    """

    model: MixtureModel

    @cached_property
    def problem(self) -> Likelihood:
        """The likelihood as the engine saw it."""
        return self.model.problem(self.data, self.priors)

    @property
    def law(self) -> str | None:
        """The name of the parametric mixing law, or None if the law is left free."""
        mixing = self.model.mixing  # type: ignore[attr-defined]
        return mixing if isinstance(mixing, str) else None

    @property
    def size(self) -> int:
        """The number of units, frequencies included."""
        return int(self.data["frequency"].values.sum())

    @cached_property
    def _theta(self) -> Floats:
        return self.problem.coordinates(self.posterior)

    def each_draw(self, count: int | None) -> Iterator[Draw]:
        """``count`` draws spread evenly over the run, or all."""
        offsets, stretches = self.problem.natural(self._theta)
        weights, locations = self.nuisance["weight"].values, self.nuisance["location"].values
        founders = self.nuisance["founder"].values if "founder" in self.nuisance else None
        for index in zip(*self.spaced_draws(count), strict=True):
            # Heaviest first, so that a search for a unit's atom ends early.
            used = np.argsort(-weights[index], kind="stable")[: np.count_nonzero(weights[index])]
            atoms = new_atoms(weights[index][used], locations[index][used].reshape(used.size, -1), used.size)
            atoms.locations[:, 0] = (atoms.locations[:, 0] - offsets[index]) / stretches[index]
            first = np.zeros(0, np.int64) if founders is None else founders[index][used].astype(np.int64)
            yield Draw(index, np.ascontiguousarray(self._theta[index]), atoms, first, locations[index][used])

    def each_allocation(self, count: int | None, rng: Generator) -> Iterator[tuple[Draw, Integers]]:
        """Draws, each with an atom drawn for every unit of the data."""
        units = self.problem.units(self.data)
        evaluator = RowEvaluator(units.rows, self.nuisance.sizes["atom"])
        for draw in self.each_draw(count):
            yield draw, allocate(evaluator.chances(draw.theta, draw.atoms, draw.founders), units.row, rng)

    def each_population(self, count: int | None) -> Iterator[Draw]:
        """Draws whose atoms are the law of a new unit's latent value.

        An urn that is not exchangeable has no mixing distribution; the law of Y_1, ..., Y_n stands in.
        """
        if self.model.urn.exchangeable:
            yield from self.each_draw(count)
            return
        for draw, labels in self.each_allocation(count, self.generator("population")):
            draw.atoms.weights[:] = np.bincount(labels, minlength=draw.atoms.count[0]) / labels.size
            yield draw._replace(founders=draw.founders[:0])

    def to_latent(self, locations: Floats) -> Floats:
        """Latent values from locations as ``nuisance`` holds them."""
        return np.exp(locations) if self.model.latent_support == "positive" else locations

    def latent(self, draws: int = 500) -> xr.DataArray:
        """Joint posterior draws of every unit's latent value, along (draw, unit).

        A row with a ``frequency`` gets the value of one of the units that it stands for.
        """
        allocations = self.each_allocation(draws, self.generator("latent"))
        values = np.empty((draws, self.data.sizes["unit"], *self.nuisance["location"].shape[3:]))
        for place, (draw, labels) in enumerate(allocations):
            values[place] = self.to_latent(draw.locations)[labels]
        dims = ("draw", "unit", "entry")[: values.ndim]
        return xr.DataArray(values, {"unit": self.data["unit"].values}, dims, name=self.model.latent_name)

    def clusters(self, draws: int | None = None) -> xr.DataArray:
        """The number of distinct latent values among the units, for ``draws`` draws or along (chain, draw)."""
        units, rng = self.problem.units(self.data), self.generator("clusters")
        evaluator = RowEvaluator(units.rows, self.nuisance.sizes["atom"])
        sizes = np.bincount(units.row, self.data["frequency"].values, units.rows.counts.size).astype(np.int64)
        counts = [
            np.count_nonzero(rng.multinomial(sizes, _normalised(evaluator.chances(*draw[1:4]))).any(axis=0))
            for draw in self.each_draw(draws)
        ]
        if draws is not None:
            return xr.DataArray(counts, dims="draw", name="clusters")
        return xr.DataArray(
            np.reshape(counts, self._theta.shape[:2]), dims=("chain", "draw"), name="clusters"
        )

    def log_likelihood(self, draws: int | None = None) -> xr.DataArray:
        """Each unit's log likelihood with its latent value integrated out, along (chain, draw, unit)."""
        if not self.model.urn.exchangeable:
            raise DataError(
                f"Under {self.model.urn} a unit has no likelihood apart from the rows before it. "
                "Use a DirichletProcess."
            )
        units, chains = self.problem.units(self.data), self.posterior.sizes["chain"]
        evaluator = RowEvaluator(units.rows, self.nuisance.sizes["atom"])
        each = (
            self.posterior.sizes["draw"]
            if draws is None
            else min(-(-draws // chains), self.posterior.sizes["draw"])
        )
        values = np.empty((chains * each, units.row.size))
        for place, draw in enumerate(self.each_draw(chains * each)):
            logs = evaluator.log_likelihoods(draw.theta, draw.atoms)
            values[place] = logs[units.row] + units.own_terms(draw.theta)
            if units.condition.size:
                values[place] -= logs[units.condition]
        coords: Any = {"unit": self.data["unit"].values}
        return xr.DataArray(values.reshape(chains, each, -1), coords, ("chain", "draw", "unit"))

    def describe(self) -> dict[str, Any]:
        found = {}
        if (name := self.data.attrs["options"]["frequency"]) is not None:
            found["frequencies"] = f"from {name}"
        if self.data.attrs["dropped"] or self.data.attrs["options"]["drop_missing"]:
            found["rows dropped for blanks"] = self.data.attrs["dropped"]
        return found

    def prior_values(self, name: str) -> Any:
        return self.posterior.get(name)

    def _prior_cautions(self, name: str, named: Collection[str] = ()) -> list[Problem]:
        """The entries of a vector whose default normal prior the data hardly narrowed, ``named`` aside."""
        if not self.priors[name].default:
            return []
        values, prior = self.prior_values(name), self.priors[name].prior
        wide = values.values.std(axis=(0, 1)) > _PRIOR_DECIDES * prior.sd  # type: ignore[attr-defined]
        labels = [f"{name}[{label}]" for label in values[values.dims[2]].values[wide] if label not in named]
        message = (
            f"The data say little about {listed(labels)}: the posterior is over half as wide as the default "
            "prior, which therefore decided part of it. State a prior that you can defend."
        )
        return [Problem("prior_decided", "caution", message)] if labels else []


def _normalised(chances: Floats) -> Floats:
    return chances / chances.sum(axis=1, keepdims=True)
