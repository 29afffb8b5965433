"""The terms of the log posterior."""

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.atoms import Atoms
from urnest.engine.jit import Floats, Integers, kernel, summing
from urnest.engine.mixture.likelihood import log_kernels, prepare
from urnest.engine.mixture.state import Mixture
from urnest.engine.vector import add_scaled, copy, dot, exp, fill, log

BLOCK = 256  # rows whose columns fit in the processor's cache
_FLOOR = -600.0  # keeps a kernel times a weight clear of the slow, subnormal numbers


@kernel
def fast_size(sampler: Any) -> int:
    """The number of entries of theta that the working rows depend on."""
    return sampler.state.theta.size - sampler.grid.terms.covariates.shape[0]


@kernel
def exponentiate(column: Floats, shift: Floats) -> None:
    for row in range(column.size):
        excess = column[row] - shift[row]
        column[row] = exp(_FLOOR if excess < _FLOOR else excess)


@summing
def weighted_logs(counts: Floats, values: Floats) -> float:
    result = 0.0
    for row in range(values.size):
        result += counts[row] * log(values[row])
    return result


@kernel
def mix(rows: Mixture, atoms: Atoms, first_row: int, width: int, founders: Integers) -> None:
    """Evaluate ``width`` rows at the prepared theta. Their columns are stored end to end.

    With ``founders``, a row may use only an atom that it founded, or if there is none, those founded earlier.
    """
    count = atoms.count[0]
    columns = rows.columns.reshape(-1)[: count * width].reshape(count, width)
    shift, mixed = rows.shift[:width], rows.mixed[:width]
    log_kernels(rows.likelihood, atoms.locations[:count], first_row, columns, rows.scratch)
    for atom in range(count if founders.size else 0):
        fill(columns[atom, : min(max(founders[atom] - first_row, 0), width)], -math.inf)
        for other in range(count):
            if other != atom and 0 <= founders[other] - first_row < width:
                columns[atom, founders[other] - first_row] = -math.inf
    copy(shift, columns[0])
    for atom in range(1, count):
        column = columns[atom]
        for row in range(width):
            # Adding zero keeps this from becoming a conditional store, which some processors do slowly.
            shift[row] = max(shift[row], column[row]) + 0.0
    fill(mixed, 0.0)
    for atom in range(count):
        exponentiate(columns[atom], shift)
        add_scaled(mixed, atoms.weights[atom], columns[atom])


@kernel
def evaluate(sampler: Any) -> float:
    """Bring the working rows up to date with the state; return its log likelihood plus log prior of theta."""
    rows = sampler.rows
    common, sampler.frame[0], sampler.frame[1] = prepare(rows.likelihood, sampler.state.theta)
    mix(rows, sampler.state.atoms, 0, rows.counts.size, sampler.arrivals.founders)
    sampler.score[0] = weighted_logs(rows.counts, rows.mixed)
    return common + sampler.score[0] + dot(rows.counts, rows.shift)


@kernel
def evaluate_exactly(sampler: Any) -> float:
    """What ``evaluate`` would return without compression."""
    rows = sampler.exact
    result = prepare(rows.likelihood, sampler.state.theta)[0]
    for first in range(0, rows.counts.size, BLOCK):
        counts = rows.counts[first : first + BLOCK]
        mix(rows, sampler.state.atoms, first, counts.size, sampler.arrivals.founders)
        result += weighted_logs(counts, rows.mixed[: counts.size]) + dot(counts, rows.shift)
    return result


@kernel
def base_shape(sampler: Any, location: Floats, gradient: Floats) -> float:
    """The base's log density at a location's y, without constants; and its gradient in y."""
    base, result = sampler.state.hyper.base, 0.0
    for axis in range(location.size):
        value = location[axis] if axis else sampler.frame[0] + sampler.frame[1] * location[0]
        density, gradient[axis] = laws.log_shape(base[axis], value)
        result += density
    return result


@kernel
def base_terms(sampler: Any) -> tuple[float, float]:
    """The base's log density at all the atoms' locations, and its derivative in the offset."""
    atoms, slope = sampler.state.atoms, sampler.glide.location_gradient[0]
    density, pull = atoms.count[0] * math.log(abs(sampler.frame[1])), 0.0
    for atom in range(atoms.count[0]):
        density += base_shape(sampler, atoms.locations[atom], slope)
        pull += slope[0]
    return density, pull


@kernel
def base_width(sampler: Any, axis: int) -> float:
    """The base's spread in y."""
    return laws.peak(sampler.state.hyper.base[axis])[1]


@kernel
def draw_location(sampler: Any, location: Floats, rng: Generator) -> None:
    for axis in range(location.size):
        location[axis] = laws.draw(sampler.state.hyper.base[axis], rng)
    location[0] = (location[0] - sampler.frame[0]) / sampler.frame[1]
