import math
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from oracles.partitions import enumerate_partitions
from oracles.unseen import chance_of_pattern
from scipy import special, stats

import urnest as un

PAGE = Path(__file__).parents[3] / "docs" / "custom-models.md"
QUICK = {"seed": 1, "chains": 2, "draws": 100}


def documented(number):
    """The names that one of the page's examples defines, short of its long fit."""
    scope = {"__name__": "example"}
    exec(re.findall(r"```python\n(.*?)\nfit = ", PAGE.read_text(), re.DOTALL)[number], scope)
    return scope


REGRESSION, GAMMA = documented(0)["regression"], documented(1)["gamma"]
FEW = pd.DataFrame({"dose": [-1.2, -0.3, 0.4, 1.0, 1.5], "response": [-2.9, 1.8, -1.1, 3.6, -0.2]})


def assert_mean(draws, exact):
    draws = np.asarray(draws, float)
    assert abs(draws.mean() - exact) < 4 * array_stats.mcse(draws, method="mean")


def regression_gradient(dose, response, slope, intercept, variance):
    pull = (response - intercept - slope * dose) / variance
    return pull * dose, pull, 0.5 * (pull**2 - 1 / variance)


@pytest.mark.parametrize(
    "changes",
    [
        {"mixing": un.DirichletProcess(1)},
        {"mixing": un.PowerUrn(1, 0.5), "gradient": regression_gradient},
        {
            "mixing": un.DirichletProcess(1),
            "latent": {"intercept": un.Normal(0, 2), "variance": un.LogNormal(un.Normal(0, 1), 1)},
        },
    ],
)
def test_the_regression_matches_enumeration(changes):
    model, learned = replace(REGRESSION, **changes), "latent" in changes
    slopes = np.linspace(-7, 7, 71)
    intercept, log = (axis.ravel() for axis in np.meshgrid(np.linspace(-9, 9, 121), np.linspace(-6, 6, 25)))
    residuals = FEW["response"].values[:, None] - np.outer(FEW["dose"], slopes)
    densities = stats.norm.pdf(residuals[..., None], intercept, np.exp(log / 2))
    centres, chances = np.polynomial.hermite_e.hermegauss(9) if learned else ([0.0], [1.0])
    masses, clusters = [], []
    for centre, chance in zip(centres, chances, strict=True):
        base = stats.norm.pdf(intercept, 0, 2) * stats.norm.pdf(log, centre)
        marginal, count = enumerate_partitions(densities, base / base.sum(), model.urn.chances(5))
        masses.append(chance * marginal * stats.norm.pdf(slopes, 0, 2))
        clusters.append(count)
    masses = np.array(masses) / np.sum(masses)

    fit = model.fit(FEW, seed=1, chains=2, draws=3000)
    assert_mean(fit.posterior["slope"], (masses * slopes).sum())
    assert_mean(fit.posterior["slope"] ** 2, (masses * slopes**2).sum())
    assert_mean(fit.clusters(), (masses * clusters).sum())
    if learned:
        (name,) = (name for name in fit.nuisance if "log_mean" in name)
        assert_mean(fit.nuisance[name], masses.sum(axis=1) @ centres)


def test_the_gamma_family_matches_the_exact_posterior():
    values, base = np.array([2.13, 3.47, 4.29, 6.61]), un.Gamma(4, 1)
    edges = np.linspace(0, 1, 61)
    pattern = chance_of_pattern(base.scipy.cdf(values), (edges[1:] + edges[:-1]) / 2, 3, 2.0)
    logs = [axis.ravel() for axis in np.meshgrid(np.linspace(-2.5, 4.5, 50), np.linspace(-4.5, 3.5, 50))]
    family = stats.gamma(np.exp(logs[0])[:, None], scale=np.exp(-logs[1])[:, None])
    cells = np.diff(family.cdf(base.scipy.ppf(edges)))
    masses = np.einsum(
        "ijk,ti,tj,tk->t", pattern, cells, cells, cells, optimize=["einsum_path", (0, 1), (0, 2), (0, 1)]
    )
    masses *= family.pdf(values).prod(axis=1) * stats.norm.pdf(logs[0], 1, 0.7) * stats.norm.pdf(logs[1])

    model = replace(GAMMA, selection=un.DirichletProcess(2, base))
    fit = model.fit({"value": values}, population=7, resolution=0, seed=1, chains=2, draws=3000)
    shape, rate = np.log(fit.posterior["shape"]), np.log(fit.posterior["rate"])
    for draws, exact in (shape, logs[0]), (rate, logs[1]), (shape - rate, logs[0] - logs[1]):
        assert_mean(draws, np.average(exact, weights=masses))


