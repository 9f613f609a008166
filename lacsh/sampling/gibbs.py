"""Starting the paper's sampler."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from lacsh._kernels.gibbs import Gibbs
from lacsh.model.problem import Problem
from lacsh.sampling.anchoring import voters
from lacsh.sampling.joint import JointMethod
from lacsh.sampling.method import Stage

WARMUP = 2000
START_RANGES = (-1, -4, 0, -2.5)  # in log phi, from the median distance


class GibbsMethod(JointMethod):
    """The walk adapts for ever, ever more slowly; the chains only have to start apart, the right way up."""

    most_sweeps = 64  # at 16 scans the paper's data were still 0.09 sd off the cut
    sweeps_margin = 2

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, WARMUP)
        self.distances = problem.field.distances()
        self.chains = [Gibbs(self.stream(c), problem, self.distances) for c in range(problem.settings.chains)]

    def stages(self) -> list[Stage]:
        third = Fraction(1, 3)
        return [
            Stage("leave the start", third, self._disperse),
            Stage("adapt", third),
            Stage("settle", third),
        ]

    def _disperse(self) -> None:
        X = self.problem.design.fixed.T
        for c, chain in enumerate(self.chains):
            log_phi = 0.0
            if self.distances is not None:
                log_phi = np.log(np.median(self.distances)) + START_RANGES[c % len(START_RANGES)]
            state = self.start(chain, self.components[:, -1], 1, log_phi)
            chain.anchor = self._orient(state)
            state["beta"][: X.shape[1]] = np.linalg.lstsq(X, state["H"])[0]
            chain.restore(state)

    def _orient(self, state: dict[str, Any]) -> int:
        """Turn and scale a start so that the anchor is where it should be. Returns the anchor's position."""
        anchor, H = self.problem.anchor, state["H"]
        if anchor is None:  # for now; the warm-up picks the one that stays
            return int(np.argmin(H * np.copysign(1, state["a"][voters(self.problem.data)].sum())))
        position = list(self.problem.data.units).index(anchor.unit)
        size = max(abs(H[position]), 0.1 * H.std())
        # The paper's first steps are sized for an H of order one, and at the priors' scale none is accepted.
        target = anchor.value or anchor.sign * size / (1 if self.problem.settings.repairs else H.std())
        scale = target / np.copysign(size, H[position])
        state.update(H=H * scale, a=state["a"] / scale, sigma2_H=state["sigma2_H"] * scale**2)
        state["H"][position] = target
        return position
