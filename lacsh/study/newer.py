"""A study's metrics from newer files, for an edition that needs nothing else of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from lacsh.data import Data
from lacsh.errors import InputError, unknown
from lacsh.sources.cells import Cells
from lacsh.study.preparation import Preparation
from lacsh.study.reading import read_in
from lacsh.study.spec import Spec, Years


def prepare_newer(spec: Spec, folder: Path, files: Sequence[Path], fitted: Data, year: int | None) -> Data:
    """`files` stand in for the study's own. The data hold `year`, if it is given.

    They are prepared for the fitted year where the files have it, so that a later one may be ragged.
    """
    replaced = _replacements(_metrics_only(spec, fitted, fitted.year), files)

    @cache
    def read(file: str, sheet: str | None, encoding: str | None) -> Cells:
        return read_in(folder, replaced.get(file, file), sheet, encoding)

    def prepared(outcome: int | None) -> Data:
        return Preparation(_metrics_only(spec, fitted, outcome), read).data()

    try:
        data = prepared(fitted.year)
    except InputError:
        if year is not None:
            return prepared(year)
        with suppress(InputError):  # the files may have one year, and so name it themselves
            return prepared(None)
        raise
    return data if year is None or year in data.years else prepared(year)


def _metrics_only(spec: Spec, fitted: Data, outcome: int | None) -> Spec:
    variables = {
        name: replace(variable, lag=None, role="metric" if variable.role == "metric" else "unused")
        for name, variable in spec.variables.items()
    }
    units = replace(spec.units, compare=[], boundaries=None, population=None)
    if units.dose_range:  # which chose the units once and for all
        units = replace(units, dose_range=None, include=fitted.tracked.index.tolist())
    return replace(spec, variables=variables, units=units, years=Years(outcome))


def _replacements(spec: Spec, files: Sequence[Path]) -> dict[str, str]:
    """Each file replaces the study's of the same name, or else its only one."""
    names = list(dict.fromkeys(spec.file_names()))
    if len(files) == 1 and len(only := set(names) - {spec.units.file, spec.units.distances}) == 1:
        return {only.pop(): str(files[0].absolute())}
    by_name = {Path(name.replace("\\", "/")).name: name for name in names}
    for file in files:
        if file.name not in by_name:
            raise unknown("file of the study:", file.name, by_name)
    return {by_name[file.name]: str(file.absolute()) for file in files}
