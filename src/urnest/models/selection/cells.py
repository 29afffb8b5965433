"""The default prior on w, laid over cells that follow the data.

The curve has one level in each cell, and the values count only by their cell. That is the likelihood of
slightly coarser data, and a non-decreasing w has non-decreasing means over the cells whatever theta is.
"""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from urnest.engine.jit import Floats
from urnest.engine.selection.curves import Curves, Slot, new_curves
from urnest.models.selection.likelihood import FAR, Intervals
from urnest.models.selection.reading import Values
from urnest.priors.curves import Ramps
from urnest.priors.distributions import LogNormal, Normal
from urnest.priors.prior import Support

_REACH = 8.0  # standard deviations of the data
_EVEN = 1.5  # cells are nearly equal within this many of the mean, and widen beyond


class Cells(NamedTuple):
    edges: Floats  # the lower end of each
    counts: Floats
    bounds: Floats  # on the scale of the curve, with finite outer ends

    def intervals(self) -> Intervals:
        used = self.counts > 0
        return Intervals(self.edges[used], np.append(self.edges[1:], FAR)[used], self.counts[used])


def lay_cells(values: Values, support: Support, *, log: bool) -> Cells:
    """Cells about a tenth of an sd wide, or finer for large samples, that never cut a rounding interval."""
    centre, spread = values.moments(log=log)
    step = 1.0 if support == "count" else values.resolution
    least = max(values.minimum, -math.inf if support == "real" else 0.0)
    least = math.ceil(least) - 0.5 if support == "count" else least
    with np.errstate(divide="ignore"):
        span = np.array([values.middles[0], values.middles[-1] + 2 * step, least])
        first, last, bottom = ((np.log(span) if log else span) - centre) / spread
    low, high = np.arcsinh(np.array([max(min(first - 1, -_REACH), bottom), max(last + 1, _REACH)]) / _EVEN)
    edges = centre + spread * _EVEN * np.sinh(np.linspace(low, high, 64 if values.size < 5000 else 128))
    edges = np.exp(edges) if log else edges
    if step:
        origin = values.upper[values.counts.argmax()] + 0.5 * (support == "count")
        edges = origin + step * np.unique(
            np.rint((np.append(edges, values.middles[0] - step) - origin) / step)
        )
    edges = edges[edges > least + 1e-6 * max(step, edges[1] - edges[0])]
    counts = np.bincount(np.searchsorted(edges, values.middles, "right"), values.counts, edges.size + 1)
    inner = np.log(edges) if log else edges
    below = centre + spread * bottom if bottom > -2 * _REACH else 2 * inner[0] - inner[1]
    bounds = np.concatenate([[below], inner, [2 * inner[-1] - inner[-2]]])
    return Cells(np.append(max(least, -FAR), edges), counts.astype(float), bounds)


def scaled(prior: Ramps, centre: float, spread: float) -> Ramps:
    """Fill in the parts of the prior that follow the data. These numbers come from simulation."""
    location = prior.location or Normal(centre - 0.4 * spread, 0.8 * spread)
    return replace(prior, location=location, width=prior.width or LogNormal(math.log(0.8 * spread), 0.4))


def ramp_curves(prior: Ramps, bounds: Floats) -> Curves:
    """Sometimes a floor, always one ramp, and now and then up to five more."""
    location, width = cast(Normal, prior.location), cast(LogNormal, prior.width)
    ramp = Slot(1.0, location.mean, location.sd, prior.cliff, width.log_mean, width.log_sd)
    return new_curves(prior.none, [Slot(0.25, mass=0.3), ramp, *[ramp._replace(chance=0.04)] * 5], bounds)
