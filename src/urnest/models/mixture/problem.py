"""What a mixture model supplies, beyond what the engine needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture import likelihood
from urnest.engine.mixture.likelihood import Rows


class Units(NamedTuple):
    """A data set's units in the input's order, as rows of a likelihood."""

    rows: Rows
    row: Integers  # of each unit
    condition: Integers  # the row whose probability a unit is conditioned on; empty if none is
    own_terms: Callable[[Floats], Floats]  # given theta, what each unit's log density adds to its kernel


class Problem(likelihood.Problem, Protocol):
    """Also translates between the engine's coordinates and the user's. Leading axes are kept."""

    @property
    def information(self) -> float:
        """The most that one unit says about its latent value, or about its log."""

    def report(self, theta: Floats) -> xr.Dataset:
        """The parameters of interest, for theta along (chain, draw, entry)."""

    def coordinates(self, posterior: xr.Dataset) -> Floats:
        """The inverse of ``report``."""

    def natural(self, theta: Floats) -> tuple[Floats, Floats]:
        """The offset and stretch that take a location to the latent value, or to its log if positive."""

    def units(self, data: xr.Dataset) -> Units:
        """The units of the fitted data, or of new data like them."""


@dataclass(frozen=True)
class Distinct:
    """The distinct rows of a matrix, in an order that does not depend on the matrix's own."""

    first: Integers  # a row of each kind
    kind: Integers  # of each row

    @classmethod
    def of(cls, matrix: NDArray[Any]) -> Distinct:
        order = np.lexsort(matrix.T[::-1])
        ordered = matrix[order]
        fresh = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
        kind = np.empty(order.size, np.int64)
        kind[order] = np.cumsum(fresh) - 1
        return cls(order[fresh], kind)


def cutoff_for(size: float) -> float:
    """A weight so small that dropping all below it changes a cluster's posterior by 1 part in 10,000."""
    return 1e-4 / size
