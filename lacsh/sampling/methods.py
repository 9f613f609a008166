"""Starting and tuning the chains of each sampler."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh._kernels.collapsed import Collapsed
from lacsh._kernels.gibbs import Gibbs
from lacsh._kernels.lattice import LARGE, Lattice
from lacsh._kernels.mixture import Mixture
from lacsh._kernels.treatment import Regressors
from lacsh.sampling.proposals import SAME_MODE, Proposals, autocorrelation, find_modes

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem
    from lacsh.sampling.workers import Workers

Tuning = Generator[int, None, np.ndarray]  # yields iterations done; returns the last rows drawn

SCOUTS = 8  # chains in the collapsed sampler's warm-up, so that even a run of one chain finds every mode
WIDEST_SPACING, FINEST_SPACING = 0.5, 1 / 32
FEW_TURNS, MANY_TURNS = 2, 10  # of w and a, in a sweep


class Method:
    """What both samplers need to start."""

    chains: list[Any]

    def __init__(self, problem: Problem, default_warmup: int) -> None:
        self.problem = problem
        self.warmup = max(problem.settings.warmup or default_warmup, 100)
        self.metrics = problem.data.metrics.to_numpy()
        self.filled = np.nan_to_num(self.metrics)
        self.spatial = problem.model.correlation != "none"
        self.distances = problem.distances()
        scatter = self.filled.T @ self.filled + problem.priors.Psi
        sd = np.sqrt(np.diagonal(scatter))
        values, vectors = np.linalg.eigh(scatter / np.outer(sd, sd))
        self.components = vectors * sd[:, None]  # the loadings of the principal components, the largest last
        self.whitening = (vectors / np.sqrt(np.maximum(values, 1e-14))).T / sd

    def tune(self, workers: Workers) -> Tuning:
        raise NotImplementedError

    def shared_state(self) -> dict[str, Any]:
        """What was tuned for all chains together."""
        return {}

    def restore_shared(self, state: dict[str, np.ndarray]) -> None:
        pass

    def describe(self) -> dict[str, Any]:
        return {}

    def mode_axes(self, a: np.ndarray) -> np.ndarray:
        """A row for each competing factor, given the last draws of a."""
        return find_modes(a @ self.whitening.T)[0] @ self.whitening

    def stream(self, chain: int) -> np.random.SFC64:
        return np.random.SFC64(np.random.SeedSequence(self.problem.settings.seed, spawn_key=(chain,)))

    def start(self, chain: Any, direction: np.ndarray, ratio: float, log_phi: float) -> dict[str, Any]:
        """A state whose loadings are near `direction`, on the scale that the priors favour."""
        units, size = self.metrics.shape
        priors, columns = self.problem.priors, len(self.problem.columns)
        noise = np.random.Generator(chain.bit_generator).standard_normal(size)
        white = self.whitening @ direction
        white = white / np.linalg.norm(white) + 0.2 * noise / np.sqrt(size)
        a = np.linalg.solve(self.whitening, white)
        a *= np.sqrt(priors.a_variance * max(size - columns, 1)) / np.linalg.norm(a)
        white = self.whitening @ a
        H = self.filled @ self.whitening.T @ white / (white @ white)
        errors = self.filled - np.outer(H, a)
        variance = 1 / (white @ white * (units + priors.nu))  # of the composite
        return {
            "H": H,
            "a": a,
            "beta": np.zeros(columns),
            "Sigma_Y": (priors.Psi + errors.T @ errors) / (units + priors.nu)
            + 0.1 * variance * np.outer(a, a),
            "Y": self.filled,
            "tau2": 0.3 * variance,
            "sigma2_H": 0.3 * variance * ratio,
            "log_phi": log_phi,
        }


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
        # The variances first settle for each starting factor, or every chain would slide to the same one.
        for turns in (0, FEW_TURNS, FEW_TURNS):
            self._alternate(turns)
            rows = yield from run(0.08)
        self._regroup()
        self._fit_proposals(rows)
        rows = yield from run(0.1)
        while self.spatial and self._refine_lattice(rows):
            self._fit_proposals(rows)
            rows = yield from run(0.1)
            self._regroup()
        self._fit_proposals(rows)
        rows = yield from run(0.2)
        # Jumps begin only now: a minor mode must be mapped before the chains leave it, or none returns.
        self._fit_proposals(rows, jumps=True)
        mapped = rows.shape[1]
        for _ in range(2):
            later = yield from run(0.23)
            if self._loadings_memory(later) > 0.6:  # as when a second factor is nearly as strong
                self._alternate(MANY_TURNS)
            rows = np.concatenate([rows, later], axis=1)
            self._fit_proposals(rows, jumps=True, recent=(rows.shape[1] - mapped) * 3 // 4)
        del self.chains[self.problem.settings.chains :]
        return later

    def _disperse(self) -> None:
        """Start on the leading principal components and on the mix of metrics that X predicts best."""
        X = Regressors(self.problem.design.without_propensity()).matrix()
        fitted = X @ np.linalg.lstsq(X, self.filled @ self.whitening.T)[0]
        predicted = np.linalg.solve(self.whitening, np.linalg.eigh(fitted.T @ fitted)[1][:, -1])
        first, second, third = (self.components[:, -min(k, len(self.components))] for k in (1, 2, 3))
        directions = [first, first, second, predicted, first, second, third, predicted]
        ratios = [3, 0.3, 3, 0.1, 10, 0.3, 3, 1]
        ranges = [0.6, 0.1, 0.8, 0.3, 1, 0, 0.7, 0.5]  # from far below the shortest distance to the longest
        lowest, longest = (self.lattice.lowest, np.log(self.distances.max())) if self.spatial else (0, 0)
        for c, chain in enumerate(self.chains):
            log_phi = lowest + ranges[c % SCOUTS] * (longest - lowest)
            chain.restore(self.start(chain, directions[c % SCOUTS], ratios[c % SCOUTS], log_phi))

    def _alternate(self, turns: int) -> None:
        self.turns = turns
        for chain in self.chains:
            chain.alternations = turns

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
            "turns": self.turns,
        }

    def restore_shared(self, state: dict[str, np.ndarray]) -> None:
        del self.chains[self.problem.settings.chains :]
        self.spacing = float(state["spacing"])
        self.lattice.set_nodes(state["nodes"])
        self._alternate(int(state["turns"]))
        self.use(Proposals(*(state[field.name] for field in fields(Proposals))))

    def describe(self) -> dict[str, Any]:
        lattice = {"spacing": self.spacing, "nodes": self.lattice.nodes.tolist()} if self.spatial else {}
        return {"modes": len(self.proposals.mode_axes), **lattice}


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
        for c, chain in enumerate(self.chains):
            log_phi = np.log(np.median(self.distances)) - (1, 4, 0, 2.5)[c % 4] if self.spatial else 0
            state = self.start(chain, self.components[:, -1], 1, log_phi)
            chain.anchor = self._orient(state)
            X = Regressors(self.problem.design.without_propensity()).matrix()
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
        position = int(self.problem.data.units.get_indexer([anchor.unit])[0])
        size = max(abs(H[position]), 0.1 * H.std())
        # The paper's first steps are sized for an H of order one, and at the priors' scale none is accepted.
        target = anchor.value or anchor.sign * size / (1 if self.problem.settings.repairs else H.std())
        scale = target / np.copysign(size, H[position])
        state.update(H=H * scale, a=state["a"] / scale, sigma2_H=state["sigma2_H"] * scale**2)
        state["H"][position] = target
        return position
