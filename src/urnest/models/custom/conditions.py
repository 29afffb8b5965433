"""How a custom model stands to the two papers. What concerns its density, the user has to declare."""

import inspect
from typing import Any

from urnest.errors import DataError
from urnest.models.custom.selection import CustomSelection
from urnest.models.selection.conditions import certify_family
from urnest.theory import ishwaran
from urnest.theory.certificate import Case, Certificate, Condition, Rate
from urnest.theory.tails import Tail


def certify(case: Case) -> Certificate:
    return _selection(case) if isinstance(case.model, CustomSelection) else _mixture(case)


def _declared(name: str, claim: str, holds: bool | None, how: str) -> Condition:
    if holds is None:
        reason = f"It is not known whether {claim}."
        return Condition(name, "undecided", reason, remedy=f"If you can show it, declare it with {how}.")
    return Condition(
        name, "holds" if holds else "fails", f"Declared {'true' if holds else 'false'}: {claim}.", "declared"
    )


def _mixture(case: Case) -> Certificate:
    model, power = case.model, case.model.test_power
    case.check_truth(model.parameters, [*model.latent, "joint"])
    claim = "the log density is twice differentiable near the truth, with derivatives of finite variance"
    smooth = _declared("C1", claim, model.smooth, "`smooth`")
    claim = "a test tells the true theta from all others with exponentially small errors, whatever y is"
    test = _declared("C3", claim, None if power is None else True, "`test_power`")
    rate = (
        None if power is None else Rate(f"n^{power:g}", f"log(n) / n^{power:g}", lambda n, radius: n**power)
    )
    return ishwaran.certificate(case, [test], rate, smooth)


def _selection(case: Case) -> Certificate:
    model = case.model
    case.check_truth(model.parameters, ["population", "minimum", "weight"])
    claim = "the density is continuous in theta, in total variation and in mean absolute log ratio"
    continuity = _declared("G3", claim, model.continuous, "`continuous`")
    return certify_family(case, _tail(model.lower_tail, case), continuity)


def _tail(declared: Any, case: Case) -> Tail | str:
    if declared is None:
        return "Declare it with `lower_tail`."
    if callable(declared):
        needed = list(inspect.signature(declared).parameters)
        if absent := [name for name in needed if name not in case.truth]:
            return f"State the true {' and '.join(absent)}."
        declared = declared(*(case.truth[name] for name in needed))
    if not isinstance(declared, Tail):
        raise DataError(f"`lower_tail` gives {declared!r}. Give a Tail, such as Tail(1, shape).")
    return declared
