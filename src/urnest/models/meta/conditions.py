"""How meta-analysis stands to Lee (2001), which is about values from one population."""

from urnest.priors.urns import DirichletProcess
from urnest.theory import lee
from urnest.theory.certificate import Case, Certificate, Condition

_STUDIES = Condition(
    "One population",
    "fails",
    "The theorems are about values from one density with one chance of selection. Here each study has its "
    "own standard error, and so its own density and its own chance.",
)


def certify(case: Case) -> Certificate:
    case.check_truth({}, ["mean", "tau", "coef", "weight"])
    prior = case.model.selection_prior
    # A Dirichlet process would not mend the verdict, so it is not offered as a remedy.
    curves = [] if isinstance(prior, DirichletProcess) else [lee.not_a_process(prior)._replace(remedy="")]
    return lee.outside([_STUDIES, *curves])
