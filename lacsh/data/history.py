"""The variables' values in other years: one table by unit and year, in the user's units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import frames, text
from lacsh.data.scales import TRANSFORMS, outside_domain
from lacsh.errors import InputError, listing, refuse_unknown

MAX_YEARS, MAX_CELLS = 100, 50_000_000  # the second counts units times years times variables
DATED = ("metrics", "treatment", "other_policies", "covariates")


def most_years(units: int, variables: int) -> int:
    return min(MAX_YEARS, MAX_CELLS // (units * variables))


def labelled(table: Any) -> pd.DataFrame:
    """`table` indexed by plain labels and whole years, from two levels in its index or a column `year`."""
    if isinstance(table, pd.DataFrame) and table.index.nlevels == 1 and "year" in table:
        table = table.set_index("year", append=True)
    if not (isinstance(table, pd.DataFrame) and table.index.nlevels == 2):
        raise InputError("history must be a DataFrame indexed by unit and year. See DataFrame.set_index.")
    first, second = (table.index.get_level_values(k) for k in (0, 1))
    labels, given = (second, first) if first.name == "year" else (first, second)
    years = pd.to_numeric(np.array(getattr(given, "year", given)), errors="coerce")  # dates have a year
    if (odd := ~((years % 1 == 0) & (years > 0) & (years < 10_000))).any():
        raise InputError(
            f"The history's index is the unit and then the year, but {given[odd][0]!r} is no year."
        )
    units = frames.unit_index(labels, "history")
    return table.set_axis(pd.MultiIndex.from_arrays([units, years.astype(int)], names=["unit", "year"]))


def absent_units(history: pd.DataFrame, metrics: pd.DataFrame) -> pd.Index:
    """Those that have a history and no row of metrics, as a country that has since ceased to report."""
    units = history.index.unique("unit")
    frames.join(pd.DataFrame(index=units), metrics.index, "history")
    return units.difference(metrics.index, sort=False)


def checked(
    history: pd.DataFrame, year: int | None, tables: Mapping[str, pd.DataFrame], codes: dict[str, list[float]]
) -> pd.DataFrame | None:
    """A row for every unit and year, with the metrics as given in `year`. None if that is the only year."""
    if year is None:
        raise InputError("With a history, give year= too: the year that the metrics describe.")
    metrics, known = tables["metrics"], list(dict.fromkeys(variables(tables).columns))
    if tables["covariates"] is not None:  # categories are taken as they are in the covariates
        history = history.drop(columns=tables["covariates"].columns.difference(known), errors="ignore")
    history = text.with_answers(history)
    refuse_unknown("column of history:", frames.names(history.columns), known)
    years = sorted({*history.index.unique("year"), year})
    if len(years) > (most := most_years(len(metrics), len(known))):
        raise InputError(f"The history has {len(years):,} years, and the limit for these data is {most}.")
    labels = pd.Index([f"{unit} in {when}" for unit, when in history.index], dtype=object)
    numbers = frames.without_codes(frames.numeric(history.set_axis(labels), "history"), codes)
    columns = [name for name in known if name in metrics or name in numbers]
    index = pd.MultiIndex.from_product([metrics.index, years], names=["unit", "year"])
    table = numbers.set_axis(history.index[~labels.duplicated()]).reindex(index=index, columns=columns)
    if unlike := listing(mostly_differing(table.xs(year, level="year"), metrics)):  # type: ignore[arg-type]
        raise InputError(f"The history of {unlike} in {year} differs from the metrics. Is year={year} right?")
    table.loc[index.get_level_values("year") == year, metrics.columns] = metrics.to_numpy()
    return table if len(years) > 1 else None


def variables(tables: Mapping[str, Any]) -> pd.DataFrame:
    """Every variable that can have a history, side by side. A name that two share is the first one's."""
    table = pd.concat(
        [frames.as_frame(tables[role], role) for role in DATED if tables.get(role) is not None], axis=1
    )
    return table.loc[:, ~table.columns.duplicated() & (table.dtypes == np.float64)].rename(columns=str)


def mostly_differing(one: pd.DataFrame, other: pd.DataFrame) -> pd.Index:
    """The columns in which most of the cells that both tables have are not alike."""
    one, other = one.align(other, join="inner")
    both = one.notna() & other.notna()
    return one.columns[2 * (both & ((one - other).abs() > 1e-6 * one.abs())).sum() > both.sum()]


def usable(history: pd.DataFrame, transforms: Mapping[str, str]) -> tuple[pd.DataFrame, list[str]]:
    """The history without the cells that their transforms cannot take, and a sentence for each variable's."""
    bad, notes = outside_domain(history, transforms), []
    for name, rows in zip(history.columns, bad.T, strict=True):
        if rows.any():
            cells = [f"{value:g} for {unit} in {year}" for (unit, year), value in history[name][rows].items()]
            needs = TRANSFORMS[transforms.get(name, "none")].domain
            notes.append(f"Missing from the history: {name!r} needs {needs}, but is {listing(cells, 20)}.")
    return history.mask(bad), notes
