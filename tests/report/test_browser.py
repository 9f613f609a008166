"""The page as a reader uses it. Every test also fails on a console message or a request."""

import os
import re
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from browser import PROGRAM, Browser
from reported import AWKWARD_IMPRINT, AWKWARD_METRICS, AWKWARD_PILLARS, AWKWARD_UNITS, awkward, quick, world

import lacsh
from lacsh import report
from lacsh.report import explorer, packing, ranking, results
from lacsh.study.imprint import Imprint

pytestmark = pytest.mark.skipif(
    os.name != "posix" or (not PROGRAM and os.environ.get("CI") != "true"), reason="needs Chromium and POSIX"
)
COMMON_NAMES = {
    "Turkey": "TUR",
    "turkiye": "TUR",
    "South Korea": "KOR",
    "Korea, Rep.": "KOR",
    "Viet Nam": "VNM",
    "ivory coast": "CIV",
    "Cote d'Ivoire": "CIV",
    "UK": "GBR",
    "Britain": "GBR",
    "U.S.A.": "USA",
    "America": "USA",
    "Holland": "NLD",
    "Burma": "MMR",
    "Swaziland": "SWZ",
    "Czech Republic": "CZE",
    "Cape Verde": "CPV",
    "East Timor": "TLS",
    "Saint Lucia": "LCA",
    "DRC": "COD",
    "UAE": "ARE",
    "Macedonia": "MKD",
    "Niger": "NER",
    "nzl": "NZL",
}


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    assert PROGRAM, "CI must install Chromium or Chrome"
    yield (browser := Browser(tmp_path_factory.mktemp("browser")))
    browser.close()


@pytest.fixture
def browser(launched):
    launched.complaints, launched.requests = [], []
    yield launched
    assert not launched.complaints
    assert launched.requests and all(re.match(r"file:.*/report\.html\?", url) for url in launched.requests)


def figures(text):
    plain = text.replace("\N{MINUS SIGN}", "-").replace(",", "")
    return [float(found) for found in re.findall(r"-?\d+\.?\d*", plain)]


def listed(browser):
    return browser.texts("#ranks bdi")


def focused(browser):
    return browser.run("document.activeElement.textContent || document.activeElement.id")


def pages(browser):
    return len(re.findall(rb"/Type /Page\b", browser.pdf()))


def assert_fits_a_phone(browser):
    for width in (800, 360, 1300):
        browser.resize(width)
        assert browser.run("document.documentElement.scrollWidth") <= width
        assert not any(browser.each(".scroll:has(#ranks)", "node.scrollWidth - node.clientWidth"))


def test_the_ranking_sorts_and_any_common_name_finds_a_country(browser, world_page):
    table = world().ranking()
    names = table["name"].tolist()
    browser.open(world_page)
    assert listed(browser) == names[:20]
    first, change = table.iloc[0], world().change()["change"][table.index[0]]
    expected = [1, first["score"], first["rank_low"], first["rank_high"], first["group"], change]
    assert figures(" ".join(browser.rows("#ranks")[0])) == pytest.approx(expected, abs=0.0051)

    for words, code in COMMON_NAMES.items():
        browser.type("#search", words)
        assert listed(browser)[0] == table["name"][code], words
    browser.type("#search", "low income south asia")
    assert "Afghanistan" in listed(browser) and "Chad" not in listed(browser)
    browser.type("#search", "Monaco")
    assert not listed(browser) and "Monaco is not ranked: it lacks" in browser.texts("#shown")[0]
    browser.type("#search", "")

    browser.click("#more")
    assert listed(browser) == names and focused(browser) == names[20]
    browser.click("#ranks th:nth-child(2) button")
    by_name = listed(browser)
    assert (by_name[:2], by_name[-1]) == (["Afghanistan", "Albania"], "Zimbabwe")
    browser.press("Enter")
    assert listed(browser) == by_name[::-1]
    browser.click("#ranks th:last-child button")
    changes = world().change().set_index("name")["change"]
    assert changes[listed(browser)].diff().max() <= 1e-4  # closer ones tie on the page
    assert_fits_a_phone(browser)


