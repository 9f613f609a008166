"""Questions about what the policy does."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Any

from lacsh.errors import checks_keywords
from lacsh.posterior.base import Base, question
from lacsh.summaries import balance
from lacsh.summaries.impact import impact
from lacsh.summaries.past import Adjusters, Choices
from lacsh.summaries.policies import Policies
from lacsh.summaries.sample import COSTLY_DRAWS
from lacsh.summaries.table import Table


class PolicyQuestions(Base):
    @question
    def dose_response(
        self,
        doses: Any = None,
        adjust: str = "covariates",
        *,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        centered: bool = True,
        level: float = 0.9,
    ) -> Table:
        """The mean score if every unit had a dose, less today's.

        Parameters
        ----------
        doses : float or array_like, optional
            Up to 10,000. By default 41 that span the data, or the two of a yes/no policy.
        adjust : {"covariates", "gps"}
            Adjust for what came before the treatment, or give the paper's curve.
        policy : str, optional
            Its name or label. By default the first. The others are held fixed.
        adjusters : str, iterable of str or DataFrame, optional
            Some of the covariates, the lagged metrics and "lagged_treatment"; by default all. A table by
            unit replaces them with your own.
        propensity : object or Series, optional
            Replaces lacsh's model of who gets which dose: anything with `fit(adjusters, dose)` and
            `predict(adjusters)`, such as a scikit-learn estimator, or each unit's expected dose.
        own_year : bool, optional
            False adjusts for the metrics of the year before the dose's. That keeps what the policy does
            within its year, and lets in reverse causation. By default as the data say, which is True.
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
        return self._policies.curves(adjust, Choices(policy, adjusters, propensity, own_year)).table(
            doses, centered, level
        )

    @question
    def dose_response_draws(
        self,
        doses: Any = None,
        adjust: str = "covariates",
        *,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        centered: bool = True,
        curves: int | None = 100,
    ) -> Table:
        """Evenly spaced draws of the curve: a row each, and a column for each dose.

        Parameters
        ----------
        doses, adjust, policy, adjusters, propensity, own_year, centered
            As for `dose_response`.
        curves : int or None
            How many; None for all that the curve uses.
        """
        return self._policies.curves(adjust, Choices(policy, adjusters, propensity, own_year)).draws(
            doses, centered, curves
        )

    @question
    def effect(
        self,
        from_dose: Any = None,
        to_dose: Any = None,
        adjust: str = "covariates",
        *,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        level: float = 0.9,
    ) -> Table:
        """What moving from one dose to another does to the mean score.

        Parameters
        ----------
        from_dose, to_dose : float, array_like or str, optional
            The second may be a change such as "+10%" or "-2", which alone starts from the median dose. By
            default the quartiles; or, if the earlier dose is adjusted for and few changes were so large, a
            round rise that the data contain.
        adjust, policy, adjusters, propensity, own_year
            As for `dose_response`.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By contrast: from_dose, to_dose, effect, low, high, p_positive, thin_support. `attrs` has
            adjusted_for.
        """
        return self._policies.curves(adjust, Choices(policy, adjusters, propensity, own_year)).effect(
            from_dose, to_dose, level
        )

    @question
    def effect_over_time(
        self,
        from_dose: Any = None,
        to_dose: Any = None,
        *,
        horizons: int | None = None,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        level: float = 0.9,
    ) -> Table:
        """What a change of dose that is kept up does to the score, year by year, from all the years.

        Parameters
        ----------
        from_dose, to_dose : float or str, optional
            As for `effect`, but one change.
        horizons : int, optional
            The most years to follow, up to 50. By default 10, or as many as the data allow.
        policy, adjusters, propensity, own_year, level
            As for `dose_response`. A table of adjusters may be indexed by unit and year.

        Returns
        -------
        DataFrame
            By horizon, from 1: effect, low, high, p_positive, effective_units. `attrs` has from_dose,
            to_dose, adjusted_for and trends_pass.
        """
        panel = self._policies.over_time(Choices(policy, adjusters, propensity, own_year))
        return panel.table(from_dose, to_dose, horizons, level)

    @question
    def earlier_trends(
        self,
        from_dose: Any = None,
        to_dose: Any = None,
        *,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        level: float = 0.9,
    ) -> Table:
        """The check of `effect_over_time`: its regression for earlier years, where it must find nothing.

        Parameters
        ----------
        from_dose, to_dose, policy, adjusters, propensity, own_year, level
            As for `effect_over_time`.

        Returns
        -------
        DataFrame
            As `effect_over_time` gives, for up to three negative horizons.
        """
        return self._policies.over_time(Choices(policy, adjusters, propensity, own_year)).trends(
            from_dose, to_dose, level
        )

    @question
    def effects(self, *, own_year: bool | None = None, level: float = 0.9) -> Table:
        """Each policy's headline effect, with the others held fixed. The notes put them in words.

        It is that of a lasting change after five years, or as many as there are. Without such years it is
        the adjusted curve's.

        Parameters
        ----------
        own_year, level
            As for `dose_response`.

        Returns
        -------
        DataFrame
            By policy: label, change, from_dose, to_dose, years, over_time, effect, low, high, p_positive,
            claimed, checks_pass, effective_units, robustness_value, noisy_past, with_spillovers.
        """
        return self._policies.table(own_year, level)

    @question
    def sensitivity(
        self,
        from_dose: Any = None,
        to_dose: Any = None,
        *,
        years: int | None = None,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        level: float = 0.9,
    ) -> Table:
        """A headline effect beside what cannot be adjusted for: a noisy past, spillovers, hidden confounders.

        Parameters
        ----------
        from_dose, to_dose : float or str, optional
            As for `effect`, but one change.
        years : int, optional
            After the change. By default as in `effects`.
        policy, adjusters, propensity, own_year, level
            As for `dose_response`.

        Returns
        -------
        DataFrame
            By estimate ("as estimated", and where the data allow "noisy past" and "with spillovers"):
            effect, low, high, p_positive. `attrs` has checks, robustness_value, and strongest_adjuster with
            its share_of_dose and share_of_outcome.
        """
        choices = Choices(policy, adjusters, propensity, own_year)
        return self._policies.finding(choices, level, from_dose, to_dose, years).sensitivity()

    @question
    def impact(
        self,
        change: Any = None,
        unit: Hashable | None = None,
        *,
        years: int | None = None,
        policy: str | None = None,
        adjusters: Adjusters = None,
        propensity: Any = None,
        own_year: bool | None = None,
        level: float = 0.9,
    ) -> Table:
        """What a change of policy brings, in index units, in rank places and in each metric's own units.

        Parameters
        ----------
        change : str or float, optional
            From each unit's own dose: "+10%", "-2", or the new dose, such as 500 or "yes". By default the
            change of `effects`.
        unit : label, optional
            The one that makes it. By default each, and the results are means.
        years : int, optional
            After the change. By default as in `effects`.
        policy, adjusters, propensity, own_year, level
            As for `dose_response`.

        Returns
        -------
        DataFrame
            By measure ("index units", "rank places", then each metric): label, now, effect, low, high.
        """
        finding = self._policies.finding(Choices(policy, adjusters, propensity, own_year), level, years=years)
        return impact(finding, self._scores, change, unit)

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
    def _policies(self) -> Policies:
        return Policies(self._sample.fewer(COSTLY_DRAWS))
