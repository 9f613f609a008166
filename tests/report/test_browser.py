import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from reported import AWKWARD_METRICS, awkward, world

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser"))), None)
pytestmark = pytest.mark.skipif(not BROWSER and os.environ.get("CI") != "true", reason="needs Chromium")


def drive(page, tmp_path):
    """What drive.html sees of this page in headless Chromium, with no network."""
    assert BROWSER, "CI must install Chromium or Chrome"
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        f"--user-data-dir={tmp_path}",
    ]
    options += ["--allow-file-access-from-files", "--disable-background-networking", "--no-proxy-server"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]
    address = f"{Path(__file__).with_name('drive.html').as_uri()}#{page.as_uri()}"
    done = subprocess.run([BROWSER, *options, address], capture_output=True, timeout=180, cwd=tmp_path)
    seen = re.search(r"<pre>(.+?)</pre>", done.stdout.decode(), re.DOTALL)
    assert seen, done.stderr.decode()
    return json.loads(html.unescape(seen[1]))


def test_the_ranking_sorts_searches_and_opens_a_breakdown(world_page, tmp_path):
    fit, seen = world(), drive(world_page, tmp_path)
    table = fit.ranking()
    names = table["name"].tolist()
    assert (seen["first"], seen["all"]) == (names[:20], names)

    by_name, backwards, by_score, by_width, by_place = seen["sorted"]
    assert (by_name[:2], by_name[-1]) == (["Afghanistan", "Albania"], "Zimbabwe")
    assert (backwards, by_score, by_place) == (by_name[::-1], names[::-1], names)
    assert (
        by_width
        == table["name"][(table["rank_high"] - table["rank_low"]).sort_values(kind="stable").index].tolist()
    )

    assert seen["found"]["KOREA"] == [name for name in names if "Korea" in name]
    assert seen["found"]["nzl"] == ["New Zealand"]
    assert seen["found"]["low income south asia"].count("Afghanistan") == 1
    assert "Chad" not in seen["found"]["low income south asia"]
    assert (seen["found"]["zzz"], seen["count"]) == ([], "0 of 185 match")

    assert seen["opened"].startswith("Why Afghanistan has") and seen["closed"]
    cells, parts = (
        [cell.replace("\N{MINUS SIGN}", "-") for cell in seen["parts"]],
        fit.breakdown("AFG").iloc[0],
    )
    rows = {label: (value, float(adds)) for label, value, adds in zip(*[iter(cells)] * 3, strict=True)}
    years = fit.data.inputs["metrics"].at["AFG", "life_expectancy"]
    assert float(rows["Life expectancy (years)"][0]) == pytest.approx(years, abs=0.05)
    assert {label.rstrip("\N{NO-BREAK SPACE}↓"): adds for label, (_, adds) in rows.items()} == pytest.approx(
        parts.rename(fit.data.label).to_dict(), abs=0.006
    )
    rival, chance = seen["chance"]
    assert int(chance.rstrip("%")) == pytest.approx(100 * fit.probability_above("AFG", rival), abs=0.51)
    assert seen["overflow"] == [[0, 0]] * 3


def test_the_joint_models_breakdown_adds_policy_and_neighbours(joint_page, tmp_path):
    seen, fit = drive(joint_page, tmp_path), awkward(joint=True)
    unit = next(
        unit for unit, name in fit.ranking()["name"].items() if seen["opened"].startswith(f"Why {name} has")
    )
    shown = dict(zip(seen["parts"][::3], seen["parts"][2::3], strict=True))
    adds = [float(shown[label].replace("\N{MINUS SIGN}", "-")) for label in ("The policy", "Neighbours")]
    assert adds == pytest.approx(fit.breakdown([unit]).iloc[0, -2:].tolist(), abs=0.006)


def test_names_stay_text_in_the_running_page(awkward_page, tmp_path):
    seen = drive(awkward_page, tmp_path)
    assert seen["all"] == [name.replace("\x00", "") for name in awkward().ranking()["name"]]
    assert seen["found"]["<script"] == ["<script>alert(1)</script>"]
    assert seen["found"]["turkiye"] == ["Türkiye"]
    assert set(seen["parts"]) >= set(AWKWARD_METRICS)
    assert seen["images"] == 0
    assert seen["overflow"] == [[0, 0]] * 3
