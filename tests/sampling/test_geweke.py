"""Geweke's test: alternating the sampler with fresh data must leave the joint distribution as it is.

Every replication starts from its own exact draw, so the differences between its start and its end are
independent with mean zero, and the false-alarm rate needs no estimate of autocorrelation. The cut is no joint
posterior, so the propensity model is tested by itself, and the rest with it held fixed.
"""

import os
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest
from montecarlo import z_limit
from scipy import stats

import lacsh
from lacsh._kernels.lattice import Lattice
from lacsh._kernels.treatment import Propensity, Regressors
from lacsh.model.problem import Problem
from lacsh.model.simulate import draw_health, draw_metrics, draw_parameters
from lacsh.options import Settings
from lacsh.sampling.proposals import Proposals
from lacsh.sampling.sampler import Sampler

REPLICATIONS = int(os.environ.get("GEWEKE_REPLICATIONS", 900))
CYCLES, ITERATIONS = 3, 6
UNITS = 11
PRIORS = lacsh.Priors(
    nu=9,
    a_variance=1.5,
    beta_variance=0.6,
    gamma_variance=0.5,
    log_sigma2_H_mean=-0.3,
    log_sigma2_H_variance=0.5,
    log_phi_mean=1.2,
    log_phi_variance=0.8,
    sigma2_T_shape=4,
    sigma2_T_scale=1.5,
)


@dataclass(frozen=True)
class Case:
    sampler: str
    model: lacsh.Model
    anchor: lacsh.Anchor = field(default_factory=lambda: lacsh.Anchor(2))
    places: str = "globe"
    missing: bool = False
    repairs: bool = True
    jumps: bool = False
    priors: lacsh.Priors = PRIORS


named = lacsh.Model.named
HIGH = lacsh.Anchor(4, "high")
CASES = {
    "collapsed quadratic": Case("collapsed", named("quadratic")),
    "collapsed linear matern32 missing high": Case(
        "collapsed", named("linear", "matern32"), HIGH, missing=True
    ),
    "collapsed base lhfi missing": Case("collapsed", named("base_lhfi"), missing=True),
    "collapsed index matern52 plane jumps": Case(
        "collapsed", named("index", "matern52"), places="plane", jumps=True
    ),
    "collapsed subset distances plateaus": Case(
        "collapsed", lacsh.Model(("T", "R")), places="distances", priors=replace(PRIORS, log_phi_variance=25)
    ),
    "gibbs paper quadratic": Case("gibbs", named("quadratic"), repairs=False),
    "gibbs linear matern32 missing high": Case("gibbs", named("linear", "matern32"), HIGH, missing=True),
    "gibbs spatial lhfi truncated": Case("gibbs", named("spatial_lhfi"), lacsh.Anchor(2, kind="truncated")),
    "gibbs paper truncated high distances": Case(
        "gibbs", lacsh.Model(("T", "R")), lacsh.Anchor(4, "high", "truncated"), "distances", repairs=False
    ),
    "gibbs index matern52 plane soft": Case(
        "gibbs", named("index", "matern52"), lacsh.Anchor(0, kind="soft", value=-1, variance=0.4), "plane"
    ),
    "gibbs base lhfi hard missing": Case(
        "gibbs", named("base_lhfi"), lacsh.Anchor(8, kind="hard", value=1.5), missing=True
    ),
    "gibbs paper soft": Case(
        "gibbs", named("linear"), lacsh.Anchor(3, kind="soft", value=-1, variance=0.4), repairs=False
    ),
}
MOST_STATISTICS = 50
LIMIT = z_limit(MOST_STATISTICS, df=REPLICATIONS - 1)


def largest_z(starts, ends):
    """The largest paired t statistic, on ranks so that heavy tails do not matter."""
    assert np.shape(starts)[1] <= MOST_STATISTICS
    first, last = np.split(stats.rankdata(np.concatenate([starts, ends]), axis=0), 2)
    change = last - first
    moved = change.std(axis=0) > 0
    assert moved.mean() > 0.9  # a sampler that stands still would pass
    return np.abs(stats.ttest_1samp(change[:, moved], 0).statistic).max()


