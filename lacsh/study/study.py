"""The two ways into preparation: a study file, and DataFrames with the same settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import lacsh
from lacsh.data import Data
from lacsh.errors import InputError, unknown
from lacsh.sampling.settings import Settings, whole_number
from lacsh.study.cells import Cells, frame_cells, read_cells
from lacsh.study.preparation import Preparation
from lacsh.study.spec import Spec

if TYPE_CHECKING:
    from lacsh.results import Fit
    from lacsh.sampling.problem import Problem


@dataclass(frozen=True)
class Study:
    """A validated study file. The paths in it are relative to its folder."""

    spec: Spec
    path: Path

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Study:
        from lacsh.study.validation import read_spec

        return cls(read_spec(Path(path)), Path(path))

    def data(self) -> Data:
        """Read the study's files and prepare them."""
        return Preparation(self.spec, self._read).data()

    def _read(self, file: str, sheet: str | None, encoding: str | None) -> Cells:
        return read_cells(self.path.parent / Path(file.replace("\\", "/")).expanduser(), sheet, encoding)

    def arguments(self) -> dict[str, Any]:
        """The study's model and sampler settings, as arguments of `lacsh.fit`."""
        model, sampler = self.spec.model, asdict(self.spec.sampler)
        if model.anchor is None and not any(
            self.spec.variables[name].direction for name in self.spec.named("metric")
        ):
            raise InputError(
                'Nothing says which way is up. Give the metrics direction = "higher" or "lower", or name a '
                'unit that is clearly low with anchor = "..." under [model].'
            )
        sampler["sampler"] = sampler.pop("name")
        arguments = {"model": model.model(), "anchor": model.anchor, "priors": model.priors, **sampler}
        return {key: value for key, value in arguments.items() if value is not None} | {"source": self.path}

    def problem(self, data: Data) -> Problem:
        """Put the settings to the tests that a fit starts with, without sampling."""
        from lacsh.sampling.goal import Goal, number_above
        from lacsh.sampling.problem import Problem

        given = self.arguments()
        settings, goal = (
            {f.name: given[f.name] for f in fields(kind) if f.name in given} for kind in (Settings, Goal)
        )
        Goal(**{"draws": 1} | goal)
        whole_number("jobs", given.get("jobs", 1), 1)
        number_above("time_limit", given.get("time_limit"), 0)
        return Problem.build(
            data, given.get("anchor"), given["model"], given.get("priors"), Settings(**settings)
        )

    def fit(self, **overrides: Any) -> Fit:
        """Prepare and fit. Any argument of `lacsh.fit` overrides the study's own."""
        return lacsh.fit(self.data(), **self.arguments() | overrides)


def prepare(
    tables: pd.DataFrame | Mapping[str, pd.DataFrame], variables: Mapping[str, Any], **sections: Any
) -> Data:
    """Prepare a DataFrame as a study file prepares a file, in any of the same layouts.

    `variables` and the other sections (`years`, `units`, `corrections`, `files`) are dicts with a study
    file's keys. Several DataFrames are given as a dict, whose keys serve as their file names; the first
    is the default.
    """
    from lacsh.study.validation import validated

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
