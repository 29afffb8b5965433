"""The outputs that every mixture has."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.random import Generator
from numpy.typing import ArrayLike

from urnest.engine.atoms import Atoms, new_atoms
from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture.units import RowEvaluator, allocate
from urnest.errors import DataError, listed
from urnest.models.mixture.comparison import Loo, loo
from urnest.models.mixture.model import MixtureModel
from urnest.models.mixture.population import Population
from urnest.models.mixture.problem import Distinct
from urnest.models.mixture.problem import Problem as Likelihood
from urnest.models.mixture.wording import cited, mixing_methods
from urnest.priors.parametric import Homogeneous, Parametric
from urnest.results.diagnostics import describe
from urnest.results.fit import Fit
from urnest.results.problems import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from urnest.theory.tail_mass import TailMass

CURVE_DRAWS = 500
_MOST_LOG_LIKELIHOODS = 100_000_000
# A normal posterior this wide, relative to its prior, takes a quarter of its precision from the prior.
_PRIOR_DECIDES = 0.5


class Draw(NamedTuple):
    """One posterior draw. ``theta`` and ``atoms`` are in the engine's coordinates."""

    chosen: tuple[int, int]  # chain and draw
    theta: Floats
    atoms: Atoms
    founders: Integers
    locations: Floats  # as in `Fit.nuisance`


