"""A short form of each benchmark in benchmarks/accuracy/. The bounds allow for so few replications."""

import json
import runpy
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import calibration
import cut
import effects
import effects_over_time
import hidden_cells
import index_scenarios
import modules
import numpy as np
import outside_truths
import pandas as pd
import panels
import pytest
import recovery
import ten_units
import years
from montecarlo import margin, share_limits, z_limit
from support import needs_paper

from lacsh.validation.replications import Runner

pytestmark = pytest.mark.usefixtures("no_caveats")
RUNNER = Runner(jobs=1, progress=False)


def replications(folder):
    """The outcomes that a runner saved, one a row."""
    return pd.DataFrame(json.loads(path.read_text()) for path in folder.glob("*.json"))


def calibration_errors(case, count, folder):
    """How far each quantity's ranks are from uniform, in their mean and in their spread, in standard errors.

    The benchmark's own verdict fails a right sampler once in a thousand runs, which is too often here.
    """
    table = calibration.measure(Runner(folder, jobs=1, progress=False), count, [case])
    ranks, uniform = replications(folder), np.arange(calibration.DRAWS + 1)
    assert table["quantities"].sum() == ranks.shape[1]
    errors = [
        (f(ranks).mean() - f(uniform).mean()) / f(uniform).std() * np.sqrt(count)
        for f in (lambda rank: rank, lambda rank: abs(rank - uniform.mean()))
    ]
    return table, pd.concat(errors).abs()


@pytest.mark.parametrize("case", ["collapsed, Matern, missing cells", "gibbs"])
def test_both_modules_are_calibrated(case, tmp_path):
    _, errors = calibration_errors(case, 100, tmp_path)
    assert errors.max() < z_limit(len(errors), df=np.inf)


@pytest.mark.parametrize("case", ["index, three pillars", "policy and place, quadratic"])
def test_the_default_models_modules_are_calibrated(case, tmp_path):
    _, errors = calibration_errors(case, 200, tmp_path)
    assert errors.max() < z_limit(len(errors), df=np.inf)


@pytest.mark.parametrize(
    "module",
    [replace(modules.MIXED, sees_heaps=False), replace(modules.SPATIAL, misstated=30)],
    ids=["index", "policy"],
)
def test_calibration_catches_a_wrong_module(module, tmp_path, monkeypatch):
    monkeypatch.setitem(calibration.REPLICATES, "wrong", partial(calibration.replicate_module, module))
    _, errors = calibration_errors("wrong", 80, tmp_path)  # 15 and 10 standard errors
    assert errors.max() > z_limit(len(errors), df=np.inf)


def test_calibration_catches_wrong_priors(tmp_path, monkeypatch):
    # Each module has a rank that is off by 1.4 sd, or 11 standard errors.
    case = replace(
        calibration.CASES["collapsed"], assumed=replace(calibration.PRIORS, Psi=6.0, sigma2_T_scale=6)
    )
    monkeypatch.setitem(calibration.REPLICATES, "wrong", partial(calibration.replicate, case))
    table, errors = calibration_errors("wrong", 60, tmp_path)
    assert table["passed"].tolist() == [False, False]
    for module in ("outcome", "propensity"):
        assert errors[errors.index.str.startswith(module)].max() > z_limit(len(errors), df=np.inf)


def test_the_cut_matches_a_nested_run_and_a_fixed_score_does_not():
    table = cut.measure(RUNNER, 2000, ["example"]).loc["example"].swaplevel()
    limit = z_limit(2 * table.loc["as fitted", "quantities"].sum())  # means and sds, of both models
    assert table.loc["as fitted", "errors"].max() < limit
    assert table.loc["control: fixed score", "errors"].min() > limit


def test_the_adjusted_contrast_covers_where_the_papers_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(effects, "SAMPLED", 12)
    count, worlds = 30, ["no effect", "product confounding", "logarithmic effect"]
    table = effects.measure(Runner(tmp_path, jobs=1, progress=False), count, worlds)
    least = share_limits(3 * count, effects.LEVEL, 2)[0]
    assert table["held"].mean() >= least > table["paper_held"].mean()
    assert table.filter(like="held_at").mean(axis=None) >= least


