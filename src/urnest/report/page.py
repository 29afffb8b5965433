"""One self-contained page from plain sections. All text is escaped; the page runs no script."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from urnest.report.wording import number

MOST_ROWS = 500
ROWS_IN_VIEW = 20
DIAGNOSTICS = {"ess": ("ESS", 0), "r_hat": ("R\N{NON-BREAKING HYPHEN}hat", 3)}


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
    title: str = ""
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
    return Markup(re.sub(r"`([a-z_]+)`", r"<code>\1</code>", str(escape(text))))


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
    return f"{value:.6g}" if isinstance(value, Real) else str(value)


def _decimals(values: pd.Series) -> int | None:
    """One number of decimals for a column of one magnitude, so that its points line up."""
    sizes = np.abs(values.to_numpy(float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if (sizes == np.rint(sizes)).all() and sizes.max(initial=0) < 1e9:
        return 0
    small = np.quantile(sizes, 0.2, method="lower")
    decimals = max(3 if np.median(sizes) < 10 else 1, 1 - int(np.floor(np.log10(small))))
    return decimals if decimals <= 5 and sizes.max() < 1000 else None


def _cells(values: pd.Series, decimals: int | None) -> list[str]:
    if values.dtype.kind == "b":
        return [*map(_fact, values)]
    if values.dtype.kind != "f":
        return ["" if pd.isna(value) is True else str(value) for value in values]
    decimals = _decimals(values) if decimals is None else decimals
    write = number if decimals is None else lambda value: f"{value:z,.{decimals}f}"
    return [_fact(None) if pd.isna(value) else write(value) for value in values]


def _label(label: Any) -> str:
    """A float with all its digits is a point on a computed grid; any other is the user's own."""
    if not isinstance(label, float):
        return str(label)
    return f"{label:.12g}" if float(f"{label:.9g}") == float(f"{label:.12g}") else number(label, 4)


def _laid_out(table: Table) -> dict[str, Any]:
    """A table as strings: its index, unless that only counts the rows, and then its columns."""
    frame = table.frame.head(table.most_rows)
    columns = []
    if not (isinstance(frame.index, pd.RangeIndex) and frame.index.name is None):
        for level, name in enumerate(frame.index.names):
            labels = frame.index.get_level_values(level)
            columns.append(("" if name is None else str(name), False, [*map(_label, labels)]))
    for name, values in frame.items():
        heading, decimals = DIAGNOSTICS.get(str(name), (str(name).replace("_", " "), table.decimals))
        columns.append((heading, values.dtype.kind in "iuf", _cells(values, decimals)))
    return {
        "headings": [(heading, numeric) for heading, numeric, _ in columns],
        "rows": [[(cells[row], numeric) for _, numeric, cells in columns] for row in range(len(frame))],
        "total": len(table.frame),
    }
