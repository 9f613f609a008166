import json
import os
import socket
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from stored_runs import quick_fit

import lacsh
from lacsh.validation import holdout
from lacsh.validation.refits import Refit
from lacsh.validation.replications import Runner


def numbers(names, calls=None, fail_at=None):
    def task(name, seed):
        if name == fail_at:
            raise KeyboardInterrupt
        if calls is not None:
            calls.append(name)
        return {"value": np.random.default_rng(seed).random(2)}

    return {name: partial(task, name) for name in names}


def test_a_result_depends_on_the_seed_and_its_name_alone():
    found = Runner(jobs=1).run("", numbers("abc"))
    assert len({tuple(record["value"]) for record in found.values()}) == 3
    assert Runner(jobs=1).run("", numbers("dcb"))["b"] == found["b"]
    assert Runner(seed=2, jobs=1).run("", numbers("b"))["b"] != found["b"]


def test_an_interrupted_study_resumes_and_mends_a_damaged_record(tmp_path):
    runner, calls = Runner(tmp_path, jobs=1), []
    with pytest.raises(KeyboardInterrupt):
        runner.run("", numbers("abcde", fail_at="d"))
    (damaged,) = tmp_path.glob(f"*{runner.seed_of('b'):x}.json")
    damaged.write_bytes(damaged.read_bytes()[:-3])
    assert runner.run("", numbers("abcde", calls)) == Runner(jobs=1).run("", numbers("abcde"))
    assert calls == ["b", "d", "e"]


def test_a_refusal_is_a_result_but_a_bug_is_not():
    def refuse(seed):
        raise lacsh.InputError("Too few units.")

    assert Runner(jobs=1).run("", {"a": refuse}) == {"a": {"refused": "Too few units."}}
    with pytest.raises(ZeroDivisionError):
        Runner(jobs=1).run("", {"a": lambda seed: 1 / 0})


def test_two_studies_cannot_share_a_folder_at_once(tmp_path):
    runner = Runner(tmp_path, jobs=1)
    found = runner.run("", {"outer": lambda seed: runner.run("", numbers("a"))})
    assert "is writing to" in found["outer"]["refused"]


@pytest.fixture(scope="module")
def refit():
    return Refit.short(quick_fit(), draws=50, warmup=100)


def scores(refit, count):
    def task(seed):
        return {"scores": refit.run(seed).ranking()["score"].to_numpy(), "process": os.getpid()}

    return {str(k): task for k in range(count)}


def processes(records):
    return {record.pop("process") for record in records.values()}


def test_processes_give_the_same_results(refit, monkeypatch):
    monkeypatch.setattr("lacsh.validation.replications.usable_cores", lambda: 2)
    tasks = scores(refit, 4) | {
        "hidden": lambda seed: holdout.replicate(refit, refit.data.indexed, seed) | {"process": os.getpid()}
    }
    here, there = (Runner(jobs=jobs).run("", tasks) for jobs in (1, 2))
    assert processes(here).isdisjoint(processes(there))
    assert here == there


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(lacsh.LacshError, match=r"lacsh\[dask\]"):
        Runner(scheduler="tcp://127.0.0.1:0").run("", numbers("a"))


def test_an_absent_scheduler_is_a_clear_error():
    pytest.importorskip("distributed")
    dask = pytest.importorskip("dask")
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))  # held, but never listened on
        with pytest.raises(lacsh.LacshError, match="No Dask scheduler answers"):
            Runner(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}").run("", numbers("a"))


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler on loopback, and its two workers, which nothing restarts."""
    distributed, started = pytest.importorskip("distributed"), []
    file = tmp_path / "scheduler.json"

    def start(command, *options):
        program = [sys.executable, "-m", f"distributed.cli.dask_{command}", "--scheduler-file", str(file)]
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        started.append(subprocess.Popen([*program, *loopback, *options], cwd=tmp_path))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path))
        with distributed.Client(scheduler_file=str(file), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_text())["address"], started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(refit, cluster, tmp_path):
    address, workers = cluster
    tasks, victim, home = scores(refit, 12), tmp_path / "victim", os.getpid()

    def dies_once(task, seed):
        if os.getpid() != home and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), 9)
            time.sleep(60)
        return task(seed)

    tasks["5"] = partial(dies_once, tasks["5"])
    there = Runner(tmp_path / "saved", scheduler=address).run("", tasks)
    here = Runner(jobs=1).run("", tasks)
    assert [worker.pid for worker in workers if worker.poll() is not None] == [int(victim.read_text())]
    assert processes(there) == {worker.pid for worker in workers}
    assert processes(here) == {home}
    assert there == here
    assert len(list((tmp_path / "saved").glob("*.json"))) == len(tasks)
