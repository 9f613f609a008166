"""What must hold exactly of paths and changes. benchmarks/accuracy/years.py has their coverage."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from panel_data import OUTCOME, PILLARS, YEARS, complete, data_of, fit_of, in_years, panel

import lacsh
from lacsh import plots

every_kind = pytest.mark.parametrize("kind", ["plain", "pillars", "fixed"])


def assert_close(one, other):
    np.testing.assert_allclose(one, other.reindex(one.index), rtol=0, atol=1e-9)


@every_kind
def test_with_no_gaps_every_year_is_scored_by_the_outcome_years_formula(kind):
    fit = complete(kind)
    for year in YEARS:
        ranking = fit.ranking(year=year)
        assert ranking.columns.equals(fit.ranking().columns)
        assert_close(ranking["score"], fit.predict(panel().xs(year, level="year"))["score"])
        shown = ["score", "score_low", "score_high", "position"]
        assert_close(fit.paths().xs(year, level="year")[shown], ranking[shown])


@every_kind
@pytest.mark.parametrize("pillar", [None, "Health"])
def test_a_change_is_the_difference_of_two_scores(kind, pillar):
    fit = complete("pillars" if pillar else kind)
    before, after = (fit.ranking(year=year, pillar=pillar) for year in (2003, 2010))
    change = fit.change(2003, 2010, pillar=pillar)
    assert_close(change["change"], after["score"] - before["score"])
    assert_close(change["relative"], change["change"] - change["change"].mean())
    assert_close(change["rank_change"], before["position"] - after["position"])
    assert_close(change["change"], -fit.change(2010, 2003, pillar=pillar)["change"])
    for name in ("change", "relative", "rank_change"):
        assert change[name].between(change[f"{name}_low"], change[f"{name}_high"]).all()


def test_the_unit_that_truly_rose_most_comes_first_and_surely_gains():
    change = complete().change()
    assert (change.index[0], change.attrs["from_year"], change.attrs["to_year"]) == ("u0", 2000, OUTCOME)
    assert change.loc["u0", "relative_low"] > 0 and change.loc["u0", "p_relative_rise"] > 0.95
    narrow = complete().change(level=0.5)
    assert (narrow["change_high"] - narrow["change_low"] < change["change_high"] - change["change_low"]).all()


def test_the_worlds_path_is_the_mean_of_complete_units():
    paths = complete().paths().groupby("year")
    assert_close(paths["world"].first(), paths["score"].mean())


def test_the_scale_of_0_to_100_is_the_outcome_years():
    fit = complete()
    now, then = fit.ranking()["score"], fit.ranking(year=2000)["score"]
    assert_close(fit.ranking(scale="0-100", year=2000)["score"], 100 * (then - now.min()) / np.ptp(now))


def test_a_pillar_of_one_metric_changes_as_that_does_with_no_doubt_of_its_own():
    change = complete("pillars").change(2004, 2005, pillar="Peace")
    moved = panel()["safety"].unstack()
    assert_close(np.sign(change["change"]), np.sign(moved[2005] - moved[2004]))
    assert_close(change["change_low"], change["change_high"])


@pytest.fixture(scope="module")
def ragged():
    """u1 lacks the outcome year, u2 starts late, u3 has one metric in 2003, and the rest lose some cells."""
    table = panel()
    table = table.mask((np.random.default_rng(1).random(table.shape) < 0.1) & in_years(table, 2004)[:, None])
    table.loc[("u3", 2003), table.columns.drop("grade")] = np.nan
    table.loc[("u4", OUTCOME), "life"] = np.nan
    return table, fit_of(table.drop([("u1", OUTCOME), ("u2", 2000)]), pillars=PILLARS)


@pytest.mark.parametrize("denoise", [False, True])
@pytest.mark.parametrize(("by", "columns"), [("metric", list(panel())), ("pillar", list(PILLARS))])
def test_the_contributions_sum_to_the_change_with_gaps_too(ragged, by, columns, denoise):
    fit = ragged[1]
    parts = fit.change_breakdown(2004, OUTCOME, by=by, denoise=denoise)
    assert parts.columns.tolist() == columns
    assert_close(parts.sum(axis=1), fit.change(2004, OUTCOME, denoise=denoise)["change"])


def test_gaps_between_two_complete_years_do_not_touch_their_change(ragged):
    table, fit = ragged
    before, after = (fit.predict(table.xs(year, level="year"))["score"] for year in (2000, 2010))
    assert_close(fit.change(2000, 2010)["change"], after - before)


def test_a_unit_is_ranked_only_in_the_years_that_it_has(ragged):
    table, fit = ragged
    lacking = set(table.index) - set(fit.paths().index)
    assert {cell for cell in lacking if cell[1] != 2004} == {("u1", OUTCOME), ("u2", 2000), ("u3", 2003)}
    assert fit.ranking(year=2000)["position"].tolist() == list(range(1, 40))
    for span, unit in (((2003, 2010), "u3"), ((2000, OUTCOME), "u2, u1")):
        assert (
            f"Left out, with too few metrics in one of the two years: {unit}."
            in fit.change(*span).attrs["notes"]
        )
    new = fit.predict(table.loc[[("u1", 2010)]].droplevel("year"))
    assert_close(new["score"], fit.ranking(year=2010)["score"])


def test_hiding_a_metrics_early_years_causes_no_jump():
    """u5's life expectancy is always far above its other metrics, so scoring each year alone would jump."""
    table = panel()
    table.loc["u5", "life"] = table.loc["u5", "life"].to_numpy() + 10
    hidden = table.assign(life=table["life"].mask(in_years(table, 2000, 2003, 2004)))
    whole, part = fit_of(table, pillars=PILLARS), fit_of(hidden, pillars=PILLARS)
    alone = [part.predict(hidden.xs(year, level="year"))["score"]["u5"] for year in (2004, 2005)]
    step = whole.change(2004, 2005)["change"]["u5"]
    assert abs(part.change(2004, 2005)["change"]["u5"] - step) < abs(alone[1] - alone[0] - step) / 2
    exact = part.change(2005, OUTCOME)["change"]
    assert_close(exact, whole.change(2005, OUTCOME)["change"])


