"""Maps: countries are filled, and other units, like countries too small to see, are dots."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from lacsh.data import countries
from lacsh.errors import InputError
from lacsh.plots import style

if TYPE_CHECKING:
    from lacsh.data import Data
    from lacsh.results import Fit

SMALL_COUNTRY = 0.0036  # of the map's width: a country smaller than a square of this side is also a dot
KEY = 0.5  # inches beneath the map


@style.of_fit
def index_map(fit: Fit, ax: Axes | None = None) -> Axes:
    """Each unit's score."""
    return _map(fit.data, fit.ranking()["score"], ax, "Score", "viridis")


@style.of_fit
def uncertainty_map(fit: Fit, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
    """The width of each unit's interval."""
    table = fit.ranking(level)
    title = f"Width of the score's {level:.0%} interval"
    return _map(fit.data, table["score_high"] - table["score_low"], ax, title, "YlOrBr")


@style.of_fit
def residual_map(fit: Fit, ax: Axes | None = None) -> Axes:
    """What the model's terms leave unexplained. The paper maps this for `model="base_lhfi"`."""
    title = "Residual: below or above what the model's terms predict"
    return _map(fit.data, fit.residuals()["residual"], ax, title, "RdBu", centred=True)


def _map(
    data: Data, values: pd.Series, ax: Axes | None, title: str, palette: str, centred: bool = False
) -> Axes:
    places, on_earth = _places(data)
    places = places.reindex(values.index).dropna()
    values = values[places.index]
    codes = data.info["iso3"][values.index] if "iso3" in data.info else pd.Series(None, values.index, object)
    codes = codes.where(~codes.duplicated(keep=False))  # regions of one country cannot each fill it
    rings, owners, areas = _world() if on_earth else ([], [], {})
    filled = dict(zip(codes, range(len(codes)), strict=True))
    points = _equal_earth(places.to_numpy()) if on_earth else places.to_numpy()
    own = [ring for ring, code in zip(rings, owners, strict=True) if code in filled]
    low, high = _frame(np.vstack([points, *own]), np.vstack(rings) if rings else None)

    shape = np.clip((high - low)[1] / (high - low)[0], 0.3, 0.75)
    width = style.WIDE - 0.1
    ax = style.axes(ax, style.WIDE, width * shape + KEY + 0.05, left=0.05, right=0.05, bottom=KEY, top=0.05)
    edges = _edges(values.to_numpy(), centred)
    shades = matplotlib.colormaps[palette](np.linspace(0.06, 0.96, len(edges) - 1))
    colours = shades[np.searchsorted(edges[1:-1], values.to_numpy(), "right")]
    seen = [
        i
        for i, ring in enumerate(rings)
        if (ring.max(axis=0) > low).all() and (ring.min(axis=0) < high).all()
    ]
    blank = matplotlib.colors.to_rgba("#cdd0d4" if own else "#eef0f2")
    faces = [colours[filled[owners[i]]] if owners[i] in filled else blank for i in seen]
    edge = "#8d949d" if palette != "viridis" and own else "white"
    ax.add_collection(
        PolyCollection([rings[i] for i in seen], facecolors=faces, edgecolors=edge, linewidths=0.25)
    )
    dotted = np.array([areas.get(code, 0) < (SMALL_COUNTRY * (high - low)[0]) ** 2 for code in codes])
    size, outline = (
        (11, 0.3) if own else (np.clip(9000 / len(points), 4, 36), 0.3 if len(points) < 800 else 0.1)
    )
    ax.scatter(
        *points[dotted].T, s=size, c=colours[dotted], edgecolors=style.INK, linewidths=outline, zorder=3
    )
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    _key(
        ax, edges, shades, title, (values.min() < edges[0], values.max() > edges[-1]), blank if own else None
    )
    return ax


def _places(data: Data) -> tuple[pd.DataFrame, bool]:
    """Each unit's (longitude, latitude) or (x, y), and whether it is the former."""
    if data.coordinates is not None and "latitude" not in data.coordinates:
        return pd.concat([data.coordinates, data.outside.coordinates]), False
    if {"longitude", "latitude"} <= set(data.info) and data.info["latitude"][data.units].notna().any():
        return data.info[["longitude", "latitude"]].astype(float), True
    raise InputError("A map needs units that are countries or have coordinates.")


def _equal_earth(degrees: np.ndarray) -> np.ndarray:
    """The equal-area projection of Savric, Patterson and Jenny, from rows of (longitude, latitude)."""
    a1, a2, a3, a4, m = 1.340264, -0.081106, 0.000893, 0.003796, np.sqrt(3) / 2
    longitude = np.radians(np.where(degrees[:, 0] > 180, degrees[:, 0] - 360, degrees[:, 0]))
    theta = np.arcsin(m * np.sin(np.radians(degrees[:, 1])))
    t2, t6 = theta**2, theta**6
    x = longitude * np.cos(theta) / (m * (a1 + 3 * a2 * t2 + t6 * (7 * a3 + 9 * a4 * t2)))
    return np.column_stack([x, theta * (a1 + a2 * t2 + t6 * (a3 + a4 * t2))])


@cache
def _world() -> tuple[list[np.ndarray], list[str], dict[str, float]]:
    """Projected rings, their countries, and each country's area. Enclaves come last, so they stay visible."""
    found, areas = [], dict[str, float]()
    for code, rings in countries.borders().items():
        for ring in map(_equal_earth, rings if code != "ATA" else ()):
            area = abs(ring[:-1, 0] @ ring[1:, 1] - ring[1:, 0] @ ring[:-1, 1]) / 2
            areas[code] = areas.get(code, 0) + area
            found.append((area, ring, code))
    found.sort(key=lambda item: -item[0])
    return [ring for _, ring, _ in found], [code for *_, code in found], areas


def _frame(shown: np.ndarray, land: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Two corners round the units. Units that span most of the world get all of it."""
    if land is not None and np.ptp(shown[:, 0]) > 0.6 * np.ptp(land[:, 0]):
        shown, margin = np.vstack([shown, land]), 0.006
    else:
        margin = 0.04
    size = np.ptp(shown, axis=0).max() or 1
    half = np.maximum(np.ptp(shown, axis=0), [size, 0.3 * size]) / 2 + margin * size
    middle = (shown.min(axis=0) + shown.max(axis=0)) / 2
    return middle - half, middle + half


def _edges(values: np.ndarray, centred: bool) -> np.ndarray:
    """Round limits for the classes of colour. A few extreme units must not take most of them."""
    low, high = np.quantile(values, [0.02, 0.98])
    if centred:
        low, high = -max(-low, high), max(-low, high)
    edges = MaxNLocator(10 if centred else 9, steps=[1, 2, 2.5, 5, 10], symmetric=centred).tick_values(
        low, high
    )
    return np.round(edges, 12)


def _key(
    ax: Axes, edges: np.ndarray, shades: np.ndarray, title: str, beyond: tuple[bool, bool], blank: object
) -> None:
    """A strip of colours beneath the map, pointed at an end that also stands for more extreme values."""
    inch = ax.figure.dpi_scale_trans + matplotlib.transforms.ScaledTranslation(0.5, 0, ax.transAxes)
    x, top, bottom = np.linspace(-1.7, 1.7, len(edges)), -0.2, -0.3
    tips = np.zeros(len(edges))
    tips[[0, -1]] = -0.1 * beyond[0], 0.1 * beyond[1]

    def swatch(left: float, right: float, before: float = 0, after: float = 0) -> list[tuple[float, float]]:
        middle = (top + bottom) / 2
        corners = [(left, top), (right, top), (right + after, middle), (right, bottom), (left, bottom)]
        return [*corners, (left + before, middle)]

    shapes, faces = [swatch(*x[i : i + 2], *tips[i : i + 2]) for i in range(len(shades))], list(shades)
    if blank is not None:
        shapes, faces = [*shapes, swatch(2.1, 2.3)], [*faces, blank]
        style.write(ax, 2.35, (top + bottom) / 2, "No value", transform=inch, size=style.FONT - 1)
    strip = PolyCollection(shapes, facecolors=faces, edgecolors=style.GREY, linewidths=0.3, clip_on=False)
    strip.set_transform(inch)
    ax.add_collection(strip, autolim=False)
    style.write(ax, 0, -0.11, title, transform=inch, ha="center", size=style.FONT)
    for place, edge in zip(x, edges, strict=True):
        style.write(ax, place, -0.39, style.number(edge, 4), transform=inch, ha="center", size=style.FONT - 1)
