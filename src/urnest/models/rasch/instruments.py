"""The test in the Rasch example of Ishwaran (1998), and the relative entropy of his Lemma 4."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, gammaln, log_expit, logsumexp, rel_entr, softmax

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.models.rasch.reading import read_answers
from urnest.tables.columns import Columns, Table
from urnest.theory.instruments import ErrorRates, FiniteMixture, Outcome, check_positive

_WIDE = dict.fromkeys(["id", "item", "response", "frequency", "partial_credit", "drop_missing"])


@dataclass(frozen=True)
class ScoreOneTest:
    """Whatever their ability, people with one right answer have item j's in proportion to exp(-difficulty_j).

    The test accepts ``difficulty`` if at least sqrt(n) people scored 1, and the relative entropy from their
    shares to the expected ones is at most ``tolerance``.
    """

    difficulty: Sequence[float]
    tolerance: float

    def __post_init__(self) -> None:
        check_positive(tolerance=self.tolerance)
        _difficulties(self.difficulty, max(np.size(self.difficulty), 2))

    def __call__(self, table: Table, *, items: Sequence[Any] | None = None) -> Outcome:
        """Test a wide table of answers. Only people who took every item count."""
        answers = read_answers(Columns(table), _WIDE | {"items": items})["answers"].values
        expected = softmax(-_difficulties(self.difficulty, answers.shape[1]))
        solved = answers[(answers >= 0).all(axis=1) & (answers.sum(axis=1) == 1)].sum(axis=0)
        entropy = float(rel_entr(solved / solved.sum(), expected).sum()) if solved.any() else math.inf
        return Outcome(entropy, bool(solved.sum() >= math.isqrt(len(answers)) and entropy <= self.tolerance))

    def error_rates(self, people: int, alternative: Sequence[float]) -> ErrorRates:
        """Upper bounds, given that this many ``people`` scored 1 and that they number at least sqrt(n).

        The miss is under the difficulties ``alternative``, by the inequality of Csiszár that the paper uses.
        """
        check_positive(people=people)
        null = np.asarray(self.difficulty, float)
        other = _difficulties(alternative, null.size)

        def entropy(share: float, target: Floats) -> float:
            return float(rel_entr(softmax(share * (null - other) - null), softmax(-target)).sum())

        # The accepted shares nearest to the alternative's lie on the straight line between the difficulties.
        near = entropy(1, null) <= self.tolerance
        edge = 1.0 if near else brentq(lambda share: entropy(share, null) - self.tolerance, 0, 1)
        # Each way to divide the people among the items has a chance of at most exp(-people * its entropy).
        ways = gammaln(people + null.size) - gammaln(people + 1) - gammaln(null.size)
        return ErrorRates(
            math.exp(min(ways - people * self.tolerance, 0)), math.exp(-people * entropy(edge, other))
        )


def _difficulties(values: Any, count: int) -> Floats:
    found = np.asarray(values, float)
    if found.shape != (count,) or not np.isfinite(found).all():
        raise DataError(f"The difficulties are {values!r}. Give a number for each of {count} items.")
    return found


def rasch_entropy(first: FiniteMixture, second: FiniteMixture) -> float:
    """The relative entropy from one Rasch mixture to another. Theta is the list of difficulties."""
    own, other = (_difficulties(each.theta, np.size(first.theta)) for each in (first, second))
    scores = np.arange(own.size + 1)

    def by_score(mixture: FiniteMixture, difficulty: Floats) -> Floats:
        """A pattern's log chance, less the part -sum(difficulty of its right answers)."""
        all_wrong = log_expit(difficulty - mixture.values[:, None]).sum(axis=1)
        return logsumexp(np.outer(scores, mixture.values) + all_wrong, axis=1, b=mixture.weights)

    right = expit(first.values[:, None] - own)
    chances = np.eye(1, scores.size).repeat(first.values.size, axis=0)
    for chance in right.T[:, :, None]:
        chances = chances * (1 - chance) + np.roll(chances, 1, axis=1) * chance
    return float(
        first.weights @ (right @ (other - own) + chances @ (by_score(first, own) - by_score(second, other)))
    )
