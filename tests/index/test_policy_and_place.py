"""The default model's smoothed scores and predictive densities, against dense algebra."""

import numpy as np
import pandas as pd
import pytest
from montecarlo import mean_error, z_limit
from scipy import special, stats

import lacsh
from lacsh.summaries import groups, scoring
from lacsh.summaries.surface import smoothed_health

UNITS, CHAINS = 36, 2


@pytest.fixture(scope="module")
def fit():
    """Twelve regions of three close neighbours. The metrics are on the index's scale as they are."""
    rng, model = np.random.default_rng(0), lacsh.Model("T")
    places = np.repeat(rng.uniform(0, 9000, (12, 2)), 3, axis=0) + rng.normal(0, 200, (UNITS, 2))
    parameters = {"a": [0.85] * 4, "Sigma_Y": 0.28 * np.eye(4), "phi": 1.0}
    data = lacsh.simulate(
        pd.DataFrame(places, columns=["x", "y"]), 4, 0, model=model, parameters=parameters
    ).data
    data = data.replace(lower_is_better=[], transforms=dict.fromkeys(data.metrics, "none"))
    priors = lacsh.Priors(log_phi_variance=0.5)
    return lacsh.fit(data, model=model, priors=priors, chains=CHAINS, draws=1000, spacing=0.1)


def given_composite(fit, seen):
    """The mean and covariance of H given the composite of the units `seen`, by draw."""
    sample, data = fit._costly, fit.data
    mu = sample["beta"] @ np.array([np.ones(UNITS), data.treatment])
    prior = sample["sigma2_H"][..., None] * np.exp(-data.distance_matrix() / sample["phi"][..., None])
    prior += sample["sigma2_V"][..., None] * np.eye(UNITS)
    noisy = prior[:, seen][:, :, seen] + sample["tau2"][..., None] * np.eye(len(seen))
    gain = np.linalg.solve(noisy, prior[:, seen]).transpose(0, 2, 1)
    residuals = (sample["w"] @ data.metrics.to_numpy().T - mu)[:, seen]
    return mu + np.einsum("dns,ds->dn", gain, residuals), prior - gain @ prior[:, seen]


def test_smoothed_scores_are_the_dense_conditional_normal(fit):
    mean, covariance = given_composite(fit, np.arange(UNITS))
    gaps = smoothed_health(fit._costly) - mean
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), gaps[..., None])[..., 0]
    limit = z_limit(2 * UNITS) / np.sqrt(len(gaps))
    assert np.abs(whitened.mean(axis=0)).max() < limit
    assert np.abs(np.log(whitened.var(axis=0))).max() < np.sqrt(2) * limit


def held_out(each, together):
    """The importance-sampled log density of a unit, from its own and its group's by draw; and its error."""
    weights = special.softmax(-together)
    estimate = special.logsumexp(each, b=weights)
    influence = (weights * np.expm1(each - estimate)).reshape(CHAINS, -1)
    return estimate, influence.size * mean_error(influence)


def dense_densities(fit, members):
    """Of the first member's metrics, and of all the members', given the other units' composite."""
    sample, y = fit._costly, fit.data.metrics.to_numpy()[members].ravel()
    mean, covariance = given_composite(fit, np.setdiff1d(np.arange(UNITS), members))
    found = []
    for a, s2, m, C in zip(sample["a"], sample["sigma2_Y"], mean, covariance, strict=True):
        spread = np.kron(C[np.ix_(members, members)], np.outer(a, a)) + np.diag(np.tile(s2, len(members)))
        root = np.linalg.cholesky(spread)
        terms = stats.norm.logpdf(np.linalg.solve(root, y - np.kron(m[members], a))) - np.log(np.diag(root))
        found.append((terms[: len(a)].sum(), terms.sum()))
    return np.transpose(found)


@pytest.mark.parametrize("size", [1, 3])
def test_leaving_out_a_unit_or_a_region_matches_dense_algebra(fit, size):
    members = np.arange(UNITS).reshape(-1, size)
    if size == 1:
        table, (_, each) = fit.loo(pointwise=True), scoring.log_densities(fit._costly)
        together = each
    else:
        table = fit.loo(pointwise=True, by=pd.Series(np.arange(UNITS) // size))
        each, together = groups.left_out_densities(fit._costly, members)
    for k in np.argsort(table["pareto_k"].to_numpy()[::size])[:3]:
        unit = members[k, 0]
        expected, error = held_out(*dense_densities(fit, members[k]))
        _, own_error = held_out(each[:, unit], together[:, k])
        assert abs(table["elpd_loo"][unit] - expected) < z_limit(3) * (error + own_error)


def test_a_smoothed_what_if_follows_the_neighbours_and_a_plain_one_does_not(fit):
    scores, metrics = fit.ranking()["score"], fit.data.given_metrics
    regions = scores.groupby(scores.index // 3).mean()
    units = [3 * regions.idxmax(), 3 * regions.idxmin()]
    same = pd.DataFrame([metrics.mean()] * 2, units)
    plain, smoothed = (fit.predict(same, smoothed=x)["score"] for x in (False, True))
    assert plain[units[0]] == plain[units[1]]
    assert smoothed[units[0]] > smoothed[units[1]]


def test_the_policy_shift_is_the_smoothed_ranking_beside_the_plain_one(fit, monkeypatch):
    monkeypatch.delattr("lacsh.fitting.whole_fit")
    shift = fit.policy_shift()
    difference = fit.ranking()["position"] - fit.ranking(smoothed=True)["position"]
    np.testing.assert_array_equal(shift["change"], difference[shift.index])