class MixtureFit(Fit):
    """A fitted mixture.

    In ``nuisance``, a draw of the mixing distribution is the ``location`` and ``weight`` of each atom. Where
    the latent value is positive, ``location`` is its logarithm. Unused places have weight 0.
    """

    model: MixtureModel

    @cached_property
    def problem(self) -> Likelihood:
        """The likelihood as the engine saw it."""
        return self.model.problem(self.data, self.priors)

    @property
    def law(self) -> str | None:
        """The name of the parametric mixing law, or None if the law is left free."""
        urn = self.model.urn
        return urn.family if isinstance(urn, Parametric) else "none" if isinstance(urn, Homogeneous) else None

    @property
    def smooth(self) -> bool:
        """Whether the atoms are the nodes of a continuous law."""
        return isinstance(self.model.urn, Parametric)

    @property
    def size(self) -> int:
        """The number of units, frequencies included."""
        return int(self.data["frequency"].values.sum())

    @property
    def draw_count(self) -> int:
        """The number of draws in all the chains."""
        return self.nuisance.sizes["chain"] * self.nuisance.sizes["draw"]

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
        rng = self.generator("latent")
        values = np.empty((draws, self.data.sizes["unit"], *self.nuisance["location"].shape[3:]))
        for place, (draw, labels) in enumerate(self.each_allocation(draws, rng)):
            locations = draw.locations[labels]
            if self.smooth:  # a node stands for its whole cell
                nodes = np.sort(draw.locations)
                locations += (rng.random(labels.size) - 0.5) * np.interp(locations, nodes, np.gradient(nodes))
            values[place] = self.to_latent(locations)
        dims = ("draw", "unit", "entry")[: values.ndim]
        return xr.DataArray(values, {"unit": self.data["unit"].values}, dims, name=self.model.latent_name)

    def clusters(self, draws: int | None = None) -> xr.DataArray:
        """The number of distinct latent values among the units, for some draws or along (chain, draw)."""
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

    def unit_log_likelihoods(self, data: xr.Dataset, count: int) -> Floats:
        """The log likelihood of each unit of ``data`` at ``count`` spaced draws, along (draw, unit)."""
        if not self.model.urn.exchangeable:
            raise DataError(
                f"Under {self.model.urn} a unit has no likelihood apart from the rows before it. "
                "Use a DirichletProcess."
            )
        units = self.problem.units(data)
        evaluator = RowEvaluator(units.rows, self.nuisance.sizes["atom"])
        values = np.empty((count, units.row.size))
        for place, draw in enumerate(self.each_draw(count)):
            logs = evaluator.log_likelihoods(draw.theta, draw.atoms)
            values[place] = logs[units.row] + units.own_terms(draw.theta)
            if units.condition.size:
                values[place] -= logs[units.condition]
        return values

    def log_likelihood(self, draws: int | None = None) -> xr.DataArray:
        """Each unit's log likelihood with its latent value integrated out, along (chain, draw, unit)."""
        chains = self.nuisance.sizes["chain"]
        count = self.draw_count if draws is None else min(-(-draws // chains) * chains, self.draw_count)
        values = self.unit_log_likelihoods(self.data, count).reshape(chains, count // chains, -1)
        coords: Any = {"unit": self.data["unit"].values}
        return xr.DataArray(values, coords, ("chain", "draw", "unit"))

    def tail_mass(self, around: Any, radius: float, *, error: float = 0.1, axes: int = 4) -> TailMass:
        """The log posterior probability that theta lies at least ``radius`` from a point, with its error.

        Args:
            around: The point, by parameter, as in ``{"shape": 1.5, "coef": [0.2, 0]}``, or by the summary's
                row names. Parameters that are left out do not count toward the distance.
            radius: A Euclidean distance, in the units of the summary.
            error: The standard error to aim for. The work is limited, and a smaller goal raises the limit.
            axes: The search sets out both ways along this many of the least certain parameters.
        """
        from urnest.models.mixture.tail import tail_mass

        return tail_mass(self, around, radius, error, axes)

    def loo(self, draws: int | None = None) -> Loo:
        """How well the fit predicts each unit when that is left out. See also ``urnest.compare``."""
        return loo(self, draws)

    def to_datatree(self, *, log_likelihood: bool = False) -> xr.DataTree:
        """The draws and the data, as ArviZ takes them, and on request each unit's log likelihood.

        ArviZ knows no frequencies, so a row's log likelihood is repeated as often as the row counts.
        """
        tree = super().to_datatree()
        if not log_likelihood:
            return tree
        if (cells := self.size * self.draw_count) > _MOST_LOG_LIKELIHOODS:
            raise DataError(
                f"The log likelihood of {self.size:,} units would take {cells * 8 / 1e9:,.1f} GB. "
                "Use fit.loo(), which does not store it, or fit.log_likelihood(draws=200)."
            )
        rows = np.repeat(np.arange(self.data.sizes["unit"]), self.data["frequency"].values.astype(np.int64))
        logs = self.log_likelihood().isel(unit=rows).to_dataset(name="observed")
        tree["log_likelihood"] = logs.assign_coords(
            {dim: tree["nuisance"][dim].values for dim in ("chain", "draw")}
        )
        return tree

    def population(self, count: int = CURVE_DRAWS) -> Population:
        """The law of a new unit's location, for ``count`` spaced draws."""
        if count not in self._populations:
            draws = list(self.each_population(count))
            weights, locations = [draw.atoms.weights for draw in draws], [draw.locations for draw in draws]
            self._populations[count] = Population.of(
                self.spaced_draws(count), weights, locations, self.smooth
            )
        return self._populations[count]

    @cached_property
    def _populations(self) -> dict[int, Population]:
        return {}

    @cached_property
    def reported_population(self) -> Population:
        """The population on the scale that ``latent_label`` names."""
        population = self.population(1000)
        return population.shifted(self.reported_offset(population))

    def latent_range(self) -> tuple[float, float]:
        """Reported locations that enclose nearly all of the population."""
        low, high = self.reported_population.pooled_quantiles([0.02, 0.98])
        margin = max(0.1 * (high - low), 0.3)
        return low - margin, high + margin

    def _round_values(self) -> Floats:
        """Latent values that span the population, with no more digits than their spacing needs."""
        values = self.to_latent(np.linspace(*self.latent_range(), 21))
        places = (2 - np.floor(np.log10(np.gradient(values) * 10))).astype(int)
        return np.array(list(map(np.round, values, places, strict=True)))

    def mixing_distribution(self, at: ArrayLike | None = None) -> pd.DataFrame:
        """The share of the population whose latent value is at most each value, with its 95% interval.

        ``attrs["note"]`` says how much of it the data can tell.
        """
        positive = self.model.latent_support == "positive"
        values = self._round_values() if at is None else numbers("at", at)
        with np.errstate(divide="ignore"):
            shares = self.reported_population.cdf(np.log(values.clip(0)) if positive else values)
        table = pd.DataFrame(describe(shares), pd.Index(values, name=self.model.latent_name)).round(4)
        table.attrs["note"] = self.mixing_note()
        return table

    def unit_index(self, data: xr.Dataset) -> pd.Index:
        """The units' labels, named after the column that they came from."""
        options = data.attrs["options"]
        names = (str(options[name]) for name in ("id", "group", "pair") if options.get(name) is not None)
        return pd.Index(data["unit"].values, name=next(names, "row"), tupleize_cols=False)

    # What follows suits a model whose data are all along ``unit``, and is for others to replace.

    rows_a_unit: float = 1.0  # how much more than one row of the likelihood it costs to evaluate a unit

    @property
    def latent_label(self) -> str:
        """What the tables and plots of latent values show."""
        return self.model.latent_name

    def reported_offset(self, population: Population) -> Floats:
        """What is added to each draw's locations to put them on the scale of ``latent_label``."""
        return np.zeros(len(population.weights))

    def take_units(self, data: xr.Dataset, places: Integers) -> xr.Dataset:
        """The data of these distinct units, in this order."""
        return data.isel(unit=places)

    def kinds(self, data: xr.Dataset) -> Distinct:
        """Units of a kind have the same data."""
        return Distinct(*[np.arange(data.sizes["unit"])] * 2)

    def sufficient_kinds(self, data: xr.Dataset) -> Distinct:
        """Units of a kind say the same about their latent values."""
        return self.kinds(data)

    def outcome(self) -> list[Any]:
        """The arrays that the likelihood is a density of. Fits can be compared if these agree."""
        return [variable.values for variable in self.data.data_vars.values()]

    def mixing_note(self) -> str:
        """How much of the mixing distribution the data can tell."""
        if self.law is not None:
            return "The form of this distribution was assumed, and the band does not allow for other forms."
        return (
            "The data fix only the broad outline of this distribution; its detail and tails follow the prior."
        )

    def _mixing_methods(self) -> str:
        model = self.model
        return mixing_methods(
            model.latent_name, self.law, model.urn.exchangeable, model.latent_support == "positive"
        )

    def references(self) -> list[str]:
        return cited(self.methods())

    def _plots(self, *plots: Callable[..., Figure]) -> dict[str, Callable[[], Figure]]:
        """These plots by name, then the mixing distribution's."""
        from urnest.models.mixture.plots import mixing

        return {plot.__name__: partial(plot, self) for plot in (*plots, *[mixing] * (self.law != "none"))}

    def describe(self) -> dict[str, Any]:
        found = {}
        if (name := self.data.attrs["options"]["frequency"]) is not None:
            found["frequencies"] = f"from {name}"
        if self.data.attrs["dropped"] or self.data.attrs["options"]["drop_missing"]:
            found["rows dropped for blanks"] = self.data.attrs["dropped"]
        return found

    def prior_values(self, name: str) -> Any:
        return self.posterior.get(name) if hasattr(self.model, name) else None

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


def numbers(name: str, values: ArrayLike) -> Floats:
    """An argument that is a number or a list of them."""
    try:
        found = np.atleast_1d(np.asarray(values, float))
    except TypeError, ValueError:
        found = np.zeros(0)
    if found.ndim > 1 or not found.size or not np.isfinite(found).all():
        raise DataError(f"`{name}` is {values!r}. Give a number, or a list of numbers.")
    return found


def _normalised(chances: Floats) -> Floats:
    return chances / chances.sum(axis=1, keepdims=True)
