"""The cut posterior by brute force, beside the few sweeps per propensity draw that a fit makes.

The nested run draws each propensity score with NumPy, holds it for many sweeps, and keeps the last of them.
Under the default model it holds a draw of the index as well.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from harness import frame, paper_data

import lacsh
from lacsh.model.problem import Problem
from lacsh.options import Settings
from lacsh.sampling.draws import Draws
from lacsh.sampling.sampler import Sampler
from lacsh.summaries import agreement
from lacsh.summaries.sample import MOST_DRAWS, Sample
from lacsh.validation.replications import Outcome, Runner

CHAINS, NESTED_SWEEPS = 4, 50
RIVALS = ("as fitted", "one sweep", "control: fixed score")


def data_set(name: str) -> tuple[lacsh.Data, str | None]:
    if name == "example":
        return lacsh.datasets.world_health(complete=True), "CAF"
    if name == "simulated":  # few units, many covariates and a large effect of R, where the cut matters most
        drawn = lacsh.simulate(40, 4, 6, parameters={"beta": (0, 0.5, 0, 4, 0, 1)})
        return drawn.data.replace(lower_is_better=[]), None
    return paper_data()[name], "BDI"


def propensity_draws(problem: Problem, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """(gamma, sigma2_T) given T and Z, thinned until they are as good as independent."""
    Z, T, priors, sigma2 = problem.design.treatment.Z.T, problem.design.treatment.T, problem.priors, 1.0
    while True:
        for _ in range(3):
            precision = Z.T @ Z / sigma2 + np.eye(Z.shape[1]) / priors.gamma_variance
            noise = np.linalg.cholesky(precision) @ rng.standard_normal(Z.shape[1])
            gamma = np.linalg.solve(precision, Z.T @ T / sigma2 + noise)
            scale = priors.sigma2_T_scale + ((T - Z @ gamma) ** 2).sum() / 2
            sigma2 = scale / rng.gamma(priors.sigma2_T_shape + len(T) / 2)
        yield np.append(gamma, sigma2)


def replicate(name: str, model: str, method: str, draws: int, seed: int) -> Outcome:
    data, anchor = data_set(name)
    sweeps = {"nested": NESTED_SWEEPS, "one sweep": 1}.get(method)
    settings = Settings(chains=CHAINS, seed=seed, sweeps=sweeps)
    problem = Problem.build(data, anchor, settings=settings, joint=model == "joint")
    rows = np.empty((CHAINS, draws, problem.layout.width))
    scores = propensity_draws(problem, np.random.default_rng(seed))
    with Sampler(problem, 1) as sampler:
        for _ in sampler.warm_up():
            pass
        typical = np.mean([next(scores) for _ in range(200)], axis=0)
        for chain, own in zip(sampler.method.chains, rows, strict=True):
            chain.draws_propensity = method not in ("nested", "control: fixed score")
            chain.propensity.state = typical
            if method != "nested":
                chain.advance(own)
                continue
            if model == "default":  # so that each draw of the index is as good as independent, too
                chain.index.sweeps = 10
            for t in range(draws):
                chain.propensity.state = next(scores)
                chain.advance(own[t : t + 1])
    sample = Sample(problem, Draws(problem.layout, CHAINS, [rows]), sampler.tuning, MOST_DRAWS)
    return {
        "sweeps": sampler.tuning["sweeps"],
        "moments": agreement.identified_moments(sample).to_dict("split"),
    }


def measure(runner: Runner, replications: int = 40_000, only: Iterable[str] | None = None) -> pd.DataFrame:
    """`replications` is the number of propensity draws in each run."""
    rows = {}
    for name, model in product(only or ("simulated", "example", *paper_data()), ("default", "joint")):
        tasks = {
            f"{name} {model} {method} {replications}": partial(
                replicate, name, model, method, replications // CHAINS
            )
            for method in ("nested", *RIVALS)
        }
        found = frame(runner.run(f"{name}, {model}", tasks).values())
        nested, *others = (pd.DataFrame(**moments) for moments in found["moments"])
        for method, sweeps, other in zip(RIVALS, found["sweeps"][1:], others, strict=True):
            gaps = agreement.differences(nested, other)
            rows[name, model, method] = {"sweeps": sweeps} | agreement.largest(gaps)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["data", "model", "method"])
