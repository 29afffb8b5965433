"""A chain for Lee's (2001) prior on w."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.hmc import new_phase, tuned_step
from urnest.engine.hyperparameters import start_hyperparameters, update_concentration
from urnest.engine.jit import Floats, Integers, entry, kernel
from urnest.engine.records import refer
from urnest.engine.runner import Draws
from urnest.engine.selection.step_base import move_base
from urnest.engine.selection.step_flow import flow
from urnest.engine.selection.step_moves import rearrange
from urnest.engine.selection.steps import (
    CUTOFF,
    LEAP,
    LOCATION,
    OFFSET,
    SHARE,
    TAIL,
    THRESHOLD,
    TYPICAL,
    Rows,
    Steps,
    place,
)
from urnest.engine.selection.target import Posterior, Target, share_selected
from urnest.errors import DataError
from urnest.priors.urns import DirichletProcess

# Together, the shares under the cutoff would let through about this many values per unit of concentration.
NEGLECTED = 1e-3
MOST_CONCENTRATION = 200


_ROUNDS = 3  # to a sweep
_LEAPS = 20
_HEAVY_MOVES = 16


class _Record(NamedTuple):
    theta: Floats
    force: Floats
    selected: Floats
    concentration: Floats
    base: Floats
    used: Integers
    threshold: Floats
    jump: Floats


@kernel
def _dust_moves(steps: Steps) -> int:
    """The number of atoms is all that tells a concentration, so one that is learned needs many."""
    return 10 if steps.hyper.concentration_prior[0] == laws.FIXED else 30


@kernel
def _round(steps: Steps, target: Target, tuned: int, rng: Generator) -> None:
    tuning = steps.tuning
    ratio = flow(steps, target, _LEAPS, rng)
    if tuned >= 0:
        tuning[LEAP] = min(tuned_step(tuning[LEAP], ratio, 0.75, 3.0 * tuned), 2.0)
    single = tuning[TYPICAL] / (target.size + 10)  # about the share that lets one value through
    least = laws.log_uniform(single, 0.2 * tuning[TYPICAL], rng)
    rearrange(steps, target, max(least, tuning[CUTOFF]), _HEAVY_MOVES, 0.5, rng)
    rearrange(steps, target, tuning[CUTOFF], _dust_moves(steps), 0.0, rng)
    update_concentration(steps.hyper, steps.used[0], tuning[CUTOFF], rng)
    if steps.learns_base:
        move_base(steps, target, single * laws.log_uniform(0.03, 3.0, rng), rng)


@kernel
def _keep(record: _Record, draw: int, steps: Steps, target: Target) -> None:
    vector.copy(record.theta[draw], steps.theta)
    vector.copy(record.force[draw], steps.force)
    vector.copy(record.base[draw], steps.hyper.base[0])
    record.selected[draw] = share_selected(target, steps.selected)
    record.concentration[draw], record.used[draw] = steps.hyper.concentration[0], steps.used[0]
    for atom in range(steps.used[0]):
        record.threshold[draw, atom] = steps.atoms[atom, THRESHOLD]
        record.jump[draw, atom] = steps.atoms[atom, SHARE]


@entry
def _run(
    state: Steps, goal: Target, record: _Record, done: int, thin: int, tuned: int, rng: Generator
) -> int:
    """Go on from ``done`` sweeps until the record is full or room is short. Tune unless ``tuned`` is -1."""
    steps, target = refer(state), refer(goal)
    for atom in range(steps.used[0]):
        place(steps, steps.atoms[atom], steps.atoms[atom, LOCATION], steps.atoms[atom, SHARE])
    for sweep in range(done, record.selected.size * thin):
        if steps.used[0] + _ROUNDS * (_HEAVY_MOVES + _dust_moves(steps)) >= steps.atoms.shape[0]:
            return sweep
        for _ in range(_ROUNDS):
            _round(steps, target, tuned + sweep if tuned >= 0 else -1, rng)
        if (sweep + 1) % thin == 0:
            _keep(record, sweep // thin, steps, target)
    return record.selected.size * thin


def check_process(process: DirichletProcess) -> None:
    """Refuse a process that cannot be a prior on w, or that would have too many atoms."""
    if len(process.bases) > 1 or any(base.support == "unit" for base in process.bases):
        raise DataError(f"The base of {process} is the law of a threshold. Give one such as Normal(0, 2).")
    concentration = process.concentration
    if (
        concentration if isinstance(concentration, float) else concentration.scipy.median()
    ) > MOST_CONCENTRATION:
        raise DataError(
            f"{process} is nearly a fixed curve. Give a concentration of at most {MOST_CONCENTRATION}, "
            "or use the default prior, which holds smooth curves."
        )


class StepChain:
    """Draws theta and a Dirichlet process w. Some chains start with w nearly constant, others steep."""

    budget = 60_000

    def __init__(self, posterior: Posterior, rows: Rows, process: DirichletProcess, rng: Generator) -> None:
        self._posterior, self._binding, self._rng = posterior, posterior.bind(), rng
        self._tuned = 0
        # More values need more steps, which take longer to find.
        longer = min(max(rows.before[-1] / 1000, 1.0), 100.0) ** 0.5
        self.stages: Sequence[int] = tuple(round(longer * sweeps) for sweeps in (20, 30, 50, 80))
        positive = process.bases[0].support == "positive"
        middles = np.where(np.isfinite(rows.lower), (rows.lower + rows.upper) / 2, rows.upper)
        places = np.log(np.maximum(middles, 1e-300)) if positive else middles
        weights = np.diff(rows.before)
        spread = math.sqrt(np.cov(places, aweights=weights, ddof=0)) or 1.0
        size, groups = posterior.guess.size, posterior.sizes.size
        self._steps = Steps(
            rows=rows,
            rounded=bool((rows.lower < rows.upper).any()),
            positive=positive,
            learns_base=bool(process.bases[0].learned),
            spread=spread,
            hyper=start_hyperparameters(process, rng),
            tuning=np.array([0.1 * NEGLECTED / rows.before[-1], 0.5, 0.0, 0.3]),
            theta=posterior.guess + posterior.factor @ rng.normal(0, 2, size),
            used=np.zeros(2, np.int64),
            selected=np.zeros(groups),
            plan=np.zeros(1),
            ends=np.zeros((2, rows.lower.size)),
            fresh=np.zeros((2, TAIL + 1)),
            trial_selected=np.zeros(groups),
            slopes=np.zeros(groups),
            force=np.zeros(size),
            **_room(64, size, groups),
        )
        self._steps.phase.factor[:] = posterior.factor
        self._set_typical(0.5)
        # One atom must lie under all the data, for them to be seen at all.
        locations = np.sort(rng.choice(places, 5, p=weights / weights.sum()))
        locations[0] = places[0] if process.bases[0].support == "count" else places[0] - 0.1 * spread
        shares = rng.dirichlet([10 ** rng.uniform(0, 2), 1, 1, 1, 1]) * 0.995 + 0.001
        self._steps.atoms[:5, LOCATION], self._steps.atoms[:5, SHARE] = locations, shares
        self._steps.used[0] = 5

    def _set_typical(self, selected: float) -> None:
        tuning, plan = self._steps.tuning, self._posterior.plan
        known = plan.missing > 0 or plan.knots.size > 0
        tuning[TYPICAL] = selected
        # A known size ties down even the atoms that let nothing through.
        tuning[OFFSET] = selected * (0.6 if known else 4.0 / self._steps.rows.before[-1])

    def _grow(self) -> None:
        steps = self._steps
        capacity = 2 * steps.used[0] + _ROUNDS * (_HEAVY_MOVES + _dust_moves(steps)) + 32
        self._steps = steps._replace(**_room(capacity, steps.theta.size, steps.selected.size))
        self._steps.atoms[: steps.used[0]] = steps.atoms[: steps.used[0]]
        self._steps.phase.factor[:] = steps.phase.factor

    def advance(self, draws: int, thin: int, tuning: bool) -> Draws:
        size, target, done = self._steps.theta.size, self._posterior.target(self._binding), 0
        record = _Record(
            theta=np.zeros((draws, size)),
            force=np.zeros((draws, size)),
            selected=np.zeros(draws),
            concentration=np.zeros(draws),
            base=np.zeros((draws, 4)),
            used=np.zeros(draws, np.int64),
            threshold=np.zeros((draws, 0)),
            jump=np.zeros((draws, 0)),
        )
        while True:
            wider = np.zeros((2, draws, len(self._steps.atoms)))
            wider[:, :, : record.jump.shape[1]] = record.threshold, record.jump
            record = record._replace(threshold=wider[0], jump=wider[1])
            tuned = self._tuned if tuning else -1
            done = _run(self._steps, target, record, done, thin, tuned, self._rng)
            if done == draws * thin:
                break
            self._grow()
        self._tuned += done
        kept, most = record._asdict(), record.used.max()
        return kept | {"threshold": record.threshold[:, :most].copy(), "jump": record.jump[:, :most].copy()}

    def retune(self, draws: Draws) -> None:
        steps, selected = self._steps, draws["selected"]
        self._set_typical(float(np.median(selected)))
        cutoff = NEGLECTED * np.quantile(selected, 0.02) / steps.rows.before[-1]
        steps.tuning[CUTOFF] = max(min(steps.tuning[CUTOFF], cutoff), 1e-100)
        # The covariance of the force is the mean curvature, which is what limits a leap.
        factor = steps.phase.factor
        white = draws["force"][len(selected) // 3 :] @ factor
        weight = 3.0 * len(factor)
        curvature = (white.T @ white + weight * np.eye(len(factor))) / (len(white) + weight)
        factor[:] = factor @ np.linalg.cholesky(np.linalg.inv(curvature))
        self._tuned //= 4


def _room(capacity: int, size: int, groups: int) -> dict[str, Any]:
    phase = new_phase(size + capacity, size)
    phase.scales[:] = 0.5
    return {
        "atoms": np.zeros((capacity, TAIL + 1)),
        "trial": np.zeros((capacity, TAIL + 1)),
        "heavy": np.zeros(capacity, np.int64),
        "columns": np.zeros((6, capacity)),
        "tails": np.zeros((2, capacity * groups)),
        "phase": phase,
    }
