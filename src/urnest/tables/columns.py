"""Checked access to a user's table: every refusal names the column, the rows and the remedy."""

import copy
import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from urnest.errors import DataError, listed
from urnest.tables.reading import read_file
from urnest.tables.tabulating import FileTable

type Table = pd.DataFrame | Mapping[Any, Any] | str | PathLike[str] | FileTable

ROWS_NAMED = 10
LARGEST_COUNT = 2**53
DECORATED = re.compile(r"[(+\-$€£ ]*[\d.,]*\d[)\-%$€£ ]*")  # meant as a number: (1.5), 12%, $40
TRUTH = {"true": 1.0, "false": 0.0}


def listing(values: Iterable[Any], most: int = 10) -> str:
    """The first few values of a table, with text in quotes."""
    return listed(map(_shown, values), most)


def as_number(value: Any) -> float:
    """The number that one cell spells, or NaN."""
    if isinstance(value, str):
        if "_" in value:  # Python alone reads 1_2 as twelve
            return np.nan
        value = TRUTH.get(value.strip().casefold(), value)
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return np.nan


def look_alikes(labels: Iterable[Any]) -> list[str]:
    """Pairs of labels that differ only in case, spacing, width or a final full stop, as typing errors do."""
    first: dict[str, str] = {}
    texts = dict.fromkeys(label for label in labels if isinstance(label, str))
    twins = (
        (first.setdefault(_folded(unicodedata.normalize("NFKC", text)).rstrip("."), text), text)
        for text in texts
    )
    return [f"{_shown(twin)} and {_shown(text)}" for twin, text in twins if twin != text]


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(str(value if len(value) <= 60 else value[:57] + "..."))
    return f"{value:.12g}" if isinstance(value, float | np.floating) else str(value)


def _folded(name: Any) -> str:
    return unicodedata.normalize("NFC", " ".join(str(name).split())).casefold()


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if not isinstance(table, Mapping):
        raise DataError(f"A table is a DataFrame, a dict of arrays or a path, not a {type(table).__name__}.")
    try:
        return pd.DataFrame(dict(table), copy=False)
    except ValueError as error:
        shapes = "; ".join(f"{name!r} has {np.size(values)}" for name, values in table.items())
        raise DataError(f"Give every column one value a row ({shapes}).") from error


