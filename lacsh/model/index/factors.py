"""The factor model at a point, fitted to the metrics' correlations by EM; and the search for clusters.

    z_j = l_j F_g + noise of variance s2_j,    F_g = A_g H + noise of variance v_g,    H ~ N(0, 1)

for column j of pillar g. A lone column has l = 1 and v = 0. src/index.pyx samples the same model.
"""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lacsh._kernels.factors import SMALLEST, Ascent

FIRST_V = 0.1
LEAST_GAIN = 1  # in log likelihood, after a merge has paid (log N) / 2 for its parameter
CANDIDATES = 3  # merges that are fitted, of those that the score test ranks first
PATIENCE = 3  # merges of the closest groups that may go by without a gain
BY_HEIGHT = attrgetter("height")
FEWEST_TO_SEARCH = 5  # columns: among four, merging one pair fits exactly as well as merging the other two
FEWEST_PILLARS, LARGEST_CLUSTER = 3, 1 / 3  # the second as a share of the columns; a pair is always allowed


class VariancePriors(NamedTuple):
    """Inverse-gamma priors: of s2 with a scale for each column, and of v."""

    s2_shape: float
    s2_scales: np.ndarray
    v_shape: float
    v_scale: float

    @classmethod
    def of(cls, noise_share: float, variances: np.ndarray) -> VariancePriors:
        """As if 15 units had shown that noise, which keeps any one metric from becoming the index."""
        return cls(7.5, 7.5 * noise_share * variances, 2.0, 0.3 * float(variances.mean()))


@dataclass(frozen=True, eq=False)
class Factors:
    pillar: np.ndarray  # of each column, numbered from 0
    l: np.ndarray
    s2: np.ndarray
    A: np.ndarray
    v: np.ndarray

    @classmethod
    def first(cls, pillar: np.ndarray, a: np.ndarray, s2: np.ndarray) -> Factors:
        """A place for EM to start, near these loadings on H."""
        pillar = np.unique(pillar, return_inverse=True)[1]
        sizes, a = np.bincount(pillar), np.maximum(a, SMALLEST)
        A = np.bincount(pillar, a) / sizes
        return cls(pillar, a / A[pillar], s2, A, np.where(sizes > 1, FIRST_V * s2.mean(), 0))

    @property
    def a(self) -> np.ndarray:
        return self.A[self.pillar] * self.l

    def covariance(self) -> np.ndarray:
        shared = (self.pillar[:, None] == self.pillar) * self.v[self.pillar] * np.outer(self.l, self.l)
        return np.outer(self.a, self.a) + shared + np.diag(self.s2)

    def fitted(
        self, S: np.ndarray, units: int, priors: VariancePriors | None = None
    ) -> tuple[Factors, float]:
        """The maximum for the covariance S, of the posterior if there are priors; and the log likelihood."""
        ascent = Ascent(self, S, units, priors)
        height = ascent.climb()
        return Factors(self.pillar, *map(np.array, (ascent.l, ascent.s2, ascent.A, ascent.v))), height


def averaging(group: np.ndarray) -> np.ndarray:
    """The matrix that takes variables to the means of their groups, which are numbered from 0."""
    members = group[:, None] == np.arange(group.max() + 1)
    return members / members.sum(axis=0)


def start(S: np.ndarray, pillar: np.ndarray) -> Factors:
    a = np.maximum(S.sum(axis=1), 0) / np.sqrt(S.sum())  # the centroid: the covariance with the plain sum
    return Factors.first(pillar, 0.9 * a, np.maximum(np.diag(S) - (0.9 * a) ** 2, 0.1 * np.diag(S)))


class Clustering(NamedTuple):
    """`height` is the log likelihood, less what the merges had to pay."""

    factors: Factors
    height: float

    def merged(self, pair: tuple[int, int], S: np.ndarray, units: int) -> Clustering:
        now = self.factors
        pillar = np.where(now.pillar == pair[1], pair[0], now.pillar)
        factors, height = Factors.first(pillar, now.a, now.s2).fitted(S, units)
        return Clustering(factors, height - (len(S) - len(factors.A)) * (np.log(units) / 2 + LEAST_GAIN))

    def best_pairs(self, merit: np.ndarray, most: int) -> list[tuple[int, int]]:
        """Of the groups that may be merged, those with the greatest positive merit."""
        sizes = np.bincount(self.factors.pillar)
        small = sizes[:, None] + sizes <= max(2, LARGEST_CLUSTER * sizes.sum())
        allowed = np.triu(small, 1) & (merit > 0) & (len(sizes) > FEWEST_PILLARS)
        pairs = np.argwhere(allowed)[np.argsort(-merit[allowed], kind="stable")]
        return [(one, other) for one, other in pairs[:most]]


def clusters(S: np.ndarray, units: int) -> np.ndarray:
    """Each column's cluster: near-repeats are merged, two groups at a time, so that they share one vote.

    Large clusters are not sought. The data cannot say whether one is the index, or only a pillar of it.
    """
    if len(S) < FEWEST_TO_SEARCH:
        return np.arange(len(S))
    lone = Clustering(*start(S, np.arange(len(S))).fitted(S, units))
    closest = _closest_merged(lone, S, units)
    found = [_climbed(first, S, units) for first in ([lone] if closest is lone else [lone, closest])]
    return max(found, key=BY_HEIGHT).factors.pillar


def _closest_merged(now: Clustering, S: np.ndarray, units: int) -> Clustering:
    """The best on the way, as the most correlated groups are merged whatever each merge gains.

    Three near-repeats can take the factor for themselves, and then no single merge among them pays.
    """
    best = now
    while len(best.factors.A) - len(now.factors.A) < PATIENCE:
        to_groups = averaging(now.factors.pillar) / np.sqrt(np.diag(S))[:, None]
        if not (pairs := now.best_pairs(to_groups.T @ S @ to_groups, 1)):
            break
        now = now.merged(pairs[0], S, units)
        best = max(best, now, key=BY_HEIGHT)
    return best


def _climbed(now: Clustering, S: np.ndarray, units: int) -> Clustering:
    """Merge while that pays. Only the likeliest pairs are fitted, since every pair would take minutes."""
    while True:
        pairs = now.best_pairs(_score_tests(now.factors, S), CANDIDATES)
        best = max([now, *(now.merged(pair, S, units) for pair in pairs)], key=BY_HEIGHT)
        if best is now:
            return now
        now = best


def _score_tests(factors: Factors, S: np.ndarray) -> np.ndarray:
    """Of a covariance between two groups, beyond the model's."""
    inverse = np.linalg.inv(factors.covariance())
    loadings = (factors.pillar[:, None] == np.arange(len(factors.A))) * factors.l[:, None]
    pulled = inverse @ loadings
    information = loadings.T @ pulled
    own = np.diag(information)
    return (pulled.T @ S @ pulled - information) / np.sqrt(np.outer(own, own) + information**2)
