"""From a file's bytes to its tables. The bytes decide the format, whatever the file is called."""

import csv
import difflib
import gc
import gzip
import io
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

import pandas as pd

from lacsh.errors import InputError, listing, unknown
from lacsh.sources.cells import Cells, check_cells, frame_cells, loose
from lacsh.sources.layout import TOP_ROWS, table_in
from lacsh.sources.numbers import looks_numeric
from lacsh.sources.workbooks import open_workbook

MAX_MEGABYTES, MAX_MEMBERS = 500, 1_000
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".dta", ".parquet", ".zip", ".gz")
SIGNATURES = {
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    ".xls": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1\x15",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01",
}
ZIPPED_WORKBOOKS = {"xl/workbook.bin": ".xlsb", "[Content_Types].xml": ".xlsx", "content.xml": ".ods"}
NOTES = re.compile(r"(^|[\W_])(metadata|readme)([\W_]|$)", re.IGNORECASE)
# A table has too few words to tell more encodings apart: unrestricted, "Thüringen" is read as Chinese.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
DELIMITERS = "\t;,|"


@dataclass(frozen=True)
class Tables:
    """An open file. `read` takes one of the `sheets`, or None for the likeliest."""

    sheets: Sequence[str]
    read: Callable[[str | None], Cells]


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


def is_table(name: str) -> bool:
    """Whether a file in a folder or an archive is worth opening. Hidden and lock files are not."""
    path = PurePosixPath(name)
    suffix = PurePosixPath(name.casefold().removesuffix(".gz")).suffix or path.suffix.casefold()
    return suffix in SUFFIXES and not path.name.startswith((".", "~"))


