"""One replicate: draw a truth, simulate, fit, and keep a few numbers."""

import inspect
import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.random import Generator

from urnest.errors import DataError, listed
from urnest.priors.distributions import Distribution
from urnest.results.diagnostics import scalars
from urnest.results.fit import Fit

Record = dict[str, Any]  # JSON values: n, replicate and seed; then a failure, or else the results
_RECORDING = ("resolution", "rounding", "minimum", "direction")  # mean the same to `simulate` and to `fit`
_PREDICTORS = ("covariates", "moderators")
_TAIL_ERROR = 0.5  # data sets differ by far more
_RESERVED = ("table", "seed", "progress", "executor")


@dataclass(frozen=True)
class Plan:
    """The part of a ``Study`` that decides what a replicate gives."""

    model: Any
    truth: Any
    options: dict[str, Any]
    radius: float | None
    measure: Callable[..., Mapping[str, float]] | None
    seed: int

    def check(self, size: int) -> None:
        """Refuse at once what would make every replicate fail."""
        known = {*inspect.signature(self.model.fit).parameters, "chains", "draws"} - {*_RESERVED, "sampling"}
        if unknown := self.options.keys() - known:
            raise DataError(
                f"`options` has {listed(sorted(unknown))}. Choose from {listed(sorted(known), 30)}."
            )
        if self.radius is not None and not hasattr(self.model.fit_class, "tail_mass"):
            raise DataError(
                f"The {self.model.title} has no tail mass, as it is no mixture. Leave out `radius`."
            )
        if self.radius is not None and not (isinstance(self.radius, Real) and 0 < self.radius < math.inf):
            raise DataError(f"`radius` is {self.radius!r}. Give a positive number.")
        self.simulate(size, 0)

    def _streams(self, size: int, number: int) -> list[Generator]:
        return np.random.default_rng([self.seed, size, number]).spawn(3)

    def heading(self, size: int, number: int) -> Record:
        """What names a replicate, with the seed of its fit."""
        return {"n": size, "replicate": number, "seed": int(self._streams(size, number)[2].integers(2**53))}

    def simulate(self, size: int, number: int) -> tuple[dict[str, Any], pd.DataFrame]:
        """A replicate's truth, with the defaults of ``simulate`` filled in, and its table."""
        for_truth, for_table, _ = self._streams(size, number)
        interest = {*(each.name for each in fields(self.model)), *getattr(self.model, "parameters", ())}
        stated = self.truth(for_truth) if callable(self.truth) else self.truth
        truth = {
            name: _drawn(value, for_truth) if name in interest else value for name, value in stated.items()
        }
        try:
            call = inspect.signature(self.model.simulate).bind(size, **truth, seed=for_table)
        except TypeError as error:
            raise DataError(f"`truth` does not suit the {self.model.title}'s simulate: {error}.") from None
        table = self.model.simulate(*call.args, **call.kwargs)
        call.apply_defaults()
        return {name: value for name, value in call.arguments.items() if name != "seed"} | truth, table

    def _fit_options(self, size: int, truth: Mapping[str, Any], table: pd.DataFrame) -> dict[str, Any]:
        """A simulated column is named after the option that takes it, and any others are predictors."""
        accepted = inspect.signature(self.model.fit).parameters
        found: dict[str, Any] = {name: name for name in table.columns if name in accepted}
        if others := [name for name in table.columns if name not in accepted]:
            found |= {name: others for name in _PREDICTORS if name in accepted}
        found |= {name: truth[name] for name in _RECORDING if name in truth and name in accepted}
        stands_for_size = {
            name for name, value in self.options.items() if isinstance(value, str) and value == "size"
        }
        return found | self.options | dict.fromkeys(stands_for_size, size)

    def refit(self, size: int, number: int) -> tuple[dict[str, Any], Fit]:
        """A replicate's truth and its fit."""
        truth, table = self.simulate(size, number)
        options, seed = self._fit_options(size, truth, table), self.heading(size, number)["seed"]
        # The replicates already share out the cores.
        with ThreadPoolExecutor(1) as thread:
            return truth, self.model.fit(table, **options, seed=seed, progress=False, executor=thread)

    def run(self, size: int, number: int) -> Record:
        """Everything that is kept of a replicate."""
        try:
            truth, fit = self.refit(size, number)
            point = true_point(fit, truth)
            measures = {} if self.radius is None else _tail(fit, point, self.radius)
            measures |= {
                name: float(value)
                for name, value in (self.measure(fit, truth) if self.measure else {}).items()
            }
            converged = all(problem.severity != "failure" for problem in fit.problems)
            found = {"converged": converged, "estimates": _estimates(fit, point), "measures": measures}
        except Exception as error:  # one bad data set must not end the study
            found = {"failure": f"{type(error).__name__}: {error}"}
        return self.heading(size, number) | found


def _drawn(value: Any, rng: Generator) -> Any:
    match value:
        case Distribution():
            return float(value.sample(seed=rng))
        case Mapping():
            return {name: _drawn(part, rng) for name, part in value.items()}
        case list() | tuple():
            return [_drawn(part, rng) for part in value]
    return value


def true_point(fit: Fit, truth: Mapping[str, Any]) -> xr.Dataset:
    """The truth as one draw of the posterior. What the truth does not state is NaN."""
    point = xr.full_like(fit.posterior.isel(chain=[0], draw=[0]), np.nan, float)
    for name, variable in point.data_vars.items():
        value = truth.get(str(name))
        if isinstance(value, Mapping | pd.Series):
            labels = variable[variable.dims[-1]].values.tolist()
            stated = {str(label): part for label, part in value.items()}
            value = [stated[label] for label in (labels if set(labels) <= stated.keys() else stated)]
        if value is not None and variable.size:
            values = np.array([value]) if np.isscalar(value) else np.hstack(value)
            variable.values[0, 0] = (
                values.reshape(variable.shape[2:]) if values.size == variable.size else np.nan
            )
    # A mixture may measure its parameters from an origin of its own, as difficulties from their mean.
    problem = getattr(fit, "problem", None)
    if problem is None or np.isnan(scalars(point)[1]).any():
        return point
    moved = problem.report(problem.coordinates(point))
    return point.where(np.abs(moved - point) < 1e-12, moved)


def _estimates(fit: Fit, point: xr.Dataset) -> dict[str, list[Any]]:
    (names, draws), truth = scalars(fit.posterior), scalars(point)[1]
    ranks = ((draws < truth) + 0.5 * (draws == truth)).mean(axis=(1, 2))
    # A parameter that is fixed, such as a reference item's, would count as always covered.
    varies = np.ptp(draws, axis=(1, 2)) > 0
    table = fit.summary().assign(parameter=names, truth=truth[:, 0, 0], rank=ranks)
    return table[varies].to_dict("list")  # type: ignore[return-value]


def _tail(fit: Any, point: xr.Dataset, radius: float) -> dict[str, float]:
    around = {str(name): variable.values[0, 0].tolist() for name, variable in point.data_vars.items()}
    mass, certificate = fit.tail_mass(around, radius, error=_TAIL_ERROR), fit.model.certify(fit, **around)
    delta = float(certificate.delta(float(fit.problem.size), radius)) if certificate.covered else math.nan
    return {"log_tail_mass": mass.log_probability, "tail_error": mass.error, "delta_n": delta}
