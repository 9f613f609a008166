import numpy as np
import pytest
from montecarlo import p_limit, share_limits, z_limit
from scipy import stats
from support import both_models, clear_factor, lowest

import lacsh


@both_models
def test_predictive_checks_single_out_the_metrics_that_break_the_model(joint):
    simulated = lacsh.simulate(200, 8, 1, model="index", parameters=clear_factor(8), missing=0.02)
    metrics, H = simulated.data.inputs["metrics"], simulated.score
    metrics["metric_1"] += 0.4 * H**2
    metrics.loc[metrics["metric_2"].idxmin(), "metric_2"] = -7
    # A learnt transform would straighten both.
    data = simulated.data.replace(metrics=metrics, transforms={"metric_1": "none", "metric_2": "none"})
    table = lacsh.fit(data, lowest(simulated.data), joint=joint, draws=125).predictive_checks()
    assert table.loc[[("metric_1", "curvature"), ("metric_2", "minimum")], "misfit"].all()
    assert table.loc[("metric_2", "minimum"), "p_value"] > 0.99
    assert table.loc["metric_3":, "misfit"].mean() <= share_limits(30, 0.02)[1]


@both_models
def test_morans_i_follows_its_definition_and_sees_spatial_structure(joint):
    flat = lacsh.Model("T", "none")
    for correlation, clustered in (("exponential", True), ("none", False)):
        simulated = lacsh.simulate(
            200, 4, 0, model=lacsh.Model("T", correlation), parameters=clear_factor(4) | {"phi": 5}
        )
        fit = lacsh.fit(simulated.data, lowest(simulated.data), model=flat, joint=joint, draws=50)
        data, (w, beta, H) = fit.data, (np.concatenate(fit.draws[name]) for name in ("w", "beta", "H"))
        residuals = (
            w @ (data.metrics if joint else fit.transformed()).to_numpy().T
            - beta[:, 1:] * data.treatment.to_numpy()
        )
        residuals = (residuals - residuals.mean(axis=1, keepdims=True)) / H.std(axis=1, ddof=1, keepdims=True)
        np.testing.assert_allclose(fit.residuals()["residual"], np.median(residuals, axis=0), atol=1e-12)
        nearest = data.distance_matrix().argsort(axis=1)[:, 1:4]
        values = (residuals * residuals[:, nearest].mean(axis=2)).sum(axis=1) / (residuals**2).sum(axis=1)
        row = fit.morans_i(neighbours=3).iloc[0]
        assert row["morans_i"] == pytest.approx(np.median(values))
        # Without structure any p-value may come up, so it is checked against permutations made here.
        typical = residuals.mean(axis=0)
        orders = np.vstack([typical, np.random.default_rng(0).permuted(np.tile(typical, (9999, 1)), axis=1)])
        products = (orders * orders[:, nearest].mean(axis=2)).sum(axis=1)
        theirs, ours = round(1000 * row["p_value"]) - 1, np.sum(products[1:] >= products[0])
        assert stats.fisher_exact([[theirs, 999 - theirs], [ours, 9999 - ours]]).pvalue > p_limit(2)
        if clustered:
            assert row["p_value"] < 0.005
        else:
            assert abs(row["morans_i"] - row["expected"]) < z_limit(2) * np.sqrt(2 / nearest.size)
    with pytest.raises(lacsh.InputError, match="no spatial correlation"):
        fit.spatial_correlation()


def test_correlation_against_distance_is_in_km(fit):
    table = fit.spatial_correlation([0, 1500])
    expected = np.exp(-1.5 / np.quantile(fit.draws["phi"], [0.5, 0.05, 0.95]))
    np.testing.assert_allclose(table[["correlation", "low", "high"]], [[1, 1, 1], expected], atol=1e-12)
    assert fit.spatial_correlation()["distance_km"].max() == pytest.approx(
        1000 * fit.data.distance_matrix().max()
    )
