"""The meta-analysis against quadrature and importance sampling."""

import numpy as np
import pandas as pd
import pytest
from oracles import meta
from oracles import selection as oracle
from scipy import stats

import urnest as un
from urnest.models.meta.curves import lay_curves

STUDIES = pd.DataFrame(
    {
        "effect": [0.45, 0.62, 0.28, 0.1, 0.85, -0.12],
        "se": [0.2, 0.3, 0.15, 0.1, 0.4, 0.25],
        "dose": [1.0, 2.0, 0.0, 0.5, 3.0, 1.0],
        "registered": [0, 0, 0, 1, 0, 0],
    }
)
PRIORS = {"mean": un.Normal(0.1, 0.4), "tau": un.HalfNormal(0.3)}
SIZE = 60_000


def fitted(selection, direction="positive", table=STUDIES, **options):
    model = un.MetaAnalysis(**PRIORS, coef=un.Normal(0, 0.2), selection=selection)
    return model.fit(table, effect="effect", se="se", direction=direction, seed=1, draws=2000, **options)


def on_grid(cut=None, direction="positive"):
    """Nodes for the mean, tau and the chance under the step, with their posterior weights."""
    levels = [1.0] if cut is None else (np.arange(40) + 0.5) / 40
    axes = np.linspace(-1.5, 1.5, 61), (np.arange(40) + 0.5) / 32, levels
    mean, tau, level = (each.ravel() for each in np.meshgrid(*axes))
    curve = np.array([[-np.inf, cut or 0.0]]), np.c_[level, 1 - level]
    weights = meta.likelihood(STUDIES, np.tile(mean[:, None], 6), tau, *curve, direction)
    return mean, tau, level, weights * stats.norm.pdf(mean, 0.1, 0.4) * stats.norm.pdf(tau, 0, 0.3)


def test_no_selection_matches_quadrature():
    fit, (mean, tau, _, weights) = fitted(un.NoSelection()), on_grid()
    oracle.assert_agrees(fit.posterior["mean"], np.average(mean, weights=weights))
    oracle.assert_agrees(fit.posterior["tau"], np.average(tau, weights=weights))
    _, lower, upper = fit.predict().iloc[0]
    below = [np.average(stats.norm.cdf(limit, mean, tau), weights=weights) for limit in (lower, upper)]
    assert below == pytest.approx([0.025, 0.975], abs=0.008)
    kept = tau**2 / (tau**2 + 0.3**2)
    median = fit.studies()["median"].iloc[1]
    shrunk = stats.norm.cdf(median, kept * 0.62 + (1 - kept) * mean, 0.3 * np.sqrt(kept))
    assert np.average(shrunk, weights=weights) == pytest.approx(0.5, abs=0.035)


@pytest.mark.parametrize(("direction", "cut"), [("positive", 0.025), ("negative", 0.5), ("two-sided", 0.05)])
def test_a_fixed_step_matches_quadrature(direction, cut):
    fit = fitted(un.Steps(cut), direction)
    mean, tau, level, weights = on_grid(
        stats.norm.isf(cut / (2 if direction == "two-sided" else 1)), direction
    )
    for draws, values in (
        (fit.posterior["mean"], mean),
        (fit.posterior["tau"], tau),
        (fit.nuisance["jump"][..., 0], level),
    ):
        oracle.assert_agrees(draws, np.average(values, weights=weights))
    at_zero = weights[np.abs(mean) < 1e-9].sum() / weights.sum() / 0.05
    factor = fit.evidence().loc["Bayes factor for an effect", "value"]
    assert factor == pytest.approx(stats.norm.pdf(0, 0.1, 0.4) / at_zero, rel=0.1)


def test_leaving_a_study_out_matches_fitting_without_it():
    table = fitted(un.Steps()).influence()
    for study in 1, 5:
        rest = fitted(un.Steps(), table=STUDIES.drop(study)).summary().loc["mean"]
        assert table["median"].iloc[study] == pytest.approx(rest["median"], abs=0.15 * rest["sd"])


def compare(fit, thresholds, jumps, rng, direction, moderated):
    draws = {"mean": rng.normal(0.1, 0.4, SIZE), "tau": np.abs(rng.normal(0, 0.3, SIZE))}
    coef = rng.normal(0, 0.2, SIZE) * moderated
    means = draws["mean"][:, None] + np.outer(coef, STUDIES["dose"])
    table = STUDIES.assign(exempt=STUDIES["registered"] * moderated)
    weights = meta.likelihood(table, means, draws["tau"], thresholds, jumps, direction)
    for name, values in (draws | ({"coef": coef} if moderated else {})).items():
        oracle.assert_agrees(fit.posterior[name].squeeze(), *oracle.weighted_mean(values, weights), name)
    level = (fit.nuisance["jump"] * (fit.nuisance["threshold"] <= 1)).sum("step")
    oracle.assert_agrees(level, *oracle.weighted_mean((jumps * (thresholds <= 1)).sum(1), weights), "w")
    return weights


CASES = pytest.mark.parametrize(("direction", "moderated"), [("positive", True), ("two-sided", False)])
MODERATED = {"moderators": "dose", "exempt": "registered"}


@CASES
def test_the_default_matches_importance_sampling(direction, moderated):
    fit, rng = fitted(None, direction, **MODERATED if moderated else {}), np.random.default_rng(0)
    curves, edges = lay_curves(un.PublicationBias(), direction)
    levels = oracle.curve_levels(curves, SIZE, rng)
    weights = compare(fit, edges[None], np.diff(levels, prepend=0), rng, direction, moderated)
    assert fit.selection_probability == pytest.approx(np.average(levels[:, 0] < 1, weights=weights), abs=0.04)


@CASES
def test_a_dirichlet_process_matches_importance_sampling(direction, moderated):
    process, rng = un.DirichletProcess(1, un.Normal(0.5, 1.5)), np.random.default_rng(0)
    fit = fitted(process, direction, **MODERATED if moderated else {})
    shares = oracle.sticks(1, SIZE, rng)[:, :20]
    compare(fit, rng.normal(0.5, 1.5, shares.shape), shares, rng, direction, moderated)
