"""Geweke's test of the default model's two modules. See tests/sampling/test_geweke.py for the method."""

import os

import large_modules
import numpy as np
import pytest
from modules import CONTROLS, MODULES
from montecarlo import z_limit
from scipy import stats

REPLICATIONS = int(os.environ.get("GEWEKE_REPLICATIONS", 3000))
CYCLES, SWEEPS = 4, 4


def errors_of_drift(module, replications=REPLICATIONS):
    rng, starts, ends = np.random.default_rng(1), [], []
    for _ in range(replications):
        state = module.with_data(module.truth(rng), rng)
        starts.append(list(module.quantities(state).values()))
        for cycle in range(CYCLES):
            state = module.with_data(state, rng) if cycle else state
            (state,) = module.sample(state, state, rng, 1, SWEEPS)
        ends.append(list(module.quantities(state).values()))
    first, last = np.split(stats.rankdata(np.concatenate([starts, ends]), axis=0), 2)
    assert ((last != first).mean(axis=0) > 0.9).all()  # a sampler that stands still would pass
    return np.abs(stats.ttest_1samp(last - first, 0).statistic)


@pytest.mark.parametrize("name", MODULES)
def test_the_joint_distribution_is_kept(name):
    errors = errors_of_drift(MODULES[name])
    assert errors.max() < z_limit(len(errors), REPLICATIONS - 1)


@pytest.mark.parametrize("name", CONTROLS)
def test_a_wrong_sampler_drifts(name):
    replications = REPLICATIONS // 2  # the faintest is then 13 errors off
    errors = errors_of_drift(CONTROLS[name], replications)
    assert errors.max() > z_limit(len(errors), replications - 1)


@pytest.mark.parametrize("name", [*large_modules.MODULES, *large_modules.CONTROLS])
def test_the_modules_of_many_units_keep_it_too(name):
    wrong = name in large_modules.CONTROLS
    replications = REPLICATIONS // (6 if wrong else 2)
    errors = errors_of_drift((large_modules.MODULES | large_modules.CONTROLS)[name], replications)
    assert (errors.max() > z_limit(len(errors), replications - 1)) == wrong
