"""The paired model's priors, and how it fits and simulates a table."""

from dataclasses import dataclass
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine import laws
from urnest.models.hazard.priors import default_base
from urnest.models.hazard.problem import CoefPrior
from urnest.models.hazard.reading import stated_resolution
from urnest.models.hazard.simulation import record
from urnest.models.mixture.model import MixtureModel, in_force
from urnest.models.paired.outputs import PairedFit
from urnest.models.paired.problem import PairedProblem
from urnest.models.paired.reading import read_pairs
from urnest.priors.distributions import Distribution, LogNormal, Seed, check_support
from urnest.priors.prior import Support
from urnest.priors.urns import PolyaUrn
from urnest.results.model import Priors, Sampling
from urnest.results.options import fit_options
from urnest.tables.columns import Columns, Table


@dataclass(frozen=True)
class PairedExponential(MixtureModel):
    """Pairs of exponential durations with rates y and ratio * y, and the law of y left free.

    Args:
        ratio: The prior on the second member's hazard over the first's.
        mixing: The urn that the pairs' rates are drawn from. Its base is the law of y.
    """

    ratio: Distribution | None = None
    mixing: PolyaUrn | str | None = None

    title: ClassVar[str] = "Paired exponential model"
    fit_class: ClassVar[type[PairedFit]] = PairedFit
    latent_name: ClassVar[str] = "rate"
    latent_support: ClassVar[Support] = "positive"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support("ratio", self.ratio, "positive")

    def fit(
        self,
        table: Table,
        *,
        first: Any = None,
        second: Any = None,
        first_event: Any = None,
        second_event: Any = None,
        pair: Any = None,
        arm: Any = None,
        time: Any = None,
        event: Any = None,
        reference: Any = None,
        event_value: Any = None,
        resolution: Any = None,
        rounding: str = "up",
        frequency: Any = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> PairedFit:
        """Fit a wide table, with a row for each pair, or a long one, with a row for each member.

        Args:
            table: A DataFrame, a dict of arrays or a path.
            first: Wide: the column of the first members' durations.
            second: Wide: the column of the second members'.
            first_event: Wide: the column that is 1 for an event and 0 if censored. By default all are events.
            second_event: Wide: the same for the second members.
            pair: Long: the column that names the pairs.
            arm: Long: the column with two values that tells the members apart.
            time: Long: the column of durations.
            event: Long: the column of events.
            reference: Long: the arm that counts as first. By default the first in sorted order.
            event_value: The value that means an event, if it is not 1.
            resolution: The width that times were rounded to; 0 means exact. By default it is recognised.
            rounding: "up", "nearest" or "down".
            frequency: A column that says how many times each pair counts.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out the pairs with a blank in a column in use.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        self.require_exchangeable(frequency=frequency)
        resolution = stated_resolution(resolution)
        data = read_pairs(Columns(table, missing=missing), fit_options(locals()))
        return cast(PairedFit, self.sample(data, **sampling))

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        mixing = self.mixing_in_force(default_base(), "relative to the pooled rate")
        return {"ratio": in_force(self.ratio, LogNormal(0.0, 2.5))} | mixing

    def problem(self, data: xr.Dataset, priors: Priors) -> PairedProblem:
        law = laws.encode(cast(Distribution, priors["ratio"].prior))
        return PairedProblem(data, None, CoefPrior(law), priors["base"].default, self.urn.exchangeable)

    def simulate(
        self,
        n: int,
        *,
        ratio: float = 2.0,
        rate: Any = None,
        censoring: Any = None,
        resolution: float = 0.0,
        seed: Seed = None,
    ) -> pd.DataFrame:
        """A wide table of ``first``, ``second``, ``first_event`` and ``second_event`` for ``n`` pairs.

        Args:
            n: The number of pairs.
            ratio: The second member's hazard over the first's.
            rate: The first members' rates: numbers, a distribution, an urn, or a function of ``(n, rng)``.
                By default the model's urn if it has a base, or else LogNormal(0, 1).
            censoring: When follow-up ends: a number or a distribution.
            resolution: The width that times are rounded up to.
            seed: Fixes the result.
        """
        rng = np.random.default_rng(seed)
        rates = np.outer([1.0, ratio], self.draw_latent(n, rate, LogNormal(0, 1), rng))
        times, events = record(rng.exponential(1 / rates), censoring, resolution, rng)
        return pd.DataFrame(
            {"first": times[0], "second": times[1], "first_event": events[0], "second_event": events[1]}
        )
