"""Bad answers are refused, and thin ones get finite numbers and a caution."""

import numpy as np
import pandas as pd
import pytest

import urnest as un

GOOD = un.Rasch().simulate(100, seed=1)
LONG = GOOD.reset_index(names="who").melt("who")
AS_LONG = {"id": "who", "item": "variable", "response": "value"}
PARTIAL = {"partial_credit": True}


def fit(table, model=None, **options):
    return (model or un.Rasch()).fit(table, **options, seed=1, draws=50, chains=2)


def cautions(found):
    assert np.isfinite(found.summary()[["mean", "sd"]]).all(axis=None)
    return {problem.code: problem.message for problem in found.cautions()}


def changed(column, row, value):
    table = GOOD.astype(object)
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            changed("item2", 7, 2),
            {},
            r"'item2' has answers other than 0 and 1: row 7 \(2\).*`partial_credit`",
        ),
        (changed("item2", 7, -1), {}, r"row 7 \(-1\).*`missing`"),
        (changed("item2", 7, 257), {}, r"row 7 \(257\)"),
        (changed("item2", 7, "yes"), {}, r"'item2' has values that are not numbers: row 7 \('yes'\)"),
        (changed("item2", 7, 1.5), PARTIAL, r"row 7 \(1.5\).*half points can be doubled"),
        (GOOD + 1, PARTIAL, "start at 1. Subtract 1"),
        (GOOD.reset_index(), {}, "'index'.*name it as `id`"),
        (GOOD[:20].reset_index(), PARTIAL, "'index' differs in every row.*identifier"),
        (GOOD.assign(total=GOOD.sum(axis=1)), PARTIAL, "'total' is the sum of the others"),
        (GOOD.assign(who=1), {"id": "who"}, "'who' repeats a person"),
        (GOOD, {"items": ["item1", "item1"]}, "'item1' is named twice"),
        (GOOD[["item1"]], {}, "Only item1 has answers"),
        (GOOD * np.nan, {}, "No item has answers"),
        (GOOD[:0], {}, "no rows"),
        (GOOD.assign(n=0.5), {"frequency": "n"}, "'n' has values that are not counts"),
        (LONG, {"id": "who"}, "set `item` and `response`"),
        (LONG, {"id": "who", "item": "variable"}, "needs `id`, `item` and `response`"),
        (pd.concat([LONG, LONG[3:4]], ignore_index=True), AS_LONG, r"first 3: row 3 \('item1'\), row 500"),
        (LONG.assign(n=LONG.index), AS_LONG | {"frequency": "n"}, "'n' varies within a person"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_answers_are_refused(table, options, message):
    with pytest.raises(un.DataError, match=message):
        fit(table, **options)


def test_ordinary_answers_get_no_caution_however_they_are_typed():
    plain = fit(GOOD)
    assert not cautions(plain)
    assert plain.describe() == {"people": 100, "items": 5, "answers": 500}
    for table in GOOD > 0, GOOD.astype(str), GOOD.astype("Int64"):
        assert fit(table).posterior.equals(plain.posterior)


def test_a_code_for_a_blank_spares_the_person_with_that_number():
    found = fit(changed("item2", 7, 99).reset_index(), id="index", missing=[99])
    assert found.abilities().loc[[7, 99], "answered"].tolist() == [4, 5]


def test_dropped_rows_are_counted():
    table = LONG.assign(who=LONG["who"].where(LONG.index > 2))
    with pytest.raises(un.DataError, match="'who' has blanks"):
        fit(table, **AS_LONG)
    assert "rows dropped for blanks: 3" in str(fit(table, **AS_LONG, drop_missing=True))


@pytest.mark.parametrize(
    ("table", "options", "code", "words"),
    [
        (GOOD.assign(item3=1), {}, "constant_item", "item3 (always 1)"),
        (GOOD[:1], {}, "constant_item", "the prior decided"),
        (GOOD.assign(item3=np.nan), {}, "untaken_item", "Nobody answered item3"),
        (GOOD.assign(item3=GOOD["item3"] * 2), PARTIAL, "unused_category", "Nobody scored 1 on item3"),
        (GOOD.assign(item3=GOOD["item3"] + 1), PARTIAL, "unused_category", "Nobody scored 0 on item3"),
        (changed("item2", 7, 9), PARTIAL, "unused_category", "2 to 8 on item2"),
        (GOOD.reindex(range(102)), {}, "no_answers", "2 people have no answers (100, 101)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_thin_answers_get_a_caution(table, options, code, words):
    found = fit(table, **options)
    assert words in cautions(found)[code]
    assert np.isfinite(found.abilities()).all(axis=None)


def test_steps_keep_the_scores_as_given():
    labels = fit(GOOD.assign(item1=GOOD["item1"] * 2), **PARTIAL).posterior["item"].values
    assert labels[:3].tolist() == ["item1:1", "item1:2", "item2:1"]


def test_booklets_are_linked_by_one_person_or_by_anchors():
    table = GOOD.astype(float)
    table.iloc[::2, :2] = table.iloc[1::2, 2:] = np.nan
    assert "(item1, item2), (item3, item4, item5)" in cautions(fit(table))["unlinked_booklets"]
    assert "unlinked_booklets" in cautions(fit(table, un.Rasch(anchors={"item1": 0, "item2": 1})))
    assert not cautions(fit(table, un.Rasch(anchors={"item1": -1, "item3": 0})))
    table.iloc[0, 0] = 1
    assert not cautions(fit(table))
