import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import bit_generator

from lacsh._kernels import health, variates
from lacsh._kernels.spatial_inverse import SpatialInverse


@pytest.mark.parametrize("spatial", [True, False])
@pytest.mark.parametrize("skip", [-1, 0, 17])
def test_a_sweep_equals_the_literal_one_that_inverts_a_matrix_per_unit(spatial, skip):
    rng, N, sigma2, precision = np.random.default_rng(0), 40, 0.7, 3.0
    places = rng.uniform(0, 10, (N, 2))
    omega = np.exp(-cdist(places, places) / 3) if spatial else np.eye(N)
    mu, information, H = rng.normal(size=(3, N))
    expected, z = H.copy(), np.empty(N)
    variates._test_normals(bit_generator(1), z)
    for i, noise in zip((i for i in range(N) if i != skip), z, strict=False):
        rest = np.arange(N) != i
        slopes = omega[i, rest] @ np.linalg.inv(omega[np.ix_(rest, rest)])
        m, D = mu[i] + slopes @ (expected - mu)[rest], sigma2 * (1 - slopes @ omega[i, rest])
        V = precision + 1 / D
        expected[i] = (information[i] + m / D) / V + noise / np.sqrt(V)
    inverse = SpatialInverse(omega) if spatial else SpatialInverse(None, N)
    health.update(bit_generator(1), inverse, sigma2, mu, information, precision, H, skip)
    np.testing.assert_allclose(H, expected, atol=1e-10)
