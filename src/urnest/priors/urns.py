"""Pólya urns: priors on the latent values Y_1, ..., Y_n of a mixture.

Draw i is fresh from the base measure with chance a_i, and otherwise repeats an earlier draw chosen
uniformly (Ishwaran 1998, equation 3). A base of ``None`` asks for the model's default. A tuple of
distributions is the base of a vector with independent entries.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from urnest.errors import DataError
from urnest.priors.distributions import Distribution, Seed
from urnest.priors.prior import Prior

Base = Distribution | tuple[Distribution, ...] | None


@dataclass(frozen=True, repr=False)
class PolyaUrn(Prior):
    """What the three ways of stating an urn share."""

    exchangeable: ClassVar[bool] = False

    @property
    def bases(self) -> tuple[Distribution, ...]:
        """The base measure of each entry of the latent value; empty if left to the model."""
        base = self.base  # type: ignore[attr-defined]
        return () if base is None else base if isinstance(base, tuple) else (base,)

    def with_base(self, base: Base) -> Self:
        """The same urn over another base measure."""
        return replace(self, base=base)  # type: ignore[call-arg]

    def __post_init__(self) -> None:
        if not all(isinstance(part, Distribution) for part in self.bases):
            raise DataError(f"{type(self).__name__}: give a distribution as base, such as Normal(0, 3).")

    @abstractmethod
    def _later_chances(self, earlier: NDArray[np.int64]) -> NDArray[np.float64]:
        """The chance of a fresh draw after each number of earlier draws."""

    def chances(self, n: int) -> NDArray[np.float64]:
        """a_1 = 1, a_2, ..., a_n, averaged over the concentration if that has a prior."""
        later = self._later_chances(np.arange(1, n))
        if (bad := np.flatnonzero(~((later > 0) & (later < 1)))).size:
            raise DataError(
                f"{self}: the chance that draw {bad[0] + 2} (row {bad[0] + 2}) is fresh is "
                f"{later[bad[0]]:g}. Make every chance lie strictly between 0 and 1."
            )
        return np.append(1.0, later)[:n]

    def expected_clusters(self, n: int) -> float:
        """The prior mean of the number of distinct values among ``n`` draws."""
        return float(self.chances(n).sum())

    def realize(self, seed: Seed = None) -> Self:
        """This urn with each learned parameter replaced by a draw from its prior."""
        rng = np.random.default_rng(seed)
        return self._map_base(lambda part: part.realize(rng))

    def sample(self, n: int, seed: Seed = None) -> NDArray[np.float64]:
        """One draw of Y_1, ..., Y_n from the prior."""
        if not self.bases:
            raise DataError(f"{self} has no base measure to draw from. Give one, such as base=Normal(0, 1).")
        rng = np.random.default_rng(seed)
        urn, order = self.realize(rng), np.arange(n)
        fresh = rng.random(n) < urn.chances(n)
        source = np.where(fresh, order, (rng.random(n) * order).astype(int))
        while not fresh[source].all():
            source = source[source]
        values = np.column_stack([part.sample(int(fresh.sum()), rng) for part in urn.bases]).astype(float)
        values = values[np.cumsum(fresh)[source] - 1]
        return values if len(urn.bases) > 1 else values[:, 0]

    def widened(self, factor: float) -> Self:
        return self._map_base(lambda part: part.widened(factor))

    def _map_base(self, change: Callable[[Distribution], Distribution]) -> Self:
        parts = tuple(change(part) for part in self.bases)
        return self.with_base(parts[0] if len(parts) == 1 else parts or None)


@dataclass(frozen=True, repr=False)
class DirichletProcess(PolyaUrn):
    """The exchangeable urn, a_i = concentration/(concentration + i - 1).

    The concentration is a number or a prior on positive numbers.
    """

    concentration: Any = 1.0
    base: Base = None
    exchangeable: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("concentration", "positive")

    def _later_chances(self, earlier: NDArray[np.int64]) -> NDArray[np.float64]:
        if not isinstance(self.concentration, Distribution):
            return self.concentration / (self.concentration + earlier)
        nodes, weights = np.polynomial.legendre.leggauss(96)
        values = self.concentration.scipy.ppf((nodes + 1) / 2)
        terms = (
            weight / 2 * value / (value + earlier) for value, weight in zip(values, weights, strict=True)
        )
        return sum(terms, np.zeros(earlier.size))

    def realize(self, seed: Seed = None) -> Self:
        rng = np.random.default_rng(seed)
        urn = super().realize(rng)
        if isinstance(self.concentration, Distribution):
            return replace(urn, concentration=max(self.concentration.sample(seed=rng), 1e-200))
        return urn

    def widened(self, factor: float) -> Self:
        urn = super().widened(factor)
        if isinstance(self.concentration, Distribution):
            return replace(urn, concentration=self.concentration.widened(factor))
        return urn


@dataclass(frozen=True, repr=False)
class PowerUrn(PolyaUrn):
    """The urn with a_i = scale/(scale + (i - 1)^exponent). Row order is draw order."""

    scale: float
    exponent: float
    base: Base = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("scale", "positive", learnable=False)
        self._check("exponent", "real", learnable=False)

    def _later_chances(self, earlier: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.scale / (self.scale + earlier**self.exponent)


@dataclass(frozen=True, repr=False)
class Urn(PolyaUrn):
    """The urn with a_i = new(i) for i = 2, 3, ... Row order is draw order.

    ``new`` may also be the sequence a_2, a_3, ... itself.
    """

    new: Callable[[int], float] | tuple[float, ...]
    base: Base = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.new):
            if np.ndim(self.new) != 1:
                raise DataError(f"Urn: new is {self.new!r}. Give a function of i, such as lambda i: 1 / i.")
            object.__setattr__(self, "new", tuple(map(float, self.new)))

    def __str__(self) -> str:
        first = self._later_chances(np.arange(1, 4)) if callable(self.new) else self.new[:3]
        return f"Urn(new=({', '.join(f'{chance:.4g}' for chance in first)}, ...), base={self.base})"

    def _later_chances(self, earlier: NDArray[np.int64]) -> NDArray[np.float64]:
        if callable(self.new):
            return np.array([self.new(count + 1) for count in earlier.tolist()], float)
        if len(self.new) < earlier.size:
            raise DataError(f"Urn: new lists {len(self.new)} chances. Give {earlier.size}: a_2 up to a_n.")
        return np.array(self.new[: earlier.size], float)
