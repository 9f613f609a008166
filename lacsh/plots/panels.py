"""A grid of small panels. They share one Axes, since an Axes for each would cost more than all it shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, Transform
from numpy.typing import ArrayLike

from lacsh.plots import style

COLUMNS, HEIGHT = 4, 1.35  # the second in inches
LONGEST_TITLE = 30
MARGIN = 0.05  # beyond the values, as a share of their range
TICK, TICK_FONT = 2.5, style.SMALL - 0.5  # points
ROOM_FOR_TICKS = 26  # characters along a panel


class Panel(NamedTuple):
    """`x` and `y` are values that it must hold."""

    title: str
    x: ArrayLike
    y: ArrayLike


def grid(
    ax: Axes | None,
    panels: Sequence[Panel],
    x_title: str,
    y_title: str,
    *,
    top: float = 0.05,
    years: bool = False,
) -> tuple[Axes, list[Transform]]:
    """Frame these panels in rows. Returns the axes, and for each panel the transform that draws in it."""
    columns = min(len(panels), COLUMNS)
    rows = -(-len(panels) // columns)
    height = rows * HEIGHT * (COLUMNS / max(columns, 3))
    ax = style.axes(ax, style.WIDE, height + top + 0.2, left=0.2, right=0.05, bottom=0.2, top=top)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
    left, below = style.shifted(ax, ax.transAxes, -6, 0), style.shifted(ax, ax.transAxes, 0, -6)
    centred = {"ha": "center", "va": "center", "size": style.FONT}
    style.write(ax, 0, 0.5, y_title, transform=left, rotation=90, **centred)
    style.write(ax, 0.5, 0, x_title, transform=below, **centred)

    above = style.shifted(ax, ax.transAxes, 0, 3)
    transforms, spines, x_ticks, y_ticks = [], [], [], []
    for k, panel in enumerate(panels):
        row, column = divmod(k, columns)
        box = Bbox.from_bounds((column + 0.13) / columns, 1 - (row + 0.83) / rows, 0.8 / columns, 0.68 / rows)
        view = Bbox(np.column_stack([_limits(panel.x), _limits(panel.y)]))
        to_box = BboxTransform(view, box)
        transforms.append(to_box + ax.transAxes)
        title = style.label(panel.title, LONGEST_TITLE)
        style.write(ax, box.intervalx.mean(), box.y1, title, transform=above, ha="center", va="baseline")
        spines += [(box.x0, box.y1), (box.x0, box.y0), (box.x1, box.y0), (np.nan, np.nan)]
        x_ticks += [(to_box.transform((x, view.y0)), text) for x, text in _ticks(view.x0, view.x1, years)]
        y_ticks += [(to_box.transform((view.x0, y)), text) for y, text in _ticks(view.y0, view.y1)]
    ax.plot(*np.transpose(spines), color=style.GREY, linewidth=0.6, solid_joinstyle="miter")
    _mark(ax, x_ticks, TICKDOWN, (0, -6), ha="center", va="top")
    _mark(ax, y_ticks, TICKLEFT, (-6, 0), ha="right")
    return ax, transforms


def _limits(values: ArrayLike) -> tuple[float, float]:
    values = np.asarray(values, float)
    low, high = np.nanmin(values), np.nanmax(values)
    margin = MARGIN * (high - low) or 0.5
    return low - margin, high + margin


def _ticks(low: float, high: float, years: bool = False) -> list[tuple[float, str]]:
    """A few round values between these limits, and how each is written."""
    for most in (5, 4, 3):
        locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=years, min_n_ticks=1 if years else 2)
        inside = [value for value in locator.tick_values(low, high) if low <= value <= high]
        texts = [f"{value:.0f}" if years else style.tick(value) for value in inside]
        if len(texts) * (max(map(len, texts), default=0) + 1) <= ROOM_FOR_TICKS:
            break
    return list(zip(inside, texts, strict=True))


def _mark(
    ax: Axes, ticks: list[tuple[np.ndarray, str]], marker: int, shift: tuple[float, float], **alignment: str
) -> None:
    x, y = np.transpose([place for place, _ in ticks])
    style.dots(ax, x, y, style.GREY, TICK, marker=marker, markeredgewidth=0.6)
    transform = style.shifted(ax, ax.transAxes, *shift)
    for (x, y), text in ticks:
        style.write(ax, x, y, text, transform=transform, size=TICK_FONT, **alignment)
