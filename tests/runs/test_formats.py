"""Runs that were stored by each release. Their files are never written again.

run-format-1/study is a study as a user of 0.1.0 left it, with what that version gave for it.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import seeds
from stored_runs import FIXTURES, UNITS, contents

import lacsh
from lacsh.cli import main
from lacsh.options import OPTIONS

NOTICE = "stored by lacsh 0.1, so it stays the paper's joint model"


def assert_starts_with_the_saved_draws(fit, folder):
    with np.load(folder / "draws.npz") as saved:
        assert list(fit.draws) == list(saved)
        for name, values in saved.items():
            # What is not stored is derived, and may round differently here.
            derived = fit.problem.layout.parameters[name].derive is not None
            np.testing.assert_allclose(fit.draws[name][:, :10], values, 1e-12 * derived, err_msg=name)


def assert_has_the_saved_ranking(folder):
    beside = folder.parent if folder.name == "results" else folder  # where a report would not replace it
    saved = pd.read_csv(beside / "ranking.csv", index_col=0, keep_default_na=False)
    with seeds.shifted_by(0):  # a unit outside the joint fit is drawn from the run's own seed
        ranking = lacsh.load(folder).ranking()
    pd.testing.assert_frame_equal(pd.DataFrame(ranking), saved, check_dtype=False, rtol=0, atol=1e-5)


def stored_format(folder):
    return json.loads((folder / "run" / "run.json").read_text())["format"]


@pytest.mark.parametrize("sampler", ["collapsed", "gibbs"])
def test_format_1_opens_and_goes_on(sampler, tmp_path):
    folder = shutil.copytree(FIXTURES / "run-format-1" / sampler, tmp_path / "copy")
    H = np.load(folder / "H.npy")
    assert np.array_equal(lacsh.load(folder).draws["H"], H)
    fit = lacsh.resume(folder, draws=200)
    assert fit.joint and np.array_equal(fit.draws["H"][:, :10], H)
    assert fit.ranking().index[-1] == "NA"


@pytest.mark.parametrize("model", ["default", "joint"])
def test_format_2_opens_as_it_was_and_goes_on(model, tmp_path, capsys):
    folder = shutil.copytree(FIXTURES / "run-format-2" / model, tmp_path / "copy")
    assert_starts_with_the_saved_draws(lacsh.load(folder), folder)
    assert_has_the_saved_ranking(folder)
    fit = lacsh.resume(folder, draws=200)
    assert (fit.joint, fit.draws.length, stored_format(folder)) == (model == "joint", 200, 2)
    assert_starts_with_the_saved_draws(fit, folder)
    assert fit.ranking().index[-1] == "NA" and set(fit.ranking().index) == set(UNITS)
    assert NOTICE not in capsys.readouterr().err


def test_format_2_keeps_pillars_heaps_gaps_and_units_with_no_dose():
    fit = lacsh.load(FIXTURES / "run-format-2" / "default")
    assert fit.pillars().index.tolist() == ["Means", "Life", "leisure"]
    assert fit.ranking(pillar="Life").index[-1] == "NA"
    assert fit.transformed()["safety"].value_counts().max() == 5 and "composite" in fit.draws
    assert fit.missing_values().index.tolist() == [("BW", "schooling")]
    assert list(fit.data.outside.units) == ["u3"]


@pytest.fixture
def study(tmp_path, monkeypatch, unwritten_reports):
    """A copy, as the working folder. Reports are slow, and are tested apart."""
    monkeypatch.chdir(folder := shutil.copytree(FIXTURES / "run-format-1" / "study", tmp_path / "moved"))
    return folder


def run(capsys, *arguments, code=0):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    printed = " ".join("".join(capsys.readouterr()).split())
    assert stopped.value.code == code, printed
    return printed


def assert_prepared_as_before(fit, folder):
    saved = json.loads((folder / "prepared.json").read_text())
    assert fit.joint and list(fit.data.units) == saved["units"]
    np.testing.assert_allclose(fit.data.metrics, saved["metrics"], rtol=0, atol=1e-12)
    np.testing.assert_allclose(fit.data.treatment, saved["treatment"], rtol=0, atol=1e-12)
    assert (fit.priors.nu, fit.priors.Psi) == (saved["nu"], saved["Psi"])
    assert_starts_with_the_saved_draws(fit, folder)


def test_a_format_1_study_keeps_its_units_scaling_priors_draws_and_ranking(study):
    fit = lacsh.load("results")
    assert_prepared_as_before(fit, study / "results")
    assert_has_the_saved_ranking(study / "results")
    assert "Vale 07" not in fit.ranking().index
    assert fit.priors.nu > lacsh.fit(fit.data, joint=True, draws=0).priors.nu  # no longer what a new fit gets


@pytest.mark.parametrize("command", [("resume", "results"), ("fit", "study.toml", "--out", "results")])
def test_a_format_1_study_goes_on_as_the_joint_model_and_says_so(study, command, capsys):
    assert NOTICE in run(capsys, *command)
    printed = run(capsys, *command, "--draws", "40")
    assert NOTICE in printed and "This is the paper's joint model" in printed
    assert "Check the direction declared for “commute”" in printed
    fit = lacsh.load("results")
    assert (fit.draws.length, stored_format(study / "results")) == (40, 1)
    assert_prepared_as_before(fit, study / "results")


@pytest.mark.parametrize("limit", ["chains", "warmup", "jobs", "MOST_CHAIN_WARMUP"])
def test_a_format_1_run_beyond_a_limit_goes_on_when_its_fit_is_repeated(study, limit, capsys, monkeypatch):
    if limit in OPTIONS:
        monkeypatch.setitem(vars(OPTIONS[limit]), "limit", 1)  # the option is frozen
    else:
        monkeypatch.setattr(f"lacsh.model.problem.{limit}", 399)
    command = ("fit", "study.toml", "--jobs", "2", "--out", "results")
    assert "the limit is" in run(capsys, *command, "--joint", "--overwrite", code=1)
    assert NOTICE in run(capsys, *command, "--draws", "20")
    fit = lacsh.Study.read("study.toml").fit(out="results", draws=30, jobs=2)
    assert fit.draws.length == 30
    assert_prepared_as_before(fit, study / "results")


def test_a_format_1_study_goes_on_although_its_other_years_are_now_read(
    tmp_path, monkeypatch, capsys, unwritten_reports
):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "run-format-1" / "panel", tmp_path / "moved"))
    assert "Missing from the history" in run(capsys, "check", "study.toml")
    before = np.array(lacsh.load("results").draws["H"])
    assert NOTICE in run(capsys, "resume", "results", "--draws", "20")
    assert NOTICE in run(capsys, "fit", "study.toml", "--out", "results", "--draws", "30")
    assert np.array_equal(lacsh.load("results").draws["H"][:, :10], before)
    assert "paper's joint one" in run(capsys, "update", "results", code=1)


def test_the_same_study_is_refused_as_a_new_fit_and_the_old_run_is_kept(study, capsys):
    run(capsys, "resume", "results")
    before = contents(study / "results")
    for options in (["--out", "new"], ["--out", "results", "--overwrite"]):
        assert "directions contradict each other" in run(capsys, "fit", "study.toml", *options, code=1)
    assert contents(study / "results") == before


def test_a_format_1_study_that_has_changed_is_still_refused(study, capsys):
    table = pd.read_csv("districts.csv")
    table.loc[3, "life"] += 1
    table.to_csv("districts.csv", index=False)
    for command in (("resume", "results"), ("fit", "study.toml", "--out", "results")):
        assert "life of Vale 03" in run(capsys, *command, code=1)


def test_overwriting_a_format_1_run_gives_the_default_model(study, capsys):
    text = (study / "study.toml").read_text()
    (study / "study.toml").write_text(text.replace('"lower" }  #', '"higher" }  #'))
    assert NOTICE not in run(capsys, "fit", "study.toml", "--out", "results", "--overwrite")
    fit = lacsh.load("results")
    assert not fit.joint and "Vale 07" in fit.ranking().index and stored_format(study / "results") == 2
