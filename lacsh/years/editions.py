"""A later edition: newer data on a fit's ruler, and why each unit stands elsewhere than it was published."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh.data import Data
from lacsh.data.history import most_years, mostly_differing, usable
from lacsh.errors import InputError, listing
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.summaries.ranking import positions_of
from lacsh.summaries.table import Table
from lacsh.years.panel import Panel
from lacsh.years.tables import Years

ROUNDING = 1e-9  # the relative difference below which a value has not been revised


def by_year(data: Data) -> pd.DataFrame:
    """The metrics of `tracked` by unit and year, even where there is only one."""
    metrics = data.inputs["metrics"].loc[data.tracked.index]
    if (history := data.history) is not None:
        return history[metrics.columns]
    return metrics.set_axis(pd.MultiIndex.from_product([metrics.index, [data.year]], names=["unit", "year"]))


def newer_panel(part: IndexMeasurement, newer: Data) -> tuple[Panel, list[str]]:
    """The newer values, and the fit's own wherever there are none; and notes on those that cannot be used."""
    _refuse_unfit(part.data, newer)
    old = by_year(part.data)
    new, notes = usable(by_year(newer)[old.columns], part.ruler.transforms)
    if rescaled := listing(_rescaled(old, new)):
        raise InputError(
            f"In the newer data, the earlier years of {rescaled} are on another scale than the run's. "
            "Convert them, as with `multiplier`, or fit a new index."
        )
    names = pd.concat([newer.tracked["name"], part.data.tracked["name"]])
    names = names[~names.index.duplicated()]
    if len(years := sorted({*old.index.unique("year"), *new.index.unique("year")})) < 2:
        raise InputError(f"The newer data are of {years[0]}, as the run is. Name their own year.")
    years = sorted({*years[1 - most_years(len(names), old.shape[1]) :], part.data.year})
    index = pd.MultiIndex.from_product([names.index, years], names=["unit", "year"])
    return Panel(part, new.reindex(index).fillna(old.reindex(index)), names), notes


def _refuse_unfit(data: Data, newer: Data) -> None:
    if not isinstance(newer, Data):
        raise InputError(f"update takes a lacsh.Data, not a {type(newer).__name__}. Use Data(..., year=...).")
    if data.year is None or newer.year is None:
        whose = "fitted" if data.year is None else "newer"
        raise InputError(f"The {whose} data have no year. Give [years] outcome, or Data(year=...).")
    if lacking := listing(data.metrics.columns.difference(newer.metrics.columns)):
        raise InputError(f"The newer data lack {lacking}. An update needs the run's metrics, by their names.")
    if 2 * newer.indexed.isin(data.tracked.index).sum() < min(len(newer.indexed), len(data.indexed)):
        raise InputError(
            f"The newer data have other units than the run: {listing(newer.indexed, 3)} against "
            f"{listing(data.indexed, 3)}. Label them alike."
        )


def later_year(years: Years, asked: int | None) -> int:
    """The year that an edition ranks."""
    panel = years.panel
    fitted = panel.years[panel.outcome]
    year = panel.years[years.usual[-1] if asked is None else panel.place(asked)]
    if year <= fitted:
        found = (
            "most units have no later year in the newer data" if asked is None else f"{asked} is not later"
        )
        raise InputError(f"The run ranks {fitted}, and {found}. Name the year to rank.")
    return int(year)


def _rescaled(old: pd.DataFrame, new: pd.DataFrame) -> pd.Index:
    """The metrics whose typical revision is over half of their spread, as when shares become percent."""
    old, new = old.align(new, join="inner")
    spread = old.quantile(0.9) - old.quantile(0.1)
    return mostly_differing(old, new).intersection(old.columns[(new - old).median().abs() > spread / 2])


def revisions(data: Data, panel: Panel, newer: Data) -> Table:
    """The cells of the fit's years that the newer data change or fill."""
    old, new = by_year(data).align(by_year(newer)[panel.metrics], join="inner")
    rows, columns = np.nonzero((new.notna() & ~((new - old).abs() <= ROUNDING * old.abs())).to_numpy())
    units, years = (old.index[rows].get_level_values(k) for k in (0, 1))
    index = pd.MultiIndex.from_arrays([units, years, old.columns[columns]], names=["unit", "year", "metric"])
    return Table({"old": old.to_numpy()[rows, columns], "new": new.to_numpy()[rows, columns]}, index)


def movements(years: Years, year: int, since: int, published: pd.Series, level: float) -> Table:
    """From the `published` scores of `since` to those of `year`, in steps that sum exactly."""
    paths, new = years.of(), years.scores(year)
    now, change = pd.Series(new.point, new.units), years.change(since, year, level, None, False)
    revised = pd.Series(paths.point(years.panel.place(since)), paths.units)
    both = change.index.intersection(published.index, sort=False)
    units = new.units[new.order].append(published.index).unique().rename("unit")

    def places(scores: pd.Series) -> pd.Series:
        return (
            pd.Series(positions_of(new.up * scores.to_numpy()), scores.index).reindex(units).astype("Int64")
        )

    # So that rounding, as in a CSV file, is no revision and parts no tie.
    revision = (revised[both] - published[both]).where(lambda gap: gap.abs() > ROUNDING, 0)
    steps = [places(x) for x in (published, published[both], published[both] + revision, now[both], now)]
    columns = {
        "status": np.select([units.isin(both), units.isin(now.index)], ["stayed", "joined"], "left"),
        "published": published,
        "revision": revision,
        **{name: change.loc[both, name] for name in ("change", "change_low", "change_high", "p_rise")},
        "score": now,
        "published_position": steps[0],
        "places_by_revision": steps[1] - steps[2],
        "places_by_change": steps[2] - steps[3],
        "places_by_entry": steps[0] - steps[1] + steps[3] - steps[4],
        "position": steps[4],
        "name": pd.Series(years.panel.names, years.panel.units),
    }
    return Table(columns, units)
