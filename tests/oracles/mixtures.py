"""Small data sets whose posterior means are known exactly. Densities are written from their definitions."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from oracles.partitions import enumerate_partitions
from scipy import special, stats

import urnest as un
from urnest.results.diagnostics import scalars


class Case(NamedTuple):
    model: Callable  # given an urn
    base: object
    table: pd.DataFrame
    options: dict
    grid: dict  # each reported scalar's value at the grid's points
    prior: np.ndarray  # the mass at each point
    latent: np.ndarray  # a grid that is even in the latent value, or in its log if that is positive
    densities: np.ndarray  # (unit, point, latent)


def mesh(*axes):
    return [axis.ravel()[:, None] for axis in np.meshgrid(*axes, indexing="ij")]


def partial_credit(table, steps, ability):
    densities = []
    for _, answers in table.iterrows():
        density = np.ones_like(ability + steps[0][0])
        for answer, item in zip(answers, steps, strict=True):
            if not np.isnan(answer):
                terms = [
                    np.exp(score * ability - sum(item[:score])) + 0 * density
                    for score in range(len(item) + 1)
                ]
                density = density * terms[int(answer)] / sum(terms)
        densities.append(density)
    return np.array(densities)


ABILITY = np.linspace(-8, 8, 65)
FRAILTY = np.exp(np.linspace(-9, 7, 97))


def rasch(reference=None, anchors=None):
    table = pd.DataFrame(
        [[1, 1, 1], [0, 0, 0], [1, 0, np.nan], [1, 1, 1], [0, 0, 0], [1, 1, 0], [np.nan, 0, 1]],
        columns=list("abc"),
    )
    a, b = mesh(*[np.linspace(-6, 6, 31)] * 2)
    c = (0.0 if reference else anchors["c"] if anchors else -a - b) + 0 * a
    prior = np.exp(-0.5 * ((a - 0.3) ** 2 + (b - 0.3) ** 2 + (c - 0.3) ** 2) / 1.2**2)
    return Case(
        lambda urn: un.Rasch(un.Normal(0.3, 1.2), urn, reference, anchors),
        un.Normal(0.5, 1.5),
        table,
        {},
        {"difficulty[a]": a, "difficulty[b]": b},
        prior,
        ABILITY,
        partial_credit(table, [[a], [b], [c]], ABILITY),
    )


def steps():
    table = pd.DataFrame({"a": [2, 0, 1, 2, 0, np.nan, 2], "b": [1, 0, 0, 1, 1, 0, np.nan]})
    first, second = mesh(*[np.linspace(-6, 6, 31)] * 2)
    other = -first - second
    return Case(
        lambda urn: un.Rasch(un.Normal(0, 1.2), urn),
        un.Normal(0, 1.5),
        table,
        {"partial_credit": True},
        {"difficulty[a:1]": first, "difficulty[a:2]": second},
        np.exp(-0.5 * (first**2 + second**2 + other**2) / 1.2**2),
        ABILITY,
        partial_credit(table, [[first, second], [other]], ABILITY),
    )


def by_group(densities, groups):
    return np.array([densities[np.asarray(groups) == group].prod(axis=0) for group in pd.unique(groups)])


def weibull(table, lower, upper, **options):
    log_shape, coef = mesh(np.linspace(-2, 2, 33), np.linspace(-4, 4, 33))
    shape, densities = np.exp(log_shape), []
    for low, high, x in zip(lower, upper, table["x"], strict=True):
        law = stats.weibull_min(shape, scale=(FRAILTY * np.exp(coef * x)) ** (-1 / shape))
        with np.errstate(over="ignore"):
            densities.append(law.pdf(low) if low == high else law.sf(low) - law.sf(high))
    return Case(
        lambda urn: un.Weibull(un.LogNormal(0, 0.4), un.Normal(0.2, 0.8), urn),
        un.LogNormal(-0.5, 1.3),
        table,
        {"covariates": "x"} | options,
        {"shape": shape, "coef[x]": coef},
        stats.norm.pdf(log_shape, 0, 0.4) * stats.norm.pdf(coef, 0.2, 0.8),
        FRAILTY,
        by_group(np.array(densities), table.get("group", table.index)),
    )


def exact_times():
    table = pd.DataFrame(
        {
            "t": [0.11, 2.3, 0.35, 6.1, 0.07, 4.4, 1.7],
            "d": [1, 1, 1, 0, 1, 1, 0],
            "x": [1.5, 0, 1, 0.5, 2, 0, 1],
        }
    )
    return weibull(table, table.t, table.t.where(table.d == 1, np.inf), time="t", event="d", resolution=0)


def rounded_times():
    table = pd.DataFrame(
        {"t": [1, 3, 1, 7, 2, 5, 2], "d": [1, 1, 1, 0, 1, 1, 0], "x": [1.5, 0, 1, 0.5, 2, 0, 1]}
    )
    return weibull(table, table.t - table.d, table.t.where(table.d == 1, np.inf), time="t", event="d")


def grouped_intervals():
    table = pd.DataFrame(
        {
            "group": list("pqprsqttup"),
            "low": [0.2, 3, np.nan, 1.5, 0.1, 2, 4, 0.8, 0, 0.5],
            "high": [0.2, np.nan, 0.4, 2.5, 0.3, 2, 6, np.nan, 1, 0.9],
            "x": [1, 0, 0, 1, 2, 1, 0, 1, 0.5, 0],
        }
    )
    return weibull(table, table.low.fillna(0), table.high.fillna(np.inf), time=("low", "high"), group="group")


def pairs(resolution):
    table = pd.DataFrame(
        {"a": [0.5, 4, 0.5, 6, 1, 3, 0.5], "b": [0.5, 2, 1, 5, 0.5, 4.5, 0.5], "seen": [1, 1, 1, 0, 1, 0, 1]}
    )
    (log_ratio,) = mesh(np.linspace(-4, 4, 81))

    def density(time, event, rate):
        law = stats.expon(scale=1 / rate)
        return (
            law.sf(time)
            if not event
            else law.sf(time - resolution) - law.sf(time)
            if resolution
            else law.pdf(time)
        )

    densities = [
        density(a, seen, FRAILTY) * density(b, 1, FRAILTY * np.exp(log_ratio)) for a, b, seen in table.values
    ]
    return Case(
        lambda urn: un.PairedExponential(un.Gamma(2, 1), urn),
        un.GIG(0.5, 1, 0.2) if resolution else un.Gamma(1.5, 1),
        table,
        {"first": "a", "second": "b", "first_event": "seen", "resolution": resolution},
        {"ratio": np.exp(log_ratio)},
        stats.gamma.pdf(np.exp(log_ratio), 2) * np.exp(log_ratio),
        FRAILTY,
        np.array(densities),
    )


def counts():
    table = pd.DataFrame(
        {
            "group": [1, 2, 2, 3, 4, 5, 6, 6],
            "k": [0, 7, 4, 1, 9, 0, 2, 3],
            "e": [1, 2, 1, 3, 1, 0.5, 1, 2],
            "x": [0, 1, 0, 1, 2, 0, 1, 1],
        }
    )
    (coef,) = mesh(np.linspace(-4, 4, 81))
    densities = [stats.poisson.pmf(k, FRAILTY * e * np.exp(coef * x)) for _, k, e, x in table.values]
    return Case(
        lambda urn: un.PoissonMixture(un.Normal(0, 1), urn),
        un.LogNormal(0, 1.2),
        table,
        {"count": "k", "exposure": "e", "covariates": "x", "group": "group"},
        {"coef[x]": coef},
        stats.norm.pdf(coef),
        FRAILTY,
        by_group(np.array(densities), table.group),
    )


CASES = {
    "rasch": cache(rasch),
    "rasch with a reference": cache(lambda: rasch(reference="c")),
    "rasch with an anchor": cache(lambda: rasch(anchors={"c": 0.7})),
    "partial credit": cache(steps),
    "exact times": cache(exact_times),
    "rounded times": cache(rounded_times),
    "grouped intervals": cache(grouped_intervals),
    "pairs": cache(lambda: pairs(0.0)),
    "rounded pairs": cache(lambda: pairs(0.5)),
    "counts": cache(counts),
}


def base_masses(base, latent):
    mass = base.scipy.pdf(latent) * (latent if base.support == "positive" else 1)
    return mass / mass.sum()


def exact_means(case, urn):
    """The posterior means of the reported scalars and of the number of clusters."""
    earlier, weights = np.arange(len(case.densities))[:, None], 1.0
    if isinstance(urn, un.Urn):
        chances = [1.0, *(urn.new(i) for i in range(2, len(earlier) + 1))]
    elif isinstance(urn.concentration, float):
        chances = urn.concentration / (urn.concentration + earlier)
    else:
        logs = np.linspace(-12, 5, 120)
        chances = special.expit(logs - np.log(np.maximum(earlier, 1)))
        weights = urn.concentration.scipy.pdf(np.exp(logs)) * np.exp(logs)
    marginal, clusters = enumerate_partitions(
        case.densities, base_masses(case.base, case.latent), chances, weights
    )
    posterior = marginal * case.prior[:, 0] / (marginal @ case.prior[:, 0])
    return {name: posterior @ values[:, 0] for name, values in case.grid.items()} | {
        "clusters": posterior @ clusters
    }


def standard_errors_off(fit, means):
    """How far the fit's means lie from exact ones, in Monte Carlo standard errors."""
    draws = dict(zip(*scalars(fit.posterior), strict=True))
    if "clusters" in means:
        draws["clusters"] = fit.clusters().values.astype(float)
    return {
        name: float((draws[name].mean() - mean) / array_stats.mcse(draws[name]))
        for name, mean in means.items()
    }
