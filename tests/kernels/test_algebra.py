import numpy as np
import pytest
from numpy.testing import assert_allclose

from lacsh._kernels import linalg, vector

rng = np.random.default_rng(0)


@pytest.mark.parametrize(("m", "n", "units"), [(1, 1, 1), (2, 7, 16), (15, 6, 120), (4, 5, 1001)])
def test_weighted_inner_products(m, n, units):
    left, right, weights = rng.normal(size=(m, units)), rng.normal(size=(n, units)), rng.random(units)
    found = vector._test_products(linalg.pad(left), linalg.pad(right), linalg.pad(weights))
    assert_allclose(found, left * weights @ right.T, atol=1e-11)


def test_combination_of_columns():
    columns, x = rng.normal(size=(5, 40)), rng.normal(size=5)
    assert_allclose(vector._test_gemv(columns, x), x @ columns, atol=1e-13)


def test_decay_is_the_exponential():
    x = np.concatenate([[0, 1e-300, 1e300, np.inf], np.logspace(-17, 3, 1001)])
    found = x.copy()
    vector._test_exp_negative(found)
    assert_allclose(found, np.exp(-x), rtol=0, atol=5e-16)
    assert (found >= 0).all()


@pytest.mark.parametrize("ratio", [0, 1e-12, 2.5, 1e15])
def test_shrinkage_does_not_overflow(ratio):
    values, weights = rng.random(2048), np.empty(2048)
    assert vector._test_shifted_inverse(values, ratio, weights) == pytest.approx(
        np.log1p(ratio * values).sum(), abs=1e-9
    )
    assert_allclose(weights, 1 / (1 + ratio * values))


@pytest.mark.parametrize("order", [1, 2, 8, 9, 21, 47, 48, 70])
def test_factor_solve_and_invert(order):
    root = rng.normal(size=(order, order + 3))
    A, b = 1e12 * root @ root.T, rng.normal(size=order)
    L, log_det, inverse, solution = linalg._test_factor(A, b)
    assert_allclose(L, np.linalg.cholesky(A), atol=1e-4)
    assert 2 * log_det == pytest.approx(np.linalg.slogdet(A)[1])
    assert_allclose(inverse @ A, np.eye(order), atol=1e-10)
    assert_allclose(A @ solution, b, atol=1e-10)


@pytest.mark.parametrize("order", [3, 60])
@pytest.mark.parametrize("pivot", [0, -1])
@pytest.mark.parametrize("place", [0, -1])
def test_an_indefinite_matrix_is_reported(order, pivot, place):
    A = np.eye(order)
    A[place, place] = pivot
    assert linalg._test_factor(A, np.ones(order)) is None
