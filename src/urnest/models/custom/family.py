"""A user's density as a family under selection. Its cdf comes from quadrature, anew for each theta.

The support is cut into panels, in the logarithm if it is positive. They are narrow near the data and widen
by a steady factor further out. In each, the density is replaced by the polynomial through its values at the
Gauss nodes. For counts, a panel is one count.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from urnest.engine import vector
from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.selection.target import count_below
from urnest.models.custom.functions import compile_function, to_fixed_tuple
from urnest.models.selection.reading import Values
from urnest.priors.prior import Support

_ORDER = 8
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(_ORDER)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
# _PARTIAL[power, node]: the integral from 0 to s of a node's Lagrange polynomial, divided by s.
_PARTIAL = np.ascontiguousarray(
    np.linalg.inv(np.vander(_NODES, increasing=True)) / np.arange(1, _ORDER + 1)[:, None]
)
_CORE = 2.5  # the inverse sinh of half the standard deviations that get narrow panels
_FARTHEST_LOG, _FARTHEST_SDS = 230.0, 1e10
REAL, POSITIVE, COUNT = range(3)


class Fields(NamedTuple):
    support: int
    logged: Integers  # whether each entry of theta is a logarithm
    values: Floats
    counts: Floats
    edges: Floats
    nodes: Floats  # in order of panel
    log_jacobians: Floats  # of the map from (0, 1) to the node's panel
    theta: Floats  # the rest is working space, for this theta
    natural: Floats
    heights: Floats
    below: Floats  # at each edge
    above: Floats
    log_total: Floats  # one number


def lay_fields(values: Values, support: Support, logged: Integers, fineness: int) -> Fields:
    """Panels for these values. ``fineness`` narrows them, or for counts makes them reach further."""
    centre, spread = values.moments(log=support == "positive")
    if support == "count":
        reach = fineness * (10 * spread + 20)
        edges = np.arange(max(math.floor(values.values[0] - reach), 0), values.values[-1] + reach)
        nodes, log_jacobians = edges[:-1].copy(), np.zeros(edges.size - 1)
    else:
        farthest = (_FARTHEST_LOG + abs(centre)) / spread if support == "positive" else _FARTHEST_SDS
        outer = np.arange(_CORE, math.asinh(farthest / 2) + 0.7, 0.7 / fineness)
        half = 2 * np.sinh(np.append(np.arange(0, _CORE, 0.125 / fineness), outer))
        edges = centre + spread * np.append(-half[:0:-1], half)
        edges = np.unique(edges.clip(-_FARTHEST_LOG, _FARTHEST_LOG)) if support == "positive" else edges
        nodes = (edges[:-1, None] + np.diff(edges)[:, None] * _NODES).ravel()
        log_jacobians = np.log(np.diff(edges)).repeat(_ORDER)
        if support == "positive":
            nodes, log_jacobians = np.exp(nodes), log_jacobians + nodes
    working = (
        np.full(logged.size, np.nan),
        *map(np.zeros, (logged.size, nodes.size, edges.size, edges.size, 1)),
    )
    code = ("real", "positive", "count").index(support)
    return Fields(code, logged, values.values, values.counts, edges, nodes, log_jacobians, *working)


@kernel
def _is_new(family: Any, theta: Floats) -> bool:
    """Take up theta, and say whether it differs from the last."""
    changed = False
    for index in range(theta.size):
        changed |= family.theta[index] != theta[index]
        family.theta[index] = theta[index]
        family.natural[index] = math.exp(theta[index]) if family.logged[index] else theta[index]
    return changed


@kernel
def _accumulate(family: Any) -> None:
    """From the log density at the nodes, find both tails at each edge, up to a factor."""
    heights, below, above, top = family.heights, family.below, family.above, -1e300
    for node in range(heights.size):
        top = heights[node] if heights[node] > top else top
    for node in range(heights.size):
        heights[node] = vector.exp(heights[node] - top) if heights[node] - top > -650 else 0.0
    panels = below.size - 1
    for panel in range(panels):
        mass = heights[panel]
        if family.support != COUNT:
            mass = 0.0
            for node in range(_ORDER):
                mass += _WEIGHTS[node] * heights[_ORDER * panel + node]
        above[panel], below[panel + 1] = mass, below[panel] + mass
    for panel in range(panels - 1, -1, -1):
        above[panel] += above[panel + 1]
    family.log_total[0] = top + math.log(above[0])


@kernel
def _interpolate(family: Any, points: Floats, below: Floats, above: Floats) -> None:
    edges, heights, inverse = family.edges, family.heights, 1 / family.above[0]
    for index in range(points.size):
        point, part = points[index], 0.0
        if family.support == POSITIVE:
            point = math.log(point) if point > 0 else -math.inf
        panel = count_below(edges, point)
        if family.support != COUNT and 0 < panel < edges.size:
            panel -= 1
            share = (point - edges[panel]) / (edges[panel + 1] - edges[panel])
            for power in range(_ORDER - 1, -1, -1):
                for node in range(_ORDER):
                    part += _PARTIAL[power, node] * heights[_ORDER * panel + node]
                part *= share
        panel = min(panel, edges.size - 1)
        following = min(panel + 1, edges.size - 1)
        below[index] = inverse * min(family.below[panel] + max(part, 0.0), family.below[following])
        above[index] = inverse * max(family.above[panel] - max(part, 0.0), family.above[following])


def family_class(log_density: Any, parameters: int) -> Any:
    """The family's class, with the methods of ``likelihood.FAMILY``."""
    density = compile_function("log_density", log_density, 1 + parameters)

    @kernel
    def tabulate(family: Any, theta: Floats) -> None:
        if _is_new(family, theta):
            nodes, heights, jacobians = family.nodes, family.heights, family.log_jacobians
            point = to_fixed_tuple(family.natural, parameters)
            for node in range(nodes.size):
                # Far out, a correct density may overflow.
                value = density(nodes[node], *point)
                heights[node] = value + jacobians[node] if value < math.inf else -math.inf
            _accumulate(family)

    class Custom(Fields):
        compiled = (density,)

        @kernel
        def log_density(self, theta: Floats) -> float:
            tabulate(self, theta)
            values, counts, result = self.values, self.counts, 0.0
            point = to_fixed_tuple(self.natural, parameters)
            for row in range(values.size):
                result += counts[row] * density(values[row], *point)
            return result if result < math.inf else -math.inf

        @kernel
        def tails(self, theta: Floats, points: Floats, below: Floats, above: Floats) -> None:
            tabulate(self, theta)
            _interpolate(self, points, below, above)

    return Custom
