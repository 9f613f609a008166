"""Coverage of the effect of a lasting change, and of the one-year curve, in panels whose effect is known.

Growth persists, so a dose that follows it is followed by more growth, whatever the dose does.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from effects import LEVEL, SAMPLED, held, policies_of
from harness import frame
from panels import FIRST_YEAR, gaps, lasting

import lacsh
from lacsh.summaries.past import Choices
from lacsh.validation.replications import Outcome, Runner

BURN_IN, HORIZONS = 5, (1, 5)
ARRIVAL = 1 - 0.7 ** np.arange(40)  # the share of a lasting change's effect that has come, by year


@dataclass(frozen=True)
class World:
    follows: str = "this year"  # the metrics' growth "this year" or "last year", or "the truth"
    effect: float = 0.5  # of a lasting change of one, in the end
    survey_noise: float = 0  # the share of a metric's error variance that is new every year
    staggered: bool = False  # a yes or no, adopted for good
    second: bool = False  # a second policy moves with the first and after it, and does harm
    gaps: bool = False
    units: int = 150
    years: int = 18
    metrics: int = 6
    own_year: bool = True
    curve: bool = False  # whether to measure the cross-section's one-year effect too


WORLDS = {
    "follows this year": World(),
    "follows last year": World("last year"),
    "follows this year, no effect": World(effect=0, curve=True),
    "follows last year, no effect": World("last year", effect=0, curve=True),
    "survey noise": World(survey_noise=0.05),
    "gaps": World(gaps=True),
    "staggered yes or no": World(staggered=True, effect=0.1),
    "27 units": World(units=27),
    "two policies": World(second=True),
    "own year left out": World(effect=0, own_year=False, curve=True),
    "follows the true index": World("the truth", survey_noise=0.05),
}


def draw(world: World, rng: np.random.Generator) -> tuple[lacsh.Data, float]:
    """The data, and the sd of the true index in their last year, which is one index unit."""
    shape = (world.years + BURN_IN, world.units)
    H = rng.standard_normal(world.units) + (0.02 + 0.04 * lasting(rng, shape, 0.6)).cumsum(axis=0)
    a, cells = rng.uniform(0.7, 0.95, world.metrics), (*shape, world.metrics)
    errors = np.sqrt(1 - world.survey_noise) * lasting(rng, cells, 0.997)
    errors = np.sqrt(1 - a * a) * (errors + np.sqrt(world.survey_noise) * rng.standard_normal(cells))
    shown = np.ones(cells)
    if world.gaps:
        shown[BURN_IN:-1][gaps(rng, shown[BURN_IN:].shape)[:-1]] = np.nan
    steps, others = np.zeros((2, *shape))
    for t in range(2, shape[0]):
        H[t] += ARRIVAL[t:0:-1] @ (world.effect * steps[:t] - 0.3 * others[:t])
        pair = np.array([t - 1, t]) - (world.follows == "last year")
        (moves,) = np.diff((a * H[pair, :, None] + errors[pair]) * shown[pair], axis=0)
        growth = np.nansum(moves, axis=1) / np.maximum(np.isfinite(moves) @ a, 1)
        growth = H[t] - H[t - 1] if world.follows == "the truth" else growth
        growth = (growth - growth.mean()) / growth.std()
        if world.staggered:
            steps[t] = (growth + rng.standard_normal(world.units) > 2.4) & ~steps.any(axis=0)
        else:  # a part of each change is taken back the next year
            steps[t] = 0.06 * growth - 0.2 * steps[t - 1] + 0.08 * rng.standard_normal(world.units)
        if world.second:
            others[t] = 0.5 * (steps[t] + steps[t - 1]) + 0.08 * rng.standard_normal(world.units)
    values = ((a * H[..., None] + errors) * shown)[BURN_IN:]
    years = range(FIRST_YEAR, FIRST_YEAR + world.years)
    index = pd.MultiIndex.from_product([range(world.units), years], names=["unit", "year"])
    history = pd.DataFrame(values.swapaxes(0, 1).reshape(len(index), -1), index).add_prefix("m")
    metrics, doses = history.columns, {"dose": steps} | ({"second": others} if world.second else {})
    for name, changes in doses.items():
        start = 0 if world.staggered else H[0] + 0.5 * rng.standard_normal(world.units)
        history[name] = (start + changes.cumsum(axis=0))[BURN_IN:].T.ravel()
    data = lacsh.Data(
        history.xs(years[-1], level="year")[metrics],
        history.xs(years[-2], level="year")[list(doses)],
        lower_is_better=[],
        history=history,
        year=years[-1],
        own_year=world.own_year,
    )
    return data, float(H[-1].std(ddof=1))


def replicate(world: World, sampled: bool, seed: int) -> Outcome:
    data, index_unit = draw(world, np.random.default_rng(seed))
    policies, rise = policies_of(data, sampled, seed), 1 if world.staggered else 0.1
    table, truth = (
        policies.over_time(Choices()).table(0, rise, 5, LEVEL),
        rise * world.effect * ARRIVAL / index_unit,
    )
    outcome = {"trends_failed": not table.attrs["trends_pass"], "truth_5": truth[5]}
    for h in HORIZONS:
        row = table.loc[h]
        outcome |= {f"held_{h}": held(row, truth[h]), f"bias_{h}": row["effect"] - truth[h]}
        outcome[f"width_{h}"] = row["high"] - row["low"]
    if world.curve:
        row = policies.adjusted(Choices()).effect(0, rise, LEVEL).iloc[0]
        outcome |= {"curve_held": held(row, truth[1]), "curve_width": row["high"] - row["low"]}
    return outcome


def measure(runner: Runner, replications: int = 500, only: Iterable[str] = WORLDS) -> pd.DataFrame:
    rows = {}
    for name in only:
        tasks = {f"{name} {k}": partial(replicate, WORLDS[name], k < SAMPLED) for k in range(replications)}
        rows[name] = frame(runner.run(name, tasks).values()).mean()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("scenario")
