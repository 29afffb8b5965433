"""What the mixture samplers need from a model."""

from typing import Any, NamedTuple, Protocol

from numba.core.types import UniTuple
from numpy.random import Generator

from urnest.engine.binding import MATRIX, NOTHING, REAL, VECTOR, WHOLE, Interface
from urnest.engine.jit import Floats
from urnest.engine.mixture.compression import Grid

LIKELIHOOD = Interface()

# prepare(theta) -> (common, offset, stretch). Later calls are at this theta. `common` includes its prior.
prepare = LIKELIHOOD.method("prepare", UniTuple(REAL, 3), VECTOR)

# log_kernels(locations, first_row, columns, scratch) fills columns[k, j] for row first_row + j.
log_kernels = LIKELIHOOD.method("log_kernels", NOTHING, MATRIX, WHOLE, MATRIX, VECTOR)

# gradient(locations, shares, scratch, frame_pull, theta_gradient, location_gradient) follows log_kernels
# on all rows. It fills in the gradient of common + sum shares[k, r] log kernel_r(z_k) + frame_pull[0] offset
# + frame_pull[1] stretch, with the shares held fixed.
gradient = LIKELIHOOD.method("gradient", NOTHING, MATRIX, MATRIX, VECTOR, UniTuple(REAL, 2), VECTOR, MATRIX)


class Rows(NamedTuple):
    """A likelihood, the count of each of its rows, and the scratch space that it needs for each atom."""

    likelihood: Any
    counts: Floats
    scratch: int


class Problem(Protocol):
    """One data set under one prior on theta."""

    size: float  # the number of units
    cutoff: float  # the smallest weight that the data could notice
    entangled: bool  # whether theta leans on the mixing distribution's form, beyond its centre and spread

    @property
    def scales(self) -> Floats:
        """A guess at the spread of each entry of theta, given the atoms."""

    def rows(self) -> Rows:
        """The exact likelihood, with working arrays of its own."""

    def start(self, rng: Generator) -> tuple[Floats, Floats]:
        """A dispersed theta, and (atom, dimension) locations among which each row finds a plausible one."""

    def compress(self, thetas: Floats, fineness: float) -> tuple[Rows, Grid] | None:
        """Far fewer rows that approximate the likelihood near these draws of theta, if there are such."""
