"""What a ranked unit may expect: its score follows from its own metrics, and from nothing else."""

import numpy as np
import pandas as pd
import pytest
from index_data import PILLARS, QUICK, awkward

import lacsh

KINDS = {
    "learnt": {},
    "pillars": {"pillars": PILLARS},
    "fixed": {"pillars": PILLARS, "pillar_weights": {"Health": 3, "Work": 2, "Rights": 1}},
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def upward(data):
    return data.given_metrics * data.directions


def other_studies(data):
    given, rng = data.inputs, np.random.default_rng(2)
    dose, places = given["treatment"], given["coordinates"]
    yield {"treatment": -dose}
    yield {"treatment": dose.iloc[5:]}
    yield {"treatment": None, "covariates": None}
    yield {"covariates": pd.DataFrame(rng.standard_normal((len(dose), 3)), dose.index).add_prefix("c")}
    yield {"lagged_metrics": given["metrics"][["plain"]] + rng.standard_normal((len(dose), 1))}
    yield {"coordinates": places.iloc[::-1].set_axis(places.index)}
    yield {"coordinates": places.iloc[7:]}
    yield {"coordinates": None}


@each_kind
def test_the_ranking_is_the_same_bit_for_bit_whatever_the_treatment_covariates_and_places(kind):
    data = awkward(**KINDS[kind])
    first = lacsh.fit(data, **QUICK)
    for change in other_studies(data):
        other = lacsh.fit(data.replace(**change), **QUICK)
        pd.testing.assert_frame_equal(other.ranking(), first.ranking(), check_exact=True, obj=str([*change]))
        assert not other.ranking(smoothed=True).equals(first.ranking(smoothed=True))


def test_the_joint_models_ranking_does_follow_the_treatment(data):
    turned = data.replace(treatment=data.inputs["treatment"].iloc[::-1].set_axis(data.units))
    one, other = (lacsh.fit(x, joint=True, **QUICK).ranking()["position"] for x in (data, turned))
    assert (one != other[one.index]).any()


@each_kind
def test_equal_metrics_tie(kind):
    data = awkward(**KINDS[kind])
    metrics = data.given_metrics.copy()
    metrics.loc[["u30", "u50"]] = metrics.loc[["u1", "u9"]].to_numpy()  # the second has gaps
    ranking = lacsh.fit(data.replace(metrics=metrics), **QUICK).ranking()[["score", "position"]]
    np.testing.assert_array_equal(ranking.loc[["u30", "u50"]], ranking.loc[["u1", "u9"]])


@each_kind
def test_no_unit_is_below_one_that_it_beats_on_every_metric(kind):
    data = awkward(150, **KINDS[kind])
    complete = upward(data).dropna()
    score, values = (
        lacsh.fit(data, **QUICK).ranking()["score"][complete.index].to_numpy(),
        complete.to_numpy(),
    )
    beats = (values[:, None] >= values).all(axis=2) & (values[:, None] > values).any(axis=2)
    assert beats.sum() > 1000
    assert (score[:, None] > score)[beats].all()


@each_kind
def test_improving_a_metric_never_lowers_a_score_under_a_stored_fit(kind, tmp_path):
    data = awkward(**KINDS[kind])
    lacsh.fit(data, out=tmp_path, **QUICK)
    fit, given = lacsh.load(tmp_path), data.given_metrics
    for unit in ("u0", "u9"):
        for name, values in given.items():
            span = np.ptp(values.dropna())
            steps = np.r_[values.dropna(), np.linspace(values.min() - 3 * span, values.max() + 3 * span, 60)]
            steps = np.unique(steps)[:: int(data.directions[name])]
            what_ifs = pd.DataFrame([given.loc[unit]] * len(steps)).assign(**{name: steps})
            what_ifs.index = [f"new {k}" for k in range(len(steps))]
            score = fit.predict(what_ifs)["score"][what_ifs.index]
            assert (np.diff(score) >= 0).all() and score.iloc[-1] > score.iloc[0], (unit, name)


def test_kenya_with_norways_metrics_ties_with_norway():
    data = lacsh.datasets.world_health()
    fit = lacsh.fit(data, **QUICK)
    what_if = fit.predict(data.given_metrics.loc[["NOR"]].set_axis(["KEN"]))
    assert what_if.loc["KEN", "score"] == fit.ranking().loc["NOR", "score"]


def test_a_what_if_keeps_the_metrics_that_it_does_not_name(fit, data):
    own = fit.ranking().loc["u0", "score"]
    same = data.given_metrics.loc[["u0"], ["plain"]]
    assert fit.predict(same).loc["u0", "score"] == own
    assert fit.predict(same + 1).loc["u0", "score"] > own


@each_kind
def test_the_breakdown_sums_to_the_score_and_the_shares_to_one(kind):
    fit = lacsh.fit(awkward(**KINDS[kind]), **QUICK)
    for smoothed in (False, True):
        score = fit.ranking(smoothed=smoothed)["score"]
        for by in ("metric", "pillar"):
            np.testing.assert_allclose(
                fit.breakdown(by=by, smoothed=smoothed).sum(axis=1)[score.index], score
            )
    shares = fit.problem.measurement.shares(fit.draws.__getitem__)
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=-1), 1)


def test_the_ranking_shows_how_much_of_the_weight_each_unit_has(fit):
    observed, share = fit.ranking()["observed"], fit.weights()["share"]
    assert observed["u0"] == 1
    assert observed["u9"] == pytest.approx(1 - share["skewed"] - share["grade"])


def test_units_with_no_dose_or_no_place_are_ranked(data):
    given = data.inputs
    fewer = data.replace(treatment=given["treatment"].iloc[2:], coordinates=given["coordinates"].iloc[:-2])
    fit = lacsh.fit(fewer, **QUICK)
    assert fit.draws["H"].shape[-1] == 56
    assert len(fit.ranking()) == len(fit.ranking(smoothed=True)) == 60


@pytest.mark.parametrize(
    "options",
    [
        {"joint": True},
        {"priors": "paper"},
        {"priors": lacsh.Priors(nu=30)},
        {"priors": lacsh.Priors(Psi=2.0)},
        {"sampler": "collapsed"},
        {"anchor": lacsh.Anchor("lowest", kind="hard", value=-2.0)},
    ],
    ids=str,
)
def test_what_only_the_joint_model_has_selects_it(options):
    metrics = awkward(25).given_metrics[["plain", "capped", "grade"]].dropna()
    metrics.loc["lowest"] = metrics.min() - 1
    data = lacsh.Data(metrics, lower_is_better=[])
    fit = lacsh.fit(data, **QUICK | options)
    assert fit.joint and "joint model" in repr(fit)
    if "joint" not in options:
        with pytest.raises(lacsh.InputError, match="only the joint model has"):
            lacsh.fit(data, joint=False, **options)


def test_the_default_says_which_model_it_is(fit):
    assert not fit.joint and "default model" in repr(fit)
