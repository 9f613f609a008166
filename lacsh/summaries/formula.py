"""The formula of a score under the default model: of the index, or of one pillar."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh._kernels.scores import Scorer
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.summaries.sample import Sample

STRETCH_RIDGE = 0.02  # of each term's sum of squares, since the terms are collinear
LEAST_STRETCH = 0.1  # so that every metric still counts, and the right way
_BLOCK = 1_000_000  # draws times units handled at once


@dataclass(eq=False)
class Formula:
    """A score that is linear in a unit's metrics, averaged over the draws.

    So it has no noise of its own: equal metrics tie exactly, and a better metric never lowers a score.
    `gain` multiplies the scorer's mean and `spread` its sd, and `shrinkage` is how far the prior has drawn
    the score in; each is (draw, 1). By metric, `shares` are of the weight, and `groups` share their noise.
    """

    sample: Sample
    part: IndexMeasurement
    scorer: Scorer
    gain: np.ndarray
    spread: np.ndarray
    shrinkage: np.ndarray
    shares: np.ndarray
    groups: np.ndarray

    def __post_init__(self) -> None:
        self.stretch = np.ones(len(self.shares))  # of each metric's term

    def terms(self, given: pd.DataFrame) -> pd.DataFrame:
        """What each metric adds, for metrics in the user's units."""
        z = self.part.ruler.measure(given)
        return z.fillna(0) * self._slopes(z.isna().to_numpy())

    def _slopes(self, gaps: np.ndarray) -> np.ndarray:
        packed = np.packbits(gaps, axis=1)  # as one item a row, which sorts many times faster
        rows = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
        _, first, pattern = np.unique(rows, return_index=True, return_inverse=True)
        counts = self._counts(gaps[first])
        slopes = self.scorer.mean_slopes(np.where(counts > 0, 0, np.nan), self.gain[:, 0])
        return (slopes / np.maximum(counts, 1))[pattern][:, self.part.ruler.column] * self.stretch

    def _counts(self, gaps: np.ndarray) -> np.ndarray:
        """How many metrics each of the ruler's columns has. The last axis runs over the metrics."""
        return ~gaps @ (self.part.ruler.column[:, None] == np.arange(len(self.part.pillar))).astype(float)

    @property
    def slopes(self) -> np.ndarray:
        """Of a unit that has every metric."""
        return self._slopes(np.zeros((1, len(self.shares)), bool))[0]

    @cached_property
    def slope_ratios(self) -> np.ndarray:
        """Each draw's `slopes` over their mean, as (draw, metric)."""
        each = np.eye(len(self.part.pillar))
        by_column, _ = self.scorer.moments(each, 0 * each, np.arange(self.sample.size))
        slopes = self.gain * by_column[:, self.part.ruler.column]
        return slopes / np.maximum(slopes.mean(axis=0), 1e-300)

    def observed(self, gaps: np.ndarray) -> np.ndarray:
        """The share of the weight that there are metrics for. A repeat stands in for its like."""
        lacking = self._counts(gaps) == 0
        return (
            1 - (lacking * np.bincount(self.part.ruler.column, self.shares)).sum(axis=-1) / self.shares.sum()
        )

    def point(self, given: pd.DataFrame) -> np.ndarray:
        # Summed a column at a time, so that every unit's terms are added in the same order.
        return sum(self.terms(given).to_numpy().T, np.zeros(len(given)))

    def match(self, target: np.ndarray, alike: bool) -> None:
        """Stretch the terms, all `alike` or each by itself, to bring the units' scores near `target`.

        A heap that stands for its mean says less than its latent values would, and spreads less. Its metric
        is then worth a different slope than the model gives it.
        """
        terms = self.terms(self.part.given).to_numpy()
        point = terms.sum(axis=1)
        self.stretch *= point @ target / (point @ point)
        if not alike:
            gram = terms.T @ terms
            ridge = np.diag(STRETCH_RIDGE * np.diag(gram) + 1e-12)
            self.stretch += np.linalg.solve(gram + ridge, (target - terms @ self.stretch) @ terms)
        self.stretch = np.maximum(self.stretch, LEAST_STRETCH)

    def match_spread(self, drawn: np.ndarray) -> None:
        """Make the scores spread as far about the formula's, over all the units, as these draws do."""
        given, rows = self.part.given, np.linspace(0, self.sample.size - 1, len(drawn)).astype(int)
        point = self.point(given)
        still, moved = (self.draws(given, np.full((1, 1), normal), rows) for normal in (0.0, 1.0))
        wanted = max(np.mean((drawn - point) ** 2) - np.mean((still - point) ** 2), 0)
        self.spread = self.spread * np.sqrt(wanted / max(np.mean((moved - still) ** 2), 1e-300))

    def draws(self, given: pd.DataFrame, normal: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """These rows of the draws of the units' scores, as (draw, unit), given standard normal noise."""
        rows = np.arange(self.sample.size) if rows is None else rows
        z, spare = map(np.ascontiguousarray, self.part.ruler.columns(given))
        point, normal = self.point(given), np.broadcast_to(normal, (len(rows), len(given)))
        draws, step = np.empty(normal.shape, normal.dtype), max(1, _BLOCK // len(rows))
        for some in (slice(start, start + step) for start in range(0, len(given), step)):
            mean, variance = self.scorer.moments(z[some], spare[some], rows)
            mean *= self.gain[rows]
            noise = self.spread[rows] * np.sqrt(variance) * normal[:, some]
            draws[:, some] = point[some] + (mean - mean.mean(axis=0)) + noise
        return draws
