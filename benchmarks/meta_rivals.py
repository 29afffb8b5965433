"""The usual estimators of a meta-analysis's mean. Each returns the estimate and its 95% interval.

    python -m benchmarks.meta_rivals [--rscript PATH]

compares them with R's metafor on simulated studies.
"""

import argparse
import subprocess

import numpy as np
from scipy import optimize, special, stats

CRITICAL = special.ndtri(0.975)


def random_effects(effects, errors):
    """REML, with a Wald interval."""

    def deviance(between):
        weights = 1 / (errors**2 + between)
        mean = weights @ effects / weights.sum()
        return weights @ (effects - mean) ** 2 - np.log(weights).sum() + np.log(weights.sum())

    top = 4 * effects.var() + 0.1
    weights = 1 / (errors**2 + optimize.minimize_scalar(deviance, bounds=(0, top), options={"xatol": 1e-7}).x)
    return weights @ effects / weights.sum() + np.array([0, -1, 1]) * CRITICAL / np.sqrt(weights.sum())


def pet_peese(effects, errors):
    """The intercept on the standard error, or on its square if that is positive at the one-sided 5% level."""
    freedom = effects.size - 2
    for covariate in errors, errors**2:
        (_, intercept), covariance = np.polyfit(covariate, effects, 1, w=1 / errors, cov=True)
        if intercept < special.stdtrit(freedom, 0.95) * np.sqrt(covariance[1, 1]):
            break
    return intercept + np.array([0, -1, 1]) * special.stdtrit(freedom, 0.975) * np.sqrt(covariance[1, 1])


def one_step(effects, errors):
    """Maximum likelihood with one step at p = 0.025, with a Wald interval; NaN if it does not exist."""
    lesser = np.sum(effects < CRITICAL * errors)
    if lesser in (0, effects.size):
        return np.full(3, np.nan)

    def loss(point):
        mean, between, weight = point[0], point[1], np.exp(point[2])
        spread = np.sqrt(errors**2 + between)
        standard, bar = (effects - mean) / spread, (CRITICAL * errors - mean) / spread
        below = special.ndtr(bar)
        chance = special.ndtr(-bar) + weight * below
        pull = (1 - weight) * np.exp(-0.5 * bar**2) / np.sqrt(2 * np.pi) / chance
        value = np.sum(0.5 * standard**2 + np.log(spread * chance)) - lesser * point[2]
        by_spread = (1 - standard**2 + pull * bar) / (2 * spread**2)
        return value, np.array(
            [np.sum((pull - standard) / spread), by_spread.sum(), np.sum(weight * below / chance) - lesser]
        )

    start = [effects.mean(), max(effects.var() - np.mean(errors**2), 0.01), 0.0]
    bounds = [(None, None), (0, None), (-20, np.log(100))]
    peak = optimize.minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-12}).x
    free = [0, 1, 2] if peak[1] > 1e-6 else [0, 2]
    curvature = np.array([(loss(peak + 1e-6 * row)[1] - loss(peak)[1]) / 1e-6 for row in np.eye(3)])
    variance = np.linalg.inv(curvature[np.ix_(free, free)])[0, 0]
    return (
        peak[0] + np.array([0, -1, 1]) * CRITICAL * np.sqrt(variance) if variance > 0 else np.full(3, np.nan)
    )


METAFOR = """
suppressMessages(library(metafor))
for (d in split(read.csv("stdin"), ~set)) {
  plain <- rma(effect, sei = se, data = d, control = list(threshold = 1e-8, stepadj = 0.5, maxiter = 1000))
  start <- rma(effect, sei = se, data = d, method = "ML")
  step <- suppressWarnings(selmodel(start, type = "stepfun", steps = 0.025))
  cat(plain$beta, plain$ci.lb, plain$ci.ub, step$beta, step$ci.lb, step$ci.ub, "\n")
}
"""


def main():
    import pandas as pd

    import urnest as un

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    errors = stats.uniform(0.1, 0.3).rvs(100, random_state=0)
    tables = [un.MetaAnalysis().simulate(40, mean=0.2, tau=0.3, se=errors, seed=seed) for seed in range(20)]
    text = pd.concat(tables, keys=range(20), names=["set", "row"]).to_csv()
    command = [parser.parse_args().rscript, "-e", METAFOR]
    theirs = np.loadtxt(
        subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.splitlines()
    )
    ours = [np.append(random_effects(*table.to_numpy().T), one_step(*table.to_numpy().T)) for table in tables]
    gaps = np.abs(ours - theirs).max(0)
    print(
        f"Largest gap over 20 data sets: random effects {gaps[:3].max():.1e}, one step {gaps[3:].max():.1e}"
    )


if __name__ == "__main__":
    main()
