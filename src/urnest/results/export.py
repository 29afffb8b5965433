"""Tables as CSV and xlsx files, in which a label is never a formula."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from urnest.errors import DataError
from urnest.results.writing import Target, replacing

SHEET_ROWS, SHEET_COLUMNS = 2**20, 2**14
FORMULA = re.compile(r"[\t\r]|\s*(?![+-]?[\d.]+$)[=+\-@]")


def export_format(path: Target) -> str:
    """The extension of ``path``, if tables can be written in that format."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise DataError(f"Tables cannot be exported to {path}. End the name with .csv or .xlsx.")
    return suffix


def write_table(table: pd.DataFrame | Mapping[str, pd.DataFrame], path: Target) -> None:
    """Write a table as .csv or .xlsx, or several named tables as the sheets of an .xlsx file.

    In a CSV file, text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    tables = {"table": table} if isinstance(table, pd.DataFrame) else table
    sheets = {name: flat(frame) for name, frame in tables.items()}
    as_csv = export_format(path) == ".csv"
    if as_csv and len(sheets) != 1:
        raise DataError("A CSV file holds one table. Write an .xlsx file instead.")
    with replacing(path) as draft:
        if as_csv:
            _write_csv(next(iter(sheets.values())), draft)
        else:
            _write_workbook(sheets, draft)


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """A table with its index as columns, unless that only counts the rows."""
    if frame.index.names == [None]:
        if isinstance(frame.index, pd.RangeIndex):
            return frame
        frame = frame.rename_axis("name")
    return frame.reset_index(allow_duplicates=True)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _write_csv(frame: pd.DataFrame, draft: Path) -> None:
    frame = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(_inert))
    frame.to_csv(draft, index=False, encoding="utf-8-sig")  # Excel needs the mark to see UTF-8


def _write_workbook(tables: Mapping[str, pd.DataFrame], draft: Path) -> None:
    import xlsxwriter

    for name, frame in tables.items():
        if len(frame) >= SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
            raise DataError(f"The table {name!r} is too large for a sheet. Export it as .csv.")
    with draft.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for name, frame in tables.items():
            sheet = book.add_worksheet(re.sub(r"[\[\]:*?/\\']", " ", name)[:31])
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, 0, 28)
            for column, heading in enumerate(frame.columns):
                sheet.write_string(0, column, str(heading), bold)
            for row, values in enumerate(frame.itertuples(index=False, name=None), 1):
                for column, value in enumerate(values):
                    _write_cell(sheet, row, column, value)


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if pd.isna(value) is True:
        return
    if pd.api.types.is_bool(value):
        sheet.write_boolean(row, column, bool(value))
    elif (pd.api.types.is_float(value) and math.isfinite(value)) or (
        pd.api.types.is_integer(value) and abs(value) < 10**15
    ):
        sheet.write_number(row, column, value)
    else:
        sheet.write_string(row, column, str(value))
