"""Files as their publishers ship them, and the paper's study. They are not ours to ship, so may be absent."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import PAPER, needs_paper, paper_table

from lacsh import Study
from lacsh.sources.files import read_cells
from lacsh.study.sources import Sources
from lacsh.study.spec import Units, Variable

ROOT = Path(__file__).parents[2]
DOWNLOADS = PAPER.parent / "downloads"
pytestmark = needs_paper

HDR = "HDR23-24_Composite_indices_complete_time_series.csv"
CPI = "CPI2016_FullDataSetWithRegionalTables.xlsx"
INCOME = "income_per_person_gdppercapita_ppp_inflation_adjusted.csv"
# The file, a variable, one cell as the file has it, and how many units and aggregates there are.
CELLS = [
    ("API_IT.NET.USER.ZS_DS2_en_csv_v2.csv", {}, ("ABW", 1996, 2.76838266270266), 217, 47),
    ("API_SH.XPD.GHED.PP.CD_DS2_en_csv_v2_7562.csv", {}, ("ZMB", 2016, 56.4653329163907), 217, 49),
    (CPI, {"column": "CPI", "sheet": "CPI 2015-2016"}, ("QAT", 2015, 71), 176, 0),
    (CPI, {"column": "CPI2016"}, ("MNE", 2016, 45), 176, 0),
    (
        "Data_Extract_From_World_Development_Indicators.csv",
        {"series": "SP.ADO.TFRT"},
        ("ARG", 2015, 63.7888),
        20,
        0,
    ),
    (HDR, {"column": "hdi"}, ("ZWE", 1990, 0.479), 195, 11),
    (
        "databank_governance_indicators.csv",
        {"series": "Control of Corruption: Estimate"},
        ("AFG", 1998, -1.180848),
        213,
        0,
    ),
    ("databank_youth_labour_force_male.csv", {}, ("DZA", 1990, 65.0240020751953), 217, 49),
    (INCOME, {}, ("NOR", 2016, 64_100), 195, 0),
    ("population_total.csv", {}, ("AND", 1990, 54_500), 197, 0),
    ("share-of-individuals-using-the-internet.csv", {}, ("ZWE", 2022, 32.5615), 213, 4),
]


@pytest.mark.parametrize(("file", "keys", "cell", "units", "aggregates"), CELLS)
def test_every_download_loads_as_it_is(file, keys, cell, units, aggregates):
    address = (file, keys.get("sheet"))
    sources = Sources(lambda file, sheet, _: read_cells(DOWNLOADS / file, sheet), [address], {}, Units())
    unit, year, value = cell
    assert sources.tables[address].panel("x", Variable(**keys)).loc[unit, year] == value
    kinds = pd.Series({name: kind for name, (kind, _) in sources.identities.left_out.items()}, dtype=object)
    assert (len(sources.units), (kinds == "aggregate").sum()) == (units, aggregates)
    assert (
        set(kinds.index[kinds == "unmatched"]) <= {"Netherlands Antilles"}
        and not sources.identities.ambiguous
    )


def test_a_study_of_downloads_alone_runs_end_to_end(tmp_path):
    (tmp_path / "study.toml").write_text(f"""
        file = '{DOWNLOADS / HDR}'
        years.outcome = 2016
        [variables]
        le = {{ direction = "higher" }}
        mys = {{}}
        abr = {{ direction = "lower", transform = "sqrt" }}
        income = {{ file = '{DOWNLOADS / INCOME}', transform = "log" }}
        cpi = {{ file = '{DOWNLOADS / CPI}' }}
        internet = {{ file = '{DOWNLOADS}/share-of-individuals-using-the-internet.csv', within = 1 }}
        law = {{ file = '{DOWNLOADS}/databank_governance_indicators.csv', series = "RL.EST" }}
        people = {{ file = '{DOWNLOADS}/population_total.csv', role = "covariate", transform = "log" }}
        hdi = {{ role = "comparison" }}
        [variables.spending]
        file = '{DOWNLOADS}/API_SH.XPD.GHED.PP.CD_DS2_en_csv_v2_7562.csv'
        role = "treatment"
        transform = "log"
    """)
    fit = Study.read(tmp_path / "study.toml").fit(chains=2, draws=200, jobs=1)
    assert len(fit.data.units) > 170
    assert fit.ranking()["score"].corr(fit.data.info["hdi"], method="spearman") > 0.9


@pytest.mark.parametrize(
    ("name", "ranks", "parameters", "spearman", "cosine"),
    [("gghe", "b7", "b5", 0.99, 0.995), ("mml", "b4", "b1", 0.95, 0.98)],
)
def test_the_paper_is_reproduced_from_its_study_files(tmp_path, name, ranks, parameters, spearman, cosine):
    for path in (ROOT / "examples" / "paper" / f"{name}.toml", PAPER / "panel.csv", PAPER / "countries.csv"):
        shutil.copyfile(path, tmp_path / path.name)
    fit = Study.read(tmp_path / f"{name}.toml").fit(chains=2, draws=1500, jobs=1)
    data = fit.data

    def ready(file):
        return paper_table(f"ready/{file}")

    np.testing.assert_allclose(data.metrics, ready("metrics"), atol=1e-8)
    np.testing.assert_allclose(data.treatment, ready("treatments")[name], atol=1e-8)
    np.testing.assert_allclose(data.lagged_treatment, ready("lagged_treatments")[name], atol=1e-8)
    np.testing.assert_allclose(data.distance_matrix(), ready("distances_km") / 1000, atol=1e-7)
    # The prepared copy fills ten baseline cells from the nearest year, where we average the years present.
    np.testing.assert_allclose(data.lagged_metrics, ready("lagged_metrics"), atol=0.08)
    theirs = np.load(PAPER / "ready" / f"{name}.npz")["Z"]  # the same 13 columns, in another order
    apart = np.abs(theirs[:, :, None] - data.Z.to_numpy()[:, None, :]).max(axis=0)
    assert apart.shape == (14, 14) and apart.min(axis=1).max() < 0.08

    published = paper_table(f"published/table_{ranks}_ranks_{name}")
    assert fit.ranking()["rank_median"].corr(published["q50"], method="spearman") >= spearman
    table = pd.read_csv(PAPER / "published" / f"table_{parameters}_parameters_{name}.csv")
    theirs = table[table["parameter"].str.startswith("a_")].set_index("label")["q50"]
    ours = fit.loadings()["loading"][theirs.index]
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > cosine
