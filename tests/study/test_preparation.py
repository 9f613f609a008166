"""From tables by year to one value per unit: years, gaps, corrections, units and their identities."""

import numpy as np
import pandas as pd
import pytest

import lacsh
from lacsh import InputError

CODES = ["ALB", "BEN", "CHL", "COG", "DNK", "EGY", "FJI", "GHA", "NAM", "NOR", "PER", "XKX"]
YEARS = {"outcome": 2016, "treatment": 2015, "baseline": [2012, 2014]}
ROLES = {"life": {}, "deaths": {"direction": "lower"}, "school": {"lag": False}}
ROLES |= {"spending": {"role": "treatment"}, "people": {"role": "covariate"}}


@pytest.fixture
def panel():
    index = pd.MultiIndex.from_product([CODES, range(2010, 2017)], names=["iso3", "year"])
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (len(index), 6)), index, [*ROLES, "area"])


def prepare(tables, changes=None, **sections):
    changes = changes or {}
    variables = {name: ROLES.get(name, {}) | changes.get(name, {}) for name in ROLES | changes}
    return lacsh.prepare(tables, variables, **{"years": YEARS} | sections)


def year(panel, name, which):
    return panel[name].xs(which, level="year")


def left_out(data, kind):
    return {name: why for its_kind, name, why in data.left_out.values if its_kind == kind}


def test_each_role_takes_its_years_and_baselines_are_means_of_transformed_values(panel):
    panel.loc[("BEN", 2013), "people"] = np.nan
    data = prepare(
        panel, {"people": {"transform": "log"}, "spending": {"transform": "sqrt", "label": "Spending ($)"}}
    )
    past = panel.query("2012 <= year <= 2014")
    np.testing.assert_array_equal(data.inputs["metrics"]["life"], year(panel, "life", 2016))
    np.testing.assert_array_equal(data.inputs["treatment"], year(panel, "spending", 2015))
    np.testing.assert_allclose(
        np.log(data.inputs["covariates"]["people"]), np.log(past["people"]).groupby("iso3").mean()
    )
    np.testing.assert_allclose(
        data.inputs["lagged_treatment"] ** 0.5, (past["spending"] ** 0.5).groupby("iso3").mean()
    )
    np.testing.assert_allclose(data.inputs["lagged_metrics"], past[["life", "deaths"]].groupby("iso3").mean())
    assert data.lower_is_better == ("deaths",) and data.label("treatment") == "Spending ($)"
    assert data.notes == ("The baseline of people averages fewer years for BEN (2).",)
    assert "does not use it" in left_out(data, "column")["area"]
    assert data.info.loc["NOR", ["name", "income_group"]].tolist() == ["Norway", "High income"]


def test_default_years_and_an_unchanged_dose_equals_its_lag(panel):
    panel.loc["CHL", "spending"] = 7.3
    data = prepare(panel, {"spending": {"transform": "log"}}, years={"outcome": 2016})
    np.testing.assert_allclose(
        data.inputs["covariates"]["people"], panel.query("year <= 2014")["people"].groupby("iso3").mean()
    )
    assert data.treatment["CHL"] == data.lagged_treatment["CHL"]


def test_another_year_and_the_latest_within_some_years(panel):
    panel.loc[
        [("BEN", 2016), ("CHL", 2016), ("CHL", 2015), ("DNK", 2016), ("DNK", 2015), ("DNK", 2014)], "life"
    ] = np.nan
    data = prepare(panel, {"life": {"within": 2}, "people": {"year": 2010}})
    life = data.inputs["metrics"]["life"]
    assert (
        life[["ALB", "BEN", "CHL"]].tolist()
        == panel["life"][[("ALB", 2016), ("BEN", 2015), ("CHL", 2014)]].tolist()
    )
    assert np.isnan(life["DNK"]) and "life is from before 2016 for BEN (2015), CHL (2014)." in data.notes
    # 2014 is an outcome for Chile, so it cannot also be part of the lag.
    np.testing.assert_allclose(
        data.inputs["lagged_metrics"]["life"], (year(panel, "life", 2012) + year(panel, "life", 2013)) / 2
    )
    np.testing.assert_array_equal(data.inputs["covariates"]["people"], year(panel, "people", 2010))


