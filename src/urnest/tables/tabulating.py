"""Turn a grid of cells into named columns of numbers and text."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from urnest.errors import DataError
from urnest.tables.grid import Grid
from urnest.tables.layout import find_layout
from urnest.tables.numerals import IDENTIFIER, WHOLE, Numerals

MARKS = (".", ",")


@dataclass
class FileTable:
    """A table, with what its file knew besides the values. Columns are keyed by position."""

    frame: pd.DataFrame
    lines: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    spellings: dict[int, pd.Categorical] = field(default_factory=dict)  # item 1.10 is not item 1.1
    factors: set[int] = field(default_factory=set)  # numbers whose spellings are value labels
    unreadable: dict[int, str] = field(default_factory=dict)  # an error only once the column is used


def tabulate(grid: Grid, header: int | None, skip: Iterable[int], decimal: str | None) -> FileTable:
    numerals = Numerals.of(grid.values)
    layout = find_layout(grid, numerals, header, skip)
    codes = np.asfortranarray(grid.codes[layout.rows])
    places = [place for place, name in enumerate(layout.names) if name or codes[:, place].any()]
    lines = grid.lines[layout.rows]
    table = FileTable(pd.DataFrame(), lines, layout.notes)
    marks = _Marks(grid, numerals, codes, lines)
    columns: list[np.ndarray] = []
    names, index = [], None
    for place in places:
        name = layout.names[place] or f"column {place + 1}"
        rows, used = pd.factorize(codes[:, place])
        try:
            mark = decimal or marks.of(place, used)
        except DataError as error:
            table.unreadable[len(columns)], mark = f"Column {name!r} {error}", "."
        numbers = (numerals.point if mark == "." else numerals.comma)[used]
        values, spelled = _typed(grid.values[used], numbers, numerals.blank[used])
        if place == places[0] and not layout.names[place] and len(used) == len(rows) and len(places) > 1:
            index = pd.Index(values[rows])  # row names, as R and pandas write them
            table.unreadable.clear()
            continue
        if spelled is not None:
            table.spellings[len(columns)] = spelled[rows]
        columns.append(values[rows])
        names.append(name)
    table.frame = pd.DataFrame(dict(enumerate(columns)), index=index, copy=False).set_axis(names, axis=1)
    return table


class _Marks:
    """Decides each column's decimal mark: by its own values, else by the rest of the table."""

    def __init__(self, grid: Grid, numerals: Numerals, codes: np.ndarray, lines: np.ndarray) -> None:
        self.grid, self.codes, self.lines = grid, codes, lines
        self.ambiguous = numerals.ambiguous
        self.only = {mark: numerals.only(mark) for mark in MARKS}
        in_body = np.zeros(len(grid.values), dtype=bool)
        in_body[codes] = True
        self.seen = [mark for mark in MARKS if (self.only[mark] & in_body).any()]

    def of(self, place: int, used: np.ndarray) -> str:
        seen = [mark for mark in MARKS if self.only[mark][used].any()]
        if len(seen) == 2:
            point, comma = (self._first(place, self.only[mark]) for mark in MARKS)
            raise DataError(f"mixes decimal points and commas: {point} and {comma}. Use one of them.")
        if seen or not self.ambiguous[used].any():
            return seen[0] if seen else "."
        # Between commas, another column's "1,2" is as likely a list as a decimal.
        if len(self.seen) == 1 and self.seen[0] != self.grid.delimiter:
            return self.seen[0]
        # Programs write 1.234 for a little over one, unless semicolons betray a comma locale.
        commas = any("," in value for value in self.grid.values[used[self.ambiguous[used]]])
        if not commas and not self.seen and self.grid.delimiter != ";":
            return "."
        raise DataError(
            f"has a mark that may stand for decimals or for thousands: {self._first(place, self.ambiguous)}. "
            "State the `decimal` mark, '.' or ','."
        )

    def _first(self, place: int, chosen: np.ndarray) -> str:
        row = chosen[self.codes[:, place]].argmax()
        return f"line {self.lines[row]} ({self.grid.values[self.codes[row, place]]!r})"


def _typed(
    cells: np.ndarray, numbers: np.ndarray, blank: np.ndarray
) -> tuple[np.ndarray, pd.Categorical | None]:
    """A column's distinct cells as values, and as spelled if a label would suffer from being a number."""
    numeric = ~np.isnan(numbers)
    texts = [cell for cell in cells[numeric] if isinstance(cell, str)]
    whole = numeric & (numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)
    spelled = cells.copy()
    spelled[blank] = None
    spelled[whole] = [cell if isinstance(cell, str) else int(cell) for cell in cells[whole]]
    if all(text.isdecimal() for text in texts) and any(map(IDENTIFIER.fullmatch, texts)):
        return spelled, None
    if whole.all():
        values = numbers.astype(np.int64)
    elif (numeric | blank).all():
        values = numbers
    else:
        values = np.where(numeric, numbers, spelled)
        values[whole] = numbers[whole].astype(np.int64)
    if all(map(WHOLE.fullmatch, texts)):
        return values, None
    return values, pd.Categorical.from_codes(*pd.factorize(spelled))
