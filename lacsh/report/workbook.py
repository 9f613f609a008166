"""Tables as an Excel workbook that is formatted for reading. Text is only ever written as text."""

from __future__ import annotations

import io
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from lacsh import disk

HEADING_ROW = 3
LONGEST_TEXT = 32_000  # characters of a cell
NARROWEST, WIDEST, PROSE = 10, 42, 110  # characters of a column
LOOKS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14, "font_color": "#0b4f71"},
    "note": {"font_color": "#59626d"},
    "heading": {
        "bold": True,
        "font_color": "white",
        "bg_color": "#0b4f71",
        "text_wrap": True,
        "valign": "top",
    },
}


@dataclass(frozen=True)
class Sheet:
    """`formats` has Excel's number format by heading. Other columns get one that suits their values."""

    name: str
    title: str
    note: str
    table: pd.DataFrame
    formats: dict[str, str] = field(default_factory=dict)
    frozen: int = 1  # columns that stay in view


def workbook_bytes(sheets: Sequence[Sheet], title: str, author: str, created: datetime) -> bytes:
    """The same tables always give the same bytes. Rows pass through scratch files, to bound the memory."""
    buffer = io.BytesIO()
    with disk.reporting(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(buffer, {"constant_memory": True, "tmpdir": scratch})
        book.set_properties({"title": _line(title), "author": _line(author), "created": created})
        for sheet in sheets:
            _write(book, sheet)
        try:
            book.close()
        except FileCreateError as failure:
            raise failure.args[0] from None
    return buffer.getvalue()


def _write(book: Any, sheet: Sheet) -> None:
    page, writers, columns = book.add_worksheet(sheet.name), [], []
    page.write_string(0, 0, _text(sheet.title), book.add_format(LOOKS["title"]))
    page.write_string(1, 0, _text(sheet.note), book.add_format(LOOKS["note"]))
    lines = 1
    for j, (name, values) in enumerate(sheet.table.items()):
        heading, numeric = _text(name), values.dtype.kind in "fiu"
        look: dict[str, Any] = {"valign": "top"}
        if numeric:
            numbers = values.to_numpy(float)
            cells = np.where(np.isfinite(numbers), numbers.astype(object), None).tolist()  # type: ignore[call-overload]
            look["num_format"] = sheet.formats.get(heading) or _number_format(numbers[np.isfinite(numbers)])
            longest = len(f"{np.abs(numbers[np.isfinite(numbers)]).max(initial=0):,.2f}")
        else:
            cells = [None if pd.isna(cell) else _text(cell) or None for cell in values.tolist()]
            longest = max((len(cell) for cell in cells if cell), default=0)
            look["text_wrap"] = longest > WIDEST
        width = max(min(longest + 2, PROSE if longest > 2 * PROSE else WIDEST), min(len(heading), 13) + 3)
        width = max(width, NARROWEST)
        lines = max(lines, math.ceil(1.15 * len(heading) / (width - 2)))
        page.set_column(j, j, width, book.add_format(look))
        page.write_string(HEADING_ROW, j, heading, book.add_format(LOOKS["heading"]))
        writers.append(page.write_number if numeric else page.write_string)
        columns.append(cells)
    page.set_row(HEADING_ROW, 15 * min(lines, 6) + 3)
    for i, row in enumerate(zip(*columns, strict=True), HEADING_ROW + 1):
        for j, cell in enumerate(row):
            if cell is not None:
                writers[j](i, j, cell)
    page.freeze_panes(HEADING_ROW + 1, sheet.frozen)
    if len(sheet.table):
        page.autofilter(HEADING_ROW, 0, HEADING_ROW + len(sheet.table), len(columns) - 1)
    page.hide_gridlines(2)
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.repeat_rows(HEADING_ROW)


def _number_format(numbers: np.ndarray) -> str:
    """About three digits of a typical value."""
    if not (numbers % 1).any():
        return "#,##0"
    typical = np.median(np.abs(numbers[numbers != 0]))
    if typical < 1e-6:
        return "0.00E+00"
    return f"#,##0.{'0' * max(0, 2 - math.floor(math.log10(typical)))}".rstrip(".")


def _text(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    text = str(cell)[:LONGEST_TEXT].encode(errors="replace").decode()
    return f"{text} " if text.startswith("<r>") else text  # which the library would take for its own markup


def _line(text: str) -> str:
    return "".join(filter(str.isprintable, text))
