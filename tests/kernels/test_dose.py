import numpy as np
from scipy import stats
from support import design

from lacsh._kernels.dose import propensity_means

UNITS, DRAWS = 75, 67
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
