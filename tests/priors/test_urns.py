from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.partitions import partition_prior, partitions
from scipy import stats

import urnest as un

BASE = un.Normal(0, 1)
URNS = [un.DirichletProcess(1.5, BASE), un.PowerUrn(2, 0.5, BASE), un.Urn([0.2, 0.8, 0.4], BASE)]


@pytest.mark.parametrize("urn", URNS, ids=str)
def test_draws_fall_into_partitions_as_the_urn_says(urn):
    rng, kinds = np.random.default_rng(1), partitions(4)
    seen = Counter(tuple(pd.factorize(urn.sample(4, rng))[0]) for _ in range(1500))
    chances = np.array([partition_prior(labels, urn.chances(4)) for labels in kinds])
    assert stats.chisquare([seen[tuple(labels)] for labels in kinds], 1500 * chances).pvalue > 1e-4
    assert urn.expected_clusters(4) == pytest.approx(chances @ [max(labels) + 1 for labels in kinds])


def test_a_learned_concentration_is_averaged_over():
    urn = un.DirichletProcess(un.Gamma(2, 1), BASE)
    exact = urn.concentration.scipy.expect(lambda value: (value / (value + np.arange(50))).sum())
    assert urn.expected_clusters(50) == pytest.approx(exact, rel=1e-4)


@given(st.floats(0.01, 100), st.integers(1, 200))
def test_exponent_one_is_the_dirichlet_process(scale, n):
    assert un.PowerUrn(scale, 1).chances(n) == pytest.approx(un.DirichletProcess(scale).chances(n))


@pytest.mark.parametrize("chance", [0, 1, 1.2, np.nan])
def test_a_chance_outside_the_unit_interval_is_refused_with_its_row(chance):
    model = un.PairedExponential(mixing=un.Urn(lambda i: chance if i == 4 else 0.5))
    with pytest.raises(un.DataError, match=r"row 4.*between 0 and 1"):
        model.fit(model.simulate(6, rate=1, seed=1), first="first", second="second")