class Columns:
    """A table whose columns are handed out only once checked. The user's table is never changed.

    `missing` lists further codes for a blank, such as 99 or "NA". A numeric code leaves labels
    alone, since person 99 is not a missing answer.
    """

    def __init__(self, table: Table, *, missing: Any = ()) -> None:
        if isinstance(table, str | PathLike):
            table = read_file(table)
        self._file = table if isinstance(table, FileTable) else FileTable(_as_frame(table))
        self._frame = self._file.frame
        if not len(self._frame):
            raise DataError("The table has no rows. Give one row for each observation.")
        self._keys = self._frame.columns.tolist()
        self.names: list[str] = [str(key) for key in self._keys]
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(_folded(name), []).append(position)
        codes = [] if missing is None else list(missing) if pd.api.types.is_list_like(missing) else [missing]
        self._blank_numbers = [as_number(code) for code in codes if np.isfinite(as_number(code))]
        self._blank_words = {"", *(_folded(code) for code in codes if not np.isfinite(as_number(code)))}
        self._kept: np.ndarray | None = None
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._frame if self._kept is None else self._kept)

    def __contains__(self, name: Any) -> bool:
        return _folded(name) in self._positions

    @property
    def index(self) -> np.ndarray:
        """The input's row labels."""
        return self._keep(self._frame.index.to_numpy())

    def resolve(self, name: Any) -> str:
        """The table's own spelling of a column's name."""
        return self.names[self._position(name)]

    def select(self, mask: np.ndarray) -> Columns:
        """The rows where `mask` holds. Errors still number them as the input does."""
        chosen = copy.copy(self)
        chosen._kept = self._keep(np.arange(len(self._frame)))[mask]
        return chosen

    def complete(self, names: Iterable[Any], *, drop_missing: bool, labels: Iterable[Any] = ()) -> Columns:
        """Refuse or drop the rows with a blank in these columns, or in the label columns `labels`."""
        labels = [name for name in labels if name is not None]
        incomplete = np.zeros(len(self), dtype=bool)
        for name in [*(name for name in names if name is not None), *labels]:
            blank = self.blank(name, label=name in labels)
            if not drop_missing:
                self._refuse_blanks(name, blank)
            incomplete |= blank
        if not incomplete.any():
            return self
        if incomplete.all():
            raise DataError(
                "Every row has a blank in a column in use, so no rows are left. Use fewer columns."
            )
        rest = self.select(~incomplete)
        rest.dropped += int(incomplete.sum())
        return rest

    def blank(self, name: Any, *, label: bool = False) -> np.ndarray:
        """Which rows of a column are blank."""
        values = self._values(name, spelled=label)
        if not _is_numeric(values):
            return self._distinct(values, label=label)[0] < 0
        blank = np.isnan(values)
        if self._blank_numbers and not label:
            blank |= np.isin(values, self._blank_numbers)
        return blank

    def numbers(self, name: Any, *, blanks: bool = False, infinite: bool = False) -> np.ndarray:
        """Finite numbers, with NaN for a blank if `blanks`, and +inf if `infinite`. Booleans are 0 and 1."""
        values = self._values(name)
        if _is_numeric(values):
            numbers = values.astype(np.float64)
            if self._blank_numbers:
                numbers[np.isin(numbers, self._blank_numbers)] = np.nan
            elif values.dtype.kind != "f":
                return numbers
        else:
            codes, distinct = self._distinct(values)
            numbers = np.array([*map(as_number, distinct.astype(object)), np.nan])[codes]
            self.refuse(
                name,
                np.isnan(numbers) & (codes >= 0),
                "has values that are not numbers",
                "Correct them, or list a code that stands for a blank in `missing`",
            )
        return self._finite(name, numbers, blanks, infinite)

    def durations(self, name: Any, *, blanks: bool = False, infinite: bool = False) -> np.ndarray:
        """As `numbers`, and timedeltas become days."""
        values = self._values(name)
        kind = "numbers" if _is_numeric(values) else pd.api.types.infer_dtype(values)
        if kind in ("datetime64", "datetime", "date", "period"):
            remedy = "Subtract the date on which each spell began, and give the difference"
            self.refuse(name, ~self.blank(name), "holds dates, not durations", remedy)
        if kind in ("timedelta64", "timedelta"):
            days = pd.to_timedelta(values) / pd.Timedelta(days=1)
            return self._finite(name, np.array(days, dtype=np.float64), blanks, infinite)
        return self.numbers(name, blanks=blanks, infinite=infinite)

    def counts(self, name: Any) -> np.ndarray:
        """Whole, non-negative numbers, as float64."""
        numbers = self.numbers(name)
        bad = (numbers < 0) | (numbers != np.floor(numbers)) | (numbers > LARGEST_COUNT)
        self.refuse(name, bad, "has values that are not counts", "Give whole numbers, 0 or more")
        return numbers

    def frequency(self, name: Any | None) -> np.ndarray:
        """How many times each row counts: once, without a column."""
        if name is None:
            return np.ones(len(self))
        counts = self.counts(name)
        if not counts.any():
            raise DataError(
                f"Column {self.resolve(name)!r} is 0 in every row. Some row must count at least once."
            )
        return counts

    def flags(self, name: Any, *, value: Any = None, option: str = "event_value") -> np.ndarray:
        """Where a column says yes: 1 or True, or else the stated `value`, which `option` sets."""
        codes, distinct = self._distinct(self._values(name))
        self._refuse_blanks(name, codes < 0)
        numbers = np.array([as_number(entry) for entry in distinct])
        if value is None:
            self.refuse(
                name,
                ~np.isin(numbers, (0, 1))[codes],
                f"is coded {listing(sorted(distinct, key=str))}, not 0/1 or true/false",
                f"Say which value means yes with `{option}`",
            )
            return (numbers == 1)[codes]
        chosen = (numbers == as_number(value)) | [_folded(entry) == _folded(value) for entry in distinct]
        if not chosen.any() and self._position(name) in self._file.factors:
            codes, distinct = self.labels(name)
            chosen = np.array([_folded(entry) == _folded(value) for entry in distinct])
        if not chosen.any():
            raise DataError(
                f"Column {self.resolve(name)!r} never has the value {_shown(value)}. "
                f"Set `{option}` to one of {listing(distinct)}."
            )
        return chosen[codes]

    def labels(self, name: Any, *, spelled: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, and the labels that the codes stand for, in order of first appearance.

        A file's 1.10 and 1.1 are two labels, or without `spelled` one number.
        """
        codes, distinct = self._distinct(self._values(name, spelled=spelled), label=True)
        self._refuse_blanks(name, codes < 0)
        return codes, distinct

    def categories(self, name: Any) -> list[Any] | None:
        """The levels of a column that the table itself declares categorical, in their order."""
        position = self._position(name)
        labelled = position in self._file.factors
        dtype = (self._file.spellings[position] if labelled else self._frame[self._keys[position]]).dtype
        return dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else None

    def is_factor(self, name: Any) -> bool:
        """Whether a column holds categories. Numbers with a few typing errors do not."""
        values = self._values(name)
        if self.categories(name) is not None:
            return True
        if _is_numeric(values) or values.dtype.kind in "mM":
            return False
        codes, distinct = self._distinct(values)
        numeric = np.array([*map(_meant_as_number, distinct)], dtype=bool)
        return bool(numeric[codes[codes >= 0]].sum() * 2 < (codes >= 0).sum())

    def refuse(self, name: Any, bad: np.ndarray, problem: str, remedy: str) -> None:
        """If any row is `bad`, raise "Column 'name' <problem>: row 3 (value), ... <remedy>."."""
        if not np.any(bad):
            return
        first = np.flatnonzero(bad)[:ROWS_NAMED]
        values = np.asarray(self._values(name, spelled=True)[first], dtype=object)
        cells = ["blank" if pd.isna(value) is True else _shown(value) for value in values]
        rows = ", ".join(f"{row} ({cell})" for row, cell in zip(self.row_names(first), cells, strict=True))
        total = np.count_nonzero(bad)
        if total > 1:
            rows += f"{', ...' if total > len(first) else ''}; {total:,} rows in all"
        raise DataError(f"Column {self.resolve(name)!r} {problem.rstrip('.')}: {rows}. {remedy.rstrip('.')}.")

    def row_names(self, positions: np.ndarray) -> list[str]:
        """Rows as the user would find them: "line 5" of a file, or "row 3" by the index."""
        if self._file.lines is not None:
            return [f"line {line}" for line in self._keep(self._file.lines)[positions]]
        return [f"row {_shown(label)}" for label in self.index[positions]]

    def _position(self, name: Any) -> int:
        found = self._positions.get(_folded(name), [])
        if len(found) > 1:
            exact = [position for position in found if self.names[position] == str(name)]
            if len(exact) != 1:
                raise DataError(f"{len(found)} columns are named {str(name)!r}. Give each its own name.")
            return exact[0]
        if not found:
            near = difflib.get_close_matches(_folded(name), self._positions, n=1)
            guess = f" Did you mean {self.names[self._positions[near[0]][0]]!r}?" if near else ""
            raise DataError(
                f"There is no column {str(name)!r}.{guess} The table has {listing(self.names, 30)}."
            )
        return found[0]

    def _keep(self, values: Any) -> Any:
        return values if self._kept is None else values[self._kept]

    def _values(self, name: Any, *, spelled: bool = False) -> Any:
        """A NumPy array where the column is numeric, else pandas' own array."""
        position = self._position(name)
        if spelled and position in self._file.spellings:
            return self._keep(self._file.spellings[position])
        if position in self._file.unreadable:
            raise DataError(self._file.unreadable[position])
        column = self._frame[self._keys[position]]
        if column.dtype.kind not in "biuf":
            return self._keep(column.array)
        if isinstance(column.dtype, np.dtype) or not column.hasnans:
            return self._keep(column.to_numpy())
        return self._keep(column.astype(object).array)  # float64 would merge long identifiers

    def _distinct(self, values: Any, *, label: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values that are not blank, and each row's place among them, or -1."""
        codes, found = pd.factorize(values)
        distinct = np.asarray(found, dtype=object if found.dtype.kind in "mM" else None)
        blank = np.zeros(len(distinct), dtype=bool)
        if distinct.dtype == object:
            blank[:] = [isinstance(entry, str) and _folded(entry) in self._blank_words for entry in distinct]
        if self._blank_numbers and not label:
            blank |= np.isin([as_number(entry) for entry in distinct], self._blank_numbers)
        places = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)
        return places[codes].astype(np.int64, copy=False), distinct[~blank]

    def _finite(self, name: Any, numbers: np.ndarray, blanks: bool, infinite: bool) -> np.ndarray:
        if not np.isfinite(numbers).all():
            remedy = "Correct them" + (", or leave them blank" if blanks else "")
            self.refuse(
                name, np.isneginf(numbers) if infinite else np.isinf(numbers), "has infinite values", remedy
            )
            if not blanks:
                self._refuse_blanks(name, np.isnan(numbers))
        return numbers

    def _refuse_blanks(self, name: Any, blank: np.ndarray) -> None:
        self.refuse(name, blank, "has blanks", "Fill them in, or leave those rows out with `drop_missing`")


def _meant_as_number(entry: Any) -> bool:
    return not np.isnan(as_number(entry)) or bool(DECORATED.fullmatch(str(entry)))


def _is_numeric(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
