"""The posterior mass outside a ball, however small, by umbrella sampling."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from arviz_stats.base import array_stats
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from urnest.engine.jit import Floats
from urnest.theory.ladder import SETTLING, Ladder, Terrain
from urnest.theory.umbrella import Sector

DEEPEST = -3000.0
_MOST_WINDOWS = 250
_FIRST_DRAWS = 40  # in each visit to a window
_COMMON = 0.1  # a share of the draws that is better counted
_NEGLIGIBLE = 6.0  # how far under the total a sector's log mass must surely lie to be left out


@dataclass(frozen=True)
class TailMass:
    """The natural logarithm of a posterior probability, with its Monte Carlo standard error.

    The method is "counting" draws, or "windows". It is "upper bound" where the search gave up on the way, as
    it does under exp(-3000).
    """

    log_probability: float
    error: float
    method: Literal["counting", "windows", "upper bound"]


@dataclass(frozen=True)
class Effort:
    error: float  # the standard error to aim for
    sweeps: float  # the most to spend on reducing it
    axes: int  # the number of parameters that each get two sectors


def tail_mass(
    terrain: Terrain, draws: Floats, around: Floats, radius: float, effort: Effort, rng: Generator
) -> TailMass:
    """The mass at least ``radius`` from ``around``, given draws of theta along (chain, draw, entry)."""
    thetas = draws.reshape(-1, draws.shape[2])
    points = terrain.place(thetas)
    outside = np.linalg.norm(points - around, axis=1) >= radius
    if outside.any():
        counted = _count(outside.reshape(draws.shape[:2]))
        if outside.mean() >= _COMMON or counted.error <= effort.error:
            return counted
    origin = points[~outside].mean(axis=0)
    if not np.ptp(points, axis=0).any():
        return TailMass(-math.inf, 0.0, "counting")
    centred = replace(terrain, place=lambda rows: terrain.place(rows) - origin)
    sectors = _sectors(points - origin, around - origin, radius, effort.axes)
    ladders = [
        Ladder(centred, each, thetas, own) for each, own in zip(sectors, rng.spawn(len(sectors)), strict=True)
    ]
    with ThreadPoolExecutor(2) as threads:
        _lay(ladders, threads)
        if not (arrived := [ladder for ladder in ladders if ladder.arrived]):
            return TailMass(_total(ladders)[0], _total(ladders)[1], "upper bound")
        _refine(arrived, effort, threads)
    if any(_matters(ladder, ladders) for ladder in ladders if not ladder.arrived):
        return TailMass(*_total(ladders), "upper bound")
    return TailMass(*_total(arrived), "windows")


def _count(outside: np.ndarray) -> TailMass:
    share = float(outside.mean())
    # Were every draw outside, the error would still be about one draw's worth.
    error = float(array_stats.mcse(outside.astype(float), method="mean")) if share < 1 else 1 / outside.size
    return TailMass(math.log(share), error / share, "counting")


def _sectors(points: Floats, centre: Floats, radius: float, axes: int) -> list[Sector]:
    """Both ways along the least certain parameter, then along the least certain given that one, and so on."""
    directions: list[Floats] = []
    covariance = points.T @ points
    least = 1e-9 * np.diag(covariance).max()
    while len(directions) < 2 * axes and np.diag(covariance).max() > least:
        widest = np.diag(covariance).argmax()
        column = covariance[widest]
        directions += [column / np.linalg.norm(column), -column / np.linalg.norm(column)]
        covariance = covariance - np.outer(column, column) / column[widest]
    offset = float(np.linalg.norm(centre))
    room, nearest = (radius - offset) * (radius + offset), radius - offset
    return [Sector(centre, room, (np.array(directions) - own) / nearest) for own in directions]


def _total(ladders: list[Ladder]) -> tuple[float, float]:
    masses, errors = np.array([(ladder.log_mass, ladder.error) for ladder in ladders]).T
    if np.isneginf(masses).all():
        return -math.inf, math.inf
    return float(logsumexp(masses)), float(np.linalg.norm(softmax(masses) * errors))


def _matters(ladder: Ladder, ladders: list[Ladder]) -> bool:
    surely = max((each.log_mass - 2 * each.error for each in ladders if each.arrived), default=-math.inf)
    return ladder.log_mass + 2 * ladder.error > surely - _NEGLIGIBLE


def _lay(ladders: list[Ladder], threads: Executor) -> None:
    """Extend the ladders, the highest first, until each has arrived or sunk too far under one that has."""

    def promising(ladder: Ladder) -> bool:
        alive = ladder.log_mass > DEEPEST and len(ladder.windows) < _MOST_WINDOWS
        return alive and not ladder.arrived and _matters(ladder, ladders)

    while waiting := sorted(filter(promising, ladders), key=lambda ladder: -ladder.log_mass):
        list(threads.map(Ladder.extend, waiting[:2]))


def _refine(ladders: list[Ladder], effort: Effort, threads: Executor) -> None:
    """Walk every ladder that matters, then again whichever adds most to the error."""
    left = effort.sweeps

    def walk(ladder: Ladder, draws: int) -> None:
        nonlocal left
        one: Callable[[int], list] = partial(ladder.walk, draws=draws)
        ladder.record([visits for passes in threads.map(one, range(2)) for visits in passes])
        left -= 4 * len(ladder.windows) * (draws + SETTLING)

    for ladder in sorted(ladders, key=lambda ladder: -ladder.log_mass):
        if _matters(ladder, ladders):
            walk(ladder, _FIRST_DRAWS)
    while (error := _total(ladders)[1]) > effort.error:
        worst = max(ladders, key=lambda ladder: ladder.log_mass + math.log(ladder.error + 1e-9))
        wanted = worst.draws * min(1.2 * (error / effort.error) ** 2 - 1, 6.0) / 4
        affordable = left / (4 * len(worst.windows)) - SETTLING
        if affordable < _FIRST_DRAWS:
            return
        walk(worst, int(np.clip(wanted, _FIRST_DRAWS, affordable)))
