"""Questions about how well the model fits."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import pandas as pd

from lacsh.posterior.base import Base, question
from lacsh.summaries import checks, parameters, scoring
from lacsh.summaries.table import Table


class CheckQuestions(Base):
    @question
    def waic(self, pointwise: bool = False) -> Table:
        """The paper's WAIC. Lower is better.

        Parameters
        ----------
        pointwise : bool
            Give a row for each unit, not one for all.

        Returns
        -------
        DataFrame
            One row: waic, se, p_waic. Or by unit: waic, p_waic.
        """
        return scoring.waic(self._terms, pointwise).noted(*self._costly.subset_notes)

    @question
    def loo(self, pointwise: bool = False, by: str | pd.Series | None = None) -> Table:
        """How well each unit's metrics are predicted from other units. Higher is better.

        Parameters
        ----------
        pointwise : bool
            Give a row for each unit, not one for all.
        by : str or Series, optional
            A column of `data.info` such as "region", or each unit's group. Each unit is then predicted
            without its whole group, which is the honest check of a spatial model.

        Returns
        -------
        DataFrame
            One row: elpd_loo, se, p_loo, unreliable (how many units). Or by unit: elpd_loo, p_loo,
            pareto_k, unreliable, and with `by` also group and refitted.
        """
        terms = self._terms if by is None else self._group_terms(scoring.grouping(self.data, by))
        return scoring.loo(terms, pointwise).noted(*self._costly.subset_notes)

    @question
    def predictive_checks(self, level: float = 0.9) -> Table:
        """Each metric's sd, skewness, minimum, maximum and curvature, beside those of replicated data.

        Parameters
        ----------
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By (metric, statistic): observed, low, high, p_value (that a replicate is larger), misfit.
        """
        return checks.predictive_checks(self._costly, level)

    @question
    def residual_covariances(self, top: int | None = 10, level: float = 0.9) -> Table:
        """The pairs of metrics that agree most beyond the index.

        Parameters
        ----------
        top : int or None
            How many pairs; None for all.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By (metric, other): covariance, covariance_low, covariance_high, correlation, correlation_low,
            correlation_high.
        """
        return parameters.residual_covariances(self._costly, top, level)

    @question
    def residuals(self, level: float = 0.9) -> Table:
        """Each fitted unit's composite less X beta, centred, in index units.

        Parameters
        ----------
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By unit: residual, low, high, name.
        """
        return checks.residuals(self._costly, level)

    @question
    def morans_i(self, neighbours: int = 5, level: float = 0.9) -> Table:
        """Whether nearby units have like `residuals`.

        Parameters
        ----------
        neighbours : int
            How many of the nearest units count as near.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            One row: morans_i, low, high, expected, p_value.
        """
        return checks.morans_i(self._costly, neighbours, level)

    @question
    def spatial_correlation(self, distances: Any = None, level: float = 0.9) -> Table:
        """The fitted correlation against distance.

        Parameters
        ----------
        distances : array_like, optional
            In km. By default 101, up to the longest.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By distance: distance_km, correlation, low, high.
        """
        return checks.spatial_correlation(self._sample, distances, level).noted(*self._range_warning)

    @cached_property
    def _terms(self) -> pd.DataFrame:
        return scoring.pointwise_terms(self._costly)

    def _group_terms(self, members: pd.Series) -> pd.DataFrame:
        return scoring.group_terms(self._costly, members, self._terms)
