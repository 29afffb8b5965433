"""Relative entropy between mixtures of Weibull durations that share a frailty."""

import numpy as np
from scipy.special import logsumexp

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.theory.instruments import FiniteMixture, check_positive

# The trapezoid rule for the logarithm of a standard exponential.
_STEP = 0.1
_NODES = np.arange(-30, 5, _STEP)
_WEIGHTS = _STEP * np.exp(_NODES - np.exp(_NODES))

Hazard = tuple[FiniteMixture, float, list[float]]  # the frailties, the shape, and each duration's multiplier


def hazard_entropy(first: Hazard, second: Hazard) -> float:
    """The relative entropy from the first law of a unit's durations to the second."""
    for mixture, _, _ in first, second:
        check_positive(theta=mixture.theta)
        if (mixture.values <= 0).any():
            raise DataError(f"The latent values are {mixture.values}. Give positive numbers.")
    mixture, shape, multipliers = first
    grid = np.stack(np.meshgrid(*[_NODES] * len(multipliers)), axis=-1).reshape(-1, len(multipliers))
    weights = np.prod(np.meshgrid(*[_WEIGHTS] * len(multipliers)), axis=0).ravel()
    parts = []
    for frailty in mixture.values:
        log_times = (grid - np.log(frailty * np.array(multipliers))) / shape
        parts.append(weights @ (_log_density(first, log_times) - _log_density(second, log_times)))
    return float(mixture.weights @ parts)


def _log_density(hazard: Hazard, log_times: Floats) -> Floats:
    mixture, shape, multipliers = hazard
    logs = shape * log_times + np.log(np.outer(mixture.values, multipliers))[:, None]
    terms = (np.log(shape) + logs - np.exp(logs.clip(max=700))).sum(axis=-1)
    return logsumexp(terms, axis=0, b=mixture.weights[:, None])
