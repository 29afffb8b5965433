import numpy as np
import pandas as pd
import pytest
from oracles import meta
from scipy import stats

import urnest as un

MODEL = un.MetaAnalysis()
TABLE = MODEL.simulate(24, mean=0.25, tau=0.15, seed=3).assign(name=[f"study {i}" for i in range(24)])
PLAIN = {"effect": "effect", "se": "se", "direction": "positive"}


def quick(table=TABLE, model=MODEL, **options):
    return model.fit(table, **PLAIN | {"seed": 1, "chains": 2, "draws": 300} | options)


def codes(fit):
    return {problem.code for problem in fit.problems}


def changed(column, row, value):
    table = TABLE.assign(lower=TABLE["effect"] - TABLE["se"], upper=TABLE["effect"] + TABLE["se"])
    table.loc[row, column] = value
    return table


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(TABLE, **PLAIN, label="name", seed=1)


LIMITS = {"se": None, "interval": ("lower", "upper")}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"direction": None}, "never guessed"),
        (TABLE, {"variance": "se"}, "exactly one of"),
        (TABLE, {"scale": "odds"}, "Choose from 'ratio'"),
        (
            changed("se", 3, 0.0),
            {"se": None, "variance": "se"},
            "'se' has variances that are zero or negative: row 3",
        ),
        (changed("se", 4, -1.0), {}, "zero or negative: row 4"),
        (changed("se", 5, np.nan), {}, "'se' has blanks: row 5"),
        (changed("lower", 6, 9.0), LIMITS, "'lower' has lower limits above those in 'upper': row 6.*Swap"),
        (changed("effect", 7, 9.0), LIMITS, "outside their own intervals: row 7"),
        (changed("effect", 7, 0.1), LIMITS | {"level": 0.05}, "confidence level"),
        (changed("effect", 8, -0.2), {"scale": "ratio"}, "no ratio: .*row 8.*log-ratio"),
        (changed("effect", 9, 1.0), {"scale": "correlation"}, "no correlation: .*row 9"),
        (TABLE.assign(all=1), {"exempt": "all"}, "exempts every study"),
        (TABLE[:1], {}, "at least two"),
    ],
)
def test_bad_input_is_refused_by_name(table, options, message):
    with pytest.raises(un.DataError, match=message):
        quick(table, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: un.Steps((0.05, 2)),
        lambda: un.PublicationBias(none=2),
        lambda: un.MetaAnalysis(selection=un.Ramps()),
    ],
)
def test_bad_priors_are_refused(make):
    with pytest.raises(un.DataError):
        make()


@pytest.mark.parametrize(("scale", "back"), [(None, np.asarray), ("ratio", np.exp), ("correlation", np.tanh)])
def test_limits_and_scales_give_the_same_studies(scale, back):
    reach = stats.norm.ppf(0.95) * TABLE["se"]
    table = {
        name: back(TABLE["effect"] + side * reach)
        for name, side in [("lower", -1), ("effect", 0), ("upper", 1)]
    }
    fit = quick(table, **LIMITS, level=0.9, scale=scale)
    np.testing.assert_allclose(fit.data[["effect", "se"]].to_dataframe(), TABLE[["effect", "se"]])
    np.testing.assert_allclose(fit.posterior[scale or "mean"], back(fit.posterior["mean"]))
    np.testing.assert_allclose(fit.studies()["observed"], table["effect"])
    assert "lopsided_intervals" not in codes(fit)
    assert (scale == "ratio") <= ("lopsided_intervals" in codes(quick(table, **LIMITS)))


def test_a_correlation_takes_its_error_from_the_sample_size():
    fit = quick({"effect": [0.1, 0.3, 0.2], "n": [28, 103, 19]}, se=None, size="n", scale="correlation")
    np.testing.assert_allclose(fit.data["se"], [0.2, 0.1, 0.25])


def assert_alike(one, other, factor=1.0):
    for name in "mean", "tau":
        first, second = one.summary().loc[name], other.summary().loc[name]
        scale = factor if name == "mean" else abs(factor)
        error = first["sd"] * np.sqrt(1 / first["ess"] + 1 / second["ess"])
        assert abs(second["mean"] / scale - first["mean"]) < 4 * error


