"""`Posterior`: every question that can be put to a run's draws. It samples nothing and writes nothing."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

import pandas as pd

from lacsh.errors import InputError, LacshError, checks_keywords, listing, refuse_unknown, unknown
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.problem import Problem
from lacsh.model.spec import Anchor
from lacsh.notes import Kind, Note
from lacsh.sampling.draws import Draws
from lacsh.summaries import balance, checks, display, makeup, parameters, scoring, smoothing, trust
from lacsh.summaries.convergence import extremes
from lacsh.summaries.dose import Curves, Names
from lacsh.summaries.index import OwnScores
from lacsh.summaries.ranking import Scores
from lacsh.summaries.sample import COSTLY_DRAWS, MOST_DRAWS, Sample
from lacsh.summaries.table import Table, wrapped
from lacsh.summaries.units import breakdown

Arguments = ParamSpec("Arguments")


def question(
    method: Callable[Concatenate[Any, Arguments], Table],
) -> Callable[Concatenate[Any, Arguments], Table]:
    """Mark a question whose answer is a table of the draws: it is a copy, and carries the run's caveats."""
    checked = checks_keywords(method)

    @functools.wraps(method)
    def answer(self: Posterior, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Table:
        table = checked(self, *arguments, **keywords).copy()
        table.attrs["notes"] = (*self.caveats, *table.attrs.get("notes", ()))
        return table

    return answer


class Posterior:
    """A posterior sample. Summaries are DataFrames that print their notes, kept in `attrs["notes"]`.

    Scores are in index units (one sd over the fitted units), doses in the user's own, and `low` and `high`
    bound a central interval of probability `level`. `draws[name]` has the raw draws.
    """

    def __init__(
        self,
        problem: Problem,
        draws: Draws,
        tuning: dict[str, Any],
        timing: dict[str, Any],
        *,
        target: int,
        path: Path | None = None,
        history: Sequence[Any] = (),
        jobs: int | None = 1,
    ) -> None:
        self.problem, self.draws, self.tuning, self.timing = problem, draws, tuning, timing
        self.target, self.path, self.history, self.jobs = target, path, tuple(history), jobs
        self.data, self.model, self.priors = problem.data, problem.model, problem.priors
        self.settings = problem.settings

    @property
    def joint(self) -> bool:
        """Whether this is the paper's joint model, and not the default, which ranks by own metrics alone."""
        return self.problem.joint

    # Can it be trusted?

    @property
    def anchor(self) -> Anchor | None:
        """The anchor given, or else a clearly low unit. None only if the run stopped before picking one."""
        if self.problem.anchor is not None:
            return self.problem.anchor
        if not self.joint:
            return Anchor(self.data.units.tolist()[self.problem.measurement.metrics.mean(axis=1).argmin()])
        picked = self.tuning.get("anchor")
        return None if picked is None else Anchor(self.data.units.tolist()[picked])

    @property
    def partial(self) -> bool:
        """Whether the run has fewer draws than were asked for."""
        return self.draws.length < self.target

    @property
    def converged(self) -> bool:
        """Whether every quantity in `diagnostics()` has R-hat under 1.01 and both ESS at 400 or more."""
        return bool(self.draws.length) and not trust.not_converged(self._diagnostics)

    @cached_property
    def caveats(self) -> tuple[Note, ...]:
        """The warnings that go with every table and figure: that the run is partial or has not converged."""
        if not self.draws.length:
            return (Note("This run is partial and has not converged: it has no draws yet.", Kind.CAVEAT),)
        done = f"This run is partial: it has {self.draws.length:,} of {self.target:,} draws per chain."
        found = [done] if self.partial else []
        return tuple(Note(text, Kind.CAVEAT) for text in found + trust.not_converged(self._diagnostics))

    @property
    def _faults(self) -> str:
        """The caveats in a few words, to mark a figure or a file with."""
        return ", ".join(
            fault
            for fault, found in (("partial run", self.partial), ("not converged", not self.converged))
            if found
        )

    @cached_property
    def warnings(self) -> tuple[Note, ...]:
        """Every reason to doubt the results, in plain sentences, the gravest first."""
        if not self.draws.length:
            return self.caveats
        doubts = [*self._contradictions, *trust.blurred_by_anchor(self.tuning.get("mirrored", 0))]
        if self.joint or len(self.data.pillars) < 2:  # pillars are the answer to several factors
            doubts += trust.competing_factors(self._costly)
        if self.joint:
            doubts += trust.far_from_common_factor(self._costly) + trust.lagged_metrics_in_model(self.model)
        doubts += [*self._range_warning, *display.subset_warning(self._sample, self._ranked)]
        return (*self.caveats, *(Note(text, Kind.WARNING) for text in doubts))

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """Things to know that are no cause for doubt, such as who carries the weight and suspect cells."""
        if self.joint:
            return tuple(map(Note, display.joint_remarks(self.problem, self.anchor)))
        found = makeup.remarks_on_suspects(self._part) + display.outside_remarks(self.problem)
        if self.draws.length:
            found = makeup.remarks(self._part, self._own.shares, self._own.index.point) + found
        return tuple(map(Note, found))

    @question
    def diagnostics(self) -> Table:
        """How well the chains have mixed.

        Returns
        -------
        DataFrame
            By quantity, such as `score[NOR]` or `phi`: ess_bulk, ess_tail, r_hat.
        """
        return self._diagnostics

    @question
    def summary(self, variables: Names = None, level: float = 0.9) -> Table:
        """The posterior of the parameters.

        Parameters
        ----------
        variables : str or iterable of str, optional
            Names in `draws`, or score, loading or beta_over_s. By default the loadings, the coefficients
            and the variances.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By quantity: mean, sd, low, median, high, p_positive, ess_bulk, ess_tail, r_hat.
        """
        table = parameters.summary(self._sample, variables, level, self.jobs)
        return table.noted(*self._range_warning) if "phi" in table.index else table

    # The ranking

    @question
    def ranking(
        self, level: float = 0.9, scale: str = "index", *, smoothed: bool = False, pillar: str | None = None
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

        Returns
        -------
        DataFrame
            By unit, best first: position, score, score_low, score_high, rank_median, rank_low, rank_high,
            group (units that the data cannot tell from its first), name, outside (scored after the fit), and
            for scores from own metrics, observed (the share of the weight that the unit has metrics for).
        """
        if pillar is not None and smoothed:
            raise InputError("A pillar is scored from its own metrics alone, so it cannot be smoothed.")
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
    def beside(self, other: Posterior | pd.Series | str, level: float = 0.9) -> Table:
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
        if isinstance(other, Posterior):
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

    # Why a unit scores as it does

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

    # What the policy does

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

    # Model checks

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

    def __repr__(self) -> str:
        return "\n".join(wrapped(self._lines()))

    def _repr_html_(self) -> str:
        return display.page(self._lines(), self.ranking() if self.draws.length else None)

    def _lines(self) -> list[str]:
        lines = display.heading(self.problem, self.anchor, self.draws)
        if self.converged:
            ess, rhat = extremes(self._diagnostics)
            lines.append(f"Converged: largest R-hat {rhat:.3f}, smallest ESS {ess:,.0f}")
        lines += [f"Warning: {text}" for text in self.warnings]
        return lines + [f"Note: {text}" for text in self.notes]

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self.problem, self.draws, self.tuning, MOST_DRAWS)

    @cached_property
    def _ranked(self) -> Sample:
        return self._sample.for_scores(len(self.data.outside) if self.joint else 0)

    @cached_property
    def _costly(self) -> Sample:
        return self._ranked.fewer(COSTLY_DRAWS)

    @cached_property
    def _diagnostics(self) -> Table:
        return parameters.diagnostics(self._sample, self.jobs)

    @cached_property
    def _range_warning(self) -> list[Note]:
        return [Note(text, Kind.WARNING) for text in trust.unidentified_range(self._sample)]

    @cached_property
    def _scores(self) -> Scores:
        return smoothing.scores(self._ranked) if self.joint else self._own.index

    @cached_property
    def _smoothed(self) -> Scores:
        return self._scores if self.joint else smoothing.scores(self._costly)

    @property
    def _part(self) -> IndexMeasurement:
        if not isinstance(self.problem.measurement, IndexMeasurement):
            raise InputError(
                "That is a question for the default model, and this fit is of the paper's joint one."
            )
        return self.problem.measurement

    @cached_property
    def _own(self) -> OwnScores:
        return OwnScores(self._ranked, self._part)

    @cached_property
    def _contradictions(self) -> list[Note]:
        return [Note(text, Kind.WARNING) for text in makeup.contradicted_directions(self.problem)]

    @cached_property
    def _smoothed_breakdown(self) -> Table:
        table = breakdown(self._costly)
        return table if self.joint else self._own.matched(table, self._smoothed)

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self._costly)

    @cached_property
    def _terms(self) -> pd.DataFrame:
        return scoring.pointwise_terms(self._costly)

    def _beside_fit(self, other: Posterior, level: float) -> Table:
        notes = [Note(f"The other fit: {caveat}", Kind.OTHER_FIT) for caveat in other.caveats]
        return self._scores.beside(other._scores, level).noted(*notes)

    def _group_terms(self, members: pd.Series) -> pd.DataFrame:
        return scoring.group_terms(self._costly, members, self._terms)

    @cached_property
    def _without_treatment(self) -> Posterior:
        raise LacshError("That needs a second fit, which only a `Fit` can start.")
