import numpy as np
import pytest
from oracles.joint import drift

import urnest as un

SIZE = 600
ABILITIES = un.DirichletProcess(un.Gamma(3, 2), un.Normal(un.Normal(0, 0.5), un.LogNormal(0, 0.4)))
FRAILTIES = un.DirichletProcess(un.Gamma(3, 2), un.LogNormal(un.Normal(0, 0.5), un.LogNormal(-0.3, 0.4)))
RASCH = un.Rasch(un.Normal(0, 1), ABILITIES)
WEIBULL = un.Weibull(un.LogNormal(0, 0.3), un.Normal(0, 0.4), FRAILTIES)
PAIRED = un.PairedExponential(un.LogNormal(0, 0.5), FRAILTIES)


def answers(latent, rng):
    difficulty = rng.normal(size=6)
    difficulty -= difficulty.mean()
    table = RASCH.simulate(SIZE, difficulty=difficulty, ability=latent(), seed=rng).astype(float)
    table.iloc[:200, :2] = np.nan
    return {"difficulty": difficulty}, table, {}


def spells(resolution):
    def generate(latent, rng):
        truth = {"shape": rng.lognormal(0, 0.3), "coef": rng.normal(0, 0.4, 2)}
        covariates = {"x1": rng.normal(0.5, 1, SIZE), "x2": rng.integers(2, size=SIZE)}
        design = {"covariates": covariates, "censoring": un.Gamma(2, 0.5), "resolution": resolution}
        table = WEIBULL.simulate(SIZE, **truth, **design, frailty=latent(), seed=rng)
        return (
            truth,
            table,
            {"time": "time", "event": "event", "covariates": "x1 + x2", "resolution": resolution},
        )

    return generate


def delayed_spells(latent, rng):
    truth = {"shape": rng.lognormal(0, 0.3), "coef": rng.normal(0, 0.4, 1)}
    design = {"covariates": {"x1": rng.normal(size=SIZE)}, "censoring": 5.0}
    entry = rng.uniform(0, 0.3, SIZE) * (rng.random(SIZE) < 0.7)
    table = WEIBULL.simulate(SIZE, **truth, **design, frailty=latent(), seed=rng)
    while (unseen := table.time <= entry).any():
        table[unseen] = WEIBULL.simulate(SIZE, **truth, **design, frailty=latent(), seed=rng)[unseen]
    options = {"time": "time", "event": "event", "covariates": "x1", "entry": "entry", "resolution": 0}
    return truth, table.assign(entry=entry), options


def pairs(latent, rng):
    ratio = rng.lognormal(0, 0.5)
    table = PAIRED.simulate(SIZE, ratio=ratio, rate=latent(), censoring=un.Gamma(2, 0.5), seed=rng)
    return {"ratio": ratio}, table, {name: name for name in table} | {"resolution": 0}


def pairs_over(base):
    return un.PairedExponential(PAIRED.ratio, FRAILTIES.with_base(base))


CASES = {
    "rasch": (RASCH, answers, 1e-4),
    "exact times": (WEIBULL, spells(0), 1e-4),
    "rounded times": (WEIBULL, spells(0.2), 1e-4),
    "delayed entry": (WEIBULL, delayed_spells, 1e-7),
    "pairs": (PAIRED, pairs, 1e-4),
    "learned gamma base": (pairs_over(un.Gamma(un.LogNormal(1, 0.3), un.Gamma(4, 2))), pairs, 1e-4),
    "learned GIG base": (pairs_over(un.GIG(un.Normal(0.5, 0.5), un.Gamma(4, 2), 1)), pairs, 1e-4),
}


def scores(case, replicates=80, **tuning):
    model, generate, cutoff = CASES[case]
    return drift(model, generate, SIZE, cutoff / SIZE, replicates, sweeps=20, seed=1, **tuning)


@pytest.mark.parametrize("case", CASES)
def test_the_tuned_sampler_keeps_the_joint_distribution(case):
    found, compressed = scores(case)
    assert max(map(abs, found.values())) < 4, found
    assert case == "rasch" or compressed > 0.8


def test_so_does_the_move_of_theta_alone_that_large_data_get():
    found, _ = scores("rasch", striding=True, stirring=0.2)
    assert max(map(abs, found.values())) < 4, found
