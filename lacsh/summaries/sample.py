"""Evenly spaced draws of a fit, and the identified quantities that follow from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from typing import Any

import numpy as np
from scipy.special import ndtri

from lacsh.errors import LacshError
from lacsh.model.index.compact import CompactMeasurement
from lacsh.model.parameters import Parameter
from lacsh.model.problem import Problem
from lacsh.notes import Kind, Note
from lacsh.sampling.draws import Draws

MOST_DRAWS = 100_000  # no summary reads more
COSTLY_DRAWS = 2_000  # for summaries that solve a linear system per draw: means to about 0.02 sd
MOST_SCORES = 12_000_000  # units times draws that a ranking holds at once
# For a compact index, the units times draws of a ranking and of a costly summary, and their fewest draws.
COMPACT_SCORES, FEWEST_SCORES = 12_000_000, 200
COMPACT_COSTLY, FEWEST_COSTLY = 3_000_000, 20
_BLOCK = 2_500_000  # values read at once
# The scale of H is not identified, and these are: each is its parameter in index units.
DERIVED = {"score": "H", "loading": "a", "beta_over_s": "beta"}


class Sample:
    """At most `most` draws. `sample[name]` is (draw, stored column), one chain after another."""

    def __init__(self, problem: Problem, draws: Draws, tuning: dict[str, Any], most: int) -> None:
        if not draws.length:
            raise LacshError("This run has no draws yet, so there is nothing to summarise.")
        self.problem, self.data, self.draws, self.tuning = problem, problem.data, draws, tuning
        self.most = min(most, MOST_DRAWS)
        self.size = draws.chains * len(draws.positions(self.most))
        self.known: dict[str | Callable[..., Any], np.ndarray] = {}

    def fewer(self, most: int) -> Sample:
        return self if most >= self.size else Sample(self.problem, self.draws, self.tuning, most)

    def for_scores(self, new_units: int) -> Sample:
        """As many draws as fit in memory. Scoring a new unit takes seven numbers a draw."""
        units = len(self.problem.measurement.units) + 7 * new_units
        return self.fewer(
            _within(COMPACT_SCORES // units, FEWEST_SCORES) if self.compact else MOST_SCORES // units
        )

    def costly(self) -> Sample:
        """For summaries that hold several numbers for each draw and unit."""
        units = len(self.problem.measurement.units)
        return self.fewer(_within(COMPACT_COSTLY // units, FEWEST_COSTLY) if self.compact else COSTLY_DRAWS)

    @property
    def compact(self) -> bool:
        return self.problem.measurement.compact

    def parameter(self, name: str) -> Parameter:
        """The declaration behind a variable, which may be one of DERIVED."""
        return self.problem.layout.parameters[DERIVED.get(name, name)]

    def quantities(self, name: str) -> list[str]:
        if name == "score":
            return [f"score[{unit}]" for unit in self.problem.measurement.units]
        return self.parameter(name).quantities(name)

    def __getitem__(self, name: str) -> np.ndarray:
        if self.compact and name in ("H", "composite"):  # which are costly to draw again
            if name not in self.known:
                self.known[name] = self.columns(name, slice(None))
            return self.known[name]
        return self.columns(name, slice(None))

    def columns(self, name: str, columns: Any) -> np.ndarray:
        return self.draws.take(name, self.most, columns).reshape(self.size, -1)

    def blocks(self, name: str) -> Iterator[np.ndarray]:
        """A variable a few columns at a time. It may also be score, loading or beta_over_s."""
        size, width = len(self.quantities(name)), max(1, _BLOCK // self.size)
        for start in range(0, size, width):
            yield self._identified(name, self._stored(name, slice(start, start + width)))

    def batches(self, *names: str) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Whole variables a few draws at a time, with the places of those draws in this sample."""
        positions, sizes = self.draws.positions(self.most), [self.parameter(name).size for name in names]
        places = np.arange(self.size).reshape(self.draws.chains, -1)
        step = max(1, _BLOCK // (self.draws.chains * sum(sizes)))
        for start in range(0, len(positions), step):
            rows = slice(start, start + step)
            values = [self.draws.variable(name, positions[rows]) for name in names]
            yield places[:, rows].ravel(), [np.ascontiguousarray(x).reshape(-1, x.shape[-1]) for x in values]

    def identified(self, name: str) -> np.ndarray:
        """All of score, loading or beta_over_s. The score is of every unit that has an H in the draws."""
        return self._identified(name, self._stored(name, slice(None)))

    def scores_of(self, units: np.ndarray) -> np.ndarray:
        return self._identified("score", self._stored("score", units))

    def _stored(self, name: str, columns: slice | np.ndarray) -> np.ndarray:
        if name != "score":
            return self.columns(DERIVED.get(name, name), columns)
        if isinstance(part := self.problem.measurement, CompactMeasurement):
            return part.health(self.__getitem__, np.arange(len(part.units))[columns])
        chosen = self.draws.layout.start("H") + self.problem.measurement.unit_columns[columns]
        return self.draws.read(self.draws.positions(self.most), chosen).reshape(self.size, -1)

    def _identified(self, name: str, values: np.ndarray) -> np.ndarray:
        if name == "score":
            values -= self.centre
        if name in DERIVED:
            values *= self.scale if name == "loading" else 1 / self.scale
        return values

    @property
    def centre(self) -> np.ndarray:
        """The mean of H over the units, as (draw, 1)."""
        return self._moments[0]

    @property
    def scale(self) -> np.ndarray:
        """s, the sd of H over the units, as (draw, 1)."""
        return self._moments[1]

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        if self.compact:
            return self["H_moments"][:, :1], self["H_moments"][:, 1:]
        units, width = len(self.problem.measurement.units), max(1, _BLOCK // self.size)
        first, (total, squares) = self._stored("score", slice(1)), np.zeros((2, self.size, 1))
        for start in range(0, units, width):
            # Less the first unit's, so that a large mean cancels no digits.
            block = self._stored("score", slice(start, start + width)) - first
            total[:, 0] += block.sum(axis=1)
            squares[:, 0] += np.einsum("dn,dn->d", block, block)
        return first + total / units, np.sqrt((squares - total**2 / units) / (units - 1))

    @property
    def nugget(self) -> np.ndarray:
        """sigma2_V as (draw, 1), which is zero in a model without one."""
        return self["sigma2_V"] if "sigma2_V" in self.draws else np.zeros((self.size, 1))

    def composite(self) -> np.ndarray:
        """u = Y w for `data.units`, as (draw, unit), with each draw's own values in the latent cells."""
        if "composite" in self.draws:
            return self["composite"]
        metrics, w = self.problem.measurement.metrics.to_numpy(), self["w"]
        u = np.einsum("dp,np->dn", w, np.nan_to_num(metrics))
        if "missing" in self.draws:
            units, columns = np.nonzero(np.isnan(metrics))
            cells = (cell for block in self.blocks("missing") for cell in block.T)
            for unit, column, cell in zip(units, columns, cells, strict=True):
                u[:, unit] += w[:, column] * cell
        return u

    def generator(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that a summary repeats whatever was asked before it."""
        return np.random.default_rng([self.problem.settings.seed, *purpose.encode()])

    def normals(self, purpose: str, units: int) -> np.ndarray:
        """Standard normal noise, as (draw, unit).

        A compact index can afford few draws, so each unit gets the normal's own quantiles, in a random order.
        """
        rng = self.generator(purpose)
        if not self.compact:
            return rng.standard_normal((self.size, units))
        quantiles = ndtri(np.linspace(0, 1, self.size).clip(0.3 / self.size, 1 - 0.3 / self.size))
        tiled = np.tile(quantiles.astype(np.float32), (units, 1))
        return np.ascontiguousarray(rng.permuted(tiled, axis=1, out=tiled).T)

    @property
    def subset_notes(self) -> list[Note]:
        total = self.draws.chains * self.draws.length
        if self.size == total:
            return []
        return [Note(f"From {self.size:,} evenly spaced draws of {total:,}.", Kind.SUBSET)]


def _within(draws: int, fewest: int) -> int:
    return min(max(draws, fewest), COSTLY_DRAWS)


def once_per_sample(function: Callable[[Sample], np.ndarray]) -> Callable[[Sample], np.ndarray]:
    """For a costly array that several summaries need. They must not change it."""

    @wraps(function)
    def remembered(sample: Sample) -> np.ndarray:
        if remembered not in sample.known:
            sample.known[remembered] = function(sample)
        return sample.known[remembered]

    return remembered
