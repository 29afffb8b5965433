"""How the Rasch model stands to Ishwaran (1998), of which it is the first example."""

from typing import Any

import numpy as np
import xarray as xr

from urnest.theory import ishwaran
from urnest.theory.certificate import Case, Certificate, Condition

_TEST = Condition(
    "C3(ii)",
    "holds",
    "Among people with a score of 1, which item they solved does not depend on ability. That gives a test "
    "with exponentially small errors, under any urn.",
)


def certify(case: Case) -> Certificate:
    case.check_truth({"difficulty": "real"}, ["ability"])
    conditions = [ishwaran.UNRESTRICTED, _TEST]
    if case.model.anchors:
        conditions.append(
            Condition("Anchors", "assumed", "The anchors are the true difficulties.", "derived")
        )
    if case.data is not None:
        conditions += _design(case.data, case.model.anchors or {})
    return ishwaran.certificate(case, conditions, ishwaran.ROOT)


def _design(data: xr.Dataset, anchors: Any) -> list[Condition]:
    found, answers = [], data["answers"].values
    if data["top"].values.max() > 1:
        reason = "Given any total score, the answers do not depend on ability; the test uses every total."
        found.append(Condition("Partial credit", "holds", reason, "derived"))
    if answers.min() >= 0:
        return found
    starts = np.isin(data["item"].values, [*anchors, *(name.rpartition(":")[0] for name in anchors)])
    starts[0] |= not starts.any()
    if _linked(answers[data["frequency"].values > 0] >= 0, starts):
        reason = (
            "Which items a person takes does not depend on ability, and the booklets go on linking them all."
        )
        return [*found, Condition("Booklets", "assumed", reason, "derived")]
    reason = "No chain of people links all the items, so no test compares their difficulties free of ability."
    return [*found, Condition("Booklets", "fails", reason, "derived", "Anchor an item in each linked set.")]


def _linked(taken: Any, reached: Any) -> bool:
    """Whether people who took several items lead from the items ``reached`` to all the others."""
    fresh, waiting = reached, np.ones(len(taken), bool)
    while fresh.any():
        people = waiting & taken[:, fresh].any(axis=1)
        fresh = taken[people].any(axis=0) & ~reached
        reached, waiting = reached | fresh, waiting & ~people
    return bool(reached.all())
