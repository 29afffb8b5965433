"""How large a file may be. Input past a limit is refused before it is unpacked or parsed."""

from urnest.errors import DataError

MOST_BYTES = 256 * 2**20
MOST_UNPACKED_BYTES = 256 * 2**20
MOST_CELLS = 50_000_000
MOST_WORKBOOK_CELLS = 25_000_000
MOST_WORKBOOK_VALUES = 8_000_000
MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000

REMEDY = "Save only the rows and columns in use, or load the table in Python and pass the DataFrame."


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(f"The file is larger than the limit of {MOST_BYTES >> 20} MB. {REMEDY}")


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise DataError(
            f"The file unpacks to {size >> 20:,} MB; the limit is {MOST_UNPACKED_BYTES >> 20} MB. {REMEDY}"
        )


def check_values(count: int) -> None:
    if count > MOST_WORKBOOK_VALUES:
        raise DataError(f"The sheet holds more than the limit of {MOST_WORKBOOK_VALUES:,} values. {REMEDY}")


def check_shape(rows: int, columns: int, *, workbook: bool = False) -> None:
    most = MOST_WORKBOOK_CELLS if workbook else MOST_CELLS
    if columns > MOST_COLUMNS:
        raise DataError(f"The table has {columns:,} columns; the limit is {MOST_COLUMNS:,}. {REMEDY}")
    if rows > MOST_ROWS:
        raise DataError(f"The table has {rows:,} rows; the limit is {MOST_ROWS:,}. {REMEDY}")
    if rows * columns > most:
        raise DataError(
            f"The table spans {rows:,} rows by {columns:,} columns; the limit is {most:,} cells. {REMEDY}"
        )
