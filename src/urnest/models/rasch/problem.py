"""Turn a matrix of answers into the rows of the partial credit likelihood."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator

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
        self.counts = np.bincount(row, frequency[counted])
        categories = category_counts(data)
        reached = np.cumsum(categories[:, ::-1], axis=1)[:, ::-1]
        self.passed, takers = reached[self.item, self.score], reached[self.item, 0]

        self.fixed = np.zeros(self.item.size)
        self.fixed[list(anchors)] = list(anchors.values())
        free = np.delete(np.arange(self.item.size), list(anchors))
        origin, precision = np.zeros(free.size), np.full(free.size, prior.sd**-2)
        if reference is not None:
            origin[reference], precision[reference] = 1.0, 0.0
        elif not anchors:
            origin[:] = 1 / free.size
        information = (0.8 * (self.passed + 0.5) * (takers - self.passed + 0.5) / (takers + 1))[
            free
        ] + prior.sd**-2
        self.scales = information**-0.5
        # The pin must be too weak to disturb the least informed step's own pace.
        pin = 0.0 if anchors else free.size / np.mean(1 / information)
        first = np.searchsorted(self.item, np.arange(len(categories) + 1))
        limit = min(60.0, 500.0 / self.score.max())
        self.steps = Steps(first, free, origin, np.full(free.size, prior.mean), precision, float(pin), limit)

        odds = (categories[self.item, self.score - 1] + 0.5) / (categories[self.item, self.score] + 0.5)
        self.guess = 1.2 * np.log(odds)
        self.guess += (self.fixed - self.guess)[list(anchors)].mean() if anchors else -self.guess.mean()

    def _rows(self, booklets: Booklets, counts: Floats) -> Rows:
        working = self.fixed.copy(), np.zeros(self.item.size), np.zeros(self.steps.free.size)
        likelihood = PartialCredit(self.steps, booklets, self.passed, *working)
        return Rows(likelihood, counts, scratch_size(self.item.size, self.steps.first.size - 1))

    def rows(self) -> Rows:
        return self._rows(self.booklets, self.counts)

    def start(self, rng: Generator) -> tuple[Floats, Floats]:
        theta = self.guess[self.steps.free] + 2 * np.minimum(self.scales, 0.5) * rng.normal(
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

    def _difficulties(self, theta: Floats) -> Floats:
        difficulty = np.broadcast_to(self.fixed, (*theta.shape[:-1], self.fixed.size)).copy()
        difficulty[..., self.steps.free] = theta
        return difficulty

    def report(self, theta: Floats) -> xr.Dataset:
        difficulty = self._difficulties(theta + self.natural(theta)[0][..., None])
        return xr.Dataset({"difficulty": (("chain", "draw", "item"), difficulty)}, {"item": self.labels})

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        return posterior["difficulty"].values[..., self.steps.free]

    def natural(self, theta: Floats) -> tuple[Floats, Floats]:
        return -np.einsum("...j,j", theta, self.steps.origin), np.ones(theta.shape[:-1])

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