def test_the_effect_over_time_covers_unless_the_own_year_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(effects_over_time, "SAMPLED", 1)
    runner, count = Runner(tmp_path, jobs=1, progress=False), 15
    table = effects_over_time.measure(runner, count, ["gaps", "staggered yes or no", "two policies"])
    least = share_limits(3 * count, effects.LEVEL, 2)[0]
    assert table[["held_1", "held_5"]].mean().min() >= least
    assert effects_over_time.measure(runner, 4, ["own year left out"])["held_1"].iloc[0] < least


def test_the_default_recovers_the_index_where_the_papers_priors_do_not():
    cases = [recovery.Case(120, 15, "mixed", "full"), recovery.Case(120, 60, "mixed", "plain")]
    table = recovery.measure(RUNNER, 20, ["default", "paper"], cases)
    assert table.loc["default", "correlation"].min() > 0.9
    # Coverage has an sd of 0.03 between data sets. It errs on the safe side, by up to 0.04 for whole ranks.
    chance = z_limit(2) * 0.03 / np.sqrt(sum(recovery.data_sets(case, 20) for case in cases))
    coverage = table.loc["default", ["score_coverage", "rank_coverage"]].mean()
    assert coverage.between(0.9 - chance, 0.94 + chance).all()
    assert table.loc["paper", "correlation"].min() < 0.8
    assert recovery.digests(table)[1].loc["default", "worst"] == table.loc["default", "score_coverage"].min()


def test_both_models_cover_for_weak_and_strong_metrics():
    cases = [recovery.Case(1000, 15, strength, "plain") for strength in ("weak", "strong")]
    # Ten data sets each, with an sd of 0.01 between them. The closest call, 0.87, is six errors from 0.85.
    coverage = recovery.measure(RUNNER, 100, ["default", "joint"], cases)["score_coverage"]
    assert coverage.between(*recovery.RIGHT).all()


@needs_paper
def test_the_default_covers_on_awkward_metrics_once_pillars_are_declared():
    table = index_scenarios.measure(RUNNER, 20, ["pillars"])
    declared = table.loc["pillars", 1000]
    assert declared["correlation"] > table.loc[("pillars, undeclared", 120), "correlation"]
    assert recovery.RIGHT[0] < declared["pillar_coverage"] < recovery.RIGHT[1]
    assert table.loc[("pillars, undeclared", 120), "coverage"] < 0.7 < declared["coverage"]


@needs_paper
def test_the_hdi_is_recovered_from_its_raw_inputs():
    assert outside_truths.measure(RUNNER, ["hdi"]).loc["HDI", "spearman"] > 0.99


@needs_paper
def test_simulation_one_on_the_papers_data():
    low, high = share_limits(600, 0.92, 2)  # as in long runs; the paper reports 90% to 98%
    coverage = hidden_cells.measure(RUNNER, 6, ["paper"])["mean"]
    assert low <= coverage.min()
    assert coverage.max() <= high


def test_simulation_two_from_the_command_line(tmp_path, monkeypatch):
    script = Path(ten_units.__file__).with_name("run.py")
    options = ["--replications", "15", "--only", "paper", "--jobs", "1", "--out", "found"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name, "ten_units", *options])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(script, run_name="__main__")
    table = pd.read_csv(tmp_path / "found" / "ten_units.csv", index_col=["priors", "curve"])
    assert len(table) == 3
    least, _ = share_limits(3 * 15, ten_units.LEVEL, 3)  # at worst, a data set's intervals all miss together
    assert table[["score", "loading", "beta_over_s"]].mean().min() >= least


def test_changes_and_past_scores_cover_with_gaps_shocks_and_pillars():
    design = panels.Design(60, 7, 15, shocks=True, survey_noise=0.1, gaps=True, pillars=(3, 2, 1, 1))
    found = pd.DataFrame([years.replicate(design, seed) for seed in range(12)])
    coverage = found[["absolute", "relative", "scores"]]
    assert ((coverage.mean() - 0.9).abs() < 0.05 + margin(coverage, 3)).all()  # the benchmark's 85% to 95%
    assert found["denoised error"].mean() < found["error"].mean()


@needs_paper
@pytest.mark.parametrize("metrics", years.UNDP_METRICS)
def test_changes_follow_the_hdis(metrics):
    found = years.against_the_hdi(years.UNDP_METRICS[metrics])
    assert found["spearman"] > 0.78 and max(found["SYR"], found["VEN"]) < 0
    assert (
        found["YEM"] < 0 or metrics == "six, raw"
    )  # in which its halved adolescent births offset its income
