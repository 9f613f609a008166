"""A table's key: the columns of its unit, its year, its series and any further dimensions."""

import re
from collections.abc import Collection
from functools import cached_property

from lacsh.data import countries
from lacsh.errors import InputError, listing
from lacsh.sources.cells import Cells, loose
from lacsh.sources.choices import FileOptions
from lacsh.sources.columns import Columns, words
from lacsh.sources.dates import TIME_WORD, YEAR_HEADINGS, split_heading, year_of
from lacsh.sources.totals import is_total, total_level

SERIES_HEADING = re.compile(r"(series|indicator|variable)( ?(name|code|id|label))?")
CODE_HEADING = re.compile(r"(.* )?(code|id|fips|iso ?[23]?|nuts ?\d?|geo|geoid|unit)")
NAME_HEADING = re.compile(r"(.*name|country|entity|economy|region|state|province|county|district|city|area)")
# These are sought among a heading's words.
CODE_WORD = re.compile(r"\b(code|id|fips|iso\d?|m49|nr|no)\b")
PLACE_WORD = re.compile(
    r"\b(country|nation|region|state|st|province|county|district|city|town|municipality|department|prefecture"
    r"|canton|commune|borough|ward|tract|(bundes)?land|kreis|gemeinde|geo(id)?|nuts\d?|fips)\b"
)
COUNTRY_WORD = re.compile(r"\b(country|economy|area|location|reporter|iso\w*|un|m49|imf|weo|ifs|fao\w*)\b")
SCHEME_WORDS = {
    "m49": r"\b(m49|iso\w*|un)\b",
    "imf": r"\b(imf|weo|ifs)\b",
    "fao": r"\bfao",
    "": r"\b(cow|gw)\b",
}
UNNAMED_SCHEMES = ("m49", "imf")  # the FAO's run 1, 2, 3, ..., as anyone's own numbers do
FEW_LEVELS = 12  # of a dimension that is coded as numbers


