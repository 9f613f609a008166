"""One regression under many ridge penalties, weighed by their evidence."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import lapack

from lacsh.effects.regression import Regression, Solution

SMOOTHED = 1 / 3  # of the variance that a penalty's prior says it smooths away: ours err on the light side
_NEGLIGIBLE = 1e-3  # of the likeliest penalty's weight


class Head(NamedTuple):
    """The regression on all but the last columns. X times `carry` is what it leaves of those."""

    penalty: np.ndarray
    coefficients: np.ndarray
    carry: np.ndarray
    left: np.ndarray  # the Gram matrix of what is left, and then its products with the outcome
    explained: float
    occam: float

    @classmethod
    def of(cls, regression: Regression, penalty: np.ndarray, first: int) -> Head:
        penalty = np.where(np.arange(len(penalty)) < first, penalty, np.inf)
        used, factor = regression.factor(penalty)
        sides = np.column_stack([regression.gram[:, first:], regression.moments[:, 0]])
        whitened, slopes = lapack.dtrtrs(factor, sides[used], lower=1)[0], np.zeros(sides.shape)
        slopes[used] = lapack.dtrtrs(factor, whitened, lower=1, trans=1)[0]
        products, carry = whitened.T @ whitened, np.eye(len(sides))[:, first:] - slopes[:, :-1]
        occam = np.log(penalty[used][regression.penalised[used]]).sum() / 2 - np.log(factor.diagonal()).sum()
        return cls(penalty, slopes[:, -1], carry, sides[first:] - products[:-1], products[-1, -1], occam)


class Ridges:
    """Of the first outcome, under each row of `penalties`. The `last` columns must be penalised.

    The others are eliminated once for each way to penalise them, which leaves small problems.
    """

    def __init__(self, regression: Regression, penalties: np.ndarray, last: int = 0) -> None:
        self._regression, self._last, first = regression, last, penalties.shape[1] - last
        ways: dict[bytes, int] = {}
        self._way = way = np.array([ways.setdefault(row[:first].tobytes(), len(ways)) for row in penalties])
        self._heads = [Head.of(regression, penalties[way == k][0], first) for k in ways.values()]
        _, coefficients, carry, left, explained, occam = (
            np.array(part)[way] for part in zip(*self._heads, strict=True)
        )
        used = np.isfinite(penalties[:, first:])
        self._own, both = np.where(used, penalties[:, first:], 1), used[:, None] & used[..., None]
        factors = np.linalg.cholesky(left[..., :-1] * both + self._own[..., None] * np.eye(last))
        self._roots = np.linalg.inv(factors) * both
        whitened = self._roots @ left[..., -1:]
        self._coefficients = coefficients + (carry @ (self._roots.mT @ whitened))[..., 0]
        self._explained = explained + np.square(whitened).sum(axis=(1, 2))
        occam += np.log(np.sqrt(self._own) / factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._evidence = occam + regression.likelihood(self._explained)

    def chances(self, odds: np.ndarray | float = 1) -> np.ndarray:
        """The posterior probability of each penalty, or zero if slight; for each row of `odds`."""
        chances = special.softmax(self._evidence + special.xlogy(1, odds), axis=-1)
        chances *= chances > _NEGLIGIBLE * chances.max(axis=-1, keepdims=True)
        return chances / chances.sum(axis=-1, keepdims=True)

    def mean(self, chances: np.ndarray) -> np.ndarray:
        return chances @ self._coefficients

    def averaged(self, chances: np.ndarray) -> Solution:
        """The last coefficients, with their errors.

        A jackknife sees neither what a penalty smooths away nor how they disagree, so both are added to it.
        """
        regression, last = self._regression, self._last
        apart = (self._coefficients - self.mean(chances))[:, -last:]
        inverse, square = np.zeros_like(regression.gram), apart.T * chances @ apart
        noise = chances * np.maximum(regression.total[0] - self._explained, 0) / regression.spare
        for k in np.unique(self._way[chances > 0]):
            head, rows = self._heads[k], (self._way == k) & (chances > 0)
            tails = self._roots[rows].mT @ self._roots[rows]
            inverse += chances[rows].sum() * regression.inverse(head.penalty)
            inverse += head.carry @ np.tensordot(chances[rows], tails, 1) @ head.carry.T
            shrunk = head.carry.T * np.nan_to_num(head.penalty, posinf=0) @ head.carry
            smoothed = tails @ (shrunk + self._own[rows, :, None] * np.eye(last)) @ tails
            square += SMOOTHED * np.tensordot(noise[rows], smoothed, 1)
        values, vectors = np.linalg.eigh(square)
        further, solution = (vectors * np.sqrt(np.maximum(values, 0))).T, regression.jackknife(inverse, last)
        return replace(solution, deviations=np.vstack([solution.deviations, further[..., None]]))
