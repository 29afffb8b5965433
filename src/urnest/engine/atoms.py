"""A Dirichlet process as a finite list of atoms.

The shares of a Dirichlet process with concentration A are a Poisson process of intensity A dw/w,
conditioned to sum to 1. Leaving out those under a cutoff leaves about A log(1/cutoff) atoms, and a set
of K atoms then has prior density proportional to

    A^K prod_k h(y_k) / w_k        on w_1 + ... + w_K = 1, every w_k >= cutoff,

with h the base density. With n units the error in total variation is about n cutoff for each cluster.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.laws import log_uniform
from urnest.engine.vector import copy


class Atoms(NamedTuple):
    """The first ``count[0]`` entries are in use."""

    count: Integers  # type: ignore[assignment]  # hides the tuple's method
    weights: Floats
    locations: Floats  # (capacity, dimension)


def new_atoms(weights: Floats, locations: Floats, capacity: int) -> Atoms:
    atoms = Atoms(np.array([weights.size]), np.zeros(capacity), np.zeros((capacity, locations.shape[1])))
    atoms.weights[: weights.size], atoms.locations[: weights.size] = weights, locations
    return atoms


@kernel
def pick_by_weight(atoms: Atoms, rng: Generator) -> int:
    left = rng.random()
    for atom in range(atoms.count[0] - 1):
        left -= atoms.weights[atom]
        if left < 0:
            return atom
    return atoms.count[0] - 1


@kernel
def pick_other(atoms: Atoms, taken: int, rng: Generator) -> int:
    """Any atom but ``taken``, uniformly. There must be one."""
    other = int(rng.random() * (atoms.count[0] - 1))
    return other + (other >= taken)


@kernel
def remove(atoms: Atoms, atom: int) -> None:
    """Put the last atom in the place of ``atom``."""
    atoms.count[0] -= 1
    atoms.weights[atom] = atoms.weights[atoms.count[0]]
    copy(atoms.locations[atom], atoms.locations[atoms.count[0]])


@kernel
def assign(target: Atoms, source: Atoms) -> None:
    target.count[0] = source.count[0]
    for atom in range(source.count[0]):
        target.weights[atom] = source.weights[atom]
        for axis in range(source.locations.shape[1]):
            target.locations[atom, axis] = source.locations[atom, axis]


@kernel
def draw_part(least: float, rng: Generator) -> float:
    """The smaller part's fraction of a split share: log-uniform above ``least``, and often near a half."""
    return log_uniform(max(least, _EVEN) if rng.random() < 0.5 else least, 0.5, rng)


@kernel
def part_density(fraction: float, least: float) -> float:
    """The density of the logarithm of ``draw_part``."""
    return 0.5 / math.log(0.5 / least) + (fraction > _EVEN) * 0.5 / math.log(0.5 / max(least, _EVEN))


_EVEN = 0.5 * math.exp(-2)
