import numpy as np
import pytest
from montecarlo import p_limit
from scipy import stats
from support import bit_generator, design

from lacsh._kernels.treatment import Propensity, Regressors
from lacsh.model.spec import Priors

rng = np.random.default_rng(0)
Z = np.vstack([np.ones(25), rng.normal(size=(3, 25))])
T = rng.normal(size=25)


@pytest.mark.parametrize("terms", [("R", "R2", "TR"), ("R", "TR"), ("R2",), ()])
def test_x_holds_the_normal_density_of_the_treatment(terms):
    gamma, fixed = rng.normal(size=4), np.array([np.ones(25), T])
    R = stats.norm.pdf(T, gamma @ Z, np.sqrt(0.3))
    expected = np.column_stack([*fixed, *({"R": R, "R2": R**2, "TR": T * R}[term] for term in terms)])
    np.testing.assert_allclose(
        Regressors(design(fixed, terms, T, Z)).matrix(gamma, 0.3), expected, atol=1e-14
    )


def test_under_vague_priors_the_draws_are_those_of_least_squares():
    priors = Priors(gamma_variance=1e12, sigma2_T_shape=1e-9, sigma2_T_scale=1e-9)
    model, bits, draws = Propensity(Regressors(design(Z[:1], ["R"], T, Z)), priors), bit_generator(0), []
    for _ in range(20_000):
        model.update(bits)
        draws.append(model.state)
    draws = np.array(draws[::5])
    estimate, (squares,), *_ = np.linalg.lstsq(Z.T, T)
    errors = np.sqrt(np.diag(np.linalg.inv(Z @ Z.T)) * squares / 21)
    for k in range(4):
        assert stats.kstest(draws[:, k], stats.t(21, estimate[k], errors[k]).cdf).pvalue > p_limit(5)
    assert stats.kstest(draws[:, 4], stats.invgamma(21 / 2, scale=squares / 2).cdf).pvalue > p_limit(5)
