"""The part of a mixture model that does not depend on its likelihood."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.random import Generator

from urnest.engine.hyperparameters import learned_slots
from urnest.engine.mixture.chain import MixtureChain
from urnest.engine.runner import Draws
from urnest.errors import DataError
from urnest.models.mixture.problem import Problem
from urnest.priors.distributions import Distribution, Gamma, Seed, check_support
from urnest.priors.prior import Prior, Support
from urnest.priors.urns import DirichletProcess, PolyaUrn
from urnest.results.fit import PriorInForce
from urnest.results.model import Model, Priors

import os

DEFAULT_URN = DirichletProcess(Gamma(float(os.environ.get("CA", 1.0)), float(os.environ.get("CB", 0.5))))


def in_force(stated: Prior | None, default: Prior, note: str = "") -> PriorInForce:
    """The stated prior, or else the default."""
    return PriorInForce(default, True, note) if stated is None else PriorInForce(stated)


def urn_in_force(priors: Priors) -> PolyaUrn:
    """The urn with its base, which ``priors`` lists apart so that each can be a default."""
    bases: Any = tuple(each.prior for name, each in priors.items() if name.startswith("base"))
    urn: Any = priors["mixing"].prior
    return urn.with_base(bases[0] if len(bases) == 1 else bases)


@dataclass(frozen=True)
class MixtureModel(Model):
    """A model in which each unit has a latent value, drawn from the urn in the field ``mixing``.

    Its data have a dimension ``unit``, with the variable ``frequency`` along it.
    """

    latent_name: ClassVar[str]
    latent_support: ClassVar[Support]

    @property
    def urn(self) -> PolyaUrn:
        """The stated urn or the default one. Its base may be left to the data."""
        return self.mixing or DEFAULT_URN  # type: ignore[attr-defined]

    def __post_init__(self) -> None:
        if not isinstance(self.urn, PolyaUrn):
            raise DataError(f"mixing is {self.urn!r}. Give a DirichletProcess, a PowerUrn or an Urn.")
        self._check_base()

    def _check_base(self) -> None:
        base = self.urn.base  # type: ignore[attr-defined]
        check_support(
            f"The base, the law of a {self.latent_name},", base, self.latent_support, learnable=True
        )

    def mixing_in_force(self, default_base: Distribution, note: str = "") -> Priors:
        """The entries "mixing" and "base" of the priors in force."""
        base = self.urn.bases[0] if self.urn.bases else None
        urn = PriorInForce(self.urn.with_base(None), self.urn is DEFAULT_URN)
        return {"mixing": urn, "base": in_force(base, default_base, note)}

    def require_exchangeable(self, **options: object) -> None:
        """Refuse the options that were given, if the order of the rows matters to the urn."""
        for name, value in options.items():
            if value is not None and not self.urn.exchangeable:
                raise DataError(
                    f"Column {value!r} cannot serve as `{name}` under {self.urn}, which depends on the order "
                    f"of the rows. Leave out `{name}`, or use a DirichletProcess."
                )

    def draw_latent(self, n: int, stated: Any, usual: Distribution, seed: Seed) -> Any:
        """Latent values for ``simulate``: given outright, or drawn from a distribution or an urn."""
        rng = np.random.default_rng(seed)
        if stated is None:
            stated = self.urn if self.urn.bases else usual
        if isinstance(stated, Distribution | PolyaUrn):
            return stated.sample(n, rng)
        values = np.asarray(stated(n, rng) if callable(stated) else stated, float)
        if values.ndim and len(values) != n:
            raise DataError(f"{self.latent_name} has {len(values)} values. Give one, or one for each of {n}.")
        return values if values.ndim else np.full(n, values)

    @abstractmethod
    def problem(self, data: xr.Dataset, priors: Priors) -> Problem:
        """The likelihood of these data, with the prior on theta."""

    def sampler(self, data: xr.Dataset, priors: Priors) -> MixtureSampler:
        return MixtureSampler(self.problem(data, priors), urn_in_force(priors))


@dataclass(frozen=True)
class MixtureSampler:
    problem: Problem
    urn: PolyaUrn

    def start(self, rng: Generator) -> MixtureChain:
        return MixtureChain(self.problem, self.urn, rng)

    def posterior(self, draws: Draws) -> xr.Dataset:
        return self.problem.report(draws["theta"])

    def nuisance(self, draws: Draws) -> xr.Dataset:
        offset, stretch = self.problem.natural(draws["theta"])
        locations = draws["locations"].copy()
        locations[..., 0] = offset[..., None] + stretch[..., None] * locations[..., 0]
        per_draw, per_atom = ("chain", "draw"), ("chain", "draw", "atom")
        found: dict[str, Any] = {"weight": (per_atom, draws["weights"])}
        found["location"] = (
            (per_atom, locations[..., 0]) if locations.shape[-1] == 1 else ((*per_atom, "entry"), locations)
        )
        if not self.urn.exchangeable:
            found["founder"] = per_atom, draws["founders"]
        if isinstance(getattr(self.urn, "concentration", None), Distribution):
            found["concentration"] = per_draw, draws["concentration"]
        for name, (axis, slot) in learned_slots(self.urn).items():
            found[name] = per_draw, draws["base"][..., axis, slot]
        return xr.Dataset(found)
