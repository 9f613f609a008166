"""Directions, pillars, repeats, suspect cells and the short list."""

import numpy as np
import pandas as pd
import pytest
from index_data import PILLARS, QUICK, awkward, columns
from scipy import optimize
from seeds import specimen
from statsmodels.multivariate.factor import Factor

import lacsh
from lacsh.model.index import factors
from lacsh.model.problem import Problem


def rising(metrics, **options):
    return lacsh.Data(metrics, lower_is_better=[], **options)


def against(strength):
    """Twelve good metrics and one, declared good, with this loading."""
    metrics, truth = columns(2000, 12)
    noise = np.random.default_rng(1).standard_normal(len(truth))
    return metrics.assign(odd=strength * truth + np.sqrt(1 - strength**2) * noise)


def test_undeclared_metrics_follow_the_one_that_is_declared():
    metrics, truth = columns(60, 4)
    metrics[["m1", "m2", "m3"]] *= -1  # as three death rates beside life expectancy
    fit = lacsh.fit(lacsh.Data(metrics, higher_is_better=["m0"]), **QUICK)
    assert fit.ranking()["score"].corr(truth) > 0.8
    assert any("lower was found to be better" in note for note in fit.notes)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_anchor_says_which_way_is_up(sign):
    metrics, truth = columns(60, 4)
    fit = lacsh.fit(lacsh.Data(metrics), (sign * metrics.sum(axis=1)).idxmin(), **QUICK)
    assert sign * fit.ranking()["score"].corr(truth) > 0.8


def test_an_anchor_in_the_middle_or_against_the_directions_is_refused():
    metrics, _ = columns(60, 4)
    total = metrics.sum(axis=1)
    with pytest.raises(lacsh.InputError, match="too near the middle"):
        lacsh.fit(lacsh.Data(metrics), (total - total.mean()).abs().idxmin())
    with pytest.raises(lacsh.InputError, match="by the declared directions"):
        lacsh.fit(rising(metrics), total.idxmax())


@pytest.mark.parametrize("joint", [False, True])
def test_a_contrary_metric_is_named_with_the_ranking(joint):
    fit = lacsh.fit(rising(against(-0.5)), joint=joint, chains=2, draws=50)
    assert any("direction declared for “odd”" in note for note in fit.ranking().attrs["notes"])
    assert joint or fit.weights().loc["odd", "share"] < 0.001


def test_a_slightly_contrary_metric_gets_only_a_note():
    fit = lacsh.fit(rising(against(-0.15)), chains=2, draws=50)
    assert not any("odd" in note for note in fit.ranking().attrs["notes"])
    assert any("slightly against" in note and "odd" in note for note in fit.notes)


def test_two_camps_are_refused_by_name_unless_the_weights_are_fixed():
    metrics = against(-0.9)
    with pytest.raises(lacsh.InputError, match="do well on odd do badly on m0, m1"):
        Problem.build(rising(metrics))
    pillars = {"good": metrics.columns.drop("odd")}
    fit = lacsh.fit(rising(metrics, pillars=pillars, pillar_weights="equal"), chains=2, draws=50)
    np.testing.assert_allclose(fit.pillars()["share"], 0.5)


def test_em_agrees_with_maximum_likelihood_and_so_do_the_loadings():
    metrics, _ = columns(1000, 4)
    metrics += np.random.default_rng(1).normal(0, [0, 0.4, 0.8, 1.2], metrics.shape)
    likeliest, S = np.abs(Factor(metrics, 1, method="ml").fit().loadings[:, 0]), metrics.corr().to_numpy()
    np.testing.assert_allclose(factors.start(S, np.arange(4)).fitted(S, 10**6)[0].a, likeliest, atol=2e-3)
    fit = lacsh.fit(rising(metrics, transforms=dict.fromkeys(metrics, "none")), **QUICK)
    np.testing.assert_allclose(fit.loadings()["loading"], likeliest, atol=0.02)


def test_the_search_finds_a_small_cluster_but_no_large_one_and_none_among_four_metrics():
    def found(*sizes):
        pillar = np.repeat(np.arange(len(sizes)), sizes)
        S = np.where(pillar[:, None] == pillar, 0.85, 0.5)
        np.fill_diagonal(S, 1)
        return sorted(np.bincount(factors.clusters(S, 200)), reverse=True)

    assert found(3, 2, 1, 1, 1, 1) == [3, 2, 1, 1, 1, 1]
    assert found(4, *[1] * 8) == [4, *[1] * 8]  # which no single merge leads toward
    assert max(found(7, 1, 1)) <= 3
    assert found(2, 1, 1) == found(1, 1, 1, 1) == [1, 1, 1, 1]


def test_a_repeat_shares_its_metrics_vote():
    metrics, _ = columns(100, 4)
    metrics["again"] = metrics["m0"] + np.random.default_rng(1).normal(0, 0.01, 100)
    once, twice = (lacsh.fit(rising(x), **QUICK) for x in (metrics.iloc[:, :4], metrics))
    shares = twice.weights()["share"]
    assert shares["m0"] + shares["again"] == pytest.approx(once.weights().loc["m0", "share"], abs=0.05)
    assert any("Averaged" in note and "“m0” and “again”" in note for note in twice.notes)


