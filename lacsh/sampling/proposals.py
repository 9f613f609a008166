"""Fitting the collapsed sampler's independence proposals and jumps to warm-up draws."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lacsh.sampling.mixtures import fit_mixture
from lacsh.sampling.modes import find_modes

STUCK = 6  # rejections in a row, after which further copies of a draw are left out
DRAWS_PER_SLOPE = 8  # for each metric: about four draws count as one, and the largest of a few slopes is used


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
        pieces = [fit_mixture(coordinates[mode == k]) for k in kept]
        shears = [_shear(coordinates[mode == k], directions[mode == k], modes[k]) for k in kept]
        modes, size = modes[kept], len(whitening)
        swaps = np.empty((len(modes) * (len(modes) - 1) // 2, size, size))
        for swap, (one, other) in zip(swaps, combinations(modes, 2), strict=True):
            normal = (one - other) / np.linalg.norm(one - other)
            swap[:] = np.eye(size) - 2 * np.outer(np.linalg.solve(whitening, normal), normal @ whitening)
        weights, centres, scales = (np.array(part) for part in zip(*pieces, strict=True))
        return cls(weights, centres, scales, modes @ whitening, shears @ np.linalg.inv(whitening).T, swaps)


def autocorrelation(x: np.ndarray, lag: int) -> np.ndarray:
    """Of each quantity in x, indexed (chain, draw, quantity)."""
    x = x - x.mean(axis=1, keepdims=True)
    return (x[:, lag:] * x[:, :-lag]).mean(axis=(0, 1)) / (x.var(axis=(0, 1)) + 1e-300)


def _shear(x: np.ndarray, directions: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """The regression of the direction's slant from `mode` on x, with chance correlations shrunk away."""
    near = np.abs(directions @ mode) > np.linalg.norm(directions, axis=1) / 2  # the others' slant is wild
    x, slant = x[near], directions[near] / (directions[near] @ mode)[:, None]
    length, size = slant.shape
    if length <= DRAWS_PER_SLOPE * size:
        return np.zeros((x.shape[1], size))
    x, slant = x - x.mean(axis=0), slant - slant.mean(axis=0)
    x_root, slant_root = (
        np.linalg.cholesky(v.T @ v + 1e-6 * length * np.eye(v.shape[1])) for v in (x, slant)
    )
    cross = np.linalg.solve(x_root, np.linalg.solve(slant_root, slant.T @ x).T)
    left, correlations, right = np.linalg.svd(cross, full_matrices=False)
    chance = DRAWS_PER_SLOPE * size / length  # the squared correlation that chance alone gives
    kept = correlations * np.maximum(0, 1 - chance / (correlations**2 + 1e-12))
    shear = np.linalg.solve(x_root.T, (left * kept) @ right @ slant_root.T)
    return shear - np.outer(shear @ mode, mode)
