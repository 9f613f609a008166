"""Learning each metric's line, so that it is straight in what the other metrics predict of it.

With h that prediction, the line f and a slope b maximise the concave function

    sum over untied cells of [log f'(y) - (f(y) - b h)^2 / 2]
    + sum over heaped cells of log[Phi(high - b h) - Phi(low - b h)] - b^2 / 20

Nothing forces the result to be normal, so a skewed or two-humped index keeps its shape.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr, ndtri

from lacsh.data.components import z_scores
from lacsh.model.index.lines import Line, segment_of

ROUNDS = 8
RIDGE = 3  # times the metrics over the units, added to the diagonal of their correlations
FEW_VALUES = 10  # in a metric with no more, each is a heap
HEAP_UNITS, HEAP_SHARE = 3, 0.05  # otherwise a heap has at least so many units, and such a share of them
KNOTS, FEW_KNOTS, MANY_UNITS = (-2, -1.2, -0.4, 0.4, 1.2, 2), (-1, 0, 1), 100  # as normal scores
TAIL_KNOTS, BEYOND_A_KNOT = (2.8, 3.5), 5  # each is added once so many units lie beyond it
SLOPE_VARIANCE = 10  # of b's prior, which keeps it finite where one metric determines another
MOST_STEPS, CONVERGED = 30, 1e-4  # of Newton's method, and the gain in the objective at which it stops
FAR = 1e3  # stands for the open end of an interval


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Of each column's ranks, standardised, with zero in the gaps."""
    table = pd.DataFrame(values)
    return z_scores(ndtri((table.rank().to_numpy() - 0.5) / table.count().to_numpy()))


def learn_lines(values: np.ndarray, learnt: Sequence[bool]) -> tuple[list[Line], np.ndarray]:
    """A line for each column, straight unless `learnt`; and the cells' expected values on those lines.

    Each gives mean 0 and sd 1 with the gaps filled in, since the units that lack a metric are seldom typical.
    """
    units, size = values.shape
    metrics = [_Bent(y) if bend else _Straight(y) for y, bend in zip(values.T, learnt, strict=True)]
    filled = np.where(learnt, normal_scores(values), z_scores(values))
    for _ in range(ROUNDS if any(learnt) or np.isnan(values).any() else 1):
        inverse = np.linalg.inv(correlations(filled) + RIDGE * size / units * np.eye(size))
        predicted = filled - filled @ inverse / np.diag(inverse)
        predicted /= np.maximum(predicted.std(axis=0), 1e-12)
        lines, columns = zip(
            *(metric.fit(h) for metric, h in zip(metrics, predicted.T, strict=True)), strict=True
        )
        filled = np.column_stack(columns)
    return list(lines), filled


def correlations(filled: np.ndarray) -> np.ndarray:
    """From expected values, whose own variances fall short of one by those of the latent cells."""
    products = filled.T @ filled / (len(filled) - 1)
    np.fill_diagonal(products, 1)
    return products


def _moments(mean: np.ndarray, variance: np.ndarray) -> tuple[float, float]:
    """The mean and sd over units of cells with these conditional means and variances."""
    return float(mean.mean()), float(np.sqrt(mean.var(ddof=1) + variance.mean()))


class _Straight:
    def __init__(self, y: np.ndarray) -> None:
        self.y, self.seen = y, ~np.isnan(y)

    def fit(self, h: np.ndarray) -> tuple[Line, np.ndarray]:
        y, known = self.y[self.seen], h[self.seen] - h[self.seen].mean()
        slope = known @ y / max(known @ known, 1e-12)
        mean = np.where(self.seen, self.y, y.mean() + slope * (h - h[self.seen].mean()))
        centre, spread = _moments(mean, np.where(self.seen, 0, np.var(y - slope * known)))
        return Line.straight(centre, spread), (mean - centre) / spread


