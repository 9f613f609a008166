import numpy as np
import pandas as pd
import pytest
from montecarlo import log_mean, margin, z_limit
from scipy import stats
from support import both_models

import lacsh
from lacsh._kernels.correlation import correlation
from lacsh.summaries import groups, scoring


def each_draw(fit):
    """Every draw's variables, and H's prior mean and exact covariance."""
    data, T = fit.data, fit.data.treatment.to_numpy()
    names, distances = list(fit.draws), fit.problem.field.distances()
    for values in zip(*(np.concatenate(fit.draws[name]) for name in names), strict=True):
        draw = dict(zip(names, values, strict=True))
        R = stats.norm.pdf(T, data.Z.to_numpy() @ draw["gamma"], np.sqrt(draw["sigma2_T"]))
        mu = np.column_stack([T**0, T, T * T, R, R * R, T * R]) @ draw["beta"]
        yield draw, mu, draw["sigma2_H"] * correlation(fit.model.correlation, distances, draw["phi"])


def test_breakdown_follows_its_definition(joint_fit):
    fit = joint_fit.refit(spacing=0.1, draws=25)
    Y = fit.data.metrics.to_numpy()
    expected = np.zeros((len(Y), 8))
    for draw, mu, covariance in each_draw(fit):
        H, Q = draw["H"], np.linalg.inv(covariance)
        prior_mean = H - Q @ (H - mu) / np.diag(Q)
        for i, y in enumerate(Y):
            seen = np.flatnonzero(~np.isnan(y))
            a = draw["a"][seen]
            slopes = np.linalg.solve(draw["Sigma_Y"][np.ix_(seen, seen)], a)
            scale = 100 * (slopes @ a + Q[i, i]) * H.std(ddof=1)
            policy = mu[i] - mu.mean()
            expected[i, seen] += slopes * (y[seen] - a * H.mean()) / scale
            expected[i, 6:] += Q[i, i] * np.array([policy, prior_mean[i] - H.mean() - policy]) / scale
    table = fit.breakdown(fit.data.units)
    assert table.columns[-2:].tolist() == ["policy", "neighbours"]
    np.testing.assert_allclose(table, expected, atol=0.005)  # the lattice's error, about 0.0006


@pytest.mark.parametrize(
    "settings",
    [{}, {"model": lacsh.Model(("T", "covariates", "TR"), "none")}, {"model": lacsh.Model(None, "matern52")}],
)
def test_a_joint_breakdown_sums_to_the_score(joint_fit, settings):
    fit = joint_fit.refit(**settings) if settings else joint_fit
    sums, scores = fit.breakdown().sum(axis=1), fit.summary("score").set_axis(fit.data.units)
    assert sums.index.equals(fit.ranking().index)
    # The sums average over 2,000 of the draws, which are as good as independent.
    limit = z_limit(len(sums)) / np.sqrt(2000)
    assert ((sums[scores.index] - scores["mean"]) / scores["sd"]).abs().max() < limit
    outside = fit.ranking().loc[[5, 9]]  # medians, whose error is 1.25 times a mean's
    sd = (outside["score_high"] - outside["score_low"]) / 3.29
    assert ((sums[[5, 9]] - outside["score"]) / sd).abs().max() < np.hypot(1, 1.25) * limit


@pytest.mark.parametrize("smoothed", [False, True])
def test_a_default_breakdown_sums_exactly(fit, smoothed):
    table, scores = fit.breakdown(smoothed=smoothed), fit.ranking(smoothed=smoothed)["score"]
    assert table.columns.tolist() == [*fit.data.metrics, *["policy", "neighbours"] * smoothed]
    assert table.index.equals(scores.index)
    np.testing.assert_allclose(table.sum(axis=1), scores, atol=1e-12)


def predicted(seed):
    """The true scores of 40 new units, and their predictions from less and less by a fit to 60 others."""
    simulated = lacsh.simulate(100, 6, 2, seed=seed)
    data = simulated.data.subset(range(60)).replace(lower_is_better=[])
    fit = lacsh.fit(data, joint=True, chains=2, draws=100, warmup=200, jobs=1)
    H = pd.Series(simulated.truth["H"])
    tables = {name: simulated.data.inputs[name][60:] for name in ("treatment", "covariates", "coordinates")}
    metrics, place = simulated.data.inputs["metrics"][60:], {"coordinates": tables["coordinates"]}
    cases = [
        fit.predict(metrics, **tables),
        fit.predict(metrics, **place),
        fit.predict(metrics.iloc[:, :2], **tables),
        fit.predict(treatment=tables["treatment"], **place),
        fit.predict(**place),
    ]
    assert [table["metrics_used"].iloc[0] for table in cases] == [6, 6, 2, 0, 0]
    if seed == 0:  # this holds exactly, so once is enough
        scores = groups.new_scores_together(fit._sample, fit.data.new_units(metrics, **tables))
        ranks = 1 + (fit._sample.identified("score")[:, :, None] > scores[:, None]).sum(axis=1)
        np.testing.assert_array_equal(cases[0]["rank_low"], np.quantile(ranks, 0.05, axis=0, method="lower"))
    return (H[60:] - H[:60].mean()) / H[:60].std(), cases


