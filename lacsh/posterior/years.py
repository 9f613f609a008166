"""Questions about the years, all measured with the outcome year's ruler."""

from __future__ import annotations

from functools import cached_property

from lacsh.errors import LacshError
from lacsh.posterior.base import Base, question
from lacsh.summaries.table import Table
from lacsh.years.panel import Panel
from lacsh.years.tables import Years


class YearQuestions(Base):
    @question
    def change(
        self,
        from_year: int | None = None,
        to_year: int | None = None,
        level: float = 0.9,
        *,
        pillar: str | None = None,
        denoise: bool = False,
    ) -> Table:
        """How each unit's score changed between two years.

        Parameters
        ----------
        from_year, to_year : int, optional
            By default the first year that most units have, and the year that is ranked.
        level : float
            The probability of the intervals.
        pillar : str, optional
            Of this pillar's score.
        denoise : bool
            Shrink erratic moves. That suits noisy surveys, but understates a real shock.

        Returns
        -------
        DataFrame
            By unit, largest rise first: change and relative (less the average unit's), each with _low and
            _high; p_rise, p_relative_rise; position_from, position_to (among these units) and rank_change
            (places moved toward 1), with _low and _high; name. `attrs` has from_year and to_year.
        """
        return self._years.change(*self._span(from_year, to_year), level, pillar, denoise)

    @question
    def change_breakdown(
        self,
        from_year: int | None = None,
        to_year: int | None = None,
        *,
        by: str = "metric",
        denoise: bool = False,
    ) -> Table:
        """What each metric or pillar added to each unit's change.

        Parameters
        ----------
        from_year, to_year, denoise
            As for `change`.
        by : {"metric", "pillar"}
            What to give a column.

        Returns
        -------
        DataFrame
            By unit. A row sums to its change. A metric that a unit lacks adds what it did for like units.
        """
        return self._years.breakdown(*self._span(from_year, to_year), by, denoise)

    @question
    def paths(self, level: float = 0.9, *, pillar: str | None = None) -> Table:
        """Every unit's score in every year in which it has metrics for half of the weight.

        Parameters
        ----------
        level : float
            The probability of the intervals.
        pillar : str, optional
            Of this pillar's score.

        Returns
        -------
        DataFrame
            By (unit, year): score, score_low, score_high, position, observed, name, and the average unit's
            path as world, world_low, world_high.
        """
        return self._years.paths(level, pillar)

    @question
    def drift(self) -> Table:
        """Whether each metric's link to the index holds in the other years.

        Returns
        -------
        DataFrame
            By (metric, year): units; link (its slope on the other metrics' score, in sds) and link_change
            since the outcome year; shift (its mean move beyond what theirs implies, in sds); outside (the
            share of its values beyond the outcome year's range). turned, shifted and beyond mark where the
            last three are large enough to matter.
        """
        return self._years.drift.copy().noted(*self._years.doubts(self._years.panel.years))

    def _doubts(self) -> list[str]:
        """About the two years that a change is between by default."""
        return self._years.doubts(self._usual_span)

    @cached_property
    def _years(self) -> Years:
        return Years(self._own, Panel.of(self._part))

    @property
    def _has_changes(self) -> bool:
        try:
            return bool(self._usual_span)
        except LacshError:  # one year, the joint model, or too few metrics in the other years
            return False

    @property
    def _usual_span(self) -> tuple[int, int]:
        return self._years.usual_span

    def _span(self, from_year: int | None, to_year: int | None) -> tuple[int, int]:
        return (
            self._usual_span[0] if from_year is None else from_year,
            self._usual_span[1] if to_year is None else to_year,
        )
