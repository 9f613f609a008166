"""The distances that Omega is a function of."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacsh._kernels.correlation import correlation
from lacsh.errors import InputError

if TYPE_CHECKING:
    from lacsh.data import Data
    from lacsh.model.spec import Model


def is_chordal(model: Model) -> bool:
    """On a sphere the Matérn functions are valid for the chord, but not for the great circle."""
    return model.correlation in ("matern32", "matern52")


def distances_for(data: Data, model: Model) -> np.ndarray | None:
    """In 1,000 km, or None for a model without space. The user's own must give a valid correlation."""
    if model.correlation == "none":
        return None
    distances = np.ascontiguousarray(data.distance_matrix(chordal=is_chordal(model)))
    if data.coordinates is None:
        for phi in (np.median(distances) / 4, 4 * distances.max()):
            omega = correlation(model.correlation, distances, phi)
            # Distances rounded to a few digits leave eigenvalues just under zero, which do no harm.
            omega[np.diag_indices_from(omega)] += 0.01 * (1 - omega.mean())
            try:
                np.linalg.cholesky(omega)
            except np.linalg.LinAlgError:
                raise InputError(
                    f"These distances give no valid {model.correlation} correlation: at a range of "
                    f"{1000 * phi:,.0f} km some combinations of units would have a negative variance. "
                    "Use straight-line distances, or great-circle ones with the exponential correlation."
                ) from None
    return distances
