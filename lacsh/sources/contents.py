"""A table whose rows have been given their units: the variables that it offers, and where each lies."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import axes
from lacsh.errors import InputError, listing, unknown
from lacsh.sources import labelling
from lacsh.sources.arrangement import arranged
from lacsh.sources.cells import Cells, halves, loose, text
from lacsh.sources.choices import FileOptions, Selection
from lacsh.sources.columns import matching
from lacsh.sources.identities import Identities
from lacsh.sources.keys import Key

VALUE_HEADINGS = ("", "value", "obs value", "val")
Dated = list[tuple[int, int | None]]  # columns, each with the year in its heading


class Contents:
    """`filtered` has the headings that the study chooses rows by."""

    def __init__(self, cells: Cells, options: FileOptions, filtered: Collection[str] = ()) -> None:
        self.cells, self.source = arranged(cells, options.across), cells.source
        self.roles = Key(self.cells, options, filtered)
        self.used: set[str] = set()  # the series and columns that have been drawn on
        self.units = np.full(len(self.cells.values), None, object)

    @cached_property
    def coordinate_columns(self) -> dict[str, str]:
        return axes.coordinate_columns([self.cells.headings[j] for j in self.roles.others], metres=True)

    def identify(self, identities: Identities, places: bool = False, with_parent: bool = False) -> None:
        """Give each row its unit, or None. With `places`, whatever has coordinates here is a unit."""
        columns = [self.roles.column(heading) for heading in self.coordinate_columns] if places else []
        self.units = labelling.row_units(self.roles, identities, columns, with_parent)

    @cached_property
    def known_rows(self) -> np.ndarray:
        return np.flatnonzero(pd.notna(self.units))

    @cached_property
    def unit_set(self) -> set[str]:
        return set(self.units[self.known_rows])

    @cached_property
    def series(self) -> dict[str, np.ndarray]:
        """The rows of each series, by its code or else its name. Empty if series do not run down the rows."""
        if not self.roles.series:
            return {}
        rows, labels = self.roles.texts(self.roles.series[0])
        groups = pd.Series(self.known_rows).groupby(rows[self.known_rows]).indices
        merged: dict[str, list[np.ndarray]] = {}
        spellings: dict[str, str] = {}
        for group in groups.values():
            label = labels[rows[self.known_rows[group[0]]]]
            merged.setdefault(spellings.setdefault(loose(label), label), []).append(self.known_rows[group])
        return {label: np.concatenate(parts) for label, parts in merged.items()}

    def series_name(self, code: str) -> str:
        first, last = self.roles.series[0], self.roles.series[-1]
        words = self.roles.spelt_out(first)
        return self.roles.label(self.series[code][0], last if words == first else words)

    @cached_property
    def numeric_measures(self) -> list[str]:
        measures = self.roles.measures.items()
        return [name for name, columns in measures if not all(self.roles.is_text(j) for j, _ in columns)]

    @cached_property
    def value_measure(self) -> str | None:
        """The measure that a variable has if it names none: one headed "Value", or else the only one."""
        found = [name for name in self.roles.measures if loose(halves(name)[0]) in VALUE_HEADINGS]
        found = found or self.numeric_measures
        return found[0] if len(found) == 1 else None

    def column_label(self, j: int) -> str | None:
        """A column's words in a second row of headings. Unlike a row of units, that row heads the key too."""
        parts = self.cells.parts
        if self.roles.unit is None or len(parts.get(self.roles.unit, ())) < 2 or len(parts.get(j, ())) != 2:
            return None
        code, label = parts[j]
        is_coded = code == self.cells.headings[j] and " " not in code
        return label if is_coded and not label.startswith("#") else None

    def title(self, measure: str) -> str:
        return self.column_label(self.roles.measures[measure][0][0]) or measure

    def unused(self) -> list[str]:
        """The series, or else the columns of numbers, that nothing has drawn on."""
        return [name for name in self.series or self.numeric_measures if name and name not in self.used]

    def select(self, name: str, variable: Selection) -> tuple[np.ndarray, Dated]:
        """The rows and columns of a variable. It need not say which, if the file holds only one."""
        rows, wanted = self._series_rows(name, variable)
        for heading, value in variable.where.items():
            j = self.roles.column(heading)
            if not (chosen := self._has(j, value)).any():
                raise unknown(f"value of {heading!r} in {self.source}:", value, self.roles.texts(j)[1])
            rows = rows[chosen[rows]]
        columns = self.find_measure(wanted or name)
        if columns is None and wanted is None and self.value_measure is not None:
            columns = self.find_measure(self.value_measure)
        if columns is None:
            known = [measure for measure in self.roles.measures if measure] or self.cells.headings
            raise unknown(f"column of {self.source}:", wanted or name, known)
        return rows, columns

    def _has(self, j: int, value: object) -> np.ndarray:
        rows, labels = self.roles.texts(j)
        key = loose(value)
        found = [k for k, label in enumerate(labels) if loose(label) == key] or matching(text(value), labels)
        return np.isin(rows, found)

    def _series_rows(self, name: str, variable: Selection) -> tuple[np.ndarray, str | None]:
        """The rows of a variable's series, and the column that it asks for besides."""
        wanted = variable.series or variable.column
        if not self.series:
            # A series may be a value of any column of text, such as Eurostat's "na_item".
            texts = (j for j in self.roles.others if variable.series and self.roles.is_text(j))
            for chosen in (self._has(j, variable.series) for j in texts):
                if chosen.any():
                    return self.known_rows[chosen[self.known_rows]], variable.column
            return self.known_rows, variable.column or variable.series
        code = self._find_series(wanted or name)
        if code is None and (variable.series or len(self.series) > 1):
            known = dict.fromkeys([*self.series, *map(self.series_name, self.series)])
            raise unknown(f"series of {self.source}:", wanted or name, known)
        column = variable.column if variable.series or code is None else None
        code = next(iter(self.series)) if code is None else code
        self.used.add(code)
        return self.series[code], column

    def _find_series(self, wanted: str) -> str | None:
        if wanted in self.series:
            return wanted
        codes = list(self.series)
        found = matching(wanted, codes) or matching(wanted, [self.series_name(code) for code in codes])
        if len(found) > 1:
            raise InputError(f"In {self.source}, {wanted!r} could be {listing(codes[k] for k in found)}.")
        return codes[found[0]] if found else None

    def find_measure(self, wanted: str) -> Dated | None:
        """A measure with all its years, or the column with this heading, or with it in one header row."""
        measures, names = self.roles.measures, list(self.roles.measures)
        found = [names[k] for k in matching(wanted, names)]
        if not found and (exact := matching(wanted, self.cells.headings)):
            chosen = [(name, column) for name in names for column in measures[name] if column[0] in exact]
            self.used.update(name for name, _ in chosen)
            return [column for _, column in chosen] or None
        if not found:
            found = [x for x in names if matching(wanted, self.cells.parts.get(measures[x][0][0], ()))]
            if len(found) > 1:
                raise InputError(f"In {self.source}, {wanted!r} could be {listing(found)}.")
        self.used.update(found)
        return [column for name in found for column in measures[name]] or None
