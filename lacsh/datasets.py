"""The built-in example: World Bank health and development indicators for 1990 to 2013 (CC BY 4.0)."""

import tomllib
from functools import cache

import pandas as pd

from lacsh.data import Data
from lacsh.data.countries import FILES
from lacsh.study.reading import prepare_frames
from lacsh.study.spec import Spec, Variable, Years

ANCHOR = "CAF"
STUDY_FILE, DATA_FILE = FILES / "world_health.toml", FILES / "world_health.csv"


def world_health(complete: bool = False) -> Data:
    """Thirteen metrics in 2013, public health spending per head in 2012, and a baseline of 2007 to 2011.

    These are the data of `lacsh example`.

    Parameters
    ----------
    complete : bool
        Keep only the countries that lack no value.
    """
    data = Data.from_bytes(_prepared())
    return data.subset(data.metrics.dropna().index, "it lacks a value") if complete else data


@cache
def _prepared() -> bytes:
    study = tomllib.loads(STUDY_FILE.read_text("utf-8"))
    variables = {name: Variable(**keys) for name, keys in study["variables"].items()}
    with DATA_FILE.open("rb") as file:
        panel = pd.read_csv(file, dtype=str, keep_default_na=False)
    spec = Spec(variables, study["file"], Years(**study["years"]))
    return prepare_frames(spec, {study["file"]: panel}).to_bytes()
