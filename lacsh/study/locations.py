"""Where a study's units are: its coordinates in degrees or km, or its table of distances."""

from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import axes, geography
from lacsh.errors import InputError, listing
from lacsh.sources import numbers
from lacsh.sources.choices import FileOptions
from lacsh.sources.columns import Columns
from lacsh.sources.source import Source
from lacsh.study.sources import Sources
from lacsh.study.spec import Spec


def locations(spec: Spec, sources: Sources, units: pd.Index, warnings: list[str]) -> dict[str, Any]:
    """The `distances` or `coordinates` of a `Data`. With neither, it looks up capitals."""
    if (file := spec.units.distances) is not None:
        return {"distances": _distances(file, spec.files.get(file, FileOptions()), sources, units)}
    table = sources.unit_table
    if table is None or not table.coordinate_columns:
        for other in sources.tables.values() if table is None else [table]:
            if near := axes.misspelt(other.cells.headings):
                raise InputError(
                    f"{other.source} has no pair of coordinates. Is {near[0]!r} the {near[1]}? Rename it."
                )
        return {}
    columns = table.coordinate_columns.items()
    frame = pd.DataFrame({axis: table.attribute(heading, True, units) for heading, axis in columns})
    if not geography.is_spherical(frame):
        frame = _planar(frame, table, spec.units.xy, warnings)
    return {"coordinates": frame.reindex(units)}


def _planar(frame: pd.DataFrame, table: Source, given: str | None, warnings: list[str]) -> pd.DataFrame:
    if given == "degrees":
        return frame[["y", "x"]].set_axis(axes.SPHERICAL, axis=1)
    if given == "m" or (given is None and any(map(axes.in_metres, table.coordinate_columns))):
        return frame / 1000
    if given is not None or frame.dropna().empty:
        return frame
    geography.refuse_metres(frame, f"x and y of {table.source}", 'give xy = "m" under [units]')
    largest = frame.abs().max()
    if largest["x"] <= 180 and largest["y"] <= 90:
        warnings.append(
            f"x and y of {table.source} are taken as km, so the farthest units are {_extent(frame):.1f} km "
            'apart. They look like longitude and latitude: give xy = "degrees" under [units], or xy = "km".'
        )
    return frame


def _extent(frame: pd.DataFrame) -> float:
    """The longest distance, as the greatest width in any direction."""
    x, y = frame.dropna().to_numpy().T
    return max(float(np.ptp(x * np.cos(turn) + y * np.sin(turn))) for turn in np.linspace(0, np.pi, 90))


def _distances(file: str, options: FileOptions, sources: Sources, units: pd.Index) -> pd.DataFrame:
    """A table in km with the units down one column and across its headings, in any order, among others."""
    cells = sources.read(file, None, options.encoding)
    columns, wanted = Columns(cells), set(units)

    def among_units(labels: list[str]) -> dict[int, str]:
        found = (sources.identities.known(label, cells.source) if label else None for label in labels)
        return {k: unit for k, unit in enumerate(found) if unit is not None and unit in wanted}

    across = among_units(cells.headings)
    others = (j for j in range(len(cells.headings)) if j not in across)
    found = (among_units([columns.label(row, j) for row in range(len(cells.values))]) for j in others)
    down = next((rows for rows in found if 2 * len(set(rows.values())) > len(across)), {})
    sources.identities.refuse_ambiguous()
    if not (across and down):
        raise InputError(f"{cells.source} has none of the units, such as {listing(units, 3)}, on both axes.")
    rows, headings = list(down.values()), list(across.values())
    reader = numbers.NumberReader(cells.values, options.decimal, cells.usual_decimal)
    try:
        km, _ = reader.parse(cells.values[np.ix_(list(down), list(across))].ravel())
    except numbers.BadCell as bad:
        i, j = divmod(bad.position, len(across))
        raise InputError(f"{cells.source}, from {rows[i]} to {headings[j]}: {bad.problem}.") from None
    return pd.DataFrame(km.reshape(len(rows), -1), rows, headings)
