"""Starting and tuning the collapsed sampler."""

from __future__ import annotations

from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import numpy as np

from lacsh._kernels.chain import EXPLORING_WALK_SHARE, WALK_SHARE
from lacsh._kernels.collapsed import Collapsed
from lacsh._kernels.lattice import LARGE
from lacsh._kernels.mixture import Mixture
from lacsh.data.components import leading_axis
from lacsh.model.problem import Problem
from lacsh.sampling.joint import JointMethod
from lacsh.sampling.method import Stage
from lacsh.sampling.modes import SAME_MODE
from lacsh.sampling.nodes import Refinement
from lacsh.sampling.proposals import Proposals, autocorrelation

WARMUP, LARGE_WARMUP = 500, 200
# A chain for each start, so that even a run of one chain finds every mode; a large study takes half.
# Each has a principal component (or 0 for the mix of metrics that X predicts best), sigma2_H / tau2, and a
# range from far below the shortest distance (0) to the longest (1).
STARTS = (
    (1, 3, 0.6),
    (1, 0.3, 0.1),
    (2, 3, 0.8),
    (0, 0.1, 0.3),
    (1, 10, 1),
    (2, 0.3, 0),
    (3, 3, 0.7),
    (0, 1, 0.5),
)
LARGE_SWEEPS = 4  # in a large study a sweep costs little beside the rotations around it
FEW_TURNS, MANY_TURNS = 2, 10  # of w and a, in a sweep
SLOW_LOADINGS = 0.6  # their autocorrelation, above which they get many turns
MOST_REFITS, GOOD_ACCEPTANCE = 6, 0.5  # of the proposals, once the chains have explored
# Gaps in log density that chance does not explain. Chains on one mode scatter more with more metrics.
LAGGING = 15  # plus one for each metric
NO_WEIGHT, NO_WEIGHT_PER_ROOT = 20, 4  # the second times the root of the number of metrics


