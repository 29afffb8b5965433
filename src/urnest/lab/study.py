"""What a study is, and how it runs."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral, Real
from typing import Any

from numpy.random import Generator
from rich.console import Console
from rich.progress import Progress

from urnest.errors import DataError
from urnest.lab.replicate import Plan, Record
from urnest.lab.results import Results
from urnest.lab.store import Store
from urnest.lab.workers import carry_out
from urnest.results.fit import Fit
from urnest.results.model import Model
from urnest.results.writing import Target

MOST_REPLICATES = 1_000_000


@dataclass(frozen=True)
class Study:
    """Simulate from a truth and fit a model, many times at each size.

    Args:
        model: Any model, with its priors.
        truth: Arguments of the model's ``simulate``, or a function from a random generator to them. A
            distribution given for a parameter of interest is drawn from afresh for each replicate.
        sizes: The first argument of ``simulate``: the number of units, or the size of the population.
        replicates: How many data sets to fit at each size.
        options: Arguments of the model's ``fit``, such as ``draws``. The columns need no naming. The value
            "size" stands for the size simulated, as in ``{"population": "size"}``.
        radius: For a mixture, also find the posterior mass at least this far from the true parameters.
        measure: A function from a fit and its truth to further numbers by name.
        seed: With the size and the replicate's number, it fixes a replicate's data and fit.
    """

    model: Model
    truth: Mapping[str, Any] | Callable[[Generator], Mapping[str, Any]] = field(default_factory=dict)
    _: KW_ONLY
    sizes: Sequence[int] = (100, 1000)
    replicates: int = 100
    options: Mapping[str, Any] = field(default_factory=dict)
    radius: float | None = None
    measure: Callable[[Fit, Mapping[str, Any]], Mapping[str, float]] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model):
            raise DataError(f"`model` is {self.model!r}. Give a model, such as Weibull().")
        sizes: Any = [self.sizes] if isinstance(self.sizes, Real) else list(self.sizes)
        counts = [("sizes", size, 1) for size in sizes or [None]]
        for name, value, least in [*counts, ("replicates", self.replicates, 1), ("seed", self.seed, 0)]:
            _check_count(name, value, least)
        object.__setattr__(self, "sizes", tuple(sorted(set(map(int, sizes)))))
        if self.replicates * len(self.sizes) > MOST_REPLICATES:
            raise DataError(f"A study holds at most {MOST_REPLICATES:,} fits. Lower `replicates`.")

    @property
    def _plan(self) -> Plan:
        return Plan(self.model, self.truth, dict(self.options), self.radius, self.measure, self.seed)

    def refit(self, n: int, replicate: int) -> Fit:
        """The whole fit behind one row of the results, or the error that it raised."""
        return self._plan.refit(n, replicate)[1]

    def run(
        self,
        store: Target | None = None,
        *,
        executor: Any = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> Results:
        """Fit every replicate. The tables do not depend on where or in what order that happens.

        Args:
            store: A folder that gets each replicate as it ends. Running again fits only what it lacks, so
                a study can resume, or grow by more sizes or replicates.
            executor: Any ``concurrent.futures`` executor, or a Dask client. By default, local processes.
            workers: The number of local processes, by default one for each core. 1 means this process.
            progress: Whether to show a progress bar. By default, only on a terminal.
        """
        if workers is not None:
            _check_count("workers", workers, 1)
        plan = self._plan
        plan.check(self.sizes[0])
        folder = None if store is None else Store(store, plan, self.sizes[0])
        keys = [(size, number) for number in range(self.replicates) for size in self.sizes]
        records: dict[tuple[int, int], Record] = folder.finished(keys) if folder else {}
        hidden = not (sys.stderr.isatty() if progress is None else progress)
        with Progress(console=Console(stderr=True), transient=True, disable=hidden) as bar:
            task = bar.add_task("Fitting", total=len(keys), completed=len(records))

            def keep(record: Record) -> None:
                if folder:
                    folder.add(record)
                records[record["n"], record["replicate"]] = record
                bar.advance(task)

            carry_out(plan, [key for key in keys if key not in records], keep, executor, workers)
        ordered = [records[key] for key in sorted(records)]
        if all("failure" in record for record in ordered):
            raise DataError(f"Every replicate failed. The first: {ordered[0]['failure']}")
        return Results(ordered)


def _check_count(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise DataError(f"`{name}` has {value!r}. Give a whole number of at least {least}.")
