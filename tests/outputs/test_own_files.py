"""lacsh replaces only what it wrote, and nothing old passes for new."""

import errno
import json
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path, PureWindowsPath

import matplotlib
import pandas as pd
import pytest
from small_study import STUDY, command, write_study
from stored_runs import assert_same_draws, contents, quick_fit

import lacsh
from lacsh import paths
from lacsh.outputs import HOME, Outputs
from lacsh.report import ranking
from lacsh.runs.derived import MARK
from lacsh.sampling.sampler import Sampler

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
FIT = ("fit", "study.toml", "--out", "out")
OUT = Path("out")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    write_study(folder)
    assert command("fit", folder / "study.toml", "--out", folder / "out")[0] == 0
    return folder


@pytest.fixture
def fitted(template, tmp_path, monkeypatch, blank_figures):
    """A study, and its run and report in out/."""
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr(Sampler, "__enter__", lambda _: pytest.fail("it began to sample"))


def edit_study(old, new):
    assert old in STUDY
    Path("study.toml").write_text(STUDY.replace(old, new))


def stop_at(monkeypatch, method):
    original = getattr(Sampler, method)
    monkeypatch.setattr(Sampler, method, lambda *x: (signal.raise_signal(signal.SIGINT), original(*x))[1])


@pytest.mark.parametrize("stop", ["time limit", "Ctrl-C"])
def test_an_old_run_stands_until_its_replacement_has_draws(stop, fitted, monkeypatch, capsys):
    before = contents(OUT)
    if stop == "Ctrl-C":
        stop_at(monkeypatch, "warm_up")
    fit = quick_fit(out=OUT, overwrite=True, time_limit=1e-9 if stop == "time limit" else None)
    assert (fit.partial, fit.path) == (True, None)
    assert contents(OUT) == before
    said = capsys.readouterr().err
    assert "stands" in said and "lacsh resume" not in said


@pytest.mark.parametrize("name", ["ranking.csv", "report.html", "tables/weights.csv", "figures"])
def test_a_file_in_the_way_is_refused_before_sampling(name, fitted, no_sampling):
    mine = Path("mine", name)
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    code, said = command("fit", "study.toml", "--out", "mine", "--overwrite")
    assert code == 1 and str(mine) in said
    assert contents(Path("mine")) == {str(Path(name)): b"mine"}


@pytest.mark.parametrize("arguments", [FIT, ("resume", "out"), ("report", "out"), ("validate", "out")])
def test_a_table_that_the_user_has_edited_is_theirs(arguments, fitted, no_sampling):
    with (OUT / "ranking.csv").open("a") as file:
        file.write("my own row")
    before = contents(OUT)
    code, said = command(*arguments)
    assert code == 1 and "ranking.csv" in said
    assert contents(OUT) == before


def test_a_report_does_not_replace_its_own_studys_input(fitted, no_sampling):
    Path("study.toml").write_text(STUDY + 'score = {role = "comparison", file = "out/ranking.csv"}\n')
    code, said = command(*FIT, "--overwrite")
    assert code == 1 and "which the study reads" in said


def test_other_files_beside_the_report_are_left_alone(fitted):
    mine = [OUT / "notes.txt", OUT / "figures" / "mine.svg", OUT / "tables" / "mine.csv"]
    for path in mine:
        path.write_text("mine")
    assert command(*FIT, "--overwrite", "--seed", 2)[0] == 0
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_list_from_elsewhere_reaches_no_file_outside_its_folder(tmp_path):
    outputs = Outputs(tmp_path / "out", "report", lambda _: [])
    outputs.replace({"a.csv": b"mine"})
    (tmp_path / "a.csv").write_bytes(b"mine")
    record = tmp_path / "out" / HOME / "report.json"
    checksums = json.loads(record.read_text())["files"]["a.csv"]
    record.write_text(json.dumps({"files": dict.fromkeys(["../a.csv", str(tmp_path / "a.csv")], checksums)}))
    outputs.replace({})
    assert (tmp_path / "a.csv").exists()


def test_a_comparison_follows_the_reports_rules(fitted):
    quick_fit(out="b")  # of other metrics, so there are no scores
    lacsh.Study.read("study.toml").fit(out="c", seed=2)
    assert command("compare", "out", "c", "b", "--out", ".")[0] == 0
    Path("comparison.csv").write_text("mine")
    assert command("compare", "out", "b", "--out", ".")[0] == 0
    assert sorted(path.name for path in Path().glob("ladder*")) == ["ladder-1-2.csv", "ladder-1-2.svg"]
    assert "b: not converged" in pd.read_csv("ladder-1-2.csv")["warning"][0]
    code, said = command("compare", "out", "c", "--out", ".")
    assert code == 1 and "comparison.csv" in said
    assert Path("comparison.csv").read_text() == "mine"


def test_folders_without_a_list_as_version_0_1_wrote_them_are_reused(fitted):
    lacsh.Study.read("study.toml").fit(out="c", seed=2)
    assert command("compare", "out", "c", "--out", "out")[0] == 0
    for table in (OUT / "comparison.csv", OUT / "ladder-1-2.csv"):  # which had no byte-order mark then
        table.write_text(table.read_text("utf-8-sig"), "utf-8")
    shutil.rmtree(OUT / HOME)
    assert command(*FIT, "--overwrite", "--seed", 3)[0] == 0
    assert command("compare", "out", "c", "--out", "out")[0] == 0


