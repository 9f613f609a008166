"""How hard the default prior pulls Sigma_Y toward a diagonal.

A free Sigma_Y can absorb the metrics' common factor, and H then becomes whichever mix of metrics X predicts
best. The prior counts as m observations of independent errors, each with half its metric's variance.
"""

import numpy as np

SAME_INDEX = 0.8  # the correlation with the first principal component above which a mix is no rival
MARGIN = 10.0  # in log posterior, by which the common factor must beat a rival


def usual_weight(units: int, metrics: int) -> float:
    return max(units / 2, 2 * metrics)


def weight_for(metrics: np.ndarray, X: np.ndarray) -> float:
    """The usual m, unless X is tied to an odd metric so closely that it takes two to eight times as much.

    If even that would not do, the rival is a second factor of like strength, and the usual m stays.
    """
    Y = np.nan_to_num((metrics - np.nanmean(metrics, axis=0)) / np.nanstd(metrics, axis=0, ddof=1))
    residuals = Y - X @ np.linalg.lstsq(X, Y)[0]
    usual = usual_weight(*Y.shape)
    return next((m for m in usual * 2.0 ** np.arange(4) if _common_factor_wins(Y, residuals, m)), usual)


def _common_factor_wins(Y: np.ndarray, residuals: np.ndarray, m: float) -> bool:
    units, size = Y.shape
    nu, Psi, squares, unexplained = size + 1 + m, m / 2 * np.eye(size), Y.T @ Y, residuals.T @ residuals

    def log_posterior(w: np.ndarray) -> float:
        """Of the composite Y w, without space, at the best tau2 and sigma2_H >= 0."""
        prior, rest = w @ Psi @ w, w @ unexplained @ w
        tau2, total = prior / nu, rest / units
        if total < tau2:
            tau2 = total = (prior + rest) / (nu + units)
        return (
            (nu + units) * np.log(prior + w @ squares @ w) - nu * np.log(tau2) - units * np.log(total)
        ) / 2

    common = np.linalg.eigh(squares)[1][:, -1]
    root = np.linalg.inv(np.linalg.cholesky(Psi + unexplained))
    rival = root.T @ np.linalg.eigh(root @ (Psi + squares) @ root.T)[1][:, -1]
    alike = abs(np.corrcoef(Y @ common, Y @ rival)[0, 1]) > SAME_INDEX
    return bool(alike or log_posterior(common) > log_posterior(rival) + MARGIN)
