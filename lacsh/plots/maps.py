"""Maps: countries and units with boundaries are filled. Others, and those too small to see, are dots."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from lacsh.data import Data
from lacsh.plots import style
from lacsh.plots.atlas import Atlas
from lacsh.posterior import Posterior

SMALL_COUNTRY = 0.0036  # of the map's width: a country smaller than a square of this side is also a dot
NO_VALUE, BACKDROP = "#cdd0d4", "#e9ebee"
LEAST_RANGE = 0.5  # of positive values, such as the widths of intervals, as a share of their size
MOST_BORDERED = 1000  # rings
KEY = 0.5  # inches beneath the map


@style.of_fit
def index_map(fit: Posterior, ax: Axes | None = None) -> Axes:
    """Each unit's score.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    """
    return _map(fit.data, fit.ranking()["score"], ax, "Score", "viridis")


@style.of_fit
def uncertainty_map(fit: Posterior, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
    """The width of each unit's interval.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    level : float
        The probability of the intervals.
    """
    table = fit.ranking(level)
    title = f"Width of the score's {level:.0%} interval"
    return _map(fit.data, table["score_high"] - table["score_low"], ax, title, "YlOrBr")


@style.of_fit
def residual_map(fit: Posterior, ax: Axes | None = None) -> Axes:
    """What the model's terms leave unexplained. The paper maps this for `model="base_lhfi"`.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    """
    title = "Residual: below or above what the model's terms predict"
    return _map(fit.data, fit.residuals()["residual"], ax, title, "RdBu", centred=True)


@style.of_fit
def change_map(
    fit: Posterior,
    ax: Axes | None = None,
    *,
    from_year: int | None = None,
    to_year: int | None = None,
    relative: bool = False,
) -> Axes:
    """Each unit's change in score.

    Parameters
    ----------
    fit : Fit or Edition
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    from_year, to_year
        As for `fit.change`.
    relative : bool
        Leave out the average unit's change.
    """
    table = fit.change(from_year, to_year)
    title = f"Change in score {table.attrs['span']}{', less the average' if relative else ''}"
    return _map(fit.data, table["relative" if relative else "change"], ax, title, "RdBu", centred=True)


def _map(
    data: Data, values: pd.Series, ax: Axes | None, title: str, palette: str, centred: bool = False
) -> Axes:
    atlas = Atlas.of(data)
    values = values[atlas.points.index.get_indexer(values.index) >= 0]  # isin is slow on many Arrow strings
    codes, (width, height) = atlas.codes[values.index].astype(object), np.ptp(atlas.corners, axis=0)
    inches = (style.WIDE - 0.1) * height / width + KEY + 0.05
    ax = style.axes(ax, style.WIDE, inches, left=0.05, right=0.05, bottom=KEY, top=0.05)
    edges = _edges(values.to_numpy(), centred)
    shades = matplotlib.colormaps[palette](np.linspace(0.06, 0.96, len(edges) - 1))
    colours = shades[np.searchsorted(edges[1:-1], values.to_numpy(), "right")]

    fills, of_countries = dict(zip(codes, colours, strict=True)), codes.notna().any()
    blank = to_rgba(NO_VALUE if of_countries else BACKDROP)
    faces = [fills.get(ring.code, blank) for ring in atlas.land]
    border = style.GREY if of_countries and palette != "viridis" else "white"  # the others have pale shades
    rings = [ring.points for ring in atlas.land]
    # Borders would hide small areas, whose own colour also closes the seams between them.
    edge = faces if len(rings) > MOST_BORDERED else border
    many = max(len(rings), len(values)) > style.MOST_VECTORS
    ax.add_collection(
        PolyCollection(rings, facecolors=faces, edgecolors=edge, linewidths=0.25, rasterized=many)
    )
    least = 0 if atlas.outlined and len(rings) > MOST_BORDERED else (SMALL_COUNTRY * width) ** 2
    dotted = ~codes.isin({ring.code for ring in atlas.land if ring.area >= least}).to_numpy()
    x, y = atlas.points.loc[values.index].to_numpy()[dotted].T
    size = 11 if of_countries else np.clip(15_000 / len(values), 1, 36)
    ax.scatter(
        x,
        y,
        size,
        colours[dotted],
        edgecolors=style.INK,
        linewidths=0 if many else min(0.3, size / 40),
        zorder=3,
        rasterized=many,
    )

    ax.set(xlim=atlas.corners[:, 0], ylim=atlas.corners[:, 1], aspect="equal")
    ax.set_axis_off()
    beyond = (values.min() < edges[0], values.max() > edges[-1])
    _key(ax, edges, shades, title, beyond, blank if of_countries else None)
    return ax


def _edges(values: np.ndarray, centred: bool) -> np.ndarray:
    """Round limits for the classes of colour. A few extreme units must not take most of them."""
    low, high = np.quantile(values, [0.02, 0.98])
    if centred:
        low, high = -max(-low, high), max(-low, high)
    elif high - low < LEAST_RANGE * low:  # the classes would show only the noise of the draws
        low, high = (low + high) / 2 * (1 + LEAST_RANGE * np.array([-0.5, 0.5]))
    edges = MaxNLocator(10 if centred else 9, steps=[1, 2, 2.5, 5, 10], symmetric=centred).tick_values(
        low, high
    )
    return np.round(edges, 12)


def _key(
    ax: Axes, edges: np.ndarray, shades: np.ndarray, title: str, beyond: tuple[bool, bool], blank: object
) -> None:
    """A strip of colours beneath the map, pointed at an end that also stands for more extreme values."""
    frame: Any = ax.transAxes
    inch = ax.figure.dpi_scale_trans + matplotlib.transforms.ScaledTranslation(0.5, 0, frame)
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
