"""A user's file as a table."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from urnest.errors import DataError
from urnest.tables import limits
from urnest.tables.grid import Grid, decode, split
from urnest.tables.tabulating import MARKS, FileTable, tabulate
from urnest.tables.typed import TYPED_FORMATS, read_typed

type Source = str | PathLike[str] | BinaryIO

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_INPUTS: set[tuple[int, int, int]] = set()


def read_table(
    source: Source,
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    skip: Iterable[int] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, an Excel workbook, or a Parquet, Stata or SPSS file.

    Args:
        source: A path, whose extension gives the format; "-" for standard input; or a binary stream.
        sheet: A sheet's name, or its number from 1. Needed only if several hold a table.
        header: The line with the column names, from 1. Every row below is then taken as data.
        skip: Lines to leave out, such as a row of units or of totals.
        delimiter: The character between columns, or "tab".
        decimal: The decimal mark, "." or ",".
        encoding: The text's encoding, such as "utf-8" or "cp1252".
    """
    table = read_file(
        source, sheet=sheet, header=header, skip=skip, delimiter=delimiter, decimal=decimal, encoding=encoding
    )
    for message in table.unreadable.values():
        raise DataError(message)
    for position, spelled in table.spellings.items():
        if position in table.factors:
            table.frame.isetitem(position, spelled)
    return table.frame


def read_file(
    source: Source,
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    skip: Iterable[int] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> FileTable:
    """As `read_table`, keeping line numbers for messages."""
    if decimal not in (None, *MARKS):
        raise DataError(f"`decimal` is {decimal!r}. Choose '.' or ','.")
    data = _bytes(source)
    suffix = Path(
        source if isinstance(source, str | PathLike) else str(getattr(source, "name", ""))
    ).suffix.lower()
    if sheet is not None and suffix not in WORKBOOKS:
        raise DataError("Only a workbook has sheets. Leave `sheet` out.")
    if suffix in TYPED_FORMATS:
        return read_typed(suffix, data)
    if suffix in WORKBOOKS:
        from urnest.tables.workbook import read_sheet

        grid, name = read_sheet(data, sheet)
        notes = [f"The sheet is {name!r}."]
    else:
        text, encoding = decode(data, encoding)
        del data
        notes = [] if text.isascii() or "utf" in encoding.lower() else [f"The `encoding` is {encoding}."]
        grid = split(text, delimiter)
        if delimiter is None and _is_one_column(grid):
            grid = split(text, ";")
    table = tabulate(grid, header, skip, decimal)
    table.notes[:0] = notes
    return table


def was_read(path: Path) -> bool:
    """Whether this process read a table from the file as it now is, by any name or through standard input."""
    return _identity(path.stat()) in _INPUTS


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_dev, status.st_ino, status.st_mtime_ns


def _bytes(source: Source) -> bytes:
    try:
        if isinstance(source, str | PathLike) and str(source) != "-":
            limits.check_bytes(Path(source).expanduser().stat().st_size)
            with Path(source).expanduser().open("rb") as stream:
                return _bytes(stream)
        opened = sys.stdin.buffer if isinstance(source, str | PathLike) else source
        with suppress(OSError, AttributeError):  # a stream in memory has no file
            _INPUTS.add(_identity(os.fstat(opened.fileno())))
        data = opened.read(limits.MOST_BYTES + 1)
    except OSError as error:
        raise DataError(f"{source} cannot be read: {error.strerror}. Check the path.") from error
    if isinstance(data, str):
        raise DataError("The stream gives text. Open it in binary mode, or give the path.")
    limits.check_bytes(len(data))
    if not data.strip():
        raise DataError("The file is empty. Export the table again.")
    return data


def _is_one_column(grid: Grid) -> bool:
    """One name above rows such as 4,5: the commas are decimal marks."""
    if grid.delimiter != "," or grid.codes.shape[1] != 2 or grid.widths[0] != 1:
        return False
    return all(value.isdecimal() for value in grid.values[np.unique(grid.codes[grid.widths == 2, 1])])
