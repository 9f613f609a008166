"""The posterior on the paper's data, against an independent sampler and the published ranks."""

import numpy as np
import pytest
from support import identified, monte_carlo_errors_apart, needs_paper, paper_data, paper_table

import lacsh
from lacsh.summaries.convergence import bulk_ess

pytestmark = needs_paper
PUBLISHED = {"gghe": ("table_b7_ranks_gghe", 0.99), "mml": ("table_b4_ranks_mml", 0.95)}
TAILS = ("score", "loading", "beta_over_s", "gamma", "sigma2_T")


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
    fit = lacsh.fit(paper_data(treatment), anchor="BDI", priors=priors, draws=9000)
    reference = paper_table(f"reference/{treatment}_{priors}_priors")
    for name, x in quantities(fit).items():
        expected = reference[reference.index.str.split("[").str[0] == name]
        sd = expected["sd"].to_numpy()
        assert (np.abs(x.mean(axis=(0, 1)) - expected["mean"]) <= 0.06 * sd).all(), name
        if name != "rank":
            assert bulk_ess(x).min() > 20_000, name
        if name in TAILS:
            tails = np.quantile(x, [0.05, 0.95], axis=(0, 1))
            assert (np.abs(tails - expected[["q05", "q95"]].to_numpy().T) <= 0.12 * sd).all(), name


@pytest.mark.parametrize("treatment", PUBLISHED)
def test_the_ranks_agree_with_the_published_ones(treatment):
    table, least = PUBLISHED[treatment]
    ranks = lacsh.fit(paper_data(treatment), anchor="BDI", priors="paper").ranking()["rank_median"]
    assert ranks.corr(paper_table(f"published/{table}")["q50"], method="spearman") >= least


@pytest.mark.parametrize("treatment", PUBLISHED)
def test_the_default_fit_converges(treatment):
    diagnostics = lacsh.fit(paper_data(treatment), anchor="BDI").diagnostics()
    assert diagnostics["r_hat"].max() < 1.01
    assert diagnostics[["ess_bulk", "ess_tail"]].min(axis=None) > 2000


def test_the_two_samplers_agree():
    priors = lacsh.Priors("paper", log_phi_mean=1.5, log_phi_variance=0.1)
    options = {"anchor": "BDI", "priors": priors}
    gibbs = lacsh.fit(paper_data("mml"), sampler="gibbs", draws=700, **options)
    collapsed = lacsh.fit(paper_data("mml"), **options)
    assert gibbs.diagnostics()["r_hat"].max() < 1.02
    theirs = quantities(collapsed)
    for name, x in quantities(gibbs).items():
        assert monte_carlo_errors_apart(x, theirs[name]).max() < 4.5, name


def test_the_papers_own_algorithm_owns_up_to_not_converging():
    fit = lacsh.fit(
        paper_data("gghe"), anchor="BDI", priors="paper", sampler="gibbs", repairs=False, draws=1000
    )
    assert fit.tuning["sweeps"] == 1
    assert not fit.converged
    assert "not converged" in repr(fit)
