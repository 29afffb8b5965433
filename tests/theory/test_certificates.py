import json
import math

import numpy as np
import pytest
from scipy import integrate, stats

import urnest as un
from urnest import DirichletProcess, Gamma, LogNormal, Normal, PowerUrn

THIN = un.GIG(1, 1, 1)
MIXTURES = {un.Rasch: Normal(0, 2), un.Weibull: THIN, un.PairedExponential: Gamma(2, 1)}
QUICK = {"seed": 1, "chains": 1, "draws": 1}


def failing(certificate):
    return [each.name for each in certificate.conditions if each.status == "fails"]


def lee_normal(base, **truth):
    prior = un.NormalInverseGamma(0, 1, 2, 2)
    return un.NormalSelection(mean_sd=prior, selection=DirichletProcess(2, base)).certify(**truth)


@pytest.mark.parametrize(
    ("model", "truth", "delta"),
    [(un.Rasch, {}, 100), (un.Weibull, {"shape": 2.0}, 100**0.125), (un.PairedExponential, {}, 10_000)],
)
def test_ishwarans_examples_are_covered_at_his_rates(model, truth, delta):
    certificate = model(mixing=DirichletProcess(1, MIXTURES[model])).certify(**truth)
    assert certificate.covered is True
    assert certificate.delta(10_000, radius=0.5) == pytest.approx(delta)
    assert {each.source for each in certificate.conditions} == {"paper"}
    assert certificate["Truth"].status == "assumed"


@pytest.mark.parametrize("model", MIXTURES)
@pytest.mark.parametrize(("exponent", "covered"), [(0.5, False), (0.999, False), (1, True), (1.001, True)])
def test_fresh_draws_must_sum_to_log_n(model, exponent, covered):
    certificate = model(mixing=PowerUrn(1, exponent, MIXTURES[model])).certify()
    assert certificate.covered is covered
    assert failing(certificate) == ([] if covered else ["C2(iii)"])
    assert (certificate.rate is None) != covered


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_an_arbitrary_urn_is_undecided_unless_something_else_fails(power):
    certificate = un.Rasch(mixing=un.Urn(lambda i: i**-power)).certify()
    assert certificate.covered is None
    assert f"i^-{power:.2f}" in certificate["C2(iii)"].reason
    assert un.Weibull(mixing=un.Urn(lambda i: i**-power, Gamma(2, 1))).certify().covered is False


@pytest.mark.parametrize(
    ("base", "rate"),
    [
        (Gamma(50, 1), None),
        (un.HalfNormal(1), None),
        (LogNormal(0, un.HalfNormal(1)), None),
        (un.GIG(1, Gamma(2, 1), 1), None),
        (LogNormal(Normal(0, 1), 2), "log(n)^2"),
        (un.GIG(1, 1, LogNormal(0, 1)), "log(n)^2"),
        (un.GIG(Normal(0, 1), THIN, 1), "16 shape"),
        (un.GIG(2, 1, 1e-9), "4 shape"),
    ],
)
def test_the_weibull_needs_a_base_with_thin_tails(base, rate):
    certificate = un.Weibull(mixing=DirichletProcess(1, base)).certify()
    assert failing(certificate) == ([] if rate else ["C3(i)"])
    assert rate in certificate.rate.delta if rate else "does not make" in certificate.verdict
    assert un.PairedExponential(mixing=DirichletProcess(1, base)).certify().covered


def test_the_suggested_bases_mend_the_weibull():
    remedy = un.Weibull(mixing=DirichletProcess(1, Gamma(2, 1))).certify()["C3(i)"].remedy
    for base in un.GIG(1, 0.5, 0.5), LogNormal(0, 2):
        assert type(base).__name__ in remedy
        assert un.Weibull(mixing=DirichletProcess(1, base)).certify().covered


@pytest.mark.parametrize(("factor", "covered"), [(0.999, False), (1, False), (1.001, True)])
def test_lees_normal_example_needs_a_wide_base(factor, covered):
    certificate = lee_normal(Normal(0, factor * math.sqrt(2) * 3), sd=3)
    assert certificate.covered is covered
    assert "Theorem 1" in certificate.theorem
    assert "not for theta" in certificate.verdict if covered else failing(certificate) == ["C4"]


def test_a_hyperprior_mends_it_and_without_one_the_truth_is_needed():
    assert lee_normal(Normal(0, 2)).covered is None
    assert lee_normal(Normal(Normal(0, 1), 1), sd=1).covered is False
    mended = lee_normal(Normal(mean_sd=un.NormalInverseGamma(0, 1, 2, 2)))
    assert mended.covered is True
    assert "Theorem 3" in mended.theorem


@pytest.mark.parametrize(("p", "theorem"), [(0.3, "Theorem 2"), (un.Beta(1, 1), "Theorem 3")])
def test_lees_poisson_example(p, theorem):
    certificate = un.PoissonSelection(Gamma(2, 1), DirichletProcess(1, un.Geometric(p))).certify()
    assert certificate.covered is True
    assert theorem in certificate.theorem
    assert certificate["D1"].status == "assumed"


