"""Numbers as publishers and spreadsheets spell them. What could mean two things is refused."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from lacsh.data.frames import BLANKS

POWERS = {"": 0, "%": 0, "\u03bc": -6, "k": 3, "K": 3, "M": 6, "B": 9, "TR": 12}  # Gapminder's suffixes


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"([+-]?(?:{digits}))(?:[eE]([+-]?\d{{1,4}}))? ?({'|'.join(POWERS)})")


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
MARKS = tuple(PATTERNS)
UNAMBIGUOUS = re.compile(r"-?[0-9]+(\.(?:[0-9]{1,2}|[0-9]{4,}))?")


class BadCell(Exception):
    """All the cells that have one `fault`. `position` and `problem` are the first one's."""

    def __init__(self, cells: np.ndarray, positions: np.ndarray, fault: str) -> None:
        self.positions, self.fault = positions, fault
        self.position, self.problem = int(positions[0]), f"{str(cells[positions[0]])!r} {fault}"


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2013", "-")
    return cell.strip()


def _read(cell: str, decimal: str) -> float:
    if (match := PATTERNS[decimal].fullmatch(cell)) is None:
        return math.nan
    digits = re.sub(rf"[^\d+\-{decimal}]", "", match[1]).replace(",", ".")
    return float(f"{digits}e{int(match[2] or 0) + POWERS[match[3]]}")  # so that 12.3k is exactly 12300


def looks_numeric(cell: object) -> bool:
    if isinstance(cell, str):
        cell = _tidy(cell)
        return bool(PATTERNS["."].fullmatch(cell) or PATTERNS[","].fullmatch(cell))
    return isinstance(cell, Real | Decimal | np.bool_) and cell == cell


def is_blank(cell: object) -> bool:
    return _tidy(cell).casefold() in BLANKS if isinstance(cell, str) else bool(pd.isna(cell))


def _readings(cell: str) -> tuple[float, float]:
    """A cell's value with a decimal point and with a decimal comma, or NaN where it has none."""
    if plain := UNAMBIGUOUS.fullmatch(cell):  # nearly every cell of a large file
        value = float(cell)
        return value, math.nan if plain[1] else value
    return _read(cell, "."), _read(cell, ",")


class NumberReader:
    """Reads the numbers of one file. `decimal` is the user's word on its mark, and `usual` its format's."""

    def __init__(self, cells: np.ndarray, decimal: str | None, usual: str | None) -> None:
        self._cells, self._decimal, self._usual = cells, decimal, usual

    @cached_property
    def _evidence(self) -> Counter[str]:
        """How many of the file's distinct cells read with one mark only, as 12.5 does and 1.234 does not."""
        marks: Counter[str] = Counter()
        for cell in pd.unique(self._cells.ravel()):
            if isinstance(cell, str) and ("." in cell or "," in cell):
                fitting = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(_tidy(cell))]
                marks.update(fitting if len(fitting) == 1 else ())
        return marks

    def parse(self, cells: np.ndarray, missing: Collection[object] = ()) -> np.ndarray:
        """One variable's cells as floats, with NaN for blanks and for the `missing` codes."""
        positions, distinct = pd.factorize(cells, use_na_sentinel=False)

        def refuse(bad: np.ndarray, fault: str) -> BadCell:
            return BadCell(cells, np.flatnonzero(bad[positions]), fault)

        blanks = BLANKS | {_tidy(code).casefold() for code in missing if isinstance(code, str)}
        texts = [_tidy(cell) if isinstance(cell, str) else None for cell in distinct]
        pairs = (
            _readings(text) if text is not None else (float(cell) if looks_numeric(cell) else math.nan,) * 2
            for text, cell in zip(texts, distinct, strict=True)
        )
        readings = np.fromiter(pairs, (float, 2), len(distinct))
        blank = pd.isna(distinct) | np.array(
            [text is not None and text.casefold() in blanks for text in texts], bool
        )
        readings[blank] = np.nan
        if (bad := ~blank & ~np.isfinite(readings).any(axis=1)).any():
            raise refuse(bad, "is not a finite number. Correct it, or list it under `missing`")
        percent = np.array([bool(text and text.endswith("%")) for text in texts], bool)
        if percent.any() and not (percent | blank).all():
            if percent.sum() > (plain := ~percent & ~blank).sum():
                raise refuse(plain, "is not a percentage, but other cells are. Write them alike")
            raise refuse(percent, "is a percentage, but other cells are not. Write them alike")

        unreadable = np.isnan(readings) & ~blank[:, None]
        own = MARKS[int(unreadable.sum(axis=0).argmin())] if unreadable.any() else None
        two_ways = np.abs(readings[:, 0] - readings[:, 1]) > 0
        decimal = self._decimal or self._settle(own, [str(texts[k]) for k in np.flatnonzero(two_ways)])
        if decimal is None:
            point, comma = readings[two_ways.argmax()]
            raise refuse(
                two_ways, f'could be {point:g} or {comma:g}. Give decimal = "." or "," under [files]'
            )
        if (bad := unreadable[:, MARKS.index(decimal)]).any():
            raise refuse(bad, f"does not have the decimal mark {decimal!r} of the other cells")
        values = readings[positions, MARKS.index(decimal)]
        values[np.isin(values, [float(code) for code in missing if isinstance(code, Real)])] = np.nan
        return values

    def _settle(self, own: str | None, two_ways: list[str]) -> str | None:
        """The decimal mark, from the variable's `own` cells and then the file's. None if it is in doubt."""
        if not two_ways:
            return own or "."
        decimal = own or (next(iter(self._evidence), self._usual) if len(self._evidence) < 2 else None)
        if decimal is None or all(decimal in cell for cell in two_ways):
            return decimal
        # Taking a lone mark for a thousands separator multiplies by 1,000, so one stray cell must not decide.
        return decimal if list(self._evidence) == [decimal] and self._evidence[decimal] >= 3 else None
