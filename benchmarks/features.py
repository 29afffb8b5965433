"""A table for each feature to be timed, at a small size, a large one, and ten times the large."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import urnest as un
from benchmarks.meta_simulation import ERRORS, SELECTIONS

CENSORING = un.Gamma(1, 1 / 6)
SPELLS = {"time": "time", "event": "event", "covariates": "x1 + x2"}
PAIRS = {name: name for name in ("first", "second", "first_event", "second_event")}
COUNTS = {"count": "count", "exposure": "exposure", "covariates": "x1 + x2"}
STUDIES = {"effect": "effect", "se": "se", "direction": "positive"}
LONG = {name: name for name in ("id", "item", "response")}


def skewed(n, rng):
    return rng.gamma(2.0, 0.7, n) - 1.4


def answers(n, rng, items=20, steps=1):
    difficulty = rng.normal(size=(items, 1)) + np.linspace(-0.5, 0.5, steps)
    return un.Rasch().simulate(n, difficulty=difficulty.tolist(), ability=skewed, seed=rng)


def bank(n, rng):
    """An item for every five people, who each answer 40."""
    items = np.concatenate([rng.choice(n // 5, min(40, n // 10), replace=False) for _ in range(n)])
    people = np.arange(n).repeat(items.size // n)
    chances = expit(skewed(n, rng)[people] - rng.normal(size=n // 5)[items])
    return pd.DataFrame({"id": people, "item": items, "response": rng.binomial(1, chances)})


def spells(n, rng, covariates=2, group_size=1, **design):
    truth = {"shape": 1.3, "coef": rng.normal(0, 0.4, covariates), "frailty": un.Gamma(2, 2)}
    design |= {"censoring": CENSORING, "group_size": group_size}
    return un.Weibull().simulate(n // group_size, **truth, **design, seed=rng)


def late_spells(n, rng):
    table = spells(2 * n, rng).assign(entry=rng.uniform(0, 0.4, 2 * n))
    return table[table["time"] > table["entry"]].head(n)


def pairs(n, rng):
    return un.PairedExponential().simulate(n, rate=un.Gamma(2, 2), censoring=CENSORING, seed=rng)


def counts(n, rng):
    design = {"coef": [0.3, -0.2], "rate": un.Gamma(2, 1), "exposure": rng.uniform(0.5, 2, n)}
    return un.PoissonMixture().simulate(n, **design, seed=rng)


def selected(model, n, rng, **truth):
    return model.simulate(3 * n, **truth, seed=rng).head(n)


def studies(n, rng):
    return un.MetaAnalysis().simulate(n, se=ERRORS, weight=SELECTIONS["two steps"], seed=rng)


def pair_density(first, second, ratio, rate):
    return math.log(ratio) + 2 * math.log(rate) - rate * (first + ratio * second)


def gamma_density(value, shape, rate):
    return shape * math.log(rate) - math.lgamma(shape) + (shape - 1) * math.log(value) - rate * value


def gamma_values(rng, size, shape, rate):
    return rng.gamma(shape, 1 / rate, size)


def uncensored_pairs(n, rng):
    return un.PairedExponential().simulate(n, rate=un.Gamma(2, 2), seed=rng)


class Feature(NamedTuple):
    model: object
    generate: Callable
    options: dict
    sizes: tuple[int, int, int]
    command: str = ""  # the subcommand, where the command line and the fit's outputs are timed too


def selection(model, sizes=(100, 1000, 10_000), command="", **truth):
    return Feature(model, partial(selected, model, **truth), {"value": "value"}, sizes, command)


RASCH, WEIBULL, NORMAL = un.Rasch(), un.Weibull(), un.NormalSelection()
TEN = SPELLS | {"covariates": [f"x{number}" for number in range(1, 11)]}
CUSTOM_PAIRS = un.CustomMixture(
    pair_density, theta={"ratio": un.LogNormal(0, 2)}, latent={"rate": un.LogNormal(0, 2)}
)
GAMMA_PRIORS = {"shape": un.LogNormal(1, 0.7), "rate": un.LogNormal(0, 1)}
CUSTOM_GAMMA = un.CustomSelection(gamma_density, gamma_values, theta=GAMMA_PRIORS, support="positive")
FEATURES = {
    "Rasch, 20 items": Feature(RASCH, answers, {}, (500, 100_000, 1_000_000), "rasch"),
    "partial credit, 20 items of 3 steps": Feature(
        RASCH, partial(answers, steps=3), {"partial_credit": True}, (500, 10_000, 100_000)
    ),
    "sparse bank, n/5 items, 40 answers each": Feature(RASCH, bank, LONG, (200, 1000, 10_000)),
    "Rasch, general urn": Feature(un.Rasch(mixing=un.PowerUrn(2, 1.2)), answers, {}, (100, 1000, 10_000)),
    "Weibull": Feature(WEIBULL, spells, SPELLS, (500, 20_000, 200_000), "weibull"),
    "Weibull, rounded, 10 covariates": Feature(
        WEIBULL, partial(spells, covariates=10, resolution=0.1), TEN, (500, 5000, 50_000)
    ),
    "Weibull, groups of 5": Feature(
        WEIBULL, partial(spells, group_size=5), SPELLS | {"group": "group"}, (200, 2000, 20_000)
    ),
    "Weibull, delayed entry": Feature(WEIBULL, late_spells, SPELLS | {"entry": "entry"}, (200, 2000, 20_000)),
    "Weibull, gamma frailty": Feature(un.Weibull(mixing="gamma"), spells, SPELLS, (200, 2000, 20_000)),
    "pairs": Feature(un.PairedExponential(), pairs, PAIRS, (200, 10_000, 100_000), "paired"),
    "counts": Feature(un.PoissonMixture(), counts, COUNTS, (200, 10_000, 100_000), "counts"),
    "custom mixture": Feature(CUSTOM_PAIRS, uncensored_pairs, {}, (100, 1000, 10_000)),
    "normal selection": selection(NORMAL, (1000, 10_000, 100_000), "selection --family normal"),
    "log-normal selection, rounded": selection(un.LogNormalSelection(), log_mean=2, resolution=0.1),
    "exponential selection": selection(un.ExponentialSelection()),
    "Poisson selection": selection(un.PoissonSelection(), rate=4),
    "custom selection": selection(CUSTOM_GAMMA, (50, 200, 2000), shape=3, rate=1),
    "meta-analysis": Feature(un.MetaAnalysis(), studies, STUDIES, (50, 200, 2000), "meta"),
}
