"""Tables as CSV files that a spreadsheet opens safely."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, with its index if that has a name. Numbers keep every digit."""
    flat = pd.DataFrame(table).reset_index(drop=table.index.names == [None], allow_duplicates=True)
    flat.attrs = {}
    for position, dtype in enumerate(flat.dtypes):
        if dtype.kind == "O":
            flat.isetitem(position, flat.iloc[:, position].astype(object).map(_inert))
    flat.to_csv(path, index=False, header=[_inert(str(name)) for name in flat.columns], lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show a formula instead of running it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