def test_a_profile_is_reached_compared_and_left_by_the_keyboard_and_prints_on_a_page(browser, world_page):
    fit, table = world(), world().ranking()
    browser.open(world_page)
    browser.type("#find input", "korea")
    browser.press("ArrowDown")
    assert "Korea" in focused(browser)
    browser.type("#find input", "kenya")
    browser.press("Enter")
    assert focused(browser) == "Kenya" and not browser.texts("#report")
    own, change = table.loc["KEN"], fit.change().loc["KEN"]
    tiles = [own["position"], own["score"], own["group"], change["change"]]
    assert figures(" ".join(browser.texts(".tiles b"))) == pytest.approx(tiles, abs=0.0051)
    path = fit.paths().loc["KEN", "score"]
    drawn = [figures(text) for text in browser.each("#profile circle", "node.textContent")[: len(path)]]
    np.testing.assert_allclose(drawn, path.reset_index(), atol=0.0051)

    browser.focus("#peers")
    browser.press("ArrowDown", "ArrowDown")  # past its income group, to its region
    values, region = fit.data.given_metrics, fit.data.info["region"]
    peers, rows = values[region == region["KEN"]].drop("KEN"), browser.rows("#profile")
    marked = {"▲": set(), "▼": set(), "": set()}
    for (_, value, median, rank, _, adds), name in zip(rows, values, strict=True):
        sign, mine = fit.data.directions[name], values.at["KEN", name]
        assert figures(f"{value} {median}") == pytest.approx([mine, peers[name].median()], rel=0.005)
        assert int(rank) == 1 + (sign * values[name] > sign * mine).sum()
        assert figures(adds)[0] == pytest.approx(fit.breakdown("KEN")[name].iloc[0], abs=0.0051)
        gaps = sign * (mine - peers[name].dropna())
        assert ("▲" in value, "▼" in value) == ((gaps > 0).mean() >= 0.8, (gaps < 0).mean() >= 0.8)
        marked[value[0] if value[0] in marked else ""].add(fit.data.label(name))
    for sign, box in (("▲", ".strengths b"), ("▼", ".weaknesses b")):
        assert set(named := browser.texts(box)) <= marked[sign] and len(named) == min(3, len(marked[sign]))
    assert marked["▲"] | marked["▼"]
    assert pages(browser) == 1

    browser.type("#profile-tools input", "Tanzania")
    browser.press("Enter")
    assert browser.texts("#profile h2") == ["Kenya", "Tanzania"]
    assert browser.run("location.hash") == "#unit=KEN&with=TZA"
    ahead = fit.probability_above(*table.index[table.index.isin(["KEN", "TZA"])])
    assert figures(browser.texts("#ahead")[0]) == pytest.approx([np.clip(100 * ahead, 1, 99)], abs=0.56)
    assert_fits_a_phone(browser)
    browser.press("Escape")
    assert browser.texts("#profile") == [] and listed(browser)

    (unit, metric), gaps = fit.suspect_cells().index[0], values.loc["SOM"].isna()
    browser.go(f"#unit={unit}")
    assert fit.data.label(metric) in browser.texts("#caveats")[0].partition("Suspect")[2]
    browser.go("#unit=Somalia")
    assert gaps.any() and all(fit.data.label(x) in browser.texts("#caveats")[0] for x in gaps.index[gaps])
    browser.go("#unit=Monaco")
    assert "Monaco is not ranked" in browser.texts("#profile")[0]


def test_the_map_answers_the_pointer_the_keys_and_its_controls(browser, world_page):
    fit = world()

    def colour_in_the_middle():
        pen = "new OffscreenCanvas(1, 1).getContext('2d')"
        pixel = (
            "(pen.drawImage(node, 24 - node.width / 2, -node.height / 2), pen.getImageData(0, 0, 1, 1).data)"
        )
        return browser.each("#map-canvas", f"((pen) => [...{pixel}])({pen})")

    def read():
        return browser.texts("#map-readout")[0]

    browser.open(world_page, "#map=BRA")  # which centres its capital
    box = browser.box("#map-canvas")
    middle, now = (box["x"] + box["width"] / 2 - 12, box["y"] + box["height"] / 2), colour_in_the_middle()
    browser.press("Escape")
    assert read() == ""
    browser.point(*middle)
    assert read().startswith("Brazil") and browser.texts("#map-tip b") == ["Brazil"]
    assert figures(read()) == pytest.approx(
        [2013, *fit.ranking().loc["BRA", ["score", "position"]]], abs=0.0051
    )

    browser.focus("#map-year")
    browser.press("Home")
    then = fit.paths().loc[("BRA", 1990)]
    assert figures(read()) == pytest.approx([1990, then["score"], then["position"]], abs=0.0051)
    assert colour_in_the_middle() != now and "1990" in browser.texts("#map-key")[0]
    browser.focus("#map-layer")
    browser.press("ArrowDown")
    assert figures(read())[-1] == pytest.approx(fit.change()["change"]["BRA"], abs=0.0051)
    assert browser.each("#map-year", "node.disabled") == [True]

    browser.focus("#map-canvas")
    browser.press("ArrowLeft")
    west = fit.data.find(browser.texts("#map-readout a")[0])
    assert fit.data.info["longitude"][west] < fit.data.info["longitude"]["BRA"]
    browser.press("0")
    assert not browser.texts("#map-canvas.zoomed")
    browser.click("[data-zoom='+']")
    assert browser.texts("#map-canvas.zoomed")
    browser.focus("#map-canvas")
    browser.press("ArrowUp")
    (name,) = browser.texts("#map-readout a")
    browser.press("Enter")
    assert browser.texts("#profile h2") == [name]
    browser.go("#map=BRA")
    browser.click("#map-canvas")
    assert browser.texts("#profile h2") == ["Brazil"]


