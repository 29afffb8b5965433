"""Turn a matrix of answers into the rows of the partial credit likelihood."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator
from scipy.linalg import solve_banded

from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture.likelihood import Rows
from urnest.models.mixture.problem import Distinct, Units, cutoff_for
from urnest.models.rasch.likelihood import Booklets, PartialCredit, Steps, scratch_size
from urnest.priors.distributions import Normal


def step_table(data: xr.Dataset) -> tuple[Integers, Integers, list[str]]:
    """Each step's item, the score that passing it earns, and its label."""
    top = data["top"].values.astype(np.int64)
    item = np.repeat(np.arange(top.size), top)
    score = np.arange(item.size) - np.repeat(np.cumsum(top) - top, top) + 1
    names = data["item"].values[item].tolist()
    if data.attrs["options"]["partial_credit"]:
        names = [f"{name}:{earned}" for name, earned in zip(names, score, strict=True)]
    return item, score, names


def category_counts(data: xr.Dataset) -> Floats:
    """How many people had each score, along (item, score)."""
    answers, frequency, most = data["answers"].values, data["frequency"].values, int(data["top"].values.max())
    if (frequency == 1).all():
        return np.stack([np.count_nonzero(answers == score, axis=0) for score in range(most + 1)], 1).astype(
            float
        )
    return np.array([np.bincount(column + 1, frequency, most + 2)[1:] for column in answers.T])


def _reached(categories: Floats) -> Floats:
    return np.cumsum(categories[:, ::-1], axis=1)[:, ::-1]


def _basis(categories: Floats, item: Integers, score: Integers, prior_sd: float) -> Floats:
    """The bands of a square root of these steps' covariance, as if all people were equally able."""
    reached = _reached(categories + 0.5)
    _, first, sizes = np.unique(item, return_index=True, return_counts=True)
    basis = np.zeros((sizes.max(initial=1), item.size))
    for size in np.unique(sizes):
        entries = first[sizes == size, None] + np.arange(size)
        passed, takers = reached[item[entries], score[entries]][..., None], reached[item[entries], :1]
        both = np.minimum(passed, passed.mT) - passed * passed.mT / takers
        root = np.linalg.cholesky(np.linalg.inv(0.8 * both + np.eye(size) / prior_sd**2))
        for lag in range(size):
            basis[lag, entries[:, : size - lag]] = np.diagonal(root, -lag, 1, 2)
    return basis


def _booklets(answers: Any, merge: bool) -> tuple[Booklets, Integers]:
    """The rows of the likelihood, and the row of each person."""
    taken, people = answers >= 0, len(answers)
    scores = answers.sum(axis=1, dtype=np.int32, where=True if taken.all() else taken)
    if taken.all():
        holders, booklet = np.zeros(1, np.int64), np.zeros(people, np.int64)
    elif merge:
        distinct = Distinct.of(np.packbits(taken, axis=1))
        holders, booklet = distinct.first, distinct.kind
    else:
        holders = booklet = np.arange(people)
    if merge:
        span = int(scores.max()) + 1
        keys = booklet * span + scores
        present = np.bincount(keys) > 0
        row = (np.cumsum(present) - 1)[keys]
        booklet, scores = np.divmod(np.flatnonzero(present), span)
    else:
        row = np.arange(people)
    owner, items = np.nonzero(taken[holders])
    edges = np.arange(holders.size + 1)
    first_item, first_row = np.searchsorted(owner, edges), np.searchsorted(booklet, edges)
    return Booklets(first_item, items.astype(np.uint32), first_row, booklet, scores.astype(float)), row


