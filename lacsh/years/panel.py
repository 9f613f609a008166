"""The metrics of every unit and year, on a fit's ruler."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh.errors import InputError, spans
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.options import whole_number

WILDEST = 20  # sds from the outcome year's mean. A learnt transform never gives so many


class Panel:
    """`history` has a row for every unit that has a name, in every year. Arrays are (unit, metric, year).

    `values` are in the user's units and `z` on the index's scale. `wild` marks cells that both leave out.
    """

    def __init__(self, part: IndexMeasurement, history: pd.DataFrame, names: pd.Series) -> None:
        self.part, self.metrics = part, part.metrics.columns
        self.units, self.names = names.index.rename("unit"), names.to_numpy()
        self.years = history.index.unique("year").to_numpy()
        self.outcome = self.place(part.data.year)
        history, shape = history[self.metrics], (len(self.units), len(self.years), len(self.metrics))
        values, z = (
            table.to_numpy().reshape(shape).swapaxes(1, 2) for table in (history, part.ruler.measure(history))
        )

        scale = part.all_metrics
        self.wild = np.abs(z - scale.mean().to_numpy()[:, None]) > WILDEST * scale.std().to_numpy()[:, None]
        self.wild[:, :, self.outcome] = False
        dropped = part.data.given_metrics.where(part.given.isna()).reindex(self.units).to_numpy()
        unused = self.wild.copy()
        unused[:, :, self.outcome] = values[:, :, self.outcome] == dropped  # suspects that the fit dropped
        self.values, self.z = np.where(unused, np.nan, values), np.where(unused, np.nan, z)

    @classmethod
    def of(cls, part: IndexMeasurement) -> Panel:
        if (history := part.data.history) is None:
            raise InputError(
                "These data have one year. Give the study files with more years and an outcome year, "
                "or use Data(history=..., year=...)."
            )
        return cls(part, history, part.data.tracked["name"])

    def place(self, year: object) -> int:
        """Of a year among `years`."""
        if (found := self.years == whole_number("A year", year, 1)).any():
            return int(found.argmax())
        raise InputError(f"The history has no year {year}, only {spans(self.years)}.")

    def given(self, units: np.ndarray, years: np.ndarray) -> pd.DataFrame:
        """A row of metrics for each of these places among the units and the years."""
        return pd.DataFrame(self.values[units, :, years], self.units[units], self.metrics)
