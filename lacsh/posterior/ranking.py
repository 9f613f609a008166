"""Questions about the ranking."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

import pandas as pd

from lacsh.data import Data
from lacsh.errors import InputError, LacshError, checks_keywords, unknown
from lacsh.notes import Kind, Note
from lacsh.posterior.base import Base, question
from lacsh.posterior.edition import Edition
from lacsh.posterior.years import YearQuestions
from lacsh.summaries import display
from lacsh.summaries.table import Table


class RankingQuestions(YearQuestions):
    @question
    def ranking(
        self,
        level: float = 0.9,
        scale: str = "index",
        *,
        smoothed: bool = False,
        pillar: str | None = None,
        year: int | None = None,
    ) -> Table:
        """Every unit's score and rank.

        Parameters
        ----------
        level : float
            The probability of the intervals.
        scale : {"index", "0-100"}
            The second puts the lowest score at 0 and the highest at 100.
        smoothed : bool
            Borrow from the dose and the neighbours too, as the joint model always does.
        pillar : str, optional
            Rank on this pillar, from its own metrics alone. Units that have none of them are left out.
        year : int, optional
            Rank another year of the history, with this fit's transforms, weights and scale.

        Returns
        -------
        DataFrame
            By unit, best first: position, score, score_low, score_high, rank_median, rank_low, rank_high,
            group (units that the data cannot tell from its first), name, outside (scored after the fit), and
            for scores from own metrics, observed (the share of the weight that the unit has metrics for).
        """
        if pillar is not None and smoothed:
            raise InputError("A pillar is scored from its own metrics alone, so it cannot be smoothed.")
        if year is not None and year != self.data.year:
            if smoothed:
                raise InputError(
                    "Only the outcome year can be smoothed, since the policy's model is of that."
                )
            return self._years.ranking(year, level, scale, pillar).noted(*self._contradictions)
        scores = self._smoothed if smoothed else self._scores
        return (
            (scores if pillar is None else self._own.pillar(pillar))
            .ranking(level, scale)
            .noted(*self._contradictions)
        )

    @checks_keywords
    def probability_above(self, unit: Hashable, other: Hashable) -> float:
        """The probability that one unit scores higher than another.

        Parameters
        ----------
        unit, other : label
            A label, a name or a country code.
        """
        return self._scores.probability_above(unit, other)

    @question
    def pairwise(self, units: Iterable[Hashable] | None = None) -> Table:
        """The probability that each row's unit is above each column's.

        Parameters
        ----------
        units : label or iterable of labels, optional
            By default all, best first.
        """
        return self._scores.pairwise(units)

    @question
    def probability_top(self, k: int = 10) -> Table:
        """Each unit's chance of being among the best.

        Parameters
        ----------
        k : int
            How many count as the best.

        Returns
        -------
        DataFrame
            By unit, best first: probability, name.
        """
        return self._scores.top(k)

    @question
    def beside(self, other: Base | pd.Series | str, level: float = 0.9) -> Table:
        """This ranking beside another, over the units that both have.

        Parameters
        ----------
        other : Fit, Series or str
            Another fit, a Series in which higher is better, or one of `data.comparisons`.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By unit: position, rank_median, rank_low, rank_high, other_position (for a fit also
            other_rank_median, other_rank_low, other_rank_high), change (places higher here), moved (the
            other's rank is outside this interval), only_in ("", "this" or "other"; such units come last,
            without places), name. `attrs["spearman"]` is the rank correlation.
        """
        if isinstance(other, Base):
            return self._beside_fit(other, level)
        if isinstance(other, str):
            if other not in self.data.comparisons:
                raise unknown("index to compare with", other, self.data.comparisons)
            other = self.data.info[other]
        if not (isinstance(other, pd.Series) and other.dtype.kind in "fiu" and other.index.is_unique):
            raise InputError("Compare with a Fit, or with a Series that has one number for each unit.")
        return self._scores.beside(other.astype(float), level)

    @question
    def policy_shift(self, level: float = 0.9) -> Table:
        """The ranking with the policy `beside` that without it.

        That is the smoothed ranking beside the plain one, so a negative `change` marks a unit that does
        better than policy and place predict. The joint model is fitted again with no treatment, once.

        Parameters
        ----------
        level : float
            The probability of the intervals.
        """
        if not self.model.treated:
            raise InputError("This fit has no treatment, so no policy moves its ranking.")
        if self.joint:
            table = self._beside_fit(self._without_treatment, level)
        else:
            table = self._smoothed.beside(self._scores, level)
        return table.noted(display.moved_by_policy(table, self.joint))

    @checks_keywords
    def update(self, data: Data, year: int | None = None, since: pd.DataFrame | None = None) -> Edition:
        """Rank a later year on this fit's transforms, weights and scale, without sampling.

        Parameters
        ----------
        data : Data
            The same metrics, with a later year as its own or in its history. It may revise the old years.
        year : int, optional
            The one to rank. By default that of `data` if it is later, or else the last that most units have.
        since : DataFrame, optional
            The `ranking()` of the edition to compare with. By default this fit's.
        """
        return Edition(self, data, year, since)

    def _beside_fit(self, other: Base, level: float) -> Table:
        notes = [Note(f"The other fit: {caveat}", Kind.OTHER_FIT) for caveat in other.caveats]
        return self._scores.beside(other._scores, level).noted(*notes)

    @cached_property
    def _without_treatment(self) -> Base:
        raise LacshError("That needs a second fit, which only a `Fit` can start.")
