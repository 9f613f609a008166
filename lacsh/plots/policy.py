"""What the policy does, and whether units with different doses can be compared."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from lacsh.data import Data
from lacsh.plots import style
from lacsh.plots.metrics import metric_names
from lacsh.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, RED, SKY
from lacsh.posterior import Posterior

BALANCE_LINES = (0.9, 0.95)
MOST_IN_RUG = 400


@style.of_fit
def dose_response(
    fit: Posterior,
    ax: Axes | None = None,
    *,
    adjust: str = "covariates",
    adjusters: str | Iterable[str] | None = None,
    centered: bool = True,
    curves: int = 100,
    level: float = 0.9,
) -> Axes:
    """The curve of `fit.dose_response`, its band and `curves` of its draws, over a rug of the units' doses.

    Doses with thin support are shaded.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    adjust : {"covariates", "gps"}
        As for `fit.dose_response`.
    adjusters : str or iterable of str, optional
        As for `fit.dose_response`.
    centered : bool
        As for `fit.dose_response`.
    curves : int
        How many single draws to show.
    level : float
        The probability of the intervals.
    """
    chosen: dict[str, Any] = {"adjust": adjust, "centered": centered}
    chosen["adjusters"] = adjusters if adjusters is None or isinstance(adjusters, str) else tuple(adjusters)
    table = fit.dose_response(level=level, **chosen)
    dose, effect, low, high = table[["dose", "effect", "low", "high"]].to_numpy().T
    colour, light = (BLUE, SKY) if adjust == "covariates" else (RED, ORANGE)
    ax = style.axes(ax, height=3.1)
    _dose_axis(ax, fit.data, dose)
    band: dict[str, Any] = {"facecolor": light, "alpha": 0.25, "linewidth": 0}
    entries: list[Any] = [("Mean", style.key(colour)), (f"{level:.0%} band", Patch(**band))]
    if (thin := table["thin_support"].to_numpy()).any():
        borders = np.r_[dose[0], (dose[:-1] + dose[1:]) / 2, dose[-1]]
        for start, stop in borders[np.flatnonzero(np.diff(np.r_[0, thin, 0]))].reshape(-1, 2):
            ax.axvspan(start, stop, color=PALE, linewidth=0, zorder=0)
        entries.append(("Thin support", Patch(color=PALE)))
    ax.fill_between(dose, low, high, **band)
    if curves:
        draws = fit.dose_response_draws(curves=curves, **chosen).to_numpy()
        lines = [np.column_stack([dose, draw]) for draw in draws]
        ax.add_collection(LineCollection(lines, colors=colour, linewidths=0.3, alpha=0.16), autolim=False)
    if centered:
        ax.axhline(0, color=GREY, linewidth=0.6)
    ax.plot(dose, effect, color=colour, linewidth=1.8)
    doses = np.unique(fit.data.dose_from_model(np.asarray(fit.data.treatment)))
    rug = doses[np.unique(np.linspace(0, len(doses) - 1, MOST_IN_RUG).round().astype(int))]
    ax.plot(rug, np.full(len(rug), 0.015), "|", color=INK, ms=4, mew=0.4, transform=ax.get_xaxis_transform())
    ax.margins(x=0.01, y=0.12)
    meaning = "Mean score at this dose, less today's" if centered else "Mean of H, on its raw scale"
    style.name_axes(ax, fit.data.label("treatment"), meaning)
    style.legend(ax, entries)
    return ax


def _dose_axis(ax: Axes, data: Data, doses: Any, which: str = "x") -> None:
    transform = data.inputs["transforms"].get(getattr(data.treatment, "name", None))
    style.user_scale(ax, which, doses, transform == "log")


@style.of_fit
def balance(fit: Posterior, ax: Axes | None = None, *, block: int | None = None) -> Axes:
    """The paper's check: 1 - p for each block of doses. A block above a line is out of balance.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    block : int, optional
        As for `fit.balance`.
    """
    table = fit.balance(block)
    ax = style.axes(ax, height=3.1)
    _dose_axis(ax, fit.data, table[["dose_low", "dose_high"]])
    dose, apart = table["dose"].to_numpy(), table["separated"].to_numpy(bool)
    y = np.where(apart, 1, 1 - table["p_value"])
    for line, dashes in zip(BALANCE_LINES, (":", "--"), strict=True):
        ax.axhline(line, color=GREY, linewidth=0.7, linestyle=dashes)
    style.segments(ax, table["dose_low"], y, table["dose_high"], y, color=SKY, linewidth=0.8)
    style.segments(ax, dose, 1 - table["p_high"], dose, 1 - table["p_low"], color=GREY, linewidth=0.8)
    failed = y > BALANCE_LINES[1]
    kinds = (
        ("Passes", ~failed, BLUE, "o"),
        ("Fails", failed & ~apart, RED, "D"),
        ("Separated", apart, RED, "X"),
    )
    entries = [
        (name, style.dots(ax, dose[chosen], y[chosen], colour, marker=marker))
        for name, chosen, colour, marker in kinds
        if chosen.any()
    ]
    ax.set(ylim=(-0.03, 1.04), yticks=[0, 0.25, 0.5, 0.75, *BALANCE_LINES])
    style.name_axes(ax, fit.data.label("treatment"), "1 \N{MINUS SIGN} p, by block of doses")
    style.legend(ax, entries)
    return ax


@style.of_fit
def covariate_balance(fit: Posterior, ax: Axes | None = None) -> Axes:
    """Each pre-treatment variable's correlation with the dose, before and after the propensity score.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    """
    table = fit.covariate_balance().sort_values("before", key=abs, ascending=False, kind="stable")
    names = zip(metric_names(fit, table.index), table["kind"] != "covariate", strict=True)
    ax, y = style.rows(ax, [f"Earlier: {name}" if lagged else name for name, lagged in names])
    negligible = negligible_correlation(len(fit.data.units))
    ax.axvspan(-negligible, negligible, color=PALE, linewidth=0, zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.6)
    entries = [
        ("Unadjusted", style.dots(ax, table["before"], y, INK, 5, markerfacecolor="none")),
        ("Given the propensity score", style.dots(ax, table["after"], y, RED, 3, marker="D")),
        ("Weighted by it", style.dots(ax, table["weighted"], y, GREEN, marker="^")),
    ]
    ax.set_xlim(-1.05, 1.05)
    style.name_axes(ax, "Correlation with the dose")
    style.legend(ax, entries)
    return ax


def negligible_correlation(units: int) -> float:
    """The usual 0.1, or with few units, what one variable in a hundred exceeds by chance."""
    return round(max(0.1, 2.58 / units**0.5), 2)


@style.of_fit
def overlap(fit: Posterior, ax: Axes | None = None) -> Axes:
    """At each unit's dose, the share of all units for which that dose is plausible, given their past.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    """
    table = fit.overlap()
    ax = style.axes(ax, height=3.1)
    _dose_axis(ax, fit.data, table["dose"])
    style.dots(ax, table["dose"], 100 * table["overlap"], size=2.6 if len(table) < 400 else 1.2, alpha=0.8)
    ax.set_ylim(-3, 103)
    style.name_axes(ax, fit.data.label("treatment"), "Units that could have had this dose (%)")
    return ax
