"""A compact index and a sparse field give what the plain and the dense ones give, in linear memory."""

import tracemalloc
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
import small_areas
from index_data import PILLARS, QUICK, awkward
from montecarlo import errors_apart, z_limit
from pandas.testing import assert_frame_equal
from scipy.stats import multivariate_normal
from seeds import specimen
from stored_runs import assert_same_draws

import lacsh
from lacsh._kernels.vecchia import Vecchia
from lacsh.model.field import DenseField, SparseField
from lacsh.sampling.peaks import covariance_at, peak
from lacsh.summaries import sample
from lacsh.summaries.convergence import bulk_ess
from lacsh.summaries.paper_curve import PaperCurve
from lacsh.summaries.ranking import ranks_of

LONG = {"chains": 2, "draws": 1500, "warmup": 300}


@cache
def areas(units=1100):
    return small_areas.make(small_areas.Design(units, 5, 10, regional=False), 1)[0]


@cache
def many():
    """A tenth of the units lack the dose."""
    doses = areas().inputs["treatment"]
    return lacsh.fit(areas().replace(treatment=doses.mask(doses.index % 10 == 0)), **QUICK)


@pytest.mark.parametrize("weights", [None, "equal"])
def test_a_compact_index_has_the_plain_ones_posterior(compact, weights):
    data = awkward(150, pillars=PILLARS, pillar_weights=weights).replace(treatment=None, coordinates=None)
    data = data.replace(
        metrics=data.inputs["metrics"]
        .drop(columns="grade")
        .assign(votes=data.inputs["covariates"]["size"] + 3 * data.inputs["metrics"]["plain"])
    )
    plain = lacsh.fit(data, **LONG)
    scores = plain.ranking()
    compact()
    fit = lacsh.fit(data, **LONG)
    assert fit.problem.measurement.rows.spare and "H" not in fit.draws.layout.slices
    names = ("a", "sigma2_Y", "v", "H", "missing", "composite")
    errors = np.concatenate([errors_apart(fit.draws[name], plain.draws[name]) for name in names])
    squares = errors_apart(fit.draws["H"] ** 2, plain.draws["H"] ** 2)
    assert max(errors.max(), squares.max()) < z_limit(len(errors) + len(squares))
    widths = [(table["score_high"] - table["score_low"])[scores.index] for table in (fit.ranking(), scores)]
    assert abs((widths[0] / widths[1]).mean() - 1) < 0.05  # the first are normal about a formula


def test_any_block_of_units_and_draws_is_drawn_again_alike():
    draws, units = many().draws, np.array([700, 3, 4])
    for name in ("H", "composite", "missing", "H_outside"):
        chosen = units % draws[name].shape[2]
        assert np.array_equal(
            draws.variable(name, np.array([5, 9]), chosen), draws[name][:, [5, 9]][..., chosen]
        )
    noise = draws["H"] - draws["H"].mean(axis=(0, 1))
    assert (
        abs(np.mean(noise[..., 1:] * noise[..., :-1]) / noise.var()) < 0.05
    )  # but for the parameters' share


def test_the_ranking_is_the_same_with_no_treatment_and_no_places():
    alone = lacsh.fit(lacsh.Data(areas().inputs["metrics"], lower_is_better=[]), **QUICK)
    assert isinstance(many().problem.field, SparseField) and not alone.problem.field.spatial
    assert_frame_equal(alone.ranking(), many().ranking(), check_exact=True)


def test_a_run_of_many_units_resumes_bit_for_bit_on_any_number_of_threads(tmp_path):
    lacsh.fit(many().data, out=tmp_path, jobs=1, **QUICK | {"draws": 20})
    fit = lacsh.resume(tmp_path, draws=40, jobs=2)
    assert_same_draws(fit, many(), 40)
    assert max(path.stat().st_size for path in (tmp_path / "run").glob("draws-*")) < 40_000


