"""Tables rearranged so that each row is of one unit, and each part of its key has a column."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.data.roster import FEWEST_UNITS
from lacsh.sources.cells import SAMPLE, Cells, halves, text
from lacsh.sources.columns import Columns, words
from lacsh.sources.dates import year_of
from lacsh.sources.keys import COUNTRY_WORD, PLACE_WORD

PACKED = re.compile(r"(\w+(?:,\w+)+|\w+(?=\\))(?:\\\w+)?")  # "freq,sex,geo\time": the last runs across


def arranged(cells: Cells, across: bool | None) -> Cells:
    """`across` is the user's word on whether each unit has a column."""
    cells = _halved(_unpacked(cells))
    return _transposed(cells) if (_runs_across(cells) if across is None else across) else cells


def _unpacked(cells: Cells) -> Cells:
    if not (match := PACKED.fullmatch(cells.headings[0])):
        return cells
    names = match[1].split(",")
    rows, labels = Columns(cells).texts(0)
    parts = [label.split(",") for label in labels]
    if any(len(part) != len(names) or ", " in label for part, label in zip(parts, labels, strict=True)):
        return cells
    shift = len(names) - 1
    return replace(
        cells,
        headings=names + cells.headings[1:],
        values=np.hstack([np.array(parts, object)[rows], cells.values[:, 1:]]),
        parts={j + shift: part for j, part in cells.parts.items()},
        below={},
        codes={j + shift: codes for j, codes in cells.codes.items() if j},
    )


def _halved(cells: Cells) -> Cells:
    """A column of places such as "AT: Austria" keeps the codes, and a new last column has the names."""
    for j, heading in enumerate(cells.headings):
        if not (PLACE_WORD.search(words(heading)) or COUNTRY_WORD.search(words(heading))):
            continue
        if not any(":" in text(cell) for cell in cells.values[:SAMPLE, j]):
            continue
        rows, labels = Columns(cells).texts(j)
        codes, names = np.array([halves(label) for label in labels], object).T
        if len(set(codes)) == len(labels) > 1 and np.mean(codes != names) > 0.8:
            values = np.column_stack([cells.values, names[rows]])
            values[:, j] = codes[rows]
            return replace(cells, headings=[*cells.headings, f"{halves(heading)[0]} name"], values=values)
    return cells


def _runs_across(cells: Cells) -> bool:
    headings = [heading for heading in cells.headings[1:] if heading and not countries.is_aggregate(heading)]
    if len(headings) > countries.MOST_LABELS:
        return False
    known = sum(bool(countries.candidates(heading)) for heading in headings)
    if known < max(FEWEST_UNITS, 0.7 * len(headings)):
        return False
    columns = Columns(cells)
    return not any(columns.holds_countries(j) for j in range(len(cells.headings)) if columns.is_text(j))


def _transposed(cells: Cells) -> Cells:
    """The columns that label the rows become the headings, with any year last."""
    columns = Columns(cells)
    headed = [j for j, heading in enumerate(cells.headings) if heading or j == 0]
    if columns.is_text(headed[-1]) and not columns.is_text(0) and countries.candidates(cells.headings[0]):
        headed.insert(0, headed.pop())
    stub = headed[:1]
    for j in headed[1:-1]:
        if countries.candidates(cells.headings[j]) or not (columns.is_text(j) or columns.holds_years(j)):
            break
        stub.append(j)
    units = headed[len(stub) :]
    parts = [
        sorted(filter(None, map(text, row)), key=lambda x: bool(year_of(x))) for row in cells.values[:, stub]
    ]
    keys = {"name": [cells.headings[j] for j in units]}
    codes = [[part for part in cells.parts.get(j, ()) if part != cells.headings[j]] for j in units]
    if all(len(code) == 1 for code in codes) and pd.Index([code[0] for code in codes]).is_unique:
        keys["code"] = [code[0] for code in codes]
    return Cells(
        cells.source,
        [*keys, *map(" ".join, parts)],
        np.hstack([np.array(list(keys.values()), object).T, cells.values[:, units].T]),
        np.array(units, int) + 1,
        cells.usual_decimal,
        cells.encoding,
        parts={j: [x for x in part if not year_of(x)] for j, part in enumerate(parts, len(keys))},
        across=True,
    )
