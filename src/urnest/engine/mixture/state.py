"""The records that a mixture chain works on. Kernels take a reference to one ``Sampler``."""

from typing import NamedTuple

import numpy as np

from urnest.engine import atoms
from urnest.engine.atoms import Atoms
from urnest.engine.binding import Bound
from urnest.engine.hmc import Phase
from urnest.engine.hyperparameters import Hyperparameters
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.mixture.compression import Grid
from urnest.engine.vector import copy

SPARE = 3  # the last places among the atoms are kept for proposals
LARGEST_ANGLE = 0.9  # of the slow trajectory and the stride, whose two leaps then make a quarter turn


class State(NamedTuple):
    theta: Floats
    atoms: Atoms
    hyper: Hyperparameters


class Mixture(NamedTuple):
    """A likelihood evaluated at some atoms. Row r's likelihood is exp(shift[r]) mixed[r]."""

    likelihood: Bound
    counts: Floats
    columns: Floats  # (atom, row): the kernels, divided by exp(shift)
    shift: Floats
    mixed: Floats
    scratch: Floats


class Tuning(NamedTuple):
    step: Floats  # of the joint trajectory, then of the slow one or the stride
    leaps: Floats  # their mean lengths, in steps
    ridge: bool  # whether theta is far wider overall than it is given the atoms
    updates: Floats  # how many times each step has been nudged
    scales: Floats  # the spread of each entry of theta, given the atoms
    sharpness: Floats  # one unit's information about each dimension of its location
    stretch: Floats  # one number: the typical size of the stretch
    gradient: Floats  # in theta, where the latest trajectories began
    pair_moves: int  # in each run of them
    turns: int  # runs of pair moves and redraws of the light atoms, in a round
    light: float  # the most weight that an atom can have and be redrawn
    stirring: float  # the share of rounds that have more than a trajectory
    striding: bool  # whether the other rounds move theta alone
    acceptance: float  # the rate that the joint trajectory's step aims for
    rounds: int  # in each sweep


class Glide(NamedTuple):
    """Working space for a trajectory of theta and the atoms."""

    phase: Phase
    moving: Atoms
    atom: Integers  # where each moving atom stands in the state
    anchors: Floats  # the last is that of the base's sd
    pulls: Floats  # the gradient in each log weight
    location_gradient: Floats
    theta_gradient: Floats
    shares: Floats  # (atom, row): how much of each row's count an atom explains
    nudged: Floats  # log kernels at slightly moved locations


class Arrivals(NamedTuple):
    """What an urn that depends on the order of rows adds. All empty under a Dirichlet process."""

    openings: Floats  # A_i, the prior weight of a cluster whose first row is i
    founders: Integers  # each atom's first row
    labels: Integers
    following: Integers


class Sampler(NamedTuple):
    size: float
    cutoff: float
    state: State
    backup: State  # the state before the move in progress
    origin: State  # the state before the sweep in progress
    frame: Floats  # the offset and stretch at the current theta
    score: Floats  # one number: sum_r counts[r] log mixed[r] at the current state
    full: Integers  # one flag: an atom found no room, so the sweep must be repeated with more
    rows: Mixture  # what the moves see
    exact: Mixture  # under compression, the true likelihood, with columns for one block of rows
    trial: Floats
    grid: Grid
    tuning: Tuning
    glide: Glide
    arrivals: Arrivals


def new_mixture(likelihood: Bound, counts: Floats, scratch: int, capacity: int, width: int) -> Mixture:
    columns = np.zeros((capacity, width))
    return Mixture(
        likelihood, counts, columns, np.zeros(width), np.zeros(width), np.zeros(scratch * capacity)
    )


@kernel
def assign(target: State, source: State) -> None:
    copy(target.theta, source.theta)
    atoms.assign(target.atoms, source.atoms)
    target.hyper.concentration[0] = source.hyper.concentration[0]
    for axis in range(source.hyper.base.shape[0]):
        copy(target.hyper.base[axis], source.hyper.base[axis])
