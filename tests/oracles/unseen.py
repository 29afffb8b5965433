"""The exact posterior under a Dirichlet process w, when only a few values of the population went unseen."""

import itertools

import numpy as np


def chance_all_seen(levels, concentration):
    """E prod_i w(x_i), from the base's cdf at each x_i along the last axis.

    Each value needs its own threshold under it. Draw those from the urn, smallest value first: every earlier
    threshold will do, and a fresh one does with the base's chance.
    """
    earlier = np.arange(levels.shape[-1])
    return ((concentration * np.sort(levels) + earlier) / (concentration + earlier)).prod(axis=-1)


def chance_of_pattern(seen, cells, unseen, concentration):
    """E prod w(seen) prod (1 - w(z)), for each way that `unseen` values z can lie among the cells."""
    grid = np.stack(np.meshgrid(*[cells] * unseen, indexing="ij"), axis=-1)
    fixed = np.broadcast_to(seen, (*grid.shape[:-1], len(seen)))
    return sum(
        (-1) ** sum(chosen)
        * chance_all_seen(np.append(fixed, grid[..., list(chosen)], axis=-1), concentration)
        for chosen in itertools.product([False, True], repeat=unseen)
    )
