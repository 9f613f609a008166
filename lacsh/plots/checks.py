"""Figures for judging the model and the sampler."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from lacsh.errors import InputError, unknown
from lacsh.plots import style
from lacsh.plots.metrics import metric_names
from lacsh.plots.style import BLUE, GREY, INK, PALE, RED, SKY
from lacsh.posterior import Posterior
from lacsh.summaries.parameters import variable_of
from lacsh.summaries.sample import DERIVED, Sample

TRACE_POINTS, TRACE_CHAINS = 250, 7  # per chain, and chains
REACH = 2.4  # of an observed statistic, in half-widths of its interval, before it becomes an arrow
FADED = 0.01  # a correlation


@style.of_fit
def spatial_correlation(fit: Posterior, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
    """The correlation of two units' unexplained scores against the distance between them, with a band.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    level : float
        The probability of the intervals.
    """
    table = fit.spatial_correlation(level=level)
    if (gone := table["high"] < FADED).mean() > 0.5:  # so that a short range is not a spike at zero
        table = fit.spatial_correlation(np.linspace(0, table["distance_km"][gone].iloc[0], len(table)), level)
    km, middle, low, high = table[["distance_km", "correlation", "low", "high"]].to_numpy().T
    ax = style.axes(ax, right=0.25)
    band = ax.fill_between(km, low, high, facecolor=SKY, alpha=0.3, linewidth=0)
    style.legend(ax, [("Median", ax.plot(km, middle, color=BLUE)[0]), (f"{level:.0%} band", band)])
    style.user_scale(ax, "x", km, logarithmic=False)
    ax.set(xlim=(0, km[-1]), ylim=(-0.01, 1.01))
    style.name_axes(ax, "Distance (km)", "Correlation")
    return ax


@style.of_fit
def predictive_checks(fit: Posterior, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
    """Each metric's statistics against those of data drawn from the fit. Every interval is drawn as wide.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    level : float
        The probability of the intervals.
    """
    table = fit.predictive_checks(level)
    metrics, statistics = (table.index.unique(depth) for depth in (0, 1))
    ax, _ = style.rows(ax, metric_names(fit, metrics))
    y, column = np.divmod(np.arange(len(table)), len(statistics))
    observed, low, high = table[["observed", "low", "high"]].to_numpy().T
    gap = (2 * observed - low - high) / np.maximum(high - low, 1e-12)
    half = 0.44 / REACH
    x, misfit = column + half * gap.clip(-REACH, REACH), table["misfit"].to_numpy(bool)
    style.segments(ax, column - half, y, column + half, y, color=SKY, alpha=0.5, linewidth=5)
    for marker, chosen in (("o", np.abs(gap) <= REACH), ("<", gap < -REACH), (">", gap > REACH)):
        style.dots(ax, x[chosen & ~misfit], y[chosen & ~misfit], INK, 2.6, marker=marker)
        style.dots(ax, x[chosen & misfit], y[chosen & misfit], RED, 4, marker=marker.replace("o", "D"))
    borders = np.arange(len(statistics) + 1) - 0.5
    style.segments(ax, borders, -1, borders, len(metrics), color=PALE, linewidth=0.6)
    ax.set_xticks(
        range(len(statistics)), ["Spread (sd)" if name == "sd" else name.capitalize() for name in statistics]
    )
    ax.set_xlim(borders[0], borders[-1])
    ax.grid(False)
    entries = [
        (f"{level:.0%} of replicated data", style.key(SKY, alpha=0.5, linewidth=5)),
        ("Observed", style.key(INK, marker="o", markersize=2.6, linestyle="none")),
        ("Observed, and a misfit", style.key(RED, marker="D", markersize=4, linestyle="none")),
    ]
    style.legend(ax, entries)
    return ax


@style.of_fit
def traces(fit: Posterior, ax: Axes | None = None, *, quantities: str | Iterable[str] | None = None) -> Axes:
    """Evenly spaced draws by chain, for quantities named as in `fit.diagnostics()`.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
        To draw on. By default new ones, which are returned.
    quantities : str or iterable of str, optional
        By default, of each variable the quantity that mixes worst.
    """
    table = fit.diagnostics()
    chains = fit.draws.chains
    sample = Sample(fit.problem, fit.draws, fit.tuning, TRACE_POINTS * chains)
    variables = variable_of(sample)
    if quantities is None:
        worst = table["ess_bulk"].fillna(0).groupby(variables.get, sort=False)
        names = worst.idxmin().tolist()
    elif not (names := [quantities] if isinstance(quantities, str) else list(quantities)):
        raise InputError("Name at least one quantity to plot.")
    for name in names:
        if name not in table.index:
            raise unknown("quantity", name, table.index)
    x, left = fit.draws.positions(sample.most) + 1, max(style.room_for(names), 1.6)
    ax = style.axes(ax, style.WIDE, 0.48 * len(names) + 0.7, left=left, right=0.6)
    at_left, at_right = (style.shifted(ax, ax.get_yaxis_transform(), shift, 0) for shift in (-4, 4))
    colours, lines = list(style.COLOURS[: min(chains, TRACE_CHAINS)]), []
    for row, name in enumerate(names):
        variable = variables[name]
        every = sample.identified(variable) if variable in DERIVED else sample[variable]
        values = every[:, sample.quantities(variable).index(name)].reshape(chains, -1)[: len(colours)]
        positive = sample.parameter(variable).positive
        shown = np.log(values) if positive else values
        heights = row + 0.42 - 0.84 * (shown - shown.min()) / (np.ptp(shown) or 1)
        lines += [np.column_stack([x, chain]) for chain in heights]
        ess, r_hat = table.loc[name, ["ess_bulk", "r_hat"]].to_numpy(float)
        title = f"{style.label(name)}, log scale" if positive else style.label(name)
        style.write(ax, 0, row - 0.14, title, transform=at_left, ha="right", size=style.FONT - 1)
        if np.isfinite(ess + r_hat):
            judged = f"R-hat {r_hat:.3f}, ESS {ess:,.0f}"
            style.write(ax, 0, row + 0.14, judged, transform=at_left, ha="right", color=GREY)
        for y, value in ((row - 0.3, values.max()), (row + 0.3, values.min())):
            style.write(ax, 1, y, f"{value:.3g}", transform=at_right, color=GREY)
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=0.4, alpha=0.75))
    style.name_rows(ax, [])
    ax.set(xlim=(0, fit.draws.length + 1), ylim=(len(names) - 0.45, -0.55))
    style.user_scale(ax, "x", x, logarithmic=False)
    style.name_axes(ax, "Draw" if chains <= TRACE_CHAINS else f"Draw ({TRACE_CHAINS} of the {chains} chains)")
    style.legend(ax, [(f"Chain {i}", style.key(colour)) for i, colour in enumerate(colours, 1)], TRACE_CHAINS)
    return ax
