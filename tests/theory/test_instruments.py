import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import urnest as un
from urnest.instruments import (
    FiniteMixture,
    LowerTailTest,
    RatioTest,
    ScoreOneTest,
    Selected,
    levy_distance,
    paired_entropy,
    rasch_entropy,
    selected_entropy,
    weak_distance,
    weibull_entropy,
)

TRIES = 500


def accepted(test, model, n, **truth):
    rng = np.random.default_rng(1)
    return np.mean([test(model.simulate(n, seed=rng, **truth)).accepted for _ in range(TRIES)])


def noise(chance):
    return 4 * np.sqrt(chance * (1 - chance) / TRIES)


def test_the_ratio_test_errs_as_stated_whatever_the_rates():
    test, model, rates = RatioTest(2, 1), un.PairedExponential(), np.geomspace(1e-6, 1e6, 80)
    false_alarm, miss = test.error_rates(80)
    assert abs(1 - accepted(test, model, 80, ratio=2, rate=rates) - false_alarm) < noise(false_alarm)
    assert abs(accepted(test, model, 80, ratio=3, rate=rates) - miss) < noise(miss)
    assert np.log(test.error_rates(40_000)) / np.log(test.error_rates(20_000)) == pytest.approx(2, abs=0.1)


def test_the_lower_tail_test_errs_as_stated():
    test, model, n = LowerTailTest(1, reach=2, most=5), un.Weibull(), 400
    false_alarm, miss = test.error_rates(n, 0.6, [0.5, 2.5])
    usual = accepted(test, model, n, shape=1, frailty=lambda n, rng: rng.choice([0.5, 2.5], n))
    assert abs(1 - usual - false_alarm) < noise(false_alarm)
    assert abs(accepted(test, model, n, shape=1.6, frailty=n**0.3) - miss) < noise(miss)
    assert accepted(test, model, n, shape=0.4, frailty=n**-0.3) < miss + noise(miss)


def test_the_score_one_test_keeps_its_bounds():
    null, other, people = np.array([-0.5, 0, 0.5]), np.array([0.7, 0, -0.7]), 150
    test = ScoreOneTest(null, 0.1)
    counts = np.array([(a, b, people - a - b) for a in range(people + 1) for b in range(people + 1 - a)])
    inside = special.rel_entr(counts / people, special.softmax(-null)).sum(axis=1) <= 0.1
    exact = [
        stats.multinomial.pmf(counts[which], people, special.softmax(-difficulty)).sum()
        for which, difficulty in ((~inside, null), (inside, other))
    ]
    bounds = test.error_rates(people, other)
    assert exact[0] < bounds.false_alarm < 0.01
    assert exact[1] < bounds.miss < 30 * exact[1]
    for row in 0, 4000, 8000, 9000:
        table = pd.DataFrame(np.eye(3, dtype=int).repeat(counts[row], axis=0).tolist() + [[1, 1, 0]] * 50)
        assert test(table).accepted == inside[row]
    assert test(un.Rasch().simulate(5000, difficulty=null, ability=un.Normal(-1, 3), seed=1)).accepted


def test_the_rasch_entropy_is_the_sum_over_patterns():
    first, second = FiniteMixture([0, 1, -1, 2], [-1, 2], [1, 3]), FiniteMixture([1, 0, 0, 0.5], [0, 1, 3])
    patterns = np.array(list(itertools.product([0, 1], repeat=4)))[:, None]
    chances = [
        stats.bernoulli.pmf(patterns, special.expit(each.values[:, None] - each.theta)).prod(axis=2)
        @ each.weights
        for each in (first, second)
    ]
    assert rasch_entropy(first, second) == pytest.approx(stats.entropy(*chances))


def test_the_hazard_entropies_are_the_integrals():
    first, second = FiniteMixture(1.5, [0.5, 3], [1, 2]), FiniteMixture(2.0, [0.2, 1])

    def weibull(mixture, time):
        return (
            stats.weibull_min.pdf(time, mixture.theta, scale=mixture.values ** (-1 / mixture.theta))
            @ mixture.weights
        )

    exact = integrate.quad(lambda time: special.rel_entr(weibull(first, time), weibull(second, time)), 0, 25)[
        0
    ]
    assert weibull_entropy(first, second) == pytest.approx(exact, rel=1e-6)

    def pairs(mixture, a, b):
        rates = mixture.values
        return mixture.theta * rates**2 * np.exp(-rates * (a + mixture.theta * b)) @ mixture.weights

    exact = integrate.dblquad(
        lambda a, b: special.rel_entr(pairs(first, a, b), pairs(second, a, b)), 0, 60, 0, 60
    )[0]
    assert paired_entropy(first, second) == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize(
    ("entropy", "theta"), [(rasch_entropy, [0.0, 1.0]), (weibull_entropy, 1.5), (paired_entropy, 2.0)]
)
def test_entropy_is_quadratic_near_the_truth(entropy, theta):
    def moved(step):
        return FiniteMixture(np.add(theta, step), [0.5 - step, 2 + 3 * step], [0.3 + step, 0.7 - step])

    assert entropy(moved(0), moved(0.002)) / entropy(moved(0), moved(0.001)) == pytest.approx(4, rel=0.01)


def test_selected_laws_match_closed_forms():
    skewed, cut = Selected(stats.norm(), stats.norm.cdf), Selected(stats.norm(), lambda x: x > 1)
    assert skewed.cdf(np.array([-1, 0.5])) == pytest.approx(stats.skewnorm.cdf([-1, 0.5], 1), abs=1e-6)
    assert selected_entropy(skewed, Selected(stats.norm())) == pytest.approx(np.log(2) - 0.5, abs=1e-6)
    assert selected_entropy(cut, Selected(stats.norm())) == pytest.approx(-stats.norm.logsf(1), abs=1e-3)
    assert selected_entropy(skewed, cut) == np.inf
    counts = Selected(stats.poisson(2)), Selected(stats.poisson(3))
    assert selected_entropy(*counts) == pytest.approx(2 * np.log(2 / 3) + 1)
    gaps = stats.poisson.cdf(np.arange(20), 2) - stats.poisson.cdf(np.arange(20), 3)
    assert weak_distance(*counts) == pytest.approx(gaps.max())
    assert weak_distance(Selected(stats.uniform()), Selected(stats.uniform(0.2))) == pytest.approx(
        0.1, abs=1e-4
    )
    # Two point masses are weakly close, though their cdfs differ by 1.
    points, steps = np.array([0, 0, 0.01, 0.01]), np.array([[0, 1, 1, 1], [0, 0, 0, 1]])
    assert levy_distance(points, *steps) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("model", "law"), [(un.NormalSelection(), stats.norm()), (un.PoissonSelection(), stats.poisson(1))]
)
def test_a_fit_nears_the_observed_law(model, law):
    fit = model.fit(model.simulate(4000, weight=special.expit, seed=1), seed=1, chains=1, draws=100)
    assert np.median(weak_distance(fit, Selected(law, special.expit), 50)) < 0.03
    assert weak_distance(fit, Selected(law), 50).min() > 0.05


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: RatioTest(0, 1),
        lambda: LowerTailTest(1).error_rates(100, 2),
        lambda: ScoreOneTest([0, 1], 0.1)({"a": [1], "b": [0], "c": [0]}),
        lambda: FiniteMixture(1, [1, 2], [1]),
        lambda: weibull_entropy(FiniteMixture(1, -1), FiniteMixture(1, 1)),
        lambda: Selected(stats.norm(), np.exp).share,
    ],
)
def test_bad_arguments_are_refused(attempt):
    with pytest.raises(un.DataError):
        attempt()
