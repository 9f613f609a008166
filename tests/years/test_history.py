"""The other years, as `Data` takes them and as a study reads them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from panel_data import OUTCOME, VARIABLES, YEARS, data_of, in_years, panel

import lacsh
from lacsh.data import history


def prepare(table, variables=VARIABLES, **years):
    frames = table if isinstance(table, dict) else table.reset_index()
    return lacsh.prepare(frames, variables, years={"outcome": OUTCOME} | years)


def assert_history(data, expected):
    found = data.history
    assert_frame_equal(
        found.dropna(how="all"),
        expected[found.columns].astype(float).dropna(how="all"),
        check_like=True,
        check_index_type=False,
        check_column_type=False,
    )


@pytest.mark.parametrize(
    "written",
    [
        lambda table: table.swaplevel(),
        lambda table: table.reset_index("year"),
        lambda table: table.rename(str, level="year"),
        lambda table: table.rename(lambda year: pd.Timestamp(year, 7, 1), level="year"),
        lambda table: pd.concat([table, table.head(3)]).iloc[::-1],
        lambda table: table[~in_years(table, OUTCOME)],
    ],
)
def test_a_history_gives_the_same_data_however_it_is_laid_out(written):
    data = data_of(panel())
    assert data.replace(history=written(panel())).to_bytes() == data.to_bytes()


def test_a_history_survives_storage_and_cannot_be_edited():
    data = data_of(panel())
    edited = data.history
    edited.iloc[:] = 0
    assert_history(lacsh.Data.from_bytes(data.to_bytes()), panel())
    assert_history(data, panel())
    assert (data.years, data.year) == (YEARS, OUTCOME)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"year": None}, "give year= too"),
        ({"year": 2000}, "Is year=2000 right"),
        ({"year": 2009.5}, "whole number"),
        ({"history": panel().droplevel("year")}, "indexed by unit and year"),
        ({"history": panel().rename(lambda year: f"FY{year}", level="year")}, "'FY2000' is no year"),
        ({"history": panel().rename(columns={"life": "lief"})}, "Did you mean 'life'"),
        ({"history": panel().rename(index={"u3": "U3"})}, "lacks u3, and has U3"),
        ({"history": pd.concat([panel(), panel().head(1) + 1])}, "differing rows for u0 in 2000"),
        ({"history": panel().astype(object).shift(1, fill_value="x")}, "'x' for u0 in 2000"),
        ({"history": panel().shift(1, fill_value=-999)}, "-999 for u0 in 2000, which looks like a code"),
        (
            {"history": pd.DataFrame({"life": 1.0, "year": range(1800, 1950)}, ["u0"] * 150)},
            "limit .* is 100",
        ),
    ],
)
def test_a_bad_history_is_refused_by_its_cause(changes, message):
    with pytest.raises(lacsh.InputError, match=message):
        data_of(panel()).replace(**changes)


def test_a_history_follows_the_data_that_are_kept_and_lapses_for_a_rescaled_metric():
    data, table = data_of(panel()), panel()
    assert_history(data.subset([f"u{i}" for i in range(10)]), table.iloc[: 10 * len(YEARS)])
    metrics = data.inputs["metrics"].drop(columns="grade")
    changed = data.replace(metrics=metrics.assign(income=np.log(metrics["income"])))
    assert changed.history.count().to_dict() == {"life": 240, "income": 40, "safety": 240, "deaths": 240}


def test_a_study_brings_every_year_in_which_most_metrics_have_data():
    table = panel()
    table.loc[in_years(table, 2000), ["life", "income", "grade"]] = np.nan
    table.loc[in_years(table, 2010), ["life", "income"]] = np.nan
    assert_history(prepare(table), table[~in_years(table, 2000)])
    assert prepare(table, span=[2000, 2003]).years == [2000, 2003, OUTCOME]
    assert prepare(table, span=[OUTCOME, OUTCOME]).history is None
    with pytest.raises(lacsh.InputError, match="span is the first and last"):
        prepare(table, span=[2010, 2000])


def test_projections_are_no_history_unless_they_are_asked_for():
    table = pd.concat([panel(), panel().query("year == 2010").rename(index={2010: 2100})])
    assert prepare(table).years == YEARS[:-1] and "projections" in prepare(table).notes[0]
    assert prepare(table, span=[2000, 2010]).years == YEARS


def test_the_year_is_the_metrics_own_if_the_study_names_no_outcome():
    dated = {name: variable | {"year": 2005} for name, variable in VARIABLES.items()}
    assert lacsh.prepare(panel().reset_index(), dated).year == 2005
    assert lacsh.prepare(panel().query("year == 2003").reset_index(), VARIABLES).year == 2003


def test_too_many_years_are_cut_to_the_nearest_unless_they_were_asked_for(monkeypatch):
    monkeypatch.setattr(history, "MAX_YEARS", 3)
    data = prepare(panel())
    assert data.years == [2005, OUTCOME, 2010] and "the limit for these data is 3" in data.notes[0]
    with pytest.raises(lacsh.InputError, match="Give a shorter span"):
        prepare(panel(), span=[2000, 2010])


def test_a_metric_from_another_year_has_no_later_values():
    data = prepare(panel(), VARIABLES | {"life": {"direction": "higher", "year": 2004}})
    life = data.history["life"].unstack()
    assert life.columns[life.notna().all()].tolist() == [2000, 2003, 2004, OUTCOME]
    assert life[OUTCOME].equals(life[2004])


@pytest.mark.parametrize("cell", ["see note", "12%", "3,5", -999, 0, np.inf])
def test_a_bad_cell_in_another_year_is_listed_and_missing_but_refused_in_the_outcome_year(cell):
    variables = VARIABLES | {"income": {"direction": "higher", "transform": "log"}}
    table, expected = panel().round(4).astype(str).astype(object), panel().round(4)
    table.loc[("u3", 2004), "income"], expected.loc[("u3", 2004), "income"] = str(cell), np.nan
    data = prepare(table, variables)
    assert_history(data, expected)
    (note,) = data.notes
    assert note.startswith("Missing from the history") and "u3" in note and "income" in note
    with pytest.raises(lacsh.InputError, match="u3"):
        prepare(table, variables, outcome=2004)


def test_old_cells_that_are_given_twice_differ_between_files_or_divide_by_zero_are_missing():
    table = panel().assign(people=2.0)
    table.loc[("u2", 2003), "people"] = 0
    other = table[["life"]].copy()
    other.loc[("u1", 2003), "life"] += 1
    twice = table.loc[[("u0", 2003)]].assign(grade=9)
    files = {"a": pd.concat([table, twice]).reset_index(), "b": other.reset_index()}
    changed = {
        "life": {"file": ["a", "b"]},
        "income": {"column": "income"},
        "rate": {"ratio": ["safety", "people"]},
    }
    data = prepare(files, {name: VARIABLES[name] for name in ("grade", "deaths")} | changed)
    gaps = data.history.isna().stack()
    assert set(gaps.index[gaps]) == {("u0", 2003, "grade"), ("u1", 2003, "life"), ("u2", 2003, "rate")}
    assert len(data.notes) == 3


def test_old_values_in_percent_are_never_set_beside_plain_ones():
    table = panel()
    table["safety"] = np.where(
        in_years(table, OUTCOME), table["safety"].astype(str), (100 * table["safety"]).astype(str) + "%"
    )
    data = prepare(table)
    assert data.history["safety"].count() == 40 and "safety has no history" in " ".join(data.notes)
