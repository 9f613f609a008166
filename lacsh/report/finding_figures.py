"""The figure of each validation, drawn from its table and details alone."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from lacsh.plots import style
from lacsh.plots.style import BLUE, GREY, INK, PALE, RED
from lacsh.summaries.agreement import SAME

LONGEST_NAME = 56


def draw(name: str, table: pd.DataFrame, details: dict[str, Any], ax: Axes | None) -> Axes:
    figure, row_height = FIGURES[name]
    with style.context():
        names = table.index.tolist()
        left = style.room_for(names, most=LONGEST_NAME)
        ax = style.axes(ax, style.WIDE, 0.8 + len(table) * row_height, left=left)
        figure(table, details, ax)
        style.name_rows(ax, names, most=LONGEST_NAME)
    return ax


def _marked(ax: Axes, x: np.ndarray, y: np.ndarray, flagged: np.ndarray, size: float = 3.6) -> None:
    style.dots(ax, x[~flagged], y[~flagged], BLUE, size)
    style.dots(ax, x[flagged], y[flagged], RED, size, marker="D")


def _keys(ax: Axes, usual: str, flagged: str, *more: tuple[str, object]) -> None:
    looks = ((usual, BLUE, "o"), (flagged, RED, "D"))
    entries = [
        (name, style.key(colour, marker=mark, markersize=3.6, ls="none")) for name, colour, mark in looks
    ]
    style.legend(ax, [*entries, *more])  # type: ignore[list-item]


def _holdout(table: pd.DataFrame, details: dict[str, Any], ax: Axes) -> None:
    rows = np.arange(len(table))
    held, missed = table["held"].to_numpy(), (table["hidden"] - table["held"]).to_numpy()
    low, high = (betaincinv(held + 0.5, missed + 0.5, share) for share in (0.05, 0.95))  # Jeffreys' interval
    coverage = table["coverage"].to_numpy()
    ax.axvline(details["level"], color=INK, lw=0.7, ls="--")
    style.segments(ax, np.minimum(low, coverage), rows, np.maximum(high, coverage), rows, color=GREY, lw=1)
    _marked(ax, coverage, rows, table["too_narrow"].to_numpy())
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.name_axes(ax, "Hidden values inside their predictive interval")
    _keys(ax, "Share, with 90% interval", "Too few", ("Claimed", style.key(INK, lw=0.7, ls="--")))


def _robustness(table: pd.DataFrame, details: dict[str, Any], ax: Axes) -> None:
    rows = np.arange(len(table))
    panel = ax
    if "effect" in table:  # two panels that share the rows, on axes that only hold their names
        ax.set_axis_off()
        panel, right = ax.inset_axes((0, 0, 0.46, 1)), ax.inset_axes((0.54, 0, 0.46, 1))
        for inset in (panel, right):
            style.name_rows(inset, [""] * len(rows))
        _effects(table, details, right)
    share, most = (table["moved"] / table["units"]).to_numpy(), details["most_moved"]
    style.segments(panel, 0, rows, share, rows, color=PALE, lw=2)
    panel.axvline(most, color=INK, lw=0.7, ls="--")
    _marked(panel, share, rows, share > most)
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    style.name_axes(panel, "Share outside their rank interval")
    _keys(panel, "Holds", "Moves")


def _effects(table: pd.DataFrame, details: dict[str, Any], ax: Axes) -> None:
    effect, low, high = table[["effect", "low", "high"]].to_numpy(float).T
    rows, known = np.arange(len(effect)), ~np.isnan(effect)
    ax.axvline(0, color=INK, lw=0.7)
    ax.axvline(details["effect"], color=INK, lw=0.7, ls="--")
    style.segments(ax, low[known], rows[known], high[known], rows[known], color=GREY, lw=1)
    _marked(ax, effect, rows, table["flipped"].to_numpy())
    style.name_axes(ax, "Effect, with 90% interval")
    style.legend(ax, [("The fit's own effect", style.key(INK, lw=0.7, ls="--"))])


def _spread(count: int) -> np.ndarray:
    """Offsets that fill a row evenly, so that points do not hide each other."""
    return 0.6 * (np.arange(count) * 0.618034 % 1 - 0.5)


def _placebo(table: pd.DataFrame, details: dict[str, Any], ax: Axes) -> None:
    ax.axvline(0, color=INK, lw=0.7)
    for row, (curve, real) in enumerate(table["real_effect"].items()):
        effect, claimed = (np.array(details[str(curve)][key]) for key in ("effect", "claimed"))
        reach = max(np.abs(effect).max(), abs(real), 1e-12)  # the rows' effects differ a thousandfold
        _marked(ax, effect / reach, row + _spread(len(effect)), claimed, 2.6)
        style.segments(ax, real / reach, row - 0.4, real / reach, row + 0.4, color=INK, lw=2, zorder=3)
        for side, align in ((-1, "right"), (1, "left")):
            style.write(ax, 1.03 * side, row, style.number(side * reach, 2), ha=align, color=GREY)
    ax.set(xlim=(-1.2, 1.2), xticks=[0])
    style.name_axes(ax, "Effect in index units, each row on its own scale")
    _keys(ax, "Placebo", "Placebo with an effect claimed", ("The real dose", style.key(INK, lw=2)))


def _numerics(table: pd.DataFrame, details: dict[str, Any], ax: Axes) -> None:
    ax.axvspan(-SAME, SAME, color=PALE, lw=0)
    for row, change in enumerate(table.index):
        gaps = np.concatenate(list(details[change].values()))
        _marked(ax, gaps, row + _spread(len(gaps)), np.abs(gaps) > SAME, 2)
    style.name_axes(ax, "Change in a posterior mean or sd (Monte Carlo errors)")
    _keys(ax, "The same", "Different")


# Each with the height of its rows, in inches.
FIGURES = {
    "holdout": (_holdout, 0.16),
    "robustness": (_robustness, 0.16),
    "placebo": (_placebo, 0.6),
    "numerics": (_numerics, 0.6),
}
