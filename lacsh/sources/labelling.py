"""Each row's unit, and the rows that are no unit."""

from collections.abc import Sequence

import numpy as np

from lacsh.data import countries
from lacsh.data.inputs import check_size
from lacsh.errors import InputError, listing
from lacsh.sources.cells import text
from lacsh.sources.identities import Identities
from lacsh.sources.keys import Key
from lacsh.sources.numbers import looks_numeric
from lacsh.sources.totals import is_total


def row_units(key: Key, identities: Identities, axes: Sequence[int], with_parent: bool) -> np.ndarray:
    """For each row its unit, or None. Whatever has numbers in the columns `axes` is a unit."""
    cells, within = key.cells, key.within if with_parent and not identities.are_countries else []
    groups = key.groups([key.code, key.name, *within])
    first_rows = np.unique(groups, return_index=True)[1]
    check_size(len(first_rows), 0)

    def labels(j: int | None) -> list[str]:
        rows, distinct = key.texts(j)
        return np.array(distinct, object)[rows[first_rows]].tolist()

    codes, names, parents = labels(key.code), labels(key.name), labels(None)
    if within:
        parents = [", ".join(filter(None, parts)) for parts in zip(*map(labels, within), strict=True)]
    wider: set[str] = set()
    if identities.are_countries:
        codes = [key.numbered.get(code or name, code) for code, name in zip(codes, names, strict=True)]
        names = ["" if name in key.numbered else name for name in names]
        wider = countries.wider_areas({*codes, *names})
        settled = countries.by_elimination({*codes, *names})
        codes = [
            code if countries.identify(code) else settled.get(name or code, code)
            for code, name in zip(codes, names, strict=True)
        ]
    described = names if identities.are_countries else labels(key.describing)
    units: list[str | None] = []
    for row, code, name, parent, words in zip(first_rows, codes, names, parents, described, strict=True):
        unit = None
        if not (code or name):
            _list_unlabelled(key, np.flatnonzero(groups == len(units)), identities)
        elif ((name or code) in wider or (not name and is_total(words))) and not identities.alias(code, name):
            identities.set_aside(code, words)
        else:
            placed = bool(axes) and all(looks_numeric(cells.values[row, j]) for j in axes)
            code = f"{code}, {parent}" if code and parent and key.compound and not is_total(code) else code
            unit = identities.resolve(code, name, cells.source, placed, parent)
        units.append(unit)
    if not any(units):
        kind = (
            "country, like the other files' units"
            if identities.are_countries and not key.countries
            else "unit"
        )
        raise InputError(
            f"No row of {cells.source} is a known {kind}; it has {listing(filter(None, names + codes))}."
        )
    for line, below in cells.below.items():
        found = (text(below[j]) for j in (key.code, key.name) if j is not None and j < len(below))
        label = next(filter(None, found), "")
        if not label or identities.known(label, cells.source):
            label = f"{label or cells.source}, row {line}"
        identities.left_out[label] = ("aggregate", f"it is in a second table of {cells.source}")
    return np.array(units, object)[groups]


def _list_unlabelled(key: Key, rows: np.ndarray, identities: Identities) -> None:
    for row in rows:
        if any(map(looks_numeric, key.cells.values[row])):
            place = f"{key.cells.source}, {key.cells.place(row)}"
            identities.left_out[place] = ("unmatched", "it has numbers but names no unit")
