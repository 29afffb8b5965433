"""Plots of a meta-analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from urnest.models.meta.curves import to_p, to_z
from urnest.models.meta.likelihood import z_values
from urnest.models.selection.staircases import bands
from urnest.report.figures import BLUE, GREEN, GREY, INK, RED, band, intervals, new_figure, rows_height, short

if TYPE_CHECKING:
    from urnest.models.meta.outputs import MetaFit

_CRITICAL = float(to_z(0.05, "two-sided"))


def _effect_axis(axes: Any, fit: MetaFit) -> None:
    axes.axvline(fit.scale.back(0.0), color=GREY, linewidth=0.8)
    axes.set_xlabel(fit.scale.name or short(fit.data.attrs["options"]["effect"]))
    axes.set_xscale("log" if fit.scale.name == "ratio" else "linear")


def forest(fit: MetaFit) -> Figure:
    """Each study with its 95% confidence interval, and the pooled effect before and after the correction."""
    used = fit.data["frequency"].values > 0
    effects, errors, labels = (fit.data[name].values[used] for name in ("effect", "se", "study"))
    height = rows_height(len(labels))
    figure, (top, bottom) = new_figure(2, height=height + 0.9, height_ratios=[height - 0.6, 0.8], sharex=True)
    lower, middle, upper = (fit.scale.back(effects + side * _CRITICAL * errors) for side in (-1, 0, 1))
    intervals(top, labels.tolist(), lower, middle, upper, color=INK)
    pooled = [
        bands(each.draws.typical[:, None], [0]).apply(fit.scale.back).iloc[0] for each in (fit.naive, fit)
    ]
    middle, lower, upper = np.transpose([*pooled, fit.predict().iloc[0]])
    intervals(bottom, ["uncorrected", "corrected", "new study"], lower, middle, upper)
    top.axvline(fit.scale.back(0.0), color=GREY, linewidth=0.8)
    _effect_axis(bottom, fit)
    return figure


def funnel(fit: MetaFit) -> Figure:
    """Effects against their standard errors. Those in the shaded region are not significant at 5%."""
    figure, axes = new_figure(height=4.2)
    effects, errors, counts, exempt = (
        fit.data[name].values for name in ("effect", "se", "frequency", "exempt")
    )
    heights = np.linspace(0, 1.05 * errors[counts > 0].max(), 50)
    sides = (fit.scale.back(side * _CRITICAL * heights) for side in (-1, 1))
    axes.fill_betweenx(heights, *sides, color=GREY, alpha=0.15, linewidth=0)
    for chosen, color, label in (~exempt, INK, "study"), (exempt, GREEN, "exempt"):
        if (shown := chosen & (counts > 0)).any():
            axes.plot(fit.scale.back(effects[shown]), errors[shown], "o", color=color, alpha=0.6, label=label)
    for each, color, label in (fit.naive, RED, "uncorrected"), (fit, BLUE, "corrected"):
        axes.axvline(fit.scale.back(np.median(each.draws.typical)), color=color, label=label)
    _effect_axis(axes, fit)
    axes.set(ylabel="standard error", ylim=(heights[-1], 0))
    axes.legend()
    return figure


def weight(fit: MetaFit) -> Figure:
    """The chance of publication against the p-value, with its 95% band. Ticks mark the studies."""
    figure, axes = new_figure()
    p = np.linspace(0.005, 0.9999, 600) ** 2
    table = fit.weight(p)
    band(axes, np.sqrt(p), table["lower"], table["median"], table["upper"], color=BLUE)
    marks = np.sqrt(to_p(z_values(fit.data)[fit.draws.exposed], fit.direction))
    axes.plot(marks, np.full(marks.size, -0.03), "|", color=INK, alpha=0.5)
    ticks = np.array([0, 0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1])
    axes.set_xticks(np.sqrt(ticks), [f"{tick:g}".removeprefix("0") or "0" for tick in ticks])
    side = "two-sided" if fit.direction == "two-sided" else "one-sided"
    axes.set(
        xlabel=f"{side} p-value, on a square-root scale",
        ylabel="relative chance of publication",
        ylim=(-0.06, 1.03),
    )
    return figure
