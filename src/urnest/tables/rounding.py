"""Recognise the grid that values were recorded on.

Nothing here looks at decimal digits, so a change of unit changes the answer by the same factor.
"""

import numpy as np

from urnest.errors import DataError

FINEST = 1e-4  # of the typical value: finer grids are only the digits that a file keeps
NOISE = 1e-12  # of the largest value: what arithmetic on doubles leaves
WOBBLE = 0.22  # of a step: days/365.25 saved to three decimals stray by 0.18
LUCK = 1e-5  # the chance, at most, that exact values lie as near a grid as those that we accept
MOST_DIVISIONS = 24
SHARE_ON_GRID = 0.8
SHARE_TIED = 0.2
OFFSET_EVIDENCE = 10  # distinct values needed before 1, 3, 5, ... is a grid of 2 and not of 1
ROUNDINGS = {"up": 1.0, "nearest": 0.5, "down": 0.0}


def interval_bounds(values: np.ndarray, resolution: float, rounding: str) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the interval that each value stands for. They are not clipped to any support."""
    if rounding not in ROUNDINGS:
        raise DataError(f"`rounding` is {rounding!r}. Choose 'up', 'nearest' or 'down'.")
    if not 0 <= resolution < np.inf:
        raise DataError(f"`resolution` is {resolution}. Give the width of rounding, or 0 for exact values.")
    below = ROUNDINGS[rounding]
    return values - below * resolution, values + (1 - below) * resolution


def find_resolution(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The step of the grid that the values lie on, or 0 if they are exact. `weights` are frequencies."""
    points, counts = _distinct(np.asarray(values, dtype=np.float64), weights)
    if len(points) < 2:
        return float(abs(points[0])) if counts.sum() > 1 else 0.0
    finest = FINEST * np.median(np.abs(points))
    if counts.sum() >= 2 * len(points):  # heavy ties far from zero are a grid, however many digits
        finest = min(finest, FINEST * np.ptp(points))
    step = _grid(points, finest)

    # A few stray values must not hide the grid of the rest: a model can put an atom on each tie.
    if len(points) > 3:
        tied = points[counts >= max(2, 0.2 * np.sort(counts)[-3])]
        main = _grid(tied, finest) if 3 <= len(tied) < len(points) else 0.0
        if main > 1.5 * step:
            steps = (points - tied[0]) / main
            wobble = np.abs(steps - np.rint(steps))
            on_grid = wobble <= max(2 * wobble[np.isin(points, tied)].max(), 1e-6)
            # Beside a grid that fits every value, a coarser one may be chance or mere heaping.
            if counts[on_grid].sum() >= (SHARE_ON_GRID if step else SHARE_TIED) * counts.sum():
                step = main
    return float(f"{step:.12g}")


def _distinct(values: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    weights = np.ones(len(values)) if weights is None else weights
    used = np.isfinite(values) & (weights > 0)
    if not used.any():
        return np.empty(0), np.empty(0)
    order = np.argsort(values[used])
    ordered = values[used][order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > NOISE * np.abs(ordered).max())
    return ordered[starts], np.add.reduceat(weights[used][order], starts)


def _grid(points: np.ndarray, finest: float) -> float:
    """The coarsest grid through all the points, which passes through zero unless they show otherwise."""
    anchored = _distinct(np.append(points, 0.0), None)[0]
    if len(points) >= OFFSET_EVIDENCE:
        return _step(points, finest)
    return _step(anchored, finest) or _step(points, finest)


def _step(points: np.ndarray, finest: float) -> float:
    gaps = np.diff(points)
    if gaps.min() < finest or len(gaps) < 2:
        return 0.0
    exact = _common_divisor(gaps, finest, NOISE * np.abs(points).max())
    usual = gaps[gaps <= 1.55 * gaps.min()].mean()  # one step, saved now as 0.002 and now as 0.003
    for guess in usual, *(gaps.min() / np.arange(1, MOST_DIVISIONS + 1)):
        if guess < max(finest, 1.5 * exact):
            break
        step = _near_grid(points, guess)
        if step:
            return step
    return exact


def _common_divisor(gaps: np.ndarray, finest: float, noise: float) -> float:
    """Euclid's algorithm on doubles, with the step measured afresh on a whole gap each time."""
    ordered = np.sort(gaps)
    step = ordered[0]
    while step >= finest:
        multiples = np.rint(ordered / step)
        left = np.abs(ordered - multiples * step)
        uneven = np.flatnonzero(left > noise * (1 + ordered / ordered[0]))
        if not len(uneven):
            return ordered.sum() / multiples.sum()
        first, second = step, left[uneven[0]]
        while second > finest / 2:
            first, second = second, abs(first - np.rint(first / second) * second)
        if first >= step:
            break
        step = ordered[0] / np.rint(ordered[0] / first)
    return 0.0


def _near_grid(points: np.ndarray, step: float) -> float:
    """Refine a guess on ever longer gaps, and keep it if luck cannot explain how well it fits."""
    gaps = np.diff(points)
    reach = 1.55 * gaps.min()
    while True:
        short = gaps[gaps <= reach]
        step = short.sum() / np.maximum(np.rint(short / step), 1).sum()
        if len(short) == len(gaps):
            break
        reach *= 1.5
    places = np.append(0, np.cumsum(np.rint(gaps / step)))
    places -= places.mean()
    centred = points - points.mean()
    step = places @ centred / (places @ places)
    wobble = np.ptp(centred / step - places) / 2
    # As many grids were within reach as there are steps in the range; two points fit any of them.
    luck = (np.ptp(places) * len(points)) * (2 * wobble) ** (len(points) - 2) if wobble <= WOBBLE else 1.0
    return step if luck < LUCK else 0.0
