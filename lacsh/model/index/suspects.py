"""Cells that may be typing errors."""

import numpy as np
from scipy.special import ndtri

SURPRISE = 3.5  # standard deviations from what a unit's other metrics predict
BY_CHANCE = 5  # cells that may be listed by chance, which in a large table takes more than that
FARTHER = 8  # times as far from the median as the first value that is not among the extremes
EXTREME_SHARE, FEWEST_EXTREMES = 0.023, 2


def surprising(filled: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    inverse = np.linalg.inv(covariance)
    limit = max(SURPRISE, -ndtri(BY_CHANCE / 2 / filled.size))
    return np.abs(filled @ inverse) > limit * np.sqrt(np.diag(inverse))


def far_out(values: np.ndarray) -> np.ndarray:
    """A learnt line draws such a value in, so only the values as given can show it."""
    found = np.zeros(values.shape, bool)
    for j, column in enumerate(values.T):
        distances = column - np.nanmedian(column)
        ordered = np.sort(distances[~np.isnan(column)])
        extremes = min(max(FEWEST_EXTREMES, round(EXTREME_SHARE * len(ordered))), len(ordered) // 2)
        for reference in (ordered[extremes], ordered[-1 - extremes]):
            if reference:  # zero where nearly all units share one value
                found[:, j] |= distances / reference > FARTHER
    return found
