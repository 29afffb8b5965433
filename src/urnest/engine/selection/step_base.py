"""The move of the base measure's learned parameters.

Given all the atoms they could hardly move, as the dust pins them down. So they move given the heavy atoms
alone, the dust is drawn afresh from the new base, and the likelihood has the last word.
"""

from numpy.random import Generator

from urnest.engine import laws, vector
from urnest.engine.hyperparameters import update_base
from urnest.engine.jit import Floats, kernel
from urnest.engine.selection.steps import (
    LOCATION,
    SHARE,
    THRESHOLD,
    Steps,
    copy_atoms,
    draw_location,
    place,
    refresh,
)
from urnest.engine.selection.target import Target


@kernel
def _sort(atoms: Floats, count: int) -> None:
    """Shell's sort by location, which needs no memory."""
    gap = count
    while gap > 1:
        gap = max(gap * 3 // 7, 1)
        for last in range(gap, count):
            for atom in range(last, gap - 1, -gap):
                if atoms[atom - gap, LOCATION] <= atoms[atom, LOCATION]:
                    break
                for column in range(atoms.shape[1]):
                    atoms[atom, column], atoms[atom - gap, column] = (
                        atoms[atom - gap, column],
                        atoms[atom, column],
                    )


@kernel
def move_base(steps: Steps, target: Target, least: float, rng: Generator) -> None:
    """Atoms with shares under ``least`` are the dust."""
    count, atoms, law, kept = steps.used[0], steps.atoms, steps.hyper.base[0], steps.fresh[0, :4]
    heavy = 0
    for atom in range(count):
        steps.trial[heavy, 0] = atoms[atom, THRESHOLD if law[0] == laws.GEOMETRIC else LOCATION]
        heavy += atoms[atom, SHARE] >= least
    if heavy == 0:
        return
    before = refresh(steps, target)
    vector.copy(kept, law)
    update_base(steps.hyper, steps.trial[:heavy], rng)
    copy_atoms(steps.trial, atoms, count)
    for atom in range(count):
        if atoms[atom, SHARE] < least:
            place(steps, atoms[atom], draw_location(steps, rng), atoms[atom, SHARE])
    _sort(atoms, count)
    if not laws.accept(refresh(steps, target) - before, rng):
        vector.copy(law, kept)
        copy_atoms(atoms, steps.trial, count)
        refresh(steps, target)
