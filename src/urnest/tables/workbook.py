"""The sheet of a workbook that holds the data."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from urnest.errors import DataError
from urnest.tables import limits
from urnest.tables.grid import Grid, gather
from urnest.tables.numerals import Numerals

FILLED_CELL = re.compile(rb"""["']([A-Z]+)(\d{0,12})["'][^<>]*(?<!/)>""")
ROWS_OF_A_TABLE = 2


def read_sheet(data: bytes, sheet: str | int | None) -> tuple[Grid, str]:
    """A sheet's cells and name. Without `sheet`, the one visible sheet that holds rows of numbers."""
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _only_table(book) if sheet is None else _named(book.sheet_names, sheet)
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DataError(f"The workbook is empty, damaged or locked ({error}). Save it again.") from error
    return _grid(rows), name


def _grid(rows: list[list[Any]]) -> Grid:
    # True equals 1 as a key, and would take the place of every 1 in the sheet.
    return gather(enumerate(([str(cell) if type(cell) is bool else cell for cell in row] for row in rows), 1))


def _named(names: list[str], sheet: str | int) -> str:
    for name in sorted(names, key=lambda name: name != sheet):
        if name.strip().casefold() == str(sheet).strip().casefold():
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise DataError(f"There is no sheet {sheet!r}. Set `sheet` to one of {names}, or to its number from 1.")


def _only_table(book: CalamineWorkbook) -> str:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ] or book.sheet_names
    if len(names) == 1:
        return names[0]
    tops = {
        name: _grid(book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=100))
        for name in names
    }
    filled = [name for name, top in tops.items() if top.codes.any()]
    tables = [name for name in filled if _rows_with_numbers(tops[name]) >= ROWS_OF_A_TABLE] or filled
    if len(tables) > 1:
        raise DataError(f"Several sheets hold a table: {tables}. Choose one with `sheet`.")
    return (tables or names)[0]


def _rows_with_numbers(grid: Grid) -> int:
    return int(np.count_nonzero(Numerals.of(grid.values).numeric[grid.codes].any(axis=1)))


def _check_size(archive: zipfile.ZipFile) -> None:
    """Sheets are loaded as full rectangles, so one value in a far corner can take all the memory."""
    limits.check_unpacked(sum(part.file_size for part in archive.infolist()))
    for part in archive.infolist():
        values = height = width = 0
        for chunk in _chunks(archive, part):  # reading to the end also proves the stated size true
            values += chunk.count(b"</c>") + chunk.count(b":c>")
            limits.check_values(values)
        for chunk in _chunks(archive, part) if values else ():
            last_row, last_column = _extent(chunk)
            height, width = max(height, last_row), max(width, last_column)
            limits.check_shape(height, width, workbook=True)


def _extent(chunk: bytes) -> tuple[int, int]:
    """The last row and the furthest column that hold a value. Cells that are only formatted do not count."""
    last = next(filter(None, map(FILLED_CELL.match, reversed(chunk.split(b" r=")))), None)
    # Without their digits, the cells of a column are alike, and only one of them need be looked at.
    kinds = filter(None, map(FILLED_CELL.match, set(chunk.translate(None, b"0123456789").split(b" r="))))
    return int(last[2] or 0) if last else 0, max((_column_number(cell[1]) for cell in kinds), default=0)


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part in pieces that overlap enough for every tag to lie whole in one."""
    with archive.open(part) as stream:
        chunk = b""
        while more := stream.read(2**18):
            yield (chunk := chunk[-200:] + more)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:8])))
