"""The likelihood of a meta-analysis under a staircase w, study by study."""

import numpy as np
from scipy import stats


def likelihood(table, means, taus, thresholds, jumps, direction="positive"):
    """Its value for each draw. ``means`` is along (draw, study), and the last two along (draw, step)."""
    product = np.ones(len(taus))
    for study, row in enumerate(table.itertuples()):
        mean, spread = means[:, [study]], np.hypot(row.se, taus)[:, None]
        product *= stats.norm.pdf(row.effect, mean, spread)[:, 0]
        if getattr(row, "exempt", False):
            continue
        high, low = (
            stats.norm.sf(thresholds * row.se, mean, spread),
            stats.norm.cdf(-thresholds * row.se, mean, spread),
        )
        z, passing = {
            "positive": (row.effect / row.se, high),
            "negative": (-row.effect / row.se, low),
            "two-sided": (abs(row.effect / row.se), np.where(thresholds > 0, high + low, 1)),
        }[direction]
        product *= (jumps * (thresholds <= z)).sum(1) / (jumps * passing).sum(1).clip(1e-200)
    return product
