"""Which way is up: picking an anchor from warm-up draws, or checking the user's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacsh.errors import InputError, listing
from lacsh.sampling.proposals import find_modes

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem

MOST_MIRRORED = 0.005  # the share of draws that an anchor may turn upside down


def settle_anchor(problem: Problem, H: np.ndarray, a: np.ndarray, whitening: np.ndarray) -> tuple[int, float]:
    """The anchor's position, and the share of draws that it mirrors. H and a are by chain and draw."""
    data, anchor = problem.data, problem.anchor
    modes, mode = find_modes(a @ whitening.T)
    # Each competing factor is turned the way up that the directions say, if they were declared.
    loadings = np.linalg.solve(whitening, modes.T).T / np.nanstd(data.metrics.to_numpy(), axis=0)
    up = np.copysign(1, loadings.sum(axis=1))
    turn = up[mode] * np.sign(np.sum(a @ whitening.T * modes[mode], axis=-1))
    H = H * (turn / np.linalg.norm(H, axis=-1))[..., None]
    clearness = H.mean(axis=(0, 1)) / (H.std(axis=(0, 1)) + 1e-12)
    below = [(H[mode == k] < 0).sum(axis=0) for k in range(len(modes))]
    mirrored = sum(np.minimum(count, np.sum(mode == k) - count) for k, count in enumerate(below)) / mode.size
    if anchor is None:
        position = int(clearness.argmin())
        return position, float(mirrored[position])

    position = int(data.units.get_indexer([anchor.unit])[0])
    declared = data.lower_is_better is not None
    order = np.argsort(-anchor.sign * clearness)
    if declared:
        better = f"Clearly {anchor.side} units are {listing(data.units[order[:3]])}."
    else:
        better = (
            f"One end of the ranking holds {listing(data.units[order[:3]])}, and the other "
            f"{listing(data.units[order[:-4:-1]])}: choose from the end that is {anchor.side}."
        )
    if anchor.kind in ("soft", "hard"):  # its value is forced on it, so ask its metrics
        clearness = np.nan_to_num(data.metrics.to_numpy()) @ (up[0] * loadings[0])
    elif mirrored[position] > max(MOST_MIRRORED, 2 * mirrored[order[0]] + MOST_MIRRORED) or (
        mirrored[position] > 0.2 > mirrored[order[0]]
    ):
        raise InputError(
            f"The anchor {anchor.unit} is too near the middle of the ranking: it would turn "
            f"{mirrored[position]:.0%} of the draws upside down. {better}"
        )
    if declared and clearness[position] * anchor.sign < 0:
        raise InputError(
            f"The anchor {anchor.unit} is said to be {anchor.side}, but by the declared directions of the "
            f"metrics it is not. {better}"
        )
    return position, float(mirrored[position])
