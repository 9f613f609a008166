"""What a long run costs on disk, against the same run in memory: time, peak memory, and how fast it stops.

It fits the joint model, which draws fastest and so leans hardest on the disk.

python benchmarks/long_runs.py [--data DIR] [--draws 250000] [--repeats 3]
"""

import argparse
import multiprocessing
import os
import resource
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import inputs

import lacsh
from lacsh.runs.run import Run
from lacsh.runs.store import StoredRun


def clocked(method: str, clock: Callable[[], float]) -> list[float]:
    """The time of every later call. Unlike a difference between two runs, it is steady on a busy machine."""
    original, times = getattr(StoredRun, method), []

    def timed(*arguments: Any) -> None:
        started = clock()
        original(*arguments)
        times.append(clock() - started)

    setattr(StoredRun, method, timed)
    return times


def measure(job: str, folder: Path | None, draws: int) -> dict[str, float]:
    _, data, anchor = inputs.prepared(folder)[0] if folder else inputs.example()
    with tempfile.TemporaryDirectory() as out:
        options: dict[str, Any] = {"draws": draws, "progress": False, "out": out, "joint": True}
        if job == "discarded":  # the fairest baseline: not even fresh memory is touched
            rows = lacsh.fit(data, anchor, draws=3000, joint=True).draws.blocks[-1][:]
            Run.empty_rows = lambda self, most: rows[:, :most]  # type: ignore[method-assign]
            options["out"] = None
        writing, waiting = clocked("_checkpoint", time.thread_time), clocked("keep", time.perf_counter)
        started, used = time.perf_counter(), time.process_time()
        if job == "stopped":
            threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            started += 1.5
        fit = lacsh.fit(data, anchor, **options)
        result = {"wall s": time.perf_counter() - started, "CPU s": time.process_time() - used}
        result |= {"CPU s writing": sum(writing), "wall s waiting for the disk": sum(waiting)}
        if job == "summarised":
            started = time.perf_counter()
            fit = lacsh.load(out)
            result["load s"] = time.perf_counter() - started
            for summary in (fit.ranking, fit.loadings, fit.summary, fit.diagnostics, fit.dose_response):
                summary()
            result["summaries s"] = time.perf_counter() - started - result["load s"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result | {"peak MB": peak / 1e6 * (1 if sys.platform == "darwin" else 1024)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="prepared tables, as for compare.py")
    parser.add_argument("--draws", type=int, default=250_000, help="per chain, of four")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    results: dict[str, list[dict[str, float]]] = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for job in [*["discarded", "stored", "stopped"] * arguments.repeats, "summarised"]:
            results.setdefault(job, []).append(
                fresh.submit(measure, job, arguments.data, arguments.draws).result()
            )
    medians = {
        job: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for job, runs in results.items()
    }
    print(f"Ctrl-C to return: at most {max(run['wall s'] for run in results['stopped']):.2f} s")
    for job in ("discarded", "stored", "summarised"):
        print(f"{job:<11}", ", ".join(f"{value:.2f} {key}" for key, value in medians[job].items()))
    for key in ("CPU s", "wall s"):
        print(
            f"Stored against discarded: {medians['stored'][key] / medians['discarded'][key] - 1:+.1%} {key}"
        )


if __name__ == "__main__":
    main()
