"""What each sampler must do to start and tune its chains, and the part that they share."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh.sampling.proposals import find_modes

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem
    from lacsh.sampling.workers import Workers

Tuning = Generator[int, None, np.ndarray]  # yields iterations done; returns the last rows drawn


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

    def acceptance(self) -> float:
        """Of the Metropolis step, since the walks last forgot."""
        walks = [chain.walk for chain in self.chains]
        return sum(walk.accepted for walk in walks) / max(sum(walk.proposed for walk in walks), 1)

    def mode_axes(self, a: np.ndarray) -> np.ndarray:
        """A row for each competing factor, given the last draws of a."""
        return find_modes(a @ self.whitening.T)[0] @ self.whitening

    def stream(self, chain: int) -> np.random.SFC64:
        return np.random.SFC64(np.random.SeedSequence(self.problem.settings.seed, spawn_key=(chain,)))

    def start(self, chain: Any, direction: np.ndarray, ratio: float, log_phi: float) -> dict[str, Any]:
        """A state whose loadings are near `direction`, on the scale that the priors favour."""
        units, size = self.metrics.shape
        priors, columns = self.problem.priors, len(self.problem.columns)
        count = units + (priors.nu or 0)
        noise = np.random.Generator(chain.bit_generator).standard_normal(size)
        white = self.whitening @ direction
        white = white / np.linalg.norm(white) + 0.2 * noise / np.sqrt(size)
        a = np.linalg.solve(self.whitening, white)
        a *= np.sqrt(priors.a_variance * max(size - columns, 1)) / np.linalg.norm(a)
        white = self.whitening @ a
        H = self.filled @ self.whitening.T @ white / (white @ white)
        errors = self.filled - np.outer(H, a)
        variance = 1 / (white @ white * count)  # of the composite
        return {
            "H": H,
            "a": a,
            "beta": np.zeros(columns),
            "Sigma_Y": (priors.Psi + errors.T @ errors) / count + 0.1 * variance * np.outer(a, a),
            "Y": self.filled,
            "tau2": 0.3 * variance,
            "sigma2_H": 0.3 * variance * ratio,
            "log_phi": log_phi,
        }
