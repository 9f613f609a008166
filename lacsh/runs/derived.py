"""The report beside a run. It knows which run it shows, and how many draws."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from lacsh import disk
from lacsh.errors import LacshError
from lacsh.model.problem import Problem
from lacsh.outputs import Outputs
from lacsh.runs import format1, manifest

MARK = "REPORT-IS-OUTDATED.txt"
_WHY = (
    b"The run in this folder has changed since report.html, ranking.csv, tables/ and figures/ were written.\n"
    b"Run `lacsh report` on this folder to bring them up to date.\n"
)


def fingerprint(problem: Problem) -> str:
    """Of the data, the model and the settings."""
    content = problem.data.to_bytes() + manifest.to_json(manifest.identity(problem))
    return hashlib.sha256(content).hexdigest()[:12]


def origin(run: str, draws: int) -> dict[str, Any]:
    return {"run": run, "draws": draws}


def report_in(folder: Path) -> Outputs:
    return Outputs(folder, "report", format1.report_files)


def mark_unless_current(folder: Path, run: str, draws: int) -> None:
    report = report_in(folder)
    if not (folder / MARK).exists() and report.origin() != origin(run, draws) and report.owned():
        disk.write(folder / MARK, [_WHY])


def unmark(folder: Path) -> None:
    with suppress(FileNotFoundError):
        if (folder / MARK).read_bytes() == _WHY:
            (folder / MARK).unlink()


def remove_unless_of(folder: Path, run: str) -> None:
    """For a run that has replaced another. A report that cannot be removed stays marked."""
    report = report_in(folder)
    if (report.origin() or {}).get("run") != run and report.owned():
        with suppress(LacshError):
            report.replace({})
            unmark(folder)
