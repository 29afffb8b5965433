"""Check a table of studies, and put their effects on the scale of the analysis."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import ndtri

from urnest.engine.jit import Floats
from urnest.errors import DataError
from urnest.models.meta.likelihood import SIGNS
from urnest.tables.columns import Columns
from urnest.tables.design import design_matrix, formula_columns

MOST_STUDIES = 50_000
_EXTREME = 1e50


class Scale(NamedTuple):
    """How effects come in, and what they are reported back as."""

    name: str | None = None
    back: Callable[[Any], Any] = np.asarray
    forth: Callable[[Any], Any] = np.asarray
    low: float = -np.inf
    high: float = np.inf


SCALES = {
    None: Scale(),
    "ratio": Scale("ratio", np.exp, np.log, 0.0),
    "log-ratio": Scale("ratio", np.exp),
    "correlation": Scale("correlation", np.tanh, np.arctanh, -1.0, 1.0),
    "fisher-z": Scale("correlation", np.tanh),
}


def _check_options(options: dict[str, Any]) -> list[Any]:
    """Return the columns that give the precision."""
    if options["direction"] not in [*SIGNS]:
        raise DataError(
            f"`direction` is {options['direction']!r}. Say which significant results were more likely to be "
            "published: 'positive', 'negative' or 'two-sided'. It is never guessed from the data."
        )
    if options["scale"] not in [*SCALES]:
        raise DataError(
            f"`scale` is {options['scale']!r}. Choose from {', '.join(map(repr, [*SCALES][1:]))}."
        )
    if options["effect"] is None:
        raise DataError("Say which column holds the studies' estimates with `effect`.")
    given = [name for name in ("se", "variance", "interval", "size") if options[name] is not None]
    if len(given) != 1:
        raise DataError("Give exactly one of `se`, `variance` and `interval`, or `size` for correlations.")
    if given == ["size"] and SCALES[options["scale"]].name != "correlation":
        raise DataError("`size` gives a standard error only for correlations. Set `scale`, or give `se`.")
    if given != ["interval"]:
        return [options[given[0]]]
    if not isinstance(options["interval"], list) or len(options["interval"]) != 2:
        raise DataError(
            f"`interval` is {options['interval']!r}. Give two columns: the lower and upper limits."
        )
    level = options["level"]
    if not isinstance(level, int | float) or not (0.5 <= level < 1 or 50 <= level < 100):
        raise DataError(f"`level` is {options['level']!r}. Give the confidence level, such as 0.95.")
    return options["interval"]


def _transformed(columns: Columns, name: Any, scale: Scale) -> Floats:
    values = columns.numbers(name)
    remedy = (
        "Correct them. For effects that are already transformed, set `scale` to 'log-ratio' or 'fisher-z'"
    )
    columns.refuse(
        name, (values <= scale.low) | (values >= scale.high), f"has values that are no {scale.name}", remedy
    )
    columns.refuse(name, np.abs(values) > _EXTREME, "has values too large to use", "Use larger units")
    return scale.forth(values)


def _errors(columns: Columns, options: dict[str, Any], effects: Floats) -> tuple[Floats, Floats]:
    """The standard errors, and how far each effect is from the middle of its interval, in half widths."""
    if options["interval"] is not None:
        (lower, upper), level = options["interval"], options["level"]
        low, high = (_transformed(columns, name, SCALES[options["scale"]]) for name in (lower, upper))
        problem = f"has lower limits above those in {columns.resolve(upper)!r}"
        columns.refuse(lower, low > high, problem, "Swap the limits")
        columns.refuse(
            lower, high - low < 1 / _EXTREME, "has intervals of no width", "Give more digits, or `se`"
        )
        outside = (effects < low) | (effects > high)
        remedy = "Correct the effect or the limits, which must be on one scale"
        columns.refuse(options["effect"], outside, "has effects outside their own intervals", remedy)
        half = (high - low) / 2
        return half / ndtri(0.5 + (level / 100 if level > 1 else level) / 2), (effects - low) / half - 1
    if options["size"] is not None:
        sizes = columns.numbers(options["size"])
        columns.refuse(options["size"], sizes <= 3, "has samples of 3 or fewer", "Leave those studies out")
        return (sizes - 3) ** -0.5, 0 * sizes
    name, kind = (
        (options["se"], "standard errors")
        if options["variance"] is None
        else (options["variance"], "variances")
    )
    values = columns.numbers(name)
    columns.refuse(
        name, values <= 0, f"has {kind} that are zero or negative", "Give positive ones, with more digits"
    )
    columns.refuse(
        name, (values > _EXTREME) | (values < 1 / _EXTREME), f"has extreme {kind}", "Change the units"
    )
    return values if options["variance"] is None else np.sqrt(values), 0 * values


def read_studies(columns: Columns, options: dict[str, Any]) -> xr.Dataset:
    """A row for each study, with its effect and standard error on the scale of the analysis."""
    used = [options["effect"], *_check_options(options), options["exempt"], options["frequency"]]
    used += formula_columns(options["moderators"], columns)
    columns = columns.complete(used, drop_missing=options["drop_missing"], labels=[options["label"]])
    if len(columns) > MOST_STUDIES:
        raise DataError(
            f"There are {len(columns):,} studies; the limit is {MOST_STUDIES:,}. Fit a part of them."
        )
    effects = _transformed(columns, options["effect"], SCALES[options["scale"]])
    errors, lean = _errors(columns, options, effects)
    frequency, exempt = columns.frequency(options["frequency"]), np.zeros(len(columns), bool)
    if frequency.sum() < 2:
        raise DataError(f"Column {columns.resolve(options['effect'])!r} holds one study. Give at least two.")
    if options["exempt"] is not None:
        exempt = columns.flags(options["exempt"], value=options["exempt_value"], option="exempt_value")
        if exempt[frequency > 0].all():
            raise DataError(
                f"Column {columns.resolve(options['exempt'])!r} exempts every study, so there is no "
                "selection to model. Leave out `exempt`, and set `selection` to NoSelection()."
            )
    labels = columns.index
    if options["label"] is not None:
        codes, distinct = columns.labels(options["label"])
        labels = distinct[codes]
    design = design_matrix(options["moderators"], columns, weights=frequency)
    along = {"effect": effects, "se": errors, "frequency": frequency, "exempt": exempt}
    variables: dict[str, Any] = {name: ("study", values) for name, values in along.items()}
    variables["design"] = ("study", "covariate"), design.matrix
    # Default priors apply to covariates less their centres, over their spreads.
    centres = np.average(design.matrix, axis=0, weights=frequency) if design.names else np.zeros(0)
    variables["centre"] = "covariate", centres
    variables["spread"] = "covariate", np.sqrt(frequency @ (design.matrix - centres) ** 2 / frequency.sum())
    attrs = {
        "options": options,
        "recipe": design.recipe,
        "dropped": columns.dropped,
        "lean": float(np.median(lean)),
    }
    return xr.Dataset(variables, {"study": labels, "covariate": np.array(design.names, object)}, attrs)
