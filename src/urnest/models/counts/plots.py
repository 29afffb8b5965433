"""The Poisson mixture's own plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from urnest.report.figures import BLUE, GREY, INK, RED, new_figure

if TYPE_CHECKING:
    from urnest.models.counts.outputs import CountsFit

_MOST_TICKS = 8
_MOST_UNITS = 300


def rootogram(fit: CountsFit) -> Figure:
    """How often each count occurs, on a square-root scale. The observed bars hang from the expected curve, so
    they end near zero if the model is right: 95% of them within the shading.
    """
    table = fit.rootogram()
    roots, places = table.astype(float) ** 0.5, np.arange(len(table))
    expected = roots["expected"]
    figure, axes = new_figure()
    axes.bar(
        places, roots["observed"], 0.6, expected - roots["observed"], color=GREY, alpha=0.7, label="observed"
    )
    ranges = roots["upper"] - roots["lower"], 1.0, expected - roots["upper"]
    axes.bar(places, *ranges, color=BLUE, alpha=0.2, linewidth=0, zorder=0, label="where a bar should end")
    axes.plot(places, expected, "o-", color=RED, markersize=3.5, label="expected")
    axes.axhline(0, color=INK, linewidth=0.8)
    step = -(-places.size // _MOST_TICKS)
    named = np.append(places[: max(places.size - 1 - step // 2, 0) : step], places[-1])
    labels = [label.replace(" to ", "\N{EN DASH}").replace(" or more", "+") for label in table.index[named]]
    axes.set_xticks(named, labels, rotation=30 if max(map(len, labels)) > 7 else 0)
    axes.set(xlabel="count", ylabel="square root of frequency")
    axes.use_sticky_edges = False
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def shrinkage(fit: CountsFit) -> Figure:
    """Each unit's estimated rate, with its 95% interval, against its raw rate. The less a unit was observed,
    the farther it is pulled from the diagonal towards the others.
    """
    table = fit.rates().dropna().drop_duplicates().sort_values("raw")
    table = table.iloc[np.linspace(0, len(table) - 1, min(len(table), _MOST_UNITS)).round().astype(int)]
    figure, axes = new_figure()
    axes.vlines(table["raw"], table["lower"], table["upper"], color=BLUE, alpha=0.35, linewidth=1)
    axes.plot(table["raw"], table["mean"], "o", color=BLUE, markersize=3.5)
    ends = [table["raw"].min(), table["raw"].max()]
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
    axes.set(xlabel="raw rate: events over exposure", ylabel="estimated rate")
    return figure
