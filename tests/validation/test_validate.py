import shutil
import signal
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import seeds
from matplotlib.figure import Figure
from montecarlo import share_limits, z_limit
from stored_runs import contents, pillared_data, quick_fit, small_data
from support import both_models, clear_factor

import lacsh
from lacsh.cli import main
from lacsh.plots import style
from lacsh.sampling.sampler import Sampler
from lacsh.summaries.agreement import SAME
from lacsh.validation import holdout, placebo, sections

ODD = "<script>$x_1$"


def validated(fit, study, **options):
    return lacsh.validate(fit, study, jobs=1, **options)[study]


def simulated(units=45, metrics=4, covariates=2, **options):
    return lacsh.simulate(units, metrics, covariates, **options).data.replace(lower_is_better=[])


def short_fit(data, **options):
    return lacsh.fit(data, **{"chains": 2, "draws": 500, "jobs": 1} | options)


@pytest.fixture(scope="module", params=[False, True], ids=["default", "joint"])
def stored(request, tmp_path_factory):
    """A run with three regions, the first of which holds the anchor, after `lacsh validate`."""
    folder = tmp_path_factory.mktemp("run")
    with seeds.specimen():  # one whose ranking no change upsets, not even the paper's priors
        drawn = lacsh.simulate(45, 4, 2, parameters=clear_factor(4), missing=0.02)
    regions = pd.Series(
        np.resize(["north", "south", ODD], 45), drawn.score.sort_values().index, name="region"
    )
    metrics = drawn.data.inputs["metrics"] * [1, -1, -1, -1]  # no directions are declared
    data = drawn.data.replace(metrics=metrics, units=regions.to_frame(), labels={"metric_1": ODD})
    short_fit(data, anchor=drawn.anchor, joint=request.param, out=folder)
    with pytest.raises(SystemExit) as exit, pytest.MonkeyPatch.context() as patch:
        patch.setattr(style, "svg", lambda figure: "<svg></svg>")  # the figures have a test of their own
        main(["validate", str(folder), "--replications", "8", "--jobs", "1"])
    assert exit.value.code == 0
    return folder


def test_the_command_stores_every_study_and_redraws_the_report(stored):
    found, page = sections(stored), (stored / "report.html").read_text("utf-8")
    assert [section.name for section in found] == ["holdout", "robustness", "placebo", "numerics"]
    assert all(section.title in page for section in found)
    assert ODD not in page


def test_every_change_is_tried(stored):
    changes, joint = sections(stored)[1].table, lacsh.load(stored).joint
    counts = {"Without the metric": 4, "Without the region": 3, "treatment": 0, "anchor": 0, "priors": 0}
    if joint:  # the default's ranking cannot feel these
        counts |= {"treatment": 1, "anchor": 2, "priors": 2}
    for words, count in (counts | {"correlation": 3 if joint else 1, "seed": 1}).items():
        assert changes.index.str.contains(words).sum() == count
    assert changes.loc["Without the region north", "units"] == 30
    assert changes["spearman"].min() > 0.8  # none is upside down, though one lost its anchor
    assert changes.loc["Nothing but the seed", "moved"] == 0
    assert changes.index[changes["effect"].isna()].tolist() == ["Without the treatment"] * joint


def test_the_defaults_effect_without_its_field_is_that_of_such_a_fit(no_caveats):
    fit = short_fit(simulated(120, parameters=clear_factor(4) | {"phi": 3.0}), draws=100)
    table, columns = validated(fit, "robustness").table, ["effect", "low", "high"]
    other = fit.refit(model=lacsh.Model(None, "none")).effect()[columns].iloc[0]
    assert table.loc["No spatial correlation", columns].tolist() == pytest.approx(other.tolist())


def test_a_second_call_refits_nothing_and_finds_the_same(stored, monkeypatch):
    before = contents(stored / "validation")
    monkeypatch.delattr("lacsh.validation.refits.whole_fit")
    found = lacsh.validate(stored, replications=8, jobs=1)
    assert contents(stored / "validation") == before
    for section in sections(stored):
        assert section.sentences == found[section.name].sentences
        pd.testing.assert_frame_equal(section.table, found[section.name].table)


def test_figures_keep_names_as_text(stored):
    for section in sections(stored):
        ax = Figure().add_subplot()
        assert section.draw(ax) is ax
        text = " ".join(ElementTree.fromstring(style.svg(section.draw().figure)).itertext())
        assert all(name in text for name in section.table.index)


