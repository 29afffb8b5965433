"""The order of the moves, and the loop that records draws."""

from typing import Any, NamedTuple

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.jit import Floats, Integers, entry, kernel, spliced
from urnest.engine.mixture.arrivals import move_partition
from urnest.engine.mixture.density import evaluate, evaluate_exactly, fast_size
from urnest.engine.mixture.glide import glide
from urnest.engine.mixture.light import move_base, refresh_light
from urnest.engine.mixture.pairs import move_pairs
from urnest.engine.mixture.slow import move_slow, place_units
from urnest.engine.mixture.state import Sampler, assign
from urnest.engine.mixture.stride import stride
from urnest.engine.records import refer
from urnest.engine.vector import copy


class Trace(NamedTuple):
    """Draws along the first axis. Places that a draw does not use have weight 0."""

    theta: Floats
    weights: Floats
    locations: Floats
    founders: Integers
    concentration: Floats
    base: Floats
    gradient: Floats
    error: Floats  # the change in the error of compression over the last sweep's proposal


@kernel
def _record(sampler: Any, trace: Trace, draw: int) -> None:
    state, founders = sampler.state, sampler.arrivals.founders
    copy(trace.theta[draw], state.theta)
    copy(trace.gradient[draw], sampler.tuning.gradient[: trace.gradient.shape[1]])
    trace.concentration[draw] = state.hyper.concentration[0]
    for axis in range(state.hyper.base.shape[0]):
        copy(trace.base[draw, axis], state.hyper.base[axis])
    for atom in range(state.atoms.count[0]):
        trace.weights[draw, atom] = state.atoms.weights[atom]
        copy(trace.locations[draw, atom], state.atoms.locations[atom])
        if founders.size:
            trace.founders[draw, atom] = founders[atom]


@spliced
def _round(sampler: Any, current: float, learning: bool, rng: Generator) -> float:
    """A trajectory before or after a random run of the other moves, which makes the round reversible."""
    stirred = rng.random() < sampler.tuning.stirring
    turns = sampler.tuning.turns * stirred
    glide_turn, stale = turns * laws.pick(2, rng), False
    for turn in range(turns + 1):
        stale = turn != glide_turn and rng.random() < 0.5
        if stale:
            current -= sampler.score[0]
            move_pairs(sampler, rng)
            current += sampler.score[0]
        elif sampler.tuning.striding and not stirred:
            current = stride(sampler, current, learning, rng)
        elif turn == glide_turn:
            current = glide(sampler, current, learning, rng)
        else:
            current = refresh_light(sampler, current, rng)
    # A fresh evaluation sheds the pair moves' rounding, so that pausing the chain changes nothing.
    return evaluate(sampler) if stale else current


@spliced
def _propose(sampler: Any, current: float, learning: bool, rng: Generator) -> float:
    """A reversible run of moves on the working rows."""
    rounds = sampler.tuning.rounds
    slow_turn = laws.pick(rounds + 1, rng) if fast_size(sampler) < sampler.state.theta.size else -1
    for turn in range(rounds + 1):
        if turn == slow_turn:
            current = move_slow(sampler, current, learning, rng)
        if turn < rounds:
            current = _round(sampler, current, learning, rng)
    return current


@entry
def run_exchangeable(record: Sampler, trace: Trace, thin: int, learning: bool, rng: Generator) -> None:
    """Fill a trace under a Dirichlet process."""
    sampler = refer(record)
    compressed = sampler.exact.counts.size > 0
    if compressed:
        place_units(sampler)
    current = evaluate(sampler)
    error = evaluate_exactly(sampler) - current if compressed else 0.0
    for sweep in range(trace.theta.shape[0] * thin):
        assign(sampler.origin, sampler.state)
        current = _propose(sampler, current, learning, rng)
        if sampler.full[0]:
            return
        if compressed:
            proposed = evaluate_exactly(sampler) - current
            trace.error[sweep // thin] = proposed - error
            # While a chain is still far from the posterior, the grid is not yet laid where it goes.
            if laws.accept(proposed - error, rng) or (learning and abs(proposed - error) < 30):
                error = proposed
            else:
                assign(sampler.state, sampler.origin)
                place_units(sampler)
                current = evaluate(sampler)
        if sweep % thin == thin - 1:
            _record(sampler, trace, sweep // thin)


@entry
def run_in_order(record: Sampler, trace: Trace, thin: int, learning: bool, rng: Generator) -> None:
    """Fill a trace under an urn that depends on the order of the rows."""
    sampler = refer(record)
    evaluate(sampler)
    for sweep in range(trace.theta.shape[0] * thin):
        move_partition(sampler, rng)
        if sampler.full[0]:
            return
        move_base(sampler, rng)
        glide(sampler, evaluate(sampler), learning, rng)
        if sweep % thin == thin - 1:
            _record(sampler, trace, sweep // thin)
