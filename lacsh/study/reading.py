"""The two ways into preparation: a study's files, and DataFrames with the same settings."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lacsh.data import Data
from lacsh.errors import InputError, unknown
from lacsh.sources.cells import Cells, frame_cells
from lacsh.sources.files import read_cells
from lacsh.study.preparation import Preparation
from lacsh.study.sources import locate
from lacsh.study.spec import Spec


def read_in(folder: Path, file: str, sheet: str | None, encoding: str | None) -> Cells:
    return read_cells(locate(folder, file), sheet, encoding)


def preparation(spec: Spec, folder: Path) -> Preparation:
    return Preparation(spec, partial(read_in, folder), folder)


def prepare(
    tables: pd.DataFrame | Mapping[str, pd.DataFrame], variables: Mapping[str, Any], **sections: Any
) -> Data:
    """Prepare a DataFrame as a study file prepares a file, in any of the same layouts.

    Parameters
    ----------
    tables : DataFrame or dict of DataFrame
        The keys of a dict serve as file names, and the first is the default.
    variables : dict
        By name, a dict with the keys of a study file's variable.
    **sections : dict
        `years`, `units`, `corrections` and `files`, with a study file's keys.
    """
    from lacsh.study.schema import validated

    frames = {"the DataFrame": tables} if isinstance(tables, pd.DataFrame) else tables
    if not (
        isinstance(frames, Mapping) and frames and all(isinstance(f, pd.DataFrame) for f in frames.values())
    ):
        raise InputError("prepare takes a DataFrame, or a dict of them. For files, use lacsh.Study.read.")
    return prepare_frames(validated({"file": next(iter(frames)), "variables": variables, **sections}), frames)


def prepare_frames(spec: Spec, frames: Mapping[str, pd.DataFrame]) -> Data:
    def read(file: str, sheet: str | None, encoding: str | None) -> Cells:
        if file not in frames:
            raise unknown("table", file, frames)
        return frame_cells(file, frames[file])

    return Preparation(spec, read).data()
