"""The data and priors of the speed benchmark."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import urnest as un

RASCH = un.Rasch(un.Normal(0, 3), un.DirichletProcess(1, un.Normal(0, 3)), reference="item20")
WEIBULL = un.Weibull(un.LogNormal(0, 1), un.Normal(0, 2), un.DirichletProcess(1, un.LogNormal(0, 2)))
SELECTION = un.NormalSelection(un.Normal(0, 2), un.LogNormal(0, 1), un.DirichletProcess(2, un.Normal(0, 2)))
SPELLS = {"time": "time", "event": "event", "covariates": "x1 + x2"}


def answers(n, seed):
    """Twenty items, and three levels of ability."""
    rng = np.random.default_rng(seed)
    ability = rng.choice([-1.5, 0.0, 2.0], n, p=[0.3, 0.45, 0.25])
    return RASCH.simulate(n, difficulty=np.linspace(-2, 2, 20), ability=ability, seed=rng).astype(int)


def spells(n, seed):
    """Shape 1.5, a normal and a binary covariate, three levels of frailty, and some censoring."""
    rng = np.random.default_rng(seed)
    covariates = {"x1": rng.normal(size=n), "x2": rng.integers(2, size=n)}
    frailty = rng.choice([0.2, 1.0, 5.0], n, p=[0.3, 0.4, 0.3])
    design = {"covariates": covariates, "frailty": frailty, "censoring": un.Gamma(1, 1 / 6)}
    return WEIBULL.simulate(n, shape=1.5, coef=[0.5, -0.5], seed=rng, **design)


def values(n, seed):
    """Those of n standard normal values that a probit curve lets through: about 38%."""
    return SELECTION.simulate(n, weight=lambda x: ndtr((x - 0.3) / 0.7), mean=0, sd=1, seed=seed)


class Workload(NamedTuple):
    model: object
    generate: Callable
    size: int
    options: dict
    draws: int  # per chain; like the peer's, enough that warm-up is a small part
    parameters: tuple[str, ...]
    peer: str

    def table(self, seed):
        return self.generate(self.size, seed)


WORKLOADS = {
    "R2k": Workload(RASCH, answers, 2_000, {}, 3000, ("difficulty",), "rasch"),
    "R100k": Workload(RASCH, answers, 100_000, {}, 3000, ("difficulty",), "rasch"),
    "W2k": Workload(WEIBULL, spells, 2_000, SPELLS, 2000, ("shape", "coef"), "weibull"),
    "W20k": Workload(WEIBULL, spells, 20_000, SPELLS, 1000, ("shape", "coef"), "weibull"),
    "S1k-known": Workload(
        SELECTION, values, 1_000, {"value": "value", "population": 1_000}, 2000, ("mean", "sd"), "selection"
    ),
    "S1k-unknown": Workload(SELECTION, values, 1_000, {"value": "value"}, 2000, ("mean", "sd"), "selection"),
}
