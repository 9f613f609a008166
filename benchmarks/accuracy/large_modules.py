"""The two modules as a study of many units has them, on few enough units for Geweke's test."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from modules import TAU2, IndexModule, Module, PolicyAndPlace, State
from scipy.special import expit

import lacsh
from lacsh.model.problem import Problem


@dataclass(frozen=True)
class CompactIndex(IndexModule):
    """It keeps no H, so each data set is drawn from the parameters alone."""

    units: int = 24
    compact: bool = True

    def with_data(self, state: State, rng: np.random.Generator) -> State:
        return super().with_data(state | {"H": rng.standard_normal(self.units)}, rng)

    def sample(
        self, data: State, start: State, rng: np.random.Generator, draws: int, thin: int
    ) -> list[State]:
        """The kernel's rows are not the units, so the data's own are kept where a unit lacks nothing."""
        return [state | {"z": data["z"]} for state in super().sample(data, start, rng, draws, thin)]

    def quantities(self, state: State) -> dict[str, float]:
        g, (l, s2, A, v) = np.array(self.pillar), (state[name] for name in ("l", "s2", "A", "v"))
        a, z = A[g] * l, state["z"][:, 3:]
        covariance = np.outer(a, a) + (g[:, None] == g) * v[g] * np.outer(l, l) + np.diag(s2)
        squares = np.sum(z * np.linalg.solve(covariance, z))
        found = {
            "a": a,
            "s2": s2,
            "v": v[v > 0],
            "squares": [squares],
            "log det": np.linalg.slogdet(covariance)[1:],
        }
        return {f"{name}[{j}]": x for name, values in found.items() for j, x in enumerate(values)}


@dataclass(frozen=True)
class SparsePlace(PolicyAndPlace):
    """The data are drawn from the blended Vecchia model, which is put together here from the nodes."""

    units: int = 40

    @cached_property
    def problem(self) -> Problem:
        dense = PolicyAndPlace(self.model, units=self.units).problem
        return replace(dense, settings=replace(dense.settings, sparse=True, spacing=1))

    @cached_property
    def method(self) -> Any:
        """With no wide piece, its proposals seldom reach the priors' tails, so it walks more."""
        method = PolicyAndPlace.method.func(self)
        method.set_all(walk_share=0.3)
        return method

    def _covariance(self, state: State) -> np.ndarray:
        lattice, noise = self.method.nodes.lattice, state["sigma2_V"] + TAU2
        between = self._between_neighbours(state) / noise
        log_phi = np.clip(np.log(state["phi"]), lattice.lowest, lattice.highest)
        cell, along = np.divmod([2 * np.log(between), log_phi - lattice.highest], 1)
        low, here, high = expit([cell[0] / 2, np.log(between), (cell[0] + 1) / 2])
        along = np.array([(here - low) / (high - low), np.expm1(-along[1]) / np.expm1(-1)])
        rows = sum(
            np.prod(np.where(corner, along, 1 - along))
            * lattice.node(*np.round((cell + corner) * [0.5, 1] + [0, lattice.highest], 6))
            for corner in product((0, 1), repeat=2)
        ) / np.sqrt(1 + between)
        rows[0, -1] = (1 + state["sigma2_H"] / noise) ** -0.5
        A = np.zeros((self.units, self.units))
        np.add.at(A, (np.arange(self.units)[:, None], lattice.order[lattice.members]), rows)
        return noise * np.linalg.inv(A.T @ A)


COMPACT = CompactIndex((0, 0, 0, 1, 1, 2), ("plain",) * 6)
SPARSE = SparsePlace(lacsh.Model.named("quadratic", "exponential"))
MODULES: dict[str, Module] = {"compact index": COMPACT, "sparse field": SPARSE}
CONTROLS: dict[str, Module] = {
    "control: compact index, wrong prior": replace(COMPACT, misstated=2),
    "control: sparse field, wrong noise": replace(SPARSE, misstated=5),
}
