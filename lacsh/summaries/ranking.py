"""Rankings, and probabilities about them, from draws of every unit's score."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import Data, NewUnits
from lacsh.data.frames import chosen_labels
from lacsh.errors import InputError, listing, unknown
from lacsh.options import whole_number
from lacsh.summaries.parameters import exceedance
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import Table, interval, shares

GROUP_PROBABILITY = 0.95
SCALES = ("index", "0-100")
SCORES, RANKS = ("score", "score_low", "score_high"), ("rank_median", "rank_low", "rank_high")


class Scores:
    """Draws of some units' scores, as (draw, unit). `about` has further columns for their ranking.

    Units are ordered by `point`, or else by their median. Rank 1 is the highest, unless `up` is -1.
    """

    def __init__(
        self,
        sample: Sample,
        units: pd.Index,
        values: np.ndarray,
        about: dict[str, np.ndarray],
        point: np.ndarray | None = None,
    ) -> None:
        self.sample, self.data, self.units = sample, sample.data, units.rename("unit")
        self.values, self._about, self._point = values, about, point
        self.up = direction(self.data)
        self._known: dict[tuple[float, ...], tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def ranks(self) -> np.ndarray:
        if len(self.values) == 1 and self._point is not None:  # no noise, so ties are real
            return self.positions[None]
        return self._ranks_among(slice(None), self.up)

    def _ranks_among(self, columns: slice | np.ndarray, up: int) -> np.ndarray:
        ranks = ranks_of(self.values, columns)
        return ranks if up > 0 else np.subtract(ranks.shape[1] + 1, ranks, out=ranks)

    def _places_among(self, units: pd.Index, level: float, up: int) -> np.ndarray:
        """The median and the ends of these units' ranks, were there no others."""
        columns = self.units.get_indexer(units)
        if len(units) == len(self.units) and up == self.up:
            return self._intervals(level)[1][:, columns]
        return interval(self._ranks_among(columns, up), level)

    @property
    def positions(self) -> np.ndarray:
        return positions_of(self.up * self.point)

    @cached_property
    def point(self) -> np.ndarray:
        return self._intervals(0.9)[0][0] if self._point is None else self._point

    @cached_property
    def order(self) -> np.ndarray:
        """The units' columns, from rank 1."""
        return np.argsort(-self.up * self.point, kind="stable")

    def column(self, unit: Hashable) -> int:
        found = self.data.find(unit)
        if found not in self.units:
            raise InputError(f"{found} was left out of this ranking: it has no place.")
        return int(self.units.get_indexer(pd.Index([found]))[0])

    def columns(self, units: Iterable[Hashable] | None) -> np.ndarray:
        """For None, all of them, best first."""
        return self.order if units is None else np.array([*map(self.column, chosen_labels(units))], int)

    def _in_order(self, columns: dict[str, np.ndarray]) -> Table:
        ordered = {name: values[self.order] for name, values in columns.items()}
        return Table(ordered, self.units[self.order]).noted(*self.sample.subset_notes)

    def _names(self) -> np.ndarray:
        return self.data.info["name"].reindex(self.units).to_numpy()

    def _intervals(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Of the scores and of the ranks. Every figure asks for them, and sorting is most of a ranking."""
        key = tuple(shares(level))
        if key not in self._known:
            self._known[key] = around(self._point, self.values, level), interval(self.ranks, level)
        return self._known[key]

    def ranking(self, level: float, scale: str, ends: pd.Series | None = None) -> Table:
        """`ends` has the scores whose lowest and highest are 0 and 100. By default these."""
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        points, ranks = self._intervals(level)
        if scale == "0-100":
            reference = self.point if ends is None else ends
            points = (points - reference.min()) / np.ptp(reference) * 100
        columns = {"position": self.positions}
        columns |= dict(zip(SCORES + RANKS, (*points, *ranks), strict=True))
        return self._in_order(columns | {"group": self._groups, "name": self._names()} | self._about)

    @cached_property
    def _groups(self) -> np.ndarray:
        """A group ends where its first unit is almost surely above the next one."""
        ranks, tiers = np.array(self.ranks.T, order="C"), np.empty(len(self.units), int)
        group, leader, last = 1, self.order[0], np.inf
        for unit in self.order:
            above = np.count_nonzero(ranks[leader] < ranks[unit]) >= GROUP_PROBABILITY * len(self.values)
            if above and self.up * self.point[unit] < last:  # units that tie are never parted
                group, leader = group + 1, unit
            tiers[unit], last = group, self.up * self.point[unit]
        return tiers

    def probability_above(self, unit: Hashable, other: Hashable) -> float:
        return float((self.values[:, self.column(unit)] > self.values[:, self.column(other)]).mean())

    def pairwise(self, units: Iterable[Hashable] | None) -> Table:
        columns = self.columns(units)
        labels = self.units[columns]
        if labels.has_duplicates:
            raise InputError(f"{listing(labels[labels.duplicated()])} is named twice.")
        table = Table(exceedance(-self.up * self.ranks[:, columns]), labels, labels.rename("other"))
        return table.noted(*self.sample.subset_notes)

    def top(self, k: int) -> Table:
        probability = (self.ranks <= min(whole_number("k", k, 1), len(self.units))).mean(axis=0)
        return self._in_order({"probability": probability, "name": self._names()})

    def quantiles(self, count: int, level: float) -> Table:
        count, size = whole_number("count", count, 2), len(self.units)
        if count > size:
            raise InputError(f"{size} units cannot make {count} groups.")
        ends = -(-size * np.arange(1, count + 1) // count)  # each group's last rank
        first, last = (self.ranks <= ends[0]).mean(axis=0), (self.ranks > ends[-2]).mean(axis=0)
        middle, low, high = 1 + np.searchsorted(ends, [self.positions, *self._intervals(level)[1][1:]])
        columns = {
            "quantile": middle,
            "quantile_low": np.minimum(low, middle),
            "quantile_high": np.maximum(high, middle),
        }
        columns |= dict(zip(("p_worst", "p_best"), (last, first)[:: self.up], strict=True))
        names = self._about.get("name", self._names())
        return self._in_order(columns | {"position": self.positions, "name": names})

    def beside(self, other: Scores | pd.Series, level: float) -> Table:
        """This ranking and another, both over the units that they share. The rest follow, without places."""
        theirs = pd.Series(other.point, other.units) if isinstance(other, Scores) else other.dropna()
        shared = self.units[self.order][self.units[self.order].isin(theirs.index)]
        if len(shared) < 2:
            raise InputError(
                f"The two rankings share fewer than two units. This has {listing(self.units, 3)}; "
                f"the other has {listing(theirs.index, 3)}."
            )
        places = self._places_among(shared, level, self.up)
        table = pd.DataFrame(dict(zip(RANKS, places, strict=True)), shared, dtype=float)
        table.insert(
            0, "position", positions_of(self.up * self.point[self.units.get_indexer(shared)]).astype(float)
        )
        table["other_position"] = middle = theirs[shared].rank(ascending=self.up < 0)
        if isinstance(other, Scores):
            places = other._places_among(shared, level, self.up)
            table[[f"other_{name}" for name in RANKS]] = places.T.astype(float)
            middle = table["other_rank_median"]
        table["change"] = table["other_position"] - table["position"]
        moved = shared[(middle < table["rank_low"]) | (middle > table["rank_high"])]
        spearman = float(table["position"].corr(table["other_position"]))

        rest = self.units[self.order].append(theirs.index).unique().difference(shared, sort=False)
        units = shared.append(rest).rename("unit")
        names = pd.Series(units.map(str), units)
        for side in (other, self):
            if isinstance(side, Scores):
                names[side.units] = side._names()
        only_in = np.select([units.isin(shared), units.isin(self.units)], ["", "this"], "other")
        table = table.reindex(units).assign(moved=units.isin(moved), only_in=only_in, name=names)
        return Table(table).noted(*self.sample.subset_notes, spearman=spearman)


def direction(data: Data) -> int:
    """1 if rank 1 is the highest score, and -1 if it is the lowest."""
    return -1 if data.worst_first else 1


def around(point: np.ndarray | None, values: np.ndarray, level: float) -> np.ndarray:
    """The point, or else the median, and the two ends of an interval that is stretched to hold it."""
    middle, low, high = interval(values, level)
    middle = middle if point is None else point
    return np.array([middle, np.minimum(low, middle), np.maximum(high, middle)])


def positions_of(point: np.ndarray) -> np.ndarray:
    """1 for the highest. Units that tie share the better place."""
    return 1 + np.searchsorted(np.sort(-point), -point)


def predictions(
    rivals: Scores, new: NewUnits, scores: np.ndarray, level: float, point: np.ndarray | None = None
) -> Table:
    """New units' scores, and their ranks among rivals of the same draws. A what-if is not its own rival."""
    ranks, own = np.empty(scores.shape, int), rivals.units.get_indexer(pd.Index(new.same_as))
    for row, theirs, ours in zip(ranks, rivals.values, -rivals.up * scores, strict=True):
        theirs = -rivals.up * theirs
        row[:] = 1 + np.searchsorted(np.sort(theirs), ours) - ((own >= 0) & (theirs[own] < ours))
    columns = dict(zip(SCORES + RANKS, (*around(point, scores, level), *interval(ranks, level)), strict=True))
    columns["metrics_used"] = new.metrics.notna().sum(axis=1).to_numpy()
    return Table(columns, new.units.rename("unit")).noted(*rivals.sample.subset_notes)


def ranks_of(scores: np.ndarray, columns: slice | np.ndarray = slice(None)) -> np.ndarray:
    """Each draw's ranks among these columns, 1 for the highest."""
    units = len(scores[0, columns])
    kind = np.int16 if units < np.iinfo(np.int16).max else np.int32
    ranks = np.empty((len(scores), units), kind)
    places, step = np.arange(units, 0, -1, dtype=kind), max(1, 200_000 // units)
    for start in range(0, len(scores), step):
        rows = slice(start, start + step)
        np.put_along_axis(ranks[rows], scores[rows][:, columns].argsort(axis=1), places, axis=1)
    return ranks
