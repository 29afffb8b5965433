"""What one draw of theta and the atoms says about each row."""

import numpy as np
from numpy.random import Generator

from urnest.engine.atoms import Atoms
from urnest.engine.binding import Binding
from urnest.engine.jit import Floats, Integers, entry
from urnest.engine.mixture.density import BLOCK, mix
from urnest.engine.mixture.likelihood import LIKELIHOOD, Rows, prepare
from urnest.engine.mixture.state import Mixture, new_mixture
from urnest.engine.vector import log


@entry
def _evaluate(
    rows: Mixture, theta: Floats, atoms: Atoms, founders: Integers, logs: Floats, chances: Floats
) -> None:
    prepare(rows.likelihood, theta)
    for first in range(0, logs.size, BLOCK):
        width = min(BLOCK, logs.size - first)
        mix(rows, atoms, first, width, founders)
        columns = rows.columns.reshape(-1)
        for row in range(width):
            logs[first + row] = rows.shift[row] + log(rows.mixed[row])
        for row in range(width if chances.size else 0):
            for atom in range(atoms.count[0]):
                chances[first + row, atom] = (
                    atoms.weights[atom] * columns[atom * width + row] / rows.mixed[row]
                )


@entry
def _allocate(chances: Floats, rows: Integers, rng: Generator, labels: Integers) -> None:
    for unit in range(rows.size):
        left, atom = rng.random() - chances[rows[unit], 0], 0
        while left > 0 and atom + 1 < chances.shape[1]:
            atom += 1
            left -= chances[rows[unit], atom]
        labels[unit] = atom


class RowEvaluator:
    """Evaluates a likelihood's rows at draws with up to ``capacity`` atoms."""

    def __init__(self, rows: Rows, capacity: int) -> None:
        self._binding = Binding(LIKELIHOOD, rows.likelihood)
        self._rows = new_mixture(self._binding.addresses, rows.counts, rows.scratch, capacity, BLOCK)

    def _run(self, theta: Floats, atoms: Atoms, founders: Integers, columns: int) -> tuple[Floats, Floats]:
        logs, chances = np.empty(self._rows.counts.size), np.empty((self._rows.counts.size, columns))
        _evaluate(self._rows, theta, atoms, founders, logs, chances)
        return logs, chances

    def log_likelihoods(self, theta: Floats, atoms: Atoms) -> Floats:
        """The log of each row's mixed kernel."""
        return self._run(theta, atoms, np.zeros(0, np.int64), 0)[0]

    def chances(self, theta: Floats, atoms: Atoms, founders: Integers) -> Floats:
        """The chance that a unit in each row has each atom's location, along (row, atom)."""
        return self._run(theta, atoms, founders, atoms.count[0])[1]


def allocate(chances: Floats, rows: Integers, rng: Generator) -> Integers:
    """Draw an atom for each unit, given its row."""
    labels = np.empty(rows.size, np.int64)
    _allocate(chances, rows, rng, labels)
    return labels
