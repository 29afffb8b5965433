"""Any family under selection."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from urnest.engine.jit import Floats
from urnest.engine.laws import from_free
from urnest.errors import DataError
from urnest.models.custom.family import family_class, lay_fields
from urnest.models.custom.functions import (
    call,
    check_priors,
    check_truth,
    leading_arguments,
    record_class,
    written,
)
from urnest.models.custom.problem import scatter
from urnest.models.selection.families.normal import NormalSelection
from urnest.models.selection.likelihood import BoundSample, Intervals
from urnest.models.selection.model import Selection, SelectionModel
from urnest.models.selection.reading import Values
from urnest.models.selection.staircases import tails_at
from urnest.priors.distributions import Distribution, Seed
from urnest.priors.prior import Support
from urnest.results.fit import Fit, PriorInForce
from urnest.results.model import Priors
from urnest.theory.tails import Tail

_PROBES = 30
_FINEST = 16
_TOLERANCE = 0.05  # in the log likelihood


@dataclass(frozen=True)
class CustomSelection(SelectionModel):
    """Values from a family f(x | theta) that you write, of which the larger are more likely to be observed.

    Args:
        log_density: A function of numbers: a value, then each of ``theta``.
        simulator: A function of a random generator, a number of values, and each of ``theta``.
        theta: The prior on each parameter, by name, on all real numbers or on the positive ones.
        support: Of the values: "real", "positive" or "count".
        selection: The prior on w: ``Ramps()`` by default, a ``DirichletProcess`` or ``NoSelection()``.
        log_scale: Whether w is a curve in the logarithm of a positive value.
        fineness: Of the quadrature that gives the cdf. A fit raises it if the result would be affected.
        continuous: Declares whether the family meets G3 of Lee (2001).
        lower_tail: Declares the family's lower ``Tail``, or a function of ``theta`` that gives it, for C4.
    """

    log_density: Callable[..., float]
    simulator: Callable[..., Any]
    _: KW_ONLY
    theta: Mapping[str, Distribution]
    support: Support = "real"  # type: ignore[misc]
    selection: Selection = None
    log_scale: bool = False  # type: ignore[misc]
    fineness: int = 1
    continuous: bool | None = None
    lower_tail: Tail | Callable[..., Tail] | None = None

    title: ClassVar[str] = "Custom selection model"

    def __post_init__(self) -> None:
        check_priors("theta", self.theta, ("real", "positive"))
        object.__setattr__(self, "theta", dict(self.theta))
        if len(leading_arguments(self.log_density, list(self.theta))) > 1:
            raise DataError(f"`log_density` must take one value, and then {', '.join(self.theta)}.")
        if self.support not in ("real", "positive", "count") or (
            self.log_scale and self.support != "positive"
        ):
            raise DataError(
                "Set `support` to 'real', 'positive' or 'count'. Only 'positive' allows `log_scale`."
            )
        NormalSelection(selection=self.selection)  # every family allows the same priors on w

    @property
    def parameters(self) -> dict[str, Support]:  # type: ignore[override]
        return {name: prior.support for name, prior in self.theta.items()}

    @cached_property
    def _logged(self) -> Any:
        return np.array([prior.support == "positive" for prior in self.theta.values()], np.int64)

    def default_priors(self, values: Values) -> dict[str, Distribution]:
        return dict(self.theta)

    def theta_in_force(self, values: Values, *, sized: bool) -> Priors:
        return {name: PriorInForce(prior) for name, prior in self.theta.items()}

    def family(self, values: Values) -> Any:
        kind = record_class(family_class, self.log_density, len(self.theta))
        return kind(*lay_fields(values, self.support, self._logged, self.fineness))

    def bind(self, values: Values, intervals: Intervals | None = None) -> Callable[[], BoundSample]:
        return partial(self._bind, values, intervals)

    def _bind(self, values: Values, intervals: Intervals | None) -> BoundSample:
        # The record has working space, so each chain needs its own.
        return super().bind(values, intervals)()

    def tails(self, values: Values, thetas: Floats, points: Floats) -> Floats:
        """P(X >= point) along (theta, point), by panels laid around ``values``. Theta is in its own units."""
        free = np.log(thetas, where=self._logged > 0, out=np.array(thetas, float))
        return tails_at(self._bind(replace(values, minimum=-math.inf, resolution=0.0), None), free, points)

    def sample(self, data: xr.Dataset, priors: Priors | None = None, **sampling: Any) -> Fit:
        values, stated = Values.of(data, self.support), list(self.theta.values())
        free = scatter(stated, _PROBES, np.random.default_rng(0))
        self._probe(values, np.column_stack([from_free(*pair) for pair in zip(stated, free.T, strict=True)]))
        fit = super().sample(data, priors, **sampling)
        thetas = np.column_stack(
            [fit.posterior[name].values[fit.spaced_draws(_PROBES)] for name in self.theta]
        )
        self._probe(values, thetas)
        if (flaw := self._flaw(values, thetas)) is None:
            return fit
        if self.fineness >= _FINEST:
            raise DataError(flaw)
        return replace(self, fineness=4 * self.fineness).sample(
            data, priors, **sampling | {"seed": fit.run.seed}
        )

    def _probe(self, values: Values, thetas: Floats) -> None:
        """Refuse a density that is NaN at some of the values, or that finds one of them impossible."""
        density, names = self.family(values).compiled[0], list(inspect.signature(self.log_density).parameters)
        for value in _spaced(values.middles):
            logs = [call("log_density", density, names, [value, *theta]) for theta in thetas]
            for theta, found in zip(thetas, logs, strict=True):
                if not found < math.inf or max(logs) == -math.inf:
                    raise DataError(
                        f"`log_density` returned {found} at {written(names, [value, *theta])}. Correct "
                        "the value or the function, or choose priors whose support avoids this."
                    )

    def _flaw(self, values: Values, thetas: Floats) -> str | None:
        """What is wrong with the cdf at these draws, if anything."""
        points = _spaced(values.lower)
        own, finer = (
            replace(self, fineness=self.fineness * times).tails(values, thetas, points) for times in (1, 2)
        )
        family, gaps = self.family(values), values.size * (own - finer) / finer.clip(1e-200)
        binding = BoundSample(family, 1.0, -math.inf, None)
        tails_at(binding, np.log(thetas[:1], where=self._logged > 0, out=thetas[:1].copy()), points)
        if not abs(family.log_total[0]) < 1e-3:
            return (
                f"The density adds up to {np.exp(family.log_total[0]):.4g} over the {self.support} numbers, "
                f"at {written(list(self.theta), thetas[0])}. "
                "Include its normalising constant, and check `support`."
            )
        if not gaps.std(axis=0).max() < _TOLERANCE:
            return "The density is too rough to integrate. It must be continuous, on a support free of theta."
        return None

    def distribution(self, **parameters: Any) -> Any:
        return _Law(self, parameters)

    def simulate(self, population: int, *, seed: Seed = None, **options: Any) -> pd.DataFrame:  # type: ignore[override]
        """As for any family, but every parameter must be given."""
        check_truth(self.simulator, options, self.theta, ("weight", "resolution", "rounding", "minimum"))
        return super().simulate(population, seed=seed, **options)


def _spaced(ordered: Floats) -> Floats:
    return ordered[np.unique(np.linspace(0, ordered.size - 1, _PROBES).round().astype(int))]


class _Law:
    """As much of a frozen SciPy distribution as a selection model uses, also for columns of draws."""

    def __init__(self, model: CustomSelection, parameters: Mapping[str, Any]) -> None:
        self._model, self._arguments = model, [parameters[name] for name in model.theta]
        self._thetas = np.column_stack(self._arguments).astype(float)
        pilot = np.unique(self.rvs(1000, np.random.default_rng(0)))
        self._values = Values(pilot, np.ones(pilot.size), pilot, pilot, -math.inf, 0.0)

    def rvs(self, size: int, random_state: np.random.Generator) -> Floats:
        drawn = np.asarray(self._model.simulator(random_state, size, *self._thetas[0]), float)
        if drawn.shape != (size,) or not np.isfinite(drawn).all():
            raise DataError(
                f"`simulator` was asked for {size} values. It must return as many finite numbers."
            )
        return drawn

    def logpdf(self, values: Floats) -> Floats:
        return np.vectorize(self._model.family(self._values).compiled[0], [float])(values, *self._arguments)

    def sf(self, point: float) -> Any:
        tails = self._model.tails(self._values, self._thetas, np.array([point]))
        return tails.reshape(np.shape(self._arguments[0]))

    def logsf(self, point: float) -> Any:
        return np.log(self.sf(point))

    def isf(self, shares: Floats) -> Floats:
        """By bisection in the inverse sinh, which spans every scale."""
        low, high = np.full(shares.size, -240.0), np.full(shares.size, 240.0)
        for _ in range(64):
            middle = (low + high) / 2
            under = self._model.tails(self._values, self._thetas, np.sinh(middle))[0] >= shares
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return np.sinh(low).round() if self._model.support == "count" else np.sinh(low)
