"""The commands for stored fits."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import urnest as un
from urnest.cli.options import USUAL, Flag, Output, Reading, stated
from urnest.cli.running import check_outputs, column_names, deliver, read, show_table
from urnest.errors import DataError


def report(file: Path, /, *, output: Output = USUAL.output) -> int:
    """Turn a stored fit into a report, or export its tables.

    With no file to write and no --json, the report goes beside the fit, with the extension .html.

    Args:
        file: A fit that --out or fit.save wrote.
    """
    fit = un.load(file)
    if not (output.report or output.export or output.out or output.json):
        output = replace(output, report=file.with_suffix(".html"))
    elif output.out and output.out.suffix.lower() in (".html", ".htm") and not output.report:
        output = replace(output, report=output.out, out=None)
    check_outputs(output, file)
    return deliver(fit, output)


def predict(
    fit: Path,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    kind: str | None = None,
    times: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
    items: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    id: str | None = None,
    unit: str | None = None,
    export: Path | None = None,
    json: Flag = False,
    reading: Reading = USUAL.reading,
) -> int:
    """Score new people, or predict for new rows, from a stored fit.

    Args:
        fit: A fit that --out or fit.save wrote.
        file: The new rows; - for standard input. Some models can predict without any.
        kind: For durations: survival, hazard or median.
        times: For durations: the times at which to predict.
        items: For a test: the columns to score. By default, all the fitted items that the file has.
        id: For a test: the column that names the new people.
        unit: The label of a fitted group, to predict for it and not for the population.
        export: Write the predictions to a .csv or .xlsx file.
        json: Print the rows as JSON.
    """
    table = None if file is None else read(file, reading)
    check_outputs(Output(export=export), fit)
    loaded: Any = un.load(fit)
    options = stated(
        kind=kind, times=times, items=items and table and column_names(items, table), id=id, unit=unit
    )
    takes = inspect.signature(loaded.predict).parameters
    for name in options:
        if name not in takes:
            raise DataError(f"The {loaded.model.title} predicts without `{name}`. Leave it out.")
    if unit is not None:  # typed as text, whatever the labels are
        options["unit"] = next(
            (each for each in loaded.data["unit"].values.tolist() if str(each) == unit), unit
        )
    if table is None and takes["table"].default is not None:
        raise DataError(f"The {loaded.model.title} predicts for new rows. Give their file after the fit's.")
    return show_table(loaded.predict(table, **options), export, json)


def compare(*fits: Path, export: Path | None = None, json: Flag = False) -> int:
    """Compare stored fits of the same data by leave-one-out prediction.

    Args:
        fits: Two or more mixtures, such as one fitted with --mixing normal and one without.
        export: Write the comparison to a .csv or .xlsx file.
        json: Print the rows as JSON.
    """
    check_outputs(Output(export=export), *fits)
    loaded: dict[str, Any] = {str(path): un.load(path) for path in fits}
    return show_table(un.compare(loaded), export, json)
