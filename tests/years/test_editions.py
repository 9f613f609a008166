"""A later year on a stored ruler, from Python and from the command line."""

import numpy as np
import pandas as pd
import pytest
from panel_data import OUTCOME, VARIABLES, complete, data_of, fit_of, in_years, panel
from small_study import command
from stored_runs import contents

import lacsh

STUDY = f"""file = "panel.csv"
years = {{outcome = {OUTCOME}}}
sampler = {{chains = 2, draws = 100, warmup = 100}}
[variables]
"""
STUDY += "".join(f'{name} = {{direction = "{keys["direction"]}"}}\n' for name, keys in VARIABLES.items())


def old():
    """Without the new year, and without u1, which joins."""
    table = panel().drop("u1", level="unit")
    return table[~in_years(table, 2010)]


def newer():
    """u2 has left, and u3's life expectancy is revised down in every year."""
    table = panel().drop(("u2", 2010))
    table.loc["u3", "life"] = table.loc["u3", "life"].to_numpy() - 6
    return table


@pytest.fixture(scope="module")
def fit():
    return fit_of(old())


def test_an_edition_scores_the_new_metrics_by_the_stored_formula(fit):
    expected = fit.predict(newer().xs(2010, level="year"))["score"].sort_values(ascending=False)
    for data in (data_of(newer()), data_of(newer(), 2010)):
        ranking = fit.update(data).ranking()
        pd.testing.assert_series_equal(pd.Series(ranking["score"]), pd.Series(expected), atol=1e-9)
        assert ranking.columns.tolist() == [*fit.ranking().columns, "year"]


def test_movements_tell_change_from_revision_and_from_entry(fit):
    edition = fit.update(data_of(newer()))
    moves = edition.movements()
    assert moves["status"][moves["status"] != "stayed"].to_dict() == {"u1": "joined", "u2": "left"}
    stayed = moves[moves["status"] == "stayed"]
    assert stayed.index[stayed["revision"] != 0].tolist() == ["u3"] and stayed.loc["u3", "revision"] < 0
    np.testing.assert_allclose(
        stayed[["published", "revision", "change"]].sum(axis=1), stayed["score"], atol=1e-9
    )
    gained = stayed[["places_by_revision", "places_by_change", "places_by_entry"]].sum(axis=1)
    assert (stayed["published_position"] - gained == stayed["position"]).all()
    assert moves["published_position"].dropna().to_dict() == fit.ranking()["position"].to_dict()
    above = [moves.loc[unit, name] > stayed[name] for unit, name in (("u2", "published"), ("u1", "score"))]
    assert (stayed["places_by_entry"] == above[0].astype(int) - above[1]).all()
    assert edition.revisions().index.droplevel("year").unique().tolist() == [("u3", "life")]


def test_one_year_can_be_updated_by_one_more():
    now, later = (data_of(panel()[in_years(panel(), year)], year) for year in (OUTCOME, 2010))
    edition = complete().refit(now).update(later)
    assert edition.revisions().empty and edition.paths().index.unique("year").tolist() == [OUTCOME, 2010]
    np.testing.assert_allclose(
        edition.change()["change"], complete().change(OUTCOME, 2010)["change"], atol=1e-9
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (panel(), {}, "takes a lacsh.Data"),
        (data_of(old()), {}, "no later year"),
        (data_of(panel()), {"year": 2005}, "2005 is not later"),
        (data_of(panel()).replace(history=None, year=None), {}, "newer data have no year"),
        (data_of(panel().drop(columns="life")), {}, "lack life"),
        (data_of(panel().rename(str.upper, level="unit")), {}, "other units"),
        (data_of(panel().eval("income = 1000 * income")), {}, "income are on another scale"),
        (data_of(panel()), {"since": panel()}, "an earlier edition's ranking"),
    ],
)
def test_an_update_that_would_mislead_is_refused(fit, data, options, message):
    with pytest.raises(lacsh.InputError, match=message):
        fit.update(data, **options)


def test_the_command_writes_each_years_edition_and_leaves_the_run_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spelt = {"u4": "=1+1", "u5": "007"}
    (tmp_path / "study.toml").write_text(f'{STUDY}\n[report]\nscale = "0-100"')
    old().rename(spelt).to_csv("panel.csv")
    lacsh.Study.read("study.toml").fit(out="run")
    before = contents(tmp_path / "run")
    table = newer().rename(spelt)
    table.to_csv("2010.csv")
    code, said = command("update", "run", "2010.csv")
    assert code == 0 and all(text in said for text in ("Joined: u1.", "Left: u2.", "most for u3")), said
    assert pd.read_csv("run-2010/revisions.csv")["unit"].unique().tolist() == ["u3"]

    # A year on, the study's own file is renewed, and one metric is not yet out.
    latest = table[in_years(table, 2010)].rename(index={2010: 2011}).assign(grade=np.nan)
    pd.concat([table, latest]).to_csv("panel.csv")
    assert command("update", "run", "--since", "run-2010")[0] == 0
    both = pd.concat(pd.read_csv(f"run-{year}/ranking.csv") for year in (2010, 2011))
    assert both["score_100"].corr(both["score"]) > 1 - 1e-12  # one scale serves every edition
    moves = pd.read_csv("run-2011/movements.csv")
    assert set(moves["status"]) == {"stayed"} and not moves["revision"].any()
    assert moves["change"].abs().max() < 0.1  # nothing has moved, and the missing metric causes no jump

    table.query("year == 2010").to_csv("alone.csv")
    assert command("update", "run", "alone.csv", "--out", "alone")[0] == 0
    assert set(pd.read_csv("alone/ranking.csv")["year"]) == {2010}
    assert contents(tmp_path / "run") == before

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "ranking.csv").write_text("mine")
    assert "would replace" in command("update", "run", "--out", "mine")[1]
    assert "no ranking.csv as `lacsh update` wrote it" in command("update", "run", "--since", "mine")[1]
    lacsh.resume("run", draws=110, stored_data=True)
    assert "another run, or of fewer draws" in command("update", "run", "--since", "run-2010")[1]
