"""The neighbours' mean, and the filter that takes their likeness out of a regression."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from lacsh.effects.regression import Regression
from lacsh.model.places import Places

NEAREST = 5  # the units through which a policy may spill over
RANGES = (0.5, 2, 8)  # in median distances to the tenth neighbour
RATIOS = (0.3, 1, 3, 10, 30)  # of the field's variance to the nugget's


def around(places: Places, values: np.ndarray) -> np.ndarray:
    """The mean of the nearest units' rows. NaN if any of them has NaN."""
    return values[places.closest[:, :NEAREST]].mean(axis=1)


def filter_for(places: Places, X: np.ndarray, y: np.ndarray) -> Any:
    """The sparse matrix that makes the residuals of y on X independent, or None if they seem to be.

    It is Vecchia's, for the likeliest exponential field with a nugget. The fit's own field will not do: it is
    that of residuals which still hold all that the adjusters explain.
    """
    columns = np.column_stack([X, y])

    def evidence(filtered: np.ndarray) -> float:
        return Regression(filtered[:, None, :-1], filtered[:, None, -1:]).evidence()

    best, most = None, evidence(columns)
    for reach, ratio in product(RANGES, RATIOS):
        matrix, diagonal = places.conditioning.factor("exponential", ratio, reach * places.lags[1])
        if np.isnan(diagonal).any():  # the user's distances need not be those of any map
            continue
        if (found := evidence(matrix @ columns) + np.log(diagonal).sum()) > most:
            best, most = matrix, found
    return best
