"""How hard the default prior pulls Sigma_Y toward a diagonal.

A free Sigma_Y can absorb the metrics' common factor, and H then becomes whichever mix of metrics X predicts
best. The prior counts as m observations of independent errors, each with the same share of its metric's
variance: the share that the first principal component leaves.
"""

import numpy as np

from lacsh.data.components import leading_axis, z_scores

SAME_INDEX = 0.8  # the correlation with the first principal component above which a mix is no rival
MARGIN = 10.0  # in log posterior, by which the common factor must beat a rival
# Above this range the index of a few units dissolves into noise. Below it, Psi would be all but singular.
LEAST_NOISE, MOST_NOISE = 2**-5, 2**-0.5


def noise_share(metrics: np.ndarray) -> float:
    """The mean of the correlation matrix's eigenvalues after the first, to the nearest quarter of an octave.

    The rounding makes it the same on every machine, and for the units in any order.
    """
    Y, known = z_scores(metrics), np.isfinite(metrics).astype(float)
    values = np.linalg.eigvalsh(Y.T @ Y / np.maximum(known.T @ known - 1, 1))
    return 2 ** (round(4 * np.log2(np.clip(values[:-1].mean(), LEAST_NOISE, MOST_NOISE))) / 4)


def usual_weight(units: int, metrics: int) -> float:
    return max(units / 2, 2 * metrics)


def weight_for(metrics: np.ndarray, X: np.ndarray, noise: float) -> float:
    """The usual m, unless X is tied to an odd metric so closely that it takes two to eight times as much.

    If even that would not do, the rival is a second factor of like strength, and the usual m stays.
    """
    Y = z_scores(metrics)
    residuals = Y - X @ np.linalg.lstsq(X, Y)[0]
    usual = usual_weight(*Y.shape)
    weights = usual * 2.0 ** np.arange(4)
    return next((m for m in weights if _common_factor_wins(Y, residuals, m, noise)), usual)


def _common_factor_wins(Y: np.ndarray, residuals: np.ndarray, m: float, noise: float) -> bool:
    units, size = Y.shape
    nu, Psi, squares, unexplained = size + 1 + m, m * noise * np.eye(size), Y.T @ Y, residuals.T @ residuals

    def log_posterior(w: np.ndarray) -> float:
        """Of the composite Y w, without space, at the best tau2 and sigma2_H >= 0."""
        prior, rest = w @ Psi @ w, w @ unexplained @ w
        tau2, total = prior / nu, rest / units
        if total < tau2:
            tau2 = total = (prior + rest) / (nu + units)
        return (
            (nu + units) * np.log(prior + w @ squares @ w) - nu * np.log(tau2) - units * np.log(total)
        ) / 2

    common = leading_axis(Y)
    root = np.linalg.inv(np.linalg.cholesky(Psi + unexplained))
    rival = root.T @ np.linalg.eigh(root @ (Psi + squares) @ root.T)[1][:, -1]
    alike = abs(np.corrcoef(Y @ common, Y @ rival)[0, 1]) > SAME_INDEX
    return bool(alike or log_posterior(common) > log_posterior(rival) + MARGIN)
