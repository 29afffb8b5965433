"""Parametric laws, and delayed entry, whose posteriors are no sum over partitions."""

import numpy as np
import pandas as pd
import pytest
from oracles.joint import stick_breaking
from oracles.mixtures import CASES, FRAILTY, base_masses, standard_errors_off, weibull
from scipy import stats

import urnest as un

SPREAD = un.LogNormal(-0.5, 0.3)


def late_spells():
    """A case, and each unit's chance of surviving to its entry, along (unit, point, frailty)."""
    table = pd.DataFrame(
        {
            "t": [0.6, 2.3, 0.35, 6.1, 0.9, 4.4, 1.7],
            "d": [1, 1, 1, 0, 1, 1, 0],
            "x": [1.5, 0, 1, 0.5, 2, 0, 1],
            "entry": [0.5, 1, 0, 2, 0.3, 0, 1.2],
        }
    )
    options = {"time": "t", "event": "d", "entry": "entry", "resolution": 0}
    case = weibull(table, table.t, table.t.where(table.d == 1, np.inf), **options)
    return case, weibull(table, table.entry, np.full(7, np.inf)).densities


def laws(family, case):
    """The mass that each of some laws puts on the latent grid, and each law's prior weight."""
    centres = base_masses(case.base, case.latent)
    if family == "none":
        return np.eye(centres.size), centres
    spreads = SPREAD.scipy.ppf((np.arange(20) + 0.5) / 20)[:, None, None]
    values, centre = case.latent, case.latent[:, None]
    if family == "gamma":
        masses = stats.gamma.pdf(values, spreads**-2, scale=centre * spreads**2) * values
    elif case.base.support == "positive":
        masses = stats.norm.pdf(np.log(values), np.log(centre), spreads)
    else:
        masses = stats.norm.pdf(values, centre, spreads)
    masses = masses.reshape(-1, values.size)
    return masses / masses.sum(axis=1, keepdims=True), np.tile(centres, 20)


def assert_matches(case, urn, masses, weights, survivals=None):
    likelihoods = np.prod(case.densities @ masses.T, axis=0)
    if survivals is not None:
        likelihoods /= np.prod(survivals @ masses.T, axis=0) + 1e-300
    posterior = likelihoods @ weights * case.prior[:, 0]
    means = {name: np.average(values[:, 0], weights=posterior) for name, values in case.grid.items()}
    fit = case.model(urn).fit(case.table, **case.options, seed=1, chains=2, draws=1500)
    found = standard_errors_off(fit, means)
    assert max(map(abs, found.values())) < 4, found


def urn_for(family, base):
    return un.Homogeneous(base) if family == "none" else un.Parametric(base, family=family, spread=SPREAD)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("rasch", "none"),
        ("partial credit", "normal"),
        ("grouped intervals", "gamma"),
        ("exact times", "normal"),
        ("pairs", "gamma"),
        ("counts", "none"),
        ("counts", "gamma"),
    ],
)
def test_parametric_laws(name, family):
    case = CASES[name]()
    assert_matches(case, urn_for(family, case.base), *laws(family, case))


@pytest.mark.parametrize("family", ["none", "gamma"])
def test_delayed_entry_under_a_parametric_law(family):
    case, survivals = late_spells()
    assert_matches(case, urn_for(family, case.base), *laws(family, case), survivals)


def test_delayed_entry_under_a_dirichlet_process():
    (case, survivals), rng = late_spells(), np.random.default_rng(1)
    base, masses = base_masses(case.base, FRAILTY), np.zeros((4000, FRAILTY.size))
    for law in masses:
        weights = stick_breaking(3.0, 1e-8, rng)
        np.add.at(law, rng.choice(FRAILTY.size, weights.size, p=base), weights)
    assert_matches(case, un.DirichletProcess(3.0, case.base), masses, np.ones(len(masses)), survivals)
