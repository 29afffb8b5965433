"""The default prior against importance sampling from a second implementation of it."""

from functools import cache, partial

import numpy as np
import pytest
from oracles import selection as oracle
from scipy import stats

import urnest as un
from urnest.engine.selection.curve_chain import Effort
from urnest.models.selection import model as module
from urnest.models.selection.cells import lay_cells, ramp_curves

SIZE = 150_000
CASES = {
    "normal": (un.NormalSelection(), [-0.4, 0.31, 0.37, 0.52, 0.66, 0.9, 1.73, 2.4], {"resolution": 0}),
    "lognormal": (un.LogNormalSelection(), [1, 1, 2, 2, 2, 3, 4, 7], {"resolution": 1}),
    "exponential": (un.ExponentialSelection(), [4.1, 4.3, 4.3, 4.4, 4.5, 4.6, 4.9, 5.4], {"minimum": 4.0}),
    "poisson": (un.PoissonSelection(), [0, 1, 2, 2, 3, 3, 3, 5], {}),
}
SEEN = 8


@cache
def from_prior(case, population):
    (model, values, options), rng = CASES[case], np.random.default_rng(0)
    fit = model.fit({"x": values}, **options, population=population, seed=0, chains=1, draws=1)
    draws = {name: fit.priors[name].prior.sample(SIZE, rng) for name in model.parameters}
    if len(draws) == 2:
        mean, sd = draws
        draws[mean] = fit.priors[mean].prior.mean + (draws[mean] - fit.priors[mean].prior.mean) * draws[sd]
    cells = lay_cells(fit.values, model.support, log=model.log_scale)
    levels = oracle.curve_levels(ramp_curves(fit.priors["selection"].prior, cells.bounds), SIZE, rng)
    tails = model.distribution(**{name: each[:, None] for name, each in draws.items()}).sf(cells.edges)
    with np.errstate(invalid="ignore"):
        masses = np.nan_to_num(-np.diff(tails / tails[:, :1], append=0) * levels)
    product = masses[:, np.searchsorted(cells.edges, values) - 1].prod(1)
    return product, draws, masses.sum(1).clip(1e-30, 1), (levels[:, 0] == 1).astype(float)


def compare(case, population):
    (model, values, options), (product, draws, selected, constant) = (
        CASES[case],
        from_prior(case, 16 if population == 16 else None),
    )
    if population is None:
        weights = product * selected**-SEEN
    elif isinstance(population, int):
        rng = np.random.default_rng(1)
        ceiling = np.where(rng.random(SIZE) < un.Ramps().reaches_one, 1, rng.random(SIZE))
        selected = selected * ceiling
        weights = product * ceiling**SEEN * (1 - selected) ** (population - SEEN)
    else:
        weights = product * oracle.inverse_square_plan(SEEN, selected)
    fit = model.fit({"x": values}, **options, population=population, seed=1, chains=2, draws=1500)
    for name, each in (draws | {"selected": selected}).items():
        oracle.assert_agrees(fit.posterior[name], *oracle.weighted_mean(each, weights), name)
    flat = (fit.nuisance["jump"].values[..., 1:] == 0).all(-1)
    oracle.assert_agrees(flat, *oracle.weighted_mean(constant, weights), "no selection")


@pytest.mark.parametrize("population", [None, 16, un.PowerLaw(2)], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_the_default_matches_importance_sampling(case, population):
    compare(case, population)


@pytest.mark.parametrize("population", [None, 16])
def test_a_ladder_of_powers_leaves_the_posterior_alone(population, monkeypatch):
    monkeypatch.setattr(module, "Effort", partial(Effort, rounds=2, easy=1.0))
    compare("normal", population)


def test_no_selection_is_the_conjugate_posterior():
    counts = [0, 1, 2, 2, 3, 3, 3, 5]
    fit = un.PoissonSelection(un.Gamma(2, 1), un.NoSelection()).fit({"x": counts}, seed=1, draws=2000)
    exact = stats.gamma(2 + sum(counts), scale=1 / (1 + len(counts)))
    oracle.assert_agrees(fit.posterior["rate"], exact.mean())
    oracle.assert_agrees(fit.posterior["rate"] < exact.ppf(0.1), 0.1)
    assert (fit.posterior["population"] == len(counts)).all()
