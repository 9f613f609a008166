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


# What may stand beside a number. Words and other letters are refused, since "3 m" or "3 bn" is not 3.
_FLAGS = r"(?!bn\b)[bcdefinprsuz]{1,4}"
_MARKS = r"[*\u2020\u2021]+|[(\[](?:(?![mk]\W|bn)[a-z]{1,2}|[\d ,.\-]+)[)\]]|(?:\u00b1|\+/-) ?[\d.,]+%?"
ANNOTATED = re.compile(rf"([<>]=?|[\u2264\u2265~])? ?(.*?[\d%kKMB])([+-]| {_FLAGS}| ?(?:{_MARKS}))?")
ANNOTATED_BLANK = re.compile(rf"(?::|\.\.\.?) ?(?:[a-z@]{{1,4}}|{_MARKS})|[(\[][a-z][)\]]|\*+")
SUPERSCRIPTS = re.compile(
    "(?<=\\d) ?([\u00aa\u00b2\u00b3\u00b9\u02b0-\u02e4\u1d43-\u1dbb\u2070-\u207f]{1,2})$"
)
ENOUGH_EVIDENCE = 3  # distinct cells that show the decimal mark
LONGEST = 100  # characters in a number with its annotation
PLAIN_BLANKS = [*BLANKS, *map(str.upper, BLANKS)]
NOT_PLAIN = re.compile(r"[^0-9.\neE+\-]")
ONLY_A_POINT = re.compile(r"\.(?![0-9]{3}\n)|\n0\.")  # a point that cannot separate thousands


class BadCell(Exception):
    """All the cells that have one `fault`. `position` and `problem` are the first one's."""

    def __init__(self, cells: np.ndarray, positions: np.ndarray, fault: str) -> None:
        self.positions, self.fault = positions, fault
        self.position, self.problem = int(positions[0]), f"{str(cells[positions[0]])!r} {fault}"


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = SUPERSCRIPTS.sub(r"[\1]", cell.strip())  # or a footnote's mark would become a digit
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2013", "-")
    return cell.strip()


def _read(cell: str, decimal: str) -> float:
    if (match := PATTERNS[decimal].fullmatch(cell)) is None:
        return math.nan
    digits = re.sub(rf"[^\d+\-{decimal}]", "", match[1]).replace(",", ".")
    return float(f"{digits}e{int(match[2] or 0) + POWERS[match[3]]}")  # so that 12.3k is exactly 12300


def _is_number(cell: str) -> bool:
    return bool(PATTERNS["."].fullmatch(cell) or PATTERNS[","].fullmatch(cell))


def _split(cell: str) -> tuple[str, str]:
    """A tidy cell's number, and what its annotation says."""
    match = None if len(cell) > LONGEST or UNAMBIGUOUS.fullmatch(cell) else ANNOTATED.fullmatch(cell)
    if match is None or not (match[1] or match[3]) or not _is_number(match[2]):
        return cell, ""
    before, after = match[1] or "", (match[3] or "").strip()
    if before.strip("~") or after in ("+", "-"):
        return match[2], f"taken at its bound, {cell},"
    is_interval = sum(map(str.isdigit, after)) > 1
    return match[2], "taken without its interval" if is_interval else f"flagged {before}{after}"


def looks_numeric(cell: object) -> bool:
    if isinstance(cell, str):
        return _is_number(_split(_tidy(cell))[0])
    return isinstance(cell, Real | Decimal | np.bool_) and cell == cell


def is_blank(cell: object) -> bool:
    if not isinstance(cell, str):
        return bool(pd.isna(cell))
    cell = _tidy(cell).casefold()
    return cell in BLANKS or bool(ANNOTATED_BLANK.fullmatch(cell))


def _readings(cell: str) -> tuple[float, float]:
    """A cell's value with a decimal point and with a decimal comma, or NaN where it has none."""
    if plain := UNAMBIGUOUS.fullmatch(cell):  # nearly every cell of a large file
        value = float(cell)
        return value, math.nan if plain[1] else value
    return _read(cell, "."), _read(cell, ",")


def _plain(cells: np.ndarray) -> np.ndarray | None:
    """The values of a column that is all plain numbers and blanks, as nearly every large one is."""
    values = np.full(len(cells), np.nan)
    known = pd.notna(cells) & ~pd.Index(cells, dtype=object).isin(PLAIN_BLANKS)
    cells = cells[known]
    kind = pd.api.types.infer_dtype(cells)
    if kind == "string":
        joined = "\n".join(["", *cells.tolist(), ""])
        if NOT_PLAIN.search(joined) or ("." in joined and not ONLY_A_POINT.search(joined)):
            return None
    elif kind not in ("floating", "integer", "mixed-integer-float"):
        return None
    try:
        values[known] = cells.astype(float)
    except (ValueError, OverflowError):
        return None
    return None if np.isinf(values).any() else values


