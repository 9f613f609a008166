import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from stored_runs import assert_same_draws, quick_fit, start_python
from support import both_models, every_sampler

import lacsh
from lacsh.posterior import Posterior
from lacsh.runs import loop, stopping, store
from lacsh.sampling.sampler import Sampler
from lacsh.sampling.workers import Workers

pytestmark = pytest.mark.usefixtures("shared_rulers")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def before_call(monkeypatch, owner, name, action, number=1):
    original, calls = getattr(owner, name), []

    def wrapped(*arguments):
        calls.append(name)
        if len(calls) == number:
            action()
        return original(*arguments)

    monkeypatch.setattr(owner, name, wrapped)
    return calls


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(("method", "length"), [("warm_up", 0), ("state", 0), ("advance", 1)])
@both_models
def test_ctrl_c_keeps_what_is_done(joint, method, length, on_disk, tmp_path, monkeypatch, capsys):
    unbroken = quick_fit(joint=joint, anchor=None)
    before_call(monkeypatch, Sampler, method, ctrl_c)
    fit = quick_fit(joint=joint, anchor=None, out=tmp_path if on_disk else None)
    assert fit.partial
    assert "partial" in repr(fit).lower()
    assert_same_draws(fit, unbroken, length)
    assert "Ctrl-C" in capsys.readouterr().err
    if not on_disk:
        fit.save(tmp_path)
    assert lacsh.load(tmp_path).partial
    assert_same_draws(lacsh.resume(tmp_path), unbroken)


@every_sampler
def test_ctrl_c_does_not_wait_for_a_heavily_thinned_draw(sampler, tmp_path, monkeypatch):
    options = {"sampler": sampler, "thin": 20, "draws": 5}
    unbroken = quick_fit(**options)
    quick_fit(**options | {"draws": 2}, out=tmp_path)
    monkeypatch.setattr(loop, "_CALL_SECONDS", 0)  # one iteration per call
    calls = before_call(monkeypatch, Workers, "advance", ctrl_c, number=30)
    assert lacsh.resume(tmp_path, draws=5).draws.length == 3
    assert len(calls) == 30
    assert_same_draws(lacsh.resume(tmp_path), unbroken)


def test_a_second_ctrl_c_is_raised_and_the_run_can_be_resumed(tmp_path, monkeypatch):
    before_call(monkeypatch, Sampler, "advance", lambda: (ctrl_c(), ctrl_c()))
    with pytest.raises(KeyboardInterrupt):
        quick_fit(out=tmp_path)
    assert_same_draws(lacsh.resume(tmp_path), quick_fit())


def test_ctrl_c_abandons_a_convergence_check(tmp_path, monkeypatch):
    before_call(monkeypatch, Posterior, "diagnostics", lambda: (ctrl_c(), pytest.fail("it went on")))
    fit = quick_fit(draws=100, until_ess=300, out=tmp_path)
    assert (fit.draws.length, fit.partial) == (100, True)
    assert_same_draws(lacsh.resume(tmp_path), quick_fit(draws=100, until_ess=300))


def test_the_time_limit_ends_a_run_in_good_order(tmp_path, monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(stopping, "time", type("Clock", (), {"monotonic": lambda: now[-1]}))
    before_call(monkeypatch, Sampler, "advance", lambda: now.append(now[0] + 3601))
    fit = quick_fit(out=tmp_path, time_limit=3600)
    assert (fit.draws.length, fit.partial, fit.history[-1]["ended"]) == (1, True, "time limit")
    assert_same_draws(lacsh.resume(tmp_path, time_limit=3600), quick_fit())


def test_a_slow_run_is_saved_before_its_chunk_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "LONGEST_WAIT", 0.05)
    before_call(monkeypatch, Sampler, "advance", lambda: time.sleep(0.06))
    assert quick_fit(out=tmp_path).draws.blocks[0].shape[1] == 1


@posix
def test_sigterm_saves_and_then_ends_the_process(tmp_path):
    with start_python(
        "quick_fit(draws=10**5, thin=10, out='out', progress=True)\nprint('alive')", tmp_path
    ) as child:
        while not any(tmp_path.glob("out/run/draws-*")) and child.poll() is None:
            time.sleep(0.05)
        child.terminate()
        output, log = child.communicate()
    assert (child.returncode, output) == (-signal.SIGTERM, "")
    assert "lacsh resume" in log
    fit = lacsh.load(tmp_path / "out")
    assert fit.partial
    assert fit.history[-1]["ended"] == "SIGTERM"
    assert f"after {fit.draws.length:,} draws" in log


@posix
def test_every_run_killed_with_sigkill_resumes_exactly(tmp_path):
    command = [sys.executable, Path(__file__).with_name("kill_trials.py"), "10"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    landed = json.loads(done.stdout)
    assert landed["random kills"]
    assert landed["kills at each step"].keys() >= {
        "before the first save",
        "warm-up",
        "mid-save",
        "with the older run standing",
    }
