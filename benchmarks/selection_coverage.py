"""Coverage and width of the selection models' 95% intervals, under the default priors.

python -m benchmarks.selection_coverage results.jsonl
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import urnest as un
from benchmarks.studies import markdown, publish, run_cells, sampling, study_options

POPULATION = 600
# The default prior was designed on these and on a few more like them.
TUNING = {
    "1": np.ones_like,
    "Phi((x - 0.3)/0.7)": lambda x: ndtr((x - 0.3) / 0.7),
    "expit(x/0.8)": lambda x: expit(x / 0.8),
    "0.2, then 1 above 0.5": lambda x: np.where(x > 0.5, 1, 0.2),
    "min(1, exp(x - 1.5))": lambda x: np.minimum(1, np.exp(x - 1.5)),
}
HELD_OUT = {
    "0.6 expit((x + 0.2)/0.4)": lambda x: 0.6 * expit((x + 0.2) / 0.4),
    "0.1, 0.5 above -0.5, 1 above 1": lambda x: np.select([x > 1, x > -0.5], [1, 0.5], 0.1),
    "straight from -1.5 to 1.5": lambda x: np.clip((x + 1.5) / 3, 0, 1),
    "1 - exp(-exp(1.5 (x - 0.8)))": lambda x: -np.expm1(-np.exp(1.5 * (x - 0.8))),
    "0.5 + 0.5 Phi(x/0.5)": lambda x: 0.5 + 0.5 * ndtr(x / 0.5),
    "0, then 1 above -0.5": lambda x: np.where(x > -0.5, 1, 0),
}
# The model, the truth with the parameter to cover first, what stands for its sd, and the curves.
FAMILIES = {
    "normal": (un.NormalSelection(), {"mean": 0, "sd": 1}, 1, TUNING | HELD_OUT),
    "log-normal": (
        un.LogNormalSelection(),
        {"log_mean": 1, "log_sd": 0.8},
        0.8,
        {
            "1": np.ones_like,
            "x/(x + 4)": lambda x: x / (x + 4),
            "0.3, then 1 above 3": lambda x: np.where(x > 3, 1, 0.3),
        },
    ),
    "exponential": (
        un.ExponentialSelection(),
        {"rate": 1},
        1,
        {
            "1": np.ones_like,
            "Phi((x - 0.6)/0.4)": lambda x: ndtr((x - 0.6) / 0.4),
            "0.3, then 1 above 1": lambda x: np.where(x > 1, 1, 0.3),
        },
    ),
    "Poisson": (
        un.PoissonSelection(),
        {"rate": 3},
        np.sqrt(3),
        {
            "1": np.ones_like,
            "1 - 0.75^(x + 1)": lambda x: 1 - 0.75 ** (x + 1),
            "0.3, then 1 from 4": lambda x: np.where(x >= 4, 1, 0.3),
        },
    ),
}


def replicate(cell, seed, draws):
    model, truth, unit, curves = FAMILIES[cell["family"]]
    table = model.simulate(POPULATION, weight=curves[cell["curve"]], seed=[2, seed], **truth)
    summary = model.fit(
        table, population=POPULATION if cell["known"] else None, seed=seed, **sampling(draws)
    ).summary()
    name, value = next(iter(truth.items()))
    lower, upper = (summary.loc[name, ["lower", "upper"]] - value) / unit
    return {"covers": bool(lower <= 0 <= upper), "width": upper - lower, "ess": summary.loc[name, "ess"]}


def main():
    options = study_options(__doc__, repeats=100, draws=1000).parse_args()
    cells = [
        {"family": family, "curve": curve, "known": known}
        for family, (*_, curves) in FAMILIES.items()
        for curve in curves
        for known in (True, False)
    ]
    results = run_cells(cells, partial(replicate, draws=options.draws), options.repeats, options.results)
    means = results.groupby(["family", "curve", "known"], sort=False)[["covers", "width"]].mean()
    columns = {
        f"{title}, N {'known' if known else 'unknown'}": means[name]
        .xs(known, level="known")
        .map("{:.2f}".format)
        for known in (True, False)
        for name, title in (("covers", "coverage"), ("width", "width"))
    }
    table = pd.DataFrame(columns).reset_index().rename(columns={"curve": "w(x)"})
    print(markdown(table), end="\n\n")
    publish("coverage.md", "selection", table)
    results["held out"] = (results["family"] != "normal") | results["curve"].isin(HELD_OUT)
    for by in ["family"], ["family", "known"], ["family", "held out"]:
        print(results.groupby(by, sort=False)[["covers", "width"]].mean().round(3), end="\n\n")
    print(f"ESS: median {results['ess'].median():.0f}, least {results['ess'].min():.0f}")


if __name__ == "__main__":
    main()
