"""Evenly spaced draws of a fit, and the identified quantities that follow from them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import LacshError
from lacsh.model.parameters import Parameter
from lacsh.model.problem import Problem
from lacsh.notes import Kind, Note
from lacsh.sampling.draws import Draws

MOST_DRAWS = 100_000  # no summary reads more
COSTLY_DRAWS = 2_000  # for summaries that solve a linear system per draw: means to about 0.02 sd
MOST_SCORES = 12_000_000  # units times draws that a ranking holds at once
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

    def fewer(self, most: int) -> Sample:
        return self if most >= self.size else Sample(self.problem, self.draws, self.tuning, most)

    def for_scores(self, new_units: int) -> Sample:
        """As many draws as fit in memory. Scoring a new unit takes seven numbers a draw."""
        return self.fewer(MOST_SCORES // (len(self.data.units) + 7 * new_units))

    def parameter(self, name: str) -> Parameter:
        """The declaration behind a variable, which may be one of DERIVED."""
        return self.problem.layout.parameters[DERIVED.get(name, name)]

    def quantities(self, name: str) -> list[str]:
        return self.parameter(name).quantities(name)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns(name, slice(None))

    def columns(self, name: str, columns: Any) -> np.ndarray:
        return self.draws.take(name, self.most, columns).reshape(self.size, -1)

    def blocks(self, name: str) -> Iterator[np.ndarray]:
        """A variable a few columns at a time. It may also be score, loading or beta_over_s."""
        stored = DERIVED.get(name, name)
        span, width = self.draws.layout.slices[stored], max(1, _BLOCK // self.size)
        for start in range(0, span.stop - span.start, width):
            yield self._identified(name, self.columns(stored, slice(start, start + width)))

    def batches(self, *names: str) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Whole variables a few draws at a time, with the places of those draws in this sample."""
        layout, positions = self.draws.layout, self.draws.positions(self.most)
        spans = [np.r_[layout.slices[name]] for name in names]
        places = np.arange(self.size).reshape(self.draws.chains, -1)
        step = max(1, _BLOCK // (self.draws.chains * sum(map(len, spans))))
        for start in range(0, len(positions), step):
            rows = slice(start, start + step)
            values = [self.draws.read(positions[rows], span).reshape(-1, len(span)) for span in spans]
            yield places[:, rows].ravel(), values

    @cached_property
    def units(self) -> pd.Index:
        """The fitted units, then those outside the fit."""
        outside = self.data.outside.units
        return (self.data.units.append(outside) if len(outside) else self.data.units).rename("unit")

    def identified(self, name: str) -> np.ndarray:
        """All of score, loading or beta_over_s."""
        return self._identified(name, self[DERIVED[name]])

    def _identified(self, name: str, values: np.ndarray) -> np.ndarray:
        if name == "score":
            values -= self.centre
        if name in DERIVED:
            values *= self.scale if name == "loading" else 1 / self.scale
        return values

    @property
    def centre(self) -> np.ndarray:
        """The mean of H over the fitted units, as (draw, 1)."""
        return self._moments[0]

    @property
    def scale(self) -> np.ndarray:
        """s, the sd of H over the fitted units, as (draw, 1)."""
        return self._moments[1]

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        units, first = len(self.data.units), self.columns("H", slice(1))
        total, squares = np.zeros((2, self.size, 1))
        for block in self.blocks("H"):
            block -= first  # so that a large mean cancels no digits
            total[:, 0] += block.sum(axis=1)
            squares[:, 0] += np.einsum("dn,dn->d", block, block)
        return first + total / units, np.sqrt((squares - total**2 / units) / (units - 1))

    def composite(self) -> np.ndarray:
        """u = Y w as (draw, unit), with each draw's own values in the missing cells."""
        metrics, w = self.data.metrics.to_numpy(), self["w"]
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

    @property
    def subset_notes(self) -> list[Note]:
        total = self.draws.chains * self.draws.length
        if self.size == total:
            return []
        return [Note(f"From {self.size:,} evenly spaced draws of {total:,}.", Kind.SUBSET)]
