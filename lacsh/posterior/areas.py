"""Questions about many small units: the larger areas that they make up, and their deciles."""

from __future__ import annotations

import pandas as pd

from lacsh.areas import Areas
from lacsh.posterior.base import question
from lacsh.posterior.years import YearQuestions
from lacsh.summaries.table import Table


class AreaQuestions(YearQuestions):
    @question
    def aggregate(
        self,
        by: str | pd.Series,
        weights: str | pd.Series | None = None,
        level: float = 0.9,
        *,
        pillar: str | None = None,
        year: int | None = None,
        from_year: int | None = None,
    ) -> Table:
        """The scores, ranks and changes of larger areas, as population-weighted means of their units'.

        Parameters
        ----------
        by : str or Series
            A column of `data.info` such as "state", or each unit's area.
        weights : str or Series, optional
            A column of `data.info`, a covariate, or each unit's weight. By default the one named population.
        level : float
            The probability of the intervals.
        pillar : str, optional
            Of this pillar's scores.
        year, from_year : int, optional
            The year to rank, and the one that changes start from. By default as for `ranking` and `change`.

        Returns
        -------
        DataFrame
            By area: the columns of `ranking` up to name, then units and population (its totals). With a
            history also change, change_low, change_high and p_rise, whose years are in `attrs["span"]`.
        """
        areas = Areas(self._own, by, weights, pillar)
        if year is None or year == self.data.year:
            table, year = areas.in_outcome_year(level), self.data.year
        else:
            table = areas.in_year(self._years, year, level)
        if from_year is None and self._has_changes:
            from_year = self._usual_span[0]
        if from_year is None or year is None or from_year == year:
            return table
        change, span = areas.change(self._years, from_year, year, level), f"from {from_year} to {year}"
        return table.assign(**change).noted(f"The change is {span}.", span=span)

    @question
    def quantiles(
        self, count: int = 10, level: float = 0.9, *, pillar: str | None = None, year: int | None = None
    ) -> Table:
        """Each unit's decile, or other quantile, and its chances of being in the worst and in the best.

        Parameters
        ----------
        count : int
            How many equal groups: 10 for deciles, 5 for quintiles.
        level : float
            The probability of the intervals.
        pillar, year
            As for `ranking`.

        Returns
        -------
        DataFrame
            By unit, in the order of the ranking: quantile (1 holds rank 1), quantile_low, quantile_high,
            p_worst, p_best, position, name.
        """
        if year is not None and year != self.data.year:
            return self._years.scores(year, pillar).quantiles(count, level)
        return (self._scores if pillar is None else self._own.pillar(pillar)).quantiles(count, level)
