import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from urnest import DataError, read_table
from urnest.tables import limits
from urnest.tables.columns import Columns
from urnest.tables.design import design_matrix
from urnest.tables.reading import read_file

CLEAN = {"weeks": [1.5, 1200.25, -3.0], "found": [1, 0, 1], "town": ["Zürich", "Genève", "Düsseldorf"]}
PLAIN = "weeks,found,town\n1.5,1,Zürich\n1200.25,0,Genève\n-3,1,Düsseldorf\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
ROWS = [list(CLEAN), *map(list, zip(*CLEAN.values(), strict=True))]


def read(text, saved_as="utf-8", **options):
    return read_table(io.BytesIO(text.encode(saved_as)), **options)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return path


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        GERMAN,
        GERMAN.replace(";", "\t"),
        GERMAN.replace("1200", "1.200"),
        GERMAN.replace("1200", "1\u00a0200").replace("-", "\u2212"),
        PLAIN.replace("1200.25", '"1,200.25"'),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("1.5", "\uff11\uff0e\uff15"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n") + ",,,\n,,,\n",
        PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("ü", "u\u0308"),
        "sep=;\n" + GERMAN,
        "Job search,,\n,,\n" + PLAIN,
        "Exported,2024\nSource,survey\n\n" + PLAIN,
        "Outcome,Outcome,Place\n" + PLAIN,
        f"```csv\n{PLAIN}```\n",
        '"","weeks","found","town"\n"1",1.5,1,"Zürich"\n"2",1200.25,0,"Genève"\n"3",-3,1,"Düsseldorf"\n',
        '"weeks"\t"found"\t"town"\n"1"\t1.5\t1\t"Zürich"\n"2"\t1200.25\t0\t"Genève"\n"3"\t-3\t1\t"Düsseldorf"\n',
    ],
)
def test_text_as_people_save_it(text):
    assert read(text).to_dict("list") == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(encoding):
    assert read(GERMAN, encoding).to_dict("list") == CLEAN


@pytest.mark.parametrize("title", ["", "Catalogue\n\n", "# Exported today\n", "sep=;\n", "```csv\n"])
@pytest.mark.parametrize("rows", ["4.1\n5\n4.25\n", "4,1\n5\n4,25\n", '"4,1"\n5\n"4,25"\n'])
def test_one_column(title, rows):
    assert read(f"{title}group size\n{rows}").to_dict("list") == {"group size": [4.1, 5, 4.25]}


def test_export_details_above_two_columns():
    assert read("Source,survey\nYear,2024\n\ncount,times\n0,120\n1,64\n").to_dict("list") == {
        "count": [0, 1],
        "times": [120, 64],
    }


