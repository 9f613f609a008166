import numpy as np
import pytest

import lacsh


@pytest.mark.parametrize("nu", [None, 50], ids=["default", "joint"])
def test_a_refit_with_nothing_changed_repeats_the_fit(study, nu):
    priors = lacsh.Priors(a_variance=9, nu=nu)
    fit = lacsh.fit(study, model="linear", priors=priors, chains=2, draws=20, seed=7, thin=2)
    np.testing.assert_array_equal(fit.refit().draws["H"], fit.draws["H"])
    fewer = study.subset(range(40))
    afresh = lacsh.fit(fewer, model="linear", priors=priors, chains=2, draws=20, seed=8, thin=2)
    np.testing.assert_array_equal(fit.refit(fewer, seed=8).draws["H"], afresh.draws["H"])


def test_a_refit_drops_what_the_new_data_cannot_support(each_fit):
    fit = each_fit
    again = fit.refit(fit.data.replace(treatment=None), draws=5)
    assert again.joint == fit.joint
    assert again.model == lacsh.Model((), "exponential")
    assert fit.refit(sampler="gibbs", draws=5, warmup=300).settings.sampler == "gibbs"


def test_a_dose_range_is_left_out_even_with_the_anchor_in_it(each_fit):
    fit = each_fit
    given = fit.refit(anchor=fit.anchor, draws=100)
    doses = fit.data.inputs["treatment"]
    limit = doses[fit.anchor.unit]
    again = given.refit_without_doses(high=limit)
    gone = set(doses.index[doses <= limit])
    assert set(again.ranking().index) == set(doses.index) - gone
    assert set(again.data.left_out["name"]) == gone
    assert again.beside(fit).attrs["spearman"] > 0.9
    for ends, message in (((), "Give the range"), ((9, 1), "low <= high"), ((1e6,), "No unit's dose")):
        with pytest.raises(lacsh.InputError, match=message):
            fit.refit_without_doses(*ends)
