"""How the paired model stands to Ishwaran (1998), of which it is the third example."""

from urnest.models.hazard.conditions import CENSORING, Design
from urnest.theory import ishwaran
from urnest.theory.certificate import Case, Certificate, Condition


def certify(case: Case) -> Certificate:
    case.check_truth({"ratio": "positive"}, ["rate"])
    design = Design.of(case.data)
    conditions = [ishwaran.UNRESTRICTED, _test(design), *[CENSORING] * design.censored]
    return ishwaran.certificate(case, conditions, ishwaran.LINEAR)


def _test(design: Design) -> Condition:
    if design.rounded and design.censored:
        reason = (
            "The test for rounded times compares the two arms at times that limited follow-up may not reach."
        )
        return Condition("C3(ii)", "fails", f"{reason} No other is known here.", "derived")
    if design.rounded:
        reason = (
            "One arm's survival curve is the other's on a stretched clock, which rounded times still show."
        )
        return Condition("C3(ii)", "holds", reason, "derived")
    if design.censored:
        reason = "Which member of a pair fails first, where that is seen, does not depend on the pair's rate."
        return Condition("C3(ii)", "holds", reason, "derived")
    reason = "The ratio of a pair's times does not depend on its rate, which gives a test with exponentially"
    return Condition("C3(ii)", "holds", f"{reason} small errors under any urn.")
