"""The elementary functions and the laws inside kernels, against NumPy and SciPy."""

import numba
import numpy as np
import pytest
from scipy import special, stats

import urnest as un
from urnest.engine import laws, vector
from urnest.engine.jit import OPTIONS
from urnest.engine.mixture.parametric import lay_nodes
from urnest.engine.selection.normal import upper_tail

SMALL = np.geomspace(1e-30, 700, 4001)
BOTH = np.concatenate([SMALL, -SMALL, np.linspace(-3, 3, 2000)])
LAWS = [
    un.Normal(1, 2),
    un.LogNormal(-1, 0.5),
    un.Gamma(0.4, 3),
    un.GIG(-0.5, 2, 0.3),
    un.HalfNormal(2),
    un.Beta(0.7, 3),
]


@pytest.mark.parametrize(
    ("ours", "theirs", "points", "tolerance"),
    [
        (vector.exp, np.exp, BOTH, 2e-15),
        (vector.expm1, np.expm1, BOTH, 5e-15),
        (vector.log, np.log, np.concatenate([SMALL, 1 + SMALL, np.geomspace(1e-300, 1e300, 999)]), 2e-15),
        (upper_tail, lambda x: special.ndtr(-x), np.linspace(-37, 37, 5001), 1e-11),
    ],
)
def test_a_vectorised_function_is_accurate(ours, theirs, points, tolerance):
    @numba.njit(**OPTIONS)
    def apply(values):
        for index in range(values.size):
            values[index] = ours(values[index])

    apply(found := points.copy())
    np.testing.assert_allclose(found, theirs(points), rtol=tolerance)


@pytest.mark.parametrize("prior", LAWS, ids=str)
def test_a_law_has_the_density_of_its_distribution(prior):
    law = laws.encode(prior)
    for free in -3.0, 0.2, 1.5:
        value, (shape, slope) = laws.from_free(prior, free), laws.log_shape(law, free)
        jacobian = {"real": 1, "positive": value, "unit": value * (1 - value)}[prior.support]
        assert shape + laws.log_constant(law) == pytest.approx(prior.log_density(value) + np.log(jacobian))
        assert slope == pytest.approx((laws.log_shape(law, free + 1e-7)[0] - shape) / 1e-7, abs=1e-5)
    assert laws.log_shape(law, laws.peak(law)[0])[1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("prior", LAWS, ids=str)
def test_a_law_is_drawn_from(prior):
    rng, law = np.random.default_rng(1), laws.encode(prior)
    draws = laws.from_free(prior, np.array([laws.draw(law, rng) for _ in range(600)]))
    assert stats.kstest(draws, prior.scipy.cdf).pvalue > 0.001


@pytest.mark.parametrize("spread", [1e-5, 1e-3, 0.05, 0.7, 2.0])
def test_the_nodes_of_a_gamma_law_have_its_moments(spread):
    offsets, weights = np.zeros((2, 1, 201))
    lay_nodes(True, np.array([spread]), offsets, weights)
    excess = np.expm1(offsets[0]) / spread
    assert weights[0] @ excess == pytest.approx(0, abs=1e-6)
    assert weights[0] @ excess**2 == pytest.approx(1, abs=1e-5)