class _Bent:
    """The line's levels are linear in `theta`: its start, then its jumps and rises in order, then b."""

    def __init__(self, values: np.ndarray) -> None:
        seen = ~np.isnan(values)
        y = values[seen]
        self.knots, self.heaped = _knots(y)
        nearest = np.searchsorted(self.knots, y)
        tied = self.heaped[nearest] & (self.knots[nearest] == y)
        self.heap = nearest[tied]
        segment = segment_of(self.knots, y[~tied])

        # The levels run low, high, low, high. Between two of them is a jump or a rise, unless it is flat.
        counts = np.zeros(2 * len(self.knots) - 1)
        counts[1::2] = np.bincount(segment, minlength=len(self.knots) - 1)
        moves = counts > 0
        moves[2:-1:2] = self.heaped[1:-1]
        steps = np.tri(len(counts) + 1, len(counts), -1)[:, moves]
        levels = np.column_stack([np.ones(len(steps)), steps, np.zeros(len(steps))])
        self.low, self.high, self.counts = levels[::2], levels[1::2], np.r_[0, counts[moves], 0]
        along = ((y[~tied] - self.knots[segment]) / np.diff(self.knots)[segment])[:, None]
        self.basis = (1 - along) * self.high[segment] + along * self.low[segment + 1]
        self.squares = self.basis.T @ self.basis  # the untied residuals' and b's prior, as a form in theta
        self.untied_units, self.tied_units = (np.flatnonzero(seen)[x] for x in (~tied, tied))

        ranks = np.column_stack([np.searchsorted(np.sort(y), self.knots, side) for side in ("left", "right")])
        start = ndtri(
            (np.where(self.heaped[:, None], ranks, ranks.mean(axis=1)[:, None]) + 0.5) / (len(y) + 1)
        )
        self.theta = np.r_[start[0, 1], np.maximum(np.diff(start.ravel())[moves], 0.05), 0]

    def fit(self, h: np.ndarray) -> tuple[Line, np.ndarray]:
        untied, tied = self.untied_units, self.tied_units
        self.squares[-1] = self.squares[:, -1] = -h[untied] @ self.basis
        self.squares[-1, -1] = h[untied] @ h[untied] + 1 / SLOPE_VARIANCE
        # Each row gives an end of the interval that holds a heaped cell's residual, from theta.
        self.ends = self.low[self.heap], self.high[self.heap]
        for rows in self.ends:
            rows[:, -1] = -h[tied]
        self._maximise()

        mean, variance = self.theta[-1] * h, np.ones(len(h))
        mean[untied], variance[untied] = self.basis @ self.theta, 0
        if len(tied):
            _, low, high, at_low, at_high = self._intervals(self.theta)
            mean[tied] += at_low - at_high
            variance[tied] = np.maximum(1 + low * at_low - high * at_high - (at_low - at_high) ** 2, 1e-12)
        centre, spread = _moments(mean, variance)
        mean, variance = (mean - centre) / spread, variance / spread**2

        levels = [(rows @ self.theta - centre) / spread for rows in (self.low, self.high)]
        stands_for, spare = levels[0].copy(), np.zeros(len(self.knots))
        for k in np.flatnonzero(self.heaped):
            cells = tied[self.heap == k]
            stands_for[k], spare[k] = mean[cells].mean(), mean[cells].var() + variance[cells].mean()
        return Line(self.knots, levels[0], levels[1], stands_for, spare, learnt=True), mean

    def _maximise(self) -> None:
        height = self._objective(self.theta)
        for _ in range(MOST_STEPS):
            gradient, curvature = self._derivatives()
            step = np.linalg.solve(curvature, gradient)
            while gradient @ step > CONVERGED:
                if (reached := self._objective(self.theta + step)) > height:
                    break
                step /= 2
            else:
                return
            self.theta, height = self.theta + step, reached

    def _objective(self, theta: np.ndarray) -> float:
        if (theta[1:-1] <= 0).any():
            return -np.inf
        heaped = self._intervals(theta)[0].sum() if len(self.heap) else 0
        return float(self.counts[1:-1] @ np.log(theta[1:-1]) - theta @ self.squares @ theta / 2 + heaped)

    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the negative of the Hessian."""
        theta, (lows, highs) = self.theta, self.ends
        rises = np.where(self.counts > 0, theta, 1)
        gradient = self.counts / rises - self.squares @ theta
        curvature = np.diag(self.counts / rises**2 + 1e-9) + self.squares
        if len(self.heap):
            _, low, high, at_low, at_high = self._intervals(theta)
            slopes = at_high[:, None] * highs - at_low[:, None] * lows
            gradient += slopes.sum(axis=0)
            curvature += (
                slopes.T @ slopes + highs.T * (high * at_high) @ highs - lows.T * (low * at_low) @ lows
            )
        return gradient, curvature

    def _intervals(self, theta: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each heaped cell: its log probability, its interval's ends, and the density at each over it."""
        low = np.where(self.heap == 0, -FAR, self.ends[0] @ theta)
        high = np.where(self.heap == len(self.knots) - 1, FAR, self.ends[1] @ theta)
        # Of an interval and its mirror image, the one in the lower tail loses no digits.
        upper, lower = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
        log_mass = upper + np.log(np.maximum(-np.expm1(lower - upper), 1e-300))
        densities = (np.exp(-end * end / 2 - log_mass) / np.sqrt(2 * np.pi) for end in (low, high))
        return log_mass, low, high, *densities


def _knots(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends, the heaps and some order statistics; and which of them are heaps."""
    distinct, counts = np.unique(y, return_counts=True)
    heaps = (
        distinct if len(distinct) <= FEW_VALUES else distinct[counts >= max(HEAP_UNITS, HEAP_SHARE * len(y))]
    )
    tails = [side * z for z in TAIL_KNOTS for side in (-1, 1) if len(y) * ndtr(-z) >= BEYOND_A_KNOT]
    shares = ndtr([*KNOTS, *tails] if len(y) >= MANY_UNITS else FEW_KNOTS)
    knots = np.unique(np.r_[distinct[[0, -1]], heaps, np.quantile(y, shares, method="nearest")])
    return knots, np.isin(knots, heaps)
