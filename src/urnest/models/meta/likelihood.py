"""Studies with normal effects, each selected by its own z-value."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from urnest.engine import vector
from urnest.engine.binding import Binding
from urnest.engine.jit import Floats, kernel
from urnest.engine.selection.normal import upper_tail
from urnest.engine.selection.target import LIKELIHOOD

# What selection favours: a high z, a low one, or a high |z|.
SIGNS = {"positive": 1.0, "negative": -1.0, "two-sided": 0.0}


@kernel
def _predict(studies: Studies, theta: Floats) -> None:
    """Fill in each study's mean and precision."""
    means, precisions, errors = studies.means, studies.precisions, studies.errors
    between = math.exp(2 * theta[1])
    for study in range(errors.size):
        means[study], precisions[study] = theta[0], 1 / (errors[study] * errors[study] + between)
    for covariate in range(theta.size - 2):
        vector.add_scaled(means, theta[2 + covariate], studies.design[covariate])


class Studies(NamedTuple):
    """Theta is the mean, log tau and the coefficients. The first ``exposed`` studies are the groups."""

    effects: Floats
    errors: Floats
    counts: Floats
    design: Floats  # (covariate, study)
    exposed: int  # to selection; the rest are exempt
    sign: float
    means: Floats  # scratch space, like the rest
    precisions: Floats

    @kernel
    def log_likelihood(self, theta: Floats) -> float:
        _predict(self, theta)
        effects, terms, precisions = self.effects, self.means, self.precisions
        for study in range(effects.size):
            residual = effects[study] - terms[study]
            terms[study] = vector.log(precisions[study]) - residual * residual * precisions[study]
        return 0.5 * vector.dot(self.counts, terms)

    @kernel
    def survival(self, theta: Floats, thresholds: Floats, out: Floats) -> None:
        _predict(self, theta)
        groups, sign, errors = self.exposed, self.sign, self.errors
        shifts, slopes = self.means, self.precisions
        for study in range(groups):
            inverse = math.sqrt(slopes[study])
            shifts[study], slopes[study] = (sign or 1.0) * shifts[study] * inverse, errors[study] * inverse
        # One long loop over all the bars vectorises better than a short one for each.
        for step in range(thresholds.size):
            z, row = thresholds[step] if sign else max(thresholds[step], 0.0), out[step * groups :]
            for study in range(groups):
                row[study] = z * slopes[study] - shifts[study]
        if sign:
            for index in range(thresholds.size * groups):
                out[index] = upper_tail(out[index])
            return
        for step in range(thresholds.size):
            row = out[step * groups :]
            for study in range(groups):
                row[study] = upper_tail(row[study]) + upper_tail(row[study] + 2 * shifts[study])


def z_values(data: xr.Dataset) -> Floats:
    """What w is a function of, for each study."""
    z, sign = data["effect"].values / data["se"].values, SIGNS[data.attrs["options"]["direction"]]
    return sign * z if sign else np.abs(z)


def exposed(data: xr.Dataset) -> np.ndarray:
    """Which studies count and are subject to selection."""
    return (data["frequency"].values > 0) & ~data["exempt"].values


def _bound(*fields: object) -> Binding:
    return Binding(LIKELIHOOD, Studies(*fields, *np.zeros((2, np.size(fields[0])))))  # type: ignore[arg-type, call-arg]


def binder(data: xr.Dataset, design: Floats) -> partial[Binding]:
    """What binds the likelihood of these studies, whose covariates are the rows of ``design``."""
    chosen, counts = exposed(data), data["frequency"].values
    order = np.append(np.flatnonzero(chosen), np.flatnonzero(~chosen & (counts > 0)))
    columns = (data[name].values[order] for name in ("effect", "se", "frequency"))
    sign = SIGNS[data.attrs["options"]["direction"]]
    return partial(_bound, *columns, np.array(design[order].T, order="C"), int(chosen.sum()), sign)
