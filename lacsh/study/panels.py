"""Each variable by unit and year: drawn from its files or its two parts, corrected and filled."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd

from lacsh.data.frames import cells
from lacsh.data.sentinels import suspected_codes, written
from lacsh.errors import InputError, refuse
from lacsh.sources.choices import YEARS
from lacsh.sources.source import UNDATED, Complain, cell_name
from lacsh.study import periods
from lacsh.study.sources import Address, Sources
from lacsh.study.spec import Spec, Variable


def part(spec: Spec, name: str, whole: Variable) -> Variable:
    """A name in a product, a ratio or a lag is another variable, or else a column of the same file."""
    inherited = Variable("unused", whole.file, whole.sheet, name, where=whole.where, missing=whole.missing)
    return spec.variables.get(name, inherited)


def addresses(spec: Spec, name: str, variable: Variable, within: tuple[str, ...] = ()) -> Iterator[Address]:
    """Every file and sheet that a variable draws on."""
    if name in within:
        raise InputError(f"The variable {name!r} is defined by itself. Give it a name of its own.")
    for other in [*variable.parts, *([variable.lag] if isinstance(variable.lag, str) and not within else [])]:
        yield from addresses(spec, other, part(spec, other, variable), (*within, name))
    if not variable.parts:
        yield from own_addresses(spec, name, variable)


def own_addresses(spec: Spec, name: str, variable: Variable) -> list[Address]:
    """Where a variable that has no parts is, without its lag."""
    files = variable.file or spec.file
    if files is None:
        raise InputError(f"The variable {name!r} names no file. Give it one, or give `file` at the top.")
    return [(file, variable.sheet) for file in ([files] if isinstance(files, str) else files)]


class Panels:
    def __init__(
        self, spec: Spec, sources: Sources, units: pd.Index, notes: list[str], complain: Complain = refuse
    ) -> None:
        self._spec, self._sources, self._units = spec, sources, units
        self._notes, self._complain = notes, complain

    def panel(self, name: str, variable: Variable, window: range = YEARS) -> pd.DataFrame:
        """The chosen units by year, with at least the years of `window` that have a value."""
        reach = YEARS if variable.fill_equal else window
        if variable.parts:
            panel = self._combined(name, variable, reach)
        else:
            panel = self._merged(name, variable, reach)
        panel = self._corrected(panel * variable.multiplier, name)
        if variable.missing is None and not variable.parts:
            panel = self._without_codes(panel, name, variable.multiplier, window)
        if variable.fill_equal:
            panel = periods.fill_equal(panel, window, name, self._notes)
        return panel.dropna(axis=1, how="all")

    def categories(self, name: str, variable: Variable) -> pd.DataFrame | None:
        """A covariate's text by unit and year. None for any other variable, or one that is numbers."""
        if variable.role != "covariate" or variable.parts:
            return None
        tables = (self._sources.tables[address] for address in own_addresses(self._spec, name, variable))
        found = [
            words for table in tables if (words := table.categories(name, variable, self._units)) is not None
        ]
        if found and any(correction.variable == name for correction in self._spec.corrections):
            raise InputError(f"{name!r} is text, and a correction is a number. Correct its file instead.")
        return reduce(pd.DataFrame.combine_first, found) if found else None

    def _without_codes(
        self, panel: pd.DataFrame, name: str, multiplier: float, window: range
    ) -> pd.DataFrame:
        values = np.where(panel.columns.isin([UNDATED, *window]), panel.to_numpy(float) / multiplier, np.nan)
        if (coded := suspected_codes(values.ravel())).any():
            codes = ", ".join(map(written, np.unique(values.ravel()[coded])))
            found = cells(periods.by_cell(panel / multiplier, name), coded[:, None])
            self._complain(
                f"{found}, which looks like a code for a missing value. "
                f"Give the variable missing = [{codes}], or missing = [] if these are true values."
            )
        return panel.mask(coded.reshape(panel.shape))

    def _merged(self, name: str, variable: Variable, window: range) -> pd.DataFrame:
        """Several files may share out a variable's units or years, but must agree where they overlap."""
        found: list[tuple[str, pd.DataFrame]] = []
        disputed = []
        for address in own_addresses(self._spec, name, variable):
            table = self._sources.tables[address]
            panel = table.panel(name, variable, window, self._complain, self._units, self._notes)
            panel = panel.reindex(self._units)
            for source, earlier in found:
                if (UNDATED in panel) != (UNDATED in earlier) and panel.size and earlier.size:
                    raise InputError(f"{name!r} has years in only one of {source} and {table.source}.")
                one, other = earlier.align(panel, join="inner")
                for i, j in np.argwhere(((one - other).abs() > 1e-9 * one.abs()).to_numpy()):
                    disputed.append((one.index[i], one.columns[j]))
                    self._complain(
                        f"{source} and {table.source} disagree on {name!r} for "
                        f"{cell_name(one.index[i], one.columns[j])}: {one.to_numpy()[i, j]:.10g} and "
                        f"{other.to_numpy()[i, j]:.10g}. Use one release of it."
                    )
            found.append((table.source, panel))
        merged = reduce(pd.DataFrame.combine_first, (panel for _, panel in found))
        for cell in disputed:
            merged.at[cell] = np.nan
        return merged

    def _combined(self, name: str, variable: Variable, window: range) -> pd.DataFrame:
        first, second = (
            self.panel(other, part(self._spec, other, variable), window) for other in variable.parts
        )
        # A cross-section, such as an area, holds in every year.
        if UNDATED in first:
            first = first[[UNDATED] * second.shape[1]].set_axis(second.columns, axis=1)
        elif UNDATED in second:
            second = second[[UNDATED] * first.shape[1]].set_axis(first.columns, axis=1)
        if variable.product:
            return first * second
        if (zero := second.to_numpy() == 0).any():
            zeros = cells(periods.by_cell(second, variable.parts[1]), zero.reshape(-1, 1))
            self._complain(f"The ratio {name!r} divides by zero: {zeros}.")
        return first / second.mask(zero)

    def _corrected(self, panel: pd.DataFrame, name: str) -> pd.DataFrame:
        seen = set()
        for correction in self._spec.corrections:
            if correction.variable != name:
                continue
            unit, year = self._sources.find(correction.unit, "corrections"), correction.year or UNDATED
            cell = f"{name} for {cell_name(unit, year)}"
            if (year == UNDATED) != (UNDATED in panel):
                raise InputError(f"The correction of {cell} {'takes no' if year else 'needs a'} year.")
            if cell in seen or unit not in self._sources.units:
                problem = "is given twice" if cell in seen else "is for a unit that no file has"
                raise InputError(f"The correction of {cell} {problem}.")
            seen.add(cell)
            if unit in panel.index:
                old = float(panel[year][unit]) if year in panel else np.nan
                was, now = ("missing" if np.isnan(x) else f"{x:.10g}" for x in (old, correction.value))
                self._notes.append(f"{cell} is corrected from {was} to {now}: {correction.note}")
                panel.loc[unit, year] = correction.value
        return panel.sort_index(axis=1)
