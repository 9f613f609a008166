"""Where a map puts units and land: the projection, and the part of the world that it shows."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from lacsh.data import Data, boundaries, countries
from lacsh.errors import InputError

WIDEST_REGION = 170  # degrees of longitude: units that spread further get the whole world
REACH = 0.45  # how far past its capitals a region's map follows its countries, as a share of their spread
FINEST = 20_000  # the map's size over the smallest detail of a boundary that it keeps
_MADE: WeakKeyDictionary[Data, Atlas] = WeakKeyDictionary()


class Ring(NamedTuple):
    code: Any
    points: np.ndarray
    area: float


@dataclass(frozen=True)
class Atlas:
    """Each unit's point, the country that it fills (or NaN), the land in view and the view's two corners."""

    points: pd.DataFrame
    codes: pd.Series
    corners: np.ndarray
    land: list[Ring] = field(default_factory=list)
    outlined: bool = False  # whether the land is the units' own boundaries

    @classmethod
    def of(cls, data: Data) -> Atlas:
        """It is kept for as long as the data are, since a report draws several maps."""
        if data not in _MADE:
            outlines = data.boundaries
            _MADE[data] = cls._of_points(data) if outlines is None else cls._of_boundaries(outlines.dropna())
        return _MADE[data]

    @classmethod
    def _of_points(cls, data: Data) -> Atlas:
        info = data.info
        codes = info["iso3"] if "iso3" in info else pd.Series(np.nan, info.index, object)
        codes = codes.where(~codes.duplicated(keep=False))  # parts of one country cannot each fill it
        if data.coordinates is not None and "latitude" not in data.coordinates:
            points = pd.concat([data.coordinates, data.outside.coordinates])
            return cls(points, codes.where(codes.isna()), _corners(points.to_numpy()))
        if not can_place(data):
            raise InputError("A map needs units that are countries or have coordinates.")
        degrees = info[["longitude", "latitude"]].astype(float).dropna()
        middle = _middle_meridian(degrees["longitude"].to_numpy())
        places = equal_earth(degrees.to_numpy(), middle or 0)
        land = _land(middle or 0)
        if middle is None:
            corners = _corners(np.vstack([places, *(ring.points for ring in land)]), margin=0.006)
        else:
            own, near = set(codes), _corners(places, margin=REACH)
            mainlands = {ring.code: ring.points for ring in reversed(land) if ring.code in own}
            corners = _corners(np.vstack([places, *mainlands.values()]).clip(*near))
        land = [ring for ring in land if _overlaps(ring.points, corners)]
        return cls(pd.DataFrame(places, degrees.index), codes, corners, land)

    @classmethod
    def _of_boundaries(cls, outlines: pd.Series) -> Atlas:
        """Each unit is its own code. Its outer rings are simplified to what a page can show."""
        shapes, degrees = boundaries.shapes_of(outlines), boundaries.centroids(outlines).to_numpy()[:, ::-1]
        import shapely

        project: Any = equal_earth
        if (middle := _middle_meridian(degrees[:, 0])) is not None:
            project = partial(azimuthal, middle=middle, latitude=degrees[:, 1].mean())
        parts, unit = shapely.get_parts(shapely.transform(shapes, project), return_index=True)
        corners = _corners(shapely.total_bounds(parts).reshape(2, 2), margin=0.01)
        areas = shapely.area(shapely.polygons(rings := shapely.get_exterior_ring(parts)))
        points, ring = shapely.get_coordinates(
            shapely.simplify(rings, np.ptp(corners) / FINEST), return_index=True
        )
        pieces = np.split(points, np.searchsorted(ring, np.arange(1, len(rings))))
        land = sorted(map(Ring, outlines.index[unit], pieces, areas), key=lambda ring: -ring.area)
        return cls(
            pd.DataFrame(project(degrees), outlines.index), outlines.index.to_series(), corners, land, True
        )


def can_place(data: Data) -> bool:
    """Distances alone do not say where units are."""
    if data.coordinates is not None or data.boundaries is not None:
        return True
    return {"longitude", "latitude"} <= set(data.info) and bool(
        data.info["latitude"][data.units].notna().all()
    )


def equal_earth(degrees: np.ndarray, middle: float = 0) -> np.ndarray:
    """The equal-area projection of Savric, Patterson and Jenny, from rows of (longitude, latitude)."""
    a1, a2, a3, a4, m = 1.340264, -0.081106, 0.000893, 0.003796, np.sqrt(3) / 2
    east = degrees[:, 0] - middle
    east = np.radians(east - 360 * np.round(east / 360))  # 180 and -180 each keep their side
    theta = np.arcsin(m * np.sin(np.radians(degrees[:, 1])))
    t2, t6 = theta**2, theta**6
    x = east * np.cos(theta) / (m * (a1 + 3 * a2 * t2 + t6 * (7 * a3 + 9 * a4 * t2)))
    return np.column_stack([x, theta * (a1 + a2 * t2 + t6 * (a3 + a4 * t2))])


def azimuthal(degrees: np.ndarray, middle: float, latitude: float) -> np.ndarray:
    """Lambert's equal-area projection about a point, which keeps a region's shapes."""
    east, north, centre = np.radians(degrees[:, 0] - middle), np.radians(degrees[:, 1]), np.radians(latitude)
    along = np.cos(north) * np.cos(east)
    scale = np.sqrt(2 / (1 + np.sin(centre) * np.sin(north) + np.cos(centre) * along))
    return (
        scale[:, None]
        * np.c_[np.cos(north) * np.sin(east), np.cos(centre) * np.sin(north) - np.sin(centre) * along]
    )


def _middle_meridian(longitudes: np.ndarray) -> float | None:
    """The middle of the shortest arc that holds all of these, if that is a region's."""
    ordered = np.sort(longitudes % 360)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    arc = 360 - gaps.max()
    return float(ordered[gaps.argmax()] - arc / 2) if arc <= WIDEST_REGION else None


@lru_cache(maxsize=2)
def _land(middle: float) -> list[Ring]:
    """The largest first, so that enclaves stay visible. A ring cut by the far meridian is out of view."""
    land = []
    for code, rings in countries.borders().items():
        for degrees in rings if code != "ATA" else ():
            if np.ptp(np.round((degrees[:, 0] - middle) / 360)) == 0:
                x, y = (points := equal_earth(degrees, middle)).T
                land.append(Ring(code, points, abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2))
    return sorted(land, key=lambda ring: -ring.area)


def _corners(points: np.ndarray, margin: float = 0.04) -> np.ndarray:
    """A frame round these points, between 0.3 and 0.75 times as high as it is wide."""
    low, high = points.min(axis=0), points.max(axis=0)
    width, height = high - low + 2 * margin * ((high - low).max() or 1)
    half = np.array([max(width, height / 0.75), max(height, 0.3 * width)]) / 2
    return np.array([(low + high) / 2 - half, (low + high) / 2 + half])


def _overlaps(points: np.ndarray, corners: np.ndarray) -> bool:
    return bool((points.max(axis=0) > corners[0]).all() and (points.min(axis=0) < corners[1]).all())
