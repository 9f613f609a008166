"""The built-in example: World Bank health and development indicators for 2007 to 2013 (CC BY 4.0)."""

import numpy as np
import pandas as pd

from lacsh.data import Data
from lacsh.data.countries import FILES
from lacsh.data.scales import TRANSFORMS, transformed

ANCHOR = "CAF"
_TRANSFORMS = {
    **dict.fromkeys(["life_expectancy", "safe_water", "measles_immunisation"], "cube"),
    **dict.fromkeys(["gni_per_capita", "population_65_plus", "maternal_mortality", "population"], "log"),
    **dict.fromkeys(["infant_mortality", "unemployment", "tuberculosis", "adolescent_fertility"], "sqrt"),
    "public_health_spending": "log",
}


def world_health(complete: bool = False) -> Data:
    """Thirteen metrics in 2013, public health spending per head in 2012, and a baseline of 2007 to 2011."""
    with (FILES / "world_health.csv").open("rb") as file:
        panel = pd.read_csv(file, index_col=["year", "iso3"]).drop(columns="country").sort_index()
    panel["public_health_spending"] = panel.pop("health_spending") * panel.pop("public_share") / 100
    past = panel.loc[2007:2011]
    past = pd.DataFrame(transformed(past, _TRANSFORMS), past.index, past.columns).groupby("iso3").mean()
    for name, kind in _TRANSFORMS.items():
        past[name] = TRANSFORMS[kind].backward(np.asarray(past[name]))
    data = Data(
        panel.loc[2013].iloc[:, :13],
        panel.loc[2012].iloc[:, -1],
        past.iloc[:, 13:16],
        past.iloc[:, :13],
        past.iloc[:, -1],
        ["infant_mortality", "unemployment", "tuberculosis", "adolescent_fertility", "maternal_mortality"],
        transforms=_TRANSFORMS,
    )
    return data.subset(data.metrics.dropna().index, "it lacks a value") if complete else data
