"""Simulation-based calibration (Talts et al. 2018), ranking the likelihoods too (Modrák et al. 2023).

With the truth drawn from the priors, its rank among a right sampler's draws is uniform. The cut is no joint
posterior, so each module is tested alone: the outcome model with the propensity score held at its true value,
and then the propensity score against the treatment. The default model's other two are in modules.py.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import frame
from modules import CONTROLS, MODULES, Module
from scipy.special import chdtrc

import lacsh
from lacsh._kernels.correlation import correlation
from lacsh._kernels.treatment import Regressors
from lacsh.model.problem import Problem
from lacsh.options import Settings
from lacsh.sampling.sampler import Sampler
from lacsh.validation.replications import Outcome, Runner

UNITS, METRICS, DRAWS, BINS = 16, 3, 99, 10
WARMUP, THIN = 10, 30  # for the default model: the draws dropped, and the sweeps for each
FALSE_ALARMS = 0.001  # the chance that a right sampler fails a row
PRIORS = lacsh.Priors(
    nu=METRICS + 5,
    Psi=2.0,
    a_variance=1,
    beta_variance=1,
    gamma_variance=0.5,
    log_sigma2_H_variance=0.5,
    log_phi_mean=1,
    log_phi_variance=1,
    sigma2_T_shape=5,
    sigma2_T_scale=2,
)


@dataclass(frozen=True)
class Case:
    model: lacsh.Model
    settings: Settings
    missing: float = 0.0
    anchor: lacsh.Anchor | None = None
    assumed: lacsh.Priors = PRIORS


COLLAPSED, GIBBS = Settings(chains=1, warmup=200, thin=8), Settings("gibbs", 1, warmup=600, thin=30, sweeps=1)
QUADRATIC, MATERN = lacsh.Model.named("quadratic"), lacsh.Model.named("linear", "matern32")
CASES = {
    "collapsed": Case(QUADRATIC, COLLAPSED),
    "collapsed, Matern, missing cells": Case(MATERN, COLLAPSED, missing=0.15),
    "collapsed, no treatment, no space": Case(lacsh.Model((), "none"), COLLAPSED),
    "gibbs": Case(QUADRATIC, GIBBS),
    "gibbs, Matern, missing cells": Case(MATERN, GIBBS, missing=0.15),
    "gibbs, no repairs, hard anchor": Case(
        lacsh.Model(("T", "R")),
        replace(GIBBS, repairs=False, warmup=3000, thin=100),
        anchor=lacsh.Anchor(0, kind="hard", value=-2.0),
    ),
    "control: wrong priors": Case(QUADRATIC, COLLAPSED, assumed=replace(PRIORS, Psi=3.0, sigma2_T_scale=3)),
}


def replicate(case: Case, seed: int) -> Outcome:
    """The truth's rank, from 0 to DRAWS, for every quantity."""
    drawn = lacsh.simulate(
        UNITS, METRICS, 1, model=case.model, priors=PRIORS, anchor=case.anchor, missing=case.missing,
        standardize=False, seed=seed,
    )  # fmt: skip
    # With directions and no anchor, the warm-up picks one and refuses nothing, so no data set is lost.
    data = drawn.data if case.anchor else drawn.data.replace(lower_is_better=[])
    problem = Problem.build(
        data, case.anchor, case.model, case.assumed, replace(case.settings, seed=seed + 1), joint=True
    )
    truth = drawn.truth | {"missing": drawn.truth["Y"][data.metrics.isna().to_numpy()]}
    treated = bool(problem.design.propensity_terms)
    rows = np.empty((2, 1, DRAWS, problem.layout.width))
    with Sampler(problem, 1) as sampler:
        for chain in sampler.method.chains if treated else ():
            chain.draws_propensity, chain.propensity.state = (
                False,
                np.append(truth["gamma"], truth["sigma2_T"]),
            )
        for _ in sampler.warm_up():
            pass
        sampler.advance(rows[0])
        if treated:
            sampler.method.chains[0].draws_propensity = True
            sampler.workers.advance(sampler.method.chains, rows[1], 3)

    def with_truth_first(names: Iterable[str], block: np.ndarray) -> dict[str, np.ndarray]:
        present = [name for name in names if name in problem.layout.parameters]
        return {
            name: np.concatenate([[truth[name]], problem.layout.take(name, block[0])]) for name in present
        }

    outcome = with_truth_first(("H", "a", "Sigma_Y", "beta", "sigma2_H", "phi", "missing"), rows[0])
    modules = {"outcome": _outcome(problem, truth, outcome)}
    if treated:
        modules["propensity"] = _propensity(problem, **with_truth_first(("gamma", "sigma2_T"), rows[1]))
    return {
        f"{module}: {name}": int((values[1:] < values[0]).sum())
        for module, quantities in modules.items()
        for name, values in quantities.items()
    }


