"""The default index on awkward metrics: skewed, capped, ordinal, mistyped, overlapping, and in pillars.

The data sets come from ../shared/scenarios.py, which was written apart from lacsh.
"""

from __future__ import annotations

import runpy
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from harness import SHARED, SHORT, frame

import lacsh
from lacsh.validation.replications import Outcome, Runner

SHARE_OF_DATA_SETS = {30: 1, 120: 0.5, 1000: 0.15}  # by units: the large ones say more
WITH_PILLARS = ("pillars", "overlap", "messy")


@cache
def scenarios() -> dict[str, Any]:
    if not (file := SHARED / "scenarios.py").is_file():
        raise lacsh.LacshError(f"The scenarios are not in {file}.")
    return runpy.run_path(str(file))


def held(truth: pd.Series, ranking: pd.DataFrame) -> float:
    return float(truth[ranking.index].between(ranking["score_low"], ranking["score_high"]).mean())


def replicate(name: str, units: int, declared: bool, seed: int) -> Outcome:
    made = scenarios()["make"](name, seed, units)
    metrics = pd.DataFrame(made.Y).add_prefix("m")
    pillars = {f"p{g}": metrics.columns[made.pillars == g] for g in np.unique(made.pillars)}
    metrics = metrics.loc[:, metrics.nunique() > 1]  # among 30 units a yes or no can be the same for all
    pillars = {g: members.intersection(metrics.columns) for g, members in pillars.items()}
    data = lacsh.Data(metrics, lower_is_better=[], pillars=pillars if declared else None)
    fit = lacsh.fit(data, seed=seed, **SHORT)
    truth, ranking = pd.Series(made.score), fit.ranking()
    outcome = {"correlation": ranking["score"].corr(truth), "coverage": held(truth, ranking)}
    several = [g for g, members in enumerate(pillars.values()) if declared and len(members) > 1]
    if several and name != "overlap":  # whose pillars share errors, and have no true score of their own
        own = [held(pd.Series(made.pillar_scores[:, g]), fit.ranking(pillar=f"p{g}")) for g in several]
        outcome["pillar_coverage"] = np.mean(own)
    if made.typo is not None:
        outcome["typo_listed"] = float((made.typo[0], f"m{made.typo[1]}") in fit.suspect_cells().index)
    return outcome | {"suspects": len(fit.suspect_cells())}


def measure(runner: Runner, replications: int = 200, only: Iterable[str] | None = None) -> pd.DataFrame:
    rows = {}
    for name in only or scenarios()["NAMES"]:
        cases = [(units, name in WITH_PILLARS) for units in SHARE_OF_DATA_SETS]
        for units, declared in [*cases, (120, False)] if name in WITH_PILLARS else cases:
            label = f"{name}, undeclared" if name in WITH_PILLARS and not declared else name
            count = max(2, round(replications * SHARE_OF_DATA_SETS[units]))
            tasks = {f"{label} {units} {k}": partial(replicate, name, units, declared) for k in range(count)}
            outcomes = list(runner.run(f"{label}, {units} units", tasks).values())
            fitted = frame(outcome for outcome in outcomes if "refused" not in outcome)
            errors = {
                "coverage_error": fitted["coverage"].sem(),
                "correlation_error": fitted["correlation"].sem(),
            }
            rows[label, units] = dict(fitted.mean()) | errors | {"refused": count - len(fitted)}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["scenario", "units"])


def digests(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [
        table[["coverage", "correlation"]].unstack("units"),
        table.drop(columns=["coverage", "correlation"]),
    ]