class CollapsedMethod(JointMethod):
    most_sweeps = 16

    def __init__(self, problem: Problem) -> None:
        self.large = len(problem.data.units) > LARGE
        super().__init__(problem, LARGE_WARMUP if self.large else WARMUP)
        with_gaps = np.flatnonzero(np.isnan(self.metrics).any(axis=1))
        lattice = problem.field.lattice(np.vstack([problem.design.fixed, self.filled.T]), with_gaps)
        self.nodes = Refinement(lattice, problem.settings.spacing)
        count = max(problem.settings.chains, len(STARTS) // 2 if self.large else len(STARTS))
        self.chains = [Collapsed(self.stream(c), problem, lattice) for c in range(count)]
        self._refits = 0

    def stages(self) -> list[Stage]:
        return [
            # The loadings are held at first, or every chain would slide to the same factor.
            Stage("settle the variances", 0.08, before=self._disperse),
            Stage("free the loadings", 0.08, before=partial(self.set_all, alternations=FEW_TURNS)),
            Stage("walk", 0.08),
            Stage("refine the lattice", 0.1, before=self._regroup, after=self._refine_lattice),
            # Jumps begin only after this: a minor mode must be mapped before the chains leave it.
            Stage("map the modes", 0.2, before=self._fit_to_last_stage, after=self._begin_jumps),
            Stage("refit the proposals", 0.23, after=self._refit_proposals),
        ]

    def _disperse(self) -> None:
        X = self.problem.design.fixed.T.copy()
        fitted = X @ np.linalg.lstsq(X, self.filled @ self.whitening.T)[0]
        predicted = np.linalg.solve(self.whitening, leading_axis(fitted))
        for c, chain in enumerate(self.chains):
            component, ratio, reach = STARTS[c % len(STARTS)]
            direction = self.components[:, -min(component, len(self.components))] if component else predicted
            chain.restore(self.start(chain, direction, ratio, self.nodes.log_phi_at(reach)))
        sweeps = LARGE_SWEEPS if self.large else 1
        self.set_all(walk_share=EXPLORING_WALK_SHARE, sweeps=sweeps, alternations=0)

    def _regroup(self) -> None:
        """A chain that lags far below another on the same factor takes that one's state."""
        states = [chain.state() for chain in self.chains]
        heights = np.array([chain.height() for chain in self.chains])
        white = np.array([state["a"] for state in states]) @ self.whitening.T
        white /= np.linalg.norm(white, axis=1, keepdims=True)
        leaders = np.where(np.abs(white @ white.T) > SAME_MODE, heights, -np.inf).argmax(axis=1)
        for chain, height, leader in zip(self.chains, heights, leaders, strict=True):
            if height < heights[leader] - LAGGING - len(self.whitening):
                chain.restore(states[leader])
        self._fit_to_last_stage()

    def _refine_lattice(self) -> bool:
        if refined := self.nodes.halve(self._log_phi(self.rows)):
            for chain in self.chains:
                chain.restore(chain.state())
        return refined

    def _fit_to_last_stage(self) -> None:
        proposals = self._fitted(self.rows)
        self.use(replace(proposals, swaps=proposals.swaps[:0]))

    def _begin_jumps(self) -> None:
        self._abandon_traps()
        self._mapped = self._earlier = self.rows
        self.use(self._fitted(self.rows))
        self.set_all(walk_share=WALK_SHARE, sweeps=1)

    def _abandon_traps(self) -> None:
        """A chain on a mode of no weight takes the best chain's state, and its rows.

        With many metrics the noise among them makes such modes, too diffuse for a jump to leave.
        """
        white = self.take("a")[:, self.rows.shape[1] // 2 :] @ self.whitening.T
        white /= np.linalg.norm(white, axis=-1, keepdims=True)
        size = len(self.whitening)
        slant = 1 - np.linalg.svd(white, compute_uv=False)[:, 0] ** 2 / white.shape[1]
        log_mass = [chain.height() for chain in self.chains] + (size - 1) / 2 * np.log(slant + 1e-12)
        best = int(log_mass.argmax())
        for c in np.flatnonzero(log_mass < log_mass[best] - NO_WEIGHT - NO_WEIGHT_PER_ROOT * np.sqrt(size)):
            self.chains[c].restore(self.chains[best].state())
            self.rows[c] = self.rows[best]

    def _refit_proposals(self) -> bool:
        """Fit to the last two stretches. Go on at least twice, and while few proposals are accepted."""
        squares = self.take("a") ** 2
        if autocorrelation(squares / squares.sum(axis=-1, keepdims=True), 1).max() > SLOW_LOADINGS:
            self.set_all(alternations=MANY_TURNS)  # as when a second factor is nearly as strong
        first, stretches = self._refits == 0, [self._earlier, self.rows]
        if len(self.proposals.swaps) and not first:
            stretches.insert(0, self._mapped)  # a minor mode has few draws since
        self.use(self._fitted(np.concatenate(stretches, axis=1), self.rows.shape[1] * (1 if first else 2)))
        self._earlier, self._refits = self.rows, self._refits + 1
        return self._refits < MOST_REFITS and (first or self.acceptance() <= GOOD_ACCEPTANCE)

    def _log_phi(self, rows: np.ndarray) -> np.ndarray:
        if not self.problem.field.spatial:
            return np.zeros(rows.shape[:2])
        return np.log(self.problem.layout.take("phi", rows))

    def _fitted(self, rows: np.ndarray, recent: int = 0) -> Proposals:
        a, tau2, sigma2 = (self.problem.layout.take(name, rows) for name in ("a", "tau2", "sigma2_H"))
        draws = zip(self.chains, np.ascontiguousarray(a), tau2, sigma2, self._log_phi(rows), strict=True)
        coordinates = np.array([chain.coordinates(*own) for chain, *own in draws])
        return Proposals.fit(coordinates, a, self.whitening, recent)

    def use(self, proposals: Proposals) -> None:
        self.proposals = proposals
        mixture = Mixture(proposals.weights, proposals.centres, proposals.scales)
        for chain in self.chains:
            chain.propose_from(mixture, proposals.mode_axes, proposals.shears, proposals.swaps)

    def mode_axes(self) -> np.ndarray:
        return self.proposals.mode_axes

    def tuning(self) -> dict[str, Any]:
        return super().tuning() | {"modes": len(self.proposals.mode_axes)} | self.nodes.tuning()

    def apply(self, tuning: dict[str, Any]) -> None:
        super().apply(tuning)
        for chain in self.chains:
            chain.walk.learning = False

    def shared_state(self) -> dict[str, Any]:
        return asdict(self.proposals) | self.nodes.state() | {"turns": self.chains[0].alternations}

    def restore_shared(self, state: dict[str, np.ndarray]) -> None:
        self.nodes.restore(state)
        self.set_all(alternations=int(state["turns"]))
        self.use(Proposals(*(state[field.name] for field in fields(Proposals))))
