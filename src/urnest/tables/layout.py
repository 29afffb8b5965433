"""Find the header and the data among titles, empty rows and totals."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from urnest.errors import DataError
from urnest.tables.grid import Grid
from urnest.tables.numerals import Numerals

ROWS_STUDIED = 200
TALLEST_TITLE = 20
TOTALS = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|overall|pooled|summe|gesamt|mittelwert|somme|moyenne"
    r"|totale|totaal|suma|soma|promedio|итого|всего|合计|合計|합계)( ?\(.*\))?:?",
    re.IGNORECASE,
)
WRAPPING = re.compile(r"```\w*|sep=.?")  # a Markdown fence, or a hint for Excel
AS_IT_STANDS = "If it is data, state `header` as {}, and every row below that line is taken as it stands"


@dataclass(frozen=True)
class Layout:
    """Where a table lies in its grid."""

    names: list[str]  # one for each column of the grid; empty where the header names none
    rows: np.ndarray
    notes: list[str]


def find_layout(grid: Grid, numerals: Numerals, header: int | None, skip: Iterable[int]) -> Layout:
    """`header` and `skip` are line numbers. Below a stated header, every row is data."""
    used = grid.codes.any(axis=1) & ~np.isin(grid.lines, list(skip))
    for end in [*np.flatnonzero(used)[:1], *np.flatnonzero(used)[-1:]]:
        used[end] = not WRAPPING.fullmatch(str(grid.row(end)[0]))
    rows = np.flatnonzero(used)
    if not len(rows):
        raise DataError("The file is empty. Export the table again.")
    if header is not None and header not in grid.lines[rows]:
        raise DataError(f"`header` is {header}, but no row starts on that line. Count lines from 1.")
    top = _header_row(grid, numerals, rows) if header is None else int(np.searchsorted(grid.lines, header))
    body = rows[rows > top]
    if not len(body):
        raise DataError("The file has a header and no rows. Give one row for each observation.")
    if header is None:
        _check_header(grid, numerals, top, body)
        _check_foot(grid, numerals, top, body)
    notes = [f"The header is on line {grid.lines[top]}."] if top > rows[0] else []
    empty = np.flatnonzero(~grid.codes[top : body[-1]].any(axis=1))
    if len(empty):
        notes.append(f"Empty rows left out: {len(empty):,}, the first on line {grid.lines[top + empty[0]]}.")
    return Layout(_names(grid, top, body), body, notes)


def _header_row(grid: Grid, numerals: Numerals, rows: np.ndarray) -> int:
    rows = rows[:ROWS_STUDIED]
    codes = grid.codes[rows]
    filled, numeric = codes > 0, numerals.numeric[codes]
    words = (~numerals.blank[codes] & ~numeric).sum(axis=1)

    def names_the_rest(row: int) -> bool:
        below = filled[row + 1 :]
        usual = np.flatnonzero(below.sum(axis=0) * 2 > len(below))
        unnamed = np.count_nonzero(~filled[row, usual])
        if unnamed == 1 and len(usual) == 2:  # a title, unless it stands beside a column of row names
            return bool(filled[row, usual[1]])
        return bool(unnamed <= (len(usual) + 1) // 4 and filled[row].sum() * 2 >= filled.sum(axis=1).max())

    candidates = [row for row in range(min(len(rows) - 1, TALLEST_TITLE)) if names_the_rest(row)]
    if not candidates:
        return int(rows[0])
    first = candidates[0]
    for row in candidates[1:]:
        if words[row] < filled[row].sum() or filled[row].sum() < filled[first].sum():
            continue
        # Export details can be as wide as a narrow table, but an empty line sets them apart.
        apart = rows[row] > rows[row - 1] + 1 or str(grid.row(rows[row - 1])[0]).startswith("#")
        data_above = row > first + 2 and numeric[first + 1 : row].all(axis=0).any()
        if apart and not data_above and (numeric[row + 1] & filled[row]).any():
            first = row
        elif row == first + 1 and _distinct(codes[first]) < _distinct(codes[row]) == filled[row].sum():
            first = row  # group names above the columns' own
    return int(rows[first])


def _distinct(codes: np.ndarray) -> int:
    return len(np.unique(codes[codes > 0]))


def _names(grid: Grid, top: int, body: np.ndarray) -> list[str]:
    names = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in grid.row(top)]
    width = grid.widths[top]
    beyond = body[grid.codes[body, width:].any(axis=1)]
    if not len(beyond):
        return names
    first = grid.codes[body, 0]
    if width > 1 and (grid.widths[body] == width + 1).all() and _distinct(first) == len(body):
        counted = grid.values[first[:3]].tolist() == ["1", "2", "3"][: len(body)]
        if counted or grid.delimiter != ",":  # R's write.table leaves its row names without a heading
            return ["", *names[:-1]]
    raise DataError(
        f"Line {grid.lines[beyond[0]]} has {grid.widths[beyond[0]]} cells, but the header on line "
        f"{grid.lines[top]} has {width}. Put quotes around a value that holds {grid.delimiter!r}, "
        "or state the `delimiter` or the `header` line."
    )


def _check_header(grid: Grid, numerals: Numerals, top: int, body: np.ndarray) -> None:
    named = grid.codes[top][grid.codes[top] > 0]
    if len(named) > _distinct(named) and numerals.numeric[named].mean() > 0.5:
        raise DataError(
            f"Line {grid.lines[top]} holds numbers where the column names should be. "
            "Add a row of names, or state the `header` line."
        )
    second, rest = grid.codes[body[0]], grid.codes[body[1:ROWS_STUDIED]]
    numbers_below = numerals.numeric[rest].any(axis=0) & (numerals.numeric | numerals.blank)[rest].all(axis=0)
    words = numbers_below & ~numerals.blank[second]
    if words.sum() >= 2 and not numerals.numeric[second][numbers_below].any():
        line = grid.lines[body[0]]
        raise DataError(
            f"Line {line} holds text such as {grid.values[second[words][0]]!r} above columns of numbers, "
            f"like a row of units or a second header. Set `skip` to {line} to leave it out, or `header` "
            f"to {line} if it has the names. {AS_IT_STANDS.format(grid.lines[top])}."
        )


def _check_foot(grid: Grid, numerals: Numerals, top: int, body: np.ndarray) -> None:
    for place in range(max(len(body) - 3, 2), len(body)):
        row, above = grid.codes[body[place]], body[:place]
        labelled = any(
            TOTALS.fullmatch(str(grid.values[code])) and code not in grid.codes[above, column]
            for column, code in enumerate(row[:3])
        )
        if labelled or _sums(grid, numerals, row, above):
            line = grid.lines[body[place]]
            raise DataError(
                f"Line {line} looks like a row of totals. Delete it, or set `skip` to {line}. "
                f"{AS_IT_STANDS.format(grid.lines[top])}."
            )


def _sums(grid: Grid, numerals: Numerals, row: np.ndarray, above: np.ndarray) -> bool:
    """Whether every number in the row is the sum of its column, and too large to be so by chance."""
    columns = np.flatnonzero(numerals.numeric[row])
    if len(above) < 5 or not len(columns):
        return False
    for numbers in (numerals.point, numerals.comma):
        telling = False
        for column in columns:
            values = np.nan_to_num(numbers[grid.codes[above, column]])
            if not np.isclose(values.sum(), numbers[row[column]], rtol=1e-6):
                break
            telling |= values.sum() > 3 * values.max() > 0
        else:
            if telling:
                return True
    return False
