"""Starting and tuning the default sampler."""

from __future__ import annotations

from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh._kernels.collapsed import Collapsed
from lacsh._kernels.lattice import LARGE, Lattice
from lacsh._kernels.mixture import Mixture
from lacsh.components import leading_axis
from lacsh.sampling.method import Method, Tuning
from lacsh.sampling.proposals import SAME_MODE, Proposals, autocorrelation

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem
    from lacsh.sampling.workers import Workers

SCOUTS = 8  # chains in the collapsed sampler's warm-up, so that even a run of one chain finds every mode
WIDEST_SPACING, FINEST_SPACING = 0.5, 1 / 32
MOST_REFITS, GOOD_ACCEPTANCE = 6, 0.5  # of the proposals, once the chains have explored
FEW_TURNS, MANY_TURNS = 2, 10  # of w and a, in a sweep


class CollapsedMethod(Method):
    """Random walks from dispersed starts on a coarse lattice, then finer lattices and fitted proposals."""

    def __init__(self, problem: Problem) -> None:
        large = len(problem.data.units) > LARGE
        super().__init__(problem, 200 if large else 500)
        self.lattice = Lattice(
            problem.model.correlation,
            self.distances,
            np.vstack([problem.design.fixed, self.filled.T]),
            np.flatnonzero(np.isnan(self.metrics).any(axis=1)),
        )
        self.spacing = 2.0 if large else max(WIDEST_SPACING, problem.settings.spacing or 0)
        self.lattice.set_nodes(self.lattice.grid(self.spacing))
        self.chains = [
            Collapsed(
                self.stream(c), self.metrics, problem.design, problem.priors, self.spatial, self.lattice
            )
            for c in range(max(problem.settings.chains, SCOUTS // 2 if large else SCOUTS))
        ]

    def tune(self, workers: Workers) -> Tuning:
        def run(share: float) -> Tuning:
            for chain in self.chains:
                chain.walk.forget()
            return workers.trace(self.chains, max(int(share * self.warmup), 10), self.problem.layout.width)

        self._disperse()
        # Fitted proposals cannot reach what the chains have not seen, so they explore mostly by walking.
        # In a large study a sweep costs little beside the rotations around it.
        settled = self.chains[0].walk_share
        self._set(walk_share=0.5, sweeps=4 if len(self.metrics) > LARGE else 1)
        # The variances first settle for each starting factor, or every chain would slide to the same one.
        for turns in (0, FEW_TURNS, FEW_TURNS):
            self._set(alternations=turns)
            rows = yield from run(0.08)
        while True:
            self._regroup()
            self._fit_proposals(rows)
            rows = yield from run(0.1)
            if not (self.spatial and self._refine_lattice(rows)):
                break
        self._fit_proposals(rows)
        mapped = rows = self._abandon_traps((yield from run(0.2)))
        # Jumps begin only now: a minor mode must be mapped before the chains leave it, or none returns.
        self._fit_proposals(mapped, jumps=True)
        self._set(walk_share=settled, sweeps=1)
        for attempt in range(MOST_REFITS):
            earlier, rows = rows, (yield from run(0.23))
            if self._loadings_memory(rows) > 0.6:  # as when a second factor is nearly as strong
                self._set(alternations=MANY_TURNS)
            minor = [mapped] if attempt and len(self.proposals.swaps) else []
            recent = rows.shape[1] * (2 if attempt else 1)
            self._fit_proposals(np.concatenate([*minor, earlier, rows], axis=1), jumps=True, recent=recent)
            if attempt and self.acceptance() > GOOD_ACCEPTANCE:
                break
        return rows

    def _disperse(self) -> None:
        """Start on the leading principal components and on the mix of metrics that X predicts best."""
        X = self.problem.design.fixed.T.copy()
        fitted = X @ np.linalg.lstsq(X, self.filled @ self.whitening.T)[0]
        predicted = np.linalg.solve(self.whitening, leading_axis(fitted))
        first, second, third = (self.components[:, -min(k, len(self.components))] for k in (1, 2, 3))
        directions = [first, first, second, predicted, first, second, third, predicted]
        ratios = [3, 0.3, 3, 0.1, 10, 0.3, 3, 1]
        ranges = [0.6, 0.1, 0.8, 0.3, 1, 0, 0.7, 0.5]  # from far below the shortest distance to the longest
        lowest, longest = self.lattice.lowest, 0 if self.distances is None else np.log(self.distances.max())
        for c, chain in enumerate(self.chains):
            log_phi = lowest + ranges[c % SCOUTS] * (longest - lowest)
            chain.restore(self.start(chain, directions[c % SCOUTS], ratios[c % SCOUTS], log_phi))

    def _set(self, **attributes: float) -> None:
        for chain in self.chains:
            for name, value in attributes.items():
                setattr(chain, name, value)

    def _loadings_memory(self, rows: np.ndarray) -> float:
        """The largest autocorrelation, from one sweep to the next, of a metric's share of the loadings."""
        squares = self.problem.layout.take("a", rows) ** 2
        return float(autocorrelation(squares / squares.sum(axis=-1, keepdims=True), 1).max())

    def _regroup(self) -> None:
        """A chain that lags far below another on the same factor takes that one's state."""
        states = [chain.state() for chain in self.chains]
        heights = np.array([chain.height() for chain in self.chains])
        white = np.array([state["a"] for state in states]) @ self.whitening.T
        white /= np.linalg.norm(white, axis=1, keepdims=True)
        leaders = np.where(np.abs(white @ white.T) > SAME_MODE, heights, -np.inf).argmax(axis=1)
        for chain, height, leader in zip(self.chains, heights, leaders, strict=True):
            if height < heights[leader] - 15 - len(white.T):
                chain.restore(states[leader])

    def _abandon_traps(self, rows: np.ndarray) -> np.ndarray:
        """A chain on a mode of no weight takes the best chain's state, and its rows. With many metrics the
        noise among them makes such modes, too diffuse for a jump to leave.
        """
        white = self.problem.layout.take("a", rows[:, rows.shape[1] // 2 :]) @ self.whitening.T
        white /= np.linalg.norm(white, axis=-1, keepdims=True)
        size = len(self.whitening)
        slant = 1 - np.linalg.svd(white, compute_uv=False)[:, 0] ** 2 / white.shape[1]
        log_mass = [chain.height() for chain in self.chains] + (size - 1) / 2 * np.log(slant + 1e-12)
        best = int(log_mass.argmax())
        for c in np.flatnonzero(log_mass < log_mass[best] - 20 - 4 * np.sqrt(size)):
            self.chains[c].restore(self.chains[best].state())
            rows[c] = rows[best]
        return rows

    def _log_phi(self, rows: np.ndarray) -> np.ndarray:
        if not self.spatial:
            return np.zeros(rows.shape[:2])
        return np.log(self.problem.layout.take("phi", rows))

    def _refine_lattice(self, rows: np.ndarray) -> bool:
        """Halve the spacing where the posterior lies, unless it is fine enough for log phi's spread."""
        log_phi, asked = self._log_phi(rows), self.problem.settings.spacing
        wanted = asked or float(np.clip(1.1 * log_phi.std(axis=1).mean(), FINEST_SPACING, WIDEST_SPACING))
        if self.spacing <= wanted:
            return False
        coarse, self.spacing = self.spacing, max(self.spacing / 2, asked or 0)
        nodes, fine = self.lattice.nodes, self.lattice.grid(self.spacing)
        if len(self.metrics) > LARGE:  # only beside the nodes that the chains are on
            visited = nodes[self.lattice.locate(log_phi[:, log_phi.shape[1] // 2 :].ravel())[0]]
            low, high = visited.min() - 0.6 * coarse, visited.max() + 0.6 * coarse
            fine = np.union1d(fine[(low <= fine) & (fine <= high)], nodes[(nodes < low) | (nodes > high)])
        self.lattice.set_nodes(fine)
        for chain in self.chains:
            chain.restore(chain.state())
        return True

    def _fit_proposals(self, rows: np.ndarray, jumps: bool = False, recent: int = 0) -> None:
        a, tau2, sigma2 = (self.problem.layout.take(name, rows) for name in ("a", "tau2", "sigma2_H"))
        draws = zip(self.chains, np.ascontiguousarray(a), tau2, sigma2, self._log_phi(rows), strict=True)
        coordinates = np.array([chain.coordinates(*own) for chain, *own in draws])
        proposals = Proposals.fit(coordinates, a, self.whitening, recent)
        self.use(proposals if jumps else replace(proposals, swaps=proposals.swaps[:0]))

    def use(self, proposals: Proposals) -> None:
        self.proposals = proposals
        mixture = Mixture(proposals.weights, proposals.centres, proposals.scales)
        for chain in self.chains:
            chain.propose_from(mixture, proposals.mode_axes, proposals.shears, proposals.swaps)

    def mode_axes(self, a: np.ndarray) -> np.ndarray:
        return self.proposals.mode_axes

    def shared_state(self) -> dict[str, Any]:
        return asdict(self.proposals) | {
            "nodes": self.lattice.nodes,
            "spacing": self.spacing,
            "turns": self.chains[0].alternations,
        }

    def restore_shared(self, state: dict[str, np.ndarray]) -> None:
        self.spacing = float(state["spacing"])
        self.lattice.set_nodes(state["nodes"])
        self._set(alternations=int(state["turns"]))
        self.use(Proposals(*(state[field.name] for field in fields(Proposals))))

    def describe(self) -> dict[str, Any]:
        lattice = {"spacing": self.spacing, "nodes": self.lattice.nodes.tolist()} if self.spatial else {}
        return {"modes": len(self.proposals.mode_axes), **lattice}
