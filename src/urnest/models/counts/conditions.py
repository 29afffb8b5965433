"""How the Poisson mixture stands to Ishwaran (1998). It is not among the paper's examples."""

from urnest.models.hazard.conditions import COVARIATES
from urnest.theory import ishwaran
from urnest.theory.certificate import Case, Certificate, Condition

_TEST = Condition(
    "C3(ii)",
    "holds",
    "The counts at any covariates determine the law of the rates there, and the coefficients only rescale "
    "that law. Comparing a few frequencies gives a test with exponentially small errors.",
    "derived",
)
_EXPOSURE = Condition(
    "Exposure", "assumed", "Exposures are bounded, and independent of the rates.", "derived"
)
_NO_THETA = Condition("Theta", "fails", "The theorem is about the coefficients, and there are no covariates.")


def certify(case: Case) -> Certificate:
    case.check_truth({"coef": "real"}, ["rate"])
    conditions = [ishwaran.UNRESTRICTED, _TEST, COVARIATES, _EXPOSURE]
    if case.data is not None and not case.data.sizes["covariate"]:
        conditions = [_NO_THETA]
    return ishwaran.certificate(case, conditions, ishwaran.LINEAR, ishwaran.SMOOTH._replace(source="derived"))
