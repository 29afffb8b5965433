"""A mixture chain: its storage, its growth and its tuning."""

from typing import Any

import numpy as np
from numpy.random import Generator

from urnest.engine.atoms import new_atoms
from urnest.engine.binding import Binding
from urnest.engine.hmc import new_phase
from urnest.engine.hyperparameters import start_hyperparameters
from urnest.engine.jit import Floats
from urnest.engine.mixture.compression import no_grid
from urnest.engine.mixture.density import BLOCK
from urnest.engine.mixture.likelihood import LIKELIHOOD, Problem
from urnest.engine.mixture.state import SPARE, Arrivals, Glide, Sampler, State, new_mixture
from urnest.engine.mixture.sweep import Trace, run_exchangeable, run_in_order
from urnest.engine.mixture.tuning import first_tuning, retuned
from urnest.engine.runner import Draws
from urnest.priors.parametric import Homogeneous
from urnest.priors.urns import PolyaUrn

# In the log likelihood under compression, where it goes as the sixth power of the grid's spacing.
_USUAL_ERROR = 0.06


def openings(urn: PolyaUrn, size: int) -> Floats:
    """A_i, the prior weight of a cluster whose first row is i."""
    later = urn.chances(size)[1:]
    return np.append(1.0, later * np.arange(1, size) / (1 - later))


def _copied(record: Any) -> Any:
    """What ``copy.deepcopy`` gives for nested records of arrays, at a tenth of the cost."""
    if isinstance(record, tuple):
        return tuple.__new__(type(record), map(_copied, record))
    return record.copy() if isinstance(record, np.ndarray) else record


class MixtureChain:
    """One chain for a problem under an urn, whose base must be given."""

    stages = (25, 50, 100)

    def __init__(self, problem: Problem, urn: PolyaUrn, rng: Generator) -> None:
        self.problem, self.rng, self.exchangeable = problem, rng, urn.exchangeable
        theta, locations = problem.start(rng)
        lone = isinstance(urn, Homogeneous)
        locations = locations.mean(axis=0, keepdims=True) if lone else locations
        weights = rng.dirichlet(np.full(len(locations), 5.0))
        atoms = new_atoms(weights, locations, len(locations) + (SPARE if lone else 32))
        self.state = State(theta, atoms, start_hyperparameters(urn, rng))
        self.openings = np.zeros(0) if urn.exchangeable else openings(urn, int(problem.size))
        self.founders = np.arange(0 if urn.exchangeable else atoms.weights.size)
        self.tuning = first_tuning(problem.scales, locations.shape[1], problem.size, urn)
        self.exact = problem.rows()
        self.exact_binding = Binding(LIKELIHOOD, self.exact.likelihood)
        self.fineness = 1.0
        self.budget = int(np.clip(4e8 / self.exact.counts.size, 5_000, 100_000))
        self._compress(theta + 5 * problem.scales * rng.normal(size=(8, theta.size)))

    def __getstate__(self) -> dict[str, object]:
        # Addresses mean nothing in another process.
        return vars(self) | {"_sampler": None}

    def _compress(self, thetas: Floats) -> None:
        compressed = self.problem.compress(thetas, self.fineness) if self.exchangeable else None
        self.rows, self.grid = compressed or (self.exact, no_grid())
        self.binding = Binding(LIKELIHOOD, self.rows.likelihood) if compressed else self.exact_binding
        self._sampler: Sampler | None = None

    def _assemble(self) -> Sampler:
        state, rows, exact = self.state, self.rows, self.exact
        (capacity, dimension), width = state.atoms.locations.shape, rows.counts.size
        compressed = self.grid.table.size > 0
        glide = Glide(
            phase=new_phase(state.theta.size + 2 + capacity * (dimension + 1)),
            moving=_copied(state.atoms),
            atom=np.zeros(capacity, np.int64),
            anchors=np.zeros(capacity),
            pulls=np.zeros(capacity),
            location_gradient=np.zeros((capacity, dimension)),
            theta_gradient=np.zeros(state.theta.size),
            shares=np.zeros((capacity, width)),
            nudged=np.zeros((capacity, width)),
        )
        labels = np.zeros(self.openings.size, np.int64)
        true_counts = exact.counts if compressed else np.zeros(0)
        return Sampler(
            size=float(self.problem.size),
            cutoff=self.problem.cutoff if self.exchangeable else 0.0,
            state=state,
            backup=_copied(state),
            origin=_copied(state),
            frame=np.zeros(2),
            score=np.zeros(1),
            full=np.zeros(1, np.int64),
            rows=new_mixture(self.binding.addresses, rows.counts, rows.scratch, capacity, width),
            exact=new_mixture(self.exact_binding.addresses, true_counts, exact.scratch, capacity, BLOCK),
            trial=np.zeros(width),
            grid=self.grid,
            tuning=self.tuning,
            glide=glide,
            arrivals=Arrivals(self.openings, self.founders, labels, labels.copy()),
        )

    def _grow(self) -> None:
        (count,), weights, locations = self.state.atoms
        capacity = 2 * weights.size
        self.restart(self.state._replace(atoms=new_atoms(weights[:count], locations[:count], capacity)))

    def restart(self, state: State) -> None:
        """Go on from another state, with the tuning as it is."""
        self.state, self._sampler = state, None
        self.founders = np.resize(self.founders, 0 if self.exchangeable else state.atoms.weights.size)

    def advance(self, draws: int, thin: int, tuning: bool) -> Draws:
        run = run_exchangeable if self.exchangeable else run_in_order
        while True:
            # If the atoms outgrow their storage, the same random numbers are used again with more.
            saved = _copied((self.state, self.founders, self.tuning)), self.rng.bit_generator.state
            self._sampler = self._sampler or self._assemble()
            trace = self._new_trace(draws, tuning)
            run(self._sampler, trace, thin, tuning, self.rng)
            if not self._sampler.full[0]:
                break
            (self.state, self.founders, self.tuning), self.rng.bit_generator.state = saved
            self._grow()
        used = np.count_nonzero(trace.weights.any(axis=0))
        atoms = {name: getattr(trace, name)[:, :used] for name in ("weights", "locations", "founders")}
        return trace._asdict() | atoms

    def _new_trace(self, draws: int, tuning: bool) -> Trace:
        (capacity, dimension), parameters = self.state.atoms.locations.shape, self.state.theta.size
        return Trace(
            theta=np.zeros((draws, parameters)),
            weights=np.zeros((draws, capacity - SPARE)),
            locations=np.zeros((draws, capacity - SPARE, dimension)),
            founders=np.zeros((draws, self.founders.size), np.int64),
            concentration=np.zeros(draws),
            base=np.zeros((draws, dimension, 4)),
            gradient=np.zeros((draws, parameters * tuning)),
            error=np.zeros(draws),
        )

    def retune(self, draws: Draws) -> None:
        late = {name: values[len(values) // 4 :] for name, values in draws.items()}
        if error := np.abs(late["error"]).mean():
            self.fineness *= np.clip((error / _USUAL_ERROR) ** (1 / 6), 0.87, 1.5)
        # A chain that has hardly moved must still get a grid with room to move.
        self._compress(late["theta"] + self.tuning.scales * self.rng.normal(size=late["theta"].shape))
        slow = len(self.grid.terms.covariates)
        rows = self.rows.counts.size, self.exact.counts.size
        self.tuning = retuned(self.tuning, late, slow, rows, self.problem.entangled)
