import numpy as np
import pandas as pd
import pytest
import seeds
from montecarlo import errors_apart, z_limit
from support import both_models, clear_factor, every_sampler, identified, lowest

import lacsh
from lacsh._kernels.lattice import Lattice
from lacsh.model import field
from lacsh.model.problem import Problem
from lacsh.sampling.sampler import Sampler

SHORT = {"chains": 2, "draws": 200}
STUDY = lacsh.simulate(60, 6, parameters=clear_factor(6), seed=3)
ORDER = STUDY.data.metrics.mean(axis=1).sort_values().index  # as a fit can see it
DECLARED = STUDY.data.replace(lower_is_better=[])


def agrees_with_truth(fit):
    return fit.ranking()["score"].corr(STUDY.score) > 0.85


@every_sampler
@pytest.mark.parametrize("anchor", [ORDER[0], lacsh.Anchor(ORDER[-1], "high"), None])
def test_a_low_a_high_or_a_picked_anchor_turns_the_ranking_the_right_way_up(sampler, anchor):
    fit = lacsh.fit(DECLARED, anchor=anchor, sampler=sampler, **SHORT)
    assert agrees_with_truth(fit)
    assert (fit.anchor.sign * fit.draws["H"][..., fit.data.units.get_loc(fit.anchor.unit)] > 0).all()
    assert anchor is not None or fit.anchor.unit in ORDER[:5]


@pytest.mark.parametrize("repairs", [True, False])
@pytest.mark.parametrize(
    ("kind", "given"), [("truncated", {}), ("soft", {"value": -2, "variance": 0.01}), ("hard", {"value": -2})]
)
def test_the_gibbs_samplers_own_anchors(kind, given, repairs):
    anchor = lacsh.Anchor(ORDER[0], kind=kind, **given)
    fit = lacsh.fit(
        STUDY.data, anchor=anchor, **SHORT | ({} if repairs else {"sampler": "gibbs", "repairs": False})
    )
    assert fit.settings.sampler == "gibbs"
    own = fit.draws["H"][..., fit.tuning["anchor"]]
    assert agrees_with_truth(fit)
    assert (own < 0).all()
    assert kind == "truncated" or np.abs(own + 2).max() <= (0.1 * z_limit(own.size) if kind == "soft" else 0)
    with pytest.raises(lacsh.InputError, match="needs sampler='gibbs'"):
        lacsh.fit(STUDY.data, anchor=anchor, sampler="collapsed")


@both_models
def test_mostly_bad_metrics_are_ranked_by_their_declared_directions(joint):
    metrics = STUDY.data.inputs["metrics"] * [-1, -1, -1, -1, -1, 1]
    assert agrees_with_truth(
        lacsh.fit(
            STUDY.data.replace(metrics=metrics, lower_is_better=metrics.columns[:5]), joint=joint, **SHORT
        )
    )
    assert agrees_with_truth(
        lacsh.fit(STUDY.data.replace(metrics=metrics), anchor=ORDER[0], joint=joint, **SHORT)
    )
    with pytest.raises(lacsh.InputError, match="which way is up"):
        lacsh.fit(STUDY.data.replace(metrics=metrics), joint=joint)


@every_sampler
def test_an_anchor_in_the_middle_is_refused_and_better_ones_are_named(sampler):
    middle = DECLARED.metrics.mean(axis=1).abs().idxmin()
    with pytest.raises(lacsh.InputError, match="middle of the ranking") as refusal:
        lacsh.fit(DECLARED, anchor=middle, sampler=sampler)
    better = str(refusal.value).split("Clearly low units are ")[1].rstrip(".").split(", ")
    assert set(map(int, better)) < set(ORDER[:8])


@pytest.mark.parametrize(
    "options",
    [
        {"anchor": ORDER[-1]},
        {"anchor": ORDER[-1], "joint": True},
        {"anchor": lacsh.Anchor(ORDER[-1], kind="hard", value=-2), "sampler": "gibbs"},
    ],
)
def test_an_anchor_that_contradicts_the_directions_is_refused(options):
    with pytest.raises(lacsh.InputError, match=r"declared directions.*Clearly low units are"):
        lacsh.fit(DECLARED, **options)


