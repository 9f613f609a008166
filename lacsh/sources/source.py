"""A table whose rows have been given their units, from which variables are drawn."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import geography
from lacsh.data import text as words
from lacsh.data.inputs import check_size
from lacsh.errors import InputError, listing, refuse, unknown
from lacsh.sources import numbers
from lacsh.sources.cells import Cells, loose, text
from lacsh.sources.choices import YEARS, FileOptions, Selection
from lacsh.sources.headings import Headings, matching, year_of
from lacsh.sources.identities import Identities

UNDATED = 0  # the year of a cross-section's values
VALUE_HEADINGS = ("", "value", "obs value")
Complain = Callable[[str], None]  # told of each bad cell. If it returns, the cell is missing
Columns = list[tuple[int, int | None]]


def cell_name(unit: object, year: object) -> str:
    return f"{unit} in {year}" if year else str(unit)


class Source:
    def __init__(self, cells: Cells, options: FileOptions) -> None:
        self.cells, self.source = cells, cells.source
        self._reader = numbers.NumberReader(cells.values, options.decimal, cells.usual_decimal)
        self.roles = Headings(cells, options)
        self.used: set[str] = set()  # the series and columns that have been drawn on
        self.units = np.full(len(cells.values), None, object)

    @cached_property
    def coordinate_columns(self) -> dict[str, str]:
        return geography.coordinate_columns([self.cells.headings[j] for j in self.roles.others])

    def identify(self, identities: Identities, places: bool = False) -> None:
        """Give each row its unit, or None. With `places`, whatever has coordinates here is a unit."""
        (code_rows, codes), (name_rows, names) = map(self.roles.texts, (self.roles.code, self.roles.name))
        rows, pairs = pd.factorize(code_rows * len(names) + name_rows)
        check_size(len(pairs), 0)
        first_rows = np.unique(rows, return_index=True)[1]
        axes = [self.roles.column(heading) for heading in self.coordinate_columns] if places else []
        units = []
        for pair, row in zip(pairs, first_rows, strict=True):
            code, name = codes[pair // len(names)], names[pair % len(names)]
            placed = bool(axes) and all(map(numbers.looks_numeric, self.cells.values[row, axes]))
            units.append(identities.resolve(code, name, self.source, placed) if code or name else None)
            if not (code or name):
                self._list_unlabelled(np.flatnonzero(rows == len(units) - 1), identities)
        self.units = np.array(units, object)[rows]
        if not any(units):
            raise InputError(
                f"No row of {self.source} is a known unit; it has {listing(filter(None, names + codes))}."
            )

    def _list_unlabelled(self, rows: np.ndarray, identities: Identities) -> None:
        for row in rows:
            if any(map(numbers.looks_numeric, self.cells.values[row])):
                identities.left_out[self._place(row)] = ("unmatched", "it has numbers but names no unit")

    def _place(self, row: int) -> str:
        return f"{self.source}, row {self.cells.lines[row]}"

    @cached_property
    def _known_rows(self) -> np.ndarray:
        return np.flatnonzero(pd.notna(self.units))

    @cached_property
    def series(self) -> dict[str, np.ndarray]:
        """The rows of each series, by its code or else its name. Empty if series do not run down the rows."""
        if not self.roles.series:
            return {}
        rows, labels = self.roles.texts(self.roles.series[0])
        groups = pd.Series(self._known_rows).groupby(rows[self._known_rows]).indices
        merged: dict[str, list[np.ndarray]] = {}
        spellings: dict[str, str] = {}
        for group in groups.values():
            label = labels[rows[self._known_rows[group[0]]]]
            merged.setdefault(spellings.setdefault(loose(label), label), []).append(self._known_rows[group])
        return {label: np.concatenate(parts) for label, parts in merged.items()}

    def series_name(self, code: str) -> str:
        return text(self.cells.values[self.series[code][0], self.roles.series[-1]])

    @cached_property
    def numeric_measures(self) -> list[str]:
        measures = self.roles.measures.items()
        return [name for name, columns in measures if columns[0][1] or not self.roles.is_text(columns[0][0])]

    def unused(self) -> list[str]:
        """The series, or else the columns of numbers, that nothing has drawn on."""
        return [name for name in self.series or self.numeric_measures if name and name not in self.used]

    def _find_series(self, wanted: str) -> str | None:
        if wanted in self.series:
            return wanted
        codes = list(self.series)
        found = matching(wanted, codes) or matching(wanted, [self.series_name(code) for code in codes])
        if len(found) > 1:
            raise InputError(f"In {self.source}, {wanted!r} could be {listing(codes[k] for k in found)}.")
        return codes[found[0]] if found else None

    def _find_measure(self, wanted: str) -> Columns | None:
        """A measure with all its years, or the one column with this heading."""
        measures, names = self.roles.measures, list(self.roles.measures)
        if found := matching(wanted, names):
            self.used.update(names[k] for k in found)
            return [column for k in found for column in measures[names[k]]]
        exact = matching(wanted, self.cells.headings)
        chosen = [(name, column) for name in names for column in measures[name] if column[0] in exact]
        self.used.update(name for name, _ in chosen)
        return [column for _, column in chosen] or None

    def _select(self, name: str, variable: Selection) -> tuple[np.ndarray, Columns]:
        """The rows and columns of a variable. It need not say which, if the file holds only one."""
        rows, wanted = self._known_rows, variable.column or variable.series
        if self.series:
            code = self._find_series(variable.series or wanted or name)
            if code is None and (variable.series or len(self.series) > 1):
                known = dict.fromkeys([*self.series, *map(self.series_name, self.series)])
                raise unknown(f"series of {self.source}:", variable.series or wanted or name, known)
            wanted = variable.column if variable.series or code is None else None
            code = next(iter(self.series)) if code is None else code
            rows = self.series[code]
            self.used.add(code)
        for heading, value in variable.where.items():
            cells, labels = self.roles.texts(self.roles.column(heading))
            if not (found := [k for k, label in enumerate(labels) if loose(label) == loose(value)]):
                raise unknown(f"value of {heading!r} in {self.source}:", value, labels)
            rows = rows[np.isin(cells[rows], found)]
        columns = self._find_measure(wanted or name)
        if columns is None and wanted is None:
            values = [measure for measure in self.roles.measures if loose(measure) in VALUE_HEADINGS]
            if len(only := values or self.numeric_measures) == 1:
                columns = self._find_measure(only[0])
        if columns is None:
            raise unknown(
                f"column of {self.source}:",
                wanted or name,
                filter(None, self.roles.measures) if any(self.roles.measures) else self.cells.headings,
            )
        return rows, columns

    def _row_years(self, rows: np.ndarray, column: int) -> np.ndarray:
        if self.roles.year is None:
            return np.full(len(rows), UNDATED)
        cells, labels = self.roles.texts(self.roles.year)
        years = np.array([year_of(label) or -1 for label in labels])[cells[rows]]
        for row in rows[years < 0]:
            if not numbers.is_blank(self.cells.values[row, column]):
                raise InputError(f"{self._place(row)}: {labels[cells[row]]!r} is not a year.")
        return years

    def _cells(self, name: str, variable: Selection, window: range) -> np.ndarray:
        """The row, the column and the year of each of a variable's cells."""
        rows, columns = self._select(name, variable)
        pieces = [np.empty((3, 0), int)]
        for j, year in columns:
            years = np.full(len(rows), year) if year else self._row_years(rows, j)
            wanted = (years == UNDATED) | ((years >= window.start) & (years < window.stop))
            pieces.append(np.stack([rows, np.full(len(rows), j), years])[:, wanted])
        return np.hstack(pieces)

    def panel(
        self, name: str, variable: Selection, window: range = YEARS, complain: Complain = refuse
    ) -> pd.DataFrame:
        """A variable by unit and year, for the years in `window`. A cross-section has the year UNDATED."""
        rows, columns, years = self._cells(name, variable, window)
        cells = self._answered(name, variable, rows, columns)
        values = self._numbers(cells, rows, columns, variable.missing or (), complain)
        return self._by_year(name, rows, years, values, complain)

    def categories(self, name: str, variable: Selection) -> pd.DataFrame | None:
        """As `panel`, for a variable that is text and no mere yes or no. None for any other."""
        rows, columns, years = self._cells(name, variable, YEARS)
        cells = self._answered(name, variable, rows, columns)
        if (found := words.categories(cells)) is None or 2 * sum(
            map(numbers.looks_numeric, found)
        ) >= pd.notna(found).sum():
            return None
        return self._by_year(name, rows, years, found, refuse)

    def _answered(self, name: str, variable: Selection, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        cells = self.cells.values[rows, columns]
        if not variable.takes_words:
            return cells
        cells[
            pd.Series(cells, dtype=object).isin([x for x in variable.missing or () if isinstance(x, str)])
        ] = ""
        if variable.yes is not None:
            found = {
                loose(cell): text(cell)
                for cell in pd.unique(self.cells.values[:, np.unique(columns)].ravel())
            }
            if loose(variable.yes) not in found:
                raise unknown(f"word for yes in {name!r}:", variable.yes, found.values())
        return words.answered(cells, variable.yes)

    def _by_year(
        self, name: str, rows: np.ndarray, years: np.ndarray, values: np.ndarray, complain: Complain
    ) -> pd.DataFrame:
        long = pd.DataFrame({"unit": self.units[rows], "year": years, "value": values, "row": rows})
        long = self._without_repeats(long.dropna(), name, complain)
        panel = long.pivot(index="unit", columns="year", values="value")
        if UNDATED in panel and panel.shape[1] > 1:
            raise InputError(f"{self.source} has {name!r} both with and without years. Rename one column.")
        return panel

    def attribute(self, heading: str, numeric: bool) -> pd.Series:
        """A column with one value for each unit, such as its latitude or its group."""
        j, rows = self.roles.column(heading), self._known_rows
        self._find_measure(heading)
        if numeric:
            values = self._numbers(self.cells.values[rows, j], rows, np.full(len(rows), j), (), refuse)
        else:
            cells, labels = self.roles.texts(j)
            values = np.array([label or None for label in labels], object)[cells[rows]]
        long = pd.DataFrame({"unit": self.units[rows], "year": UNDATED, "value": values, "row": rows})
        return self._without_repeats(long.dropna(), heading, refuse).set_index("unit")["value"]

    def _numbers(
        self,
        cells: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        missing: Collection[object],
        complain: Complain,
    ) -> np.ndarray:
        while True:  # once for each kind of fault
            try:
                return self._reader.parse(cells, missing)
            except numbers.BadCell as error:
                bad = error
            for k in bad.positions:
                place, heading = self._place(rows[k]), self.cells.headings[columns[k]]
                complain(
                    f"{place} ({self.units[rows[k]]}), column {heading!r}: {str(cells[k])!r} {bad.fault}."
                )
            cells[bad.positions] = ""

    def _without_repeats(self, long: pd.DataFrame, name: str, complain: Complain) -> pd.DataFrame:
        """The same unit and year may come twice only with the same value."""
        if not long.duplicated(["unit", "year"]).any():
            return long
        long = long.drop_duplicates(["unit", "year", "value"])
        later = long.duplicated(["unit", "year"])
        pairs = long[later].drop_duplicates(["unit", "year"]).merge(long[~later], on=["unit", "year"])
        for unit, year, value, row, other, first in pairs.itertuples(index=False):
            complain(
                f"{self.source} gives {name!r} twice for {cell_name(unit, year)}: "
                f"{other} on row {self.cells.lines[first]} and {value} on row {self.cells.lines[row]}."
                + self._advice(first, row)
            )
        return long.drop_duplicates(["unit", "year"], keep=False)

    def _advice(self, first: int, second: int) -> str:
        """Rows that repeat a unit and year often differ in a dimension such as sex."""
        cells: Mapping[int, tuple[str, str]] = {
            j: (text(self.cells.values[first, j]), text(self.cells.values[second, j]))
            for j in self.roles.others
        }
        for j, (one, other) in cells.items():
            if one != other and self.roles.is_text(j):
                return f' To keep one kind of row, give where = {{ "{self.cells.headings[j]}" = "{one}" }}.'
        return ""
