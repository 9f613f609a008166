import numpy as np
import pandas as pd
import pytest
import seeds
from montecarlo import mean_error, z_limit

import lacsh
from lacsh.summaries import sample


@pytest.fixture(scope="module", params=[False, True], ids=["default", "joint"])
def plain(request):
    with seeds.specimen():  # one in which a move of one place takes no unit outside its interval
        data = lacsh.simulate(40, 5, 2, seed=2).data
    return lacsh.fit(data.replace(lower_is_better=[]), joint=request.param, draws=600)


def scores_of(fit):
    H = pd.DataFrame(fit.draws["H"].reshape(-1, len(fit.data.units)), columns=fit.data.units)
    return H.sub(H.mean(axis=1), axis=0).div(H.std(axis=1), axis=0)


def test_ranking_follows_its_definition(plain):
    scores, table = scores_of(plain), plain.ranking(level=0.8)
    ranks = scores.rank(axis=1, ascending=False)[table.index]
    assert table["score"].is_monotonic_decreasing
    assert table["position"].tolist() == list(range(1, 41))
    expected = scores[table.index].quantile([0.5, 0.1, 0.9]).T
    np.testing.assert_allclose(table[["score_low", "score_high"]], expected[[0.1, 0.9]], atol=1e-12)
    if plain.joint:
        np.testing.assert_allclose(table["score"], expected[0.5], atol=1e-12)
    else:  # the mean without its Monte Carlo error
        errors = mean_error(scores[table.index].to_numpy().reshape(4, -1, 40))
        assert np.max(np.abs(table["score"] - scores.mean()[table.index]) / errors) < z_limit(40)
    for column, share, side in (("median", 0.5, "lower"), ("low", 0.1, "lower"), ("high", 0.9, "higher")):
        np.testing.assert_array_equal(table[f"rank_{column}"], ranks.quantile(share, interpolation=side))


def test_a_group_starts_where_its_leader_is_surely_above(plain):
    scores, groups = scores_of(plain), plain.ranking()["group"]
    leader, number = groups.index[0], 1
    for unit, group in groups.items():
        if (scores[leader] > scores[unit]).mean() >= 0.95:
            leader, number = unit, number + 1
        assert group == number
    assert 2 < number < 20


def test_the_hundred_point_scale_is_linear(plain):
    index, hundred = plain.ranking(), plain.ranking(scale="0-100")
    assert hundred["score"].iloc[[0, -1]].tolist() == [100, 0]
    line = np.polyfit(index["score"], hundred["score"], 1)
    np.testing.assert_allclose(hundred["score_low"], np.polyval(line, index["score_low"]), atol=1e-9)


def test_probabilities_count_draws(plain):
    scores, order = scores_of(plain), plain.ranking().index
    values = scores[order].to_numpy()
    np.testing.assert_allclose(plain.pairwise(), (values[:, :, None] > values[:, None]).mean(axis=0))
    first, second = order[[10, 12]]
    assert plain.probability_above(first, second) == (scores[first] > scores[second]).mean()
    assert plain.pairwise([second, first]).iloc[1, 0] == plain.probability_above(first, second)
    top = (scores.rank(axis=1, ascending=False) <= 5).mean()
    np.testing.assert_allclose(plain.probability_top(5)["probability"], top[order])
    a = plain.draws["a"].reshape(-1, 5)
    np.testing.assert_allclose(plain.loading_probabilities(), (a[:, :, None] > a[:, None]).mean(axis=0))


def test_units_outside_the_fit_are_ranked_and_marked(each_fit):
    fit = each_fit
    table = fit.ranking()
    assert set(table.index[table["outside"]]) == ({5, 9} if fit.joint else set())
    assert set(fit.ranking(smoothed=True).query("outside").index) == {5, 9}
    assert table["position"].tolist() == list(range(1, 61))
    assert table["score"].is_monotonic_decreasing
    top = fit.probability_top(30)["probability"]
    assert top.sum() == pytest.approx(30)
    assert top[[5, 9]].sum() > 1
    words = "Scored after the fit" if fit.joint else "Ranked like the rest"
    assert any(note.startswith(words) and note.endswith(": 5, 9.") for note in fit.notes)


