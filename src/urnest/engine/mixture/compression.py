"""Replace many rows by a few nodes, so that moving the atoms costs the same for any n.

Suppose that a unit's log likelihood is one of a few smooth functions, taken at a position that depends
only on the trailing, *slow* entries of theta. Interpolating each function between evenly spaced nodes
turns the sum over units into a sum over nodes, whose counts are the summed interpolation weights. The
sampler runs on that approximation and then corrects for it with one exact Metropolis step.

A unit's position is log sum_j exp(offset_j + x_j'slow) over its terms j. A *point* is a unit's position
plus a fixed shift, on one of the functions, with a weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from urnest.engine.jit import Floats, Integers, kernel
from urnest.engine.vector import add_scaled, copy, dot, exp, fill, log

_ORDER = 6
# _BASIS[power, node]: the Lagrange polynomials in the distance from the middle of the central cell.
_BASIS = np.ascontiguousarray(np.linalg.inv(np.vander(np.arange(_ORDER) - 2.5, increasing=True)))


class Terms(NamedTuple):
    offsets: Floats
    covariates: Floats  # (slow, term)
    unit: NDArray[np.uint32]


class Points(NamedTuple):
    unit: Integers
    shift: Floats
    weight: Floats
    function: Integers

    def take(self, chosen: Any) -> Points:
        return Points(self.unit[chosen], self.shift[chosen], self.weight[chosen], self.function[chosen])


class Grid(NamedTuple):
    """Points sorted by function, with shifts measured so that a position maps to its first node."""

    terms: Terms
    spacing: float
    unit: NDArray[np.uint32]
    shift: Floats
    weight: Floats
    first_point: Integers  # of each function, then the total
    first_node: Integers
    positions: Floats  # the rest is working space
    pulls: Floats
    term_values: Floats
    table: Floats  # (node, power)


def unit_positions(terms: Terms, slow: Floats) -> Floats:
    """The position of each unit, from Python."""
    values = terms.offsets + slow @ terms.covariates
    if terms.unit[-1] + 1 == values.size:
        return values
    return np.log(np.bincount(terms.unit, np.exp(np.clip(values, -600, 600))))


def lay_grid(terms: Terms, points: Points, slow: Floats, spacing: float) -> tuple[Grid, Integers, Floats]:
    """A grid that spans the points under these draws of ``slow``; also each node's function and position."""
    centre = slow.mean(axis=0)
    # Beyond the grid a function is taken as flat, which only the correction would notice.
    margin = 3.0 * np.linalg.norm(slow.std(axis=0)[:, None] * terms.covariates, axis=0)
    ends = (terms._replace(offsets=terms.offsets + sign * margin) for sign in (-1, 1))
    unit, shift, weight, function = points.take(np.argsort(points.function, kind="stable"))
    lowest, highest = (unit_positions(end, centre)[unit] + shift for end in ends)
    kinds, first_point, kind = np.unique(function, return_index=True, return_inverse=True)
    origin = np.minimum.reduceat(lowest, first_point) - 0.05 * spacing
    nodes = ((np.maximum.reduceat(highest, first_point) - origin) / spacing).astype(int) + _ORDER
    nodes[-1] += -nodes.sum() % 4  # a whole number of vectors costs less than a part of one
    first_node = np.append(0, np.cumsum(nodes))
    owner = np.repeat(np.arange(kinds.size), nodes)
    positions = origin[owner] + spacing * (np.arange(owner.size) - first_node[owner] - 2)
    units = int(terms.unit[-1]) + 1
    grid = Grid(
        terms,
        spacing,
        unit.astype(np.uint32),
        (shift - origin[kind]) / spacing + first_node[kind],
        weight,
        np.append(first_point, unit.size),
        first_node,
        np.zeros(units),
        np.zeros(units),
        np.zeros(terms.offsets.size),
        np.zeros((owner.size, _ORDER)),
    )
    return grid, kinds[owner], positions


