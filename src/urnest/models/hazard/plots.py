"""The plots of the hazard models."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from urnest.report.figures import COLOURS, GREY, INK, band, new_figure, short

if TYPE_CHECKING:
    from urnest.models.hazard.durations import DurationFit


def time_label(fit: DurationFit) -> str:
    """The column of times, if there is just one."""
    name = fit.data.attrs["options"]["time"]
    return short(name) if isinstance(name, str) else "time"


def survival(fit: DurationFit) -> Figure:
    """Survival as the model expects it of these spells, with its 95% band, and as estimated without a model
    (points). If the model is right, about 95% of the points lie between the dotted lines.
    """
    figure, axes = new_figure()
    handles, labels = [], []
    for colour, (label, table) in zip(COLOURS, fit.life_tables.items(), strict=False):
        start, estimator = table.attrs["start"], table.attrs["estimator"]
        times = [start, *table.index]
        curve = {name: [1.0, *values] for name, values in table.items()}
        band(axes, times, curve["lower"], curve["median"], curve["upper"], color=colour)
        handles += [axes.lines[-1]]
        for name in "replicated_lower", "replicated_upper":
            axes.plot(times, curve[name], ":", color=colour, linewidth=1)
        handles += axes.plot(
            table.index, table["observed"], "o", color=colour if label else INK, markersize=3.5
        )
        labels += [f"{short(label)}, {name}" if label else name for name in ("model", estimator)]
    if all(table.empty for table in fit.life_tables.values()):
        axes.text(0.5, 0.5, "no events", color=GREY, ha="center", transform=axes.transAxes)
    given = f" from {start:.6g}" if start else ""
    axes.set(xlabel=time_label(fit), ylabel=f"share surviving{given}", xlim=(start, None))
    figure.legend(handles, labels, loc="outside upper center", ncols=2)
    return figure
