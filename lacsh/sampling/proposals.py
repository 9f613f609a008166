"""Fitting the collapsed sampler's independence proposals and jumps to warm-up draws."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lacsh.components import leading_axis

MOST_PIECES = 6
DRAWS_PER_PIECE = 100
EM_STEPS = 8
STUCK = 6  # rejections in a row, after which further copies of a draw are left out
MOST_MODES = 4
SAME_MODE = 0.8  # the cosine between whitened loadings above which they are one factor
WINDOW = 20  # draws that are averaged to find a mode
TAIL_SHARE = 0.025  # of the proposals, for each of three pieces that cover the tails
WIDE_SHARE = 0.015  # and for one that reaches across the priors, to find distant plateaus


@dataclass(frozen=True)
class Proposals:
    """Per mode of the posterior, a mixture over the variance coordinates x, and what goes with it.

    a belongs to the mode whose axis it is most along. A change in x moves a by (axis . a) times the change
    times that mode's shears. Each of `swaps` is a reflection that exchanges two modes.
    """

    weights: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    mode_axes: np.ndarray
    shears: np.ndarray
    swaps: np.ndarray

    @classmethod
    def fit(cls, coordinates: np.ndarray, a: np.ndarray, whitening: np.ndarray, recent: int = 0) -> Proposals:
        """From draws indexed by chain and draw. `whitening` is a root of the inverse of Psi + Y'Y.

        If `recent` is given, a mode that none of that many last draws is in is left out.
        """
        directions = a @ whitening.T
        modes, mode = find_modes(directions)
        kept = np.unique(mode[:, -recent:])
        # A chain that stuck for long would drag the fit to that spot.
        stuck = np.pad(coordinates[:, STUCK:, -1] == coordinates[:, :-STUCK, -1], ((0, 0), (STUCK, 0)))
        mode[stuck & (mode == np.roll(mode, STUCK, axis=1))] = -1
        pieces = [_pieces(coordinates[mode == k]) for k in kept]
        shears = [_shear(coordinates[mode == k], directions[mode == k], modes[k]) for k in kept]
        modes, size = modes[kept], len(whitening)
        swaps = np.empty((len(modes) * (len(modes) - 1) // 2, size, size))
        for swap, (one, other) in zip(swaps, combinations(modes, 2), strict=True):
            normal = (one - other) / np.linalg.norm(one - other)
            swap[:] = np.eye(size) - 2 * np.outer(np.linalg.solve(whitening, normal), normal @ whitening)
        weights, centres, scales = (np.array(part) for part in zip(*pieces, strict=True))
        return cls(weights, centres, scales, modes @ whitening, shears @ np.linalg.inv(whitening).T, swaps)


def find_modes(whitened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct factors that chains of whitened loadings dwelt on, commonest first, and each draw's."""
    directions = whitened / np.linalg.norm(whitened, axis=-1, keepdims=True)
    _, length, size = directions.shape
    window = min(WINDOW, length)
    windows = directions[:, length % window :].reshape(-1, window, size)
    windows = windows[:: 1 + len(windows) // 500]
    means = (windows * np.sign(windows @ windows[:, 0, :, None])).mean(axis=1)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    found: list[np.ndarray] = []
    while len(means) and len(found) < MOST_MODES:
        alike = np.abs(means @ means.T) > SAME_MODE
        members = alike[alike.sum(axis=1).argmax()]
        found.append(leading_axis(means[members]))
        means = means[~members]
    # A window that spans a jump lies between two modes. A few steps of k-means move it onto one of them.
    for _ in range(4 if len(found) > 1 else 0):
        nearest = np.abs(directions @ np.transpose(found)).argmax(axis=-1)
        counts, found = np.bincount(nearest.ravel()), []
        for k in np.argsort(-counts):
            axis = leading_axis(directions[nearest == k])
            if not found or (counts[k] >= window / 2 and np.abs(np.array(found) @ axis).max() <= SAME_MODE):
                found.append(axis)
    nearest = np.abs(directions @ np.transpose(found)).argmax(axis=-1)
    used, mode = np.unique(nearest, return_inverse=True)
    return np.array(found)[used], mode.reshape(nearest.shape)


def autocorrelation(x: np.ndarray, lag: int) -> np.ndarray:
    """Of each quantity in x, indexed (chain, draw, quantity)."""
    x = x - x.mean(axis=1, keepdims=True)
    return (x[:, lag:] * x[:, :-lag]).mean(axis=(0, 1)) / (x.var(axis=(0, 1)) + 1e-300)


def _shear(x: np.ndarray, directions: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """The regression of the direction's slant from `mode` on x, with chance correlations shrunk away."""
    near = np.abs(directions @ mode) > np.linalg.norm(directions, axis=1) / 2  # the others' slant is wild
    x, slant = x[near], directions[near] / (directions[near] @ mode)[:, None]
    length, size = slant.shape
    if length <= 8 * size:
        return np.zeros((x.shape[1], size))
    x, slant = x - x.mean(axis=0), slant - slant.mean(axis=0)
    x_root, slant_root = (
        np.linalg.cholesky(v.T @ v + 1e-6 * length * np.eye(v.shape[1])) for v in (x, slant)
    )
    cross = np.linalg.solve(x_root, np.linalg.solve(slant_root, slant.T @ x).T)
    left, correlations, right = np.linalg.svd(cross, full_matrices=False)
    chance = 8 * size / length  # about four draws count as one, and it is the largest of a few
    kept = correlations * np.maximum(0, 1 - chance / (correlations**2 + 1e-12))
    shear = np.linalg.solve(x_root.T, (left * kept) @ right @ slant_root.T)
    return shear - np.outer(shear @ mode, mode)


def _pieces(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mixture by a few EM steps from slices along the widest coordinate, then four wide pieces."""
    length, size = x.shape
    count = int(np.clip(length // DRAWS_PER_PIECE, 1, MOST_PIECES))
    middle = x.mean(axis=0)
    x = x - middle
    overall = x.T @ x / length + 1e-4 * np.eye(size)
    spread = np.diagonal(overall)
    position = x[:, spread.argmax()].argsort().argsort()
    shares = (position * count // length == np.arange(count)[:, None]).astype(float)
    products = (x[:, :, None] * x[:, None, :]).reshape(length, -1)
    floor = overall / 4
    for _ in range(EM_STEPS):
        totals = shares.sum(axis=1) + 1e-9
        centres = shares @ x / totals[:, None]
        scatter = (shares @ products).reshape(count, size, size)
        scatter -= totals[:, None, None] * centres[:, :, None] * centres[:, None, :]
        # A chain that stood still would give a piece of no width, so each is shrunk to the narrow ones' mean.
        scales = (scatter + 10 * floor) / (totals + 10)[:, None, None]
        precisions = np.linalg.inv(scales)
        floor = np.linalg.inv(np.tensordot(totals / length, precisions, 1)) + 1e-4 * np.eye(size)
        pull = (precisions @ centres[:, :, None])[..., 0]
        offset = np.log(totals) + (np.linalg.slogdet(precisions)[1] - (pull * centres).sum(axis=1)) / 2
        log_shares = offset[:, None] + pull @ x.T - precisions.reshape(count, -1) @ products.T / 2
        shares = np.exp(log_shares - log_shares.max(axis=0))
        shares /= shares.sum(axis=0)
    # The warm-up sees too little of the tails, above all of the plateaus at the last coordinate's ends.
    ends = [centres[:, -1].argmin(), centres[:, -1].argmax()]
    tails = 1.3 * scales[ends]
    tails[:, -1, :-1] = tails[:, :-1, -1] = 0
    tails[:, -1, -1] = 5 * scales[ends, -1, -1] + spread[-1] / 2
    tail_centres = centres[ends]
    tail_centres[:, -1] += np.sqrt(tails[:, -1, -1]) * [-0.5, 0.5]
    wide = np.diag([spread[0], *np.maximum(2 * spread[1:], 50)])
    far = np.array([1.5 * np.sqrt(spread[0]), -5, -middle[-1]])[:size]  # as sigma2_H vanishes, tau2 grows
    fitted = (1 - 3 * TAIL_SHARE - WIDE_SHARE) * totals / totals.sum()
    unused = MOST_PIECES - count  # every mode has as many pieces
    return (
        np.concatenate([fitted, np.zeros(unused), [TAIL_SHARE] * 3, [WIDE_SHARE]]),
        np.concatenate([centres, np.zeros((unused + 1, size)), tail_centres, [far]]) + middle,
        # 0.95, because a t is wider than its scale.
        np.array([*(0.95 * scales), *[2 * overall] * (unused + 1), *tails, wide]),
    )
