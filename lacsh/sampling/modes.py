"""The distinct factors that draws of the loadings gather round."""

import numpy as np

from lacsh.data.components import leading_axis

MOST_MODES = 4
SAME_MODE = 0.8  # the cosine between loadings above which they are one factor
WINDOW = 20  # consecutive draws that are averaged, so that a diffuse mode is not taken for several
MOST_WINDOWS = 500  # every pair of them is compared
K_MEANS_STEPS = 4


def find_modes(
    loadings: np.ndarray, window: int = WINDOW, same: float = SAME_MODE
) -> tuple[np.ndarray, np.ndarray]:
    """Each factor's axis, the commonest first, and each draw's factor. Draws are (chain, draw, metric)."""
    directions = loadings / np.linalg.norm(loadings, axis=-1, keepdims=True)
    _, length, size = directions.shape
    window = min(window, length)
    windows = directions[:, length % window :].reshape(-1, window, size)
    windows = windows[:: 1 + len(windows) // MOST_WINDOWS]
    means = (windows * np.sign(windows @ windows[:, 0, :, None])).mean(axis=1)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    found: list[np.ndarray] = []
    while len(means) and len(found) < MOST_MODES:
        alike = np.abs(means @ means.T) > same
        members = alike[alike.sum(axis=1).argmax()]
        found.append(leading_axis(means[members]))
        means = means[~members]
    if len(found) > 1:  # a window that spans a jump lies between two modes, and k-means moves it onto one
        for _ in range(K_MEANS_STEPS):
            found = _recentred(directions, found, window / 2, same)
    used, mode = np.unique(_nearest(directions, found), return_inverse=True)
    return np.array(found)[used], mode.reshape(directions.shape[:2])


def _nearest(directions: np.ndarray, axes: list[np.ndarray]) -> np.ndarray:
    return np.abs(directions @ np.transpose(axes)).argmax(axis=-1)


def _recentred(
    directions: np.ndarray, axes: list[np.ndarray], fewest: float, same: float
) -> list[np.ndarray]:
    """Each axis moved to the middle of its draws, and dropped if they are few or it meets a commoner one."""
    nearest = _nearest(directions, axes)
    counts = np.bincount(nearest.ravel())
    kept: list[np.ndarray] = []
    for k in np.argsort(-counts):
        axis = leading_axis(directions[nearest == k])
        if not kept or (counts[k] >= fewest and np.abs(np.array(kept) @ axis).max() <= same):
            kept.append(axis)
    return kept
