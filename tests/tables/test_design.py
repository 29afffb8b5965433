import json

import formulaic
import numpy as np
import pandas as pd
import pytest

from urnest import DataError
from urnest.tables.columns import Columns
from urnest.tables.design import apply_design, design_matrix, formula_columns


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    numbers = {"a": rng.normal(size=80), "my b": rng.gamma(2, size=80), "h": rng.integers(0, 3, 80)}
    return pd.DataFrame(numbers | {"g": rng.choice(["x", "y", "z"], 80)})


FORMULAS = ["a + `my b`", "a * g", "a:g", "g:C(h)", "g * C(h) + log(`my b`)", "I(a**2) + scale(h)"]
FORMULAS += ["poly(a, 3)", "bs(a, df=5)", "g / a", "(a + h + g)**2"]


@pytest.mark.parametrize("formula", FORMULAS)
def test_columns_are_those_of_formulaic_itself(frame, formula):
    ours = design_matrix(formula, Columns(frame)).matrix
    theirs = formulaic.model_matrix(formula, frame).to_numpy(float)[:, 1:]
    np.testing.assert_allclose(
        sorted(ours.T.round(9).tolist()), sorted(theirs.T.round(9).tolist()), atol=1e-8
    )


@pytest.mark.parametrize("formula", [*FORMULAS, "cr(a, 4)", "C(a > 0) + I(g == 'y')"])
def test_a_stored_recipe_gives_the_same_rows(frame, formula):
    design = design_matrix(formula, Columns(frame))
    recipe = json.loads(json.dumps(design.recipe))
    np.testing.assert_allclose(apply_design(recipe, Columns(frame[5:7])), design.matrix[5:7], atol=1e-12)


def test_names_and_reference_levels(frame):
    columns = Columns(frame.assign(k=pd.Categorical(frame["g"], ["z", "unused", "x", "y"])))
    assert design_matrix("A + my b + g", columns).names == ["a", "my b", "g=y", "g=z"]
    assert design_matrix(["k"], columns).names == ["k=x", "k=y"]
    assert design_matrix("C(h, Treatment(2))", columns).names == ["h=0", "h=1"]
    assert design_matrix(None, columns).matrix.shape == (80, 0)
    assert formula_columns("log(`my b`) * G + g", columns) == ["my b", "g"]


def test_frequencies_equal_repeated_rows(frame):
    weights = np.where(frame["g"] == "x", 0, 1 + frame["h"])
    formula = "g + scale(a) + bs(`my b`, df=4)"
    weighted = design_matrix(formula, Columns(frame), weights=weights.astype(float))
    repeated = design_matrix(formula, Columns(frame.loc[frame.index.repeat(weights)]))
    np.testing.assert_allclose(weighted.matrix.repeat(weights, axis=0), repeated.matrix, atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a + one", "'one' is constant"),
        ("a + h + far + sum", "'sum' is collinear with 'a', 'h',"),
        ("log(a)", r"'a' makes log\(a\) infinite or undefined: row"),
        ("a + hh", "no column 'hh'"),
        ("h ~ a", "several parts"),
        ("a +* h", "not understood"),
        ("typo", r"not numbers: row 3 \('1O'\)"),
        ("percent", "not numbers"),
        ("C(g, 'w')", "no level 'w'"),
        ("poly(a, 1000000)", "from 1 to 50"),
    ],
)
def test_refusals(frame, formula, message):
    frame = frame.assign(one=3, sum=frame["a"] - 1e3 * frame["h"] + 7, far=2e4 + 1e-2 * frame["my b"])
    frame = frame.assign(
        typo=frame["h"].astype(object).mask(frame.index == 3, "1O"), percent=frame["h"].astype(str) + "%"
    )
    with pytest.raises(DataError, match=message):
        design_matrix(formula, Columns(frame))


def test_levels_that_look_mistyped_must_be_meant():
    columns = Columns({"g": ["Bern", "bern.", "Basel", "Bern"]})
    with pytest.raises(DataError, match=r"levels 'Bern' and 'bern\.'"):
        design_matrix("g", columns)
    assert design_matrix("C(g)", columns).names == ["g=Bern", "g=bern."]


def test_an_unseen_level_is_refused(frame):
    recipe = design_matrix("g", Columns(frame)).recipe
    with pytest.raises(DataError, match=r"never saw: row 1 \('w'\)"):
        apply_design(recipe, Columns({"g": ["x", "w"]}))


def test_no_formula_or_name_or_recipe_runs_code(frame, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for formula in f"a + {code}", f"I({code})", f"{{{code}}}", f"poly(a, {code})", f"C(g, {code})":
        with pytest.raises(DataError):
            design_matrix(formula, Columns(frame))
    assert design_matrix([code], Columns(frame.rename(columns={"a": code}))).names == [code]
    recipe = {"variables": [{"name": "a", "tree": {"call": code, "of": [{"column": "a"}]}}], "products": []}
    with pytest.raises(DataError):
        apply_design(recipe, Columns(frame))
    assert not (tmp_path / "ran").exists()
