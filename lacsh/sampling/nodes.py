"""Choosing the lattice's nodes: coarse while the chains search, and finer where they settle."""

from __future__ import annotations

from typing import Any

import numpy as np

from lacsh._kernels.lattice import LARGE, Lattice
from lacsh._kernels.vecchia import Vecchia

WIDEST_SPACING, FINEST_SPACING = 0.5, 1 / 32  # in log phi
FIRST_LARGE_SPACING = 2.0  # in a large study each node costs a long eigendecomposition
SPACING_PER_SD = 1.1  # of log phi's posterior: at this the midpoint rule's error is below Monte Carlo error
MARGIN = 0.6  # of the old spacing: how far past the visited nodes a large lattice is refined
# A sparse lattice is refined while its draws would need no more nodes than this, or than have so many rows.
MOST_NODES, MOST_ROWS = 40, 1_000_000
SPARSE_SPACING = 0.25  # at twice that, blending moved log phi by 0.1 sd among 12,000 units


class Refinement:
    """A lattice and its present spacing. `asked` is the user's spacing, if they gave one."""

    def __init__(self, lattice: Lattice, asked: float | None) -> None:
        self.lattice, self.asked, self.large = lattice, asked, lattice.size > LARGE
        self.spacing = FIRST_LARGE_SPACING if self.large else max(WIDEST_SPACING, asked or 0)
        lattice.set_nodes(lattice.grid(self.spacing))

    def log_phi_at(self, share: float) -> float:
        """From far below the shortest distance, at 0, to the longest, at 1."""
        distances, lowest = self.lattice.distances, self.lattice.lowest
        longest = 0 if distances is None else np.log(distances.max())
        return lowest + share * (longest - lowest)

    def halve(self, log_phi: np.ndarray, log_ratio: np.ndarray | None = None) -> bool:
        """Halve the spacing, unless it is fine enough for these draws, indexed (chain, draw)."""
        spread = log_phi.std(axis=1).mean()
        wanted = self.asked or float(np.clip(SPACING_PER_SD * spread, FINEST_SPACING, WIDEST_SPACING))
        if self.lattice.distances is None or self.spacing <= wanted:
            return False
        coarse, self.spacing = self.spacing, max(self.spacing / 2, self.asked or 0)
        nodes, fine = self.lattice.nodes, self.lattice.grid(self.spacing)
        if self.large:
            visited = nodes[self.lattice.locate(log_phi[:, log_phi.shape[1] // 2 :].ravel())[0]]
            low, high = visited.min() - MARGIN * coarse, visited.max() + MARGIN * coarse
            fine = np.union1d(fine[(low <= fine) & (fine <= high)], nodes[(nodes < low) | (nodes > high)])
        self.lattice.set_nodes(fine)
        return True

    def state(self) -> dict[str, Any]:
        return {"nodes": self.lattice.nodes, "spacing": self.spacing}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.spacing = float(state["spacing"])
        self.lattice.set_nodes(state["nodes"])

    def tuning(self) -> dict[str, Any]:
        if self.lattice.distances is None:
            return {}
        return {"spacing": self.spacing, "nodes": self.lattice.nodes.tolist()}


class SparseRefinement:
    """The same for a Vecchia lattice, whose spacing is even. A coarse one serves a broad posterior."""

    def __init__(self, lattice: Vecchia, asked: float | None) -> None:
        self.lattice, self.asked = lattice, asked

    def log_phi_at(self, share: float) -> float:
        return self.lattice.lowest + share * (self.lattice.highest - self.lattice.lowest)

    def halve(self, log_phi: np.ndarray, log_ratio: np.ndarray) -> bool:
        finer = max(self.lattice.spacing / 2, self.asked or SPARSE_SPACING)
        if finer >= self.lattice.spacing:
            return False
        nodes = self.lattice.count_nodes(np.exp(log_ratio).ravel(), log_phi.ravel())
        if self.asked is None and 3 * nodes > max(MOST_NODES, MOST_ROWS / self.lattice.size):
            return False
        self.lattice.spacing = finer
        return True

    def state(self) -> dict[str, Any]:
        return {"spacing": self.lattice.spacing}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.lattice.spacing = float(state["spacing"])

    def tuning(self) -> dict[str, Any]:
        return self.state()
