"""Questions about what the policy does."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from lacsh.errors import checks_keywords
from lacsh.posterior.base import Base, question
from lacsh.summaries import balance
from lacsh.summaries.dose import Curves, Names
from lacsh.summaries.table import Table


class PolicyQuestions(Base):
    @question
    def dose_response(
        self,
        doses: Any = None,
        adjust: str = "covariates",
        *,
        adjusters: Names = None,
        centered: bool = True,
        level: float = 0.9,
    ) -> Table:
        """The mean score if every unit had a dose, less today's.

        Parameters
        ----------
        doses : float or array_like, optional
            Up to 10,000. By default 41 that span the data.
        adjust : {"covariates", "gps"}
            Adjust for what came before the treatment, or give the paper's curve.
        adjusters : str or iterable of str, optional
            Some of the covariates, the lagged metrics and "lagged_treatment". By default all.
        centered : bool
            False leaves the paper's curve on the raw scale of H.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By dose: dose, effect, low, high, units_near, thin_support. `attrs` has adjusted_for (names),
            and p_increasing, p_decreasing and p_monotone over the data's range.
        """
        return self._curves.table(doses, adjust, adjusters, centered, level)

    @question
    def dose_response_draws(
        self,
        doses: Any = None,
        adjust: str = "covariates",
        *,
        adjusters: Names = None,
        centered: bool = True,
        curves: int | None = 100,
    ) -> Table:
        """Evenly spaced draws of the curve: a row each, and a column for each dose.

        Parameters
        ----------
        doses, adjust, adjusters, centered
            As for `dose_response`.
        curves : int or None
            How many; None for all that the curve uses.
        """
        return self._curves.draws(doses, adjust, adjusters, centered, curves)

    @question
    def effect(
        self,
        from_dose: Any = None,
        to_dose: Any = None,
        adjust: str = "covariates",
        *,
        adjusters: Names = None,
        level: float = 0.9,
    ) -> Table:
        """What moving from one dose to another does to the mean score.

        Parameters
        ----------
        from_dose, to_dose : float or array_like, optional
            By default the lower and the upper quartile of the dose.
        adjust, adjusters
            As for `dose_response`.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By contrast: from_dose, to_dose, effect, low, high, p_positive, thin_support. `attrs` has
            adjusted_for.
        """
        return self._curves.effect(from_dose, to_dose, adjust, adjusters, level)

    @checks_keywords
    def balance(self, block: int | None = None) -> Table:
        """The paper's check of balance, in overlapping blocks of doses.

        Parameters
        ----------
        block : int, optional
            The units in a block: by default 20, or a twentieth of them if that is more.

        Returns
        -------
        DataFrame
            By block: dose (its median), dose_low, dose_high, units, p_value, p_low, p_high (the range over
            tie-breaks), separated (too unlike the rest to test: p is NaN).
        """
        return balance.blocks(self.problem, block, self.settings.seed)

    def covariate_balance(self) -> Table:
        """Each pre-treatment variable's correlation with the dose.

        Returns
        -------
        DataFrame
            By variable: before, after (given the propensity score, as in the paper's curve), weighted (by
            its inverse), kind, label.
        """
        return balance.correlations(self.problem)

    def overlap(self) -> Table:
        """Whether other units could have had each unit's dose.

        Returns
        -------
        DataFrame
            By unit, in order of dose: dose, expected_dose, gps, overlap (the share of all units for which
            this dose is plausible), name.
        """
        return balance.overlap(self.problem)

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self._costly)
