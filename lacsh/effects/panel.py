"""The effect of a lasting change, from many years: local projections, with an intercept for each year.

For each horizon h, u(t + h) - u(t) is regressed on the doses' changes in year t, their past and the
adjusters. That gives theta_h. The same regression of T(t + h - 1) - T(t - 1) gives psi_h, the part of a
change that lasts. The effect of one that is kept up solves

    g_h = theta_h - sum over k = 1 .. h - 1 of (psi_(k+1) - psi_k) g_(h-k)

With several doses, theta and g are vectors and psi[a, b] is dose b's response to dose a. Arrays are (unit,
year, column) over consecutive years, with NaN where a value is unknown.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacsh.effects.composite import Composite
from lacsh.effects.regression import Estimate, Regression, effective_units, standardised

FEWEST_CHANGED, FEWEST_SPARE, FEWEST_STARTS = 5, 5, 2  # units, rows and years
LONGEST_GAP = 2  # years over which a dose is taken to have stayed as it was
ADJUSTED_YEARS = 3  # before the year of the adjusters, so earlier trends end there
EARLIER_YEARS = 3


def lagged(values: np.ndarray, years: int = 1) -> np.ndarray:
    """Each year's value from so many years before, or after if negative."""
    result = np.roll(values, years, axis=1)
    result[:, slice(years) if years >= 0 else slice(years, None)] = np.nan
    return result


def carried(values: np.ndarray, years: int | None = None) -> np.ndarray:
    """Gaps filled with the latest earlier value, if that is at most so many years old."""
    now = np.arange(values.shape[1]).reshape(-1, *[1] * (values.ndim - 2))
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, now), axis=1)
    result = np.take_along_axis(values, latest, axis=1)
    return result if years is None else np.where(now - latest <= years, result, np.nan)


@dataclass(frozen=True)
class Panel:
    """A change of dose in year t is set against `adjusters` and `metrics` of the same t."""

    metrics: np.ndarray
    composite: Composite
    doses: np.ndarray
    adjusters: np.ndarray

    @cached_property
    def _levels(self) -> np.ndarray:
        return carried(self.doses, LONGEST_GAP)

    @cached_property
    def changes(self) -> np.ndarray:
        """Of each dose since it was last seen."""
        return self.doses - lagged(self._levels)

    @cached_property
    def columns(self) -> np.ndarray:
        """The adjusters; the doses' level and two changes before; and last their changes in year t."""
        steps = self._levels - lagged(self._levels)
        past = [lagged(self._levels), lagged(steps), lagged(steps, 2)]
        return np.concatenate([self.adjusters, *past, self.changes], axis=2)

    def moved(self, start: int, end: int) -> np.ndarray:
        """u(t + end) - u(t + start), from the metrics that were observed in both years."""
        return self.composite.of_observed(lagged(self.metrics, -end) - lagged(self.metrics, -start))

    def regression(self, outcomes: np.ndarray) -> tuple[Regression, np.ndarray] | None:
        """Of these on `columns`, with whether each dose can be told apart. None if there are too few rows."""
        used = ~(np.isnan(self.columns).any(axis=2) | np.isnan(outcomes).any(axis=2))
        used &= used.sum(axis=0) > 1
        years, doses = used.any(axis=0), self.doses.shape[2]
        if years.sum() < FEWEST_STARTS:
            return None
        found, used = self.columns[used], used[:, years]
        X = np.zeros((*used.shape, years.sum() + found.shape[1]))
        intercepts = np.eye(years.sum())[np.nonzero(used)[1]]
        X[used] = np.c_[intercepts, standardised(found[:, :-doses]), found[:, -doses:]]
        regression = Regression(X, np.where(used[..., None], outcomes[:, years], 0))
        if regression.spare < FEWEST_SPARE:
            return None
        changed = (np.abs(X[..., -doses:]) > 1e-9).any(axis=1).sum(axis=0)
        return regression, regression.kept[-doses:] & (changed >= FEWEST_CHANGED)

    def projection(self, horizon: int) -> tuple[Regression, np.ndarray] | None:
        lasting = lagged(self._levels, 1 - horizon) - lagged(self._levels)
        return self.regression(np.dstack([self.moved(0, horizon), lasting]))

    def effects(self, horizons: int, of: list[int]) -> Estimate:
        """Of a lasting rise of one in each of the doses `of`, by horizon, for as long as the years allow."""
        g: list[np.ndarray] = []
        psi, units = [], []
        for horizon in range(1, horizons + 1):
            found = self.projection(horizon)
            if found is None or not found[1][of].all():
                break
            solution = found[0].solve(self.doses.shape[2])
            # The first row is from all the units, and each other leaves one out.
            b = solution.coefficients + np.insert(solution.deviations, 0, 0, axis=0)
            psi.append(b[..., 1:])
            later = (np.einsum("rab,rb->ra", psi[k] - psi[k - 1], g[-k]) for k in range(1, horizon))
            g.append(b[..., 0] - sum(later))
            units.append(effective_units(solution.weights[..., of].sum(axis=2, keepdims=True))[0])
        totals = np.reshape([each[:, of].sum(axis=1) for each in g], (len(g), len(self.doses) + 1)).T
        return Estimate(totals[0], totals[0], totals[1:] - totals[0], np.array(units))

    def earlier_trends(self, dose: int) -> Estimate:
        """The same regression for 1, 2, ... years before the adjusted ones, where there must be nothing."""
        parts = []
        for years in range(1, EARLIER_YEARS + 1):
            found = self.regression(self.moved(-ADJUSTED_YEARS, -ADJUSTED_YEARS - years)[..., None])
            if found is None or not found[1][dose]:
                break
            parts.append(found[0].solve(len(found[1])).contrasts(np.eye(len(found[1]))[[dose]]))
        return Estimate.joined(parts)
