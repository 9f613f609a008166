"""Starting, continuing and opening runs."""

from __future__ import annotations

import os
import time
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from lacsh.model.spec import Anchor, Model, Priors
from lacsh.results import Fit
from lacsh.sampling.draws import Draws
from lacsh.sampling.problem import Problem
from lacsh.sampling.sampler import Sampler
from lacsh.sampling.settings import Settings, whole_number

if TYPE_CHECKING:
    from lacsh.data import Data


def fit(
    data: Data,
    anchor: Anchor | Hashable | None = None,
    *,
    model: Model | str | None = None,
    priors: Priors | str | None = None,
    sampler: str = "collapsed",
    chains: int = 4,
    draws: int = 2500,
    seed: int = 1,
    jobs: int | None = None,
    warmup: int | None = None,
    thin: int = 1,
    sweeps: int | None = None,
    spacing: float | None = None,
    repairs: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    until_ess: float | None = None,
    until_rhat: float | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Fit:
    """Sample the posterior."""
    settings = Settings(sampler, chains, seed, warmup, thin, sweeps, spacing, repairs)
    problem = Problem.build(data, anchor, model, priors, settings)
    rows = np.empty((chains, whole_number("draws", draws, 0), problem.layout.width))
    with Sampler(problem, jobs) as running:
        started = time.process_time()
        for _ in running.warm_up():
            pass
        warmed = time.process_time()
        if draws:
            running.advance(rows)
        timing = {"warmup": warmed - started, "sampling": time.process_time() - warmed}
        return Fit(problem, Draws(problem.layout, chains, [rows]), running.tuning, timing, target=draws)