@pytest.mark.parametrize(
    ("model", "truth", "family", "base"),
    [
        (un.ExponentialSelection, {}, stats.expon(), Gamma(0.45, 1)),
        (un.ExponentialSelection, {}, stats.expon(), Gamma(0.55, 1)),
        (un.ExponentialSelection, {}, stats.expon(), un.HalfNormal(1)),
        (un.ExponentialSelection, {}, stats.expon(), LogNormal(0, 3)),
        (un.ExponentialSelection, {}, stats.expon(), Normal(1, 1)),
        (un.LogNormalSelection, {"log_sd": 1}, stats.lognorm(1), LogNormal(0, 1.35)),
        (un.LogNormalSelection, {"log_sd": 1}, stats.lognorm(1), LogNormal(0, 1.45)),
        (un.LogNormalSelection, {}, stats.lognorm(1), Gamma(1, 1)),
    ],
)
def test_c4_agrees_with_the_integral(model, truth, family, base):
    def mass(start):
        logs = np.linspace(start, start + 10, 200)
        integrand = logs + family.logpdf(np.exp(logs)) - 2 * base.scipy.logcdf(np.exp(logs))
        return integrate.trapezoid(np.exp(integrand), logs)

    assert model(selection=DirichletProcess(1, base)).certify(**truth).covered is bool(mass(-60) < mass(-40))


@pytest.mark.parametrize(
    ("model", "base"),
    [
        (un.NormalSelection, LogNormal(0, 1)),
        (un.NormalSelection, un.Geometric(0.5)),
        (un.PoissonSelection, THIN),
    ],
)
def test_a_base_must_cover_the_support(model, base):
    model = model(selection=DirichletProcess(1, base))
    assert failing(model.certify()) == ["G1"]
    assert model.certify(minimum=1).covered is (base.support == "positive")


@pytest.mark.parametrize(
    ("population", "covered"),
    [
        (None, True),
        (500, True),
        (un.PowerLaw(1), True),
        ("PowerLaw(7)", True),
        (un.DiscreteUniform(1, 10**9), False),
        (un.Geometric(1e-6), False),
        (LogNormal(5, 3), False),
    ],
)
def test_the_prior_on_n_needs_a_polynomial_tail(population, covered):
    assert lee_normal(Normal(0, 2), sd=1, population=population).covered is covered


def test_smooth_curves_are_outside_the_paper():
    assert failing(un.NormalSelection().certify()) == ["Prior on w"]
    assert un.NormalSelection(selection=DirichletProcess()).certify().covered is True


def test_parametric_laws_and_meta_analysis_are_outside_the_papers():
    assert [failing(un.Weibull(mixing=law).certify()) for law in ("none", "gamma")] == [["Urn"]] * 2
    assert failing(un.MetaAnalysis(selection=DirichletProcess()).certify()) == ["One population"]


def test_a_fit_is_judged_by_its_design():
    def judged(model, simulated, **options):
        return model.certify(model.fit(model.simulate(40, seed=1, **simulated), **options, **QUICK))

    weibull, thin = (
        un.Weibull(mixing=DirichletProcess(1, Gamma(2, 1))),
        un.Weibull(mixing=DirichletProcess(1, THIN)),
    )
    censored = judged(thin, {"coef": [1], "censoring": 1}, time="time", event="event", covariates="x1")
    assert censored.covered
    assert censored["Censoring"].source == censored["Covariates"].source == "derived"
    assert failing(judged(thin, {"resolution": 0.5}, time="time", resolution=0.5)) == ["Rounding"]
    assert judged(weibull, {"group_size": 2}, time="time", group="group").rate.delta == "n"
    columns = {name: name for name in ("first", "second", "first_event", "second_event")}
    for censoring, resolution in (None, 0.5), (1, 0), (1, 0.5):
        design = {"censoring": censoring, "resolution": resolution}
        found = judged(un.PairedExponential(), design, resolution=resolution, **columns)
        assert found.covered is not bool(censoring and resolution)
    assert failing(judged(un.PoissonMixture(), {}, count="count")) == ["Theta"]
    assert judged(un.PoissonMixture(), {"coef": [1]}, count="count", covariates="x1").covered


def test_booklets_must_link_the_items():
    table = un.Rasch().simulate(40, difficulty=[0, 0, 0, 0], seed=1).astype(float)
    table.iloc[:20, :2] = table.iloc[20:, 2:] = np.nan
    anchored = un.Rasch(anchors={"item1": 0, "item4": 0})
    assert failing(un.Rasch().certify(un.Rasch().fit(table, **QUICK))) == ["Booklets"]
    assert anchored.certify(anchored.fit(table, **QUICK)).covered
    table.iloc[0, 0] = 1
    assert un.Rasch().certify(un.Rasch().fit(table, **QUICK)).covered


@pytest.mark.parametrize(
    "truth", [{"sigma": 1}, {"sd": -1}, {"sd": "wide"}, {"population": 2.5}, {"minimum": "0"}]
)
def test_bad_true_values_are_refused(truth):
    with pytest.raises(un.DataError, match=next(iter(truth))):
        lee_normal(Normal(0, 2), **truth)


def test_a_certificate_prints_and_exports_every_condition():
    certificate = un.Weibull(mixing=PowerUrn(1, 0.5, Gamma(1, 1))).certify()
    exported = json.loads(json.dumps(certificate.to_dict()))
    assert [each["name"] for each in exported["conditions"]] == list(certificate.table().index)
    assert all(f"{each.name}: {each.status}" in str(certificate) for each in certificate.conditions)
    assert str(certificate).count("Remedy") == 2
