import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from lacsh._kernels.spatial_inverse import SpatialInverse

rng = np.random.default_rng(0)
N = 30
places = rng.uniform(0, 10, (N, 2))
OMEGA = np.exp(-cdist(places, places) / 3)


def inverse_of(present):
    expected = np.zeros((N, N))
    expected[np.ix_(present, present)] = np.linalg.inv(OMEGA[np.ix_(present, present)])
    return expected


def test_a_long_run_of_removals_and_additions_matches_fresh_inverses():
    inverse, present = SpatialInverse(OMEGA), np.ones(N, bool)
    for unit in [0, N - 1, *rng.integers(N, size=500)]:
        if present[unit]:
            inverse.take_out(np.array([unit]))
        else:
            inverse.put_in(np.array([unit]), OMEGA[[unit]])
        present[unit] ^= True
        assert_allclose(inverse.matrix(), inverse_of(present), atol=1e-9)


def test_new_units_take_the_spare_places():
    inverse = SpatialInverse(OMEGA[:-2, :-2], spare=2)
    inverse.put_in(np.array([N - 2, N - 1]), OMEGA[-2:])
    assert_allclose(inverse.matrix(), np.linalg.inv(OMEGA), atol=1e-10)


def test_a_unit_that_the_others_determine_is_not_added():
    inverse = SpatialInverse(np.eye(2), spare=1)
    slopes, variances = inverse.put_in(np.array([2]), np.array([[1.0, 0, 0]]))
    assert (slopes.tolist(), variances.tolist()) == ([[1, 0, 0]], [0])
    assert_allclose(inverse.matrix(), np.diag([1, 1, 0]))


@pytest.mark.parametrize("unit", [0, 11, N - 1])
def test_conditional_prior_is_the_regression_on_the_other_units(unit):
    residual, rest = rng.normal(size=N), np.arange(N) != unit
    slopes = np.linalg.solve(OMEGA[np.ix_(rest, rest)], OMEGA[unit, rest])
    expected = slopes @ residual[rest], 1 - slopes @ OMEGA[unit, rest]
    assert_allclose(SpatialInverse(OMEGA).conditional_prior(unit, residual), expected)


def test_a_singular_matrix_is_named():
    with pytest.raises(FloatingPointError, match="spatial correlation"):
        SpatialInverse(np.ones((3, 3)))
