"""Leaving out a whole group and drawing new units together, against dense algebra and against refits."""

import numpy as np
import pandas as pd
import pytest
import seeds
from montecarlo import ALARM, log_mean, mean_error, z_limit
from scipy import special, stats
from scipy.spatial.distance import cdist
from support import both_models

import lacsh
from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.posterior import Posterior
from lacsh.summaries import groups

MODEL, PRIORS = lacsh.Model("T"), lacsh.Priors(nu=400, Psi=200, log_phi_variance=1)


def omega(size, phi=3.0):
    places = np.random.default_rng(0).uniform(0, 10, (size, 2))
    return np.exp(-cdist(places, places) / phi)


@pytest.mark.parametrize("phi", [3, 300])
@pytest.mark.parametrize("way", ["out", "in"])
def test_a_chain_of_rank_one_updates_is_the_dense_conditional(way, phi):
    full, group, rest = omega(30, phi), np.arange(24, 30), np.arange(24)
    if way == "out":
        steps = SpatialInverse(full).take_out(group)
    else:
        steps = SpatialInverse(full[:24, :24], spare=6).put_in(group, full[group])
    kriging = groups.Kriging.of(*steps, group, 24)
    weights = np.linalg.solve(full[:24, :24], full[np.ix_(rest, group)]).T
    np.testing.assert_allclose(kriging.weights, weights, atol=1e-8)
    np.testing.assert_allclose(
        kriging.root @ kriging.root.T, full[24:, 24:] - weights @ full[:24, 24:], atol=1e-9
    )


@pytest.mark.parametrize("nugget", [0.0, 0.3])
def test_a_groups_density_and_draws_are_those_of_the_dense_normal(nugget):
    covariance, mean, draws = 0.7 * omega(4) + nugget * np.eye(4), np.array([0.5, -1, 0, 2]), 20_000
    composite, precision = np.array([1.0, 0.2, -0.4, 0]), np.array([4.0, 1, 9, 0])  # the last has no metrics
    tiled = [np.tile(x, (draws, 1)) for x in (mean, composite * precision, precision)]
    group = groups.Group(
        tiled[0], np.full(draws, 0.7), np.linalg.cholesky(omega(4)), np.full((draws, 1), nugget), *tiled[1:]
    )

    each, together = group.log_densities()
    noise, seen = 1 / precision[:3], composite[:3]
    base = stats.norm.logpdf(seen, 0, np.sqrt(noise))
    np.testing.assert_allclose(
        each[0, :3], stats.norm.logpdf(seen, mean[:3], np.sqrt(0.7 + nugget + noise)) - base
    )
    joint = stats.multivariate_normal.logpdf(seen, mean[:3], covariance[:3, :3] + np.diag(noise))
    assert (each[0, 3], together[0]) == pytest.approx((0, joint - base.sum()))

    inverse = np.linalg.inv(covariance) + np.diag(precision)
    centred = group.draw(np.random.default_rng(1)) - np.linalg.solve(
        inverse, np.linalg.solve(covariance, mean) + composite * precision
    )
    assert stats.kstest(np.sum(centred @ inverse * centred, axis=1), stats.chi2(4).cdf).pvalue > ALARM


