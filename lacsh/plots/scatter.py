"""One ranking against another, as a scatter plot."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lacsh.plots import style
from lacsh.plots.ladders import titles
from lacsh.plots.style import BLUE, GREY, INK, RED
from lacsh.posterior import Posterior

MANY = 500  # units, which are then a haze
NAMED = 6  # each way
LINE, ROOM = 0.032, 0.12  # the height and the width of a name, as shares of the axes'


def biggest_gaps(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Of a table from `fit.beside`: so many units that are nearer first here, then so many that are there."""
    ordered = table[table["moved"]].sort_values("change", ascending=False, kind="stable")
    return pd.concat([ordered[ordered["change"] > 0].head(count), ordered[ordered["change"] < 0].tail(count)])


@style.of_fit
def beside(
    fit: Posterior,
    other: Posterior | pd.Series | str,
    ax: Axes | None = None,
    *,
    names: tuple[str, str] | None = None,
    level: float = 0.9,
) -> Axes:
    """Each unit's place in this ranking against its place in another, with the biggest gaps named.

    Parameters
    ----------
    fit : Fit
    other : Fit, Series or str
        As for `fit.beside`.
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    names : pair of str, optional
        Of the two rankings.
    level : float
        The probability of the intervals. A unit is coloured if the other rank is outside its own.
    """
    table = fit.beside(other, level)
    table, ax = table[table["only_in"] == ""], style.axes(ax, style.WIDE, 4.6, left=0.7, top=0.3)
    count, moved = len(table), table["moved"]
    ax.axline((1, 1), slope=1, color=GREY, linewidth=0.6)
    size, alpha = (4.2, 0.9) if count < MANY else (1.0, max(0.15, min(0.9, 4000 / count)))
    kinds = (
        (f"Within its {level:.0%} interval", ~moved, GREY, "o"),
        ("Nearer first here", moved & (table["change"] > 0), BLUE, "^"),
        ("Nearer first there", moved & (table["change"] <= 0), RED, "v"),
    )
    for _, rows, colour, marker in kinds:
        x, y = table.loc[rows, ["other_position", "position"]].to_numpy().T
        style.dots(ax, x, y, colour, size, marker=marker, alpha=alpha, markeredgewidth=0)
    style.legend(ax, [(x, style.key(c, marker=mark, markersize=4, ls="none")) for x, _, c, mark in kinds])
    gaps = biggest_gaps(table, NAMED)
    _name(ax, gaps[gaps["change"] > 0], count, 1)
    _name(ax, gaps[gaps["change"] < 0], count, -1)
    ends = (1.02 * count + 1, -0.02 * count)
    ax.set(xlim=ends, ylim=ends)
    for which in "xy":
        style.user_scale(ax, which, [1, count], logarithmic=False)
    ticks = [1, *(tick for tick in ax.get_xticks() if 1 < tick <= count and tick % 1 == 0)]
    ax.set(xticks=ticks, yticks=ticks)
    here, there = names or titles(fit, other)
    style.name_axes(ax, f"Rank: {there}", f"Rank: {here}")
    return ax


def _name(ax: Axes, gaps: pd.DataFrame, count: int, side: int) -> None:
    """Each name has a line of its own beyond the widest gap, or inside it where the frame leaves no room."""
    last, beyond = -np.inf, gaps["change"].abs().max() + 0.03 * count
    for k, unit in enumerate(gaps.sort_values("position").to_dict("records"), 1):
        x, y = unit["other_position"], unit["position"]
        last = min(max(y, last + LINE * count), count * (1 - LINE * (len(gaps) - k)))
        at, way = (y + side * beyond if count < MANY else x + side * 0.03 * count), side
        if not (at < (1 - ROOM) * count if side > 0 else at > ROOM * count):
            at, way = x - side * 0.03 * count, -side
        style.segments(ax, x, y, at, last, color=INK, linewidth=0.3)
        style.write(
            ax, at, last, f" {style.label(unit['name'], 32)} ", ha="right" if way > 0 else "left", size=7
        )
