"""Small published data sets."""

import itertools

import pandas as pd

LSAT_CREDIT = "Law School Admission Test, section 6: 1,000 examinees and five items (Bock and Lieberman 1970)"
_LSAT_COUNTS = (
    3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15,
    10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298,
)  # fmt: skip


def lsat() -> pd.DataFrame:
    """The LSAT section 6 table of Bock and Lieberman (1970): each pattern of answers, with its ``count``."""
    patterns = pd.DataFrame(itertools.product((0, 1), repeat=5), columns=["Q1", "Q2", "Q3", "Q4", "Q5"])
    return patterns.assign(count=_LSAT_COUNTS)
