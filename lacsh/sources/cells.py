"""A file's headings and cells, without its title and footer. Nothing here knows what they mean."""

import csv
import difflib
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.errors import InputError, listing, unknown
from lacsh.sources.numbers import looks_numeric
from lacsh.sources.rehearsal import rehearsal

MAX_MEGABYTES, MAX_CELLS = 500, 50_000_000
SMALL_SHEET = 2_000_000  # cells, up to which it does not matter how many are empty
LOADING_BYTES, LOADING_GROWTH = 250_000_000, 32  # the memory for any workbook, and more for each of its bytes
STRAY_ADVICE = (
    "Delete the stray cells beyond the table (Ctrl+End goes to the last), or copy the table to a new file."
)
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *WORKBOOKS, ".dta", ".parquet")  # of the tables in a folder
# A table has too few words to tell more encodings apart: unrestricted, "Thüringen" is read as Chinese.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
DELIMITERS = "\t;,|"
TOP_ROWS = 100  # the headings are sought among these
KEY_HEADING = re.compile(r"(.* )?(country|entity|economy|iso ?[23]?|code|name|unit|id|region|year)")
DATABANK_FOOTER = "Data from database:"


@dataclass(frozen=True)
class Cells:
    source: str  # how messages name the file and sheet
    headings: list[str]
    values: np.ndarray  # of objects, a row for each line of data
    lines: np.ndarray  # each row's number as an editor or a spreadsheet shows it
    usual_decimal: str | None = "."


def text(cell: object) -> str:
    """A cell as a label, without stray spaces and invisible characters."""
    if not isinstance(cell, str):
        if cell is None or cell is pd.NA or cell != cell:
            return ""
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return " ".join(unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", cell)).split())


def loose(name: object) -> str:
    """Names match whatever their letter case, and with spaces for underscores."""
    return " ".join(unicodedata.normalize("NFKC", text(name)).casefold().replace("_", " ").split())


def check_file(path: Path, megabytes: int = MAX_MEGABYTES) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file is needed.")
    if not path.is_file():
        others = [other.name for other in path.parent.glob("*") if other.is_file()]
        near = difflib.get_close_matches(path.name, others, n=1)
        raise InputError(f"There is no file {path}." + (f" Did you mean {near[0]!r}?" if near else ""))
    if (size := path.stat().st_size) == 0:
        raise InputError(f"{path.name} is empty.")
    if size > megabytes * 1e6:
        raise InputError(f"{path.name} holds {size / 1e6:,.0f} MB, and the limit is {megabytes} MB.")


def _check_cells(source: str, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{source} has about {count:,} cells, and the limit is {MAX_CELLS:,}.")


def _check_extent(source: str, rows: int, columns: int, size: int) -> None:
    """Empty cells take memory too. With more cells than the workbook has bytes, nearly all are empty."""
    if rows * columns > max(SMALL_SHEET, size):
        raise InputError(
            f"{source} reaches row {rows:,} and column {columns:,}, but is nearly all empty, and the limit "
            f"for such a sheet is {SMALL_SHEET:,} cells. {STRAY_ADVICE}"
        )
    _check_cells(source, rows * columns)


def _too_large(source: str, most_bytes: int) -> InputError:
    return InputError(
        f"{source} takes too much memory for its size, and the limit is {most_bytes / 1e6:,.0f} MB. "
        f"{STRAY_ADVICE}"
    )


def read_text(path: Path, encoding: str | None = None) -> str:
    import chardet

    raw = path.read_bytes()
    encoding = encoding or chardet.detect(raw, max_bytes=len(raw), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path.name} is not text. lacsh reads CSV, TSV, Excel, Stata and Parquet files.")
    try:
        return raw.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path.name} cannot be read as {encoding}: {error}. "
            "Save it as UTF-8, or give its encoding under [files]."
        ) from None


def read_cells(path: Path, sheet: str | None = None, encoding: str | None = None) -> Cells:
    check_file(path)
    kind = path.suffix.casefold()
    if kind in (".zip", ".gz"):
        raise InputError(f"{path.name} is an archive. Unpack it first.")
    if sheet is not None and kind not in WORKBOOKS:
        raise InputError(f"{path.name} is not a workbook, so it has no sheet {sheet!r}.")
    if kind not in (*WORKBOOKS, ".dta", ".parquet"):
        return _read_delimited(path.name, read_text(path, encoding))
    try:
        if kind in WORKBOOKS:
            return _read_workbook(path, sheet)
        return frame_cells(path.name, pd.read_stata(path) if kind == ".dta" else _read_parquet(path))
    except InputError:
        raise
    except ImportError:
        raise InputError(f"To read {path.name}, install pyarrow: pip install 'lacsh[parquet]'.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path.name} is damaged, or is not a {kind} file: {error}") from None


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    shape = parquet.read_metadata(path)
    _check_cells(path.name, shape.num_rows * shape.num_columns)
    return pd.read_parquet(path)


def frame_cells(source: str, frame: pd.DataFrame) -> Cells:
    """A DataFrame's index counts as columns, unless it only numbers the rows."""
    if any(frame.index.names) or frame.index.inferred_type != "integer":
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{source} has no rows of data.")
    _check_cells(source, frame.size)
    headings = [" ".join(map(text, name)) if isinstance(name, tuple) else name for name in frame.columns]
    return Cells(source, list(map(text, headings)), frame.to_numpy(object), np.arange(len(frame)) + 1)


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
    if size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path.name} unpacks to {size / 1e6:,.0f} MB, and the limit is {MAX_MEGABYTES} MB.")
    return size


