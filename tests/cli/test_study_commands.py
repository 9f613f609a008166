"""init, check, fit and example, as a user runs them."""

import signal
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacsh
from lacsh.sampling.sampler import Sampler

QUICK = ("--chains", "2", "--draws", "60", "--jobs", "1")
ODD_NAMES = ["[bold red]loud[/]", "[/oops]", ":smile:", "\x1b[31mred", "=1+1"]


@pytest.fixture
def run(command, blank_figures):
    return command


@pytest.fixture
def regions(tmp_path):
    """Twenty regions with their own coordinates, from worst to best, and a study of them."""
    rng = np.random.default_rng(0)
    health = np.linspace(-2, 2, 20)
    frame = pd.DataFrame({"region": [*ODD_NAMES, *(f"Vale {i:02}" for i in range(15))]})
    frame[["latitude", "longitude"]] = rng.uniform(40, 50, (20, 2))
    frame[["life", "income", "mortality"]] = np.outer(health, [1, 1, -1]) + rng.normal(0, 0.2, (20, 3))
    frame.to_csv(tmp_path / "regions.csv", index=False)
    study = 'file = "regions.csv"\n[sampler]\nseed = 7\ndraws = 900\n[variables]\nlife = {}\nincome = {}\n'
    (tmp_path / "study.toml").write_text(study + 'mortality = { direction = "lower" }\n')
    return frame


def test_init_writes_a_study_that_check_accepts(run):
    rng, last = np.random.default_rng(0), date.today().year + 25
    codes = list(lacsh.datasets.world_health().units[:40])
    Path("my data").mkdir()
    health = lacsh.datasets.world_health().metrics["life_expectancy"][codes].to_numpy()
    incomes = rng.lognormal(8 + health[:, None], 0.3, (40, last - 1999))
    projected = pd.DataFrame(incomes, codes, range(2000, last + 1))
    projected.to_csv("my data/income.csv", index_label="country")
    panel = pd.DataFrame(
        index=pd.MultiIndex.from_product([[*codes, "Atlantis"], range(2010, 2016)], names=["iso3", "year"])
    )
    panel['Infant "mortality"\n'] = rng.lognormal(3 - np.repeat([*health, 0], 6), 0.3)
    panel["polity"] = np.where(rng.random(len(panel)) < 0.05, -66, rng.integers(-10, 11, len(panel)))
    panel["flat"], panel["twin"] = 1, 2 * panel.iloc[:, 0]
    panel.loc[(codes[4:], 2015), :] = np.nan
    panel.to_csv("my data/panel.csv")

    assert "3 of the 5 variables" in run(
        "init", "my data/income.csv", "my data/panel.csv", "--out", "new/s.toml"
    )
    text = Path("new/s.toml").read_text()
    study = tomllib.loads(text)
    variables = study["variables"]
    assert study["years"] == {"outcome": 2014}
    assert variables["income"]["file"] == "../my data/income.csv"
    assert not any("transform" in keys for keys in variables.values() if keys["role"] == "metric")
    assert variables["infant_mortality"]["direction"] == "lower" and variables["polity"]["missing"] == [-66]
    assert variables["flat"]["role"] == variables["twin"]["role"] == "unused"
    assert "40 in 2014, 4 in 2015" in text and '# "Atlantis"' in text
    assert "Ready to fit" in run("check", "new/s.toml")

    run("init", "my data/income.csv")
    assert tomllib.loads(Path("study.toml").read_text())["years"]["outcome"] <= last - 31
    assert "--overwrite" in run("init", "my data/panel.csv", "--out", "new/s.toml", code=1)
    assert Path("new/s.toml").read_text() == text


def test_init_takes_a_folder_and_skips_what_is_no_data(run, regions):
    Path("downloads").mkdir()
    assert "no data file in downloads" in run("init", "downloads", "--overwrite", code=1)
    regions.to_csv("downloads/regions.csv", index=False)
    for name in ("Metadata_Indicator_API_X.csv", "~$regions.xlsx", "read me.txt", "map.geojson.gz"):
        Path("downloads", name).write_text("INDICATOR_CODE,SOURCE_NOTE\nX,Some words\n")
    printed = run("init", "downloads", "--overwrite")
    assert "Metadata_Indicator_API_X.csv" in printed and "3 of the 5 variables" in printed
    assert "is a folder" in run("check", "downloads", code=1)
    assert "lacsh init" in run("check", "regions.csv", code=1)


