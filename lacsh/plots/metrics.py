"""How the metrics and the index relate."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lacsh.errors import InputError, unknown
from lacsh.plots import style
from lacsh.plots.groups import AUTOMATIC, Groups
from lacsh.plots.panels import Panel, grid
from lacsh.posterior import Posterior

REVERSED = "\N{NO-BREAK SPACE}\N{DOWNWARDS ARROW}"


@style.of_fit
def loadings(fit: Posterior, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
    """How far each metric rises per index unit. An arrow marks one that is better when lower.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    level : float
        The probability of the intervals.
    """
    return _intervals(fit, fit.loadings(level), "loading", f"Loading, with its {level:.0%} interval", ax)


@style.of_fit
def weights(fit: Posterior, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
    """The weight that the index implicitly gives each metric.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    level : float
        The probability of the intervals.
    """
    return _intervals(fit, fit.weights(level), "weight", f"Implied weight, with its {level:.0%} interval", ax)


def _intervals(fit: Posterior, table: pd.DataFrame, column: str, title: str, ax: Axes | None) -> Axes:
    table = table.sort_values(column, ascending=False, kind="stable")
    ax, y = style.rows(ax, metric_names(fit, table.index), top=0.08)
    ax.axvline(0, color=style.GREY, linewidth=0.6)
    style.segments(ax, table["low"], y, table["high"], y, color=style.BLUE, linewidth=1.3)
    style.dots(ax, table[column], y)
    style.name_axes(ax, title)
    return ax


def metric_names(fit: Posterior, metrics: Sequence[Hashable] | pd.Index) -> list[str]:
    return [style.label(fit.data.label(name), style.LONGEST_LABEL - 2) + arrow(fit, name) for name in metrics]


def arrow(fit: Posterior, metric: Hashable) -> str:
    """The mark of a metric that is better when lower, or nothing."""
    part = fit.problem.measurement
    return REVERSED if metric in part.metrics.columns[part.signs < 0] else ""


@style.of_fit
def metric(fit: Posterior, name: str, ax: Axes | None = None, *, by: str | None = AUTOMATIC) -> Axes:
    """One metric, in its own units, against the score.

    Parameters
    ----------
    fit : Fit
    name : str
        The metric.
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    by : str or None
        The column of `fit.data.info` to colour by. By default the first with few enough groups.
    """
    inputs, table = fit.data.inputs, fit.ranking()
    if name not in fit.data.metrics:
        raise unknown("metric", name, fit.data.metrics.columns)
    values = inputs["metrics"].loc[table.index, name].to_numpy(float)
    table, values = table[~np.isnan(values)], values[~np.isnan(values)]
    groups = Groups(fit.data, by, table["outside"])
    top = groups.legend_room(style.HALF - 0.6)
    ax = style.axes(ax, height=2.8 + top, left=0.76, top=top)
    groups.draw(ax, table["score"].to_numpy(), values, 3 if len(table) < 400 else 1.2)
    style.user_scale(ax, "y", values, inputs["transforms"].get(name) == "log")
    style.name_axes(ax, "Score (index units)", fit.data.label(name))
    groups.legend(ax, style.HALF - 0.6)
    return ax


@style.of_fit
def breakdown(fit: Posterior, unit: Hashable, ax: Axes | None = None, *, smoothed: bool = False) -> Axes:
    """What each metric adds to one unit's score, and if it is smoothed, the policy and the neighbours.

    Parameters
    ----------
    fit : Fit
    unit : label
        A label, a name or a country code.
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    smoothed : bool
        As for `fit.breakdown`.
    """
    table = fit.breakdown([unit], smoothed=smoothed)
    parts, metrics = table.to_numpy()[0], fit.data.metrics.columns
    order = [*np.argsort(-parts[: len(metrics)], kind="stable"), *range(len(metrics), len(parts))]
    names = [*metric_names(fit, metrics), *model_parts(fit)]
    ax, y = style.rows(ax, [names[i] for i in order])
    ax.barh(y, parts[order], 0.65, color=[style.BLUE if parts[i] > 0 else style.RED for i in order])
    ax.axvline(0, color=style.GREY, linewidth=0.6)
    if len(parts) > len(metrics):
        ax.axhline(len(metrics) - 0.5, color=style.GREY, linewidth=0.6, linestyle=":")
    name = style.label(fit.data.info["name"][table.index[0]])
    ax.set_title(
        f"{name}: {'mean score' if fit.joint else 'score'} {parts.sum():z.2f}",
        loc="left",
        weight="bold",
        **style.LITERAL,
    )
    style.name_axes(ax, "Contribution to the score")
    return ax


@style.of_fit
def pillars(fit: Posterior, ax: Axes | None = None) -> Axes:
    """Each declared pillar's scores against the index's, with its share of the weight.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    """
    if len(fit.data.pillars) < 2:
        raise InputError("This figure needs at least two declared pillars.")
    shares, overall = fit.pillars()["share"], fit.ranking()["score"]
    scores = {name: fit.ranking(pillar=str(name))["score"] for name in shares.index}
    every = pd.concat([overall, *scores.values()])
    ends = every.min(), every.max()
    panels = [Panel(f"{style.label(name, 22)}: {share:.0%}", ends, ends) for name, share in shares.items()]
    ax, places = grid(ax, panels, "The index's score", "Pillar")
    for own, place in zip(scores.values(), places, strict=True):
        ax.plot(ends, ends, color=style.GREY, linewidth=0.5, transform=place)
        size, alpha = 1.8 if len(own) < 400 else 0.8, min(1, max(0.05, 2000 / len(own)))
        style.dots(ax, overall[own.index], own, size=size, alpha=alpha, transform=place)
    return ax


def model_parts(fit: Posterior) -> tuple[str, str]:
    """Names for the last two columns of a smoothed breakdown, whose meaning depends on the model."""
    only_policy = fit.model.terms and not fit.model.uses("covariates", "lagged_metrics")
    return (
        "The policy" if only_policy else "The model's terms",
        "Pull toward the average" if fit.model.correlation == "none" else "Neighbours",
    )
