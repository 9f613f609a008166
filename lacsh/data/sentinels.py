"""Numbers that stand for "unknown", such as Polity's -66 and the US Census's -666666666."""

import re

import numpy as np

USUAL = (-66.0, -77.0, -88.0, -99.0, -999.0, -9999.0)
MACHINE_LIMITS = (2.0**15 - 1, 2.0**15, 2.0**16 - 1, 2.0**31 - 1, 2.0**31)
FILL_VALUE = 1e20  # and beyond, as in gridded data
ONE_DIGIT = re.compile(r"-([1-9])\1{2,}|-?9{3,}[78]?|([1-9])\2{4,}")
MOST_KINDS = 8  # of codes at either end of one variable
FAR, VERY_FAR = 3, 20  # times the range of the other values


def written(value: float) -> str:
    """A value as the user would declare it: in full, unless single precision has blurred it."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < FILL_VALUE else f"{value:.7g}"


def _is_patterned(value: float) -> bool:
    if abs(value) >= FILL_VALUE or abs(value) in MACHINE_LIMITS:
        return True
    # A float32 holds -99.9 as -99.9000015.
    digits = f"{value:.0f}" if value.is_integer() else f"{value:.6g}".replace(".", "")
    return abs(value) > 9 and bool(ONE_DIGIT.fullmatch(digits))


def _usual_codes(values: np.ndarray) -> np.ndarray:
    """Where a column holds one of the usual codes, far below its other values."""
    coded = np.isin(values, USUAL)
    rest = values[~coded & ~np.isnan(values)]
    if not coded.any() or not len(rest):
        return np.zeros(len(values), bool)
    return coded & ((rest.min() >= 0) | (rest.min() - values > np.ptp(rest) / 2))


@np.errstate(over="ignore")  # a code may be the largest float
def suspected_codes(values: np.ndarray) -> np.ndarray:
    """Where a column holds a code of any size: a made-up number far from the rest, or a wild negative one."""
    usual = _usual_codes(values)
    distinct = np.unique(values[~usual & ~np.isnan(values)])
    ends = np.union1d(distinct[:MOST_KINDS], distinct[-MOST_KINDS:])
    patterned = [value for value in ends.tolist() if _is_patterned(value)]
    negative = distinct[distinct < 0]
    wild = negative[negative == negative.round()] if len(negative) <= MOST_KINDS else negative[:0]
    rest = np.setdiff1d(distinct, [*patterned, *wild], assume_unique=True)
    if len(rest) < 3:
        return usual
    spread = rest[-1] - rest[0]
    codes = [x for x in patterned if max(rest[0] - x, x - rest[-1]) > FAR * spread or x <= -99 < 0 <= rest[0]]
    codes += [x for x in wild if rest[0] >= 0 and -x > VERY_FAR * rest[-1]]
    return usual | np.isin(values, codes)
