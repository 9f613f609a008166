import numpy as np
import pytest
from montecarlo import ALARM
from numpy.testing import assert_allclose
from scipy import stats
from support import bit_generator

from lacsh._kernels.adaptive import Adaptive

COVARIANCE = np.array([[4, -1.5, 0.2], [-1.5, 1, 0], [0.2, 0, 0.3]])
STATES = np.random.default_rng(0).multivariate_normal([1e4, 0, -3], COVARIANCE, 20_000)


@pytest.fixture
def bits():
    return bit_generator(0)


@pytest.mark.parametrize("count", [2, 3, 5000])
def test_rank_one_updates_keep_the_running_moments(bits, count):
    walk = Adaptive(3)
    walk.follow(bits, STATES[:count])
    mean, covariance = walk.moments()
    assert_allclose(mean, STATES[:count].mean(axis=0), atol=1e-9)
    assert_allclose(covariance, np.cov(STATES[:count].T), atol=1e-9)


def test_steps_are_small_until_the_delay_has_passed(bits):
    steps = Adaptive(3, delay=len(STATES) + 1).follow(bits, STATES) - STATES
    assert stats.kstest(steps.ravel(), stats.norm(0, 0.1 / np.sqrt(3)).cdf).pvalue > ALARM


def test_then_they_follow_the_mixture_and_freeze_on_request(bits):
    walk = Adaptive(3)
    walk.follow(bits, STATES[:1000])
    walk.learning = False
    direction = np.array([1, 2, -1])
    steps = (walk.follow(bits, 5 * STATES) - 5 * STATES) @ direction
    wide = stats.norm(0, 2.38 * np.sqrt(direction @ np.cov(STATES[:1000].T) @ direction / 3))
    small = stats.norm(0, 0.1 * np.sqrt(direction @ direction / 3))
    assert stats.kstest(steps, lambda x: 0.9 * wide.cdf(x) + 0.1 * small.cdf(x)).pvalue > ALARM


def test_acceptances_are_counted_and_nan_is_rejected(bits):
    walk = Adaptive(1)
    decisions = [walk.judge(bits, np.log(0.3)) for _ in range(10_000)]
    assert stats.binomtest(sum(decisions), 10_000, 0.3).pvalue > ALARM
    assert not walk.judge(bits, np.nan)
    assert (walk.proposed, walk.accepted) == (10_001, sum(decisions))


def test_forgetting_keeps_the_moments_and_a_state_restores_them(bits):
    walk, other = Adaptive(3), Adaptive(3)
    walk.follow(bits, STATES)
    walk.forget()
    other.state = walk.state
    assert other.count == 200
    assert_allclose(other.moments()[1], np.cov(STATES.T), atol=1e-9)
