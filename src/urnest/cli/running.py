"""The steps of every command that fits a model: check the outputs, read, fit, write and print."""

from __future__ import annotations

import json
import math
import re
import shlex
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from urnest.cli.options import Output, Reading, Sampling, Shared, stated
from urnest.errors import DataError

if TYPE_CHECKING:
    from urnest.results.fit import Fit
    from urnest.tables.tabulating import FileTable

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
OPTION = re.compile(r"`([a-z][a-z_]*)(?:=(?:True)?([^`]*))?`")


@dataclass(frozen=True)
class Invocation:
    """The words that were typed."""

    words: tuple[str, ...]

    def reproducing(self, seed: int) -> str:
        """The same command, with the seed that was drawn if none was given."""
        seeded = any(word.split("=")[0] == "--seed" for word in self.words)
        return shlex.join(["urnest", *self.words, *([] if seeded else ["--seed", str(seed)])])


Typed = Annotated[Invocation, Parameter(parse=False)]


def for_terminal(text: str) -> str:
    """Options spelled as on the command line, and no control characters from labels."""
    text = OPTION.sub(lambda match: f"--{match[1].replace('_', '-')} {match[2] or ''}".rstrip(), text)
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """Tell the user, apart from the result."""
    print(for_terminal(message), file=sys.stderr)


def parsed(**texts: str | None) -> dict[str, Any]:
    """The values of the options that are typed as in Python. A bare word needs no quotes."""
    from urnest.priors.parsing import parse_prior

    values = {}
    for name, text in stated(**texts).items():
        try:
            values[name] = (
                text
                if re.fullmatch(r"(?!True$|False$|None$|inf$)[A-Za-z][\w-]*", text)
                else parse_prior(text)
            )
        except DataError as error:
            raise DataError(f"`{name}`: {error}") from error
    return values


def read(file: str, reading: Reading) -> FileTable:
    """The file's table. Commands read before they import a model, so a bad file is refused at once."""
    from urnest.tables.reading import read_file

    table = read_file(file, **asdict(reading))
    for note in table.notes:
        say(note)
    return table


def column_names(words: list[str], table: FileTable) -> tuple[str, ...]:
    """A list of columns may be typed with spaces or with commas."""
    from urnest.tables.columns import Columns

    columns = Columns(table)
    parts = ([word] if word in columns else filter(None, word.split(",")) for word in words)
    return tuple(column for part in parts for column in part)


def fit_file(model: Any, table: FileTable, shared: Shared, invocation: Invocation, **options: Any) -> int:
    """Fit ``model`` to a file."""
    for name, words in options.items():
        if isinstance(words, list):
            options[name] = column_names(words, table)
            if len(options[name]) == 1 and name != "items":
                (options[name],) = options[name]
    options = stated(**options, **asdict(shared.rows))
    return fit_table(model, table, shared.sampling, shared.output, invocation, **options)


def fit_table(
    model: Any, table: Any, sampling: Sampling, output: Output, invocation: Invocation, /, **options: Any
) -> int:
    """Fit ``model`` to a table that has been read."""
    check_outputs(output)
    fit = model.fit(table, **options, **asdict(sampling), progress=output.progress)
    fit.command = invocation.reproducing(fit.run.seed)
    return deliver(fit, output)


def check_outputs(output: Output, *inputs: Path) -> None:
    """Find a path that cannot be written before any work is spent."""
    from urnest.results.export import export_format
    from urnest.results.writing import check_writable

    taken = [path.expanduser().resolve() for path in inputs]
    for path in filter(None, (output.out, output.report, output.export)):
        if path.expanduser().resolve() in taken:
            raise DataError(f"{path} is named twice, and one of the two would be lost. Choose another name.")
        taken.append(path.expanduser().resolve())
        check_writable(path)
    if output.export:
        export_format(output.export)
    elif output.table:
        raise DataError("`table` chooses what to export. Give `export` a file name too.")


def deliver(fit: Fit, output: Output) -> int:
    """Write and print what was asked for. The fit is stored first, and printed whatever happens."""
    try:
        if output.out:
            fit.save(output.out)
        wanted = output.sensitivity or (output.report and output.sensitivity is None)
        if wanted and fit.known_sensitivity is None:
            if sys.stderr.isatty() if output.progress is None else output.progress:
                say("Checking how much the priors matter. Skip this with `no_sensitivity`.")
            fit.sensitivity(progress=output.progress)
            if output.out:
                fit.save(output.out)
        if output.report:
            fit.report(output.report, title=output.title, individuals=output.individuals, sensitivity=False)
        if output.export:
            fit.export(output.export, output.table)
        for path in filter(None, (output.out, output.report, output.export)):
            say(f"Wrote {path}")
    finally:
        print(as_json(_record(fit)) if output.json else for_terminal(_text(fit, output)))
    return NOT_CONVERGED if any(problem.severity == "failure" for problem in fit.problems) else 0


def show_table(table: Any, export: Path | None, json: bool) -> int:
    """Print a DataFrame, and export it if asked."""
    from urnest.results.export import flat, write_table

    if export:
        write_table(table, export)
        say(f"Wrote {export}")
    if json:
        print(as_json(flat(table).to_dict("records")))
    else:
        print(for_terminal(table.to_string(float_format="{:.4g}".format, max_rows=60 if export else None)))
    return 0


def _text(fit: Fit, output: Output) -> str:
    if not output.sensitivity or fit.known_sensitivity is None:
        return str(fit)
    table = fit.known_sensitivity.to_string(index=False, float_format="{:.3g}".format, max_rows=60)
    return f"{fit}\n\nPrior sensitivity\n{table}"


def _record(fit: Fit) -> dict[str, Any]:
    record = {
        "summary": fit.summary().to_dict("index"),
        "problems": [problem._asdict() for problem in fit.problems],
        "priors": {name: str(prior) for name, prior in fit.priors.items()},
        "data": fit.describe(),
        "notes": fit.notes(),
        "certificate": fit.certificate().verdict,
        "run": asdict(fit.run),
    }
    if fit.known_sensitivity is not None:
        record["sensitivity"] = fit.known_sensitivity.to_dict("records")
    return record


def as_json(value: Any) -> str:
    """Strict JSON, in which a number that is not finite is null."""

    def plain(entry: Any) -> Any:
        entry = entry.tolist() if hasattr(entry, "tolist") else entry
        if isinstance(entry, dict):
            return {str(key): plain(each) for key, each in entry.items()}
        if isinstance(entry, list | tuple):
            return [plain(each) for each in entry]
        return None if isinstance(entry, float) and not math.isfinite(entry) else entry

    return json.dumps(plain(value), indent=2, default=str)
