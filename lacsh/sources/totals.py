"""Rows that sum up other rows, known by their words or by their codes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from lacsh.sources.cells import halves, loose

_TOTAL = "totals?|totale|totaal|subtotal|insgesamt|gesamt|zusammen|ensemble|average"
TOTAL_ROW = re.compile(
    rf"all|sum|mean|overall|(.*\W)?({_TOTAL})\)?|total\W.*|all (area|region|district|count|state|province)\w*"
)
TOTAL_LEVEL = re.compile(
    rf"(\w+ )?(t|tot|totl|btsx|bth|{_TOTAL}|all|overall|both)|(all|both|total) \w+"
    r"|all(age|area)|bothsex"
)
WIDE_KIND = re.compile(r"world|country|nation(al)?|regions?|regional|state|province|(bundes)?land|bund")
CENSUS_PREFIX = re.compile(r"^\d{4}[0-9a-z]{3}us")  # the level of a GEO_ID, before the FIPS code


def is_total(label: str) -> bool:
    return bool(TOTAL_ROW.fullmatch(loose(label)))


def total_level(levels: Iterable[str]) -> str | None:
    """The value of a dimension such as sex that stands for all the others, if just one does."""
    said = {level: loose(halves(level)[1]) for level in levels}
    of_sexes = any(words.startswith("female") for words in said.values())
    found = [
        x for x, words in said.items() if TOTAL_LEVEL.fullmatch(words) or (of_sexes and words == "persons")
    ]
    return found[0] if len(found) == 1 else None


def wide_kinds(counts: Mapping[str, int]) -> set[str]:
    """Of the kinds of place in a table, each with its number of units, those that contain the commonest."""
    most = max(counts.values(), default=0)
    return {kind for kind, count in counts.items() if WIDE_KIND.fullmatch(loose(kind)) and 3 * count <= most}


def larger_areas(units: Collection[str], names: Mapping[str, str]) -> set[str]:
    """The units whose codes show that they contain other units."""
    codes = {CENSUS_PREFIX.sub("", unit.casefold()): unit for unit in sorted(units) if unit.isalnum()}
    if len(codes) < 0.9 * len(units):
        return set()
    found = _by_prefix(codes) or _by_zeros(codes, {code for code, unit in codes.items() if unit in names})
    return {codes[parent] for parent in found}


def _by_prefix(codes: Collection[str]) -> dict[str, list[str]]:
    """As AT holds AT1, and AT1 holds AT11. D1 and D10 are only numbered so."""
    lengths = sorted({len(code) for code in codes})
    children, nested = defaultdict(list), set()
    for code in codes:
        for length in lengths[: lengths.index(len(code))]:
            if code[:length] in codes:
                children[code[:length]].append(code)
                nested.add(code)
    shortest = sum(len(code) == lengths[0] for code in codes)
    counting = [
        parent for parent, inside in children.items() if f"{parent}0" in codes and _follows(parent, inside)
    ]
    if len(nested) < 0.9 * (len(codes) - shortest) or len(counting) > 0.3 * len(children):
        return {}
    is_level = 2 * sum(len(parent) == lengths[0] for parent in children) > shortest
    return children if is_level and len(nested) > len(children) else {}


def _follows(parent: str, inside: list[str]) -> bool:
    """Whether more than one code adds a single digit."""
    return parent[-1:].isdecimal() and sum(len(code) == len(parent) + 1 for code in inside) > 1


def _by_zeros(codes: Collection[str], named: Collection[str]) -> dict[str, list[str]]:
    """As 01000 holds 01001 and 01003. Where 1000, 1001 and 1002 all have names, they are only numbered so."""
    if not all(code.isascii() and code.isdecimal() and len(code) < 12 for code in codes):
        return {}
    numbers = {int(code): code for code in codes}
    children = defaultdict(list)
    for number, code in numbers.items():
        if number % 1000 and (parent := numbers.get(number - number % 1000)):
            children[parent].append(code)
    inside = [int(code) for group in children.values() for code in group]
    if not inside or len(inside) < 0.9 * (len(numbers.keys() - {0}) - len(children)):
        return {}
    unnamed = bool(named) and not any(parent in named for parent in children)
    spaced = 2 * sum(number - 1 in numbers for number in inside) < len(inside) + len(children)
    if not (unnamed or (spaced and 1 < len(children) < len(inside) / 3)):
        return {}
    return children | ({numbers[0]: list(children)} if 0 in numbers else {})