def test_only_gaps_between_equal_values_are_filled(panel):
    panel.loc[(slice(None), 2015), "spending"] = np.nan
    for i, code in enumerate(CODES[:-1]):
        panel.loc[[(code, 2014), (code, 2016)], "spending"] = 10.0 + i
    data = prepare(panel, {"spending": {"fill_equal": True}})
    assert data.inputs["treatment"].dropna().tolist() == list(range(10, 21))
    assert list(data.outside.units) == ["XKX"] and any(
        "spending in 2015 is filled" in note for note in data.notes
    )


def test_products_ratios_and_comparisons_across_files(panel):
    areas = pd.DataFrame(
        {"Country": [lacsh.data.countries.table()["name"][c] for c in CODES], "km2": range(1, 13)}
    )
    changes = {
        "density": {"ratio": ["people", "land"]},
        "land": {"role": "unused", "file": "areas", "column": "km2"},
        "spending": {"role": "unused"},
        "public": {"role": "treatment", "product": ["spending", "area"], "multiplier": 0.01},
        "other": {"role": "comparison", "column": "area", "label": "Other index"},
    }
    data = prepare({"panel": panel, "areas": areas[::-1]}, changes)
    np.testing.assert_allclose(
        data.inputs["metrics"]["density"], year(panel, "people", 2016) / np.arange(1, 13)
    )
    np.testing.assert_allclose(
        data.inputs["treatment"], year(panel, "spending", 2015) * year(panel, "area", 2015) / 100
    )
    assert (
        data.comparisons == ("Other index",)
        and data.info["Other index"].tolist() == year(panel, "area", 2016).tolist()
    )
    with pytest.raises(InputError, match="divides by zero: 'land' is 0 for ALB in 2012"):
        prepare({"panel": panel, "areas": areas.assign(km2=range(12))}, changes)


def test_files_may_share_out_a_variable_but_not_disagree(panel):
    old, new = panel.query("year <= 2014").copy(), panel.query("year >= 2014")
    changes = {"life": {"file": ["old", "new"]}}
    data = prepare({"all": panel, "old": old, "new": new}, changes)
    pd.testing.assert_frame_equal(data.Z, prepare(panel).Z)
    old.loc[("GHA", 2014), "life"] = 100
    with pytest.raises(InputError, match="old and new disagree on 'life' for GHA in 2014: 100 and"):
        prepare({"all": panel, "old": old, "new": new}, changes)


def test_corrections_apply_and_are_reported_with_their_note(panel):
    panel.loc[("NOR", 2015), "spending"] = 0
    fix = {
        "unit": "Norway",
        "variable": "spending",
        "year": 2015,
        "value": 91,
        "note": "OECD Family Database",
    }
    data = prepare(panel, {"spending": {"transform": "log"}}, corrections=[fix])
    assert data.inputs["treatment"]["NOR"] == 91
    assert "spending for NOR in 2015 is corrected from 0 to 91: OECD Family Database" in data.notes
    for wrong, message in [
        ({"year": None}, "needs a year"),
        ({"unit": "Norwy"}, "Unknown unit"),
        ({"unit": "Japan"}, "no file has"),
        ({"note": " "}, "needs a note"),
    ]:
        with pytest.raises(InputError, match=message):
            prepare(panel, corrections=[fix | wrong])


def test_missing_codes_are_refused_until_declared(panel):
    panel.loc[("EGY", 2013), "life"] = -88
    with pytest.raises(InputError, match=r"'life' is -88 for EGY in 2013.* missing = \[-88\]"):
        prepare(panel)
    lag = prepare(panel, {"life": {"missing": [-66, -77, -88]}}).inputs["lagged_metrics"].loc["EGY", "life"]
    assert lag == pytest.approx(panel["life"]["EGY"][[2012, 2014]].mean())
    with pytest.raises(InputError, match=r"log transform .* -88 for EGY in 2013"):
        prepare(panel, {"life": {"missing": [], "transform": "log"}})


