"""The transforms that the index put on its metrics."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lacsh.errors import InputError, refuse_unknown
from lacsh.plots import style
from lacsh.plots.panels import Panel, grid
from lacsh.plots.style import BLUE, GREY, ORANGE
from lacsh.posterior import Posterior

MOST_DOTS = 300  # in a panel
HEAP_ROOM = 0.2  # beyond the furthest value, for a bar that has no end


@style.of_fit
def transforms(fit: Posterior, ax: Axes | None = None, *, metrics: Iterable[str] | None = None) -> Axes:
    """Each metric's values on the index's scale, against the same in its own units: a dot for each unit.

    A bar marks a value that many units share, which says only that they lie somewhere in its range.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    metrics : iterable of str, optional
        By default all.
    """
    part = fit._part
    names = [metrics] if isinstance(metrics, str) else list(part.metrics if metrics is None else metrics)
    refuse_unknown("metric", names, part.metrics.columns)
    if not names:
        raise InputError("Name at least one metric to plot.")
    given, scaled = part.given, part.all_metrics
    limits = np.nanmin(scaled) - HEAP_ROOM, np.nanmax(scaled) + HEAP_ROOM
    panels = [Panel(fit.data.label(name), given[name], limits) for name in names]
    ax, places = grid(ax, panels, "In the metric's own units", "On the index's scale", top=0.25)
    for name, place in zip(names, places, strict=True):
        j = part.metrics.columns.tolist().index(str(name))
        line = part.ruler.lines[j]
        if line.heaped.any():
            heaps = part.signs[j] * line.knots[line.heaped]
            low, high = (np.clip(end[line.heaped], *limits) for end in line.intervals())
            style.segments(ax, heaps, low, heaps, high, color=ORANGE, linewidth=2.5, transform=place)
        x, y = _dots(given[name], scaled[name])
        style.dots(
            ax, x, y, BLUE if line.learnt else GREY, 1.6, linestyle="-", linewidth=0.6, transform=place
        )
    point = {"marker": "o", "markersize": 2.5, "linewidth": 0.8}
    entries = [("Learnt", style.key(BLUE, **point)), ("Declared", style.key(GREY, **point))]
    entries = entries[: 1 if set(names) <= set(part.learnt) else 2]
    style.legend(ax, [*entries, ("A value that many share", style.key(ORANGE, linewidth=2.5))])
    return ax


def _dots(given: pd.Series, scaled: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Evenly spaced units, in order of their given values."""
    given = given.dropna().sort_values()
    given = given.iloc[np.unique(np.linspace(0, len(given) - 1, MOST_DOTS).astype(int))]
    return given, scaled.reindex(given.index)
