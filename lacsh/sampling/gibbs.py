"""Starting the paper's sampler."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh._kernels.gibbs import Gibbs
from lacsh.sampling.method import Method, Tuning

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem
    from lacsh.sampling.workers import Workers


class GibbsMethod(Method):
    """The adaptive walk learns by itself; the chains only have to start apart, and the right way up."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, 2000)
        model = (problem.design, problem.priors, problem.model.correlation, self.distances)
        self.chains = [
            Gibbs(self.stream(c), self.metrics, *model, problem.anchor, problem.settings.repairs)
            for c in range(problem.settings.chains)
        ]

    def tune(self, workers: Workers) -> Tuning:
        X, log_ranges = self.problem.design.fixed.T, np.zeros(4)
        if self.distances is not None:
            log_ranges = np.log(np.median(self.distances)) - np.array([1, 4, 0, 2.5])
        for c, chain in enumerate(self.chains):
            state = self.start(chain, self.components[:, -1], 1, log_ranges[c % 4])
            chain.anchor = self._orient(state)
            state["beta"][: X.shape[1]] = np.linalg.lstsq(X, state["H"])[0]
            chain.restore(state)
        width = self.problem.layout.width
        for _ in range(2):
            yield from workers.trace(self.chains, self.warmup // 3, width)
            for chain in self.chains:
                chain.walk.forget()
        return (yield from workers.trace(self.chains, self.warmup // 3, width))

    def _orient(self, state: dict[str, Any]) -> int:
        """Turn and scale a start so that the anchor is where it should be. Returns the anchor's position."""
        anchor, H = self.problem.anchor, state["H"]
        if anchor is None:  # for now; the warm-up picks the one that stays
            return int(np.argmin(H * np.copysign(1, state["a"].sum())))
        position = list(self.problem.data.units).index(anchor.unit)
        size = max(abs(H[position]), 0.1 * H.std())
        # The paper's first steps are sized for an H of order one, and at the priors' scale none is accepted.
        target = anchor.value or anchor.sign * size / (1 if self.problem.settings.repairs else H.std())
        scale = target / np.copysign(size, H[position])
        state.update(H=H * scale, a=state["a"] / scale, sigma2_H=state["sigma2_H"] * scale**2)
        state["H"][position] = target
        return position
