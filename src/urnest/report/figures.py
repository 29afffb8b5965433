"""The look that all plots share. Text is drawn as given: a label such as $5-$10 is never mathematics."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, rcsetup, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
BLUE, RED, GREEN = COLOURS[:3]
INK, GREY = "#22272e", "#8a939e"

WIDTH = 6.4
MOST_NAMED_ROWS = 40
LONGEST_LABEL = 40
MOST_VECTOR_POINTS = 3000
OTHER_SCRIPTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS", "Nirmala UI")


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_svg_(self) -> str:
        return to_svg(self)


@cache
def _style() -> dict[Any, Any]:
    installed = font_manager.fontManager.get_font_names()
    return {
        "font.family": ["DejaVu Sans", *(name for name in OTHER_SCRIPTS if name in installed), "sans-serif"],
        "font.size": 10.5,
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": 10.5,
        "axes.titlelocation": "left",
        "axes.formatter.useoffset": False,
        "axes.formatter.use_mathtext": False,
        "legend.frameon": False,
        "legend.fontsize": 9.5,
        "lines.markersize": 4.5,
        "svg.fonttype": "none",  # the browser draws the text, in any script
    }


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def new_figure(rows: int = 1, columns: int = 1, *, height: float = 3.8, **options: Any) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, as from ``pyplot.subplots``."""
    with _styled():
        figure = Plot(figsize=(WIDTH, height), layout="constrained")
        return figure, figure.subplots(rows, columns, **options)


def draw(plot: Callable[..., Figure], **options: Any) -> Figure:
    """Run a plotting function in the shared style."""
    with _styled():
        figure = plot(**options)
        for axes in figure.axes:
            for axis in axes.xaxis, axes.yaxis:
                if isinstance(axis.get_major_formatter(), ticker.LogFormatter):  # it writes mathematics
                    _plain_log_ticks(axis)
        for text in figure.findobj(Text):
            text.set_parse_math(False)
    return figure


def _plain_log_ticks(axis: Any) -> None:
    low, high = sorted(axis.get_view_interval())
    if high < 300 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if high > 5 * low else ticker.AutoLocator())
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def band(
    axes: Axes, x: ArrayLike, lower: ArrayLike, middle: ArrayLike, upper: ArrayLike, **line: Any
) -> None:
    """A curve in its shaded interval. ``line`` takes ``label``, ``color`` and the like."""
    (curve,) = axes.plot(x, middle, **line)
    step: Any = {"steps-pre": "pre", "steps-mid": "mid", "steps-post": "post"}.get(curve.get_drawstyle())
    axes.fill_between(x, lower, upper, color=curve.get_color(), alpha=0.2, linewidth=0, step=step)


def rows_height(count: int) -> float:
    """The height in inches that ``intervals`` needs for so many rows."""
    return 0.9 + 0.24 * count if count <= MOST_NAMED_ROWS else 4.5


def short(label: object) -> str:
    """A label that leaves room for the plot."""
    text = str(label)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 13]}…{text[-12:]}"


def intervals(
    axes: Axes,
    labels: Sequence[Any],
    lower: ArrayLike,
    middle: ArrayLike,
    upper: ArrayLike,
    color: str = BLUE,
) -> None:
    """A point and an interval in each row. Rows too many to name are sorted, and only some are named."""
    count, many = len(labels), len(labels) > MOST_NAMED_ROWS
    order = np.argsort(np.asarray(middle), kind="stable") if many else np.arange(count)
    lower, middle, upper = (np.asarray(values)[order] for values in (lower, middle, upper))
    axes.hlines(np.arange(count), lower, upper, color=color, linewidth=0.6 if many else 1.6, alpha=0.6)
    axes.plot(middle, np.arange(count), "o", color=color, markersize=1.5 if many else 4.5)
    named = np.linspace(0, count - 1, 15 if many else count).round().astype(int)
    names = list(labels)
    axes.set_yticks(named, [short(names[row]) for row in order[named]], parse_math=False)
    axes.set_ylim(count - 0.4 + 0.01 * count, -0.6 - 0.01 * count)
    axes.tick_params(axis="y", length=3 * many)
    axes.grid(axis="x", color=GREY, alpha=0.2)


def to_svg(figure: Figure, name: str = "figure") -> str:
    """An ``svg`` element. ``name`` keeps its identifiers apart from other figures' on the page."""
    for axes in figure.axes:
        sizes = [(line, len(line.get_xydata())) for line in axes.lines]  # type: ignore[arg-type]
        sizes += [(each, max(len(each.get_offsets()), len(each.get_paths()))) for each in axes.collections]  # type: ignore[arg-type, misc]
        for artist, size in sizes:
            if size > MOST_VECTOR_POINTS:
                artist.set_rasterized(True)
    written = io.StringIO()
    with _styled(), mpl.rc_context({"svg.hashsalt": name}):
        figure.savefig(
            written, format="svg", dpi=200, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return written.getvalue()[written.getvalue().index("<svg") :]
