import pytest
from oracles.mixtures import CASES, exact_means, standard_errors_off

import urnest as un

URNS = {
    "dirichlet": lambda base: un.DirichletProcess(1.3, base),
    "learned concentration": lambda base: un.DirichletProcess(un.Gamma(1.5, 1), base),
    "not exchangeable": lambda base: un.Urn(lambda i: 0.7 if i % 2 else 0.1, base),
}


def errors(case, urn, draws=2500):
    case = CASES[case]()
    urn = URNS[urn](case.base)
    fit = case.model(urn).fit(case.table, **case.options, seed=1, chains=2, draws=draws)
    return standard_errors_off(fit, exact_means(case, urn))


@pytest.mark.parametrize("urn", URNS)
@pytest.mark.parametrize("case", CASES)
def test_means_match_enumeration(case, urn):
    found = errors(case, urn)
    assert max(map(abs, found.values())) < 4, found
