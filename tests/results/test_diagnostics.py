import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats

from urnest.results.diagnostics import convergence_problems, diagnose

WALKS = np.random.default_rng(1).normal(size=(4, 400)).cumsum(axis=1)


def diagnosed(values):
    return diagnose(xr.Dataset({"x": (("chain", "draw"), values)}))


@pytest.mark.parametrize(
    "values", [WALKS, np.diff(WALKS)[:, 1:] ** 3, np.round(np.sin(WALKS) * 3 + WALKS / 9)]
)
def test_the_diagnostics_are_those_of_arviz(values):
    found = diagnosed(values).loc["x"]
    assert found["ess"] == pytest.approx(array_stats.ess(values, method="bulk"))
    assert found["tail_ess"] == pytest.approx(array_stats.ess(values, method="tail", prob=(0.05, 0.95)))
    assert found["r_hat"] == pytest.approx(array_stats.rhat(values))


def test_chains_that_disagree_are_a_failure_and_a_constant_is_none():
    assert [each.severity for each in convergence_problems(diagnosed(WALKS), fixed_draws=None)] == ["failure"]
    assert convergence_problems(diagnosed(np.ones((4, 50))), fixed_draws=None) == []
