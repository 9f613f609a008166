"""Several series with gaps made into one path for each unit. Arrays are (unit, series, year)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lacsh._kernels.paths import Combiner
from lacsh.errors import LacshError


@dataclass(frozen=True, eq=False)
class Combined:
    """Each path is zero in its unit's anchor year, and means nothing in the years not `linked` to that."""

    terms: np.ndarray  # what each series adds to the path
    covariances: np.ndarray  # of the path, as (pattern, year, year)
    pattern: np.ndarray  # of each unit's gaps
    misfit: np.ndarray  # how far each series strays from the path, as (unit, series)
    linked: np.ndarray  # (unit, year)

    @property
    def path(self) -> np.ndarray:
        return self.terms.sum(axis=1)

    def variance(self, start: int | np.ndarray, end: int) -> np.ndarray:
        """Of each unit's change between two years."""
        V, k = self.covariances, self.pattern
        return np.maximum(V[k, start, start] + V[k, end, end] - 2 * V[k, start, end], 0)


def combine(series: np.ndarray, shares: np.ndarray, variogram: np.ndarray, anchor: np.ndarray) -> Combined:
    """`variogram` has the variance of a complete path's noise between each two years.

    Between two years in which a unit has every series, the path changes as their weighted mean does.
    """
    linked = _linked(~np.isnan(series), anchor)
    seen = np.ascontiguousarray(~np.isnan(series) & linked[:, None])
    keys = [(gaps.tobytes(), year) for gaps, year in zip(np.packbits(seen, axis=2), anchor, strict=True)]
    numbers = {key: k for k, key in enumerate(sorted(set(keys)))}  # so that neighbours have like gaps
    pattern = np.array([numbers[key] for key in keys])
    x = np.ascontiguousarray(np.where(seen, series, 0))
    if (found := Combiner(shares, variogram).run(x, seen.view(np.uint8), anchor, pattern)) is None:
        raise LacshError("The history's noise has a covariance that cannot be inverted. Shorten its span.")
    terms, covariances, misfit = found
    return Combined(terms, covariances, pattern, misfit, linked)


def _linked(seen: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """The years that a chain of overlapping series joins to the anchor."""
    linked = np.arange(seen.shape[2]) == anchor[:, None]
    while True:
        touching = (seen & linked[:, None]).any(axis=2, keepdims=True)
        reached = linked | (seen & touching).any(axis=1)
        if (reached == linked).all():
            return linked
        linked = reached


def random_walk(years: np.ndarray) -> np.ndarray:
    """The variogram under which a series' distance from the others is interpolated across its gaps."""
    return np.abs(years[:, None] - years).astype(float)


def shared_trends(series: np.ndarray, level: np.ndarray) -> np.ndarray:
    """m and b of x_it = c_i + m_t + b_t level_i, by least squares for each series, as (2, series, year).

    A year's few units may be much alike, so each step of b is held back as by one unit more.
    """
    years = series.shape[2]
    steps = np.diff(np.eye(years), axis=0)
    penalty = np.kron(np.diag([1e-9, 1]), steps.T @ steps + np.diag(np.arange(years) == 0))
    trends = np.empty((2, *series.shape[1:]))
    for j, x in enumerate(series.swapaxes(0, 1)):
        seen = (~np.isnan(x)).astype(float)
        counts, x = np.maximum(seen.sum(axis=1, keepdims=True), 1), np.nan_to_num(x)
        centred = seen * (x - x.sum(axis=1, keepdims=True) / counts)
        weighted = [seen * level[:, None] ** power for power in range(3)]
        m, cross, b = (np.diag(w.sum(axis=0)) - w.T @ (seen / counts) for w in weighted)
        right = np.r_[centred.sum(axis=0), level @ centred]
        solution = np.linalg.solve(np.block([[m, cross], [cross, b]]) + penalty, right).reshape(2, years)
        trends[:, j] = np.where(seen.any(axis=0), solution, np.nan)
    return trends
