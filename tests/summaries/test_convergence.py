import numpy as np
import pytest
import seeds
from scipy.signal import lfilter

from lacsh.summaries.convergence import bulk_ess, diagnose


def rhat(x):
    return diagnose(x, ["r_hat"])[:, 0]


def awkward_chains(chains, length):
    with seeds.specimen():  # in very short chains, rounding can decide a tie or where a sum stops
        rng = np.random.default_rng(chains * length)

    def autoregressive(rho):
        return lfilter([1], [1, -rho], rng.normal(size=(chains, length)))

    spread = np.arange(1, chains + 1)[:, None]
    columns = [autoregressive(rho) for rho in (-0.7, 0, 0.5, 0.9, 0.995, 1)]
    columns += [
        autoregressive(0.3) + spread,
        autoregressive(0.3) * spread,
        np.exp(5 * autoregressive(0.6)),
        autoregressive(0.2) + 1e9,
        np.round(3 * autoregressive(0.5)),
        np.repeat(autoregressive(0), 5, axis=1)[:, :length],
    ]
    return np.stack(columns, axis=-1)


@pytest.mark.parametrize(("chains", "length"), [(4, 1000), (2, 5000), (3, 40), (4, 10)])
def test_statistics_match_arviz(chains, length):
    arviz = pytest.importorskip("arviz")
    x = awkward_chains(chains, length)
    columns = list(np.moveaxis(x, -1, 0))
    assert bulk_ess(x) == pytest.approx([float(arviz.ess(c, method="bulk")) for c in columns], rel=1e-3)
    tails = [float(arviz.ess(c, method="tail", prob=(0.05, 0.95))) for c in columns]
    assert diagnose(x, ["ess_tail"])[:, 0] == pytest.approx(tails, rel=1e-3)
    assert rhat(x) == pytest.approx([float(arviz.rhat(c)) for c in columns], rel=2e-2 / length**0.5)


def test_an_odd_length_drops_the_middle_draw():
    x = awkward_chains(2, 101)
    np.testing.assert_array_equal(diagnose(x), diagnose(np.delete(x, 50, axis=1)))


def test_blocks_and_threads_change_nothing():
    x = np.random.default_rng(0).normal(size=(4, 2500, 40))
    alone = np.concatenate([diagnose(x[:, :, [column]]) for column in range(40)])
    np.testing.assert_allclose(diagnose(x, jobs=2), alone, rtol=1e-5)


def test_one_stuck_chain_fails_even_at_the_median():
    x = np.random.default_rng(0).normal(size=(4, 500, 1))
    x[0] = 0
    assert rhat(x)[0] > 1.2


def test_one_drifting_chain_fails():
    assert rhat(np.linspace(0, 1, 200).reshape(1, -1, 1))[0] > 1.5


def test_what_cannot_be_judged_is_nan():
    x = np.random.default_rng(0).normal(size=(2, 50, 4))
    x[:, :, 0], x[1, 7, 1], x[0, 0, 2] = 3, np.nan, np.inf
    assert np.isnan(diagnose(x)[:3]).all()
    assert np.isfinite(diagnose(x)[3]).all()
    assert np.isnan(diagnose(x[:, :2])).all()


def test_both_zeros_are_one_value():
    x = np.round(np.random.default_rng(0).normal(size=(4, 200, 1)))
    x[0, 0] = 0  # what every value is measured from
    assert np.signbit(x[x == 0]).any()
    np.testing.assert_array_equal(diagnose(x), diagnose(np.where(x == 0, 0, x)))
