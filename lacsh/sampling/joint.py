"""What the joint model's two samplers share: their starts, the anchor, and the sweeps of the cut."""

from __future__ import annotations

from typing import Any

import numpy as np

from lacsh.model.problem import Problem
from lacsh.sampling import cut
from lacsh.sampling.anchoring import settle_anchor
from lacsh.sampling.method import Method
from lacsh.sampling.modes import find_modes

START_SCATTER = 0.2  # of a start's whitened loadings about their direction
START_NOISE = 0.3  # tau2 at a start, as a share of the composite's variance


class JointMethod(Method):
    most_sweeps: int
    sweeps_margin = 1  # the factor by which it takes more sweeps than their first lags suggest

    def __init__(self, problem: Problem, usual_warmup: int) -> None:
        super().__init__(problem, usual_warmup)
        self.metrics = problem.measurement.metrics.to_numpy()
        self.filled = np.nan_to_num(self.metrics)
        scatter = self.filled.T @ self.filled + problem.priors.Psi
        sd = np.sqrt(np.diagonal(scatter))
        values, vectors = np.linalg.eigh(scatter / np.outer(sd, sd))
        self.components = vectors * sd[:, None]  # the loadings of the principal components, the largest last
        self.whitening = (vectors / np.sqrt(np.maximum(values, 1e-14))).T / sd

    def tuning(self) -> dict[str, Any]:
        H, a = np.concatenate(self.take("H")), np.concatenate(self.take("a"))
        anchor, mirrored = settle_anchor(self.problem, H, a, self.mode_axes())
        sweeps, acceptance = self._sweeps(), self.acceptance()
        return {"anchor": anchor, "mirrored": mirrored, "sweeps": sweeps, "acceptance": acceptance}

    def apply(self, tuning: dict[str, Any]) -> None:
        anchor = self.problem.anchor
        if anchor is None:
            side = -1
        elif anchor.kind == "sign":
            side = anchor.sign
        else:
            side = 0  # the other kinds constrain the chain itself
        self.set_all(sweeps=tuning["sweeps"], anchor=tuning["anchor"], reflect_to=side)

    def mode_axes(self) -> np.ndarray:
        """A row for each competing factor."""
        return find_modes(self.take("a") @ self.whitening.T)[0] @ self.whitening

    def start(self, chain: Any, direction: np.ndarray, ratio: float, log_phi: float) -> dict[str, Any]:
        """A state whose loadings are near `direction`, on the scale that the priors favour."""
        units, size = self.metrics.shape
        priors, columns = self.problem.priors, len(self.problem.design.names)
        count = units + (priors.nu or 0)
        noise = np.random.Generator(chain.bit_generator).standard_normal(size)
        white = self.whitening @ direction
        white = white / np.linalg.norm(white) + START_SCATTER * noise / np.sqrt(size)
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
            # H absorbs all the error along a, so a little is put back to keep this positive definite.
            "Sigma_Y": (priors.Psi + errors.T @ errors) / count + 0.1 * variance * np.outer(a, a),
            "Y": self.filled,
            "tau2": START_NOISE * variance,
            "sigma2_H": START_NOISE * variance * ratio,
            "log_phi": log_phi,
        }

    def _sweeps(self) -> int:
        settings = self.problem.settings
        if settings.sweeps:
            return settings.sweeps
        if not (self.problem.model.has_propensity and settings.repairs):
            return 1
        spread, a = self.take("H").std(axis=-1, keepdims=True), self.take("a")
        sign = np.sign(a @ a[0, 0])[..., None]
        watched = [sign * a * spread, sign * self.take("w") / spread]
        watched += [np.log(self.take(name)[..., None] / spread**2) for name in ("sigma2_H", "tau2")]
        needed = cut.sweeps_needed(np.concatenate(watched, axis=-1), self.acceptance(), len(self.metrics))
        return int(np.clip(np.round(self.sweeps_margin * needed), cut.FEWEST_SWEEPS, self.most_sweeps))
