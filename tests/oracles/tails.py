"""Exact posterior masses of the ratio for a few pairs, however small."""

import numpy as np
from scipy.special import logsumexp

from .partitions import enumerate_partitions

LOGS = np.linspace(-16, 6, 160)
RATES = np.exp(LOGS)


def legendre(low, high, count):
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def log_ratio_mass(model, table, low, high):
    """The unnormalised log mass of an interval of the log ratio."""
    nodes, weights = legendre(low, high, 400)
    ratio = np.exp(nodes)[:, None]
    densities = [ratio * RATES**2 * np.exp(-RATES * (a + ratio * b)) for a, b in table.values[:, :2]]
    base = model.urn.base.scipy.pdf(RATES) * RATES * np.diff(LOGS)[0]
    marginal = enumerate_partitions(densities, base, model.urn.chances(len(table)))[0]
    return logsumexp(np.log(marginal) + nodes + model.ratio.log_density(ratio[:, 0]), b=weights)
