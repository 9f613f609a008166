"""The tables of the years: a year's ranking, changes and what made them, and paths."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.errors import InputError, listing, refuse_unknown
from lacsh.summaries.index import OwnScores
from lacsh.summaries.ranking import Scores, around, direction, positions_of, ranks_of
from lacsh.summaries.table import Table, interval, with_interval
from lacsh.years import drift
from lacsh.years.panel import Panel
from lacsh.years.paths import Paths

USUAL_COVER = 0.75  # of the ranked units, which a year must score to be chosen by default


class Years:
    """The outcome year's scores are `own`'s, unless the panel's values are `revised`."""

    def __init__(self, own: OwnScores, panel: Panel, revised: bool = False) -> None:
        self.own, self.panel, self._revised = own, panel, revised
        self._paths: dict[str | None, Paths] = {}

    def of(self, pillar: str | None = None) -> Paths:
        if pillar not in self._paths:
            formula = self.own.formula if pillar is None else self.own.pillar_formula(pillar)
            self._paths[pillar] = Paths(self.panel, formula, self.own.points(pillar).index)
        return self._paths[pillar]

    @cached_property
    def drift(self) -> Table:
        return drift.check(self.panel, self.of())

    def doubts(self, years: Iterable[int]) -> list[str]:
        return drift.doubts(self.drift, self.panel, years)

    @property
    def usual(self) -> np.ndarray:
        """The places of the years in which most units are scored."""
        counts = self.of().scored.sum(axis=0)
        return np.flatnonzero(counts >= USUAL_COVER * counts[self.panel.outcome])

    @property
    def usual_span(self) -> tuple[int, int]:
        """From the first usual year to the outcome year, or from that to the last."""
        outcome = self.panel.outcome
        usual = self.usual if len(self.usual) > 1 else np.flatnonzero(self.of().scored.any(axis=0))
        if len(usual) < 2:
            raise InputError("In no other year does a unit have metrics for half of the weight.")
        start, end = (usual[0], outcome) if usual[0] < outcome else (outcome, usual[-1])
        return int(self.panel.years[start]), int(self.panel.years[end])

    def scores(self, year: int, pillar: str | None = None) -> Scores:
        t = self.panel.place(year)
        if t == self.panel.outcome and not self._revised:
            return self.own.index if pillar is None else self.own.pillar(pillar)
        paths = self.of(pillar)
        if not (rows := paths.scored[:, t]).any():
            raise InputError(f"In {year} no unit has metrics for half of the weight.")
        point, draws = paths.point(t)[rows], paths.score_draws(t)[:, rows]
        about = {
            "name": paths.names[rows],
            "outside": np.zeros(len(point), bool),
            "observed": paths.observed[rows, t],
        }
        return Scores(
            paths.sample, paths.units[rows], draws if paths.noise.scale.any() else point[None], about, point
        )

    def ranking(self, year: int, level: float, scale: str, pillar: str | None) -> Table:
        table = self.scores(year, pillar).ranking(level, scale, self.own.points(pillar))
        return table.noted(*self.doubts([year]))

    def in_both(self, paths: Paths, from_year: int, to_year: int) -> tuple[int, int, np.ndarray, list[str]]:
        start, end = map(self.panel.place, (from_year, to_year))
        if start == end:
            raise InputError(f"A change is between two years, but both are {from_year}.")
        if not (rows := paths.scored[:, start] & paths.scored[:, end]).any():
            raise InputError(f"No unit has metrics for half of the weight in both {from_year} and {to_year}.")
        lacking = listing(paths.names[paths.scored[:, start] != paths.scored[:, end]])
        notes = [f"Left out, with too few metrics in one of the two years: {lacking}."] if lacking else []
        return start, end, rows, notes + self.doubts([from_year, to_year])

    def change(self, from_year: int, to_year: int, level: float, pillar: str | None, denoise: bool) -> Table:
        paths = self.of(pillar)
        start, end, rows, notes = self.in_both(paths, from_year, to_year)
        point = paths.terms(start, end, denoise)[rows].sum(axis=1)
        draws, scores = paths.change_draws(start, end, denoise)[:, rows], paths.score_draws(end)[:, rows]
        relative = draws - draws.mean(axis=1, keepdims=True)
        up = direction(self.own.part.data)
        before, after = (positions_of(up * paths.point(year)[rows]) for year in (start, end))
        _, fewest, most = interval(up * (ranks_of(scores - draws) - ranks_of(scores)), level)
        columns = {
            **with_interval("change", around(point, draws, level)),
            **with_interval("relative", around(point - point.mean(), relative, level)),
            "p_rise": (draws > 0).mean(axis=0),
            "p_relative_rise": (relative > 0).mean(axis=0),
            "position_from": before,
            "position_to": after,
            "rank_change": before - after,
            "rank_change_low": np.minimum(fewest, before - after),
            "rank_change_high": np.maximum(most, before - after),
            "name": paths.names[rows],
        }
        table = Table(columns, paths.units[rows]).iloc[np.argsort(-point, kind="stable")]
        return table.noted(
            *notes, from_year=from_year, to_year=to_year, span=f"from {from_year} to {to_year}"
        )

    def breakdown(self, from_year: int, to_year: int, by: str, denoise: bool) -> Table:
        refuse_unknown("breakdown", [by], ("metric", "pillar"))
        paths = self.of()
        start, end, rows, notes = self.in_both(paths, from_year, to_year)
        terms = paths.terms(start, end, denoise)[rows]
        table = Table(terms, paths.units[rows], paths.metrics).iloc[
            np.argsort(-terms.sum(axis=1), kind="stable")
        ]
        table = table.reindex(columns=self.panel.metrics, fill_value=0.0)
        return (table if by == "metric" else self.own.by_pillar(table)).noted(*notes)

    def paths(self, level: float, pillar: str | None) -> Table:
        paths, parts = self.of(pillar), {}
        world = around(*paths.world(), level)
        for t in np.flatnonzero(paths.scored.any(axis=0)):
            scores = self.scores(year := int(paths.years[t]), pillar)
            rows = paths.units.get_indexer(scores.units)
            columns = with_interval("score", around(scores.point, scores.values, level))
            columns |= {"position": scores.positions, "observed": paths.observed[rows, t]}
            parts[year] = pd.DataFrame(
                columns | with_interval("world", world[:, t]) | {"name": paths.names[rows]}, rows
            )
        table = pd.concat(parts).swaplevel().sort_index()
        rows, years = (table.index.get_level_values(k) for k in (0, 1))
        index = pd.MultiIndex.from_arrays([paths.units[rows], years], names=["unit", "year"])
        return Table(table.set_axis(index)).noted(*self.doubts(paths.years))
