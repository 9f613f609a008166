from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import support
from montecarlo import ALARM
from scipy import linalg, stats
from support import bit_generator

from lacsh._kernels.evidence import Metrics, held_out_base
from lacsh._kernels.population import Population, means
from lacsh._kernels.spatial_inverse import SpatialInverse

UNITS = 21
rng = np.random.default_rng(0)
T, Z, H = rng.normal(size=UNITS + 1), rng.normal(size=(2, UNITS + 1)), rng.normal(size=UNITS)
GAMMA, BETA, SIGMA2 = np.array([0.3, -0.5]), np.array([0.2, 1, 2, -3, 1.5]), 0.3
POINTS = rng.uniform(0, 5, (UNITS + 1, 2))
OMEGA = np.exp(-np.linalg.norm(POINTS[:, None] - POINTS, axis=2))
R = stats.norm.pdf(T, GAMMA @ Z, np.sqrt(0.8))
MU = BETA @ [T**0, T, R, R * R, T * R]


def design(T, Z):
    return support.design([np.ones(len(T)), T], ["R", "R2", "TR"], T, Z)


def conditioned(units, replaces, draws, nugget, information, precision, *stream):
    """The planes of the units of a design, which replace these fitted ones."""
    slopes, left = SpatialInverse(OMEGA[:-1, :-1]).regress_each(replaces, OMEGA[-1:, :-1])
    prior = [np.tile(x, (draws, 1)) for x in (slopes @ (H - MU[:-1]), SIGMA2 * left + nugget, BETA, GAMMA)]
    fitted, out = (
        Population(design(T[:-1], Z[:, :-1]), *prior[2:], np.full(draws, 0.8)),
        np.empty((5, *information.shape)),
    )
    fitted.condition(
        units, np.arange(draws), *prior[:2], information, np.full(information.shape, precision), out, *stream
    )
    return out


def residual_prior(unit, nugget):
    others = np.setdiff1d(np.arange(UNITS), unit)
    kriging = np.linalg.solve(OMEGA[np.ix_(others, others)], OMEGA[others, unit])
    return kriging @ (H - MU[:-1])[others], SIGMA2 * (1 - kriging @ OMEGA[others, unit]) + nugget


@pytest.mark.parametrize("size", [3, 11, 60])
def test_evidence_and_terms_match_scipy(size):
    rng = np.random.default_rng(size)
    Sigma = stats.wishart.rvs(2 * size, np.eye(size), size=2, random_state=rng)
    a, Y, weights, centre = (rng.normal(size=shape) for shape in ((2, size), (19, size), (2, 19), 2))
    Y[rng.random(Y.shape) < np.linspace(0, 1, 19)[:, None]] = np.nan  # from no gaps to no metrics
    expected, terms = np.zeros((3, 2, 19)), np.zeros(Y.shape)
    for d, i in np.ndindex(2, 19):
        if (seen := ~np.isnan(Y[i])).any():
            y, part = Y[i, seen], Sigma[d][np.ix_(seen, seen)]
            slopes = np.linalg.solve(part, a[d, seen])
            expected[:, d, i] = slopes @ y, slopes @ a[d, seen], stats.multivariate_normal.logpdf(y, cov=part)
            terms[i, seen] += weights[d, i] * slopes * (y - a[d, seen] * centre[d])
    packed = Sigma[:, *np.tril_indices(size)].copy()
    np.testing.assert_allclose(Metrics(Y).evidence(a, packed, True), expected, atol=1e-10)
    np.testing.assert_allclose(Metrics(Y).terms(a, packed, centre, weights), terms, atol=1e-10)


def test_held_out_base_is_a_student_t():
    rng = np.random.default_rng(1)
    Y, a, missing = rng.normal(size=(12, 4)), rng.normal(size=(2, 4)), rng.normal(size=(2, 1))
    Y[3, 2], Psi = np.nan, np.eye(4) + 0.5
    problem = SimpleNamespace(
        data=SimpleNamespace(metrics=pd.DataFrame(Y)), priors=SimpleNamespace(nu=6, Psi=Psi)
    )
    for d, row in enumerate(held_out_base(problem, a, missing)):
        filled, B = np.nan_to_num(Y, nan=missing[d, 0]), linalg.null_space(a[[d]])
        df = (6 + 11 - 1) - 3 + 1
        shape = B.T @ (Psi + filled[1:].T @ filled[1:]) @ B / df
        density = stats.multivariate_t.logpdf(Y[0] @ B, shape=shape, df=df)
        assert row[0] == pytest.approx(density - np.log(np.linalg.norm(a[d])))


@pytest.mark.parametrize("nugget", [0.0, 0.2])
def test_leaving_out_matches_a_fresh_solve(nugget):
    information, precision = np.linspace(-3, 3, UNITS), 2.5
    out = conditioned(design(T[:-1], Z[:, :-1]), np.arange(UNITS), 1, nugget, information[None], precision)
    np.testing.assert_allclose(
        means(design(T[:-1], Z[:, :-1]), BETA[None], GAMMA[None], np.array([0.8]))[0], MU[:-1]
    )
    for i, b in enumerate(information):
        shift, D = residual_prior(i, nugget)
        V, u, m = precision + 1 / D, b / precision, MU[i] + shift
        gain = stats.norm.logpdf(u, m, np.sqrt(D + 1 / precision)) - stats.norm.logpdf(u, 0, precision**-0.5)
        np.testing.assert_allclose(out[:4, 0, i], [MU[i], (b + m / D) / V, 1 / V, gain])


@pytest.mark.parametrize(("precision", "b"), [(0.0, 0.0), (4.0, 6.0), (4.0, -20.0)])
@pytest.mark.parametrize("known", ["all", "dose", "nothing"])
@pytest.mark.parametrize("nugget", [0.0, 0.2])
def test_a_new_unit_is_drawn_from_its_posterior(known, precision, b, nugget):
    draws, t = 4000, T[-1]
    new = design(
        T[-1:] * (np.nan if known == "nothing" else 1), Z[:, -1:] * (1 if known == "all" else np.nan)
    )
    out = conditioned(new, np.array([-1]), draws, nugget, np.full((draws, 1), b), precision, bit_generator(1))
    lent = BETA[0] + BETA[1] * t + BETA[2:] @ np.array([R, R * R, t * R])[:, :-1]
    shift, D = residual_prior(UNITS, nugget)
    grid = np.linspace(-10, 10, 4001)
    candidates = {"all": MU[-1:], "dose": lent, "nothing": MU[:-1]}[known]
    density = stats.norm.pdf(grid[:, None], candidates + shift, np.sqrt(D)).sum(axis=1)
    cumulative = np.cumsum(density * np.exp(b * grid - precision * grid**2 / 2))
    assert (
        stats.kstest(out[4, :, 0], lambda x: np.interp(x, grid, cumulative / cumulative[-1])).pvalue > ALARM
    )
