"""What a set of spells cannot tell about the effects of its covariates."""

import numpy as np

from urnest.engine.jit import Floats
from urnest.models.hazard.spells import Spells
from urnest.results.problems import Problem

_FLAT = 1e-7  # in units of a covariate's range
_ROWS_A_ROUND = 500


def event_cautions(events: float, parameters: int) -> list[Problem]:
    """A caution if there are too few events for so many parameters."""
    if not events:
        message = (
            "There are no events, so the data only bound the rate from above and the priors decided every "
            "estimate. Check that the events were read as you meant."
        )
        return [Problem("no_events", "caution", message)]
    if events >= 3 + 2 * parameters:
        return []
    message = (
        f"With only {events:.0f} event{'s' * int(events > 1)}, the priors decided much of every estimate. "
        "State priors that you can defend, and see how far the answer moves with them."
    )
    return [Problem("few_events", "caution", message)]


def separated(spells: Spells) -> list[int]:
    """The covariates of a direction in which the likelihood rises for ever, if there is one.

    Along such a direction the log hazard stays put for every event that took some time, falls for the spells
    without an event, and rises for the events known only to have happened by some time.
    """
    covariates = spells.covariates
    if not covariates.shape[1]:
        return []
    low = covariates.min(axis=0)
    design = np.column_stack([(covariates - low) / (covariates.max(axis=0) - low), np.ones(len(covariates))])
    happened, lasted = spells.all_events > 0, spells.lower > spells.entry
    pinned = design[happened & ((spells.events > 0) | lasted)]
    sizes, directions = np.linalg.eigh(pinned.T @ pinned)
    free = directions[:, sizes <= 1e-12 * max(len(pinned), 1)]
    if not free.size:
        return []
    sign = np.where(happened, spells.has_gap & ~lasted, -1.0 * lasted)
    direction = free @ _rising_direction(sign[:, None] * (design @ free))
    return np.flatnonzero(np.abs(direction[:-1]) > 100 * _FLAT).tolist()


def _rising_direction(gains: Floats) -> Floats:
    """A direction that gains in some row and loses in none, or else zero. Rows join as they object."""
    from scipy.optimize import linprog  # slow to import, and ordinary data never get here

    active, total = np.zeros(len(gains), bool), gains.sum(axis=0)
    while True:
        found = linprog(-total, -gains[active], np.zeros(active.sum()), bounds=(-1, 1))
        if not found.success or -found.fun < 100 * _FLAT:
            return np.zeros(gains.shape[1])
        margins = np.where(active, 0.0, gains @ found.x)
        if margins.min() > -_FLAT:
            return found.x
        worst = np.argsort(margins)[:_ROWS_A_ROUND]
        active[worst[margins[worst] < 0]] = True
