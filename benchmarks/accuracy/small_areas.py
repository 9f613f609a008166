"""Many small areas: how often intervals hold, and whether the sparse field agrees with the dense one.

The fields here are sums of random waves, so they owe nothing to Vecchia's approximation.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from harness import SHORT, frame
from scipy.spatial import KDTree

import lacsh
from lacsh.validation.replications import Outcome, Runner

SIDE, WAVES, EFFECT = 1000.0, 400, 0.3  # the map's side is in km


@dataclass(frozen=True)
class Design:
    units: int = 1500
    metrics: int = 10
    areas: int = 40
    shared: float = 0.3  # of a metric's error variance, by neighbours or else by an area's units
    by_area: bool = False
    regional: bool = True  # whether the policy is set area by area
    yes_or_no: bool = False
    levels_off: bool = False  # or the effect is straight
    missing: float = 0.03


DESIGNS = {
    "independent errors": Design(shared=0, yes_or_no=True),
    "errors shared by neighbours": Design(yes_or_no=True),
    "errors shared within areas": Design(by_area=True, yes_or_no=True),
    "400 areas, 5 metrics": Design(areas=400, metrics=5, yes_or_no=True),
    "a graded policy": Design(),
    "a graded policy, 8 areas": Design(areas=8),
    "a graded policy that levels off": Design(levels_off=True),
}


def fields(rng: np.random.Generator, km: np.ndarray, count: int, reach: float) -> np.ndarray:
    """Standard fields whose correlation is exp(-distance / reach), as (unit, field)."""
    waves = rng.standard_normal((2, WAVES)) / np.abs(rng.standard_normal(WAVES)) / reach
    heights = rng.standard_normal((WAVES, count)) * np.sqrt(2 / WAVES)
    phases = rng.uniform(0, 2 * np.pi, WAVES)
    return np.vstack(
        [np.cos(part @ waves + phases) @ heights for part in np.array_split(km, 1 + len(km) // 5000)]
    )


def make(design: Design, seed: int) -> tuple[lacsh.Data, pd.DataFrame, float]:
    """The data, the true index in 2010 and 2020, and the effect from a dose of -0.5 to 0.5."""
    rng, size, shape = np.random.default_rng(seed), design.units, (design.units, design.metrics)
    towns = rng.uniform(0, SIDE, (size // 50, 2))  # half of the units crowd round them
    km = np.where(
        rng.random((size, 1)) < 0.5,
        rng.choice(towns, size) + rng.normal(0, 8, (size, 2)),
        rng.uniform(0, SIDE, (size, 2)),
    )
    area = KDTree(rng.choice(km, design.areas, replace=False)).query(km)[1]
    wealth = rng.standard_normal(size)
    dose = (
        rng.standard_normal(design.areas)[area]
        if design.regional
        else 0.6 * wealth + rng.normal(0, 0.8, size)
    )
    dose = (dose > np.median(dose)) - 0.5 if design.yes_or_no else dose
    response = np.tanh(2 * dose) / (2 * np.tanh(1)) if design.levels_off else dose
    now = EFFECT * response + 0.3 * wealth + 0.7 * fields(rng, km, 1, 100)[:, 0] + rng.normal(0, 0.5, size)
    H = np.array([now - 0.3 - 0.15 * fields(rng, km, 1, 100)[:, 0] + rng.normal(0, 0.1, size), now])
    H = (H - now.mean()) / now.std(ddof=1)

    def errors() -> np.ndarray:
        common = (
            rng.standard_normal((design.areas, shape[1]))[area]
            if design.by_area
            else fields(rng, km, shape[1], 60)
        )
        return np.sqrt(design.shared) * common + np.sqrt(1 - design.shared) * rng.standard_normal(shape)

    a, latest = rng.uniform(0.6, 0.9, shape[1]), errors()
    values = a * H[..., None] + np.sqrt(1 - a * a) * np.array(
        [0.95 * latest + np.sqrt(1 - 0.95**2) * errors(), latest]
    )
    values[rng.random(values.shape) < design.missing] = np.nan
    index = pd.MultiIndex.from_product([[2010, 2020], range(size)], names=["year", "unit"])
    history = pd.DataFrame(values.reshape(len(index), -1), index).add_prefix("m")
    data = lacsh.Data(
        history.loc[2020],
        pd.Series(dose, name="dose"),
        pd.DataFrame({"wealth": wealth}),
        lower_is_better=[],
        coordinates=pd.DataFrame(km, columns=["x", "y"]),
        units=pd.DataFrame({"area": [f"a{k}" for k in area], "population": rng.lognormal(7, 0.8, size)}),
        history=history,
        year=2020,
    )
    return data, pd.DataFrame(H.T, columns=[2010, 2020]), EFFECT / now.std(ddof=1)


def held(truth: pd.Series | float, table: pd.DataFrame, low: str, high: str) -> float:
    truth = truth[table.index] if isinstance(truth, pd.Series) else truth
    return float(((table[low] <= truth) & (truth <= table[high])).mean())


def replicate(design: Design, seed: int) -> Outcome:
    data, truth, effect = make(design, seed)
    fit, info = lacsh.fit(data, model=lacsh.Model(("T", "covariates")), seed=seed, **SHORT), data.info
    weighted = truth.loc[info.index].mul(info["population"], axis=0).groupby(info["area"]).sum()
    means = weighted.div(info["population"].groupby(info["area"]).sum(), axis=0)
    areas, ranking, deciles = fit.aggregate("area"), fit.ranking(), fit.quantiles(10)
    rank = truth[2020][ranking.index].rank(ascending=False)
    return {
        "scores": held(truth[2020], ranking, "score_low", "score_high"),
        "ranks": held(rank, ranking, "rank_low", "rank_high"),
        "areas": held(means[2020], areas, "score_low", "score_high"),
        "areas' changes": held(means[2020] - means[2010], areas, "change_low", "change_high"),
        "effect": held(effect, fit.effect(-0.5, 0.5), "low", "high"),
        "slope": held(effect, fit.effect(-0.5, 0.5, "gps"), "low", "high"),
        "worst decile": float((rank > 0.9 * len(rank))[deciles["p_worst"] > 0.9].mean()),
    }


def against_dense(units: int = 3000, seed: int = 1, **settings: int) -> dict[str, float]:
    """Gaps in the dense fit's posterior sds: the largest among the slopes, and the smoothed scores' RMS."""
    data = make(Design(units, regional=False), seed)[0]
    fits = [lacsh.fit(data, sparse=sparse, progress=False, **settings) for sparse in (True, False)]
    slopes = [fit.summary("beta_over_s").iloc[1:] for fit in fits]
    found = {"slopes": ((slopes[0]["mean"] - slopes[1]["mean"]) / slopes[1]["sd"]).abs().max()}
    for name, column, ends, tables in (
        ("effect", "effect", ("low", "high"), [fit.effect() for fit in fits]),
        ("paper's effect", "effect", ("low", "high"), [fit.effect(adjust="gps") for fit in fits]),
        ("smoothed", "score", ("score_low", "score_high"), [fit.ranking(smoothed=True) for fit in fits]),
    ):
        sparse, dense = ((table[ends[1]] - table[ends[0]]) / 3.29 for table in tables)
        found[name] = float(np.sqrt((((tables[0][column] - tables[1][column]) / dense) ** 2).mean()))
        found[f"{name}, ratio of sds"] = float((sparse / dense).mean())
    return found


def measure(runner: Runner, replications: int = 100, only: Iterable[str] | None = None) -> pd.DataFrame:
    rows = {}
    for name in only or [*DESIGNS, "dense"]:
        if name == "dense":
            rows[name] = against_dense(seed=runner.seed)
        else:
            tasks = {f"{name} {k}": partial(replicate, DESIGNS[name]) for k in range(replications)}
            rows[name] = dict(frame(runner.run(name, tasks).values()).mean())
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("design")
