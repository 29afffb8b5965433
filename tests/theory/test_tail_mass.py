from functools import cache

import numpy as np
import pytest
from oracles.partitions import enumerate_partitions
from oracles.tails import legendre, log_ratio_mass
from scipy.special import expit, logsumexp

import urnest as un
from urnest.theory.bridges import Visit, join

GAMMA = un.Gamma(2, 2)
TABLE = un.PairedExponential().simulate(6, ratio=1.0, seed=1)


def assert_close(found, exact):
    assert abs(found.log_probability - exact) < 4 * found.error


def pairs_mass(model, low, high):
    return log_ratio_mass(model, TABLE, low, high)


@cache
def pairs_fit(spread, urn=un.DirichletProcess(1, GAMMA)):  # noqa: B008
    model = un.PairedExponential(un.LogNormal(0, spread), urn)
    return model.fit(TABLE, first="first", second="second", seed=1, draws=500)


@pytest.mark.parametrize("urn", [un.DirichletProcess(1, GAMMA), un.PowerUrn(1, 0.5, GAMMA)])
def test_a_mass_near_exp_minus_40_matches_enumeration(urn):
    fit = pairs_fit(0.3, urn)
    found, exact = (
        fit.tail_mass({"ratio": 1}, 8),
        pairs_mass(fit.model, np.log(9), 5) - pairs_mass(fit.model, -3, 3),
    )
    assert -45 < exact < -35
    assert abs(found.log_probability - exact) < 0.3
    assert_close(found, exact)


def test_a_mass_under_exp_minus_1000_matches_enumeration():
    fit = pairs_fit(0.05)
    exact = pairs_mass(fit.model, np.log(10), 2.5) - pairs_mass(fit.model, -1, 1)
    found = fit.tail_mass({"ratio": 1}, 9, error=0.3)
    assert exact < -1000
    assert found.error < 1
    assert_close(found, exact)


def test_both_sides_count_even_around_a_point_far_from_the_posterior():
    fit = pairs_fit(0.3)
    sides = [pairs_mass(fit.model, -5, np.log(0.21)), pairs_mass(fit.model, np.log(4.75), 5)]
    assert abs(sides[0] - sides[1]) < 1.5
    assert_close(fit.tail_mass({"ratio": 2.48}, 2.27), logsumexp(sides) - pairs_mass(fit.model, -3, 3))


def test_a_sphere_of_difficulties_matches_enumeration():
    answers = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 1], [1, 0, 0]])
    urn, abilities = un.DirichletProcess(1, un.Normal(0, 1)), np.linspace(-6, 6, 41)
    model = un.Rasch(un.Normal(0, 0.4), urn, reference="c")
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)

    def mass(low, high):
        radii, weights = legendre(low, high, 30)
        points = np.stack(
            [np.outer(radii, part).ravel() for part in (np.cos(angles), np.sin(angles), 0 * angles)]
        )
        chances = expit(abilities - points[..., None])
        densities = [np.where(row[:, None, None], chances, 1 - chances).prod(axis=0) for row in answers]
        marginal = enumerate_partitions(densities, urn.base.scipy.pdf(abilities) * 0.3, urn.chances(5))[0]
        return logsumexp(np.log(marginal) - (points**2).sum(axis=0) / 0.32, b=(radii * weights).repeat(120))

    fit = model.fit(dict(zip("abc", answers.T, strict=True)), seed=1, draws=300)
    assert_close(fit.tail_mass({"difficulty": 0}, 3.5, error=0.15), mass(3.5, 5) - mass(0, 3.5))


def test_a_parametric_law_has_a_tail_mass_too():
    model = un.PairedExponential(un.LogNormal(0, 0.3), un.Parametric(GAMMA, spread=un.LogNormal(-6, 0.1)))
    # With next to no spread the pairs share one rate, as they do under an urn that never renews.
    shared = un.PairedExponential(model.ratio, un.DirichletProcess(1e-12, GAMMA))
    found = model.fit(TABLE, first="first", second="second", seed=1, draws=250).tail_mass(
        {"ratio": 1}, 3, error=0.3
    )
    assert_close(found, pairs_mass(shared, np.log(4), 5) - pairs_mass(shared, -3, 3))


def test_windows_agree_with_counting():
    model = un.Weibull(mixing=un.DirichletProcess(1, un.GIG(1, 1, 1)))
    table = model.simulate(400, coef=[0.5], frailty=1, seed=1)
    short, long = (model.fit(table, time="time", covariates="x1", seed=1, draws=each) for each in (250, 2000))
    around = {"shape": 1.5, "coef": {"x1": 0.5}}
    distances = np.hypot(long.posterior["shape"] - 1.5, long.posterior["coef"][..., 0] - 0.5)
    radius = float(distances.quantile(0.97))
    counted, windows = long.tail_mass(around, radius, error=0.5), short.tail_mass(around, radius, error=0.15)
    assert (counted.method, windows.method) == ("counting", "windows")
    assert counted.log_probability == pytest.approx(np.log((distances.values >= radius).mean()), abs=0.01)
    assert abs(windows.log_probability - counted.log_probability) < 4 * np.hypot(windows.error, counted.error)


def test_the_result_follows_the_seed_and_a_hopeless_search_gives_a_bound():
    fit = pairs_fit(0.05)
    assert fit.tail_mass({"ratio": 1}, 0.5, error=1) == fit.tail_mass({"ratio": 1}, 0.5, error=1)
    assert fit.tail_mass({"ratio": 50}, 1).log_probability == 0
    hopeless = fit.tail_mass({"ratio": 1}, 1e6)
    assert hopeless.method == "upper bound"
    assert hopeless.log_probability < -1000


def test_the_stated_error_is_the_spread_of_the_estimate():
    """Windows that shift a normal by 1.5 at a time, and the tail beyond the last one's centre."""
    rng, centres = np.random.default_rng(1), 1.5 * np.arange(6)

    def visit(centre):
        x = centre + rng.normal(size=100)
        last = np.where(x > centre, centre * x, np.inf)
        return Visit(1.5 * x, last if centre == centres[-1] else -1.5 * x)

    found, errors = np.array(
        [join([[visit(each) for each in centres] for _ in range(4)]) for _ in range(200)]
    ).T
    exact = un.Normal(0, 1).scipy.logsf(centres[-1])
    assert abs(found.mean() - exact) < 4 * found.std() / np.sqrt(200)
    assert 0.85 < np.median(errors) / found.std() < 1.3


def test_a_study_reports_the_mass_beside_the_theorems_rate():
    results = un.Study(un.Rasch(), {"difficulty": [0, 1]}, sizes=[100, 900], replicates=1, radius=1).run(
        workers=1
    )
    assert list(results.measures["delta_n"]) == [10, 30]
    assert results.measures["log_tail_mass"][1] < results.measures["log_tail_mass"][0] < -2
    assert results.plot("tail_mass").axes[0].has_data()


@pytest.mark.parametrize(
    ("around", "radius", "word"),
    [
        ({"shape": 1}, 1, "shape"),
        ({"ratio": np.nan}, 1, "finite"),
        (1.0, 1, "by name"),
        ({"ratio": 1}, 0, "radius"),
    ],
)
def test_bad_arguments_are_refused(around, radius, word):
    with pytest.raises(un.DataError, match=word):
        pairs_fit(0.3).tail_mass(around, radius)
