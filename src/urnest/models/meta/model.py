"""The priors of a meta-analysis, and how it fits and simulates a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Unpack, cast

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats
from urnest.engine.selection.step_chain import check_process
from urnest.errors import DataError
from urnest.models.meta.curves import to_p, to_z
from urnest.models.meta.likelihood import SIGNS, exposed, z_values
from urnest.models.meta.outputs import MetaFit
from urnest.models.meta.reading import read_studies
from urnest.models.meta.sampler import MetaSampler
from urnest.priors.curves import NoSelection, PublicationBias, Steps
from urnest.priors.distributions import Distribution, HalfNormal, Normal, Seed, check_support
from urnest.priors.urns import DirichletProcess
from urnest.results.fit import PriorInForce
from urnest.results.model import Model, Priors, Sampling
from urnest.results.options import fit_options
from urnest.tables.columns import Columns, Table
from urnest.tables.design import Formula

Selection = PublicationBias | Steps | DirichletProcess | NoSelection
_MOST_TRIES = 10_000_000


@dataclass(frozen=True)
class MetaAnalysis(Model):
    """A random-effects meta-analysis, corrected for selection on the p-value.

    An effect is Normal(mean + x'coef, se^2 + tau^2), and is published with a chance w that does not fall
    as the study's z-value rises in the favoured direction.

    Args:
        mean: A normal prior on the mean effect, on the scale of the analysis.
        tau: A prior on the sd of true effects between studies.
        coef: A normal prior on each moderator's coefficient.
        selection: The prior on w: ``PublicationBias()`` by default, ``Steps(cuts)``, ``NoSelection()``, or a
            ``DirichletProcess`` whose base is on the z-value.
    """

    mean: Normal | None = None
    tau: Distribution | None = None
    coef: Normal | None = None
    selection: Selection | None = None

    title: ClassVar[str] = "Meta-analysis"
    fit_class: ClassVar[type[MetaFit]] = MetaFit

    @property
    def selection_prior(self) -> Selection:
        """The stated prior on w or the default one."""
        return self.selection or PublicationBias()

    def __post_init__(self) -> None:
        check_support("mean", self.mean, "real")
        check_support("tau", self.tau, "positive")
        check_support("coef", self.coef, "real")
        if not isinstance(self.selection_prior, Selection):
            raise DataError(
                f"selection is {self.selection!r}. Give PublicationBias(), Steps((0.025,)), a "
                "DirichletProcess or NoSelection()."
            )
        if isinstance(self.selection, DirichletProcess):
            check_process(self.selection)

    def fit(
        self,
        table: Table,
        *,
        effect: Any = None,
        se: Any = None,
        variance: Any = None,
        interval: Sequence[Any] | None = None,
        level: float = 0.95,
        size: Any = None,
        direction: str | None = None,
        moderators: Formula = None,
        exempt: Any = None,
        exempt_value: Any = None,
        label: Any = None,
        scale: str | None = None,
        frequency: Any = None,
        missing: Any = (),
        drop_missing: bool = False,
        **sampling: Unpack[Sampling],
    ) -> MetaFit:
        """Fit a table with a row for each published study.

        Args:
            table: A DataFrame, a dict of arrays or a path.
            effect: The column of estimates.
            se: The column of standard errors, on the scale of the analysis: of a log ratio, or Fisher's z.
            variance: The column of their squares, instead.
            interval: The columns of lower and upper confidence limits, instead, on the scale of ``effect``.
            level: The confidence level of those limits.
            size: For correlations, the column of sample sizes, instead.
            direction: Which significant results were favoured: "positive", "negative" or "two-sided".
            moderators: A formula such as "dose + design", or a list of columns.
            exempt: A column that marks studies published whatever their result, such as registered reports.
            exempt_value: The value of that column that marks them, if it is not 1 or true.
            label: The column that names the studies.
            scale: "ratio" or "correlation" for effects to analyse as logarithms or Fisher's z and report
                back; "log-ratio" or "fisher-z" if they are transformed already.
            frequency: A column that says how many times each row counts.
            missing: Further codes for a blank, such as 99.
            drop_missing: Leave out rows with a blank.
            sampling: ``seed``, ``chains``, ``draws``, ``progress`` and ``executor``.
        """
        options = fit_options(locals())
        return cast(MetaFit, self.sample(read_studies(Columns(table, missing=missing), options), **sampling))

    def priors_in_force(self, data: xr.Dataset) -> Priors:
        effects, errors, counts = (data[name].values for name in ("effect", "se", "frequency"))
        # Very imprecise studies say little about the size of true effects, so they count for less.
        noise = np.quantile(errors, 0.5, weights=counts, method="inverted_cdf")
        weights = counts / (noise**2 + errors**2)
        centre = np.average(effects, weights=weights)
        spread = float(np.sqrt(np.average((effects - centre) ** 2, weights=weights) + noise**2))
        moderated = data.sizes["covariate"] > 0
        defaults = {
            "mean": (
                Normal(0, 1.5 * float(np.hypot(centre, spread))),
                "at the moderators' means" * moderated,
            ),
            # Selection hides part of the spread, so tau may well exceed what is seen.
            "tau": (HalfNormal(1.2 * spread), ""),
            "coef": (Normal(0, spread), "for a change of one sd in a moderator"),
        }
        found = {
            name: PriorInForce(default, True, note)
            if getattr(self, name) is None
            else PriorInForce(getattr(self, name))
            for name, (default, note) in defaults.items()
            if moderated or name != "coef"
        }
        prior = self.selection_prior
        if isinstance(prior, DirichletProcess):
            prior = prior if prior.bases else prior.with_base(Normal(0.5, 2.0))
            if prior.bases[0].support != "real" and z_values(data)[exposed(data)].min() <= 0:
                raise DataError(
                    f"The base {prior.base} gives no chance of publishing a study whose z-value is 0 or "
                    "less. Give a base on all real numbers, such as Normal(0.5, 2)."
                )
        return found | {"selection": PriorInForce(prior, self.selection is None)}

    def sampler(self, data: xr.Dataset, priors: Priors) -> MetaSampler:
        return MetaSampler(data, priors)

    def simulate(
        self,
        n: int,
        *,
        mean: float = 0.2,
        tau: float = 0.2,
        se: Any = (0.1, 0.15, 0.2, 0.3, 0.4),
        weight: Callable[[Floats], Any] | None = None,
        direction: str = "positive",
        seed: Seed = None,
    ) -> pd.DataFrame:
        """A table of ``n`` published studies, with the columns "effect" and "se".

        Args:
            n: The number of published studies.
            mean: The mean of the true effects.
            tau: Their standard deviation.
            se: Standard errors to choose from at random, or a distribution of them.
            weight: The chance of publication, from an array of p-values. They are one-sided unless the
                direction is "two-sided". By default it is 1 for a significant study, and otherwise 0.3.
            direction: "positive", "negative" or "two-sided".
            seed: Fixes the result.
        """
        if direction not in SIGNS:
            raise DataError(f"`direction` is {direction!r}. Choose 'positive', 'negative' or 'two-sided'.")
        rng, sign, kept, batch = np.random.default_rng(seed), SIGNS[direction], np.empty((2, 0)), 4 * n
        while kept.shape[1] < n:
            if batch > max(_MOST_TRIES, 4 * n):
                raise DataError("Under this `weight` next to no study is published. Give larger chances.")
            errors = (
                se.sample(batch, rng)
                if isinstance(se, Distribution)
                else rng.choice(np.atleast_1d(se), batch)
            )
            effects = rng.normal(mean, np.hypot(errors, tau))
            z = sign * effects / errors if sign else np.abs(effects / errors)
            chance = (
                weight(to_p(z, direction)) if weight else np.where(z >= to_z(0.025, "positive"), 1.0, 0.3)
            )
            kept = np.hstack([kept, np.array([effects, errors])[:, rng.random(batch) < chance]])
            batch = 2 * batch
        return pd.DataFrame({"effect": kept[0, :n], "se": kept[1, :n]})