def test_a_new_run_does_not_show_the_studies_of_the_old(stored, tmp_path):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    assert len(sections(tmp_path)) == 4
    next(tmp_path.rglob("findings.json")).write_text("{")
    with pytest.raises(lacsh.LacshError, match=r"findings\.json is damaged"):
        sections(tmp_path)
    assert sections(quick_fit(out=tmp_path, overwrite=True)) == []


def test_ctrl_c_inside_a_refit_stops_the_study_and_saves_nothing_partial(tmp_path, monkeypatch):
    fit, warm_up = quick_fit(out=tmp_path), Sampler.warm_up

    def interrupted(sampler):
        signal.raise_signal(signal.SIGINT)
        return warm_up(sampler)

    monkeypatch.setattr(Sampler, "warm_up", interrupted)
    with pytest.raises(KeyboardInterrupt):
        validated(fit, "holdout")
    assert not list((tmp_path / "validation").rglob("*.json"))


def test_hidden_cells_leave_every_unit_in_the_fit():
    known = np.ones((200, 7), bool)
    known[:50, :2] = known[50:100, 0] = False
    hidden = holdout.cells_to_hide(known, np.random.default_rng(0))
    assert hidden.sum() == 100
    assert not (hidden & ~known).any()
    assert (hidden | ~known).sum(axis=1).max() == 2


@both_models
def test_holdout_covers_under_the_model(joint, no_caveats):
    data = simulated(1000, 6, model=lacsh.Model((), "none"), missing=0.03)
    skewed = data.replace(metrics=np.exp(-data.inputs["metrics"]), lower_is_better=list(data.metrics))
    skewed = skewed.replace(transforms=dict.fromkeys(data.metrics, "log"))
    found = validated(short_fit(skewed, model=lacsh.Model((), "none"), joint=joint), "holdout")
    assert found.passed  # safe, since a metric fails only if clearly below 90%, far from the 95% expected
    assert found.table.loc["All metrics", "hidden"] == 1000
    low, high = share_limits(800, 0.95)  # some cells are hidden twice, or share a unit
    assert low <= found.table.loc["All metrics", "coverage"] <= high


def test_holdout_fails_under_a_wrong_model(no_caveats):
    data = simulated(1000, 6, model=lacsh.Model((), "none"), missing=0.03)
    overconfident = short_fit(data, model=lacsh.Model((), "none"), priors=lacsh.Priors(nu=50_000, Psi=5000))
    found = validated(overconfident, "holdout", replications=3)
    assert not found.passed
    assert "too narrow" in found.sentences[0]


def test_robustness_names_the_metric_that_a_ranking_rests_on():
    a = np.array([0.99, 0.45, 0.45, 0.45])
    data = simulated(120, model="index", parameters={"a": a, "Sigma_Y": np.diag(1 - a**2)})
    priors = lacsh.Priors(nu=205, Psi=200 * (1 - a**2))
    found = validated(short_fit(data.replace(coordinates=None), priors=priors), "robustness")
    assert not found.passed
    assert "without the metric metric_1" in found.sentences[0]
    assert "metric_2" not in found.sentences[0]
    assert "effect" not in found.table


@pytest.mark.parametrize(
    ("weights", "tried"),
    [(None, ["Equal"]), ("equal", ["Learnt"]), ({"Means": 2, "Life": 1, "leisure": 1}, ["Equal", "Learnt"])],
)
def test_robustness_tries_other_weights_for_the_pillars_and_drops_their_metrics(weights, tried):
    fit = quick_fit(pillared_data(), model=lacsh.Model((), "none"), pillar_weights=weights, draws=200)
    table = validated(fit, "robustness").table
    assert table.index.tolist() == [
        "Nothing but the seed",
        *(f"Without the metric {name}" for name in fit.data.metrics),  # leisure takes its pillar with it
        *(f"{kind} weights for the pillars" for kind in tried),
        *["Without the suspect values"] * (not fit.suspect_cells().empty),
    ]
    assert table.loc["Nothing but the seed", "units"] == 20 and table["spearman"].min() > 0.8


def test_every_study_runs_on_pillars_with_a_heap_and_a_unit_with_no_dose(tmp_path):
    fit = quick_fit(pillared_data(), model="linear", draws=500, out=tmp_path)
    found = lacsh.validate(fit, replications=3, jobs=1)
    assert [section.name for section in sections(tmp_path)] == [
        "holdout",
        "robustness",
        "placebo",
        "numerics",
    ]
    assert found["holdout"].table.loc["All metrics", "hidden"] == 3 * 10  # a tenth of all twenty units' cells
    assert "Equal weights for the pillars" in found["robustness"].table.index
    assert found["placebo"].table.index.tolist() == ["adjusted curve", "paper's curve"]
    assert within_chance(found["numerics"])


