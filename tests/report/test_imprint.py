"""The [report] section, the workbook, and what the command prints."""

import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from reported import AWKWARD_IMPRINT, AWKWARD_METRICS, AWKWARD_UNITS, LOGO, Document, awkward, quick, simulate
from small_study import STUDY, command, write_study

import lacsh
from lacsh import report
from lacsh.report import areas, checks, inputs, ranking
from lacsh.report.workbook import Sheet, workbook_bytes
from lacsh.study import imprint

SECTION = """[report]
title = "How regions fare"
organisation = "The Institute"
noun = "county"
year = 2024
scale = "0-100"
logo = "logo.png"
"""


def bitmap(size=(8, 8)):
    Image.new("1", size).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path)
    described = STUDY.replace("income = {}", 'income = {unit = "euros", source = "The tax office"}')
    Path("study.toml").write_text(described + SECTION)
    Path("logo.png").write_bytes(bitmap())
    return Path("study.toml")


def test_the_section_names_the_report_can_be_edited_and_outlasts_its_study(study, monkeypatch):
    chapters = [ranking.ranking_chapter, inputs.data_chapter, checks.sum_up]
    monkeypatch.setattr(report, "_chapters", lambda fit: chapters)
    code, printed = command("fit", study, "--out", "out")
    page, table = Document(Path("out/report.html")), pd.read_csv("out/ranking.csv")
    assert code == 0 and "How regions fare Data for 2024 · 20 counties" in page.text
    assert page.text.index("The Institute") < page.text.index("Data for 2024")
    assert (
        "income (euros) metric" in page.text and "The tax office" in page.text and "regions.csv" in page.text
    )
    findings = page.text.partition(" Findings Who")[2].partition(" Scores run from")[0]
    assert "of 20 counties in 2024" in findings and findings in " ".join(printed.split())
    assert set(table["year"]) == {2024} and table["score_100"].between(0, 100, "neither").all()
    first_score = float(re.search(r"-?\d+\.\d", printed.partition("90% of ranks")[2])[0])
    assert first_score == pytest.approx(table["score_100"][0], abs=0.05005)  # both are rounded

    study.write_text(study.read_text().replace("How regions fare", "A second title"))
    assert command("resume", "out")[0] == 0  # no draw depends on it
    for name in ("study.toml", "logo.png"):
        Path(name).unlink()
    assert command("report", "out", "--out", "copy")[0] == 0
    page = Document(Path("copy/report.html"))
    assert "A second title" in page.text and "The tax office" in page.text
    assert [found["src"][:22] for tag, found in page.tags if tag == "img"] == ["data:image/png;base64,"]


@pytest.mark.parametrize(
    ("logo", "line", "message"),
    [
        (None, "", "logo.png does not exist"),
        (b"<html></html>", "", "is not a whole PNG"),
        (bitmap((300, 300))[:60], "", "is not a whole PNG"),
        (bytes(imprint.MOST_LOGO_BYTES + 1), "", "the limit is 500 kB"),
        (bitmap((4001, 4001)), "", "over 16,000,000 pixels"),
        (LOGO.encode(), 'peers = "regoin"', "Unknown group for peers"),
        (LOGO.encode(), "goalposts = [2, -2]", "goalposts are the index's scores at 0 and at 100"),
        (LOGO.encode(), 'subtitel = "x"', "Did you mean 'subtitle'"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_bad_section_is_refused_before_any_sampling(study, logo, line, message):
    Path("logo.png").unlink() if logo is None else Path("logo.png").write_bytes(logo)
    study.write_text(study.read_text() + line)
    code, printed = command("fit", study, "--out", "out")
    assert code == 1 and message in printed and not Path("out").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"title": 3}, "title: This should be a valid string"),
        ({"scale": "0-10"}, "Did you mean '0-100'"),
        ({"noun": ""}, "noun is a word"),
        ({"year": 1999}, "the data are of 2020"),
        ({"units": {"polcy": "x"}}, "Did you mean 'policy'"),
        ({"organization": "x"}, "Did you mean 'organisation'"),
    ],
)
def test_bad_settings_are_refused_in_python_too(tmp_path, settings, message):
    with pytest.raises(lacsh.InputError, match=message):
        awkward().report(tmp_path, **settings)


