"""`lacsh init` proposes only what it has evidence for."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lacsh import Study
from lacsh.data import countries

UNITS = pd.Index([f"R{i:02}" for i in range(60)], name="code")


@pytest.fixture
def metric():
    """Makes a column that rises with the units' well-being, or with a negative `slope` falls."""
    rng = np.random.default_rng(0)
    return lambda slope=1: 20 + slope * np.linspace(-3, 3, len(UNITS)) + rng.normal(0, 0.7, len(UNITS))


def write(name="data.csv", **columns):
    pd.DataFrame(columns, UNITS).to_csv(name)
    return name


def directions(metrics):
    return {label: keys.get("direction") for label, keys in metrics.items()}


def test_unknown_names_cast_no_vote_and_follow_the_known(drafted, metric):
    metrics, _ = drafted(write(poverty=metric(-1), x1=metric(-1), x2=metric(-1), x3=metric(-1), x4=metric()))
    assert directions(metrics) == dict.fromkeys(["poverty", "x1", "x2", "x3"], "lower") | {"x4": "higher"}


@pytest.mark.parametrize(
    "slopes",
    [
        {"x1": 1, "x2": -1, "x3": -1},
        {"Income score": -1, "Poverty score": 1, "Not in poverty": 1},
        {"unemployment": 0, "x1": -1, "x2": -1},
        {"poverty": -1, "mortality": 1, "x1": 1},
    ],
    ids=["no name", "turned names", "an unrelated name", "names that disagree"],
)
def test_without_evidence_the_direction_stays_open_and_check_asks(drafted, command, metric, slopes):
    metrics, _ = drafted(write(**{name: metric(slope) for name, slope in slopes.items()}))
    assert directions(metrics) == dict.fromkeys(slopes)
    assert "which way is up" in command("check", "study.toml", code=1)


def test_scores_under_the_names_of_their_sources_get_no_direction(drafted, metric):
    scores = {name: np.minimum(100, 4.5 * metric()) for name in ("mortality", "poverty", "hunger")}
    assert directions(drafted(write(**scores))[0]) == dict.fromkeys(scores)
    by_group = countries.table().groupby("income_group").groups
    poor_to_rich = pd.Index([*by_group["Low income"][:20], *by_group["High income"][:40]], name="code")
    for slope, direction in ((1, None), (-1, "lower")):
        pd.DataFrame({name: metric(slope) for name in scores}, poor_to_rich).to_csv("lands.csv")
        assert directions(drafted("lands.csv")[0]) == dict.fromkeys(scores, direction)


def test_spans_of_years_and_coded_dimensions_are_drafted(drafted, metric):
    items = [("X1", "Life expectancy", "Persons"), ("X2", "Schooling", "Years")]
    keys = [dict(zip(("Item code", "Item", "Measured in"), item, strict=True)) for item in items]
    rows = [pd.DataFrame({**x, "Year": "2017-2019", "Value": metric()}, UNITS) for x in keys]
    pd.concat(rows).to_csv("long.csv")
    assert list(drafted("long.csv")[0]) == ["Life expectancy", "Schooling"]
    assert Study.read("study.toml").data().year == 2018


