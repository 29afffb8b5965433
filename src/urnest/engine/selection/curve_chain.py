"""A chain for a prior of ramps and cliffs.

Quite different curves can fit a large sample equally well. So a chain is a ladder of states that see the
likelihood raised to falling powers, down to the worth of a few hundred values, and that trade places.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.jit import Floats, Integers, entry, kernel
from urnest.engine.records import refer
from urnest.engine.runner import Draws
from urnest.engine.selection.centre import Given, find_centre, find_root, new_given, set_curve
from urnest.engine.selection.curve_moves import (
    Walker,
    carry,
    log_fit,
    move_curve,
    move_theta,
    new_walker,
    settle,
)
from urnest.engine.selection.curves import PRESENT, Curves, draw_numbers
from urnest.engine.selection.target import Posterior, Target, share_selected

_RUNG = 3.0  # the ratio of neighbouring powers
_REMEMBERED = 200  # states of the warm-up


class Effort(NamedTuple):
    """What a sweep consists of."""

    rounds: int = 3  # of the moves below, on each rung
    curve_moves: int = 8
    carries: int = 5
    theta_moves: int = 2
    easy: float = 400.0  # the most values among which one state moves freely


class _Ladder(NamedTuple):
    powers: Floats
    numbers: Floats  # by state
    positions: Floats
    fits: Floats  # the log likelihood of each state
    states: Integers  # by power
    past: Floats  # (power, _REMEMBERED, slot + 1, 5)
    sweeps: Integers
    effort: Effort


class _Record(NamedTuple):
    theta: Floats
    residual: Floats  # the position's distance from its centre
    selected: Floats
    levels: Floats


@kernel
def _walk(ladder: _Ladder, rung: int, walker: Walker, given: Given, target: Target, rng: Generator) -> None:
    state, power, past = ladder.states[rung], ladder.powers[rung], ladder.past[rung]
    for slot in range(walker.numbers.shape[0]):
        vector.copy(walker.numbers[slot], ladder.numbers[state, slot])
    vector.copy(walker.position, ladder.positions[state])
    settle(walker, given, target)
    if walker.curves.chances[-1] > 0:
        move_curve(walker, given, target, past, power, ladder.effort.curve_moves, rng)
        set_curve(given, walker.levels)
    find_centre(given, target, power, walker.centre)
    find_root(given, walker.root)
    for _ in range(ladder.effort.carries if walker.curves.chances[-1] > 0 else 0):
        carry(walker, given, target, past, power, rng)
    set_curve(given, walker.levels)
    for _ in range(ladder.effort.theta_moves):
        move_theta(walker, given, target, power, rng)
    for slot in range(walker.numbers.shape[0]):
        vector.copy(ladder.numbers[state, slot], walker.numbers[slot])
    vector.copy(ladder.positions[state], walker.position)
    ladder.fits[state] = log_fit(walker)


@kernel
def _trade(ladder: _Ladder, parity: int, rng: Generator) -> None:
    """Even and odd pairs take turns, so that a state keeps its direction along the ladder."""
    states, powers, fits = ladder.states, ladder.powers, ladder.fits
    for rung in range(parity, powers.size - 1, 2):
        cold, hot = states[rung], states[rung + 1]
        if laws.accept((powers[rung] - powers[rung + 1]) * (fits[hot] - fits[cold]), rng):
            states[rung], states[rung + 1] = hot, cold


@entry
def _run(
    parts: tuple[_Ladder, Walker, Given, Target], record: _Record, thin: int, tuning: bool, rng: Generator
) -> None:
    ladder, walker, given, target = refer(parts[0]), refer(parts[1]), refer(parts[2]), refer(parts[3])
    for draw in range(record.selected.size):
        for _ in range(thin * ladder.effort.rounds):
            ladder.sweeps[0] += 1
            _trade(ladder, ladder.sweeps[0] % 2, rng)
            for rung in range(ladder.powers.size - 1, -1, -1):
                _walk(ladder, rung, walker, given, target, rng)
                for slot in range(walker.numbers.shape[0] if tuning else 0):
                    vector.copy(ladder.past[rung, ladder.sweeps[0] % _REMEMBERED, slot], walker.numbers[slot])
        settle(walker, given, target)
        vector.copy(record.theta[draw], given.theta)
        vector.copy(record.levels[draw], walker.levels)
        vector.copy(record.residual[draw], walker.position)
        vector.add_scaled(record.residual[draw], -1.0, walker.centre)
        record.selected[draw] = share_selected(target, given.selected)


class CurveChain:
    """Draws theta and a curve over cells with lower ``edges``, which hold ``counts`` of the values."""

    def __init__(
        self,
        posterior: Posterior,
        curves: Curves,
        edges: Floats,
        counts: Floats,
        effort: Effort,
        rng: Generator,
    ) -> None:
        self._posterior, self._binding, self._rng = posterior, posterior.bind(), rng
        size, slots = posterior.guess.size, curves.chances.size
        rungs = 1 + round(math.log(max(counts.sum() / effort.easy, 1), _RUNG)) * (curves.chances[-1] > 0)
        self.stages: Sequence[int] = (20, 40, 90) if rungs == 1 and size <= 2 else (40, 80, 160)
        # Few cells make a sweep cheap, and can make the way between two modes narrow.
        self.budget = int(np.clip(1e7 / (rungs * edges.size * posterior.sizes.size), 20_000, 100_000))
        numbers = draw_numbers(curves, rungs, rng)
        # A floor under every start keeps its likelihood finite. It is the first slot, if there is one.
        numbers[:, 0, PRESENT] = curves.chances[0] > 0
        self._ladder = _Ladder(
            powers=_RUNG ** -np.arange(rungs),
            numbers=numbers,
            positions=rng.normal(0, 2, (rungs, size)),
            fits=np.zeros(rungs),
            states=np.arange(rungs),
            past=draw_numbers(curves, rungs * _REMEMBERED, rng).reshape(rungs, _REMEMBERED, slots, -1),
            sweeps=np.zeros(1, np.int64),
            effort=effort,
        )
        self._walker = new_walker(curves, counts, size, posterior.sizes.size)
        self._given = new_given(posterior, edges)

    def advance(self, draws: int, thin: int, tuning: bool) -> Draws:
        size, cells = self._given.theta.size, self._given.edges.size
        record = _Record(
            np.zeros((draws, size)), np.zeros((draws, size)), np.zeros(draws), np.zeros((draws, cells))
        )
        parts = self._ladder, self._walker, self._given, self._posterior.target(self._binding)
        _run(parts, record, thin, tuning, self._rng)
        return record._asdict()

    def retune(self, draws: Draws) -> None:
        """Move the anchor to the typical theta, and match the factor to its spread around the centres."""
        anchor, factor, positions = self._given.anchor, self._given.factor, self._ladder.positions
        thetas = anchor + positions @ factor.T
        late = slice(len(draws["theta"]) // 3, None)
        residuals, weight = draws["residual"][late].clip(-6, 6), 10.0 * anchor.size**1.5
        covariance = (residuals.T @ residuals + weight * np.eye(anchor.size)) / (len(residuals) + weight)
        anchor[:] = draws["theta"][late].mean(0)
        factor[:] = factor @ np.linalg.cholesky(covariance)
        positions[:] = np.linalg.solve(factor, (thetas - anchor).T).T
