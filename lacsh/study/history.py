"""A study's variables in the years besides those that its fit needs. No cell of theirs can stop the study."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from lacsh.data.history import most_years
from lacsh.data.roster import FEWEST_UNITS
from lacsh.errors import InputError, spans
from lacsh.sources.choices import YEARS
from lacsh.sources.source import UNDATED
from lacsh.study.panels import Panels
from lacsh.study.sources import Sources
from lacsh.study.spec import Spec

MOST_LISTED = 20  # bad cells of one variable
PROJECTIONS = (
    "A file reaches this year, and does not say where its projections start, so its history stops at the "
    "outcome year. To go further, give span under [years]."
)


class History:
    """`notes` gains a sentence for whatever is missing from it."""

    def __init__(self, spec: Spec, sources: Sources, units: pd.Index, outcome: int, notes: list[str]) -> None:
        self._spec, self._sources, self._units = spec, sources, units
        self._outcome, self._notes = outcome, notes

    def table(self, needed: Mapping[str, pd.DataFrame]) -> pd.DataFrame | None:
        """As `Data` takes it. `needed` has each variable as it was read for the fit, by unit and year."""
        names = [
            name
            for name in self._spec.named("metric", "treatment", "covariate")
            if UNDATED not in needed[name]
        ]
        panels = {name: self._panel(name, needed[name]) for name in names}
        if len(years := self._years(panels)) < 2:
            return None
        columns = {
            name: panel.reindex(index=self._units, columns=years).to_numpy(float).ravel()
            for name, panel in panels.items()
        }
        return pd.DataFrame(columns, pd.MultiIndex.from_product([self._units, years]))

    def _panel(self, name: str, needed: pd.DataFrame) -> pd.DataFrame:
        variable, faults = self._spec.variables[name], list[str]()
        first, last = self._spec.years.span or (YEARS[0], YEARS[-1])
        if variable.role == "metric" and variable.year and variable.year != self._outcome:
            # Its value stands for the outcome year's, so later ones would run the clock backwards.
            last = min(last, variable.year, self._outcome - 1)
        panels = Panels(self._spec, self._sources, self._units, [], faults.append)
        window = range(min(first, *needed.columns), max(last, *needed.columns) + 1)
        panel = panels.panel(name, variable, window)
        if 2 * np.isclose(panel.reindex_like(needed), needed).sum() < needed.count().sum():
            self._notes.append(f"{name} has no history: its other years' numbers are written in another way.")
            return needed.iloc[:, :0]
        if len(faults) > MOST_LISTED:
            faults[MOST_LISTED:] = [f"{len(faults) - MOST_LISTED:,} more cells of {name!r}."]
        self._notes += [f"Missing from the history: {fault}" for fault in faults]
        if self._spec.years.span is None and panel.columns.isin(range(date.today().year, YEARS.stop)).any():
            self._notes.append(PROJECTIONS)
            last = min(last, self._outcome)
        return panel.loc[:, panel.columns.isin(range(first, last + 1))]

    def _years(self, panels: Mapping[str, pd.DataFrame]) -> list[int]:
        metrics, most = self._spec.named("metric"), most_years(len(self._units), len(self._spec.variables))
        counts = pd.DataFrame({name: panels[name].count() for name in metrics if name in panels})
        if self._spec.years.span is None:
            counts = counts[2 * (counts >= FEWEST_UNITS).sum(axis=1) > len(metrics)]
        years = sorted({*counts.index, self._outcome}, key=lambda year: (abs(year - self._outcome), year))
        if len(years) > most:
            problem = f"The files have {len(years)} years, and the limit for these data is {most}"
            if self._spec.years.span:
                raise InputError(f"{problem}. Give a shorter span under [years].")
            self._notes.append(f"{problem}, so the history is of {spans(years[:most])}.")
        return sorted(years[:most])
