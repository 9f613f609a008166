"""Which way is up for each metric, judged on the first principal component of their ranks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lacsh.data import Data
from lacsh.errors import InputError, listing
from lacsh.model.index.learning import normal_scores
from lacsh.model.spec import Anchor

CONTRARY = 0.3  # a declared metric with a loading this far below zero is named wherever the ranking is shown
OPPOSED, LARGEST_MINORITY = 0.7, 0.25  # at this, or with such a share of the component, there are two camps
CLEAR = 2.33  # standard errors from zero at which a sign is 99% sure
CLEAREST_SHARE = 0.1  # of the units at each end, which may anchor however noisy the metrics are


@dataclass(frozen=True, eq=False)
class Directions:
    """`signs` turns each metric so that higher is better, and `loadings` are then on the component."""

    signs: np.ndarray
    loadings: np.ndarray
    declared: np.ndarray
    scores: np.ndarray  # of `data.indexed` on the component, in standard errors
    discord: float  # in standard errors, how far below zero the contrary metrics correlate with the rest

    @classmethod
    def of(cls, data: Data, anchor: Anchor | None) -> Directions:
        """An undeclared metric follows the declared ones, or failing those the anchor, and has no vote."""
        given = data.directions.to_numpy()
        ranks = normal_scores(data.given_metrics.to_numpy())
        values, vectors = np.linalg.eigh(ranks.T @ ranks / (len(ranks) - 1))
        loadings = vectors[:, -1] * np.sqrt(values[-1])
        scores = ranks @ vectors[:, -1] / np.sqrt(max(values[:-1].mean(), 1e-12))
        votes = given * loadings
        if anchor is not None and np.abs(votes).max() < CONTRARY and not given.all():
            up = anchor.sign * scores[data.indexed.get_loc(anchor.unit)]
        else:
            up = votes @ np.abs(votes)
        loadings, scores = (x * np.copysign(1, up) for x in (loadings, scores))
        signs = np.where(given != 0, given, np.copysign(1, loadings))
        one, other = (ranks @ (signs * (side * signs * loadings > 0)) for side in (-1, 1))
        discord = (
            -np.sqrt(len(ranks)) * (one @ other) / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-12)
        )
        return cls(signs, signs * loadings, given != 0, scores, discord)

    def check(self, data: Data, anchor: Anchor | None, fixed_weights: bool) -> None:
        """Refuse what would leave the ranking upside down, or its direction to chance."""
        labels = np.array([data.label(name) for name in data.metrics])
        strength = self.loadings**2 * self.declared
        if anchor is None and not self.declared.all() and strength.max() < CONTRARY**2:
            raise InputError(
                f"Only {listing(labels[self.declared])} has a direction, and it says too little about the "
                "other metrics to tell which way is up. Give them directions too, or name an anchor."
            )
        against = self.loadings < 0
        # Among weak loadings a minority is chance, and does no harm.
        rival = (
            self.loadings.min() <= -CONTRARY and strength[against].sum() >= LARGEST_MINORITY * strength.sum()
        )
        # Two unrelated metrics load at 0.7 too, so the camps must be opposed beyond chance.
        if (rival or self.loadings.min() <= -OPPOSED) and self.discord > CLEAR and not fixed_weights:
            camps = [listing(labels[self.declared & (side * self.loadings >= CONTRARY)]) for side in (-1, 1)]
            raise InputError(
                f"The declared directions contradict each other: units that do well on {camps[0]} do badly "
                f"on {camps[1] or 'the rest'}. Correct the directions, or leave one camp out. If both are "
                "meant, declare pillars and fix pillar_weights."
            )
        if anchor is not None:
            self._check_anchor(data, anchor)

    def _check_anchor(self, data: Data, anchor: Anchor) -> None:
        toward = anchor.sign * self.scores
        own, order = toward[data.indexed.get_loc(anchor.unit)], data.indexed[np.argsort(-toward)]
        better = advice_on_anchors(anchor, order, bool(self.declared.any()))
        clearer = np.count_nonzero(np.sign(own) * toward > abs(own))
        if abs(own) < CLEAR and clearer >= max(3, CLEAREST_SHARE * len(toward)):
            raise InputError(
                f"The anchor {anchor.unit} is too near the middle of the ranking to say which way is up. "
                + better
            )
        if own < 0:
            raise contradicted(anchor, better)


def advice_on_anchors(anchor: Anchor, order: pd.Index, declared: bool) -> str:
    """`order` runs from the anchor's side, which is known only if directions were `declared`."""
    if declared:
        return f"Clearly {anchor.side} units are {listing(order[:3])}."
    return (
        f"One end of the ranking holds {listing(order[:3])}, and the other {listing(order[:-4:-1])}: choose "
        f"from the end that is {anchor.side}."
    )


def contradicted(anchor: Anchor, advice: str) -> InputError:
    return InputError(
        f"The anchor {anchor.unit} is said to be {anchor.side}, but by the declared directions of the "
        f"metrics it is not. {advice}"
    )
