"""A metric's frozen transform: a rising broken line from its values to the index's scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Line:
    """At each knot the line jumps from `low` to `high`, which differ only at a heap of tied values.

    A value at a heap is latent in that interval, which is open at either end of the line, and stands for
    `mean` with `variance` to spare. A straight line has two knots, and goes on past them as it is.
    """

    knots: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    learnt: bool

    @classmethod
    def straight(cls, centre: float, spread: float) -> Line:
        ends = np.array([0.0, 1.0])
        return cls(centre + spread * ends, ends, ends, ends, np.zeros(2), learnt=False)

    @property
    def heaped(self) -> np.ndarray:
        return self.variance > 0

    def forward(self, y: np.ndarray) -> np.ndarray:
        k = self._segment(y)
        z = self.high[k] + (y - self.knots[k]) * self._slopes[k]
        if not self.learnt:
            return z
        z = np.minimum(z, self.low[k + 1])  # so that rounding cannot pass the next knot
        for end, side, slope in self._ends():
            beyond = np.maximum(side * (y - self.knots[end]), 0)
            # Ever flatter, so that a wild value cannot carry a unit away.
            z = np.where(beyond > 0, self.mean[end] + side * np.log1p(2 * slope * beyond) / 2, z)
        heap = self.heap_of(y)
        return np.where(heap >= 0, self.mean[heap], z)

    def backward(self, z: np.ndarray) -> np.ndarray:
        if not self.learnt:
            return self.knots[0] + z / self._slopes[0]
        y = np.interp(z, np.column_stack([self.low, self.high]).ravel(), np.repeat(self.knots, 2))
        for end, side, slope in self._ends():
            if slope > 0:
                y = y + side * np.expm1(2 * np.maximum(side * (z - self.mean[end]), 0)) / (2 * slope)
        return y

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """What turns a log density of z into one of y, for values outside the heaps."""
        slope = self._slopes[self._segment(y)]
        for end, side, last in self._ends() if self.learnt else ():
            beyond = np.maximum(side * (y - self.knots[end]), 0)
            slope = np.where(beyond > 0, last / (1 + 2 * last * beyond), slope)
        return np.log(np.where(slope > 0, slope, 1))  # it is flat between two heaps, where a new value can be

    def heap_of(self, y: np.ndarray) -> np.ndarray:
        """The knot whose heap each value is in, or -1. A value past an end heap is in it."""
        nearest = np.clip(np.searchsorted(self.knots, y), 0, len(self.knots) - 1)
        inside = np.clip(y, self.knots[0], self.knots[-1]) == self.knots[nearest]
        return np.where(inside & self.heaped[nearest], nearest, -1)

    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each knot's heap."""
        return np.r_[-np.inf, self.low[1:]], np.r_[self.high[:-1], np.inf]

    def as_observed(self, z: np.ndarray) -> np.ndarray:
        """Latent values as they would be seen: those in a heap's interval become its mean."""
        for low, high, mean in zip(*(x[self.heaped] for x in (*self.intervals(), self.mean)), strict=True):
            z = np.where((low <= z) & (z <= high), mean, z)
        return z

    @property
    def _slopes(self) -> np.ndarray:
        return (self.low[1:] - self.high[:-1]) / np.diff(self.knots)

    def _segment(self, y: np.ndarray) -> np.ndarray:
        return segment_of(self.knots, y)

    def _ends(self) -> list[tuple[int, int, float]]:
        """Each end's knot, its side, and the slope of the chord over its two segments; zero at a heap."""
        inner = min(2, len(self.knots) - 1)
        ends = []
        for end, other, side in ((0, inner, -1), (-1, -1 - inner, 1)):
            chord = (self.mean[end] - self.mean[other]) / (self.knots[end] - self.knots[other])
            ends.append((end, side, 0.0 if self.heaped[end] else chord))
        return ends


def segment_of(knots: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Segment k runs from knot k to knot k + 1. A value at a knot is in the segment before it."""
    return np.clip(np.searchsorted(knots, y) - 1, 0, len(knots) - 2)
