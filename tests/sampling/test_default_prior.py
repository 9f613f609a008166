"""The joint model's default prior keeps H the common factor, where the paper's lets Sigma_Y absorb it."""

import numpy as np
import pytest
import seeds
from montecarlo import margin
from support import lowest, needs_paper, paper_table

import lacsh

SHORT = {"joint": True, "chains": 2, "draws": 400}


def agreement(data, target, priors):
    """The size of the correlation between the index and `target`, draw by draw and then averaged."""
    # The paper's prior mixes slowly: 800 draws leave an error of 0.1, and these about 0.03.
    H = lacsh.fit(data, priors=priors, draws=200, thin=50).draws["H"].reshape(-1, len(target))
    return np.abs(np.corrcoef(H, target)[-1, :-1]).mean()


@pytest.mark.parametrize("source", ["example", pytest.param("paper", marks=needs_paper)])
@pytest.mark.parametrize("treated", [False, True])
def test_on_real_metrics_the_index_follows_the_first_principal_component_or_the_fit_warns(source, treated):
    if source == "paper":
        metrics, odd = paper_table("ready/metrics"), "women_in_parliament"
    else:
        metrics = lacsh.datasets.world_health(complete=True).metrics
        odd = metrics.corr().abs().mean().idxmin()
    metrics = metrics.reset_index(drop=True)  # no longer countries, so no space
    with seeds.specimen():  # how far the paper's prior strays depends on the treatment
        treatment = metrics[odd] + 0.3 * np.random.default_rng(0).standard_normal(len(metrics))
    data = lacsh.Data(metrics, treatment if treated else None, lower_is_better=[])
    component = np.linalg.svd(data.metrics.to_numpy(), full_matrices=False)[0][:, 0]
    # A dose that is tied to one metric captures the joint index under either prior, but not the default.
    joint = lacsh.fit(data, **SHORT)
    assert any("first principal component" in warning for warning in joint.warnings) == treated
    index = (joint.refit(joint=False) if treated else joint).ranking()["score"].loc[data.units]
    assert abs(np.corrcoef(index, component)[0, 1]) > 0.95
    assert agreement(data, component, "paper") < 0.6


def test_sixty_metrics_recover_the_true_index():
    study = lacsh.simulate(120, 60)
    index = lacsh.fit(study.data, anchor=lowest(study.data), **SHORT).ranking()["score"]
    assert index.corr(study.score) > 0.98


def test_intervals_for_the_index_hold_the_truth_nine_times_in_ten(no_caveats):
    held = []
    for seed in range(40):
        study = lacsh.simulate(120, 15, seed=seed)
        ranking = lacsh.fit(
            study.data, lowest(study.data), joint=True, chains=1, draws=400, warmup=200
        ).ranking()
        held.append(
            study.score.loc[ranking.index].between(ranking["score_low"], ranking["score_high"]).mean()
        )
    # The prior errs on the safe side, by about 0.02.
    assert 0.9 - margin(held) < np.mean(held) < 0.93 + margin(held)
