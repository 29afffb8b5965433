"""A Rasch fit in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from urnest.errors import listed
from urnest.models.mixture.wording import estimate
from urnest.report.wording import number

if TYPE_CHECKING:
    from urnest.models.rasch.outputs import RaschFit

_SHORT_TEST = 20  # points


def _highest_score(fit: RaschFit) -> int:
    """The most that anyone could have scored on the items that they answered."""
    booklets = fit.problem.booklets
    reached = np.append(0, fit.data["top"].values[booklets.items].cumsum(dtype=np.int64))
    return int(np.diff(reached[booklets.first_item]).max())


def _origin(fit: RaschFit) -> str:
    if fit.model.anchors:
        return f"the anchors {listed(fit.model.anchors)} are fixed at their given values"
    if fit.model.reference is not None:
        return f"{fit.problem.labels[fit.problem.steps.origin.argmax()]} is fixed at 0"
    return "they sum to zero"


def mixing_note(fit: RaschFit) -> str:
    most = _highest_score(fit)
    return (
        f"A test scored 0 to {most} fixes only {most} numbers about the distribution of ability, however "
        f"many take it: a population with just {most // 2 + 1} distinct abilities would give the same "
        "scores. Finer detail and the tails follow the prior, and so in part do the abilities at the "
        "extreme scores."
    )


def notes(fit: RaschFit) -> list[str]:
    notes = [f"Difficulties are in logits, higher is harder, and {_origin(fit)}."]
    if fit.data.attrs["options"]["partial_credit"]:
        notes.append("The step item:k is the ability at which scores k - 1 and k are equally likely.")
    return notes


def findings(fit: RaschFit) -> list[str]:
    problem, items = fit.problem, fit.items
    pooled = fit.posterior["difficulty"].values.reshape(fit.draw_count, -1)
    order = np.argsort(np.bincount(problem.item, pooled.mean(axis=0)) / np.bincount(problem.item))
    easiest, hardest = (
        f"{items[j]}, at {estimate(pooled[:, problem.item == j].mean(axis=1))}" for j in order[[0, -1]]
    )
    averaged = ", with each item's steps averaged" * int(problem.score.max() > 1)
    found = [f"The easiest item is {easiest} logits, and the hardest is {hardest}{averaged}."]
    if fit.law != "none":
        low, high = map(number, fit.reported_population.pooled_quantiles([0.1, 0.9]))
        found.append(
            f"About 80% of abilities lie between {low} and {high} logits, and the test measures "
            f"them with a reliability of {fit.reliability():.2f}."
        )
    table = fit.item_fit()
    off = table[(table["infit"] < table["infit_lower"]) | (table["infit"] > table["infit_upper"])]
    worst = off.index[np.argsort(-(off["infit"] - 1).abs().to_numpy())]
    found.append(
        f"Infit is out of range for {len(off):,} of the {len(table):,} items: {listed(worst)}. By chance, "
        "that happens to up to one in twenty of the items that fit."
        if len(off)
        else "Every item's infit is within its expected range."
    )
    checks = fit.checks().filter(like="dependence", axis=0)
    if (checks["observed"] > checks["upper"]).any():
        first, second = fit.local_dependence(1).index[0]
        found.append(f"Some items depend on each other beyond ability, most clearly {first} and {second}.")
    return found + [fit.mixing_note()] * (fit.law is None and _highest_score(fit) <= _SHORT_TEST)


def methods(fit: RaschFit, mixing: str) -> list[str]:
    partial = fit.data.attrs["options"]["partial_credit"]
    name = "partial credit model (Masters 1982)" if partial else "Rasch model (Rasch 1960)"
    found = [f"Answers were analysed with the {name}. Difficulties are in logits, and {_origin(fit)}."]
    if fit.categories.sum() < fit.size * len(fit.items):
        found.append("Blank answers were treated as items not taken, for reasons unrelated to the answer.")
    checked = (
        "Items were checked by their infit and outfit, and by the correlations of their residuals (after "
        "Yen 1984), each at abilities drawn from the posterior and against answers simulated at those."
    )
    return [*found, mixing, checked]
