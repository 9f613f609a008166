"""`Edition`: a later year's ranking on a fit's frozen ruler."""

from __future__ import annotations

import pandas as pd

from lacsh.data import Data
from lacsh.errors import InputError
from lacsh.posterior.base import Base, question
from lacsh.posterior.years import YearQuestions
from lacsh.summaries.table import Table
from lacsh.years import editions
from lacsh.years.tables import Years


class Edition(YearQuestions):
    """What `Fit.update` returns. It ranks `year`, and compares that with what was published for `since`.

    `change`, `change_breakdown`, `paths` and `drift` are a fit's, on the newer data.
    """

    def __init__(self, fit: Base, newer: Data, year: int | None, published: pd.DataFrame | None) -> None:
        super().__init__(fit.problem, fit.draws, fit.tuning, fit.timing, target=fit.target)
        self.caveats, self.newer = fit.caveats, newer
        panel, self.notes = editions.newer_panel(fit._part, newer)
        self._years = Years(fit._own, panel, revised=True)
        if published is None:
            published = fit._own.index.ranking(0.9, "index").assign(year=fit.data.year)
        if not (
            isinstance(published, pd.DataFrame) and {"score", "year"} <= set(published) and len(published)
        ):
            raise InputError("since must be an earlier edition's ranking, with its columns score and year.")
        self._published = published["score"]
        self.since = int(published["year"].iloc[0])
        if year is None:
            year = newer.year if newer.year != fit.data.year else None
        self.year = editions.later_year(self._years, year)
        if self.since >= self.year:
            raise InputError(
                f"The edition to compare with is of {self.since}, which is not before {self.year}."
            )

    def __repr__(self) -> str:
        return f"<Edition of {self.year}, on the ruler of {self.data.year}>"

    @question
    def ranking(self, level: float = 0.9, scale: str = "index", *, pillar: str | None = None) -> Table:
        """The new year's ranking, with the columns of `Fit.ranking` and the year.

        Parameters
        ----------
        level, scale, pillar
            As for `Fit.ranking`. 0 and 100 stay where the fit put them.
        """
        return self._years.ranking(self.year, level, scale, pillar).assign(year=self.year).noted(*self.notes)

    @question
    def movements(self, level: float = 0.9) -> Table:
        """Why each unit's score and place differ from those that were published.

        Parameters
        ----------
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By unit: status (stayed, joined or left); published + revision (of old data) + change = score,
            with change_low, change_high and p_rise; published_position, less the places gained by revision,
            by change and by entry (others that joined or left), is position; name.
        """
        return editions.movements(self._years, self.year, self.since, self._published, level)

    def revisions(self) -> Table:
        """The values of the fit's years that the newer data change or fill.

        Returns
        -------
        DataFrame
            By (unit, year, metric): old, new.
        """
        return editions.revisions(self.data, self._years.panel, self.newer)

    @property
    def _usual_span(self) -> tuple[int, int]:
        return self.since, self.year
