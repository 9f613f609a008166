"""Countries by code or name: exact matches only, with their capitals, groups and borders."""

import csv
import difflib
import gzip
import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import pandas as pd

from lacsh.errors import InputError

FILES = files("lacsh.data") / "files"
INCOME_YEAR = 2025  # of the World Bank's income groups in countries.csv
AGGREGATE = "it is a group of countries"
SPELLINGS = {"the": "", "of": "", "and": "", "saint": "st", "republic": "rep", "democratic": "dem"}
# Over half of these are also the two-letter codes of countries.
US_STATES = (
    "AL AK AZ AR CA CO CT DC DE FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC "
    "ND OH OK OR PA PR RI SC SD TN TX UT VT VA WA WV WI WY"
)
MOST_LABELS = 2_000  # more distinct labels than these cannot be mostly countries
# Groups whose labels vary with the release: ZZK.WORLD, EU27_2020, "Euro area - 20 countries".
GROUPS = re.compile(
    r"ZZ[A-Z]\.\w+|(EU|EA|EEA)-?\d\d(_\d{4})?|(European Union|Euro area|European Economic Area|OECD)\W.*"
    r"|.*\W(total|average)\)?",
    re.IGNORECASE,
)
# A country's name that stands for a wider area in a list that also has one of these.
WIDER = {
    "China": ("China, mainland",),
    "Micronesia": (
        "Micronesia (Fed. States of)",
        "Micronesia (Federated States of)",
        "Melanesia",
        "Polynesia",
    ),
}


@lru_cache(maxsize=1 << 16)
def name_key(label: str) -> str:
    """A name without its case, accents, punctuation, small words and word order."""
    text = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", re.sub(r"['\u2019`]|(?<=\b\w)\.", "", text).casefold())
    if len(words) > 1:  # alone, "and" is Andorra
        words = [SPELLINGS.get(word, word) for word in words]
    return " ".join(sorted(word for word in words if word))


@cache
def table() -> pd.DataFrame:
    """By ISO3 code: name, iso2, capital, latitude, longitude, region and income_group."""
    with (FILES / "countries.csv").open("rb") as file:
        return pd.read_csv(file, index_col="iso3", keep_default_na=False, na_values=[""])


@cache
def _meanings() -> dict[str, tuple[str, ...]]:
    """The countries that each name or code can mean. None at all marks an aggregate."""
    with (FILES / "names.csv").open(encoding="utf-8") as file:
        return {name_key(row["name"]): tuple(row["iso3"].split()) for row in csv.DictReader(file)}


@cache
def spellings() -> dict[str, list[str]]:
    """By ISO3 code, every name and code that can mean the country."""
    found: dict[str, list[str]] = {}
    with (FILES / "names.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            for code in row["iso3"].split():
                found.setdefault(code, []).append(row["name"])
    return found


def _meaning(label: object) -> tuple[str, ...] | None:
    return _meanings().get(name_key(label)) if isinstance(label, str) else None


def candidates(label: object) -> tuple[str, ...]:
    """The ISO3 codes of the countries that this code or name can mean."""
    return _meaning(label) or ()


def identify(label: object) -> str | None:
    """The ISO3 code of the one country with this code or name."""
    meaning = _meaning(label)
    return meaning[0] if meaning and len(meaning) == 1 else None


def is_code(label: object) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]{2,3}|OWID_\w+", str(label).strip(), re.IGNORECASE))


def is_aggregate(label: object) -> bool:
    """Whether this is one of the publishers' regions, income groups or totals."""
    return _meaning(label) == () or bool(GROUPS.fullmatch(str(label).strip()))


def wider_areas(labels: Collection[str]) -> set[str]:
    """Those of one table's labels that look like countries, but there mean more."""
    keys = {name_key(label) for label in labels}
    wider = {name_key(name) for name, signs in WIDER.items() if keys & set(map(name_key, signs))}
    return {label for label in labels if name_key(label) in wider}


def by_elimination(labels: Collection[str]) -> dict[str, str]:
    """The country that an ambiguous name must mean, since its table has a row for each of the others."""
    taken = set(map(identify, labels))
    left = {label: set(candidates(label)) - taken for label in labels if len(candidates(label)) > 1}
    return {label: codes.pop() for label, codes in left.items() if len(codes) == 1}


@cache
def numbered() -> dict[str, dict[int, str]]:
    """By scheme ("m49", which is ISO's too, "imf" or "fao"), each number's ISO3 code or group."""
    schemes: dict[str, dict[int, str]] = {}
    with (FILES / "numbers.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            schemes.setdefault(row["scheme"], {})[int(row["number"])] = row["place"]
    return schemes


def refuse_ambiguous(label: object) -> None:
    if len(meaning := candidates(label)) > 1:
        options = " or ".join(f"{table().at[code, 'name']!s} ({code})" for code in meaning)
        raise InputError(f"{label!r} is ambiguous: it could be {options}. Use the code or the full name.")


def why_unmatched(label: object) -> str:
    """A near match is suggested and never used: "Niger" is near "Nigeria"."""
    near = difflib.get_close_matches(name_key(str(label)), _meanings(), n=1, cutoff=0.8)
    code = identify(near[0]) if near and not is_code(label) else None
    return "it is not a known country" + (f" (is it {table().at[code, 'name']!s}, {code}?)" if code else "")


def are_countries(labels: Collection[object]) -> bool:
    """Whether these are mostly countries. States and provinces share two-letter codes with them."""
    if len(labels) > MOST_LABELS or not any(isinstance(label, str) for label in labels):
        return False
    texts = [str(label).strip() for label in labels if not is_aggregate(label)]
    short = all(len(text) <= 2 for text in texts)
    if short and {text.upper() for text in texts} <= set(US_STATES.split()):
        return False
    return sum(bool(_meaning(text)) for text in texts) > (0.85 if short else 0.5) * len(texts)


def capitals(codes: Sequence[str | None]) -> pd.DataFrame:
    """The latitude and longitude of each country's capital, or NaN."""
    return table()[["latitude", "longitude"]].reindex(pd.Index(codes, dtype=object))


@cache
def borders() -> dict[str, list[np.ndarray]]:
    """By ISO3 code, the outer rings of a country as (points, 2) arrays of longitude and latitude.

    The scale is 1:110 million, so small states have none: draw them as dots at their capitals.
    """
    shapes = json.loads(gzip.decompress((FILES / "borders.json.gz").read_bytes()))
    return {code: [np.array(ring) for ring in rings] for code, rings in shapes.items()}