def test_a_refused_refit_is_reported():
    data = small_data()
    regions = pd.DataFrame({"region": ["most"] * 18 + ["rest"] * 2}, data.units)
    found = validated(quick_fit(data.replace(units=regions), model=lacsh.Model((), "none")), "robustness")
    assert "Without the region most" not in found.table.index
    assert "Without the region most" in found.sentences[-1]


def test_placebos_catch_the_papers_curve_but_not_the_adjusted_one(no_caveats):
    model = lacsh.Model(None, "none")
    fit = short_fit(simulated(200, model=model, parameters={"beta": (0, 1, 0, 0, 0, 0)}), model=model)
    found = validated(fit, "placebo", replications=50)
    limit = share_limits(50, 0.1)[1]  # the verdict's own limit is passed by chance once in a hundred runs
    assert found.table.loc["adjusted curve", "rate"] <= limit
    assert found.table.loc["paper's curve", "rate"] > limit
    assert found.table["too_often"].tolist() == [found.table["claims"].iloc[0] > 11, True]
    assert found.passed != found.table["too_often"].iloc[0]
    assert found.table.loc["adjusted curve", "as_large"] == 0


@pytest.mark.parametrize(("claims", "fits"), [(5, 5), (4, 12)])
def test_the_papers_curve_gets_every_placebo_unless_the_first_settle_it(monkeypatch, claims, fits):
    bands = ([1, 0.5 if k < claims else -0.5, 2] for k in range(12))
    monkeypatch.setattr(placebo.OneYear, "refitted", lambda *_: {placebo.PAPER: next(bands)})
    table = validated(quick_fit(), "placebo", replications=12).table
    assert table["placebos"].tolist() == [12, fits]
    assert table.loc[placebo.PAPER, "claims"] == claims


def within_chance(found):
    """Like the numerics' own verdict, which must follow from its table, but with fewer false alarms."""
    errors = found.table["errors"].max()
    assert found.passed == (errors <= SAME)
    return errors < z_limit(2 * found.table["quantities"].sum())  # means and sds


def test_numerics_pass_with_the_default_settings(stored):
    found = sections(stored)[3]
    assert within_chance(found)
    assert len(found.table) == 2


def test_numerics_fail_on_a_coarse_lattice():
    sharp = {"a": np.full(8, 0.99), "Sigma_Y": 0.02 * np.eye(8), "phi": 1.0}
    model = lacsh.Model((), "matern52")
    with seeds.specimen():  # one whose range falls between the coarse nodes
        data = simulated(120, 8, model=model, parameters=sharp)
    fit = short_fit(data, model=model, spacing=2, chains=4, draws=2500)  # a difference of over 100 errors
    assert not within_chance(validated(fit, "numerics"))


def test_numerics_do_not_fail_on_a_difference_that_does_not_repeat():
    data = simulated(parameters=clear_factor(4))
    fit, strayed = short_fit(data), short_fit(data.replace(treatment=-data.inputs["treatment"]))
    fit.draws = strayed.draws
    found = validated(fit, "numerics")
    assert within_chance(found)
    assert "made again" in found.sentences[-1]


def test_studies_that_do_not_apply_say_why():
    fit = short_fit(simulated(20, 2, model="index"), model=lacsh.Model((), "none"), joint=True, draws=50)
    found = lacsh.validate(fit, ["holdout", "placebo", "numerics"], jobs=1)
    for section, words in zip(found.values(), ("a third", "no treatment", "no lattice"), strict=True):
        assert section.table.empty
        with pytest.raises(lacsh.LacshError, match=words):
            section.draw()


def test_a_gibbs_fit_with_a_hard_anchor_can_be_validated():
    fit = quick_fit(sampler="gibbs", anchor=lacsh.Anchor("NA", kind="hard", value=-2), repairs=False)
    found = lacsh.validate(fit, ["holdout", "numerics"], replications=1, jobs=1)
    assert found["holdout"].table.loc["All metrics", "hidden"] == 10
    assert found["numerics"].table.index.tolist() == ["Sweeps per propensity draw: 1 to 2"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"studies": "placebos"}, "Did you mean 'placebo'"),
        ({"replications": 0}, "replications must be"),
        ({"jobs": -1}, "jobs must be"),
        ({"fit": 3}, "a fit or its folder"),
        ({"fit": "nowhere"}, "no stored run"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(lacsh.LacshError, match=words):
        lacsh.validate(**{"fit": quick_fit()} | options)
