"""The paper's prior against independent exact answers."""

from functools import cache

import numpy as np
import pytest
from oracles import selection as oracle
from scipy import stats

import urnest as un

SIZE = 120_000
JOINT, BASE_JOINT = un.NormalInverseGamma(0.3, 1.0, 4.0, 3.0), un.NormalInverseGamma(0.0, 2.0, 3.0, 4.0)
REAL, POSITIVE, COUNTS = [-0.4, 0.3, 0.5, 0.9, 1.7], [0.5, 0.9, 1.2, 1.6, 2.8], [1, 2, 2, 3, 5]
SEEN = 5
PLANS = {
    "known": (11, lambda v: (1 - v) ** (11 - SEEN)),
    "negative binomial": (None, lambda v: v**-SEEN),
    "1/N": (un.PowerLaw(1), lambda v: v**-SEEN),
    "1/N^2": (un.PowerLaw(2), lambda v: oracle.inverse_square_plan(SEEN, v)),
    "log-normal": (
        un.LogNormal(2.7, 0.3),
        lambda v: oracle.summed_plan(stats.lognorm(0.3, scale=np.exp(2.7)).pdf, range(SEEN, 120), SEEN, v),
    ),
    "bounded": (un.DiscreteUniform(8, 20), lambda v: oracle.summed_plan(np.ones_like, range(8, 21), SEEN, v)),
}


def column(distribution, rng):
    return distribution.rvs((SIZE, 1), random_state=rng)


def normal(rng):
    """The paper's first example, with a prior on the concentration too."""
    process = un.DirichletProcess(un.Gamma(6, 4), un.Normal(mean_sd=BASE_JOINT))
    sd, base_sd = (
        column(stats.gamma(4, scale=1 / 3), rng) ** -0.5,
        column(stats.gamma(3, scale=1 / 4), rng) ** -0.5,
    )
    mean, base_mean = rng.normal(0.3, sd), rng.normal(0, base_sd / np.sqrt(2))
    concentration = column(stats.gamma(6, scale=1 / 4), rng)
    draws = {
        "mean": mean,
        "sd": sd,
        "base_mean": base_mean,
        "base_sd": base_sd,
        "concentration": concentration,
    }
    thresholds = rng.normal(base_mean, base_sd, (SIZE, oracle.STICKS))
    return un.NormalSelection(mean_sd=JOINT, selection=process), REAL, stats.norm(mean, sd), thresholds, draws


def poisson(rng):
    """The paper's second example."""
    model = un.PoissonSelection(un.Gamma(4, 2), un.DirichletProcess(1.5, un.Geometric(un.Beta(3, 5))))
    rate, p = column(stats.gamma(4, scale=0.5), rng), column(stats.beta(3, 5), rng)
    thresholds = rng.geometric(p, (SIZE, oracle.STICKS)) - 1
    return model, COUNTS, stats.poisson(rate), thresholds, {"rate": rate, "base_p": p}


def lognormal(rng):
    process = un.DirichletProcess(1.5, un.LogNormal(-0.3, 1))
    model = un.LogNormalSelection(un.Normal(0, 0.5), un.Gamma(8, 10), process)
    mean, sd = column(stats.norm(0, 0.5), rng), column(stats.gamma(8, scale=0.1), rng)
    thresholds = rng.lognormal(-0.3, 1, (SIZE, oracle.STICKS))
    return (
        model,
        POSITIVE,
        stats.lognorm(sd, scale=np.exp(mean)),
        thresholds,
        {"log_mean": mean, "log_sd": sd},
    )


def exponential(rng):
    model = un.ExponentialSelection(un.LogNormal(0, 0.5), un.DirichletProcess(1.5, un.Gamma(1, 1)))
    rate = column(stats.lognorm(0.5), rng)
    return (
        model,
        POSITIVE,
        stats.expon(scale=1 / rate),
        rng.exponential(size=(SIZE, oracle.STICKS)),
        {"rate": rate},
    )


@cache
def from_prior(family, resolution=0.0, minimum=None):
    rng = np.random.default_rng(0)
    model, values, law, thresholds, draws = family(rng)
    values = np.round(np.divide(values, resolution)) * resolution if resolution == 0.5 else values
    shares = oracle.sticks(draws.get("concentration", 1.5), SIZE, rng)
    lowest = -np.inf if minimum is None else minimum - resolution / 2
    product, selected = oracle.steps_likelihood(
        law, thresholds, shares, values, resolution=resolution, minimum=lowest
    )
    return model, values, product, {name: each[:, 0] for name, each in draws.items()} | {"selected": selected}


def compare(fit, product, draws, plan):
    weights = product * plan(draws["selected"])
    for name, values in draws.items():
        found = fit.posterior[name] if name in fit.posterior else fit.nuisance[name]
        oracle.assert_agrees(found, *oracle.weighted_mean(values, weights), name)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("family", [normal, poisson, lognormal, exponential])
def test_each_family_and_plan_matches_importance_sampling(family, plan):
    model, values, product, draws = from_prior(family)
    fit = model.fit({"x": values}, population=PLANS[plan][0], resolution=0, seed=1, chains=2, draws=1500)
    compare(fit, product, draws, PLANS[plan][1])


@pytest.mark.parametrize(
    ("family", "resolution", "minimum"),
    [(normal, 0.5, -0.5), (exponential, 0.5, 0.5), (lognormal, 0.9, None), (poisson, 0.0, 1)],
    ids=["rounded normal", "rounded exponential", "overlapping intervals", "counts from 1"],
)
def test_rounding_and_a_minimum_match_importance_sampling(family, resolution, minimum):
    model, values, product, draws = from_prior(family, resolution, minimum)
    fit = model.fit({"x": values}, resolution=resolution, minimum=minimum, seed=1, chains=2, draws=1500)
    compare(fit, product, draws, PLANS["negative binomial"][1])


def test_counts_match_dirichlet_algebra():
    model = un.PoissonSelection(un.Gamma(4, 2), un.DirichletProcess(2, un.Geometric(0.3)))
    fit = model.fit({"x": COUNTS}, population=SEEN + 2, seed=1, draws=3000)
    rate, selected = oracle.poisson_by_algebra(
        COUNTS, 2, 2, stats.geom(0.3, loc=-1), stats.gamma(4, scale=0.5)
    )
    oracle.assert_agrees(fit.posterior["rate"], rate)
    oracle.assert_agrees(fit.posterior["selected"], selected)


def test_the_oracle_tells_plans_apart():
    model, values, product, draws = from_prior(normal)
    fit = model.fit({"x": values}, population=un.PowerLaw(2), resolution=0, seed=1, chains=2, draws=1500)
    with pytest.raises(AssertionError, match="against"):
        compare(fit, product, draws, PLANS["1/N"][1])


def test_the_prior_one_over_n_and_the_negative_binomial_plan_give_one_population():
    model, values, product, draws = from_prior(exponential)
    weights = product * draws["selected"] ** -SEEN
    exact = oracle.weighted_mean(stats.nbinom.cdf(4, SEEN, draws["selected"]), weights)
    for population in None, un.PowerLaw(1):
        fit = model.fit({"x": values}, population=population, resolution=0, seed=2, chains=2, draws=2000)
        oracle.assert_agrees(fit.posterior["population"] <= SEEN + 4, *exact)
