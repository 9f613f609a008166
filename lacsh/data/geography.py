"""Where units are: checked coordinates, checked distances, and the distances between coordinates."""

from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads scipy.spatial on first use

from lacsh.data.axes import coordinate_columns
from lacsh.data.frames import as_frame, cells, numeric, unit_index
from lacsh.data.scales import LARGEST
from lacsh.errors import InputError, listing
from lacsh.options import whole_number

EARTH_RADIUS_KM = 6371.0
EQUATOR_KM = 40_075  # no grid in km has larger coordinates
NEAREST_KM = 0.001  # units closer than this make the correlation matrix singular
MAX_DISTANCES = 200_000_000  # from the most new units to the most fitted ones, and to each other
FEW_PAIRS = 100_000  # up to here NumPy has the same answers before scipy.spatial has loaded


def checked_coordinates(table: Any) -> pd.DataFrame:
    frame = as_frame(table, "coordinates")
    columns = coordinate_columns(frame.columns)
    if not columns:
        raise InputError(
            "coordinates needs the columns latitude and longitude (degrees), or x and y (km), "
            f"but has {listing(frame.columns)}."
        )
    if list(frame.columns) != list(columns.values()):
        frame = frame[list(columns)].rename(columns=columns)
    frame = numeric(frame, "coordinates")
    if is_spherical(frame):
        beyond = np.abs(frame.to_numpy()) > (90, 360)
        if beyond[:, 0].any():
            raise InputError(
                f"Latitudes lie between -90 and 90, but {cells(frame, beyond)}. "
                "Are latitude and longitude swapped?"
            )
        if beyond.any():
            raise InputError(f"Longitudes are in degrees, but {cells(frame, beyond)}.")
    elif (beyond := np.abs(frame.to_numpy()) >= LARGEST).any():
        raise InputError(f"x and y are in km, but {cells(frame, beyond)}.")
    return frame


def refuse_metres(coordinates: pd.DataFrame, what: str, remedy: str) -> None:
    if (largest := coordinates.abs().max().max()) > EQUATOR_KM:
        raise InputError(
            f"{what} reach {largest:,.0f}, which is too far for km. If they are metres, {remedy}."
        )


def is_spherical(coordinates: pd.DataFrame) -> bool:
    return coordinates.columns[0] == "latitude"


def points(coordinates: pd.DataFrame) -> np.ndarray:
    """Positions in km, in the plane or in space."""
    if not is_spherical(coordinates):
        return coordinates.to_numpy()
    latitude, longitude = np.radians(coordinates.to_numpy()).T
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.c_[ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]


def distances_between(rows: pd.DataFrame, columns: pd.DataFrame, chordal: bool = False) -> np.ndarray:
    """Great-circle, chordal or planar distances in km. Many are worked out in place, in one array."""
    here, there = points(rows), points(columns)
    if len(here) * len(there) <= FEW_PAIRS:
        km = np.sqrt(sum(np.subtract.outer(a, b) ** 2 for a, b in zip(here.T, there.T, strict=True)))
    else:
        km = scipy.spatial.distance.cdist(here, there)
    if is_spherical(rows) and not chordal:
        km /= 2 * EARTH_RADIUS_KM
        np.arcsin(np.minimum(km, 1, out=km), out=km)
        km *= 2 * EARTH_RADIUS_KM
    return km


def too_close(first: object, second: object) -> InputError:
    return InputError(
        f"{first} and {second} are within a metre of each other, so the spatial model cannot tell them "
        "apart. Move one, merge them, or leave one out."
    )


def refuse_shared_points(coordinates: pd.DataFrame) -> None:
    km = points(coordinates)
    # A tree cannot split equal points, and would take quadratic time over many of them.
    order = np.lexsort(km.T)
    if len(bad := np.flatnonzero((np.diff(km[order], axis=0) == 0).all(axis=1))):
        k = bad[0]
        raise too_close(*coordinates.index[order[k : k + 2]])
    if len(bad := close_pairs(coordinates, coordinates)):
        raise too_close(*coordinates.index[bad[0]])


def close_pairs(rows: pd.DataFrame, columns: pd.DataFrame) -> np.ndarray:
    """The places of a row and a column that are within a metre, and are not the same unit."""
    if len(rows) * len(columns) <= FEW_PAIRS:
        km = distances_between(rows, columns, chordal=True)
        near = np.broadcast_to(np.arange(len(columns)), km.shape)
    else:
        tree = scipy.spatial.KDTree(points(columns))
        km, near = map(np.asarray, tree.query(points(rows), 2, distance_upper_bound=NEAREST_KM))
    row, which = np.nonzero((km < NEAREST_KM) & (near != columns.index.get_indexer(rows.index)[:, None]))
    return np.column_stack([row, near[row, which]])


def labelled_distances(table: Any) -> pd.DataFrame:
    """A table of km with units on both axes. Column labels read from a file are text, whatever the rows'."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("distances must be a DataFrame in km, with the units as row and column labels.")
    whole_number("The number of distances", table.size, 0, MAX_DISTANCES)
    frame = numeric(table.set_axis(unit_index(table.columns, "distances"), axis=1), "distances")
    if len(bad := np.argwhere(frame.to_numpy() < 0)):
        i, j = bad[0]
        raise InputError(f"The distance from {frame.index[i]} to {frame.columns[j]} is negative.")
    return frame


def checked_distances(table: Any) -> pd.DataFrame:
    """A symmetric matrix with a zero diagonal. Units whose distances are all unknown are dropped."""
    frame = labelled_distances(table)
    rows = frame.index.map(str)
    if len(odd := rows.symmetric_difference(frame.columns, sort=False)):
        raise InputError(
            f"distances must be square, with the same labels on rows and columns, "
            f"but only one of them has {listing(odd)}."
        )
    km = frame.to_numpy()[:, frame.columns.get_indexer(rows)]
    known = ~(np.isnan(km) | np.eye(len(km), dtype=bool)).all(axis=1)
    km, units = km[np.ix_(known, known)], frame.index[known]
    if (apart := np.diag(km) >= NEAREST_KM).any():
        i = apart.argmax()
        raise InputError(f"The distance from {units[i]} to itself must be zero, not {km[i, i]:g}.")
    np.fill_diagonal(km, 0)
    if len(bad := np.argwhere(np.isnan(km))):
        i, j = bad[0]
        raise InputError(f"The distance from {units[i]} to {units[j]} is missing.")
    if len(bad := np.argwhere(np.abs(km - km.T) > 1e-6 * km)):
        i, j = bad[0]
        raise InputError(
            f"distances must be symmetric, but {units[i]} to {units[j]} is {km[i, j]:g} km "
            f"and the way back is {km[j, i]:g} km."
        )
    return pd.DataFrame((km + km.T) / 2, units, units, copy=False)


def refuse_zero_distances(km: pd.DataFrame) -> None:
    if len(bad := np.argwhere(np.triu(km.to_numpy() < NEAREST_KM, 1))):
        i, j = bad[0]
        raise too_close(km.index[i], km.index[j])
