"""The command for a stored fit."""

from dataclasses import replace
from pathlib import Path

import urnest as un
from urnest.cli.options import USUAL, Output
from urnest.cli.running import check_outputs, deliver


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
