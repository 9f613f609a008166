"""Which unit, year and slice each row is of, and which rows are no units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lacsh import InputError
from lacsh.sources.totals import larger_areas

A, B = [71.5, 68.25, 80.5, 77.5, 62.5, 74.5], [3.5, 9.25, 1.5, 4.75, 12.5, 6.5]
LANDS = ["CHL", "GHA", "GRC", "JPN", "KEN", "PER"]
TOWNS = ["Ash", "Elm", "Fir", "Oak", "Teak", "Yew"]
OPTIONS = '[files."data.csv"]\n'


def table(**columns):
    return pd.DataFrame(columns | {"a": A, "b": B})


def csv(*frames):
    return pd.concat(frames).to_csv(index=False)


def assert_right(data, units):
    assert sorted(data.inputs["metrics"].index) == sorted(units)
    np.testing.assert_array_equal(data.inputs["metrics"].loc[units], np.c_[A, B])


def aside(data):
    return data.left_out["name"][data.left_out["kind"] == "aggregate"].tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"M49": [152, 288, 300, 392, 404, 604]},
        {"Area Code (M49)": ["'152", "'288", "'300", "'392", "'404", "'604"]},
        {"WEO Country Code": [228, 652, 174, 158, 664, 293]},
        {"country code": [228, 652, 174, 158, 664, 293]},
        {"Area Code (FAO)": [40, 81, 84, 110, 114, 170]},
        {"geo": ["CL", "GH", "EL", "JP", "KE", "PE"]},
        {"id": range(901, 907), "Country": LANDS},
    ],
)
def test_countries_by_their_publishers_codes(prepared, columns):
    assert_right(prepared(csv(table(**columns))), LANDS)


@pytest.mark.parametrize("heading", ["id", "FAO area code"])
def test_other_numbers_are_not_taken_for_countries(prepared, heading):
    numbers = ["152", "288", "300", "392", "404", "604"]
    assert_right(prepared(csv(table(**{heading: numbers}))), numbers)


def test_the_faos_numbers_need_its_name_since_anyones_might_be_the_same(prepared):
    numbers = ["1", "2", "3", "7", "9", "10"]
    assert_right(prepared(csv(table(**{"area code": numbers}))), numbers)


def test_a_name_that_is_also_a_wider_area_is_set_aside_only_beside_the_narrower(prepared):
    names = ["China", "Micronesia", "UVK", "TFYR Macedonia", "China, Taiwan Province of China", "Macao SAR"]
    codes = ["CHN", "FSM", "XKX", "MKD", "TWN", "MAC"]
    assert_right(prepared(csv(table(Area=names))), codes)
    wider = table(
        Area=["China", "Micronesia", "EU28", "Euro area - 19 countries", "OECD - Total", "Polynesia"]
    )
    data = prepared(
        csv(wider.assign(a=1), table(Area=["China, mainland", "Micronesia (Fed. States of)", *names[2:]]))
    )
    assert_right(data, codes)
    assert sorted(aside(data)) == sorted(wider["Area"])


@pytest.mark.parametrize(
    ("heading", "units", "years"), [("Country", LANDS, (2001, 2019)), ("County", TOWNS, ("2,001", "2,019"))]
)
def test_a_place_beats_the_id_of_a_row_or_a_survey(prepared, heading, units, years):
    old, new = (
        table(**{heading: units}, SURVEYYEAR=year, SurveyId=[f"{x}{year}" for x in units]) for year in years
    )
    assert_right(prepared(csv(old.assign(a=1), new), "years.outcome = 2019"), units)


def test_regions_are_not_mistaken_for_their_countries(prepared):
    rows = table(Country=["Chile", "Peru"] * 3, Region=TOWNS)
    assert_right(prepared(csv(rows)), TOWNS)
    both = csv(rows.assign(Sex="F"), rows.assign(Sex="M", a=1))
    assert_right(prepared(both, a='where.sex = "F"', b='where.sex = "F"'), TOWNS)


def test_a_packed_key_is_taken_apart_and_its_dimensions_are_named(prepared):
    rows = [
        f"{unit},{x}\t{y} e"
        for unit, values in (("PC", A), ("NR", B))
        for x, y in zip(LANDS, values, strict=True)
    ]
    content = "\n".join(["unit,geo\\time\t2019 ", *rows])
    assert_right(prepared(content, a='where.unit = "PC"', b='series = "NR"'), LANDS)
    with pytest.raises(InputError, match="'unit' is PC, NR"):
        prepared(content)


def test_names_that_repeat_across_states_are_never_joined(prepared):
    places = {"state": ["East"] * 3 + ["West"] * 3, "county": ["Ash", "Elm", "Fir", "Ash", "Oak", "Yew"]}
    units = [f"{county}, {state}" for state, county in zip(*places.values(), strict=True)]
    rows = table(**places)
    assert_right(prepared(csv(rows)), units)
    assert_right(
        prepared(
            csv(rows.assign(year=[2019] * 3 + [2018] * 3)), "years.outcome = 2019", "within = 1", "within = 1"
        ),
        units,
    )
    coded = prepared(csv(rows.assign(fips=TOWNS, b=0)), b='file = "other.csv"', other=csv(rows[::-1]))
    assert_right(coded, TOWNS)
    # Neither file repeats a name, but each has another Ash.
    more = table(state="West", county=list("uvwxyz"))
    apart = prepared(csv(rows[1:], more), b='file = "other.csv"', other=csv(rows.drop(3), more))
    assert np.isnan(apart.inputs["metrics"].loc["Ash, West", "b"])
    with pytest.raises(InputError, match="'Ash' could be any of Ash, East, Ash, West"):
        prepared(csv(rows), b='file = "other.csv"', other=csv(table(county=TOWNS)))


def test_a_state_that_the_study_filters_by_is_no_part_of_the_unit(prepared):
    both = csv(table(state="East", county=TOWNS), table(state="West", county=TOWNS).assign(a=1))
    assert_right(prepared(both, a='where.state = "East"', b='where.state = "East"'), TOWNS)


def test_the_parts_of_a_unit_may_be_named(prepared):
    rows = table(big=[1, 1, 1, 2, 2, 2], small=[7, 8, 9] * 2)
    units = [f"{small}, {big}" for big in (1, 2) for small in (7, 8, 9)]
    assert_right(prepared(csv(rows), OPTIONS + 'unit = ["big", "small"]'), units)
    for state, county in (("state", "county"), ("State FIPS", "County FIPS")):
        assert_right(prepared(csv(rows.rename(columns={"big": state, "small": county}))), units)


def test_files_that_share_no_key_show_examples_of_each(prepared):
    with pytest.raises(InputError, match=r"share no unit.* 1, 2, 3.* Ash, Elm, Fir"):
        prepared(csv(table(name=TOWNS)), b='file = "other.csv"', other=csv(table(code=range(1, 7))))
    codes = [f"0500000US0100{i}" for i in range(6)]
    other = csv(table(FIPS=range(1000, 1006)))
    assert_right(prepared(csv(table(GEO_ID=codes)), b='file = "other.csv"', other=other), codes)


def test_spans_of_years_are_asked_about(prepared):
    content = csv(table(name=TOWNS, period="2014-2016"), table(name=TOWNS, period="2009/10").assign(a=1))
    with pytest.raises(InputError, match="'2014-2016' spans several years"):
        prepared(content, "years.outcome = 2015")
    for which, year in (("first", 2014), ("middle", 2015), ("last", 2016)):
        assert_right(prepared(content, f'years.outcome = {year}\n{OPTIONS}spans = "{which}"'), TOWNS)
    assert_right(prepared(content + csv(table(name=TOWNS, period=2020)), "years.outcome = 2020"), TOWNS)


def test_totals_are_set_aside_and_listed(prepared):
    rows = table(code=range(11, 17), name=TOWNS)
    totals = pd.DataFrame(
        {"code": [91, 92, 99], "name": ["Land insgesamt"] * 2 + ["Total, all"], "a": "?", "b": 1}
    )
    for top in ("", OPTIONS + 'unit = "code"', "units.exclude = [91]"):
        data = prepared(csv(rows, totals), top)
        assert_right(data, list(map(str, range(11, 17))))
        assert len(aside(data)) == 3
    kept = prepared(csv(table(name=[*TOWNS[:5], "Total"])), 'units.aliases.Total = "Total"')
    assert "Total" in kept.indexed


def test_a_row_that_is_the_sum_of_the_rest_is_a_total(prepared):
    rows = table(name=TOWNS, people=[50, 60, 70, 40, 30, 55])
    whole = pd.DataFrame({"name": ["Woodland"], "people": 305, "a": 70, "b": 5})
    assert_right(data := prepared(csv(whole, rows)), TOWNS)
    assert aside(data) == ["Woodland"]
    assert "Woodland" in prepared(csv(whole.assign(people=400), rows)).indexed


def test_of_mixed_levels_the_finest_that_the_study_keeps_is_ranked(prepared):
    fine = ["AT11", "AT12", "AT21", "BE10", "BE21", "BE22"]
    middle = ["AT1", "AT2", "AT3", "BE1", "BE2", "BE3"]
    tops = table(geo=["AT", "BE", "EU28"] * 2, level=0)[:3].assign(a="?")
    content = csv(tops, table(geo=middle, level=1), table(geo=fine, level=2))
    data = prepared(content, 'units.exclude = ["AT3", "BE3"]')
    assert_right(data, fine)
    assert aside(data) == ["AT", "AT1", "AT2", "BE", "BE1", "BE2", "EU28"]
    assert_right(prepared(content, "units.where.level = 1"), middle)
    assert prepared(content, a="where.level = 1", b="where.level = 1").indexed.tolist() == middle


def test_a_country_or_a_wider_kind_of_place_among_districts_is_a_total(prepared):
    rows, middle = table(name=TOWNS), {"a": [73], "b": [5.5]}
    assert_right(data := prepared(csv(pd.DataFrame({"name": "Lebanon", **middle}), rows)), TOWNS)
    assert aside(data) == ["Lebanon"]
    assert "Lebanon" in prepared(csv(pd.DataFrame({"name": "Lebanon", **middle, "a": 90}), rows)).indexed
    assert "Georgia" in prepared(csv(pd.DataFrame({"name": "Georgia", **middle}), rows)).indexed
    vale = pd.DataFrame({"name": "Vale", "Area type": "Region", **middle})
    assert_right(prepared(csv(rows[:3], vale, rows[3:]).replace(",\n", ",District\n")), TOWNS)


def test_a_cell_may_hold_a_code_with_its_words(prepared):
    rows = table(**{"REF_AREA:Area": [f"{code}: A name" for code in LANDS], "SEX:Sex": "_T: Total"})
    both = csv(rows, rows.assign(**{"SEX:Sex": "F: Female"}, a=1))
    assert_right(prepared(both, a='where.SEX = "_T"', b='where.Sex = "Total"'), LANDS)


def test_states_among_their_counties_are_known_by_their_zeros():
    codes = [f"{state:02}{county:03}" for state in (1, 4) for county in (0, 1, 3, 5, 7)]
    assert larger_areas([*codes, "00000"], {}) == {"00000", "01000", "04000"}
    assert larger_areas(codes[:5], dict.fromkeys(codes[1:], "name")) == {"01000"}
    assert not larger_areas(["0"], {"0": "name"}) and not larger_areas(["0", "1000"], {"0": "name"})


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["", "D", "u", "AB"]), min_size=1, max_size=2),
    st.sampled_from([0, 1, 990, 1000]),
    st.integers(5, 1200),
    st.sampled_from([1, 2, 4]),
    st.sets(st.integers(0, 120), max_size=3),
)
def test_units_that_are_merely_numbered_contain_no_others(stems, first, count, digits, gaps):
    codes = {f"{stem}{first + i:0{digits}}" for stem in stems for i in range(count) if i not in gaps}
    assert not larger_areas(codes, {})
