"""Units' nearest neighbours, and the order and conditioning sets of a Vecchia field, in linear memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # loads scipy.sparse and scipy.spatial on first use

from lacsh._kernels.vecchia import factor_rows
from lacsh.data import Data, geography

NEIGHBOURS = 15
LEVELS = 20  # of grids, each twice as fine as the last
_BLOCK = 2000  # units whose members' distances are worked out at once


@dataclass(frozen=True, eq=False)
class Places:
    """Points in a flat space, one a row, or else a square table of the distances between them.

    In `conditioning` a unit has `count` neighbours: 15, 23 or 31.
    """

    values: np.ndarray
    is_table: bool = False
    count: int = NEIGHBOURS

    @classmethod
    def of(cls, data: Data) -> Places:
        """The fitted units, in 1,000 km. On the globe the distances are chords."""
        if data.coordinates is None:
            return cls(data.distance_matrix(), is_table=True)
        return cls(geography.points(data.coordinates) / 1000)

    def between(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        if self.is_table:
            return self.values[one, other]
        return np.sqrt(sum(np.square(axis[one] - axis[other]) for axis in self.values.T))

    def nearest(self, units: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        """For each of `units`, up to `count` of `among`, the closest first. It may be one of them."""
        count = min(count, len(among))
        if self.is_table:
            return np.array(
                [among[self.values[unit, among].argsort(kind="stable")[:count]] for unit in units]
            )
        tree = scipy.spatial.KDTree(self.values[among], balanced_tree=False)
        return among[np.reshape(tree.query(self.values[units], count)[1], (len(units), count))]

    def neighbours(self, count: int) -> np.ndarray:
        """Each unit's closest others, as (unit, neighbour)."""
        everyone = np.arange(len(self.values))
        return self.nearest(everyone, everyone, count + 1)[:, 1:]

    @cached_property
    def closest(self) -> np.ndarray:
        return self.neighbours(10)

    @cached_property
    def lags(self) -> tuple[float, float]:
        """The median distances to the nearest neighbour, and to the tenth."""
        near = self.closest[:, : len(self.values) // 2][:, [0, -1]]
        first, tenth = np.median(self.between(np.arange(len(near))[:, None], near), axis=0)
        return float(first), float(tenth)

    def apart(self, members: np.ndarray) -> np.ndarray:
        """The distances between each row's members, as `factor_rows` takes them. -1 fills an empty place."""
        one, other = np.triu_indices(members.shape[1], 1)
        apart = np.empty((len(members), len(one)))
        for start in range(0, len(members), _BLOCK):
            block = members[start : start + _BLOCK].T
            if self.is_table:
                found = self.values[block[one], block[other]]
            else:
                found = np.sqrt(sum(np.square(x[one] - x[other]) for x in self.values.T[:, block]))
            found[(block < 0)[one] | (block < 0)[other]] = np.inf
            apart[start : start + _BLOCK] = found.T
        return apart

    def _levels(self) -> list[np.ndarray]:
        """From coarse to fine: each finer grid gives one unit from every cell that has none yet."""
        shuffled = np.random.Generator(np.random.PCG64(0)).permutation(len(self.values))
        if self.is_table:  # which has no cells, so the levels only double
            return np.split(shuffled, 2 ** np.arange(int(np.log2(len(shuffled)))))
        points = self.values[shuffled] - self.values.min(axis=0)
        finest = (points * ((2**LEVELS - 1) / points.max())).astype(np.int64)
        level, along = np.full(len(points), LEVELS + 1), np.argsort(scipy.spatial.KDTree(points).indices)
        for k in range(LEVELS + 1):
            cells = (finest >> (LEVELS - k)) @ (1 << LEVELS * np.arange(points.shape[1]))
            # An earlier level's unit is the first of its cell too.
            firsts = np.unique(cells, return_index=True)[1]
            level[firsts] = np.minimum(level[firsts], k)
            if len(firsts) == len(points):
                break
        order = np.lexsort((along, level))
        return np.split(shuffled[order], np.flatnonzero(np.diff(level[order])) + 1)

    @cached_property
    def conditioning(self) -> Conditioning:
        order = np.concatenate(levels := self._levels())
        place, done, rows = np.argsort(order), 0, []
        for units in levels:
            near = self.nearest(units, units, 2 * self.count)
            near = np.hstack([near, self.nearest(units, order[:done], self.count)]) if done else near
            far = np.where(place[near] < place[units, None], self.between(units[:, None], near), np.inf)
            chosen = np.argsort(far, axis=1, kind="stable")[:, : self.count]
            near = np.take_along_axis(np.where(far < np.inf, near, -1), chosen, axis=1)
            rows.append(with_neighbours(units, near, self.count))
            done += len(units)
        members = np.vstack(rows)
        places = place[np.where(members < 0, order[:, None], members)].astype(np.intc)
        return Conditioning(order, places, self.apart(members))


def with_neighbours(units: np.ndarray, near: np.ndarray, count: int = NEIGHBOURS) -> np.ndarray:
    """Rows of members: a unit's neighbours, then -1 for any that it lacks, and then itself."""
    return np.column_stack([near, np.full((len(units), count - near.shape[1]), -1), units])


def by_members(entries: np.ndarray, members: np.ndarray, columns: int) -> Any:
    """The sparse matrix with these entries in these columns of each row."""
    starts = np.arange(len(members) + 1) * members.shape[1]
    return scipy.sparse.csr_array(
        (entries.ravel(), np.maximum(members, 0).ravel(), starts), (len(members), columns)
    )


@dataclass(frozen=True, eq=False)
class Conditioning:
    """`order` lists the units. In that order, `members` has each one's places in it, and `apart` theirs."""

    order: np.ndarray
    members: np.ndarray
    apart: np.ndarray

    def factor(self, name: str, ratio: float, phi: float) -> tuple[Any, np.ndarray]:
        """The sparse A of src/vecchia.pyx, with its columns in the units' own order; and its diagonal."""
        rows = factor_rows(name, self.apart, ratio, phi)
        return by_members(rows, self.order[self.members], len(rows)), rows[:, -1]
