"""The Weibull model's own plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from urnest.models.hazard.plots import time_label
from urnest.report.figures import GREY, RED, band, intervals, new_figure, rows_height, short

if TYPE_CHECKING:
    from urnest.models.weibull.outputs import WeibullFit

_MOST_GROUPS = 2000


def hazard(fit: WeibullFit) -> Figure:
    """The hazard of the population at the average covariates, with its 95% band. It falls behind the hazard
    of any one unit, such as the dashed one, because the frail leave first.
    """
    start, end = fit.time_range()
    times = np.linspace(start, end, 81)[1:]
    table = fit.predict(kind="hazard", times=times)
    figure, axes = new_figure(height=3.4)
    band(axes, times, table["lower"], table["median"], table["upper"], label="population")
    top = 1.1 * table["upper"].iloc[2:].max()
    if fit.law != "none":
        meeting = times.size // 4
        own = table["median"].iloc[meeting] * (times / times[meeting]) ** (np.median(fit.shape_draws) - 1)
        axes.plot(times, own, "--", color=RED, label="one unit")
        axes.legend()
    axes.set(xlabel=time_label(fit), ylabel="hazard", xlim=(start, end), ylim=(0, top))
    return figure


def frailties(fit: WeibullFit) -> Figure:
    """Each group's frailty with its 95% interval: how many times the typical hazard it has, beyond what its
    covariates explain.
    """
    table = fit.frailties().sort_values("median", kind="stable")
    table = table.iloc[np.linspace(0, len(table) - 1, min(len(table), _MOST_GROUPS)).round().astype(int)]
    figure, axes = new_figure(height=min(rows_height(len(table)), 7.5))
    axes.axvline(1, color=GREY, linewidth=1)
    intervals(axes, table.index.tolist(), table["lower"], table["median"], table["upper"])
    axes.set(xscale="log", xlabel=fit.latent_label, ylabel=short(table.index.name))
    return figure