def test_such_a_folder_is_reused_even_if_its_page_was_moved(fitted):
    shutil.rmtree(OUT / HOME)
    ranked = lacsh.load(OUT).ranking()
    ranked[["name", *ranked.columns.drop("name")]].to_csv(OUT / "ranking.csv")
    for name in (
        "report.html",
        "results.xlsx",
        "tables/short_list.csv",
        "tables/smoothed_ranking.csv",
        "figures/transforms.svg",
    ):
        (OUT / name).unlink()
    for name in ("transformed_metrics", "suspect_cells", "misfit", "effects", "impact", "sensitivity"):
        (OUT / "tables" / f"{name}.csv").unlink(missing_ok=True)  # like those above, they are new since
    (OUT / "figures" / "curve_1.svg").unlink()
    (OUT / "tables" / "mine.csv").write_text("mine")
    edit_study('dose = {role = "treatment"}\n', "")
    assert command(*FIT, "--overwrite")[0] == 0
    assert (OUT / "tables" / "mine.csv").exists() and not (OUT / "tables" / "effect.csv").exists()


def test_the_report_of_a_replaced_run_goes_with_it(fitted, monkeypatch):
    edit_study("income = {}\n", "")
    stop_at(monkeypatch, "advance")
    assert command(*FIT, "--overwrite")[0] == 130
    assert lacsh.load(OUT).data.metrics.shape[1] == 3
    assert {Path(name).parts[0] for name in contents(OUT)} == {"run", HOME}


def test_old_files_go_even_if_their_page_was_moved(fitted):
    (OUT / "report.html").rename("kept.html")
    assert (OUT / "tables" / "effect.csv").exists()
    edit_study('dose = {role = "treatment"}\n', "")
    assert command(*FIT, "--overwrite")[0] == 0
    assert not (OUT / "tables" / "effect.csv").exists()


def test_the_report_of_a_shorter_run_is_marked_until_it_is_drawn_again(fitted):
    lacsh.resume(OUT)
    assert not (OUT / MARK).exists()
    fit = lacsh.resume(OUT, draws=70)
    assert (OUT / MARK).exists() and "outdated" in command("status", "out")[1]
    fit.report(OUT)
    fit.save(OUT, overwrite=True)
    assert not (OUT / MARK).exists() and (OUT / "report.html").exists()


def test_the_verdicts_on_a_shorter_run_are_marked_until_they_are_found_again(fitted):
    from lacsh.validation import sections

    def validate():
        lacsh.validate(OUT, "holdout", replications=1, jobs=1)

    validate()
    page = lacsh.resume(OUT, draws=70).report(OUT).read_text("utf-8")
    assert "Outdated: this was found with 60 draws" in page and not sections(OUT)[0].passed
    validate()
    assert "Outdated" not in sections(OUT)[0].sentences[0]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("[model]", '[model]\nname = "linear"', "[model] name"),
        ("chains = 2", "chains = 3", "[sampler] chains"),
    ],
)
def test_resume_refuses_a_study_whose_settings_have_changed(old, new, named, fitted):
    edit_study(old, new)
    before = contents(OUT)
    code, said = command("resume", "out", "--draws", 70)
    assert code == 1 and named in said
    assert contents(OUT) == before
    assert lacsh.resume(OUT, draws=70, stored_data=True).draws.length == 70


def test_resume_minds_neither_an_override_nor_a_longer_goal(fitted):
    lacsh.Study.read("study.toml").fit(out="b", joint=True, seed=5)
    edit_study("draws = 60", "draws = 90")
    assert lacsh.resume("b", draws=70).joint


@posix
def test_a_folder_that_cannot_be_synced_is_used(tmp_path, monkeypatch):
    def fsync(descriptor, original=os.fsync):
        if os.path.isdir(descriptor):  # noqa: PTH112
            raise OSError(errno.EINVAL, "Invalid argument")
        original(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    assert_same_draws(quick_fit(out=tmp_path), quick_fit())


@posix
def test_a_folder_without_locks_is_explained_and_still_takes_a_report(fitted, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(lacsh.LacshError, match="file system without locks"):
        quick_fit(out="b")
    assert command("status", "out")[0] == command("report", "out")[0] == 0


def test_on_windows_commands_have_double_quotes_and_another_drive_an_absolute_path(fitted, monkeypatch):
    def relpath(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        assert command("init", "regions.csv", "--out", "draft.toml")[0] == 0
    assert Path("regions.csv").resolve().as_posix() in Path("draft.toml").read_text("utf-8")
    monkeypatch.setattr(sys, "platform", "win32")
    texts = [paths.quoted(PureWindowsPath(name)) for name in (r"C:\a\b", r"C:\R&D data")]
    assert texts == [r"C:\a\b", r'"C:\R&D data"']


def test_a_tilde_is_the_home_folder(fitted, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert lacsh.load(OUT).report("~/results") == tmp_path / "home" / "results" / "report.html"
    assert not Path("~").exists()


def test_reports_from_two_threads_leave_matplotlibs_settings_alone(fitted, monkeypatch):
    entered, chapter = [], ranking.ranking_chapter

    def overlapping(page):
        """If the second can come in before the first has left, it is the last to leave."""
        entered.append(threading.current_thread())
        if len(entered) == 1:
            time.sleep(0.5)
        else:
            entered[0].join()
        chapter(page)

    monkeypatch.setattr(ranking, "ranking_chapter", overlapping)
    before = dict(matplotlib.rcParams.copy())
    threads = [threading.Thread(target=lacsh.load(OUT).report, args=[name]) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert dict(matplotlib.rcParams.copy()) == before
    assert contents(Path("a")) == contents(Path("b")) != {}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_init_explains_a_file_name_that_is_not_utf8(fitted):
    name = shutil.copy("regions.csv", os.fsdecode("données.csv".encode("latin-1")))
    code, said = command("init", name, "--out", "draft.toml")
    assert code == 1 and "not in UTF-8" in said
    assert not list(Path().glob("*draft*"))
