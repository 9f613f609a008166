"""Numbers as publishers and spreadsheets spell them. What could mean two things is refused."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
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


class BadCell(Exception):
    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2013", "-")
    return cell.strip()


def _read(cell: str, decimal: str) -> float | None:
    if (match := PATTERNS[decimal].fullmatch(cell)) is None:
        return None
    digits = re.sub(rf"[^\d+\-{decimal}]", "", match[1]).replace(",", ".")
    return float(f"{digits}e{int(match[2] or 0) + POWERS[match[3]]}")  # so that 12.3k is exactly 12300


def looks_numeric(cell: object) -> bool:
    if isinstance(cell, str):
        cell = _tidy(cell)
        return bool(PATTERNS["."].fullmatch(cell) or PATTERNS[","].fullmatch(cell))
    return isinstance(cell, Real | Decimal | np.bool_) and cell == cell


def is_blank(cell: object) -> bool:
    return _tidy(cell).casefold() in BLANKS if isinstance(cell, str) else bool(pd.isna(cell))  # type: ignore[call-overload]


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """The marks that some cell can only be read with: 12.5 and 1,234,567 need a point, but 1.234 does not."""
    marks = set()
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            cell = _tidy(cell)
            fitting = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(cell)]
            if len(fitting) == 1:
                marks.add(fitting[0])
    return marks


def parse(
    cells: np.ndarray,
    missing: Collection[object],
    decimal: str | None,
    file_decimal: Callable[[str], str | None],
) -> np.ndarray:
    """One variable's cells as floats, with NaN for blanks and for the `missing` codes.

    Without `decimal`, the cells settle the decimal mark among themselves. If all of them read both ways,
    `file_decimal` is asked about the first that then has two values.
    """
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    codes = {_tidy(code).casefold() for code in missing if isinstance(code, str)}
    readings = np.full((len(distinct), 2), np.nan)  # with a decimal point, and with a decimal comma
    texts: dict[int, str] = {}

    def refuse(k: int, problem: str) -> BadCell:
        return BadCell(int(np.argmax(positions == k)), f"{str(distinct[k])!r} {problem}")

    for k, cell in enumerate(distinct):
        if is_blank(cell) or (isinstance(cell, str) and _tidy(cell).casefold() in codes):
            continue
        if isinstance(cell, str):
            texts[k] = _tidy(cell)
            readings[k] = _read(texts[k], "."), _read(texts[k], ",")
        elif looks_numeric(cell):
            readings[k] = float(cell)
        if not np.isfinite(readings[k]).any():
            raise refuse(k, "is not a finite number. Correct it, or list it under `missing`")
    percent = {cell.endswith("%"): k for k, cell in texts.items()}
    if True in percent and (False in percent or np.isfinite(readings).any(axis=1).sum() > len(texts)):
        raise refuse(percent[True], "is a percentage, but other cells are plain numbers. Write them alike")

    unreadable = np.isnan(readings) & ~np.isnan(readings[:, ::-1])
    if decimal is None and unreadable.any():
        decimal = "." if unreadable[:, 1].sum() >= unreadable[:, 0].sum() else ","
    two_ways = np.flatnonzero(np.abs(readings[:, 0] - readings[:, 1]) > 0)
    if decimal is None and len(two_ways) and (decimal := file_decimal(texts[two_ways[0]])) is None:
        first, second = readings[two_ways[0]]
        raise refuse(
            two_ways[0], f'could be {first:g} or {second:g}. Give decimal = "." or "," under [files]'
        )
    side = int(decimal == ",")
    for k in np.flatnonzero(unreadable[:, side]):
        raise refuse(k, f"does not have the decimal mark {decimal!r} of the other cells")
    values = readings[positions, side]
    values[np.isin(values, [float(code) for code in missing if isinstance(code, Real)])] = np.nan
    return values
