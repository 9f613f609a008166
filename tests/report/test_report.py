import csv
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from reported import (
    AWKWARD_DOSE,
    AWKWARD_IMPRINT,
    AWKWARD_INDEX,
    AWKWARD_METRICS,
    AWKWARD_PILLARS,
    AWKWARD_UNITS,
    Document,
    awkward,
    quick,
    simulate,
    simulated,
    texts,
    world,
)
from stored_runs import assert_same_draws

import lacsh
from lacsh.report import checks, inputs
from lacsh.report.files import csv_bytes
from lacsh.report.page import QUESTIONS
from lacsh.report.words import fixed

PLAIN = lacsh.Model((), "none")


def written(page):
    names = {path.relative_to(page.parent).as_posix() for path in page.parent.rglob("*") if path.is_file()}
    return {name for name in names if not name.startswith(".lacsh/")}


def figures(page):
    return {path.stem for path in page.parent.glob("figures/*.svg")}


def sections(page):
    return [attributes["id"] for tag, attributes in Document(page).tags if tag == "section"]


def test_the_page_opens_with_the_fits_own_findings(world_page):
    fit, text = world(), Document(world_page).text
    opening = text[text.index("Data for 2013") : text.index("Scores are in index units")]
    assert sorted(QUESTIONS, key=opening.index) == list(QUESTIONS)
    names, (headline,) = fit.ranking()["name"], fit.effects().attrs["notes"]
    assert f"{names.iloc[0]} ranks first of 185 countries in 2013" in opening
    assert f"{names.iloc[-1]} comes last" in opening
    assert headline in opening and "A lasting change of +10% in" in headline and "after 5 years" in headline
    assert fixed(fit.effect(adjust="gps")["effect"][0]) + " index units" not in opening
    assert sorted(order := ["policy", "trust", "curves", "shift"], key=sections(world_page).index) == order
    assert "Income group (2025)" in text and "Public health spending per head (PPP $) 2012 policy" in text
    assert "effect_over_time_1" in figures(world_page)
    moved = fit.policy_shift()["moved"].sum()
    assert f"{f'{moved} of the 185' if moved else 'none of the'} countries rank outside" in text
    assert "rank outside" not in opening  # the ranking does not rest on the smoothed one
    assert "Passes Sampling" in text and "Do not rely" not in opening
    assert all(warning in text for warning in fit.warnings)
    assert all(note in text for note in fit.dose_response().attrs["notes"] if not note.startswith("From "))
    assert all(reason in text for reason in fit.data.left_out["reason"])
    assert "Monaco (MCO) country" in text


def test_the_page_stands_alone_and_its_links_lead_somewhere(world_page):
    tags = Document(world_page).tags
    ids = {attributes["id"] for _, attributes in tags if "id" in attributes}
    units = {f"unit={unit}" for unit in world().data.indexed}
    links = [
        (tag, value) for tag, found in tags for name, value in found.items() if name.endswith(("href", "src"))
    ]
    assert {value[1:] for _, value in links if value.startswith("#")} <= ids | units
    elsewhere = {(tag, value) for tag, value in links if not value.startswith(("#", "data:"))}
    assert elsewhere == {("a", name) for name in written(world_page) - {"report.html"}}
    assert "transforms" in figures(world_page) and not {"pillars", "ranking"} & figures(world_page)
    assert sum(tag == "figure" for tag, _ in tags) == len(figures(world_page))
    assert world_page.stat().st_size < 3_000_000
    assert str(world_page.parent) not in world_page.read_text("utf-8")


