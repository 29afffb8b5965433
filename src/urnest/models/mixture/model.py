"""The part of a mixture model that does not depend on its likelihood."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from urnest.errors import DataError
from urnest.models.mixture.problem import Problem
from urnest.models.mixture.sampler import MixtureSampler, ParametricSampler
from urnest.priors.distributions import Distribution, Gamma, Seed, check_support
from urnest.priors.parametric import SHORT_NAMES, Homogeneous, Parametric
from urnest.priors.prior import Prior, Support
from urnest.priors.urns import DirichletProcess, PolyaUrn
from urnest.results.fit import PriorInForce
from urnest.results.model import Model, Priors


def in_force(stated: Prior | None, default: Prior, note: str = "") -> PriorInForce:
    """The stated prior, or else the default."""
    return PriorInForce(default, True, note) if stated is None else PriorInForce(stated)


def urn_in_force(priors: Priors) -> PolyaUrn:
    """The urn with its base, which ``priors`` lists apart so that each can be a default."""
    bases: Any = tuple(each.prior for name, each in priors.items() if name.split()[0] == "base")
    urn: Any = priors["mixing"].prior
    return urn.with_base(bases[0] if len(bases) == 1 else bases)


@dataclass(frozen=True)
class MixtureModel(Model):
    """A model in which each unit has a latent value, drawn from the urn in the field ``mixing``.

    Its data have a dimension ``unit``, with the variable ``frequency`` along it.
    """

    latent_name: ClassVar[str]
    latent_support: ClassVar[Support]
    default_urn: ClassVar[PolyaUrn] = DirichletProcess(Gamma(1.0, 1.0))

    @property
    def urn(self) -> PolyaUrn:
        """The stated urn or the default one. Its base may be left to the data."""
        mixing = self.mixing or self.default_urn  # type: ignore[attr-defined]
        return SHORT_NAMES[mixing] if isinstance(mixing, str) and mixing in SHORT_NAMES else mixing

    def __post_init__(self) -> None:
        if not isinstance(self.urn, PolyaUrn):
            raise DataError(
                f"mixing is {self.urn!r}. Give an urn such as DirichletProcess(), "
                "or 'none', 'normal' or 'gamma'."
            )
        if getattr(self.urn, "family", None) == "gamma" and self.latent_support != "positive":
            raise DataError(f"mixing is gamma, but the {self.latent_name} can be negative. Choose 'normal'.")
        self._check_base()

    def _check_base(self) -> None:
        base = self.urn.base  # type: ignore[attr-defined]
        check_support(
            f"The base, the law of a {self.latent_name},", base, self.latent_support, learnable=True
        )

    def mixing_in_force(self, default_base: Distribution, note: str = "") -> Priors:
        """The entries "mixing" and "base" of the priors in force."""
        base = self.urn.bases[0] if self.urn.bases else None
        if isinstance(self.urn, Homogeneous) and default_base.learned:
            # What the base then describes is the one value, or the law's centre.
            centre: Any = next(iter(default_base.learned.values()))
            default_base = type(default_base)(centre.mean, centre.sd)  # type: ignore[call-arg]
        urn = PriorInForce(self.urn.with_base(None), self.urn is self.default_urn)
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
        problem, urn = self.problem(data, priors), urn_in_force(priors)
        if isinstance(urn, Parametric):
            return ParametricSampler(problem, urn, self.latent_name)
        return MixtureSampler(problem, urn, self.latent_name)
