"""The paper's Simulation I on its own data: 100 metric cells hidden, ten times. It reports 90% to 98%."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd
from harness import PAPER_DATA, SHORT, paper_data

import lacsh
from lacsh.validation import holdout
from lacsh.validation.replications import Runner

ANCHOR = "BDI"


def measure(
    runner: Runner, replications: int = 10, only: Iterable[str] = ("paper", "default")
) -> pd.DataFrame:
    if not (studies := paper_data()):
        raise lacsh.LacshError(f"The paper's data may not be redistributed, and are not in {PAPER_DATA}.")
    rows = {}
    for name, data in studies.items():
        for priors in only:
            fit = lacsh.fit(data, ANCHOR, priors=priors, **SHORT)
            found = holdout.examine(fit, runner.within(f"{name}-{priors}"), replications)
            rounds = pd.Series(found.details["rounds"])
            rows[name, priors] = rounds.agg(["size", "mean", "min", "max"])
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["treatment", "model"])
