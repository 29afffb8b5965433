"""Run chains side by side until they are precise enough.

How the work is cut up depends on the clock, but never what is drawn: one seed gives one result.
"""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from urnest.engine.jit import on_compiling

Draws = dict[str, NDArray[Any]]
_FIRST_DRAWS = 2000  # over all chains
_MOST_DRAWS = 10_000  # over all chains; a longer run is thinned
_SLICE_SECONDS = 0.1


class Chain(Protocol):
    """One Markov chain with its own generator. It must pickle, for executors in other processes."""

    budget: int  # the most sweeps to spend on reaching the stopping rule

    @property
    def stages(self) -> Sequence[int]:
        """The number of sweeps in each stage of warm-up."""

    def advance(self, draws: int, thin: int, tuning: bool) -> Draws:
        """Make ``draws * thin`` sweeps and return every ``thin``-th state, along the first axis.

        Two calls must give what one longer call would. The second axis may differ in length between
        calls, and is then padded with zeros.
        """

    def retune(self, draws: Draws) -> None:
        """End a stage of warm-up, given its draws."""


@dataclass(frozen=True)
class Outcome:
    """Draws with axes (chain, draw, ...), and how they were made."""

    draws: Draws
    warm_up: int
    thin: int


def run_chains(
    start: Callable[[Generator], Chain],
    shortfall: Callable[[Draws], float],
    *,
    seed: int,
    chains: int,
    draws: int | None,
    progress: bool | None,
    executor: Executor | None,
) -> Outcome:
    """Keep ``draws`` per chain, or else go on until ``shortfall`` is at most 1 or the budget ends.

    ``shortfall`` estimates how many times longer the run must be.
    """
    with _Crew(chains, progress, executor) as crew:
        running = [start(rng) for rng in np.random.default_rng(seed).spawn(chains)]
        warm_up, budget, thin = sum(running[0].stages), running[0].budget, 1
        length = draws or max(_FIRST_DRAWS // chains, 100)
        running, kept = crew.advance(running, length, thin, warm=True)
        while draws is None and (factor := shortfall(kept)) > 1 and length * thin < budget:
            goal = math.ceil(min(length * min(max(1.15 * factor, 1.3), 4.0), budget / thin))
            while goal * chains > _MOST_DRAWS and length > 100:
                kept = {name: values[:, (length + 1) % 2 :: 2] for name, values in kept.items()}
                length, goal, thin = (length + 1) // 2, (goal + 1) // 2, 2 * thin
            running, more = crew.advance(running, max(goal - length, 1), thin, warm=False)
            kept, length = _join([kept, more], axis=1), max(goal, length + 1)
    return Outcome(kept, warm_up, thin)


def _join(parts: list[Draws], axis: int, padded: int = 2) -> Draws:
    """Concatenate draws, padding the axis ``padded`` with zeros where its length varies."""
    joined = {}
    for name in parts[0]:
        arrays = [part[name] for part in parts]
        if arrays[0].ndim > padded and len(lengths := {array.shape[padded] for array in arrays}) > 1:
            for index, array in enumerate(arrays):
                shape = (*array.shape[:padded], max(lengths), *array.shape[padded + 1 :])
                arrays[index] = np.zeros(shape, array.dtype)
                arrays[index][tuple(map(slice, array.shape))] = array
        joined[name] = np.concatenate(arrays, axis) if len(arrays) > 1 else arrays[0]
    return joined


def _work(
    chain: Chain, draws: int, thin: int, warm: bool, report: Callable[[int], None] | None
) -> tuple[Chain, Draws]:
    """Advance one chain in slices short enough that ``report`` can show progress or stop the run."""
    sweeps_per_slice = 8

    def advance(draws: int, thin: int, tuning: bool) -> Draws:
        nonlocal sweeps_per_slice
        parts = []
        while draws:
            count, began = min(draws, max(sweeps_per_slice // thin, 1)), time.perf_counter()
            parts.append(chain.advance(count, thin, tuning))
            affordable = count * thin * _SLICE_SECONDS / (time.perf_counter() - began + 1e-6)
            sweeps_per_slice, draws = int(affordable), draws - count
            if report:
                report(count * thin)
        return _join(parts, axis=0, padded=1)

    for sweeps in chain.stages if warm else ():
        chain.retune(advance(sweeps, 1, True))
    return chain, {name: values[None] for name, values in advance(draws, thin, False).items()}


class _Crew(ExitStack):
    """The workers of one run, with their progress bar. Leaving the block stops them."""

    def __init__(self, chains: int, progress: bool | None, executor: Executor | None) -> None:
        super().__init__()
        self._stopped = threading.Event()
        self._sweeps = 0
        self._show = self.enter_context(_bar(sys.stderr.isatty() if progress is None else progress))
        if progress is not False:
            self.enter_context(on_compiling(_announce_compiling))
        cores = os.process_cpu_count() or 1
        self._executor = executor or self.enter_context(ThreadPoolExecutor(min(chains, cores)))
        self.callback(self._stopped.set)

    def _report(self, sweeps: int) -> None:
        if self._stopped.is_set():
            raise InterruptedError
        self._show(advance=sweeps)

    def advance(self, chains: list[Chain], draws: int, thin: int, warm: bool) -> tuple[list[Chain], Draws]:
        self._sweeps += len(chains) * (draws * thin + warm * sum(chains[0].stages))
        self._show(total=self._sweeps)
        report = self._report if isinstance(self._executor, ThreadPoolExecutor) else None
        futures = [self._executor.submit(_work, chain, draws, thin, warm, report) for chain in chains]
        results = [future.result() for future in futures]
        self._show(completed=self._sweeps)
        return [chain for chain, _ in results], _join([kept for _, kept in results], axis=0)


def _announce_compiling() -> None:
    print("Compiling the sampler. Built-in models do this once on each machine.", file=sys.stderr)


@contextmanager
def _bar(shown: bool) -> Iterator[Callable[..., None]]:
    if not shown:
        yield lambda **_: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Sampling", total=None)
        yield lambda **change: bar.update(task, **change)
