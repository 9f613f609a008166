"""The years in the figures and the report."""

import numpy as np
import pandas as pd
from panel_data import complete, data_of, in_years, panel
from reported import Document, in_panels, texts

from lacsh import plots, report
from lacsh.plots import style
from lacsh.report import ranking, years


def test_the_movers_are_both_ends_of_the_change_with_their_intervals():
    change, ax = complete().change(), plots.movers(complete(), count=3)
    ends = change.iloc[[0, 1, 2, -3, -2, -1]]
    drawn = np.vstack([found.get_segments() for found in ax.collections if found.get_segments()])
    np.testing.assert_allclose(drawn[:, :, 0], ends[["change_low", "change_high"]])
    assert {*ends["name"], "34 more"} <= set(texts(style.svg(ax.figure)))


def test_a_path_is_drawn_beside_the_worlds():
    (lines,) = in_panels(plots.paths(complete("pillars"), units="u0", pillar="Health"))
    own = complete("pillars").paths(pillar="Health").loc["u0"]
    for line, name in zip(lines, ("world", "score"), strict=True):
        np.testing.assert_allclose(line.get_xydata(), own[name].reset_index())


def brief_report(fit, folder, monkeypatch, **settings):
    monkeypatch.setattr(report, "_chapters", lambda fit: [ranking.ranking_chapter, years.years_chapter])
    monkeypatch.setattr(style, "svg", lambda _: "<svg/>")
    return Document(fit.report(folder, **settings))


def test_the_report_leads_with_who_moved_on_a_scale_that_holds_every_year(tmp_path, monkeypatch):
    fit = complete("pillars")
    assert "From 2000 to 2009, u0 rose most." in brief_report(fit, tmp_path, monkeypatch, scale="0-100").text
    paths = pd.read_csv(tmp_path / "tables" / "paths.csv")
    assert paths["score_100"].between(0, 100).all() and paths["score_100"].corr(paths["score"]) > 1 - 1e-9
    saved = pd.read_csv(tmp_path / "tables" / "change.csv", index_col="unit")
    np.testing.assert_allclose(saved["change"], fit.change()["change"], rtol=5e-6)
    assert len(pd.read_csv(tmp_path / "tables" / "pillar_paths.csv")) == 3 * 40 * 6


def test_a_history_that_gives_no_change_does_not_stop_the_report(tmp_path, monkeypatch):
    table = panel()
    table.loc[~in_years(table, 2009), ["life", "income", "deaths", "safety"]] = np.nan
    page = brief_report(complete().refit(data_of(table)), tmp_path, monkeypatch)
    assert "The changes are not shown." in page.text and "ranks first" in page.text
