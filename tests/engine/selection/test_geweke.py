"""Geweke's (2004) test, with independent restarts.

A state from the prior and data from that state are a draw from the posterior. Sweeps that are right keep it
one, so every statistic of state and data has the same mean after them as before.
"""

import numpy as np
import pytest
from oracles import selection as oracle
from scipy import stats

import urnest as un
from urnest.engine import laws
from urnest.engine.selection import steps
from urnest.engine.selection.curve_chain import CurveChain, Effort
from urnest.engine.selection.curves import draw_curves, draw_numbers
from urnest.engine.selection.step_chain import StepChain
from urnest.engine.selection.target import Plan, Posterior
from urnest.models.selection.cells import ramp_curves
from urnest.models.selection.families.normal import NormalFamily
from urnest.models.selection.families.poisson import PoissonFamily
from urnest.models.selection.likelihood import FAR, BoundSample, Intervals

REPEATS, SWEEPS, CUTOFF = 1200, 8, 1e-5
NORMAL_PRIORS = np.array([laws.encode(un.Normal(0, 0.7)), laws.encode(un.LogNormal(0, 0.3))])


def assert_unchanged(pairs):
    changes = np.diff(np.array(pairs), axis=1)[:, 0]
    assert (changes.std(0) > 0).all()
    scores = changes.mean(0) / changes.std(0) * np.sqrt(len(changes))
    assert np.abs(scores).max() < 4, scores


def posterior(family, size, priors, intervals=None):
    def bind():
        return BoundSample(family, float(size), -np.inf, intervals)

    return Posterior(
        bind, priors, np.array([float(size)]), Plan(), np.zeros(len(priors)), 0.3 * np.eye(len(priors))
    )


def steps_before_and_after(process, rng, *, stated=None):
    counts, truth = process.base.support == "count", process.realize(rng)
    theta = np.log(rng.gamma(4, 0.5, 1)) if counts else rng.normal(0, [0.7, 0.3])
    shares = oracle.sticks(truth.concentration, 1, rng)[0]
    shares = shares[shares > CUTOFF] / shares[shares > CUTOFF].sum()
    thresholds = np.sort(truth.base.sample(shares.size, rng)).astype(float)
    shares = rng.permutation(shares)
    law, centre = (
        (stats.poisson, (np.exp(theta[0]),)) if counts else (stats.norm, (theta[0], np.exp(theta[1])))
    )
    passing = law.sf(thresholds - counts, *centre)
    if shares @ passing < 1e-9:
        return None
    sources = rng.choice(shares.size, 6, p=shares * passing / (shares @ passing))
    values = np.sort(law.isf(passing[sources] * rng.random(6), *centre))
    if not np.isfinite(values).all():
        return None
    family = PoissonFamily(6.0, values.mean()) if counts else NormalFamily(6.0, values.mean(), values.std())
    priors = laws.encode(un.Gamma(4, 2))[None] if counts else NORMAL_PRIORS
    rows = steps.Rows(values, values, np.arange(7.0))
    chain = StepChain(posterior(family, 6, priors), rows, stated or process, rng)
    state = chain._steps
    state.theta[:], state.used[0], state.tuning[steps.CUTOFF] = theta, shares.size, CUTOFF
    state.atoms[: shares.size, steps.LOCATION] = thresholds + counts * rng.random(shares.size)
    state.atoms[: shares.size, steps.SHARE] = shares
    state.atoms[: shares.size] = state.atoms[np.argsort(state.atoms[: shares.size, steps.LOCATION])]
    state.hyper.concentration[0], state.hyper.base[0] = truth.concentration, laws.encode(truth.base)

    def statistics(theta, selected, concentration, base, thresholds, shares):
        level, spread = shares[thresholds <= values[0]].sum(), np.log(shares @ shares)
        return [
            *theta,
            theta[0] ** 2,
            selected,
            np.log(concentration),
            *base[1 : 3 - counts],
            np.log(level),
            spread,
        ]

    before = statistics(
        theta, shares @ passing, truth.concentration, state.hyper.base[0].copy(), thresholds, shares
    )
    draws = chain.advance(1, SWEEPS, False)
    names = "theta", "selected", "concentration", "base", "threshold", "jump"
    return before, statistics(*(draws[name][0] for name in names))


NORMAL_BASE = un.Normal(mean_sd=un.NormalInverseGamma(0.0, 2.0, 6.0, 6.0))


@pytest.mark.parametrize("base", [NORMAL_BASE, un.Geometric(un.Beta(6, 6))], ids=["normal", "geometric"])
def test_steps_and_their_hyperpriors(base):
    rng, process = np.random.default_rng(0), un.DirichletProcess(un.Gamma(8, 6), base)
    pairs = [steps_before_and_after(process, rng) for _ in range(REPEATS)]
    assert pairs.count(None) < 0.005 * REPEATS
    assert_unchanged([pair for pair in pairs if pair])


def test_a_wrong_hyperprior_is_caught():
    rng, process = np.random.default_rng(0), un.DirichletProcess(un.Gamma(8, 6), NORMAL_BASE)
    wrong = un.DirichletProcess(un.Gamma(10, 6), NORMAL_BASE)
    with pytest.raises(AssertionError):
        assert_unchanged(
            [pair for _ in range(400) if (pair := steps_before_and_after(process, rng, stated=wrong))]
        )


def test_the_default_prior():
    rng, size, bounds = np.random.default_rng(0), 150, np.linspace(-4, 4, 25)
    curves = ramp_curves(un.Ramps(location=un.Normal(0, 0.7), width=un.LogNormal(-0.3, 0.5)), bounds)
    edges, numbers, levels = (
        np.append(-FAR, bounds[1:-1]),
        draw_numbers(curves, REPEATS, rng),
        np.zeros((REPEATS, 24)),
    )
    draw_curves(curves, numbers, levels)
    pairs = []
    for state, curve in zip(numbers, levels, strict=True):
        theta = rng.normal(0, [0.7, 0.3])

        def masses(theta, curve):
            return -np.diff(stats.norm.sf(edges, theta[0], np.exp(theta[1])), append=0) * curve

        counts = rng.multinomial(size, masses(theta, curve) / masses(theta, curve).sum()).astype(float)
        used = counts > 0
        intervals = Intervals(edges[used], np.append(edges[1:], FAR)[used], counts[used])
        target = posterior(NormalFamily(0.0, 0.0, 0.0), size, NORMAL_PRIORS, intervals)
        chain = CurveChain(target, curves, edges, counts, Effort(), rng)
        chain._ladder.numbers[0], chain._ladder.positions[0] = state, theta / 0.3
        draws, pair = chain.advance(1, SWEEPS, False), []
        for point, shape in (theta, curve), (draws["theta"][0], draws["levels"][0]):
            seen = masses(point, shape)
            fit = counts[used] @ np.log(seen[used] / seen.sum())
            pair.append(
                [*point, *point**2, seen.sum(), fit, shape[0] == 1, shape[0] == 0, *shape[[8, 12, 16]]]
            )
        pairs.append(pair)
    assert_unchanged(pairs)
