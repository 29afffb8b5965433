"""What a fitted Weibull model tells."""

from __future__ import annotations

from urnest.models.mixture.fit import MixtureFit


class WeibullFit(MixtureFit):
    """A fitted Weibull model."""
