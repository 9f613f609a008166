import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.spatial.distance import cdist

from lacsh._kernels import correlation as kernel
from lacsh._kernels.correlation import correlation
from lacsh._kernels.lattice import FEWEST_CACHED, LARGE, Lattice, _test_solve

SMOOTHNESS = {"exponential": 0.5, "matern32": 1.5, "matern52": 2.5}
rng = np.random.default_rng(0)
places = rng.uniform(0, 10, (37, 2))
DISTANCES = cdist(places, places)


@pytest.mark.parametrize("name", SMOOTHNESS)
def test_correlation_is_the_matern_function(name):
    nu, d = SMOOTHNESS[name], np.logspace(-3, 3, 50)
    x = np.sqrt(2 * nu) * d / 1.7
    expected = 2 ** (1 - nu) / special.gamma(nu) * x**nu * special.kv(nu, x)
    assert_allclose(correlation(name, d, 1.7), expected, atol=1e-12)
    assert_allclose([kernel._test_semivariance(name, one, 1.7) for one in d], 1 - expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "limit"), [("exponential", 1e-20), ("matern32", 1.5e-40), ("matern52", 5e-40 / 6)]
)
def test_semivariance_survives_a_long_range(name, limit):
    assert kernel._test_semivariance(name, 1, 1e20) == pytest.approx(limit, rel=1e-12, abs=0)


def exact_solve(name, log_phi, ratio, x):
    matrix = np.eye(len(x)) + ratio * correlation(name, DISTANCES, np.exp(log_phi))
    return np.linalg.solve(matrix, x), np.linalg.slogdet(matrix)[1]


@pytest.mark.parametrize("name", ["none", *SMOOTHNESS])
def test_at_a_node_the_lattice_is_exact(name):
    lattice, x = Lattice(name, DISTANCES, np.ones((1, 37))), rng.normal(size=37)
    for log_phi in lattice.nodes[:8]:
        (found, log_det), (expected, expected_log_det) = (
            _test_solve(lattice, log_phi, 2.0, x),
            exact_solve(name, log_phi, 2.0, x),
        )
        assert_allclose(found, expected, atol=2e-6)  # single precision
        assert log_det == pytest.approx(expected_log_det)


@pytest.mark.parametrize("log_phi", [-40, 8.4, 11.1, 17, 22])
def test_a_few_nodes_serve_both_plateaus(log_phi):
    lattice, x = Lattice("exponential", DISTANCES, np.ones((1, 37))), rng.normal(size=37)
    ratio = 2 / kernel._test_semivariance("exponential", lattice.lag, np.exp(log_phi))
    (found, log_det), (expected, expected_log_det) = (
        _test_solve(lattice, log_phi, ratio, x),
        exact_solve("exponential", log_phi, ratio, x),
    )
    assert x @ found == pytest.approx(x @ expected, abs=0.02)
    assert log_det == pytest.approx(expected_log_det, abs=0.02)


def test_columns_are_rotated_and_the_cache_keeps_its_budget():
    columns = rng.normal(size=(3, 37))
    lattice = Lattice("exponential", DISTANCES, columns, [4, 9], budget=0)
    lattice.set_nodes(lattice.grid(0.25))
    first = lattice.basis(0)
    V = first.vectors[:37, :37].T
    assert_allclose(first.columns[:, :37], columns @ V.T, atol=1e-6)
    assert_allclose(first.unit_rows[:, :37], V[:, [4, 9]].T, atol=1e-7)
    assert not lattice.resident
    assert lattice.basis(0) is first
    for node in range(1, FEWEST_CACHED + 1):
        lattice.basis(node)
    assert lattice.basis(0) is not first
    assert np.array_equal(lattice.basis(0).vectors, first.vectors)


def test_single_precision_costs_a_large_lattice_no_more_than_its_rounding():
    """To first order, for M = I + ratio Omega and s = M^-1 x, with float32's epsilon e.

    Every node rotates in single precision. That moves x by about e |x|, and so x's by about e |x| |s|, which
    is at most e sqrt(cond M) x's. The errors are as good as random, and fill under half of that allowance.

    A node that is also diagonalised in single precision is exact for an M that is off by about e |M|. That
    moves x's by e |M| s's, and log det M by e |M| tr M^-1. It may be used only where both stay under 0.01.
    """
    places = rng.uniform(0, 10, (LARGE + 50, 2))
    distances, e, single = cdist(places, places), np.finfo(np.float32).eps, []
    lattice = Lattice("exponential", distances, np.ones((1, len(places))))
    for node, log_phi in enumerate(lattice.nodes):
        ratio = 30 / kernel._test_semivariance("exponential", lattice.lag, np.exp(log_phi))
        matrix = np.eye(len(places)) + ratio * np.exp(-distances / np.exp(log_phi))
        x = rng.normal(size=(30, len(places))) @ np.linalg.cholesky(matrix).T
        exact = np.linalg.solve(matrix, x.T).T
        found, log_dets = zip(*(_test_solve(lattice, log_phi, ratio, row) for row in x), strict=True)
        gaps = np.abs(np.sum(x * (found - exact), axis=1))
        assert log_dets[0] == pytest.approx(np.linalg.slogdet(matrix)[1], abs=0.01)
        values = lattice.basis(node).values
        single.append(np.array_equal(values, values.astype(np.float32)))
        if single[-1]:
            assert np.sqrt(np.mean(gaps**2)) < 0.01
        else:
            assert np.all(gaps < e * np.linalg.norm(x, axis=1) * np.linalg.norm(exact, axis=1))
    assert any(single) and not all(single)
