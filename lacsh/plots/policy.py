"""What the policy does, and whether units with different doses can be compared."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from lacsh.data.policies import Policy
from lacsh.effects.panel import ADJUSTED_YEARS
from lacsh.plots import style
from lacsh.plots.metrics import metric_names
from lacsh.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, RED, SKY
from lacsh.posterior import Posterior
from lacsh.summaries.contrasts import in_words
from lacsh.summaries.past import Adjusters, Choices

BALANCE_LINES = (0.9, 0.95)
MOST_IN_RUG = 400


@style.of_fit
def dose_response(
    fit: Posterior,
    ax: Axes | None = None,
    *,
    adjust: str = "covariates",
    policy: str | None = None,
    adjusters: Adjusters = None,
    propensity: Any = None,
    own_year: bool | None = None,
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
    adjust, policy, adjusters, propensity, own_year, centered
        As for `fit.dose_response`.
    curves : int
        How many single draws to show.
    level : float
        The probability of the intervals.
    """
    chosen: dict[str, Any] = {"adjust": adjust, "centered": centered}
    chosen |= vars(Choices(policy, adjusters, propensity, own_year))
    table, shown = fit.dose_response(level=level, **chosen), fit.data.policy(policy)
    dose, effect, low, high = table[["dose", "effect", "low", "high"]].to_numpy().T
    colour, light = (BLUE, SKY) if adjust == "covariates" else (RED, ORANGE)
    ax = style.axes(ax, height=3.1)
    meaning = "Mean gain if all had this dose" if centered else "Mean of H, on its raw scale"
    style.name_axes(ax, shown.label, meaning)
    if centered:
        ax.axhline(0, color=GREY, linewidth=0.6)
    if shown.two_values is not None:
        style.segments(ax, [0, 1], low, [0, 1], high, color=colour, linewidth=1.2)
        points = style.dots(ax, [0, 1], effect, colour, 5)
        style.legend(ax, [(f"Estimate, with its {level:.0%} interval", points)])
        ax.set_xticks([0, 1], in_words(shown, *dose).split(" to "))
        ax.set_xlim(-0.6, 1.6)
        return ax
    _dose_axis(ax, shown, dose)
    band: dict[str, Any] = {"facecolor": light, "alpha": 0.25, "linewidth": 0}
    entries: list[Any] = [("Estimate", style.key(colour)), (f"{level:.0%} band", Patch(**band))]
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
    ax.plot(dose, effect, color=colour, linewidth=1.8)
    doses = np.unique(shown.dose.dropna())
    rug = doses[np.unique(np.linspace(0, len(doses) - 1, MOST_IN_RUG).round().astype(int))]
    ax.plot(rug, np.full(len(rug), 0.015), "|", color=INK, ms=4, mew=0.4, transform=ax.get_xaxis_transform())
    ax.margins(x=0.01, y=0.12)
    style.legend(ax, entries)
    return ax


def _dose_axis(ax: Axes, policy: Policy, doses: Any) -> None:
    style.user_scale(ax, "x", doses, policy.transform == "log")


@style.of_fit
def effect_over_time(
    fit: Posterior, from_dose: Any = None, to_dose: Any = None, ax: Axes | None = None, **options: Any
) -> Axes:
    """The effect of a lasting change by year, after the check of earlier trends.

    Parameters
    ----------
    fit : Fit
    from_dose, to_dose : float or str, optional
        As for `fit.effect_over_time`.
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    **options
        The other arguments of `fit.effect_over_time`.
    """
    after = fit.effect_over_time(from_dose, to_dose, **options)
    policy, level = fit.data.policy(after.attrs["policy"]), options.get("level", 0.9)
    ax = style.axes(ax, style.WIDE, 2.7, left=0.7)
    ax.axhline(0, color=GREY, linewidth=0.6)
    parts = [(f"Effect, with its {level:.0%} interval", after, BLUE, "o")]
    last_adjusted = -ADJUSTED_YEARS
    if (passed := after.attrs["trends_pass"]) is not None:
        options.pop("horizons", None)
        before = fit.earlier_trends(from_dose, to_dose, **options)
        parts.insert(
            0, (f"Earlier trend: {'none found' if passed else 'found'}", before, GREY if passed else RED, "D")
        )
        last_adjusted = before.index.max() + 1
    ax.axvspan(last_adjusted - 0.4, last_adjusted + ADJUSTED_YEARS + 0.4, color=PALE, linewidth=0, zorder=0)
    entries: list[Any] = []
    for name, table, colour, marker in parts:
        style.segments(ax, table.index, table["low"], table.index, table["high"], color=colour, linewidth=1.2)
        entries.append((name, style.dots(ax, table.index, table["effect"], colour, 4, marker=marker)))
    entries.insert(len(parts) - 1, ("Years adjusted for", Patch(color=PALE)))
    ax.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: style.number(round(value, 12))))
    change = in_words(policy, after.attrs["from_dose"], after.attrs["to_dose"])
    style.name_axes(
        ax, f"Years from a lasting change ({change}) in {policy.label}", "Change in score (index units)"
    )
    style.legend(ax, entries)
    return ax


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
    _dose_axis(ax, fit.data.policy(), table[["dose_low", "dose_high"]])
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
    _dose_axis(ax, fit.data.policy(), table["dose"])
    style.dots(ax, table["dose"], 100 * table["overlap"], size=2.6 if len(table) < 400 else 1.2, alpha=0.8)
    ax.set_ylim(-3, 103)
    style.name_axes(ax, fit.data.label("treatment"), "Share that could have had this dose (%)")
    return ax
