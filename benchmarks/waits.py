"""What users wait for, what defaults cost, and what the usual point estimates take."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import urnest as un
from benchmarks.features import STUDIES, studies
from benchmarks.studies import DOCS, seconds
from benchmarks.workloads import WORKLOADS

SEEDS = 5


def typical(function, *arguments, **options):
    """The median seconds of three calls, after one that loads what is needed."""
    return median([seconds(function, *arguments, **options) for _ in range(4)][1:])


def installed(folder):
    """The command as the README installs it. Among the development tools, imports take longer."""
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--reinstall-package", "urnest"]
    subprocess.run([*install, "--python", folder, DOCS.parent], check=True)
    return lambda *words: subprocess.run(
        [Path(folder, "bin/urnest"), *words], capture_output=True, check=True
    )


def waits_table(seed):
    workload = WORKLOADS["W2k"]
    fit = partial(workload.model.fit, workload.table(seed), **workload.options, draws=1000, seed=seed)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        urnest = installed(folder)
        rows = {
            "`urnest --help`": typical(urnest, "--help"),
            "`urnest example`, the first time": seconds(urnest, "example"),
            "`urnest example`": typical(urnest, "example"),
            "`urnest example --report`": typical(urnest, "example", "--report", Path(folder, "a.html")),
            "four chains of W2k on one core": typical(fit, executor=thread, progress=False),
            "the same on two": typical(fit, progress=False),
        }
    return (
        pd.Series(rows, name="seconds").map("{:.2f}".format).reset_index().rename(columns={"index": "wait"})
    )


def cpu_seconds(model, table, options, seed):
    began = time.process_time()
    model.fit(table, **options, seed=seed, progress=False)
    return time.process_time() - began


def rounded(table):
    return table.assign(time=np.ceil(table["time"] * 10) / 10)


def moments_ess(fit):
    """The ESS of the mean and of the sd of the mixing distribution, over the least among theta."""
    weights, values = fit.nuisance["weight"].values, fit.nuisance["location"].values
    mean = (weights * values).sum(-1)
    sd = np.sqrt((weights * (values - mean[..., None]) ** 2).sum(-1))
    return array_stats.ess(np.array([mean, sd])).min() / fit.summary()["ess"].min()


def costs_table(seed):
    rows = {}
    for name, default in {"R2k": un.Rasch(), "W2k": un.Weibull(), "S1k-known": un.NormalSelection()}.items():
        workload, ratios = WORKLOADS[name], []
        cpu_seconds(default, workload.table(seed), workload.options, seed)
        for each in range(seed, seed + SEEDS):
            table = workload.table(each)
            cost = partial(cpu_seconds, options=workload.options, seed=each)
            own = cost(default, table)
            found = {"default priors over fixed ones": own / cost(workload.model, table)}
            if "time" in table:
                found["rounded times over exact ones"] = cost(default, rounded(table)) / own
            if hasattr(default, "urn"):
                fit = default.fit(table, **workload.options, seed=each, progress=False)
                found["ESS of the mixing distribution over theta's"] = moments_ess(fit)
            ratios.append(found)
        rows[name] = pd.DataFrame(ratios).median().map("{:.2f}".format)
    return pd.DataFrame(rows).fillna("").reset_index(names="ratio")


def r_seconds(rscript, package, call, table):
    script = f"""suppressMessages(library({package})); x <- read.csv("stdin")
        cat(median(replicate(4, system.time(capture.output({call}))[["elapsed"]])[-1]))"""
    done = subprocess.run(
        [rscript, "-e", script], input=table.to_csv(index=False), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return float(done.stdout.split()[-1])


def rivals_table(seed, rscripts):
    """``rscripts`` gives the Rscript program that has each package."""
    from lifelines import WeibullAFTFitter

    def r(package, call):
        return partial(r_seconds, rscripts.get(package, "Rscript"), package, call)

    def lifelines(table):
        return typical(WeibullAFTFitter().fit, table, "time", "event")

    answers, spells = WORKLOADS["R2k"].table(seed), WORKLOADS["W2k"].table(seed)
    selmodel = 'selmodel(rma(effect, sei = se, data = x, method = "ML"), type = "stepfun", steps = 0.025)'
    rasch, weibull = (un.Rasch(), answers, {}), (un.Weibull(), spells, WORKLOADS["W2k"].options)
    meta = un.MetaAnalysis(), studies(50, np.random.default_rng(seed)), STUDIES
    contests = [
        ("R2k", "eRm's `RM`", rasch, r("eRm", "RM(x)")),
        ("R2k", "mirt's empirical histogram", rasch, r("mirt", 'mirt(x, 1, "Rasch", dentype = "EH")')),
        ("W2k", "lifelines' Weibull, without frailty", weibull, lifelines),
        ("50 studies", "metafor's `selmodel`, one step", meta, r("metafor", selmodel)),
    ]
    rows = [
        [data, name, f"{rival(table):.3f}", f"{typical(model.fit, table, **options, progress=False):.3f}"]
        for data, name, (model, table, options), rival in contests
    ]
    return pd.DataFrame(rows, columns=["data", "point estimate", "its seconds", "urnest's posterior"])
