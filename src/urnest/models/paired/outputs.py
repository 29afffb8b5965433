"""What a fitted Paired model tells."""

from __future__ import annotations

from urnest.models.mixture.fit import MixtureFit


class PairedFit(MixtureFit):
    """A fitted Paired model."""
