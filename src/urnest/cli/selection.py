"""The commands that fit selection models."""

from typing import Annotated, Literal

from cyclopts import Parameter

import urnest as un
from urnest.cli.choosing import SELECTION_DEFAULTS, Family, SelectionPriors, build_model
from urnest.cli.options import (
    COLUMNS,
    USUAL,
    Column,
    ColumnList,
    Covariates,
    File,
    MaybeColumn,
    Number,
    PriorText,
    Resolution,
    Rounding,
    Shared,
)
from urnest.cli.running import Typed, fit_file, parsed, read


def selection(
    file: File,
    /,
    *,
    family: Annotated[Family, Parameter(group=COLUMNS)],
    value: MaybeColumn = None,
    population: MaybeColumn = None,
    minimum: Number = None,
    resolution: Resolution = None,
    rounding: Rounding = None,
    priors: SelectionPriors = SELECTION_DEFAULTS,
    shared: Shared = USUAL,
    invocation: Typed,
) -> int:
    """A population, when its larger values are more likely to be observed.

    Args:
        family: The distribution of values in the population.
        value: The column of observed values. A table with one column needs none.
        population: The number of values, seen and unseen, or a prior on it such as 'PowerLaw(2)'.
            By default it is unknown.
        minimum: The smallest value that could have been recorded.
    """
    table = read(file, shared.reading)
    model = build_model("selection", priors, family)
    grid = {"minimum": minimum, "resolution": resolution, "rounding": rounding}
    return fit_file(model, table, shared, invocation, value=value, **parsed(population=population), **grid)


def meta(
    file: File,
    /,
    *,
    effect: Column,
    direction: Annotated[Literal["positive", "negative", "two-sided"], Parameter(group=COLUMNS)],
    se: MaybeColumn = None,
    variance: MaybeColumn = None,
    interval: ColumnList = None,
    level: Number = None,
    size: MaybeColumn = None,
    scale: Annotated[
        Literal["ratio", "correlation", "log-ratio", "fisher-z"] | None, Parameter(group=COLUMNS)
    ] = None,
    moderators: Covariates = None,
    exempt: MaybeColumn = None,
    exempt_value: MaybeColumn = None,
    label: MaybeColumn = None,
    mean: PriorText = None,
    tau: PriorText = None,
    coef: PriorText = None,
    selection: PriorText = None,
    shared: Shared = USUAL,
    invocation: Typed,
) -> int:
    """A meta-analysis, corrected for publication bias.

    Give each study's precision by one of --se, --variance, --interval and --size.

    Args:
        effect: The column of estimates.
        direction: Which significant results were favoured. It is never guessed from the data.
        se: The column of standard errors, on the scale of the analysis.
        variance: The column of their squares.
        interval: The two columns of confidence limits, lower and upper.
        level: The confidence level of those limits. By default 0.95.
        size: For correlations, the column of sample sizes.
        scale: Ratios and correlations are analysed as logs and Fisher's z, and reported back.
            Say log-ratio or fisher-z if they are transformed already.
        exempt: The column that marks studies published whatever their result.
        exempt_value: The value that marks them, unless 1 or true does.
        label: The column that names the studies.
        mean: The prior on the mean effect, such as 'Normal(0, 1)'.
        tau: The prior on the sd between studies, such as 'HalfNormal(0.5)'.
        coef: The prior on each moderator's coefficient.
        selection: The prior on the chance of publication, such as 'Steps([0.025, 0.5])'.
    """
    table = read(file, shared.reading)
    model = un.MetaAnalysis(**parsed(mean=mean, tau=tau, coef=coef, selection=selection))
    effects = {"effect": effect, "direction": direction, "scale": scale}
    precision = {"se": se, "variance": variance, "interval": interval, "level": level, "size": size}
    studies = {"moderators": moderators, "exempt": exempt, "exempt_value": exempt_value, "label": label}
    return fit_file(model, table, shared, invocation, **effects, **precision, **studies)
