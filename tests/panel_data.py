"""A small panel, and fits of it."""

from functools import cache

import numpy as np
import pandas as pd
from index_data import QUICK

import lacsh

YEARS, OUTCOME = [2000, 2003, 2004, 2005, 2009, 2010], 2009
PILLARS = {"Health": ["life", "deaths"], "Means": ["income", "grade"], "Peace": ["safety"]}
VARIABLES = {name: {"direction": "higher"} for name in ("life", "income", "grade", "safety")}
VARIABLES["deaths"] = {"direction": "lower"}


def panel(units=40):
    """Raw metrics by unit and irregular year. All units rise by 0.05 a year, and u0 by 0.2."""
    rng, index = np.random.default_rng(0), pd.MultiIndex.from_product([range(units), YEARS])
    unit, year = (index.get_level_values(k).to_numpy() for k in (0, 1))
    H = rng.permutation(np.linspace(-1.7, 1.7, units))
    H[0] = 0.5
    z = (H[unit] + (0.05 + 0.15 * (unit == 0)) * (year - OUTCOME))[:, None] + rng.normal(0, 0.35, (units, 5))[
        unit
    ]
    z += rng.normal(0, 0.03, z.shape)
    columns = {"life": 70 + 5 * z[:, 0], "income": np.exp(z[:, 1]), "grade": np.round(z[:, 2])}
    columns |= {"safety": z[:, 3], "deaths": np.exp(-z[:, 4])}
    return pd.DataFrame(
        columns, pd.MultiIndex.from_arrays([[f"u{i}" for i in unit], year], names=["unit", "year"])
    )


def data_of(table, year=OUTCOME, **options):
    return lacsh.Data(
        table.xs(year, level="year"), lower_is_better=["deaths"], history=table, year=year, **options
    )


def fit_of(table, drop_suspects=False, **options):
    return lacsh.fit(data_of(table, **options), drop_suspects=drop_suspects, **QUICK)


@cache
def complete(kind="plain"):
    """`kind` is plain, pillars or fixed."""
    weights = "equal" if kind == "fixed" else None
    return fit_of(panel(), pillars=None if kind == "plain" else PILLARS, pillar_weights=weights)


def in_years(table, *years):
    return table.index.isin(years, level="year")
