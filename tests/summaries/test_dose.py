import numpy as np
import pandas as pd
import pytest
from montecarlo import z_limit
from scipy import stats
from support import both_models

import lacsh


def flat(fit, name):
    """The draws that the costly summaries use."""
    return fit.draws.take(name, 2000).reshape(2000, -1)


def spread(fit):
    """Of H over all the units that have one, by draw."""
    H = np.hstack([flat(fit, name) for name in ("H", "H_outside") if name in fit.draws])
    return H.std(axis=1, ddof=1)


def test_the_papers_curve_follows_its_definition(each_fit):
    fit = each_fit
    T, Z, beta = fit.data.treatment.to_numpy(), fit.data.Z.to_numpy(), flat(fit, "beta")

    def level(t):
        R = stats.norm.pdf(t, flat(fit, "gamma") @ Z.T, np.sqrt(flat(fit, "sigma2_T")))
        X = np.broadcast_arrays(1, t, t * t, R, R * R, t * R)
        return (np.mean(X, axis=2).T * beta).sum(axis=1)

    raw = level(fit.data.dose_to_model(90))
    centred = (raw - level(T)) / spread(fit)
    for centered, draws in ((True, centred), (False, raw)):
        row = fit.dose_response(90, "gps", centered=centered).iloc[0]
        expected = [90, draws.mean(), *np.quantile(draws, [0.05, 0.95])]
        assert row[["dose", "effect", "low", "high"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("adjust", ["covariates", "gps"])
def test_every_way_of_asking_gives_one_answer(each_fit, adjust):
    fit = each_fit
    curve = fit.dose_response(adjust=adjust)
    dose = fit.data.inputs["treatment"][fit.data.units]
    assert curve["dose"].iloc[[0, -1]].tolist() == pytest.approx([dose.min(), dose.max()])
    at = curve["dose"][17]
    for asked in (at, [at], pd.Series([at], ["x"])):
        assert fit.dose_response(asked, adjust).iloc[0].tolist() == pytest.approx(curve.iloc[17].tolist())
    contrasts = fit.effect(at, curve["dose"], adjust)
    np.testing.assert_allclose(contrasts["effect"], curve["effect"] - curve["effect"][17], atol=1e-12)
    draws = fit.dose_response_draws(adjust=adjust, curves=None)
    wide = fit.dose_response(adjust=adjust, level=0.999)  # which need not stretch to hold the estimate
    middle = curve["effect"] if adjust == "gps" else (wide["low"] + wide["high"]) / 2
    np.testing.assert_allclose(draws.mean(), middle, atol=1e-12)
    narrow = fit.dose_response(adjust="covariates", level=0.1)
    assert narrow["effect"].between(narrow["low"], narrow["high"]).all()
    drawn = draws.iloc[:, 19] - draws.iloc[:, 17]
    assert (contrasts["p_positive"][19] > 0.5) == (drawn.mean() > 0) or adjust == "gps"
    assert contrasts["p_positive"][19] == (drawn > 0).mean() or adjust == "covariates"
    assert curve.attrs["p_increasing"] == (np.diff(draws) > 0).all(axis=1).mean()
    assert fit.dose_response(at, adjust).attrs["p_monotone"] == curve.attrs["p_monotone"]
    assert fit.dose_response_draws(adjust=adjust).shape == (100, 41)


def confounded(seed, units=100, effect=0.0, dose=None):
    """Two covariates drive both the dose and the index. The lagged metrics show a standing policy."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(units, 2))
    T = 0.6 * Z.sum(axis=1) + 0.6 * rng.normal(size=units) if dose is None else dose
    H = effect * T + 0.6 * Z.sum(axis=1) + 0.4 * rng.normal(size=units)
    metrics = pd.DataFrame(H[:, None] + 0.5 * rng.normal(size=(units, 4)), columns=list("abcd"))
    return lacsh.Data(metrics, pd.Series(T), pd.DataFrame(Z, columns=["y", "z"]), lower_is_better=[]), H


def sampling_limit(row, comparisons=1):
    """How far an effect may lie from the truth, by the sd that its 90% interval implies."""
    return z_limit(comparisons) * (row["high"] - row["low"]) / (2 * stats.norm.isf(0.05))


@both_models
def test_the_adjusted_curve_removes_the_confounding_that_the_papers_keeps(joint):
    fit = lacsh.fit(confounded(0, 4000)[0], joint=joint, draws=150)
    adjusted, paper = fit.effect().iloc[0], fit.effect(adjust="gps").iloc[0]
    assert abs(adjusted["effect"]) < sampling_limit(adjusted, 2) < 0.2
    assert paper["low"] > 0.6  # 0.8, with an sd of under 0.02 between data sets
    data, H = confounded(0, 4000, effect=0.5)
    row = lacsh.fit(data, joint=joint, draws=150).effect(0, 1).iloc[0]
    assert abs(row["effect"] - 0.5 / H.std()) < sampling_limit(row, 2) < 0.12


def test_thin_support_is_marked_in_gaps_and_beyond_the_data():
    dose = np.r_[np.linspace(0, 1, 30), np.linspace(9, 10, 30)]
    fit = lacsh.fit(confounded(1, 60, dose=dose)[0], draws=20)
    table = fit.dose_response([-0.1, 0, 0.5, 5, 10, 12])
    assert table["thin_support"].tolist() == [True, False, False, True, False, True]
    assert table["units_near"][[2, 3]].tolist() == [30, 0]
    assert fit.effect(0.5, [5, 9.5])["thin_support"].tolist() == [True, False]


@pytest.fixture(scope="module")
def lagged():
    data, _ = confounded(3)
    past = data.metrics[["a", "b"]] + np.random.default_rng(0).normal(size=(100, 2))
    return data.replace(lagged_metrics=past)


def test_lagged_metrics_need_a_baseline_dose_or_chosen_adjusters(lagged):
    fit = lacsh.fit(lagged, draws=20)
    with pytest.raises(lacsh.InputError, match="Give lagged_treatment"):
        fit.dose_response()
    chosen = fit.effect(adjusters="covariates")
    assert chosen.attrs["adjusted_for"] == ("y", "z")
    assert "past held fixed" not in repr(chosen)
    assert fit.effect(adjusters=["z", "a"]).attrs["adjusted_for"][:2] == ("z", "a (lagged)")
    assert "association" in repr(fit.effect(adjusters=[]))
    with pytest.raises(lacsh.InputError, match="Did you mean 'covariates'"):
        fit.effect(adjusters=["covariate"])


def test_the_notes_say_what_the_baseline_dose_implies(lagged):
    dose = lagged.inputs["treatment"]
    few = lacsh.fit(lagged.replace(lagged_treatment=dose - (dose.index < 12) * dose**2), draws=20).effect()
    assert {"lagged_treatment", "b (lagged)"} < set(few.attrs["adjusted_for"])
    assert "this is the effect of changing the dose" in " ".join(few.attrs["notes"])  # no years are given
    assert "Only 12 of 100" in repr(few)
    new = lacsh.fit(lagged.replace(lagged_treatment=0.0), draws=20).effect()
    assert "lagged_treatment" not in new.attrs["adjusted_for"]
    with pytest.raises(lacsh.InputError, match="no unit changed"):
        lacsh.fit(lagged.replace(lagged_treatment=dose), draws=20).effect()


def test_few_units_lose_the_single_metrics_and_then_the_curve():
    data, rng = confounded(4, 13)[0], np.random.default_rng(0)
    past = {
        "lagged_metrics": data.metrics + rng.normal(size=(13, 4)),
        "lagged_treatment": pd.Series(rng.random(13)),
    }
    few = lacsh.fit(data.replace(**past), draws=20).effect()
    assert few.attrs["adjusted_for"] == ("y", "z", "lagged_treatment", "the index (lagged)")
    with pytest.raises(lacsh.InputError, match="too few"):
        lacsh.fit(data.subset(range(8)), draws=20).effect()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.dose_response(adjust="GPS"), "Did you mean 'gps'"),
        (lambda fit: fit.dose_response(centered=False), "no level"),
        (lambda fit: fit.dose_response(adjust="gps", adjusters=[]), "adjusters apply"),
        (lambda fit: fit.dose_response([]), "at least one"),
        (lambda fit: fit.dose_response([1, np.nan]), "must be numbers"),
        (lambda fit: fit.dose_response(0), "log transform"),
        (lambda fit: fit.effect(1), "both"),
        (lambda fit: fit.effect("10%"), "with its sign"),
        (lambda fit: fit.effect("-100%"), "log transform"),
        (lambda fit: fit.effect(policy="dos"), "Did you mean 'dose'"),
        (lambda fit: fit.effect(own_year="no"), "True or False"),
        (lambda fit: fit.effect(adjusters=[1]), "names, or a DataFrame"),
        (lambda fit: fit.effect(adjusters=pd.DataFrame({"x": [1, 2]}, ["p", "q"])), "No unit has"),
        (lambda fit: fit.effect(propensity=len), "fit\\(adjusters, dose\\)"),
        (lambda fit: fit.effect(propensity=pd.Series({0: 1.0})), "no expected dose for 1, 2"),
        (lambda fit: fit.effect(level=90), "level must be"),
        (lambda fit: fit.effect_over_time(), "have one year"),
        (lambda fit: fit.impact("+1%", 5), "nothing to change from"),
        (lambda fit: fit.impact(years=3), "do not say how many years"),
        (lambda fit: fit.sensitivity([50, 60], 70), "one change"),
        (lambda fit: fit.effect([1, 2], [1, 2, 3]), "2 doses"),
        (lambda fit: fit.refit(model="index", draws=5).effect(), "no treatment"),
    ],
)
def test_bad_questions_are_refused(fit, call, message):
    with pytest.raises(lacsh.InputError, match=message):
        call(fit)
