"""The default model's measurement part: every unit with enough metrics, on the ruler's scale."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import Data, NewUnits
from lacsh.model.index.rows import Rows
from lacsh.model.index.ruler import Ruler
from lacsh.model.measurement import Measurement
from lacsh.model.parameters import Dimension, Parameter, Reader


class IndexMeasurement(Measurement):
    """`units` keep the order of the user's table, so nothing here depends on who has a dose or a place."""

    def __init__(self, data: Data, ruler: Ruler) -> None:
        given = ruler.given(data)
        measured = ruler.measure(given)
        super().__init__(data, measured.loc[data.units])
        self.ruler, self.units, self.signs = ruler, data.indexed, ruler.signs
        self.given, self.all_metrics = given, measured
        self.learnt = given.columns[[line.learnt for line in ruler.lines]]
        self.fitted = self.units.get_indexer(data.units)
        self.outside = np.flatnonzero(~self.units.isin(data.units))
        self.values, self.heap_variances = ruler.columns(self.given)
        self.pillar = ruler.point.pillar  # of each column
        self.first_metric = np.unique(ruler.column, return_index=True)[1]  # of each column
        self.repeats = np.bincount(ruler.column)[ruler.column]  # the metrics in each metric's column
        # A repeat's draws are its column's, from which it differs by this much when the others are known.
        self.unstored_sd = np.sqrt(ruler.spare[ruler.column]) * self.repeats / np.maximum(self.repeats - 1, 1)
        self.membership = (self.pillar[ruler.column, None] == np.unique(self.pillar)).astype(float)

    @property
    def unit_columns(self) -> np.ndarray:
        return np.argsort(np.r_[self.fitted, self.outside])

    @cached_property
    def pillar_names(self) -> list[str]:
        """A declared pillar's own, or else those of its metrics."""
        if self.has_pillars:
            return list(self.data.pillars)
        return [" + ".join(self.members(g)) for g in range(self.pillar.max() + 1)]

    @property
    def has_pillars(self) -> bool:
        return len(self.data.pillars) > 1

    def members(self, pillar: int) -> pd.Index:
        return self.metrics.columns[self.pillar[self.ruler.column] == pillar]

    @property
    def fixed_weights(self) -> np.ndarray | None:
        weights = self.data.pillar_weights
        return None if weights is None else np.array(list(weights.values()))

    @property
    def parameters(self) -> list[Parameter]:
        sizes, pillars = np.bincount(self.pillar), np.array(self.pillar_names, object)
        by_outside = Dimension("unit_outside", self.units[self.outside].tolist())
        constant = self.fixed_weights is not None and sizes.max() == 1  # then the index is a plain formula
        return [
            Parameter("H", (self.by_unit,)),
            Parameter("H_outside", (by_outside,), diagnosed=False),
            Parameter("a", (self.by_metric,), diagnosed=not constant, summarised=True),
            Parameter("w", (self.by_metric,), diagnosed=False),
            Parameter("tau2", positive=True, diagnosed=False),
            Parameter("Sigma_Y", self.by_pair, diagnosed=False, derive=self._error_covariance),
            Parameter("sigma2_Y", (self.by_metric,), positive=True),
            Parameter("l", (self.by_metric,), diagnosed=False),
            Parameter("A", (Dimension("pillar", pillars.tolist()),), diagnosed=False),
            Parameter("v", (Dimension("shared_pillar", pillars[sizes > 1].tolist()),), positive=True),
        ]

    @property
    def cells(self) -> list[Parameter]:
        """With heaps the composite is stored too, since it is too costly to keep their latent values."""
        outside = self.gaps("missing_outside", self.all_metrics.iloc[self.outside])
        heaped = (
            [Parameter("composite", (self.by_unit,), diagnosed=False)] if self.heap_variances.any() else []
        )
        return [*super().cells, outside, *heaped]

    def shares(self, read: Reader) -> np.ndarray:
        """Each metric's share of the weight: never negative, and one in all."""
        if self.fixed_weights is None:
            return super().shares(read)
        within = read("l") * read("w")
        return within * ((self.fixed_weights / (within @ self.membership)) @ self.membership.T)

    @cached_property
    def rows(self) -> Rows:
        return Rows.of(self.values, *self.bounds, self.compact)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each cell that is missing or in a heap, as (unit, column). NaN for the others."""
        low = np.where(np.isnan(self.values), -np.inf, np.nan)
        high = -low
        turned = self.ruler.turned(self.given)
        for c, j in enumerate(self.first_metric):
            line = self.ruler.lines[j]
            if self.repeats[j] == 1:  # an average of repeats is taken as it is
                heap = line.heap_of(turned[:, j])
                low[heap >= 0, c], high[heap >= 0, c] = (end[heap[heap >= 0]] for end in line.intervals())
        return low, high

    @cached_property
    def thresholds(self) -> np.ndarray:
        """Where each yes/no column turns from no to yes. NaN for the others."""
        lines = [self.ruler.lines[j] for j in self.first_metric]
        two_heaps = np.array([len(line.knots) == 2 and line.heaped.all() for line in lines])
        yes_no = two_heaps & (self.repeats[self.first_metric] == 1)
        return np.where(yes_no, [line.high[0] for line in lines], np.nan)

    def A_variances(self, variance: float) -> np.ndarray:
        """Of each pillar's prior. Yes/no metrics may set no limit to A, though their sd should be one."""
        has_scale = np.bincount(self.pillar, np.isnan(self.thresholds)) > 0
        return np.where(has_scale, variance, min(variance, 1.0))

    def measure(self, given: pd.DataFrame) -> pd.DataFrame:
        return self.ruler.measure(given)

    def on_scale(self, units: NewUnits) -> NewUnits:
        """A lagged metric goes on its metric's learnt line, as it would share a declared transform."""
        lags, Z = units.lagged_metrics.copy(), units.Z.copy()
        learnt = self.learnt.intersection(lags.columns)
        if len(learnt):
            lags[learnt] = self.ruler.measure(units.given["lagged_metrics"][learnt])
            Z[learnt.intersection(Z.columns)] = lags[learnt.intersection(Z.columns)]
        metrics = self.ruler.measure(units.given["metrics"])
        return replace(units, metrics=metrics, lagged_metrics=lags, Z=Z)

    def log_jacobian(self, given: pd.DataFrame) -> np.ndarray:
        total = np.zeros(len(given))
        for line, y, spread in zip(
            self.ruler.lines, self.ruler.turned(given).T, self.data.metric_spreads, strict=True
        ):
            untied = ~np.isnan(y) & (line.heap_of(y) < 0)  # a heap has a probability, whatever the scale
            total[untied] += line.log_slope(y[untied]) + np.log(spread)
        return total

    def as_observed(self, j: int, z: np.ndarray) -> np.ndarray:
        return self.ruler.lines[j].as_observed(z)

    def to_user(self, j: int, z: np.ndarray) -> np.ndarray:
        return self.ruler.to_user(j, z)

    def _error_covariance(self, read: Reader, chosen: np.ndarray) -> np.ndarray:
        """These columns of Sigma_Y's lower triangle: the covariance of the metrics given H."""
        ruler = self.ruler
        row, other = (index[chosen] for index in np.tril_indices(len(ruler.column)))
        first, second = ruler.column[row], ruler.column[other]
        repeats = self.repeats[row]
        apart = (first == second) * ((row == other) - 1 / repeats) * ruler.spare[first] * repeats
        apart /= np.maximum(repeats - 1, 1)  # how repeats differ from their average
        if self.fixed_weights is not None:
            a = read("a")
            return ruler.covariance[first, second] - a[..., row] * a[..., other] + apart
        l, v = read("l"), self.pillar_variances(read)[..., self.pillar[first]]
        shared = (self.pillar[first] == self.pillar[second]) * v * l[..., row] * l[..., other]
        return shared + (first == second) * read("sigma2_Y")[..., row] + apart

    def pillar_variances(self, read: Reader) -> np.ndarray:
        """Draws of v for every pillar: zero for a lone metric, which has none stored."""
        v, shared = np.zeros_like(read("A")), np.bincount(self.pillar) > 1
        if shared.any():
            v[..., shared] = read("v")
        return v
