"""What the accuracy benchmarks share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lacsh
from lacsh._kernels.index import Index
from lacsh.fitting import whole_fit
from lacsh.model.problem import Problem
from lacsh.summaries.sample import MOST_DRAWS, Sample
from lacsh.validation.replications import Outcome

SHARED = Path(__file__).resolve().parents[3] / "shared"
PAPER_DATA = SHARED / "data" / "paper" / "ready"
SHORT = {"chains": 2, "draws": 250, "warmup": 200, "jobs": 1, "progress": False}


def short_sample(data: lacsh.Data, seed: int, **settings: Any) -> Sample:
    """The draws of a short fit. Summarising them directly skips the diagnostics, which cost as much again."""
    fit = whole_fit(data, seed=seed, **SHORT | settings)
    return Sample(fit.problem, fit.draws, fit.tuning, MOST_DRAWS)


class AtMode(Sample):
    """The default index at the mode that sampling starts from, as one draw. It serves adjusted effects."""

    size, scale, subset_notes = 1, np.ones((1, 1)), ()

    def __init__(self, data: lacsh.Data) -> None:
        self.problem, self.data = Problem.build(data), data
        part = self.problem.measurement
        found = Index(np.random.SFC64(0), part, self.problem.priors.a_variance).reported()
        self._w, self._a = found["w"][part.ruler.column] / part.repeats, found["a"][part.ruler.column]

    def __getitem__(self, name: str) -> np.ndarray:
        return {"w": self._w, "loading": self._a}[name][None]

    identified = __getitem__

    def composite(self) -> np.ndarray:
        return self._w[None] @ self.problem.measurement.metrics.to_numpy().T


def frame(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """One row per outcome. A refusal is an error, since leaving it out could flatter the rest."""
    table = pd.DataFrame(outcomes)
    if "refused" in table:
        refused = table["refused"].dropna()
        raise lacsh.LacshError(f"{len(refused)} replications were refused. The first: {refused.iloc[0]}")
    return table


def paper_data(folder: Path = PAPER_DATA) -> dict[str, lacsh.Data]:
    """The paper's two studies, from its transformed tables. None if the folder is absent."""
    if not folder.is_dir():
        return {}

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv", index_col=0, keep_default_na=False)

    shared = [read(name) for name in ("covariates", "lagged_metrics")]
    return {
        name: lacsh.Data(
            read("metrics"), dose, *shared, read("lagged_treatments")[name], distances=read("distances_km")
        )
        for name, dose in read("treatments").items()
    }
