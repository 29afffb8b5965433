"""A prior on w as a function of independent numbers.

Each *slot* may add one part to w: a cliff, or a smooth ramp. A 0 or 1 says whether it does. Three
standard normal numbers give its form, location and width, and the logarithm of a standard exponential number
gives its mass. One more switch may turn all slots off, and then w = 1.
The curve has one level in each of some fixed cells, and is scaled to 1 in the last.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine import vector
from urnest.engine.jit import Floats, entry, kernel
from urnest.engine.selection.normal import upper_tail

# A slot's numbers. The last row of numbers belongs to no slot; its PRESENT is the switch for all.
PRESENT, FORM, LOCATION, WIDTH, MASS = range(5)
_LOGISTIC = 1.7  # the slope at which a logistic ramp is nearest a normal one


class Slot(NamedTuple):
    """The prior on a part. The default is a floor: a cliff under all values."""

    chance: float = 1.0  # of being present
    location: float = -math.inf  # the mean of a normal prior
    location_sd: float = 0.0
    cliff: float = 1.0  # the chance of that form
    log_width: float = 0.0  # the mean of a normal prior
    log_width_sd: float = 0.0
    mass: float = 1.0  # times a standard exponential number to the power `mass_power`
    mass_power: float = 1.0


LOCATION_SD, MASS_SCALE, MASS_POWER = map(Slot._fields.index, ("location_sd", "mass", "mass_power"))


class Curves(NamedTuple):
    chances: Floats  # that each slot is present, and last that the switch is on
    slots: Floats  # a `Slot` to a row
    bounds: Floats  # of the cells, on the scale of the locations; the outer two stand in for infinity


def new_curves(none: float, slots: list[Slot], bounds: Floats) -> Curves:
    """``none`` is the chance that w = 1."""
    chances = np.array([*(slot.chance for slot in slots), 1 - none])
    return Curves(chances, np.array(slots, float).reshape(-1, len(Slot._fields)), bounds)


def draw_numbers(curves: Curves, size: int, rng: Generator) -> Floats:
    """Draws from the prior, along (draw, slot + 1, 5)."""
    numbers = rng.standard_normal((size, curves.chances.size, MASS + 1))
    numbers[:, :, PRESENT] = rng.random(numbers.shape[:2]) < curves.chances
    numbers[:, :, MASS] = np.log(rng.exponential(size=numbers.shape[:2]))
    return numbers


@kernel
def _add_part(levels: Floats, bounds: Floats, prior: Floats, numbers: Floats) -> None:
    mean, sd, cliff, log_width, log_width_sd = prior[1], prior[2], prior[3], prior[4], prior[5]
    lows, highs = bounds[:-1], bounds[1:]
    location = min(mean + sd * numbers[LOCATION], lows[-1])
    mass = prior[MASS_SCALE] * math.exp(prior[MASS_POWER] * numbers[MASS])
    form = upper_tail(numbers[FORM]) if cliff < 1 else 0.0
    if form <= cliff:
        for cell in range(levels.size):
            part = (highs[cell] - location) / (highs[cell] - lows[cell])
            levels[cell] += mass * (0.0 if part < 0 else 1.0 if part > 1 else part)
        return
    form = (form - cliff) / (1 - cliff)
    slope = math.exp(-log_width - log_width_sd * numbers[WIDTH])
    if form < 0.5:
        for cell in range(levels.size):
            levels[cell] += mass * upper_tail(slope * (location - 0.5 * (lows[cell] + highs[cell])))
        return
    # A power of the logistic curve. A small power gives exponential growth that stops short, and a large
    # one an abrupt start. The location stays the median, and the slope there stays about the same.
    power = math.exp(8.0 * (form - 0.8))
    half = 2.0 ** (-1 / power)
    slope *= 0.5 * _LOGISTIC / (power * (1 - half))
    start = math.log(1 / half - 1) + slope * location
    for cell in range(levels.size):
        odds = vector.exp(start - 0.5 * slope * (lows[cell] + highs[cell]))
        levels[cell] += mass * vector.exp(-power * vector.log(1 + odds))


@kernel
def draw_curve(curves: Curves, numbers: Floats, levels: Floats) -> None:
    """Fill in w for each cell."""
    vector.fill(levels, 0.0)
    for slot in range(curves.slots.shape[0]):
        if numbers[-1, PRESENT] and numbers[slot, PRESENT]:
            _add_part(levels, curves.bounds, curves.slots[slot], numbers[slot])
    top = levels[-1]
    if not top > 0:
        vector.fill(levels, 1.0)
        return
    for cell in range(levels.size):
        levels[cell] /= top


@entry
def draw_curves(curves: Curves, numbers: Floats, levels: Floats) -> None:
    """``draw_curve`` for each entry of the first axis."""
    for index in range(levels.shape[0]):
        draw_curve(curves, numbers[index], levels[index])
