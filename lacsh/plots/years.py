"""The index over the years: units' paths, and who moved most."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lacsh.data.frames import chosen_labels
from lacsh.errors import InputError
from lacsh.options import whole_number
from lacsh.plots import style
from lacsh.plots.panels import COLUMNS, Panel, grid
from lacsh.plots.style import BLUE, GREY, RED, SKY
from lacsh.posterior import Posterior

MOST_PANELS = 40


@style.of_fit
def paths(
    fit: Posterior,
    ax: Axes | None = None,
    *,
    units: Iterable[Hashable] | None = None,
    level: float = 0.9,
    pillar: str | None = None,
) -> Axes:
    """Some units' scores year by year, each with its band, beside the average unit's.

    Parameters
    ----------
    fit : Fit or Edition
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    units : label or iterable of labels, optional
        Up to 40. By default the four that rose most and the four that rose least.
    level, pillar
        As for `fit.paths`.
    """
    table = fit.paths(level, pillar=pillar)
    known = table.index.unique("unit")
    if units is None:
        chosen = _ends(fit.change(pillar=pillar), COLUMNS).index.tolist()
    else:
        chosen = [unit if unit in known else fit.data.find(unit) for unit in chosen_labels(units)]
    if not (0 < len(chosen) <= MOST_PANELS and set(chosen) <= set(known)):
        raise InputError(f"Name from 1 to {MOST_PANELS} units that have a path.")
    world = table["world"].groupby("year").first()
    shown = table.loc[chosen]
    limits = min(shown["score_low"].min(), world.min()), max(shown["score_high"].max(), world.max())
    own_paths = [shown.xs(unit) for unit in chosen]
    panels = [Panel(own["name"].iloc[0], world.index, limits) for own in own_paths]
    ax, places = grid(ax, panels, "Year", "Score", top=0.25, years=True)
    for own, place in zip(own_paths, places, strict=True):
        # A year without a score is a break.
        score, low, high = own[["score", "score_low", "score_high"]].reindex(world.index).to_numpy().T
        ax.plot(world, color=GREY, linewidth=0.8, linestyle="--", transform=place)
        ax.fill_between(world.index, low, high, color=SKY, alpha=0.35, linewidth=0, transform=place)
        style.dots(ax, world.index, score, BLUE, 1.2, linestyle="-", linewidth=1.2, transform=place)
    band, average = style.key(SKY, linewidth=5, alpha=0.35), style.key(GREY, linewidth=0.8, linestyle="--")
    style.legend(
        ax,
        [(pillar or "Score", style.key(BLUE)), (f"Its {level:.0%} interval", band), ("The average", average)],
    )
    return ax


@style.of_fit
def movers(
    fit: Posterior,
    ax: Axes | None = None,
    *,
    from_year: int | None = None,
    to_year: int | None = None,
    count: int = 10,
    level: float = 0.9,
    pillar: str | None = None,
) -> Axes:
    """The units that rose most, and those that fell most or rose least, with their intervals.

    Parameters
    ----------
    fit : Fit or Edition
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    count : int
        How many to show at each end, up to 40.
    from_year, to_year, level, pillar
        As for `fit.change`.
    """
    table = fit.change(from_year, to_year, level, pillar=pillar)
    shown = _ends(table, whole_number("count", count, 1, MOST_PANELS))
    names, rest = shown["name"].tolist(), len(table) - len(shown)
    ax, y = style.rows(ax, [*names[:count], f"{rest:,} more", *names[count:]] if rest else names)
    y = np.delete(y, count) if rest else y
    for colour, rows in ((BLUE, shown["change"] >= 0), (RED, shown["change"] < 0)):
        part = shown[rows]
        style.segments(
            ax, part["change_low"], y[rows], part["change_high"], y[rows], color=colour, linewidth=1.1
        )
        style.dots(ax, part["change"], y[rows], colour)
    ax.axvline(0, color=style.INK, linewidth=0.6)
    ax.axvline(table["change"].mean(), color=GREY, linewidth=0.8, linestyle="--")
    style.legend(ax, [("The average change", style.key(GREY, linewidth=0.8, linestyle="--"))])
    style.name_axes(ax, f"Change in score {table.attrs['span']}, with its {level:.0%} interval")
    return ax


def _ends(table: pd.DataFrame, count: int) -> pd.DataFrame:
    return table if len(table) <= 2 * count else pd.concat([table.head(count), table.tail(count)])
