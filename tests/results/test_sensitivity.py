import pytest
from oracles.conjugate import Means, exact

import urnest as un

PRIOR = un.Normal(0, 1)


@pytest.mark.parametrize(
    ("value", "se", "methods", "decided"),
    [
        (0.3, 0.2, ["reweighted", "reweighted"], [False, False]),
        (1.0, 0.3, ["reweighted", "reweighted"], [False, True]),
        (6.0, 0.7, ["refit", "refit"], [True, True]),
        (0.0, 50.0, ["refit", "reweighted"], [True, True]),
    ],
)
def test_changed_posteriors_match_the_exact_ones(value, se, methods, decided):
    fit = Means(PRIOR).fit(["a"], value, se, draws=2500)
    assert not fit.problems
    table = fit.sensitivity()
    mean, sd = exact(value, se, PRIOR)
    for row, factor in zip(table.itertuples(), (2, 0.5), strict=True):
        new_mean, new_sd = exact(value, se, PRIOR.widened(factor))
        # Four standard errors at 5,000 effective draws: 0.07 sd for a median, 0.15 sd for a 2.5% point.
        assert row.median == pytest.approx(new_mean, abs=0.07 * new_sd)
        assert row.upper == pytest.approx(new_mean + 1.96 * new_sd, abs=0.15 * new_sd)
        assert row.shift == pytest.approx((new_mean - mean) / sd, rel=0.05, abs=0.15)
        assert row.width == pytest.approx(new_sd / sd, rel=0.08)
    assert (table["method"].tolist(), table["decided"].tolist()) == (methods, decided)
    assert [problem.code for problem in fit.problems] == ["prior_sensitive"] * any(decided)


def test_chance_differences_between_short_runs_are_no_caution(monkeypatch):
    fit = Means(PRIOR).fit(list(range(300)), 0.0, 0.01, draws=20)
    other = Means(PRIOR).fit(list(range(300)), 0.0, 0.01, draws=20, seed=2)
    monkeypatch.setattr(Means, "sample", lambda *_, **__: other)
    table = fit.sensitivity()
    assert table["shift"].abs().max() > 0.4
    assert not table["decided"].any()
