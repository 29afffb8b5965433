"""The state of the sampler for Lee's (2001) prior, in which w is the cdf of a Dirichlet process.

The process is a list of atoms as in ``engine.atoms``, kept in order of their thresholds. The data are
sorted rows, each an exact value or an interval. Between neighbouring thresholds w is constant, so
prod_i w(x_i) needs only a count for each gap, whatever the number of values. A row that has thresholds
inside it counts by the mean of w over it, under f.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.hmc import Phase
from urnest.engine.hyperparameters import Hyperparameters
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.target import Target, count_below, log_plan, mix, survival

# The columns of a table of atoms. The location is the threshold in the base measure's free coordinate;
# for a base on counts it is continuous, and its whole part is the threshold. Rows before CLEAR lie wholly
# under the threshold and rows from REACHED on lie wholly above. TAIL is P(X >= threshold).
LOCATION, SHARE, THRESHOLD, CLEAR, REACHED, TAIL = range(6)
# The entries of `tuning`; `step_chain` says how each is chosen.
CUTOFF, TYPICAL, OFFSET, LEAP = range(4)


class Rows(NamedTuple):
    """The data. Exact values have equal ends."""

    lower: Floats
    upper: Floats
    before: Floats  # the number of values in earlier rows, and last the number in all


class Steps(NamedTuple):
    rows: Rows
    rounded: bool
    positive: bool  # whether a location is the logarithm of its threshold
    learns_base: bool
    spread: float  # of the data, as locations
    hyper: Hyperparameters
    tuning: Floats
    theta: Floats
    used: Integers  # the number of atoms, then of those in `heavy`
    atoms: Floats
    selected: Floats  # v for each group
    plan: Floats  # the log of the plan at `selected`
    ends: Floats  # (2, row): P(X >= lower) and P(X >= upper), kept only for rounded values
    # The rest is scratch space.
    heavy: Integers
    fresh: Floats  # the atoms that a move adds
    trial: Floats
    trial_selected: Floats
    slopes: Floats  # for each group
    columns: Floats  # (6, atom)
    tails: Floats  # (2, atom * group)
    phase: Phase
    force: Floats  # on theta, at the end of the last trajectory that was accepted


@kernel
def log_base(steps: Steps, location: float) -> float:
    """The base measure's log density, without its constant."""
    law = steps.hyper.base[0]
    if law[0] == laws.GEOMETRIC:
        return laws.log_shape(law, math.floor(location) + 0.0)[0] if location >= 0 else -math.inf
    return laws.log_shape(law, location)[0]


@kernel
def draw_location(steps: Steps, rng: Generator) -> float:
    law = steps.hyper.base[0]
    return laws.draw(law, rng) + (rng.random() if law[0] == laws.GEOMETRIC else 0.0)


@kernel
def copy_atoms(target: Floats, source: Floats, count: int) -> None:
    for atom in range(count):
        for column in range(TAIL + 1):
            target[atom, column] = source[atom, column]


@kernel
def place(steps: Steps, atom: Floats, location: float, share: float) -> None:
    """Fill in an atom, but for its tail."""
    threshold = math.exp(location) if steps.positive else location
    if steps.hyper.base[0, 0] == laws.GEOMETRIC:
        threshold = float(math.floor(location))
    atom[LOCATION], atom[SHARE], atom[THRESHOLD] = location, share, threshold
    atom[REACHED] = count_below(steps.rows.lower, threshold)
    atom[CLEAR] = count_below(steps.rows.upper, threshold) if steps.rounded else atom[REACHED]


@kernel
def log_weights(steps: Steps, atoms: Floats, count: int, row: int, stop: int) -> float:
    """The log of prod w(x_i) over the rows from ``row`` up to ``stop``."""
    before = steps.rows.before
    result, level, atom = 0.0, 0.0, 0
    while row < stop:
        while atom < count and atoms[atom, REACHED] <= row:
            level += atoms[atom, SHARE]
            atom += 1
        until, mean = min(int(atoms[atom, CLEAR]), stop) if atom < count else stop, level
        if until <= row:
            until, inner = row + 1, atom
            top = steps.ends[1, row]
            mass = steps.ends[0, row] - top
            while inner < count and atoms[inner, CLEAR] <= row:
                above = (atoms[inner, TAIL] - top) / mass if mass > 0 else 0.5
                mean += atoms[inner, SHARE] * min(max(above, 0.0), 1.0)
                inner += 1
        result += (before[until] - before[row]) * math.log(mean)
        row = until
    return result


@kernel
def refresh(steps: Steps, target: Target) -> float:
    """Recompute all that depends on theta. Return the log of prod w(x_i) plan(v)."""
    count, atoms = steps.used[0], steps.atoms
    thresholds, shares, tails = steps.columns[0, :count], steps.columns[1, :count], steps.tails[0]
    for atom in range(count):
        thresholds[atom], shares[atom] = atoms[atom, THRESHOLD], atoms[atom, SHARE]
    survival(target.likelihood, steps.theta, thresholds, tails)
    mix(steps.selected, shares, tails)
    if steps.rounded:
        survival(target.likelihood, steps.theta, steps.rows.lower, steps.ends[0])
        survival(target.likelihood, steps.theta, steps.rows.upper, steps.ends[1])
        for atom in range(count):
            atoms[atom, TAIL] = tails[atom]
    steps.plan[0] = log_plan(target, steps.selected)
    return steps.plan[0] + log_weights(steps, atoms, count, 0, steps.rows.lower.size)
