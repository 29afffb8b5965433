"""Files that state their columns' types: Parquet, Stata and SPSS."""

import importlib
import io
from typing import Any, BinaryIO

import pandas as pd

from urnest.errors import DataError
from urnest.tables import limits
from urnest.tables.tabulating import FileTable


def read_typed(suffix: str, data: bytes) -> FileTable:
    """Values keep their codes. A column with a label for every code is also a factor."""
    kind, reader = TYPED_FORMATS[suffix]
    try:
        frame, value_labels = reader(io.BytesIO(data))
    except DataError, MemoryError:
        raise
    except Exception as error:  # each library has its own kinds
        raise DataError(
            f"The file is damaged, or is not a {kind} file ({error}). Export it again."
        ) from error
    table = FileTable(frame)
    for position, name in enumerate(frame.columns):
        labels = value_labels.get(name, {})
        if labels and len(set(labels.values())) == len(labels) and frame[name].dropna().isin(labels).all():
            codes = sorted(labels)
            places = pd.Index(codes).get_indexer(frame[name])
            table.spellings[position] = pd.Categorical.from_codes(places, [labels[code] for code in codes])
            table.factors.add(position)
    return table


def _extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DataError(f"This format needs {module.split('.')[0]}. Install 'urnest[{extra}]'.") from error


def _parquet(stream: BinaryIO) -> tuple[pd.DataFrame, dict[str, dict[Any, str]]]:
    file = _extra("pyarrow.parquet", "parquet").ParquetFile(stream)
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns)
    limits.check_unpacked(
        sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    )
    return file.read().to_pandas(), {}


def _stata(stream: BinaryIO) -> tuple[pd.DataFrame, dict[str, dict[Any, str]]]:
    with pd.read_stata(stream, iterator=True, convert_categoricals=False) as reader:
        frame = reader.read()
    stream.seek(0)
    with pd.read_stata(stream, iterator=True, order_categoricals=False) as reader:
        try:
            labelled = reader.read().select_dtypes("category")
        except ValueError:  # two codes share a label
            return frame, {}
    pairs = {name: zip(frame[name], labelled[name], strict=True) for name in labelled}
    return frame, {
        name: {code: label for code, label in pairs[name] if isinstance(label, str)} for name in pairs
    }


def _spss(stream: BinaryIO) -> tuple[pd.DataFrame, dict[str, dict[Any, str]]]:
    pyreadstat = _extra("pyreadstat", "spss")
    about = pyreadstat.read_sav(stream, metadataonly=True)[1]
    limits.check_shape(about.number_rows or 0, about.number_columns)
    stream.seek(0)
    frame, about = pyreadstat.read_sav(stream)
    return frame, about.variable_value_labels


TYPED_FORMATS = {
    ".parquet": ("Parquet", _parquet),
    ".pq": ("Parquet", _parquet),
    ".dta": ("Stata", _stata),
    ".sav": ("SPSS", _spss),
    ".zsav": ("SPSS", _spss),
}
