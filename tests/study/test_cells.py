"""Archives, blocks of headings, annotated and implausible numbers, and coordinates."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lacsh import Data, InputError
from lacsh.data import archive
from lacsh.data.sentinels import suspected_codes
from lacsh.sources import files, numbers

A, B = [71.5, 68.25, 80.5, 77.5, 62.5, 74.5], [3.5, 9.25, 1.5, 4.75, 12.5, 6.5]
LANDS = ["CHL", "GHA", "GRC", "JPN", "KEN", "PER"]
FRAME = pd.DataFrame({"code": LANDS, "a": A, "b": B})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
OPTIONS = '[files."data.csv"]\n'


def assert_right(data):
    assert data.inputs["metrics"].index.tolist() == LANDS
    np.testing.assert_array_equal(data.inputs["metrics"], np.c_[A, B])


def body(pattern):
    return "".join(pattern.format(*row) + "\n" for row in FRAME.to_numpy())


def saved(write, **options):
    write(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMATS = {
    "gzip": lambda: gzip.compress(CLEAN.encode()),
    "zip": lambda: zipped(
        {"a/t.csv": CLEAN, "Metadata_t.csv": CLEAN * 9, "__MACOSX/._t.csv": CLEAN, "x.pdf": "."}
    ),
    "zipped workbook": lambda: zipped({"t.xlsx": saved(FRAME.to_excel, index=False), "readme.txt": "Hello"}),
    "gzipped Stata": lambda: gzip.compress(saved(FRAME.to_stata, write_index=False)),
    "Parquet": lambda: saved(FRAME.to_parquet),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_the_bytes_decide_the_format(prepared, kind):
    assert_right(prepared(content := FORMATS[kind]()))
    with pytest.raises(InputError, match="damaged"):
        prepared(content[:-30])


def test_archives_that_leave_a_choice_or_pass_a_limit(prepared, monkeypatch):
    two = zipped({"old.csv": CLEAN.replace("71.5", "1"), "new.csv": CLEAN})
    with pytest.raises(InputError, match=r"holds old.csv, new.csv. Choose one with sheet"):
        prepared(two)
    assert_right(prepared(two, a='sheet = "new.csv"', b='sheet = "new.csv"'))
    with pytest.raises(InputError, match="archive within an archive"):
        prepared(gzip.compress(two))
    monkeypatch.setattr(files, "MAX_MEGABYTES", 1)
    for large in (gzip.compress(b"1," * 600_000), zipped({"t.csv": "1," * 600_000})):
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            prepared(large)
    monkeypatch.setattr(files, "MAX_MEMBERS", 1)
    with pytest.raises(InputError, match="2 files, and the limit is 1"):
        prepared(two)


def test_stata_labels_and_single_precision(prepared):
    frame = pd.DataFrame({"country": range(6), "a": [1, 2, 3, 5, 6, 7], "b": [1, 2, 3] * 2, "c": [1, 2] * 3})
    labels = {
        "country": dict(enumerate(LANDS)),
        "a": {1: "Most free", 7: "Least free"},
        "c": {1: "x", 2: "x"},
    }
    labels["b"] = {1: "low", 2: "middling", 3: "high"}
    metrics = prepared(saved(frame.to_stata, write_index=False, value_labels=labels)).inputs["metrics"]
    np.testing.assert_array_equal(metrics.loc[LANDS], frame[["a", "b"]])
    single = saved(FRAME.assign(a=np.float32([-99.9, *A[1:]])).to_parquet)
    assert prepared(single, a="missing = [-99.9]").inputs["metrics"]["a"].count() == 5
    with pytest.raises(InputError, match=r"missing = \[-99.9\]"):
        prepared(single)


HEADERS = {
    "labels under codes": "code,a,b\nid,Life,Deaths\n" + body("{},{},{}"),
    "codes under labels": "code,a,b,c\nplace,v1,v2,v3\n" + body("{},{},{},1"),
    "tags": "code,a,b\n#country,#life,#deaths\n" + body("{},{},{}"),
    "years over measures": ",2018,2018,2019,2019\ncode,a,b,a,b\n" + body("{0},1.5,2.5,{1},{2}"),
    "years over a gap": ",2018,2018,2019,2019\n\ncode,a,b,a,b\n" + body("{0},1.5,2.5,{1},{2}"),
    "headings repeated round the years": "code,a,b,a,b\ncode,2018,2018,2019,2019\ncode,a,b,a,b\n"
    + body("{0},1.5,2.5,{1},{2}"),
    "merged years over measures": "Title\n,2018,,2019,\ncode,a,b,a,b\n" + body("{0},1.5,2.5,{1},{2}"),
    "merged measures over years": ",a,,b,\ncode,2018,2019,2018,2019\n" + body("{0},1.5,{1},2.5,{2}"),
    "the key beside the measures": "code,a,,b,\n,2018,2019,2018,2019\n" + body("{0},1.5,{1},2.5,{2}"),
    "measures over units over years": ",a,,b,\ncode,(%),,(%),\n,2019,,2019,c\nNORTH,,,,\n"
    + body("{},{},d,{},e"),
    "a footer of several cells": CLEAN + "\nFor more,see,our site\n\nCode,Licence\nx,y,z,w\n",
    "a second table": CLEAN + "\nland,c,d\nCHL,1.5,2.5\n",
    "countries across": FRAME.set_index("code").T.to_csv(),
    "countries across, labelled last": FRAME.set_index("code").T.assign(of=["a", "b"]).to_csv(index=False),
    "countries across, with years": FRAME.set_index("code")
    .T.assign(year=2019)
    .set_index("year", append=True)
    .to_csv(),
}


@pytest.mark.parametrize("form", HEADERS)
def test_a_header_is_a_block_of_rows(prepared, form):
    assert_right(prepared(HEADERS[form], "years.outcome = 2019"))


def test_what_a_header_leaves_open_is_not_guessed(prepared):
    with pytest.raises(InputError, match="'a' could be Men a, Women a"):
        prepared(",Men,,Women,\ncode,a,b,a,b\n" + body("{0},1.5,2.5,{1},{2}"))
    with pytest.raises(InputError, match=r"row 2 \(CHL\), column 'a': 'n.d.'"):
        prepared(CLEAN.replace("71.5,3.5", "n.d.,n.d."))
    assert len(prepared(CLEAN.replace("CHL,71.5,3.5", "CHL,1999,2001")).indexed) == 6
    across = FRAME.assign(code=list("uvwxyz")).set_index("code").T.to_csv()
    assert prepared(across, OPTIONS + "across = true").inputs["metrics"]["b"].tolist() == B
    with pytest.raises(InputError, match=r"column 3 \(v\)"):
        prepared(across.replace("9.25", "9 or 10"), OPTIONS + "across = true")
    second = prepared(HEADERS["a second table"]).left_out.iloc[0]
    assert second["name"] == "CHL, row 10" and "second table" in second["reason"]


@pytest.mark.parametrize(
    "cell",
    [
        "71.5 bep",
        "71.5*",
        "71.5 (a)",
        "71.5\u00b2",
        "<71.5",
        "\u2265 71.5",
        "71.5+",
        "71.5 [70.1-72.9]",
        "71.5 ± 2",
    ],
)
def test_an_annotation_is_kept_as_a_note(prepared, cell):
    data = prepared(CLEAN.replace("71.5", cell))
    assert_right(data)
    assert len(data.notes) == 1 and data.notes[0].endswith("for CHL.")
    assert (
        prepared(CLEAN.replace("71.5", cell), a=f'missing = ["{cell}"]').inputs["metrics"]["a"].count() == 5
    )


@pytest.mark.parametrize("cell", ["71.5 m", "71.5 bn", "71.5 km", "71.5 (m)", "(71.5)", "70-72", "7 1"])
def test_what_could_change_a_number_is_refused_and_never_called_missing(prepared, cell):
    with pytest.raises(InputError, match="is not a finite number") as refusal:
        prepared(CLEAN.replace("71.5", cell))
    assert "missing" not in str(refusal.value)


def test_only_the_rows_that_the_study_uses_are_judged(prepared):
    assert_right(prepared(CLEAN + "NOR,about 7,1\nNOR,8,2\n", 'units.exclude = ["NOR"]'))
    years = pd.concat([FRAME.assign(year=2019), FRAME.assign(year=2018, a="7 or 8", b="1.5 p")])
    data = prepared(years.to_csv(index=False), "years.outcome = 2019")
    assert_right(data)
    assert not any("flagged" in note for note in data.notes)


@settings(max_examples=80, deadline=None)
@given(
    st.lists(
        st.text("0123456789", min_size=1, max_size=3) | st.text("019.-e+", max_size=6), min_size=1, max_size=4
    )
)
def test_the_quick_way_through_plain_numbers_agrees_with_the_careful_one(texts):
    cells = np.array(texts, object)
    if (quick := numbers._plain(cells)) is not None:
        np.testing.assert_array_equal(quick, numbers.NumberReader(cells, None, None)._spelt(cells, set())[0])


@pytest.mark.parametrize("code", [-666666666, -222222222, 99999, 999.9, -9998, -32768, 1e30, -12345])
def test_a_sentinel_of_any_size_is_stopped(prepared, code):
    with pytest.raises(InputError, match="for CHL, which looks like a code") as refusal:
        prepared(content := CLEAN.replace("71.5", str(code)))
    advice = str(refusal.value).split("Give the variable ")[1].split(", or")[0]
    assert prepared(content, a=advice).inputs["metrics"]["a"].count() == 5


def test_data_stops_a_sentinel_too_but_still_loads_what_was_stored():
    metrics = FRAME.set_index("code").replace(71.5, -666666666)
    with pytest.raises(InputError, match="'a' is -666666666 for CHL, which looks like a code"):
        Data(metrics)
    stored = archive.pack(Data(metrics, missing_codes={"a": []}).inputs | {"missing_codes": {}})
    assert Data.from_bytes(stored).given_metrics["a"].tolist() == metrics["a"].tolist()


def test_real_values_are_not_taken_for_sentinels():
    rng = np.random.default_rng(0)
    for values in (
        rng.lognormal(5, 2.5, 200).round(),
        rng.normal(0, 400, 200).round(),
        np.r_[rng.uniform(0, 600, 50), 999],
    ):
        assert not suspected_codes(values).any()


def places(first="x", second="y", scale=1.0):
    x, y = np.array([[410, 455, 520, 600, 385, 700], [5200, 5310, 5150, 5420, 5600, 5275]]) * scale
    return FRAME.assign(code=list("uvwxyz"), **{first: x, second: y}).to_csv(index=False)


@pytest.mark.parametrize(
    "headings",
    [("Longitude (deg)", "Latitude (deg)"), ("INTPTLONG", "INTPTLAT"), ("centroid_lon", "centroid_lat")],
)
def test_coordinates_under_their_usual_headings(prepared, headings):
    assert prepared(places(*headings, 0.01)).coordinates.loc["u"].tolist() == pytest.approx([52, 4.1])


def test_a_misspelt_coordinate_is_named_but_other_columns_are_left_alone(prepared):
    with pytest.raises(InputError, match="Is 'longitdue' the longitude"):
        prepared(places("longitdue", "latitude", 0.01))
    assert prepared(places("long term", "latitude", 0.01)).coordinates is None


def test_planar_coordinates_must_be_in_km_or_say_what_they_are_in(prepared, command):
    own = 'units.file = "data.csv"\n'
    km = prepared(places(), own).coordinates
    assert "Warning: x and y" not in command("check", "study.toml")
    with pytest.raises(InputError, match='xy = "m"'):
        prepared(places(scale=1000), own)
    assert prepared(places(scale=1000), own + 'units.xy = "m"').coordinates.equals(km)
    assert prepared(places("x (m)", "y (m)", 1000), own).coordinates.equals(km)
    prepared(places(scale=0.01), own)
    assert "Warning: x and y" in command("check", "study.toml")
    assert prepared(places(scale=0.01), own + 'units.xy = "degrees"').coordinates.loc["u", "latitude"] == 52


def test_distances_are_joined_by_label(prepared):
    at = np.array([0, 100, 250, 450, 700, 1000])
    km = pd.DataFrame(np.abs(at[:, None] - at), LANDS, LANDS)
    muddled = km[LANDS[::-1]].assign(note="x", code=LANDS, NOR=5).to_csv(index=False)
    data = prepared(CLEAN, 'units.distances = "km.csv"', km=muddled)
    np.testing.assert_allclose(1000 * data.distance_matrix(), km)


def test_a_comparison_in_which_lower_is_better_is_turned(prepared):
    ranked = FRAME.assign(place=FRAME["a"].rank(ascending=False)).to_csv(index=False)
    data = prepared(ranked, b='[variables.place]\nrole = "comparison"\ndirection = "lower"')
    assert data.info[data.comparisons[0]].corr(data.inputs["metrics"]["a"].rank()) == pytest.approx(1)


def test_check_shows_how_each_file_was_read(prepared, command):
    names = ["Aš", "Brno", "Cheb", "Děčín", "Kolín", "Most"]
    content = FRAME.assign(code=range(1, 7), name=names, Year=2019).to_csv(index=False).encode("cp1250")
    prepared(content, OPTIONS + 'encoding = "cp1250"')
    shown = command("check", "study.toml")
    assert all(part in shown for part in ("cp1250", "'code' and 'name'", "'Year'", "Děčín"))


def test_the_units_left_out_are_counted_alike_everywhere(prepared, command, blank_figures):
    more = "NOR,80,2\nWLD,70,5\nAtlantis,1,1\nSWE,81,1\n"
    data = prepared(CLEAN + more, 'units.exclude = ["NOR"]')
    assert "2 left out" in repr(data) and "Left out: 2." in command("check", "study.toml")
    assert "Left out: 2." in command("fit", "study.toml", "--draws", 10, "--out", "out")
    assert "and 2 left out" in Path("out/report.html").read_text("utf-8")
