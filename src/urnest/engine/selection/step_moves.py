"""Moves that add, remove and shift the steps of w, with theta held still.

Most atoms are dust that the data cannot see. So a round of moves draws a share ``least``, and works on
the *heavy* atoms: those with at least that share.
"""

import math

from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.jit import Floats, inlined, kernel
from urnest.engine.selection.steps import (
    CLEAR,
    CUTOFF,
    LOCATION,
    REACHED,
    SHARE,
    TAIL,
    THRESHOLD,
    Steps,
    copy_atoms,
    draw_location,
    log_base,
    log_weights,
    place,
)
from urnest.engine.selection.target import Target, log_plan, survival

_NONE = -1
_LARGE = 3.0  # the logit of a newborn share is uniform up to this
_GAP = 0.8  # the mean distance between the halves of a split step, in spreads of the data


@kernel
def list_heavy(steps: Steps, least: float) -> None:
    atoms, heavy, found = steps.atoms, steps.heavy, 0
    for atom in range(steps.used[0]):
        heavy[found] = atom
        found += atoms[atom, SHARE] >= least
    steps.used[1] = found


@inlined
def _copy_atom(target: Floats, to: int, source: Floats, atom: int, scale: float) -> None:
    for column in range(TAIL + 1):
        target[to, column] = source[atom, column]
    target[to, SHARE] *= scale


@kernel
def _edit(steps: Steps, first: int, second: int, added: int, scale: float) -> int:
    """Write the atoms to ``trial``, scaled, less ``first`` and ``second`` and plus ``added`` fresh ones."""
    atoms, trial, fresh = steps.atoms, steps.trial, steps.fresh
    count, new = 0, 0
    for atom in range(steps.used[0]):
        while new < added and fresh[new, LOCATION] < atoms[atom, LOCATION]:
            _copy_atom(trial, count, fresh, new, 1.0)
            count, new = count + 1, new + 1
        _copy_atom(trial, count, atoms, atom, scale)
        count += (atom != first) & (atom != second)
    for last in range(new, added):
        _copy_atom(trial, count, fresh, last, 1.0)
        count += 1
    return count


@kernel
def _attempt(
    steps: Steps,
    target: Target,
    gone: tuple[int, int],
    added: int,
    scale: float,
    ratio: float,
    rng: Generator,
) -> bool:
    """Accept or refuse an edit, given the log ``ratio`` of priors and proposals."""
    if not ratio > -math.inf:
        return False
    atoms, fresh, groups = steps.atoms, steps.fresh, steps.selected.size
    thresholds, changes, tails = steps.columns[0], steps.columns[1], steps.tails[0]
    touched = added + (gone[0] != _NONE) + (gone[1] != _NONE)
    start, stop = steps.rows.lower.size, 0
    for index in range(touched):
        atom = fresh[index] if index < added else atoms[gone[index - added]]
        thresholds[index], changes[index] = atom[THRESHOLD], atom[SHARE] * (1.0 if index < added else -scale)
        start, stop = min(start, int(atom[CLEAR])), max(stop, int(atom[REACHED]))
    survival(target.likelihood, steps.theta, thresholds[:touched], tails)
    for index in range(added):
        fresh[index, TAIL] = tails[index]
    selected, proposed = steps.selected, steps.trial_selected
    for group in range(groups):
        share = scale * selected[group]
        for index in range(touched):
            share += changes[index] * tails[index * groups + group]
        if not 1e-8 * selected[group] < share < 1e8 * selected[group]:  # or the digits are lost
            return False
        proposed[group] = share
    plan = log_plan(target, proposed)
    count = _edit(steps, gone[0], gone[1], added, scale)
    if scale != 1.0:
        stop = steps.rows.lower.size
        ratio += steps.rows.before[start] * math.log(scale)
    ratio += log_weights(steps, steps.trial, count, start, stop)
    ratio -= log_weights(steps, atoms, steps.used[0], start, stop)
    if not laws.accept(ratio + plan - steps.plan[0], rng):
        return False
    copy_atoms(atoms, steps.trial, count)
    steps.used[0], steps.plan[0] = count, plan
    vector.copy(selected, proposed)
    return True


@kernel
def shift(steps: Steps, target: Target, rng: Generator) -> bool:
    """Move the threshold of a heavy atom."""
    atom = steps.heavy[laws.pick(steps.used[1], rng)]
    location = steps.atoms[atom, LOCATION]
    reach = rng.random()
    moved = location + steps.spread * (0.02 + reach * reach) * rng.standard_normal()
    place(steps, steps.fresh[0], moved, steps.atoms[atom, SHARE])
    ratio = log_base(steps, moved) - log_base(steps, location)
    return _attempt(steps, target, (atom, _NONE), 1, 1.0, ratio, rng)


@kernel
def _lean(fraction: float, rng: Generator) -> float:
    """Where a whole step stands between its halves: at their mean, or at one, which then need not move."""
    choice = rng.random()
    return 1.0 - fraction if choice < 0.5 else 0.0 if choice < 0.75 else 1.0


