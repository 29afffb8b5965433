"""Priors on the chance of publication, as curves over cells of the z-value."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from urnest.engine.jit import Floats
from urnest.engine.selection.curves import Curves, Slot, new_curves
from urnest.models.selection.likelihood import FAR
from urnest.priors.curves import NoSelection, PublicationBias, Steps

# The one-sided p-values at which the default curve may change. A smooth curve is a staircase on them.
LADDER = (0.975, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.025, 0.01, 0.005, 0.001)
# The chance of a jump at significance, at "marginal" significance, and at a change of sign.
_CONVENTIONS = {0.025: 0.6, 0.05: 0.2, 0.5: 0.2}


def to_z(p: Any, direction: str) -> Floats:
    """The z-value that selection acts on, for p-values that are two-sided only if the direction is."""
    return -ndtri(np.asarray(p, float) / (2 if direction == "two-sided" else 1))


def to_p(z: Any, direction: str) -> Floats:
    return np.minimum(ndtr(-np.asarray(z)) * (2 if direction == "two-sided" else 1), 1.0)


def lay_curves(prior: PublicationBias | Steps | NoSelection, direction: str) -> tuple[Curves, Floats]:
    """The prior as the sampler takes it, and the lower edge of each cell."""
    if isinstance(prior, NoSelection):
        return new_curves(1.0, [], np.arange(2.0)), np.array([-FAR])
    if isinstance(prior, Steps):
        edges = to_z(prior.cuts[::-1], direction)
        none, slots = 0.0, [Slot(), *(Slot(location=edge) for edge in edges)]
    else:
        lowest = 0.0 if direction == "two-sided" else -np.inf
        edges = to_z(LADDER, "positive")
        edges, none = edges[edges > lowest], prior.none
        # These numbers come from simulation. The floor is often low, or else strong bias could not be undone.
        slots = [Slot(mass=0.15**prior.depth, mass_power=1.6 * prior.depth)]
        slots += [Slot(chance, -ndtri(p)) for p, chance in _CONVENTIONS.items() if -ndtri(p) > lowest]
        ramp = Slot(prior.free, 1.1, 0.7, cliff=0.1, log_width=math.log(0.8), log_width_sd=0.35, mass=2.0)
        slots += [ramp, ramp._replace(chance=prior.free / 5, cliff=0.5, mass=1.0)]
    bounds = np.concatenate([[edges[0] - 0.25], edges, [edges[-1] + 0.8]])
    return new_curves(none, slots, bounds), np.append(-FAR, edges)
