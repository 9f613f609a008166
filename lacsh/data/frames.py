"""Turn whatever table the user gave into labelled float64, or say which cell is at fault."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data.sentinels import suspected_codes, written
from lacsh.errors import InputError, listing

BLANKS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "<na>", "null", "none", "#n/a", "#na"}
) | frozenset({".", "..", "...", "\u2026", "-", "--", "\u2013", "\u2014", ":"})


def plain_label(label: object) -> Hashable:
    """Labels are text or whole numbers, which any file format keeps exactly."""
    if isinstance(label, Integral) or (isinstance(label, float) and label.is_integer()):
        return int(label)
    return str(label)


def unit_index(labels: pd.Index, what: str) -> pd.Index:
    if isinstance(labels, pd.MultiIndex):
        raise InputError(f"{what} must have one row per unit. For a panel of years, use lacsh.prepare.")
    if labels.hasnans:
        raise InputError(
            f"Row {labels.isna().argmax() + 1} of {what} has no label. If it is Namibia's code NA, "
            "read the file with keep_default_na=False."
        )
    if labels.inferred_type in ("string", "integer"):
        return labels.rename("unit")
    return pd.Index([plain_label(label) for label in labels], name="unit")


def as_frame(table: Any, what: str, units: pd.Index | None = None) -> pd.DataFrame:
    """`table` as a DataFrame. Arrays carry no labels, so they are taken in the order of `units`."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame(what if table.name is None else table.name)
    if isinstance(table, dict):
        scalars = all(np.ndim(value) == 0 and not isinstance(value, dict) for value in table.values())
        return pd.Series(table).to_frame(what) if scalars else pd.DataFrame(table)
    if np.ndim(table) not in (1, 2):
        raise InputError(f"{what} must be a pandas table with one row per unit, not {type(table).__name__}.")
    if units is not None and len(table) != len(units):
        raise InputError(f"{what} has {len(table)} rows and no labels, but there are {len(units)} units.")
    frame = pd.DataFrame(table, index=units)
    names = [what] if np.ndim(table) == 1 else [f"{what}_{j + 1}" for j in range(frame.shape[1])]
    return frame.set_axis(names, axis=1)


def numeric(table: Any, what: str, units: pd.Index | None = None) -> pd.DataFrame:
    """A finite float64 copy of `table` with NaN for blanks, text column names and one row per label."""
    frame = as_frame(table, what, units)
    index = unit_index(frame.index, what)
    columns = pd.Index([str(name) for name in frame.columns], dtype=object)
    if columns.has_duplicates:
        raise InputError(f"{what} has two columns named {columns[columns.duplicated()][0]!r}.")
    if all(dtype.kind in "fiub" for dtype in frame.dtypes):
        values = np.array(frame.to_numpy(float, na_value=np.nan), order="C")
    else:
        values = np.column_stack([_numbers(frame.iloc[:, j], what) for j in range(frame.shape[1])])
    clean = pd.DataFrame(values, index, columns, copy=False)
    if np.isinf(values).any():
        raise InputError(f"{what} must be finite, but {cells(clean, np.isinf(values))}.")
    return without_repeats(clean, what)


def _numbers(column: pd.Series, what: str) -> np.ndarray:
    values = np.full(len(column), np.nan)
    for i, (unit, cell) in enumerate(column.items()):
        if cell is pd.NaT or str(cell).strip().casefold() in BLANKS:
            continue
        try:
            values[i] = float(cell)
        except (TypeError, ValueError):
            unlabelled = isinstance(column.index, pd.RangeIndex) and column.is_unique and i == 0
            hint = f" If it names the units, use set_index({column.name!r})." if unlabelled else ""
            raise InputError(
                f"Column {column.name!r} of {what} must hold numbers, but has {cell!r} for {unit}.{hint}"
            ) from None
    return values


def without_repeats(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Drop rows that repeat a unit with the same values, and refuse those with others."""
    if frame.index.is_unique:
        return frame
    first = frame[~frame.index.duplicated()]
    expected = first.loc[frame.index]
    differs = ~((frame == expected) | (frame.isna() & expected.isna())).all(axis=1)
    if differs.any():
        raise InputError(f"{what} has differing rows for {listing(frame.index[differs].unique())}.")
    return first


def join(frame: pd.DataFrame, units: pd.Index, what: str) -> pd.DataFrame:
    """`frame` in the order of `units`. It may lack units or have more, but both at once is a misspelling."""
    if frame.index.equals(units):
        return frame
    if all(index.equals(pd.RangeIndex(len(index))) for index in (frame.index, units)):
        raise InputError(
            f"{what} has {len(frame)} rows and the metrics {len(units)}, and both are only numbered from 0, "
            "so nothing says which rows go together. Index both by the units' names."
        )
    lacking, extra = units.difference(frame.index, sort=False), frame.index.difference(units, sort=False)
    if len(lacking) and len(extra):
        raise InputError(
            f"The labels of {what} differ from those of the metrics: it lacks {listing(lacking)}, and has "
            f"{listing(extra)} besides. Spell them alike, and give NaN where a value is unknown."
        )
    return frame.reindex(units)


def rows(frame: pd.DataFrame, units: pd.Index) -> pd.DataFrame:
    """Those of `units`, which are some of its own in their order. With all of them, nothing is copied."""
    return frame if len(frame) == len(units) else frame.loc[units]


def cells(frame: pd.DataFrame, where: np.ndarray) -> str:
    """Name the chosen cells of the first column that has any: "'gni' is 0 for BDI, -1 for CAF"."""
    j = int(where.any(axis=0).argmax())
    found = frame.iloc[where[:, j], j]
    return f"{frame.columns[j]!r} is " + listing(f"{written(x)} for {unit}" for unit, x in found.items())


def without_codes(frame: pd.DataFrame, declared: dict[str, list[float]]) -> pd.DataFrame:
    """Blank the declared missing-value codes, and refuse what looks like an undeclared one."""
    values = frame.where(np.broadcast_to(frame.dtypes == np.float64, frame.shape)).to_numpy(float)  # no text
    for j, name in enumerate(frame.columns):
        if declared.get(name):
            frame = frame.assign(
                **{name: np.where(np.isin(values[:, j], declared[name]), np.nan, values[:, j])}
            )
        elif name not in declared and (coded := suspected_codes(values[:, j])).any():
            raise InputError(
                f"{cells(frame[[name]], coded[:, None])}, which looks like a code for a missing value. "
                f"Declare it in missing_codes, or give missing_codes={{{name!r}: []}} if it is a true value."
            )
    return frame


def chosen_labels(given: Any) -> list[Any]:
    """One label, several, or those that a Series marks True."""
    if isinstance(given, pd.Series) and given.dtype.kind == "b":
        return given.index[given].tolist()
    labels = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if any(isinstance(label, bool | np.bool_) for label in labels):  # or they would pass for units 0 and 1
        raise InputError("True and False choose nothing without labels. Give names, or a labelled Series.")
    return labels


def names(given: Any) -> list[str]:
    return [str(name) for name in chosen_labels(given)]