def no_grid() -> Grid:
    nothing, index, ends = np.zeros(0), np.zeros(0, np.uint32), np.zeros(1, np.int64)
    terms = Terms(nothing, np.zeros((0, 0)), index)
    return Grid(terms, 1.0, index, nothing, nothing, ends, ends, nothing, nothing, nothing, np.zeros((0, 1)))


@kernel
def _locate(grid: Any, slow: Floats) -> None:
    """Find each unit's position, and where units pool terms, each term's share in its unit."""
    terms, positions, values = grid.terms, grid.positions, grid.term_values
    if positions.size == values.size:
        values = positions
    copy(values, terms.offsets)
    for covariate in range(slow.size):
        add_scaled(values, slow[covariate], terms.covariates[covariate])
    if positions.size == values.size:
        return
    for term in range(values.size):
        values[term] = exp(values[term])
    fill(positions, 0.0)
    for term in range(values.size):
        positions[terms.unit[term]] += values[term]
    for term in range(values.size):
        values[term] /= positions[terms.unit[term]]
    for unit in range(positions.size):
        positions[unit] = log(positions[unit])


@kernel
def count_nodes(grid: Any, slow: Floats, counts: Floats) -> None:
    """Give each node the interpolation weight of the points around it."""
    _locate(grid, slow)
    moments, positions, density = grid.table, grid.positions, 1 / grid.spacing
    unit, shift, weight = grid.unit, grid.shift, grid.weight
    fill(moments.reshape(-1), 0.0)
    for function in range(grid.first_node.size - 1):
        low, high = float(grid.first_node[function]), grid.first_node[function + 1] - _ORDER + 0.999
        for point in range(np.uint64(grid.first_point[function]), np.uint64(grid.first_point[function + 1])):
            place = min(high, max(low, positions[unit[point]] * density + shift[point]))
            node = np.uint32(place)
            distance, moment = place - node - 0.5, weight[point]
            for power in range(_ORDER):
                moments[node, power] += moment
                moment *= distance
    fill(counts, 0.0)
    for first in range(counts.size - _ORDER + 1):
        for power in range(_ORDER):
            for neighbour in range(_ORDER):
                counts[first + neighbour] += moments[first, power] * _BASIS[power, neighbour]


@kernel
def tabulate(grid: Any, values: Floats) -> None:
    """Fit the polynomials through the functions' values at the nodes, for ``interpolate``."""
    table = grid.table
    for node in range(values.size - _ORDER + 1):
        for power in range(_ORDER):
            coefficient = 0.0
            for neighbour in range(_ORDER):
                coefficient += _BASIS[power, neighbour] * values[node + neighbour]
            table[node, power] = coefficient


@kernel
def interpolate(grid: Any, slow: Floats, gradient: Floats) -> float:
    """The weighted sum of the tabulated functions over the points. Its gradient is added to ``gradient``."""
    _locate(grid, slow)
    table, positions, pulls, density = grid.table, grid.positions, grid.pulls, 1 / grid.spacing
    unit, shift, weight = grid.unit, grid.shift, grid.weight
    fill(pulls, 0.0)
    result = 0.0
    for function in range(grid.first_node.size - 1):
        low, high = float(grid.first_node[function]), grid.first_node[function + 1] - _ORDER + 0.999
        for point in range(np.uint64(grid.first_point[function]), np.uint64(grid.first_point[function + 1])):
            unbounded = positions[unit[point]] * density + shift[point]
            place = min(high, max(low, unbounded))
            node = np.uint32(place)
            distance, value, slope = place - node - 0.5, table[node, _ORDER - 1], 0.0
            for power in range(_ORDER - 2, -1, -1):
                slope = slope * distance + value
                value = value * distance + table[node, power]
            result += weight[point] * value
            pulls[unit[point]] += weight[point] * slope if place == unbounded else 0.0
    terms, values = grid.terms, grid.term_values
    if values.size > pulls.size:
        for term in range(values.size):
            values[term] *= pulls[terms.unit[term]]
        pulls = values
    for covariate in range(slow.size):
        gradient[covariate] += density * dot(terms.covariates[covariate], pulls)
    return result
