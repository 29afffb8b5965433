"""The concentration and the base measure of an urn, and their updates when they are learned."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.jit import Floats, kernel
from urnest.priors.distributions import Distribution, Normal
from urnest.priors.urns import PolyaUrn

_EULER = 0.5772156649015329
_STEPS = 6


class Hyperparameters(NamedTuple):
    """Current values, and the laws that are their priors. A value that is known has a FIXED prior."""

    concentration: Floats  # one number
    concentration_prior: Floats
    base: Floats  # (dimension, 4): the current law of each entry of a location
    base_priors: Floats  # (dimension, 4, 4): the prior on each entry of `base`


def start_hyperparameters(urn: PolyaUrn, rng: Generator) -> Hyperparameters:
    """Encode an urn, with learned values scattered around their priors' modes."""

    def start(prior: Distribution | float) -> float:
        if not isinstance(prior, Distribution):
            return prior
        mode, width = laws.peak(laws.encode(prior))
        return laws.from_free(prior, mode + min(width, 1.0) * rng.uniform(-0.5, 0.5))

    base, priors = np.zeros((len(urn.bases), 4)), np.zeros((len(urn.bases), 4, 4))
    for axis, part in enumerate(urn.bases):
        base[axis, 0], names = laws.KINDS[type(part)]
        if isinstance(part, Normal) and (joint := part.mean_sd):
            # The last entry marks a prior whose sd is a multiple of the base's own.
            priors[axis, 1] = laws.NORMAL, joint.mean, joint.count**-0.5, 1.0
            priors[axis, 2] = laws.ROOT_INVERSE_GAMMA, joint.shape, joint.rate, 0.0
            base[axis, 1:3] = joint.mean, math.sqrt(joint.rate / joint.shape)
            continue
        for slot, name in enumerate(names, 1):
            priors[axis, slot] = laws.encode(getattr(part, name))
            base[axis, slot] = start(getattr(part, name))
    concentration = getattr(urn, "concentration", 1.0)
    return Hyperparameters(np.array([start(concentration)]), laws.encode(concentration), base, priors)


def learned_slots(urn: PolyaUrn) -> dict[str, tuple[int, int]]:
    """The name of each learned parameter of the base, with its place in ``Hyperparameters.base``."""
    slots = {}
    for axis, part in enumerate(urn.bases):
        suffix = f"_{axis}" if len(urn.bases) > 1 else ""
        for slot, name in enumerate(laws.KINDS[type(part)][1], 1):
            if name in part.learned or "mean_sd" in part.learned:
                slots[f"base_{name}{suffix}"] = axis, slot
    return slots


@kernel
def update_concentration(hyper: Hyperparameters, count: int, cutoff: float, rng: Generator) -> None:
    """Move the concentration A, given that ``count`` shares exceed ``cutoff``. The update is reversible.

    The shares are a Poisson process of intensity A dw/w, conditioned to sum to 1. By Dickman's density
    for that sum, they give A the likelihood A^count Gamma(A) exp(A (Euler's constant + log cutoff)).
    """
    # The expected mass under the cutoff is A cutoff, and the formula fails once that passes 1.
    if hyper.concentration_prior[0] == laws.FIXED or hyper.concentration[0] * cutoff >= 1:
        return
    free, current = math.log(hyper.concentration[0]), -math.inf
    for step in range(_STEPS + 1):
        proposal = free + min(step, 1) * 2.0 * rng.standard_normal() / math.sqrt(count)
        value = math.exp(proposal)
        density = count * proposal + math.lgamma(value) + value * (_EULER + math.log(cutoff))
        density += laws.log_shape(hyper.concentration_prior, proposal)[0]
        if step == 0 or (value * cutoff < 1 and laws.accept(density - current, rng)):
            free, current = proposal, density
    hyper.concentration[0] = math.exp(free)


@kernel
def base_prior(law: Floats, priors: Floats) -> float:
    """The log prior density of the free coordinates of a base's learned parameters."""
    density = 0.0
    for slot in range(1, 4):
        prior, value = priors[slot], law[slot]
        if prior[0] == laws.FIXED:
            continue
        if prior[0] == laws.NORMAL and prior[3] > 0:
            density -= 0.5 * ((value - prior[1]) / (prior[2] * law[2])) ** 2 + math.log(law[2])
        else:
            density += laws.log_shape(prior, _to_free(law[0], slot, value))[0]
    return density


@kernel
def _is_real(kind: float, slot: int) -> bool:
    return slot == 1 and (kind == laws.NORMAL or kind == laws.INVERSE_GAUSSIAN)


@kernel
def _to_free(kind: float, slot: int, value: float) -> float:
    if kind == laws.GEOMETRIC:
        return math.log(value / (1 - value))
    return value if _is_real(kind, slot) else math.log(value)


@kernel
def _base_density(law: Floats, priors: Floats, locations: Floats, axis: int) -> float:
    density = base_prior(law, priors) + locations.shape[0] * laws.log_constant(law)
    for atom in range(locations.shape[0]):
        density += laws.log_shape(law, locations[atom, axis])[0]
    return density


@kernel
def update_base(hyper: Hyperparameters, locations: Floats, rng: Generator) -> None:
    """Move the base's learned parameters, given (atom, dimension) draws from it. The update is reversible."""
    for axis in range(hyper.base.shape[0]):
        law, priors = hyper.base[axis], hyper.base_priors[axis]
        if priors[1, 0] == priors[2, 0] == priors[3, 0] == laws.FIXED:
            continue
        current = _base_density(law, priors, locations, axis)
        for _ in range(2 * _STEPS):
            slot = 1 + laws.pick(3, rng)
            if priors[slot, 0] == laws.FIXED:
                continue
            before = law[slot]
            jump = laws.log_uniform(0.7, 3.0, rng) * rng.standard_normal() / math.sqrt(locations.shape[0])
            if law[0] == laws.GEOMETRIC:
                law[slot] = 1 / (1 + (1 - before) / before * math.exp(-jump))
            elif _is_real(law[0], slot):
                law[slot] += jump * (law[2] if law[0] == laws.NORMAL else 1.0)
            else:
                law[slot] *= math.exp(jump)
            proposed = _base_density(law, priors, locations, axis)
            if laws.accept(proposed - current, rng):
                current = proposed
            else:
                law[slot] = before
