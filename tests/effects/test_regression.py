"""The regression and what is built on it, against slow and plain versions."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from montecarlo import margin, share_limits
from scipy.spatial.distance import cdist

from lacsh.effects import placebos
from lacsh.effects.composite import Composite
from lacsh.effects.curve import CrossSection, Curve
from lacsh.effects.panel import Panel, carried, lagged
from lacsh.effects.regression import Regression
from lacsh.effects.sensitivity import Confounding, slope
from lacsh.model.places import Places

ONE = Composite(np.ones(1), np.ones(1), np.zeros(1))


@pytest.mark.parametrize("signs", [None, np.array([1, 1, -1])])
def test_the_jackknife_is_that_of_leaving_each_unit_out(signs):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(20, 3, 4)), rng.normal(size=(20, 3, 2))
    X[:, 2] *= 0.2
    X[..., 1] = 2 * X[..., 0]  # which is dropped

    def direct(units):
        signed = X[units] * (1 if signs is None else signs[:, None])
        gram, moments = (np.einsum("nri,nrj->ij", signed, other[units]) for other in (X, Y))
        return (np.linalg.pinv(gram, rtol=1e-10) @ moments)[-2:]

    found, everyone = Regression(X, Y, signs=signs).solve(2), np.arange(20)
    np.testing.assert_allclose(found.coefficients, direct(everyone))
    left_out = [direct(everyone != i) for i in everyone]
    np.testing.assert_allclose(found.coefficients + found.deviations, left_out, atol=1e-6)


def test_errors_and_the_robustness_value_match_statsmodels():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(80, 2))
    dose = Z[:, 1] + rng.normal(size=80)
    y = 0.5 * dose + Z[:, 1] + rng.normal(size=80) * np.exp(Z[:, 0] / 2)
    section, X = CrossSection(y, dose, Z), sm.add_constant(np.c_[Z, dose])
    regression, ols = section.regression(dose), sm.OLS(y, X).fit()
    assert slope(regression).error == pytest.approx(ols.HC3_se[-1], rel=1e-5)
    found, of_dose = Confounding.of(regression), sm.OLS(dose, X[:, :3]).fit()
    for ours, fit in ((found.of_outcome, ols), (found.of_dose, of_dose)):
        assert ours[1:3] == pytest.approx((fit.tvalues**2 / (fit.tvalues**2 + fit.df_resid))[1:3])
    # The bias of a confounder with that share of both is the whole estimate.
    share = found.robustness_value
    assert ols.bse[-1] * np.sqrt(ols.df_resid * share**2 / (1 - share)) == pytest.approx(abs(ols.params[-1]))
    assert found.strongest(np.array([1, 2])) == 2


def test_the_effective_units_are_those_that_changed():
    X = np.c_[np.arange(100) < 6][:, None] * 1.0
    assert slope(Regression(X, np.ones((100, 1, 1)))).units == pytest.approx(6)


@pytest.mark.parametrize(
    "response", [np.log, np.positive, lambda t: 1.0 * (t > 1), lambda t: np.log(t) ** 2, lambda t: t > 0.3]
)
def test_with_little_noise_the_curve_finds_its_shape(response):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(1500, 2))
    dose = np.exp(0.4 * Z[:, 0] + 0.6 * rng.normal(size=1500))
    y = response(dose) + Z[:, 0] ** 2 + Z[:, 0] * Z[:, 1] + 0.02 * rng.normal(size=1500)
    doses = np.array([0.6, 0.8, 1.4, 2.5])
    found = Curve(CrossSection(y, dose, Z)).between(None, doses).value
    # A straight line, or adjusting linearly, is out by over 0.3 on every shape but one.
    np.testing.assert_allclose(found, response(doses) - response(dose).mean(), atol=0.12)


def test_the_interval_holds_a_bend_that_the_data_half_hide():
    """The estimate is then nearly a line's, whose own interval seldom holds the truth."""
    rng, ends, held = np.random.default_rng(0), np.array([[-0.5], [0.5]]), []
    for _ in range(100):
        dose = rng.normal(size=100)
        y = np.tanh(2 * dose) + 1.1 * rng.normal(size=100)
        section, truth = CrossSection(y, dose, np.empty((100, 0))), 2 * np.tanh(1)
        curve, line = Curve(section).between(*ends), slope(section.regression(dose))
        held.append([low[0] < truth < high[0] for low, high in (curve.interval(0.9), line.interval(0.9))])
    assert np.mean(held, axis=0)[0] >= share_limits(100, 0.85)[0] > np.mean(held, axis=0)[1]


