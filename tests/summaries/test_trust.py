import numpy as np
import pandas as pd
import pytest
from support import both_models

import lacsh
from lacsh.summaries.trust import _two_modes


def says(fit, words):
    return any(words in warning for warning in fit.warnings)


def test_a_sound_fit_raises_no_alarm(each_fit):
    fit = each_fit
    assert fit.converged
    assert not fit.partial
    assert [warning for warning in fit.warnings if "spatial range" not in warning] == []
    assert "Converged" in repr(fit)
    assert fit.ranking().attrs["notes"] == ()


def test_a_picked_anchor_is_a_note(joint_fit):
    fit = joint_fit
    assert fit.ranking().loc[fit.anchor.unit, "position"] > 55
    assert f"{fit.anchor.unit} was picked" in fit.notes[0]


def test_a_stuck_chain_is_announced_wherever_the_fit_is_shown(each_fit, edited):
    def stick(draws):
        for values in draws.values():
            values[0] = values[0, 0]

    stuck = edited(each_fit, stick)
    assert not stuck.converged
    for shown in (stuck, stuck.ranking(), stuck.ranking().head(), stuck.summary(), stuck.effect()):
        assert "has not converged" in repr(shown)
        assert "has not converged" in shown._repr_html_()
    assert "has not converged" in repr(lacsh.compare(each_fit, stuck))


def test_a_unit_that_is_always_first_passes(each_fit, edited):
    def lift(draws):
        draws["H"][..., 0] += 20 * draws["H"].std(axis=-1)

    lifted = edited(each_fit, lift)
    assert lifted.ranking()["rank_high"][0] == 1
    assert lifted.converged


@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_run_of_a_few_draws_is_summarised_and_marked(each_fit, edited, length):
    short = edited(each_fit, length=length)
    assert (short.partial, short.converged) == (True, False)
    for name in ("ranking", "summary", "dose_response", "breakdown", "loo", "predictive_checks", "morans_i"):
        assert f"partial: it has {length} of 1,000" in repr(getattr(short, name)())
    assert "has not converged" in short._repr_html_()


def test_a_run_with_no_draws_says_so(each_fit, edited):
    empty = edited(each_fit, length=0, anchor=None)
    assert not empty.converged
    assert empty.anchor == (None if each_fit.joint else each_fit.anchor)  # the default's needs no draws
    assert "no draws" in repr(empty)
    assert "no draws" in empty._repr_html_()
    with pytest.raises(lacsh.LacshError, match="no draws"):
        empty.ranking()


def test_a_hard_anchor_is_not_taken_for_a_stuck_chain():
    simulated = lacsh.simulate(30, 4, 1, model=lacsh.Model((), "none"))
    anchor = lacsh.Anchor(simulated.anchor, kind="hard", value=-2)
    fit = lacsh.fit(simulated.data, anchor, model=lacsh.Model((), "none"), sampler="gibbs", draws=200)
    assert fit.diagnostics().notna().all(axis=None)


@pytest.mark.parametrize(("phi", "words"), [(2, None), (1e4, "far beyond"), (1e-3, "no correlation")])
def test_a_range_on_a_plateau_is_called_unidentified(each_fit, edited, phi, words):
    def move(draws):
        draws["phi"][:, ::5] = phi
        draws["phi"][:, np.arange(1000) % 5 > 0] = 2

    moved = edited(each_fit, move)
    assert says(moved, "not identified") == (words is not None) == ("not identified" in repr(moved.summary()))
    assert words is None or says(moved, words)


def test_an_index_far_from_the_common_factor_is_flagged(joint_fit, edited):
    def follow_one_metric(draws):
        metrics = joint_fit.data.metrics.fillna(0)
        draws["H"][:] += 5 * (metrics["metric_1"] - metrics["metric_3"]).to_numpy()

    assert says(edited(joint_fit, follow_one_metric), "first principal component")


def test_other_caveats(joint_fit, edited):
    assert says(edited(joint_fit, mirrored=0.1), "10.0% of the draws upside down")
    data = lacsh.simulate(40, 3, 1, model="base_lhfi").data.replace(lower_is_better=[])
    assert says(lacsh.fit(data, model="base_lhfi", draws=20), "LHFI")


@both_models
def test_two_factors_are_named(joint):
    rng = np.random.default_rng(0)
    # Uncorrelated but for the anchor, so that the first component is their sum and not their difference.
    columns = np.linalg.qr(np.c_[np.ones(99), rng.normal(size=(99, 8))])[0][:, 1:] * 10
    values = np.r_[np.full((1, 6), -3), columns[:, :2].repeat(3, axis=1) + 0.5 * columns[:, 2:]]
    names = [f"{kind}{number}" for kind in "ab" for number in range(3)]
    metrics = pd.DataFrame(values, columns=names)
    fit = lacsh.fit(lacsh.Data(metrics), 0, joint=joint, draws=500)
    (warning,) = [text for text in fit.warnings if "two competing factors" in text]
    order = "".join(name[0] for name in sorted(names, key=warning.index))
    assert order in ("aaabbb", "bbbaaa")


def test_only_separate_modes_count_as_two():
    rng = np.random.default_rng(0)

    def modes(centres, spread):
        directions = np.array(centres) + spread * rng.normal(size=(len(centres), 4))
        return _two_modes(directions / np.linalg.norm(directions, axis=1, keepdims=True))

    first, second = [1, 1, 0, 0], [0, 0, 1, 1]
    main, lesser, share = modes([first] * 1800 + [second] * 100 + [[0, 0, -1, -1]] * 100, 0.15)
    assert share == pytest.approx(0.1, abs=0.005)
    np.testing.assert_allclose(np.abs([main, lesser]), np.array([first, second]) / 2**0.5, atol=0.03)
    for spread in (0.05, 0.3, 0.6, 1, 3):
        assert modes([first] * 2000, spread) is None


def test_names_stay_text_in_a_notebook():
    simulated = lacsh.simulate(12, 3, 1)
    names = pd.DataFrame({"name": "<script>"}, simulated.data.units)
    data = simulated.data.replace(units=names, labels={"dose": "<script>"}, lower_is_better=[])
    fit = lacsh.fit(data, model=lacsh.Model("T"), draws=10)
    for page in (fit._repr_html_(), fit.ranking().noted("<script>")._repr_html_()):
        assert "&lt;script&gt;" in page
        assert "<script>" not in page
