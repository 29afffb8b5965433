"""A user's density as a mixture's likelihood."""

import math
from typing import Any, NamedTuple

from numba import types
from numba.extending import intrinsic

from urnest.engine.binding import Bound
from urnest.engine.jit import Floats, Integers, entry, inlined, kernel, summing
from urnest.engine.laws import log_shape
from urnest.engine.mixture import likelihood
from urnest.engine.vector import copy
from urnest.models.custom.functions import compile_function, to_fixed_tuple, tuple_setitem

SUPPORTS = ("real", "positive", "unit")  # a coordinate's code is its support's place here
IMPOSSIBLE = -1e100  # stands for a log density of minus infinity or NaN, which arithmetic would spread
_STEP = 1e-6
_LEAST_SHARE = 1e-12


class Fields(NamedTuple):
    data: Floats  # (column, row)
    laws: Floats  # of theta
    supports: Integers  # of theta, then of a location
    free: Floats  # the rest is working space, with theta and then one location
    natural: Floats
    slopes: Floats


@intrinsic(prefer_literal=True)
def _read_row(typing_context: Any, data: Any, row: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(data)(context, builder, arguments[0])
        rows, place, values = builder.extract_value(array.shape, 1), arguments[1], []
        for _ in range(count.literal_value):
            values.append(builder.load(builder.gep(array.data, [place], inbounds=True)))
            place = builder.add(place, rows)
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(types.float64, count.literal_value)(data, types.int64, count), generate


# read_row(data, row, count) is data[:count, row] as a tuple. Unlike a slice, it lets a loop vectorise.
read_row: Any = _read_row


@inlined
def _natural(support: int, free: float) -> float:
    return free if support == 0 else math.exp(free) if support == 1 else 1 / (1 + math.exp(-free))


@kernel
def _place(record: Any, first: int, free: Floats) -> None:
    for index in range(free.size):
        record.free[first + index] = free[index]
        record.natural[first + index] = _natural(record.supports[first + index], free[index])


def mixture_class(log_density: Any, derivatives: Any, columns: int, parameters: int, entries: int) -> Any:
    """The likelihood's class. As tuples, the arguments are known to stay the same along the rows."""
    unknowns = parameters + entries
    density = compile_function("log_density", log_density, columns + unknowns)
    stated = derivatives and compile_function("gradient", derivatives, columns + unknowns, unknowns)

    @summing
    def weighted_sum(data: Floats, shares: Floats, natural: Floats) -> float:
        result, point = 0.0, to_fixed_tuple(natural, unknowns)
        for row in range(shares.size):
            value = density(*(read_row(data, row, columns) + point))
            result += shares[row] * value if shares[row] > _LEAST_SHARE else 0.0
        return result

    # A trajectory's end is judged by the density itself, so an inexact gradient costs only speed.
    @kernel
    def differenced(record: Any, shares: Floats) -> None:
        natural = record.natural
        middle = weighted_sum(record.data, shares, natural)
        for index in range(unknowns):
            value = natural[index]
            natural[index] = _natural(record.supports[index], record.free[index] + _STEP)
            record.slopes[index] = (weighted_sum(record.data, shares, natural) - middle) / _STEP
            natural[index] = value

    @summing
    def differentiated(record: Any, shares: Floats) -> None:
        data, point = record.data, to_fixed_tuple(record.natural, unknowns)
        sums = _zeros_like(point)
        for row in range(shares.size):
            found = stated(*(read_row(data, row, columns) + point))
            sums = _added(sums, shares[row], found)
        for index in range(unknowns):
            support, value = record.supports[index], point[index]
            record.slopes[index] = sums[index] * (
                1.0 if support == 0 else value if support == 1 else value * (1 - value)
            )

    find_slopes = differentiated if stated else differenced

    class Custom(Fields):
        compiled = density, stated

        @kernel
        def prepare(self, theta: Floats) -> tuple[float, float, float]:
            _place(self, 0, theta)
            common = 0.0
            for index in range(parameters):
                common += log_shape(self.laws[index], theta[index])[0]
            return common, 0.0, 1.0

        @kernel
        def log_kernels(self, locations: Floats, first_row: int, table: Floats, scratch: Floats) -> None:
            data = self.data
            for atom in range(table.shape[0]):
                _place(self, parameters, locations[atom])
                column, point = table[atom], to_fixed_tuple(self.natural, unknowns)
                for row in range(column.size):
                    value = density(*(read_row(data, first_row + row, columns) + point))
                    column[row] = value if (value > IMPOSSIBLE) & (value < math.inf) else IMPOSSIBLE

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
            for index in range(parameters):
                theta_gradient[index] = log_shape(self.laws[index], self.free[index])[1]
            for atom in range(shares.shape[0]):
                _place(self, parameters, locations[atom])
                find_slopes(self, shares[atom])
                copy(location_gradient[atom], self.slopes[parameters:])
                for index in range(parameters):
                    theta_gradient[index] += self.slopes[index]

    return Custom


@inlined
def _zeros_like(values: Any) -> Any:
    for index in range(len(values)):
        values = tuple_setitem(values, index, 0.0)
    return values


@inlined
def _added(sums: Any, share: float, values: Any) -> Any:
    for index in range(len(sums)):
        sums = tuple_setitem(
            sums, index, sums[index] + (share * values[index] if share > _LEAST_SHARE else 0.0)
        )
    return sums


@entry
def fill_kernels(bound: Bound, theta: Floats, locations: Floats, table: Floats) -> float:
    """Fill in the log density along (atom, row), and return the log prior of theta."""
    common = likelihood.prepare(bound, theta)[0]
    likelihood.log_kernels(bound, locations, 0, table, theta[:0])
    return common


@entry
def fill_gradient(
    bound: Bound, locations: Floats, shares: Floats, of_theta: Floats, of_locations: Floats
) -> None:
    """After ``fill_kernels``, the gradient of the log prior plus the log densities weighted by ``shares``."""
    likelihood.gradient(bound, locations, shares, of_theta[:0], (0.0, 0.0), of_theta, of_locations)
