"""How often the mixtures' 95% intervals cover the truth, and how wide they are.

python -m benchmarks.coverage results.jsonl --model Weibull                # the default priors
python -m benchmarks.coverage results.jsonl --model Rasch --against normal   # beside a parametric law
"""

import time
import zlib
from functools import partial

import numpy as np

import urnest as un
from benchmarks.studies import markdown, publish, run_cells, sampling, study_options

ROWS = 1000
DIFFICULTY = np.linspace(-1.5, 1.5, 10)
COEF = [0.5, -0.5]
DRAWS = {"Weibull": 2500}  # single spells mix slowest

# Laws of a frailty. An ability is its logarithm.
HETEROGENEITY = {
    "none": lambda n, rng: np.ones(n),
    "two-point": lambda n, rng: rng.choice([0.3, 3.0], n),
    "gamma": lambda n, rng: rng.gamma(1.0, 1.0, n),
    "log-normal": lambda n, rng: rng.lognormal(0.0, 1.0, n),
    "skewed": lambda n, rng: np.exp(rng.gamma(1.5, 1.0, n) - 1.5),
    "two-peaked": lambda n, rng: rng.lognormal(rng.choice([-1.3, 1.3], n), 0.4),
}


def rasch(mixing, law, rng):
    model, ability = un.Rasch(mixing=mixing), np.log(law(ROWS, rng))
    table = model.simulate(ROWS, difficulty=DIFFICULTY, ability=ability, seed=rng)
    return model, table, {}, DIFFICULTY, ability


def weibull(mixing, law, rng, group_size=1):
    model, units = un.Weibull(mixing=mixing), ROWS // group_size
    frailty = law(units, rng)
    covariates = {"x1": rng.normal(size=ROWS), "x2": rng.integers(2, size=ROWS)}
    design = {"covariates": covariates, "censoring": un.Gamma(1, 1 / 6), "group_size": group_size}
    table = model.simulate(units, shape=1.5, coef=COEF, frailty=frailty, seed=rng, **design)
    options = {"time": "time", "event": "event", "covariates": "x1 + x2"}
    return (
        model,
        table,
        options | ({"group": "group"} if group_size > 1 else {}),
        [1.5, *COEF],
        np.log(frailty),
    )


def pairs(mixing, law, rng):
    model, rate = un.PairedExponential(mixing=mixing), law(ROWS, rng)
    table = model.simulate(ROWS, ratio=2.0, rate=rate, censoring=un.Gamma(1, 1 / 6), seed=rng)
    return model, table, {name: name for name in table}, [2.0], np.log(rate)


MODELS = {
    "Rasch": rasch,
    "Weibull": weibull,
    "pairs": pairs,
    "shared-frailty": lambda *given: weibull(*given, 5),
}
TRUE_LAW = {"normal": "log-normal", "gamma": "gamma"}


def replicate(cell, seed, draws):
    # Cells that differ only in the mixing law fit the same data.
    rng = np.random.default_rng(
        [zlib.crc32(f"{cell['model']} {cell['heterogeneity']}".encode()), seed % 10_000]
    )
    mixing = None if cell["mixing"] == "free" else cell["mixing"]
    model, table, options, truth, latent = MODELS[cell["model"]](
        mixing, HETEROGENEITY[cell["heterogeneity"]], rng
    )
    began = time.process_time()
    fit = model.fit(table, **options, **sampling(draws), seed=seed)
    summary, seconds = fit.summary(), time.process_time() - began
    values = fit.latent(60).values
    values = np.log(values) if model.latent_support == "positive" else values
    found = {column: summary[column].tolist() for column in ("median", "lower", "upper", "ess")}
    error = float(np.sqrt(np.mean((values.mean(axis=0) - latent) ** 2)))
    return found | {
        "parameter": summary.index.tolist(),
        "truth": list(truth),
        "seconds": seconds,
        "latent RMSE": error,
    }


def tabulate(results):
    """A row for each parameter of each cell. The items share one, with the lowest coverage among them."""
    rows = results.explode(["parameter", "truth", "median", "lower", "upper", "ess"]).infer_objects()
    rows["coverage"] = (rows.lower <= rows.truth) & (rows.truth <= rows.upper)
    rows["width"], rows["RMSE"] = rows.upper - rows.lower, (rows["median"] - rows.truth) ** 2
    keys, means = ["heterogeneity", "mixing", "parameter"], ["width", "RMSE", "latent RMSE"]
    each = rows.groupby(keys, sort=False)[["coverage", *means]].mean().reset_index()
    each["parameter"] = each["parameter"].str.replace(r"difficulty.*", "difficulties", regex=True)
    table = each.groupby(keys, sort=False).agg({"coverage": "min"} | dict.fromkeys(means, "mean"))
    return table.assign(RMSE=np.sqrt(table["RMSE"])).map("{:.3f}".format).reset_index()


def main():
    parser = study_options(__doc__, repeats=200, draws=None)
    parser.add_argument("--model", choices=MODELS, required=True)
    parser.add_argument("--against", choices=TRUE_LAW)
    options = parser.parse_args()
    draws = DRAWS.get(options.model, 1000) if options.draws is None else options.draws
    laws = [TRUE_LAW[options.against], "skewed", "two-peaked"] if options.against else list(HETEROGENEITY)[:4]
    mixings = ["free", options.against] if options.against else ["free"]
    cells = [
        {"model": options.model, "heterogeneity": law, "mixing": mixing} for law in laws for mixing in mixings
    ]
    results = run_cells(cells, partial(replicate, draws=draws), options.repeats, options.results)
    table = tabulate(results).drop(columns=[] if options.against else ["mixing", "latent RMSE"])
    print(markdown(table))
    publish("coverage.md", " ".join(filter(None, [options.model, options.against])), table)


if __name__ == "__main__":
    main()
