"""Larger areas, deciles, and rankings that start from the worst. benchmarks/accuracy has their coverage."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import small_areas
from index_data import QUICK
from panel_data import OUTCOME, PILLARS, VARIABLES, complete, panel

import lacsh

UNITS = [f"u{i}" for i in range(40)]
TABLE = pd.DataFrame({"state": [f"s{i % 4}" for i in range(40)], "population": np.arange(1.0, 41)}, UNITS)


@cache
def fit_with(kind="plain", **options):
    return complete(kind).refit(complete(kind).data.replace(units=TABLE, **options))


def weighted(values):
    return (values * TABLE["population"]).groupby(TABLE["state"]).sum() / TABLE.groupby("state")[
        "population"
    ].sum()


@pytest.mark.parametrize(("kind", "pillar"), [("plain", None), ("fixed", None), ("pillars", "Health")])
@pytest.mark.parametrize("year", [None, 2010])
def test_an_areas_score_and_change_are_its_units_weighted_by_population(kind, pillar, year):
    fit = fit_with(kind)
    table = fit.aggregate("state", pillar=pillar, year=year).sort_index()
    np.testing.assert_allclose(table["score"], weighted(fit.ranking(pillar=pillar, year=year)["score"]))
    np.testing.assert_allclose(table["change"], weighted(fit.change(2000, year, pillar=pillar)["change"]))
    assert table["position"].tolist() == table["score"].rank(ascending=False).tolist()
    assert (table["units"].tolist(), table["population"].sum(), table.index.name) == ([10] * 4, 820, "state")
    assert "population" not in fit.data.comparisons


def test_weights_may_be_given_and_are_equal_if_there_are_none():
    scores = complete().ranking()["score"]
    plain = complete().aggregate(TABLE["state"].drop("u3"))
    np.testing.assert_allclose(plain["score"].sort_index(), scores.drop("u3").groupby(TABLE["state"]).mean())
    assert all(text in " ".join(plain.attrs["notes"]) for text in ("counts alike", "population: u3"))
    given = complete().aggregate(TABLE["state"], TABLE["population"])
    np.testing.assert_allclose(given["score"].sort_index(), weighted(scores))


def test_an_error_that_an_areas_units_share_does_not_average_away():
    """Unshared, 150 units leave a tenth of one's interval. With 30% shared, over a half is left."""
    left = []
    for shared in (0, 0.3):
        data = small_areas.make(small_areas.Design(900, 8, 6, shared, by_area=True), 1)[0]
        fit = lacsh.fit(data.replace(treatment=None, coordinates=None, history=None), **QUICK)
        largest = fit.aggregate("area", data.info["population"] ** 0).nlargest(3, "units")
        widths = [(table["score_high"] - table["score_low"]).median() for table in (largest, fit.ranking())]
        left.append(widths[0] / widths[1])
    assert left[1] > 2.5 * left[0]  # about 6 times, give or take an eighth


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("sate",), "Did you mean 'state'"),
        (("state", "name"), "must be numbers"),
        (("state", -TABLE["population"]), "none negative"),
        ((TABLE["state"].rename(str.upper),), "No unit has both"),
        ((["state"],), "a column's name"),
    ],
)
def test_areas_that_cannot_be_made_are_refused(arguments, message):
    with pytest.raises(lacsh.InputError, match=message):
        fit_with().aggregate(*arguments)


@pytest.mark.parametrize("population", ["residents", "heads"])
def test_a_study_takes_its_population_from_a_column_or_a_variable(population):
    table = panel().reset_index().assign(residents=5.0, people=lambda rows: rows["year"])
    variables = VARIABLES | {"heads": {"role": "unused", "column": "people"}}
    data = lacsh.prepare(table, variables, years={"outcome": OUTCOME}, units={"population": population})
    assert set(data.info["population"]) == {5 if population == "residents" else OUTCOME}


@pytest.mark.parametrize("count", [10, 3])
def test_quantiles_are_equal_groups_in_the_order_of_the_ranking(count):
    fit = complete()
    table, size = fit.quantiles(count), 40 // count
    assert table.index.equals(fit.ranking().index) and table["quantile"].is_monotonic_increasing
    assert set(table["quantile"].value_counts()) <= {size, size + 1} and table["quantile"].max() == count
    assert table["quantile"].between(table["quantile_low"], table["quantile_high"]).all()
    np.testing.assert_allclose(table["p_best"], fit.probability_top(-(-40 // count))["probability"])
    assert (
        table["p_worst"].sum() == pytest.approx(size) and table["p_worst"].iloc[-1] > table["p_worst"].iloc[0]
    )
    assert fit.quantiles(count, year=2000).index.equals(fit.ranking(year=2000).index)
    with pytest.raises(lacsh.InputError, match="40 units cannot make 41"):
        fit.quantiles(41)


def test_worst_first_turns_every_rank_round_and_no_score():
    usual, fit = fit_with("pillars"), fit_with("pillars", worst_first=True)
    for ask in (
        lambda x: x.ranking(),
        lambda x: x.ranking(pillar=next(iter(PILLARS)), year=2000),
        lambda x: x.ranking(smoothed=True),
        lambda x: x.aggregate("state"),
    ):
        one, other = ask(usual), ask(fit).iloc[::-1]
        assert one["score"].equals(other["score"])
        assert (
            one[["position", "rank_low"]].to_numpy() + other[["position", "rank_high"]] == len(one) + 1
        ).all(axis=None)
    assert fit.ranking()["group"].is_monotonic_increasing
    assert (usual.quantiles()["quantile"] + fit.quantiles()["quantile"] == 11).all()
    assert usual.quantiles()["p_worst"].equals(fit.quantiles()["p_worst"].iloc[::-1])
    assert usual.pairwise(UNITS).equals(fit.pairwise(UNITS))
    assert usual.change()["rank_change"].equals(-fit.change()["rank_change"])
    assert (
        fit.beside(usual).attrs["spearman"]
        == fit.beside(usual.ranking()["score"]).attrs["spearman"]
        == pytest.approx(1)
    )
    new = panel().xs(OUTCOME, level="year").quantile([0.1, 0.9]).set_axis(["one", "other"])
    assert (usual.predict(new)["rank_low"] + fit.predict(new)["rank_high"] == 42).all()  # of 41 places
