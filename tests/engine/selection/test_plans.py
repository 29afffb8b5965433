from types import SimpleNamespace

import numpy as np
import pytest
from oracles import selection as oracle
from scipy import integrate, special, stats

import urnest as un
from urnest.engine.selection import plans
from urnest.engine.selection.normal import outer_tail
from urnest.engine.selection.target import population_term


def tabulated(plan, shares):
    return np.array([population_term(SimpleNamespace(plan=plan), share)[0] for share in shares])


def test_the_normal_tail_has_twelve_digits():
    points = np.linspace(-37, 37, 741)
    np.testing.assert_allclose([outer_tail(x) for x in points], special.ndtr(-np.abs(points)), rtol=2e-11)


@pytest.mark.parametrize("seen", [3.0, 400.0, 100_000.0])
def test_the_power_law_has_its_closed_forms(seen):
    shares = special.expit(np.linspace(-20, 12, 70))
    flat = tabulated(plans.SizePrior(un.PowerLaw(1).log_density, 0, np.inf, seen).plan(), shares)
    np.testing.assert_allclose(flat, 0, atol=2e-3)
    square = tabulated(plans.SizePrior(un.PowerLaw(2).log_density, 0, np.inf, seen).plan(), shares)
    terms = np.cumprod(np.arange(1, 3000) / np.arange(seen + 1, seen + 3000) * (1 - shares[:, None]), axis=1)
    np.testing.assert_allclose(square, np.log(shares / seen * (1 + terms.sum(1))), atol=5e-3)


@pytest.mark.parametrize(
    "prior", [un.LogNormal(7, 0.3), un.Normal(1000, 4), un.DiscreteUniform(800, 1500)], ids=str
)
def test_a_proper_prior_matches_the_sum_term_by_term(prior):
    seen, sizes, shares = 380.0, np.arange(380.0, 20_000), np.linspace(0.2, 0.6, 41)
    low, high = getattr(prior, "low", 0), getattr(prior, "high", np.inf)
    summed = plans.SizePrior(prior.log_density, low, high, seen)
    terms = (
        prior.log_density(sizes) + np.log(sizes) + stats.nbinom.logpmf(sizes - seen, seen, shares[:, None])
    )
    exact = special.logsumexp(terms, axis=1)
    likely = exact > exact.max() - 12
    np.testing.assert_allclose(tabulated(summed.plan(), shares)[likely], exact[likely], atol=0.02)
    draws = summed.draw(np.full(4000, shares[12]), np.random.default_rng(0))
    oracle.assert_agrees(draws[None], special.softmax(terms[12]) @ sizes)


@pytest.mark.parametrize(("seen", "population"), [(30, 100), (30, 30), (40_000, 100_000)])
def test_a_ceiling_is_integrated_out(seen, population):
    shares = (seen / population + np.linspace(-3, 12, 16) * 0.4 / np.sqrt(population)).clip(max=0.9999)
    chance = stats.binom(population, shares).pmf(seen)
    start = max(seen / population - 5 / np.sqrt(population), 0)
    lower = [
        integrate.quad(lambda v: stats.binom.pmf(seen, population, v), start, top)[0] / top for top in shares
    ]
    difference = tabulated(plans.known_size(seen, population, 0.3), shares) - np.log(
        0.3 * chance + 0.7 * np.array(lower)
    )
    assert np.ptp(difference) < 0.02
