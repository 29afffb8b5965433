"""A study's plots. Each function's docstring is its caption."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from urnest.report.figures import BLUE, COLOURS, GREY, new_figure, short

if TYPE_CHECKING:
    from urnest.lab.results import Results


def _by_size(results: Results, column: str, label: str, reference: float | None) -> tuple[Figure, Any]:
    figure, axes = new_figure()
    groups = results.summary().groupby("parameter", sort=False)
    many = len(groups) > len(COLOURS)
    for place, (name, rows) in enumerate(groups):
        style = {"color": BLUE, "alpha": 0.3} if many else {"label": short(name)}
        errors = 2 * rows[f"{column}_se"] if f"{column}_se" in rows and not many else None
        axes.errorbar(rows["n"] * (1 if many else 1.02**place), rows[column], errors, marker="o", **style)
    if reference is not None:
        axes.axhline(reference, color=GREY, linestyle="--")
    axes.set(xscale="log", xlabel="n", ylabel=label)
    if len(groups) and not many:
        axes.legend()
    return figure, axes


def coverage(results: Results) -> Figure:
    """How often the 95% interval holds the truth, with two standard errors."""
    figure, axes = _by_size(results, "coverage", "Coverage of the 95% interval", 0.95)
    axes.set_ylim(max(axes.get_ylim()[0], -0.01), 1.01)
    return figure


def width(results: Results) -> Figure:
    """The mean width of the 95% interval. At the parametric rate it halves when n is multiplied by 4."""
    figure, axes = _by_size(results, "width", "Mean width of the 95% interval", None)
    axes.set_yscale("log")
    return figure


def bias(results: Results) -> Figure:
    """The mean error of the posterior median, with two standard errors."""
    return _by_size(results, "bias", "Bias of the posterior median", 0.0)[0]


def ranks(results: Results) -> Figure:
    """The distribution of the truth's rank among the draws, less the uniform, over all sizes.

    If the truth is drawn from the prior, a curve should stay in the band, which holds 95% of uniform samples.
    """
    figure, axes = new_figure()
    groups = results.estimates.dropna(subset="rank").groupby("parameter", sort=False)
    levels = np.linspace(0, 1, 201)
    many = len(groups) > len(COLOURS)
    for name, rows in groups:
        excess = np.searchsorted(np.sort(rows["rank"]), levels, "right") / len(rows) - levels
        axes.plot(levels, excess, **({"color": BLUE, "alpha": 0.3} if many else {"label": short(name)}))
    reach = stats.kstwo.isf(0.05, len(results.measures))
    axes.axhspan(-reach, reach, color=GREY, alpha=0.2, linewidth=0)
    axes.set(xlabel="Share of the draws under the truth", ylabel="Empirical cdf less the uniform")
    if len(groups) and not many:
        axes.legend()
    return figure


def tail_mass(results: Results) -> Figure:
    """Each replicate's log tail mass, and their median, against the theorem's delta_n, or n if there is none.

    The theorem says that they end up under some falling straight line.
    """
    figure, axes = new_figure()
    rows = results.measures
    across = "delta_n" if rows["delta_n"].notna().all() else "n"
    axes.plot(rows[across], rows["log_tail_mass"], "o", color=BLUE, alpha=0.3)
    medians = rows.groupby("n")[["delta_n", "log_tail_mass"]].median().reset_index()
    axes.plot(medians[across], medians["log_tail_mass"], color=BLUE)
    axes.set(xlabel="δₙ" if across == "delta_n" else "n", ylabel="Log posterior mass beyond the radius")
    return figure
