"""The variables that a table offers, before any of their values is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from lacsh.sources.cells import halves
from lacsh.sources.source import UNDATED, Source
from lacsh.sources.totals import total_level
from lacsh.study.sources import Address


@dataclass(eq=False)
class Found:
    """One variable of one table. `keys` are its settings in the study file."""

    title: str
    keys: dict[str, Any]
    table: Source
    panel: pd.DataFrame = field(default_factory=pd.DataFrame)
    doubt: str = ""  # why it is no metric
    reason: str = ""  # the evidence for its direction
    hint: str = ""  # a direction that is too weakly supported to be written
    declared: bool = False  # whether its file says that it is a metric
    is_read: bool = False
    has_faults: bool = False  # in any year

    @property
    def coverage(self) -> pd.Series:
        return self.panel.count()

    def latest(self, outcome: int | None, within: int) -> pd.Series:
        """Each unit's last value in the outcome year or the `within` before it."""
        years = self.panel.columns
        if outcome is not None and UNDATED not in years:
            years = years[years.isin(range(outcome - within, outcome + 1))]
        if years.empty:
            return pd.Series(dtype=float)
        return self.panel[years].ffill(axis=1).iloc[:, -1].dropna()


def candidates(address: Address, table: Source) -> Iterator[Found]:
    """Each series, in each column of numbers, at each dimension's total or else at each of its values."""
    file, sheet = address
    place = {"file": file} | ({} if sheet is None else {"sheet": sheet})
    roles, value = table.roles, table.value_measure
    dimensions = sorted(roles.dimensions, key=lambda j: total_level(roles.texts(j)[1]) is None)
    if value is not None and (table.series or dimensions):
        measures = [value]
    else:
        keys = {*dimensions, *roles.within}
        measures = [name for name in table.numeric_measures if roles.measures[name][0][0] not in keys]
    for code, rows in (table.series or {"": table.known_rows}).items():
        series = [table.series_name(code) or code] if code else []
        for where, levels in _slices(table, rows, dimensions):
            for measure in measures:
                named = table.title(measure) if measure != value or not (series or levels) else ""
                title = ", ".join(filter(None, [*series, named, *levels]))
                chosen = {"series": code, "column": "" if measure == value else measure, "where": where}
                found = place | {key: setting for key, setting in chosen.items() if setting}
                yield Found(
                    title or sheet or PurePath(file).name.split(".csv")[0].rsplit(".", 1)[0], found, table
                )


def _slices(
    table: Source, rows: np.ndarray, dimensions: list[int]
) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Each `where` that leaves one row for a unit and year, with words for what it chooses."""
    if not dimensions:
        yield {}, []
        return
    j, *rest = dimensions
    index, labels = table.roles.texts(j)
    groups = {
        labels[index[rows[at[0]]]]: rows[at] for at in pd.Series(rows).groupby(index[rows]).indices.values()
    }
    total = total_level(groups)
    for level in groups if total is None else [total]:
        own = {table.cells.headings[j]: level} if len(groups) > 1 else {}
        words = table.roles.label(groups[level][0], table.roles.spelt_out(j))
        said = [halves(words)[1]] if total is None and own else []
        for where, levels in _slices(table, groups[level], rest):
            yield own | where, said + levels