def test_a_copy_of_the_pairs_model_agrees_with_it_on_few_rows_standing_for_many():
    def log_density(first, second, ratio, rate):
        return math.log(ratio * rate**2) - rate * (first + ratio * second)

    prior, base, urn = un.LogNormal(0, 1), un.LogNormal(0, 1), un.DirichletProcess(1)
    built_in = un.PairedExponential(prior, urn.with_base(base))
    table = built_in.simulate(1000, rate=base, seed=1)
    fit = un.CustomMixture(log_density, theta={"ratio": prior}, latent={"rate": base}, mixing=urn).fit(
        table, seed=1
    )
    own, other = (
        fit.posterior["ratio"].values,
        built_in.fit(table, first="first", second="second", seed=1).posterior["ratio"].values,
    )
    for method, statistic in ("mean", np.mean), ("sd", np.std):
        error = np.hypot(*(array_stats.mcse(each, method=method) for each in (own, other)))
        assert abs(statistic(own) - statistic(other)) < 4 * error
    assert fit.problem.compress(np.log(own.reshape(-1, 1)), 1.0)[0].counts.size < 150


def poisson_density(x, rate):
    return x * math.log(rate) - rate - math.lgamma(x + 1)


@pytest.mark.parametrize(
    ("model", "truth", "law"),
    [
        (GAMMA, {"shape": 3, "rate": 0.01}, stats.gamma(3, scale=100)),
        (GAMMA, {"shape": 0.3, "rate": 5}, stats.gamma(0.3, scale=0.2)),
        (
            un.CustomSelection(
                poisson_density,
                lambda rng, n, rate: rng.poisson(rate, n),
                theta={"rate": un.Gamma(2, 1)},
                support="count",
            ),
            {"rate": 6},
            stats.poisson(6, loc=1),
        ),
    ],
)
def test_quadrature_gives_the_tails(model, truth, law):
    points = law.isf([1 - 1e-6, 0.9, 0.5, 0.01, 1e-6])
    found = [model.distribution(**truth).sf(point) for point in points]
    assert found == pytest.approx(law.sf(points), rel=1e-3, abs=0)
    assert found[:3] == pytest.approx(law.sf(points[:3]), abs=1e-6)


def test_a_custom_family_is_rounded_cut_off_and_reported_like_any_other(tmp_path):
    recording = {"resolution": 0.1, "minimum": 1.0}
    table = GAMMA.simulate(3000, shape=3, rate=1, weight=np.ones_like, seed=1, **recording)
    assert (table["value"] >= 3).mean() == pytest.approx(
        stats.gamma.sf(2.95, 3) / stats.gamma.sf(0.95, 3), abs=0.035
    )
    fit = GAMMA.fit(table, population=3000, **recording, **QUICK)
    assert (abs(fit.summary()["mean"][:2] - [3, 1]) < 4 * fit.summary()["sd"][:2]).all()
    exact = replace(GAMMA, selection=un.NoSelection()).fit(
        FEW[["dose"]] + 2, resolution=0, minimum=0.5, **QUICK
    )
    law = stats.gamma(exact.posterior["shape"].values[0, 0], scale=1 / exact.posterior["rate"].values[0, 0])
    assert exact.log_likelihood()[0, 0].values == pytest.approx(
        law.logpdf(FEW["dose"] + 2) - law.logsf(0.5), abs=1e-4
    )
    fit.save(tmp_path / "fit.nc")
    assert un.load(tmp_path / "fit.nc", model=GAMMA).weight().equals(fit.weight())


