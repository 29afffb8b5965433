"""One self-contained page from plain sections. All text is escaped; the page runs no script."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

MOST_ROWS = 500
ROWS_IN_VIEW = 25


@dataclass(frozen=True)
class Alert:
    """A boxed message. ``level`` is "caution" or "failure"."""

    level: str
    text: str


@dataclass(frozen=True)
class Facts:
    """Labelled values."""

    values: Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    caption: str = ""
    most_rows: int = MOST_ROWS
    decimals: int | None = None  # by default, they follow each column's magnitude


@dataclass(frozen=True)
class Picture:
    svg: str
    caption: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Items:
    lines: Sequence[str]


Block = str | Alert | Facts | Table | Picture | Code | Items  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """A section without blocks is left out."""

    title: str
    blocks: Sequence[Block]


def page(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """A whole HTML document."""
    return _render("page.html", title, subtitle, sections)


def fragment(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """HTML to set inside another page, such as a notebook."""
    return _render("fragment.html", title, subtitle, sections)


def _render(template: str, title: str, subtitle: str, sections: Sequence[Section]) -> str:
    filled = [section for section in sections if section.blocks]
    return _templates().get_template(template).render(title=title, subtitle=subtitle, sections=filled)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("urnest.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        kind=lambda block: type(block).__name__, laid_out=_laid_out, fact=_fact, prose=_prose
    )
    templates.globals["rows_in_view"] = ROWS_IN_VIEW
    return templates


def _prose(text: str) -> Markup:
    """Escaped text, with the `options` that messages name set as code."""
    return Markup(re.sub(r"`([a-z_]+)`", r"<code>\1</code>", escape(text)))


def _fact(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {_fact(entry)}" for name, entry in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_fact, value))
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or (isinstance(value, Real) and value != value):
        return "\N{EN DASH}"
    if isinstance(value, Integral):
        return f"{value:,}"
    return number(float(value)) if isinstance(value, Real) else str(value)


def number(value: float) -> str:
    """Three significant figures, or all the whole ones."""
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - int(np.floor(np.log10(abs(value)))))}f}"


def _writer(name: str, values: pd.Series, decimals: int | None) -> Callable[[Any], str]:
    """A column of one magnitude gets one number of decimals, so that its points line up."""
    if values.dtype.kind != "f":
        return (
            _fact if values.dtype.kind == "b" else lambda value: "" if pd.isna(value) is True else str(value)
        )
    sizes = np.abs(values.to_numpy(float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    decimals = {"ess": 0, "tail_ess": 0, "r_hat": 3}.get(name, decimals)
    if decimals is None and (sizes == np.rint(sizes)).all() and sizes.max(initial=0) < 1e9:
        decimals = 0
    if decimals is None and len(sizes) > 1 and np.quantile(sizes, 0.2) > 0.03 and sizes.max() < 100:
        decimals = 3 if np.median(sizes) < 2 else 2
    return lambda value: (
        _fact(None if pd.isna(value) else value)
        if decimals is None or pd.isna(value)
        else f"{value:z,.{decimals}f}"
    )


def _laid_out(table: Table) -> dict[str, Any]:
    """A table as strings: its index, unless that only counts the rows, and then its columns."""
    frame = table.frame.head(table.most_rows)
    columns = []
    if not (isinstance(frame.index, pd.RangeIndex) and frame.index.name is None):
        for level, name in enumerate(frame.index.names):
            labels = frame.index.get_level_values(level)
            cells = [f"{label:.6g}" if isinstance(label, float) else str(label) for label in labels]
            columns.append(("" if name is None else str(name), False, cells))
    for name, values in frame.items():
        heading = {"r_hat": "R-hat", "ess": "ESS", "tail_ess": "tail ESS"}.get(str(name), str(name))
        columns.append(
            (heading, values.dtype.kind in "iuf", [*map(_writer(str(name), values, table.decimals), values)])
        )
    return {
        "headings": [(heading, numeric) for heading, numeric, _ in columns],
        "rows": [[(cells[row], numeric) for _, numeric, cells in columns] for row in range(len(frame))],
        "total": len(table.frame),
    }
