"""Units that are countries."""

import numpy as np
import pandas as pd
import pytest

from lacsh import Data, InputError
from lacsh.data import countries


def data_of(labels, **options):
    return Data(pd.DataFrame(np.random.default_rng(0).normal(size=(len(labels), 3)), labels), **options)


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("COG", ["Congo, Rep.", "Republic of Congo", "Congo (Brazzaville)"]),
        ("COD", ["Congo, Dem. Rep.", "DR Congo", "ZAR", "Democratic Republic of the Congo"]),
        ("KOR", ["Korea, Rep.", "korea (south)", " KR "]),
        ("TUR", ["Türkiye", "Turkiye", "TURKEY"]),
        ("CIV", ["Côte d'Ivoire", "Co\u0302te d\u2019Ivoire", "Ivory Coast"]),
        ("XKX", ["Kosovo", "OWID_KOS", "KSV"]),
        ("AND", ["AND", "Andorra"]),
        ("USA", ["U.S.", "The United States of America"]),
        (None, ["Congo", "Korea", "North America", "Nigeri", "WLD", "", 578]),
    ],
)
def test_only_exact_spellings_resolve(code, spellings):
    assert [countries.identify(spelling) for spelling in spellings] == [code] * len(spellings)


def test_no_two_spellings_in_the_shipped_table_collide():
    names = pd.read_csv(countries.FILES / "names.csv", keep_default_na=False)
    assert (names.groupby(names["name"].map(countries.name_key))["iso3"].nunique() == 1).all()
    table = countries.table().drop("CHI")  # the Channel Islands have no two-letter code
    for column in ("name", "iso2"):
        assert [countries.identify(label) for label in table[column]] == list(table.index)


def test_namibia_survives_and_a_cell_named_na_is_missing():
    metrics = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 3)), ["NA", "ZA", "BW", "ZM", "AO", "MZ"])
    metrics = metrics.astype(object)
    metrics.iloc[1, 0] = "NA"
    data = Data.from_bytes(Data(metrics).to_bytes())
    assert data.info.loc["NA", ["name", "iso3", "region"]].tolist() == [
        "Namibia",
        "NAM",
        "Sub-Saharan Africa",
    ]
    assert data.metrics.isna().sum(axis=1).tolist() == [0, 1, 0, 0, 0, 0]
    assert data.distance_matrix()[0, 1] == pytest.approx(1.18, abs=0.02)  # Windhoek to Pretoria


def test_aggregates_are_left_out_before_standardising_and_apart_from_unmatched_rows():
    lands = ["NOR", "Sweden", "Korea, Rep.", "Kosovo", "PLW", "FRA"]
    data = data_of([*lands, "WLD", "EMU", "OWID_WRL", "ZZA.VHHD", "Nigeriaa"])
    pd.testing.assert_frame_equal(data.metrics, data_of(lands).metrics)
    assert data.left_out["kind"].tolist() == ["aggregate"] * 4 + ["unmatched"]
    assert "is it Nigeria, NGA?" in data.left_out["reason"].iloc[-1]


def test_an_ambiguous_name_is_refused_with_its_candidates():
    with pytest.raises(InputError, match=r"'Congo' is ambiguous.*\(COD\).*\(COG\)"):
        data_of(["Norway", "Sweden", "Chad", "Peru", "Congo", "Japan"])


@pytest.mark.parametrize(
    "labels",
    [
        countries.US_STATES.split(),
        ["CA", "CO", "DE", "GA", "IL", "IN"],
        ["AC", "AL", "AM", "BA", "CE", "DF", "ES", "GO", "MA", "MG", "PR", "RJ", "SP"],
        ["Georgia", "Texas", "Ohio", "Utah", "Maine"],
        list(range(4, 24, 4)),
    ],
)
def test_states_are_not_taken_for_countries(labels):
    data = data_of(labels)
    assert not data.located and len(data.units) == len(labels) and list(data.info) == ["name"]


def test_the_user_can_say_whether_units_are_countries():
    assert data_of(["CA", "CO", "DE", "GA", "IL"], countries=True).info.loc["DE", "name"] == "Germany"
    assert not data_of(["NOR", "SWE", "FIN", "DNK", "ISL"], countries=False).located


def test_find_takes_a_label_a_name_or_a_code():
    data = data_of(["Norway", "Korea, Rep.", "BDI", "Chad", "Peru", "CHI"])
    assert [data.find(x) for x in ("NOR", "south korea", "Burundi", "chad")] == list(data.units[:4])
    assert [data.find("Channel Islands")] == list(data.unplaced) == ["CHI"]
    gaps = data.inputs["metrics"]
    gaps.loc["CHI"] = float("nan")
    with pytest.raises(InputError, match="CHI was left out: it "):
        data.replace(metrics=gaps).find("Channel Islands")
    for label, message in [
        ("Norwy", "Did you mean 'Norway'"),
        ("Japan", "not among the units"),
        ("Korea", "ambiguous"),
    ]:
        with pytest.raises(InputError, match=message):
            data.find(label)
    assert data.new_units(pd.DataFrame({"0": [1.0]}, ["Sweden"])).distances_to_fit()[0, 0] == pytest.approx(
        0.417, abs=0.01
    )


def test_capitals_lie_within_the_bounds_of_their_borders():
    borders, table = countries.borders(), countries.table().dropna(subset="latitude")
    assert len(borders) > 170 and set(borders) <= set(countries.table().index)
    for code in table.index.intersection(list(borders)).drop(["GNQ", "VUT"]):  # on islands too small to draw
        points = np.vstack(borders[code])
        capital = table.loc[code, ["longitude", "latitude"]].to_numpy(float)
        assert (points.min(axis=0) - 0.5 < capital).all() and (capital < points.max(axis=0) + 0.5).all(), code
