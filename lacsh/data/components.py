"""The two steps to a first principal component."""

import numpy as np


def z_scores(columns: np.ndarray) -> np.ndarray:
    """Each column standardised (n - 1), with zero in its gaps."""
    return np.nan_to_num((columns - np.nanmean(columns, axis=0)) / np.nanstd(columns, axis=0, ddof=1))


def leading_axis(rows: np.ndarray) -> np.ndarray:
    """The unit vector that these rows lie along, whatever their signs."""
    return np.linalg.eigh(rows.T @ rows)[1][:, -1]
