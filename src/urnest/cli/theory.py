"""The commands that study a model without data."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import urnest as un
from urnest.cli.choosing import DEFAULTS, MODELS, AnyPriors, build_model
from urnest.cli.options import Flag, Output, Progress, stated
from urnest.cli.running import as_json, check_outputs, for_terminal, parsed
from urnest.errors import DataError
from urnest.version import VERSION

Assignments = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]


def assigned(option: str, words: tuple[str, ...]) -> dict[str, Any]:
    """The values of words such as shape=1.5."""
    values = {}
    for word in words:
        name, equals, text = word.partition("=")
        name = name.strip().replace("-", "_")
        if not (equals and name.isidentifier()):
            raise DataError(f"`{option}` has {word!r}. Write name=value, as in shape=1.5.")
        try:
            values[name] = parsed(value=text.strip())["value"]
        except DataError as error:
            raise DataError(f"`{option}` {name}: {error.__cause__}") from error
    return values


def certify(
    model: str,
    /,
    *,
    truth: Assignments = (),
    population: str | None = None,
    minimum: float | None = None,
    json: Flag = False,
    priors: AnyPriors = DEFAULTS,
) -> int:
    """Which consistency theorem covers a model's priors.

    Args:
        model: rasch, weibull, paired, counts, selection or meta; or a stored fit, whose design is judged too.
        truth: True parameters on which a condition depends, such as sd=1.
        population: A selection model's known size, or the prior on it.
        minimum: A selection model's smallest recordable value.
        json: Print one JSON object.
    """
    known = assigned("truth", truth) | parsed(population=population)
    known |= {} if minimum is None else {"minimum": minimum}
    if model not in (*MODELS, "selection") and (Path(model).suffix or Path(model).is_file()):
        if priors != DEFAULTS:
            raise DataError("A stored fit has its own priors. Leave them out, or name a model instead.")
        certificate = un.load(model).certificate(**known)
    else:
        certificate = build_model(model, priors, priors.family).certify(**known)
    print(as_json(certificate.to_dict()) if json else for_terminal(str(certificate)))
    return 0


def lab(
    model: str,
    /,
    *,
    truth: Assignments = (),
    sizes: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    replicates: int | None = None,
    options: Assignments = (),
    radius: float | None = None,
    seed: int | None = None,
    store: Path | None = None,
    workers: int | None = None,
    report: Path | None = None,
    export: Path | None = None,
    table: str | None = None,
    json: Flag = False,
    progress: Progress = None,
    priors: AnyPriors = DEFAULTS,
) -> int:
    """Simulate and fit many times at each size: coverage, width and bias.

    Args:
        model: rasch, weibull, paired, counts, selection or meta.
        truth: What to simulate from, such as shape=1.5 'frailty=Gamma(2, 2)'.
        sizes: The numbers of units, or sizes of the population. By default 100 and 1000.
        replicates: How many data sets to fit at each size. By default 100.
        options: Arguments of each fit, such as draws=500 or population=size.
        radius: For a mixture, also find the posterior mass at least this far from the truth.
        seed: Fixes every replicate. By default 0.
        store: A folder that gets each replicate as it ends, so that a stopped study resumes.
        workers: The number of processes. By default one for each core.
        report: Write the tables and plots as an HTML page.
        export: Write tables to a .csv or .xlsx file.
        table: The one table to export: summary, estimates, measures or failures.
        json: Print one JSON object: summary and failures.
    """
    check_outputs(Output(report=report, export=export, table=table))
    study = un.Study(
        build_model(model, priors, priors.family),
        assigned("truth", truth),
        options=assigned("options", options),
        **stated(sizes=sizes, replicates=replicates, radius=radius, seed=seed),
    )
    results = study.run(store, workers=workers, progress=progress)
    record = {
        "summary": results.summary().to_dict("records"),
        "failures": results.failures.to_dict("records"),
    }
    print(as_json(record) if json else for_terminal(str(results)))
    if export:
        results.export(export, table)
    if report:
        _report_study(study, results, report)
    return 0


def _report_study(study: Any, results: Any, path: Path) -> None:
    from urnest.report.figures import to_svg
    from urnest.report.page import Facts, Picture, Section, Table, page
    from urnest.results.writing import replacing

    design = {"model": repr(study.model), **study.truth, **study.options, "replicates": study.replicates}
    pictures = [
        Picture(to_svg(results.plot(name), name), name.replace("_", " ").capitalize())
        for name in results.plots
    ]
    sections = [
        Section("Design", [Facts(design)]),
        Section(
            "Summary", [Table(results.summary(), "Coverage and width are those of the central 95% interval.")]
        ),
        Section("Plots", pictures),
        Section("Failures", [Table(results.failures)] if len(results.failures) else []),
    ]
    text = page(f"{study.model.title}: simulation study", f"urnest {VERSION}, seed {study.seed}", sections)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
