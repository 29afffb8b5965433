"""The time and peak memory of each feature, with the default priors and stopping rule, once compiled."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import urnest as un
from benchmarks.features import FEATURES
from benchmarks.studies import seconds


def peak_megabytes():
    # getrusage would count the parent's peak too.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def command_seconds(*arguments):
    command = [sys.executable, "-m", "urnest", *map(str, arguments)]
    return seconds(subprocess.run, command, capture_output=True, check=True)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = pool.submit(function, *arguments).result()
    print(arguments[0], found, file=sys.stderr, flush=True)
    return found


def prepared(name, seed):
    """A function that fits the feature at a size, and returns the table, the fit and its seconds."""
    feature = FEATURES[name]

    def fit(size, **options):
        table, began = feature.generate(size, np.random.default_rng([seed, size])), time.perf_counter()
        found = feature.model.fit(table, **feature.options, **options, seed=seed, progress=False)
        return table, found, time.perf_counter() - began

    fit(feature.sizes[0], draws=10, chains=1)  # loads or compiles the kernels
    return fit


def growth(name, seed):
    fit, sizes, times = prepared(name, seed), FEATURES[name].sizes, []
    row = {"feature": name, "rows": ", ".join(f"{size:,}" for size in sizes)}
    for column, size in zip(("small", "large", "ten times"), sizes, strict=True):
        _, found, taken = fit(size)
        failed = any(problem.severity == "failure" for problem in found.problems)
        row[column] = f"{taken:.2f}" + " (not converged)" * failed
        times.append(taken)
    return row | {"growth": f"{times[2] / times[1]:.1f}", "peak MB": f"{peak_megabytes():.0f}"}


def output_seconds(fit, table, folder):
    steps = {"print": lambda: str(fit), "predict": lambda: fit.predict(table.head(100))}
    if hasattr(fit, "latent"):
        first = fit.summary().iloc[0]
        steps["latent, 100 draws"], steps["LOO"] = lambda: fit.latent(100), fit.loo
        steps["tail mass at 6 sd"] = lambda: fit.tail_mass({first.name: first["mean"]}, 6 * first["sd"])
    steps |= {
        "one plot": lambda: fit.plot().savefig(folder / "plot.png"),
        "sensitivity": lambda: fit.sensitivity(progress=False),
        "rest of the report": lambda: fit.report(folder / "fit.html"),
        "save": lambda: fit.save(folder / "fit.nc"),
        "load": lambda: un.load(folder / "fit.nc"),
    }
    return {name: seconds(step) for name, step in steps.items()}


def outputs(name, seed, size):
    fit, feature = prepared(name, seed), FEATURES[name]
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        table, found, _ = fit(feature.sizes[0] // 2, draws=250, chains=2)
        if hasattr(found, "latent"):
            first = found.summary().iloc[0]
            found.tail_mass({first.name: first["mean"]}, 4 * first["sd"], error=3)
        found.report(folder / "fit.html", sensitivity=False)  # imports and kernels are not what is timed
        table, found, taken = fit(feature.sizes[size])
        table.to_csv(folder / "table.csv", index=False)
        flags = [
            part for key, value in feature.options.items() for part in (f"--{key.replace('_', '-')}", value)
        ]
        return {
            "read the CSV file": seconds(un.read_table, folder / "table.csv"),
            "fit": taken,
            **output_seconds(found, table, folder),
            "command line, to the print-out": command_seconds(
                *feature.command.split(), folder / "table.csv", *flags, "--seed", seed
            ),
        }


def fits_table(seed):
    return pd.DataFrame([in_new_process(growth, name, seed) for name in FEATURES])


def outputs_table(seed):
    columns = {}
    for name, feature in FEATURES.items():
        if feature.command:
            both = pd.DataFrame([in_new_process(outputs, name, seed, size) for size in (0, 1)])
            columns[f"`{feature.command.split()[0]}`"] = both.map("{:.2f}".format).agg(" / ".join)
    return pd.DataFrame(columns).loc[next(iter(columns.values())).index].fillna("").reset_index(names="step")
