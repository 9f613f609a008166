"""A PyMC model, compiled by Numba and sampled by nutpie. Its metrics are "diag" and "low_rank"."""

from functools import partial
from pathlib import Path

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad as constant

from peers.density import Array, log_density
from peers.draw_back import draw_back
from peers.problem import Problem, starting_points
from peers.run import Run, Tuning, cpu_seconds


def sample(folder: Path, tuning: Tuning) -> Run:
    problem = Problem.load(folder)
    start = starting_points(problem, tuning)[0]
    with pm.Model() as model:
        point = {name: pm.Flat(name, shape=value.shape, initval=value) for name, value in start.items()}
        pm.Potential("density", log_density(problem, tuning.form, point, pt, partial(_gaussian, problem.N)))
    scalars = {variable for variable in point.values() if variable.ndim == 0}
    run_chains = partial(
        nutpie.sample,
        nutpie.compile_pymc_model(model, jitter_rvs=scalars),
        tune=tuning.warmup,
        chains=tuning.chains,
        cores=1,
        seed=tuning.seed,
        target_accept=tuning.accept,
        maxdepth=tuning.depth,
        adaptation=tuning.metric,
        progress_bar=False,
    )
    run_chains(draws=1, tune=10, chains=1, maxdepth=1)  # lazy imports and compilation belong to the set-up
    compiled = cpu_seconds()
    run_chains(draws=1)  # the same seed gives the same warm-up, so this times it; it is charged once
    warmup = cpu_seconds() - compiled
    trace = run_chains(draws=tuning.draws)
    draws = draw_back(problem, tuning, {name: trace.posterior[name].values for name in point})
    sampling = cpu_seconds() - compiled - 2 * warmup
    return Run(draws, compiled, warmup, sampling, int(trace.sample_stats.diverging.sum()))


def _gaussian(size: int, K: Array, y: Array) -> tuple[Array, Array]:
    """The closed-form gradient is attached as terms of value zero."""
    L = pt.linalg.cholesky(constant(K), on_error="nan")
    root = pt.linalg.solve_triangular(L, np.eye(size), lower=True, check_finite=False)
    alpha, dK = constant(root.T @ (root @ y)), K - constant(K)
    log_det = constant(2 * pt.log(pt.diag(L)).sum()) + (constant(root.T @ root) * dK).sum()
    return log_det, 2 * alpha @ y - constant(alpha @ y) - (pt.outer(alpha, alpha) * dK).sum()
