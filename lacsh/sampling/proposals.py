"""Fitting the collapsed sampler's independence proposals and jumps to warm-up draws."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

MOST_PIECES = 8
DRAWS_PER_PIECE = 100
MOST_MODES = 4
SAME_MODE = 0.8  # the cosine between whitened loadings above which they are one factor
WINDOW = 20  # draws that are averaged to find a mode
WIDE_SHARE = 0.015  # of the proposals, which reach across the priors to find distant plateaus


@dataclass(frozen=True)
class Proposals:
    """Per mode, a mixture over the variance coordinates; and how to tell the modes apart and swap them."""

    weights: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    mode_axes: np.ndarray
    swaps: np.ndarray

    @classmethod
    def fit(cls, coordinates: np.ndarray, a: np.ndarray, whitening: np.ndarray) -> Proposals:
        """From draws indexed by chain and draw. `whitening` is a root of the inverse of Psi + Y'Y."""
        directions = a @ whitening.T
        directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
        modes = _modes(directions)
        mode = np.abs(directions @ modes.T).argmax(axis=-1)
        pieces = [_pieces(coordinates[mode == k]) for k in range(len(modes))]
        size = len(whitening)
        swaps = np.empty((len(modes) * (len(modes) - 1) // 2, size, size))
        for swap, (one, other) in zip(swaps, combinations(modes, 2), strict=True):
            normal = (one - other) / np.linalg.norm(one - other)
            swap[:] = np.eye(size) - 2 * np.outer(np.linalg.solve(whitening, normal), normal @ whitening)
        weights, centres, scales = (np.array(part) for part in zip(*pieces, strict=True))
        return cls(weights, centres, scales, modes @ whitening, swaps)


def main_axis(vectors: np.ndarray) -> np.ndarray:
    """The unit vector that these rows lie along, whatever their signs."""
    return np.linalg.eigh(vectors.swapaxes(-1, -2) @ vectors)[1][..., -1]


def _modes(directions: np.ndarray) -> np.ndarray:
    """The distinct factors that the chains dwelt on, commonest first."""
    chains, length, size = directions.shape
    window = min(WINDOW, length)
    windows = directions[:, length % window :].reshape(-1, window, size)
    means = (windows * np.sign(windows @ windows[:, 0, :, None])).mean(axis=1)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    rest, modes = directions.reshape(-1, size), []
    while len(means) and len(modes) < MOST_MODES:
        alike = np.abs(means @ means.T) > SAME_MODE
        members = alike[alike.sum(axis=1).argmax()]
        modes.append(main_axis(means[members]))
        means = means[~members]
    found = np.array(modes)
    counts = np.bincount(np.abs(rest @ found.T).argmax(axis=1), minlength=len(found))
    return found[counts >= min(window / 2, counts.max())]


def _pieces(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mixture by a few EM steps from slices along the widest coordinate, then one wide piece."""
    length, size = x.shape
    count = int(np.clip(length // DRAWS_PER_PIECE, 1, MOST_PIECES))
    middle, spread = x.mean(axis=0), x.var(axis=0) + 1e-4
    x = x - middle
    position = x[:, spread.argmax()].argsort().argsort()
    shares = (position * count // length == np.arange(count)[:, None]).astype(float)
    products = (x[:, :, None] * x[:, None, :]).reshape(length, -1)
    pooled = None
    for _ in range(6):
        totals = shares.sum(axis=1) + 1e-9
        centres = shares @ x / totals[:, None]
        scatter = (shares @ products).reshape(count, size, size)
        scatter -= totals[:, None, None] * centres[:, :, None] * centres[:, None, :]
        if pooled is None:
            pooled = np.diag(np.diagonal(scatter.sum(axis=0)) / length + 1e-4)
        # Shrunk, because a chain that stood still would give a piece of no width.
        scales = (scatter + 5 * pooled) / (totals + 5)[:, None, None]
        precisions = np.linalg.inv(scales)
        pull = (precisions @ centres[:, :, None])[..., 0]
        offset = np.log(totals) + (np.linalg.slogdet(precisions)[1] - (pull * centres).sum(axis=1)) / 2
        log_shares = offset[:, None] + pull @ x.T - precisions.reshape(count, -1) @ products.T / 2
        shares = np.exp(log_shares - log_shares.max(axis=0))
        shares /= shares.sum(axis=0)
    wide = np.diag([2 * spread[0], *np.maximum(4 * spread[1:], 9)])
    unused = MOST_PIECES - count  # every mode has as many pieces
    return (
        np.concatenate([(1 - WIDE_SHARE) * totals / totals.sum(), np.zeros(unused), [WIDE_SHARE]]),
        np.concatenate([centres, np.zeros((unused + 1, size))]) + middle,
        np.concatenate([0.9 * scales, np.tile(wide, (unused + 1, 1, 1))]),  # a t is wider than its scale
    )
