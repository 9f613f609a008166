from collections import Counter

import numpy as np
import pytest
from montecarlo import share_limits
from support import both_models, clear_factor, lowest

import lacsh
from lacsh.summaries.convergence import diagnose


def test_loadings_and_weights_are_in_index_units(each_fit):
    fit = each_fit
    H = np.dstack([fit.draws[name] for name in ("H", "H_outside") if name in fit.draws])
    s = H.std(axis=-1, ddof=1, keepdims=True)
    for table, draws in ((fit.loadings(), fit.draws["a"] * s), (fit.weights(), fit.draws["w"] / s)):
        np.testing.assert_allclose(table.iloc[:, :3].T, np.quantile(draws, [0.5, 0.05, 0.95], axis=(0, 1)))
        assert table.index[table["reversed"]].tolist() == ["metric_2"]
    assert fit.weights()["share"].sum() == pytest.approx(1)


def test_rows_are_named_for_their_draws(each_fit):
    fit = each_fit
    table = fit.diagnostics()
    sizes = {
        "score": 58,
        "H": 58,
        "loading": 6,
        "a": 6,
        "beta": 6,
        "phi": 1,
        "sigma2_H": 1,
        "gamma": 3,
        "sigma2_T": 1,
    }
    if fit.joint:
        sizes["Sigma_Y"], own = 21, {"Sigma_Y[metric_4, metric_2]": fit.draws["Sigma_Y"][..., 3, 1]}
    else:
        sizes |= {"score": 60, "sigma2_Y": 6, "sigma2_V": 1}
        own = {"sigma2_Y[metric_4]": fit.draws["sigma2_Y"][..., 3]}
    assert Counter(name.partition("[")[0] for name in table.index) == sizes
    named = own | {
        "H[10]": fit.draws["H"][..., fit.data.units.get_loc(10)],
        "beta[R2]": fit.draws["beta"][..., 4],
        "gamma[covariate_2]": fit.draws["gamma"][..., 2],
        "phi": fit.draws["phi"],
    }
    summary = fit.summary([name.partition("[")[0] for name in named])
    for name, draws in named.items():
        np.testing.assert_allclose(table.loc[name], diagnose(draws[..., None])[0], rtol=1e-5)
        expected = [draws.mean(), draws.std(), *np.quantile(draws, [0.05, 0.5, 0.95]), (draws > 0).mean()]
        np.testing.assert_allclose(summary.loc[name], [*expected, *table.loc[name]], rtol=1e-5)


@both_models
def test_hidden_cells_are_predicted_in_the_users_units(joint):
    model = lacsh.Model(None, "none")
    whole = lacsh.simulate(900, 9, 1, model=model, parameters=clear_factor(9), seed=4).data
    truth = whole.inputs["metrics"]
    truth["metric_1"] = np.exp(5 - truth["metric_1"])
    hidden = (np.arange(900)[:, None] - np.arange(9)) % 9 < 2
    data = whole.replace(
        metrics=truth.mask(hidden), lower_is_better="metric_1", transforms={"metric_1": "log"}
    )
    table = lacsh.fit(data, model=model, joint=joint, draws=150).missing_values()
    actual = truth.stack().loc[table.index]
    assert len(table) == 1800
    assert table["value"].between(table["low"], table["high"]).all()
    low, high = share_limits(900, 0.9)  # a unit's two cells share its error, so they count as one
    assert low <= actual.between(table["low"], table["high"]).mean() <= high
    logs = np.log([actual.xs("metric_1", level=1), table["value"].xs("metric_1", level=1)])
    assert np.corrcoef(logs)[0, 1] > 0.6  # 0.85, with an sd of 0.02 over 200 cells
    assert logs[1].mean() == pytest.approx(logs[0].mean(), abs=0.5)


@both_models
def test_the_largest_residual_covariance_is_found(joint):
    # Many equal metrics, since among a few the two whose errors cancel can take the factor for themselves.
    Sigma = 0.4 * np.eye(12)
    Sigma[1, 4] = Sigma[4, 1] = -0.24
    model = lacsh.Model((), "none")
    simulated = lacsh.simulate(300, 12, model=model, parameters={"a": np.ones(12), "Sigma_Y": Sigma})
    fit = lacsh.fit(simulated.data, lowest(simulated.data), model=model, joint=joint, draws=200)
    table, draws = fit.residual_covariances(top=3), fit.draws["Sigma_Y"]
    if not joint:  # whose Sigma_Y is zero between pillars, so that the errors themselves are used
        errors = fit.transformed().to_numpy() - fit.draws["H"][..., None] * fit.draws["a"][:, :, None]
        draws = errors.mT @ errors / 300
    assert (len(table), table.index[0]) == (3, ("metric_2", "metric_5"))
    assert table["covariance"].iloc[0] == pytest.approx(np.median(draws[..., 1, 4]))
    correlation = draws[..., 1, 4] / np.sqrt(draws[..., 1, 1] * draws[..., 4, 4])
    assert table["correlation_high"].iloc[0] == pytest.approx(np.quantile(correlation, 0.95))
    assert fit.missing_values().empty
