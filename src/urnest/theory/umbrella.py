"""A potential that pulls theta out of a ball, added to any mixture's likelihood.

Notation. x is the vector of the parameters in question, measured from a point well inside the posterior.
The ball has its centre at x = e and contains x = 0. The *progress* t of a point x is the factor by which
the ball must be scaled about 0 to touch it, so the tail is t >= 1. A few directions divide space into
*sectors*, each holding the points nearest to one of them; outside the sector in hand, progress is marked
down. A *window* multiplies the posterior by exp(-U), with U = (target - t)^2 / (2 slack^2) for t under
the target, and 0 beyond.

Inside a window x is linearised in theta. That leaves U some known function of theta, which is all that an
estimate needs, and spares the kernel from knowing any model's coordinates.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from urnest.engine.binding import Binding, Bound
from urnest.engine.jit import Floats, entry, kernel
from urnest.engine.mixture.likelihood import LIKELIHOOD, Rows, gradient, log_kernels, prepare
from urnest.engine.vector import add_scaled, dot, fill


class Sector(NamedTuple):
    centre: Floats  # e
    room: float  # radius^2 - |e|^2
    walls: Floats  # (direction, entry): x is in the sector where no product with these is positive


class Window(NamedTuple):
    """x = shift + jacobian theta."""

    shift: Floats
    jacobian: Floats
    spring: Floats  # the target, and 1/slack^2


@kernel
def progress(sector: Sector, x: Floats, slope: Floats) -> float:
    """The marked-down progress of x. Its gradient goes in ``slope``."""
    along = dot(x, sector.centre)
    root = math.sqrt(along * along + sector.room * dot(x, x)) + 1e-300
    scale = (root - along) / sector.room
    fill(slope, 0.0)
    add_scaled(slope, 1 / root, x)
    add_scaled(slope, -scale / root, sector.centre)
    crossed, depth = 0, 0.0
    for wall in range(sector.walls.shape[0]):
        if dot(sector.walls[wall], x) > depth:
            crossed, depth = wall, dot(sector.walls[wall], x)
    if depth > 0:
        add_scaled(slope, -1.0, sector.walls[crossed])
    return scale - depth


@entry
def _fill_progress(sector: Sector, points: Floats, slope: Floats, result: Floats) -> None:
    for row in range(result.size):
        result[row] = progress(sector, points[row], slope)


def progresses(sector: Sector, points: Floats) -> Floats:
    """The progress of each row of x."""
    result = np.empty(len(points))
    _fill_progress(sector, np.ascontiguousarray(points), np.empty(points.shape[1]), result)
    return result


def potentials(sector: Sector, window: Window, thetas: Floats) -> Floats:
    """U at each row of theta."""
    target, stiffness = window.spring
    lag = np.maximum(target - progresses(sector, window.shift + thetas @ window.jacobian.T), 0.0)
    return 0.5 * stiffness * lag**2


class Pulled(NamedTuple):
    inner: Bound
    sector: Sector
    window: Window
    x: Floats  # the rest is working space
    slope: Floats  # of -U, in x

    @kernel
    def prepare(self, theta: Floats) -> tuple[float, float, float]:
        common, offset, stretch = prepare(self.inner, theta)
        window, x, slope = self.window, self.x, self.slope
        for row in range(x.size):
            x[row] = window.shift[row] + dot(window.jacobian[row], theta)
        lag = max(window.spring[0] - progress(self.sector, x, slope), 0.0)
        for row in range(x.size):
            slope[row] *= window.spring[1] * lag
        return common - 0.5 * window.spring[1] * lag * lag, offset, stretch

    @kernel
    def log_kernels(self, locations: Floats, first_row: int, columns: Floats, scratch: Floats) -> None:
        log_kernels(self.inner, locations, first_row, columns, scratch)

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
        gradient(self.inner, locations, shares, scratch, frame_pull, theta_gradient, location_gradient)
        for row in range(self.slope.size):
            add_scaled(theta_gradient, self.slope[row], self.window.jacobian[row])


class PulledProblem:
    """A mixture problem under a window that can be moved. It serves one chain, in this process."""

    def __init__(self, problem: Any, sector: Sector) -> None:
        self._problem, self._sector, entries = problem, sector, sector.centre.size
        self._window = no_window(entries, problem.scales.size)
        self._bindings: list[Binding] = []  # the chain holds their addresses

    def __getattr__(self, name: str) -> Any:
        return getattr(self._problem, name)

    def move(self, window: Window) -> None:
        for own, new in zip(self._window, window, strict=True):
            own[...] = new

    def _pulled(self, rows: Rows) -> Rows:
        self._bindings.append(Binding(LIKELIHOOD, rows.likelihood))
        working = np.zeros((2, self._sector.centre.size))
        return rows._replace(
            likelihood=Pulled(self._bindings[-1].addresses, self._sector, self._window, *working)
        )

    def rows(self) -> Rows:
        return self._pulled(self._problem.rows())

    def compress(self, thetas: Floats, fineness: float) -> Any:
        compressed = self._problem.compress(thetas, fineness)
        return compressed and (self._pulled(compressed[0]), *compressed[1:])


def no_window(entries: int, parameters: int) -> Window:
    return Window(np.zeros(entries), np.zeros((entries, parameters)), np.zeros(2))
