"""Draw what NUTS integrated out, in NumPy: the counterpart of the Stan programs' generated quantities."""

from functools import partial

import numpy as np
from scipy import linalg

from peers.density import Point, direction, precision_factor, range_and_sill
from peers.problem import PRIOR_VARIANCE, Problem
from peers.run import QUANTITIES, Draws, Tuning

_cholesky = partial(linalg.cholesky, lower=True, check_finite=False)
_solve_lower = partial(linalg.solve_triangular, lower=True, check_finite=False)


def draw_back(problem: Problem, tuning: Tuning, points: Draws) -> Draws:
    """One draw of QUANTITIES for each of the sampler's points."""
    rng, shape = np.random.default_rng(tuning.seed), points["x_phi"].shape
    draw = {"expert": _expert, "collapsed": _collapsed}[tuning.form]
    rows = [draw(problem, {name: x[index] for name, x in points.items()}, rng) for index in np.ndindex(shape)]
    columns = {name: np.array([row[name] for row in rows]) for name in QUANTITIES}
    return problem.anchored({name: x.reshape(shape + x.shape[1:]) for name, x in columns.items()})


def _expert(problem: Problem, point: Point, rng: np.random.Generator) -> dict:
    a = np.exp(point["log_c"]) * problem.M @ direction(point, np)
    root = _solve_lower(precision_factor(problem.P, point, np), problem.M.T)
    Sigma_Y = root.T @ root
    weights = np.linalg.solve(Sigma_Y, a)
    variance = 1 / (weights @ a)
    noisy = variance * problem.Y @ weights + np.sqrt(variance) * rng.standard_normal(problem.N)
    return {"a": a, "Sigma_Y": Sigma_Y} | _latent(problem, point, noisy, variance * np.eye(problem.N), rng)


def _collapsed(problem: Problem, point: Point, rng: np.random.Generator) -> dict:
    N, P, Y = problem.N, problem.P, problem.Y
    e = problem.M @ direction(point, np)
    e /= np.linalg.norm(e)
    c, y, across = np.exp(point["log_c"]), Y @ e, rng.standard_normal(P)
    scale = np.exp(point["log_s2"] / 2) / c
    noisy = y / c + scale * (rng.standard_normal(N) + Y @ across - y * (e @ across))
    latent = _latent(problem, point, noisy, scale**2 * (problem.G - np.outer(y, y)), rng)
    # Sigma_Y is inverse-Wishart(N + P + 2, I + E'E), by Bartlett's decomposition.
    E = Y - np.outer(latent["H"], c * e)
    bartlett = np.tril(rng.standard_normal((P, P)))
    np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(N + P + 2 - np.arange(P))))
    root = _solve_lower(bartlett, _cholesky(np.eye(P) + E.T @ E).T)
    return {"a": c * e, "Sigma_Y": root.T @ root} | latent


def _latent(
    problem: Problem, point: Point, noisy: np.ndarray, noise: np.ndarray, rng: np.random.Generator
) -> dict:
    """H and beta by Matheron's rule: a prior draw, corrected by its residual.

    The data observe H with an error of covariance `noise`; `noisy` is that observation plus a fresh error.
    """
    X = problem.X
    log_phi, log_sill = range_and_sill(problem, point, np)
    log_sigma2_H = log_sill - 2 * point["log_c"]
    covariance = np.exp(log_sigma2_H - problem.D * np.exp(-log_phi))
    beta = np.sqrt(PRIOR_VARIANCE) * rng.standard_normal(X.shape[1])
    H = X @ beta + _cholesky(covariance.T) @ rng.standard_normal(problem.N)  # .T: LAPACK's order, no copy
    covariance += problem.XX
    factor = linalg.cho_factor((covariance + noise).T, lower=True, overwrite_a=True, check_finite=False)
    alpha = linalg.cho_solve(factor, noisy - H, check_finite=False)
    return {
        "H": H + covariance @ alpha,
        "beta": beta + PRIOR_VARIANCE * alpha @ X,
        "sigma2_H": np.exp(log_sigma2_H),
        "phi": np.exp(log_phi),
    }
