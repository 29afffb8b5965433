"""What a fitted Counts model tells."""

from __future__ import annotations

from urnest.models.mixture.fit import MixtureFit


class CountsFit(MixtureFit):
    """A fitted Counts model."""
