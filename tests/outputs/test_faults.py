"""Each write, sync and rename of a command fails in turn. The folder must hold the old result or the new."""

import errno
import io
import itertools
import os
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import typer
from small_study import command, write_study
from stored_runs import assert_same_draws, contents

import lacsh
from lacsh import plots, report
from lacsh.outputs import HOME
from lacsh.report.page import Page
from lacsh.runs import manifest
from lacsh.runs.derived import MARK
from lacsh.study.preparation import Preparation
from lacsh.validation import holdout, sections

MINE = {str(Path(name)): b"mine" for name in ("notes.txt", "tables/mine.csv", "run/mine.txt")}
COMMANDS = {
    "fit": ("fit", "study.toml", "--out", "out", "--overwrite", "--seed", 2),
    "resume": ("resume", "out", "--draws", 90),
    "report": ("report", "out"),
    "compare": ("compare", "other", "out", "--out", "out"),
    "validate": ("validate", "out", "--only", "holdout", "--replications", 2, "--jobs", 1),
}


@contextmanager
def failing(step):
    """Yields the list of the calls made. A write that fails leaves half of its bytes."""
    calls = []

    def count(name):
        calls.append(name)
        if len(calls) == step + 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    class Writer(io.FileIO):
        def write(self, content):
            content = bytes(content)
            super().write(content[: len(content) // 2])
            count("write")
            return len(content) // 2 + super().write(content[len(content) // 2 :])

    def opened(path, mode="r", *rest, original=Path.open, **options):
        return Writer(path, "w") if mode == "wb" else original(path, mode, *rest, **options)

    def counted(name, function):
        return lambda *arguments: (count(name), function(*arguments))[1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", opened)
        patch.setattr(os, "fsync", counted("fsync", lambda _: None))
        patch.setattr(os, "replace", counted("rename", os.replace))
        yield calls


@pytest.fixture
def brief_reports(monkeypatch, blank_figures):
    """Of three files in three folders, since drawing a whole one for each fault would take minutes."""

    def chapter(page):
        page.chapter("ranking", "The ranking")
        page.save("ranking", page.fit.ranking(), folder="")
        page.save("weights", page.fit.weights())
        page.files["figures/ranking.svg"] = f"{page.fit.draws.length} {len(sections(page.fit))}".encode()

    monkeypatch.setattr(report, "_chapters", lambda fit: [chapter])
    monkeypatch.setattr(Page, "html", lambda page, **_: f"{page.fit.settings.seed} {page.fit.draws.length}")
    monkeypatch.setattr("lacsh.cli.results.show_table", lambda *_, **__: None)
    blank = plots.style.axes()
    monkeypatch.setattr(plots, "ladder", lambda *_, **__: blank)


def once(function, key):
    """Like `cache`, for arguments that are not hashable."""
    found = {}

    def remembered(*arguments):
        if key(*arguments) not in found:
            found[key(*arguments)] = function(*arguments)
        return found[key(*arguments)]

    return remembered


@pytest.fixture
def study(tmp_path, monkeypatch, shared_rulers, no_caveats):
    """In the working folder. The hundreds of commands share whatever they work out without the disk."""
    monkeypatch.chdir(tmp_path)
    write_study(Path())
    monkeypatch.setattr(
        lacsh.Study, "_preparation", once(lacsh.Study._preparation, lambda study: study.path.name)
    )
    monkeypatch.setattr(Preparation, "data", cache(Preparation.data))
    monkeypatch.setattr(lacsh.Data, "to_bytes", cache(lacsh.Data.to_bytes))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(lacsh.Data, "from_bytes", cache(lacsh.Data.from_bytes))
    monkeypatch.setattr(typer.main, "get_command", cache(typer.main.get_command))
    for name in ("notes", "warnings"):
        monkeypatch.setattr(lacsh.Fit, name, ())
    monkeypatch.setattr(holdout, "replicate", once(holdout.replicate, lambda refit, units, seed: seed))
    monkeypatch.setattr(manifest, "rebuild", once(manifest.rebuild, lambda plain, *rest: (str(plain), *rest)))


def visible(folder):
    """The files that a user sees, but for the run, the validation and the mark."""
    hidden = ("run", "validation", HOME, MARK)
    return {name: x for name, x in contents(folder).items() if Path(name).parts[0] not in hidden}


def set_up(name):
    for folder, seed in (("out", 1), ("other", 3)):
        assert command("fit", "study.toml", "--out", folder, "--seed", seed)[0] == 0
    assert command("compare", "out", "other", "--out", "out")[0] == 0
    if name == "report":
        lacsh.resume("out", draws=70)
    for file, content in MINE.items():
        Path("out", file).write_bytes(content)
    shutil.copytree("out", "old")
    assert command(*COMMANDS[name])[0] == 0
    shutil.move("out", "new")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_fault_leaves_the_old_result_or_the_new(name, study, brief_reports):
    set_up(name)
    out, runs = Path("out"), {fit.settings.seed: fit for fit in map(lacsh.load, ("old", "new"))}
    old, new = visible(Path("old")), visible(Path("new"))
    no_report = {file: x for file, x in old.items() if file in MINE or file.startswith(("ladder", "compar"))}
    assert old != new
    for step in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree("old", out)
        with failing(step) as calls:
            code, said = command(*COMMANDS[name])
        if len(calls) <= step:
            break
        fit, found = lacsh.load(out), visible(out)
        assert fit.draws.length >= 60
        assert_same_draws(fit, runs[fit.settings.seed], fit.draws.length)
        assert MINE.items() <= contents(out).items()
        if found == no_report:
            assert fit.settings.seed == 2
        elif found == old:
            assert (fit.settings.seed, fit.draws.length) == (1, 60) or (out / MARK).exists()
        else:
            assert found == new
        if code:
            assert "No space left" in said and "out" in said.partition("Cannot use")[2], said
        else:  # an old report that could not be removed was replaced afterwards
            assert (name, found) == ("fit", new)
        sections(fit)  # which refuses damaged findings
        assert command(*COMMANDS[name])[0] == 0
        assert visible(out) == new and (name == "compare" or not (out / MARK).exists())
    assert code == 0 and {*calls} == {"write", "fsync", "rename"}
