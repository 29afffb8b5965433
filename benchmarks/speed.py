"""Effective samples per CPU second, as a ratio to NumPyro's on the same data and priors.

The measure is the smallest bulk ESS among the parameters of interest. urnest is timed over the whole
call to `fit` on all threads, once compiled; the peer over its warm-up and sampling, on one core.
"""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from benchmarks.workloads import WORKLOADS
from urnest.results.diagnostics import scalars

SEEDS = 5
PEER_TRIES = {"rasch": 3}  # its chains often stick there, so its best run counts


def use_one_core():
    """JAX sizes its thread pool on import, and more threads only cost it CPU time."""
    # On one core, JAX 0.12's YNN fusions leak gigabytes on W20k. They slow W2k too.
    os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def run_peer(name, table, seed):
    from benchmarks import peer

    workload = WORKLOADS[name]
    given = {key: value for key, value in workload.options.items() if key == "population"}
    tries = range(PEER_TRIES.get(workload.peer, 1))
    return max((peer.run(name, workload.peer, table, 10 * seed + each, **given) for each in tries), key=speed)


def run_urnest(name, table, seed):
    workload = WORKLOADS[name]
    workload.model.fit(table, **workload.options, draws=10, chains=1, progress=False)  # loads the kernels
    began = time.process_time()
    fit = workload.model.fit(table, **workload.options, draws=workload.draws, seed=seed, progress=False)
    seconds = time.process_time() - began
    draws = scalars(fit.posterior[list(workload.parameters)])[1]
    return draws[draws.std(axis=(1, 2)) > 0], seconds


def speed(run):
    draws, seconds = run
    return float(array_stats.ess(draws, method="bulk").min()) / seconds


def compare(name, seed, pool):
    table = WORKLOADS[name].table(seed)
    ours, theirs = run_urnest(name, table, seed), pool.submit(run_peer, name, table, seed).result()
    (mean, sd), (their_mean, their_sd) = ((run[0].mean((1, 2)), run[0].std((1, 2))) for run in (ours, theirs))
    row = {
        "workload": name,
        "urnest": speed(ours),
        "NumPyro": speed(theirs),
        "ratio": speed(ours) / speed(theirs),
        "gap in means (sd)": np.abs((mean - their_mean) / sd).max(),
        "gap in sds": np.abs(their_sd / sd - 1).max(),
    }
    print(seed, row, file=sys.stderr, flush=True)
    return row


def peer_table(seed):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), use_one_core) as pool:
        rows = [compare(name, seed + step, pool) for name in WORKLOADS for step in range(SEEDS)]
    groups = pd.DataFrame(rows).groupby("workload", sort=False)
    table = groups.median().map(lambda value: f"{value:,.0f}" if value >= 30 else f"{value:.2f}")
    table.insert(3, "its range", groups["ratio"].agg(lambda each: f"{each.min():,.0f} to {each.max():,.0f}"))
    return table.reset_index()
