"""Two rankings side by side."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from lacsh.plots import style
from lacsh.plots.style import BLUE, GREY, INK, RED
from lacsh.posterior import Posterior

MOST_NAMED, COMPACT_ROWS = 240, 45
MOVERS = 24
ROW = 0.105  # inches
LONGEST_NAME = 30


@style.of_fit
def ladder(
    fit: Posterior,
    other: Posterior | pd.Series | str | None = None,
    ax: Axes | None = None,
    *,
    names: tuple[str, str] | None = None,
    compact: bool = False,
    level: float = 0.9,
) -> Axes:
    """Join each unit's place in this ranking to its place in another, as `fit.beside(other)` gives them.

    A line is coloured if the other rank is outside this one's interval. Units that a side lacks come last.

    Parameters
    ----------
    fit : Fit
    other : Fit, Series or str, optional
        As for `fit.beside`. By default the ranking of `fit.policy_shift`.
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    names : pair of str, optional
        To head the two sides.
    compact : bool
        Keep to half a page by naming only the units that move furthest, as happens beyond 240.
    level : float
        The probability of the intervals.
    """
    table = fit.policy_shift(level) if other is None else fit.beside(other, level)
    shared, sides = table[table["only_in"] == ""], [table["only_in"] == side for side in ("this", "other")]
    count, named = len(shared), len(shared) <= (COMPACT_ROWS if compact else MOST_NAMED)
    here, there = shared["position"].to_numpy(), shared["other_position"].to_numpy()
    if named:
        there = shared["other_position"].rank(method="first").to_numpy()  # tied units get a row each
    row = 1 if named else count / COMPACT_ROWS  # the height of a line of text, in places
    alone = [_listed(table["name"][side], 40 if named else 3) for side in sides]
    below = row * (max(map(len, alone)) + 2) if any(alone) else 0
    height = max(ROW * (count + below) / row, 1.5)
    ax = style.axes(ax, style.WIDE, height + 0.65, left=0.05, right=0.05, bottom=0.05, top=0.6)
    ax.set(xlim=(-0.6, 1.6), ylim=(count + below + row, 1 - row))
    ax.set_axis_off()

    moved = shared["moved"].to_numpy(bool)
    kinds = (
        (f"Within its {level:.0%} interval", ~moved, GREY, 0.5, 0.6),
        ("Higher on the left", moved & (here <= there), BLUE, 0.9, 0.9),
        ("Lower on the left", moved & (here > there), RED, 0.9, 0.9),
    )
    shown = np.arange(count) if named else _far_movers(here, there, moved, row)
    for _, chosen, colour, width, alpha in kinds:
        faint = np.where(np.isin(np.flatnonzero(chosen), shown), alpha, min(0.25, 100 / count))
        style.segments(ax, 0, here[chosen], 1, there[chosen], colors=to_rgba_array(colour, faint), lw=width)
    entries = [(name, style.key(colour, linewidth=2 * width)) for name, _, colour, width, _ in kinds]
    style.legend(ax, entries, loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=3.6)

    units = [style.label(name, LONGEST_NAME) for name in shared["name"]]
    places = (shared["position"].to_numpy(), shared["other_position"].to_numpy())
    for i in map(int, shown):
        colour = INK if moved[i] else "#59626d"
        style.write(ax, -0.015, here[i], f"{units[i]} · {places[0][i]:g}", ha="right", color=colour)
        style.write(ax, 1.015, there[i], f"{places[1][i]:g} · {units[i]}", color=colour)

    headings = names or titles(fit, other)
    above = style.shifted(ax, ax.get_xaxis_transform(), 0, 9)
    for x, align, title, rest in zip((-0.015, 1.015), ("right", "left"), headings, alone, strict=True):
        # Cut in the middle, since the names of two folders differ at their ends.
        heading = style.label(title if len(title) <= 27 else f"{title[:11]}…{title[-15:]}")
        style.write(ax, x, 1, heading, transform=above, ha=align, size=style.FONT, weight="bold")
        for line, text in enumerate(["Only on this side:", *rest] if rest else []):
            style.write(ax, x, count + row * (line + 2), text, ha=align, color=GREY if line else INK)
    spearman = f"{table.attrs['spearman']:.2f}".replace("-", "\N{MINUS SIGN}")
    agreement = f"Rank correlation {spearman} over the {count:,} on both sides"
    style.write(ax, 0.5, 1, agreement, transform=above, ha="center", size=style.FONT - 1)
    return ax


def titles(fit: Posterior, other: Posterior | pd.Series | str | None) -> tuple[str, str]:
    if other is None:
        return (
            ("With the policy", "Without it") if fit.joint else ("With policy and place", "Own metrics alone")
        )
    name = other if isinstance(other, str) else getattr(other, "name", None)
    return "This index", "The other" if name is None else fit.data.label(name)


def _listed(names: pd.Series, most: int) -> list[str]:
    rest = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return [*(style.label(name, LONGEST_NAME) for name in names.iloc[:most]), *rest]


def _far_movers(here: np.ndarray, there: np.ndarray, moved: np.ndarray, row: float) -> np.ndarray:
    """Those that leave their interval, then others, the furthest first. No name may cover another."""
    chosen: list[int] = []
    for i in np.lexsort((-np.abs(here - there), ~moved))[: 10 * MOVERS]:
        if all(min(abs(here[i] - here[j]), abs(there[i] - there[j])) >= row for j in chosen):
            chosen.append(i)
    return np.array(chosen[:MOVERS])
