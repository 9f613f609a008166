"""How noisy the metrics look, which the default priors of both models are centred on."""

import numpy as np

from lacsh.data.components import z_scores

# Above this range the index of a few units dissolves into noise. Below it, Psi would be all but singular.
LEAST_NOISE, MOST_NOISE = 2**-5, 2**-0.5


def noise_share(metrics: np.ndarray) -> float:
    Y, known = z_scores(metrics), np.isfinite(metrics).astype(float)
    return noise_share_of(Y.T @ Y / np.maximum(known.T @ known - 1, 1))


def noise_share_of(correlations: np.ndarray) -> float:
    """The mean of the eigenvalues after the first, to the nearest quarter of an octave.

    The rounding makes it the same on every machine, and for the units in any order.
    """
    left = np.linalg.eigvalsh(correlations)[:-1].mean()
    return 2 ** (round(4 * np.log2(np.clip(left, LEAST_NOISE, MOST_NOISE))) / 4)


def usual_weight(units: int, metrics: int) -> float:
    """The joint model's shrunk prior counts as so many observations of independent errors."""
    return max(units / 2, 2 * metrics)
