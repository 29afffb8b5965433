"""Plots of a selection fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from urnest.report.figures import BLUE, GREY, RED, band, new_figure, short

if TYPE_CHECKING:
    from urnest.models.selection.outputs import SelectionFit


def _span(fit: SelectionFit) -> np.ndarray:
    """Edges that reach under the data, to where the unseen values lie."""
    edges, values = fit.bins(), fit.values
    if fit.model.log_scale:
        first = edges[edges > 0][0]
        lower = np.geomspace(first * (first / edges[-1]) ** 0.3, first, 7)[:-1]
        return np.append(lower[lower > values.minimum], edges[edges > 0])
    lower = edges[0] - (edges[-1] - edges[-2]) * np.arange(edges.size // 3, 0, -1)
    least = max(values.minimum, -np.inf if fit.model.support == "real" else 0.0)
    return np.append(lower[lower >= least - 0.5 * (fit.model.support == "count")], edges)


def density(fit: SelectionFit) -> Figure:
    """The data, the fitted density of observed values, and the population that they came from."""
    figure, axes = new_figure()
    edges, values = _span(fit), fit.values
    table = fit.density(edges)
    # On a logarithmic axis, areas are chances only if the density is that of the logarithm.
    stretch = np.diff(edges) / np.diff(np.log(edges)) if fit.model.log_scale else 1.0
    middles = np.sqrt(edges[1:] * edges[:-1]) if fit.model.log_scale else table.index
    heights = np.histogram(values.middles, edges, weights=values.counts)[0] / values.size / np.diff(edges)
    axes.stairs(heights * stretch, edges, fill=True, color=GREY, alpha=0.35, label="data")
    for name, color in ("observed", BLUE), ("population", RED):
        parts = (table[f"{name}_{part}"] * stretch for part in ("lower", "median", "upper"))
        band(axes, middles, *parts, color=color, label=name)
    axes.set(xlabel=short(fit.data.attrs["column"]), ylabel="density", ylim=(0, None))
    axes.set_xscale("log" if fit.model.log_scale else "linear")
    axes.legend()
    return figure


def weight(fit: SelectionFit) -> Figure:
    """The chance that a value is observed, with its 95% band."""
    figure, axes = new_figure()
    low, high = _span(fit)[[0, -1]]
    points = (np.geomspace if fit.model.log_scale else np.linspace)(low, high, 300)
    if fit.model.support == "count":
        points = np.unique(points.clip(low + 0.5, high - 0.5).round())
    table = fit.weight(points)
    band(axes, points, table["lower"], table["median"], table["upper"], color=BLUE)
    axes.set(xlabel=short(fit.data.attrs["column"]), ylabel="chance of being observed", ylim=(-0.02, 1.02))
    axes.set_xscale("log" if fit.model.log_scale else "linear")
    return figure


def ridge(fit: SelectionFit) -> Figure:
    """Posterior draws against the share selected. A long ridge means that the data confuse the two."""
    figure, axes = new_figure()
    name = next(iter(fit.model.parameters))
    picked = fit.spaced_draws(min(1000, fit.posterior["selected"].size))
    axes.plot(
        *(fit.posterior[each].values[picked] for each in ("selected", name)), ".", color=BLUE, alpha=0.3
    )
    axes.axhline(fit.naive.summary().loc[name, "median"], color=GREY, linestyle="--", label="naive estimate")
    axes.set(xlabel="share of the population selected", ylabel=name)
    axes.legend()
    return figure
