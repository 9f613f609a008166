"""The default model's warm-up under a sparse field, where each step and each new node is costly."""

from __future__ import annotations

import numpy as np

from lacsh.sampling.method import Stage
from lacsh.sampling.modular import LAGGING, RANGE, SHARE, ModularMethod
from lacsh.sampling.nodes import SparseRefinement
from lacsh.sampling.peaks import Height, covariance_at, peak

ABOUT_A_PEAK = 200  # points that stand for its neighbourhood
SWEEPS, WALK_SHARE = 2, 0.15  # until the proposals are settled


class SparseMethod(ModularMethod):
    refinement = SparseRefinement
    wide_share = 0  # each far proposal would cost four new nodes
    edges = (SHARE, RANGE)

    def stages(self) -> list[Stage]:
        return [
            super().stages()[0],
            Stage("refine the lattice", 0.08, before=self._climb_or_refit, after=self._refine_lattice),
            Stage("map the variances", 0.16, before=self._fit_mixture, after=self._settle),
            Stage("judge the cut", 0.12, after=self._take_index_back),
        ]

    def _climb_or_refit(self) -> None:
        if self.mixture:
            self._fit_mixture()
        else:
            self._climb()

    def _climb(self) -> None:
        """From two starts, on ever finer lattices. The proposals start from the curvature at the peaks."""
        chain, rng = self.chains[0], np.random.Generator(self.stream(0, 2))
        height, lattice = chain.heights(), self.nodes.lattice
        peaks, spacing = [other.state()["x"] for other in self.chains[1:3]], np.inf
        while lattice.spacing < spacing:
            spacing = lattice.spacing
            peaks = _worth_keeping(height, [peak(height, x, step=spacing / 4) for x in peaks], spacing)
            points = np.vstack(
                [rng.multivariate_normal(x, covariance_at(height, x), ABOUT_A_PEAK) for x in peaks]
            )
            for _ in range(2):  # how broad a plateau is, only the draws can tell
                if points[:, 2].std() < lattice.spacing / 2:
                    self.nodes.halve(points[:, 2], np.log(chain.ratios(points)))
            chain.restore(chain.state())
        for c, chain in enumerate(self.chains):
            chain.restore(chain.state() | {"x": peaks[c % len(peaks)]})
        self._propose_about(points)
        self.set_all(sweeps=SWEEPS, walk_share=WALK_SHARE)


def _worth_keeping(height: Height, peaks: list[np.ndarray], apart: float) -> list[np.ndarray]:
    """The highest, and any other that is a peak of its own and not far below it."""
    best, *others = sorted(peaks, key=height, reverse=True)
    near = [x for x in others if height(x) > height(best) - LAGGING]
    return [best, *(x for x in near if np.abs(x - best).max() > apart)]
