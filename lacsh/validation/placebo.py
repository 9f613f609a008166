"""Treatments that follow the past as the real one does, but can have no effect: how often is one claimed?"""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from lacsh.data import Data
from lacsh.fitting import Fit
from lacsh.report.findings import Findings
from lacsh.validation.refits import LEVEL, Refit, refusals, without_effect
from lacsh.validation.replications import Outcome, Runner

TITLE = "Placebo treatments"
PLACEBOS, FALSE_ALARMS = 100, 0.01
CURVES = {"covariates": "adjusted curve", "gps": "paper's curve"}


def with_placebo(data: Data, lagged_metrics: pd.DataFrame, rng: np.random.Generator) -> Data:
    """The dose's regression on all that came before it, plus its residuals shuffled among the units.

    Given those variables the new dose is independent of the metrics, whatever the real one does.
    """
    assert data.treatment is not None
    past = [table for table in (data.covariates, lagged_metrics, data.lagged_treatment) if table is not None]
    units, name = len(data.units), data.treatment.name
    predictors = np.column_stack([np.ones(units), *past])
    coefficients, _, rank, _ = np.linalg.lstsq(predictors, data.treatment.to_numpy())
    expected = predictors @ coefficients
    residuals = (data.treatment.to_numpy() - expected) * np.sqrt(units / max(units - int(rank), 1))
    inputs = data.inputs
    # Both doses are now on the model's scale, so the treatment's transform and codes no longer apply.
    options = {
        option: {key: value for key, value in inputs[option].items() if key != name}
        for option in ("transforms", "missing_codes")
    }
    return data.replace(
        treatment=pd.Series(expected + rng.permutation(residuals), data.units, name=name),
        lagged_treatment=data.lagged_treatment,
        **options,
    )


def contrasts(fit: Fit) -> Outcome:
    return {
        adjust: fit.effect(adjust=adjust).iloc[0][["effect", "low", "high"]].tolist() for adjust in CURVES
    }


def replicate(refit: Refit, lagged_metrics: pd.DataFrame, seed: int) -> Outcome:
    return contrasts(refit.run(seed, with_placebo(refit.data, lagged_metrics, np.random.default_rng(seed))))


def examine(fit: Fit, runner: Runner, replications: int | None = None) -> Findings:
    if reason := without_effect(fit):
        return Findings("placebo", TITLE, (f"There is no effect to test. {reason}",))
    refit = Refit.short(fit, draws=200, warmup=150)  # a rate needs many fits, not precise ones
    lags = fit.problem.fitted.lagged_metrics  # as the model adjusts for them
    outcomes = runner.run(
        TITLE, {f"placebo {k + 1}": partial(replicate, refit, lags) for k in range(replications or PLACEBOS)}
    )
    refused = refusals(outcomes)
    if not outcomes:
        return Findings("placebo", TITLE, tuple(refused), passed=False)

    real, count, rows, effects = contrasts(fit), len(outcomes), {}, {}
    for adjust, curve in CURVES.items():
        effect, low, high = np.array([outcome[adjust] for outcome in outcomes.values()]).T
        claims = int(((low > 0) | (high < 0)).sum())
        effects[curve] = {"effect": effect.tolist(), "claimed": ((low > 0) | (high < 0)).tolist()}
        rows[curve] = {
            "placebos": count,
            "claims": claims,
            "rate": claims / count,
            "too_often": bool(bdtrc(claims - 1, count, 1 - LEVEL) < FALSE_ALARMS),
            "placebo_effect": effect.mean(),
            "real_effect": real[adjust][0],
            "as_large": (np.abs(effect) >= abs(real[adjust][0])).mean(),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("curve")
    return Findings(
        "placebo", TITLE, (*_sentences(table), *refused), table, not table["too_often"].iloc[0], effects
    )


def _sentences(table: pd.DataFrame) -> list[str]:
    adjusted, paper = (row for _, row in table.iterrows())
    verdict = "The adjusted curve claims effects of placebos no more often than chance allows."
    if adjusted["too_often"]:
        verdict = "The adjusted curve claims effects of placebos too often, so doubt any that it finds here."
    confounded = " Do not read it as an effect on these data." if paper["too_often"] else ""
    return [
        verdict,
        f"Its {LEVEL:.0%} interval excluded zero for {adjusted['claims']} of {adjusted['placebos']} "
        f"placebos, where {1 - LEVEL:.0%} is expected. {adjusted['as_large']:.0%} of them showed an effect "
        f"as large as the real dose's, {adjusted['real_effect']:z.2f} index units.",
        f"The paper's curve claimed an effect for {paper['claims']} of them, of "
        f"{paper['placebo_effect']:z.2f} on average beside the real dose's {paper['real_effect']:z.2f}."
        + confounded,
        "A placebo follows only the variables that were measured, so it cannot reveal other confounders.",
    ]
