"""The Rasch model's own plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from urnest.report.figures import BLUE, GREY, INK, MOST_NAMED_ROWS, RED, band, new_figure, rows_height, short

if TYPE_CHECKING:
    from urnest.models.rasch.outputs import RaschFit

_SMOOTHING = 0.3  # logits
_MOST_CURVES = 12
_FEWEST_IN_A_GROUP = 3


def person_item_map(fit: RaschFit) -> Figure:
    """Abilities (above, smoothed) and difficulties (below) on one scale. A test measures best where its items
    are. Under partial credit, digits mark the step to each score.
    """
    steps = fit.padded(np.median(fit.posterior["difficulty"].values, axis=(0, 1)))
    (low, high) = fit.latent_range()
    seen = steps[np.isfinite(steps)]
    grid = np.linspace(min(low - 0.5, seen.min()) - 0.3, max(high + 0.5, seen.max()) + 0.3, 150)
    masses = np.diff(fit.reported_population.cdf(grid).mean(axis=1))
    density = np.exp(-0.5 * ((grid[:, None] - (grid[1:] + grid[:-1]) / 2) / _SMOOTHING) ** 2) @ masses
    named, numbered = len(steps) <= MOST_NAMED_ROWS, steps.shape[1] > 1
    heights = [1.3, 0.3 + 0.2 * len(steps) if named else 1.5]
    figure, (above, below) = new_figure(2, height=sum(heights) + 0.7, sharex=True, height_ratios=heights)
    above.fill_between(grid, density, color=BLUE, alpha=0.35, linewidth=0)
    above.set(ylabel="people", yticks=[], ylim=(0, None), xlim=(grid[0], grid[-1]))
    below.set_xlabel("logits")
    if not named:
        below.hist(seen, 40, range=(grid[0], grid[-1]), color=RED, alpha=0.6)
        below.set_ylabel("steps" if numbered else "items")
        below.invert_yaxis()
        return figure
    steps[np.isinf(steps)] = np.nan
    order, rows = np.argsort(np.nanmean(steps, axis=1), kind="stable"), np.arange(len(steps))
    below.hlines(
        rows, np.nanmin(steps[order], axis=1), np.nanmax(steps[order], axis=1), color=GREY, linewidth=0.6
    )
    below.plot(steps[order], rows, "o", color=RED, markersize=3.5 if numbered else 5)
    for row, step in np.argwhere(np.isfinite(steps[order])) if numbered else ():
        # Neighbouring steps may coincide, so their numbers go on opposite sides.
        side = 1 if step % 2 else -1
        place = {
            "xytext": (3 * side, 3),
            "textcoords": "offset points",
            "ha": "left" if step % 2 else "right",
        }
        below.annotate(str(step + 1), (steps[order[row], step], row), size=7.5, **place)
    below.set_yticks(rows, [short(fit.items[item]) for item in order], size=9)
    below.set_ylim(rows.size - 0.3, -0.7)
    below.grid(color=GREY, alpha=0.2)
    return figure


def _worst(fit: RaschFit, count: int) -> Any:
    """The places of the items whose infit strays farthest, in the test's order."""
    table = fit.item_fit()
    stray = ((table["infit"] - 1).abs() / (table["infit_upper"] - table["infit_lower"])).fillna(0)
    return np.sort(np.argsort(-stray.to_numpy(), kind="stable")[:count])


def item_curves(fit: RaschFit, items: Sequence[Any] | None = None) -> Figure:
    """The expected score at each ability, with its 95% band, and the mean scores of up to six groups of
    people by ability (points). Of more than 12 items, those that fit worst are shown.
    """
    places = _worst(fit, _MOST_CURVES) if items is None else fit.item_places(items)
    low, high = fit.latent_range()
    grid, columns = np.linspace(low - 1, high + 1, 41), min(len(places), 3)
    rows = -(-len(places) // columns)
    figure, panels = new_figure(rows, columns, height=0.6 + 1.6 * rows, squeeze=False)
    for axes, place in zip(panels.flat, places, strict=False):
        curve = fit.item_curves(grid, [fit.items[place]])
        band(axes, grid, curve["lower"], curve["mean"], curve["upper"])
        people, observed, expected = fit.fit_of_items.groups[:, :, place]
        # A group spans a range of abilities, so it is put where the curve has its expected score.
        shown = people >= _FEWEST_IN_A_GROUP
        axes.plot(
            np.interp(expected[shown], curve["mean"], grid), observed[shown], "o", color=INK, markersize=3.5
        )
        top, name = int(fit.data["top"][place]), fit.items[place]
        axes.set_title(name if len(name) <= 20 else f"{name[:12]}…{name[-7:]}", size=9.5)
        axes.set(ylim=(-0.05 * top, 1.05 * top), yticks=np.unique([0, top // 2, top]))
    for axes in panels.flat[len(places) :]:
        axes.remove()
    figure.supxlabel("ability", size=10.5)
    figure.supylabel("expected score", size=10.5)
    return figure


def item_fit(fit: RaschFit) -> Figure:
    """Infit and outfit, with the ranges expected of an item that fits. Above its range an item is noisier
    than the others, and below it sharper. Of more than 30 items, those that fit worst are shown.
    """
    table = fit.item_fit().iloc[_worst(fit, 30)]
    rows = np.arange(len(table))
    figure, panels = new_figure(1, 2, height=0.85 * rows_height(rows.size) + 0.15, sharey=True)
    for axes, name in zip(panels, ("infit", "outfit"), strict=True):
        value, lower, upper = table[name], table[f"{name}_lower"], table[f"{name}_upper"]
        axes.barh(rows, upper - lower, 0.7, lower, color=BLUE, alpha=0.2, linewidth=0)
        axes.axvline(1, color=GREY, linewidth=0.8)
        axes.scatter(value, rows, 20, np.where((value < lower) | (value > upper), RED, INK), zorder=3)
        axes.set_xlabel(name)
        axes.use_sticky_edges = False
    panels[0].set_yticks(rows, map(short, table.index), size=9)
    panels[0].set_ylim(rows.size - 0.4, -0.6)
    return figure
