"""Which way is up: picking an anchor from warm-up draws, or checking the user's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lacsh.errors import InputError, listing
from lacsh.sampling.proposals import main_axis

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem

MOST_MIRRORED = 0.005  # the share of draws that an anchor may turn upside down


def settle_anchor(problem: Problem, H: np.ndarray, a: np.ndarray) -> tuple[int, float]:
    """The anchor's position, and the share of draws that it mirrors. H and a have one draw a row."""
    data, anchor = problem.data, problem.anchor
    loadings = a * H.std(axis=1, keepdims=True) / np.nanstd(data.metrics.to_numpy(), axis=0)
    axis = main_axis(loadings)
    axis *= np.copysign(1, axis.sum())  # up, if the directions were declared
    H = H * np.sign(loadings @ axis)[:, None] / np.linalg.norm(H, axis=1, keepdims=True)
    clearness = H.mean(axis=0) / (H.std(axis=0) + 1e-12)
    mirrored = (H * clearness < 0).mean(axis=0)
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
        clearness = np.nan_to_num(data.metrics.to_numpy()) @ axis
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
