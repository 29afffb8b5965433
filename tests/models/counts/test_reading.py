import numpy as np
import pytest

import urnest as un

GOOD = un.PoissonMixture().simulate(60, coef=[0.3], rate=5.0, seed=1).assign(arm=["a", "b", "c"] * 20)


def fit(table, **options):
    return un.PoissonMixture().fit(
        table, count="count", exposure="exposure", **options, seed=1, draws=30, chains=2
    )


def changed(column, value):
    return GOOD.assign(**{column: GOOD[column].astype(float).mask(GOOD.index == 4, value)})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (changed("count", 1.5), {}, r"'count' has values that are not counts: row 4 \(1.5\)"),
        (changed("count", -1), {}, r"row 4 \(-1\)"),
        (changed("count", np.nan), {}, "'count' has blanks: row 4"),
        (changed("exposure", -0.7), {}, "row 4.*not its logarithm"),
        (changed("exposure", 0), {}, "'exposure' is 0 where events were counted: row 4"),
        (GOOD.assign(count=0, exposure=0), {}, "0 in every row"),
        (GOOD, {"covariates": "x1 + count"}, "'count' is what the model explains"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_counts_are_refused(table, options, message):
    with pytest.raises(un.DataError, match=message):
        fit(table, **options)


@pytest.mark.parametrize(
    ("counts", "codes"),
    [(GOOD["count"], []), (0, ["no_events"]), (GOOD["count"] * (GOOD["arm"] != "b"), ["separation"])],
)
def test_thin_counts_get_finite_numbers_and_a_caution(counts, codes):
    found = fit(GOOD.assign(count=counts), covariates="x1 + arm")
    assert [problem.code for problem in found.cautions()] == codes
    assert np.isfinite(found.rates()).all(axis=None)


def test_a_unit_without_exposure_gets_the_populations_rate():
    table = changed("exposure", 0).assign(count=lambda rows: rows["count"] * rows["exposure"])
    found = fit(table)
    assert np.isnan(found.rates().loc[4, "raw"])
    population = (found.nuisance["weight"] * np.exp(found.nuisance["location"])).sum("atom").mean()
    assert found.rates(draws=60).loc[4, "mean"] == pytest.approx(float(population))
