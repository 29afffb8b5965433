"""Numbers as people spell them: 1,234.5 or 1.234,5 or 1 234,5."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

NOT_AVAILABLE = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "#NULL!", "<NA>"})

_DIGITS = r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[%s ']\d{3})+)(?:[%s]\d*)?|[%s]\d+)(?:[eE][+-]?\d+)?"
POINT_STYLE = re.compile(_DIGITS % (",", ".", "."))
COMMA_STYLE = re.compile(_DIGITS % (".", ",", ","))
PLAIN_DECIMAL = re.compile(r"-?\d+\.(?:\d{4,}|\d\d?)")  # most cells, and quick to tell
TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019\uff0e\uff0c\uff0d", "--   '.,-")
FROM_POINT_STYLE = str.maketrans("", "", ", '")
FROM_COMMA_STYLE = str.maketrans(",", ".", ". '")
WHOLE = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:[.,]0{1,2})?")
IDENTIFIER = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class Numerals:
    """Each value as a number under either decimal mark: NaN where it is none."""

    point: np.ndarray
    comma: np.ndarray
    blank: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Numerals:
        readings = np.fromiter(map(_readings, values), dtype=(np.float64, 2), count=len(values))
        blank = np.fromiter((value in NOT_AVAILABLE for value in values), dtype=bool, count=len(values))
        return cls(readings[:, 0], readings[:, 1], blank)

    @property
    def numeric(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def only(self, mark: str) -> np.ndarray:
        """The values that are numbers under this decimal mark and not under the other."""
        return self.numeric & np.isnan(self.comma if mark == "." else self.point)

    @property
    def ambiguous(self) -> np.ndarray:
        """The values, such as 1,234, that are different numbers under the two marks."""
        return (self.point < self.comma) | (self.point > self.comma)


def _readings(value: Any) -> tuple[float, float]:
    if not isinstance(value, str):
        number = float(value) if isinstance(value, int | float) else np.nan
        return number, number
    if PLAIN_DECIMAL.fullmatch(value):
        return float(value), np.nan
    text = value if value.isascii() else value.translate(TYPOGRAPHY)
    return (
        float(text.translate(FROM_POINT_STYLE)) if POINT_STYLE.fullmatch(text) else np.nan,
        float(text.translate(FROM_COMMA_STYLE)) if COMMA_STYLE.fullmatch(text) else np.nan,
    )
