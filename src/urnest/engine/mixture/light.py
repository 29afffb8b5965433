"""Redraw the atoms that are too light for the data to notice, together with the hyperparameters.

Light atoms are the majority. Left in place, they would pin the concentration and the base to their
present values.
"""

import math
from typing import Any

from numpy.random import Generator

from urnest.engine import laws
from urnest.engine.atoms import remove
from urnest.engine.hyperparameters import update_base, update_concentration
from urnest.engine.jit import kernel
from urnest.engine.mixture.density import draw_location, evaluate
from urnest.engine.mixture.state import SPARE, assign
from urnest.engine.vector import copy


@kernel
def move_base(sampler: Any, rng: Generator) -> None:
    """Update the base given the state's atoms."""
    atoms = sampler.state.atoms
    values = sampler.glide.location_gradient[: atoms.count[0]]
    for atom in range(atoms.count[0]):
        copy(values[atom], atoms.locations[atom])
        values[atom, 0] = sampler.frame[0] + sampler.frame[1] * values[atom, 0]
    update_base(sampler.state.hyper, values, rng)


@kernel
def _heaviest(sampler: Any) -> int:
    atoms, best = sampler.state.atoms, 0
    for atom in range(atoms.count[0]):
        best = atom if atoms.weights[atom] > atoms.weights[best] else best
    return best


@kernel
def refresh_light(sampler: Any, current: float, rng: Generator) -> float:
    """Propose hyperparameters given the heavy atoms, then light atoms from their prior.

    The heaviest atom absorbs the change in their total weight. ``current`` and the result are values of
    ``evaluate``.
    """
    atoms, hyper = sampler.state.atoms, sampler.state.hyper
    threshold = laws.log_uniform(0.1, 1.0, rng) * sampler.tuning.light
    assign(sampler.backup, sampler.state)
    freed = 0.0
    for atom in range(atoms.count[0] - 1, -1, -1):
        if atoms.weights[atom] < threshold and atoms.count[0] > 1:
            freed += atoms.weights[atom]
            remove(atoms, atom)
    heaviest = _heaviest(sampler)
    before = atoms.weights[heaviest]
    update_concentration(hyper, atoms.count[0], threshold, rng)
    move_base(sampler, rng)
    weight = threshold * math.exp(-rng.standard_exponential() / hyper.concentration[0])
    while weight > sampler.cutoff and not sampler.full[0]:
        atoms.weights[atoms.count[0]] = weight
        draw_location(sampler, atoms.locations[atoms.count[0]], rng)
        atoms.count[0] += 1
        sampler.full[0] = atoms.count[0] + SPARE > atoms.weights.size
        freed -= weight
        weight *= math.exp(-rng.standard_exponential() / hyper.concentration[0])
    atoms.weights[heaviest] = after = before + freed
    if not sampler.full[0] and min(before, after) >= threshold and _heaviest(sampler) == heaviest:
        proposed = evaluate(sampler)
        if laws.accept(proposed - current + math.log(before / after), rng):
            return proposed
    assign(sampler.state, sampler.backup)
    return evaluate(sampler)