def test_units_are_chosen_by_list_column_and_dose_before_standardising(panel):
    dose = year(panel, "spending", 2015)
    units = pd.DataFrame({"iso3": CODES, "Member": ["no"] + ["Yes"] * 11, "hdi": np.linspace(0.4, 0.9, 12)})
    low = dose[3:].idxmin()
    options = {
        "file": "units",
        "where": {"member": "yes"},
        "include": [*CODES[:2], *CODES[3:], "Japan"],
        "exclude": ["Benin"],
    }
    options |= {"dose_range": [dose[low] + 1e-9, np.inf], "groups": ["Member"], "compare": ["hdi"]}
    data = prepare({"panel": panel, "units": units}, units=options)
    reasons = left_out(data, "unit")
    assert reasons.pop(low).startswith("its dose is outside")
    assert reasons == {
        "ALB": "its member is not yes",
        "BEN": "the study excludes it",
        "CHL": "the study does not include it",
        "JPN": "no file has it",
    }
    pd.testing.assert_frame_equal(data.metrics, prepare(panel.loc[list(data.units)]).metrics)
    assert data.comparisons == ("hdi",) and set(data.info["Member"]) == {"Yes"}
    rich = prepare(panel, units={"where": {"income_group": ["High income", "Upper middle income"]}})
    assert "NOR" in rich.units and "BEN" not in rich.units


def named(panel, **rows):
    """The panel with a column of names, and some codes and names replaced."""
    frame = panel.reset_index()
    frame["country"] = frame["iso3"].map(lacsh.data.countries.table()["name"])
    for code, pair in rows.items():
        frame.loc[frame["iso3"] == code, ["iso3", "country"]] = pair
    return frame


@pytest.mark.parametrize(
    "kosovo", [("LWI", "Kosovo"), ("OWID_KOS", "Kosovo"), ("", "Kosovo"), ("XKX", "Kosova")]
)
def test_a_known_code_wins_and_an_unknown_one_falls_back_on_the_name(panel, kosovo):
    assert list(prepare(named(panel, XKX=kosovo, COG=("COG", "Congo"))).units) == CODES


def test_conflicts_and_ambiguous_names_are_refused_until_an_alias_settles_them(panel):
    for row, message in [
        (("COD", "Congo, Rep."), "code 'COD' and the name 'Congo, Rep.'"),
        (("SSA", "Congo, Rep."), "different places"),
        (("", "Congo"), r"ambiguous.*\(COD\).*\(COG\)"),
    ]:
        with pytest.raises(InputError, match=message):
            prepare(named(panel, COG=row))
        assert list(prepare(named(panel, COG=row), units={"aliases": {row[1]: "COG"}}).units) == CODES


def test_unmatched_rows_are_listed_apart_from_aggregates(panel):
    data = prepare(
        named(
            panel,
            ALB=("WLD", "World"),
            BEN=("ZZA.VHHD", "Very high"),
            CHL=("", "Chille"),
            DNK=("", "North America"),
        )
    )
    assert set(left_out(data, "aggregate")) == {"World", "Very high", "North America"}
    assert left_out(data, "unmatched") == {"Chille": "it is not a known country (is it Chile, CHL?)"}
    assert len(data.units) == 8


def test_regions_join_by_code_or_name_and_bring_their_own_coordinates(panel):
    names = ["Georgia", *(f"County {letter}" for letter in "ABCDEFGHIJK")]
    fips = [f"0{1001 + i}" for i in range(12)]
    units = pd.DataFrame(
        {"country": "USA", "name": names, "fips": fips, "lat": np.r_[30:41, np.nan], "lon": -90.0}
    )
    by_number = panel.rename(dict(zip(CODES, map(int, fips), strict=True))).rename_axis(["fips", "year"])
    by_name = panel.rename(dict(zip(CODES, map(str.upper, names), strict=True))).rename_axis(
        ["county", "year"]
    )
    data = prepare(
        {"a": by_number, "b": by_name, "units": units}, {"life": {"file": "b"}}, units={"file": "units"}
    )
    assert (list(data.units), list(data.unplaced)) == (fips[:-1], fips[-1:])
    assert data.info["name"].tolist() == names and "iso3" not in data.info
    np.testing.assert_array_equal(data.inputs["metrics"], prepare(panel).inputs["metrics"])
    assert data.distance_matrix()[0, 1] == pytest.approx(0.1112, abs=1e-4)
    assert left_out(data, "unit") == {"01012": "it has no coordinates"}


