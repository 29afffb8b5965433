"""Error and coverage of the default meta-analysis, beside three usual estimators.

python -m benchmarks.meta_simulation results.jsonl
"""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import urnest as un
from benchmarks.meta_rivals import one_step, pet_peese, random_effects
from benchmarks.studies import markdown, publish, run_cells, sampling, study_options

# The chance of publication by one-sided p-value.
SELECTIONS = {
    "absent": np.ones_like,
    "one step": lambda p: np.where(p <= 0.025, 1, 0.2),
    "two steps": lambda p: np.select([p <= 0.025, p <= 0.5], [1, 0.3], 0.1),
    "smooth": lambda p: np.exp(-4 * p),
}
# Two groups of a size whose median is 40, and which lies between 12 and 130 nineteen times in twenty.
ERRORS = np.sqrt(2 / stats.lognorm(0.6, scale=40).ppf((np.arange(500) + 0.5) / 500))
GRID = {"selection": SELECTIONS, "studies": (10, 30, 100), "mean": (0, 0.2, 0.5), "tau": (0, 0.2, 0.4)}
RIVALS = {"random effects": random_effects, "PET-PEESE": pet_peese, "one-step ML": one_step}
METHODS = ["urnest", *RIVALS]


def replicate(cell, seed, draws):
    model, weight = un.MetaAnalysis(), SELECTIONS[cell["selection"]]
    table = model.simulate(
        cell["studies"], mean=cell["mean"], tau=cell["tau"], se=ERRORS, weight=weight, seed=[1, seed]
    )
    # Large sets mix slowest, and a short chain's interval is too narrow.
    options = sampling(draws * (3 if cell["studies"] > 50 else 1))
    summary = model.fit(table, effect="effect", se="se", direction="positive", seed=seed, **options).summary()
    found = {name: rival(*table.to_numpy().T).tolist() for name, rival in RIVALS.items()}
    found["urnest"] = summary.loc["mean", ["median", "lower", "upper"]].tolist()
    return found | {"ess": summary["ess"].min(), "r_hat": summary["r_hat"].max()}


def scores(results, by):
    """RMSE and coverage. Where a method has no estimate, that of random effects stands in."""
    columns = {}
    for method in METHODS:
        found, plain = (np.array(results[name].tolist()) for name in (method, "random effects"))
        errors = np.where(np.isnan(found), plain, found) - results[["mean"]].to_numpy()
        groups = pd.DataFrame({"square": errors[:, 0] ** 2, "covers": errors[:, 1] * errors[:, 2] <= 0})
        means = groups.groupby([results[name] for name in by], sort=False).mean()
        columns[method, "rmse"], columns[method, "coverage"] = np.sqrt(means["square"]), means["covers"]
    return pd.DataFrame(columns)


def shown(table):
    cells = {
        name: [f"{rmse:.3f} / {coverage:.2f}" for rmse, coverage in table[name].to_numpy()]
        for name in METHODS
    }
    return pd.DataFrame(cells, table.index).reset_index()


def main():
    options = study_options(__doc__, repeats=200, draws=400).parse_args()
    cells = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]
    results = run_cells(cells, partial(replicate, draws=options.draws), options.repeats, options.results)
    results["cells"] = "all"
    pooled = (
        shown(scores(results, [by])).rename(columns={by: "cells"}) for by in ("cells", "selection", "studies")
    )
    print(markdown(table := pd.concat(pooled)))
    publish("coverage.md", "meta pooled", table)
    publish("coverage.md", "meta cells", shown(scores(results, list(GRID))))
    each, pooled = scores(results, GRID), scores(results, ["cells"])
    for method in METHODS:
        failed = np.isnan(results[method].tolist()).any(1).sum()
        best = (each.xs("rmse", axis=1, level=1).idxmin(axis=1) == method).sum()
        coverage = f"{pooled[method, 'coverage'].iloc[0]:.3f}, least {each[method, 'coverage'].min():.3f}"
        print(
            f"{method}: coverage {coverage}, lowest RMSE in {best} cells, no estimate in {failed} data sets"
        )
    print(f"ESS: median {results['ess'].median():.0f}, least {results['ess'].min():.0f}")


if __name__ == "__main__":
    main()
