"""The plots that every fit has."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from urnest.report.figures import intervals, new_figure, rows_height, short
from urnest.results.diagnostics import scalars

if TYPE_CHECKING:
    from urnest.results.fit import Fit

TRACES = 4
POINTS_A_TRACE = 400


def estimates(fit: Fit) -> Figure:
    """Posterior medians with their central 95% intervals."""
    panels, start = [], 0
    for name, variable in fit.posterior.data_vars.items():
        labels = variable[variable.dims[2]].values.tolist() if variable.ndim > 2 else [name]
        if labels:
            panels.append(
                (name if variable.ndim > 2 else "", labels, fit.diagnostics[start : start + len(labels)])
            )
        start += len(labels)
    heights = [rows_height(len(labels)) - 0.75 for _, labels, _ in panels] or [1.0]
    height = sum(heights) + sum(0.45 + 0.25 * bool(name) for name, _, _ in panels)
    figure, grid = new_figure(len(heights), height=height, height_ratios=heights, squeeze=False)
    for axes, (name, labels, rows) in zip(grid.flat, panels, strict=False):
        intervals(axes, labels, rows["lower"], rows["median"], rows["upper"])
        axes.set_xlabel(name)
    return figure


def trace(fit: Fit) -> Figure:
    """The quantities with the fewest effective draws, a colour to each chain. Chains that agree overlap."""
    names, draws = scalars(fit.posterior)
    slowest = np.sort(np.argsort(fit.diagnostics["ess"].to_numpy(), kind="stable")[:TRACES])
    figure, grid = new_figure(
        max(len(slowest), 1), height=0.6 + 1.15 * len(slowest), sharex=True, squeeze=False
    )
    shown = np.arange(0, draws.shape[2], -(-draws.shape[2] // POINTS_A_TRACE))
    for axes, row in zip(grid.flat, slowest, strict=False):
        axes.plot(shown, draws[row][:, shown].T, linewidth=0.5, alpha=0.7)
        axes.set_title(short(names[row]))
        axes.margins(x=0)
    grid[-1, 0].set_xlabel("draw")
    return figure
