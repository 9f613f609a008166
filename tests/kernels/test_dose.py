import numpy as np
import pytest
from scipy import stats
from support import design

from lacsh._kernels.correlation import correlation
from lacsh._kernels.dose import Varying, coefficients, propensity_means
from lacsh._kernels.lattice import Lattice

UNITS, DRAWS = 75, 67  # more draws than a batch
rng = np.random.default_rng(0)
T, Z = rng.normal(size=UNITS), rng.normal(size=(3, UNITS))
DESIGN = design(np.ones((1, UNITS)), ["R", "TR"], T, Z)
GAMMA, SIGMA2 = rng.normal(size=(DRAWS, 3)) / 2, rng.uniform(0.5, 2, DRAWS)


def test_propensity_means_match_scipy():
    def means(t):
        R = stats.norm.pdf(t, GAMMA @ Z, np.sqrt(SIGMA2)[:, None])
        return np.column_stack([R.mean(axis=1), (t * R).mean(axis=1)])

    np.testing.assert_allclose(propensity_means(DESIGN, GAMMA, SIGMA2)[:, 0], means(T))
    at_doses = propensity_means(DESIGN, GAMMA, SIGMA2, np.array([-1, 0.5]))
    np.testing.assert_allclose(at_doses, np.stack([means(-1), means(0.5)], axis=1))


@pytest.mark.parametrize(("name", "size"), [("exponential", 4), ("matern32", 50), ("none", 4)])
def test_coefficients_match_generalised_least_squares(name, size):
    rng = np.random.default_rng(1)
    points = rng.uniform(0, 10, (UNITS, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    lattice = Lattice(name, distances, np.ones((1, UNITS)))
    lattice.set_nodes([0.5])
    fixed, y = rng.normal(size=(size, UNITS)), rng.normal(size=(DRAWS, UNITS))
    noise, ratio = rng.normal(size=(DRAWS, size + 3)), rng.uniform(1, 9, DRAWS)
    given = (Varying(DESIGN), np.array([0, 1, 3]), GAMMA, SIGMA2, np.full(DRAWS, 0.5), ratio, y, noise)
    for d, drawn in enumerate(coefficients(lattice, 0, fixed, *given)):
        expected = GAMMA[d] @ Z
        R = stats.norm.pdf(T, expected, np.sqrt(SIGMA2[d]))
        varying = np.array([R, T * R, (expected - expected.mean()) ** 3])
        D = np.vstack([fixed, varying - varying.mean(axis=1, keepdims=True)])
        W = np.linalg.inv(np.eye(UNITS) + ratio[d] * correlation(name, distances, np.exp(0.5)))
        b = np.linalg.solve(D @ W @ D.T, D @ W @ y[d])
        spread = np.sqrt((y[d] - b @ D) @ W @ (y[d] - b @ D))
        b += spread * np.linalg.solve(np.linalg.cholesky(D @ W @ D.T).T, noise[d])
        np.testing.assert_allclose(drawn, b, atol=1e-5 * np.abs(b).max())  # the basis is in single precision
    assert np.isnan(coefficients(lattice, 0, 0 * fixed, *given)).all()
