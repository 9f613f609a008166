"""What a report costs, in default fits of the built-in example, and its memory on a long stored run.

python benchmarks/report.py [DRAWS PER CHAIN OF THE LONG RUN]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lacsh
from lacsh.report import write_report

REPEATS = 7


def seconds(folder: Path) -> np.ndarray:
    """CPU time to sample a fresh fit, to diagnose it, and to write its report."""
    data, marks = lacsh.datasets.world_health(), [time.process_time()]
    fit = lacsh.fit(data, lacsh.datasets.ANCHOR, jobs=1, progress=False)
    marks.append(time.process_time())
    fit.diagnostics()
    marks.append(time.process_time())
    write_report(fit, folder)
    return np.diff([*marks, time.process_time()])


def run(*arguments: object) -> str:
    """The CPU time and peak memory of one command."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "lacsh", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"lacsh {arguments[0]} failed")
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return f"{used.ru_utime + used.ru_stime:.1f} s, {megabytes:.0f} MB"


with tempfile.TemporaryDirectory() as scratch:
    for draws in (2500, *map(int, sys.argv[1:])):  # first, since a child starts at its parent's memory
        folder = Path(scratch, str(draws))
        run("example", "--out", folder, "--draws", draws)
        print(f"lacsh report, 4 x {draws:,} draws: {run('report', folder)}")
    sampling, diagnosis, report = np.median([seconds(Path(scratch)) for _ in range(REPEATS)], axis=0)
    print(f"Sampling {sampling:.2f} s, diagnostics {diagnosis:.2f} s, report {report:.2f} s")
    print(
        f"That is {report / (sampling + diagnosis):.1f} fits, or {report / sampling:.1f} times the sampling"
    )