def test_the_files_hold_the_summaries_to_six_digits_as_excel_reads_them(world_page):
    fit = world()
    for name, table in {
        "tables/breakdown": fit.breakdown(),
        "tables/pairwise": fit.pairwise(),
        "tables/parameters": fit.summary(),
        "tables/latent_health": fit.summary("H"),
        "tables/balance": fit.balance(),
        "tables/short_list": fit.short_list(),
        "tables/smoothed_ranking": fit.ranking(smoothed=True),
        "tables/suspect_cells": fit.suspect_cells(),
        "tables/transformed_metrics": fit.transformed(),
    }.items():
        read = pd.read_csv(world_page.parent / f"{name}.csv", dtype=str, keep_default_na=False)
        table = table.reset_index()
        assert read.columns[0] == table.columns[0] and set(read) == set(table)
        for column, values in table.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(read[column].replace("", "nan").astype(float), values, 5e-6)
            else:
                assert read[column].tolist() == ["" if pd.isna(value) else str(value) for value in values]
    file, table = world_page.with_name("ranking.csv"), fit.ranking()
    assert file.read_bytes().startswith(b"\xef\xbb\xbfunit,name,position,")
    read = pd.read_csv(file, index_col="unit")
    assert read["score"].tolist() == [float(f"{score:.6g}") for score in table["score"]]
    assert read["tier"].tolist() == table["group"].tolist() and set(read["year"]) == {2013}
    assert read.loc["TUR", ["name", "region"]].tolist() == ["Türkiye", "Europe & Central Asia"]
    np.testing.assert_allclose(read[fit.data.metrics.columns], fit.data.given_metrics.loc[read.index], 1e-11)


def test_names_stay_text_in_the_page_the_figures_and_the_file_names(awkward_page):
    page = Document(awkward_page)
    assert all(name in page.text for name in [*AWKWARD_UNITS, *AWKWARD_METRICS, AWKWARD_DOSE, AWKWARD_INDEX])
    tags = [tag for tag, _ in page.tags]
    assert tags.count("script") == 2 and tags.count("img") == 1 and "u" not in tags
    assert all(tag != ("i", {}) for tag in page.tags)
    assert all(AWKWARD_IMPRINT[key] in page.text for key in ("title", "subtitle", "organisation", "noun"))
    shown = [text for path in awkward_page.parent.glob("figures/*") for text in texts(path.read_bytes())]
    assert all(any(name in text for text in shown) for name in [*AWKWARD_UNITS, AWKWARD_INDEX])
    everything = [path for path in awkward_page.parents[2].rglob("*") if path.is_file()]
    everything = [path for path in everything if path.parent.name != ".lacsh"]
    assert len(everything) == len(written(awkward_page))
    assert all(re.fullmatch(r"[a-z0-9_]+\.(csv|svg|html|xlsx)", path.name) for path in everything)


def test_the_pillars_chapter_gives_shares_and_places_and_keeps_names_as_text(awkward_page):
    fit, text, folder = awkward(), Document(awkward_page).text, awkward_page.parent
    assert "The index has 3 pillars." in text
    for name, share in fit.pillars()["share"].items():
        assert f"{name} {share:.0%}" in text
    drawn = texts((folder / "figures/pillars.svg").read_bytes())
    assert all(any(piece.startswith(name) for piece in drawn) for name in AWKWARD_PILLARS)
    table = pd.read_csv(folder / "tables/pillar_rankings.csv", keep_default_na=False)
    assert table["pillar"].unique().tolist() == [AWKWARD_PILLARS[0], f"'{AWKWARD_PILLARS[1]}", "policy"]
    scores = pd.concat(fit.ranking(pillar=name)["score"] for name in fit.data.pillars)
    np.testing.assert_allclose(table["score"], scores, 5e-6)
    parts = pd.read_csv(folder / "tables/pillar_breakdown.csv").select_dtypes("number")
    assert parts.shape == (36, 3)
    np.testing.assert_allclose(parts.sum(axis=1), fit.ranking()["score"], atol=1.5e-5)


def test_each_page_says_which_model_it_is_and_the_joint_one_has_no_pillars(awkward_page, joint_page):
    default, joint = Document(awkward_page), Document(joint_page)
    assert "ranks by the metrics alone" in default.text
    assert "the paper's joint model" in joint.text and "by its own metrics" not in joint.text
    assert "The joint model has no pillars" in joint.text
    assert not {"pillars", "transforms"} & figures(joint_page)
    assert joint.text.index("Without the policy in the model") < joint.text.index("Scores are in index units")
    assert not {"img", "u"} & {tag for tag, _ in joint.tags}