def test_new_units_are_covered_with_all_some_or_none_of_their_metrics(no_caveats):
    held, widths = [], []
    for truth, cases in map(predicted, range(30)):  # the units of one data set share its fit's errors
        held.append([truth.between(table["score_low"], table["score_high"]).mean() for table in cases])
        widths.append([(table["score_high"] - table["score_low"]).mean() for table in cases])
    assert np.diff(np.mean(widths, axis=0)).min() > 0
    assert np.max(np.abs(np.mean(held, axis=0) - 0.9) / margin(held, 5)) < 1


@both_models
def test_waic_follows_its_definition(fit, joint):
    transforms = dict.fromkeys(fit.data.metrics, "none") | fit.data.inputs["transforms"]
    data = fit.data.replace(transforms=transforms).subset(fit.data.units)
    short = fit.refit(data, joint=joint, draws=10)
    Y = (data.metrics if joint else short.transformed()).to_numpy()
    stretch = np.nanstd(Y, axis=0, ddof=1) / data.metrics.std().to_numpy()  # densities are of `data.metrics`
    densities = np.empty((40, len(Y)))
    for row, (draw, _, _) in zip(densities, each_draw(short), strict=True):
        for i, y in enumerate(Y):
            seen = ~np.isnan(y)
            mean, covariance = draw["a"][seen] * draw["H"][i], draw["Sigma_Y"][np.ix_(seen, seen)]
            row[i] = stats.multivariate_normal.logpdf(y[seen], mean, covariance) + np.log(stretch[seen]).sum()
    expected = -2 * (np.log(np.exp(densities).mean(axis=0)) - densities.var(axis=0, ddof=1))
    np.testing.assert_allclose(short.waic(pointwise=True)["waic"], expected)
    assert short.waic().iloc[0, :2].tolist() == pytest.approx([expected.sum(), stats.sem(expected) * len(Y)])


def test_leave_one_out_matches_arviz(each_fit):
    arviz = pytest.importorskip("arviz")
    if not hasattr(arviz, "psislw"):
        pytest.skip("ArviZ 1 has no psislw")
    densities = scoring.log_densities(each_fit._costly)[1].T
    weights, k = arviz.psislw(-densities)
    table = each_fit.loo(pointwise=True)
    np.testing.assert_allclose(table["pareto_k"], k, atol=1e-8)
    np.testing.assert_allclose(table["elpd_loo"], np.log(np.exp(weights + densities).sum(axis=1)))


def test_leave_one_out_matches_fitting_without_the_unit():
    model, priors = lacsh.Model("T"), lacsh.Priors(nu=12, Psi=3, log_phi_variance=4)
    simulated = lacsh.simulate(40, 4, 0, model=model, standardize=False)
    Y = simulated.data.inputs["metrics"]
    Y.iloc[:6, 1] = np.nan
    data = simulated.data.replace(metrics=Y, lower_is_better=[])
    fit = lacsh.fit(data, model=model, priors=priors, draws=1500)
    fit._costly = fit._sample  # so that loo uses every draw
    table, distances = fit.loo(pointwise=True), data.distance_matrix()
    log_densities = scoring.log_densities(fit._costly)[1].reshape(4, -1, 40)
    # Importance sampling has an error that can be estimated only where its weights have light tails.
    for i in [*table["pareto_k"][6:].nsmallest(3).index, table["pareto_k"][:6].idxmin()]:
        others, seen = np.delete(np.arange(40), i), Y.loc[i].notna().to_numpy()
        draws = {k: np.concatenate(v) for k, v in fit.refit(data.subset(others), seed=2).draws.items()}
        mu = draws["beta"] @ np.array([np.ones(40), data.treatment])
        omega = np.exp(-distances / draws["phi"][:, None, None])
        near = omega[:, others, i, None]
        kriging = np.linalg.solve(omega[:, others][:, :, others], near)
        mean = mu[:, i] + (kriging[..., 0] * (draws["H"] - mu[:, others])).sum(axis=1)
        variance = draws["sigma2_H"] * (1 - (kriging * near).sum(axis=(1, 2)))
        a = draws["a"][:, seen]
        covariance = draws["Sigma_Y"][:, seen][:, :, seen] + np.einsum("d,dj,dk->djk", variance, a, a)
        gap = Y.loc[i].to_numpy()[seen] - a * mean[:, None]
        squares = np.einsum("dj,djk,dk->d", gap, np.linalg.inv(covariance), gap)
        logs = -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
        expected, error = log_mean(logs.reshape(4, -1))
        _, own_error = log_mean(-log_densities[..., i])  # leave-one-out is a harmonic mean
        assert abs(table["elpd_loo"][i] - expected) < z_limit(4) * np.hypot(error, own_error)
