"""A sample's draws grouped by lattice node, so that no draw needs a factorisation of its own."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.summaries.sample import Sample

_SPACING = 0.5  # for a sampler that used no lattice
_CACHE_BYTES = 50_000_000


class Nodes:
    """Iterating gives each visited node and its draws. Off its node, Omega's variogram is `stretch` times.

    `capped` lets the last regular node serve the plateau, where Omega is too nearly singular to be updated.
    """

    def __init__(self, sample: Sample, capped: bool = False) -> None:
        self.field = field = sample.problem.field
        self.lattice = lattice = field.lattice(np.ones((1, field.size)), budget=_CACHE_BYTES)
        nodes = np.array(sample.tuning.get("nodes") or lattice.grid(_SPACING))
        lattice.set_nodes(np.unique(np.minimum(nodes, lattice.highest)) if capped else nodes)
        self.log_phi = np.log(sample["phi"][:, 0]) if field.spatial else np.zeros(sample.size)
        self.located, self.stretch = lattice.locate(self.log_phi)

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        for node in np.unique(self.located):
            yield node, np.flatnonzero(self.located == node)

    def correlations(self, node: int, distances: np.ndarray) -> np.ndarray:
        return self.field.correlations(distances, np.exp(self.lattice.nodes[node]))

    def inverse(self, node: int, spare: int = 0) -> SpatialInverse:
        return self.field.inverse(self.lattice, np.exp(self.lattice.nodes[node]), spare)