def _read_workbook(path: Path, sheet: str | None) -> Cells:
    """The named sheet, or else the first that holds a table of numbers."""
    from python_calamine import CalamineWorkbook

    size = _unpacked_size(path)
    most_bytes = LOADING_BYTES + LOADING_GROWTH * size
    with ExitStack() as stack:
        fits = stack.enter_context(rehearsal(path, most_bytes))
        if not fits(None):  # opening an .xls or .ods file loads all its sheets
            raise _too_large(path.name, most_bytes)
        book = stack.enter_context(CalamineWorkbook.from_path(path))
        names = book.sheet_names
        if sheet is not None and not (names := [name for name in names if loose(name) == loose(sheet)]):
            raise unknown(f"sheet of {path.name}:", sheet, book.sheet_names)
        for name in names:
            source = path.name if len(book.sheet_names) == 1 else f"{path.name}, sheet {name!r}"
            if not fits(book.sheet_names.index(name)):
                raise _too_large(source, most_bytes)
            loaded = book.get_sheet_by_name(name, load_merged_cells=False)
            if loaded.end is not None:
                _check_extent(source, loaded.end[0] + 1, loaded.end[1] + 1, size)
            rows = loaded.to_python(skip_empty_area=False)
            numeric = sum(any(map(looks_numeric, row[1:])) for row in rows[:TOP_ROWS])
            if numeric >= 3 or len(names) == 1:
                return _trimmed(source, rows, list(range(1, len(rows) + 1)), None)
    raise InputError(f"No sheet of {path.name} holds a table of numbers. Name one of {listing(names)}.")


def _read_delimited(source: str, content: str) -> Cells:
    content = re.sub(r'" +(?=[,;\t\r\n])', '"', content.replace("\0", ""))
    top = list(islice(_lines(content), TOP_ROWS))
    rows, lines = [], [0]
    try:
        delimiter = max(DELIMITERS, key=lambda candidate: _agreement(top, candidate))
        _check_cells(source, content.count(delimiter))
        reader = csv.reader(_lines(content), delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            if row and row[0].startswith(DATABANK_FOOTER):  # the definitions of the series may follow
                break
            rows.append(row)
            lines.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"{source}, line {lines[-1] + 1}: {error}. Is a quotation mark unmatched?") from None
    return _trimmed(source, rows, [end + 1 for end in lines[:-1]], delimiter)


def _lines(content: str) -> Iterator[str]:
    """One at a time, and cut only at real line ends, unlike `str.splitlines`."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", content))


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many lines this delimiter cuts into the same number of fields."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _filled(row: list[Any]) -> list[Any]:
    return [cell for cell in row if cell != "" and not (isinstance(cell, str) and cell.isspace())]


def _header_row(source: str, rows: list[list[Any]]) -> int:
    """The first nearly full row above the numbers that has a heading such as "Country", or else the first."""
    top = rows[:TOP_ROWS]
    fills = [len(_filled(row)) for row in top]
    if max(fills, default=0) < 2:
        raise InputError(f"{source} holds no table: it needs a column of units and a column of values.")
    # The corner above the units is often blank.
    spans = [fill + (fill > 0 and text(row[0]) == "") for fill, row in zip(fills, top, strict=True)]
    full = [i for i, span in enumerate(spans) if span >= max(2, 0.7 * max(fills))]
    for i in full:
        if any(looks_numeric(cell) and not re.fullmatch(r"[12]\d{3}", text(cell)) for cell in top[i]):
            break
        if any(KEY_HEADING.fullmatch(loose(cell)) for cell in top[i]):
            return i
    return full[0]


def _is_footer(row: list[Any]) -> bool:
    filled = _filled(row)
    wordy = len(filled) <= 1 or (len(filled) == 2 and text(filled[0]).endswith(":"))
    return wordy and not any(countries.identify(cell) for cell in filled[:1])


def _trimmed(source: str, rows: list[list[Any]], lines: list[int], delimiter: str | None) -> Cells:
    start = _header_row(source, rows)
    header = rows[start]
    width = max(j for j, cell in enumerate(header) if text(cell)) + 1
    end = len(rows)
    while end > start + 1 and _is_footer(rows[end - 1]):
        end -= 1
    kept = []
    for i in range(start + 1, end):
        row = rows[i]
        if row == header or not any(cell != "" and text(cell) for cell in row):
            continue
        if len(row) < width and len(_filled(row)) == 1:  # a subheading
            continue
        if len(row) < width or (delimiter and _filled(row[width:])):
            raise InputError(
                f"{source}, line {lines[i]} has {len(row)} fields, but there are {width} headings on line "
                f"{lines[start]}. Look for a missing separator, or for one in a name that needs quotes."
            )
        kept.append(i)
    if not kept:
        raise InputError(f"{source} has headings, but no rows of data.")
    values = np.empty((len(kept), width), object)
    for k, i in enumerate(kept):
        values[k] = rows[i][:width]
    decimal = None if delimiter == ";" else "."  # semicolons are the mark of a decimal-comma spreadsheet
    return Cells(source, [text(cell) for cell in header[:width]], values, np.array(lines)[kept], decimal)