def test_no_cell_of_any_table_is_a_formula(awkward_page):
    cells = set()
    for path in awkward_page.parent.rglob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells |= {cell for row in csv.reader(file) for cell in row}
    assert cells >= {"'=1+1", "'=SUM(A1)", "'+x", "'-->&amp;", "NA", "日本"}
    assert not [cell for cell in cells if re.match(r"\s*([=+@]|-\D)", cell)]


def test_numbers_are_not_mistaken_for_formulas():
    table = pd.DataFrame({-1.5: [-2.0, 1.0], "\t=a": [" @b", None]}, pd.Index([-7, 3], name="unit"))
    assert csv_bytes(table).decode("utf-8-sig").splitlines() == ["unit,-1.5,'\t=a", "-7,-2.0,' @b", "3,1.0,"]


def test_a_table_of_any_kinds_is_written_whole_in_pieces(monkeypatch):
    monkeypatch.setattr("lacsh.report.files.CELLS_AT_ONCE", 12)
    columns = {
        "estimate": [1 / 3, np.nan, -np.inf],
        "given": [1 / 3, 1e-7, 2e20],
        "count": pd.array([1, None, 3], "Int64"),
        "flag": [True, False, True],
        "text": pd.Categorical(['a,"b"', None, "-c"]),
    }
    table = pd.DataFrame(columns, pd.Index([0.1234567, 1, 2], name="dose"))
    assert csv_bytes(table, given=["given"]).decode("utf-8-sig").split("\r\n") == [
        "dose,estimate,given,count,flag,text",
        '0.1234567,0.333333,0.333333333333,1,True,"a,""b"""',
        "1.0,,1e-07,,False,",
        "2.0,-inf,2e+20,3,True,'-c",
        "",
    ]
    assert csv_bytes(table.iloc[:0, :1]).decode("utf-8-sig") == "dose,estimate\r\n"


def test_an_unconverged_run_says_so_on_the_page_and_in_every_file(awkward_page):
    text = Document(awkward_page).text
    caveat = " ".join(awkward().caveats[0].split())  # the unit that it names may have a line break
    assert text.index(f"Do not rely on these results yet. {caveat}") < text.index("first of 36")
    assert "Fails Sampling" in text
    assert all("Not converged" in texts(path.read_bytes()) for path in awkward_page.parent.glob("figures/*"))
    assert all(
        set(pd.read_csv(path)["warning"]) == {"not converged"} for path in awkward_page.parent.rglob("*.csv")
    )


def refused():
    made = simulate(20, 3, 1, model="base_lhfi")
    return quick(made.data, made.anchor)


def unplaced():
    made = simulate(12, 2, 0, model=PLAIN)
    return quick(lacsh.Data(made.data.inputs["metrics"]), made.anchor, draws=1, chains=1)


def lhfi():
    made = simulate(40, 3, 1, model="base_lhfi")  # whose index may rank the truly lowest unit in the middle
    return quick(made.data.replace(lower_is_better=[]), model="base_lhfi")


def gibbs():
    made = simulate(30, 3, 0)
    return quick(made.data, lacsh.Anchor(made.anchor, kind="hard", value=-2.0), sampler="gibbs", warmup=300)


@pytest.mark.parametrize(
    ("make", "said", "drawn", "absent"),
    [
        (
            refused,
            "adjusted curve is not shown. With lagged",
            "dose_response_gps",
            "dose_response_covariates",
        ),
        (unplaced, "WAIC and leave-one-out are not shown", "traces", "spatial_correlation"),
        (lhfi, "not to rank", "metric_weakest", "spatial_correlation"),
        (gibbs, "may not be the policy's effect", "traces", "balance"),
    ],
)
def test_every_kind_of_fit_has_a_report_that_claims_no_more_than_it_can(tmp_path, make, said, drawn, absent):
    page = make().report(tmp_path)
    text = Document(page).text
    assert said in text
    assert drawn in figures(page) and absent not in figures(page)
    assert "provided that nothing" not in text and not re.search(
        r"\b(nan|None)\b", text[: text.index("import lacsh")]
    )


