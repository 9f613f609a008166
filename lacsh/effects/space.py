"""Neighbours, and the filter that takes their likeness out of a regression. Both are linear in the units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import scipy  # loads scipy.sparse and scipy.spatial on first use

from lacsh.effects.regression import Regression

NEAREST = 5  # the units through which a policy may spill over
CONDITIONS = 12  # the earlier units that each one is predicted from
RANGES = (0.5, 2, 8)  # in median distances to the tenth neighbour
SHARES = (0.25, 0.5, 0.75, 0.9, 0.97)  # of the residuals' variance that is spatial


@dataclass(frozen=True)
class Places:
    """Points in a flat space, or the user's own square table of distances. `order` is a shuffle of them."""

    values: np.ndarray
    is_table: bool
    order: np.ndarray

    def between(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        if self.is_table:
            return self.values[one, other]
        return np.sqrt(sum(np.square(axis[one] - axis[other]) for axis in self.values.T))

    def nearest(self, units: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        """For each of `units`, the places in `among` of the closest, in order. It may be one of them."""
        count = min(count, len(among))
        if self.is_table:
            return np.array([self.values[unit, among].argsort(kind="stable")[:count] for unit in units])
        tree = scipy.spatial.KDTree(self.values[among])
        return np.reshape(tree.query(self.values[units], count)[1], (len(units), count))

    def neighbours(self, count: int) -> np.ndarray:
        """Each unit's closest others, as (unit, neighbour)."""
        return self.order[self.nearest(np.arange(len(self.order)), self.order, count + 1)[:, 1:]]

    def around(self, values: np.ndarray) -> np.ndarray:
        """The mean of the nearest units' rows. NaN if any of them has NaN."""
        return values[self.neighbours(NEAREST)].mean(axis=1)

    @cached_property
    def _earlier(self) -> np.ndarray:
        """Each unit's closest among those before it in `order`, or itself where there are too few."""
        size = len(self.order)
        found, start = np.repeat(np.arange(size)[:, None], CONDITIONS, axis=1), 1
        while start < size:  # in blocks that grow by half, so that most candidates are earlier
            stop = min(size, max(3 * start // 2, 3 * CONDITIONS))
            units, own = self.order[start:stop], np.arange(start, stop)[:, None]
            near = self.nearest(units, self.order[:stop], 3 * CONDITIONS)
            near = np.take_along_axis(near, np.argsort(near >= own, axis=1, kind="stable"), axis=1)
            near = near[:, :CONDITIONS]
            found[units, : near.shape[1]] = self.order[np.minimum(near, own)]
            start = stop
        return found

    def filter_for(self, X: np.ndarray, y: np.ndarray) -> Any:
        """The sparse matrix that makes the residuals of y on X independent, under their likeliest field.

        The field is exponential with a nugget, and each unit is conditioned on a few others (Vecchia).
        """
        size, columns = len(y), np.column_stack([X, y])
        own = np.arange(size)[:, None]
        members, real = np.hstack([self._earlier, own]), self._earlier != own
        lag = np.median(self.between(own, self.neighbours(10)[:, -1:]))
        apart = self.between(members[:, :, None], members[:, None, :])[:, :-1]
        apart[~real] = np.inf
        apart[..., :-1][~np.broadcast_to(real[:, None], apart[..., :-1].shape)] = np.inf

        def evidence(filtered: np.ndarray) -> float:
            return Regression(filtered[:, None, :-1], filtered[:, None, -1:]).evidence()

        best, most = scipy.sparse.eye_array(size, format="csr"), evidence(columns)
        for reach, share in product(RANGES, SHARES):
            covariance = share * np.exp(-apart / (reach * lag))
            covariance[:, range(CONDITIONS), range(CONDITIONS)] = 1
            slopes = np.linalg.solve(covariance[..., :-1], covariance[..., -1:])[..., 0]
            variance = 1 - (slopes * covariance[..., -1]).sum(axis=1, keepdims=True)
            if variance.min() <= 0:  # the user's distances need not be those of any map
                continue
            entries = np.hstack([-slopes, np.ones((size, 1))]) / np.sqrt(variance)
            starts = np.arange(size + 1) * (CONDITIONS + 1)
            matrix = scipy.sparse.csr_array((entries.ravel(), members.ravel(), starts), (size, size))
            if (found := evidence(matrix @ columns) - np.log(variance).sum() / 2) > most:
                best, most = matrix, found
        return best
