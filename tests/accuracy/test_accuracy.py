"""A short form of each benchmark in benchmarks/accuracy/. The bounds allow for so few replications."""

import subprocess
import sys
from pathlib import Path

import calibration
import cut
import effects
import hidden_cells
import pandas as pd
import pytest
import recovery
import ten_units
from support import needs_paper

from lacsh.validation.replications import Runner

RUNNER = Runner(jobs=1, progress=False)


@pytest.mark.parametrize("case", ["collapsed, Matern, missing cells", "gibbs"])
def test_both_modules_are_calibrated(case):
    assert calibration.measure(RUNNER, 80, [case])["passed"].tolist() == [True, True]


def test_calibration_catches_wrong_priors():
    assert calibration.measure(RUNNER, 80, ["control: wrong priors"])["passed"].tolist() == [False, False]


def test_the_cut_matches_a_nested_run_and_a_fixed_score_does_not():
    same = cut.measure(RUNNER, 1200, ["example"]).loc["example", "same"]
    assert same["default"]
    assert not same["control: fixed score"]


def test_the_adjusted_contrast_covers_with_and_without_an_effect():
    table = effects.measure(RUNNER, 40, ["linear confounding", "no effect", "product confounding"])
    assert 0.8 <= table["adjusted_coverage"].mean() <= 0.98  # 90% of 120, give or take 3.5 standard errors
    assert (table["adjusted_bias"].abs() < 0.08).all()  # 3.5 standard errors; squares alone leave 0.2
    assert (table["paper_coverage"] < 0.3).all()


def test_the_default_prior_recovers_the_index_where_the_papers_does_not():
    cases = [recovery.Case(120, 15, "mixed", "full"), recovery.Case(120, 60, "mixed", "plain")]
    table = recovery.measure(RUNNER, 10, ["default", "paper"], cases)
    assert (table.loc["default", "correlation"] > 0.9).all()
    assert table.loc["default", ["score_coverage", "rank_coverage"]].mean().between(0.84, 0.96).all()
    assert table.loc["paper", "correlation"].min() < 0.8
    assert recovery.digests(table)[1].loc["default", "worst"] == table.loc["default", "score_coverage"].min()


def test_the_default_prior_covers_for_weak_and_strong_metrics_where_half_noise_does_not():
    cases = [recovery.Case(1000, 15, strength, "plain") for strength in ("weak", "strong")]
    coverage = recovery.measure(RUNNER, 30, ["default", "half noise"], cases)["score_coverage"]
    assert coverage["default"].between(*recovery.RIGHT).all()
    assert not coverage["half noise"].between(*recovery.RIGHT).any()


@needs_paper
def test_simulation_one_on_the_papers_data():
    assert hidden_cells.measure(RUNNER, 3, ["paper"])["mean"].between(0.9, 0.98).all()


def test_simulation_two_from_the_command_line(tmp_path):
    script = Path(ten_units.__file__).with_name("run.py")
    options = ["--replications", "4", "--only", "paper", "--jobs", "1", "--out", "found"]
    subprocess.run([sys.executable, script, "ten_units", *options], cwd=tmp_path, check=True)
    table = pd.read_csv(tmp_path / "found" / "ten_units.csv", index_col=["priors", "curve"])
    assert len(table) == 3
    assert (table[["score", "loading", "beta_over_s"]].mean() > 0.8).all()
