"""The sheets of an Excel or OpenDocument workbook as rows, within limits on memory."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from lacsh.errors import InputError, listing, unknown
from lacsh.sources.cells import Cells, check_cells, loose
from lacsh.sources.layout import TOP_ROWS, is_value, table_in
from lacsh.sources.rehearsal import rehearsal

SMALL_SHEET = 2_000_000  # cells, up to which it does not matter how many are empty
LOADING_BYTES, LOADING_GROWTH = 250_000_000, 32  # the memory for any workbook, and more for each of its bytes
STRAY_ADVICE = (
    "Delete the stray cells beyond the table (Ctrl+End goes to the last), or copy the table to a new file."
)


class Workbook:
    def __init__(self, name: str, size: int, book: Any, fits: Callable[[int | None], bool]) -> None:
        self._name, self._size, self._book, self._fits = name, size, book, fits
        self.sheets: list[str] = book.sheet_names

    def table(self, sheet: str | None) -> Cells:
        """The named sheet, or else the first that holds a table of numbers."""
        names = self.sheets
        if sheet is not None and not (names := [name for name in names if loose(name) == loose(sheet)]):
            raise unknown(f"sheet of {self._name}:", sheet, self.sheets)
        for name in names:
            source = self._name if len(self.sheets) == 1 else f"{self._name}, sheet {name!r}"
            rows = self._rows(name, source)
            numeric = sum(any(map(is_value, row[1:])) for row in rows[:TOP_ROWS])
            if numeric >= 3 or len(names) == 1:
                return table_in(source, rows, range(1, len(rows) + 1))
        raise InputError(f"No sheet of {self._name} holds a table of numbers. Name one of {listing(names)}.")

    def _rows(self, sheet: str, source: str) -> list[list[Any]]:
        if not self._fits(self.sheets.index(sheet)):
            raise _too_large(source, self._size)
        loaded = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
        rows, columns = (0, 0) if loaded.end is None else (loaded.end[0] + 1, loaded.end[1] + 1)
        # Empty cells take memory too. With more cells than the workbook has bytes, nearly all are empty.
        if rows * columns > max(SMALL_SHEET, self._size):
            raise InputError(
                f"{source} reaches row {rows:,} and column {columns:,}, but is nearly all empty, and the "
                f"limit for such a sheet is {SMALL_SHEET:,} cells. {STRAY_ADVICE}"
            )
        check_cells(source, rows * columns)
        return loaded.to_python(skip_empty_area=False)


def _most_bytes(size: int) -> int:
    return LOADING_BYTES + LOADING_GROWTH * size


def _too_large(source: str, size: int) -> InputError:
    return InputError(
        f"{source} takes too much memory for its size, and the limit is {_most_bytes(size) / 1e6:,.0f} MB. "
        f"{STRAY_ADVICE}"
    )


@contextmanager
def open_workbook(path: Path, name: str, size: int) -> Iterator[Workbook]:
    """`size` is its bytes once unpacked."""
    from python_calamine import CalamineWorkbook

    with ExitStack() as stack:
        fits = stack.enter_context(rehearsal(path, _most_bytes(size)))
        if not fits(None):  # opening an .xls or .ods file loads all its sheets
            raise _too_large(name, size)
        yield Workbook(name, size, stack.enter_context(CalamineWorkbook.from_path(path)), fits)
