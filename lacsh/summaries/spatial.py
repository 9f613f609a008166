"""A sample's draws grouped by lattice node, so that no draw needs a factorisation of its own."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lacsh._kernels.correlation import correlation
from lacsh._kernels.lattice import LARGE, Lattice
from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.summaries.sample import Sample

_SPACING = 0.5  # for a sampler that used no lattice
_CACHE_BYTES = 50_000_000
_COARSE = 1.0  # the least gap in log phi between the nodes of a large exponential model


class Nodes:
    """Iterating gives each visited node and its draws. Off its node, Omega's variogram is `stretch` times."""

    def __init__(self, sample: Sample, coarse: bool = False) -> None:
        self.name, distances = str(sample.problem.model.correlation), sample.problem.distances()
        self.lattice = Lattice(self.name, distances, np.ones((1, len(sample.data.units))), (), _CACHE_BYTES)
        self.lattice.set_nodes(sample.tuning.get("nodes") or self.lattice.grid(_SPACING))
        self.log_phi = np.log(sample["phi"][:, 0]) if "phi" in sample.draws else np.zeros(sample.size)
        if coarse and self.name == "exponential" and self.lattice.size > LARGE:
            self.lattice.set_nodes(self._fewer_nodes())
        self.located, self.stretch = self.lattice.locate(self.log_phi)

    def _fewer_nodes(self) -> list[float]:
        """The busiest nodes that are far enough apart, since each costs an eigendecomposition.

        The sampler needs close nodes for its determinant. Least-squares weights hardly feel them.
        """
        visited, visits = np.unique(self.lattice.locate(self.log_phi)[0], return_counts=True)
        kept: list[float] = []
        for node in self.lattice.nodes[visited[np.argsort(-visits, kind="stable")]]:
            if all(abs(node - other) > _COARSE - 1e-9 for other in kept):
                kept.append(node)
        return sorted(kept)

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        for node in np.unique(self.located):
            yield node, np.flatnonzero(self.located == node)

    def correlations(self, node: int, distances: np.ndarray) -> np.ndarray:
        return correlation(self.name, distances, np.exp(self.lattice.nodes[node]))

    def inverse(self, node: int) -> SpatialInverse:
        if self.lattice.distances is None:
            return SpatialInverse(None, self.lattice.size)
        omega = self.correlations(node, self.lattice.distances)
        # A smooth correlation at a long range is singular to rounding, which this much nugget outweighs.
        omega[np.diag_indices_from(omega)] += 1e-15 * len(omega)
        try:
            return SpatialInverse(omega)
        except FloatingPointError:  # the user's distances, rounded, may leave an eigenvalue just under zero
            omega[np.diag_indices_from(omega)] -= 2 * np.linalg.eigvalsh(omega)[0]
            return SpatialInverse(omega)
