"""Where a table lies among a file's rows: its block of headings, its body, and what follows it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lacsh.data import countries
from lacsh.errors import InputError
from lacsh.sources.cells import Cells, loose, text
from lacsh.sources.dates import year_of
from lacsh.sources.numbers import is_blank, looks_numeric

TOP_ROWS = 100  # the headings are sought among these
TALLEST_HEADER = 5  # rows on either side of the main one
KEY_HEADING = re.compile(r"(.* )?(country|entity|economy|iso ?[23]?|code|name|unit|id|region|year)")
KEY_LABEL = re.compile(r"#.*|geography|country|region|(.* )?(id|code|name)")  # in a second row of headings

Row = list[Any]


def table_in(source: str, rows: list[Row], lines: Sequence[int], delimited: bool = False) -> Cells:
    """The first table in these rows. In `delimited` text a cell beyond the headings is a stray separator."""
    main = _main_row(source, rows)
    header = _Header(rows, main)
    width, end = len(header.headings), _end(rows, header)
    kept, below, after_gap = [], {}, False
    for i in range(header.stop, end):
        row = rows[i]
        if _is_empty(row):
            after_gap = True
            continue
        if header.starts_another(row, after_gap):
            below = {lines[k]: rows[k] for k in range(i, end) if header.has_values(rows[k])}
            break
        after_gap = False
        if header.is_repeated(row) or (len(row) < width and len(_filled(row)) == 1):  # or is a subheading
            continue
        if len(row) != width:
            if len(row) < width or (delimited and _filled(row[width:])):
                raise InputError(
                    f"{source}, line {lines[i]} has {len(row)} fields, but there are {width} headings on "
                    f"line {lines[main]}. Look for a missing separator, or for one in a name that needs "
                    "quotes."
                )
            del row[width:]
        kept.append(i)
    if not kept:
        raise InputError(f"{source} has headings, but no rows of data.")
    values = np.array([rows[i] for i in kept], object)
    return Cells(source, header.headings, values, np.array(lines)[kept], parts=header.parts, below=below)


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell != "" and not (isinstance(cell, str) and cell.isspace())]


def _headed(row: Row) -> list[int]:
    return [j for j, cell in enumerate(row) if text(cell)]


def _is_empty(row: Row) -> bool:
    if row and isinstance(row[0], str) and row[0][:1].isalnum():  # nearly every row
        return False
    return not any(cell != "" and text(cell) for cell in row)


def is_value(cell: object) -> bool:
    """A number that cannot be a heading, as a year can."""
    return looks_numeric(cell) and not re.fullmatch(r"[12]\d{3}([.,]0)?", text(cell))


def _names_a_key(row: Row) -> bool:
    return any(KEY_HEADING.fullmatch(loose(cell)) for cell in row)


def _main_row(source: str, rows: list[Row]) -> int:
    """The first nearly full row above the numbers that has a heading such as "Country", or else the first."""
    top = rows[:TOP_ROWS]
    fills = [len(_filled(row)) for row in top]
    if max(fills, default=0) < 2:
        raise InputError(f"{source} holds no table: it needs a column of units and a column of values.")
    # The corner above the units is often blank.
    spans = [fill + (fill > 0 and text(row[0]) == "") for fill, row in zip(fills, top, strict=True)]
    full = [i for i, span in enumerate(spans) if span >= max(2, 0.7 * max(fills))]
    for i in full:
        if any(map(is_value, top[i])):
            break
        if _names_a_key(top[i]):
            return i
    first = full[0]
    if any(map(is_value, top[first])) and not _names_a_key(top[first]):
        # Merged cells, and columns of footnote marks, leave a row of headings far from full.
        sparse = [i for i in range(first) if fills[i] >= max(2, 0.4 * max(fills))]
        sparse = [i for i in sparse if not any(map(is_value, top[i]))][-TALLEST_HEADER:]
        return max(sparse, key=lambda i: (_names_a_key(top[i]), fills[i]), default=first)
    return first


class _Header:
    """The main row of headings, with the rows above and below it that belong to it."""

    def __init__(self, rows: list[Row], main: int) -> None:
        body = rows[main + 1 : main + 1 + TOP_ROWS] + rows[main + 1 :: len(rows) // TOP_ROWS + 1]
        self._numeric = _numeric_columns(body)
        self._main = [text(cell) for cell in rows[main]]
        self.stop = main + 1
        while self.stop < min(len(rows) - 1, main + TALLEST_HEADER) and self._continues(rows[self.stop]):
            self.stop += 1
        start = main
        own = [self._main[j] for j in self._numeric if j < len(self._main) and self._main[j]]
        if (
            len(set(own)) < len(own)
            and main > 1
            and _is_empty(rows[main - 1])
            and self._groups(rows[main - 2])
        ):
            start -= 1  # what tells repeated headings apart may stand beyond a gap
        while start > max(0, main - TALLEST_HEADER) and self._groups(rows[start - 1]):
            start -= 1
        self._own = rows[main : self.stop]
        self._probe = next((j for j in self._numeric if j < len(self._main) and self._main[j]), None)
        self._repeats = {row[0] for row in self._own}

        block = [[text(cell) for cell in row] for row in rows[start : self.stop]]
        width = max(j for row in block[main - start :] for j, cell in enumerate(row) if cell) + 1
        block = [(row + [""] * width)[:width] for row in block]
        self.headings, self.parts = self._joined(block, main - start)

    def _values_of(self, row: Row) -> Row:
        """Those of a row's cells that are in columns of numbers, and are not blank."""
        return [row[j] for j in self._numeric if j < len(row) and not is_blank(row[j])]

    def has_values(self, row: Row) -> bool:
        cells = self._values_of(row)
        return 2 * sum(map(looks_numeric, cells)) >= len(cells) > 0

    def _continues(self, row: Row) -> bool:
        """Labels, units or years under the headings. A unit's row of words such as "n.d." is not one."""
        cells = self._values_of(row)
        if not cells or not all(year_of(cell) or not looks_numeric(cell) for cell in cells):
            return False
        pairs = enumerate(zip(map(text, row), self._main, strict=False))
        keys = [cell for j, (cell, own) in pairs if j not in self._numeric and own and cell not in ("", own)]
        if any(map(year_of, cells)):
            return len(cells) > 1 and not keys
        if len(set(cells)) == len(cells) > 2 and all(text(cell)[:1].isalpha() for cell in cells):
            return True
        return not keys or any(KEY_LABEL.fullmatch(loose(cell)) for cell in keys)

    def _groups(self, row: Row) -> bool:
        """Whether a row above the headings has words or years over the numbers, unlike a title."""
        cells = self._values_of(row)
        return bool(cells) and not any(map(is_value, cells)) and not text(row[0]).endswith(":")

    def _joined(self, block: list[list[str]], main: int) -> tuple[list[str], dict[int, list[str]]]:
        """The main row's headings if they tell the columns apart, or else all rows'. A year goes last."""
        if len(block) == 1:
            return block[0], {}
        numeric = [j for j in self._numeric if j < len(block[0])]
        own = [block[main][j] for j in numeric if any(row[j] for row in block)]
        grouped = any(len({row[j] for j in numeric} - {""}) > 1 for row in block[:main])
        needed = len(set(own) - {""}) < len(own) or (grouped and sum(map(bool, map(year_of, own))) > 1)
        dated = any(sum(bool(year_of(row[j])) for j in numeric) > 1 for row in block[main + 1 :])
        _spread(block, numeric)
        headings, parts = [], {}
        for j, column in enumerate(zip(*block, strict=True)):
            parts[j] = [cell for cell in dict.fromkeys(column) if cell and not year_of(cell)]
            if j not in numeric:
                others = [cell for cell in (column if needed else column[main:]) if len(cell) > 1]
                headings.append(column[main] or next(iter(others), ""))
                continue
            years = [str(year) for cell in column if (year := year_of(cell))][-1:]
            if needed:
                headings.append(" ".join(parts[j] + years))
            else:
                headings.append(" ".join([column[main], *years * (dated and not year_of(column[main]))]))
        return headings, parts

    def _has_same_measures(self, row: Row) -> bool:
        if self._probe is None or self._probe >= len(row) or row[self._probe] != self._own[0][self._probe]:
            return False
        return self._values_of(row) == self._values_of(self._own[0]) and not self.has_values(row)

    def is_repeated(self, row: Row) -> bool:
        """Headings come again on each page, and where files were pasted together."""
        return (row[0] in self._repeats and row in self._own) or self._has_same_measures(row)

    def starts_another(self, row: Row, after_gap: bool) -> bool:
        """Whether these are the headings of a second table, with other keys or other measures."""
        if self._has_same_measures(row):
            return _headed(row) != _headed(self._main)
        if not after_gap or row in self._own:
            return False
        cells = self._values_of(row)
        return len(set(cells)) > max(1, len(self._numeric) // 2) and not any(map(looks_numeric, cells))


def _numeric_columns(body: list[Row]) -> list[int]:
    balance: dict[int, int] = {}
    for row in body:
        cells = {j: looks_numeric(cell) for j, cell in enumerate(row) if cell != "" and not is_blank(cell)}
        if any(cells.values()):
            for j, is_number in cells.items():
                balance[j] = balance.get(j, 0) + (1 if is_number else -1)
    return sorted(j for j, lead in balance.items() if lead > 0)


def _spread(block: list[list[str]], columns: list[int]) -> None:
    """A merged cell is stored in its first column, and holds until a heading starts in its row or above."""
    starts = {j: min((i for i, row in enumerate(block) if row[j]), default=0) for j in columns}
    for left, j in pairwise(columns):
        for row in block[: starts[j]]:
            row[j] = row[left]


def _end(rows: list[Row], header: _Header) -> int:
    """After the last numbers, a gap ends the table, and so do lines of mere words."""
    end = len(rows)
    last = next((i for i in reversed(range(header.stop, end)) if header.has_values(rows[i])), end)
    end = next((i for i in range(last, end) if _is_empty(rows[i])), end)
    while end > header.stop and _is_footer(rows[end - 1]):
        end -= 1
    return end


def _is_footer(row: Row) -> bool:
    filled = _filled(row)
    wordy = len(filled) <= 1 or (len(filled) == 2 and text(filled[0]).endswith(":"))
    return wordy and not any(countries.identify(cell) for cell in filled[:1])