def test_a_partial_run_is_marked_and_starts_no_second_fit(tmp_path, monkeypatch):
    fit = simulated(joint=True)
    fit.target = 1000
    monkeypatch.delattr("lacsh.fitting.whole_fit")
    page = fit.report(tmp_path)
    assert "This run is partial: it has 60 of 1,000" in Document(page).text
    assert "Partial run, not converged" in texts((tmp_path / "figures/traces.svg").read_bytes())
    fit.draws = fit.draws.window(0, 0)
    with pytest.raises(lacsh.LacshError, match="no draws"):
        fit.report(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"priors": lacsh.Priors(a_variance=4.0)},
        {"pillar_weights": "equal", "drop_suspects": True},
        {"joint": True},
        {"priors": lacsh.Priors("paper", a_variance=4.0), "anchor": None},  # they can blur any given one
    ],
)
def test_the_pages_code_gives_the_same_draws(options):
    made, settings = simulate(40, 4, 2), {"seed": 7, "thin": 2, "model": "linear"}
    fit = quick(made.data.replace(lower_is_better=[]), **{"anchor": made.anchor} | settings | options)
    names = {"data": fit.data}
    exec(inputs.code(fit), names)
    assert_same_draws(names["fit"], fit)


def test_the_command_redraws_a_stored_run_exactly_whatever_the_users_style(tmp_path, monkeypatch, command):
    fit = simulated(12, 2, model=PLAIN, out=tmp_path / "run one")
    first = fit.report(fit.path).read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "axes.facecolor": "black"}):
        command("report", fit.path / "run", "--out", tmp_path / "copy")
    assert (tmp_path / "copy/report.html").read_bytes() == first
    assert (tmp_path / "copy/results.xlsx").read_bytes() == (fit.path / "results.xlsx").read_bytes()
    monkeypatch.setattr("lacsh.report._chapters", lambda fit: [checks.sampler_chapter])
    command("report", fit.path, "--format", "pdf")
    (fit.path / "figures/ranking.pdf").unlink()
    command("report", fit.path)  # which keeps up the formats that were asked for before
    for name in ("ranking", "traces"):
        assert (fit.path / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_bad_commands_are_refused_and_write_nothing(tmp_path, command):
    fit = simulated(12, 2, model=PLAIN, out=tmp_path / "one")
    simulated(12, 2, model=PLAIN, out=tmp_path / "two", seed=2)
    (tmp_path / "file").touch()
    for arguments, message in (
        ([tmp_path], "no stored run"),
        ([fit.path, "--format", "pfd"], "Did you mean 'pdf'"),
        ([fit.path, "--out", tmp_path / "file"], "is a file"),
        ([fit.path, "--out", tmp_path / "two"], "holds another run"),
    ):
        assert message in command("report", *arguments, code=1)
    assert not list(tmp_path.rglob("*.csv"))


@pytest.mark.usefixtures("blank_figures")
def test_a_new_run_keeps_none_of_the_old_ones_figures_or_validation_and_all_of_the_users_files(tmp_path):
    fit = simulated(20, 3, model=lacsh.Model(()), out=tmp_path)
    study = lacsh.validate(fit, "holdout", replications=1, jobs=1, progress=False)["holdout"]
    page = fit.report(tmp_path)
    assert "holdout" in sections(page) and "validation" not in sections(page)
    assert Document(page).text.count(study.sentences[0]) == 3 - study.passed  # a caution is a finding too
    assert figures(page) >= {"validation_holdout", "spatial_correlation"}
    (tmp_path / "figures/mine.svg").write_text("mine")

    page = simulated(20, 3, model=PLAIN, out=tmp_path, overwrite=True).report(tmp_path)
    assert "holdout" not in sections(page) and "No validation is stored" in Document(page).text
    assert figures(page) & {"validation_holdout", "spatial_correlation", "mine"} == {"mine"}
    assert not (tmp_path / "tables/validation_holdout.csv").exists()
