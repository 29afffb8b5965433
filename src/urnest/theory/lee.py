"""The conditions of Lee (2001), Theorems 1 to 3."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from urnest.priors.distributions import Distribution
from urnest.priors.population import DiscreteUniform, PowerLaw
from urnest.priors.prior import Prior, Support
from urnest.priors.urns import DirichletProcess
from urnest.theory.certificate import Certificate, Condition
from urnest.theory.tails import Tail, lower_tail

GUARANTEE = (
    "the posterior of the observed density, w f / v, gathers in every weak neighbourhood of the true one. "
    "It promises nothing for theta or w, which very different pairs can trade off, and gives no rate."
)
CONTINUOUS = Condition(
    "G3", "holds", "The density is continuous in theta, in total variation and in mean absolute log ratio."
)
_THETA = Condition("G2", "holds", "The prior on theta gives mass to every open set.")
_TRUTH = (
    Condition("C1", "assumed", "The true w is a continuous cdf: it rises from 0 to 1 without a jump."),
    Condition("C2", "assumed", "The true w is positive, and its logarithm has a mean in the population."),
    Condition("C3", "assumed", "At the lower end, the population's cdf times the true log w tends to 0."),
)
_D1 = Condition("D1", "assumed", "The smallest possible value has some chance of being observed.")
_MEND_BASE = "Give the base's spread a prior, as in Normal(0, LogNormal(0, 1))."


class Family(NamedTuple):
    """What the theorems ask about f(x | theta)."""

    support: Support
    minimum: float  # where it is cut off, or -inf
    tail: Tail | str  # the true lower tail; or else what the user must give for it to be known
    continuity: Condition = CONTINUOUS

    @property
    def start(self) -> float:
        """The lower end of the support."""
        return self.minimum if self.support == "real" else max(self.minimum, 0.0)


def certificate(family: Family, prior: Prior, population: Any, others: Iterable[Condition]) -> Certificate:
    """The certificate for a prior on w, whose base must be given, and a sampling plan."""
    counts = family.support == "count"
    if not isinstance(prior, DirichletProcess):
        return outside([not_a_process(prior), plan(population)])
    base = prior.bases[0]
    learned = base.learned or isinstance(prior.concentration, Distribution)
    reach = _full_support(family, base)
    conditions = [reach, _THETA, family.continuity, *([_D1] if counts else _TRUTH)]
    conditions += [_heavy_base(family, base)] if reach.status == "holds" and not counts else []
    theorem = f"Lee (2001, Theorem {3 if learned else 2 if counts else 1})"
    scope = "for the observed density but not for theta or w"
    return Certificate(theorem, GUARANTEE, (*conditions, plan(population), *others), scope=scope)


def outside(conditions: Iterable[Condition]) -> Certificate:
    """The certificate of a model that the paper is not about."""
    return Certificate("Lee (2001)", GUARANTEE, tuple(conditions))


def not_a_process(prior: Prior) -> Condition:
    reason = (
        f"The theorems are about a Dirichlet process, which can come near any w. {type(prior).__name__} is a "
        "family of curves with finitely many parameters, which cannot."
    )
    remedy = "Set `selection` to a DirichletProcess. That need not improve the intervals for theta."
    return Condition("Prior on w", "fails", reason, remedy=remedy)


def _full_support(family: Family, base: Distribution) -> Condition:
    """G1. A value is seen if it reaches its threshold, so mass under the support acts at its start."""
    if base.support == family.support and family.minimum == -math.inf:
        return Condition("G1", "holds", "The base measure has the same support as the values.")
    if family.support == "count":
        reaches = base.support != "positive" or family.start > 0
    else:
        reaches = base.support == "real" or (base.support == "positive" and family.start >= 0)
    if reaches:
        reason = "The base measure covers the values' support. Its mass further down gives w a floor."
        return Condition("G1", "holds", reason, "derived")
    example = "Geometric(0.2)" if family.support == "count" else "Normal(0, LogNormal(0, 1))"
    reason = f"{base} gives no mass to some of the values' support."
    return Condition("G1", "fails", reason, remedy=f"Give a base such as {example}.")


def _heavy_base(family: Family, base: Distribution) -> Condition:
    """C4: the population's mean of 1/alpha(x)^2 is finite, where alpha is the base's cdf."""
    if family.start > (-math.inf if base.support == "real" else 0.0):
        reason = "The base has mass under the lowest value, so its cdf is bounded away from 0."
        return Condition("C4", "holds", reason, "derived")
    needed = "The square of the base's cdf must have a heavier lower tail than the population. "
    tail = family.tail
    if isinstance(tail, str):
        return Condition("C4", "undecided", f"{needed}The population's is not known.", remedy=tail)
    own = lower_tail(base)
    if own.order < tail.order:
        return Condition("C4", "holds", f"{needed}Its tail is of a heavier kind.")
    if own.order > tail.order or math.isinf(own.order):
        status: Any = "fails" if own.order > tail.order else "undecided"
        reason = f"{needed}The tail of {base} is {'lighter' if status == 'fails' else 'of the same kind'}."
        return Condition(
            "C4", status, reason, remedy="Give the default base, which has a heavy tail or a floor."
        )
    if own.coefficient == 0:
        return Condition("C4", "holds", f"{needed}The prior on the base gives that a chance (Theorem 3).")
    return _same_kind(needed, own, tail)


def _same_kind(needed: str, base: Tail, family: Tail) -> Condition:
    if base.order == 2:
        bound = (
            f"a true sd under {(4 * base.coefficient) ** -0.5:.4g}, so that b^2 > 2 sd^2 for the base's sd b"
        )
        remedy = f"Widen the base. Or: {_MEND_BASE}"
    else:
        bound = f"a population whose cdf starts like x^k with k over {2 * base.coefficient:.4g}"
        remedy = "Give a Gamma base a smaller shape, or a prior on its shape."
    if math.isnan(family.coefficient):
        return Condition(
            "C4", "undecided", f"{needed}That takes {bound}.", remedy=f"State the truth. Or: {remedy}"
        )
    # The inequality is strict, and rounding must not tip a base that lies on the boundary.
    if family.coefficient > 2 * base.coefficient * (1 + 1e-12):
        return Condition("C4", "holds", f"{needed}That takes {bound}, as here.")
    return Condition("C4", "fails", f"{needed}That takes {bound}, which the truth is not.", remedy=remedy)


def plan(population: Any) -> Condition:
    """The condition on the population's size N: a number, a prior, or None for the negative binomial plan."""
    name = "Prior on N"
    if population is None:
        return Condition(name, "holds", "The negative binomial plan needs none. It equals the prior 1/N.")
    if isinstance(population, PowerLaw):
        return Condition(name, "holds", f"{population} has a polynomial tail.")
    if not isinstance(population, Prior):
        reason = (
            "With N known, the N values, each seen or not, are independent, and Schwartz's theorem applies."
        )
        return Condition(name, "holds", reason, "derived")
    shape = "is bounded" if isinstance(population, DiscreteUniform) else "falls faster than any power"
    reason = f"The theorems let N grow without limit, and ask for a polynomial tail. {population} {shape}."
    return Condition(name, "fails", reason, remedy="Give PowerLaw(2), or leave out `population`.")
