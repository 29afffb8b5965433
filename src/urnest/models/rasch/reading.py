"""Read answers, wide or long, into a matrix of people by items."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from urnest.errors import DataError, listed
from urnest.tables.columns import Columns

BLANK = -1
MOST_STEPS = 30
MOST_CELLS = 500_000_000
_NO_ITEM = (
    "If the column is no item, name it as `id` or `frequency`, or list the `items`. If the table has a "
    "row for each answer, set `item` and `response`."
)
_ABOVE_TOP = "has scores above the highest that was fitted", "Correct them, or fit these people with the rest"


def read_answers(columns: Columns, options: dict[str, Any]) -> xr.Dataset:
    """The answers as given, with BLANK for an item not taken. ``options`` are those of ``Rasch.fit``."""
    long = options["item"] is not None or options["response"] is not None
    if long and (None in (options["id"], options["item"], options["response"]) or options["items"]):
        raise DataError("A long table needs `id`, `item` and `response`, and no `items`.")
    labels = [options["id"], options["item"]]
    columns = columns.complete([options["frequency"]], labels=labels, drop_missing=options["drop_missing"])
    answers, frequency, people, items = (_read_long if long else _read_wide)(columns, options)
    variables = {"answers": (("unit", "item"), answers), "frequency": ("unit", frequency)}
    return xr.Dataset(
        variables, {"unit": people, "item": items}, {"options": options, "dropped": columns.dropped}
    )


def with_scores(data: xr.Dataset) -> xr.Dataset:
    """Add each item's top score, set aside the items that nobody took, and check what is left."""
    counted = data["frequency"].values > 0
    answers = data["answers"].values if counted.all() else data["answers"].values[counted]
    top = answers.max(axis=0)
    data = data.assign(top=("item", np.maximum(top, 1)))
    data.attrs["untaken"] = data["item"].values[top == BLANK].tolist()
    if data.attrs["untaken"]:
        data = data.isel(item=top != BLANK)
    if data.sizes["item"] < 2:
        found = (
            f"Only {listed(data['item'].values)} has answers" if data.sizes["item"] else "No item has answers"
        )
        raise DataError(f"{found}. Give at least two items, a column each, or set `item` and `response`.")
    if top.max() > 1 and not (answers == 0).any():
        raise DataError(
            f"No answer in {listed(data['item'].values)} is 0, so the scores seem to start at 1. "
            "Subtract 1, so that each item's lowest score is 0."
        )
    if not counted.all():
        # A row that counts for nothing may hold a score that nobody earned, which has no step.
        data["answers"].values[data["answers"].values > data["top"].values] = BLANK
    return data


def read_new_answers(columns: Columns, fitted: xr.Dataset, places: Any, id: Any) -> xr.Dataset:
    """New people's answers to the fitted items. In a wide table, only those at ``places``, if given."""
    options, items = fitted.attrs["options"] | {"frequency": None}, fitted["item"].values
    top = pd.Series(fitted["top"].values, items)
    options["id"] = (
        options["id"] if id is None and options["id"] is not None and options["id"] in columns else id
    )
    if places is None and options["item"] is not None and options["item"] in columns:
        if options["id"] is None:
            columns.resolve(fitted.attrs["options"]["id"])
        given, _, people, names = _read_long(columns, options)
        item, scores = columns.labels(options["item"])[0], _scores(columns, options["response"], True)
        most = top.reindex(names).to_numpy(float)[item]
        remedy = "Leave those rows out, or fit them with `anchors` on the known items"
        columns.refuse(
            options["item"], np.isnan(most) & (scores != BLANK), "has items that were not fitted", remedy
        )
        columns.refuse(options["response"], scores > most, *_ABOVE_TOP)
    else:
        names = (
            _known_items(columns, fitted, options["id"]) if places is None else list(items[np.unique(places)])
        )
        given, _, people, _ = _read_wide(columns, options | {"items": names})
        for name, scores in zip(names, given.T, strict=True):
            columns.refuse(name, scores > top[name], *_ABOVE_TOP)
    answers, found = np.full((len(people), items.size), BLANK, np.int8), top.index.get_indexer(names)
    answers[:, found[found >= 0]] = given[:, found >= 0]
    return xr.Dataset({"answers": (("unit", "item"), answers)}, {"unit": people}, {"options": options})


def _known_items(columns: Columns, fitted: xr.Dataset, id: Any) -> list[str]:
    """The fitted items that a wide table has. Another column is refused if it could be a misnamed item."""
    options, items = fitted.attrs["options"], fitted["item"].values.tolist()
    names = [name for name in items if name in columns]
    expected = [*names, id, options["frequency"]]
    known = {columns.resolve(name) for name in expected if name is not None and name in columns}
    others = [name for name in columns.names if name not in known and not columns.blank(name).all()]
    if len(names) == len(items):
        others = [name for name in others if not columns.is_factor(name)]  # such as remarks
    if not names or (others and (options["items"] is None or len(names) < len(items))):
        problem = (
            f"Column {listed(map(repr, others))} is not a fitted item"
            if others
            else "No column is a fitted item"
        )
        raise DataError(
            f"{problem}; those are {listed(items, 10)}. List the items to score in `items`, or name the "
            "column of people as `id`."
        )
    return names


