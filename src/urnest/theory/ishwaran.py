"""The conditions of Ishwaran (1998), Theorem 3, that all mixtures share."""

import math
from collections.abc import Iterable

import numpy as np

from urnest.priors.distributions import GIG, Distribution
from urnest.priors.urns import DirichletProcess, PolyaUrn, PowerUrn, Urn
from urnest.theory.certificate import Case, Certificate, Condition, Rate
from urnest.theory.tails import STEEP, marginal_order

THEOREM = "Ishwaran (1998, Theorem 3)"
GUARANTEE = (
    "for each radius there is an r > 0 such that the posterior probability that theta lies at least that "
    "far from the truth is under exp(-r delta_n). It says nothing of the mixing distribution, of the "
    "coverage of intervals, or of any one sample size."
)
LINEAR = Rate("n", "log(n) / n", lambda n, radius: n)
ROOT = Rate("sqrt(n)", "log(n) / sqrt(n)", lambda n, radius: np.floor(np.sqrt(n)))
LOG_SQUARE = Rate("log(n)^2", "1 / log(n)", lambda n, radius: np.log(n) ** 2)

SMOOTH = Condition(
    "C1", "holds", "The log density is smooth in theta and y, and its derivatives have finite variance."
)
UNRESTRICTED = Condition(
    "C3(i)", "holds", "The test works for all latent values, so the priors' tails do not matter."
)
_TRUTH = Condition("Truth", "assumed", "The data come from this model with finitely many latent values.")
_THETA = Condition("C2(i)", "holds", "The prior on theta has a positive, continuous density everywhere.")
_BASE = Condition("C2(ii)", "holds", "The base measure has a positive, continuous density everywhere.")
_MEND_URN = "Use a DirichletProcess, or a PowerUrn with an exponent of at least 1."
_MEND_BASE = "Give the urn a base with thin tails at both ends, such as GIG(1, 0.5, 0.5) or LogNormal(0, 2)."


def certificate(
    case: Case, testing: Iterable[Condition], rate: Rate | None, smooth: Condition = SMOOTH
) -> Certificate:
    """A mixture's certificate, given its own conditions: C3, and those on its design."""
    if not isinstance(urn := case.model.urn, DirichletProcess | PowerUrn | Urn):
        reason = "The theorem is about Pólya urns that both repeat and renew values. This law is parametric."
        return Certificate(THEOREM, GUARANTEE, (Condition("Urn", "fails", reason, remedy=_MEND_URN),))
    conditions = _TRUTH, smooth, _THETA, _BASE, few_clusters(urn), *testing, *_learning(urn), *case.scaling()
    return Certificate(THEOREM, GUARANTEE, conditions, rate, "if the true mixture is finite")


def few_clusters(urn: PolyaUrn) -> Condition:
    """C2(iii): the chances a_i of a fresh draw sum to O(log n)."""
    if isinstance(urn, DirichletProcess):
        return Condition(
            "C2(iii)", "holds", "The chances of a fresh draw fall like 1/i, and sum to O(log n)."
        )
    if not isinstance(urn, PowerUrn):
        reason = (
            "The chances of a fresh draw must sum to O(log n), and no finite computation settles the order "
            f"of an arbitrary function.{_apparent_order(urn)}"
        )
        return Condition("C2(iii)", "undecided", reason, remedy=_MEND_URN)
    reason = f"The chances of a fresh draw are of order i^{-urn.exponent:.15g}, so their sum "
    if urn.exponent >= 1:
        return Condition("C2(iii)", "holds", f"{reason}is O(log n).")
    reason += f"grows like n^{1 - max(urn.exponent, 0):.3g}, faster than log n."
    return Condition("C2(iii)", "fails", reason, remedy=_MEND_URN)


def _apparent_order(urn: PolyaUrn) -> str:
    if not (isinstance(urn, Urn) and callable(urn.new)):
        return ""
    try:
        power = math.log10(urn.new(10**6) / urn.new(10**5))
    except ArithmeticError, LookupError, ValueError:  # it need be defined only as far as the data go
        return ""
    return f" From i = 100,000 to 1,000,000 they behave like i^{power:.2f}; the boundary is i^-1."


def _learning(urn: PolyaUrn) -> list[Condition]:
    fixed_base = urn.bases and not any(base.learned for base in urn.bases)
    if fixed_base and not isinstance(getattr(urn, "concentration", None), Distribution):
        return []
    reason = (
        "The paper fixes the urn. Learning its concentration or base costs the bound on the marginal density "
        "only a constant factor, and the tests do not depend on the prior."
    )
    return [Condition("Learned urn", "holds", reason, "derived")]


def thin_tails(base: Distribution) -> Condition:
    """C3(i) by Remark 2, for a test that needs each latent value to lie between n^-d and n^d."""
    order, needed = marginal_order(base), "The test needs every latent value between n^-d and n^d. "
    if order == STEEP and not base.learned:
        return Condition("C3(i)", "holds", f"{needed}Both tails of {base} are exponential (Remark 2).")
    if order == STEEP:
        reason = f"{needed}Averaged over its priors, both tails of the base are stretched exponentials."
        return Condition("C3(i)", "holds", reason, "derived")
    if order > 1:
        reason = f"{needed}Log-normal tails are too heavy for the paper's rate, but allow a slower one."
        return Condition("C3(i)", "holds", reason, "derived")
    averaged = ", averaged over its priors," * bool(base.learned)
    reason = f"{needed}{base}{averaged} has a tail that falls no faster than a power (Remark 2)."
    return Condition("C3(i)", "fails", reason, remedy=_MEND_BASE)


def tail_power(base: Distribution) -> float | None:
    """A p with both tails of the base under exp(-r t^p) beyond 1/t and t, or None if there is none."""
    if not isinstance(base, GIG) or marginal_order(base) < STEEP:
        return None
    return 0.25 if base.learned else 1.0


def blocks(urn: object) -> Condition:
    """What C3(ii)* asks of the urn, so that a consistent test can be repeated over blocks of the data."""
    if getattr(urn, "exchangeable", False):
        return Condition("Exchangeability", "holds", "Draws from a Dirichlet process are exchangeable.")
    reason = "The urn is not exchangeable, and need not be: C3(i) limits each latent value alone (Remark 3)."
    return Condition("Exchangeability", "holds", reason)
