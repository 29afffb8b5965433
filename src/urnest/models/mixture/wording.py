"""Words that the mixtures' outputs share."""

from __future__ import annotations

import numpy as np

from urnest.engine.jit import Floats


def figure(value: float) -> str:
    """Three significant figures, without an exponent for ordinary sizes."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"


def estimate(draws: Floats) -> str:
    """A median with its central 95% interval."""
    median, lower, upper = map(figure, np.quantile(draws, [0.5, 0.025, 0.975]))
    return f"{median} ({lower} to {upper})"
