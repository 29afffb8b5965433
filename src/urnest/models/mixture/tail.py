"""A fitted mixture's posterior mass far from a point."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats
from urnest.errors import DataError, listed
from urnest.results.diagnostics import scalars
from urnest.theory import tail_mass as windows
from urnest.theory.ladder import Terrain

if TYPE_CHECKING:
    from urnest.models.mixture.fit import MixtureFit

_ENOUGH_DRAWS = 1000
_WORK = 1.3e8  # the budget at the usual error, in rows times sweeps


def tail_mass(fit: MixtureFit, around: Any, radius: float, error: float, axes: int) -> windows.TailMass:
    """See ``MixtureFit.tail_mass``."""
    for name, value in ("radius", radius), ("error", error):
        if not (isinstance(value, Real) and 0 < value < math.inf):
            raise DataError(f"`{name}` is {value!r}. Give a positive number.")
    if not (isinstance(axes, Integral) and axes > 0):
        raise DataError(f"`axes` is {axes!r}. Give a whole number of at least 1.")
    if not fit.problem.scales.size:
        raise DataError("This fit has no parameter of interest, so no tail mass. Give it covariates.")
    rows, point = _stated_point(fit.posterior, around)
    problem, posterior = fit.problem, fit.posterior
    if fit.draw_count < _ENOUGH_DRAWS:
        options: Any = {"seed": fit.run.seed, "chains": 2, "draws": _ENOUGH_DRAWS // 2, "progress": False}
        posterior = fit.model.sample(fit.data, fit.priors, **options).posterior

    def place(thetas: Floats) -> Floats:
        return scalars(problem.report(thetas[None]))[1][rows, 0].T

    # However few the rows, a sweep takes longer with more units, which call for more atoms.
    cost = problem.rows().counts.size + 60 * math.sqrt(problem.size) + 400
    sweeps = _WORK / cost * (0.1 / error) ** 2
    terrain = Terrain(fit.model.sampler(fit.data, fit.priors), place)
    effort = windows.Effort(float(error), sweeps, int(axes))
    return windows.tail_mass(
        terrain, problem.coordinates(posterior), point, float(radius), effort, fit.generator("tail")
    )


def _stated_point(posterior: xr.Dataset, around: Any) -> tuple[list[int], Floats]:
    """The summary's rows that ``around`` names, and its value for each."""
    stated: dict[str, Any] = {}
    names = scalars(posterior)[0]
    if not isinstance(around, Mapping | pd.Series) or not len(around):
        raise DataError(f"`around` is {around!r}. Give values by name, from {listed(posterior.data_vars)}.")
    for name, value in around.items():
        if name in posterior.data_vars and posterior[name].ndim > 2:
            labels = posterior[name][posterior[name].dims[2]].values
            if not isinstance(value, Mapping | pd.Series):
                if np.size(value) not in (1, labels.size):
                    raise DataError(f"`around` has {np.size(value)} values of {name}. Give {labels.size}.")
                value = dict(zip(labels, np.broadcast_to(np.ravel(value), labels.shape), strict=True))
            stated |= {f"{name}[{label}]": part for label, part in value.items()}
        else:
            stated[name] = value
    for name, value in stated.items():
        if name not in names:
            raise DataError(f"`around` names {name!r}, which is no parameter. Choose from {listed(names)}.")
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise DataError(f"`around` has {value!r} for {name}. Give a finite number.")
    return [names.index(name) for name in stated], np.array(list(stated.values()), float)
