"""A test for the paired example of Ishwaran (1998), and the relative entropy of his Lemma 4."""

import math
from dataclasses import dataclass
from typing import Any

from scipy.special import bdtr

from urnest.models.hazard.instruments import hazard_entropy
from urnest.models.hazard.reading import read_times
from urnest.tables.columns import Columns, Table
from urnest.theory.instruments import ErrorRates, FiniteMixture, Outcome, check_positive


@dataclass(frozen=True)
class RatioTest:
    """Count the pairs whose first time is over ``ratio`` times their second.

    Whatever the pairs' rates, each counts with chance r/(r + ratio) when the true ratio is r. The test
    accepts a share that is nearer to one half than to what a ratio ``radius`` away would give.
    """

    ratio: float
    radius: float

    def __post_init__(self) -> None:
        check_positive(ratio=self.ratio, radius=self.radius)

    def _chances(self) -> list[float]:
        """Under the nearest alternative on each side. A chance of 0 stands for there being none below."""
        nearest = max(self.ratio - self.radius, 0.0), self.ratio + self.radius
        return [each / (each + self.ratio) for each in nearest]

    def _accepted(self, n: int) -> tuple[int, int]:
        below, above = self._chances()
        return math.ceil(n * (below + 0.5) / 2) if below else 0, math.floor(n * (above + 0.5) / 2)

    def __call__(self, table: Table, *, first: Any = "first", second: Any = "second") -> Outcome:
        """Test a wide table of exact, uncensored times."""
        columns = Columns(table)
        count = int((read_times(columns, first) > self.ratio * read_times(columns, second)).sum())
        fewest, most = self._accepted(len(columns))
        return Outcome(count, fewest <= count <= most)

    def error_rates(self, n: int) -> ErrorRates:
        """The exact false alarm for ``n`` pairs, and a bound on the miss at any ratio ``radius`` away."""
        check_positive(n=n)
        (fewest, most), (below, above) = self._accepted(n), self._chances()
        # Each tail is taken from its own end, so that tiny chances keep their digits.
        false_alarm = (bdtr(fewest - 1, n, 0.5) if fewest else 0.0) + bdtr(n - most - 1, n, 0.5)
        miss = max(bdtr(n - fewest, n, 1 - below) if below else 0.0, bdtr(most, n, above))
        return ErrorRates(float(false_alarm), float(miss))


def paired_entropy(first: FiniteMixture, second: FiniteMixture) -> float:
    """The relative entropy from one mixture of pairs to another. Theta is the ratio."""
    return hazard_entropy((first, 1.0, [1.0, first.theta]), (second, 1.0, [1.0, second.theta]))
