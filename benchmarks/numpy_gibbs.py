"""The paper's algorithm in NumPy, as a yardstick for the compiled one. The paper's priors and model only."""

import math
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from lacsh.model.problem import Problem


def careful_sweep(
    rng: np.random.Generator,
    Q: np.ndarray,
    sigma2: float,
    mu: np.ndarray,
    information: np.ndarray,
    precision: float,
    H: np.ndarray,
    skip: int = -1,
) -> None:
    """Step 1 from the inverse of Omega, with all but one dot product a unit taken out of the loop."""
    own = np.diagonal(Q) / sigma2
    V = precision + own
    known = ((information + mu * own) / V + rng.standard_normal(len(H)) / np.sqrt(V) - mu).tolist()
    slopes, residual = (1 / (sigma2 * V)).tolist(), H - mu
    for i, row in enumerate(Q):
        if i != skip:
            residual[i] = 0
            residual[i] = known[i] - slopes[i] * row.dot(residual)
    H[:] = mu + residual


class RunningCovariance:
    def __init__(self, size: int) -> None:
        self.count, self.mean, self.squares = 0, np.zeros(size), 1e-12 * np.eye(size)

    def observe_and_propose(self, rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
        self.count += 1
        step = x - self.mean
        self.mean += step / self.count
        self.squares += np.outer(step, x - self.mean)
        z = rng.standard_normal(len(x)) / math.sqrt(len(x))
        if self.count < 200 or rng.random() < 0.1:
            return x + 0.1 * z
        return x + 2.38 / math.sqrt(self.count - 1) * (lapack.dpotrf(self.squares, lower=1)[0] @ z)


class NumpyGibbs:
    """Goes on from a compiled chain's state. If `literal`, step 1 inverts a matrix per unit, as printed."""

    def __init__(self, problem: Problem, state: dict[str, Any], anchor: int, literal: bool) -> None:
        self.Y, self.T, self.Z = state["Y"], problem.design.treatment.T, problem.design.treatment.Z.T
        self.distances, self.anchor, self.literal = problem.data.distance_matrix(), anchor, literal
        self.H, self.a, self.Lambda = state["H"], state["a"], np.linalg.inv(state["Sigma_Y"])
        self.u = np.append(state["beta"], [np.log(state["sigma2_H"]), state["log_phi"], self.H[anchor]])
        self.gamma, self.ZZ, self.ZT = state["propensity"][:-1], self.Z.T @ self.Z, self.Z.T @ self.T
        self.rng, self.walk = np.random.default_rng(0), RunningCovariance(len(self.u))
        self.accept(self.u, self.factor(self.u))

    def scan(self) -> None:
        rng, Y, H, (N, P) = self.rng, self.Y, self.H, self.Y.shape
        residual = self.T - self.Z @ self.gamma
        sigma2_T = (residual @ residual / 2 + 0.01) / rng.gamma(N / 2 + 1)
        self.gamma = self.normal(self.ZZ / sigma2_T, self.ZT / sigma2_T)
        R = np.exp(-((self.T - self.Z @ self.gamma) ** 2) / (2 * sigma2_T)) / math.sqrt(2 * np.pi * sigma2_T)
        X = np.column_stack([np.ones(N), self.T, self.T**2, R, R * R, self.T * R])

        direction = self.Lambda @ self.a
        information, precision = Y @ direction, self.a @ direction
        proposal = self.walk.observe_and_propose(rng, self.u)
        factor, own = self.factor(proposal), (X, information[self.anchor], precision)
        if math.log(rng.random()) < self.density(proposal, factor, *own) - self.density(self.u, self.L, *own):
            self.accept(proposal, factor)

        sweep = self.literal_sweep if self.literal else careful_sweep
        sweep(rng, self.Q, math.exp(self.u[-3]), X @ self.u[:-3], information, precision, H, self.anchor)
        self.a = self.normal(H @ H * self.Lambda, self.Lambda @ (H @ Y))
        errors = Y - np.outer(H, self.a)
        bartlett = np.tril(rng.standard_normal((P, P)), -1)
        bartlett.flat[:: P + 1] = np.sqrt(rng.chisquare(N + P + 2 - np.arange(P)))
        root = lapack.dtrtrs(lapack.dpotrf(np.eye(P) + errors.T @ errors)[0], bartlett)[0]
        self.Lambda = root @ root.T

    def normal(self, precision: np.ndarray, linear: np.ndarray) -> np.ndarray:
        U = lapack.dpotrf(precision + np.eye(len(linear)) / 100)[0]
        return lapack.dtrtrs(U, lapack.dtrtrs(U, linear, trans=1)[0] + self.rng.standard_normal(len(U)))[0]

    def factor(self, u: np.ndarray) -> np.ndarray:
        self.proposed_omega = np.exp(self.distances * -math.exp(-u[-2]))
        return lapack.dpotrf(self.proposed_omega, lower=1)[0]

    def accept(self, u: np.ndarray, factor: np.ndarray) -> None:
        self.u, self.L, self.omega, self.H[self.anchor] = u, factor, self.proposed_omega, u[-1]
        lower = lapack.dpotri(factor, lower=1)[0]
        self.Q = np.ascontiguousarray(lower + np.tril(lower, -1).T)

    def density(
        self, u: np.ndarray, L: np.ndarray, X: np.ndarray, information: float, precision: float
    ) -> float:
        H = self.H.copy()
        H[self.anchor] = u[-1]
        white = solve_triangular(L, H - X @ u[:-3], lower=True, check_finite=False)
        prior = (len(H) * u[-3] + white @ white * math.exp(-u[-3])) / 2 + np.log(np.diagonal(L)).sum()
        return u[-1] * (information - u[-1] * precision / 2) - prior - u[:-1] @ u[:-1] / 200

    def literal_sweep(
        self,
        rng: np.random.Generator,
        _: np.ndarray,
        sigma2: float,
        mu: np.ndarray,
        information: np.ndarray,
        precision: float,
        H: np.ndarray,
        skip: int,
    ) -> None:
        for i in np.delete(np.arange(len(H)), skip):
            rest = np.arange(len(H)) != i
            slopes = self.omega[i, rest] @ np.linalg.inv(self.omega[rest][:, rest])
            m, D = mu[i] + slopes @ (H - mu)[rest], sigma2 * (1 - slopes @ self.omega[i, rest])
            V = precision + 1 / D
            H[i] = rng.normal((information[i] + m / D) / V, 1 / math.sqrt(V))
