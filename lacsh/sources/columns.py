"""What each column of a table holds, and which columns tell its rows apart."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.errors import unknown
from lacsh.sources.cells import SAMPLE, Cells, halves, loose, text
from lacsh.sources.dates import TIME_WORD, grouped_year_of, span_of, year_of
from lacsh.sources.numbers import is_blank, looks_numeric


def words(heading: str) -> str:
    """ "SurveyYear" is "survey year", and "Area-Code (M49)" is "area code m49"."""
    return " ".join(re.findall(r"[^\W_]+|%", loose(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))))


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """Where `wanted` is among `names`: exactly, or loosely, or as half of "Name [code]" or "code: Name"."""
    exact, key = text(wanted), loose(wanted)
    return (
        [j for j, name in enumerate(names) if name == exact]
        or [j for j, name in enumerate(names) if loose(name) == key]
        or [
            j
            for j, name in enumerate(names)
            if "[" in name and key in loose(name).removesuffix("]").split(" [")
        ]
        or [j for j, name in enumerate(names) if ":" in name and key in map(loose, halves(name))]
    )


class Columns:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self._texts: dict[int, tuple[np.ndarray, list[str]]] = {}
        self._counts: dict[frozenset[int | None], int] = {}
        self._spelt_out: dict[int, int] = {}
        self._samples: dict[int, list[object]] = {}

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

    def label(self, row: int, j: int | None) -> str:
        return "" if j is None else text(self.cells.values[row, j])

    def groups(self, columns: Iterable[int | None]) -> np.ndarray:
        """For each row, a number that it shares with the rows that agree in these columns."""
        groups = self.texts(None)[0]
        for j in columns:
            if j is not None:
                rows, labels = self.texts(j)
                groups = pd.factorize(groups * len(labels) + rows)[0]
        return groups

    def count(self, *columns: int | None) -> int:
        """How many distinct rows these columns have."""
        if (key := frozenset(columns) - {None}) not in self._counts:
            self._counts[key] = int(self.groups(key).max()) + 1
        return self._counts[key]

    def pairs(self, j: int, k: int) -> list[tuple[str, str]]:
        """The distinct pairs of labels in two columns."""
        first_rows = np.unique(self.groups([j, k]), return_index=True)[1]
        return [(self.label(row, j), self.label(row, k)) for row in first_rows]

    def follows(self, j: int, k: int | None) -> bool:
        """Whether rows that agree in column `k` agree in `j`."""
        return self.count(j, k) == self.count(k)

    def spelt_out(self, j: int) -> int:
        """The column with the words for this one's codes: a neighbour with the same word in its heading."""
        if j not in self._spelt_out:
            headings = self.cells.headings
            subject = set(words(headings[j]).split()) - {"code", "id", "label", "name"}
            near = (k for k in (j + 1, j - 1, j + 2) if 0 <= k < len(headings))
            twins = (k for k in near if subject & set(words(headings[k]).split()) and self.is_text(k))
            twin = next((k for k in twins if self.count(k) > 1 and self.follows(k, j)), j)
            self._spelt_out[j] = max(j, twin, key=lambda k: max(map(len, self.texts(k)[1])))
        return self._spelt_out[j]

    def sample(self, j: int) -> list[object]:
        """Some distinct cells from all over a column, without blanks."""
        if j not in self._samples:
            column = self.cells.values[:, j]
            distinct = pd.unique(column[:: len(column) // (10 * SAMPLE) + 1])
            if len(distinct) < SAMPLE:  # a stride can miss what is rare or regular
                distinct = pd.unique(column)
            self._samples[j] = [x for x in distinct[:: len(distinct) // SAMPLE + 1] if not is_blank(x)]
        return self._samples[j]

    def is_text(self, j: int) -> bool:
        sample = self.sample(j)
        return sum(map(looks_numeric, sample)) * 2 < len(sample)

    def is_whole(self, j: int) -> bool:
        return bool(self.sample(j)) and all(text(cell).isdecimal() for cell in self.sample(j))

    def is_padded(self, j: int) -> bool:
        """Whether numbers have leading zeros, as only codes do."""
        return any(re.fullmatch(r"0\d+", text(cell)) for cell in self.sample(j))

    def holds_years(self, j: int) -> bool:
        column = self.cells.values[:, j]
        sample = [cell for cell in column[:: len(column) // SAMPLE + 1] if not is_blank(cell)]
        year = grouped_year_of if TIME_WORD.search(words(self.cells.headings[j])) else year_of
        return sum(bool(year(cell) or span_of(cell)) for cell in sample) >= max(1, 0.7 * len(sample))

    def holds_countries(self, j: int) -> bool:
        return countries.are_countries([label for label in self.texts(j)[1] if label])
