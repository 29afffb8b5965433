"""The posterior that both samplers draw from.

Observations fall in groups that share a chance of selection v_j = P_j(selected | theta, w): one group
for a sample from one population, and a group for each study of a meta-analysis. The posterior is

    prior(theta) prior(w) prod_i f(x_i | theta) prod_i w(x_i) plan(v)

where the sampling plan is prod_j v_j^-n_j unless something is known about the population's size.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from urnest.engine import laws, vector
from urnest.engine.binding import NOTHING, REAL, VECTOR, Binding, Bound, Interface
from urnest.engine.jit import Floats, entry, kernel, summing

# Theta is in free coordinates: the logarithm of a positive parameter.
LIKELIHOOD = Interface()
# log_likelihood(theta) is the log of prod_i f(x_i | theta), up to a constant.
log_likelihood = LIKELIHOOD.method("log_likelihood", REAL, VECTOR)
# survival(theta, thresholds, out) sets out[k * groups + j] to P_j(X >= thresholds[k]).
survival = LIKELIHOOD.method("survival", NOTHING, VECTOR, VECTOR, VECTOR)
LEAST_SELECTED = 1e-150


class Plan(NamedTuple):
    """The factor v^(-n) if ``conditional``, times (1 - v)^missing, times exp(spline(logit v))."""

    conditional: float = 1.0
    missing: float = 0.0
    knots: Floats = np.empty(0)
    cubics: Floats = np.empty((0, 4))  # a row for each knot, highest power first


class Target(NamedTuple):
    likelihood: Bound
    priors: Floats  # (parameter, 4) laws; a normal law's last entry says that its sd is in units of theta[1]
    sizes: Floats  # of the groups
    size: float  # their sum
    plan: Plan


@dataclass(frozen=True)
class Posterior:
    """A ``Target`` as Python holds it, with a first guess at theta.

    ``bind`` binds a record with the methods of ``LIKELIHOOD``. Each chain has its own, as a record may
    hold scratch space.
    """

    bind: Callable[[], Binding]
    priors: Floats
    sizes: Floats
    plan: Plan
    guess: Floats
    factor: Floats  # a lower triangular square root of the covariance of the guess

    def target(self, binding: Binding) -> Target:
        return Target(binding.addresses, self.priors, self.sizes, float(self.sizes.sum()), self.plan)


@kernel
def log_prior(target: Target, theta: Floats) -> float:
    density = 0.0
    for index in range(theta.size):
        law = target.priors[index]
        if law[0] == laws.NORMAL and law[3] > 0:
            density -= 0.5 * ((theta[index] - law[1]) / law[2]) ** 2 * math.exp(-2 * theta[1]) + theta[1]
        else:
            density += laws.log_shape(law, theta[index])[0]
    return density


@summing
def weighted_logs(counts: Floats, values: Floats) -> float:
    result = 0.0
    for index in range(counts.size):
        result += counts[index] * vector.log(values[index])
    return result


@kernel
def mix(selected: Floats, shares: Floats, tails: Floats) -> None:
    """Each group's chance of selection, given the jumps of w and what ``survival`` gave for them."""
    groups = selected.size
    if groups == 1:
        selected[0] = vector.dot(shares, tails)
        return
    vector.fill(selected, 0.0)
    for step in range(shares.size):
        if shares[step] != 0:
            vector.add_scaled(selected, shares[step], tails[step * groups : (step + 1) * groups])


@kernel
def log_normaliser(target: Target, selected: Floats) -> float:
    """The log of prod_j v_j^-n_j."""
    for group in range(selected.size):
        if not selected[group] > LEAST_SELECTED:
            return -math.inf
    return -weighted_logs(target.sizes, selected)


@kernel
def population_term(target: Target, share: float) -> tuple[float, float]:
    """What knowledge of the population's size adds to the log of the plan, and its derivative in v."""
    plan, rest = target.plan, max(1.0 - share, 1e-16)
    value, slope = 0.0, 0.0
    if plan.missing > 0:
        value, slope = plan.missing * math.log(rest), -plan.missing / rest
    if plan.knots.size:
        logit = math.log(share / rest)
        piece = max(count_below(plan.knots, logit) - 1, 0)
        cubic, offset = plan.cubics[piece], logit - plan.knots[piece]
        value += ((cubic[0] * offset + cubic[1]) * offset + cubic[2]) * offset + cubic[3]
        slope += ((3 * cubic[0] * offset + 2 * cubic[1]) * offset + cubic[2]) / (share * rest)
    return value, slope


@kernel
def log_plan(target: Target, selected: Floats) -> float:
    value = log_normaliser(target, selected) if target.plan.conditional else 0.0
    return value + population_term(target, selected[0])[0]


@kernel
def share_selected(target: Target, selected: Floats) -> float:
    """The share of the whole population that is selected: the harmonic mean over those seen."""
    population = 0.0
    for group in range(selected.size):
        population += target.sizes[group] / selected[group]
    return min(target.size / population, 1.0)


@kernel
def count_below(ordered: Floats, value: float) -> int:
    """How many entries are less than ``value``. The search has no branch to mispredict."""
    start, length = 0, ordered.size
    while length > 1:
        half = length >> 1
        start += half * (ordered[start + half - 1] < value)
        length -= half
    return start + (ordered[start] < value)


@entry
def log_likelihoods(likelihood: Bound, thetas: Floats, out: Floats) -> None:
    for row in range(thetas.shape[0]):
        out[row] = log_likelihood(likelihood, thetas[row])


@entry
def survivals(likelihood: Bound, thetas: Floats, thresholds: Floats, out: Floats) -> None:
    """``survival`` for each row of its arguments."""
    for row in range(thetas.shape[0]):
        survival(likelihood, thetas[row], thresholds[row], out[row])


@entry
def chances(
    likelihood: Bound, thetas: Floats, thresholds: Floats, jumps: Floats, room: Floats, out: Floats
) -> None:
    """Each group's chance of selection, for each row of the arguments."""
    for row in range(thetas.shape[0]):
        survival(likelihood, thetas[row], thresholds[row], room)
        mix(out[row], jumps[row], room)
