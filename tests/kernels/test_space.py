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
    V = first.vectors[:, :37]
    assert_allclose(first.columns[:, :37], columns @ V.T, atol=1e-6)
    assert_allclose(first.unit_rows[:, :37], V[:, [4, 9]].T, atol=1e-7)
    assert not lattice.resident
    assert lattice.basis(0) is first
    for node in range(1, FEWEST_CACHED + 1):
        lattice.basis(node)
    assert lattice.basis(0) is not first
    assert np.array_equal(lattice.basis(0).vectors, first.vectors)


def test_large_nodes_diagonalised_in_single_precision_leave_the_density_within_about_a_hundredth():
    places = rng.uniform(0, 10, (LARGE + 50, 2))
    distances = cdist(places, places)
    lattice = Lattice("exponential", distances, np.ones((1, len(places))))
    for log_phi in lattice.nodes[::2]:
        ratio = 30 / kernel._test_semivariance("exponential", lattice.lag, np.exp(log_phi))
        matrix = np.eye(len(places)) + ratio * np.exp(-distances / np.exp(log_phi))
        vectors, gaps = np.linalg.cholesky(matrix) @ rng.normal(size=(len(places), 30)), []
        for x, exact in zip(vectors.T.copy(), np.linalg.solve(matrix, vectors).T, strict=True):
            found, log_det = _test_solve(lattice, log_phi, ratio, x)
            gaps.append(x @ (found - exact))
        # Rounding is as good as random. At the longest range the mean gap is 0.009, with an sd of 0.002.
        assert np.mean(np.abs(gaps)) < 0.02
        assert log_det == pytest.approx(np.linalg.slogdet(matrix)[1], abs=0.01)
