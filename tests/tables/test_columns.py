import numpy as np
import pandas as pd
import pytest

from urnest import DataError
from urnest.tables.columns import Columns


def column(*values, **options):
    return Columns({"x": list(values)}, **options)


def test_names_forgive_case_and_spaces_and_suggest_the_nearest():
    columns = Columns({" Found  Job": [1], "weeks": [2], 7: [3]})
    assert columns.resolve("found job") == " Found  Job"
    assert columns.numbers("7") == columns.numbers(7) == [3]
    with pytest.raises(DataError, match=r"no column 'week'\. Did you mean 'weeks'"):
        columns.resolve("week")


def test_a_name_must_pick_one_column():
    columns = Columns(pd.DataFrame([[1, 2, 3, 4]], columns=["a", "a", "T", "t"]))
    assert columns.numbers("t") == [4]
    with pytest.raises(DataError, match="2 columns are named 'a'"):
        columns.numbers("a")


@pytest.mark.parametrize("table", [{"x": []}, {}, {"x": [1, 2], "y": [1]}, [1, 2], None])
def test_what_is_no_table_is_refused(table):
    with pytest.raises(DataError):
        Columns(table)


@pytest.mark.parametrize(
    "values",
    [
        [1, 0, np.nan],
        [True, False, None],
        ["1", " 0 ", " "],
        ["TRUE", "false", "n.a."],
        [1, 0, 99],
        pd.array([1, 0, None], dtype="Int8"),
        pd.array([True, False, None], dtype="boolean"),
        pd.array([1, 0, None], dtype="int64[pyarrow]"),
        pd.Categorical([1, 0, 99]),
    ],
)
def test_numbers_and_blanks_in_any_type(values):
    frame = pd.DataFrame({"x": values}, index=[10, 20, 30])
    before, columns = frame.copy(), Columns(frame, missing=["99", "N.A."])
    np.testing.assert_array_equal(columns.numbers("x", blanks=True), [1, 0, np.nan])
    with pytest.raises(DataError, match=r"'x' has blanks: row 30 .*drop_missing"):
        columns.numbers("x")
    rest = columns.complete(["x", None], drop_missing=True)
    assert (rest.dropped, rest.index.tolist(), rest.flags("x").tolist()) == (1, [10, 20], [True, False])
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("bad", ["ten", np.inf, "1_0", "1,5", pd.Timestamp("2020-01-01"), 1j])
def test_what_is_no_number_is_refused(bad):
    with pytest.raises(DataError, match=r"'x' has .*: row 1 \("):
        Columns({"x": pd.Series([1.0, bad], dtype=object)}).numbers("x", blanks=True)


def test_errors_name_the_first_rows_of_the_input_and_count_the_rest():
    columns = column(*range(30)).select(np.arange(30) >= 5)
    with pytest.raises(
        DataError, match=r"odd: row 5 \(5\), .* row 23 \(23\), \.\.\.; 13 rows in all\. Mend it\.$"
    ):
        columns.refuse("x", columns.numbers("x") % 2 == 1, "is odd", "Mend it")


def test_errors_in_a_file_give_its_line(tmp_path):
    (tmp_path / "t.csv").write_text('Title\n\nx,note\n1,"two\nlines"\n\n-2,b\n')
    columns = Columns(tmp_path / "t.csv")
    assert columns.index.tolist() == [0, 1]
    with pytest.raises(DataError, match=r"line 7 \(-2\)"):
        columns.counts("x")


def test_timedeltas_become_days_and_dates_are_refused():
    assert Columns({"x": pd.to_timedelta([36, 48], unit="h")}).durations("x").tolist() == [1.5, 2]
    dates = Columns({"x": pd.to_datetime(["2020-01-01"])})
    with pytest.raises(DataError, match="dates, not durations"):
        dates.durations("x")
    with pytest.raises(DataError, match="not numbers"):
        dates.numbers("x")


def test_an_open_upper_end_may_be_infinite():
    assert column(1, "Inf").durations("x", infinite=True).tolist() == [1, np.inf]
    with pytest.raises(DataError, match="infinite"):
        column(1, -np.inf).durations("x", infinite=True)


def test_frequencies():
    assert column(2, 0).frequency(None).tolist() == [1, 1]
    assert column(2, 0).frequency("x").tolist() == [2, 0]
    for bad in (0, 0), (1, 0.5), (1, -1):
        with pytest.raises(DataError):
            column(*bad).frequency("x")


def test_codes_for_events_are_never_guessed():
    with pytest.raises(DataError, match=r"coded 1, 2, not 0/1.*`event_value`"):
        column(1, 2, 2).flags("x")
    assert column(1, 2, 2).flags("x", value="2").tolist() == [False, True, True]
    assert column("Dead", "alive").flags("x", value="dead").tolist() == [True, False]
    assert column(True, False).flags("x", value="False").tolist() == [False, True]
    with pytest.raises(DataError, match="never has the value 3"):
        column(1, 2).flags("x", value=3)


def test_labels_stay_as_given():
    codes, labels = column("007", "7", "007", 7).labels("x")
    assert (codes.tolist(), labels.tolist()) == ([0, 1, 0, 2], ["007", "7", 7])


def test_a_numeric_code_for_blank_spares_labels():
    columns = Columns({"id": [98, 99], "x": [1, 2]}, missing=99)
    assert columns.complete(["x"], labels=["id"], drop_missing=True).labels("id")[1].tolist() == [98, 99]