class NumberReader:
    """Reads the numbers of one file. `decimal` is the user's word on its mark, and `usual` its format's."""

    def __init__(self, cells: np.ndarray, decimal: str | None, usual: str | None) -> None:
        self._cells, self._decimal, self._usual = cells, decimal, usual

    @cached_property
    def _evidence(self) -> Counter[str]:
        """How many of the file's distinct cells read with one mark only, as 12.5 does and 1.234 does not."""
        marks: Counter[str] = Counter()
        for cell in pd.unique(self._cells.ravel()):
            own = "." * cell.count(".") + "," * cell.count(",") if isinstance(cell, str) else ""
            if own and marks[own] < ENOUGH_EVIDENCE:  # a lone mark can speak only for itself
                number = _split(_tidy(cell))[0]
                fitting = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(number)]
                marks.update(fitting if len(fitting) == 1 else ())
        return marks

    def parse(self, cells: np.ndarray, missing: Collection[object] = ()) -> tuple[np.ndarray, np.ndarray]:
        """One variable's cells as floats, with NaN for blanks and `missing` codes, and their annotations."""
        words = [code for code in missing if isinstance(code, str)]
        values = None if self._decimal == "," or any(map(looks_numeric, words)) else _plain(cells)
        notes = np.full(len(cells), "", object)
        if values is None:
            values, notes = self._spelt(cells, {_tidy(code).casefold() for code in words})
        codes = np.array([code for code in missing if isinstance(code, Real)], float)
        with np.errstate(over="ignore"):  # a column of float32 holds -99.9 as -99.9000015
            values[np.isin(values, [codes, codes.astype(np.float32)])] = np.nan
        return values, notes

    def _spelt(self, cells: np.ndarray, blanks: set[str]) -> tuple[np.ndarray, np.ndarray]:
        positions, distinct = pd.factorize(cells, use_na_sentinel=False)

        def refuse(bad: np.ndarray, fault: str) -> BadCell:
            return BadCell(cells, np.flatnonzero(bad[positions]), fault)

        texts, notes = [""] * len(distinct), np.full(len(distinct), "", object)
        readings, blank = np.full((len(distinct), 2), np.nan), np.zeros(len(distinct), bool)
        for k, cell in enumerate(distinct):
            if is_blank(cell) or (isinstance(cell, str) and _tidy(cell).casefold() in blanks):
                blank[k] = True
            elif isinstance(cell, str):
                texts[k], notes[k] = _split(_tidy(cell))
                readings[k] = _readings(texts[k])
            elif looks_numeric(cell):
                readings[k] = float(cell)
        if (bad := ~blank & ~np.isfinite(readings).any(axis=1)).any():
            # Only a stray word among numbers may be a code for an unknown value.
            wordy = bad & np.array([not any(map(str.isdigit, str(cell))) for cell in distinct])
            if 2 * wordy[positions].sum() > (~blank)[positions].sum() and wordy.sum() > 1:
                raise refuse(bad, "is text, like most of its column, where numbers are needed")
            if not wordy[bad.argmax()]:
                raise refuse(bad & ~wordy, "is not a finite number. Correct it in the file")
            raise refuse(wordy, "is not a finite number. If it means unknown, list it under `missing`")
        percent = np.array([text.endswith("%") for text in texts], bool)
        if percent.any() and not (percent | blank).all():
            if percent.sum() > (plain := ~percent & ~blank).sum():
                raise refuse(plain, "is not a percentage, but other cells are. Write them alike")
            raise refuse(percent, "is a percentage, but other cells are not. Write them alike")

        unreadable = np.isnan(readings) & ~blank[:, None]
        own = MARKS[int(unreadable.sum(axis=0).argmin())] if unreadable.any() else None
        two_ways = np.abs(readings[:, 0] - readings[:, 1]) > 0
        decimal = self._decimal or self._settle(own, [texts[k] for k in np.flatnonzero(two_ways)])
        if decimal is None:
            point, comma = readings[two_ways.argmax()]
            raise refuse(
                two_ways, f'could be {point:g} or {comma:g}. Give decimal = "." or "," under [files]'
            )
        if (bad := unreadable[:, MARKS.index(decimal)]).any():
            raise refuse(bad, f"does not have the decimal mark {decimal!r} of the other cells")
        return readings[positions, MARKS.index(decimal)], notes[positions]

    def _settle(self, own: str | None, two_ways: list[str]) -> str | None:
        """The decimal mark, from the variable's `own` cells and then the file's. None if it is in doubt."""
        if not two_ways:
            return own or "."
        decimal = own or (next(iter(self._evidence), self._usual) if len(self._evidence) < 2 else None)
        if decimal is None or all(decimal in cell for cell in two_ways):
            return decimal
        # Taking a lone mark for a thousands separator multiplies by 1,000, so one stray cell must not decide.
        is_sure = list(self._evidence) == [decimal] and self._evidence[decimal] >= ENOUGH_EVIDENCE
        return decimal if is_sure else None
