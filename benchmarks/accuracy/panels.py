"""Panels whose true index is known in every year. They are not drawn from the model that measures them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

import lacsh

FIRST_YEAR = 2001


@dataclass(frozen=True)
class Design:
    units: int = 120
    metrics: int = 12
    years: int = 18
    moves: bool = True
    shocks: bool = False  # a tenth of the units fall by up to 1 in a year, and slowly recover
    survey_noise: float = 0  # the share of a metric's error variance that is new every year
    gaps: bool = False
    pillars: tuple[int, ...] = ()  # their sizes


DESIGNS = {
    "plain": Design(),
    "gaps": Design(gaps=True),
    "shocks": Design(shocks=True),
    "survey noise": Design(survey_noise=0.25),
    "no change": Design(moves=False),
    "pillars": Design(pillars=(6, 3, 2, 1)),
    "27 units": Design(units=27),
    "4 metrics": Design(metrics=4),
}


def lasting(rng: np.random.Generator, shape: tuple[int, ...], memory: float | np.ndarray) -> np.ndarray:
    """Standard normal series along the first axis, with this correlation from one year to the next."""
    values = rng.standard_normal(shape)
    for t in range(1, len(values)):
        values[t] = memory * values[t - 1] + np.sqrt(1 - memory**2) * values[t]
    return values


def true_index(rng: np.random.Generator, design: Design) -> np.ndarray:
    """As (year, unit), with mean 0 and sd 1 in the last year."""
    shape = (design.years, design.units)
    steps = 0.03 + 0.02 * lasting(rng, shape, 0.9) + 0.03 * rng.standard_normal(shape)
    path = design.moves * steps.cumsum(axis=0)
    if design.shocks:
        since = np.arange(design.years)[:, None] - rng.integers(1, design.years, design.units)
        depth = (rng.random(design.units) < 0.1) * rng.uniform(0.3, 1, design.units)
        path -= depth * (since >= 0) * 0.9 ** np.maximum(since, 0)
    H = rng.standard_normal(design.units) + path
    return (H - H[-1].mean()) / H[-1].std(ddof=1)


def measured(rng: np.random.Generator, design: Design, H: np.ndarray) -> np.ndarray:
    """As (year, unit, metric). Metrics and units differ in volatility, and each metric has its own trend."""
    shape, common = (*H.shape, design.metrics), H[..., None]
    a = rng.uniform(0.75, 0.95, shape[2]) if design.pillars else rng.uniform(0.6, 0.95, shape[2])
    volatility = np.exp(
        rng.uniform(np.log(0.003), np.log(0.06), shape[2]) + rng.normal(0, 0.5, (shape[1], 1))
    )
    errors = np.sqrt(1 - design.survey_noise) * lasting(rng, shape, np.exp(-volatility))
    errors += np.sqrt(design.survey_noise) * rng.standard_normal(shape)
    if design.pillars:
        own = lasting(rng, (*H.shape, len(design.pillars)), 0.98)
        common = 0.85 * common + np.sqrt(1 - 0.85**2) * np.repeat(own, design.pillars, axis=2)
    trends = np.arange(1 - shape[0], 1)[:, None, None] * rng.normal(0, 0.01, shape[2])
    return a * common + np.sqrt(1 - a * a) * errors + trends


def gaps(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A metric starts late, one comes every other year, some units' series start late, and cells are lost."""
    year = np.arange(shape[0])[:, None, None]
    late = (rng.random(shape[1:]) < 0.15) * rng.integers(0, shape[0], shape[1:])
    hidden = (rng.random(shape) < 0.08) | (year < late)
    hidden[: shape[0] // 2, :, 0] = hidden[-2::-2, :, 1] = True
    return hidden


def make(design: Design, seed: int) -> tuple[lacsh.Data, pd.DataFrame]:
    """The data, whose outcome year is the last, and the true index by unit and year."""
    rng = np.random.default_rng(seed)
    H = true_index(rng, design)
    values = measured(rng, design, H)
    values[..., ::3] = np.exp(0.7 * values[..., ::3])  # skewed, as incomes and death rates are
    if design.gaps:
        values[gaps(rng, values.shape)] = np.nan
    units, years = [f"u{i}" for i in range(design.units)], range(FIRST_YEAR, FIRST_YEAR + design.years)
    index = pd.MultiIndex.from_product([units, years], names=["unit", "year"])
    history = pd.DataFrame(values.swapaxes(0, 1).reshape(len(index), -1), index).add_prefix("m")
    groups = np.split(history.columns.to_numpy(), np.cumsum(design.pillars)[:-1]) if design.pillars else []
    data = lacsh.Data(
        history.xs(years[-1], level="year"),
        lower_is_better=[],
        pillars={f"p{g}": members for g, members in enumerate(groups)} or None,
        history=history,
        year=years[-1],
    )
    return data, pd.DataFrame(H.T, units, years)
