import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import urnest as un
from urnest.models.rasch import item_fit

SHORT = {"seed": 1, "draws": 50}
STEPS = {"a": [-1.0, 0.5], "b": 0.0, "c": [0.3, -0.2, 1.0], "d": 1.0, "e": -0.5}


@pytest.fixture(scope="module")
def answers():
    table = un.Rasch().simulate(300, difficulty=STEPS, seed=1).astype(float)
    table.iloc[::3, 0] = table.iloc[::4, 3] = np.nan
    return table.set_axis([f"p{row}" for row in range(300)])


@pytest.fixture(scope="module")
def fit(answers):
    return un.Rasch().fit(answers, partial_credit=True, seed=1, draws=250)


def chances(fit, item, ability):
    """Along (chain, draw, ability, score), written out from the definition."""
    labels = [label for label in fit.posterior["item"].values if label.startswith(f"{item}:")]
    steps = fit.posterior["difficulty"].sel(item=labels).values
    logs = [score * ability - steps[..., :score].sum(axis=-1)[..., None] for score in range(len(labels) + 1)]
    return np.exp(np.stack(logs, axis=-1) - np.logaddexp.reduce(logs)[..., None])


def test_abilities_and_likelihoods_are_bayes_rule_over_the_atoms(fit, answers):
    locations, found, logs = fit.nuisance["location"].values, fit.abilities(), fit.log_likelihood()
    for person, row in answers.head(6).iterrows():
        weights = fit.nuisance["weight"].values.copy()
        for item, score in row.dropna().items():
            weights *= chances(fit, item, locations)[..., int(score)]
        np.testing.assert_allclose(logs.sel(unit=person), np.log(weights.sum(axis=-1)), rtol=1e-8)
        weights /= weights.sum(axis=-1, keepdims=True) * fit.draw_count
        mean = (weights * locations).sum()
        expected = [row.count(), row.sum(), mean, np.sqrt((weights * (locations - mean) ** 2).sum())]
        assert found.loc[person, ["answered", "score", "mean", "sd"]].tolist() == pytest.approx(expected)
        for column, level in ("lower", 0.025), ("upper", 0.975):
            below = weights[locations <= found.loc[person, column]].sum()
            assert below == pytest.approx(level, abs=4 * np.sqrt(0.025 / 1000))


def test_score_table_has_every_score_and_agrees_with_abilities(fit, answers):
    table, complete = fit.score_table(), fit.abilities()[answers.notna().all(axis=1)]
    assert table.index.tolist() == list(range(9))
    assert table["people"].tolist() == np.bincount(complete["score"], minlength=9).tolist()
    np.testing.assert_allclose(table.loc[complete["score"]].iloc[:, 1:], complete.iloc[:, 2:])
    assert (table[["mean", "lower", "upper"]].diff().dropna() >= 0).all(axis=None)
    short = fit.score_table(["b", "c"]).loc[3, "mean"]
    assert short == pytest.approx(fit.predict({"b": [0], "c": [3]})["mean"].item())


def test_new_people_are_scored_as_the_fitted_were(fit, answers):
    found = fit.predict(answers.iloc[9::-1, ::-1])
    pd.testing.assert_frame_equal(found, fit.abilities().iloc[9::-1])
    long = answers.reset_index(names="who").melt("who")
    other = un.Rasch().fit(long, id="who", item="variable", response="value", partial_credit=True, **SHORT)
    np.testing.assert_allclose(other.predict(long[long["who"] == "p1"]), other.predict(answers[1:2]))
    with pytest.raises(un.DataError, match=r"'variable' has items that were not fitted: row 0 \('z'\)"):
        other.predict({"who": [1], "variable": ["z"], "value": [1]})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1], "bb": [1]}, "'bb' is not a fitted item"),
        ({"a": [1, 3]}, r"'a' has scores above the highest that was fitted: row 1 \(3\)"),
        ({"a": [0.5]}, "not whole numbers"),
    ],
)
def test_new_people_with_bad_answers_are_refused(fit, table, message):
    with pytest.raises(un.DataError, match=message):
        fit.predict(table)


