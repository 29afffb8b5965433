"""A row of windows that leads from the posterior to the tail, through one sector."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from urnest.engine.jit import Floats
from urnest.theory.bridges import Visit, bridge, join, reach
from urnest.theory.umbrella import PulledProblem, Sector, Window, no_window, potentials, progresses

SETTLING = 12  # sweeps of tuning on arrival in a window
SCOUTING = 30  # draws that decide where the next window goes
_STRIDE = 1.5  # between neighbouring windows, in standard deviations of progress
_SLACK = 1.6  # of a spring, likewise
_LAST_SHARE = 3  # only some of the last window's draws reach the tail, so it gets more


@dataclass(frozen=True)
class Terrain:
    """A mixture's posterior, and the parameters in question as a function of rows of theta."""

    sampler: Any  # a dataclass with a field `problem`, and `start(rng)`
    place: Callable[[Floats], Floats]

    def linearised(self, theta: Floats) -> tuple[Floats, Floats]:
        """The shift and the Jacobian of ``place`` at theta."""
        steps = 0.01 * self.sampler.problem.scales
        moves = np.diag(steps)
        jacobian = np.ascontiguousarray(
            (self.place(theta + moves) - self.place(theta - moves)).T / (2 * steps)
        )
        return self.place(theta[None])[0] - jacobian @ theta, jacobian


class Walker:
    """A chain that can be moved from window to window. It is warmed up on its first visit."""

    def __init__(self, terrain: Terrain, sector: Sector, rng: Generator) -> None:
        self._problem = PulledProblem(terrain.sampler.problem, sector)
        self._chain = replace(terrain.sampler, problem=self._problem).start(rng)
        self._stages = self._chain.stages

    def visit(self, window: Window, draws: int) -> Floats:
        """Draws of theta."""
        self._problem.move(window)
        for sweeps in self._stages or (max(SETTLING, draws // 6),):
            self._chain.retune(self._chain.advance(sweeps, 1, True))
        self._stages = ()
        # A parametric law puts its own spread ahead of the problem's theta.
        return self._chain.advance(draws, 1, False)["theta"][:, -self._problem.scales.size :]


class Ladder:
    """``extend`` lays the windows and gives a rough log mass; ``walk`` and ``record`` make it precise.

    Attributes:
        log_mass: Of the sector's part of the tail. Until the ladder has ``arrived``, of what lies ahead.
        error: The standard error of ``log_mass``. Rough until the ladder has been walked.
    """

    def __init__(self, terrain: Terrain, sector: Sector, posterior: Floats, rng: Generator) -> None:
        self._terrain, self._sector, self._rngs = terrain, sector, rng.spawn(2)
        self.windows = [no_window(sector.centre.size, posterior.shape[1])]
        self._walkers: dict[int, Walker] = {}
        self._passes: list[list[Visit]] = []
        self._latest, self._log_window = posterior, 0.0
        self.arrived, self.log_mass, self.error = False, 0.0, 0.0

    @property
    def draws(self) -> int:
        """How many draws of each window count toward the estimate."""
        return sum(visits[0].forward.size for visits in self._passes)

    def _walker(self, number: int) -> Walker:
        if number not in self._walkers:
            self._walkers[number] = Walker(self._terrain, self._sector, self._rngs[number])
            self._walkers[number].visit(self.windows[0], 1)
        return self._walkers[number]

    def _potentials(self, place: int, thetas: Floats) -> Floats:
        return potentials(self._sector, self.windows[place], thetas)

    def _standing(self) -> tuple[Floats, float, float]:
        """The progress of the latest draws, its median, and its spread on the side where the spring acts."""
        reached = progresses(self._sector, self._terrain.place(self._latest))
        middle = float(np.median(reached))
        return reached, middle, math.sqrt(np.mean((middle - reached[reached <= middle]) ** 2))

    def _next_window(self) -> Window:
        """Keep the pull on the latest draws, and add enough to move them one stride."""
        reached, middle, spread = self._standing()
        (shift, jacobian, (target, stiffness)), pull = self.windows[-1], 0.0
        if stiffness:
            # The last spring pulled along another tangent. Far out, a few percent of a pull are many strides.
            before = progresses(self._sector, shift + self._latest @ jacobian.T)
            slope = np.cov(before, reached)[0, 1] / reached.var(ddof=1) if spread else 1.0
            pull = stiffness * max(target - float(np.median(before)), 0.0) * slope
            # A few correlated draws measure the spread poorly, so it changes by degrees.
            earlier = stiffness**-0.5 / _SLACK
            spread = earlier * float(np.clip(spread / earlier, 0.3, 3.0)) ** 0.4
        stride, slack = float(np.clip((1 - middle) / spread, -_STRIDE, _STRIDE)), _SLACK * spread
        spring = np.array([middle + slack**2 * (pull + stride / spread), slack**-2])
        return Window(*self._terrain.linearised(np.median(self._latest, axis=0)), spring)

    def extend(self) -> None:
        """Add a window."""
        earlier = self._latest
        self.windows.append(self._next_window())
        self._latest = later = self._walker(0).visit(self.windows[-1], SCOUTING)
        own = self._potentials(-1, later)
        forward = self._potentials(-1, earlier) - self._potentials(-2, earlier)
        self._log_window += bridge(forward, self._potentials(-2, later) - own)[0]
        reached, middle, spread = self._standing()
        self.arrived = abs(1 - middle) < 0.6 * spread
        self.log_mass = self._log_window + reach(np.where(reached >= min(middle, 1), -own, np.inf))[0]
        self.error = 0.7 * math.sqrt(len(self.windows))

    def walk(self, number: int, draws: int) -> list[list[Visit]]:
        """Two passes by one of two walkers. The first, which laid the windows, goes down and up again."""
        passes, places = [], range(len(self.windows))
        for order in (places, places[::-1]) if number else (places[::-1], places):
            visits = {place: self._visit(self._walker(number), place, draws) for place in order}
            passes.append([visits[place] for place in places])
        return passes

    def _visit(self, walker: Walker, place: int, draws: int) -> Visit:
        last = place == len(self.windows) - 1
        thetas = walker.visit(self.windows[place], draws * (_LAST_SHARE if last else 1))
        if last:
            points = self._terrain.place(thetas)
            inside = (points @ self._sector.walls.T <= 0).all(axis=1)
            following = np.where(inside & (progresses(self._sector, points) >= 1), 0.0, np.inf)
        else:
            following = self._potentials(place + 1, thetas)
        own = self._potentials(place, thetas)
        return Visit(self._potentials(max(place - 1, 0), thetas) - own, following - own)

    def record(self, passes: list[list[Visit]]) -> None:
        self._passes += passes
        self.log_mass, self.error = join(self._passes)
