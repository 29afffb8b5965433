"""The result of fitting a model."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError
from urnest.priors.prior import Prior
from urnest.report.wording import number
from urnest.results.diagnostics import SUMMARY_COLUMNS, convergence_problems, diagnose
from urnest.results.problems import Problem, label_cautions
from urnest.results.sensitivity import sensitivity, sensitivity_cautions
from urnest.results.writing import Target, check_writable, replacing
from urnest.version import VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from urnest.results.model import Model
    from urnest.theory.certificate import Certificate


@dataclass(frozen=True)
class PriorInForce:
    """A prior as a fit used it. A default may apply to rescaled data, which ``note`` then describes."""

    prior: Prior
    default: bool = False
    note: str = ""

    def __str__(self) -> str:
        remarks = ", ".join(remark for remark in ("default" * self.default, self.note) if remark)
        return f"{self.prior} ({remarks})" if remarks else str(self.prior)


@dataclass(frozen=True)
class Run:
    """How the draws were made. ``draws`` is the number asked for, or None under the stopping rule."""

    seed: int
    chains: int
    draws: int | None
    warm_up: int
    thin: int


class Fit:
    """A posterior, with the data and priors that gave it. Each model adds its own outputs in a subclass.

    Attributes:
        model: The model that was fitted.
        data: The data as read.
        priors: The priors in force, by name.
        posterior: Draws of the reported quantities, with dims (chain, draw, ...).
        nuisance: Draws of the unknown distribution and its hyperparameters.
        run: The seed and the length of the run.
        version: The version of urnest that made the fit.
        command: The command line that made it, if one did.
        known_sensitivity: The table of ``sensitivity``, once that has run.
    """

    version: str = VERSION
    command: str | None = None
    known_sensitivity: pd.DataFrame | None = None

    def __init__(
        self,
        model: Model,
        data: xr.Dataset,
        priors: dict[str, PriorInForce],
        posterior: xr.Dataset,
        nuisance: xr.Dataset,
        run: Run,
        diagnostics: pd.DataFrame | None = None,
    ) -> None:
        self.model, self.data, self.priors = model, data, priors
        self.posterior, self.nuisance, self.run = posterior, nuisance, run
        self.diagnostics = diagnose(posterior) if diagnostics is None else diagnostics

    def summary(self) -> pd.DataFrame:
        """A row per scalar: mean, sd, median, the central 95% interval, bulk ESS and R-hat."""
        return self.diagnostics[SUMMARY_COLUMNS].copy()

    @property
    def problems(self) -> list[Problem]:
        """Failures, then cautions, with those of ``sensitivity`` once that has run. Often empty."""
        known = self.known_sensitivity
        return self._problems + ([] if known is None else sensitivity_cautions(known))

    @cached_property
    def _problems(self) -> list[Problem]:
        found = convergence_problems(self.diagnostics, fixed_draws=self.run.draws) + self.cautions()
        found += label_cautions(self.data)
        return sorted(found, key=lambda problem: problem.severity != "failure")

    def to_datatree(self) -> xr.DataTree:
        """The draws and the data, as ArviZ takes them."""
        chains, draws = self.posterior.sizes["chain"], self.posterior.sizes["draw"]
        numbered = {"chain": np.arange(chains), "draw": np.arange(draws)}
        return xr.DataTree.from_dict(
            {
                "posterior": self.posterior.assign_coords(numbered),
                "nuisance": self.nuisance.assign_coords(numbered),
                "observed_data": self.data.drop_attrs(),
            }
        )

    def certificate(self, **truth: Any) -> Certificate:
        """Which consistency theorem covers this fit's priors and design; see ``Model.certify``."""
        return self.model.certify(self, **truth)

    def sensitivity(self, *, progress: bool | None = None) -> pd.DataFrame:
        """How each quantity moves when each prior is given twice and half its spread. It may take refits.

        A row has the ``median``, ``lower`` and ``upper`` under the changed prior, the ``shift`` in posterior
        standard deviations, the interval's relative ``width``, whether the prior ``decided`` the quantity,
        and the ``method``. What a prior decided joins ``problems`` as a caution.
        """
        if self.known_sensitivity is None:
            self.known_sensitivity = sensitivity(self, progress=progress)
        return self.known_sensitivity.copy()

    def plot(self, name: str | None = None, **options: Any) -> Figure:
        """One of the report's plots as a Matplotlib figure; by default the first of ``all_plots``."""
        from urnest.report.figures import draw

        plots = self.all_plots()
        return draw(_named("plot", plots, name or next(iter(plots))), **options)

    def all_plots(self) -> dict[str, Callable[..., Figure]]:
        """The model's own plots, then those that every fit has."""
        from urnest.results.plots import estimates, trace

        own = self.plots()
        return own | {
            each.__name__: partial(each, self) for each in (estimates, trace) if each.__name__ not in own
        }

    def table(self, name: str = "summary") -> pd.DataFrame:
        """One of the report's tables: "summary", "checks", "sensitivity" or one of the model's ``tables``."""
        common = {"summary": self.summary, "checks": self.checks, "sensitivity": self.sensitivity}
        return _named("table", common | self.tables(), name)()

    def export(self, path: Target, table: str | None = None) -> None:
        """Write a table as .csv (by default the summary) or as .xlsx (by default a sheet for each)."""
        from urnest.results.export import export_format, write_table

        names = [table or "summary"]
        if export_format(path) == ".xlsx" and table is None:
            names += [*self.tables(), "checks", *["sensitivity"] * (self.known_sensitivity is not None)]
        write_table({name: self.table(name) for name in names}, path)

    def report(
        self,
        path: Target,
        *,
        title: str | None = None,
        individuals: bool = False,
        sensitivity: bool = True,
        progress: bool | None = None,
    ) -> None:
        """Write one self-contained HTML page.

        Args:
            path: The file to write.
            title: The page's title, by default the model's.
            individuals: Also show the results of single people or groups, with their labels.
            sensitivity: Compute the prior sensitivity, which may take refits.
            progress: Whether refits show a progress bar. By default, only on a terminal.
        """
        from urnest.results.reporting import report

        check_writable(path)
        if sensitivity:
            self.sensitivity(progress=progress)
        text = report(self, title=title, individuals=individuals)
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")

    def save(self, path: Target) -> None:
        """Write a netCDF file for ``urnest.load`` and ArviZ. It holds the data as read, labels included."""
        from urnest.results.storage import save

        save(self, path)

    def _repr_html_(self) -> str:
        from urnest.results.reporting import notebook

        return notebook(self)

    def __str__(self) -> str:
        def block(title: str, lines: list[str]) -> list[str]:
            wrapped = (
                textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ") for line in lines
            )
            return ["", title, *wrapped] if lines else []

        digits = {"ess": "{:.0f}".format, "r_hat": "{:.3f}".format}
        table = self.summary().to_string(
            float_format=partial(number, figures=4), formatters=digits, na_rep="-", max_rows=60
        )
        run = f"{self.run.chains} chains of {self.posterior.sizes['draw']:,} draws, seed {self.run.seed}"
        return "\n".join(
            [
                f"{self.model.title}: {run}",
                *block("Data", [f"{name}: {value}" for name, value in self.describe().items()]),
                *block("Priors", [f"{name}: {prior}" for name, prior in self.priors.items()]),
                *("", "Estimates", textwrap.indent(table, "  ")),
                *block("Notes", self.notes()),
                *block("Certificate", [self.certificate().verdict]),
                *block("Problems", [f"{each.severity}: {each.message}" for each in self.problems]),
            ]
        )

    __repr__ = __str__

    def generator(self, purpose: str) -> np.random.Generator:
        """Randomness for one output. It follows the fit's seed, so the output is the same on every call."""
        return np.random.default_rng([self.run.seed, *purpose.encode()])

    def spaced_draws(self, count: int | None) -> tuple[Any, Any]:
        """The chain and draw indices of ``count`` draws spread evenly over the run, or of all."""
        chains, draws = self.posterior.sizes["chain"], self.posterior.sizes["draw"]
        count = chains * draws if count is None else count
        return np.divmod(np.arange(count) * (chains * draws) // count, draws)

    # What follows is for each model's subclass to supply.

    individual: ClassVar[tuple[str, ...]] = ()  # the tables and plots that identify single units

    def describe(self) -> dict[str, Any]:
        """The data as read, as a few labelled JSON values."""
        return {}

    def cautions(self) -> list[Problem]:
        """What these data cannot tell. It runs at every print, so it must be quick."""
        return []

    def notes(self) -> list[str]:
        """Short lines printed under the estimates. They too must be quick."""
        return []

    def findings(self) -> list[str]:
        """The result in a few plain sentences, to open a report."""
        return []

    def methods(self) -> list[str]:
        """Sentences on the model and its sampler, fit for a paper. The report adds the priors and the run."""
        return []

    def references(self) -> list[str]:
        """The works that ``methods`` cites, in full."""
        return []

    def tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        """The model's own tables by name. Each function's docstring is its caption."""
        return {}

    def plots(self) -> dict[str, Callable[[], Figure]]:
        """The model's own plots by name. Each function's docstring is its caption."""
        return {}

    def checks(self) -> pd.DataFrame:
        """Predictive checks, a row per statistic: ``observed``, ``lower`` and ``upper`` of the replicates."""
        return pd.DataFrame(columns=["observed", "lower", "upper"])

    def prior_values(self, name: str) -> xr.DataArray | xr.Dataset | None:
        """The draws whose entries are each governed by the prior ``name``, on its scale; None if none are.

        For a joint prior, a Dataset with the arguments of its ``log_density`` in order.
        """
        return None


def _named(kind: str, choices: Mapping[str, Callable[..., Any]], name: str) -> Callable[..., Any]:
    if name not in choices:
        raise DataError(f"This fit has no {kind} {name!r}. Choose from {', '.join(map(repr, choices))}.")
    return choices[name]
