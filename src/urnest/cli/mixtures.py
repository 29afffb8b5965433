"""The commands that fit mixtures."""

from typing import Annotated

from cyclopts import Parameter

import urnest as un
from urnest.cli.options import (
    USUAL,
    Column,
    ColumnList,
    Covariates,
    EventValue,
    File,
    MaybeColumn,
    Mixing,
    Output,
    PriorText,
    Resolution,
    Rounding,
    Sampling,
    Shared,
    Switch,
)
from urnest.cli.running import Typed, fit_file, fit_table, parsed, read, say


def rasch(
    file: File,
    /,
    *,
    items: ColumnList = None,
    id: MaybeColumn = None,
    item: MaybeColumn = None,
    response: MaybeColumn = None,
    partial_credit: Switch = False,
    difficulty: PriorText = None,
    mixing: Mixing = None,
    reference: PriorText = None,
    anchors: PriorText = None,
    shared: Shared = USUAL,
    invocation: Typed,
) -> int:
    """Item difficulties, whatever the distribution of ability.

    A wide table has a row for each person and a column for each item. A long one has a row for each
    answer, and needs --id, --item and --response. A blank answer is an item not taken.

    Args:
        items: The item columns of a wide table. By default, all the other columns.
        id: The column that names each person.
        item: The column of a long table that names the item.
        response: The column of a long table with the answer.
        partial_credit: Answers are scores 0, 1, 2, ...
        difficulty: The prior on each difficulty, such as 'Normal(0, 2)'.
        reference: The item to fix at zero. By default the difficulties sum to zero.
        anchors: Difficulties to fix, such as "{'Q1': -0.5, 'Q7': 1.2}".
    """
    table = read(file, shared.reading)
    model = un.Rasch(**parsed(difficulty=difficulty, mixing=mixing, anchors=anchors), reference=reference)
    columns = {"items": items, "id": id, "item": item, "response": response}
    return fit_file(model, table, shared, invocation, **columns, partial_credit=partial_credit)


def weibull(
    file: File,
    /,
    *,
    time: Annotated[ColumnList, Parameter(required=True)],
    event: MaybeColumn = None,
    event_value: EventValue = None,
    covariates: Covariates = None,
    entry: MaybeColumn = None,
    group: MaybeColumn = None,
    resolution: Resolution = None,
    rounding: Rounding = None,
    shape: PriorText = None,
    coef: PriorText = None,
    mixing: Mixing = None,
    shared: Shared = USUAL,
    invocation: Typed,
) -> int:
    """Durations with a Weibull hazard, whatever the distribution of frailty.

    Args:
        time: The column of durations, or two columns with the ends of an interval.
        event: The column that says whether each spell ended in the event. By default, all did.
        entry: The column with the time at which each spell came under observation.
        group: The column that names the units whose spells share a frailty.
        shape: The prior on the shape, such as 'LogNormal(0, 1)'.
        coef: The prior on each coefficient, such as 'Normal(0, 1)'.
    """
    table = read(file, shared.reading)
    model = un.Weibull(**parsed(shape=shape, coef=coef, mixing=mixing))
    spells = {"time": time, "event": event, "event_value": event_value, "entry": entry, "group": group}
    grid = {"resolution": resolution, "rounding": rounding}
    return fit_file(model, table, shared, invocation, **spells, **grid, covariates=covariates)


def paired(
    file: File,
    /,
    *,
    first: MaybeColumn = None,
    second: MaybeColumn = None,
    first_event: MaybeColumn = None,
    second_event: MaybeColumn = None,
    pair: MaybeColumn = None,
    arm: MaybeColumn = None,
    time: MaybeColumn = None,
    event: MaybeColumn = None,
    reference: MaybeColumn = None,
    event_value: EventValue = None,
    resolution: Resolution = None,
    rounding: Rounding = None,
    ratio: PriorText = None,
    mixing: Mixing = None,
    shared: Shared = USUAL,
    invocation: Typed,
) -> int:
    """The ratio of two rates within matched pairs, however the pairs differ.

    A wide table has a row for each pair, and needs --first and --second. A long one has a row for each
    member, and needs --pair, --arm and --time.

    Args:
        first: The column with the first member's time.
        second: The column with the second member's time. Its rate is the ratio times the first's.
        first_event: The column that says whether the first time ended in the event.
        second_event: The same for the second time.
        pair: The column of a long table that names the pair.
        arm: The column of a long table that tells the two members apart.
        time: The column of a long table with the time.
        event: The column of a long table that says whether the time ended in the event.
        reference: The arm of a long table that counts as first. By default, the first in sorted order.
        ratio: The prior on the ratio, such as 'LogNormal(0, 1)'.
    """
    table = read(file, shared.reading)
    model = un.PairedExponential(**parsed(ratio=ratio, mixing=mixing))
    wide = {"first": first, "second": second, "first_event": first_event, "second_event": second_event}
    long = {"pair": pair, "arm": arm, "time": time, "event": event, "reference": reference}
    codes = {"event_value": event_value, "resolution": resolution, "rounding": rounding}
    return fit_file(model, table, shared, invocation, **wide, **long, **codes)


def counts(
    file: File,
    /,
    *,
    count: Column,
    exposure: MaybeColumn = None,
    covariates: Covariates = None,
    group: MaybeColumn = None,
    coef: PriorText = None,
    mixing: Mixing = None,
    shared: Shared = USUAL,
    invocation: Typed,
) -> int:
    """Counts with Poisson noise, whatever the distribution of rates.

    Args:
        count: The column of counts.
        exposure: The column with the time or size over which each count was made.
        group: The column that names the units whose counts share a rate.
        coef: The prior on each coefficient, such as 'Normal(0, 1)'.
    """
    table = read(file, shared.reading)
    model = un.PoissonMixture(**parsed(coef=coef, mixing=mixing))
    columns = {"count": count, "exposure": exposure, "covariates": covariates, "group": group}
    return fit_file(model, table, shared, invocation, **columns)


def example(*, sampling: Sampling = USUAL.sampling, output: Output = USUAL.output, invocation: Typed) -> int:
    """Fit the Rasch model to the LSAT section 6 answers of Bock and Lieberman (1970)."""
    from urnest.examples import LSAT_CREDIT, lsat

    say(LSAT_CREDIT)
    return fit_table(un.Rasch(), lsat(), sampling, output, invocation, frequency="count")
