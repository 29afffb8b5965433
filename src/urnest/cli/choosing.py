"""A model from its name and its typed priors."""

from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import urnest as un
from urnest.cli.options import PRIORS, Mixing, PriorText
from urnest.cli.running import parsed
from urnest.errors import DataError

MODELS = {
    "rasch": "Rasch",
    "weibull": "Weibull",
    "paired": "PairedExponential",
    "counts": "PoissonMixture",
    "meta": "MetaAnalysis",
}
FAMILIES = {
    "normal": "NormalSelection",
    "lognormal": "LogNormalSelection",
    "exponential": "ExponentialSelection",
    "poisson": "PoissonSelection",
}
Family = Literal["normal", "lognormal", "exponential", "poisson"]


@Parameter(name="*", group=PRIORS)
@dataclass(frozen=True, kw_only=True)
class SelectionPriors:
    """The priors of the selection models.

    Args:
        mean: The prior on the mean.
        sd: The prior on the standard deviation.
        mean_sd: A joint prior on both, such as 'NormalInverseGamma(0, 1, 2, 2)'.
        log_mean: The log-normal family's prior on the mean of the logarithm.
        log_sd: Its prior on the standard deviation of the logarithm.
        rate: The exponential or Poisson family's prior on the rate.
        selection: The prior on the chance of selection, such as 'DirichletProcess(1, Normal(0, 3))'.
    """

    mean: PriorText = None
    sd: PriorText = None
    mean_sd: PriorText = None
    log_mean: PriorText = None
    log_sd: PriorText = None
    rate: PriorText = None
    selection: PriorText = None


@Parameter(name="*", group=PRIORS)
@dataclass(frozen=True, kw_only=True)
class AnyPriors(SelectionPriors):
    """The priors of every model, each of which takes its own.

    Args:
        family: The selection model's family.
        difficulty: The Rasch model's prior on each difficulty.
        shape: The Weibull model's prior on the shape.
        ratio: The pairs' prior on the ratio.
        coef: The prior on each coefficient.
        tau: A meta-analysis's prior on the sd between studies.
    """

    family: Annotated[Family | None, Parameter(group=PRIORS)] = None
    difficulty: PriorText = None
    shape: PriorText = None
    ratio: PriorText = None
    coef: PriorText = None
    tau: PriorText = None
    mixing: Mixing = None


SELECTION_DEFAULTS, DEFAULTS = SelectionPriors(), AnyPriors()


def build_model(name: str, priors: SelectionPriors, family: str | None) -> Any:
    """The model that the command ``name`` fits."""
    if name != "selection" and name not in MODELS:
        raise DataError(f"There is no model {name!r}. Choose from {', '.join([*MODELS, 'selection'])}.")
    if (name == "selection") != (family is not None):
        raise DataError(f"A selection model, and no other, takes a `family`: {', '.join(FAMILIES)}.")
    kind = getattr(un, FAMILIES[family] if family else MODELS[name])
    values = parsed(**asdict(priors) | {"family": None})
    known = [field.name for field in fields(kind)]
    for option in values:
        if option not in known:
            offered = ", ".join(f"`{each}`" for each in known if hasattr(priors, each))
            raise DataError(f"The {kind.title} has no prior `{option}`. It takes {offered}.")
    return kind(**values)
