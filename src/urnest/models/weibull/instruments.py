"""The test in the Weibull example of Ishwaran (1998), and the relative entropy of his Lemma 4."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtr

from urnest.errors import DataError
from urnest.models.hazard.instruments import hazard_entropy
from urnest.models.hazard.reading import read_times
from urnest.tables.columns import Columns, Table
from urnest.theory.instruments import ErrorRates, FiniteMixture, Outcome, check_positive


@dataclass(frozen=True)
class LowerTailTest:
    """Count the durations t with t^shape at most ``reach``/n, and accept ``shape`` for 1 to ``most`` of them.

    Under the true shape the count tends to a Poisson law whose mean is ``reach`` times the mean frailty.
    Under a larger shape it tends to 0, and under a smaller one to infinity. The paper's K_1 is ``most``, and
    its K_2 is 1/``reach``.
    """

    shape: float
    reach: float = 4.0
    most: int = 10

    def __post_init__(self) -> None:
        check_positive(shape=self.shape, reach=self.reach, most=self.most)

    def __call__(self, table: Table, *, time: Any = "time") -> Outcome:
        """Test a column of exact durations."""
        times = read_times(Columns(table), time)
        count = int((times <= (self.reach / times.size) ** (1 / self.shape)).sum())
        return Outcome(count, 1 <= count <= self.most)

    def error_rates(self, n: int, radius: float, frailty: Any = 1.0, weights: Any = None) -> ErrorRates:
        """The exact false alarm under these true frailties, and a bound on the miss.

        The bound holds for every shape at least ``radius`` away, and all frailties between n^-d and n^d,
        where 2d = radius/shape. It falls only as a small power of n.
        """
        check_positive(n=n, radius=radius)
        truth = FiniteMixture(self.shape, frailty, weights)
        if radius >= self.shape or n <= max(self.reach, self.most) or (truth.values <= 0).any():
            raise DataError(
                "Give a `radius` under the shape, an `n` over `reach` and `most`, and positive frailties."
            )

        def short(shape: float, frailty: Any) -> Any:
            return -np.expm1(-frailty * (self.reach / n) ** (shape / self.shape))

        def at_most(chance: float) -> float:
            return float(bdtr(math.floor(self.most), n, chance))

        usual, widest = truth.weights @ short(self.shape, truth.values), n ** (radius / self.shape / 2)
        none = math.exp(n * math.log1p(-min(usual, 1 - 1e-16)))
        some = -math.expm1(-n * widest * (self.reach / n) ** (1 + radius / self.shape))
        return ErrorRates(
            1 - at_most(usual) + none, max(some, at_most(short(self.shape - radius, 1 / widest)))
        )


def weibull_entropy(first: FiniteMixture, second: FiniteMixture) -> float:
    """The relative entropy from one Weibull mixture to another. Theta is the shape."""
    return hazard_entropy((first, first.theta, [1.0]), (second, second.theta, [1.0]))
