"""Which columns of a table name the unit, the year and the series, and which hold values."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.errors import InputError, listing, unknown
from lacsh.sources.cells import SAMPLE, Cells, loose, text
from lacsh.sources.choices import FileOptions
from lacsh.sources.dates import split_heading, year_of
from lacsh.sources.numbers import is_blank, looks_numeric

YEAR_HEADINGS = ("year", "yr", "time", "time period", "period", "date", "jahr", "année", "año", "ano")
SERIES_HEADING = re.compile(r"(series|indicator|variable)( ?(name|code|id|label))?")
CODE_HEADING = re.compile(r"(.* )?(code|id|fips|iso ?[23]?|nuts ?\d?|geo|geoid|unit)")
NAME_HEADING = re.compile(r"(.*name|country|entity|economy|region|state|province|county|district|city|area)")


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """Where `wanted` is among `names`: exactly, or else loosely, or else as the code in "Name [code]"."""
    exact, key = text(wanted), loose(wanted)
    return (
        [j for j, name in enumerate(names) if name == exact]
        or [j for j, name in enumerate(names) if loose(name) == key]
        or [
            j
            for j, name in enumerate(names)
            if key in loose(name).removesuffix("]").split(" [") and "[" in name
        ]
    )


class Headings:
    """The roles of a table's columns, as indices. `code` and `name` together say which unit a row is."""

    def __init__(self, cells: Cells, options: FileOptions) -> None:
        self.cells = cells
        self._keys = keys = [loose(heading) for heading in cells.headings]
        self._texts: dict[int, tuple[np.ndarray, list[str]]] = {}
        self.series = [j for j, key in enumerate(keys) if SERIES_HEADING.fullmatch(key) and self.is_text(j)]
        self.series.sort(key=lambda j: not keys[j].endswith(("code", "id")))
        self.year = self.column(options.year) if options.year else self._year_column()
        self.code: int | None = None
        self.name: int | None = None
        if options.unit:
            self.code = self.column(options.unit)
        else:
            self._choose_unit_columns()
        self.countries = any(self._holds_countries(j) for j in (self.code, self.name) if j is not None)

    def column(self, heading: str) -> int:
        if not (found := matching(heading, self.cells.headings)):
            raise unknown(f"column of {self.cells.source}:", heading, self.cells.headings)
        return found[0]

    def texts(self, j: int | None) -> tuple[np.ndarray, list[str]]:
        """A column as (for each row an index into the labels, the distinct labels)."""
        if j is None:
            return np.zeros(len(self.cells.values), int), [""]
        if j not in self._texts:
            rows, distinct = pd.factorize(self.cells.values[:, j], use_na_sentinel=False)
            merged, labels = pd.factorize(np.array([text(cell) for cell in distinct], object))
            self._texts[j] = merged[rows], list(labels)
        return self._texts[j]

    def _sample(self, j: int) -> list[object]:
        """Some distinct cells from all over a column, without blanks."""
        distinct = pd.unique(self.cells.values[:, j])
        return [cell for cell in distinct[:: len(distinct) // SAMPLE + 1] if not is_blank(cell)]

    def is_text(self, j: int) -> bool:
        sample = self._sample(j)
        return sum(map(looks_numeric, sample)) * 2 < len(sample)

    def _holds_years(self, j: int) -> bool:
        sample = self._sample(j)
        return sum(year_of(cell) is not None for cell in sample) >= max(1, 0.7 * len(sample))

    def _holds_countries(self, j: int) -> bool:
        return countries.are_countries([label for label in self.texts(j)[1] if label])

    def _year_column(self) -> int | None:
        if sum(year_of(heading) is not None for heading in self.cells.headings) > 1:
            return None
        found = (self._keys.index(key) for key in YEAR_HEADINGS if key in self._keys)
        return next((j for j in found if self._keys[j] == "year" or self._holds_years(j)), None)

    def _identifies(self, j: int) -> bool:
        """Whether this column, with the year and the series, tells nearly all rows apart."""
        keys = [self.texts(k)[0] for k in (j, self.year, *self.series[:1])]
        return bool(pd.DataFrame(dict(enumerate(keys))).duplicated().mean() <= 0.25)

    def _choose_unit_columns(self) -> None:
        keys, source = self._keys, self.cells.source
        free = [j for j in range(len(keys)) if j != self.year and j not in self.series]
        free = [j for j in free if not split_heading(self.cells.headings[j])[1] and keys[j] != "time code"]
        labels = [j for j in free if self.is_text(j) or (CODE_HEADING.fullmatch(keys[j]) and self._sample(j))]
        if not labels:
            across = countries.are_countries(self.cells.headings)
            advice = (
                "It has a column for each country; give it a row for each instead"
                if across
                else ('Name it with unit = "..." under [files]')
            )
            raise InputError(
                f"No column of {source} names the units: it has {listing(self.cells.headings)}. {advice}."
            )
        if self.year is None and not any(map(self._identifies, labels)):
            self.year = next((j for j in free if j not in labels and self._holds_years(j)), None)

        count = {j: len(self.texts(j)[1]) for j in labels}
        lands = [j for j in labels if self._holds_countries(j)]
        lands = [j for j in lands if 2 * count[j] > max(count[k] for k in lands)]
        telling = [j for j in labels if self._identifies(j)]
        if lands and (not telling or set(lands) & set(telling)):
            is_code = {j: 2 * sum(map(countries.is_code, self.texts(j)[1])) > count[j] for j in lands}
            self.code = next((j for j in lands if is_code[j]), None)
            foreign = [j for j in telling if j not in lands and NAME_HEADING.fullmatch(keys[j])]
            self.name = next((j for j in lands if not is_code[j]), next(iter(foreign), None))
            return
        telling = telling or [max(labels, key=count.__getitem__)]
        self.code = next((j for j in telling if CODE_HEADING.fullmatch(keys[j])), None)
        named = [j for j in labels if j != self.code and (keys[j] == "name" or j in telling)]
        named.sort(
            key=lambda j: (j not in telling and self.code is None, not NAME_HEADING.fullmatch(keys[j]))
        )
        self.name = named[0] if named else None

    @cached_property
    def others(self) -> list[int]:
        """The columns that are not keys."""
        keys = {self.code, self.name, self.year, *self.series}
        return [j for j, heading in enumerate(self.cells.headings) if heading and j not in keys]

    @cached_property
    def measures(self) -> dict[str, list[tuple[int, int | None]]]:
        """By name, the (column, year) pairs of each thing measured. Bare years have the name ""."""
        measures: dict[str, list[tuple[int, int | None]]] = {}
        spellings: dict[str, str] = {}
        for j in self.others:
            heading = self.cells.headings[j]
            name, year = split_heading(heading) if self.year is None else (heading, None)
            name = spellings.setdefault(loose(name), name) if year else name
            measures.setdefault(name, []).append((j, year))
        return measures
