"""`Fit`: a run's draws, and every question that can be put to them."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lacsh.data import Data
from lacsh.errors import InputError, checks_keywords, unknown
from lacsh.model.spec import TREATMENT_TERMS, Anchor, Model
from lacsh.summaries import balance, checks, display, parameters, refit, scoring, trust
from lacsh.summaries.dose import Curves, Names
from lacsh.summaries.ranking import Scores, predict
from lacsh.summaries.sample import COSTLY_DRAWS, MOST_DRAWS, Sample
from lacsh.summaries.table import Table
from lacsh.summaries.units import breakdown

if TYPE_CHECKING:
    from lacsh.sampling.draws import Draws
    from lacsh.sampling.problem import Problem


@checks_keywords
class Fit:
    """A posterior sample. Summaries are DataFrames that print their caveats, kept in `attrs["notes"]`.

    Scores are in index units (one sd over the fitted units), doses in the user's own, and `low` and `high`
    bound a central interval of probability `level`. `fit.draws[name]` has the raw draws.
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

    # Can it be trusted?

    @property
    def anchor(self) -> Anchor | None:
        """The anchor given or picked. None only if the run stopped before it could pick one."""
        if self.problem.anchor is not None or self.tuning.get("anchor") is None:
            return self.problem.anchor
        return Anchor(self.data.units.tolist()[self.tuning["anchor"]])

    @property
    def partial(self) -> bool:
        """Whether the run has fewer draws than were asked for."""
        return self.draws.length < self.target

    @property
    def converged(self) -> bool:
        """Whether every quantity in `diagnostics()` has R-hat under 1.01 and both ESS at 400 or more."""
        return bool(self.draws.length) and not trust.not_converged(self._diagnostics)

    @cached_property
    def caveats(self) -> tuple[str, ...]:
        """The warnings that go with every table and figure: that the run is partial or has not converged."""
        if not self.draws.length:
            return ("This run is partial and has not converged: it has no draws yet.",)
        done = f"This run is partial: it has {self.draws.length:,} of {self.target:,} draws per chain."
        return (*[done] * self.partial, *trust.not_converged(self._diagnostics))

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Every reason to doubt the results, in plain sentences, the gravest first."""
        if not self.draws.length:
            return self.caveats
        return (
            *self.caveats,
            *trust.blurred_by_anchor(self.tuning.get("mirrored", 0)),
            *trust.competing_factors(self._costly),
            *trust.far_from_common_factor(self._costly),
            *trust.lagged_metrics_in_model(self.model),
            *self._range_warning,
            *display.subset_warning(self._sample, self._ranked),
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """Things to know that are no cause for doubt: a picked anchor, and units scored outside the fit."""
        return display.notes(self)

    def diagnostics(self) -> Table:
        """By quantity, such as `score[NOR]` or `phi`: ess_bulk, ess_tail, r_hat."""
        return self._shown(self._diagnostics.copy())

    def summary(self, variables: Names = None, level: float = 0.9) -> Table:
        """By quantity: mean, sd, low, median, high, p_positive, ess_bulk, ess_tail, r_hat.

        `variables` are names in `draws`, score, loading or beta_over_s. By default: loading, a, beta,
        beta_over_s, sigma2_H, phi, gamma and sigma2_T.
        """
        table = parameters.summary(self._sample, variables, level, self.jobs)
        return self._shown(table).noted(*self._range_warning if "phi" in table.index else ())

    # The ranking

    def ranking(self, level: float = 0.9, scale: str = "index") -> Table:
        """By unit, best first: position, score, score_low, score_high, rank_median, rank_low, rank_high,
        group (units that the data cannot tell from its first), name, outside (scored after the fit).

        `scale="0-100"` puts the lowest score at 0 and the highest at 100.
        """
        return self._shown(self._scores.ranking(level, scale))

    def probability_above(self, unit: Hashable, other: Hashable) -> float:
        """The probability that `unit` scores higher than `other`."""
        return self._scores.probability_above(unit, other)

    def pairwise(self, units: Iterable[Hashable] | None = None) -> Table:
        """The probability that each row's unit is above each column's. By default all units, best first."""
        return self._shown(self._scores.pairwise(units))

    def probability_top(self, k: int = 10) -> Table:
        """By unit, best first: probability (of being among the best k), name."""
        return self._shown(self._scores.top(k))

    def beside(self, other: Fit | pd.Series | str, level: float = 0.9) -> Table:
        """This ranking beside another fit's, a Series (higher is better) or one of `data.comparisons`.

        By unit, ranked among the units that both have: position, rank_median, rank_low, rank_high,
        other_position (for a fit also other_rank_median, other_rank_low, other_rank_high), change (places
        higher here), moved (the other's rank is outside this interval), only_in ("", "this" or "other";
        such units come last, without places), name. `attrs["spearman"]` is the rank correlation.
        """
        if isinstance(other, Fit):
            notes = [f"The other fit: {caveat}" for caveat in other.caveats]
            return self._shown(self._scores.beside(other._scores, level)).noted(*notes)
        if isinstance(other, str):
            if other not in self.data.comparisons:
                raise unknown("index to compare with", other, self.data.comparisons)
            other = self.data.info[other]
        if not (isinstance(other, pd.Series) and other.dtype.kind in "fiu" and other.index.is_unique):
            raise InputError("Compare with a Fit, or with a Series that has one number for each unit.")
        return self._shown(self._scores.beside(other.astype(float), level))

    def policy_shift(self, level: float = 0.9) -> Table:
        """`beside` the same index fitted with no treatment, which the first call does (in 4,000 draws)."""
        table = self.beside(self._without_treatment, level)
        return table.noted(display.moved_by_policy(table))

    # Why a unit scores as it does

    def loadings(self, level: float = 0.9) -> Table:
        """By metric: loading (its rise per index unit), low, high, p_positive, label, reversed."""
        return self._shown(parameters.loadings(self._sample, level))

    def loading_probabilities(self) -> Table:
        """The probability that each row's metric has a higher loading than each column's."""
        return self._shown(parameters.loading_probabilities(self._sample))

    def weights(self, level: float = 0.9) -> Table:
        """By metric: weight (index units per unit of the metric in the composite), low, high, p_positive,
        share (weight times loading; the shares sum to one), label, reversed.
        """
        return self._shown(parameters.weights(self._sample, level))

    def breakdown(self, units: Iterable[Hashable] | None = None) -> Table:
        """By unit, best first: a column for each metric, then policy and neighbours (always the last two).

        A row sums to the unit's mean score. A metric that a unit lacks has a term of zero.
        """
        rows = self._scores.columns(units)
        return self._shown(self._breakdown.take(rows))

    def missing_values(self, level: float = 0.9) -> Table:
        """By (unit, metric) missing from the fit: the predicted value, low, high, in the user's units."""
        return self._shown(parameters.missing_values(self._sample, level))

    def predict(self, metrics: Any = None, *, level: float = 0.9, **others: Any) -> Table:
        """Score new units from any of metrics, treatment, covariates, lagged_metrics, coordinates, distances.

        By unit: score, score_low, score_high, rank_median, rank_low, rank_high (had it alone joined the
        fitted units), metrics_used.
        """
        return self._shown(predict(self._sample, self.data.new_units(metrics, **others), level))

    # What the policy does

    def dose_response(
        self,
        doses: Any = None,
        adjust: str = "covariates",
        *,
        adjusters: Names = None,
        centered: bool = True,
        level: float = 0.9,
    ) -> Table:
        """By dose: dose, effect (the mean score at that dose, less today's), low, high, units_near,
        thin_support. By default 41 doses that span the data.

        `adjust="gps"` is the paper's curve; `centered=False` leaves it on H's raw scale. `adjusters` chooses
        among covariates, lagged metrics and "lagged_treatment". `attrs` has adjusted_for (names),
        p_increasing, p_decreasing and p_monotone (over the data's range), and notes on what the curve means.
        """
        return self._shown(self._curves.table(doses, adjust, adjusters, centered, level))

    def dose_response_draws(
        self,
        doses: Any = None,
        adjust: str = "covariates",
        *,
        adjusters: Names = None,
        centered: bool = True,
        curves: int | None = 100,
    ) -> Table:
        """Evenly spaced draws of the curve (None: all that were used): a row each, and a column per dose."""
        return self._shown(self._curves.draws(doses, adjust, adjusters, centered, curves))

    def effect(
        self,
        from_dose: Any = None,
        to_dose: Any = None,
        adjust: str = "covariates",
        *,
        adjusters: Names = None,
        level: float = 0.9,
    ) -> Table:
        """A row per contrast: from_dose, to_dose, effect, low, high, p_positive, thin_support.

        By default from the lower quartile of the dose to the upper. `attrs` has adjusted_for.
        """
        return self._shown(self._curves.effect(from_dose, to_dose, adjust, adjusters, level))

    def balance(self, block: int | None = None) -> Table:
        """The paper's check, by overlapping block of doses: dose (its median), dose_low, dose_high, units,
        p_value, p_low, p_high (the range over tie-breaks), separated (too unlike the rest to test: p is NaN).
        """
        return balance.blocks(self.data, block, self.settings.seed)

    def covariate_balance(self) -> Table:
        """By pre-treatment variable, its correlation with the dose: before, after (given the propensity
        score, as in the paper's curve), weighted (by its inverse), kind, label.
        """
        return balance.correlations(self.data)

    def overlap(self) -> Table:
        """By unit, in order of dose: dose, expected_dose, gps, overlap (the share of all units for which
        this dose is plausible), name.
        """
        return balance.overlap(self.data)

    # Model checks

    def waic(self, pointwise: bool = False) -> Table:
        """The paper's WAIC (lower is better). One row: waic, se, p_waic. Or by unit: waic, p_waic."""
        return self._shown(scoring.waic(self._terms, pointwise).noted(*self._costly.subset_notes))

    def loo(self, pointwise: bool = False) -> Table:
        """How well each unit's metrics are predicted from the other units (higher is better).

        One row: elpd_loo, se, p_loo, unreliable (how many units). Or by unit: elpd_loo, p_loo, pareto_k,
        unreliable.
        """
        return self._shown(scoring.loo(self._terms, pointwise).noted(*self._costly.subset_notes))

    def predictive_checks(self, level: float = 0.9) -> Table:
        """By (metric, statistic): observed, low, high (of replicated data), p_value (that a replicate is
        larger), misfit. The statistics are sd, skewness, minimum, maximum and curvature.
        """
        return self._shown(checks.predictive_checks(self._costly, level))

    def residual_covariances(self, top: int | None = 10, level: float = 0.9) -> Table:
        """By (metric, other), the strongest first: covariance, covariance_low, covariance_high,
        correlation, correlation_low, correlation_high.
        """
        return self._shown(parameters.residual_covariances(self._costly, top, level))

    def residuals(self, level: float = 0.9) -> Table:
        """By fitted unit: residual (its composite less X beta, centred, in index units), low, high, name."""
        return self._shown(checks.residuals(self._costly, level))

    def morans_i(self, neighbours: int = 5, level: float = 0.9) -> Table:
        """Whether nearby units have like `residuals`. One row: morans_i, low, high, expected, p_value."""
        return self._shown(checks.morans_i(self._costly, neighbours, level))

    def spatial_correlation(self, distances: Any = None, level: float = 0.9) -> Table:
        """By distance: distance_km, correlation, low, high. By default 101 distances up to the longest."""
        return self._shown(checks.spatial_correlation(self._sample, distances, level)).noted(
            *self._range_warning
        )

    # Other fits, and files

    def refit(self, data: Data | None = None, **settings: Any) -> Fit:
        """Fit again, with other data or with any arguments of `lacsh.fit` changed."""
        from lacsh.sampling.run import fit

        data = self.data if data is None else data
        if not isinstance(data, Data):
            raise InputError(f"refit takes a lacsh.Data, not a {type(data).__name__}. See data.replace.")
        return fit(data, **refit.arguments(self, data, settings))

    def refit_without_doses(self, low: float = -np.inf, high: float = np.inf, **settings: Any) -> Fit:
        """Fit again without the units whose dose is from `low` to `high`."""
        return self.refit(refit.without_doses(self.data, low, high), **settings)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Store this fit in a folder that `lacsh.load` opens."""
        from lacsh.sampling.store import save

        save(self, path, overwrite)

    def to_arviz(self) -> Any:
        """Every draw, labelled, in ArviZ's container."""
        from lacsh.sampling.export import to_arviz

        return to_arviz(self)

    def to_netcdf(self, path: str | os.PathLike[str]) -> None:
        """The same as a file, written a piece at a time."""
        from lacsh.sampling.export import to_netcdf

        to_netcdf(self, path)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write report.html, with its tables and figures, into a folder."""
        from lacsh.report import write_report

        return write_report(self, path)

    def __repr__(self) -> str:
        return display.text(self)

    def _repr_html_(self) -> str:
        return display.page(self)

    def _shown(self, table: Table) -> Table:
        table.attrs["notes"] = (*self.caveats, *table.attrs.get("notes", ()))
        return table

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self.problem, self.draws, self.tuning, MOST_DRAWS)

    @cached_property
    def _ranked(self) -> Sample:
        return self._sample.for_scores(len(self.data.outside))

    @cached_property
    def _costly(self) -> Sample:
        return self._ranked.fewer(COSTLY_DRAWS)

    @cached_property
    def _diagnostics(self) -> Table:
        return parameters.diagnostics(self._sample, self.jobs)

    @cached_property
    def _range_warning(self) -> list[str]:
        return trust.unidentified_range(self._sample)

    @cached_property
    def _scores(self) -> Scores:
        return Scores(self._ranked)

    @cached_property
    def _breakdown(self) -> Table:
        return breakdown(self._costly)

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self._costly)

    @cached_property
    def _terms(self) -> pd.DataFrame:
        return scoring.pointwise_terms(self._costly)

    @cached_property
    def _without_treatment(self) -> Fit:
        if not self.model.uses(*TREATMENT_TERMS):
            raise InputError("This fit has no treatment, so no policy moves its ranking.")
        index = Model((), self.model.correlation)
        return self.refit(
            model=index, draws=min(self.target, math.ceil(4000 / self.settings.chains)), progress=False
        )
