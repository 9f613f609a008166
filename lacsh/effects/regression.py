"""The one regression behind the curve, the panel and their checks: least squares, with a jackknife.

With A the inverse of the penalised Gram matrix, and X_i and e_i a unit's rows and residuals, leaving that
unit out moves the coefficients by -A X_i' (I - X_i A X_i')^-1 e_i. So the cost is linear in the units.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import special
from scipy.linalg import lapack

DEPENDENT = 1e-9  # a column is dropped if the earlier ones leave less than this share of its sum of squares
_LONE = 1e-7  # keeps the jackknife finite for a unit that alone determines a column, such as an indicator
_BLOCK = 2_000  # units whose leverages are held at once


@dataclass(frozen=True)
class Estimate:
    """Values whose covariance is `deviations' deviations`, each with its effective number of units.

    The first rows of `deviations` are the jackknife's, one a unit. Further rows hold other sources of error.
    Intervals lie about `centre`, which differs from `value` where that trades a little bias for precision.
    """

    value: np.ndarray
    centre: np.ndarray
    deviations: np.ndarray
    units: np.ndarray

    @classmethod
    def joined(cls, parts: list[Estimate]) -> Estimate:
        if not parts:
            return cls(np.empty(0), np.empty(0), np.empty((0, 0)), np.empty(0))
        return cls(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def error(self) -> np.ndarray:
        return np.sqrt(np.square(self.deviations).sum(axis=0))

    @property
    def freedom(self) -> np.ndarray:
        return np.maximum(self.units - 1, 1)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        reach = special.stdtrit(self.freedom, (1 + level) / 2) * self.error
        return np.minimum(self.centre - reach, self.value), np.maximum(self.centre + reach, self.value)

    @property
    def p_positive(self) -> np.ndarray:
        return special.stdtr(self.freedom, self.centre / np.maximum(self.error, 1e-300))

    def __getitem__(self, which: int | slice | list[int]) -> Estimate:
        return Estimate(self.value[which], self.centre[which], self.deviations[:, which], self.units[which])

    def __mul__(self, factor: float | np.ndarray) -> Estimate:
        return Estimate(self.value * factor, self.centre * factor, self.deviations * factor, self.units)

    def __add__(self, other: Estimate) -> Estimate:
        """For estimates from the same units, of which this one has every further source of error."""
        deviations = self.deviations.copy()
        deviations[: len(other.deviations)] += other.deviations
        units = np.minimum(self.units, other.units)
        return Estimate(self.value + other.value, self.centre + other.centre, deviations, units)

    def blurred(self, share: float) -> Estimate:
        """With an error of this share of each value too."""
        return replace(self, deviations=np.concatenate([self.deviations, share * self.value[None]]))


@dataclass(frozen=True)
class Solution:
    """The last few coefficients, as (column, outcome). `weights` takes each (unit, row)'s outcome to them."""

    coefficients: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray

    def contrasts(self, rows: np.ndarray) -> Estimate:
        """For the first outcome, each row times the coefficients."""
        value, deviations = rows @ self.coefficients[:, 0], self.deviations[..., 0] @ rows.T
        return Estimate(value, value, deviations, effective_units(self.weights @ rows.T))


def effective_units(weights: np.ndarray) -> np.ndarray:
    """(sum c)^2 / sum c^2, with c each unit's sum of squares of (unit, row, estimate)."""
    c = np.square(weights).sum(axis=1)
    c /= np.maximum(c.sum(axis=0), 1e-300)
    return 1 / np.maximum(np.square(c).sum(axis=0), 1 / len(c))


class Regression:
    """Of Y on X, both (unit, row, column), with zeros in the rows that a unit lacks.

    Columns marked `penalised` take a ridge penalty, and an infinite one drops them. Of the rest, those that
    earlier ones determine are dropped. A row whose sign is -1 is subtracted from the Gram matrix, which is
    how noise is taken out of a column.
    """

    def __init__(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        penalised: np.ndarray | None = None,
        signs: np.ndarray | None = None,
    ) -> None:
        self.X, self.Y = X, Y
        self.signs = np.ones(X.shape[1]) if signs is None else signs
        self.penalised = np.zeros(X.shape[2], bool) if penalised is None else penalised
        flat, outcomes = X.reshape(-1, X.shape[2]), Y.reshape(-1, Y.shape[2])
        signed = flat if signs is None else (X * signs[:, None]).reshape(flat.shape)
        self.gram, self.moments = signed.T @ flat, signed.T @ outcomes
        self.total = np.square(outcomes).sum(axis=0)
        self.kept = _independent(self.gram, ~self.penalised) | self.penalised
        rows = np.count_nonzero(X[:, self.signs > 0].any(axis=2))
        self.spare = int(rows - np.count_nonzero(self.kept & ~self.penalised))

    def factor(self, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used = np.flatnonzero(self.kept & np.isfinite(penalty))
        return used, np.linalg.cholesky(self.gram[used][:, used] + np.diag(penalty[used]))

    def inverse(self, penalty: np.ndarray | None = None) -> np.ndarray:
        """Of the penalised Gram matrix, with zeros for the columns that are dropped."""
        used, factor = self.factor(np.zeros(len(self.gram)) if penalty is None else penalty)
        root, inverse = lapack.dtrtri(factor, lower=1)[0], np.zeros_like(self.gram)
        inverse[np.ix_(used, used)] = root.T @ root
        return inverse

    def likelihood(self, explained: np.ndarray) -> np.ndarray:
        """The part of the first outcome's log evidence that comes from the sum of squares explained."""
        least = max(1e-12 * self.total[0], 1e-300)
        return -self.spare / 2 * np.log(np.maximum(self.total[0] - explained, least))

    def evidence(self) -> float:
        """The first outcome's log marginal likelihood, with no penalty and flat priors."""
        used, factor = self.factor(np.zeros(len(self.gram)))
        explained = np.square(lapack.dtrtrs(factor, self.moments[used, 0], lower=1)[0]).sum()
        return float(self.likelihood(explained) - np.log(factor.diagonal()).sum())

    def solve(self, last: int) -> Solution:
        """The `last` coefficients, with no penalty."""
        return self.jackknife(self.inverse(), last)

    def jackknife(self, inverse: np.ndarray, last: int) -> Solution:
        coefficients, own = inverse @ self.moments, np.diag(self.signs * (1 + _LONE))
        moves, weights = [], []
        for start in range(0, len(self.X), _BLOCK):
            X, Y = self.X[start : start + _BLOCK], self.Y[start : start + _BLOCK]
            pulls = np.tensordot(X, inverse, 1)
            left_out = np.linalg.solve(own - pulls @ X.mT, Y - np.tensordot(X, coefficients, 1))
            moves.append(-pulls[..., -last:].mT @ left_out)
            weights.append(pulls[:, self.signs > 0, -last:])
        return Solution(coefficients[-last:], np.concatenate(moves), np.concatenate(weights))


def _independent(gram: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Which of the columns `among` are not determined by those before them: a Cholesky that skips."""
    kept, factor = np.zeros(len(gram), bool), np.zeros_like(gram)
    for j in np.flatnonzero(among):
        rest = gram[j] - factor[:j, j] @ factor[:j]
        if rest[j] > DEPENDENT * abs(gram[j, j]):
            kept[j], factor[j] = True, rest / np.sqrt(rest[j])
    return kept


def standardised(columns: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and sd 1. What is constant but for rounding becomes exactly zero."""
    centred = columns - columns.mean(axis=0)
    sd = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(sd > 1e-10 * np.abs(columns).max(axis=0), sd, np.inf)