def test_units_and_signs_do_not_matter(fit):
    table = TABLE.assign(effect=-1e4 * TABLE["effect"], se=1e4 * TABLE["se"])
    assert_alike(fit, quick(table, direction="negative", draws=2000), -1e4)


def test_frequency_equals_repeating_rows():
    counts = np.arange(24) % 3
    repeated = quick(TABLE.loc[TABLE.index.repeat(counts)], draws=2000)
    weighted = quick(TABLE.assign(count=counts), frequency="count", draws=2000)
    assert weighted.priors["tau"].prior.sd == pytest.approx(repeated.priors["tau"].prior.sd)
    assert_alike(repeated, weighted)


def test_a_moderator_far_from_zero_changes_only_the_intercept():
    years = np.arange(24.0)
    near, far = (
        quick(TABLE.assign(year=years + start), moderators="year", draws=1500) for start in (0, 2000)
    )
    predictions = near.predict({"year": [5.0]}), far.predict({"year": [2005.0]})
    np.testing.assert_allclose(*predictions, atol=0.08)
    assert far.summary().loc["coef[year]", "sd"] == pytest.approx(
        near.summary().loc["coef[year]", "sd"], rel=0.15
    )


def test_cautions(fit):
    assert fit.problems == []
    assert "few_studies" in codes(quick(TABLE[:5]))
    assert "all_significant" in codes(quick(TABLE[TABLE["effect"] > 1.96 * TABLE["se"]]))
    assert "repeated_labels" in codes(quick(changed("name", 1, "study 0"), label="name"))
    assert "opposite_direction" in codes(quick(direction="negative"))
    hacked = pd.DataFrame({"effect": np.linspace(0.2, 0.25, 60), "se": 0.1})
    assert "poor_fit" in codes(quick(hacked, un.MetaAnalysis(selection=un.NoSelection())))


def test_strong_bias_is_found_and_undone():
    table = MODEL.simulate(300, mean=0.0, tau=0.1, weight=lambda p: np.where(p < 0.025, 1, 0.1), seed=1)
    fit = quick(table, draws=500)
    naive, corrected = fit.comparison().loc[["mean, uncorrected", "mean, corrected"]].to_dict("records")
    assert corrected["lower"] < 0 < corrected["upper"]
    assert naive["lower"] > 0.05
    assert fit.selection_probability > 0.99
    low = fit.weight([0.001, 0.3])
    assert low["median"].iloc[0] == 1
    assert low["lower"].iloc[1] < 0.1 < low["upper"].iloc[1] < 0.3
    chance = 0.1 + 0.9 * stats.norm.sf(1.96 * table["se"], 0, np.hypot(table["se"], 0.1))
    assert fit.unpublished().iloc[0, 0] < (1 / chance - 1).sum() < fit.unpublished().iloc[-1, 0]


def test_the_pointwise_likelihood_is_that_of_the_oracle(fit):
    terms, jumps = fit.log_likelihood(), fit.nuisance["jump"].values[1]
    mean, tau = (fit.posterior[name].values[1] for name in ("mean", "tau"))
    exact = meta.likelihood(
        TABLE, np.tile(mean[:, None], 24), tau, fit.nuisance["threshold"].values[None], jumps
    )
    np.testing.assert_allclose(terms.sum("study")[1], np.log(exact), atol=1e-8)
    assert list(terms["study"].values) == list(TABLE["name"])


def test_a_stored_fit_gives_the_same_outputs(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = un.load(tmp_path / "fit.nc")
    assert str(loaded) == str(fit)
    for name, table in fit.tables().items():
        pd.testing.assert_frame_equal(loaded.table(name), table())
    assert list(fit.studies().index) == list(fit.influence().index) == list(TABLE["name"])
    loaded.report(tmp_path / "fit.html", sensitivity=False)
    assert (tmp_path / "fit.html").read_text().count("<svg") == 5
