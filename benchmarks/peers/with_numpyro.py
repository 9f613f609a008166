"""NumPyro's NUTS, in double precision. Its metrics are "diag", "dense" and "laplace" (see `_laplace`)."""

import math
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import solve_triangular
from numpyro.infer.hmc import HMCState, hmc
from scipy.linalg import lapack

from peers.density import Array, Point, log_density
from peers.draw_back import draw_back
from peers.problem import Problem, starting_points
from peers.run import Run, Tuning, cpu_seconds

jax.config.update("jax_enable_x64", True)

LAPACK_FROM = 200  # units from which dpotri, with a third of the arithmetic, repays a call back into Python


def sample(folder: Path, tuning: Tuning) -> Run:
    problem = Problem.load(folder)

    def potential(point: Point) -> Array:
        return -log_density(problem, tuning.form, point, jnp, gaussian)

    kept, compiled, warm, divergences = nuts(potential, starting_points(problem, tuning), tuning)
    draws = draw_back(problem, tuning, kept)
    return Run(draws, compiled, warm - compiled, cpu_seconds() - warm, divergences)


def nuts(potential: Callable, points: list[Point], tuning: Tuning) -> tuple[Point, float, float, int]:
    """The draws, the CPU seconds by the end of compiling and of warm-up, and the number of divergences."""
    options = {"dense_mass": tuning.metric != "diag", "target_accept_prob": tuning.accept}
    if tuning.metric == "laplace":
        points, covariance = _laplace(potential, points[0], tuning)
        options |= {"inverse_mass_matrix": covariance, "adapt_mass_matrix": False, "step_size": 0.5}

    # The kernel that numpyro.infer.NUTS wraps, so that one compilation serves every chain and both phases.
    initial_state, transition = hmc(potential, algo="NUTS")
    states = [
        initial_state(point, tuning.warmup, max_tree_depth=tuning.depth, rng_key=key, **options)
        for point, key in zip(
            points, jax.random.split(jax.random.PRNGKey(tuning.seed), tuning.chains), strict=True
        )
    ]
    block = math.gcd(tuning.warmup, tuning.draws)

    def step(state: HMCState, _: None) -> tuple[HMCState, tuple]:
        state = transition(state)
        return state, (state.z, state.diverging)

    advance = jax.jit(lambda state: jax.lax.scan(step, state, length=block)).lower(states[0]).compile()

    def run_chains(iterations: int) -> tuple:
        blocks = []
        for _ in range(iterations // block):
            states[:], outputs = zip(*map(advance, states), strict=True)
            blocks.append(jax.tree.map(lambda *chains: np.stack(chains), *outputs))
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *blocks)

    compiled = cpu_seconds()
    run_chains(tuning.warmup)
    warm = cpu_seconds()
    kept, diverging = run_chains(tuning.draws)
    return kept, compiled, warm, int(diverging.sum())


def _laplace(potential: Callable, start: Point, tuning: Tuning) -> tuple[list[Point], np.ndarray]:
    """Starting points and a metric from the normal approximation at the mode.

    With many units the posterior is nearly normal, and this replaces almost all of the warm-up.
    """
    from scipy.optimize import approx_fprime, minimize

    flat, unravel = ravel_pytree(start)
    value_and_gradient = jax.jit(jax.value_and_grad(lambda x: potential(unravel(x))))
    mode = minimize(value_and_gradient, flat, jac=True, method="BFGS", options={"gtol": 0.1}).x
    hessian = approx_fprime(mode, lambda x: np.asarray(value_and_gradient(x)[1]), 1e-5)
    covariance = np.linalg.inv((hessian + hessian.T) / 2)
    rng = np.random.default_rng(tuning.seed)
    points = rng.multivariate_normal(mode, covariance, tuning.chains, check_valid="raise")
    return [unravel(point) for point in points], covariance


@jax.custom_jvp
def gaussian(K: Array, y: Array) -> tuple[Array, Array]:
    L = jnp.linalg.cholesky(K)
    return 2 * jnp.log(jnp.diag(L)).sum(), (solve_triangular(L, y, lower=True) ** 2).sum()


@gaussian.defjvp
def gaussian_jvp(primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    (K, y), (dK, dy) = primals, tangents
    if len(y) < LAPACK_FROM:
        L = jax.lax.linalg.cholesky(K, symmetrize_input=False)
        root = solve_triangular(L, np.eye(len(y)), lower=True)
        diagonal, alpha, gradient = jnp.diag(L), root @ y @ root, root.T @ root
    else:
        diagonal, upper = jax.pure_callback(_factor_and_invert, (y, K), K)
        alpha = upper @ y + y @ upper - jnp.diag(upper) * y
        gradient = (2 - np.eye(len(y))) * upper  # as good as K^-1, because dK is symmetric
    values = 2 * jnp.log(diagonal).sum(), alpha @ y
    return values, ((gradient * dK).sum(), 2 * alpha @ dy - (jnp.outer(alpha, alpha) * dK).sum())


def _factor_and_invert(K: Array) -> tuple[np.ndarray, np.ndarray]:
    """The diagonal of K's Cholesky factor (NaN if there is none), and the upper triangle of K^-1."""
    L, failed = lapack.dpotrf(np.asarray(K).T, lower=True)
    diagonal = np.diag(L) * (np.nan if failed else 1)
    return diagonal, lapack.dpotri(L, lower=True, overwrite_c=True)[0].T
