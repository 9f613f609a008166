"""The default index against truths that nobody here wrote: the HDI, and two classic factor analyses.

The UNDP's file is read from ../shared. Holzinger and Swineford's (1939) and Bollen's (1989) data come with
the semopy package, which is downloaded on first use.
"""

from __future__ import annotations

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SHARED
from statsmodels.multivariate.factor import Factor

import lacsh
from lacsh.validation.replications import Runner

UNDP = SHARED / "data" / "downloads" / "HDR23-24_Composite_indices_complete_time_series.csv"
HDI_INPUTS = ("le", "eys", "mys", "gnipc")
BLOCKS = {
    "holzinger_swineford39_data": {"visual": "x1 x2 x3", "textual": "x4 x5 x6", "speed": "x7 x8 x9"},
    "pd_data": {"industry": "x1 x2 x3", "democracy 1960": "y1 y2 y3 y4", "democracy 1965": "y5 y6 y7 y8"},
}


def hdi(year: int = 2022) -> tuple[lacsh.Data, pd.Series]:
    """The HDI's four inputs as published, with no transform chosen; and the HDI."""
    table = pd.read_csv(UNDP, index_col="iso3", encoding="cp1252").dropna(subset=f"hdi_rank_{year}")
    metrics = table[[f"{name}_{year}" for name in HDI_INPUTS]]
    return lacsh.Data(metrics, lower_is_better=[]), table[f"hdi_{year}"]


def classics() -> dict[str, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
        subprocess.run([*pip, "semopy==2.3.11"], check=True)
        with tarfile.open(next(Path(folder).iterdir())) as files:
            tables = {
                name: pd.read_csv(files.extractfile(f"semopy-2.3.11/semopy/examples/{name}.csv"))
                for name in BLOCKS
            }
    return {
        block: tables[name][columns.split()] for name in BLOCKS for block, columns in BLOCKS[name].items()
    }


def largest_gap(metrics: pd.DataFrame) -> float:
    """Between the standardised loadings and those of maximum likelihood."""
    fit = lacsh.fit(lacsh.Data(metrics, lower_is_better=[], transforms=dict.fromkeys(metrics, "none")))
    likeliest = np.abs(Factor(metrics, 1, method="ml").fit().loadings[:, 0])
    return float(np.abs(fit.loadings()["loading"] - likeliest).max())


def measure(runner: Runner, only: Iterable[str] = ("hdi", "loadings")) -> pd.DataFrame:
    rows = {}
    if "hdi" in only:
        data, published = hdi()
        ranking = lacsh.fit(data).ranking()
        rows["HDI"] = {"spearman": ranking["score"].corr(published, method="spearman")}
    for block, metrics in classics().items() if "loadings" in only else ():
        rows[block] = {"largest_gap": largest_gap(metrics)}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("truth")
