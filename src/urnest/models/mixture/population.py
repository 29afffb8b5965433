"""Draws of the mixing distribution, as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from urnest.engine.jit import Floats, Integers


def quantile(weights: Floats, locations: Floats, levels: Any, smooth: bool) -> Floats:
    """Quantiles of atoms that are in order along the last axis. The leading axes broadcast with ``levels``.

    If ``smooth``, the atoms are the nodes of a continuous law, and each is spread over its cell.
    """
    below, levels = weights.cumsum(axis=-1), np.asarray(levels)[..., None]
    places = np.count_nonzero(below[..., :-1] < levels, axis=-1, keepdims=True)

    def chosen(values: Floats) -> Floats:
        return np.take_along_axis(np.broadcast_to(values, (*places.shape[:-1], below.shape[-1])), places, -1)

    found = chosen(locations)
    if smooth:
        beyond = (chosen(below) - levels) / np.maximum(chosen(weights), 1e-300)
        found += (0.5 - beyond.clip(0, 1)) * chosen(np.gradient(locations, axis=-1))
    return found[..., 0]


class Population(NamedTuple):
    """The atoms along (draw, atom), in order of location. Unused places have weight 0."""

    chosen: tuple[Integers, Integers]  # the chain and draw of each
    weights: Floats
    locations: Floats
    smooth: bool = False  # as for ``quantile``

    @classmethod
    def of(
        cls, chosen: Any, weights: Sequence[Floats], locations: Sequence[Floats], smooth: bool
    ) -> Population:
        """From each draw's own list of atoms."""
        shape = len(weights), max(map(len, weights))
        found = cls(chosen, np.zeros(shape), np.empty(shape), smooth)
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
        shares: Any = (self.locations <= each for each in at)
        if self.smooth:
            widths = np.maximum(np.gradient(self.locations, axis=1), 1e-12)
            shares = (((each - self.locations) / widths + 0.5).clip(0, 1) for each in at)
        return np.array([(self.weights * share).sum(axis=1) for share in shares]).clip(0, 1)

    def quantiles(self, levels: Floats) -> Floats:
        """Each draw's quantiles, for ``levels`` along (level, draw) or (level, 1)."""
        return quantile(self.weights, self.locations, levels, self.smooth)

    def pooled_quantiles(self, levels: ArrayLike) -> Floats:
        """Quantiles of a new unit's location, with the draws averaged over."""
        if self.smooth:
            return np.quantile(self.quantiles((np.arange(100)[:, None] + 0.5) / 100), np.asarray(levels))
        weights, locations = self.weights.ravel(), self.locations.ravel()
        return np.quantile(locations, np.asarray(levels), weights=weights, method="inverted_cdf")