def _scores(columns: Columns, name: str, partial_credit: bool) -> Any:
    numbers = columns.numbers(name, blanks=True)
    with np.errstate(invalid="ignore"):
        scores = numbers.astype(np.int8)
    blank = np.isnan(numbers)
    bad = ~blank & ((scores != numbers) | (scores.view(np.uint8) > (MOST_STEPS if partial_credit else 1)))
    if bad.any():
        if partial_credit:
            problem = f"has scores that are not whole numbers from 0 to {MOST_STEPS}"
            remedy = "Recode them; half points can be doubled"
        else:
            problem = "has answers other than 0 and 1"
            remedy = "Recode them, or set `partial_credit` for scores of 0, 1, 2 and so on"
        columns.refuse(name, bad, problem, f"{remedy}. List a code for a blank in `missing`")
    scores[blank] = BLANK
    return scores


def _refuse_identifier(columns: Columns, name: str, scores: Any) -> None:
    """Few enough people can be numbered by what would pass for partial credit scores."""
    if 5 <= scores.size <= MOST_STEPS + 1 and np.unique(scores).size == scores.size:
        remedy = "It looks like an identifier: name it as `id`, or list the items in `items`"
        columns.refuse(name, scores > 1, "differs in every row", remedy)


def _refuse_total(items: Sequence[str], answers: Any) -> None:
    """A column of total scores would pass for a partial credit item."""
    if len(items) < 4 or len(answers) < 10:
        return
    place = answers.max(axis=0).argmax()
    total, everything = answers[:, place], answers.sum(axis=1, dtype=np.int32, where=answers != BLANK)
    if total.max() > 1 and ((everything == 2 * total) | (total == BLANK)).all():
        raise DataError(
            f"Column {items[place]!r} is the sum of the others. Leave it out, or list the `items`."
        )


def _read_wide(columns: Columns, options: dict[str, Any]) -> tuple[Any, Any, Any, Sequence[str]]:
    others = {columns.resolve(options[name]) for name in ("id", "frequency") if options[name] is not None}
    items = [name for name in columns.names if name not in others]
    if options["items"] is not None:
        items = [columns.resolve(name) for name in options["items"]]
        if repeated := [name for name in dict.fromkeys(items) if items.count(name) > 1 or name in others]:
            raise DataError(f"Column {listed(map(repr, repeated))} is named twice. Name each column once.")
    answers = np.empty((len(columns), len(items)), np.int8, order="F")
    for place, name in enumerate(items):
        try:
            answers[:, place] = _scores(columns, name, options["partial_credit"])
        except DataError as error:
            if options["items"] is not None:
                raise
            raise DataError(f"{error} {_NO_ITEM}") from None
        if options["items"] is None:
            _refuse_identifier(columns, name, answers[:, place])
    if options["items"] is None and options["partial_credit"]:
        _refuse_total(items, answers)
    people = columns.index
    if options["id"] is not None:
        person, people = columns.labels(options["id"])
        remedy = "Give each person one row; for a long table, set `item` and `response`"
        columns.refuse(options["id"], pd.Index(person).duplicated(), "repeats a person", remedy)
    return answers, columns.frequency(options["frequency"]), people, items


def _read_long(columns: Columns, options: dict[str, Any]) -> tuple[Any, Any, Any, Sequence[str]]:
    (person, people), (item, items) = columns.labels(options["id"]), columns.labels(options["item"])
    if people.size * items.size > MOST_CELLS:
        raise DataError(
            f"Columns {options['id']!r} and {options['item']!r} give {people.size:,} people by "
            f"{items.size:,} items; the limit is {MOST_CELLS:,} cells. Check the two columns, or fit a "
            "sample of the people."
        )
    scores = _scores(columns, options["response"], options["partial_credit"])
    given = scores != BLANK
    twice = np.zeros(len(columns), bool)
    twice[given] = pd.Index((person * items.size + item)[given]).duplicated(keep=False)
    if twice.any():
        problem = f"repeats an item for one person, first {people[person[twice][0]]}"
        columns.refuse(options["item"], twice, problem, "Keep one answer by each person to each item")
    answers = np.full((people.size, items.size), BLANK, np.int8, order="F")
    answers[person[given], item[given]] = scores[given]
    stated, frequency = columns.frequency(options["frequency"]), np.empty(people.size)
    frequency[person] = stated
    remedy = "Give all of a person's rows the same frequency"
    columns.refuse(options["frequency"], frequency[person] != stated, "varies within a person", remedy)
    return answers, frequency, people, [str(name) for name in items]
