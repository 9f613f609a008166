"""Effects as users ask for them: by year, in words, with several policies and with their own models."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from effect_worlds import Programme, World
from effects_over_time import ARRIVAL, draw
from effects_over_time import World as Years
from montecarlo import z_limit
from published_effects import countries
from reported import Document, quick
from support import both_models, needs_paper

import lacsh
from lacsh import plots
from lacsh.summaries.past import Choices

METRICS = {f"m{j}": {"direction": "higher", "transform": "none"} for j in range(6)}


def errors_from(row, truth):
    """By the sd that a 90% interval implies."""
    return np.abs(row["effect"] - truth) / (row["high"] - row["low"]) * 2 * 1.645


def said(table):
    return " ".join(table.attrs["notes"])


@cache
def years(**world):
    """A fit of the years from 2001, and one index unit."""
    data, index_unit = draw(Years(**world), np.random.default_rng(0))
    return quick(data.replace(transforms=dict.fromkeys(METRICS, "none"))), index_unit


def prepared(table, variables=(), **years):
    variables = METRICS | {"dose": {"role": "treatment"}} | dict(variables)
    return lacsh.prepare(table.reset_index(), variables, years={"outcome": 2018} | years)


def test_a_dose_that_follows_growth_has_no_effect_unless_its_own_year_is_left_out():
    fit = years(effect=0, units=3000, years=8)[0]
    for ask in (
        lambda **k: fit.effect(0, 0.1, **k).iloc[0],
        lambda **k: fit.effect_over_time(0, 0.1, **k).loc[1],
    ):
        assert errors_from(ask(), 0) < z_limit(2) < errors_from(ask(own_year=False), 0)
    assert "the metrics in 2007" in said(fit.effect()) and "one-year effect" in said(fit.effect())
    assert "fixed in 2006, before the dose's own year (own_year is false)" in said(fit.effect(own_year=False))
    left_out = fit.effects(own_year=False)
    assert left_out["claimed"].all() and not left_out["checks_pass"].any()
    assert "goes with a higher index" in said(left_out) and "raises" not in said(left_out)


@both_models
def test_the_effect_over_time_is_that_of_a_lasting_change(joint):
    fit, index_unit = years()
    table = (fit.refit(joint=True) if joint else fit).effect_over_time(0, 0.1)
    assert table.index.tolist() == list(range(1, 11)) and table.index.name == "horizon"
    truth = 0.1 * 0.5 * ARRIVAL[1:11] / index_unit
    assert errors_from(table, truth).max() < z_limit(10, 60) < errors_from(table, 0)[:3].min()


def test_horizons_stop_where_the_years_do():
    fit = years()[0]
    assert len(fit.effect_over_time(horizons=2)) == 2
    assert "allow 13 of the 50" in said(fit.effect_over_time(horizons=50))
    assert fit.earlier_trends().index.tolist() == [-6, -5, -4]
    with pytest.raises(lacsh.InputError, match="horizons"):
        fit.effect_over_time(horizons=51)
    with pytest.raises(lacsh.InputError, match="allow years=13"):
        fit.impact(years=20)
    short = quick(prepared(fit.data.history, span=[2014, 2018]))
    with pytest.raises(lacsh.InputError, match="6 consecutive years"):
        short.effect_over_time()
    assert short.effects()[["over_time", "years"]].iloc[0].tolist() == [False, 1]


def test_earlier_trends_catch_a_dose_that_follows_old_growth():
    fit = years(effect=0)[0]
    table = fit.data.history
    growth = table[list(METRICS)].mean(axis=1).groupby("unit").diff().groupby("unit").shift(3).fillna(0)
    table["dose"] += 3 * growth.groupby("unit").cumsum()
    found = quick(prepared(table))
    assert found.effect_over_time().attrs["trends_pass"] is False
    assert found.sensitivity().attrs["checks"]["Earlier trends"] is False
    assert "already on a different path" in said(found.effects())


def test_the_doses_year_is_found_named_and_stored():
    table = years()[0].data.history
    data = prepared(table, treatment=2006, baseline=[2001, 2005])
    assert lacsh.Data.from_bytes(data.to_bytes()).inputs["variable_years"] == {"dose": 2006}
    assert data.replace(variable_years=None).policy().year == 2006
    assert "the 12-year effect" in said(quick(data).effect())
    same_year = quick(prepared(table, treatment=2018)).effect()
    assert "fixed in 2017, before the dose's own year" in said(same_year)
    assert prepared(table, own_year=False).inputs["own_year"] is False


def test_a_value_borrowed_from_the_doses_year_is_no_outcome():
    table = years()[0].data.history
    within = {name: options | {"within": 1} for name, options in METRICS.items()}
    table.loc[(slice(0, 9), 2018), list(METRICS)] = np.nan
    some = quick(prepared(table, within)).effect()
    assert "of metrics from after it: 0, 1," in said(some) and "the metrics in 2017" in said(some)
    table.loc[(slice(0, 120), 2018), list(METRICS)] = np.nan
    assert "fixed in 2016, before" in said(quick(prepared(table, within)).effect())


def test_the_placebo_catches_reverse_causation():
    fit = years(effect=0)[0]
    careless = fit.refit(fit.data.replace(own_year=False))
    found = lacsh.validate(careless, "placebo", replications=8, jobs=1)["placebo"]
    assert not found.passed and found.table["too_often"]["effect over time"]
    assert "own year are not adjusted for" in found.sentences[1]
    control = lacsh.validate(fit, "placebo", replications=8, jobs=1)["placebo"].table
    assert control["claims"]["effect over time"] < 7  # which 8 honest placebos reach once in a million runs


def test_the_usual_change_is_one_that_the_data_contain():
    fit = years()[0]
    row, changes = fit.effect().iloc[0], fit.data.history["dose"].groupby("unit").diff().abs()
    size, changes = round(row["to_dose"] - row["from_dose"], 9), changes.xs(2017, level="year")
    assert size in (0.05, 0.1) and size <= changes.quantile(0.76) and changes.quantile(0.74) < 2 * size
    assert fit.effect(0, [0.1, 1])["thin_support"].tolist() == [False, True]
    assert "extrapolation" in said(fit.effect_over_time(0, 1))
    assert not fit.sensitivity(0, 1).attrs["checks"]["Support"]


def test_a_change_is_given_in_places_and_in_each_metrics_units():
    table = years()[0].data.history
    table["dose"], table["m0"] = np.exp(table["dose"]), -100 * table["m0"]
    logged = {
        "dose": {"role": "treatment", "transform": "log"},
        "m0": {"direction": "lower", "transform": "none"},
    }
    fit = quick(prepared(table, logged))
    effect = fit.effect_over_time(200, 300).loc[3]
    pd.testing.assert_series_equal(fit.effect_over_time("+50%").loc[3], effect)
    ranking = fit.ranking()
    one = fit.impact("+50%", ranking.index[75], years=3)
    assert one.loc["index units", ["effect", "low", "high"]].tolist() == pytest.approx(effect[:3].tolist())
    passed = ranking["score"].iloc[:75] < ranking["score"].iloc[75] + effect["effect"]
    assert one.loc["rank places", ["now", "effect"]].tolist() == [76, passed.sum()]
    spread = fit.data.given_metrics["m0"].std() * fit.summary("loading")["mean"].iloc[0]
    assert one.loc["m0", "effect"] == pytest.approx(-spread * effect["effect"], rel=0.01)
    assert one.loc["m0", "low"] < one.loc["m0", "effect"] < one.loc["m0", "high"] < 0
    assert fit.impact("-10%").loc["rank places", "effect"] < 0
    assert fit.effects()["change"].tolist() == ["+10%"]


def test_several_policies_are_each_held_fixed_on_one_index(tmp_path):
    fit, index_unit = years(second=True, units=600)
    for policy, effect in (("dose", 0.5), ("second", -0.3)):
        row = fit.effect_over_time(0, 0.1, policy=policy).loc[5]
        assert errors_from(row, 0.1 * effect * ARRIVAL[5] / index_unit) < z_limit(2, 60)
    alone = fit.refit(fit.data.replace(other_policies=None))
    assert errors_from(alone.effect_over_time(0, 0.1).loc[5], 0.05 * ARRIVAL[5] / index_unit) > z_limit(2, 60)
    pd.testing.assert_frame_equal(alone.effect(adjust="gps"), fit.effect(adjust="gps"))
    pd.testing.assert_frame_equal(alone.ranking(smoothed=True), fit.ranking(smoothed=True))
    assert fit.effects().index.tolist() == ["dose", "second"]
    assert "dose" in fit.effect(policy="second").attrs["adjusted_for"]
    with pytest.raises(lacsh.InputError, match="first policy alone"):
        fit.effect(adjust="gps", policy="second")

    study = prepared(fit.data.history, {"second": {"role": "treatment", "label": "<b>", "year": 2015}})
    stored = lacsh.Data.from_bytes(study.to_bytes()).subset(study.units[:60])
    assert [stored.policy(name).year for name in ("dose", "<b>")] == [2017, 2015]
    page = quick(stored).report(tmp_path)
    assert "The policies side by side" in Document(page).text and "<b>”" not in page.read_text("utf-8")
    assert pd.read_csv(tmp_path / "tables" / "effect_over_time.csv")["policy"].nunique() == 2


@pytest.mark.parametrize(
    ("words", "options"), [(("No", " yes"), {}), (("old law", "New law"), {"yes": "new law"})]
)
def test_a_staggered_yes_or_no_may_be_text(words, options):
    fit = years(staggered=True, effect=0.1)[0]
    table = fit.data.history
    table["dose"] = np.array(words)[table["dose"].astype(int)]
    data = prepared(table, {"dose": {"role": "treatment"} | options})
    assert data.history["dose"].sum() == fit.data.history["dose"].sum()
    if not options:
        direct = fit.data.replace(treatment=table.xs(2017, level="year")["dose"], history=table)
        assert direct.to_bytes() == fit.data.to_bytes()
        with pytest.raises(lacsh.InputError, match="word for yes"):
            prepared(table, {"dose": {"role": "treatment", "yes": "yep"}})


def test_a_yes_or_no_has_one_contrast(tmp_path):
    data, truth = World("linear", "yes or no", placed=False, units=400)(np.random.default_rng(0))
    fit = quick(data)
    row = fit.effect().iloc[0]
    assert [row["from_dose"], row["to_dose"]] == [0, 1] and "T2" not in fit.model.terms
    assert errors_from(row, truth(1) - truth(0)) < z_limit()
    pd.testing.assert_frame_equal(fit.effect("no", "yes"), fit.effect())
    assert fit.dose_response()["dose"].tolist() == [0, 1] == fit.dose_response(adjust="gps")["dose"].tolist()
    with pytest.raises(lacsh.InputError, match="one contrast"):
        fit.dose_response(0.5)
    assert fit.overlap()["expected_dose"].between(0, 1).all() and fit.overlap()["overlap"].min() < 1
    assert fit.impact().attrs["units"] == (data.inputs["treatment"] == 0).sum()
    assert [label.get_text() for label in plots.dose_response(fit).get_xticklabels()] == ["no", "yes"]
    assert "from no to yes" in Document(fit.report(tmp_path)).text
    lone = quick(data.replace(treatment=pd.Series(np.arange(400) == 7)))
    with pytest.raises(lacsh.InputError, match="Only 1 of 400 units"):
        lone.effect()


def test_text_covariates_become_indicators():
    data, _ = World(placed=False, units=60)(np.random.default_rng(0))
    terrain = pd.Series(np.resize(["plain", "hill", "plain", " coast"], 60), name="terrain", dtype=object)
    terrain[0] = None
    texts = data.replace(covariates=data.inputs["covariates"].assign(terrain=terrain))
    assert texts.covariates.columns.tolist()[3:] == ["terrain: coast", "terrain: hill"]
    assert texts.outside.units.tolist() == [0]
    assert lacsh.Data.from_bytes(texts.to_bytes()).covariates.equals(texts.covariates)
    assert texts.subset(terrain != "hill").covariates.shape[1] == 4
    table = pd.concat([data.inputs["metrics"], data.inputs["treatment"], terrain], axis=1).rename_axis("code")
    variables = {name: {"direction": "higher"} for name in data.metrics}
    study = lacsh.prepare(
        table.reset_index(), variables | {"dose": {"role": "treatment"}, "terrain": {"role": "covariate"}}
    )
    fit = quick(study)
    assert fit.effect(adjusters="terrain").attrs["adjusted_for"] == ("terrain: coast", "terrain: hill")
    new = study.new_units(covariates=pd.DataFrame({"terrain": ["hill"]}, ["new"]))
    assert new.covariates.iloc[0].tolist() == study.covariates.loc["1"].tolist()
    for call, message in (
        (
            lambda: study.new_units(covariates=pd.DataFrame({"terrain": ["hil"]}, ["new"])),
            "Did you mean 'hill'",
        ),
        (lambda: data.replace(covariates=pd.Series([f"n{i}" for i in range(60)])), "60 categories"),
        (lambda: data.replace(covariates=pd.Series([*range(59), "oops"])), "must hold numbers"),
        (lambda: texts.replace(transforms={"terrain": "log"}), "cannot have a transform"),
    ):
        with pytest.raises(lacsh.InputError, match=message):
            call()


class Wave:
    """A user's model, which knows a shape that lacsh's does not."""

    def fit(self, adjusters, dose):
        self.seen, self.slopes = adjusters.index, np.polyfit(np.sin(9 * adjusters.iloc[:, 0]), dose, 1)

    def predict(self, adjusters):
        assert not adjusters.index.isin(self.seen).any()
        return np.polyval(self.slopes, np.sin(9 * adjusters.iloc[:, 0]))


def test_the_users_own_model_or_adjusters_replace_ours():
    rng = np.random.default_rng(0)
    z = pd.Series(rng.normal(size=400), name="z")
    wave = np.sin(9 * (z - z.mean()) / z.std())
    metrics = pd.DataFrame(wave.to_numpy()[:, None] + 0.4 * rng.normal(size=(400, 4)), columns=list("abcd"))
    dose = wave + 0.5 * rng.normal(size=400)
    fit = quick(
        lacsh.Data(
            metrics, dose.rename("dose"), z, lower_is_better=[], transforms=dict.fromkeys("abcd", "none")
        )
    )
    assert errors_from(fit.effect().iloc[0], 0) > z_limit(3)
    for own in ({"propensity": Wave()}, {"propensity": wave}, {"adjusters": wave.to_frame("wave")}):
        assert errors_from(fit.effect(**own).iloc[0], 0) < z_limit(3)
    assert fit.effect(adjusters=wave.to_frame("wave")).attrs["adjusted_for"] == ("wave",)


def test_a_panel_takes_the_users_own_too():
    fit = years(effect=0)[0]
    growth = fit.data.history[list(METRICS)].sum(axis=1).groupby("unit").diff().to_frame("growth")
    own = fit.effect_over_time(0, 0.1, adjusters=growth, propensity=Wave())
    assert own.attrs["adjusted_for"] == ("growth", "lagged_treatment", "your propensity model")
    assert (
        errors_from(own.loc[1], 0)
        < z_limit(1, 60)
        < errors_from(fit.effect_over_time(0, 0.1, adjusters=[]).loc[1], 0)
    )


@pytest.mark.parametrize(("aimed_by", "right"), [("true", "noisy past"), ("measured", "as estimated")])
def test_the_bracket_for_a_noisy_past_holds_the_truth(aimed_by, right):
    fit = quick(Programme(aimed_by, units=3000)(np.random.default_rng(0))[0])
    errors = errors_from(fit.sensitivity(), 0)
    assert errors[right] < z_limit(2) < errors.drop(right).item()
    assert not fit.effects()["claimed"].item() or errors[right] > 1.6


def test_spillovers_are_a_second_estimate():
    data, truth = World("linear", spills=True, units=600, dose_noise=2)(np.random.default_rng(0))
    errors = errors_from(quick(data, model=lacsh.Model("T", "none")).sensitivity(-2, 2), truth(2) - truth(-2))
    assert errors["with spillovers"] < z_limit() < errors["as estimated"]


@needs_paper
def test_on_the_real_panel_the_years_are_far_more_precise():
    policies = countries("gghe_per_capita")
    one = policies.adjusted(Choices()).effect("+10%", None, 0.9).iloc[0]
    every = policies.over_time(Choices()).table("+10%", None, 1, 0.9).loc[1]
    assert one["high"] - one["low"] > 3 * (every["high"] - every["low"])


def test_the_baseline_serves_where_the_doses_own_year_cannot():
    table = years()[0].data.history
    table["dose"] = table["dose"].mask(table.index.get_level_values("year") > 2015).groupby("unit").ffill()
    steady = quick(prepared(table)).effect()
    assert (
        "Too few units changed dose in 2017" in said(steady) and "m0 (lagged)" in steady.attrs["adjusted_for"]
    )
    data = years()[0].data
    undated = quick(data.replace(history=data.history[list(METRICS)]))
    assert "Nothing was adjusted for" in said(undated.effect())
