"""Whether the outcome year's ruler still fits the other years."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from lacsh.data.roster import FEWEST_UNITS
from lacsh.errors import listing, spans
from lacsh.notes import Kind, Note
from lacsh.summaries.table import Table
from lacsh.years.panel import Panel
from lacsh.years.paths import Paths

LEAST_SHARE = 0.02  # of the weight. A lighter metric can move no score much
MOST_TURN, MOST_SHIFT = 0.3, 1.0  # sds of the metric: per sd of the other metrics' score, and in all
ERRORS = 4  # standard errors, so that chance seldom marks one of some hundred metrics and years
MOST_OUTSIDE = 0.25  # of a year's values
FAULTS = {
    "turned": "{} follows the other metrics differently in {} than in {}, so its weight may not suit then.",
    "shifted": "{} moves unlike the other metrics from {} to {}, everywhere at once. If its definition "
    "or its prices changed, that is in the scores; relative changes are hardly affected.",
    "beyond": "Many values of {} in {} lie outside the range of {}, so the index is extrapolated there.",
}


def check(panel: Panel, paths: Paths) -> Table:
    """By metric and year. Each year is set beside the outcome year over the units that have both."""
    z, formula, outcome = panel.z[panel.units.get_indexer(paths.units)], paths.formula, panel.outcome
    terms = np.stack([paths.terms(paths.anchor, t) for t in range(len(panel.years))], axis=2)
    terms += formula.terms(paths.at_anchor).to_numpy()[:, formula.shares > 0, None]
    scores, tables = np.where(paths.scored, terms.sum(axis=1), np.nan), {}
    for j, own in zip(np.flatnonzero(formula.shares > 0).tolist(), terms.swapaxes(0, 1), strict=True):
        now, others = z[:, j, outcome], scores - own
        table = _links(z[:, j] / np.nanstd(now), others / np.nanstd(others[:, outcome]), outcome)
        outside = (z[:, j] < np.nanmin(now)) | (z[:, j] > np.nanmax(now))
        table["outside"] = outside.sum(axis=0) / np.maximum(table["units"], np.isfinite(z[:, j]).sum(axis=0))
        table["beyond"] = table["outside"] > MOST_OUTSIDE + 2 / np.isfinite(now).sum()
        table[list(FAULTS)] &= formula.shares[j] >= LEAST_SHARE
        tables[panel.metrics[j]] = table.set_axis(panel.years)[table["units"].to_numpy() >= FEWEST_UNITS]
    columns = ["units", "link", "link_change", "shift", "outside", *FAULTS]
    return Table(pd.concat(tables, names=["metric", "year"])[columns])


def _links(metric: np.ndarray, others: np.ndarray, outcome: int) -> pd.DataFrame:
    """Each year's regression of a metric on the others' score. Both are (unit, year)."""
    both = np.isfinite(metric + others) & np.isfinite(metric + others)[:, [outcome]]
    count = np.maximum(both.sum(axis=0), 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.where(both, values, 0).sum(axis=0) / count

    def slope(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With each unit's influence on it."""
        x, y = x - mean(x), y - mean(y)
        spread = np.maximum(mean(x * x), 1e-12)
        found = mean(x * y) / spread
        return found, x * (y - found * x) / spread

    def clear(gap: np.ndarray, influence: np.ndarray, most: float) -> np.ndarray:
        return np.abs(gap) > np.maximum(most, ERRORS * np.sqrt(mean(influence**2) / np.maximum(count - 2, 1)))

    (link, pull), (base, base_pull) = slope(metric, others), slope(metric[:, [outcome]], others[:, [outcome]])
    moved = metric - metric[:, [outcome]] - base * (others - others[:, [outcome]])
    columns = {"units": count, "link": link, "link_change": link - base, "shift": mean(moved)}
    columns["turned"] = clear(link - base, pull - base_pull, MOST_TURN)
    columns["shifted"] = clear(mean(moved), moved - mean(moved), MOST_SHIFT)
    return pd.DataFrame(columns)


def doubts(table: pd.DataFrame, panel: Panel, years: Iterable[int]) -> list[str]:
    """A sentence for each fault that `check` found in these years, and for the cells that were left out."""
    years, data, found = list(years), panel.part.data, []
    table = table[table.index.isin(years, level="year")]
    for fault, sentence in FAULTS.items():
        for metric, rows in table[table[fault]].groupby(level="metric", sort=False):
            found.append(
                sentence.format(f"“{data.label(metric)}”", spans(rows.index.unique("year")), data.year)
            )
    wild = np.argwhere(panel.wild & np.isin(panel.years, years))
    if cells := listing(f"{panel.metrics[j]} of {panel.units[i]} in {panel.years[t]}" for i, j, t in wild):
        found.append(f"Treated as missing, since they are far beyond any value of {data.year}: {cells}.")
    return [Note(text, Kind.WARNING) for text in found]
