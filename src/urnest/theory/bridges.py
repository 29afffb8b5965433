"""Join the draws from a row of overlapping windows into the mass of what the last one reaches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

from urnest.engine.jit import Floats


class Visit(NamedTuple):
    """One chain's draws in one window. The first window has no potential U."""

    backward: Floats  # the previous window's U less this one's
    forward: Floats  # the next window's U less this one's; in the last, -U in the tail and infinite outside


def bridge(forward: Floats, backward: Floats) -> tuple[float, Floats, Floats]:
    """The log ratio of two windows' masses (Bennett 1976), and the influence of each side's draws on it."""

    def gap(log_ratio: float) -> float:
        return float(expit(-log_ratio - forward).mean() - expit(log_ratio - backward).mean())

    ends = np.concatenate([-forward, backward])
    log_ratio = brentq(gap, ends.min() - 1, ends.max() + 1, maxiter=500)
    earlier, later = expit(-log_ratio - forward), expit(log_ratio - backward)
    overlap = earlier.mean() + 1e-100
    return log_ratio, earlier / overlap, -later / overlap


def reach(forward: Floats) -> tuple[float, Floats]:
    """The log ratio of the tail's mass to the last window's, and the influence of each draw on it."""
    if np.isposinf(forward).all():
        return -math.inf, np.zeros(forward.size)
    log_ratio = float(logsumexp(-forward) - math.log(forward.size))
    return log_ratio, np.exp(-forward - log_ratio)


def join(passes: Sequence[Sequence[Visit]]) -> tuple[float, float]:
    """The log mass of the tail and its standard error, from several passes that each visit every window.

    The error comes from how the passes differ: window by window, which is precise, or in their totals if that
    is more, which shows a chain that lags behind a moving window.
    """
    windows = [Visit(*map(np.concatenate, zip(*visits, strict=True))) for visits in zip(*passes, strict=True)]
    total, last = reach(windows[-1].forward)
    influences = [*(np.zeros(window.forward.size) for window in windows[:-1]), last]
    for place in range(len(windows) - 1):
        log_ratio, earlier, later = bridge(windows[place].forward, windows[place + 1].backward)
        total += log_ratio
        influences[place] += earlier
        influences[place + 1] += later

    # Each pass's part in the error of each window's mean influence.
    parts = np.empty((len(windows), len(passes)))
    for place, influence in enumerate(influences):
        starts = np.cumsum([0, *(visits[place].forward.size for visits in passes[:-1])])
        parts[place] = np.add.reduceat(influence - influence.mean(), starts) / influence.size
    shares = np.array([visits[0].forward.size for visits in passes]) / windows[0].forward.size
    variance = max((parts**2).sum(), (parts.sum(axis=0) ** 2).sum()) / (1 - (shares**2).sum())
    return total, math.sqrt(variance)
