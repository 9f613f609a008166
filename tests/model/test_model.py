import numpy as np
import pandas as pd
import pytest
from montecarlo import z_limit
from support import clear_factor, lowest

import lacsh
from lacsh.model.problem import Problem
from lacsh.model.spec import MODELS
from lacsh.options import Settings


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lacsh.Model.named("quadratik"), "Did you mean 'quadratic'"),
        (lambda: lacsh.Model(("T", "covariate")), "Did you mean 'covariates'"),
        (lambda: lacsh.Model(correlation="matern"), "Did you mean 'matern"),
        (lambda: lacsh.Priors("papr"), "Did you mean 'paper'"),
        (lambda: lacsh.Priors(a_variance=0), "a_variance must be a positive number"),
        (lambda: lacsh.Priors(log_phi_mean=np.nan), "log_phi_mean must be a finite number"),
        (lambda: lacsh.Priors(nu=1).resolved(9, np.ones(3)), "must be above 2"),
        (lambda: lacsh.Priors(Psi=[1, 2]).resolved(9, np.ones(3)), "there are 3 metrics"),
        (lambda: lacsh.Priors(Psi=[[1, 2], [2, 1]]).resolved(9, np.ones(2)), "positive definite"),
        (lambda: lacsh.Anchor("A", kind="soft", value=-1), "needs a variance"),
        (lambda: lacsh.Anchor("A", "low", "hard", 2), "cannot have the value"),
        (lambda: lacsh.simulate(parameters={"sigma2_h": 1}), "Did you mean 'sigma2_H'"),
        (lambda: lacsh.simulate(parameters={"a": [1, 2]}), r"shape \(8,\)"),
        (lambda: lacsh.simulate(parameters={"phi": -1}), "phi must be positive"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(lacsh.InputError, match=message):
        make()


def test_the_model_follows_what_the_data_hold():
    metrics = np.arange(20)[:, None] + np.random.default_rng(0).normal(size=(20, 3))
    bare = lacsh.Data(pd.DataFrame(metrics), lower_is_better=[])
    assert Problem.build(bare).model == lacsh.Model((), "none")
    with pytest.raises(lacsh.InputError, match="needs a treatment"):
        Problem.build(bare, model="linear")
    with pytest.raises(lacsh.InputError, match="needs locations"):
        Problem.build(bare, model=lacsh.Model(correlation="matern32"))


@pytest.mark.parametrize("name", MODELS)
def test_each_joint_model_recovers_the_parameters_that_it_was_simulated_with(name):
    study = lacsh.simulate(300, 6, model=name, standardize=False, seed=2)
    fit = lacsh.fit(
        study.data, lowest(study.data), model=name, priors="default", joint=True, chains=2, draws=400
    )
    assert fit.draws["beta"].shape[-1] == len(study.truth["beta"])
    limit = z_limit(len(study.truth["beta"]) + len(study.truth["a"]))
    for variable in ("beta", "a"):  # on the true scale, which the data do not identify
        c = fit.draws["H"].std(axis=-1, keepdims=True) / study.truth["H"].std()
        x = fit.draws[variable] * (c if variable == "a" else 1 / c)
        assert np.max(np.abs(x.mean(axis=(0, 1)) - study.truth[variable]) / x.std(axis=(0, 1))) < limit


def test_lhfi_models_keep_the_papers_prior():
    data = lacsh.simulate(40, 3, model="base_lhfi", parameters=clear_factor(3)).data
    assert Problem.build(data, 0, "base_lhfi").priors.nu == 3 + 2
    assert Problem.build(data, 0, joint=True).priors.nu == 3 + 1 + 20


def test_simulation_is_seeded_and_hides_at_most_a_third_of_a_unit():
    one, again, other = (lacsh.simulate(50, 7, missing=0.3, seed=seed).data.metrics for seed in (1, 1, 2))
    assert one.equals(again) and not one.equals(other)
    assert len(one) == 50 and one.isna().sum(axis=1).max() == 2


def test_a_truncated_anchor_forty_sd_into_its_tail_is_drawn():
    parameters = {"beta": [40.0], "sigma2_H": 1.0}
    study = lacsh.simulate(
        20, 3, model="index", parameters=parameters, anchor=lacsh.Anchor(0, kind="truncated")
    )
    assert -1 < study.truth["H"][0] < 0


@pytest.mark.parametrize(
    "selector",
    [
        {"priors": "paper"},
        {"priors": lacsh.Priors(nu=9)},
        {"priors": lacsh.Priors(Psi=2)},
        {"settings": Settings("collapsed")},
        {"model": "base_lhfi"},
        {"anchor": lacsh.Anchor(0, kind="truncated")},
    ],
)
def test_what_only_the_joint_model_has_selects_it(selector):
    data = lacsh.simulate(40, 3, model="base_lhfi", parameters=clear_factor(3)).data.replace(
        lower_is_better=[]
    )
    assert not Problem.build(data, priors=lacsh.Priors(a_variance=4)).joint
    assert Problem.build(data, **selector).joint
    with pytest.raises(lacsh.InputError, match="joint=False cannot go with"):
        Problem.build(data, joint=False, **selector)