def decoded(raw: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and its encoding."""
    import chardet

    encoding = encoding or chardet.detect(raw, max_bytes=len(raw), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text. lacsh reads CSV, TSV, Excel, Stata and Parquet files.")
    try:
        return raw.decode(encoding), encoding
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{name} cannot be read as {encoding}: {error}. "
            "Save it as UTF-8, or give its encoding under [files]."
        ) from None


def read_cells(path: Path, sheet: str | None = None, encoding: str | None = None) -> Cells:
    with open_tables(path, encoding) as tables:
        return tables.read(sheet)


@contextmanager
def open_tables(path: Path, encoding: str | None = None) -> Iterator[Tables]:
    check_file(path)
    with ExitStack() as stack:
        opener = _Opener(stack, encoding)
        with _as_damage(path.name):
            tables = opener.open(path, path.name)

        def read(sheet: str | None) -> Cells:
            with _as_damage(path.name):
                return tables.read(sheet)

        yield Tables(tables.sheets, read)


@contextmanager
def _as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except ImportError:
        raise InputError(f"To read {name}, install pyarrow: pip install 'lacsh[parquet]'.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{name} is damaged, or was not downloaded whole: {error}") from None


class _Opener:
    def __init__(self, stack: ExitStack, encoding: str | None) -> None:
        self._stack, self._encoding = stack, encoding

    def open(self, path: Path, name: str, packed: bool = False) -> Tables:
        with path.open("rb") as file:
            head = file.read(16)
        kind = next((kind for kind, signature in SIGNATURES.items() if re.match(signature, head)), "text")
        size = path.stat().st_size
        if kind == "zip":
            archive = self._stack.enter_context(zipfile.ZipFile(path))
            if parts := [part for part in ZIPPED_WORKBOOKS if part in archive.namelist()]:
                kind, size = ZIPPED_WORKBOOKS[parts[0]], sum(part.file_size for part in archive.infolist())
        _check_unpacked(name, size)
        if kind.startswith("."):
            if path.suffix != kind:  # calamine goes by the suffix
                path = shutil.copyfile(path, self._scratch(kind))
            book = self._stack.enter_context(open_workbook(path, name, size))
            return Tables(book.sheets, book.table)
        if packed and kind in ("zip", "gzip"):
            raise InputError(f"{name} is an archive within an archive. Unpack the outer one.")
        if kind == "zip":
            return self._members(archive, name)
        if kind == "gzip":
            return self._unpacked(gzip.open(path), name)  # type: ignore[arg-type]

        def read(sheet: str | None) -> Cells:
            if sheet is not None:
                raise InputError(f"{name} is not a workbook, so it has no sheet {sheet!r}.")
            if kind == "text":
                return _read_text(path, name, self._encoding)
            return _read_stata(path, name) if kind == "Stata" else _read_parquet(path, name)

        return Tables([], read)

    def _scratch(self, suffix: str) -> Path:
        return Path(self._stack.enter_context(TemporaryDirectory())) / f"table{suffix}"

    def _unpacked(self, stream: IO[bytes], name: str) -> Tables:
        """Through a temporary file, so that no more than the limit is ever unpacked, and none in memory."""
        path = self._scratch("")
        with stream, path.open("wb") as file:
            while chunk := stream.read(1 << 20):
                file.write(chunk)
                _check_unpacked(name, file.tell())
        return self.open(path, name, packed=True)

    def _members(self, archive: zipfile.ZipFile, name: str) -> Tables:
        """The tables in a zip serve as its sheets. Notes and small lists of codes come with many."""
        sizes = {part.filename: part.file_size for part in archive.infolist() if not part.is_dir()}
        if len(sizes) > MAX_MEMBERS:
            raise InputError(f"{name} holds {len(sizes):,} files, and the limit is {MAX_MEMBERS:,}.")
        tables = [member for member in sizes if is_table(member)] or list(sizes)
        tables = [member for member in tables if not NOTES.search(member)] or tables
        if not tables:
            raise InputError(f"{name} is an empty archive.")
        largest = max(sizes[member] for member in tables)
        main = [member for member in tables if 10 * sizes[member] >= largest]

        def opened(member: str) -> Tables:
            _check_unpacked(name, sizes[member])
            return self._unpacked(archive.open(member), f"{name}, file {member!r}")

        if len(sizes) == 1:
            return opened(main[0])

        def read(sheet: str | None) -> Cells:
            named = [member for member in sizes if loose(sheet) in map(loose, (member, Path(member).name))]
            if named:
                return opened(named[0]).read(None)
            if len(main) == 1 and ((inner := opened(main[0])).sheets or sheet is None):
                return inner.read(sheet)
            if sheet is not None:
                raise unknown(f"file in {name}:", sheet, sizes)
            raise InputError(f'{name} holds {listing(main)}. Choose one with sheet = "{main[0]}".')

        return Tables(tables, read)


def _check_unpacked(name: str, size: int) -> None:
    if size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{name} unpacks to more than the limit, which is {MAX_MEGABYTES} MB.")


def _read_parquet(path: Path, name: str) -> Cells:
    from pyarrow import parquet

    shape = parquet.read_metadata(path)
    check_cells(name, shape.num_rows * shape.num_columns)
    return frame_cells(name, pd.read_parquet(path))


def _read_stata(path: Path, name: str) -> Cells:
    """A column shows its labels only if every value has one: a score often has labelled ends alone."""
    reader: Any = pd.read_stata(path, convert_categoricals=False, iterator=True, compression=None)
    with reader:  # pandas has no public way to each column's set of labels
        frame, labels, label_sets = reader.read(), reader.value_labels(), reader._lbllist
    codes = {}
    for j, (column, label_set) in enumerate(zip(frame.columns, label_sets, strict=True)):
        shown = frame[column].map(labels.get(label_set, {}))
        if 0 < shown.count() == frame[column].count():
            if not any(map(looks_numeric, shown.unique())):
                codes[j] = frame[column].to_numpy(object)
            frame[column] = shown
    return replace(frame_cells(name, frame), codes=codes)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python would search a large file's rows for cycles again and again, which doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def _read_text(path: Path, name: str, encoding: str | None) -> Cells:
    content, encoding = decoded(path.read_bytes(), name, encoding)
    if content.isascii() and len(content) == path.stat().st_size:
        encoding = "ASCII"
    raw = re.sub(r'" +(?=[,;\t\r\n])', '"', content.replace("\0", "")).encode(errors="replace")
    del content

    def lines() -> IO[str]:  # a StringIO would take four bytes a character
        return io.TextIOWrapper(io.BytesIO(raw), "utf-8", newline="")

    top = list(islice(lines(), TOP_ROWS))
    rows, starts = [], [1]
    try:
        delimiter = max(DELIMITERS, key=lambda candidate: _agreement(top, candidate))
        check_cells(name, max(raw.count(delimiter.encode()), raw.count(b"\n"), raw.count(b"\r")))
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(f"{name}, line {starts[-1]}: {error}. Is a quotation mark unmatched?") from None
    decimal = None if delimiter == ";" else "."  # semicolons are the mark of a decimal-comma spreadsheet
    return replace(table_in(name, rows, starts, delimited=True), usual_decimal=decimal, encoding=encoding)


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many lines this delimiter cuts into the same number of fields."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return max((count for width, count in widths.items() if width > 1), default=0)
