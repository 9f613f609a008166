import os
import shutil
import signal
import time

import pytest
from stored_runs import assert_same_draws, contents, quick_fit, start_python

import lacsh
from lacsh.cli import main
from lacsh.datasets import DATA_FILE, STUDY_FILE
from lacsh.sampling.sampler import Sampler


def run(capsys, *arguments):
    capsys.readouterr()
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code, "".join(capsys.readouterr())


def test_a_stopped_run_is_shown_resumed_and_extended(tmp_path, capsys, unwritten_reports):
    quick_fit(out=tmp_path, time_limit=1e-9)
    code, text = run(capsys, "status", tmp_path)
    assert code == 0
    assert all(part in text for part in ("stopped (time limit)", "0 of 60", "lacsh resume"))
    assert run(capsys, "resume", tmp_path)[0] == 0
    assert "not converged" in run(capsys, "status", tmp_path)[1]
    assert run(capsys, "resume", tmp_path / "run", "--draws", 2000, "--jobs", 1)[0] == 0
    text = run(capsys, "status", tmp_path)[1]
    assert all(part in text for part in ("finished", "2,000 of 2,000", "smallest ESS", ": converged"))
    assert unwritten_reports == [(60, tmp_path), (2000, tmp_path)]
    assert_same_draws(lacsh.load(tmp_path), quick_fit(draws=2000))


def test_status_tells_a_running_fit_from_a_dead_one(tmp_path, capsys, monkeypatch):
    def look_then_fail(self, rows):
        raise RuntimeError(run(capsys, "status", tmp_path)[1])

    quick_fit(out=tmp_path)
    monkeypatch.setattr(Sampler, "advance", look_then_fail)
    with pytest.raises(RuntimeError, match=r"State: +running"):
        lacsh.resume(tmp_path, draws=100)
    assert "stopped (killed or failed)" in run(capsys, "status", tmp_path)[1]


@pytest.mark.parametrize("command", ["resume", "status"])
def test_a_folder_with_no_run_is_an_error(command, tmp_path, capsys):
    assert run(capsys, command, tmp_path) == (1, f"Error: There is no stored run in {tmp_path}.\n")
    assert not any(tmp_path.iterdir())


def test_resume_refuses_a_study_whose_cell_has_changed(tmp_path, capsys, unwritten_reports):
    source, table = shutil.copy(STUDY_FILE, tmp_path / "study.toml"), tmp_path / DATA_FILE.name
    shutil.copy(DATA_FILE, table)
    out = tmp_path / "out"
    lacsh.fit(lacsh.Study.read(source).data(), "CAF", chains=1, draws=5, out=out, source=source)
    assert run(capsys, "resume", out, "--draws", 6)[0] == 0
    lines = table.read_text("utf-8").splitlines()
    row = next(i for i, line in enumerate(lines) if "NOR" in line and ",2013," in f",{line}")
    cells = lines[row].split(",")
    cells[3] = str(float(cells[3]) + 1)
    table.write_text("\n".join([*lines[:row], ",".join(cells), *lines[row + 1 :]]), "utf-8")
    before = contents(out)
    code, text = run(capsys, "resume", out, "--draws", 7)
    assert code == 1
    assert all(part in text for part in ("study.toml has changed", "of NOR"))
    assert contents(out) == before
    assert run(capsys, "resume", out, "--draws", 7, "--stored-data")[0] == 0


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_keeps_the_draws_and_exits_130(tmp_path):
    quick_fit(out=tmp_path / "out", thin=10)
    code = (
        "import signal, lacsh.cli; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "lacsh.cli.main(['resume', 'out', '--draws', '100000'])"
    )
    with start_python(code, tmp_path) as child:
        while len(list(tmp_path.glob("out/run/draws-*"))) < 2 and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        log = child.communicate()[1]
    assert child.returncode == 130
    assert "Traceback" not in log
    assert f"after {lacsh.load(tmp_path / 'out').draws.length:,} draws" in log
