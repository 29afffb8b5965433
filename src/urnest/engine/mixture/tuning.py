"""How a stage of warm-up sets the scales and the effort of the moves. Steps adapt inside the kernels."""

import math

import numpy as np

from urnest.engine.jit import Floats
from urnest.engine.mixture.state import Tuning
from urnest.engine.runner import Draws
from urnest.priors.parametric import Homogeneous
from urnest.priors.prior import Prior
from urnest.priors.urns import PolyaUrn

_MANY_CELLS = 15_000  # rows times atoms


def first_tuning(scales: Floats, dimension: int, size: float, urn: PolyaUrn) -> Tuning:
    # Hyperparameters move only when the light atoms are redrawn, and further the more of them are.
    learns = isinstance(getattr(urn, "concentration", None), Prior) or any(part.learned for part in urn.bases)
    return Tuning(
        step=np.full(2, 0.5),
        leaps=np.array([6.0, 2.0]),
        ridge=True,
        updates=np.zeros(2),
        scales=scales.copy(),
        sharpness=np.ones(dimension),
        stretch=np.ones(1),
        gradient=np.zeros(scales.size),
        pair_moves=40,
        turns=0 if isinstance(urn, Homogeneous) else 8 if learns else 3,
        light=min((12 if learns else 2) / size, 0.02),
        stirring=1.0,
        striding=False,
        acceptance=0.8,
        rounds=1,
    )


def _rescaled(scales: Floats, draws: Draws, entangled: bool) -> Floats:
    """The variance of the gradient is the precision given everything else.

    Where that is nearly the precision overall, the draws' own spread cancels the noise in it. Otherwise
    changes within the noise are damped.
    """
    pulls, noise = draws["gradient"].std(axis=0), 1.5 / math.sqrt(len(draws["gradient"]))
    with np.errstate(all="ignore"):
        found = 1 / pulls if entangled else np.sqrt(draws["theta"].std(axis=0) / pulls)
        change = np.nan_to_num(np.log(found / scales), posinf=0, neginf=0).clip(-2, 2)
    damped = entangled & (np.abs(change) < 2 * noise)
    return scales * np.exp(np.where(damped, noise * change, change))


def retuned(tuning: Tuning, draws: Draws, slow: int, rows: tuple[int, int], entangled: bool) -> Tuning:
    """``slow`` counts the slow entries of theta, and ``rows`` the working rows and the exact ones."""
    scales = _rescaled(tuning.scales, draws, entangled)
    atoms = np.count_nonzero(draws["weights"]) / len(draws["weights"])
    cells = rows[0] * atoms
    striding = bool(not entangled and tuning.turns and rows[0] == rows[1] and cells > _MANY_CELLS)

    # A trajectory should cross the widest entry of theta, which may be several of its scales wide.
    widths = (draws["theta"].std(axis=0) / scales)[: scales.size - slow]
    width = np.quantile(widths, 0.9, method="higher") if widths.size else 1.0
    # Along a ridge a short stage understates the width. Beside slow entries, the fast ones lie on one.
    ridge = entangled and (width > 1.3 or 0 < slow < scales.size)
    length = max(3.5 * width, 6.0) if ridge else 1.7 * max(width, 1.25)
    leaps = np.clip(np.array([length, 1.6]) / tuning.step, 2, (24 if entangled else 12, 8))
    # How many rounds cost as much as a pass over all the rows. Past a few, each further one gains less.
    rounds = rows[1] / rows[0] / (leaps[0] / 2 + 5)
    return tuning._replace(
        scales=scales,
        leaps=leaps,
        ridge=bool(ridge),
        updates=np.minimum(tuning.updates, 10),
        pair_moves=int((6 * atoms + 40) / max(tuning.turns, 1)),
        stirring=1.0 if entangled else 0.08 if striding and cells > 10 * _MANY_CELLS else 0.13,
        striding=striding,
        acceptance=0.8 if entangled else 0.9,
        rounds=round(np.clip(min(rounds, 2.5 * math.sqrt(rounds)), 1, 40)) if entangled else 1,
    )
