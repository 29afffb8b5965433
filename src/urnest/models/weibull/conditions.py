"""How the Weibull model stands to Ishwaran (1998), of which it is the second example."""

from typing import Any

import numpy as np

from urnest.errors import DataError
from urnest.models.hazard.conditions import CENSORING, COVARIATES, Design
from urnest.models.hazard.priors import default_base
from urnest.theory import ishwaran
from urnest.theory.certificate import Case, Certificate, Condition, Rate

_LOWER_TAIL = Condition(
    "C3(ii)*", "holds", "The number of very short durations tells the true shape from any other."
)
_WITHIN_GROUPS = Condition(
    "C3(ii)",
    "holds",
    "Two spells that share a frailty tell the shape whatever that frailty is, so long as a steady share of "
    "the groups has two.",
    "derived",
)
_HIDDEN = "The tests read the shape from the very shortest durations, which {} hides. No other is known here."


def certify(case: Case) -> Certificate:
    case.check_truth({"shape": "positive", "coef": "real"}, ["frailty"])
    design = Design.of(case.data)
    assumed = [COVARIATES] * design.covariates + [CENSORING] * design.censored
    hidden = {"Rounding": design.rounded, "Delayed entry": design.delayed}
    if any(hidden.values()):
        failures = [
            Condition(name, "fails", _HIDDEN.format(name.lower()), "derived")
            for name, present in hidden.items()
            if present
        ]
        return ishwaran.certificate(case, failures + assumed, None)
    if design.grouped:
        return ishwaran.certificate(case, [ishwaran.UNRESTRICTED, _WITHIN_GROUPS, *assumed], ishwaran.LINEAR)
    urn = case.model.urn
    base = getattr(urn, "base", None) or default_base(0.0, case.model.default_spread)
    conditions = [ishwaran.thin_tails(base), _LOWER_TAIL, ishwaran.blocks(urn), *assumed]
    power = ishwaran.tail_power(base)
    rate = ishwaran.LOG_SQUARE if power is None else _power_rate(power, case.truth.get("shape"))
    return ishwaran.certificate(case, conditions, rate)


def _power_rate(power: float, shape: float | None) -> Rate:
    """The paper's n_*^d with 2d = radius/shape, for tails under exp(-r t^power)."""

    def delta(n: Any, radius: float) -> Any:
        if shape is None:
            raise DataError("The Weibull's rate depends on the true shape. Give it as `shape`.")
        return np.floor(np.sqrt(n)) ** (power * min(radius / shape, 1.0) / 2)

    exponent = f"radius / ({4 / power:g} shape)"
    return Rate(f"n^({exponent}) for a radius under the true shape", "log(n) / delta_n", delta)
