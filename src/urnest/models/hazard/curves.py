"""Survival, hazard and median of a population whose members differ in frailty.

Each takes the log cumulative hazard of a member at location 0, with the draws along the last axis.
"""

import numpy as np

from urnest.engine.jit import Floats
from urnest.models.mixture.population import Population

_LARGEST = 300.0  # the product of two such exponentials is finite
_HALVINGS = 40


def _frailties(population: Population) -> Floats:
    return np.exp(population.locations.clip(-_LARGEST, _LARGEST))


def _survivors(log_hazard: Floats, population: Population) -> tuple[Floats, Floats]:
    """The surviving weight of each atom, over a factor whose log comes second."""
    with np.errstate(divide="ignore"):
        logs = np.exp(np.minimum(log_hazard, _LARGEST))[..., None] * -_frailties(population)
        logs += np.log(population.weights)
    factor = logs.max(axis=-1)
    logs -= factor[..., None]
    return np.exp(np.maximum(logs, -_LARGEST, out=logs), out=logs), factor


def log_survival(log_hazard: Floats, population: Population) -> Floats:
    """The log of the share that survives."""
    weights, factor = _survivors(log_hazard, population)
    return factor + np.log(weights.sum(axis=-1))


def surviving_frailty(log_hazard: Floats, population: Population) -> Floats:
    """The mean frailty of the survivors, which turns a member's hazard into the population's."""
    weights, _ = _survivors(log_hazard, population)
    return (weights * _frailties(population)).sum(axis=-1) / weights.sum(axis=-1)


def halving_hazard(log_hazard: Floats, population: Population) -> Floats:
    """The log cumulative hazard that leaves half of those who survived ``log_hazard``."""
    target = log_survival(log_hazard, population) - np.log(2)
    # The answer lies between those of the frailest atom and the hardiest.
    low, high = (
        np.logaddexp(log_hazard, np.log(np.log(2)) - population.locations[:, end]) for end in (-1, 0)
    )
    for _ in range(_HALVINGS if population.weights.shape[1] > 1 else 0):
        middle = (low + high) / 2
        early = log_survival(middle, population) > target
        low, high = np.where(early, middle, low), np.where(early, high, middle)
    return (low + high) / 2
