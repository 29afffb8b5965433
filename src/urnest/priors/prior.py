"""What all priors share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, Self

from urnest.errors import DataError

Support = Literal["real", "positive", "unit", "count"]
_RANGES: dict[Support, tuple[float, float, str]] = {
    "real": (-math.inf, math.inf, "a finite number"),
    "positive": (0.0, math.inf, "a positive number"),
    "unit": (0.0, 1.0, "a number between 0 and 1"),
}


@dataclass(frozen=True, repr=False)
class Prior(ABC):
    """An immutable value whose ``repr`` is the Python that builds it."""

    @abstractmethod
    def widened(self, factor: float) -> Self:
        """The same prior, with about ``factor`` times the spread around the same centre."""

    def __repr__(self) -> str:
        return self._written("r")

    def __str__(self) -> str:
        """The ``repr`` with numbers cut to four figures, for reading."""
        return self._written("s")

    def _written(self, conversion: str) -> str:
        stated = ((field.name, getattr(self, field.name)) for field in fields(self))
        arguments = (f"{name}={_write(value, conversion)}" for name, value in stated if value is not None)
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _check(self, name: str, support: Support, *, learnable: bool = True) -> None:
        """Require a field to be a number in ``support``, or a prior on such numbers."""
        value = getattr(self, name)
        low, high, wanted = _RANGES[support]
        if isinstance(value, Real) and low < float(value) < high:
            object.__setattr__(self, name, float(value))
        elif not (learnable and getattr(value, "support", None) == support and not value.learned):
            if learnable:
                wanted += ", or a prior on such numbers whose own parameters are numbers"
            raise DataError(f"{type(self).__name__}: {name} is {value!r}. Give {wanted}.")


def _write(value: Any, conversion: str) -> str:
    if isinstance(value, tuple):
        parts = [_write(part, conversion) for part in value]
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    if conversion == "r" or isinstance(value, str):
        return repr(value)
    return f"{value:.4g}" if isinstance(value, float) else getattr(value, "__name__", str(value))
