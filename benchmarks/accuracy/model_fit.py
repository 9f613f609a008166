"""How often the report's model-fit caution shows: on clean data, and on data whose faults do move ranks.

`moved` is the share of ranks that the check puts outside their intervals, and `moved_by_refit` the share that
leave them when its advice is followed and the model is fitted again.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import SHORT, frame

import lacsh
from lacsh.validation.replications import Outcome, Runner

# The arguments of `replicate`.
ROWS: dict[str, dict[str, Any]] = {
    "clean": {},
    "clean, 30 units": {"units": 30},
    "clean, 1,000 units": {"units": 1000, "treated": False},
    "clean, with gaps": {"missing": 0.1},
    "clean, precise metrics": {"noise": 0.05},
    "clean, declared as they are": {"declared": True},
    "clean, equal weights": {"equal": True},
    "clean, joint model": {"joint": True},
    "skewed, learnt": {"skewed": 3, "noise": 0.1},
    "skewed, declared as they are": {"skewed": 3, "noise": 0.1, "declared": True},
    "the same, with equal weights": {"skewed": 3, "noise": 0.1, "declared": True, "equal": True},
    "one unit in ten mistyped": {"mistyped": 0.1, "noise": 0.1},
    "mistyped, declared, equal weights": {"mistyped": 0.1, "noise": 0.1, "declared": True, "equal": True},
}


def replicate(
    seed: int,
    units: int = 120,
    treated: bool = True,
    missing: float = 0,
    noise: float | None = None,
    declared: bool = False,
    joint: bool = False,
    equal: bool = False,
    skewed: int = 0,
    mistyped: float = 0,
) -> Outcome:
    fixed = {"a": np.full(8, np.sqrt(1 - noise)), "Sigma_Y": noise * np.eye(8)} if noise else {}
    model = None if treated else lacsh.Model((), "none")
    made = lacsh.simulate(units, 8, 2, model=model, parameters=fixed, missing=missing, seed=seed)
    values, rng = made.data.inputs["metrics"], np.random.default_rng(seed)
    values.iloc[:, :skewed] = np.exp(values.iloc[:, :skewed] / values.iloc[:, :skewed].std())
    for unit in rng.choice(units, round(mistyped * units), replace=False):
        values.iloc[unit, rng.integers(8)] = rng.choice([-20, 20]) * rng.uniform(1, 2)
    transforms = dict.fromkeys(values, "none") if declared else {}
    data = made.data.replace(metrics=values, transforms=transforms, lower_is_better=[])
    if equal:
        pillars = {f"p{k}": values.columns[k::4] for k in range(4)}
        data = data.replace(pillars=pillars, pillar_weights="equal")
    fit = lacsh.fit(data, model=model, joint=joint, seed=seed, **SHORT)
    outcome = {"caution": fit._misfit.matters, "any_misfit": bool(fit.predictive_checks()["misfit"].any())}
    outcome |= {"moved": len(fit._misfit.moved) / units}
    if skewed or mistyped:
        mended = lacsh.fit(data.replace(transforms={}), drop_suspects=bool(mistyped), seed=seed, **SHORT)
        ranking, places = fit.ranking(), mended.ranking()["position"]
        inside = places[ranking.index].between(ranking["rank_low"], ranking["rank_high"])
        outcome |= {"moved_by_refit": 1 - inside.mean(), "caution_after": mended._misfit.matters}
    return {name: float(value) for name, value in outcome.items()}


def measure(runner: Runner, replications: int = 60, only: Iterable[str] | None = None) -> pd.DataFrame:
    rows = {}
    for name in only or ROWS:
        count = replications if name.startswith("clean") else max(2, replications // 4)
        tasks = {f"{name} {k}": partial(replicate, **ROWS[name]) for k in range(count)}
        rows[name] = {"reports": count, **frame(runner.run(name, tasks).values()).mean()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("data")
