"""The commands that study a model without data."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import urnest as un
from urnest.cli.choosing import DEFAULTS, MODELS, AnyPriors, build_model
from urnest.cli.options import Flag
from urnest.cli.running import as_json, for_terminal, parsed
from urnest.errors import DataError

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
