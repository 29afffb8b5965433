"""The options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

COLUMNS, PRIORS, READING, SAMPLING, OUTPUT = (
    Group(name, sort_key=place)
    for place, name in enumerate(
        ["Data", "Priors, typed as in Python", "Reading the file", "Sampling", "Output"]
    )
)

File = Annotated[
    str,
    Parameter(
        group=COLUMNS,
        allow_leading_hyphen=True,
        help="CSV, TSV, Excel, Parquet, Stata or SPSS; - for standard input.",
    ),
]
Column = Annotated[str, Parameter(group=COLUMNS)]
MaybeColumn = Annotated[str | None, Parameter(group=COLUMNS)]
ColumnList = Annotated[list[str] | None, Parameter(group=COLUMNS, consume_multiple=True)]
Number = Annotated[float | None, Parameter(group=COLUMNS)]
Switch = Annotated[bool, Parameter(group=COLUMNS, show_default=False)]
Flag = Annotated[bool, Parameter(show_default=False)]
Progress = Annotated[
    bool | None,
    Parameter(
        negative="--no-progress", help="Show progress on standard error. By default, only on a terminal."
    ),
]
PriorText = Annotated[str | None, Parameter(group=PRIORS)]

Mixing = Annotated[
    PriorText, Parameter(help="The unknown distribution's prior, such as 'DirichletProcess(1)'.")
]
Covariates = Annotated[MaybeColumn, Parameter(help="A formula, such as 'age + region'.")]
EventValue = Annotated[MaybeColumn, Parameter(help="The value that means an event, unless 1 or true does.")]
Resolution = Annotated[
    Number, Parameter(help="The width that values were rounded to; 0 if exact. By default it is recognised.")
]
Rounding = Annotated[
    Literal["up", "nearest", "down"] | None, Parameter(group=COLUMNS, help="Which way values were rounded.")
]


@Parameter(name="*", group=OUTPUT, show_default=False)
@dataclass(frozen=True, kw_only=True)
class Output:
    """What to write.

    Args:
        report: Write a self-contained HTML report.
        title: The report's title.
        individuals: Show the results of single people or groups in the report, with their labels.
        out: Store the fit as netCDF, for `urnest report`, un.load and ArviZ.
        export: Write tables to a .csv or .xlsx file.
        table: The one table to export. By default a CSV file gets the summary, and a workbook all tables.
        sensitivity: Widen and narrow each prior, which may take refits. By default, only for a report.
        json: Print one JSON object: summary, problems, priors and data.
    """

    report: Path | None = None
    title: str | None = None
    individuals: bool = False
    out: Path | None = None
    export: Path | None = None
    table: str | None = None
    sensitivity: Annotated[bool | None, Parameter(negative="--no-sensitivity")] = None
    json: bool = False
    progress: Progress = None


@Parameter(name="*", group=SAMPLING)
@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How long to sample.

    Args:
        seed: Fixes the result. By default one is drawn, and printed.
        chains: The number of independent chains.
        draws: Draws to keep per chain. By default the run goes on until it has converged.
    """

    seed: int | None = None
    chains: int = 4
    draws: int | None = None


@Parameter(name="*", group=READING, show_default=False)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file.

    Args:
        sheet: A workbook's sheet, by name or by number from 1.
        header: The line with the column names, from 1.
        skip: Lines to leave out, such as a row of units or of totals.
        delimiter: The character between columns, or 'tab'.
        decimal: The decimal mark: '.' or ','.
        encoding: The text's encoding, such as utf-8 or cp1252.
    """

    sheet: str | None = None
    header: int | None = None
    skip: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None


@Parameter(name="*", group=COLUMNS, show_default=False)
@dataclass(frozen=True, kw_only=True)
class Rows:
    """Which rows count, and how often.

    Args:
        frequency: The column with how many times each row counts.
        missing: Further codes for a blank, such as 99.
        drop_missing: Leave out rows with a blank in a column in use.
    """

    frequency: str | None = None
    missing: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = ()
    drop_missing: bool = False


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Shared:
    """The options of every command that fits a file."""

    rows: Rows = Rows()
    reading: Reading = Reading()
    sampling: Sampling = Sampling()
    output: Output = Output()


USUAL = Shared()


def stated(**options: Any) -> dict[str, Any]:
    """The options that were given, so that Python's own defaults apply to the rest."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }
