"""The partial credit likelihood, of which the Rasch model is the case of one step an item.

A person of ability z scores c on item j with chance proportional to exp(c z - d_j1 - ... - d_jc). So the
data enter only through how many people passed each step, and how many had each *row*: a booklet (the set
of items answered) with a total score. A row's log kernel is score z - sum_j log(normaliser_j(z)).

Theta is the difficulties, whitened within each item: the steps either side of a rare score are strongly
correlated. Unless anchors fix the origin, it has one entry too many: a shift of every difficulty and ability
changes nothing. The sampler keeps that direction, because without it the steps would be strongly
correlated, and pins it with a normal density that has no bearing on the differences.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from urnest.engine.jit import Floats, Integers, inlined, kernel, summing
from urnest.engine.vector import dot, exp, fill, log, total


class Steps(NamedTuple):
    """The items' steps, and their prior."""

    first: Integers  # each item's first step, then the total
    free: Integers  # the steps that are not anchored
    basis: Floats  # their difficulties are L theta, with L[entry + lag, entry] = basis[lag, entry]
    origin: Floats  # the weights on them of the point that difficulties are measured from
    prior_mean: Floats
    prior_precision: Floats
    pin: float  # the precision of their mean
    limit: float  # abilities beyond this would overflow, and differ in nothing but name


class Booklets(NamedTuple):
    first_item: Integers  # each booklet's first place in `items`, then the total
    items: NDArray[np.uint32]
    first_row: Integers
    booklet: Integers  # of each row
    score: Floats


class PartialCredit(NamedTuple):
    steps: Steps
    booklets: Booklets
    passed: Floats  # how many people reached each step
    difficulty: Floats  # of each step; anchors stay as they are given
    easiness: Floats
    expected: Floats
    values: Floats  # the free difficulties; later, the gradient in them
    slope: Floats  # the gradient of their prior

    @kernel
    def prepare(self, theta: Floats) -> tuple[float, float, float]:
        steps, difficulty, easiness, slope = self.steps, self.difficulty, self.easiness, self.slope
        values, basis = self.values, steps.basis
        for entry in range(theta.size):
            values[entry] = basis[0, entry] * theta[entry]
        for lag in range(1, basis.shape[0]):
            for entry in range(theta.size - lag):
                values[entry + lag] += basis[lag, entry] * theta[entry]
        origin, mean = dot(steps.origin, values), total(values) / max(theta.size, 1)
        common, pull = -0.5 * steps.pin * mean * mean, 0.0
        for entry in range(theta.size):
            difficulty[steps.free[entry]] = values[entry]
            excess = values[entry] - origin - steps.prior_mean[entry]
            slope[entry] = -steps.prior_precision[entry] * excess
            common += 0.5 * slope[entry] * excess
            pull += slope[entry]
        for entry in range(theta.size):
            slope[entry] -= pull * steps.origin[entry] + steps.pin * mean / theta.size
        for step in range(difficulty.size):
            easiness[step] = exp(-difficulty[step])
        return common - dot(self.passed, difficulty), -origin, 1.0

    @kernel
    def log_kernels(self, locations: Floats, first_row: int, columns: Floats, scratch: Floats) -> None:
        count, width = columns.shape
        first, booklets, easiness, limit = self.steps.first, self.booklets, self.easiness, self.steps.limit
        odds, normalisers, logs, (ability, power, summed) = _carve(
            scratch, count, easiness.size, first.size - 1
        )
        for atom in range(count):
            ability[atom] = min(max(locations[atom, 0], -limit), limit)
            power[atom] = exp(ability[atom])
        for item in range(first.size - 1):
            normaliser, latest = normalisers[item], odds[first[item]]
            for atom in range(count):
                latest[atom] = power[atom] * easiness[first[item]]
                normaliser[atom] = 1.0 + latest[atom]
            for step in range(first[item] + 1, first[item + 1]):
                earlier, latest = latest, odds[step]
                for atom in range(count):
                    latest[atom] = earlier[atom] * power[atom] * easiness[step]
                    normaliser[atom] += latest[atom]
        _take_logs(logs.reshape(-1), normalisers.reshape(-1))
        for booklet in range(booklets.booklet[first_row], booklets.booklet[first_row + width - 1] + 1):
            _sum_items(
                summed, logs, booklets.items[booklets.first_item[booklet] : booklets.first_item[booklet + 1]]
            )
            start = max(booklets.first_row[booklet] - first_row, 0)
            end = min(booklets.first_row[booklet + 1] - first_row, width)
            for row in range(np.uint64(start), np.uint64(end)):
                score = booklets.score[np.uint64(first_row) + row]
                for atom in range(count):
                    columns[atom, row] = score * ability[atom] - summed[atom]

    @kernel
    def gradient(
        self,
        locations: Floats,
        shares: Floats,
        scratch: Floats,
        frame_pull: tuple[float, float],
        theta_gradient: Floats,
        location_gradient: Floats,
    ) -> None:
        count, steps, booklets = shares.shape[0], self.steps, self.booklets
        first, expected = steps.first, self.expected
        odds, normalisers, takers, (slopes, _, summed) = _carve(scratch, count, expected.size, first.size - 1)
        fill(takers.reshape(-1), 0.0)
        for booklet in range(booklets.first_row.size - 1):
            fill(summed, 0.0)
            for row in range(
                np.uint64(booklets.first_row[booklet]), np.uint64(booklets.first_row[booklet + 1])
            ):
                for atom in range(count):
                    summed[atom] += shares[atom, row]
            _spread_items(
                takers,
                summed,
                booklets.items[booklets.first_item[booklet] : booklets.first_item[booklet + 1]],
            )
        for atom in range(count):
            slopes[atom] = dot(shares[atom], booklets.score)
        _divide(takers.reshape(-1), normalisers.reshape(-1))
        for item in range(first.size - 1):
            for step in range(first[item + 1] - 2, first[item] - 1, -1):
                for atom in range(count):
                    odds[step, atom] += odds[step + 1, atom]
            for step in range(first[item], first[item + 1]):
                expected[step] = _expect(slopes, takers[item], odds[step])
        pulls, basis = self.values, steps.basis
        for entry in range(pulls.size):
            surplus = expected[steps.free[entry]] - self.passed[steps.free[entry]]
            pulls[entry] = surplus + self.slope[entry] - frame_pull[0] * steps.origin[entry]
            theta_gradient[entry] = basis[0, entry] * pulls[entry]
        for lag in range(1, basis.shape[0]):
            for entry in range(pulls.size - lag):
                theta_gradient[entry] += basis[lag, entry] * pulls[entry + lag]
        for atom in range(count):
            location_gradient[atom, 0] = slopes[atom]


