"""Questions about why a unit scores as it does."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

from lacsh.errors import InputError, listing, refuse_unknown
from lacsh.posterior.base import Base, question
from lacsh.summaries import makeup, parameters, smoothing
from lacsh.summaries.table import Table
from lacsh.summaries.units import breakdown


class MakeupQuestions(Base):
    @question
    def loadings(self, level: float = 0.9) -> Table:
        """How far each metric rises per index unit.

        Parameters
        ----------
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By metric: loading, low, high, p_positive, label, reversed.
        """
        return parameters.loadings(self._sample, level)

    @question
    def loading_probabilities(self) -> Table:
        """The probability that each row's metric has a higher loading than each column's."""
        return parameters.loading_probabilities(self._sample)

    @question
    def weights(self, level: float = 0.9) -> Table:
        """What each metric counts for in the index.

        Parameters
        ----------
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By metric: weight (index units per unit of the metric in the composite), low, high, p_positive,
            share (weight times loading; the shares sum to one), label, reversed.
        """
        return parameters.weights(self._sample, level)

    @question
    def breakdown(
        self, units: Iterable[Hashable] | None = None, *, by: str = "metric", smoothed: bool = False
    ) -> Table:
        """What makes up each unit's score.

        Parameters
        ----------
        units : label or iterable of labels, optional
            By default all, best first.
        by : {"metric", "pillar"}
            What to give a column.
        smoothed : bool
            Borrow from the dose and the neighbours too, as the joint model always does.

        Returns
        -------
        DataFrame
            By unit: those columns, then if smoothed also policy and neighbours. A row sums to the unit's
            score; in the joint model, to its mean score. A metric that a unit lacks has a term of zero.
        """
        refuse_unknown("breakdown", [by], ("metric", "pillar"))
        if smoothed or self.joint:
            scores, table = self._smoothed, self._smoothed_breakdown
        else:
            scores, table = self._scores, self._own.breakdown()
        if by == "pillar":
            table = self._own.by_pillar(table)
        return table.loc[scores.units[scores.columns(units)]]

    @question
    def pillars(self) -> Table:
        """The declared pillars, or else the clusters of overlapping metrics that were found.

        Returns
        -------
        DataFrame
            By pillar: share (of the weight), metrics.
        """
        return self._own.pillars()

    @question
    def short_list(self) -> Table:
        """The few metrics that give 98% of the scores' variance, in the order in which they add most.

        Returns
        -------
        DataFrame
            By metric: r_squared (with those before it), label.
        """
        return makeup.short_list(self._part, self._own.index.point)

    def suspect_cells(self) -> Table:
        """Values that are far from what the unit's other metrics, or the other units, suggest.

        Returns
        -------
        DataFrame
            By (unit, metric): value, median (of the metric), name, label, dropped (treated as missing).
        """
        return makeup.suspect_cells(self._part)

    def transformed(self) -> Table:
        """Every ranked unit's metrics on the index's scale, after their learnt or declared transforms."""
        return Table(self._part.all_metrics.rename_axis("unit"), copy=True)

    @question
    def missing_values(self, level: float = 0.9) -> Table:
        """Predictions of the metrics' empty cells.

        Parameters
        ----------
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By (unit, metric): value, low, high, in the user's units.
        """
        return parameters.missing_values(self._sample, level)

    @question
    def predict(
        self,
        metrics: Any = None,
        *,
        level: float = 0.9,
        smoothed: bool = False,
        treatment: Any = None,
        covariates: Any = None,
        lagged_metrics: Any = None,
        coordinates: Any = None,
        distances: Any = None,
    ) -> Table:
        """Score new units, or what-ifs for ranked ones, without changing the fit.

        Parameters
        ----------
        metrics : table, optional
            A row for each new unit. One that names a ranked unit is a what-if: columns that are left out keep
            that unit's own values.
        level : float
            The probability of the intervals.
        smoothed : bool
            Borrow from the dose and the neighbours too, as the joint model always does.
        treatment, covariates, lagged_metrics, coordinates, distances : table, optional
            As for `Data.new_units`. Only smoothed scores use them.

        Returns
        -------
        DataFrame
            By unit: score, score_low, score_high, rank_median, rank_low, rank_high (among the fitted
            units), metrics_used.
        """
        smoothed = smoothed or self.joint
        others = (treatment, covariates, lagged_metrics, coordinates, distances)
        new = self.data.new_units(metrics, *others, placed=smoothed and self.problem.field.spatial)
        if smoothed:
            table = smoothing.predict(self._sample if self.joint else self._costly, new, level)
        elif metrics is None:
            raise InputError(
                "A score comes from a unit's own metrics. To use its dose and place, pass smoothed=True."
            )
        else:
            table = self._own.predict(new, level)
            if any(given is not None for given in others):
                table.noted("These scores use the metrics alone. To use the rest too, pass smoothed=True.")
        if what_ifs := listing(new.units[new.same_as.notna()]):
            table.noted(
                f"What-ifs, with the unit's own values in the columns that were not given: {what_ifs}."
            )
        return table

    @cached_property
    def _smoothed_breakdown(self) -> Table:
        table = breakdown(self._costly)
        return table if self.joint else self._own.matched(table, self._smoothed)
