"""A user's file as a table."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class FileTable:
    """A table with the line of the file that each row came from."""

    frame: pd.DataFrame
    lines: np.ndarray


def read_file(source: str | PathLike[str]) -> FileTable:
    frame = pd.read_csv(source)
    return FileTable(frame, np.arange(len(frame)) + 2)


def read_table(source: str | PathLike[str]) -> pd.DataFrame:
    """Read a CSV file."""
    return read_file(source).frame