def test_items_may_be_named_by_numbers_and_mostly_blank():
    table = read("id,1,2,3,4\na,1,,,\nb,,0,,NA\nc,,,1,.\n")
    assert list(table) == ["id", "1", "2", "3", "4"]
    assert table.notna().sum().tolist() == [3, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        (
            "x;y\n1,234;1\n2,500;2\n",
            r"decimals or for thousands: line 2 \('1,234'\)",
            {"decimal": ","},
            [1.234, 2.5],
        ),
        ('x,y\n1.234,"1,2"\n2.500,3\n', "decimals or for thousands", {"decimal": "."}, [1.234, 2.5]),
        ("x;y\n1.234;1\n2.500;2\n", "decimals or for thousands", {"decimal": ","}, [1234, 2500]),
        ("x,y\nkg,cm\n1,2\n3,4\n", "Line 2 .* row of units", {"skip": [2]}, [1, 3]),
        ("id,x\na,1\nb,2\nTotal,3\n", "Line 4 .* totals", {"skip": [4]}, [1, 2]),
        ("x\n1\n1\n1\n1\n1\n5\n", "Line 7 .* totals", {"header": 1}, [1, 1, 1, 1, 1, 5]),
        ("x;y\n1.5;1\n2,5;2\n", "mixes decimal points and commas: line 2", {"skip": [2]}, [2.5]),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "Line 3 has 3 cells", {"skip": [3]}, [1, 6, 8]),
    ],
)
def test_an_ambiguous_file_names_its_cause_and_an_option_settles_it(text, message, options, expected):
    with pytest.raises(DataError, match=message):
        read(text)
    assert read(text, **options)["x"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        ("x,y\n", "no rows"),
        ("1,0,1\n0,0,1\n1,1,1\n", "where the column names should be"),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n', "Line 3 .* stray quote"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_second_table_below_is_not_taken_for_the_first():
    assert read("x,y\n1,2\n3,4\n\nu,v\n5,6\n")["x"].tolist() == [1, 3, "u", 5]


def test_an_ambiguous_column_matters_only_in_use():
    columns = Columns(read_file(io.BytesIO(b"x;y\n1,234;1\n2,500;2\n")))
    assert columns.numbers("y").tolist() == [1, 2]
    with pytest.raises(DataError, match="thousands"):
        columns.numbers("x")


def test_labels_that_look_like_numbers_stay_apart():
    text = b"a,b,c,d\n007,1.1,12345678901234567,1\n7,1.10,12345678901234568,2.0\n"
    columns = Columns(read_file(io.BytesIO(text)))
    assert [columns.labels(name)[1].tolist() for name in "abcd"] == [
        ["007", "7"],
        ["1.1", "1.10"],
        ["12345678901234567", "12345678901234568"],
        [1, 2],
    ]
    assert columns.numbers("a").tolist() == [7, 7]


def test_doubles_are_read_exactly():
    values = np.random.default_rng(0).lognormal(0, 20, 500)
    assert read(pd.DataFrame({"x": values}).to_csv(index=False))["x"].tolist() == values.tolist()


def test_sheets(tmp_path):
    one = workbook(tmp_path / "one.XLSX", Notes=[["Ask the office"]], Data=[["Title"], [], *ROWS])
    assert read_table(one).to_dict("list") == CLEAN
    two = workbook(tmp_path / "two.xlsx", Old=[["x"], [1], [True], [3]], New=ROWS)
    with pytest.raises(DataError, match=r"Several sheets .*'Old', 'New'"):
        read_table(two)
    assert read_table(two, sheet="new").to_dict("list") == read_table(two, sheet=2).to_dict("list") == CLEAN
    with pytest.raises(DataError, match="no sheet 'Newer'"):
        read_table(two, sheet="Newer")


def test_parquet_stata_and_spss(tmp_path):
    frame, labels = pd.DataFrame(CLEAN), {"found": {0: "searching", 1: "found"}}
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_stata(tmp_path / "t.dta", write_index=False, version=118, value_labels=labels)
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels)
    assert read_table(tmp_path / "t.parquet").to_dict("list") == CLEAN
    for name in "t.dta", "t.sav":
        columns = Columns(tmp_path / name)
        assert columns.numbers("weeks").tolist() == CLEAN["weeks"]
        assert columns.labels("town")[1].tolist() == CLEAN["town"]
        assert columns.flags("found").tolist() == columns.flags("found", value="found").tolist() == [1, 0, 1]
        assert design_matrix("found", columns).names == ["found=found"]
        assert Columns(read_table(tmp_path / name)).flags("found", value="found").tolist() == [1, 0, 1]


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".parquet", ".dta", ".sav", ".csv"])
def test_damaged_files(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    path.write_bytes(workbook(tmp_path / "whole.xlsx", Data=ROWS).read_bytes()[:900])
    with pytest.raises(DataError, match=r"damaged|not look like text"):
        read_table(path)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in tmp_path, tmp_path / "absent.csv":
        with pytest.raises(DataError, match="cannot be read"):
            read_table(path)


def test_limits_on_text(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(DataError, match="larger than the limit"):
        read_table(tmp_path / "big.csv")
    with pytest.raises(DataError, match="columns; the limit"):
        read(
            ",".join(f"q{item}" for item in range(limits.MOST_COLUMNS + 1))
            + "\n"
            + "1," * limits.MOST_COLUMNS
            + "1\n"
        )
    with pytest.raises(DataError, match="rows; the limit"):
        read("x\n1\n" + "\n" * limits.MOST_ROWS, encoding="utf-8")
    with pytest.raises(DataError, match="cells"):
        read("x," * 10_000 + "y\n" + "1,2\n" * 10_000, delimiter=",")


def test_a_small_workbook_that_unpacks_huge(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(DataError, match="spans 1,048,576 rows"):
        read_table(tmp_path / "corner.xlsx")
    with monkeypatch.context() as patch, pytest.raises(DataError, match="limit of 11 values"):
        patch.setattr(limits, "MOST_WORKBOOK_VALUES", 11)
        read_table(workbook(tmp_path / "full.xlsx", Data=ROWS))
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(workbook(tmp_path / "packed.xlsx", Data=ROWS), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**21)
    with pytest.raises(DataError, match="unpacks to 2 MB"):
        read_table(tmp_path / "packed.xlsx")


def test_formatting_far_from_the_data_is_harmless(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == {"x": [1, 2]}
