"""The partition under an urn whose rows arrive in order (Ishwaran 1998, equation 3).

With A_1 = 1 and A_i = a_i (i - 1)/(1 - a_i), a partition has prior probability proportional to the
product over clusters of A_T (size - 1)!, where T is the cluster's first row, its *founder*. Writing the
factorial as a gamma integral gives each cluster a weight, and then every row but the founders picks
among the clusters founded before it, in proportion to weight. The prior on the weights has the same
form as under a Dirichlet process, so the two share their trajectory. Nothing is cut off.
"""

from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.atoms import remove
from urnest.engine.jit import Floats, kernel
from urnest.engine.mixture.density import draw_location, exponentiate, mix
from urnest.engine.mixture.likelihood import log_kernels
from urnest.engine.mixture.state import SPARE
from urnest.engine.vector import copy, total


@kernel
def choose(chances: Floats, rng: Generator) -> int:
    """An index, drawn in proportion to ``chances``."""
    left, chosen = rng.random() * total(chances), 0
    for index in range(chances.size):
        if chances[index] > 0:
            left, chosen = left - chances[index], index
            if left < 0:
                break
    return chosen


@kernel
def _allocate(sampler: Any, rng: Generator) -> None:
    """Draw each row's cluster. The weights become the clusters' sizes."""
    atoms, columns, arrivals = sampler.state.atoms, sampler.rows.columns, sampler.arrivals
    count = atoms.count[0]
    chances = sampler.glide.pulls[:count]
    for row in range(arrivals.labels.size):
        for atom in range(count):
            chances[atom] = atoms.weights[atom] * columns[atom, row]
        arrivals.labels[row] = choose(chances, rng)
    for atom in range(count):
        atoms.weights[atom], arrivals.founders[atom] = 0.0, -1
    for row in range(arrivals.labels.size - 1, -1, -1):
        atom = arrivals.labels[row]
        arrivals.following[row], arrivals.founders[atom] = arrivals.founders[atom], row
        atoms.weights[atom] += 1


@kernel
def _offer(sampler: Any, place: int, rng: Generator) -> None:
    """Put a fresh draw from the base in a spare place."""
    rows, locations = sampler.rows, sampler.state.atoms.locations
    draw_location(sampler, locations[place], rng)
    log_kernels(
        rows.likelihood, locations[place : place + 1], 0, rows.columns[place : place + 1], rows.scratch
    )
    exponentiate(rows.columns[place], rows.shift)


@kernel
def _transfer(sampler: Any, target: int, source: int) -> None:
    copy(sampler.state.atoms.locations[target], sampler.state.atoms.locations[source])
    copy(sampler.rows.columns[target], sampler.rows.columns[source])


@kernel
def _reseat(sampler: Any, rng: Generator) -> None:
    """A Gibbs sweep over the rows, with spare locations reused as in Favaro and Teh (2013).

    A cluster that empties leaves a hole of size 0.
    """
    atoms, columns, arrivals = sampler.state.atoms, sampler.rows.columns, sampler.arrivals
    sizes, founders, openings = atoms.weights, arrivals.founders, arrivals.openings
    spare = atoms.weights.size - SPARE
    chances = sampler.glide.pulls
    for place in range(spare, spare + SPARE):
        _offer(sampler, place, rng)
    for row in range(openings.size):
        count, own = atoms.count[0], arrivals.labels[row]
        sizes[own] -= 1
        if sizes[own] == 0:
            _transfer(sampler, spare + laws.pick(SPARE, rng), own)
        elif founders[own] == row:
            founders[own] = arrivals.following[row]
        hole = count
        for atom in range(count):
            chances[atom] = sizes[atom] * columns[atom, row]
            if sizes[atom] == 0:
                hole = atom
            elif founders[atom] > row:
                chances[atom] *= openings[row] / openings[founders[atom]]
        for place in range(SPARE):
            chances[count + place] = openings[row] / SPARE * columns[spare + place, row]
        chosen = choose(chances[: count + SPARE], rng)
        if chosen < count:
            sizes[chosen] += 1
            founders[chosen] = min(founders[chosen], row)
        elif hole == spare:
            sampler.full[0] = 1
            return
        else:
            _transfer(sampler, hole, spare + chosen - count)
            _offer(sampler, spare + chosen - count, rng)
            sizes[hole], founders[hole], atoms.count[0] = 1.0, row, max(count, hole + 1)


@kernel
def move_partition(sampler: Any, rng: Generator) -> None:
    """Update the clusters, then draw their weights. The working rows must be evaluated again afterwards."""
    atoms, founders = sampler.state.atoms, sampler.arrivals.founders
    _allocate(sampler, rng)
    mix(sampler.rows, atoms, 0, sampler.rows.counts.size, founders[:0])
    _reseat(sampler, rng)
    for atom in range(atoms.count[0] - 1, -1, -1):
        if atoms.weights[atom] == 0:
            remove(atoms, atom)
            founders[atom] = founders[atoms.count[0]]
        else:
            atoms.weights[atom] = rng.standard_gamma(atoms.weights[atom])
    weights = atoms.weights[: atoms.count[0]]
    divisor = total(weights)
    for atom in range(weights.size):
        weights[atom] /= divisor
