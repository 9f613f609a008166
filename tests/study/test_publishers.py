"""Publishers' files against pandas's reading of the same cells, and what `init` makes of them.

The files are not ours to ship, so may be absent. ALL_FILES=1 adds the slow ones.
"""

import os

import numpy as np
import pandas as pd
import pytest
from support import PAPER, needs_paper

from lacsh import InputError, Study
from lacsh.data import countries
from lacsh.sources.source import UNDATED
from lacsh.study.reading import preparation
from lacsh.study.schema import validated

FOLDER = PAPER.parent / "publishers"
ALL_FILES = bool(os.environ.get("ALL_FILES"))
pytestmark = [needs_paper, pytest.mark.filterwarnings("ignore:The default load_merged_cells")]


def csv(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def sheet(path, name, **options):
    return pd.read_excel(path, name, engine="calamine", **options)


def eurostat(path, prefix, year):
    column = csv(path, sep="\t", index_col=0)[f"{year} "].filter(like=prefix)
    return column.rename(lambda key: key.split(",")[-1]).str.split().str[0]


def long(path, rows, unit, value):
    return csv(path).query(rows).set_index(unit)[value]


def constituencies(path):
    table = csv(path, sep=";", index_col="Wahlkreis-Name").query(
        "`Wahlkreis-Nr.`.str.len() < 3 | `Wahlkreis-Nr.` < '3'"
    )
    return table["Arbeitslosenquote März 2017 - insgesamt"].str.replace(",", ".").rename(str.strip)


# By the start of its name: a variable, a year, and another way to the same values.
READINGS = {
    "ACSST": (
        {"column": "S2701_C05_012E"},
        UNDATED,
        lambda x: csv(x, skiprows=[1], index_col=0).iloc[:, 1],
    ),
    "File_10": (
        {"sheet": "Income", "column": "Income - Average score"},
        UNDATED,
        lambda x: sheet(x, "Income", index_col=0)["Income - Average score "],
    ),
    "HDR21": (
        {"column": "Life expectancy at birth"},
        2021,
        lambda x: sheet(x, 0, header=None, index_col=1)[4][8:207].rename({"Congo": "COG"}),
    ),
    "OECD": (
        {"sheet": "Indicator_Last", "column": "Life expectancy"},
        UNDATED,
        lambda x: sheet(x, "Indicator_Last", header=6, index_col=3)["Life expectancy"][1:448],
    ),
    "SDGWSH": (
        {"where": {"Dim1": "SEX_BTSX"}},
        2019,
        lambda x: long(x, "Dim1 == 'SEX_BTSX' & SpatialDimType == 'COUNTRY'", "Country", "Value"),
    ),
    "SVI": (
        {"column": "EP_POV", "missing": [-999]},
        UNDATED,
        lambda x: long(x, "EP_POV != '-999.0'", "FIPS", "EP_POV"),
    ),
    "WEO": (
        {"series": "NGDPD"},
        2019,
        lambda x: csv(x, sep="\t", index_col=2)["2019"].str.replace(",", ""),
    ),
    "WS_TIME": (
        {"series": "WS_TIME_P_ONP"},
        2018,
        lambda x: long(x, "IndicatorId == 'WS_TIME_P_ONP' & SurveyYear == '2018'", "CountryName", "Value"),
    ),
    "btw17": ({"column": "Arbeitslosenquote März 2017 - insgesamt"}, UNDATED, constituencies),
    "oecd_bli": (
        {"series": "Life satisfaction", "where": {"Inequality": "Total"}},
        UNDATED,
        lambda x: long(x, "INDICATOR == 'SW_LIFS' & INEQUALITY == 'TOT'", "LOCATION", "Value"),
    ),
    "rankings": (
        {"column": "poverty"},
        UNDATED,
        lambda x: sheet(x, 0, index_col=0)["poverty"].rename(str),
    ),
    "sdg_08_10.tsv": ({"where": {"unit": "CLV10_EUR_HAB"}}, 2018, lambda x: eurostat(x, "CLV10", 2018)),
    "sdg_08_10_linear": (
        {"where": {"unit": "CLV10_EUR_HAB"}},
        2018,
        lambda x: long(x, "unit == 'CLV10_EUR_HAB' & TIME_PERIOD == '2018'", "geo", "OBS_VALUE"),
    ),
    "tps00001": ({}, 2020, lambda x: eurostat(x, "JAN", 2020)),
    "une_rt": ({}, 2019, lambda x: sheet(x, "Sheet 1", header=9, index_col=0).rename(str).loc["2019"]),
    "wgi": (
        {"sheet": "Political StabilityNoViolence", "column": "Estimate"},
        2022,
        lambda x: sheet(x, "Political StabilityNoViolence", header=14, index_col=1).iloc[:, -6],
    ),
    "wine": ({}, 2014, lambda x: long(x, "Year == '2014' & Area != 'China'", "Area", "Value")),
}


@pytest.mark.parametrize("start", READINGS)
def test_a_study_gives_the_values_of_an_independent_reading(start):
    (path,), (keys, year, reading) = FOLDER.glob(f"{start}*"), READINGS[start]
    if path.stat().st_size > 500_000 and not ALL_FILES:
        pytest.skip("large; set ALL_FILES=1")
    study = {"file": path.name, "variables": {"x": keys, "squared": {"product": ["x", "x"]}}}
    study["years"] = {"outcome": year, "span": [year, year]} if year else {}
    data = preparation(validated(study), FOLDER).data()
    ours = data.inputs["metrics"]["x"].dropna()
    theirs = pd.to_numeric(reading(path), errors="coerce").dropna()
    if data.inputs["countries"]:
        theirs = theirs[[not countries.is_aggregate(label) and label != "FX" for label in theirs.index]]
        theirs = theirs.rename(lambda label: countries.identify(label) or label)
    assert sorted(ours.index) == sorted(theirs.index) and len(ours) > 5
    np.testing.assert_allclose(ours, theirs[ours.index], rtol=1e-14)


# For the files that can be ranked unasked, a unit that is well known to do well, and one to do badly.
ENDS = {"File_10": ("Hart", "Blackpool"), "HDR21": ("Norway", "Chad"), "OECD": ("Zurich", "Guerrero")}
ENDS |= {"oecd_bli": ("Switzerland", "Mexico"), "rankings": ("Ozaukee", "Menominee")}
QUESTIONS = "which way is up|at least two variables|No variable is chosen"
FILES = [path for folder in (FOLDER, PAPER.parent / "downloads") for path in sorted(folder.glob("*.*[!d]"))]
ONCE_WRONG = [path for path in FILES if path.name.startswith(("rankings", "WS_TIME", "sdg_08_10.", "wine"))]


@pytest.mark.parametrize("path", FILES if ALL_FILES else ONCE_WRONG, ids=lambda path: path.name[:20])
def test_init_then_fit_gives_a_sound_ranking_or_asks(command, no_caveats, path):
    command("init", path)
    ends = next((names for start, names in ENDS.items() if path.name.startswith(start)), None)
    options = {"chains": 1, "draws": 20, "warmup": 100, "progress": False}
    if ends is None:
        with pytest.raises(InputError, match=QUESTIONS):
            Study.read("study.toml").fit(**options)
        return
    names = Study.read("study.toml").fit(**options).ranking()["name"].tolist()
    assert names.index(ends[0]) < len(names) / 4 and names.index(ends[1]) > 3 * len(names) / 4
