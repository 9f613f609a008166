"""The learnt lines, against known transforms and an independent optimiser."""

import numpy as np
import pandas as pd
import pytest
from index_data import QUICK, columns
from scipy import optimize, stats

import lacsh
from lacsh.model.index.learning import _Bent, learn_lines
from lacsh.model.problem import Problem


def ruler_of(metrics, **options):
    return Problem.build(lacsh.Data(metrics, lower_is_better=[], **options)).ruler


def test_a_skewed_metric_is_straightened_and_a_two_humped_index_keeps_its_shape():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat([-1.0, 1.0], 1000)) + rng.normal(0, 0.3, 2000)
    z = truth[:, None] + rng.normal(0, 0.25, (2000, 6))
    values = np.column_stack([np.exp(1.5 * z[:, 0]), z[:, 1:]])
    _, filled = learn_lines(values, [True] * 6)
    assert np.corrcoef(values[:, 0], z[:, 0])[0, 1] < 0.9 < 0.98 < np.corrcoef(filled[:, 0], z[:, 0])[0, 1]
    assert stats.kurtosis(filled).max() < -1  # normal scores would give zero, and z has -1.5


def test_newtons_method_reaches_the_maximum_of_the_stated_objective():
    z, truth = columns(150)
    cap = z["m0"].quantile(0.75)  # between two knots, so that no segment is flat
    y, h = np.minimum(z["m0"], cap).to_numpy(), truth.to_numpy()
    metric = _Bent(y)
    metric.fit(h)
    knots, capped = metric.knots, y == cap

    def objective(theta):
        levels, b = np.cumsum(theta[:-1]), theta[-1]
        slopes = (np.diff(levels) / np.diff(knots))[np.maximum(np.searchsorted(knots, y) - 1, 0)]
        untied = np.log(slopes) - (np.interp(y, knots, levels) - b * h) ** 2 / 2
        return np.where(capped, stats.norm.logsf(levels[-1] - b * h), untied).sum() - b * b / 20

    bounds = [(None, None), *[(1e-6, None)] * (len(knots) - 1), (None, None)]
    best = optimize.minimize(lambda theta: -objective(theta), np.ones(len(bounds)), bounds=bounds)
    assert objective(metric.theta) == pytest.approx(-best.fun, abs=1e-3)


def test_every_line_rises_inverts_and_gives_a_heap_a_value_within_its_interval(fit, data):
    ruler = fit.problem.ruler
    for line, values in zip(ruler.lines, ruler.turned(data.given_metrics).T, strict=True):
        seen = np.unique(values[~np.isnan(values)])
        assert (np.diff(line.forward(seen)) > 0).all()
        np.testing.assert_allclose(line.backward(line.forward(seen)), seen, atol=1e-9)
        low, high = line.intervals()
        assert ((low < line.mean) & (line.mean < high))[line.heaped].all()
    assert [int(line.heaped.sum()) for line in ruler.lines] == [0, 0, 1, 0, 4, 2]


def test_the_latent_cells_are_the_gaps_and_the_heaps(fit, data):
    part, given = fit.problem.measurement, data.given_metrics
    rows = part.rows
    column, unit, low, high = rows.cell_column, rows.cell_unit, rows.low, rows.high
    latent = given.isna().assign(capped=given["capped"] == given["capped"].max(), grade=True, votes=True)
    assert {*zip(unit, part.first_metric[column], strict=True)} == {*map(tuple, np.argwhere(latent))}
    values = part.values[unit, column]
    assert np.where(np.isnan(values), np.isinf(low) & np.isinf(high), (low < values) & (values < high)).all()


def test_the_slope_is_the_lines_derivative_and_a_wild_value_is_drawn_in(fit):
    line = fit.problem.ruler.lines[0]
    y = np.r_[line.knots[0] - 2, (line.knots[1:] + line.knots[:-1]) / 2, line.knots[-1] + 2]
    slopes = (line.forward(y + 1e-6) - line.forward(y - 1e-6)) / 2e-6
    np.testing.assert_allclose(np.exp(line.log_slope(y)), slopes, rtol=1e-5)
    assert line.forward(np.array([1e3]))[0] < line.mean[-1] + 5


def test_declared_transforms_and_small_studies_are_used_as_they_are():
    metrics = np.exp(columns(40, 3)[0])
    ruler = ruler_of(metrics, transforms={"m0": "none", "m1": "log"})
    assert [line.learnt for line in ruler.lines] == [False, False, True]
    expected = stats.zscore(np.column_stack([metrics["m0"], np.log(metrics["m1"])]), ddof=1)
    np.testing.assert_allclose(ruler.measure(metrics)[["m0", "m1"]], expected)
    assert not any(line.learnt for line in ruler_of(metrics.iloc[:19]).lines)


def test_raw_metrics_rank_almost_as_the_right_transforms_would():
    z, _ = columns(150)
    raw = z.assign(m0=np.exp(2 * z["m0"]), m1=-np.exp(-z["m1"]), m2=z["m2"] ** 3)
    untouched = dict.fromkeys(z, "none")
    right, learnt, straight = (
        lacsh.fit(lacsh.Data(metrics, lower_is_better=[], transforms=transforms), **QUICK).ranking()["score"]
        for metrics, transforms in ((z, untouched), (raw, None), (raw, untouched))
    )
    assert (learnt - right).std() < 0.7 * (straight - right).std()


def test_yes_or_no_metrics_alone_mix_and_none_runs_away():
    metrics = (columns(80, 5)[0] > 0).astype(float)
    fit = lacsh.fit(lacsh.Data(metrics, lower_is_better=[]), chains=2)
    assert fit.diagnostics()["ess_bulk"].min() > 400  # it was under 20 when the latent cells held the scale
    assert fit.loadings()["loading"].max() < 2


def test_a_lagged_metric_goes_through_its_metrics_line(data):
    lags = data.given_metrics[["skewed"]].fillna(1)
    problem = Problem.build(data.replace(lagged_metrics=lags))
    measured = problem.measurement.metrics["skewed"].dropna()
    pd.testing.assert_series_equal(problem.fitted.lagged_metrics["skewed"][measured.index], measured)
