"""A sample's draws grouped by lattice node, so that no draw needs a factorisation of its own."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lacsh._kernels.lattice import LARGE
from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.summaries.sample import Sample

_SPACING = 0.5  # for a sampler that used no lattice
_CACHE_BYTES = 50_000_000
_COARSE = 1.0  # the least gap in log phi between the nodes of a large exponential model


class Nodes:
    """Iterating gives each visited node and its draws. Off its node, Omega's variogram is `stretch` times.

    `coarse` takes fewer nodes in a large study. `capped` lets the last regular node serve the plateau, where
    Omega is too nearly singular to be updated.
    """

    def __init__(self, sample: Sample, coarse: bool = False, capped: bool = False) -> None:
        self.field = field = sample.problem.field
        self.lattice = lattice = field.lattice(np.ones((1, field.size)), budget=_CACHE_BYTES)
        nodes = np.array(sample.tuning.get("nodes") or lattice.grid(_SPACING))
        lattice.set_nodes(np.unique(np.minimum(nodes, lattice.highest)) if capped else nodes)
        self.log_phi = np.log(sample["phi"][:, 0]) if field.spatial else np.zeros(sample.size)
        if coarse and field.name == "exponential" and field.size > LARGE:
            lattice.set_nodes(self._fewer_nodes())
        self.located, self.stretch = lattice.locate(self.log_phi)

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
        return self.field.correlations(distances, np.exp(self.lattice.nodes[node]))

    def inverse(self, node: int, spare: int = 0) -> SpatialInverse:
        return self.field.inverse(self.lattice, np.exp(self.lattice.nodes[node]), spare)