def test_a_place_that_is_no_country_joins_countries_through_its_coordinates(panel):
    panel = panel.rename({"XKX": "Somaliland"})
    units = pd.DataFrame({"name": [*CODES[:-1], "Somaliland"], "latitude": range(12), "longitude": 44.0})
    assert (
        prepare({"panel": panel, "units": units}, units={"file": "units"}).coordinates.loc[
            "Somaliland", "latitude"
        ]
        == 11
    )


def test_a_table_of_distances(panel):
    km = pd.DataFrame(np.abs(np.subtract.outer(range(12), range(12))) * 100.0, CODES, CODES)
    data = prepare(
        {"panel": panel, "km": km.iloc[::-1].rename({"NOR": "Norway"})},
        units={"distances": "km", "exclude": ["ALB"]},
    )
    np.testing.assert_allclose(data.distance_matrix(), km.iloc[1:, 1:] / 1000)


def test_a_cross_section_names_the_columns_of_its_lags(panel):
    now = panel.xs(2016, level="year")
    data = prepare(now, {"spending": {"lag": "area"}}, years={})
    np.testing.assert_array_equal(data.inputs["lagged_treatment"], now["area"])
    assert left_out(data, "column")["lag of life"] == "it has no baseline years"


@pytest.mark.parametrize(
    ("changes", "sections", "message"),
    [
        (
            {},
            {"years": YEARS | {"baseline": [2012, 2015]}},
            r"baseline \(2012-2015\) must be from before the treatment \(2015\)",
        ),
        ({"people": {"year": 2015}}, {}, r"covariate 'people' \(2015\) must be from before"),
        ({"spending": {"within": 1}}, {}, r"before the treatment \(2014-2015\)"),
        ({}, {"years": {"outcome": 2014, "treatment": 2015}}, "is after the outcome's"),
        ({}, {"years": {}}, "has values for 2010-2016. Give the outcome year"),
        ({}, {"years": YEARS | {"baseline": [2010, 2012, 2014]}}, "first and last year"),
        ({"life": {"lag": True, "year": 2011}}, {}, "'life' has no baseline years"),
        ({"life": {"yes": "high"}}, {}, "has a word for yes"),
        ({"life": {"product": ["life", "area"]}}, {}, "'life' is defined by itself"),
        (
            {"life": {"transfrom": "log"}},
            {},
            "In variables.life: Unknown key 'transfrom'. Did you mean 'transform'",
        ),
        ({"life": {"role": "covariates"}}, {}, "Did you mean 'covariate'"),
        (
            {"life": {"year": "soon"}},
            {},
            "In variables.life.year: This should be a valid integer.* not 'soon'",
        ),
        ({}, {"unit": {}}, "Unknown key 'unit'. Did you mean 'units'"),
        ({}, {"years": 2016}, "In years: This should be a section"),
        ({}, {"model": {"priors": {"nuu": 3}}}, "In model.priors: Unknown key 'nuu'. Did you mean 'nu'"),
        ({}, {"model": {"anchor": {"unit": "BEN", "side": "lo"}}}, "Did you mean 'low'"),
        (
            {},
            {"corrections": [{"unit": "BEN", "variable": "life", "value": 1}]},
            "In corrections.1: 'note' is missing",
        ),
        ({}, {"units": {"where": {"region": "Europa"}}}, "Unknown value of 'region'"),
        ({}, {"units": {"aliases": {"BEN": "Bennin"}}}, "alias of 'BEN' is 'Bennin'"),
        ({}, {"files": {"pannel": {"decimal": ","}}}, r"file under \[files\]"),
    ],
)
def test_mistakes_in_the_settings_are_refused_by_name(panel, changes, sections, message):
    with pytest.raises(InputError, match=message):
        prepare(panel, changes, **sections)
