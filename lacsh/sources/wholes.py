"""The units of a table that its own cells show to be wholes, of which the other units are parts."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from lacsh.data import countries
from lacsh.data.roster import FEWEST_UNITS
from lacsh.sources.cells import loose
from lacsh.sources.columns import words
from lacsh.sources.keys import CODE_WORD, Key
from lacsh.sources.numbers import BadCell, NumberReader
from lacsh.sources.totals import wide_kinds

COLUMNS, ROWS = 50, 200  # the first few columns are searched, and at first only in some rows
SMALLEST_SUM, ROUNDING = 100, 2e-4  # a smaller number may equal a sum by chance
KIND_HEADING = re.compile(r".*\b(type|level|kind|geography|ebene)\b.*")
NATION = re.compile(r"nation(al|wide)?|whole country|england( and wales)?|great britain")
ALSO_PROVINCES = {"GEO", "LUX", "MEX", "NER"}  # of the US, Belgium, Mexico and Nigeria


def by_kind(key: Key, units: np.ndarray, rows: np.ndarray, among: Collection[str]) -> dict[str, str]:
    """Those that a column such as "Area type" calls a country or a region, among many smaller places."""
    for j in key.others:
        if KIND_HEADING.fullmatch(words(key.cells.headings[j])) and key.is_text(j):
            cells, labels = key.texts(j)
            pairs = set(zip(units[rows], cells[rows].tolist(), strict=True))
            kinds = {unit: labels[k] for unit, k in pairs if unit in among}
            if key.follows(j, key.unit) and (wide := wide_kinds(Counter(kinds.values()))):
                heading = key.cells.headings[j]
                return {unit: f"its {heading!r} is {kind!r}" for unit, kind in kinds.items() if kind in wide}
    return {}


@np.errstate(over="ignore", invalid="ignore")  # a code for unknown may be the largest float
def at_the_ends(key: Key, units: np.ndarray, rows: np.ndarray, reader: NumberReader) -> dict[str, str]:
    """The first and the last unit, if it is the sum of the rest, or is a country that is typical of them."""
    slices, found = key.groups([key.year, *key.series[:1], *key.dimensions])[rows], {}
    columns = [j for j in key.others if not CODE_WORD.search(words(key.cells.headings[j]))][:COLUMNS]
    for end in (0, -1):
        row = rows[end]
        rest = rows[(slices == slices[end]) & (rows != row)]
        places = []  # in each column, the share of the rest that is below it
        for j in columns if len(rest) >= FEWEST_UNITS else ():
            column = key.cells.values[:, j]
            with suppress(BadCell):
                whole, *some = reader.parse(column[[row, *rest[:: len(rest) // ROWS + 1]]])[0]
                known = np.array(some)[~np.isnan(some)]
                if whole > max(SMALLEST_SUM, 0.5 * known.sum()):
                    if _is_sum(whole, reader.parse(column[rest])[0]):
                        found[units[row]] = f"its {key.cells.headings[j]!r} is the sum of the other rows'"
                elif len(np.unique(known)) >= FEWEST_UNITS and not np.isnan(whole):
                    places.append(np.mean(known < whole))
        named = [_is_nation(key.label(k, key.describing) or units[k]) for k in (row, *rest[:ROWS])]
        if places and named[0] and 10 * sum(named[1:]) <= len(named) and _is_typical(places):
            found.setdefault(units[row], "it is a country among smaller places")
    return found


def _is_sum(whole: float, parts: np.ndarray) -> bool:
    return bool(abs(np.nansum(parts) - whole) <= ROUNDING * whole and (parts > 0).sum() >= FEWEST_UNITS)


def _is_nation(name: str) -> bool:
    is_country = countries.identify(name) not in (None, *ALSO_PROVINCES)
    is_named = is_country and (name in ("US", "USA", "UK") or not countries.is_code(name))
    return is_named or bool(NATION.fullmatch(loose(name)))


def _is_typical(places: list[float]) -> bool:
    """An average is never the extreme, as a town called Lebanon is when sorting puts it first."""
    return min(places) > 0 and max(places) < 1 and bool(np.median(np.abs(np.array(places) - 0.5)) < 0.35)
