"""What the hazard models' simulators share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from urnest.engine.jit import Floats
from urnest.priors.distributions import Distribution


def draw_covariates(rows: int, coef: Any, covariates: Any, rng: Generator) -> tuple[pd.DataFrame, Floats]:
    """A table of covariates, standard normal unless given, and each row's x'coef."""
    if not isinstance(coef, Mapping | pd.Series):
        coef = {f"x{place + 1}": value for place, value in enumerate(np.atleast_1d(coef))}
    names = list(coef.keys())
    table = (
        pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)
        if covariates is None
        else pd.DataFrame(covariates)
    )
    return table.reset_index(drop=True), table[names].to_numpy(float) @ np.array(
        [coef[name] for name in names], float
    )


def record(times: Floats, censoring: Any, resolution: float, rng: Generator) -> tuple[Floats, Any]:
    """Times as a study would record them, rounded up, and whether each is an event."""
    limits = censoring.sample(times.shape, rng) if isinstance(censoring, Distribution) else censoring
    limits = np.inf if limits is None else np.asarray(limits, float)
    if resolution:
        # Follow-up ends at a visit, so a censored spell did last until its recorded time.
        times, limits = (np.ceil(values / resolution) * resolution for values in (times, limits))
    return np.minimum(times, limits), (times <= limits).astype(np.int8)