def test_other_years_change_nothing_of_the_outcome_year():
    table = panel()
    for other in (table[~in_years(table, 2010)], table[in_years(table, OUTCOME)]):
        assert_frame_equal(fit_of(other).ranking(year=OUTCOME), complete().ranking(), check_exact=True)


def test_a_stored_run_keeps_its_years(tmp_path):
    complete().save(tmp_path)
    assert_frame_equal(lacsh.load(tmp_path).change(), complete().change(), check_exact=True)


def test_a_suspect_that_the_fit_dropped_is_missing_from_its_year():
    table = panel()
    table.loc[("u7", OUTCOME), "life"] = 7000
    kept, dropped = (fit_of(table, drop)._years.panel for drop in (False, True))
    assert kept.values[7, 0, kept.outcome] == 7000 and np.isnan(dropped.values[7, 0, dropped.outcome])


def faults(table, **options):
    found = fit_of(table, **options).drift()
    marks = found[["turned", "shifted", "beyond"]].stack()
    return set(marks.index[marks]), " ".join(found.attrs["notes"])


def test_the_check_of_the_ruler_names_what_drifted_and_only_that():
    table = panel(150)
    table = table[~in_years(table, 2000)]
    assert faults(table)[0] == set()
    table.loc[in_years(table, 2003), "safety"] *= -1
    table.loc[in_years(table, 2004), "life"] -= 20
    marks, said = faults(table, transforms={"life": "none"})
    assert {("safety", 2003, "turned"), ("life", 2004, "shifted"), ("life", 2004, "beyond")} <= marks
    assert {year for _, year, _ in marks} == {2003, 2004}
    assert "“safety” follows the other metrics differently in 2003" in said


def test_a_wild_cell_is_named_and_spoils_no_other_unit(no_caveats):  # a caveat may name any unit
    table = panel()
    table.loc[("u6", 2004), "life"] = 1e6
    fit = fit_of(table, transforms={"life": "none"})
    change = fit.change(2004, 2005)
    assert "life of u6 in 2004" in change.attrs["notes"][-1] and "u6" not in str(fit.change().attrs["notes"])
    assert change[["change_low", "change_high"]].abs().max().max() < 1


def test_years_in_which_nothing_moves_have_no_change():
    same = panel().xs(OUTCOME, level="year")
    fit = fit_of(pd.concat({2008: same, OUTCOME: same}, names=["year"]).swaplevel())
    for denoise in (False, True):
        assert fit.change(denoise=denoise)[["change_low", "change_high"]].abs().max().max() < 1e-6


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.change(2001, 2009), "no year 2001, only 2000, 2003-2005, 2009-2010"),
        (lambda fit: fit.change(2005, 2005), "both are 2005"),
        (lambda fit: fit.ranking(year="2005"), "must be a whole number"),
        (lambda fit: fit.ranking(year=2005, smoothed=True), "Only the outcome year"),
        (lambda fit: fit.paths(pillar="Health"), "no pillars"),
        (lambda fit: fit.change_breakdown(by="metrics"), "Did you mean 'metric'"),
        (lambda fit: plots.paths(fit, units=[]), "Name from 1 to 40"),
        (lambda fit: fit.refit(fit.data.replace(history=None)).paths(), "have one year"),
        (lambda fit: fit.refit(joint=True, draws=5).change(), "paper's joint one"),
    ],
)
def test_a_question_that_has_no_answer_says_why(ask, message):
    with pytest.raises(lacsh.InputError, match=message):
        ask(complete())


def test_a_history_of_one_metric_is_refused_since_nothing_could_check_it():
    data = data_of(panel()).replace(history=panel()[["life"]])
    with pytest.raises(lacsh.InputError, match="two unlike metrics"):
        complete().refit(data).change()