def test_a_regional_policy_needs_the_places():
    rng, held = np.random.default_rng(0), []
    points = rng.uniform(0, 10, (150, 2))
    root = np.linalg.cholesky(np.exp(-cdist(points, points) / 5))
    for _ in range(80):
        y, dose = rng.normal(size=(2, 150)) @ root.T
        section = CrossSection(y, dose, np.empty((150, 0)), places=Places(points))
        ends = [slope(x.regression(dose)).interval(0.9) for x in (section, replace(section, places=None))]
        held.append([low[0] < 0 < high[0] for low, high in ends])
    assert np.mean(held, axis=0)[0] >= share_limits(80, 0.9)[0] > np.mean(held, axis=0)[1]


def lasting_changes(rng, units=300, years=14):
    """Half of each change is taken back a year later, and a second dose follows the first."""
    shocks = rng.normal(size=(units, years, 2))
    steps = shocks - 0.5 * np.nan_to_num(lagged(shocks))
    steps[..., 1] += np.nan_to_num(lagged(shocks[..., 0]))
    return steps.cumsum(axis=1)


def test_the_recursion_gives_the_effect_of_a_change_that_is_kept_up():
    doses = lasting_changes(np.random.default_rng(0))
    now, before = (np.nan_to_num(lagged(doses, years)) for years in (1, 2))
    u = (now @ [1, -2] + before @ [0.5, 0])[..., None]
    panel = Panel(u, ONE, doses, np.empty((*doses.shape[:2], 0)))
    for dose, truth in enumerate([[1, 1.5, 1.5, 1.5], [-2] * 4]):
        found = panel.effects(4, [dose])
        assert (np.abs(found.value - truth) < 1e-6 + 5 * found.error).all() and found.error.max() < 0.04
    assert panel.projection(3)[0].solve(2).coefficients[0, 0] < 0.5  # the projection alone is far off


def test_gaps_are_filled_from_the_past_alone_and_are_never_outcomes():
    rng = np.random.default_rng(0)
    composite = Composite(np.full(3, 1 / 3), np.ones(3), np.arange(3))
    z = rng.normal(size=(30, 8, 1)) + np.arange(8)[:, None] * [0, 1, 2]
    z[0, 3, 2] = z[1, 4, :2] = z[2, :2] = np.nan
    later = z.copy()
    later[:, 4:] += rng.normal(size=(30, 4, 3))
    filled = composite.filled(z)
    np.testing.assert_array_equal(filled[:, :4], composite.filled(later)[:, :4])
    assert filled[0, 3, 2] == pytest.approx(z[0, 3, 0] + 6, abs=0.2)
    assert np.isnan(filled[2, :2]).all() and np.isfinite(filled[:, 2:]).all()
    moved = Panel(z, composite, z, z).moved(0, 1)
    assert np.isnan(moved[1, 3:5]).all() and np.isfinite(moved[0, :-1]).all()
    np.testing.assert_array_equal(
        carried(np.array([[np.nan, 1, np.nan, np.nan]]), 1), [[np.nan, 1, 1, np.nan]]
    )


@pytest.mark.parametrize("two_valued", [False, True])
def test_a_placebo_follows_the_past_and_nothing_else(two_valued):
    rng = np.random.default_rng(0)
    past, own = rng.normal(size=(2, 2000))
    dose = 1.0 * (past + own > 0) if two_valued else past + own
    fakes = [placebos.doses(dose, np.c_[past], rng) for _ in range(30)]
    rest = dose - np.polyval(np.polyfit(past, dose, 1), past)
    assert all(np.corrcoef(fake, past)[0, 1] > 0.4 for fake in fakes)
    assert max(abs(np.corrcoef(fake, rest)[0, 1]) for fake in fakes) < 0.2
    spreads = [fake.var() / dose.var() - 1 for fake in fakes]
    assert abs(np.mean(spreads)) < margin(spreads) + 0.005
    assert len(np.unique(fakes[0])) == len(np.unique(dose))