class RaschProblem:
    """Difficulties are measured from their mean, from the step ``reference``, or from fixed ``anchors``."""

    entangled = False  # given the scores, the answers do not depend on ability

    def __init__(
        self,
        data: xr.Dataset,
        prior: Normal,
        reference: int | None,
        anchors: Mapping[int, float],
        merge: bool,
    ) -> None:
        self.item, self.score, self.labels = step_table(data)
        self.merge, frequency = merge, data["frequency"].values
        self.size = float(frequency.sum())
        self.cutoff = cutoff_for(self.size)
        answers = data["answers"].values
        counted = slice(None) if frequency.all() else frequency > 0
        self.booklets, row = _booklets(answers[counted], merge)
        self.counts = np.bincount(row, frequency[counted]).astype(float)
        categories = category_counts(data)
        self.passed = _reached(categories)[self.item, self.score]
        longest = np.diff(self.booklets.first_item).max()
        self.information = 1 + longest * float(np.mean(data["top"].values.astype(float) ** 1.5)) / 4

        self.fixed = np.zeros(self.item.size)
        self.fixed[list(anchors)] = list(anchors.values())
        free = np.delete(np.arange(self.item.size), list(anchors))
        origin, precision = np.zeros(free.size), np.full(free.size, prior.sd**-2)
        if reference is not None:
            origin[reference], precision[reference] = 1.0, 0.0
        elif not anchors:
            origin[:] = 1 / free.size
        basis = _basis(categories, self.item[free], self.score[free], prior.sd)
        self.scales = np.ones(free.size)
        # The pin is as tight as the mean difficulty would be if the abilities were known.
        pin = 0.0 if anchors else free.size**2 / float((basis.sum(axis=0) ** 2).sum())
        first = np.searchsorted(self.item, np.arange(len(categories) + 1))
        limit = min(60.0, 500.0 / self.score.max())
        self.steps = Steps(first, free, basis, origin, np.full(free.size, prior.mean), precision, pin, limit)

        odds = (categories[self.item, self.score - 1] + 0.5) / (categories[self.item, self.score] + 0.5)
        self.guess = 1.2 * np.log(odds)
        self.guess += (self.fixed - self.guess)[list(anchors)].mean() if anchors else -self.guess.mean()

    def _rows(self, booklets: Booklets, counts: Floats) -> Rows:
        working = self.fixed.copy(), *np.zeros((2, self.item.size)), *np.zeros((2, self.steps.free.size))
        likelihood = PartialCredit(self.steps, booklets, self.passed, *working)
        return Rows(likelihood, counts, scratch_size(self.item.size, self.steps.first.size - 1))

    def rows(self) -> Rows:
        return self._rows(self.booklets, self.counts)

    def start(self, rng: Generator) -> tuple[Floats, Floats]:
        theta = self._to_theta(self.guess) + np.minimum(2, 1 / self.steps.basis[0]) * rng.normal(
            size=self.scales.size
        )
        booklets, count = self.booklets, int(min(self.size, 6))
        rows = rng.choice(self.counts.size, count, p=self.counts / self.size)
        abilities = np.empty((count, 1))
        for place, row in enumerate(rows):
            taken = booklets.items[slice(*booklets.first_item[booklets.booklet[row] :][:2])]
            most = np.diff(self.steps.first)[taken].sum()
            abilities[place] = 0.8 * np.log((booklets.score[row] + 1) / (most - booklets.score[row] + 1))
        return theta, self.guess.mean() + abilities + 0.3 * rng.normal(size=abilities.shape)

    def compress(self, thetas: Floats, fineness: float) -> None:
        return None  # the rows are sufficient statistics already

    def _to_theta(self, difficulty: Floats) -> Floats:
        basis, free = self.steps.basis, difficulty[..., self.steps.free]
        if not free.size:
            return free
        return solve_banded((len(basis) - 1, 0), basis, free.reshape(-1, free.shape[-1]).T).T.reshape(
            free.shape
        )

    def _free_difficulties(self, theta: Floats) -> Floats:
        values = theta * self.steps.basis[0]
        for lag, band in enumerate(self.steps.basis[1:], 1):
            values[..., lag:] += (theta * band)[..., :-lag]
        return values

    def _difficulties(self, theta: Floats) -> Floats:
        difficulty = np.broadcast_to(self.fixed, (*theta.shape[:-1], self.fixed.size)).copy()
        difficulty[..., self.steps.free] = self._free_difficulties(theta)
        return difficulty

    def report(self, theta: Floats) -> xr.Dataset:
        difficulty = self._difficulties(theta) + self.natural(theta)[0][..., None]
        return xr.Dataset({"difficulty": (("chain", "draw", "item"), difficulty)}, {"item": self.labels})

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        return self._to_theta(posterior["difficulty"].values)

    def natural(self, theta: Floats) -> tuple[Floats, Floats]:
        origin = np.einsum("...j,j", self._free_difficulties(theta), self.steps.origin)
        return -origin, np.ones(theta.shape[:-1])

    def units(self, data: xr.Dataset) -> Units:
        answers = data["answers"].values
        booklets, row = _booklets(answers, self.merge)

        def own_terms(theta: Floats) -> Floats:
            difficulty, terms = self._difficulties(theta), np.zeros(len(answers))
            for score in range(1, self.score.max() + 1):
                of_item = np.bincount(self.item, difficulty * (self.score == score))
                terms -= np.einsum("ij,j", answers >= score, of_item)
            return terms

        return Units(self._rows(booklets, np.zeros(booklets.score.size)), row, row[:0], own_terms)
