"""A table's headings and cells, without its title and footer. Nothing here knows what they mean."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lacsh.errors import InputError

MAX_CELLS = 50_000_000
CODED = re.compile(r"([\w.\-]{1,40}): ?(.+)")
SAMPLE = 200  # cells, from which the kind of a column is judged


@dataclass(frozen=True)
class Cells:
    source: str  # how messages name the file and sheet
    headings: list[str]
    values: np.ndarray  # of objects, a row for each line of data
    lines: np.ndarray  # each row's number as an editor or a spreadsheet shows it
    usual_decimal: str | None = "."
    encoding: str | None = None  # of a text file
    parts: Mapping[int, Sequence[str]] = field(default_factory=dict)  # of headings that span several rows
    below: Mapping[int, Sequence[object]] = field(default_factory=dict)  # by line, the rows of a second table
    codes: Mapping[int, np.ndarray] = field(default_factory=dict)  # the numbers behind a column of labels
    across: bool = False  # whether the rows here are the file's columns

    def place(self, row: int) -> str:
        return f"{'column' if self.across else 'row'} {self.lines[row]}"


def text(cell: object) -> str:
    """A cell as a label, without stray spaces and invisible characters."""
    if not isinstance(cell, str):
        if cell is None or cell is pd.NA or cell != cell:
            return ""
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if not cell.isascii() or "\0" in cell:
        cell = unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", cell))
    return " ".join(cell.split())


def loose(name: object) -> str:
    """Names match whatever their letter case, and with spaces for underscores."""
    if not (isinstance(name, str) and name.isascii() and "\0" not in name):
        name = unicodedata.normalize("NFKC", text(name))
    return " ".join(name.casefold().replace("_", " ").split())


def halves(label: str) -> tuple[str, str]:
    """The code and the words of "AT: Austria", as SDMX exports write them. Any other label is both."""
    match = CODED.fullmatch(label)
    return (match[1], match[2]) if match else (label, label)


def check_cells(source: str, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{source} has about {count:,} cells, and the limit is {MAX_CELLS:,}.")


def frame_cells(source: str, frame: pd.DataFrame) -> Cells:
    """A DataFrame's index counts as columns, unless it only numbers the rows."""
    if any(frame.index.names) or frame.index.inferred_type != "integer":
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{source} has no rows of data.")
    check_cells(source, frame.size)
    headings = [" ".join(map(text, name)) if isinstance(name, tuple) else name for name in frame.columns]
    return Cells(source, list(map(text, headings)), frame.to_numpy(object), np.arange(len(frame)) + 1)
