"""Whether a consistency theorem covers a model's priors, condition by condition."""

import html
import math
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError, listed
from urnest.priors.prior import Support

Status = Literal["holds", "fails", "assumed", "undecided"]
NOT_INCONSISTENT = "That does not make the posterior inconsistent."


class Condition(NamedTuple):
    """One condition of a theorem.

    Attributes:
        name: The paper's label, or else the feature of the model that it concerns.
        status: "holds", "fails", "undecided", or "assumed" if it is about the unknown truth.
        reason: Why, in plain words.
        source: "paper", "derived" for an argument of urnest's own, or "declared" by a custom model.
        remedy: What would mend a failure or settle a doubt.
    """

    name: str
    status: Status
    reason: str
    source: Literal["paper", "derived", "declared"] = "paper"
    remedy: str = ""


@dataclass(frozen=True)
class Rate:
    """The posterior mass beyond a radius is under exp(-r delta_n), except with the chance ``exception``."""

    delta: str
    exception: str
    function: Callable[[Any, float], Any]  # delta_n, from n and the radius

    def __str__(self) -> str:
        return f"delta_n = {self.delta}, except with probability O({self.exception})"


@dataclass(frozen=True, repr=False)
class Certificate:
    """A theorem, what it promises, and how each of its conditions stands.

    ``rate`` is None unless the theorem gives one and may apply.
    """

    theorem: str
    guarantee: str
    conditions: tuple[Condition, ...]
    rate: Rate | None = None
    scope: str = ""  # the few words that a favourable verdict must not go without

    def __post_init__(self) -> None:
        if self.covered is False:
            object.__setattr__(self, "rate", None)

    def _with(self, status: Status) -> list[Condition]:
        return [condition for condition in self.conditions if condition.status == status]

    @property
    def covered(self) -> bool | None:
        """Whether the theorem applies, granted its assumptions on the truth. None if that is undecided."""
        return False if self._with("fails") else None if self._with("undecided") else True

    @property
    def verdict(self) -> str:
        """One line."""
        if self.covered:
            derived = any(condition.source == "derived" for condition in self.conditions)
            return f"Covered by {self.theorem}{' as urnest extends it' * derived}, {self.scope}."
        names = listed(condition.name for condition in self._with("fails") or self._with("undecided"))
        if self.covered is None:
            return f"Whether {self.theorem} applies is undecided ({names})."
        return f"Not covered by {self.theorem} ({names}). {NOT_INCONSISTENT}"

    def __getitem__(self, name: str) -> Condition:
        return {condition.name: condition for condition in self.conditions}[name]

    def delta(self, n: Any, radius: float) -> Any:
        """The theorem's delta_n, for the posterior mass at least ``radius`` from the truth."""
        if self.rate is None:
            raise DataError(f"There is no rate. {self.verdict}")
        return self.rate.function(np.asarray(n, float), radius)

    def table(self) -> pd.DataFrame:
        """A row for each condition: its status, reason, source and remedy."""
        return pd.DataFrame(self.conditions).set_index("name").rename_axis("condition")

    def to_dict(self) -> dict[str, Any]:
        """The certificate as JSON values."""
        return {
            "covered": self.covered,
            "verdict": self.verdict,
            "theorem": self.theorem,
            "guarantee": self.guarantee,
            "rate": self.rate and str(self.rate),
            "conditions": [condition._asdict() for condition in self.conditions],
        }

    def __str__(self) -> str:
        def wrapped(text: str, indent: str = "") -> str:
            return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=indent)

        lines = [wrapped(self.verdict), "", wrapped(f"The theorem: {self.guarantee}")]
        lines += [wrapped(f"Rate: {self.rate}.")] if self.rate else []
        for each in self.conditions:
            lines += ["", f"{each.name}: {each.status} ({each.source})", wrapped(each.reason, "  ")]
            lines += [wrapped(f"Remedy: {each.remedy}", "  ")] if each.remedy else []
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True)
class Case:
    """What is to be certified. Without ``data``, the design is the papers': exact and complete values."""

    model: Any
    data: xr.Dataset | None
    priors: Mapping[str, Any]  # those in force; empty without data
    truth: Mapping[str, Any]

    def check_truth(self, parameters: Mapping[str, Support], others: Collection[str] = ()) -> None:
        """Refuse a true value that is not one of these parameters or ``others``, or is out of range."""
        for name, value in self.truth.items():
            if name not in parameters and name not in others:
                raise DataError(
                    f"There is no true value `{name}`. Choose from {listed([*parameters, *others])}."
                )
            if parameters.get(name) == "positive" and not (isinstance(value, Real) and 0 < value < math.inf):  # type: ignore[operator]
                raise DataError(f"`{name}` is {value!r}. Give a positive number.")

    def scaling(self) -> list[Condition]:
        """What is to be said of defaults that follow the data, whereas the papers' priors are fixed."""
        if not any(prior.default or prior.note for prior in self.priors.values()):
            return []
        reason = (
            "Default priors take a centre and a scale from the data. Those settle as n grows, which leaves "
            "the prior between constant multiples of two fixed ones."
        )
        return [Condition("Defaults", "holds", reason, "derived")]


def undeclared(case: Case) -> Certificate:
    """The certificate of a model whose folder has no conditions."""
    condition = Condition("Model", "undecided", f"The {case.model.title} declares no conditions.")
    return Certificate("a consistency theorem", "none is known for this model.", (condition,))
