"""From a study's specification and its tables to `Data`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lacsh.data import Data, boundaries
from lacsh.data.inputs import POPULATION, check_size
from lacsh.errors import InputError, refuse_unknown, spans
from lacsh.sources.cells import loose
from lacsh.sources.choices import YEARS
from lacsh.sources.source import UNDATED, Source
from lacsh.study import levels, periods, unit_table
from lacsh.study.account import account
from lacsh.study.history import History
from lacsh.study.locations import locations
from lacsh.study.panels import Panels, addresses, own_addresses, part
from lacsh.study.periods import Period, Timeline
from lacsh.study.sources import Reader, Sources, locate
from lacsh.study.spec import Spec, Variable

FITTED_ROLES = ("metric", "covariate", "treatment")


class Preparation:
    """`warnings` gains what `data` finds doubtful but not wrong."""

    def __init__(self, spec: Spec, read: Reader, folder: Path = Path()) -> None:
        check_size(0, len(spec.named("metric")))
        self._spec, self._timeline = spec, Timeline(spec)
        # The treatment comes first: where only its heading dates it, covariates are checked against that.
        self._names = spec.named("treatment") + spec.named("metric", "covariate", "comparison")
        if spec.units.population in spec.variables.keys() - self._names:
            self._names.append(str(spec.units.population))
        self._folder = folder
        self._periods = {name: self._timeline.period(name) for name in self._names}
        needed = [found for name in self._names for found in addresses(spec, name, spec.variables[name])]
        refuse_unknown("file under [files]:", spec.files, dict.fromkeys(spec.file_names()))
        filtered = {loose(heading) for variable in spec.variables.values() for heading in variable.where}
        self._sources = Sources(read, needed, spec.files, spec.units, filtered)
        self._sources.identities.refuse_ambiguous()
        self._refuse_unjoined()
        self.warnings: list[str] = []
        self._excluded = unit_table.excluded(spec.units, self._sources)
        self._notes: list[str] = []
        self._panels: dict[str, pd.DataFrame] = {}
        self._metric_years: set[int] = set()
        self._earliest: dict[str, int] = {}  # by metric, the first year that a value was taken from
        self._columns_left_out: dict[str, str] = {}
        self._units = pd.Index(sorted(self._sources.units - self._excluded.keys()), dtype=object)
        check_size(len(self._units), 0)
        if self._units.empty:
            raise InputError("No unit is left by the study's include, exclude and where.")
        self._set_totals_aside()
        self._apply_dose_range()

    def accounts(self) -> list[str]:
        """For each table, how it was read."""
        return [account(table, self._sources.identities.names) for table in self._sources.tables.values()]

    def _tables(self, *names: str) -> list[Source]:
        found = (addresses(self._spec, name, self._spec.variables[name]) for name in names)
        return [self._sources.tables[address] for own in found for address in own]

    def _refuse_unjoined(self) -> None:
        first = self._tables(self._spec.named("metric")[0])
        others = [self._tables(name) for name in self._names]
        if self._spec.units.file is not None and self._sources.unit_table is not None:
            others.append([self._sources.unit_table])
        for tables in others:
            if problem := self._sources.unjoined(tables, first):
                raise InputError(problem)

    def _set_totals_aside(self) -> None:
        tables = self._tables(*self._spec.named("metric"))
        found = levels.totals(self._sources, tables, set(self._units), self._measured)
        for unit, why in found.items():
            self._sources.identities.left_out[unit] = ("aggregate", why)
        self._units = self._units[~self._units.isin(found)]

    def _measured(self) -> set[str]:
        """The units that have some metric. No cell is judged yet, since it may be a total's."""
        panels, found = Panels(self._spec, self._sources, self._units, [], lambda _: None), set[str]()
        for name in self._spec.named("metric"):
            period = self._periods[name]
            window = period.years if period else YEARS
            found.update(panels.panel(name, self._spec.variables[name], window).dropna(how="all").index)
        return found

    def _apply_dose_range(self) -> None:
        if self._spec.units.dose_range is None:
            return
        (low, high), name = self._spec.units.dose_range, self._spec.named("treatment")[0]
        dose, _ = self._measure(name, [], with_lag=False)
        beyond = dose.index[(dose < low) | (dose > high)]
        self._excluded |= dict.fromkeys(beyond, f"its dose is outside the range {low:g} to {high:g}")
        self._units = self._units.difference(beyond)

    def data(self) -> Data:
        spec, values, lags = self._spec, {}, {}
        for name in self._names:
            variable = spec.variables[name]
            # Lags serve to adjust for what came before a treatment, so without one they must be asked for.
            usual = variable.role in ("metric", "treatment") and bool(spec.named("treatment"))
            values[name], lag = self._measure(
                name, self._notes, usual if variable.lag is None else bool(variable.lag)
            )
            if lag is not None:
                lags[name] = lag

        def table(found: dict[str, pd.Series], role: str) -> Any:
            columns = {name: found[name].reindex(self._units) for name in spec.named(role) if name in found}
            return pd.DataFrame(columns, self._units) if columns else None

        fitted = {name: spec.variables[name] for name in spec.named(*FITTED_ROLES)}
        metrics = {name: spec.variables[name] for name in spec.named("metric")}
        pillars: dict[str, list[str]] = {}
        for name, variable in metrics.items():
            if variable.pillar:
                pillars.setdefault(variable.pillar, []).append(name)
        described = unit_table.description(spec.units, self._sources, self._units)
        for name in spec.named("comparison"):
            sign = -1 if spec.variables[name].direction == "lower" else 1
            described[spec.variables[name].label or name] = sign * values[name]
        if (people := spec.units.population) is not None:
            if people not in values:
                values[people] = unit_table.attribute(self._sources, people, True, self._units)
            described[POPULATION] = values[people]
        places = locations(spec, self._sources, self._units, self.warnings)
        year = spec.years.outcome or max(self._metric_years, default=None)
        history = None
        if year is not None:
            history = History(spec, self._sources, self._units, year, self._notes).table(self._panels)
        dated = {name: years[-1] for name, years in self._timeline.doses.items()}
        if dated:
            dated |= {name: first for name, first in self._earliest.items() if first != year}
        return Data(
            table(values, "metric"),
            table(values, "treatment"),
            table(values, "covariate"),
            table(lags, "metric"),
            table(lags, "treatment"),
            lower_is_better=[name for name in metrics if metrics[name].direction == "lower"],
            higher_is_better=[name for name in metrics if metrics[name].direction == "higher"],
            pillars=pillars or None,
            pillar_weights=spec.model.pillar_weights,
            **places,
            transforms={name: variable.transform for name, variable in fitted.items() if variable.transform},
            standardize=spec.model.standardize,
            units=described,
            boundaries=self._boundaries(described["name"]),
            worst_first=spec.model.worst_first,
            countries=self._sources.identities.are_countries,
            missing_codes=dict.fromkeys(fitted, ()),  # they were sought in every year already
            labels={name: label for name in fitted if (label := self._label(name))},
            left_out=self._left_out(),
            notes=dict.fromkeys([*self.warnings, *self._notes]),
            history=history,
            year=year,
            variable_years=dated if year else None,
            own_year=spec.years.own_year,
        )

    def _label(self, name: str) -> str | None:
        variable = self._spec.variables[name]
        if variable.label or variable.parts:
            return variable.label
        own = own_addresses(self._spec, name, variable)[0]
        return self._sources.tables[own].label(name, variable)

    def _boundaries(self, names: pd.Series) -> pd.Series | None:
        options = self._spec.units
        if options.boundaries is None:
            return None
        shapes = boundaries.read(locate(self._folder, options.boundaries), options.boundary_layer)
        return boundaries.by_unit(shapes, names, options.boundary_key)

    def _measure(self, name: str, notes: list[str], with_lag: bool) -> tuple[pd.Series, pd.Series | None]:
        """A variable's value and, if it is wanted and exists, its baseline mean."""
        variable, period = self._spec.variables[name], self._periods[name]
        lag = self._timeline.lag(name) if with_lag else None
        panels = Panels(self._spec, self._sources, self._units, notes)
        window = range((lag.years if lag else period.years).start, period.years.stop) if period else YEARS
        if (words := panels.categories(name, variable)) is not None:
            return self._category(name, words, period), None
        panel = self._panels[name] = panels.panel(name, variable, window)
        value = self._value(name, variable, panel, period, notes)
        if not with_lag:
            return value, None
        if isinstance(variable.lag, str):
            other = part(self._spec, variable.lag, variable)
            other = replace(other, transform=variable.transform, role="covariate", lag=None)
            other = replace(other, yes=other.yes or variable.yes)
            return value, self._value(variable.lag, other, panels.panel(variable.lag, other), lag, notes)
        if lag and len(baseline := periods.take(panel, lag, name, variable.applied_transform, notes)):
            return value, baseline
        problem = (
            f"has no values in {spans(lag.years)}"
            if lag and UNDATED not in panel
            else "has no baseline years"
        )
        if variable.lag:
            raise InputError(f"{name!r} {problem}, so it has no lag. Give lag = false, or the lag's column.")
        self._columns_left_out[f"lag of {name}"] = f"it {problem}"
        return value, None

    def _category(self, name: str, words: pd.DataFrame, period: Period | None) -> pd.Series:
        """A unit's latest up to the period's end, or else its first: categories seldom change."""
        self._panels[name] = pd.DataFrame(columns=[UNDATED])  # so it has no history
        until = period.years[-1] if period else YEARS[-1]
        words = words.reindex(columns=sorted({*words.columns, until})).astype(object)
        return words.ffill(axis=1).bfill(axis=1)[until]

    def _value(
        self, name: str, variable: Variable, panel: pd.DataFrame, period: Period | None, notes: list[str]
    ) -> pd.Series:
        treated = self._timeline.treatment
        if UNDATED in panel:
            if period and variable.role != "comparison":
                notes.append(
                    f"{name} has no year in its file, and is taken to be from {spans(period.years)}."
                )
            return panel[UNDATED]
        if period is None and panel.shape[1] == 1:
            period = Period(range(year := int(panel.columns[0]), year + 1))
        if period and variable.role == "metric":
            self._metric_years.add(period.years[-1])
        if period and variable.role == "treatment":
            self._timeline.doses[name] = period.years
        if period and variable.role == "covariate":
            self._timeline.check_before_treatment(f"The covariate {name!r}", period.years)
        if period is None and panel.shape[1]:
            raise InputError(
                f"{name!r} has values for {spans(panel.columns)}. Give the outcome year under [years]."
            )
        if period and len(value := periods.take(panel, period, name, variable.applied_transform, notes)):
            if variable.role == "metric":
                self._earliest[name] = periods.earliest(panel, period)
            if variable.role == "metric" and treated and period.years[-1] < treated[-1]:
                notes.append(
                    f"{name} is from before the treatment, so it cannot show the treatment's effect."
                )
            return value
        years = Panels(self._spec, self._sources, self._units, []).panel(name, variable).columns
        if period is None or years.empty:
            raise InputError(f"{name!r} has no values for any of the units.")
        raise InputError(
            f"{name!r} has no values in {spans(period.years)}, only in {spans(years)}. "
            "Give it another `year`, or `within` to take the latest of some years."
        )

    def _left_out(self) -> list[tuple[str, str, str]]:
        rows = [("unit", unit, why) for unit, why in sorted(self._excluded.items())]
        rows += [
            (kind, label, why) for label, (kind, why) in sorted(self._sources.identities.left_out.items())
        ]
        rows += [("column", name, why) for name, why in self._columns_left_out.items()]
        for table in self._sources.tables.values():
            rows += [
                ("column", name, f"the study does not use it from {table.source}")
                for name in sorted(table.unused())
            ]
        return rows
