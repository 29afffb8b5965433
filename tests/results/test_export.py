import openpyxl
import pandas as pd
import pytest

import urnest as un

LABELS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "007", "-1.5", "http://example.org", "東京"]
TABLE = pd.DataFrame({"=x": [-1.5, float("nan"), float("inf"), 1, 2, 3, 4, 5]}, pd.Index(LABELS, name="item"))


def test_labels_stay_text_in_a_workbook(tmp_path):
    un.write_table({"a/b": TABLE}, tmp_path / "t.xlsx")
    labels, values = openpyxl.load_workbook(tmp_path / "t.xlsx")["a b"].columns
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in labels[1:]] == [
        (text, "s", None) for text in LABELS
    ]
    assert [cell.value for cell in values[:4]] == ["=x", -1.5, None, "inf"]
    assert values[0].data_type == "s"


def test_a_csv_file_holds_no_formula(tmp_path):
    un.write_table(TABLE, tmp_path / "t.csv")
    back = pd.read_csv(tmp_path / "t.csv")
    assert back["item"].tolist() == [f"'{text}" for text in LABELS[:4]] + LABELS[4:]
    assert back["'=x"][0] == -1.5
    assert TABLE.index.tolist() == LABELS


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(un.DataError, match=r"\.csv or \.xlsx"):
        un.write_table(TABLE, tmp_path / "t.txt")
