"""The summaries on the paper's data, against an independent sampler and the figures of its prototype."""

from functools import cache

import numpy as np
import pytest
from montecarlo import mean_error, quantile_error, z_limit
from support import identified, needs_paper, paper_data, paper_table

import lacsh

pytestmark = needs_paper
WITH_REFERENCE = np.sqrt(1 + 6000 / 17_000)  # from our error to that of a gap, by the two samples' sizes


@cache
def fitted(treatment, priors):
    fit = lacsh.fit(paper_data(treatment), "BDI", priors=priors, joint=True, draws=1500)
    fit._costly = fit._sample  # every summary then uses every draw
    return fit


@pytest.mark.parametrize("priors", ["paper", "default"])
@pytest.mark.parametrize("treatment", ["gghe", "mml"])
def test_the_papers_curve_matches_the_reference(treatment, priors):
    fit, points = fitted(treatment, priors), (10, 25, 50, 75, 90)
    rows = [*(f"curve_gps[q{point}]" for point in points), "contrast_gps"]
    reference = paper_table(f"reference/{treatment}_{priors}_priors").loc[rows]
    doses = np.percentile(fit.data.inputs["treatment"], points)
    tables = (fit.dose_response(doses, "gps"), fit.effect(adjust="gps"))
    ours = np.vstack([table[["effect", "low", "high"]] for table in tables])
    curves = fit.dose_response_draws(doses, adjust="gps", curves=None).to_numpy().reshape(4, -1, 5)
    x = np.dstack([curves, curves[..., 3] - curves[..., 1]])
    errors = WITH_REFERENCE * np.transpose([mean_error(x), quantile_error(x, 0.05), quantile_error(x, 0.95)])
    assert np.max(np.abs(ours - reference[["mean", "q05", "q95"]].to_numpy()) / errors) < z_limit(ours.size)


@pytest.mark.parametrize(("treatment", "waic", "monotone"), [("gghe", 2939, 1), ("mml", 2974, 0)])
def test_waic_and_the_shape_of_the_papers_curve(treatment, waic, monotone):
    fit = fitted(treatment, "paper")
    assert fit.waic()["waic"][0] == pytest.approx(waic, abs=15)
    assert fit.dose_response(adjust="gps").attrs["p_monotone"] == pytest.approx(monotone, abs=0.05)


def test_balance():
    expected = [0.0095, 0.0031, 0.024, 0.54, 0.24, 0.36, 0.66, 0.051, 0.84, 0.14, 0.64]
    assert [float(f"{p:.2g}") for p in fitted("gghe", "paper").balance()["p_value"]] == expected
    assert 3 <= (fitted("mml", "paper").balance()["p_value"] < 0.1).sum() <= 8


@pytest.mark.parametrize("priors", ["paper", "default"])
def test_only_the_range_of_gghe_is_in_doubt(priors):
    gghe, mml = fitted("gghe", priors), fitted("mml", priors)
    (warning,) = gghe.warnings[len(gghe.caveats) :]
    assert "range is not identified" in warning
    assert mml.warnings == mml.caveats


def test_breakdowns_sum_to_the_scores_on_the_plateau():
    fit = fitted("gghe", "default")
    reference = paper_table("reference/gghe_default_priors").loc[
        [f"score[{unit}]" for unit in fit.data.units]
    ]
    sums = fit.breakdown(fit.data.units).sum(axis=1).to_numpy()
    errors = WITH_REFERENCE * mean_error(identified(fit)["score"])  # the sums are a little more precise
    assert ((sums - reference["mean"]) / errors).abs().max() < z_limit(len(sums))


def test_the_policy_moves_qatar_and_few_changed_maternity_leave():
    gghe, mml = fitted("gghe", "paper"), fitted("mml", "paper")
    assert gghe.beside(mml).loc["QAT", "moved"]
    assert "Only 15 of 120" in repr(mml.effect())