def test_convergence_is_judged_by_the_parameters():
    quantities = many().diagnostics().index
    assert {"phi", "sigma2_V", "loading[m0]"} <= set(quantities) and len(quantities) < 50
    assert len(many().summary("score")) == len(many().ranking())


def test_runs_are_shorter_by_default_only_above_ten_thousand_units(monkeypatch):
    monkeypatch.setattr("lacsh.model.index.compact.FULL_LENGTH_UP_TO", 9)
    assert lacsh.fit(awkward(30), chains=1).draws.length == 750
    assert lacsh.fit(awkward(60), chains=1).draws.length == 500


@pytest.fixture(scope="module")
def both_fields():
    with specimen():  # how much a neighbour gives away differs from map to map
        data = areas.__wrapped__(250)
    doses = data.inputs["treatment"]
    data = data.replace(treatment=doses.mask(doses.index < 5))
    return [lacsh.fit(data, sparse=sparse, **LONG) for sparse in (True, False)]


def in_sds(tables, name="score"):
    """The root mean square gap, in the second table's sds."""
    sparse, dense = tables
    return np.sqrt(
        (((sparse[name] - dense[name]) * 3.29 / (dense["score_high"] - dense["score_low"])) ** 2).mean()
    )


def test_the_sparse_field_smooths_and_predicts_as_the_dense_one_does(both_fields):
    """The dense medians have a Monte Carlo error of 0.03 sd. 0.1 is what the approximation may add."""
    sparse, dense = both_fields
    assert (type(sparse.problem.field), type(dense.problem.field)) == (SparseField, DenseField)
    assert in_sds([fit.ranking(smoothed=True) for fit in both_fields]) < 0.13
    assert in_sds([sparse.ranking(), dense.ranking(smoothed=True)]) > 0.13  # so the bound can fail
    given = sparse.data.inputs
    new = {
        name: given[name].iloc[10:30].rename(lambda unit: unit if unit < 20 else -unit)
        for name in ("metrics", "coordinates")
    }
    new["coordinates"].loc[new["coordinates"].index < 0] += 150
    assert in_sds([fit.predict(**new, smoothed=True) for fit in both_fields]) < 0.13
    parts = sparse.breakdown(smoothed=True)
    np.testing.assert_allclose(parts.sum(axis=1), sparse.ranking(smoothed=True)["score"][parts.index])


def test_leaving_out_units_or_areas_costs_what_it_does_under_the_dense_field(both_fields):
    sparse, dense = (fit.loo(pointwise=True)["elpd_loo"] for fit in both_fields)
    flat = (
        both_fields[1]
        .refit(model=lacsh.Model(correlation="none"), sparse=None)
        .loo(pointwise=True)["elpd_loo"]
    )
    assert (sparse - dense).std() < (flat - dense).std() / 3
    each_alone = pd.Series(range(len(sparse)), sparse.index)
    by_unit, by_area = (both_fields[0].loo(by=by)["elpd_loo"][0] for by in (each_alone, "area"))
    assert by_area < by_unit and abs(by_unit - sparse.sum()) < by_unit - by_area


def test_a_sparse_field_refits_no_group_for_a_units_own_pareto_k(monkeypatch):
    monkeypatch.setattr("lacsh.summaries.scoring.MOST_PARETO_K", -np.inf)
    fit = lacsh.fit(areas(100), sparse=True, **QUICK)
    assert fit.loo(pointwise=True)["unreliable"].all()
    assert not fit.loo(pointwise=True, by="area")[["unreliable", "refitted"]].any(axis=None)


