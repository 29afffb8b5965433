"""Compress spells onto a grid (see ``engine.mixture.compression``).

The nodes are made-up spells without covariates, so they use the same likelihood as the real ones.
"""

import numpy as np
from numpy.typing import NDArray

from urnest.engine.jit import Floats, Integers
from urnest.engine.mixture import compression
from urnest.engine.mixture.compression import Grid, Points, lay_grid
from urnest.models.hazard.spells import Spells

_SPACING = 0.6  # between nodes, in log cumulative hazard
_SURVIVED, _EXACT, _OPEN, _FIRST_WIDTH = range(4)


def _width_nodes(widths: Floats, tolerance: float) -> Floats:
    """Enough of the widths that the rest can be interpolated, linearly in the square."""
    distinct = np.unique(widths)
    chosen = [distinct.size - 1]
    while chosen[-1] > 0:
        width = distinct[chosen[-1]]
        reach = min(np.sqrt(max(width**2 - tolerance**2, 0.0)), width - 0.4 * tolerance)
        chosen.append(min(int(np.searchsorted(distinct, reach)), chosen[-1] - 1))
    return distinct[chosen[::-1]]


def _interval_points(
    units: Integers, middles: Floats, widths: Floats, nodes: Floats, counts: Floats
) -> Points:
    place = np.interp(widths**2, nodes**2, np.arange(nodes.size))
    below, part = place.astype(int), place % 1
    points = Points(
        np.tile(units, 2),
        np.tile(middles, 2),
        np.concatenate([counts * (1 - part), counts * part]),
        _FIRST_WIDTH + np.concatenate([below, below + 1]),
    )
    return points.take(points.weight > 1e-9)


def single_spells(
    spells: Spells, counts: Floats, log_unit: float, timing: Floats, sharpness: float
) -> tuple[Grid, Spells]:
    """The grid and its nodes for one spell a unit. ``sharpness`` is the shape, or more for a finer grid."""
    gap, everyone = spells.has_gap, np.arange(counts.size)

    def points(chosen: NDArray[np.bool_], times: Floats, function: int, sign: float = 1.0) -> Points:
        units = everyone[chosen]
        return Points(
            units, np.log(times[units]) - log_unit, sign * counts[units], np.full(units.size, function)
        )

    parts = [
        points(~gap & (spells.events == 0) & (spells.lower > 0), spells.lower, _SURVIVED),
        points(spells.entry > 0, spells.entry, _SURVIVED, -1.0),
        points(spells.events > 0, spells.lower, _EXACT),
        points(gap & (spells.lower == 0), spells.upper, _OPEN),
    ]
    closed, half_widths = everyone[gap & (spells.lower > 0)], np.zeros(_FIRST_WIDTH)
    if closed.size:
        widths = spells.take(closed).log_widths
        nodes = _width_nodes(widths, 1.0 / sharpness)
        middles = np.log(spells.upper[closed]) - log_unit - widths / 2
        parts.append(_interval_points(closed, middles, widths, nodes, counts[closed]))
        half_widths = np.append(half_widths, nodes / 2)
    terms = compression.Terms(
        np.zeros(counts.size), np.ascontiguousarray(spells.covariates.T), everyone.astype(np.uint32)
    )
    grid, function, position = lay_grid(
        terms, Points(*map(np.concatenate, zip(*parts, strict=True))), timing, _SPACING / sharpness
    )
    lower = np.where(function == _OPEN, 0.0, np.exp(position - half_widths[function]))
    upper = np.where(function == _SURVIVED, np.inf, np.exp(position + half_widths[function]))
    return grid, _nodes(lower, upper, function == _EXACT)


def pooled_spells(
    spells: Spells, counts: Floats, log_unit: float, timing: Floats, sharpness: float
) -> tuple[Grid, Spells]:
    """The grid and its nodes at shape 1 without gaps, where a unit is its events and its summed exposure."""
    events = np.bincount(spells.owner, spells.events * spells.repeats)
    spells = spells.take(spells.lower > 0)
    units, unit = np.unique(spells.owner, return_inverse=True)
    offsets = np.log(spells.lower * spells.repeats) - log_unit
    terms = compression.Terms(offsets, np.ascontiguousarray(spells.covariates.T), unit.astype(np.uint32))
    points = Points(
        np.arange(units.size), np.zeros(units.size), counts[units], events[units].astype(np.int64)
    )
    spacing = _SPACING / (sharpness * np.sqrt(max(np.quantile(events, 0.95), 1.0)))
    grid, function, position = lay_grid(terms, points, timing, spacing)
    return grid, _nodes(np.exp(position), np.full(position.size, np.inf), function)


def _nodes(lower: Floats, upper: Floats, events: Integers) -> Spells:
    count = lower.size
    return Spells(
        np.arange(count),
        lower,
        upper,
        events.astype(float),
        np.zeros(count),
        np.ones(count),
        np.zeros((count, 0)),
    )