def test_the_workbook_holds_the_results_and_no_formula(awkward_page):
    fit, book = awkward(), openpyxl.load_workbook(awkward_page.with_name("results.xlsx"))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s", "n"} and not any(cell.hyperlink for cell in cells)
    assert {cell.value for cell in cells} >= {
        *AWKWARD_UNITS,
        *AWKWARD_METRICS,
        *AWKWARD_IMPRINT["sources"].values(),
    }
    assert all("not converged" in sheet["A2"].value and sheet.freeze_panes for sheet in book)

    def table(name):
        headings, *rows = book[name].iter_rows(min_row=4, values_only=True)
        return pd.DataFrame(rows, columns=headings)

    def shown(scores):
        low, high = AWKWARD_IMPRINT["goalposts"]
        return 100 * (scores - low) / (high - low)

    ranked, pillar = fit.ranking(), next(iter(fit.data.pillars))
    for written, expected in (
        (table("Ranking")[["Rank", "Rank, to"]], ranked[["position", "rank_high"]]),
        (table("Ranking")["Score"], shown(ranked["score"])),
        (
            table("Pillars")[f"{pillar}: score"],
            shown(fit.ranking(pillar=pillar)["score"].reindex(ranked.index)),
        ),
        (table("Years")["2012"], shown(fit.paths()["score"].xs(2012, level="year").reindex(ranked.index))),
        (table("Changes")["Change"], shown(fit.change()["change"]) - shown(0)),
        (table("Weights")["Share of the weight"], np.sort(fit.weights()["share"])[::-1]),
        (table("Effects")["Effect"], shown(fit.effect_over_time()["effect"]) - shown(0)),
        (table("Data").iloc[:, 2:6], fit.data.given_metrics.loc[ranked.index]),
        (table("Data by year").iloc[:, 3:], fit.data.history),
    ):
        np.testing.assert_allclose(written.astype(float), expected, atol=1e-5)
    assert book["Ranking"]["D5"].number_format == "0.0" and fit.notes[0] in set(table("Notes")["Note"])


def test_text_that_the_library_would_take_for_markup_or_a_link_stays_text():
    texts = ["<r><t>x</t></r>", "{=1+1}", "http://example.org", "007", "lone \ud800"]
    sheet = Sheet("One", "=A1", "", pd.DataFrame({"=x": pd.Series(texts, dtype=object)}))
    book = openpyxl.load_workbook(
        io.BytesIO(workbook_bytes([sheet], "a\x00", "", pd.Timestamp("2020-01-01")))
    )
    assert [cell.value.strip() for cell in book["One"]["A"][3:]] == ["=x", *texts[:-1], "lone ?"]
    assert {cell.data_type for cell in book["One"]["A"] if cell.value} == {"s"}


def test_numbered_units_take_the_noun_and_larger_areas_need_a_group(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_chapters", lambda fit: [ranking.ranking_chapter, areas.areas_chapter])
    metrics, units = simulate(12, 3, 0).data.inputs["metrics"], pd.DataFrame({"population": range(1, 13)})
    fit = quick(lacsh.Data(metrics, units=units, lower_is_better=[]))
    text = Document(fit.report(tmp_path, noun="NUTS region")).text
    assert f"NUTS region {fit.ranking().index[0]} ranks first" in text and "Larger areas" not in text
    fit = quick(fit.data.replace(units=units.assign(state=list("AB") * 6)))
    text = Document(fit.report(tmp_path, noun="NUTS region")).text
    assert "the mean over its NUTS regions" in text and "90% of ranks NUTS regions Population" in text


def test_countries_have_one_name_whatever_the_files_and_namesakes_are_told_apart():
    values = np.random.default_rng(0).normal(size=(6, 2))
    spelt = ["Korea, Rep.", "Viet Nam", "Turkey", "Egypt, Arab Rep.", "Chad", "Peru"]
    table = pd.DataFrame(values, columns=["a", "b"]).assign(country=spelt)
    names = lacsh.prepare(table, {"a": {}, "b": {}}).info["name"]
    assert names[["KOR", "VNM", "TUR"]].tolist() == ["South Korea", "Vietnam", "Türkiye"]

    units = pd.DataFrame({"name": ["Lake", "Lake", "Cook", "Polk", "Polk", "Elk"], "state": list("ABAAAB")})
    data = lacsh.Data(table[["a", "b"]], units=units)
    assert data.info["name"].tolist() == ["Lake (A)", "Lake (B)", "Cook", "Polk (3)", "Polk (4)", "Elk"]
    assert data.find("lake (b)") == 1
    with pytest.raises(lacsh.InputError, match="could be any of 0, 1"):
        data.find("Lake")
