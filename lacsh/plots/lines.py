"""The transforms that the index put on its metrics."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lacsh.errors import InputError, refuse_unknown
from lacsh.plots import style
from lacsh.plots.style import BLUE, GREY, ORANGE
from lacsh.posterior import Posterior

MOST_DOTS = 300  # in a panel
LONGEST_TITLE = 30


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
    ax, panels = style.grid(ax, len(names), "On the index's scale", "In the metric's own units", top=0.25)
    limits = np.nanmin(part.all_metrics) - 0.3, np.nanmax(part.all_metrics) + 0.3
    for name, panel in zip(names, panels, strict=True):
        _panel(fit, str(name), panel, limits)
    point = {"marker": "o", "markersize": 2.5, "linewidth": 0.8}
    entries = [("Learnt", style.key(BLUE, **point)), ("Declared", style.key(GREY, **point))]
    entries = entries[: 1 if set(names) <= set(part.learnt) else 2]
    style.legend(ax, [*entries, ("A value that many units share", style.key(ORANGE, linewidth=2.5))])
    return ax


def _panel(fit: Posterior, name: str, ax: Axes, limits: tuple[float, float]) -> None:
    part = fit._part
    j = part.metrics.columns.tolist().index(name)
    line, given = part.ruler.lines[j], part.given[name].dropna().sort_values()
    given = given.iloc[np.unique(np.linspace(0, len(given) - 1, MOST_DOTS).astype(int))]
    x, y = given.to_numpy(), part.all_metrics.loc[given.index, name].to_numpy()
    colour = BLUE if line.learnt else GREY
    heaps = part.signs[j] * line.knots[line.heaped]
    low, high = (np.clip(end[line.heaped], *limits) for end in line.intervals())
    style.segments(ax, heaps, low, heaps, high, color=ORANGE, linewidth=2.5)
    ax.plot(x, y, color=colour, linewidth=0.6)
    style.dots(ax, x, y, colour, 1.6)
    ax.set_ylim(limits)
    ax.xaxis.set_major_locator(MaxNLocator(3))
    ax.xaxis.set_major_formatter(lambda value, _: style.number(round(value, 9)))
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    style.name_panel(ax, style.label(fit.data.label(name), LONGEST_TITLE))
