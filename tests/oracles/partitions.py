"""The posterior of a mixture of a few units, by listing every partition and integrating on grids."""

import numpy as np


def partitions(n):
    """Every partition of n rows, as each row's cluster in order of first appearance."""
    found = [[0]]
    for _ in range(n - 1):
        found = [[*labels, label] for labels in found for label in range(max(labels) + 2)]
    return found


def partition_prior(labels, chances):
    """The chance that the urn yields a partition, draw by draw. `chances[i]` may be an array of cases."""
    chance = 1.0
    for row in range(1, len(labels)):
        earlier = labels[:row].count(labels[row])
        chance = chance * ((1 - chances[row]) * earlier / row if earlier else chances[row])
    return chance


def enumerate_partitions(densities, base, chances, case_weights=1.0):
    """The marginal likelihood at each theta of a grid, and the posterior mean number of clusters there.

    densities[i, t, y] is the density of unit i; base[y] or base[t, y] is the base's mass at each grid value.
    With a prior on the urn, chances[i] holds a_i for several cases, weighted by `case_weights`.
    """
    n = len(densities)
    together = {}

    def extend(members, product):
        for row in range(members[-1] + 1 if members else 0, n):
            extended = product * densities[row]
            together[(*members, row)] = extended.sum(axis=-1)
            extend((*members, row), extended)

    extend((), base)
    marginal = clusters = 0.0
    for labels in partitions(n):
        term = np.sum(case_weights * partition_prior(labels, chances))
        for cluster in range(max(labels) + 1):
            term = term * together[tuple(row for row in range(n) if labels[row] == cluster)]
        marginal, clusters = marginal + term, clusters + term * (max(labels) + 1)
    return marginal, clusters / np.maximum(marginal, 1e-300)
