"""The cells of a text file or a sheet, before anything is known of headers or numbers."""

import csv
import io
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from urnest.errors import DataError
from urnest.tables import limits

CELLS_A_BATCH = 500_000
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 50_000
DELIMITERS = [",", ";", "\t", "|"]
ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5hkscs"),
]


@dataclass(frozen=True)
class Grid:
    """Rows of cells. Each distinct value is kept once, so a million rows of answers take little room."""

    codes: np.ndarray  # (row, column) positions in `values`; 0 is the empty cell
    values: np.ndarray  # trimmed text, or whatever a sheet holds
    lines: np.ndarray  # where each row starts in the file
    widths: np.ndarray  # how many cells each row had before it was padded
    delimiter: str = ""

    def row(self, position: int) -> list[Any]:
        return self.values[self.codes[position]].tolist()


def gather(rows: Iterable[tuple[int, Sequence[Any]]], delimiter: str = "") -> Grid:
    """A grid from (line, cells) pairs."""
    places: dict[Any, int] = {"": 0}
    lines, widths, codes = array("q"), array("q"), [np.zeros(0, np.int32)]
    batch: list[Any] = []

    def empty_batch() -> None:
        limits.check_shape(len(lines), int(np.array(widths).max(initial=0)))
        found, distinct = pd.factorize(np.fromiter(batch, object, len(batch)))
        known = [places.setdefault(_tidy(value), len(places)) for value in distinct]
        codes.append(np.array([*known, 0], dtype=np.int32)[found])
        batch.clear()

    for line, cells in rows:
        lines.append(line)
        widths.append(len(cells))
        batch += cells
        if len(batch) > CELLS_A_BATCH:
            empty_batch()
    empty_batch()
    row_widths = np.array(widths)
    padded = np.zeros((len(lines), row_widths.max(initial=0)), dtype=np.int32)
    padded[np.arange(padded.shape[1]) < row_widths[:, None]] = np.concatenate(codes)
    return Grid(padded, np.fromiter(places, object, len(places)), np.array(lines), row_widths, delimiter)


def _tidy(value: Any) -> Any:
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else value


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text of a file, and the encoding that it was read in."""
    import chardet

    encoding = (
        encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise DataError(
            "The file does not look like text: it holds NUL or other binary bytes. "
            "Give it the extension of its format, or state its `encoding`."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except (UnicodeError, LookupError) as error:
        raise DataError(f"The file cannot be read as {encoding} ({error}). State its `encoding`.") from error


def split(text: str, delimiter: str | None) -> Grid:
    """The cells of delimited text."""
    import clevercsv

    text = text.replace("\0", "")
    sample = [line for line in text[:SAMPLE_CHARACTERS].splitlines() if line.strip()][:SAMPLE_LINES]
    if delimiter is None:
        dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=DELIMITERS)
        if dialect is None:
            raise DataError("It is not clear which character separates the columns. State the `delimiter`.")
        delimiter = dialect.delimiter or "\t"
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise DataError(f"`delimiter` is {delimiter!r}. Give one character, such as ';', or 'tab'.")
    height = text.count("\n") or text.count("\r") or 1
    limits.check_shape(height, max(map(len, csv.reader(sample, delimiter=delimiter)), default=1))
    limits.check_shape(height, text.count(delimiter) // height + 1)
    # Bytes, because a StringIO would take four bytes a character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline=None)
    return gather(_records(stream, delimiter), delimiter)


def _records(stream: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            # A quote that is never closed would swallow the rows after it without a word.
            if reader.line_num > start and any(_holds_rows(cell, delimiter, len(cells)) for cell in cells):
                raise csv.Error("a quoted value runs over the rows below")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"Line {start} cannot be split into cells: {error}. Look for a stray quote."
        ) from error


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    later = [line.count(delimiter) for line in cell.split("\n")[1:] if line]
    return bool(later) and sum(later) >= max(width - 1, 1) * len(later) / 2 and max(later) >= width - 1
