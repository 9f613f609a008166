"""The log densities of expert.stan and collapsed.stan, which explain them, for JAX and PyTensor alike.

`xp` is the array module. `gaussian(K, y)` returns log det K and y' K^-1 y. Each library supplies it with its
closed-form gradient, which is cheaper than differentiating through the Cholesky factor.
"""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from peers.problem import PRIOR_VARIANCE, Problem

Array = Any  # of NumPy, JAX or PyTensor
Point = Mapping[str, Array]
Gaussian = Callable[[Array, Array], tuple[Array, Array]]


def log_density(problem: Problem, form: str, point: Point, xp: ModuleType, gaussian: Gaussian) -> Array:
    log_c = point["log_c"]
    log_phi, log_sill = range_and_sill(problem, point, xp)
    covariance = xp.exp(log_sill - xp.exp(-log_phi) * problem.D) + xp.exp(2 * log_c) * problem.XX  # of c H
    prior = -((log_sill - 2 * log_c) ** 2 + log_phi**2) / (2 * PRIOR_VARIANCE)
    jacobian = problem.P * log_c + xp.log1p(8 / (1 + xp.exp(3 - 2 * point["x_phi"])))
    rest = {"expert": _expert, "collapsed": _collapsed}[form]
    return prior + jacobian + rest(problem, point, covariance, xp, gaussian)


def range_and_sill(problem: Problem, point: Point, xp: ModuleType) -> tuple[Array, Array]:
    """log phi, by a warp that shortens its right tail, and log c^2 sigma2_H, from the variogram at `lag`."""
    log_phi = np.log(problem.lag) + 0.5 + point["x_phi"] + 4 * xp.log1p(xp.exp(2 * point["x_phi"] - 3))
    return log_phi, point["log_kappa"] - xp.log(-xp.expm1(-problem.lag * xp.exp(-log_phi)))


def direction(point: Point, xp: ModuleType) -> Array:
    """(1, z): the direction of a in whitened coordinates."""
    return xp.concatenate([np.ones(1), point["z"]])


def precision_factor(P: int, point: Point, xp: ModuleType) -> Array:
    """W = U diag(d), with U unit lower triangular: W W' is the precision of the whitened metrics."""
    index = np.eye(P, dtype=int)
    index[np.triu_indices(P, 1)[::-1]] = 2 + np.arange(P * (P - 1) // 2)
    return xp.concatenate([np.array([0.0, 1.0]), point["lower_U"]])[index] * xp.exp(point["log_d"])


def _expert(problem: Problem, point: Point, covariance: Array, xp: ModuleType, gaussian: Gaussian) -> Array:
    N, P, M = problem.N, problem.P, problem.M
    v, W = direction(point, xp), precision_factor(P, point, xp)
    a, g = xp.exp(point["log_c"]) * xp.dot(M, v), xp.dot(v, W)
    t = xp.dot(g, g)
    u = xp.dot(np.linalg.solve(M, problem.Y.T).T, xp.dot(W, g) / t)  # c H, plus noise of precision t
    log_det, quadratic = gaussian(covariance + np.eye(N) / t, u)
    wishart = xp.dot(N + 1 + 2.0 * np.arange(P, 0, -1), point["log_d"]) - N / 2 * xp.sum(W * W)
    composite = (t * xp.dot(u, u) - N * xp.log(t) - log_det - quadratic) / 2
    return wishart + composite - xp.dot(a, a) / (2 * PRIOR_VARIANCE)


def _collapsed(
    problem: Problem, point: Point, covariance: Array, xp: ModuleType, gaussian: Gaussian
) -> Array:
    N, P, nu = problem.N, problem.P, problem.P + 2
    v, s2 = direction(point, xp), xp.exp(point["log_s2"])
    Mv = xp.dot(problem.M, v)
    length2 = xp.dot(Mv, Mv)
    log_det, q = gaussian(covariance + s2 * problem.G, xp.dot(problem.Y, Mv) / xp.sqrt(length2))
    loadings = P * xp.log(length2) + xp.exp(2 * point["log_c"]) / PRIOR_VARIANCE
    variance = nu * point["log_s2"] + 1 / s2
    across = (N + nu - 1) * xp.log(xp.dot(v, v) / length2)
    along = log_det + xp.log1p(-s2 * q) + q / (1 - s2 * q)
    return -(loadings + variance + across + along) / 2
