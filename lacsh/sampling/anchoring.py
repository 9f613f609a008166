"""Which way is up: picking an anchor from warm-up draws, or checking the user's."""

from __future__ import annotations

import numpy as np

from lacsh.data import Data
from lacsh.errors import InputError
from lacsh.model.index.directions import CONTRARY, Directions, advice_on_anchors, contradicted
from lacsh.model.problem import Problem

MOST_MIRRORED = 0.01  # the share of draws that an anchor may turn upside down, unless few would do better
AMONG_FACTORS = 0.2  # or, where factors compete and no unit is low on every mix of them, of the main one's
ONE_FACTOR = 0.95  # the share of the draws above which a factor has no rival


def voters(data: Data) -> np.ndarray:
    """The metrics that say which way is up: the declared ones, or all if those say little of the index."""
    found = Directions.of(data, None)
    telling = np.abs(found.loadings[found.declared]) >= CONTRARY
    return found.declared if telling.any() else np.ones_like(found.declared)


def settle_anchor(problem: Problem, H: np.ndarray, a: np.ndarray, axes: np.ndarray) -> tuple[int, float]:
    """The anchor's position, and the share of draws that it mirrors.

    H and a have one draw a row. A draw belongs to the competing factor whose axis its a is most along.
    """
    data, anchor = problem.data, problem.anchor
    along = a @ axes.T
    _, mode = np.unique(np.abs(along).argmax(axis=1), return_inverse=True)
    turn = np.sign(along[np.arange(len(a)), np.abs(along).argmax(axis=1)])
    shares = np.bincount(mode) / len(mode)
    loadings = a * turn[:, None] / np.nanstd(data.metrics.to_numpy(), axis=0)
    loadings = np.array([loadings[mode == k].mean(axis=0) for k in range(len(shares))])
    # Each factor is turned the way up that the directions say, if they were declared.
    up = np.copysign(1, loadings[:, voters(data)].sum(axis=1))
    H = H * (turn * up[mode] / np.linalg.norm(H, axis=1))[:, None]
    clearness = H.mean(axis=0) / (H.std(axis=0) + 1e-12)
    below = np.array([(H[mode == k] < 0).mean(axis=0) for k in range(len(shares))])
    mirrored_in = np.minimum(below, 1 - below)
    mirrored, on_main = shares @ mirrored_in, mirrored_in[shares.argmax()]
    if anchor is None:
        position = int(clearness.argmin())
        return position, float(mirrored[position])

    position = list(data.units).index(anchor.unit)
    clearer = np.sum(clearness * np.sign(clearness[position]) > abs(clearness[position]))  # at its own end
    allowed = MOST_MIRRORED if shares.max() > ONE_FACTOR else AMONG_FACTORS
    declared = data.lower_is_better is not None
    better = advice_on_anchors(anchor, data.units[np.argsort(-anchor.sign * clearness)], declared)
    if anchor.kind in ("soft", "hard"):  # its value is forced on it, so ask its metrics
        clearness = np.nan_to_num(data.metrics.to_numpy()) @ ((shares * up) @ loadings)
    elif on_main[position] > allowed and clearer >= max(3, len(clearness) / 10):
        raise InputError(
            f"The anchor {anchor.unit} is too near the middle of the ranking: it would turn "
            f"{mirrored[position]:.1%} of the draws upside down. {better}"
        )
    if declared and clearness[position] * anchor.sign < 0:
        raise contradicted(anchor, better)
    return position, float(mirrored[position])
