"""Units' boundaries, read through GeoPandas and kept as text: hexadecimal WKB in longitude and latitude."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.errors import InputError, listing, refuse_unknown, require

SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".gz")
MOST_BYTES, MOST_VERTICES = 500_000_000, 20_000_000
DEGREES = 4326  # EPSG's code for longitude and latitude on WGS 84
LEAST_MATCHED = 0.5  # of the units, or of the shapes if they are fewer


def read(path: str | os.PathLike[str], layer: str | None = None) -> Any:
    """A file's shapes and their attributes, as a GeoDataFrame."""
    require("geo", "geopandas")
    import geopandas
    import pyogrio

    path = Path(path).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"There is no file of boundaries {path}.")
    if path.suffix.casefold() not in SUFFIXES:
        raise InputError(
            f"Boundaries are GeoJSON, a GeoPackage or a shapefile, but {path.name} is not named as one."
        )
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is over the limit of {MOST_BYTES / 1e6:.0f} MB. Use generalised boundaries."
        )
    source = f"/vsigzip/{path}" if path.suffix.casefold() == ".gz" else path
    try:
        layers = [name for name, shape in pyogrio.list_layers(source) if shape]
        refuse_unknown(f"layer of {path.name}:", [layer] if layer else [], layers)
        if layer is None and len(layers) != 1:
            raise InputError(
                f"{path.name} has the layers {listing(layers) or 'none'}. Name one as boundary_layer."
            )
        return geopandas.read_file(source, layer=layer or layers[0])
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} cannot be read as boundaries: {error}") from None


def by_unit(given: Any, names: pd.Series, key: str | None = None) -> pd.Series:
    """Each unit's shape, or None. `names` has the units' names by their labels.

    `given` is a path, a GeoDataFrame or GeoSeries, or what this function returned.
    """
    if isinstance(given, str | os.PathLike):
        given = read(given)
    if not hasattr(given, "to_crs"):
        if not (isinstance(given, pd.Series | pd.DataFrame) and given.size == len(given)):
            raise InputError(f"boundaries must be a path or a GeoDataFrame, not a {type(given).__name__}.")
        return _as_text(pd.DataFrame(given).iloc[:, 0], names.index)
    import shapely

    attributes = pd.DataFrame(given)
    attributes = attributes.loc[:, attributes.dtypes != "geometry"]
    attributes = attributes.reset_index(drop=isinstance(given.index, pd.RangeIndex) and given.ndim == 2)
    refuse_unknown("column of the boundaries:", [key] if key else [], attributes.columns)
    units = _joined(attributes[[key]] if key else attributes, names)
    shapes = _in_degrees(given.geometry).set_axis(units)
    shapes = shapes[shapes.index.notna() & ~shapes.is_empty & ~shapes.isna()]
    if not shapes.geom_type.isin(["Polygon", "MultiPolygon"]).all():
        raise InputError(f"Boundaries must be polygons, but these have {listing(shapes.geom_type.unique())}.")
    if (vertices := shapes.count_coordinates().sum()) > MOST_VERTICES:
        raise InputError(
            f"The boundaries have {vertices:,} vertices, and the limit is {MOST_VERTICES:,}. Generalise them."
        )
    if shapes.index.has_duplicates:  # the parts of one unit
        parts, shape = shapely.get_parts(shapes.to_numpy(), return_index=True)
        number, labels = shapes.index[shape].factorize()
        order = np.argsort(number, kind="stable")
        shapes = pd.Series(shapely.multipolygons(parts[order], indices=number[order]), labels)
    return _as_text(
        pd.Series(shapely.to_wkb(shapes.to_numpy(), hex=True, output_dimension=2), shapes.index), names.index
    )


def _as_text(shapes: pd.Series, units: pd.Index) -> pd.Series:
    cells = [cell if isinstance(cell, str) else None for cell in shapes.reindex(units)]
    return pd.Series(cells, units, object, "boundaries")


def _in_degrees(shapes: Any) -> Any:
    west, south, east, north = shapes.total_bounds
    in_degrees = max(-west, east) <= 360 and max(-south, north) <= 90
    if not in_degrees and (shapes.crs is None or shapes.crs.is_geographic):
        raise InputError(
            "The boundaries are not in degrees, and name no projection. A shapefile needs its .prj beside it."
        )
    return shapes if shapes.crs is None else shapes.to_crs(DEGREES)


def _joined(attributes: pd.DataFrame, names: pd.Series) -> pd.Index:
    """Each shape's unit, or None, by the column that matches most of them by label, name or country."""
    lookups: list[Mapping[Any, Hashable]] = []
    for texts in (names.index, names):
        keys = pd.Series(names.index, _keys(pd.Series(texts)))
        lookups.append(keys[~keys.index.duplicated(keep=False)].to_dict())
    found = {}
    of_countries = countries.are_countries(names.index)
    by_code = {countries.identify(unit): unit for unit in names.index} if of_countries else {}
    for heading, column in attributes.items():
        keys = _keys(column)
        options = [[lookup.get(text) for text in keys] for lookup in lookups]
        if of_countries:
            options.append([code and by_code.get(code) for code in map(countries.identify, column.map(str))])
        found[heading] = max((pd.Index(units, dtype=object) for units in options), key=pd.Index.nunique)
    counts = pd.Series({heading: units.nunique() for heading, units in found.items()}, dtype=int)
    if not len(counts) or counts.max() < LEAST_MATCHED * min(len(names), len(attributes)):
        examples = listing(f"{heading} ({column.iloc[0]})" for heading, column in attributes.head(1).items())
        raise InputError(
            f"No column of the boundaries names the units, such as {listing(names.index, 3)}. "
            f"They have {examples or 'no attributes'}."
        )
    best, *rivals = counts.index[counts == counts.max()]
    if unlike := [rival for rival in rivals if not found[rival].equals(found[best])]:
        raise InputError(
            f"Either {best!r} or {unlike[0]!r} could name the boundaries' units. Give boundary_key."
        )
    return found[best]


def _keys(values: pd.Series) -> pd.Series:
    """01001, 1001 and 1001.0 are one code, since files so often lose a leading zero."""
    return values.map(str).str.strip().str.casefold().str.replace(r"^0*(\d+?)(\.0)?$", r"\1", regex=True)


def shapes_of(boundaries: pd.Series) -> np.ndarray:
    """Shapely's geometries, with None where a unit has none."""
    require("geo", "geopandas")
    import shapely

    return shapely.from_wkb(boundaries.to_numpy(object))


def centroids(boundaries: pd.Series) -> pd.DataFrame:
    import shapely

    shapes = shapes_of(boundaries)
    west, _, east, _ = shapely.bounds(shapes).T
    split = east - west > 180  # by the date line, as Fiji and the Aleutians are
    shapes[split] = shapely.transform(shapes[split], lambda points: np.c_[points[:, 0] % 360, points[:, 1]])
    middles = shapely.centroid(shapes)
    longitude = shapely.get_x(middles)
    longitude[longitude > 180] -= 360
    return pd.DataFrame({"latitude": shapely.get_y(middles), "longitude": longitude}, boundaries.index)
