"""The report: one offline page, beside its tables and figures."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from lacsh.report.files import write_csv

if TYPE_CHECKING:
    from lacsh.results import Fit


def write_report(fit: Fit, path: str | os.PathLike[str]) -> Path:
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    ranking = fit.ranking()
    write_csv(ranking[["name", *ranking.columns.drop("name")]], folder / "ranking.csv")
    return folder / "ranking.csv"
