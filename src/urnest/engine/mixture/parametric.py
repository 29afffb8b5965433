"""A parametric law for the latent value, as a likelihood that wraps another.

The wrapper's one atom is the law's centre, and its theta is the log of the law's spread followed by the
inner theta. Its kernel is the inner kernel integrated over the law by the trapezoid rule, on nodes that
are even in the signed root of the law's deviance, which for a normal law is the standard score.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from urnest.engine.atoms import Atoms, new_atoms
from urnest.engine.binding import Binding
from urnest.engine.jit import Floats, Integers, entry, kernel
from urnest.engine.laws import log_shape
from urnest.engine.mixture.density import mix
from urnest.engine.mixture.likelihood import LIKELIHOOD, Rows, gradient, prepare
from urnest.engine.mixture.state import Mixture, new_mixture
from urnest.engine.vector import add_scaled, exp, expm1, fill, log, total

_REACH = 6.5
_NUDGE = 1e-6


@kernel
def _lay(gamma: bool, spread: float, offsets: Floats, weights: Floats) -> None:
    """Nodes and weights for y less its centre: normal, or the log of a gamma of mean 1 and sd ``spread``."""
    for node in range(offsets.size):
        score = _REACH * (2 * node / (offsets.size - 1) - 1)
        offsets[node], weights[node] = spread * score, exp(-0.5 * score * score)
    for node in range(offsets.size if gamma else 0):
        # Newton's method for exp(offset) - 1 - offset = root^2/2, from outside so as not to overshoot.
        root = offsets[node] + 1e-100  # the middle node would divide 0 by 0
        offset = log(1 + root + root * root / 2) if root > 1e-3 else root - root * root / 2
        for _ in range(5):
            excess = expm1(offset)
            offset -= (excess - offset - root * root / 2) / excess
        if abs(root) < 1e-3:  # rounding swamps those steps here, and a series is exact
            offset = root * (1 - root / 6 + root * root / 36)
        offsets[node], weights[node] = offset, weights[node] * root / expm1(offset)
    divisor = total(weights)
    for node in range(weights.size):
        weights[node] /= divisor


@entry
def lay_nodes(gamma: bool, spreads: Floats, offsets: Floats, weights: Floats) -> None:
    """Fill a row of ``offsets`` and of ``weights`` for each spread."""
    for row in range(spreads.size):
        _lay(gamma, spreads[row], offsets[row], weights[row])


class Integrated(NamedTuple):
    gamma: bool
    spread_law: Floats
    inner: Mixture
    nodes: Atoms
    founders: Integers  # none
    current: Floats  # the log spread and the stretch
    offsets: Floats
    nudged: Floats  # offsets and weights at a slightly larger spread
    slopes: Floats
    spare: Floats  # two gradients in the inner theta

    @kernel
    def prepare(self, theta: Floats) -> tuple[float, float, float]:
        common, offset, stretch = prepare(self.inner.likelihood, theta[1:])
        self.current[0], self.current[1] = theta[0], stretch
        _lay(self.gamma, math.exp(theta[0]), self.offsets, self.nodes.weights)
        return common + log_shape(self.spread_law, theta[0])[0], offset, stretch

    @kernel
    def log_kernels(self, locations: Floats, first_row: int, columns: Floats, scratch: Floats) -> None:
        inner, nodes = self.inner, self.nodes
        for node in range(self.offsets.size):
            nodes.locations[node, 0] = locations[0, 0] + self.offsets[node] / self.current[1]
        mix(inner, nodes, first_row, columns.shape[1], self.founders)
        for row in range(columns.shape[1]):
            columns[0, row] = inner.shift[row] + log(inner.mixed[row])

    @kernel
    def gradient(
        self,
        locations: Floats,
        shares: Floats,
        scratch: Floats,
        frame_pull: tuple[float, float],
        theta_gradient: Floats,
        location_gradient: Floats,
    ) -> None:
        inner, nodes, offsets = self.inner, self.nodes, self.offsets
        nudged, stretch = self.nudged, self.current[1]
        count = offsets.size * shares.shape[0]
        _lay(self.gamma, math.exp(self.current[0] + _NUDGE), nudged[0], nudged[1])
        spread_pull, stretch_pull = log_shape(self.spread_law, self.current[0])[1], 0.0
        for node in range(count):
            column = inner.columns[node]
            for row in range(column.size):
                column[row] *= nodes.weights[node] * shares[0, row] / inner.mixed[row]
            spread_pull += total(column) * (nudged[1, node] / nodes.weights[node] - 1) / _NUDGE
        places, slopes, result = nodes.locations[:count], self.slopes[:count], theta_gradient[1:]
        gradient(inner.likelihood, places, inner.columns[:count], inner.scratch, frame_pull, result, slopes)
        fill(location_gradient.reshape(-1), total(slopes.reshape(-1)))
        for node in range(count):
            spread_pull += slopes[node, 0] * (nudged[0, node] - offsets[node]) / (_NUDGE * stretch)
            stretch_pull -= slopes[node, 0] * offsets[node] / stretch**2
        theta_gradient[0] = spread_pull
        # The nodes move with the stretch. Its gradient is the difference of two calls without atoms.
        for side in range(2):
            pull = 0.0, side * stretch_pull
            gradient(
                inner.likelihood, places[:0], inner.columns[:0], inner.scratch, pull, self.spare[side], slopes
            )
            add_scaled(result, 2.0 * side - 1.0, self.spare[side])


class IntegratedRows:
    """Stands where ``Rows`` would. It binds the inner likelihood afresh in each process."""

    scratch = 0

    def __init__(self, inner: Rows, gamma: bool, spread_law: Floats, nodes: int, parameters: int) -> None:
        self.counts, self._binding = inner.counts, Binding(LIKELIHOOD, inner.likelihood)
        self._settings = inner.scratch, gamma, spread_law, nodes, parameters

    @property
    def likelihood(self) -> Any:
        scratch, gamma, spread_law, nodes, parameters = self._settings
        return Integrated(
            gamma=gamma,
            spread_law=spread_law,
            inner=new_mixture(self._binding.addresses, self.counts, scratch, nodes, self.counts.size),
            nodes=new_atoms(np.zeros(nodes), np.zeros((nodes, 1)), nodes),
            founders=np.zeros(0, np.int64),
            current=np.zeros(2),
            offsets=np.zeros(nodes),
            nudged=np.zeros((2, nodes)),
            slopes=np.zeros((nodes, 1)),
            spare=np.zeros((2, parameters)),
        )
