"""Years as cells and headings spell them."""

import re

from lacsh.sources.cells import loose
from lacsh.sources.choices import YEARS

YEAR_HEADINGS = ("year", "yr", "time", "time period", "period", "date", "jahr", "année", "año", "ano")
TIME_WORD = re.compile(rf"\b({'|'.join(YEAR_HEADINGS)})\b|(year|jahr|period)\b")  # among a heading's words
YEAR_CELL = re.compile(r"(?:yr)?(\d{4})(?:[.,]0+| \[yr\d{4}\]|-(?:01-01|12-31)(?:[ t]00:00:00)?)?", re.I)
SPAN_CELL = re.compile(r"(\d{4}) ?(?:[-/\u2013]|to) ?(\d{4}|\d{2})")
DATED_HEADING = re.compile(r"(|.*?[^\d _.(-]|.*?\d(?=[ _]))[ _.(-]*(\d{4})\)?")
LONGEST_HEADING = 1_000  # beyond which it is prose, and searching it for a year would be slow


def year_of(cell: object) -> int | None:
    match = YEAR_CELL.fullmatch(loose(cell))
    return int(match[1]) if match and int(match[1]) in YEARS else None


def grouped_year_of(cell: object) -> int | None:
    """Also "2,019", as a spreadsheet may format it. Only a column's heading shows that this is a year."""
    return year_of(re.sub(r"^([12])[,. '](\d{3})$", r"\1\2", loose(cell)))


def span_of(cell: object) -> range | None:
    """The years of "2014-2016" or "2015/16"."""
    if not (match := SPAN_CELL.fullmatch(loose(cell))):
        return None
    first, last = int(match[1]), int(match[2])
    if last < 100:
        last = first + (last - first) % 100
    return range(first, last + 1) if first in YEARS and last in YEARS and 0 < last - first <= 30 else None


def split_heading(heading: str) -> tuple[str, int | None]:
    """ "hdi_2016" is ("hdi", 2016), and "2016 [YR2016]" or R's "X2016" is ("", 2016)."""
    if (year := year_of(re.sub("^[XxYy]_?(?=[0-9])", "", heading))) is not None:
        return "", year
    match = DATED_HEADING.fullmatch(heading) if len(heading) < LONGEST_HEADING else None
    return (match[1], int(match[2])) if match and int(match[2]) in YEARS else (heading, None)
