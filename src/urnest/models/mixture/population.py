"""Draws of the mixing distribution, as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from urnest.engine.jit import Floats, Integers


class Population(NamedTuple):
    """The atoms along (draw, atom), in order of location. Unused places have weight 0."""

    chosen: tuple[Integers, Integers]  # the chain and draw of each
    weights: Floats
    locations: Floats

    @classmethod
    def of(cls, chosen: Any, weights: Sequence[Floats], locations: Sequence[Floats]) -> Population:
        """From each draw's own list of atoms."""
        shape = len(weights), max(map(len, weights))
        found = cls(chosen, np.zeros(shape), np.empty(shape))
        for place, (shares, values) in enumerate(zip(weights, locations, strict=True)):
            order = np.argsort(values)
            found.weights[place, : order.size] = shares[order] / shares.sum()
            found.locations[place] = values[order[-1]]
            found.locations[place, : order.size] = values[order]
        return found

    @property
    def centre(self) -> Floats:
        """The mean location in each draw."""
        return (self.weights * self.locations).sum(axis=1)

    def shifted(self, offset: Floats) -> Population:
        """With a number added to the locations of each draw."""
        return self._replace(locations=self.locations + offset[:, None])

    def cdf(self, at: Floats) -> Floats:
        """The weight at or below each location, along (location, draw)."""
        return np.array([(self.weights * (self.locations <= each)).sum(axis=1) for each in at]).clip(0, 1)

    def quantiles(self, levels: Floats) -> Floats:
        """Each draw's quantiles, for ``levels`` along (level, draw) or (level, 1)."""
        places = (self.weights.cumsum(axis=1)[:, :-1] < levels[..., None]).sum(axis=-1)
        return self.locations[np.arange(len(self.locations)), places]

    def pooled_quantiles(self, levels: ArrayLike) -> Floats:
        """Quantiles of a new unit's location, with the draws averaged over."""
        weights, locations = self.weights.ravel(), self.locations.ravel()
        return np.quantile(locations, np.asarray(levels), weights=weights, method="inverted_cdf")