@pytest.fixture(scope="module")
def regional():
    """Sixty units in twenty regions of three close neighbours, on a scale that a refit keeps."""
    with seeds.specimen():  # twenty regions now and then differ too little for any unit to be clearly low
        rng = np.random.default_rng(0)
        places = np.repeat(rng.uniform(0, 9000, (20, 2)), 3, axis=0) + rng.normal(0, 60, (60, 2))
        made = lacsh.simulate(pd.DataFrame(places, columns=["x", "y"]), 4, 0, model=MODEL, standardize=False)
    data = made.data.replace(
        lower_is_better=[], units=pd.DataFrame({"region": (np.arange(60) // 3).astype(str)})
    )
    return lacsh.fit(data, model=MODEL, priors=PRIORS, draws=500)


def dense_density(fit, data, unit):
    """Of the metrics of one of `data`'s units, in each draw of a fit that lacks it."""
    draws, fitted = fit.draws, fit.data.units
    correlations = np.exp(-data.distance_matrix() / draws["phi"][..., None, None])
    near = correlations[..., fitted, unit]
    kriging = np.linalg.solve(correlations[..., fitted, :][..., fitted], near[..., None])[..., 0]
    mu = draws["beta"] @ np.array([np.ones(len(data.units)), data.treatment])
    mean = mu[..., unit] + np.sum(kriging * (draws["H"] - mu[..., fitted]), axis=-1)
    variance = draws["sigma2_H"] * (1 - np.sum(kriging * near, axis=-1))
    a = draws["a"]
    covariance = draws["Sigma_Y"] + variance[..., None, None] * a[..., :, None] * a[..., None, :]
    gap = data.metrics.loc[unit].to_numpy() - a * mean[..., None]
    squares = np.sum(gap * np.linalg.solve(covariance, gap[..., None])[..., 0], axis=-1)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def test_leaving_out_a_group_matches_fitting_without_it(regional):
    table, data = regional.loo(pointwise=True, by="region"), regional.data
    each, together = groups.left_out_densities(regional._costly, np.arange(60).reshape(20, 3))
    for region in np.argsort(table["pareto_k"].to_numpy()[::3])[:4]:
        members = np.arange(3) + 3 * region
        without = regional.refit(data.subset(data.units.difference(members)), seed=2)
        for unit in members:
            expected, error = log_mean(dense_density(without, data, unit))
            weights = special.softmax(-together[:, region])
            influence = (weights * (np.exp(each[:, unit] - table["elpd_loo"][unit]) - 1)).reshape(4, -1, 1)
            own_error = influence.size * mean_error(influence)[0]
            assert abs(table["elpd_loo"][unit] - expected) < z_limit(12) * np.hypot(error, own_error)


@both_models
def test_without_close_neighbours_units_are_predicted_worse(regional, joint):
    fit = regional if joint else lacsh.fit(regional.data, model=MODEL, draws=500)
    assert fit.loo(by="region")["elpd_loo"][0] < fit.loo()["elpd_loo"][0]


def test_groups_too_large_for_importance_sampling_are_refitted():
    data = lacsh.simulate(60, 8, 0, model=MODEL).data.replace(lower_is_better=[])
    fit = lacsh.fit(data, model=MODEL, priors="paper", draws=500)
    halves = pd.Series(np.arange(60) // 30)
    assert Posterior._group_terms(fit, halves)["unreliable"].all()
    table = fit.loo(pointwise=True, by=halves)
    assert table["refitted"].all() and not table["unreliable"].any()

    # The second half standardises afresh, so its densities are those of data that are on its scale.
    without = fit.refit(data.subset(range(30, 60)))
    stretch = without.data.metrics.std() / data.metrics[30:].std()
    scaled = {
        "metrics": (data.metrics - data.metrics[30:].mean()) * stretch,
        "treatment": (data.treatment - data.treatment[30:].mean()) / data.treatment[30:].std(),
    }
    unit = table["elpd_loo"][:30].idxmax()
    expected, error = log_mean(dense_density(without, data.replace(**scaled, standardize=False), unit))
    # The same draws, so only the lattice's rounding of phi parts them.
    assert table["elpd_loo"][unit] == pytest.approx(expected + np.log(stretch).sum(), abs=z_limit() * error)


def test_a_new_unit_learns_from_the_metrics_of_a_new_neighbour(regional):
    places = pd.DataFrame({"x": [20_000.0, 20_000.0], "y": 0.0}, ["known", "blank"])
    metrics = pd.DataFrame([[3.0] * 4, [np.nan] * 4], places.index, regional.data.metrics.columns)
    given = {"treatment": pd.Series(0.0, places.index), "coordinates": places}
    together = regional.predict(metrics, **given)
    alone = [regional.predict(metrics.loc[[unit]], **given) for unit in places.index]
    pd.testing.assert_series_equal(
        together.loc["blank"][:3], together.loc["known"][:3], check_names=False, atol=1e-4
    )
    sd = (alone[0]["score_high"] - alone[0]["score_low"]).iloc[0] / 3.29
    # A median of 2,000 draws has an error of 1.25 sd over the root of their ESS, which is over 500.
    assert abs(together["score"]["known"] - alone[0]["score"]["known"]) < z_limit() * 1.25 * sd * np.sqrt(
        2 / 500
    )
    assert alone[1]["score"]["blank"] < together["score_low"]["blank"]


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("regoin", "Did you mean 'region'"),
        (pd.Series({0: "a", 1: "b"}), "in no group: 2, 3"),
        (pd.Series("a", range(60)), "at least two groups"),
        (3, "by must name a column"),
    ],
)
def test_a_bad_grouping_is_refused(regional, by, message):
    with pytest.raises(lacsh.InputError, match=message):
        regional.loo(by=by)
