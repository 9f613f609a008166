"""Indicators from the World Bank's API, through wbgapi. Nothing else in lacsh uses the network."""

import csv
import io
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any

from lacsh.errors import InputError, LacshError

MAX_INDICATORS, MAX_ROWS = 200, 100_000  # an indicator has about 18,000 rows
PAGE_ROWS, TIMEOUT_SECONDS = 10_000, 90  # an uncached reply can take 30 s
PAUSES = (2, 10)  # seconds before each further try: the API has passing 502s
CODE = re.compile(r"\w[\w.\-]{0,99}", re.ASCII)

Row = tuple[str, str, str, str]  # the country's name and code, and the series' name and code


@dataclass(frozen=True)
class Indicator:
    code: str
    name: str
    values: dict[Row, dict[int, float]]

    @property
    def years(self) -> set[int]:
        return {year for by_year in self.values.values() for year in by_year}


def checked_codes(codes: Sequence[str]) -> list[str]:
    """Without repeats. A list that was pasted with its commas or semicolons is taken apart."""
    found = list({code.upper(): code for given in codes for code in re.findall(r"[^\s,;]+", given)}.values())
    if not 0 < len(found) <= MAX_INDICATORS:
        raise InputError(
            f"There are {len(found):,} indicators. Give at least 1; the limit is {MAX_INDICATORS}."
        )
    for code in found:
        if not CODE.fullmatch(code):
            raise InputError(f"{code!r} is not an indicator's code, such as SP.DYN.LE00.IN.")
    return found


def aggregates() -> set[str]:
    """The codes of the regions and income groups, which come unmarked among an indicator's rows."""
    try:
        groups = [row for row in _fetch("country", "the list of countries") if row["region"]["id"] == "NA"]
        return {row[key] for row in groups for key in ("id", "iso2Code")}
    except (KeyError, TypeError):
        raise _unexpected("the list of countries") from None


def indicator(code: str, years: range | None, left_out: set[str]) -> Indicator:
    """One at a time, since one bad code fails a whole request, and the reply does not name it."""
    asked = {"date": f"{years[0]}:{years[-1]}"} if years else {}
    values: dict[Row, dict[int, float]] = {}
    name = code
    try:
        for row in _fetch(f"country/all/indicator/{code}", code, **asked):
            country, name = row["country"], row["indicator"]["value"] or code
            if row["value"] is None or {country["id"], row["countryiso3code"]} & left_out:
                continue
            if not row["date"].isdecimal():
                raise InputError(f"{code} is not yearly: it has a value for {row['date']}.")
            # The API ignores a range that lies wholly outside the series.
            if (years is None or int(row["date"]) in years) and math.isfinite(value := float(row["value"])):
                key = (country["value"], row["countryiso3code"] or country["id"], name, code)
                values.setdefault(key, {})[int(row["date"])] = value
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError):
        raise _unexpected(code) from None
    if not values:
        within = f" in {years[0]}-{years[-1]}" if years else ""
        raise InputError(f"The World Bank has no values of {code} for any country{within}.")
    return Indicator(code, name, values)


def _unexpected(what: str) -> LacshError:
    return LacshError(f"The World Bank's reply for {what} is not in the form that its API documents.")


def _fetch(address: str, what: str, **parameters: str) -> list[Any]:
    try:
        import wbgapi
    except ImportError:
        raise LacshError("To download, install wbgapi: pip install 'lacsh[download]'.") from None

    wbgapi.get_options.setdefault("timeout", TIMEOUT_SECONDS)
    for pause in (0, *PAUSES):
        time.sleep(pause)
        rows: list[Any] = []
        try:
            rows.extend(islice(wbgapi.fetch(address, {"per_page": PAGE_ROWS, **parameters}), MAX_ROWS + 1))
        except TypeError:  # wbgapi loops over the null that stands for no rows
            if rows:
                raise _unexpected(what) from None
        except wbgapi.APIError as error:
            problem = f"{error.code or ''} {error.msg}".strip()
            if isinstance(error, wbgapi.APIResponseError) or (error.code or 0) >= 500 or error.code == 429:
                continue
            raise InputError(f"The World Bank refused {what}: {problem.rstrip('.')}.") from None
        except OSError as error:  # which all the errors of requests are
            problem = type(error).__name__
            continue
        if len(rows) > MAX_ROWS:
            raise InputError(f"{what} has more rows than the limit, which is {MAX_ROWS:,}.")
        return rows
    raise LacshError(
        f"The World Bank did not send {what} in {1 + len(PAUSES)} tries ({problem}). "
        "Check the connection, or try later."
    )


def as_csv(indicators: Sequence[Indicator], today: date) -> bytes:
    """In the layout of the Bank's own downloads, with a byte-order mark for Excel."""
    years = sorted(set().union(*(found.years for found in indicators)))
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(["Source: The World Bank, Indicators API. Its terms of use give each series' licence"])
    writer.writerows([[f"Downloaded: {today}"], []])
    writer.writerow(["Country Name", "Country Code", "Series Name", "Series Code", *years])
    for found in indicators:
        for key, by_year in found.values.items():
            labels = [re.sub(r"^(?=[=+\-@])", "'", str(label)) for label in key]  # never a formula
            writer.writerow([*labels, *(by_year.get(year, "") for year in years)])
    return content.getvalue().encode("utf-8-sig", "replace")
