"""What came before a dose: the state of things in its own year where the data have it, or the baseline."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data.policies import Policy
from lacsh.effects.composite import Composite
from lacsh.effects.panel import FEWEST_CHANGED, carried
from lacsh.summaries.past import BASELINE, COVARIATES, METRICS, Choices, Past

LAST_CHANGE = "the dose's last change"
TREND_YEARS = 5


class Before:
    """For `data.units`. `year` is that of the metrics to hold fixed, or None for the baseline's."""

    def __init__(self, past: Past, choices: Choices) -> None:
        self.past, self.choices, self.policy = past, choices, past.data.policy(choices.policy)
        self._rows = past.units.get_indexer(past.data.units)
        self._too_steady = self._few_changed_that_year()
        self._years = [] if self._too_steady else self._earlier_years()
        self.year = self._years[0] if self._years else None
        self.is_own_year = self.year is not None and self.year == self.policy.year

    def _few_changed_that_year(self) -> bool:
        """If so, the changes since the baseline must serve, and then the baseline's metrics too."""
        policy, earlier = self.policy, self._dated_doses(self.policy)
        if policy.baseline is None or not earlier:
            return False
        return bool((np.abs(policy.to_model(policy.dose) - earlier[0]) > 1e-6).sum() < FEWEST_CHANGED)

    def _earlier_years(self) -> list[int]:
        """Those in which most units have metrics, latest first, from the one to adjust for."""
        past, outcome = self.past, self.past.data.year
        if not past.years or self.policy.year is None or outcome is None:
            return []
        if not self._earlier_doses(self.policy) and past.data.lagged_metrics.empty:
            return []  # without the earlier dose, they would hide a standing policy
        measured = 2 * (~np.isnan(past.composite.of_observed(past.metrics[self._rows]))).mean(axis=0) > 1
        latest = min(self.policy.year - (not past.uses_own_year(self.choices)), outcome - 1)
        years = [year for year, known in zip(past.years, measured, strict=True) if known and year <= latest]
        while years and 2 * self._measured_after(years[-1]).mean() <= 1:
            years.pop()  # an adjuster must predate the values that serve as the outcome
        return years[::-1]

    def _measured_after(self, year: int) -> np.ndarray:
        past = self.past
        since = past.metrics[
            self._rows, past.years.index(year) + 1 : past.years.index(past.data.year or 0) + 1
        ]
        return ~np.isnan(past.composite.of_observed(carried(since)[:, -1]))

    def state(self, year: int) -> np.ndarray:
        """The metrics of `data.units` in a year, with their gaps filled from before."""
        return self.past.filled[self._rows, self.past.years.index(year)]

    def left_out_year(self) -> np.ndarray:
        """The metrics in the dose's own year, if the data have it and it is not adjusted for."""
        year = self.policy.year
        if self.year is None or year is None or year == self.year or year not in self.past.years:
            return np.empty((len(self._rows), 0))
        return self.state(year)

    @cached_property
    def outcome(self) -> np.ndarray:
        past = self.past
        if self.year is None:
            sample = past.sample.costly()
            return (sample.composite() / sample.scale).mean(axis=0) + past.measured.shift
        now = self.state(past.data.year or 0) @ past.composite.weights
        return np.where(self._measured_after(self.year), now, np.nan)

    @cached_property
    def then(self) -> tuple[Composite, list[np.ndarray]]:
        """The composite of the past, and its metrics: their level, and then their trends."""
        past, composite = self.past, self.past.composite
        if self.year is not None:
            seen = [past.metrics[self._rows, past.years.index(year)] for year in self._trend_years]
            steps = [composite.completed(late - early) for late, early in pairwise(seen)]
            return composite, [self.state(self.year), *steps]
        lags = past.measured.baseline.reindex(columns=past.names)
        weights = composite.weights * lags.notna().all().to_numpy()
        share = weights @ composite.loadings
        composite = replace(composite, weights=weights / share if share > 0 else weights)
        return composite, [lags.fillna(0).to_numpy()]

    @property
    def _trend_years(self) -> list[int]:
        rest = [year for year in self._years[3:] if year >= self._years[0] - TREND_YEARS]
        return self._years[:3] + rest[-1:]

    def offered(self) -> tuple[pd.DataFrame, dict[str, list[str]]]:
        """Every adjuster, and the columns under each name that a user may choose."""
        past, data = self.past, self.past.data
        lags: dict[Any, Any] = dict(past.measured.baseline.items())
        trends = {}
        if self.year is not None:
            composite, then = self.then
            observed = ~np.isnan(past.metrics[:, : past.years.index(self.year) + 1]).all(axis=(0, 1))
            lags |= {name: then[0][:, j] for j, name in enumerate(past.names) if observed[j]}
            for k, (late, early) in enumerate(pairwise(self._trend_years), 1):
                when = f"in {late}" if late == early + 1 else f"from {early} to {late}"
                trends[f"the index's change {when}"] = then[k] @ composite.weights
        metrics = {f"{name} (lagged)": values for name, values in lags.items()}
        doses = dict(zip((BASELINE, LAST_CHANGE), self._earlier_doses(self.policy), strict=False))
        others = {}
        for other in past.other_policies(self.policy):
            others[other.name] = other.to_model(other.dose)
            names = f"{other.name} (lagged)", f"the last change of {other.name}"
            doses |= dict(zip(names, self._earlier_doses(other), strict=False))
        groups: dict[str, list[Any]] = {str(name): [f"{name} (lagged)"] for name in lags}
        for name in data.inputs["covariates"] if data.covariates.shape[1] else ():
            groups[name] = [x for x in data.covariates if x == name or str(x).startswith(f"{name}: ")]
        groups |= {COVARIATES: list(data.covariates), METRICS: [*metrics, *trends], BASELINE: list(doses)}
        columns = dict(data.covariates.items()) | metrics | trends | others | doses
        return pd.DataFrame(columns, data.units), groups

    def _earlier_doses(self, policy: Policy) -> list[np.ndarray]:
        """From the history, or else the baseline dose, or nothing."""
        baseline = [] if policy.baseline is None else [policy.to_model(policy.baseline)]
        return baseline if self._too_steady else self._dated_doses(policy) or baseline

    def _dated_doses(self, policy: Policy) -> list[np.ndarray]:
        """The dose a year earlier and its last change, as far as the history has them."""
        doses = self.past.doses(policy)
        if doses is None or policy.year is None:
            return []
        before = carried(doses[self._rows, : max(policy.year - self.past.years.start, 0)])
        if not before.size or 2 * np.isnan(before[:, -1]).mean() > 1:
            return []
        baseline = np.nan if policy.baseline is None else policy.to_model(policy.baseline)
        last = np.where(np.isnan(before[:, -1]), baseline, before[:, -1])
        return [last, np.nan_to_num(last - before[:, -2])] if before.shape[1] > 1 else [last]

    def on_the_year(self, holds_metrics: bool) -> str:
        """Whether reverse causation has been dealt with, and if not, why."""
        dose, risk = self.policy.year, "so a dose that follows recent change can pass for its cause"
        if holds_metrics and self.is_own_year:
            return (
                f"The metrics are held fixed in the dose's own year, {dose}, so what it does within that "
                "year is left out."
            )
        if self._too_steady:
            return f"Too few units changed dose in {dose}, so changes are counted from the baseline, {risk}."
        if not holds_metrics or self.year is None:
            return f"The metrics of the dose's own year are not adjusted for, {risk}."
        why = "the outcome's values are no later than that, or it lacks metrics"
        why = why if self.past.uses_own_year(self.choices) else "own_year is false"
        return f"The metrics are held fixed in {self.year}, before the dose's own year ({why}), {risk}."