def make_problem(case):
    size = 6 if case.missing else 3  # so that one unit may miss two
    data = lacsh.simulate(
        UNITS, size, 1, model=replace(case.model, correlation="none"), standardize=False
    ).data
    if case.missing:
        metrics = data.metrics.copy()
        metrics.iloc[[1, 2, 6], 0] = metrics.iloc[[1, 7], 2] = np.nan
        data = data.replace(metrics=metrics)
    if case.places == "plane":
        xy = np.random.default_rng(0).uniform(0, 15000, (UNITS, 2))
        data = data.replace(coordinates=pd.DataFrame(xy, columns=["x", "y"]))
    elif case.places == "distances":
        data = data.replace(coordinates=None, distances=pd.DataFrame(1000 * data.distance_matrix()))
    settings = Settings(case.sampler, chains=1, warmup=600, repairs=case.repairs)
    priors = replace(case.priors, Psi=np.diag(np.linspace(1, 3, size)) + 1)
    return Problem.build(data, case.anchor, case.model, priors, settings)


def tuned_method(problem, case):
    """One chain whose proposals were tuned on unrelated data, then frozen."""
    with Sampler(problem, 1) as sampler:
        for _ in sampler.method.tune(sampler.workers):
            pass
    method, rng = sampler.method, np.random.default_rng(0)
    if case.jumps:
        whitened = (np.eye(3) + 0.2)[:, None] + 0.05 * rng.standard_normal((3, 200, 3))
        a = whitened @ np.linalg.inv(method.whitening).T
        coordinates = (
            rng.normal([-4.5, -0.5, 1.2], [0.6, 1.3, 1], (3, 200, 3)) + 0.3 * np.arange(3)[:, None, None]
        )
        coordinates[..., 1] += 20 * (whitened - whitened.mean(axis=1, keepdims=True))[..., 1]  # to be sheared
        method.use(Proposals.fit(coordinates, a, method.whitening))
        assert len(method.proposals.swaps) == 3 and np.abs(method.proposals.shears).max() > 0.01
    chain = method.chains[0]
    chain.walk.learning = chain.draws_propensity = False
    chain.sweeps, chain.anchor = 8 if case.jumps else 2, case.anchor.unit
    chain.reflect_to = case.anchor.sign if case.anchor.kind == "sign" else 0
    return method


def statistics(state, X, distances, case):
    H, a, beta, Sigma, Y = (state[name] for name in ("H", "a", "beta", "Sigma_Y", "Y"))
    errors, residual = Y - np.outer(H, a), (H - X @ beta) / np.sqrt(state["sigma2_H"])
    whitened = np.linalg.solve(Sigma, errors.T)
    logs = np.log([state["sigma2_H"], state["phi"] if distances is not None else state["sigma2_H"]])
    own = [H[case.anchor.unit], H[5], *a, *beta[:2], beta[-1], *logs, *errors[[1, 7], [0, 2]], Sigma[0, 1]]
    pairs = [
        residual[0] * residual[1],
        residual @ residual,
        residual.var(),
        a @ a * (H @ H),
        a @ whitened @ H,
    ]
    spread = [np.log(np.linalg.det(Sigma)), a @ np.linalg.solve(Sigma, a), np.sum(whitened * errors.T)]
    centred = np.subtract(logs, [PRIORS.log_sigma2_H_mean, PRIORS.log_phi_mean])
    return [*own, *np.square(own), *pairs, *spread, *np.square(centred), *np.diag(Sigma)]


