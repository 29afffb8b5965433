"""A semiparametric mixture of any density."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError, listed
from urnest.models.custom.functions import check_priors, check_truth, leading_arguments, record_class
from urnest.models.custom.likelihood import SUPPORTS, mixture_class
from urnest.models.custom.outputs import CustomFit
from urnest.models.custom.problem import CustomProblem
from urnest.models.mixture.model import MixtureModel
from urnest.priors.distributions import Distribution, Seed
from urnest.priors.prior import Support
from urnest.priors.urns import PolyaUrn
from urnest.results.fit import PriorInForce
from urnest.results.model import Priors, Sampling
from urnest.results.options import fit_options
from urnest.tables.columns import Columns, Table


@dataclass(frozen=True)
class CustomMixture(MixtureModel):
    """Rows with a density f(x | theta, y) that you write, and the law of the latent y left free.

    Args:
        log_density: A function of numbers: a row's columns, then each of ``theta``, then of ``latent``.
        simulator: A function of a random generator and then the same ``theta`` and ``latent``, the latter
            as arrays with an entry for each row. It returns an array for each column.
        theta: The prior on each parameter of interest, by name. Its support is the parameter's.
        latent: The base measure of each entry of y, by name.
        mixing: The urn, without a base.
        gradient: Takes what ``log_density`` does, and returns a tuple of its derivatives in ``theta`` and
            ``latent``. By default they are found by differences, which changes only the speed.
        smooth: Declares whether the density meets C1 of Ishwaran (1998).
        test_power: Declares C3: that a test of theta has errors under exp(-r n^test_power), whatever y is.
    """

    log_density: Callable[..., float]
    simulator: Callable[..., Any] | None = None
    _: KW_ONLY
    theta: Mapping[str, Distribution]
    latent: Mapping[str, Distribution]
    mixing: PolyaUrn | str | None = None
    gradient: Callable[..., tuple[float, ...]] | None = None
    smooth: bool | None = None
    test_power: float | None = None

    title: ClassVar[str] = "Custom mixture"
    fit_class: ClassVar[type[CustomFit]] = CustomFit

    def __post_init__(self) -> None:
        check_priors("theta", self.theta, SUPPORTS)
        check_priors("latent", self.latent, SUPPORTS, learnable=True)
        for name in ("theta", "latent"):
            object.__setattr__(self, name, dict(getattr(self, name)))
        leading_arguments(self.log_density, [*self.theta, *self.latent])
        if self.test_power is not None and not (
            isinstance(self.test_power, Real) and 0 < self.test_power <= 1
        ):
            raise DataError(f"`test_power` is {self.test_power!r}. Give a number above 0 and at most 1.")
        super().__post_init__()

    def _check_base(self) -> None:
        if self.urn.bases:
            raise DataError(f"`mixing` is {self.urn!r}. Leave out its base: `latent` gives that.")

    @property
    def parameters(self) -> dict[str, Support]:
        """The support of each parameter of interest."""
        return {name: prior.support for name, prior in self.theta.items()}

    @property
    def columns(self) -> tuple[str, ...]:
        """The arguments of ``log_density`` that take a row's data."""
        return leading_arguments(self.log_density, [*self.theta, *self.latent])

    @property
    def latent_name(self) -> str:  # type: ignore[override]
        return " and ".join(self.latent)

    @property
    def latent_support(self) -> Support:  # type: ignore[override]
        return next(iter(self.latent.values())).support

    def fit(
        self,
        table: Table,
        *,
        columns: Any = None,
        frequency: Any = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> CustomFit:
        """Fit a table with a row for each unit.

        Args:
            table: A DataFrame, a dict of arrays or a path.
            columns: The columns for the first arguments of ``log_density``, in order or by argument. By
                default they have the arguments' names.
            frequency: A column that says how many times each row counts.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out the rows with a blank in a column in use.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        self.require_exchangeable(frequency=frequency)
        columns = self._column_names(columns)
        options = fit_options(locals())
        read = Columns(table, missing=missing).complete([*columns, frequency], drop_missing=drop_missing)
        variables = {
            "values": (("unit", "column"), np.column_stack([read.numbers(name) for name in columns])),
            "frequency": ("unit", read.frequency(frequency)),
        }
        labels = {"unit": read.index, "column": list(self.columns)}
        data = xr.Dataset(variables, labels, {"options": options, "dropped": read.dropped})
        self.problem(data, self.priors_in_force(data)).check()
        fit = cast(CustomFit, self.sample(data, **sampling))
        fit.problem.probe(fit.surroundings())
        return fit

    def _column_names(self, stated: Any) -> list[Any]:
        if stated is None or (isinstance(stated, Mapping) and stated.keys() <= set(self.columns)):
            return [(stated or {}).get(name, name) for name in self.columns]
        names = [stated] if isinstance(stated, str) else stated
        if isinstance(stated, Mapping) or np.shape(names) != (len(self.columns),):
            raise DataError(f"`columns` is {stated!r}. Give a column for each of {listed(self.columns, 30)}.")
        return list(names)

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        bases = {f"base of {name}": base for name, base in self.latent.items()}
        stated = {name: PriorInForce(prior) for name, prior in {**self.theta, **bases}.items()}
        return stated | {"mixing": PriorInForce(self.urn, self.mixing is None)}

    def problem(self, data: xr.Dataset, priors: Priors) -> CustomProblem:
        sizes = len(self.columns), len(self.theta), len(self.latent)
        kind = record_class(mixture_class, self.log_density, self.gradient, *sizes)
        theta: Any = {name: priors[name].prior for name in self.theta}
        latent: Any = {name: priors[f"base of {name}"].prior for name in self.latent}
        return CustomProblem(kind, data, theta, latent, self.urn.exchangeable)

    def simulate(self, n: int, *, joint: Any = None, seed: Seed = None, **truth: Any) -> pd.DataFrame:
        """A table of ``n`` rows from the simulator.

        Args:
            n: The number of rows.
            joint: All entries of y at once, along (row, entry): numbers, an urn, or a function of
                ``(n, rng)``. By default the model's urn.
            seed: Fixes the result.
            truth: A number for each of ``theta``. An entry of y may be given too, apart from the others: as
                numbers, a distribution, an urn, or a function of ``(n, rng)``.
        """
        check_truth(self.simulator, truth, self.theta, self.latent)
        rng, bases = np.random.default_rng(seed), tuple(self.latent.values())
        drawn = self.draw_latent(n, self.urn.with_base(bases) if joint is None else joint, bases[0], rng)
        if drawn.size != n * len(bases):
            raise DataError(f"`joint` has the shape {drawn.shape}. Give {n} rows of {self.latent_name}.")
        latent = dict(zip(self.latent, drawn.reshape(n, -1).T, strict=True))
        latent |= {name: self.draw_latent(n, truth[name], bases[0], rng) for name in latent if name in truth}
        found = self.simulator(rng, *(truth[name] for name in self.theta), *latent.values())  # type: ignore[misc]
        found = [found[name] for name in self.columns] if isinstance(found, Mapping | pd.DataFrame) else found
        if math.prod(shape := np.shape(found)) != n * len(self.columns) or shape[-1] != n:
            raise DataError(f"`simulator` must return {n} values for each of {listed(self.columns, 30)}.")
        return pd.DataFrame(np.reshape(found, (-1, n)).T, columns=list(self.columns))