def test_a_pillars_score_uses_its_own_metrics_and_a_lone_metric_has_no_interval():
    data = awkward(pillars=PILLARS)
    metrics = data.given_metrics.copy()
    best, worst = metrics["plain"].idxmax(), metrics["plain"].idxmin()
    metrics.loc[worst, PILLARS["Health"]] = metrics.loc[best, PILLARS["Health"]]
    fit = lacsh.fit(data.replace(metrics=metrics), **QUICK)
    health, rights = fit.ranking(pillar="Health"), fit.ranking(pillar="Rights")
    assert health.loc[best, "score"] == health.loc[worst, "score"]
    assert (health["score_low"] < health["score_high"]).all()
    assert (rights["score_low"] == rights["score_high"]).all() and rights["score"].nunique() == 2
    with pytest.raises(lacsh.InputError, match="Health"):
        fit.ranking(pillar="health care")


def test_fixed_weights_give_that_mean_of_the_pillars_scores():
    weights = pd.Series({"Health": 3, "Work": 2, "Rights": 1})
    fit = lacsh.fit(awkward(pillars=PILLARS), pillar_weights=dict(weights), **QUICK)
    scores = pd.DataFrame({name: fit.ranking(pillar=name)["score"] for name in PILLARS})
    complete = fit.data.given_metrics.dropna().index
    assert (scores @ weights)[complete].corr(fit.ranking()["score"]) > 0.99999
    np.testing.assert_allclose(fit.pillars()["share"][weights.index], weights / 6)


def test_many_metrics_do_not_let_a_declared_pillar_become_the_index():
    rng = np.random.default_rng(0)
    truth = rng.standard_normal(500)
    pillar = np.repeat(range(4), [10, 2, 2, 2])
    values = (truth[:, None] + rng.standard_normal((500, 4)))[:, pillar] + rng.normal(0, 0.4, (500, 16))
    metrics = pd.DataFrame(values).add_prefix("m")
    pillars = {f"p{g}": metrics.columns[pillar == g] for g in range(4)}
    declared, undeclared = (lacsh.fit(rising(metrics, pillars=x), **QUICK) for x in (pillars, None))
    assert declared.pillars().loc["p0", "share"] < 0.5 < 0.8 < undeclared.weights()["share"].iloc[:10].sum()
    assert any("declaring pillars" in note for note in undeclared.notes)


def test_a_typing_error_is_listed_and_kept_unless_it_is_dropped():
    metrics = np.exp(columns(100)[0] / 2)
    unit = metrics.sum(axis=1).idxmin()
    metrics.loc[unit, "m2"] *= 1000
    kept, dropped = (lacsh.fit(rising(metrics), drop_suspects=x, **QUICK) for x in (False, True))
    for fit in (kept, dropped):
        assert fit.suspect_cells().loc[(unit, "m2"), "dropped"] == (fit is dropped)
        assert any("Suspect values" in note for note in fit.notes)
    kept, dropped = kept.ranking().loc[unit], dropped.ranking().loc[unit]
    assert dropped["score"] < kept["score"] and dropped["observed"] < kept["observed"] == 1


def test_the_short_list_is_a_greedy_regression_with_no_negative_slope(fit):
    table, z = fit.short_list(), fit.transformed().fillna(0)
    score = fit.ranking()["score"][z.index]
    z, score = z - z.mean(), score - score.mean()

    def explained(names):
        return 1 - optimize.nnls(z[names], score)[1] ** 2 / (score @ score)

    for k, name in enumerate(table.index):
        before = list(table.index[:k])
        assert name == max(z.columns.drop(before), key=lambda other: explained([*before, other]))
        assert table["r_squared"].iloc[k] == pytest.approx(explained([*before, name]))
    assert table["r_squared"].iloc[-2] < 0.98 <= table["r_squared"].iloc[-1]


def test_one_weak_direction_is_refused_by_default_and_never_turns_the_joint_ranking_over():
    metrics = against(0.15)
    data = lacsh.Data(metrics, lower_is_better=["odd"], higher_is_better=[])
    with pytest.raises(lacsh.InputError, match="Only odd has a direction"):
        lacsh.fit(data)
    assert lacsh.fit(data, joint=True, chains=2, draws=50).ranking()["score"].corr(metrics["m0"]) > 0.5


def test_scores_do_not_choose_between_pillar_weights_and_a_joint_refit_drops_them():
    learnt = lacsh.fit(awkward(pillars=PILLARS), drop_suspects=True, **QUICK)
    fixed = learnt.refit(pillar_weights="equal")
    with pytest.raises(lacsh.InputError, match="pillar weights"):
        lacsh.compare(learnt, fixed)
    assert fixed.refit(joint=True).joint


def test_a_simulations_own_anchor_is_accepted():
    for seed in range(30):
        with specimen():  # in about one such set of a few hundred, the metrics show no unit clearly
            made = lacsh.simulate(40, 4, 2, seed=seed)
        assert Problem.build(made.data, made.anchor).anchor.unit == made.anchor


def test_two_unrelated_metrics_are_not_two_camps():
    metrics = pd.DataFrame({"one": np.arange(20), "other": np.arange(20) * 13 % 20})
    assert -0.3 < metrics["one"].corr(metrics["other"]) < 0
    assert Problem.build(rising(metrics)).ruler.agreement.min() < -0.7


def test_unstandardised_metrics_on_wildly_different_scales_are_refused():
    with pytest.raises(lacsh.InputError, match="m0 is over a million times that of m1"):
        Problem.build(rising(columns(30, 3)[0] * [1e9, 1e-9, 1], standardize=False))