def run_geweke(case, sampler_priors=None, after_each=lambda state, rng: state, replications=REPLICATIONS):
    problem = make_problem(case)
    method = tuned_method(make_problem(replace(case, priors=sampler_priors or case.priors)), case)
    chain, layout, rng = method.chains[0], problem.layout, np.random.default_rng(1)
    propensity = np.array([0.2, *np.full(problem.data.Z.shape[1] - 1, 0.5), 0.3])
    X = Regressors(problem.design).matrix(propensity[:-1], propensity[-1])
    if chain.propensity is not None:
        chain.propensity.state = propensity
    distances, gaps = problem.field.distances(), np.isnan(method.metrics)
    rows, starts, ends = np.empty((1, layout.width)), [], []
    for _ in range(replications):
        state = draw_parameters(rng, problem.priors, gaps.shape[1], X.shape[1], 1)
        state = draw_health(rng, state, X @ state["beta"], problem.field, case.anchor, case.anchor.unit)
        for cycle in range(CYCLES):
            state["Y"] = draw_metrics(rng, state)
            if cycle == 0:
                starts.append(statistics(state, X, distances, case))
            tau2 = 1 / (state["a"] @ np.linalg.solve(state["Sigma_Y"], state["a"]))
            full = state | {"tau2": tau2, "log_phi": np.log(state["phi"]) if distances is not None else 0}
            if case.anchor.kind == "sign" and rng.random() < 0.5:  # the chain itself runs on both sides
                full |= {name: -full[name] for name in ("H", "a", "beta")}
            if case.sampler == "gibbs":
                chain.restore(full)
            else:
                columns = np.vstack([problem.design.fixed, np.where(gaps, 0, state["Y"]).T])
                lattice = Lattice(
                    problem.model.correlation, distances, columns, np.flatnonzero(gaps.any(axis=1))
                )
                lattice.set_nodes(lattice.grid(0.5))
                chain.restore(full, lattice)
            chain.advance(rows, ITERATIONS)
            state |= {name: layout.take(name, rows[0].copy()) for name in layout.parameters}
            state["Y"][gaps] = state.get("missing", [])
            state = after_each(state, rng)
        ends.append(statistics(state, X, distances, case))
    if case.jumps:
        assert chain.jumps > replications
    return largest_z(starts, ends)


@pytest.mark.parametrize("name", CASES)
def test_the_joint_distribution_is_kept(name):
    assert run_geweke(CASES[name]) < LIMIT


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("collapsed quadratic", {"nu": PRIORS.nu + 2}),  # Sigma_Y's degrees of freedom miscounted
        (
            "gibbs linear matern32 missing high",
            {"a_variance": 1 / PRIORS.a_variance},
        ),  # the misprint of step 2
    ],
)
def test_a_step_with_a_wrong_constant_fails(name, wrong):
    assert run_geweke(CASES[name], replace(PRIORS, **wrong)) > LIMIT


def test_a_scale_move_without_its_jacobian_fails():
    def careless_scale_move(state, rng):
        c = np.exp(0.3 * rng.standard_normal())
        moved = state | {"a": state["a"] / c, "sigma2_H": state["sigma2_H"] * c * c}
        moved |= {name: state[name] * c for name in ("H", "beta")}

        def log_prior(s):
            squares = s["a"] @ s["a"] / PRIORS.a_variance + s["beta"] @ s["beta"] / PRIORS.beta_variance
            return -(squares + (np.log(s["sigma2_H"]) - PRIORS.log_sigma2_H_mean) ** 2 / 0.5) / 2

        return moved if np.log(rng.random()) < log_prior(moved) - log_prior(state) else state

    # The usual replications give a z near 6.5, which would now and then fall short of the limit.
    case = CASES["gibbs paper quadratic"]
    assert run_geweke(case, after_each=careless_scale_move, replications=3 * REPLICATIONS) > LIMIT


@pytest.mark.parametrize("misprinted", [False, True])
def test_the_propensity_model(misprinted):
    design, rng = make_problem(CASES["collapsed quadratic"]).design, np.random.default_rng(2)
    priors = PRIORS.resolved(UNITS, np.ones(3))
    used = replace(priors, gamma_variance=1 / priors.gamma_variance) if misprinted else priors
    starts, ends = [], []
    for _ in range(8 * REPLICATIONS):  # they are cheap, and the misprint is faint
        truth = draw_parameters(rng, priors, 3, 1, len(design.treatment.Z))
        state = np.append(truth["gamma"], truth["sigma2_T"])
        for cycle in range(CYCLES):
            T = rng.normal(state[:-1] @ design.treatment.Z, np.sqrt(state[-1]))
            if cycle == 0:
                starts.append(
                    [*state, *state**2, np.sum((T - state[:-1] @ design.treatment.Z) ** 2) / state[-1]]
                )
            model = Propensity(Regressors(replace(design, treatment=replace(design.treatment, T=T))), used)
            model.state = state
            model.update(rng.bit_generator)
            state = model.state
        ends.append([*state, *state**2, np.sum((T - state[:-1] @ design.treatment.Z) ** 2) / state[-1]])
    z = largest_z(starts, ends)
    assert z > LIMIT if misprinted else z < LIMIT
