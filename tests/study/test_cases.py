"""Small inputs that each stand for a kind of fault in publishers' files, with their right outcomes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import PAPER

from lacsh import InputError, Study

CASES = PAPER.parents[1] / "cases"
pytestmark = pytest.mark.skipif(not CASES.exists(), reason="needs ../shared")

A = np.array([81.2, 79.4, 76.9, 83.1, 74.3, 78.8, 72.5, 80.6])
B = np.array([41.5, 33.2, 29.8, 47.3, 25.1, 36.4, 21.9, 35.7])
LANDS = ["AUT", "BEL", "BGR", "DNK", "HUN", "PRT", "ROU", "ESP"]
TREES = ["Alder", "Birch", "Cedar", "Damson"]
NORTH = [f"{tree}, North" for tree in TREES]
SOUTH = [f"{tree}, South" for tree in ("Alder", "Fir", "Gorse", "Hazel")]
COUNTIES = [f"0500000US0900{i}" for i in range(1, 9)]
QUICK = {"chains": 2, "draws": 100, "warmup": 200, "jobs": 1, "progress": False}


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def case(name):
        for path in (CASES / name).iterdir():
            shutil.copyfile(path, path.name)

    return case


def data(old="", new=""):
    Path("study.toml").write_text(Path("study.toml").read_text().replace(old, new))
    return Study.read("study.toml").data()


def aside(data):
    return set(data.left_out["name"][data.left_out["kind"] == "aggregate"])


def order():
    return Study.read("study.toml").fit(**QUICK).ranking().index.tolist()


READ = {
    "survey_as_unit": (LANDS, A, B + 50),
    "stacked_levels": ([f"{land}{i}" for land in ("AT", "BE") for i in range(1, 5)], A, B),
    "numeric_country_codes": (LANDS, A, B),
    "two_header_rows": (COUNTIES, A, B),
    "units_across": (LANDS, A, B),
    "key_heading_with_year": ([f"X0600000{i}" for i in range(1, 9)], A, B),
    "two_column_key": (NORTH + SOUTH, A, B),
    "code_prefix": (COUNTIES, A, B),
    "value_flags": (LANDS, A, np.where(np.array(LANDS) == "HUN", np.nan, B)),
    "text_named_xls": (LANDS, A, B),
}


@pytest.mark.parametrize("name", READ)
def test_the_eight_units_are_read(case, name):
    case(name)
    units, *columns = READ[name]
    metrics = data().inputs["metrics"]
    assert sorted(metrics.index) == sorted(units)
    np.testing.assert_allclose(metrics.loc[units], np.transpose(columns))


def test_what_goes_with_their_values(case):
    case("stacked_levels")
    assert aside(data()) == {"AUT", "BEL"}
    case("numeric_country_codes")
    assert data().info.loc["AUT", "latitude"] == pytest.approx(48.2, abs=0.1)
    case("two_header_rows")
    assert data().label("T01_001E") == "Estimate!!Life"
    case("key_heading_with_year")
    assert data().info["name"].tolist()[:4] == TREES
    case("value_flags")
    assert "life is flagged p for BEL." in data().notes


def test_packed_key(case):
    case("packed_key")
    with pytest.raises(InputError, match="copies of each other"):  # as A + 2 and A - 2 are
        data()
    third = '[variables.other]\nwhere.sex = "F"\nyear = 2015\n'
    original = Path("study.toml").read_text()
    for name, other, expected in (("women", "men", A + 2), ("men", "women", A - 2)):
        Path("study.toml").write_text(original + third)
        metrics = data(f"[variables.{other}]", f'[variables.{other}]\nrole = "unused"').inputs["metrics"]
        np.testing.assert_allclose(metrics.loc[LANDS, name], expected)
    with pytest.raises(InputError, match="'sex' is F, M"):
        Study.read("study_no_where.toml").data()


def test_cells_of_other_tables(case):
    case("china_total")
    metrics = data().inputs["metrics"]
    assert metrics.loc[["CHN", "HKG", "TWN"]].to_numpy().tolist() == [[77.1, 29.5], [85, 52], [80.9, 44]]
    assert aside(data()) == {"China"}
    case("country_spellings")
    metrics = data().inputs["metrics"]
    assert metrics.loc["GRC", ["a", "b"]].tolist() == [81.7, 27] and aside(data()) == {"EU27_2020", "EA20"}
    assert metrics.loc[["HKG", "MAC"], "c"].tolist() == [66, 65]
    case("year_over_measure")
    metrics = data().inputs["metrics"]
    assert len(metrics) == 8 and metrics.loc[["AUT", "DNK"]].to_numpy().tolist() == [
        [1.03, 0.04],
        [1.08, 0.18],
    ]
    case("bounded_values")
    metrics = data().inputs["metrics"]
    assert metrics.loc[["D01", "D04", "D06"]].to_numpy().tolist() == [
        [250_000, 2.5],
        [2500, 19],
        [71_500, 2.5],
    ]
    assert sum("bound" in note for note in data().notes) == 3
    case("years_as_units")
    metrics = data().inputs["metrics"]
    assert len(metrics) == 24 and metrics.loc["1996"].tolist() == [73.8, 25.1, 29.3]


def test_census_sentinel(case):
    case("census_sentinel")
    with pytest.raises(InputError, match="'income' is -666666666 for D21"):
        data()
    assert (
        data("[variables.income]", "[variables.income]\nmissing = [-666666666]")
        .inputs["metrics"]
        .isna()
        .any()
        .any()
    )
    assert 1 < order().index("D21") < 7


def test_xy_in_degrees(case, command, monkeypatch):
    case("xy_in_degrees")
    monkeypatch.setattr("lacsh.cli.results.present", lambda fit, folder: None)
    for shown in (command("check", "study.toml"), command("fit", "study.toml", "--draws", 10)):
        assert "14.2 km" in shown and 'xy = "degrees"' in shown
    km = 1000 * np.max(data("[units]", '[units]\nxy = "degrees"').distance_matrix())
    assert km == pytest.approx(1343.7, abs=0.1)


@pytest.mark.parametrize("name", ["check", "fit"])
def test_direction_contradicted(case, command, name):
    case("direction_contradicted")
    assert "poverty, college" in command(name, "study.toml", code=1)


def test_text_covariate_and_binary_treatment(case, command):
    case("text_covariate")
    assert data().covariates.shape[1] == 2
    case("binary_treatment")
    assert "two values: 0, 1" in (shown := command("check", "study.toml")) and "T2" not in shown


def test_init_upside_down(case, drafted):
    case("init_upside_down")
    metrics, _ = drafted("districts.csv")
    assert {name: keys["direction"] for name, keys in metrics.items() if keys["direction"] != "lower"} == {
        "college": "higher"
    }
    assert len(metrics) == 7 and order()[::23] == ["D24", "D01"]


def test_coinr_workbook(case, drafted):
    case("coinr_workbook")
    metrics, study = drafted("index.xlsx")
    directions = {name: keys["direction"] for name, keys in metrics.items()}
    assert directions == {"Ind1": "lower", "Ind2": "lower", "Ind3": "higher"}
    assert study["years"]["outcome"] == 2020 and order()[::23] == ["D24", "D01"]


@pytest.mark.parametrize(
    ("name", "file"), [("init_dimension_total", "long.csv"), ("init_many_sheets", "domains.xlsx")]
)
def test_init_finds_both_metrics(case, drafted, name, file):
    case(name)
    metrics, _ = drafted(file)
    assert all(keys.get("where") == {"SEX": "TOT"} or "sheet" in keys for keys in metrics.values())
    found = data().inputs["metrics"]
    np.testing.assert_allclose(found.loc[LANDS] if "AUT" in found.index else found, np.c_[A, B])
