"""A study file's keys for the default model, and what `check` and `fit` say of its index."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import lacsh

STUDY = """file = "regions.csv"
[model]
[sampler]
chains = 2
draws = 60
jobs = 1
[variables]
life = { direction = "higher", pillar = "Health" }
deaths = { direction = "lower", pillar = "Health", transform = "log1p" }
enrolled = { direction = "higher", pillar = "[bold]School[/]", transform = "logit" }
years = { direction = "higher", pillar = "[bold]School[/]" }
income = { direction = "higher" }
"""
DEFAULT, JOINT = "the default model, which ranks by the metrics alone", "the paper's joint model"


@pytest.fixture(autouse=True)
def regions(tmp_path, monkeypatch, unwritten_reports):
    """Thirty regions from worst to best, one of which has a misplaced decimal point."""
    monkeypatch.chdir(tmp_path)
    z = np.linspace(-2, 2, 30) + np.random.default_rng(0).uniform(-0.5, 0.5, (5, 30))
    columns = {"life": 70 + 4 * z[0], "deaths": np.expm1(2.5 - z[1]), "enrolled": expit(z[2])}
    frame = pd.DataFrame(columns | {"years": 9 + z[3], "income": 30 + 5 * z[4]})
    frame.index = pd.Index([f"Vale {i:02}" for i in range(30)], name="region")
    frame.loc["Vale 04", "life"] = 6420
    frame.to_csv("regions.csv")
    Path("study.toml").write_text(STUDY)
    return frame


@pytest.fixture
def run(command):
    return lambda *arguments, code=0: " ".join(command(*arguments, code=code).split())


def edit(old, new):
    assert old in STUDY
    Path("study.toml").write_text(STUDY.replace(old, new))


def model(lines):
    edit("[model]", f"[model]\n{lines}")


def test_pillars_and_transforms_reach_the_fit(regions):
    fit = lacsh.Study.read("study.toml").fit()
    pillars = {"Health": ["life", "deaths"], "[bold]School[/]": ["enrolled", "years"], "income": ["income"]}
    assert not fit.joint and fit.data.pillars == pillars and fit.data.pillar_weights is None
    for name, values in {
        "deaths": -np.log1p(regions["deaths"]),
        "enrolled": logit(regions["enrolled"]),
    }.items():
        assert fit.transformed()[name].corr(values) == pytest.approx(1, abs=1e-12)
    assert fit.transformed()["life"].corr(regions["life"]) < 0.9  # learnt, so the typo is tamed


@pytest.mark.parametrize(
    ("weights", "shares"),
    [('"equal"', [1 / 3] * 3), ('{ Health = 5, "[bold]School[/]" = 3, income = 2.0 }', [0.5, 0.3, 0.2])],
)
def test_fixed_weights_are_the_pillars_shares(run, weights, shares):
    model(f"pillar_weights = {weights}")
    for verb in ("check", "fit"):
        assert f"shares of the weight are fixed: Health {shares[0]:.0%}," in run(verb, "study.toml")
    assert lacsh.load("study-results").pillars()["share"].tolist() == pytest.approx(shares)


@pytest.mark.parametrize("verb", ["check", "fit"])
def test_the_model_the_shares_the_short_list_and_suspect_cells_are_shown(run, verb):
    shown = run(verb, "study.toml")
    assert DEFAULT in shown and JOINT not in shown
    shares = re.search(
        r"learnt from the data: Health (\d+)%, \[bold\]School\[/\] (\d+)%, income (\d+)%", shown
    )
    assert sum(map(int, shares.groups())) == pytest.approx(100, abs=1)
    count, explained, names = re.search(r"(\d) of the 5 metrics give (\d+)% .*?: (.*?)\.", shown).groups()
    assert names.count("“") == int(count) and int(explained) >= 98
    assert "kept unless drop_suspects is set" in shown and "“life” is 6,420 for Vale 04" in shown


def test_check_gives_each_metric_its_likely_share_and_its_pillar(run):
    rows = re.findall(r"(life|deaths|enrolled|years|income) (\d+)% (\S+)", run("check", "study.toml"))[:5]
    assert [pillar for _, _, pillar in rows] == ["Health"] * 2 + ["[bold]School[/]"] * 2 + ["income"]
    assert sum(int(share) for _, share, _ in rows) == pytest.approx(100, abs=2)


def test_without_pillars_the_metrics_that_carry_the_weight_are_named(run):
    Path("study.toml").write_text(re.sub(r', pillar = "[^"]*"', "", STUDY))
    for verb in ("check", "fit"):
        shown = run(verb, "study.toml")
        assert "At least half of the weight is on “" in shown and "declaring pillars would balance" in shown


def test_drop_suspects_treats_them_as_missing(run):
    model("drop_suspects = true")
    for verb in ("check", "fit"):
        assert "Suspect values, which are treated as missing" in run(verb, "study.toml")
    fit = lacsh.load("study-results")
    assert fit.suspect_cells().loc[("Vale 04", "life"), "dropped"]
    assert 55 < fit.missing_values().loc[("Vale 04", "life"), "value"] < 75


@pytest.mark.parametrize("line", ["joint = true", 'priors = "paper"'])
def test_a_study_can_ask_for_the_joint_model(run, line):
    model(line)
    for verb in ("check", "fit"):
        shown = run(verb, "study.toml")
        assert JOINT in shown and DEFAULT not in shown and "shares of the weight" not in shown
    assert lacsh.load("study-results").joint


def test_the_joint_option_overrides_the_study_and_makes_another_run(run):
    model("joint = false")
    shown = run("fit", "study.toml", "--joint")
    assert JOINT in shown and "The joint model has no pillars" in shown
    assert JOINT in run("status", "study-results") and JOINT in run("resume", "study-results")
    assert "joint (True there, False here)" in run("fit", "study.toml", code=1)
    assert DEFAULT in run("fit", "study.toml", "--overwrite") and DEFAULT in run("status", "study-results")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('pillar = "Health" }', 'piller = "Health" }', "Did you mean 'pillar'"),
        ('pillar = "Health" }', 'pillar = "" }', "its name cannot be empty"),
        ('pillar = "Health" }', 'pillar = ["Health"] }', "variables.life.pillar"),
        ('pillar = "Health" }', 'pillar = "Health", role = "covariate" }', "Only a metric has a pillar"),
        ('pillar = "Health" }', 'pillar = "health" }', "'health' and 'Health' would be two pillars"),
        ('"log1p"', '"log1"', "Did you mean 'log1p'"),
        ('"log1p"', '"logit"', "logit transform needs shares strictly between 0 and 1"),
        ('"log1p"', '"log1p", multiplier = -1', "log1p transform needs values above -1"),
        *[
            ("[model]", f"[model]\n{lines}", message)
            for lines, message in [
                ('joint = "perhaps"', "model.joint"),
                ('joint = false\npriors = "paper"', "joint=False cannot go with the paper's priors"),
                ('drop_suspects = "some"', "model.drop_suspects"),
                ("drop_suspects = true\njoint = true", "apply to the default model"),
                ('pillar_weights = "equal"\njoint = true', "apply to the default model"),
                ('pillar_weights = "equl"', "Did you mean 'equal'"),
                ("pillar_weights = [1, 2, 3]", "model.pillar_weights"),
                ("pillar_weights = { Helth = 1 }", "Did you mean 'Health'"),
                ("pillar_weights = { Health = 1, income = 1 }", "no weight to [bold]School[/]"),
                ('pillar_weights = { Health = 0, "[bold]School[/]" = 1, income = 1 }', "a positive number"),
            ]
        ],
    ],
)
def test_check_and_fit_refuse_the_same_mistakes(run, old, new, message):
    edit(old, new)
    for verb in ("check", "fit"):
        assert message in run(verb, "study.toml", code=1)
    assert not Path("study-results").exists()
