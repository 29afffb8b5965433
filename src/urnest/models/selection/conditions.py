"""How the selection models stand to Lee (2001)."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from urnest.errors import DataError
from urnest.models.selection.families.exponential import ExponentialSelection
from urnest.models.selection.families.lognormal import LogNormalSelection
from urnest.models.selection.families.normal import NormalSelection
from urnest.models.selection.families.poisson import PoissonSelection
from urnest.models.selection.reading import Values, check_population, stated_population
from urnest.priors.distributions import Beta, Geometric, LogNormal, Normal
from urnest.priors.urns import DirichletProcess
from urnest.theory import lee
from urnest.theory.certificate import Case, Certificate, Condition
from urnest.theory.tails import Tail, normal_tail

# Each family's lower tail under the truth. A coefficient of NaN awaits a true value.
_TAILS: dict[type, Callable[[Mapping[str, Any]], Tail]] = {
    NormalSelection: lambda truth: normal_tail(truth.get("sd", math.nan)),
    LogNormalSelection: lambda truth: normal_tail(truth.get("log_sd", math.nan)),
    ExponentialSelection: lambda truth: Tail(1),
    PoissonSelection: lambda truth: Tail(0),
}
_ROUNDING = Condition(
    "Rounding",
    "holds",
    "Rounding cannot increase a relative entropy, so the guarantee passes to the law of the rounded values.",
    "derived",
)


def certify(case: Case) -> Certificate:
    case.check_truth(case.model.parameters, ["population", "minimum", "weight"])
    tails = [tail(case.truth) for family, tail in _TAILS.items() if isinstance(case.model, family)]
    return certify_family(case, tails[0] if tails else "Write the family as a CustomSelection.")


def certify_family(case: Case, tail: Tail | str, continuity: Condition = lee.CONTINUOUS) -> Certificate:
    """The certificate of a family with this lower tail and this standing on G3."""
    model, others = case.model, case.scaling()
    prior, population, minimum = model.selection_prior, None, -math.inf
    if case.data is not None:
        values = Values.of(case.data, model.support)
        prior, population = case.priors["selection"].prior, case.data.attrs["options"]["population"]
        minimum, others = values.minimum, [_ROUNDING] * bool(values.resolution) + others
    population, minimum = case.truth.get("population", population), case.truth.get("minimum", minimum)
    check_population(population, 0, "")
    if not isinstance(minimum := -math.inf if minimum is None else minimum, Real):
        raise DataError(f"`minimum` is {minimum!r}. Give a number.")
    if isinstance(prior, DirichletProcess) and not prior.bases:
        # The default base but for its centre and scale, on which no condition depends.
        base = (LogNormal if model.log_scale else Normal)(0, LogNormal(0, 1))
        prior = prior.with_base(Geometric(Beta(1, 1)) if model.support == "count" else base)
    family = lee.Family(model.support, float(minimum), tail, continuity)
    return lee.certificate(family, prior, stated_population(population), others)
