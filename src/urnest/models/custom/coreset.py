"""Let a few weighted rows stand for many, knowing nothing about the density.

Under plausible parameters and mixing distributions, the rows' log likelihoods are nearly combinations of a
few patterns. Weights on as many rows as there are patterns can match the sum of every pattern over all the
rows. The sampler runs on those rows, and corrects for the difference with one exact Metropolis step.
"""

import numpy as np
from scipy.optimize import nnls

from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture.compression import Grid, no_grid

_TOLERANCE = 0.08  # for the error in the sum of a trial that has length 1 and was not fitted
_FEWEST, _SAVING = 32, 4


def choose_rows(trials: Floats, counts: Floats, fineness: float) -> tuple[Integers, Floats] | None:
    """Rows and weights that match the sums of ``trials``, along (trial, row); None if it takes too many."""
    roots = np.sqrt(counts)
    trials = (trials - (trials @ counts / counts.sum())[:, None]) * roots
    lengths = np.linalg.norm(trials, axis=1)
    trials = trials[lengths > 1e-9] / lengths[lengths > 1e-9, None]
    held, fitted = trials[::5], np.delete(trials, np.s_[::5], axis=0)
    strengths, mixes = np.linalg.eigh(fitted @ fitted.T)
    strong = np.flatnonzero(strengths > 1e-13 * strengths.max(initial=0))[::-1]
    size = _FEWEST
    while strong.size and size * _SAVING <= counts.size:
        chosen = strong[:size]
        patterns = np.vstack(
            [roots / np.linalg.norm(roots), (mixes[:, chosen] / np.sqrt(strengths[chosen])).T @ fitted]
        )
        try:
            scaled = nnls(patterns, patterns @ roots)[0]
        except RuntimeError:  # it did not converge
            return None
        if np.sqrt(np.mean((held @ scaled) ** 2)) < _TOLERANCE / fineness**3:
            return np.flatnonzero(scaled), (scaled * roots)[scaled > 0]
        if size >= strong.size:
            return None
        size = int(1.5 * size)
    return None


def fixed_grid(rows: Integers, weights: Floats) -> tuple[Integers, Grid]:
    """A grid whose points lie exactly on its nodes and never move, and the row at each node.

    Interpolation reaches two nodes back and three on, so there are that many more, which get no weight.
    """
    nodes, empty = np.pad(rows, (2, 3), "edge"), no_grid()
    grid = empty._replace(
        terms=empty.terms._replace(
            offsets=np.zeros(1), covariates=np.zeros((0, 1)), unit=np.zeros(1, np.uint32)
        ),
        unit=np.zeros(rows.size, np.uint32),
        shift=np.arange(rows.size, dtype=float),
        weight=weights,
        first_point=np.array([0, rows.size]),
        first_node=np.array([0, nodes.size]),
        positions=np.zeros(1),
        pulls=np.zeros(1),
        term_values=np.zeros(1),
        table=np.zeros((nodes.size, 6)),
    )
    return nodes, grid
