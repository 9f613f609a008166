"""The report's files: tables that a spreadsheet opens safely, and the folder that holds them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

PAGE = "report.html"
FORMULA_STARTS = ("=", "+", "-", "@")
_LISTED = re.compile(rb'<a class="file" href="((?:tables|figures)/[a-z0-9_]+\.[a-z]+)"')


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A table in UTF-8, with its index if that has a name. Numbers keep every digit."""
    flat = pd.DataFrame(table).reset_index(drop=table.index.names == [None], allow_duplicates=True)
    for position, dtype in enumerate(flat.dtypes):
        if dtype.kind == "O":
            flat.isetitem(position, flat.iloc[:, position].astype(object).map(_inert).to_numpy())
    header = [_inert(name) for name in flat.columns]
    return flat.to_csv(index=False, header=header, lineterminator="\r\n").encode(errors="replace")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(csv_bytes(table))


def _inert(cell: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show a formula instead of running it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


def listed(folder: Path) -> set[str]:
    """The files that the page in this folder lists, and that are still there."""
    found = _LISTED.findall((folder / PAGE).read_bytes()) if (folder / PAGE).is_file() else []
    return {name for name in map(bytes.decode, found) if (folder / name).is_file()}


def write_folder(folder: Path, files: Mapping[str, bytes], page: str) -> Path:
    """Write the files and then the page. What an earlier page listed, and this one does not, is removed."""
    path, earlier = folder / PAGE, listed(folder)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
    path.write_bytes(page.encode(errors="replace"))
    return path