@pytest.mark.parametrize(
    "model",
    [
        "quadratic",
        lacsh.Model.named("linear", "matern32"),
        lacsh.Model(("T", "covariates"), "none"),
        lacsh.Model.named("index", "matern52"),
    ],
    ids=str,
)
def test_the_two_samplers_agree_on_simulated_data(model):
    # The samplers approximate the cut differently, which on some data parts R's slopes by a tenth of an sd.
    with seeds.specimen():
        study = lacsh.simulate(40, 6, 2, model=model, parameters=clear_factor(6), missing=0.05, seed=5)
    priors = lacsh.Priors(log_phi_mean=0.5, log_phi_variance=0.2, log_sigma2_H_variance=4)
    options = {"anchor": lowest(study.data), "model": model, "priors": priors, "draws": 3500}
    fits = [lacsh.fit(study.data, sampler=sampler, **options) for sampler in ("gibbs", "collapsed")]
    one, other = (identified(fit) | {"missing": fit.draws["missing"], "a": fit.draws["a"]} for fit in fits)
    limit = z_limit(2 * sum(x.shape[-1] for x in one.values()))
    for name in one:
        if one[name].size:
            assert errors_apart(one[name], other[name]).max() < limit, name
            assert errors_apart(one[name] ** 2, other[name] ** 2).max() < limit, name


@both_models
def test_a_lattice_too_large_to_keep_gives_the_same_draws(monkeypatch, joint):
    kept = lacsh.fit(STUDY.data, anchor=ORDER[0], joint=joint, **SHORT)
    monkeypatch.setattr(field, "Lattice", lambda *arguments: Lattice(*arguments[:4], budget=0))
    evicted = lacsh.fit(STUDY.data, anchor=ORDER[0], joint=joint, **SHORT)
    assert len(evicted.tuning["nodes"]) > 16
    assert all(np.array_equal(kept.draws[name], evicted.draws[name]) for name in kept.draws)


@every_sampler
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_restored_sampler_goes_on_bit_for_bit(sampler, missing):
    data = lacsh.simulate(30, 6, parameters=clear_factor(6), missing=missing).data
    problem = lacsh.fit(data, anchor=lowest(data), sampler=sampler, draws=1).problem
    whole, rest = np.empty((2, 4, 20, problem.layout.width))
    with Sampler(problem) as first, Sampler(problem, jobs=1) as second:
        list(first.warm_up())
        first.advance(whole[:, :7])
        second.restore(first.state())
        first.advance(whole[:, 7:])
        second.advance(rest[:, 7:])
    assert np.array_equal(whole[:, 7:], rest[:, 7:])
    assert not np.array_equal(whole[0], whole[1])


@every_sampler
@pytest.mark.parametrize(("units", "metrics", "covariates"), [(15, 2, 1), (8, 3, 0), (12, 30, 1)])
def test_the_smallest_shapes_give_finite_draws(units, metrics, covariates, sampler):
    data = lacsh.simulate(units, metrics, covariates).data.replace(lower_is_better=[])
    fit = lacsh.fit(data, sampler=sampler, **SHORT)
    assert all(np.isfinite(x).all() for x in fit.draws.values())
    assert sorted(fit.ranking()["position"]) == list(range(1, units + 1))


def test_more_coefficients_than_units_are_refused():
    data = lacsh.simulate(6, 3, 0, model="linear").data
    with pytest.raises(lacsh.InputError, match="6 coefficients but only 6 units"):
        Problem.build(data, anchor=0)


@every_sampler
def test_distances_that_give_no_valid_correlation_are_refused(sampler):
    sides = np.arange(60) % 2  # each unit is next to all on the other side, and far from its own
    distances = pd.DataFrame(np.where(sides == sides[:, None], 5000.0, 100.0) * (1 - np.eye(60)))
    with pytest.raises(lacsh.InputError, match="no valid exponential correlation"):
        lacsh.fit(STUDY.data.replace(coordinates=None, distances=distances), anchor=ORDER[0], sampler=sampler)


@both_models
def test_distances_rounded_to_a_kilometre_give_the_same_answer_as_coordinates(joint):
    distances = pd.DataFrame(np.round(1000 * STUDY.data.distance_matrix()))
    fits = [
        lacsh.fit(data, anchor=ORDER[0], joint=joint)
        for data in (STUDY.data, STUDY.data.replace(coordinates=None, distances=distances))
    ]
    for name in ("score", "beta_over_s"):
        assert errors_apart(*(identified(fit)[name] for fit in fits)).max() < z_limit(60 + 5)
