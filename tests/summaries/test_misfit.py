"""The verdict on the model's fit. benchmarks/accuracy/model_fit.py measures how often it cautions."""

import numpy as np
import pandas as pd
import pytest
from index_data import QUICK, columns
from scipy.special import ndtri

import lacsh


def verdict(metrics, **options):
    data = lacsh.Data(metrics, lower_is_better=[], pillar_weights="equal", **options)
    fit = lacsh.fit(data, jobs=1, progress=False, **QUICK)
    return fit._misfit, fit.predictive_checks()["misfit"]


def test_a_misfit_is_a_caution_only_if_it_moves_ranks_and_the_advice_ends_it(no_caveats):
    metrics, _ = columns(300, 4, noise=0.3)
    metrics = ndtri((metrics.rank() - 0.5) / len(metrics))
    options = {"pillars": {"one": ["m0", "m1"], "other": ["m2", "m3"]}}
    as_given = dict.fromkeys(metrics, "none")

    slight, found = verdict(metrics.assign(m0=np.exp(0.4 * metrics["m0"])), transforms=as_given, **options)
    assert found["m0"].any() and not slight.matters and not slight.advice

    # Here m0 has half of the weight, and all of its spread is in a few units. It also has news of its own.
    options = {"pillars": {"one": ["m0"], "other": ["m1", "m2", "m3"]}}
    gross = metrics.assign(m0=np.exp(3 * metrics["m0"] + 3 * np.random.default_rng(1).standard_normal(300)))
    grave, _ = verdict(gross, transforms=as_given, **options)
    assert grave.matters and "Delete the transform declared for “m0”" in grave.advice
    assert not verdict(gross, **options)[0].matters


@pytest.mark.parametrize("many", [False, True])
def test_a_misfit_that_carries_an_effect_is_a_caution_although_the_ranks_hold(no_caveats, monkeypatch, many):
    if many:  # then an effect reads the composite from fewer draws than the weights
        monkeypatch.setattr("lacsh.model.problem.COMPACT_ABOVE", 0)
        monkeypatch.setattr("lacsh.summaries.sample.COMPACT_COSTLY", 300 * 100)
    metrics, truth = columns(300, 6, noise=0.3)
    dose = pd.Series(np.arange(300) < 10, metrics.index, name="law")
    metrics.iloc[:10, 0] += 30  # all of the law's effect is these wild values
    transforms = dict.fromkeys(metrics, "none")
    pillars = {"one": ["m0"], "other": ["m1", "m2", "m3", "m4", "m5"]}
    data = lacsh.Data(
        metrics, dose, truth.to_frame("before"), lower_is_better=[], transforms=transforms, pillars=pillars
    )
    fit = lacsh.fit(data, pillar_weights={"one": 1, "other": 19}, jobs=1, progress=False, **QUICK)
    assert fit._misfit.effects == ["law"] and fit._misfit.matters and fit._misfit.advice
