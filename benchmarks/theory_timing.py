"""A tail mass's accuracy, its cost at n = 10,000, and a custom model's cost beside the built-in one.

    python -m benchmarks.theory_timing [accuracy] [tail] [custom]

Times are CPU seconds over all threads, after compilation.
"""

import math
import sys
import time

import numpy as np

import urnest as un
from benchmarks.studies import DOCS
from benchmarks.theory_figures import MIXTURES

PAIRS = {"first": "first", "second": "second"}


def timed(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def accuracy(seeds=range(10)):
    """Six pairs, against every partition of them."""
    sys.path.append(str(DOCS.parent / "tests"))
    from oracles.tails import log_ratio_mass

    table = un.PairedExponential().simulate(6, ratio=1.0, seed=1)
    for spread, radius, error in (0.3, 8, 0.1), (0.05, 9, 0.3):
        model = un.PairedExponential(un.LogNormal(0, spread), un.DirichletProcess(1, un.Gamma(2, 2)))
        edge, reach = math.log(1 + radius), 10 * spread
        exact = log_ratio_mass(model, table, edge, edge + reach) - log_ratio_mass(model, table, -reach, reach)
        fits = (model.fit(table, **PAIRS, seed=seed) for seed in seeds)
        masses = [fit.tail_mass({"ratio": 1}, radius, error=error) for fit in fits]
        misses, errors = np.array([(each.log_probability - exact, each.error) for each in masses]).T
        print(
            f"exact {exact:.2f}: mean miss {misses.mean():.2f}, sd {misses.std(ddof=1):.2f}, "
            f"largest {abs(misses).max():.2f}, mean stated error {errors.mean():.2f}",
            flush=True,
        )


def tail():
    cases = {
        "Rasch": ({}, "difficulty", 1.2),
        "Weibull": ({"time": "time"}, "shape", 0.5),
        "Pairs": (PAIRS, "ratio", 1.7),
    }
    for name, (columns, parameter, radius) in cases.items():
        example = MIXTURES[name]
        model, around = example.model(), {parameter: example.truth[parameter]}
        model.fit(model.simulate(50, **example.truth, seed=1), **columns, seed=1).tail_mass(
            around, 1, error=3
        )
        fit = model.fit(model.simulate(10_000, **example.truth, seed=1), **columns, seed=1)
        found, seconds = timed(fit.tail_mass, around, radius)
        print(f"{name}, radius {radius}: {found.log_probability:.1f} +- {found.error:.2f}, {seconds:.1f} s")


def pair_density(first, second, ratio, rate):
    return math.log(ratio) + 2 * math.log(rate) - rate * (first + ratio * second)


def pair_gradient(first, second, ratio, rate):
    return 1 / ratio - rate * second, 2 / rate - first - ratio * second


def custom(sizes=(100, 1000, 10_000), seeds=(1, 2, 3)):
    """Seconds to meet the stopping rule, under the same priors."""
    prior, base, urn = un.LogNormal(0, 2.5), un.LogNormal(0, 1.5), un.DirichletProcess(1)
    built_in = un.PairedExponential(prior, urn.with_base(base))
    priors = {"theta": {"ratio": prior}, "latent": {"rate": base}, "mixing": urn}
    rivals = {
        "built in": (built_in, PAIRS),
        "custom": (un.CustomMixture(pair_density, **priors), {}),
        "custom with gradient": (un.CustomMixture(pair_density, gradient=pair_gradient, **priors), {}),
    }
    for name, (model, columns) in rivals.items():
        first = timed(model.fit, built_in.simulate(20, seed=0), **columns, seed=0)[1]
        print(f"{name}: first fit {first:.1f} s")
        for size in sizes:
            tables = {seed: built_in.simulate(size, rate=un.LogNormal(0, 1), seed=seed) for seed in seeds}
            seconds = [timed(model.fit, table, **columns, seed=seed)[1] for seed, table in tables.items()]
            print(f"  n = {size}: {np.mean(seconds):.2f} s", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "tail", "custom"]:
        {"accuracy": accuracy, "tail": tail, "custom": custom}[part]()