def test_pillars_on_a_fixed_scale_and_names_that_stay_text(browser, awkward_page, joint_page):
    fit, (low, high) = awkward(), AWKWARD_IMPRINT["goalposts"]
    table, pillar = fit.ranking(), fit.ranking(pillar=AWKWARD_PILLARS[0])
    browser.open(awkward_page)
    assert browser.run("document.title") == AWKWARD_IMPRINT["title"]
    assert browser.each("img", "node.naturalWidth") == [8]  # the logo, and no other
    browser.click("#more")
    assert listed(browser) == table["name"].tolist()
    browser.focus("#ranked-by")
    browser.press("ArrowDown")
    assert listed(browser)[: len(pillar)] == pillar["name"].tolist()
    shown = [figures(row[2])[0] for row in browser.rows("#ranks")[: len(pillar)]]
    np.testing.assert_allclose(shown, 100 * (pillar["score"] - low) / (high - low), atol=0.051)
    assert_fits_a_phone(browser)

    earlier = fit.paths(pillar=AWKWARD_PILLARS[0]).xs(2019, level="year")
    then = earlier.loc[next(name for name in AWKWARD_UNITS if name in earlier.index)]
    browser.go(f"#map={quote(then.name)}")
    browser.focus("#map-layer")
    browser.press("ArrowDown")
    browser.focus("#map-year")
    browser.press("ArrowLeft")
    expected = [2019, 100 * (then["score"] - low) / (high - low), then["position"]]
    assert figures(browser.texts("#map-readout")[0])[-3:] == pytest.approx(expected, abs=0.051)

    for name in ("<script>alert(1)</script>", "-->&amp;", "日本"):
        browser.go("#ranking")
        browser.type("#search", name)
        browser.click("#ranks tbody a")
        assert browser.texts("#profile h2") == [name]
    text = browser.texts("#profile")[0]
    assert all(
        name in text for name in [*AWKWARD_METRICS, *AWKWARD_PILLARS, *AWKWARD_IMPRINT["units"].values()]
    )
    assert len(browser.texts("img")) == 1 and pages(browser) == 1

    browser.open(joint_page, "#unit=NA")
    adds = {row[0]: figures(row[-1]) for row in browser.rows("#profile")}
    borrowed = awkward(joint=True).breakdown("NA").iloc[0, -2:].tolist()
    assert adds["The policy"] + adds["Neighbours"] == pytest.approx(borrowed, abs=0.0051)


def test_a_page_that_runs_out_of_room_still_finds_every_unit(browser, tmp_path, monkeypatch):
    count, rng = results.MANY + 1, np.random.default_rng(0)
    # Far from any power of ten, so that every value keeps three digits.
    metrics = pd.DataFrame(rng.normal(50, 1, (count, 1)) + rng.normal(size=(count, 4))).add_prefix("m")
    names = pd.DataFrame({"name": [f"Ward {k}" for k in range(count)]})
    fit = quick(lacsh.Data(1e-3 * metrics, lower_is_better=[], units=names), draws=20, warmup=20)
    monkeypatch.setattr(report, "_chapters", lambda fit: [ranking.ranking_chapter])
    monkeypatch.setattr(results, "MOST_PAIRED", 5)
    columns = explorer.Explorer(results.Results(fit, Imprint())).pack.columns
    room = sum(len(columns[name]["bytes"]) for name in columns if not name.startswith(("value", "parts")))
    monkeypatch.setattr(packing, "BUDGET", room + 2.5 * len(columns["value0"]["bytes"]))
    browser.open(fit.report(tmp_path))
    assert "it leaves out some metrics" in browser.texts("#ranking")[0]
    browser.click("#more")
    assert listed(browser) == fit.ranking()["name"].head(220).tolist()
    last = fit.ranking().index[-1]
    browser.type("#find input", f"ward {last}")
    browser.press("Enter")
    assert figures(" ".join(browser.texts(".tiles b")))[::2] == [count, 10]
    rows = browser.rows("#profile")
    assert 0 < len(rows) < 4
    for name, value, *_ in rows:
        assert figures(value)[0] == pytest.approx(1e-3 * metrics[name][last], rel=0.005)
