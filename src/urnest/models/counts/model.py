"""The Poisson mixture's priors, and how it fits and simulates a table."""

from dataclasses import dataclass
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.models.counts.outputs import CountsFit
from urnest.models.counts.problem import CountsProblem
from urnest.models.counts.reading import read_counts
from urnest.models.hazard.priors import coef_in_force, coef_prior, default_base
from urnest.models.hazard.simulation import draw_covariates
from urnest.models.mixture.model import MixtureModel
from urnest.priors.distributions import LogNormal, Normal, Seed, check_support
from urnest.priors.prior import Support
from urnest.priors.urns import PolyaUrn
from urnest.results.model import Priors, Sampling
from urnest.results.options import fit_options
from urnest.tables.columns import Columns, Table


@dataclass(frozen=True)
class PoissonMixture(MixtureModel):
    """Counts with mean y * exposure * exp(x'coef), and the law of the rate y left free.

    Args:
        coef: A normal prior on each coefficient.
        mixing: The urn that rates are drawn from. Its base is the law of y.
    """

    coef: Normal | None = None
    mixing: PolyaUrn | str | None = None

    title: ClassVar[str] = "Poisson mixture"
    fit_class: ClassVar[type[CountsFit]] = CountsFit
    latent_name: ClassVar[str] = "rate"
    latent_support: ClassVar[Support] = "positive"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support("coef", self.coef, "real")

    def fit(
        self,
        table: Table,
        *,
        count: Any,
        exposure: Any = None,
        covariates: Any = None,
        group: Any = None,
        frequency: Any = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> CountsFit:
        """Fit a table with a row for each count.

        Args:
            table: A DataFrame, a dict of arrays or a path.
            count: The column of counts.
            exposure: The column of times or sizes over which they accrued. By default 1.
            covariates: A formula such as "age + region", or a list of columns.
            group: A column whose rows share a rate.
            frequency: A column that says how many times each row counts.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out the rows with a blank in a column in use.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        self.require_exchangeable(frequency=frequency)
        data = read_counts(Columns(table, missing=missing), fit_options(locals()))
        return cast(CountsFit, self.sample(data, **sampling))

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        note = "relative to the pooled rate, at the typical covariates"
        return coef_in_force(self.coef, data) | self.mixing_in_force(default_base(), note)

    def problem(self, data: xr.Dataset, priors: Priors) -> CountsProblem:
        return CountsProblem(
            data, None, coef_prior(priors, data), priors["base"].default, self.urn.exchangeable
        )

    def simulate(
        self,
        n: int,
        *,
        coef: Any = (),
        rate: Any = None,
        covariates: Any = None,
        exposure: Any = 1.0,
        group_size: int = 1,
        seed: Seed = None,
    ) -> pd.DataFrame:
        """A table of ``count``, ``exposure`` and covariates for ``n`` units, with ``group`` for groups.

        Args:
            n: The number of rates.
            coef: A list, or a mapping by covariate.
            rate: Numbers, a distribution, an urn, or a function of ``(n, rng)``. By default the model's urn
                if it has a base, or else LogNormal(0, 1).
            covariates: A table with a row for each count. By default they are standard normal.
            exposure: A number, or one for each count.
            group_size: The number of counts that share each rate.
            seed: Fixes the result.
        """
        rng = np.random.default_rng(seed)
        rates = np.repeat(self.draw_latent(n, rate, LogNormal(0, 1), rng), group_size)
        table, effects = draw_covariates(rates.size, coef, covariates, rng)
        counts = {"count": rng.poisson(rates * exposure * np.exp(effects)), "exposure": exposure}
        groups = {"group": np.repeat(np.arange(n), group_size)} if group_size > 1 else {}
        return pd.concat([pd.DataFrame(groups | counts), table], axis=1)