def test_nothing_on_the_way_to_a_report_is_as_large_as_a_table_of_all_pairs(tmp_path, monkeypatch):
    units = 5000
    for name, value in (("COMPACT_SCORES", 0), ("COMPACT_COSTLY", 0), ("FEWEST_SCORES", 40)):
        monkeypatch.setattr(sample, name, value)
    # As for very many units. How many nodes the chains would cache is a matter of chance.
    monkeypatch.setattr("lacsh.model.field.FEW_UNITS", 0)
    monkeypatch.setattr("lacsh.model.field.Vecchia", partial(Vecchia, budget=10**7))
    monkeypatch.setattr("lacsh.summaries.checks.MOST_PAIRS", 10 * units)
    monkeypatch.setattr("lacsh.plots.style.svg", lambda _: "<svg/>")
    monkeypatch.setattr("lacsh.report.page.csv_bytes", lambda _, given: b"")
    monkeypatch.setattr("lacsh.report.sheets.results_workbook", lambda _: b"")
    data = areas(units).inputs
    data["treatment"].iloc[::2] = np.nan
    tracemalloc.start()
    fit = lacsh.fit(lacsh.Data(**data), chains=2, draws=20, warmup=100)
    page = fit.report(tmp_path)
    fit.loo(by="area")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * units**2 and "not shown" not in page.read_text("utf-8")


def test_ranks_do_not_overflow():
    assert ranks_of(-np.arange(40_000.0)[None])[0, -1] == 40_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"joint": True}, "joint model's field is dense"), ({"distances": True}, "needs coordinates")],
)
def test_a_sparse_field_is_refused_where_it_cannot_serve(changes, message):
    data = awkward(30)
    if "distances" in changes:
        data = data.replace(distances=pd.DataFrame(1000 * data.distance_matrix(), data.units, data.units))
    with pytest.raises(lacsh.InputError, match=message):
        lacsh.fit(data, sparse=True, joint=changes.get("joint"))


def test_the_chains_mix_along_the_plateau_of_long_ranges():
    """Proposals that fitted the peak alone would stick whenever a chain strayed onto it."""
    km = pd.DataFrame(np.random.default_rng(1).uniform(0, 2000, (300, 2)), columns=["x", "y"])
    data = lacsh.simulate(km, 4, 0, model="index", parameters={"phi": 5.0}).data.replace(lower_is_better=[])
    sparse, dense = (np.log(lacsh.fit(data, sparse=choice, **LONG).draws["phi"]) for choice in (True, False))
    assert bulk_ess(sparse[..., None])[0] > 400 and np.quantile(sparse, 0.9) > np.quantile(dense, 0.6)


def test_the_curvature_at_a_peak_is_a_normal_distributions_covariance():
    covariance = np.array([[1e-3, 5e-3, 0], [5e-3, 0.1, -0.02], [0, -0.02, 0.5]])
    height = multivariate_normal([1, -2, 3], covariance).logpdf
    top = peak(height, np.zeros(3))
    assert height(top) > height([1, -2, 3]) - 0.5
    np.testing.assert_allclose(covariance_at(height, top), covariance, atol=1e-6)


def test_typical_units_give_the_papers_curve_and_an_impact_needs_no_interval_by_unit(monkeypatch):
    doses = np.quantile(many().data.treatment, [0.1, 0.5, 0.9])
    typical = PaperCurve(many()._sample).values(doses)
    monkeypatch.setattr("lacsh.model.design.Design.typical", lambda design, _: design)
    exact = PaperCurve(many()._sample).values(doses)
    assert (np.abs(typical - exact) < 0.1 * exact.std(axis=0)).all()
    monkeypatch.setattr("lacsh.summaries.dose.AdjustedCurves.band", None)
    assert many().impact("+1").loc["index units", "low"] > 0


def test_a_study_of_many_units_validates_with_few_costly_refits(monkeypatch):
    monkeypatch.setattr("lacsh.validation.placebo.FIRST_FITS", 1)
    found = lacsh.validate(many(), ["placebo", "numerics"], replications=2, jobs=1, progress=False)
    assert found["placebo"].table["placebos"].to_dict() == {"adjusted curve": 2, "paper's curve": 1}
    assert found["numerics"].table["quantities"].max() < 20