class Key(Columns):
    """The roles of a table's columns, as indices. `code`, `name` and `within` say which unit a row is.

    `filtered` has the headings that the study chooses rows by, which are no part of a unit.
    """

    def __init__(self, cells: Cells, options: FileOptions, filtered: Collection[str] = ()) -> None:
        super().__init__(cells)
        self._keys = keys = [loose(heading) for heading in cells.headings]
        self._words = [words(heading) for heading in cells.headings]
        named = [options.unit] if isinstance(options.unit, str) else options.unit or []
        parts = sorted(dict.fromkeys(map(self.column, named)), key=self.count, reverse=True)
        free = [j for j in range(len(keys)) if j not in parts]
        self.series = [j for j in free if SERIES_HEADING.fullmatch(keys[j]) and self.is_text(j)]
        self.series.sort(key=lambda j: not keys[j].endswith(("code", "id")))
        self.year = self.column(options.year) if options.year else self._year_column(free)
        self.code: int | None = parts[0] if parts else None
        self.name: int | None = None
        self.within = parts[1:]  # such as the state of a county
        if not parts:
            self._choose_unit()
        if options.name:
            self.name = self.column(options.name)
        self.unit = self.name if self.code is None else self.code
        self.countries = not self.within and self._are_countries()
        if not (parts or self.countries):
            self.within = self._parent(filtered)
        # Whether the unit's own column needs `within` to tell the units apart.
        self.compound = bool(self.within) and (bool(parts) or self._repeats())

    @cached_property
    def _years_across(self) -> bool:
        return sum(year_of(heading) is not None for heading in self.cells.headings) > 1

    def _year_column(self, free: list[int]) -> int | None:
        if self._years_across:
            return None
        found = (j for key in YEAR_HEADINGS for j in free if self._keys[j] == key)
        return next((j for j in found if self._keys[j] == "year" or self.holds_years(j)), None)

    def _distinct(self, *columns: int | None) -> float:
        """The share of the rows that these columns, with the year and the series, tell apart."""
        return self.count(*columns, self.year, *self.series[:1]) / len(self.cells.values)

    def _identifies(self, j: int) -> bool:
        return self._distinct(j) >= 0.75

    @property
    def _free(self) -> list[int]:
        taken = {self.year, *self.series}
        return [j for j, key in enumerate(self._keys) if j not in taken and key != "time code"]

    def _labels(self) -> list[int]:
        """The columns that could name the units. Those with plain headings go first."""
        keys, names = self._keys, {j: split_heading(self.cells.headings[j]) for j in self._free}
        labels = [j for j, (_, year) in names.items() if not year]
        labels = [
            j for j in labels if self.is_text(j) or (CODE_HEADING.fullmatch(keys[j]) and self.sample(j))
        ]
        if any(map(self._identifies, labels)):
            return labels
        for j, (name, _) in names.items():
            coded = PLACE_WORD.fullmatch(words(name)) or CODE_WORD.search(words(name))
            placed = not labels or PLACE_WORD.search(words(name)) or COUNTRY_WORD.search(words(name))
            if j not in labels and name and (self.is_text(j) or (coded and placed and self.is_whole(j))):
                keys[j] = "code" if CODE_WORD.search(words(name)) else words(name)
                labels = [*labels, j]
        return sorted(labels)

    def _choose_unit(self) -> None:
        keys = self._keys
        if not (labels := self._labels()):
            raise InputError(
                f"No column of {self.cells.source} names the units: it has {listing(self.cells.headings)}. "
                'Name it with unit = "..." under [files], or give across = true if each unit has a column.'
            )
        if self.year is None and not self._years_across and not any(map(self._identifies, labels)):
            dated = [j for j in self._free if j not in labels and self.holds_years(j)]
            self.year = min(dated, key=lambda j: not TIME_WORD.search(self._words[j]), default=None)

        count = {j: self.count(j) for j in labels}
        lands = [j for j in labels if self.holds_countries(j)]
        lands = [j for j in lands if 2 * count[j] > max(count[k] for k in lands)]
        places = [j for j in labels if self._is_place(j)]
        telling = [j for j in labels if self._identifies(j)]
        if ids := self._row_ids(telling, lands or places, bool(lands)):
            labels = [j for j in labels if j not in ids]
            telling = [j for j in labels if self._identifies(j)]
        if lands and (not telling or set(lands) & set(telling)) and not self._has_regions(lands, places):
            is_code = {j: 2 * sum(map(countries.is_code, self.texts(j)[1])) > count[j] for j in lands}
            named = [j for j in lands if not is_code[j]]
            coded = (j for j in lands if is_code[j] and not (named and self._is_own_scheme(j, named[0])))
            self.code = next(coded, None)
            foreign = [j for j in telling if j not in lands and NAME_HEADING.fullmatch(keys[j])]
            self.name = next(iter(named + foreign), None)
            return
        finer = [j for j in labels if j not in lands and (j in places or CODE_HEADING.fullmatch(keys[j]))]
        telling = telling or [max(finer if set(finer) & set(places) else labels, key=count.__getitem__)]
        self.code = next((j for j in telling if CODE_HEADING.fullmatch(keys[j])), None)
        named = [j for j in labels if j != self.code and (keys[j] == "name" or j in telling)]
        named.sort(
            key=lambda j: (j not in telling and self.code is None, not NAME_HEADING.fullmatch(keys[j]))
        )
        self.name = named[0] if named else None

    def _is_own_scheme(self, code: int, name: int) -> bool:
        """Whether codes only look like ISO's: too many disagree with their names to be slips."""
        pairs = ([countries.identify(label) for label in pair] for pair in self.pairs(code, name))
        return sum(one != other for one, other in pairs if one and other) >= 3

    def _is_place(self, j: int) -> bool:
        return bool(PLACE_WORD.search(self._words[j]) or NAME_HEADING.fullmatch(self._keys[j]))

    def is_place_code(self, j: int) -> bool:
        """Whether its heading has only words such as "State FIPS"."""
        rest = CODE_WORD.sub("", PLACE_WORD.sub("", self._words[j]))
        return bool(PLACE_WORD.search(self._words[j])) and not rest.strip()

    def _has_regions(self, lands: list[int], places: list[int]) -> bool:
        """Whether the rows are of places within the countries, and repeat for a dimension such as sex."""
        finer = [j for j in places if j not in lands and self.count(j) >= 2 * self.count(lands[0])]
        return not self._identifies(lands[0]) and any(
            self.count(j, lands[0]) < 2 * self.count(j) for j in finer
        )

    def _row_ids(self, telling: list[int], places: list[int], are_countries: bool) -> list[int]:
        """The columns that number the rows or the surveys of a table whose rows are really of `places`."""
        if not places:
            return []
        place = max(places, key=self.count)
        ids = [j for j in telling if self.count(j) >= 1.25 * self.count(place)]
        if not ids or any(self._is_place(j) or self._keys[j] in ("code", "unit") for j in ids):
            return []
        dated = (j for j in self._free if TIME_WORD.search(self._words[j]) and self.holds_years(j))
        year = self.year if self.year is not None or self._years_across else next(dated, None)
        others = self._crossing([place], year) if are_countries else []
        if self._distinct(place, year, *others) < 0.95:
            return []
        self.year = year
        return ids

    def _crossing(self, unit: list[int], year: int | None) -> list[int]:
        """The fewest columns that tell a unit's rows apart, and whose values recur from unit to unit."""
        found: list[int] = []
        if (reached := self._distinct(*unit, year)) > 0.9:
            return found
        options = [j for j in self._free if j not in (*unit, year) and self._keys[j] not in ("", "value")]
        options = [j for j in options if self.is_text(j) or self._is_coded(j)]
        options = [j for j in options if 2 < 2 * self.count(j) <= self.count(*unit, j)]
        options.sort(key=lambda j: not CODE_WORD.search(self._words[j]))
        options.sort(key=lambda j: (not self.is_text(j), total_level(self.texts(j)[1]) is None))
        while options and reached < 1:
            shares = {j: self._distinct(*unit, year, *found, j) for j in options}
            if shares[best := max(shares, key=shares.__getitem__)] < 1.1 * reached:
                break
            found.append(best)
            reached = shares[best]
        return found

    def _is_coded(self, j: int) -> bool:
        if split_heading(self.cells.headings[j])[1] or not self.is_whole(j):
            return False
        return len(self.sample(j)) <= FEW_LEVELS or bool(CODE_WORD.search(self._words[j]))

    @cached_property
    def dimensions(self) -> list[int]:
        """The columns, such as sex or age, by which a unit has several rows in a year and a series."""
        return self._crossing([j for j in (self.unit, *self.within) if j is not None], self.year)

    def _parent(self, filtered: Collection[str]) -> list[int]:
        """The column of the larger places that the units lie in, if there is one."""
        unit, units = self.unit, self.count(self.unit)
        options = [j for j in self._free if j not in (self.code, self.name) and self._keys[j] not in filtered]
        options = [j for j in options if self.is_text(j) or self.is_place_code(j)]
        options = [j for j in options if 2 * self.count(j) <= self.count(unit, j)]
        found = [j for j in options if PLACE_WORD.search(self._words[j])]
        if not found and self._distinct(unit) < 1:
            # Under any heading, a parent settles the repeats, yet few of the units occur in each.
            nested = [j for j in options if 2 * self.count(unit, j) < units * self.count(j)]
            found = [j for j in nested if self._distinct(unit, j) == 1 and self.count(j) > FEW_LEVELS / 2]
        twins = [k for k in options if any(self.count(k) == self.count(j) == self.count(j, k) for j in found)]
        return sorted(
            dict.fromkeys(found + twins), key=lambda j: (-self.count(unit, j), not self.is_text(j))
        )[:1]

    @cached_property
    def parents(self) -> set[tuple[str, str]]:
        """Each name with its parent."""
        if not self.within or self.name is None:
            return set()
        pairs = {(loose(name), loose(parent)) for name, parent in self.pairs(self.name, self.within[0])}
        return {(name, parent) for name, parent in pairs if name and parent and not is_total(name)}

    def _repeats(self) -> bool:
        if self.code is not None:  # a code may move to another parent over the years
            return self._distinct(self.code, *self.within) > 1.1 * self._distinct(self.code)
        return len(dict(self.parents)) < len(self.parents)

    def _are_countries(self) -> bool:
        if any(self.holds_countries(j) for j in (self.code, self.name) if j is not None):
            return True
        return self.unit is not None and bool(COUNTRY_WORD.search(self._words[self.unit]) and self.numbered)

    @cached_property
    def numbered(self) -> dict[str, str]:
        """The countries that numeric codes stand for, if nearly all the codes are in just one scheme."""
        if self.unit is None:
            return {}
        labels = [label for label in self.texts(self.unit)[1] if label]
        numbers = {x: int(x.lstrip("'")) for x in labels if re.fullmatch(r"'?[0-9]{1,3}", x)}
        named = [scheme for scheme, word in SCHEME_WORDS.items() if re.search(word, self._words[self.unit])]
        fitting = []
        for scheme, places in countries.numbered().items():
            known = {label: places[number] for label, number in numbers.items() if number in places}
            enough = max(5, (0.7 if named else 0.9) * len(labels))
            if len(known) >= enough and scheme in (named or UNNAMED_SCHEMES):
                fitting.append(known)
        return fitting[0] if len(fitting) == 1 else {}

    @cached_property
    def describing(self) -> int | None:
        """The column of names, even where only the codes are joined."""
        texts = (j for j in self._free if self._words[j].endswith("name") and self.is_text(j))
        return next(texts, None) if self.name is None else self.name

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