def test_codes_coordinates_counts_margins_and_totals_are_no_metrics(drafted, metric):
    rng = np.random.default_rng(1)
    people = rng.lognormal(10, 1.5, 60).round()
    good = {"E_LIFE": metric(), "jobs": metric(), "school": metric(), "gdp per head": (metric() ** 8 // 1e5)}
    others = {"StateCode": rng.integers(1, 50, 60), "centroid_lat": metric(), "centroid_lon": metric()}
    others |= {"people": people, "output": people * metric(), "M_LIFE": metric(), "jobs std err": metric()}
    others |= {"both": good["jobs"] + 2 * good["school"], "place": pd.Series(metric(), UNITS).rank()}
    others |= {"logged": np.log(good["jobs"]), "coastal": rng.integers(0, 2, 60), "Population": metric(0)}
    others |= {"ST": rng.integers(1, 50, 60), "key": [f"{k:03}" for k in rng.integers(1, 99, 60)]}
    others |= {"deaths": people / 9999 * metric(0)}
    metrics, study = drafted(write(**good, **others))
    assert list(metrics) == list(good) and study["units"]["file"] == "data.csv"


def test_many_candidates_give_a_short_file_to_choose_from(drafted, command, metric):
    metrics, _ = drafted(write(**{f"topic{i}x": metric() for i in range(80)}))
    text = Path("study.toml").read_text()
    assert not metrics and len(text.splitlines()) < 110 and "20 more" in text
    assert "remove the #" in command("check", "study.toml", code=1)
    Path("study.toml").write_text(re.sub(r"# (?=topic[12]x)", "", text))
    assert Study.read("study.toml").data().metrics.columns.tolist() == ["topic1x", "topic2x"]
    assert list(drafted("data.csv", "--match", "topic79", "--match", "TOPIC7X")[0]) == [
        "topic7x",
        "topic79x",
    ]


def test_a_dimension_is_taken_at_its_total_or_else_at_each_value(drafted, metric):
    slices = [("life", "Female"), ("life", "Both sexes"), ("jobs", "Female"), ("jobs", "Male")]
    rows = [
        pd.DataFrame({"Indicator": x, "Sex": sex, "Value": metric(), "Low": 1}, UNITS) for x, sex in slices
    ]
    pd.concat(rows).to_csv("long.csv")
    metrics, _ = drafted("long.csv")
    assert [(keys["series"], keys["where"]["Sex"]) for keys in metrics.values()] == slices[1:]
    np.testing.assert_array_equal(Study.read("study.toml").data().inputs["metrics"]["life"], rows[1]["Value"])


def test_every_sheet_is_looked_at(drafted, metric):
    first = pd.DataFrame({"Estimate": metric()}, UNITS)
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["Read me"]}).to_excel(book, sheet_name="Notes", index=False)
        for name, sheet in {
            "Law": first,
            "Voice": first.assign(Estimate=metric()),
            "Top": first[10:],
        }.items():
            sheet.to_excel(book, sheet_name=name)
    assert list(drafted("book.xlsx")[0]) == ["Law, Estimate", "Voice, Estimate"]
    assert "sheet 'Notes'" in Path("study.toml").read_text()


def test_a_coinr_structure_gives_pillars_directions_and_weights(drafted, command, metric):
    columns = {
        "i1": metric(),
        "i2": metric(-1),
        "i3": metric(),
        "i4": metric(-1),
        "pop": metric(0),
        "i5": metric(),
    }
    pd.DataFrame({"uName": "Vale " + UNITS, "uCode": UNITS, **columns}).to_csv("iData.csv", index=False)
    meta = """iCode,iName,Level,Parent,Direction,Weight,Type,Denominator
        i1,Life,1,P,1,1,Indicator,NA\ni2,Pain,1,P,-1,1,Indicator,NA\ni3,Peace,1,Q,-1,1,Indicator,NA
        i4,Fires,1,Q,1,1,Indicator,pop\ni5,Spare,1,Q,1,0,Indicator,NA\nP,Health,2,I,1,3,Aggregate,NA
        Q,Risk,2,I,-1,1,Aggregate,NA\nI,Index,3,NA,1,1,Aggregate,NA\npop,People,NA,NA,NA,NA,Denominator,NA"""
    Path("iMeta.csv").write_text(meta)
    metrics, _ = drafted("iData.csv", "iMeta.csv")
    assert directions(metrics) == {
        "Life": "higher",
        "Pain": "lower",
        "Peace": "higher",
        "Fires per pop": "lower",
    }
    data = Study.read("study.toml").data()
    assert (
        dict(data.pillar_weights) == {"Health": 0.75, "Risk": 0.25} and data.info["name"]["R00"] == "Vale R00"
    )
    np.testing.assert_allclose(data.inputs["metrics"]["fires_per_pop"], columns["i4"] / columns["pop"])
    Path("iMeta.csv").write_text(meta.replace("3,NA", "3,P"))
    assert "circle" in command("init", "iData.csv", "iMeta.csv", "--overwrite", code=1)


def test_odd_headings_stay_text(drafted, metric):
    names = ['say "hi"\n[model]', "a\u2028b = 1 \x7f", "\\ é 名", "{x}"]
    metrics, _ = drafted(write(**{name: metric() for name in names}))
    assert len(metrics) == 4 and Study.read("study.toml").data().metrics.shape[1] == 4
