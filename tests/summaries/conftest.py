import numpy as np
import pytest
import seeds

import lacsh
from lacsh.sampling.draws import Draws


@pytest.fixture(scope="session")
def study():
    """Sixty units in the user's units, with gaps, a reversed metric, and two units outside the fit."""
    with seeds.specimen():  # one that draws no warning, and whose units 5 and 9 rank high
        made = lacsh.simulate(60, 6, 2, parameters={"phi": 8, "sigma2_H": 1.5}, missing=0.03, seed=3)
    inputs = made.data.inputs
    metrics, dose = inputs["metrics"], np.exp(4 + inputs["treatment"])
    metrics["metric_2"] = np.exp(-metrics["metric_2"])
    dose[5], inputs["covariates"].loc[9, "covariate_1"] = np.nan, np.nan
    changes = {"lower_is_better": ["metric_2"], "transforms": {"dose": "log", "metric_2": "log"}}
    return lacsh.Data(**inputs | changes | {"treatment": dose})


@pytest.fixture(scope="session")
def fit(study):
    # The prior keeps phi where the tests can invert Omega directly. Thinning makes sure that it converges.
    return lacsh.fit(study, priors=lacsh.Priors(log_phi_variance=9), draws=1000, thin=3)


@pytest.fixture(scope="session")
def joint_fit(fit):
    return fit.refit(joint=True)


@pytest.fixture(scope="session", params=["fit", "joint_fit"], ids=["default", "joint"])
def each_fit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def edited():
    """A fit whose draws have been changed in place by `edit`, which gets each variable's columns by name."""

    def build(fit, edit=lambda draws: None, length=None, **changes):
        layout, length = fit.problem.layout, fit.draws.length if length is None else length
        rows = fit.draws.read(np.arange(length), np.arange(layout.width))
        edit({name: rows[..., span] for name, span in layout.slices.items()})
        draws = Draws(layout, fit.draws.chains, [rows])
        return lacsh.Fit(fit.problem, draws, fit.tuning | changes, fit.timing, target=fit.target)

    return build
