"""A table's variables as values by unit and year."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import text as words
from lacsh.errors import InputError, listing, refuse, unknown
from lacsh.sources import numbers, wholes
from lacsh.sources.cells import Cells, loose, text
from lacsh.sources.choices import SPAN_YEARS, YEARS, FileOptions, Selection
from lacsh.sources.contents import Contents
from lacsh.sources.dates import grouped_year_of, span_of
from lacsh.sources.totals import total_level

UNDATED = 0  # the year of a cross-section's values
Complain = Callable[[str], None]  # told of each bad cell. If it returns, the cell is missing


def cell_name(unit: object, year: object) -> str:
    return f"{unit} in {year}" if year else str(unit)


class Source(Contents):
    """Where a method takes `units`, only their rows are read, and so only their cells are judged."""

    def __init__(self, cells: Cells, options: FileOptions, filtered: Collection[str] = ()) -> None:
        super().__init__(cells, options, filtered)
        self._spans = options.spans
        self._reader = numbers.NumberReader(self.cells.values, options.decimal, cells.usual_decimal)

    def panel(
        self,
        name: str,
        variable: Selection,
        window: range = YEARS,
        complain: Complain = refuse,
        units: pd.Index | None = None,
        notes: list[str] | None = None,
    ) -> pd.DataFrame:
        """A variable by unit and year, for the years in `window`. A cross-section has the year UNDATED.

        `notes` gains a sentence for each kind of flag or bound.
        """
        rows, columns, years = self._cells(name, variable, window, complain, units)
        cells = self._answered(name, variable, rows, columns)
        for j, codes in self.cells.codes.items():
            labelled = (columns == j) & (cells == self.cells.values[rows, j])
            cells[labelled] = codes[rows[labelled]]
        values, annotations = self._numbers(cells, rows, columns, variable.missing or (), complain)
        if notes is not None and len(at := np.flatnonzero((annotations != "") & ~np.isnan(values))):
            named = map(cell_name, self.units[rows[at]], years[at] * (np.ptp(years) > 0))
            for annotation, group in pd.Series(list(named)).groupby(annotations[at]):
                notes.append(f"{name} is {annotation} for {listing(sorted(set(group)), len(group))}.")
        return self._by_year(name, rows, years, values, complain)

    def categories(self, name: str, variable: Selection, units: pd.Index) -> pd.DataFrame | None:
        """As `panel`, for a variable that is text and no mere yes or no. None for any other."""
        rows, columns, years = self._cells(name, variable, YEARS, lambda _: None, units)
        cells = self._answered(name, variable, rows, columns)
        if (found := words.categories(cells)) is None:
            return None
        if (
            2 * sum(numbers.looks_numeric(x) or numbers.is_blank(x) for x in found if x)
            >= pd.notna(found).sum()
        ):
            return None
        return self._by_year(name, rows, years, found, refuse)

    def attribute(self, heading: str, numeric: bool, units: pd.Index | None = None) -> pd.Series:
        """A column with one value for each unit, such as its latitude or its group."""
        j, rows = self.roles.column(heading), self._among(self.known_rows, units)
        self.find_measure(heading)
        if numeric:
            cells = self.cells.codes.get(j, self.cells.values[:, j])[rows]
            values, _ = self._numbers(cells, rows, np.full(len(rows), j), (), refuse)
        else:
            cells, labels = self.roles.texts(j)
            values = np.array([label or None for label in labels], object)[cells[rows]]
        table = self._by_year(heading, rows, np.full(len(rows), UNDATED), values, refuse)
        return table.reindex(columns=[UNDATED])[UNDATED]

    def label(self, name: str, variable: Selection) -> str | None:
        """The words that the file gives for a variable's column, if its heading is a code."""
        return self.column_label(self.select(name, variable)[1][0][0]) if self.cells.parts else None

    def wholes(self, among: Collection[str]) -> dict[str, str]:
        """The units that its cells show to contain others of those `among`, each with the evidence."""
        ends = wholes.at_the_ends(self.roles, self.units, self.known_rows, self._reader)
        return ends | wholes.by_kind(self.roles, self.units, self.known_rows, among)

    @cached_property
    def _numbered_units(self) -> tuple[np.ndarray, pd.Index]:
        """For each row an index into the sorted units, and those."""
        numbered, units = pd.factorize(self.units, sort=True)
        return numbered, pd.Index(units, dtype=object, name="unit")

    def _among(self, rows: np.ndarray, units: pd.Index | None) -> np.ndarray:
        numbered, own = self._numbered_units
        return (
            rows if units is None or own.equals(units) else rows[units.get_indexer(own)[numbered[rows]] >= 0]
        )

    def _place(self, row: int) -> str:
        return f"{self.source}, {self.cells.place(row)}"

    def _cells(
        self, name: str, variable: Selection, window: range, complain: Complain, units: pd.Index | None
    ) -> np.ndarray:
        """The row, the column and the year of each of a variable's cells."""
        rows, columns = self.select(name, variable)
        rows, pieces = self._among(rows, units), [np.empty((3, 0), int)]
        for j, year in columns:
            years = np.full(len(rows), year) if year else self._row_years(rows, j, window, complain)
            wanted = (years == UNDATED) | ((years >= window.start) & (years < window.stop))
            pieces.append(np.stack([rows, np.full(len(rows), j), years])[:, wanted])
        return np.hstack(pieces)

    @cached_property
    def _years(self) -> np.ndarray:
        """The year of each row, or -1."""
        cells, labels = self.roles.texts(self.roles.year)
        years = [grouped_year_of(label) or -1 for label in labels]
        for k, span in enumerate(map(span_of, labels)):
            if span and self._spans:
                years[k] = span[(0, len(span) // 2, -1)[SPAN_YEARS.index(self._spans)]]
        return np.array(years)[cells]

    def _row_years(self, rows: np.ndarray, column: int, window: range, complain: Complain) -> np.ndarray:
        if self.roles.year is None:
            return np.full(len(rows), UNDATED)
        years, asked = self._years[rows], set()
        for row in rows[years < 0]:
            label = self.roles.label(row, self.roles.year)
            if label in asked or numbers.is_blank(self.cells.values[row, column]):
                continue
            if (span := span_of(label)) is None:
                raise InputError(f"{self._place(row)}: {label!r} is not a year.")
            asked.add(label)
            if any(year in window for year in span):
                complain(
                    f"{self._place(row)}: {label!r} spans several years. Say which it stands for with "
                    'spans = "first", "middle" or "last" under [files].'
                )
        return years

    def _answered(self, name: str, variable: Selection, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A variable's cells, without its words for unknown, and with 1 and 0 for any yes and no."""
        cells = self.cells.values[rows, columns]
        if blanks := [code for code in variable.missing or () if isinstance(code, str)]:
            cells[pd.Series(cells, dtype=object).isin(blanks)] = ""
        if not variable.takes_words:
            return cells
        if variable.yes is not None:
            distinct = pd.unique(self.cells.values[:, np.unique(columns)].ravel())
            found = {loose(cell): text(cell) for cell in distinct}
            if loose(variable.yes) not in found:
                raise unknown(f"word for yes in {name!r}:", variable.yes, found.values())
        return words.answered(cells, variable.yes)

    def _numbers(
        self,
        cells: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        missing: Collection[object],
        complain: Complain,
    ) -> tuple[np.ndarray, np.ndarray]:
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

    def _by_year(
        self, name: str, rows: np.ndarray, years: np.ndarray, values: np.ndarray, complain: Complain
    ) -> pd.DataFrame:
        numbered, units = self._numbered_units
        kept = np.flatnonzero(pd.notna(values))
        if pd.Index(numbered[rows[kept]] * YEARS.stop + years[kept]).has_duplicates:
            long = pd.DataFrame({"unit": numbered[rows], "year": years, "row": rows})
            long["value"] = pd.Series(values, dtype=values.dtype)
            kept = self._without_repeats(long.iloc[kept], name, complain).index.to_numpy()
        i, present = pd.factorize(numbered[rows[kept]], sort=True)
        j, dates = pd.factorize(years[kept], sort=True)
        if UNDATED in dates and len(dates) > 1:
            raise InputError(f"{self.source} has {name!r} both with and without years. Rename one column.")
        panel = np.full((len(present), len(dates)), np.nan, values.dtype)
        panel[i, j] = values[kept]
        return pd.DataFrame(panel, units[present], pd.Index(dates, name="year"), values.dtype)

    def _without_repeats(self, long: pd.DataFrame, name: str, complain: Complain) -> pd.DataFrame:
        """The same unit and year may come twice only with the same value."""
        long = long.drop_duplicates(["unit", "year", "value"])
        later = long.duplicated(["unit", "year"])
        pairs = long[later].drop_duplicates(["unit", "year"]).merge(long[~later], on=["unit", "year"])
        for _, year, row, value, first, other in pairs.itertuples(index=False):
            complain(
                f"{self.source} gives {name!r} twice for {cell_name(self.units[row], year)}: "
                f"{other} on {self.cells.place(first)} and {value} on {self.cells.place(row)}."
                + self._advice(first, row)
            )
        return long.drop_duplicates(["unit", "year"], keep=False)

    def _advice(self, first: int, second: int) -> str:
        """Rows that repeat a unit and year often differ in a dimension such as sex."""
        roles = self.roles
        for j in [*roles.dimensions, *filter(roles.is_text, roles.others)]:
            if roles.label(first, j) != roles.label(second, j):
                heading, levels = self.cells.headings[j], roles.texts(j)[1]
                chosen = total_level(levels) or roles.label(first, j)
                return (
                    f" {heading!r} is {listing(levels)}. "
                    f'To keep one kind of row, give where = {{ "{heading}" = "{chosen}" }}.'
                )
        return ""