def test_a_custom_mixture_has_the_usual_outputs(tmp_path):
    table = REGRESSION.simulate(200, slope=1.0, intercept=np.resize([-2, 2], 200), variance=0.5, seed=1)
    residuals = (table["response"] - table["dose"]).to_numpy()[:, None]
    true_log_density = np.log(stats.norm([-2, 2], 0.5**0.5).pdf(residuals).mean(axis=1)).sum()
    table = table.rename(columns={"dose": "Dose (mg)"})
    fit = REGRESSION.fit(table, columns={"dose": "Dose (mg)"}, **QUICK)
    intercepts = fit.latent(50).sel(entry="intercept").median("draw")
    assert np.median(abs(abs(intercepts) - 2)) < 0.6
    assert fit.mixing_distribution(0, "variance")["mean"].item() == 0
    assert fit.loo().elpd == pytest.approx(true_log_density, abs=12)  # a few nats for each parameter
    assert fit.tail_mass({"slope": 1}, 0.6, error=1).log_probability < -3
    fit.report(tmp_path / "fit.html", sensitivity=False)
    fit.save(tmp_path / "fit.nc")
    assert un.load(tmp_path / "fit.nc", model=REGRESSION).latent(5).equals(fit.latent(5))
    results = un.Study(REGRESSION, {"slope": un.Normal(0, 2)}, sizes=20, replicates=2, options={"draws": 20})
    assert results.run(workers=1).estimates["truth"].nunique() == 2


RATE = 1.0


def scaled(value):
    return RATE * value


def exponential(time, ratio, rate):
    return math.log(scaled(ratio * rate)) - scaled(ratio * rate) * time


def simple(log_density, **options):
    return un.CustomMixture(
        log_density, theta={"ratio": un.LogNormal(0, 1)}, latent={"rate": un.Gamma(900, 900)}, **options
    )


def test_helpers_compile_and_a_changed_constant_is_noticed(monkeypatch):
    def estimate():
        fit = simple(exponential).fit({"time": [1.0], "count": [900]}, frequency="count", **QUICK)
        rows = fit.problem.rows().likelihood
        assert type(pickle.loads(pickle.dumps(rows))) is type(rows)
        return float(fit.posterior["ratio"].mean())

    assert estimate() == pytest.approx(1, rel=0.15)
    monkeypatch.setitem(globals(), "RATE", 10.0)
    assert estimate() == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize(
    ("log_density", "options", "message"),
    [
        (lambda time, ratio, rate: stats.expon.logpdf(time, 0, rate), {}, r"does not compile[\s\S]*expon"),
        (lambda time, ratio, rate: (ratio, rate), {}, "must return one number"),
        (lambda time, ratio, rate: special.gammaln(rate), {}, "SciPy is not available"),
        (
            lambda time, ratio, rate: math.log(time - ratio),
            {},
            r"returned nan for row \d, at time=\d, ratio=",
        ),
        (
            lambda time, ratio, rate: -rate if time < 3 else -math.inf,
            {},
            r"minus infinity for row 2 \(time=3\)",
        ),
        (exponential, {"gradient": lambda time, ratio, rate: (1 / ratio, 1 / rate)}, "gives .* for ratio"),
        (lambda ratio, rate, time: 0.0, {}, "the data first, and then ratio, rate"),
        (lambda frequency, ratio, rate: 0.0, {}, "Rename"),
        (exponential, {"mixing": un.DirichletProcess(1, un.Gamma(1, 1))}, "Leave out its base"),
    ],
)
def test_a_faulty_mixture_gets_a_clear_error(log_density, options, message):
    with pytest.raises(un.DataError, match=message):
        simple(log_density, **options).fit({"time": [1.0, 2.0, 3.0]}, **QUICK)


@pytest.mark.parametrize(
    ("log_density", "message"),
    [
        (lambda x, mean: -0.5 * (x - mean) ** 2, "adds up to 2.507"),
        (lambda x, mean: math.log(x - mean), "returned nan at x="),
    ],
)
def test_a_faulty_family_gets_a_clear_error(log_density, message):
    model = un.CustomSelection(log_density, None, theta={"mean": un.Normal(0, 1)}, selection=un.NoSelection())
    with pytest.raises(un.DataError, match=message):
        model.fit(FEW[["dose"]], **QUICK)


def test_a_custom_model_is_covered_only_as_declared():
    declared = replace(REGRESSION, smooth=True, test_power=0.5)
    assert REGRESSION.certify().covered is None
    assert declared.certify().delta(100, 1) == 10
    assert replace(declared, mixing=un.PowerUrn(1, 0.5)).certify().covered is False
    lee = replace(GAMMA, selection=un.DirichletProcess(1, un.Gamma(1, 1)))
    assert [lee.certify(**truth).covered for truth in ({}, {"shape": 1.99}, {"shape": 2.01})] == [
        None,
        False,
        True,
    ]
    assert replace(lee, continuous=None).certify(shape=3).covered is None