def _outcome(problem: Problem, truth: dict[str, Any], x: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    # Mirroring the truth and the draws alike makes unit 0 a sign anchor. A hard anchor is below zero already.
    H, a, beta = (x[name] * -np.sign(x["H"][:, :1]) for name in ("H", "a", "beta"))
    Y = np.tile(problem.data.metrics.to_numpy(), (len(H), 1, 1))
    found = {name: x[name] for name in ("sigma2_H", "phi") if name in x}
    if "missing" in x:
        Y[:, np.isnan(Y[0])] = x["missing"]
        found["missing cell"] = x["missing"][:, 0]
    omega = np.eye(UNITS)
    if "phi" in x:
        distances = problem.field.distances()
        omega = np.array([correlation(problem.model.correlation, distances, phi) for phi in x["phi"]])
    mu = beta @ Regressors(problem.design).matrix(truth["gamma"], truth["sigma2_T"]).T
    spread = H.std(axis=1, ddof=1)
    found |= {f"a[{j}]": a[:, j] for j in range(METRICS)} | {f"beta[{k}]": b for k, b in enumerate(beta.T)}
    return found | {
        "H[1]": H[:, 1],
        "score[2]": (H[:, 2] - H.mean(axis=1)) / spread,
        "loading[0]": a[:, 0] * spread,
        "Sigma_Y[0, 0]": x["Sigma_Y"][:, 0, 0],
        "Sigma_Y[1, 2]": x["Sigma_Y"][:, 1, 2],
        "log p(Y | H)": _log_normal(Y - H[:, :, None] * a[:, None], x["Sigma_Y"]),
        "log p(H)": _log_normal((H - mu)[:, None], x["sigma2_H"][:, None, None] * omega),
    }


def _propensity(problem: Problem, gamma: np.ndarray, sigma2_T: np.ndarray) -> dict[str, np.ndarray]:
    residuals = problem.design.treatment.T - gamma @ problem.design.treatment.Z
    likelihood = _log_normal(residuals[:, :, None], sigma2_T[:, None, None])
    return {f"gamma[{k}]": g for k, g in enumerate(gamma.T)} | {"sigma2_T": sigma2_T, "log p(T)": likelihood}


def _log_normal(rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """For each draw, the log density of independent centred rows, up to a constant."""
    squares = np.einsum("dnp,dpn->d", rows, np.linalg.solve(covariance, rows.transpose(0, 2, 1)))
    return -(squares + rows.shape[1] * np.linalg.slogdet(covariance)[1]) / 2


def replicate_module(module: Module, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    truth = module.with_data(module.truth(rng), rng)
    draws = module.sample(truth, module.truth(rng), rng, WARMUP + DRAWS, THIN)[WARMUP:]
    table = pd.DataFrame(map(module.quantities, [truth, *draws]))
    ranks = (table.iloc[1:] < table.iloc[0]).sum()
    return {f"default: {name}": int(rank) for name, rank in ranks.items()}


REPLICATES = {name: partial(replicate_module, module) for name, module in (MODULES | CONTROLS).items()} | {
    name: partial(replicate, case) for name, case in CASES.items()
}


def uniformity(ranks: pd.Series) -> float:
    """The p-value of a chi-square test on equal bins."""
    counts = np.bincount(ranks.dropna().astype(int) * BINS // (DRAWS + 1), minlength=BINS)
    return float(chdtrc(BINS - 1, ((counts - counts.mean()) ** 2).sum() / counts.mean()))


def measure(runner: Runner, replications: int = 1000, only: Iterable[str] = REPLICATES) -> pd.DataFrame:
    rows = {}
    for name in only:
        tasks = {f"{name} {k}": REPLICATES[name] for k in range(replications)}
        ranks = frame(runner.run(name, tasks).values())
        for module, p in ranks.apply(uniformity).groupby(lambda column: column.partition(": ")[0]):
            rows[name, module] = {
                "quantities": len(p),
                "smallest_p": p.min(),
                "quantity": p.idxmin().partition(": ")[2],
                "passed": p.min() > FALSE_ALARMS / len(p),
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["case", "module"])