def test_check_lists_what_is_left_out_and_keeps_names_as_text(run, regions):
    regions.loc[:3, "latitude"] = np.nan
    regions.loc[7, "life"] = np.nan
    regions.assign(spare=1.5).to_csv("regions.csv", index=False)
    shown = run("check", "study.toml")
    assert "20 units, 3 metrics and no treatment. Lacking a place: 4 of them." in shown
    assert "Units with no place" in shown and "life is missing for Vale 02." in shown
    assert all(name in shown for name in ODD_NAMES[:3]) and "\x1b" not in shown
    assert "spare: the study does not use it" in shown and "spatial correlation: exponential" in shown


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed", "sede", "study.toml: In sampler: Unknown key 'sede'. Did you mean 'seed'?"),
        ("seed = 7", "chains = 0", "chains must be a whole number of at least 1"),
        ("seed = 7", "until_rhat = 0.5", "until_rhat must be a number above 1"),
        ("seed = 7", "seed 7", "valid TOML: Expected '=' after a key in a key/value pair (at line 3"),
        ("regions.csv", "region.csv", "There is no file region.csv. Did you mean 'regions.csv'?"),
        ('direction = "lower"', "", "Nothing says which way is up. Give the metrics direction"),
        ("[sampler]", '[model]\nanchor = "Vale 1"\n[sampler]', "Unknown unit 'Vale 1'. Did you mean"),
        ("[sampler]", '[model]\nname = "linear"\n[sampler]', "needs a treatment"),
    ],
)
@pytest.mark.parametrize("verb", ["check", "fit"])
def test_check_and_fit_refuse_the_same_mistakes(run, regions, verb, old, new, message):
    Path("study.toml").write_text(Path("study.toml").read_text().replace(old, new))
    assert message in run(verb, "study.toml", code=1)
    assert not Path("study-results").exists()


def test_fit_ranks_regions_and_its_options_override_the_study(run, regions):
    shown = run("fit", "study.toml", "--out", "out", *QUICK)
    assert all(name in shown for name in ODD_NAMES[:3]) and "\x1b" not in shown
    assert shown.index("Vale 14") < shown.index("Vale 04") < shown.index("[/oops]")
    assert "Warning:" in shown  # sixty draws have not converged
    fit = lacsh.load("out")
    assert fit.draws["H"].shape == (2, 60, 20) and fit.settings.seed == 7
    assert len(pd.read_csv("out/ranking.csv")) == 20 and Path("out/report.html").exists()
    assert "--overwrite" in run("fit", "study.toml", "--out", "out", "--seed", "8", *QUICK, code=1)


def test_a_run_remembers_its_study_so_that_resume_sees_a_changed_cell(run, regions, unwritten_reports):
    run("fit", "study.toml", "--out", "results", *QUICK)
    regions.loc[7, "life"] += 1
    regions.to_csv("regions.csv", index=False)
    assert "life of Vale 02" in run("resume", "results", "--draws", 70, code=1)


def test_ctrl_c_ends_a_fit_with_130_and_keeps_its_draws(run, regions, monkeypatch):
    advance = Sampler.advance

    def interrupted(self, rows):
        monkeypatch.setattr(Sampler, "advance", advance)
        advance(self, rows)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Sampler, "advance", interrupted)
    run("fit", "study.toml", "--out", "results", "--draws", 100_000, code=130)
    assert 0 < lacsh.load("results").draws.length < 100_000
    assert not Path("results/report.html").exists()


def test_example_leaves_its_study_to_be_edited_and_never_replaces_it(run, request):
    assert "Norway" in run("example", *QUICK)
    folder = Path("lacsh-example")
    ranking = pd.read_csv(folder / "ranking.csv")
    assert ranking.columns[0] == "unit" and "NOR" in ranking["unit"][:10].tolist()
    assert lacsh.load(folder).data.to_bytes() == lacsh.datasets.world_health().to_bytes()

    edited = (folder / "study.toml").read_text().replace('# exclude = ["Qatar"]', 'exclude = ["Norway"]')
    (folder / "study.toml").write_text(edited)
    request.getfixturevalue("unwritten_reports")  # one whole report is enough
    assert "another run" in run("example", *QUICK, code=1)
    shown = run("example", "--overwrite", *QUICK)
    assert "Using your edited" in shown and "Norway" not in shown
    assert (folder / "study.toml").read_text() == edited


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(run, regions, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    run("init", "~/regions.csv", "--out=~/draft.toml")
    run("check", "~/study.toml")
    assert "another study" in run("example", "--out=~", code=1)
    assert Path("draft.toml").exists() and not Path("~").exists()


def test_example_refuses_the_folder_of_another_study(run, regions):
    assert "another study" in run("example", "--out", ".", code=1)
    assert not Path("world_health.csv").exists()


def test_errors_have_no_traceback_and_help_loads_no_numerics(tmp_path):
    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)

    failed = python("-m", "lacsh", "init", "absent.csv")
    assert (failed.returncode, failed.stderr) == (1, "Error: There is no file absent.csv.\n")
    helped = python("-X", "importtime", "-m", "lacsh", "fit", "--help")
    assert "--until-ess" in helped.stdout and " pandas" not in helped.stderr


def test_idle_blas_threads_are_told_to_sleep_before_numpy_loads(tmp_path, monkeypatch):
    monkeypatch.delenv(name := "OPENBLAS_THREAD_TIMEOUT", raising=False)
    code = f"""import os, sys
before = set(sys.modules)  # a shift of the seeds has loaded NumPy
import lacsh.cli
lacsh.cli.app = lambda *_, **__: print(os.environ[{name!r}], "numpy" in sys.modules.keys() - before)
lacsh.cli.main()"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "4 False\n", done.stderr
