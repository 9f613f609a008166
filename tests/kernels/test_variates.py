import numpy as np
import pytest
from montecarlo import ALARM, p_limit, z_limit
from scipy import special, stats
from support import bit_generator

from lacsh._kernels import variates
from lacsh._kernels.mixture import TOTAL_DEGREES, Mixture


@pytest.fixture
def bits():
    return bit_generator(0)


def test_normals_match_in_the_body_and_the_tails(bits):
    x = np.empty(4_000_000)
    variates._test_normals(bits, x)
    edges = np.concatenate([[-np.inf], np.linspace(-4.4, 4.4, 177), [np.inf]])
    assert stats.chisquare(np.histogram(x, edges)[0], len(x) * np.diff(special.ndtr(edges))).pvalue > p_limit(
        2
    )
    assert abs(np.mean(x[1:] * x[:-1])) < z_limit(2) / np.sqrt(len(x))


@pytest.mark.parametrize("shape", [0.2, 1, 4.5, 300])
def test_gamma(bits, shape):
    x = [variates._test_gamma(bits, shape) for _ in range(50_000)]
    assert stats.kstest(x, stats.gamma(shape).cdf).pvalue > ALARM


@pytest.mark.parametrize("bound", [-3, -0.1, 0, 1.5, 40])
def test_truncated_normal_even_forty_sd_out(bits, bound):
    x = [variates.draw_normal_above(bits, bound) for _ in range(20_000)]
    assert stats.kstest(x, stats.truncnorm(bound, np.inf).cdf).pvalue > ALARM


def test_truncated_normal_of_nonsense_returns(bits):
    assert np.isnan(variates.draw_normal_above(bits, np.nan))


@pytest.mark.parametrize("x", [-1e4, -40, -35.01, -34.99, -3, 0, 2, 50])
def test_log_normal_cdf(x):
    assert variates._test_log_normal_cdf(x) == pytest.approx(special.log_ndtr(x), rel=1e-11, abs=1e-15)


def test_gaussian_from_its_precision(bits):
    precision, linear = np.array([[2, -1, 0.3], [-1, 3, 1], [0.3, 1, 1.5]]), np.array([1.0, -2, 0.5])
    x = np.array([variates._test_gaussian(bits, precision, linear) for _ in range(5000)])
    centred = x - np.linalg.solve(precision, linear)
    assert stats.kstest(np.sum(centred @ precision * centred, axis=1), stats.chi2(3).cdf).pvalue > ALARM


def test_inverse_wishart_against_scipy(bits):
    scale = np.array([[2, -1, 0.3], [-1, 3, 1], [0.3, 1, 1.5]])
    ours = np.array([variates.draw_inverse_wishart(bits, 5.5, scale) for _ in range(5000)])
    theirs = stats.invwishart(5.5, scale).rvs(20_000, random_state=np.random.default_rng(1))
    for i, j in zip(*np.tril_indices(3), strict=True):
        assert stats.ks_2samp(ours[:, i, j], theirs[:, i, j]).pvalue > p_limit(6)


def test_the_mixture_draws_from_the_density_that_it_reports(bits):
    weights, centres = np.array([[0.3, 0.7]]), np.array([[[0.0, 1], [3, -1]]])
    scales = np.array([[[[1, 0.8], [0.8, 1]], [[0.5, -0.2], [-0.2, 2]]]])
    mixture = Mixture(weights, centres, scales)
    x, density = map(np.array, zip(*(mixture._test_draw(bits, 0) for _ in range(20_000)), strict=True))
    parts, df = list(zip(weights[0], centres[0], scales[0], strict=True)), TOTAL_DEGREES - 2
    expected = sum(w * stats.multivariate_t(c, s, df).pdf(x) for w, c, s in parts)
    np.testing.assert_allclose(density / expected, density[0] / expected[0])

    def cdf_of_sum(total):
        return sum(w * stats.t(df, c.sum(), np.sqrt(s.sum())).cdf(total) for w, c, s in parts)

    assert stats.kstest(x.sum(axis=1), cdf_of_sum).pvalue > ALARM
