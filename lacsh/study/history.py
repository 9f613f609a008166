"""A study's variables in the years besides those that its fit needs. No cell of theirs can stop the study."""

import numpy as np
import pandas as pd

from lacsh.data.history import most_years, mostly_differing
from lacsh.data.roster import FEWEST_UNITS
from lacsh.errors import InputError, spans
from lacsh.sources.choices import YEARS
from lacsh.sources.source import UNDATED
from lacsh.study.panels import Panels
from lacsh.study.sources import Sources
from lacsh.study.spec import Spec

MOST_LISTED = 20  # bad cells of one variable


class History:
    """`panels` has each dated variable by unit and year, and `notes` what is missing from them."""

    def __init__(self, spec: Spec, sources: Sources, units: pd.Index) -> None:
        self._spec, self._sources, self._units = spec, sources, units
        self.notes: list[str] = []
        panels = {name: self._panel(name) for name in spec.named("metric", "treatment", "covariate")}
        self.panels = {name: panel for name, panel in panels.items() if UNDATED not in panel}

    def _panel(self, name: str) -> pd.DataFrame:
        spec, variable = self._spec, self._spec.variables[name]
        first, last = spec.years.span or (YEARS[0], YEARS[-1])
        if variable.role == "metric" and variable.year and variable.year != spec.years.outcome:
            # Its value stands for the outcome year's, so later ones would run the clock backwards.
            last = min(last, variable.year, (spec.years.outcome or last) - 1)
        faults: list[str] = []
        panel = Panels(spec, self._sources, self._units, [], faults.append).panel(
            name, variable, range(first, last + 1)
        )
        self.notes += [f"Missing from the history: {fault}" for fault in faults[:MOST_LISTED]]
        if len(faults) > MOST_LISTED:
            self.notes.append(
                f"Missing from the history: {len(faults) - MOST_LISTED:,} more cells of {name!r}."
            )
        return panel.loc[:, panel.columns.isin([UNDATED, *range(first, last + 1)])]

    def _counts(self) -> pd.DataFrame:
        """By year and dated metric, the units that have a value."""
        metrics = [name for name in self._spec.named("metric") if name in self.panels]
        return pd.DataFrame({name: self.panels[name].count() for name in metrics}).sort_index().fillna(0)

    def _years(self, outcome: int) -> list[int]:
        counts, most = self._counts(), most_years(len(self._units), len(self._spec.variables))
        if self._spec.years.span is None:
            counts = counts[2 * (counts >= FEWEST_UNITS).sum(axis=1) > len(self._spec.named("metric"))]
        years = sorted({*counts.index, outcome}, key=lambda year: (abs(year - outcome), year))
        if len(years) > most:
            problem = f"The files have {len(years)} years, and the limit for these data is {most}"
            if self._spec.years.span:
                raise InputError(f"{problem}. Give a shorter span under [years].")
            self.notes.append(f"{problem}, so the history is of {spans(years[:most])}.")
        return sorted(years[:most])

    def table(self, outcome: int, metrics: pd.DataFrame) -> pd.DataFrame | None:
        """As `Data` takes it. `metrics` are the outcome year's, as they were read without the other years."""
        if len(years := self._years(outcome)) < 2:
            return None
        columns = {}
        for name, panel in self.panels.items():
            panel = panel.reindex(index=self._units, columns=years)
            if name in metrics and len(mostly_differing(panel[outcome].to_frame(name), metrics)):
                self.notes.append(
                    f"{name} has no history: its other years' numbers are not written like {outcome}'s."
                )
            else:
                columns[name] = panel.to_numpy(np.float64).ravel()
        return pd.DataFrame(columns, pd.MultiIndex.from_product([self._units, years]))
