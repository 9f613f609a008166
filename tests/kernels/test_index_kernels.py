"""The default model's small kernels, against SciPy and dense algebra."""

import numpy as np
import pytest
from modules import MODULES
from montecarlo import ALARM
from scipy import stats
from support import bit_generator

from lacsh._kernels.scores import Scorer
from lacsh._kernels.variates import _test_normal_between


@pytest.mark.parametrize(
    ("low", "high"),
    [(-np.inf, np.inf), (0.3, np.inf), (-np.inf, -9), (-0.4, 0.2), (-2, 3), (1, 1.2), (0.5, 4), (-31, -30)],
)
def test_a_normal_between_two_bounds(low, high):
    bits = bit_generator(0)
    draws = [_test_normal_between(bits, 2, 0.5, 2 + 0.5 * low, 2 + 0.5 * high) for _ in range(20_000)]
    assert stats.kstest(draws, stats.truncnorm(low, high, 2, 0.5).cdf).pvalue > ALARM


def test_a_score_is_the_dense_regression_of_H_on_the_metrics_that_a_unit_has():
    module, rng = MODULES["index, three pillars"], np.random.default_rng(0)
    g, truths = np.array(module.pillar), [module.truth(rng) for _ in range(3)]
    scorer = Scorer(g, *(np.array([truth[name] for truth in truths]) for name in ("l", "s2", "A", "v")), None)
    z = rng.standard_normal((4, len(g)))
    z[1, 0] = z[2, 3:5] = z[3, [1, 5]] = np.nan
    means, variances = scorer.moments(z, np.zeros_like(z), np.arange(3))
    for d, truth in enumerate(truths):
        l, a = truth["l"], truth["A"][g] * truth["l"]
        covariance = (
            np.outer(a, a) + (g[:, None] == g) * truth["v"][g] * np.outer(l, l) + np.diag(truth["s2"])
        )
        for i, seen in enumerate(~np.isnan(z)):
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], a[seen])
            assert (means[d, i], variances[d, i]) == pytest.approx(
                (slopes @ z[i, seen], 1 - slopes @ a[seen])
            )
    np.testing.assert_allclose(np.nansum(scorer.mean_slopes(z, np.ones(3)) * z, axis=1), means.mean(axis=0))


@pytest.mark.parametrize("name", MODULES)
def test_a_module_repeats_its_draws_for_the_same_stream(name):
    module = MODULES[name]
    data = module.with_data(module.truth(rng := np.random.default_rng(0)), rng)
    first, again, other = (
        module.quantities(module.sample(data, data, np.random.default_rng(seed), 20, 2)[-1])
        for seed in (1, 1, 2)
    )
    assert first == again != other
