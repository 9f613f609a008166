"""The composite u = z w of metrics that have gaps. Arrays are (unit, metric) or (unit, year, metric)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

LEAST_WEIGHT = 0.5  # the share of the weight that must be observed for a value to serve as an outcome


@dataclass(frozen=True)
class Composite:
    """Weights and loadings in index units. Metrics of one group, such as a pillar, may share their noise."""

    weights: np.ndarray
    loadings: np.ndarray
    groups: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.weights * self.loadings

    def of_observed(self, values: np.ndarray, least: float = LEAST_WEIGHT) -> np.ndarray:
        """From the metrics that a unit has, as if it had all, or NaN if they carry too little of the weight.

        Each metric is centred on its year's mean first, so that the gaps do not carry its own trend.
        """
        seen = ~np.isnan(values)
        weight = seen @ self.shares / self.shares.sum()
        total = np.where(seen, values - _means(values), 0) @ self.weights
        return total / np.where(weight > least - 1e-9, weight, np.nan)

    def filled(self, history: np.ndarray) -> np.ndarray:
        """Gaps filled from earlier years and the unit's other metrics. Interpolation would leak the future.

        A unit's years stay NaN until it has had enough metrics.
        """
        filled, begun = np.empty_like(history), np.zeros(len(history), bool)
        before = np.full(history[:, 0].shape, np.nan)
        for t, now in enumerate(history.transpose(1, 0, 2)):
            carried = np.where(np.isnan(now), before + self.completed(now - before), now)
            filled[:, t] = self.completed(carried)
            begun |= ~np.isnan(self.of_observed(carried))
            filled[~begun, t], before = np.nan, carried
        return filled

    def completed(self, values: np.ndarray) -> np.ndarray:
        """Levels or changes, with each gap as the unit's other metrics predict it."""
        own = np.nan_to_num(self.of_observed(values, least=0.01))[..., None]
        return np.where(np.isnan(values), _means(values) + own * self.loadings, values)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """What the composite leaves of each metric."""
        return values - (values @ self.weights / self.shares.sum())[..., None] * self.loadings

    def noise(self, values: np.ndarray) -> np.ndarray:
        """Rows, one a group, whose sums of products are those of the composite's own noise, in any two years.

        A residual is short of its metric's noise by the share that the metric gives the composite.
        """
        groups = self.groups if len(np.unique(self.groups)) > 1 else np.arange(len(self.groups))
        members = groups[:, None] == np.unique(groups)
        rest = np.maximum(1 - self.shares @ members / self.shares.sum(), 0.05)
        return (self.residuals(values - values.mean(axis=0)) * self.weights) @ members / np.sqrt(rest)


def _means(values: np.ndarray) -> np.ndarray:
    """Over the units that have a value, and zero if none has."""
    return np.nansum(values, axis=0) / np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
