"""What the selection models share: their priors on w, and how they fit and simulate a table."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine import laws
from urnest.engine.jit import Floats
from urnest.engine.selection.curve_chain import CurveChain, Effort
from urnest.engine.selection.curves import new_curves
from urnest.engine.selection.peak import climbed
from urnest.engine.selection.step_chain import StepChain, check_process
from urnest.engine.selection.steps import Rows
from urnest.engine.selection.target import Posterior
from urnest.errors import DataError
from urnest.models.selection.cells import lay_cells, ramp_curves, scaled
from urnest.models.selection.likelihood import FAR, BoundSample, Intervals
from urnest.models.selection.outputs import SelectionFit
from urnest.models.selection.reading import Values, read_values, stated_population
from urnest.models.selection.sampler import Population, SelectionSampler
from urnest.priors.curves import NoSelection, Ramps
from urnest.priors.distributions import Beta, Distribution, Geometric, LogNormal, Normal, Seed, check_support
from urnest.priors.population import PowerLaw
from urnest.priors.prior import Prior, Support
from urnest.priors.urns import DirichletProcess
from urnest.results.fit import PriorInForce
from urnest.results.model import Model, Priors, Sampling
from urnest.results.options import fit_options
from urnest.tables.columns import Columns, Table
from urnest.tables.rounding import interval_bounds

Selection = Ramps | DirichletProcess | NoSelection | None


@dataclass(frozen=True)
class SelectionModel(Model):
    """A family f(x | theta) seen through w. A subclass has a field for each parameter, and ``selection``.

    ``selection`` is the prior on w: ``Ramps()`` by default, a ``DirichletProcess`` for exactly the prior of
    Lee (2001), or ``NoSelection()``.
    """

    fit_class: ClassVar[type[SelectionFit]] = SelectionFit
    parameters: ClassVar[dict[str, Support]]  # each "real" or "positive"
    support: ClassVar[Support]
    log_scale: ClassVar[bool] = False  # whether w is a curve in log x, and 0 is impossible

    @abstractmethod
    def family(self, values: Values) -> Any:
        """A record with the methods of ``likelihood.FAMILY``."""

    @abstractmethod
    def default_priors(self, values: Values) -> dict[str, Distribution]:
        """A prior for each parameter. The search for a starting point begins at their modes."""

    @abstractmethod
    def distribution(self, **parameters: Any) -> Any:
        """The frozen SciPy distribution, for arrays of parameters."""

    @property
    def selection_prior(self) -> Ramps | DirichletProcess | NoSelection:
        """The stated prior on w or the default one. Some of its parts may be left to the data."""
        return self.selection or Ramps()  # type: ignore[attr-defined]

    def __post_init__(self) -> None:
        for name, support in self.parameters.items():
            check_support(name, getattr(self, name), support)
        prior = self.selection_prior
        if not isinstance(prior, Ramps | DirichletProcess | NoSelection):
            raise DataError(f"selection is {prior!r}. Give Ramps(), a DirichletProcess or NoSelection().")
        if isinstance(prior, DirichletProcess):
            check_process(prior)

    def fit(
        self,
        table: Table,
        *,
        value: Any = None,
        population: int | Prior | str | None = None,
        frequency: Any = None,
        resolution: float | None = None,
        rounding: str = "nearest",
        minimum: float | None = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> SelectionFit:
        """Fit the values that were observed.

        Args:
            table: A DataFrame, a dict of arrays or a path.
            value: The column of values. A table with one column needs none.
            population: The number N of values, seen and unseen, or a prior on it such as ``PowerLaw(2)``.
                By default it is unknown: the negative binomial plan, which equals the prior 1/N.
            frequency: A column that says how many times each row counts.
            resolution: The width that values were rounded to; 0 means exact. By default it is recognised.
            rounding: "nearest", "up" or "down".
            minimum: The smallest recordable value. The family is cut off under its rounding interval, and
                ``selected`` and ``population`` count only values from there upward.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out rows with a blank.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        population = repr(population) if isinstance(population, Prior) else population
        options = fit_options(locals())
        data = read_values(Columns(table, missing=missing), options, self.support, zero=not self.log_scale)
        return cast(SelectionFit, self.sample(data, **sampling))

    def theta_in_force(self, values: Values, *, sized: bool) -> Priors:
        """The priors on the family's parameters. ``sized`` says that N is known, or has a proper prior."""
        return {
            name: PriorInForce(getattr(self, name) or default, getattr(self, name) is None)
            for name, default in self.default_priors(values).items()
        }

    def theta_laws(self, priors: Priors) -> Floats:
        """Those priors, as kernels take them."""
        return np.array([laws.encode(cast(Distribution, priors[name].prior)) for name in self.parameters])

    def prior_values(self, name: str, priors: Priors, posterior: xr.Dataset) -> Any:
        """What ``Fit.prior_values`` returns."""
        return posterior.get(name)

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        values, prior = Values.of(data, self.support), self.selection_prior
        note = ""
        if isinstance(prior, Ramps):
            prior = scaled(prior, *values.moments(log=self.log_scale))
            note = "on the scale of the logarithm" * self.log_scale
        elif isinstance(prior, DirichletProcess) and not prior.bases:
            prior, note = prior.with_base(self._default_base(values)), "the base follows the data"
        default = self.selection is None  # type: ignore[attr-defined]
        population = stated_population(data.attrs["options"]["population"])
        if isinstance(prior, NoSelection) and isinstance(population, Prior):
            raise DataError("With NoSelection() every value is seen. Leave out the prior in `population`.")
        sized = not (population is None or isinstance(population, PowerLaw))
        found = self.theta_in_force(values, sized=sized) | {"selection": PriorInForce(prior, default, note)}
        return found | {"population": PriorInForce(population)} if isinstance(population, Prior) else found

    def _default_base(self, values: Values) -> Distribution:
        centre, spread = values.moments(log=self.log_scale)
        if self.support == "count":
            return Geometric(Beta(2.0, 1.0 + centre))
        return (LogNormal if self.log_scale else Normal)(
            Normal(centre, spread), LogNormal(math.log(1.5 * spread), 0.5)
        )

    def bind(self, values: Values, intervals: Intervals | None = None) -> Callable[[], BoundSample]:
        """What binds the likelihood of the values, or of ``intervals`` that stand for them."""
        if intervals is None and values.resolution:
            intervals = Intervals(values.lower, values.upper, values.counts)
        return partial(BoundSample, self.family(values), values.size, values.minimum, intervals)

    def sampler(self, data: xr.Dataset, priors: Priors) -> SelectionSampler:
        values, prior = Values.of(data, self.support), priors["selection"].prior
        stated = priors["population"].prior if "population" in priors else data.attrs["options"]["population"]
        reaches_one = (
            1.0 if isinstance(prior, DirichletProcess) else getattr(prior, "reaches_one", Ramps.reaches_one)
        )
        population = Population(stated_population(stated), values.size, reaches_one)
        if isinstance(prior, NoSelection) and isinstance(population.stated, Prior):
            population = replace(population, stated=None)
        cells = lay_cells(values, self.support, log=self.log_scale) if isinstance(prior, Ramps) else None
        modes, widths = np.array(
            [laws.peak(laws.encode(each)) for each in self.default_priors(values).values()]
        ).T
        bind, sizes = self.bind(values, cells and cells.intervals()), np.array([values.size])
        factor = np.diag(widths) / math.sqrt(values.size)
        posterior = climbed(Posterior(bind, self.theta_laws(priors), sizes, population.plan(), modes, factor))
        edges = cells.edges if cells else np.array([-FAR])
        if isinstance(prior, DirichletProcess):
            if prior.bases[0].support != "real" and values.upper[0] <= 0 and self.support != "count":
                raise DataError(
                    f"The base {prior.base} gives no chance of seeing the value {values.values[0]:g} in "
                    f"column {data.attrs['column']!r}. Give a base on all real numbers, such as Normal(0, "
                    "2)."
                )
            rows = Rows(values.lower, values.upper, np.append(0.0, values.counts.cumsum()))
            chain: Any = partial(StepChain, posterior, rows, prior)
        elif cells and isinstance(prior, Ramps):
            chain = partial(
                CurveChain, posterior, ramp_curves(prior, cells.bounds), edges, cells.counts, Effort()
            )
        else:
            chain = partial(
                CurveChain, posterior, new_curves(1.0, [], np.arange(2.0)), edges, sizes, Effort(1)
            )
        return SelectionSampler(chain, self.parameters, population, prior, edges)

    def exceeded(self, law: Any, least: float, shares: Floats) -> Floats:
        """The values that these shares exceed, of a population cut off under ``least``."""
        return law.isf(shares * law.sf(least))

    def simulate(
        self,
        population: int,
        *,
        weight: Callable[[Floats], Any] | None = None,
        resolution: float = 0.0,
        rounding: str = "nearest",
        minimum: float | None = None,
        seed: Seed = None,
        **parameters: float,
    ) -> pd.DataFrame:
        """A table of the values selected from a population, in the column "value".

        Args:
            population: The number of values before selection, from ``minimum`` upward.
            weight: The function w, from an array of values to their chances. By default, a normal cdf that
                rises across the middle half of the population.
            resolution: The width to round the selected values to.
            rounding: "nearest", "up" or "down".
            minimum: The smallest recordable value.
            seed: Fixes the result.
            parameters: The family's parameters by name. By default a real one is 0 and a positive one 1.
        """
        if unknown := parameters.keys() - self.parameters.keys():
            raise DataError(
                f"There is no parameter {min(unknown)}. Choose from {', '.join(self.parameters)}."
            )
        rng = np.random.default_rng(seed)
        usual = {name: float(support == "positive") for name, support in self.parameters.items()}
        law = self.distribution(**usual | parameters)
        below = -interval_bounds(np.zeros(()), resolution, rounding)[0]
        least = -math.inf if minimum is None else minimum - (0.5 if self.support == "count" else float(below))
        if weight is None:
            high, middle, low = self.exceeded(law, least, np.array([0.25, 0.5, 0.75]))
            weight = Normal(middle, max(high - low, 1e-300) / 2).scipy.cdf
        if minimum is None:
            values = law.rvs(population, random_state=rng)
        else:
            values = self.exceeded(law, least, 1 - rng.random(population))
        values = values[rng.random(population) < weight(values)]
        if resolution:
            values = np.round(np.floor((values + below) / resolution) * resolution, 12)
        return pd.DataFrame({"value": values.astype(int if self.support == "count" else float)})