def test_beside_a_series_marks_what_one_side_lacks(plain):
    ranking = plain.ranking()
    other = pd.concat([ranking["score"].iloc[1:], pd.Series({"elsewhere": 0.0})])
    other.iloc[0] = -9
    table = plain.beside(other)
    assert table["only_in"].iloc[-2:].to_dict() == {ranking.index[0]: "this", "elsewhere": "other"}
    assert table.iloc[0][["position", "other_position", "change", "moved"]].tolist() == [1, 39, 38, True]
    assert table["moved"].sum() == 1
    assert table.attrs["spearman"] == pytest.approx(1 - 6 * (38**2 + 38) / (39**3 - 39))


def test_policy_shift_compares_with_the_index_alone(plain):
    index = lacsh.fit(plain.data, model="index", joint=plain.joint, draws=600)
    table = plain.policy_shift()
    assert table["position"].to_dict() == plain.ranking(smoothed=True)["position"].to_dict()
    if plain.joint:
        pd.testing.assert_frame_equal(table, plain.beside(index))
    assert table["other_position"].to_dict() == index.ranking()["position"].to_dict()
    assert not plain.beside(plain)["moved"].any()
    with pytest.raises(lacsh.InputError, match="no treatment"):
        index.policy_shift()


def test_small_blocks_change_nothing(each_fit, edited, monkeypatch):
    names = ("ranking", "summary", "breakdown", "missing_values", "effect", "loo")
    tables = {name: getattr(each_fit, name)() for name in names}
    monkeypatch.setattr(sample, "_BLOCK", 9000)
    again = edited(each_fit)
    for name, table in tables.items():
        pd.testing.assert_frame_equal(getattr(again, name)(), table, rtol=1e-4)


def test_a_subset_of_draws_is_announced(plain, edited, monkeypatch):
    monkeypatch.setattr(sample, "MOST_SCORES", 40 * 400)
    fit = edited(plain)
    assert "From 400 evenly spaced draws of 2,400." in repr(fit.ranking())
    assert any("400 evenly spaced draws" in warning for warning in fit.warnings)


def test_summaries_repeat_in_any_order_and_after_saving(each_fit, edited, tmp_path):
    fit = each_fit
    names = ["ranking", "dose_response", "predictive_checks", "morans_i", "breakdown", "loo", "diagnostics"]
    fit.save(tmp_path / "run")
    loaded = lacsh.load(tmp_path / "run")
    backwards = {name: getattr(loaded, name)() for name in reversed(names)}
    for name in names:
        changed = getattr(fit, name)()
        changed.iloc[:, 0] = 0  # a caller's edit must not reach the next call
        pd.testing.assert_frame_equal(getattr(fit, name)(), backwards[name], check_exact=True)


def test_scores_that_round_alike_are_ranked_apart(joint_fit, edited):
    def just_above(draws):
        draws["H"][..., 1] = draws["H"][..., 0] + 1e-6

    table = edited(joint_fit, just_above).ranking().loc[joint_fit.data.units[:2]]
    assert table["score"].round(2).nunique() == 1
    assert table["position"].diff().iloc[1] == -1


def test_one_unit_needs_no_list(fit):
    pd.testing.assert_frame_equal(fit.breakdown(3), fit.breakdown([3]))


def test_a_narrow_terminal_hides_no_column(fit):
    with pd.option_context("display.max_columns", 0, "display.width", 60):
        shown = repr(fit.ranking().head())
    assert all(column in shown for column in fit.ranking())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.ranking(level=90), "between 0 and 1"),
        (lambda fit: fit.ranking(scale="0-10"), "0-100"),
        (lambda fit: fit.ranking(levle=0.5), "'levle'. Did you mean 'level'"),
        (lambda fit: fit.refit(fit.data.metrics), "takes a lacsh.Data"),
        (lambda fit: fit.probability_top(0), "k must be"),
        (lambda fit: fit.probability_above(1, "nowhere"), "nowhere"),
        (lambda fit: fit.pairwise([1, 2, 1]), "twice"),
        (lambda fit: fit.beside("hdi"), "hdi"),
        (lambda fit: fit.beside(pd.Series({"x": 1.0})), "fewer than two"),
        (lambda fit: fit.summary("sigma2_h"), "sigma2_H"),
        (lambda fit: fit.spatial_correlation([-1]), "zero or more"),
        (lambda fit: fit.predict(metric=None), "Did you mean 'metrics'"),
    ],
)
def test_bad_questions_are_refused(fit, call, message):
    with pytest.raises(lacsh.InputError, match=message):
        call(fit)
