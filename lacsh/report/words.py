"""Numbers and names as the report writes them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import Data
from lacsh.errors import listing

UNKNOWN = "\N{EN DASH}"


class Figures(list[str]):
    """A table's column of written numbers."""

    style = "number"


class Asides(list[str]):
    """A column of text that a phone does without."""

    style = "middling"


class Links(list[tuple[str, str]]):
    """A column of units, as their names and labels. Each leads to its profile."""

    style = "link"


class Bars(list[dict[str, float]]):
    """A column of intervals, with their low, middle, high and zero as percentages of its width."""

    style = "drawn"


def links(table: pd.DataFrame) -> Links:
    return Links(zip(table["name"], table.index.map(str), strict=True))


def bars(low: Any, middle: Any, high: Any, zero: bool = False) -> Bars:
    """Without a middle they are plain bars."""
    marks = {"low": low, "middle": middle, "high": high, "zero": 0 * low if zero else None}
    table = pd.DataFrame({name: np.asarray(x, float) for name, x in marks.items() if x is not None})
    shares = (table - np.min(table.to_numpy())) / (np.ptp(table.to_numpy()) or 1)
    return Bars(
        {str(name): x for name, x in row.items()} for row in (100 * shares).round(1).to_dict("records")
    )


def fixed(value: float, decimals: int = 2) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def plain(value: float) -> str:
    return f"{value:zg}".replace("-", "\N{MINUS SIGN}")


def signed(value: float, decimals: int = 2) -> str:
    """A change that would round to nothing gets one more digit."""
    decimals += bool(decimals and abs(value) < 0.5 * 10.0**-decimals)
    return "+" * bool(round(value, decimals) > 0) + fixed(value, decimals)


def percent(share: float) -> str:
    return f"{fixed(100 * share, 0)}%"


def chance(probability: float) -> str:
    """Draws never show that something is certain."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def column(values: Iterable[float], write: Callable[[Any], str] = fixed) -> Figures:
    return Figures(UNKNOWN if math.isnan(value) else write(value) for value in values)


def whole(values: Iterable[float]) -> Figures:
    return column(values, lambda value: fixed(value, 0))


def spans(low: Iterable[float], high: Iterable[float], write: Callable[[Any], str] = fixed) -> Figures:
    return Figures(
        f"{start} to {end}" for start, end in zip(column(low, write), column(high, write), strict=True)
    )


def columns_of(table: pd.DataFrame) -> dict[str, list[str]]:
    """Any table as headings and cells."""
    flat = pd.DataFrame(table).reset_index(drop=table.index.names == [None])
    found: dict[str, list[str]] = {}
    for name, values in flat.items():
        heading = capital(str(name).replace("_", " "))
        if values.dtype.kind in "fiu":
            decimals = 0 if (values.dropna() % 1 == 0).all() else 3
            cells: list[str] = column(values, partial(fixed, decimals=decimals))
        else:
            written = values.map({True: "yes", False: "no"}) if values.dtype.kind == "b" else values
            cells = [UNKNOWN if pd.isna(cell) else str(cell) for cell in written]
        found[heading] = cells
    return found


def series(names: Iterable[object], most: int = 5) -> str:
    """'A, B and C', or 'A, B and 4 more'."""
    texts = [str(name) for name in names]
    if len(texts) > most or len(texts) < 2:
        return listing(texts, most)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def capital(text: str) -> str:
    """Unlike str.capitalize, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def quoted(labels: Iterable[object], most: int = 5) -> str:
    """A series of labels, which may hold commas of their own."""
    return series((f"“{label}”" for label in labels), most)


def count(how_many: int, one: str, several: str = "") -> str:
    return f"{how_many:,} {one if how_many == 1 else several or f'{one}s'}"


def of_countries(data: Data) -> bool:
    return "iso3" in data.info and data.info["iso3"].nunique() > 0.9 * len(data.info)