@kernel
def _split_ratio(steps: Steps, whole: float, low: float, high: float, span: float, heavy: int) -> float:
    """The log ratio for a split among ``heavy`` atoms, with the fraction's logit uniform over ``span``."""
    gap = _GAP * steps.spread
    prior = log_base(steps, low) + log_base(steps, high) - log_base(steps, whole)
    odds = steps.hyper.concentration[0] * span * gap * heavy / (heavy + 1)
    return prior + laws.log_constant(steps.hyper.base[0]) + math.log(odds) + (high - low) / gap


@kernel
def split(steps: Steps, target: Target, least: float, rng: Generator) -> bool:
    """Divide a heavy atom into two, with no other heavy atom between them."""
    atoms, heavy, rank = steps.atoms, steps.used[1], laws.pick(steps.used[1], rng)
    atom = steps.heavy[rank]
    location, share = atoms[atom, LOCATION], atoms[atom, SHARE]
    if share <= 2 * least:
        return False
    span = 2 * math.log(share / least - 1)
    fraction = 1 / (1 + math.exp(span * (rng.random() - 0.5)))
    gap = -_GAP * steps.spread * math.log(rng.random())
    low = location - _lean(fraction, rng) * gap
    if rank > 0 and low <= atoms[steps.heavy[rank - 1], LOCATION]:
        return False
    if rank + 1 < heavy and low + gap >= atoms[steps.heavy[rank + 1], LOCATION]:
        return False
    place(steps, steps.fresh[0], low, max(share * fraction, least))
    place(steps, steps.fresh[1], low + gap, max(share * (1 - fraction), least))
    ratio = _split_ratio(steps, location, low, low + gap, span, heavy)
    return _attempt(steps, target, (atom, _NONE), 2, 1.0, ratio, rng)


@kernel
def merge(steps: Steps, target: Target, least: float, rng: Generator) -> bool:
    """Join a heavy atom to the next."""
    atoms, heavy, rank = steps.atoms, steps.used[1], laws.pick(steps.used[1], rng)
    if rank + 1 == heavy:
        return False
    first, second = steps.heavy[rank], steps.heavy[rank + 1]
    low, high = atoms[first, LOCATION], atoms[second, LOCATION]
    share = atoms[first, SHARE] + atoms[second, SHARE]
    location = low + _lean(atoms[first, SHARE] / share, rng) * (high - low)
    place(steps, steps.fresh[0], location, share)
    ratio = -_split_ratio(steps, location, low, high, 2 * math.log(share / least - 1), heavy - 1)
    return _attempt(steps, target, (first, second), 1, 1.0, ratio, rng)


@kernel
def _heavy_after(steps: Steps, scale: float, least: float) -> int:
    """How many atoms are heavy once their shares are scaled; -1 if one falls under the cutoff."""
    atoms, heavy, smallest = steps.atoms, 0, 1.0
    for atom in range(steps.used[0]):
        heavy += atoms[atom, SHARE] * scale >= least
        smallest = min(smallest, atoms[atom, SHARE])
    return heavy if smallest * scale > steps.tuning[CUTOFF] else -1


@kernel
def birth(steps: Steps, target: Target, least: float, rng: Generator) -> bool:
    """Add a heavy atom from the base measure, at the expense of all the others."""
    span = math.log(1 / least - 1) + _LARGE
    odds = math.exp(_LARGE - span * rng.random())
    scale = 1 / (1 + odds)
    heavy = _heavy_after(steps, scale, least)
    if heavy < 0:
        return False
    place(steps, steps.fresh[0], draw_location(steps, rng), odds * scale)
    ratio = math.log(steps.hyper.concentration[0] * span / (heavy + 1))
    return _attempt(steps, target, (_NONE, _NONE), 1, scale, ratio, rng)


@kernel
def death(steps: Steps, target: Target, least: float, rng: Generator) -> bool:
    """Remove a heavy atom, to the gain of all the others."""
    atom, rest = steps.heavy[laws.pick(steps.used[1], rng)], 0.0
    for other in range(steps.used[0]):
        rest += steps.atoms[other, SHARE] * (other != atom)
    if steps.atoms[atom, SHARE] > rest * math.exp(_LARGE):
        return False
    span = math.log(1 / least - 1) + _LARGE
    ratio = -math.log(steps.hyper.concentration[0] * span / steps.used[1])
    return _attempt(steps, target, (atom, _NONE), 0, 1 / rest, ratio, rng)


@kernel
def rearrange(steps: Steps, target: Target, least: float, moves: int, local: float, rng: Generator) -> None:
    """Make some moves. A share ``local`` are shifts, splits and merges; the rest, births and deaths."""
    list_heavy(steps, least)
    for _ in range(moves):
        choice, grow = rng.random(), rng.random() < 0.5
        if choice >= local and grow:
            changed = birth(steps, target, least, rng)
        elif steps.used[1] == 0:
            changed = False
        elif choice >= local:
            changed = death(steps, target, least, rng)
        elif choice < 0.3 * local:
            changed = shift(steps, target, rng)
        else:
            changed = split(steps, target, least, rng) if grow else merge(steps, target, least, rng)
        if changed:
            list_heavy(steps, least)
