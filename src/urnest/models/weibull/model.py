"""The Weibull model's priors, and how it fits and simulates a table."""

from dataclasses import dataclass
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.models.hazard.priors import CENTRED, coef_in_force, coef_prior, default_base
from urnest.models.hazard.reading import stated_resolution
from urnest.models.hazard.simulation import draw_covariates, record
from urnest.models.hazard.spells import Spells
from urnest.models.mixture.model import MixtureModel, in_force
from urnest.models.weibull.outputs import WeibullFit
from urnest.models.weibull.problem import WeibullProblem
from urnest.models.weibull.reading import read_spells
from urnest.priors.distributions import Distribution, Gamma, LogNormal, Normal, Seed, check_support
from urnest.priors.prior import Support
from urnest.priors.urns import DirichletProcess, PolyaUrn
from urnest.results.model import Priors, Sampling
from urnest.results.options import fit_options
from urnest.tables.columns import Columns, Table


@dataclass(frozen=True)
class Weibull(MixtureModel):
    """Durations with hazard y * shape * t^(shape - 1) * exp(x'coef), and the law of the frailty y left free.

    Args:
        shape: The prior on the shape.
        coef: A normal prior on each coefficient.
        mixing: The urn that frailties are drawn from. Its base is the law of y.
    """

    shape: Distribution | None = None
    coef: Normal | None = None
    mixing: PolyaUrn | str | None = None

    title: ClassVar[str] = "Weibull model"
    fit_class: ClassVar[type[WeibullFit]] = WeibullFit
    latent_name: ClassVar[str] = "frailty"
    latent_support: ClassVar[Support] = "positive"
    # Single spells bound the shape only from below, so the prior must leave room both for a frailty with a
    # point or two and for a smooth, wide one. These were chosen for coverage; see benchmarks/coverage.py.
    default_urn: ClassVar[PolyaUrn] = DirichletProcess(Gamma(0.4, 0.6))
    default_spread: ClassVar[LogNormal] = LogNormal(0.3, 0.5)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support("shape", self.shape, "positive")
        check_support("coef", self.coef, "real")

    def fit(
        self,
        table: Table,
        *,
        time: Any,
        event: Any = None,
        event_value: Any = None,
        covariates: Any = None,
        entry: Any = None,
        group: Any = None,
        resolution: Any = None,
        rounding: str = "up",
        frequency: Any = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> WeibullFit:
        """Fit a table with a row for each spell.

        Args:
            table: A DataFrame, a dict of arrays or a path.
            time: The column of durations, or a pair of columns that bound each one. A blank end is open.
            event: The column that is 1 for an event and 0 for a censored spell. By default all are events.
            event_value: The value of ``event`` that means an event, if it is coded otherwise.
            covariates: A formula such as "age + region", or a list of columns.
            entry: The column of times at which spells came under observation.
            group: A column whose rows share a frailty.
            resolution: The width that times were rounded to; 0 means exact. By default it is recognised.
            rounding: "up", "nearest" or "down".
            frequency: A column that says how many times each row counts.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out the rows with a blank in a column in use.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        self.require_exchangeable(frequency=frequency, entry=entry)
        resolution = stated_resolution(resolution)
        data = read_spells(Columns(table, missing=missing), fit_options(locals()))
        return cast(WeibullFit, self.sample(data, **sampling))

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        spells = Spells.of(data)
        weights = spells.repeats * data["frequency"].values[spells.owner]
        share = ((weights * spells.all_events).sum() + 0.5) / (weights.sum() + 0.5)
        mixing = self.mixing_in_force(default_base(float(np.log(share)), self.default_spread), CENTRED)
        return (
            {"shape": in_force(self.shape, LogNormal(0.0, 1.0))}
            | coef_in_force(self.coef, data, "on coef/shape, ")
            | mixing
        )

    def problem(self, data: xr.Dataset, priors: Priors) -> WeibullProblem:
        shape = cast(Distribution, priors["shape"].prior)
        return WeibullProblem(
            data, shape, coef_prior(priors, data), priors["base"].default, self.urn.exchangeable
        )

    def simulate(
        self,
        n: int,
        *,
        shape: float = 1.5,
        coef: Any = (),
        frailty: Any = None,
        covariates: Any = None,
        censoring: Any = None,
        resolution: float = 0.0,
        group_size: int = 1,
        seed: Seed = None,
    ) -> pd.DataFrame:
        """A table of ``time``, ``event`` and covariates for ``n`` units, with ``group`` if they are groups.

        Args:
            n: The number of frailties.
            shape: The Weibull shape.
            coef: A list, or a mapping by covariate.
            frailty: Numbers, a distribution, an urn, or a function of ``(n, rng)``. By default the model's
                urn if it has a base, or else LogNormal(0, 1).
            covariates: A table with a row for each spell. By default they are standard normal.
            censoring: When follow-up ends: numbers or a distribution.
            resolution: The width that times are rounded up to.
            group_size: The number of spells that share each frailty.
            seed: Fixes the result.
        """
        rng = np.random.default_rng(seed)
        rates = np.repeat(self.draw_latent(n, frailty, LogNormal(0, 1), rng), group_size)
        table, effects = draw_covariates(rates.size, coef, covariates, rng)
        times = (rng.exponential(size=rates.size) / (rates * np.exp(effects))) ** (1 / shape)
        time, event = record(times, censoring, resolution, rng)
        groups = {"group": np.repeat(np.arange(n), group_size)} if group_size > 1 else {}
        return pd.concat([pd.DataFrame(groups | {"time": time, "event": event}), table], axis=1)
