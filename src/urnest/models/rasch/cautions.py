"""What a table of answers cannot tell."""

import numpy as np
import xarray as xr

from urnest.engine.jit import Floats, Integers
from urnest.models.rasch.likelihood import Booklets
from urnest.results.problems import Problem, listed


def _runs(scores: Integers) -> str:
    """Such as "1 or 3 to 8"."""
    runs = np.split(scores, np.flatnonzero(np.diff(scores) > 1) + 1)
    return " or ".join(f"{run[0]} to {run[-1]}" if run.size > 1 else f"{run[0]}" for run in runs)


def score_cautions(categories: Floats, top: Integers, items: list[str], summing: bool) -> list[Problem]:
    """Items that everyone answered alike, and scores that nobody earned. ``summing``: to zero."""
    constant = np.count_nonzero(categories, axis=1) == 1
    spread = (
        " Since difficulties sum to zero, that shifts and widens all the others alike, though not their "
        "differences."
    ) * summing
    found = []
    if constant.any():
        named = listed(f"{items[j]} (always {categories[j].argmax()})" for j in np.flatnonzero(constant))
        message = (
            f"Everyone gave the same answer to {named}. The data bound such a difficulty on one side only, "
            f"and the prior decided its size.{spread} Leave such items out, or set `reference` to another."
        )
        found.append(Problem("constant_item", "caution", message))
    unseen = (categories == 0) & (np.arange(categories.shape[1]) <= top[:, None]) & ~constant[:, None]
    if unused := [f"{_runs(np.flatnonzero(unseen[j]))} on {items[j]}" for j in np.flatnonzero(unseen.any(1))]:
        message = (
            f"Nobody scored {listed(unused)}. The scores were kept as given, and the prior decided the steps "
            f"next to each unused one.{spread} If a score cannot occur, renumber that item's scores from 0 "
            "without gaps. If a high one stands for a blank, list it in `missing`."
        )
        found.append(Problem("unused_category", "caution", message))
    return found


def link_cautions(booklets: Booklets, items: list[str], anchored: Integers) -> list[Problem]:
    """Sets of items that no person connects. Anchored items are all on one scale."""
    if np.diff(booklets.first_item).max() == len(items):
        return []
    from scipy.sparse import coo_array, csgraph  # slow to import, and a complete table does without

    taken = booklets.items.astype(np.int32)
    within = np.ones(taken.size + 1, bool)
    within[booklets.first_item] = False
    later = np.flatnonzero(within)
    ends = np.append(taken[later - 1], anchored[:-1]), np.append(taken[later], anchored[1:])
    graph = coo_array((np.ones(ends[0].size, bool), ends), shape=(len(items),) * 2)
    count, part = csgraph.connected_components(graph, directed=False)
    if count == 1:
        return []
    sets = (f"({listed((items[j] for j in np.flatnonzero(part == each)), 3)})" for each in range(count))
    message = (
        f"The items fall into {count:,} sets that no person connects: {listed(sets, 3)}. Difficulties in "
        "different sets can be compared only because the model gives their takers one distribution of "
        "ability, which is right only if booklets were handed out at random. If not, give `anchors` in each."
    )
    return [Problem("unlinked_booklets", "caution", message)]


def blank_cautions(data: xr.Dataset, booklets: Booklets) -> list[Problem]:
    """Items and people without an answer."""
    found = []
    if untaken := data.attrs["untaken"]:
        message = f"Nobody answered {listed(untaken)}. An item without answers gets no difficulty."
        found.append(Problem("untaken_item", "caution", message))
    if (np.diff(booklets.first_item) == 0).any():
        frequency = data["frequency"].values
        silent = (data["answers"].values.max(axis=1) < 0) & (frequency > 0)
        count = int(frequency[silent].sum())
        message = (
            f"{count:,} {'person has' if count == 1 else 'people have'} no answers "
            f"({listed(data['unit'].values[silent])}). That does not affect the difficulties, and "
            "such a person's ability is the population's."
        )
        found.append(Problem("no_answers", "caution", message))
    return found
