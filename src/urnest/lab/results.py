"""A study's tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from urnest.errors import DataError, listed
from urnest.lab.replicate import Record
from urnest.results.writing import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ESTIMATES = ["parameter", "truth", "mean", "sd", "median", "lower", "upper", "rank", "ess", "r_hat"]


class Results:
    """What a study found. Fits that did not converge stay in every table, and are counted.

    Attributes:
        estimates: A row for each size, replicate and parameter: the truth, the fit's summary, and the
            ``rank``, which is the share of draws under the truth.
        measures: A row for each size and replicate: its ``seed``, whether it ``converged``, any tail mass
            with its error and the theorem's ``delta_n``, and the numbers from ``measure``.
        failures: A row for each replicate that gave no fit, with the reason.
    """

    def __init__(self, records: Sequence[Record]) -> None:
        done = [record for record in records if "failure" not in record]
        rows = [
            (record["n"], record["replicate"], *row)
            for record in done
            for row in zip(*(record["estimates"][name] for name in _ESTIMATES), strict=True)
        ]
        self.estimates = pd.DataFrame(rows, columns=["n", "replicate", *_ESTIMATES])
        self.estimates["rank"] = self.estimates["rank"].where(self.estimates["truth"].notna())
        heading = ["n", "replicate", "seed"]
        self.measures = pd.DataFrame(
            [{name: record[name] for name in [*heading, "converged"]} | record["measures"] for record in done]
        )
        failed = [record for record in records if "failure" in record]
        self.failures = pd.DataFrame(failed, columns=[*heading, "failure"])

    def summary(self) -> pd.DataFrame:
        """A row for each parameter with a stated truth, at each size.

        ``coverage`` and the mean ``width`` are those of the central 95% interval; ``bias`` and ``rmse`` those
        of the posterior median. A column ending in ``_se`` is a Monte Carlo standard error.
        """
        rows = self.estimates.dropna(subset="truth").merge(self.measures[["n", "replicate", "converged"]])
        rows = rows.assign(
            covered=(rows["lower"] <= rows["truth"]) & (rows["truth"] <= rows["upper"]),
            width=rows["upper"] - rows["lower"],
            error=rows["median"] - rows["truth"],
            square=(rows["median"] - rows["truth"]) ** 2,
            unconverged=~rows["converged"],
        )
        groups = rows.groupby(
            [pd.Categorical(rows["parameter"], rows["parameter"].unique()), "n"], observed=True
        )
        fits, coverage = groups.size(), groups["covered"].mean()
        # Two successes and two failures are added, so that a coverage of 1 still has an error.
        smoothed = (coverage * fits + 2) / (fits + 4)
        columns = {
            "fits": fits,
            "unconverged": groups["unconverged"].sum(),
            "coverage": coverage,
            "coverage_se": np.sqrt(smoothed * (1 - smoothed) / (fits + 4)),
            "width": groups["width"].mean(),
            "bias": groups["error"].mean(),
            "bias_se": groups["error"].sem(),
            "rmse": np.sqrt(groups["square"].mean()),
        }
        table = pd.DataFrame(columns).rename_axis(["parameter", "n"]).reset_index().astype({"parameter": str})
        table.insert(3, "failed", [int((self.failures["n"] == size).sum()) for size in table["n"]])
        return table

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name."""
        others = {name: getattr(self, name) for name in ("estimates", "measures", "failures")}
        return {"summary": self.summary()} | others

    def export(self, path: Target, table: str | None = None) -> None:
        """Write a table as .csv (by default the summary) or as .xlsx (by default a sheet for each)."""
        from urnest.results.export import export_format, write_table

        tables = self.tables()
        if table not in (None, *tables):
            raise DataError(f"A study has no table {table!r}. Choose from {listed(tables)}.")
        names = tables if table is None and export_format(path) == ".xlsx" else [table or "summary"]
        write_table({name: tables[name].set_index(tables[name].columns[0]) for name in names}, path)

    @property
    def plots(self) -> list[str]:
        """The names that ``plot`` takes."""
        return ["coverage", "width", "bias", "ranks", *["tail_mass"] * ("log_tail_mass" in self.measures)]

    def plot(self, name: str = "coverage") -> Figure:
        """One of ``plots``, as a Matplotlib figure."""
        from urnest.lab import plots
        from urnest.report.figures import draw

        if name not in self.plots:
            raise DataError(f"This study has no plot {name!r}. Choose from {listed(self.plots)}.")
        return draw(getattr(plots, name), results=self)

    def __str__(self) -> str:
        summary = self.summary()
        lines = [f"{len(self.measures):,} fits, {len(self.failures):,} failed"]
        tables = [summary] if len(summary) else []
        if self.measures.shape[1] > 4:
            lines[0] += "; the last table has medians"
            tables.append(
                self.measures.drop(columns=["replicate", "seed", "converged"])
                .groupby("n")
                .median()
                .reset_index()
            )
        for table in tables:
            lines += ["", table.to_string(index=False, float_format="{:.4g}".format, na_rep="-", max_rows=60)]
        for size, number, _, reason in self.failures.head().itertuples(index=False):
            lines += ["", f"Replicate {number} at n = {size:,} failed. {reason}"]
        return "\n".join(lines)

    __repr__ = __str__
