import numpy as np
import pandas as pd
import pytest
import seeds
from montecarlo import errors_apart, ess, log_mean, mean_error, z_limit
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist
from support import UNTIL_CONVERGED, lowest

import lacsh


def two_factors(strength=0.7):
    """Four metrics follow the map and four the treatment, about equally well."""
    with seeds.specimen():  # in most data sets one factor takes all of the posterior
        rng = np.random.default_rng(0)
    places, T = rng.uniform(0, 8000, (100, 2)), rng.normal(size=100)
    spatial = np.linalg.cholesky(np.exp(-cdist(places, places) / 4000)) @ rng.normal(size=100)
    treated = strength * T + 0.6 * rng.normal(size=100)
    factors = np.column_stack([(spatial - spatial.mean()) / spatial.std(), treated / treated.std()])
    factors[0] = -2.5
    metrics = pd.DataFrame(np.repeat(factors, 4, axis=1) + 0.5 * rng.normal(size=(100, 8))).add_prefix("m")
    covariates = pd.DataFrame({"z": rng.normal(size=100)})
    return lacsh.Data(metrics, pd.Series(T), covariates, coordinates=pd.DataFrame(places, columns=["x", "y"]))


def follows_the_map(a):
    return (np.abs(a[..., :4]).sum(axis=-1) > np.abs(a[..., 4:]).sum(axis=-1))[..., None].astype(float)


def log_posterior(fit, distances, a, log_tau2, log_sigma2, log_phi):
    """With w, H, beta and the rest of Sigma_Y integrated out, by dense algebra."""
    Y, X, priors = fit.data.metrics.to_numpy(), fit.problem.design.fixed.T, fit.priors
    (N, P), Psi, tau2 = Y.shape, np.array(priors.Psi), np.exp(log_tau2)
    C = np.exp(log_sigma2 - distances / np.exp(log_phi)) + tau2 * np.eye(N) + 100 * X @ X.T
    L = linalg.cholesky(C, lower=True)
    white = linalg.solve_triangular(L, Y, lower=True)
    A = white.T @ white + Psi / tau2
    q = a @ np.linalg.solve(A, a)
    total = (priors.nu + N - 1) * np.log(a @ np.linalg.solve(Psi + Y.T @ Y, a)) + (
        priors.nu + P - 1
    ) * log_tau2
    total += 2 * np.log(np.diag(L)).sum() + np.linalg.slogdet(A)[1] + np.log(q) + 1 / q
    total += (a @ a + log_sigma2**2) / 100 + (log_phi - priors.log_phi_mean) ** 2 / priors.log_phi_variance
    return -total / 2


def log_mass(fit, members):
    """A mode's mass and its relative error, by importance sampling from a t fitted to its draws.

    The weights are too wild in the tails, so it weighs the core, and divides by the share of draws there.
    """
    a, rng = fit.draws["a"][members], np.random.default_rng(0)
    lead = np.abs(a).mean(axis=0).argmax()
    scale = np.log(np.abs(a[:, lead]))
    variances = [np.log(fit.draws[name][members]) + 2 * scale for name in ("tau2", "sigma2_H")]
    x = np.column_stack(
        [np.delete(a / a[:, [lead]], lead, 1), scale, *variances, np.log(fit.draws["phi"][members])]
    )
    proposal = stats.multivariate_t(x.mean(axis=0), np.cov(x.T), df=8)
    points = proposal.rvs(20_000, rng)
    distances = fit.data.distance_matrix()
    edge = np.quantile(proposal.logpdf(x), 0.3)
    core, logs = proposal.logpdf(x)[None] > edge, -proposal.logpdf(points)
    logs[-logs <= edge] = -np.inf
    for t in np.flatnonzero(np.isfinite(logs)):
        *slant, s, log_tau2, log_sigma2, log_phi = points[t]
        loadings = np.exp(s) * np.insert(slant, lead, 1)
        logs[t] += len(loadings) * s + log_posterior(
            fit, distances, loadings, log_tau2 - 2 * s, log_sigma2 - 2 * s, log_phi
        )
    mass, error = log_mean(logs[None])
    return mass - np.log(core.mean()), np.hypot(error, mean_error(core) / core.mean())


def test_each_factor_gets_the_weight_that_importance_sampling_gives_it():
    priors = lacsh.Priors(log_phi_mean=0, log_phi_variance=0.3)
    fit = lacsh.fit(
        two_factors(0.78),
        anchor=0,
        model=lacsh.Model(("T",)),
        priors=priors,
        joint=True,
        draws=5000,
        **UNTIL_CONVERGED,
    )
    assert fit.converged
    assert any("two competing factors" in warning for warning in fit.warnings)
    on_map = follows_the_map(fit.draws["a"])
    share, (masses, errors) = (
        on_map.mean(),
        np.transpose([log_mass(fit, on_map[..., 0] == k) for k in (0, 1)]),
    )
    assert 0.05 < share < 0.95
    error = np.sqrt(errors @ errors + 1 / (share * (1 - share) * ess(on_map)[0]))
    assert error < 0.15
    assert abs(special.logit(share) - (masses[1] - masses[0])) < z_limit() * error


@pytest.fixture(scope="module")
def long_run():
    return follows_the_map(
        lacsh.fit(two_factors(strength=0.68), anchor=0, joint=True, draws=5000, seed=4).draws["a"]
    )


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_minor_factor_keeps_its_few_per_cent_even_with_one_chain(seed, long_run):
    assert 0.02 < 1 - long_run.mean() < 0.1  # about 0.07, with an error of 0.002
    fit = lacsh.fit(two_factors(strength=0.68), anchor=0, joint=True, chains=1, draws=4000, seed=seed)
    on_map = follows_the_map(fit.draws["a"])
    assert mean_error(on_map)[0] < 0.01
    assert errors_apart(on_map, long_run)[0] < z_limit()


def test_no_chain_stays_on_the_noise_among_sixty_metrics():
    study = lacsh.simulate(210, 60)
    fit = lacsh.fit(study.data, anchor=lowest(study.data), joint=True, draws=50)
    assert fit.tuning["modes"] == 1
    assert np.corrcoef(fit.draws["H"].mean(axis=1), study.score)[-1].min() > 0.98
