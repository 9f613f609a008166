"""A data set as the peers see it, and where their chains start."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from peers.run import Draws, Tuning

PRIOR_VARIANCE = 100  # of a, beta, log sigma2_H and log phi


@dataclass(frozen=True)
class Problem:
    """The fields carry the names of the Stan programs' data."""

    N: int
    P: int
    Y: np.ndarray
    X: np.ndarray
    D: np.ndarray  # distances, in 1,000 km
    anchor: int
    lag: float  # a short distance, at which the data pin down the variogram whatever phi is
    M: np.ndarray  # M M' = (I + Y'Y) / N, leading component first
    XX: np.ndarray  # the prior covariance of X beta
    G: np.ndarray  # I + Y Y'

    @classmethod
    def load(cls, folder: Path) -> "Problem":
        with np.load(folder / "arrays.npz") as arrays:
            Y, T, Z, D, anchor = (arrays[name] for name in ("Y", "T", "Z", "D", "anchor"))
        N, P = Y.shape
        residual = T - Z @ np.linalg.lstsq(Z, T)[0]
        variance = residual @ residual / (N - Z.shape[1])
        R = np.exp(-(residual**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        X = np.column_stack([np.ones(N), T, T**2, R, R**2, T * R])
        values, vectors = np.linalg.eigh((np.eye(P) + Y.T @ Y) / N)
        M = (vectors * np.sqrt(values))[:, ::-1].copy()
        XX, G = PRIOR_VARIANCE * X @ X.T, np.eye(N) + Y @ Y.T
        return cls(N, P, Y, X, D, int(anchor), 0.3 * np.median(D), M, XX, G)

    def anchored(self, draws: Draws) -> Draws:
        """Reflect the draws in which the anchor is high: the posterior is symmetric, so this is exact."""
        flip = np.where(draws["H"][..., [self.anchor]] < 0, 1, -1)
        return draws | {name: draws[name] * flip for name in ("a", "H", "beta")}


def starting_points(problem: Problem, tuning: Tuning) -> list[dict[str, np.ndarray]]:
    """One per chain, dispersed around the first principal component."""
    normal, P = np.random.default_rng(tuning.seed).standard_normal, problem.P
    points = []
    for _ in range(tuning.chains):
        point = {"z": 0.1 * normal(P - 1), "x_phi": normal(), "log_kappa": normal() - 1}
        if tuning.form == "collapsed":
            point |= {"log_c": 3 + 0.5 * normal(), "log_s2": -2 + 0.5 * normal()}
        elif tuning.form == "expert":
            point |= {"log_c": 2 + 0.5 * normal(), "log_d": 0.2 * normal(P)}
            point["lower_U"] = 0.1 * normal(P * (P - 1) // 2)
        else:
            point = _direct_start(problem, np.exp(2 + 0.3 * normal()), np.log(problem.lag) + point["x_phi"])
        points.append({name: np.asarray(value) for name, value in point.items()})
    return points


def _direct_start(problem: Problem, scale: float, log_phi: float) -> dict:
    Y, component = problem.Y, problem.M[:, 0]
    a = -np.sign(Y[problem.anchor] @ component) * scale * component
    H = Y @ a / (a @ a)
    return {
        "a": a,
        "H_rest": np.delete(H, problem.anchor),
        "H_anchor": H[problem.anchor],
        "beta": np.linalg.lstsq(problem.X, H)[0],
        "log_sigma2_H": np.log(H.var()),
        "log_phi": log_phi,
        "Sigma_Y": np.cov((Y - np.outer(H, a)).T) + 0.05 * np.eye(problem.P),
    }
