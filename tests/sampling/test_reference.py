"""The posterior on the paper's data, against an independent sampler and the published ranks."""

import numpy as np
import pytest
from montecarlo import errors_apart, ess, quantile_error, z_limit
from support import identified, needs_paper, paper_data, paper_table

import lacsh

pytestmark = needs_paper
PUBLISHED = {"gghe": ("table_b7_ranks_gghe", 0.99), "mml": ("table_b4_ranks_mml", 0.95)}
TAILS = ("score", "loading", "beta_over_s", "gamma", "sigma2_T")
REFERENCE_ESS = 17_000  # or more, for every quantity


def quantities(fit):
    draws, found = fit.draws, identified(fit)
    return found | {
        "rank": (-found["score"]).argsort(axis=-1).argsort(axis=-1) + 1.0,
        "H": draws["H"],
        "a": draws["a"],
        "log_phi": np.log(draws["phi"])[..., None],
        "log_sigma2_H": np.log(draws["sigma2_H"])[..., None],
        "gamma": draws["gamma"],
        "sigma2_T": draws["sigma2_T"][..., None],
        "Sigma_Y_diagonal": np.diagonal(draws["Sigma_Y"], axis1=2, axis2=3),
    }


@pytest.mark.parametrize("priors", ["paper", "default"])
@pytest.mark.parametrize("treatment", PUBLISHED)
def test_the_posterior_matches_the_reference(treatment, priors):
    fit = lacsh.fit(paper_data(treatment), anchor="BDI", priors=priors, joint=True, draws=9000)
    reference = paper_table(f"reference/{treatment}_{priors}_priors")
    found = quantities(fit)
    limit = z_limit(sum(x.shape[-1] * (3 if name in TAILS else 1) for name, x in found.items()))
    for name, x in found.items():
        expected = reference[reference.index.str.split("[").str[0] == name]
        size = np.fmin(ess(x), x[..., 0].size)  # a rank that never moves has no ESS
        # The range and its variance mix well, but for a rare long visit to the plateau.
        assert np.median(size) > (1000 if name.startswith("log_") else 20_000), name
        both = np.sqrt(1 + size / REFERENCE_ESS)  # from our error to that of the gap
        error = np.maximum(x.std(axis=(0, 1)), expected["sd"]) / np.sqrt(size)
        assert np.max(np.abs(x.mean(axis=(0, 1)) - expected["mean"]) / (both * error)) < limit, name
        for column, share in (("q05", 0.05), ("q95", 0.95)) if name in TAILS else ():
            gap = np.abs(np.quantile(x, share, axis=(0, 1)) - expected[column])
            assert np.max(gap / (both * quantile_error(x, share))) < limit, name


@pytest.mark.parametrize("treatment", PUBLISHED)
def test_the_ranks_agree_with_the_published_ones(treatment, no_caveats):
    table, least = PUBLISHED[treatment]
    ranks = lacsh.fit(paper_data(treatment), anchor="BDI", priors="paper").ranking()["rank_median"]
    assert ranks.corr(paper_table(f"published/{table}")["q50"], method="spearman") >= least


@pytest.mark.parametrize("treatment", PUBLISHED)
@pytest.mark.parametrize("joint", [False, True])
def test_a_fit_with_the_default_settings_converges(treatment, joint):
    """Nearly always within the default number of draws, and for most quantities always."""
    bounds = {"until_ess": 2000, "until_rhat": 1.01, "max_draws": 50_000}
    fit = lacsh.fit(paper_data(treatment), anchor="BDI", joint=joint, **bounds)
    assert fit.converged and not fit.partial
    per_draw = fit.diagnostics()[["ess_bulk", "ess_tail"]].min(axis=1) / fit.draws["phi"].size
    assert per_draw.quantile(0.05) > 0.5


def test_the_two_samplers_agree():
    priors = lacsh.Priors("paper", log_phi_mean=1.5, log_phi_variance=0.1)
    options = {"anchor": "BDI", "priors": priors}
    gibbs = lacsh.fit(paper_data("mml"), sampler="gibbs", draws=1100, **options)
    collapsed = lacsh.fit(paper_data("mml"), **options)
    assert gibbs.diagnostics()["r_hat"].max() < 1.02
    theirs = quantities(collapsed)
    limit = z_limit(sum(x.shape[-1] for x in theirs.values()))
    for name, x in quantities(gibbs).items():
        assert errors_apart(x, theirs[name]).max() < limit, name


def test_the_papers_own_algorithm_owns_up_to_not_converging():
    fit = lacsh.fit(
        paper_data("gghe"), anchor="BDI", priors="paper", sampler="gibbs", repairs=False, draws=1000
    )
    assert fit.tuning["sweeps"] == 1
    assert not fit.converged
    assert "not converged" in repr(fit)