def test_item_curves_are_expected_scores(fit):
    found = fit.item_curves([-1.0, 2.0], ["c"]).loc["c"]
    scores = (chances(fit, "c", np.array([-1.0, 2.0])) @ np.arange(4))[fit.spaced_draws(500)]
    np.testing.assert_allclose(found["mean"], scores.mean(axis=0))
    np.testing.assert_allclose(found["upper"], np.quantile(scores, 0.975, axis=0))


def test_abilities_are_calibrated_and_reliability_is_their_squared_correlation():
    rng = np.random.default_rng(1)
    truth = rng.gamma(3, 0.7, 3000) - 2
    table = un.Rasch().simulate(3000, difficulty=np.linspace(-2, 2, 15), ability=truth, seed=rng)
    fit = un.Rasch().fit(table, seed=1, draws=250)
    found, values = fit.abilities(), fit.plausible_values(8)
    assert 0.92 < ((found["lower"] < truth) & (truth < found["upper"])).mean() < 0.98
    assert fit.reliability() == pytest.approx(np.corrcoef(found["mean"], truth)[0, 1] ** 2, abs=0.03)
    assert values.shape == (3000, 8)
    assert values.std().mean() == pytest.approx(truth.std(), rel=0.06)
    assert found["mean"].std() < 0.93 * truth.std()


def test_infit_outfit_and_dependence_follow_their_definitions(fit, answers):
    sample, table = item_fit.draw_sample(fit), fit.item_fit()
    infit, outfit, residuals = [], [], []
    for chain, draw, locations, atoms in zip(
        *fit.spaced_draws(200), sample.abilities, sample.atoms, strict=True
    ):
        steps = fit.posterior["difficulty"].sel(item=["b:1", "d:1"]).values[chain, draw]
        right = expit(locations[atoms, None] - steps)
        residuals.append(answers[["b", "d"]].to_numpy() - right)
        variance = np.where(np.isnan(residuals[-1]), np.nan, right * (1 - right))
        infit.append(np.nansum(residuals[-1] ** 2, axis=0) / np.nansum(variance, axis=0))
        outfit.append(np.nanmean(residuals[-1] ** 2 / variance, axis=0))
    np.testing.assert_allclose(
        table.loc[["b", "d"], ["infit", "outfit"]].T, np.median([infit, outfit], axis=1)
    )
    pair = fit.local_dependence(None).loc["b", "d"]
    plain = np.mean([pd.DataFrame(each).corr().iloc[0, 1] for each in residuals])
    assert (pair["people"], pair["correlation"]) == (225, pytest.approx(plain, abs=0.015))


def test_checks_find_a_noisy_item_and_a_dependent_pair_and_pass_the_rest():
    rng = np.random.default_rng(2)
    table = un.Rasch().simulate(800, difficulty=np.linspace(-1.5, 1.5, 14), seed=rng)

    def outside(values, name):
        return (values[name] < values[f"{name}_lower"]) | (values[name] > values[f"{name}_upper"])

    good = un.Rasch().fit(table, **SHORT)
    assert outside(good.item_fit(), "infit").sum() <= 1
    assert (good.checks()["observed"] < good.checks()["upper"]).all()
    table["item7"] = rng.integers(2, size=800)
    table["item3"] = table["item2"].where(rng.random(800) < 0.6, table["item3"])
    bad = un.Rasch().fit(table, **SHORT)
    assert bad.item_fit()["infit"].idxmax() == "item7"
    assert outside(bad.item_fit(), "infit")["item7"]
    assert bad.local_dependence().index[0] == ("item2", "item3")
    assert "item2 and item3" in " ".join(bad.findings())


def test_a_sparse_bank_has_item_fit_and_no_pairs():
    rng = np.random.default_rng(3)
    table = un.Rasch().simulate(150, difficulty=np.linspace(-1, 1, 60), seed=rng)
    fit = un.Rasch().fit(table.mask(rng.random(table.shape) > 0.2), **SHORT, chains=2)
    assert np.isfinite(fit.item_fit()).all(axis=None)
    assert fit.local_dependence().empty
    assert "score_table" not in fit.tables()
