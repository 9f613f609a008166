"""The ranking, with its intervals."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, MultipleLocator

from lacsh.errors import InputError
from lacsh.plots import style
from lacsh.plots.groups import AUTOMATIC, Groups
from lacsh.posterior import Posterior

PANELS, PANEL_ROWS = 3, 85  # what a page holds
ROW = 0.118  # inches
LONGEST_NAME = 40  # which holds every country's
NAMED_AT_EACH_END = 12


@style.of_fit
def ranking(
    fit: Posterior,
    ax: Axes | None = None,
    *,
    units: Iterable[Hashable] | None = None,
    by: str | None = AUTOMATIC,
    level: float = 0.9,
    smoothed: bool = False,
    pillar: str | None = None,
) -> Axes:
    """Each unit's score and its interval, best first, coloured by the column `by` of `fit.data.info`.

    Long rankings run over up to three panels on one scale. Beyond 255 units only the two ends are named:
    choose `units` to see others.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    units : iterable of labels, optional
        By default all.
    by : str or None
        The column of `fit.data.info` to colour by. By default the first with few enough groups.
    level : float
        The probability of the intervals.
    smoothed, pillar
        As for `fit.ranking`.
    """
    table = fit.ranking(level, smoothed=smoothed, pillar=pillar)
    if units is not None:
        chosen = [fit.data.find(unit) for unit in ([units] if isinstance(units, str) else units)]
        if not chosen:
            raise InputError("Name at least one unit to plot.")
        table = table[table.index.isin(chosen)]
    groups, title = Groups(fit.data, by, table["outside"]), f"Score, with its {level:.0%} interval"
    draw = _named if len(table) <= PANELS * PANEL_ROWS else _curve
    return draw(table, groups, title, ax)


def _named(table: pd.DataFrame, groups: Groups, title: str, ax: Axes | None) -> Axes:
    panels = min(PANELS, -(-len(table) // 50))
    rows = -(-len(table) // panels)
    score, low, high = table[["score", "score_low", "score_high"]].to_numpy().T
    size, most = style.SMALL if panels > 1 else style.FONT - 1, LONGEST_NAME + 4
    names = [
        f"{style.label(name, most - 4)} · {place}" for name, place in table[["name", "position"]].to_numpy()
    ]
    parts = [slice(start, start + rows) for start in range(0, len(table), rows)]
    margins = np.array([style.room_for(names[part], size, most + 2) for part in parts])
    legend_width = style.WIDE - 0.2 - (margins[0] if panels == 1 else 0)
    top = groups.legend_room(legend_width)
    height = max(rows * ROW * (1.25 if panels == 1 else 1), 0.6) + top + 0.42
    ax = style.axes(ax, style.WIDE, height, left=margins[0] if panels == 1 else 0.05, top=top)

    spans = np.array([high[part].max() - low[part].min() for part in parts]) + 0.04 * np.ptp([low, high])
    margins = margins / max(ax.bbox.width / ax.figure.dpi, margins.sum() / 0.65)
    widths = spans / spans.sum() * (1 - margins.sum())  # so that an index unit is as long in each panel
    lefts = np.cumsum(margins + widths) - widths
    inches = widths.sum() * ax.bbox.width / ax.figure.dpi
    ticks = MaxNLocator(max(3, int(inches / (0.21 if panels > 1 else 0.5))), steps=[1, 2, 5, 10]).tick_values(
        0, spans.sum()
    )
    for part, span, left, width in zip(parts, spans, lefts, widths, strict=True):
        panel = ax if panels == 1 else ax.inset_axes((left, 0, width, 1))
        y, middle = np.arange(len(names[part])), (low[part].min() + high[part].max()) / 2
        style.segments(panel, middle - span / 2, y, low[part], y, color=style.PALE, linewidth=0.4)
        style.segments(panel, low[part], y, high[part], y, colors=groups.colours[part], linewidth=1.1)
        groups.draw(panel, score[part], y, 3.2, part)
        style.name_rows(panel, names[part], size, most + 2)
        panel.set(xlim=(middle - span / 2, middle + span / 2), ylim=(rows - 0.2, -0.8))
        panel.xaxis.set_major_locator(MultipleLocator(ticks[1] - ticks[0]))
        panel.xaxis.set_major_formatter(lambda value, _: style.number(round(value, 9)))
        panel.tick_params(labelsize=size - 0.5)
        panel.grid(axis="x", color=style.PALE, linewidth=0.5)
        panel.set_axisbelow(True)
    if panels == 1:
        style.name_axes(ax, title)
    else:
        ax.set_axis_off()
        below = style.shifted(ax, ax.transAxes, 0, -21)
        style.write(ax, 0.5, 0, title, transform=below, ha="center", size=style.FONT)
    groups.legend(ax, legend_width)
    return ax


def _curve(table: pd.DataFrame, groups: Groups, title: str, ax: Axes | None) -> Axes:
    ax = style.axes(ax, style.WIDE, 4.8, top=groups.legend_room(style.WIDE - 0.7))
    place, score, low, high = table[["position", "score", "score_low", "score_high"]].to_numpy(float).T
    style.segments(ax, place, low, place, high, colors=groups.colours, linewidth=0.4, alpha=0.35)
    groups.draw(ax, place, score, 1)
    # Each end's names lie beside that end, in the corner that the curve leaves free.
    first, last = ((0.03, 0.35), (0.97, 0.98)) if score[0] > score[-1] else ((0.03, 0.98), (0.97, 0.35))
    ends = ((table.head(NAMED_AT_EACH_END), *first, "left"), (table.tail(NAMED_AT_EACH_END), *last, "right"))
    for end, x, y, side in ends:
        for line, (name, position) in enumerate(end[["name", "position"]].to_numpy()):
            text = f"{position:,} · {style.label(name, LONGEST_NAME)}"
            style.write(ax, x, y - 0.029 * line, text, transform=ax.transAxes, ha=side)
    ax.margins(x=0.01)
    style.name_axes(ax, "Place in the ranking", title)
    groups.legend(ax, style.WIDE - 0.7)
    return ax
