"""The sheet of a workbook that holds the data."""

import io
import re
import zipfile
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from urnest.errors import DataError
from urnest.tables import limits
from urnest.tables.grid import Grid, gather
from urnest.tables.numerals import Numerals

FILLED_CELL = re.compile(rb"""c\b[^<>]*? r=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")
ROWS_OF_A_TABLE = 2


def read_sheet(data: bytes, sheet: str | int | None) -> tuple[Grid, str]:
    """A sheet's cells and name. Without `sheet`, the one visible sheet that holds rows of numbers."""
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _only_table(book) if sheet is None else _named(book.sheet_names, sheet)
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, EOFError) as error:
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
        height = width = 0
        with archive.open(part) as stream:  # reading to the end also proves the stated size true
            rest = b""
            while chunk := stream.read(2**20):
                if "sheet" in part.filename.lower():
                    cells = FILLED_CELL.findall(rest + chunk)
                    rest = chunk[-200:]
                    height = max(height, max((int(row) for _, row in cells), default=0))
                    width = max(width, max(map(_column_number, {letters for letters, _ in cells}), default=0))
                    limits.check_shape(height, width, workbook=True)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:8])))
