"""What a fit needs from a model, and the one path from checked data to a fit."""

from abc import ABC, abstractmethod
from concurrent.futures import Executor
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from typing import Any, ClassVar, Protocol, TypedDict

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine.runner import Chain, Draws, run_chains
from urnest.errors import DataError
from urnest.results.diagnostics import diagnose, shortfall
from urnest.results.fit import Fit, PriorInForce, Run
from urnest.theory.certificate import Case, Certificate, undeclared

Priors = dict[str, PriorInForce]


class Sampling(TypedDict, total=False):
    """The options that every ``fit`` takes; ``Model.sample`` describes them."""

    seed: int | None
    chains: int
    draws: int | None
    progress: bool | None
    executor: Executor | None


class Sampler(Protocol):
    """A model's posterior for one data set, ready to be sampled."""

    def start(self, rng: Generator) -> Chain:
        """A new chain, from a dispersed starting point."""

    def posterior(self, draws: Draws) -> xr.Dataset:
        """The reported quantities, with dims (chain, draw) and at most one more. The run waits for these."""

    def nuisance(self, draws: Draws) -> xr.Dataset:
        """Whatever else the fit's outputs need from the draws."""


@dataclass(frozen=True)
class Model(ABC):
    """An immutable choice of priors. A prior left as ``None`` gets a default that follows the data.

    A model's ``fit`` checks a table, puts what it read in a Dataset and calls ``sample``. The Dataset
    holds all that the fit's outputs need; its ``attrs`` are JSON values, with ``fit``'s own arguments
    under "options".
    """

    title: ClassVar[str]
    fit_class: ClassVar[type[Fit]]

    @abstractmethod
    def priors_in_force(self, data: xr.Dataset) -> Priors:
        """Every prior by name, with the defaults for these data filled in."""

    @abstractmethod
    def sampler(self, data: xr.Dataset, priors: Priors) -> Sampler:
        """The posterior under ``priors``, which may be changed copies of those in force."""

    def certify(self, fit: Fit | None = None, /, **truth: Any) -> Certificate:
        """Which consistency theorem covers these priors, and how each of its conditions stands.

        Args:
            fit: A fit of this model, whose design (censoring, rounding and so on) is then judged too.
            truth: True parameters by name, on which a condition or the rate may depend. A selection model
                also takes ``population`` and ``minimum``, as its ``fit`` does.
        """
        if not isinstance(fit, Fit | None):
            raise DataError(f"certify takes a fit, not {type(fit).__name__}. Give true values by name.")
        case = Case(self, fit.data if fit else None, fit.priors if fit else {}, truth)
        # A model's conditions are the function `certify` in its folder's conditions.py.
        for kind in type(self).__mro__:
            folder = kind.__module__.split(".")[:3]
            if folder[:2] == ["urnest", "models"] and find_spec(name := ".".join([*folder, "conditions"])):
                return import_module(name).certify(case)
        return undeclared(case)

    def sample(
        self,
        data: xr.Dataset,
        priors: Priors | None = None,
        *,
        seed: int | None = None,
        chains: int = 4,
        draws: int | None = None,
        progress: bool | None = None,
        executor: Executor | None = None,
    ) -> Fit:
        """Fit data that have been read and checked.

        Args:
            data: What ``fit`` read, as in ``Fit.data``.
            priors: Other priors than those in force.
            seed: Fixes the result. Without it a seed is drawn, and recorded in the fit.
            chains: The number of independent chains.
            draws: Draws to keep per chain. Without it, the run goes on until every reported quantity has
                an effective sample size of 1,000 and R-hat under 1.01.
            progress: Whether to show a progress bar. By default, only on a terminal.
            executor: Where to run the chains. By default, a thread for each core.
        """
        for name, value, least in ("seed", seed, 0), ("chains", chains, 1), ("draws", draws, 1):
            if value is not None and not (isinstance(value, Integral) and value >= least):
                raise DataError(f"{name} is {value!r}. Give a whole number of at least {least}.")
        seed = int(np.random.default_rng().integers(2**31) if seed is None else seed)
        priors = priors or self.priors_in_force(data)
        sampler = self.sampler(data, priors)
        diagnostics = None

        def judge(kept: Draws) -> float:
            nonlocal diagnostics
            diagnostics = diagnose(sampler.posterior(kept))
            return shortfall(diagnostics)

        outcome = run_chains(
            sampler.start, judge, seed=seed, chains=chains, draws=draws, progress=progress, executor=executor
        )
        run = Run(seed, int(chains), None if draws is None else int(draws), outcome.warm_up, outcome.thin)
        posterior, nuisance = sampler.posterior(outcome.draws), sampler.nuisance(outcome.draws)
        return self.fit_class(self, data, priors, posterior, nuisance, run, diagnostics)
