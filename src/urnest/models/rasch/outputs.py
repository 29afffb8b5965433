"""What a fitted Rasch model tells."""

from __future__ import annotations

from urnest.models.mixture.fit import MixtureFit


class RaschFit(MixtureFit):
    """A fitted Rasch or partial credit model."""
