"""The kernels of the years, against dense algebra."""

import numpy as np
import pytest

from lacsh._kernels.paths import Combiner, lag_sums
from lacsh.years.series import combine, shared_trends

YEARS = np.array([0.0, 1, 2, 5, 6, 10, 11])
LAGS = np.abs(YEARS[:, None] - YEARS)
VARIOGRAM = 0.2 * (LAGS > 0) + 0.1 * LAGS + 0.03 * LAGS**2
SHARES = np.array([0.5, 0.3, 0.15, 0.05])


def least_squares(x, anchor):
    """The path and its covariance, with a free level for each series, and noise from before any year."""
    series, year = np.nonzero(~np.isnan(x))
    since = 0.2 + 0.1 * (YEARS + 1) + 0.03 * (YEARS + 1) ** 2
    covariance = (since[:, None] + since - VARIOGRAM) / 2
    noise = covariance[np.ix_(year, year)] * (series[:, None] == series) / SHARES[series]
    free = np.delete(np.arange(len(YEARS)), anchor)
    design = np.hstack([year[:, None] == free, series[:, None] == np.unique(series)]).astype(float)
    weighted = np.linalg.solve(noise, design).T
    inverse = np.linalg.inv(weighted @ design)
    return free, (inverse @ weighted @ x[series, year])[: len(free)], inverse[: len(free), : len(free)]


def test_paths_are_those_of_generalised_least_squares_whatever_the_gaps():
    rng = np.random.default_rng(0)
    x, anchor = rng.standard_normal((40, 4, 7)), rng.integers(0, 7, 40)
    gaps = rng.random(x.shape) < 0.4
    gaps[:5, 0], gaps[20:], anchor[20:] = True, gaps[19], anchor[19]
    gaps[:, 2] = False  # which links every year
    x[gaps] = np.nan
    found = combine(x, SHARES, VARIOGRAM, anchor)
    assert len(found.covariances) <= 20
    for i in range(40):
        free, path, covariance = least_squares(x[i], anchor[i])
        np.testing.assert_allclose(found.path[i, free], path, atol=1e-9)
        np.testing.assert_allclose(
            found.covariances[found.pattern[i]][np.ix_(free, free)], covariance, atol=1e-9
        )
        assert found.path[i, anchor[i]] == 0


def test_the_misfit_of_two_years_is_the_squared_gap_over_its_variance():
    x = np.array([[[0.0, 1], [5, 8]]])
    found = combine(x, np.array([0.75, 0.25]), np.array([[0.0, 2], [2, 0]]), np.array([0]))
    np.testing.assert_allclose(found.terms[0, :, 1], [0.75, 0.75])
    np.testing.assert_allclose(found.misfit[0], [0.5**2 / 2, 1.5**2 / 2])


def test_years_that_no_series_joins_to_the_anchor_are_marked():
    x = np.full((1, 4, 7), np.nan)
    x[0, 0, :3], x[0, 1, 2:4], x[0, 2, 4:6] = 1, 2, 3
    found = combine(x, SHARES, VARIOGRAM, np.array([0]))
    assert found.linked[0].tolist() == [True] * 4 + [False] * 3 and np.isfinite(found.terms).all()


def test_a_variogram_that_is_no_covariance_is_reported():
    seen, zero = np.ones((1, 4, 7), np.uint8), np.zeros(1, int)
    assert Combiner(SHARES, LAGS**3).run(np.zeros(seen.shape), seen, zero, zero) is None


@pytest.mark.parametrize("seen", [[0, 1, 2, 3], [0, 2]])
def test_lag_sums_are_the_products_of_distinct_series(seen):
    x = np.full((1, 2, 4), np.nan)
    x[0][:, seen] = np.random.default_rng(0).standard_normal((2, len(seen)))
    d, s = (x[0, 1] - x[0, 0])[seen], SHARES[seen]
    pairs = np.outer(s, s) - np.diag(s * s)
    signal = d @ pairs @ d / pairs.sum()
    expected = pairs.sum() * np.array([1, signal, s**2 @ (d * d - signal) / s.sum(), s**2 @ d**2 / s.sum()])
    np.testing.assert_allclose(lag_sums(x, SHARES, 1 - np.eye(2, dtype=int))[:, 0, 1], expected)


def test_shared_trends_are_recovered_although_the_units_that_report_change():
    rng = np.random.default_rng(0)
    level, m = np.linspace(-2, 2, 4000), np.array([0.0, 1, 3])
    x = rng.normal(0, 5, (4000, 1)) + m + level[:, None] * np.array([0, 0.2, 0.1])
    x[:2000, 0] = np.nan
    trends = shared_trends(x[:, None], level)[:, 0]
    # The ridge is that of one unit among 2,000, whose levels have a variance of a third.
    np.testing.assert_allclose(trends - trends[:, :1], [m, [0, 0.2, 0.1]], atol=3 / 2000)
