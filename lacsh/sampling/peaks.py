"""The peak of a log density in a few coordinates, and the normal distribution that fits it there."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

import numpy as np

Height = Callable[[np.ndarray], float]
SHORTEST_STEP, LONGEST_STEP = 0.004, 2  # the second is also the largest sd, since a plateau has no curvature


def peak(height: Height, start: np.ndarray, size: int = 3, step: float = 1) -> np.ndarray:
    """The highest point that a simplex finds by moving the first `size` coordinates."""
    from scipy.optimize import fmin  # slow to load, and no small study needs it

    def depth(x: np.ndarray) -> float:
        return -height(np.r_[x, start[size:]])

    simplex = start[:size] + step * np.eye(size + 1, size)
    found = fmin(depth, start[:size], xtol=0.05, ftol=0.3, disp=False, initial_simplex=simplex)
    return np.r_[found, start[size:]]


def covariance_at(height: Height, x: np.ndarray) -> np.ndarray:
    """From second differences, over steps along which the density falls by about a half."""
    top = height(x)

    def fall(step: np.ndarray) -> float:
        return 2 * top - height(x + step) - height(x - step)

    steps = SHORTEST_STEP * np.eye(len(x))
    for step in steps:
        while fall(step) < 0.7 and 2 * step.max() < LONGEST_STEP:
            step *= 2
    falls = np.diag([fall(step) for step in steps])
    for j, k in combinations(range(len(x)), 2):
        falls[j, k] = falls[k, j] = (fall(steps[j] + steps[k]) - fall(steps[j] - steps[k])) / 4
    precisions, axes = np.linalg.eigh(falls / np.outer(steps.diagonal(), steps.diagonal()))
    return axes / np.maximum(np.abs(precisions), LONGEST_STEP**-2) @ axes.T