def scratch_size(steps: int, items: int) -> int:
    """The room that ``_carve`` takes for each atom."""
    return steps + 2 * items + 3


@inlined
def _carve(
    scratch: Floats, count: int, steps: int, items: int
) -> tuple[Floats, Floats, Floats, tuple[Floats, Floats, Floats]]:
    """Working tables with a column for each atom: one by step, two by item, and three single rows."""
    table = scratch[: (steps + 2 * items + 3) * count].reshape(steps + 2 * items + 3, count)
    return (
        table[:steps],
        table[steps : steps + items],
        table[steps + items : -3],
        (table[-3], table[-2], table[-1]),
    )


@kernel
def _take_logs(logs: Floats, values: Floats) -> None:
    for index in range(values.size):
        logs[index] = log(values[index])


@kernel
def _divide(values: Floats, divisors: Floats) -> None:
    for index in range(values.size):
        values[index] /= divisors[index]


@summing
def _sum_items(summed: Floats, table: Floats, items: NDArray[np.uint32]) -> None:
    if summed.size <= 2:
        for atom in range(summed.size):
            result = 0.0
            for place in range(items.size):
                result += table[items[place], atom]
            summed[atom] = result
        return
    fill(summed, 0.0)
    # Starting so short a loop costs more than running it, so it takes four items at a time.
    for place in range(0, items.size - 3, 4):
        first, second = table[items[place]], table[items[place + 1]]
        third, fourth = table[items[place + 2]], table[items[place + 3]]
        for atom in range(summed.size):
            summed[atom] += first[atom] + second[atom] + third[atom] + fourth[atom]
    for item in items[items.size // 4 * 4 :]:
        for atom in range(summed.size):
            summed[atom] += table[item, atom]


@kernel
def _spread_items(table: Floats, summed: Floats, items: NDArray[np.uint32]) -> None:
    for item in items:
        for atom in range(summed.size):
            table[item, atom] += summed[atom]


@summing
def _expect(slopes: Floats, takers: Floats, odds: Floats) -> float:
    """How many people are expected to reach a step. Each atom's part comes off its slope."""
    result = 0.0
    for atom in range(slopes.size):
        part = takers[atom] * odds[atom]
        slopes[atom] -= part
        result += part
    return result
