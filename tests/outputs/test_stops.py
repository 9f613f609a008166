"""A stop is a stop: inside a summary, as process 1, and for every worker."""

import os
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
from stored_runs import quick_fit, start_python

from lacsh.sampling.sampler import Sampler

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
# The kernel drops a signal that process 1 has no handler for.
AS_PROCESS_1 = """
import os, signal
os.getpid = lambda: 1
def raise_signal(number, original=signal.raise_signal):
    if signal.getsignal(number) != signal.SIG_DFL:
        original(number)
signal.raise_signal = raise_signal
"""


def test_ctrl_c_in_a_summarys_own_fit_is_raised_and_nothing_is_cached(monkeypatch):
    fit, advance = quick_fit(joint=True), Sampler.advance
    with monkeypatch.context() as patch:
        patch.setattr(Sampler, "advance", lambda *x: (signal.raise_signal(signal.SIGINT), advance(*x))[1])
        with pytest.raises(KeyboardInterrupt):
            fit.policy_shift()
    pd.testing.assert_frame_equal(fit.policy_shift(), quick_fit(joint=True).policy_shift())


@posix
@pytest.mark.parametrize(
    ("where", "work"),
    [
        ("Sampler.advance", "quick_fit()"),
        ("Sampler.advance", "quick_fit(out='out')"),
        ("Page.html", "quick_fit(out='out'); sys.argv[1:] = ['report', 'out']; main()"),
    ],
)
def test_sigterm_ends_process_1(where, work, tmp_path):
    code = f"""{AS_PROCESS_1}
from lacsh.cli import main
from lacsh import report
from lacsh.report.page import Page
from lacsh.sampling.sampler import Sampler
report._chapters = lambda fit: []
original = {where}
{where} = lambda *x, **y: (signal.raise_signal(signal.SIGTERM), original(*x, **y))[1]
{work}
"""
    with start_python(code, tmp_path) as child:
        _, log = child.communicate()
    assert child.returncode == 143, log
    assert not (tmp_path / "out" / "report.html").exists()


def is_running(number):
    """An orphan that nobody reaps stays listed, as a zombie."""
    try:
        return Path(f"/proc/{number}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="reads /proc")
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_workers_end_with_their_parent(stop, tmp_path):
    code = """
import os, time
from lacsh.validation import replications
replications.usable_cores = lambda: 2
def task(seed):
    Path(f"{os.getpid()}.worker").touch()
    time.sleep(100)
replications.Runner(jobs=2).run("", {"a": task, "b": task})
"""
    with start_python(code, tmp_path) as child:
        while len(workers := [path.stem for path in tmp_path.glob("*.worker")]) < 2:
            assert child.poll() is None, child.stderr.read()
            time.sleep(0.05)
        getattr(child, stop)()
    for _ in range(600):
        if not any(map(is_running, workers)):
            return
        time.sleep(0.05)
    pytest.fail("the workers lived on")
