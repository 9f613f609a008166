"""Treatments that follow the past as the real one does, but can have no effect: how often is one claimed?

They follow the metrics of the dose's own year even if the effect leaves that year out, which is how reverse
causation is caught.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from lacsh.data import Data
from lacsh.effects import placebos
from lacsh.effects.curve import CrossSection, Curve
from lacsh.effects.panel import Panel, lagged
from lacsh.effects.regression import Estimate
from lacsh.fitting import Fit
from lacsh.report.findings import Findings
from lacsh.summaries.findings import Finding
from lacsh.summaries.over_time import OverTime
from lacsh.summaries.past import Choices
from lacsh.validation.refits import LEVEL, Refit, refusals, without_effect
from lacsh.validation.replications import Outcome, Runner

TITLE = "Placebo treatments"
PLACEBOS, FALSE_ALARMS = 100, 0.01
COSTLY_FITS = 5  # of the placebos get the paper's curve, if the units are many
ADJUSTED, PAPER, OVER_TIME = "adjusted curve", "paper's curve", "effect over time"


def _band(estimate: Estimate) -> list[float]:
    return [float(values[0]) for values in (estimate.value, *estimate.interval(LEVEL))]


def _papers(fit: Fit) -> list[float]:
    return fit.effect(adjust="gps").iloc[0][["effect", "low", "high"]].tolist()


def with_dose(data: Data, dose: pd.Series) -> Data:
    """With a dose that is on the model's scale already, so that its transform and codes no longer apply."""
    options = {
        option: {key: value for key, value in data.inputs[option].items() if key != dose.name}
        for option in ("transforms", "missing_codes")
    }
    return data.replace(treatment=dose, lagged_treatment=data.lagged_treatment, history=None, **options)


@dataclass(frozen=True)
class OneYear:
    """The index owes nothing to the dose, so only the paper's curve needs a fit of each placebo."""

    section: CrossSection
    past: np.ndarray
    ends: np.ndarray
    dose: pd.Series
    refit: Refit | None

    @classmethod
    def of(cls, fit: Fit) -> OneYear:
        curves = fit._policies.adjusted(Choices())
        adjusted, section = curves.adjusted, curves.adjusted.section
        dose = pd.Series(section.dose, adjusted.units, name=curves.policy.name)
        ends = curves.policy.to_model(curves.ends(None, None))
        refit = Refit.short(fit, draws=200, warmup=150)  # a rate needs many fits, not precise ones
        return cls(
            section, np.c_[section.plain, adjusted.before.left_out_year()[adjusted.used]], ends, dose, refit
        )

    def __call__(self, seed: int) -> Outcome:
        fake = placebos.doses(self.section.dose, self.past, np.random.default_rng(seed))
        found = {ADJUSTED: _band(Curve(replace(self.section, dose=fake)).between(*self.ends))}
        if self.refit is not None:
            data = with_dose(self.refit.data, pd.Series(fake, self.dose.index, name=self.dose.name))
            found[PAPER] = _papers(self.refit.run(seed, data))
        return found


@dataclass(frozen=True)
class AllYears:
    """`panel` has each dose in its own year, and the effect's are `shift` years earlier."""

    panel: Panel
    shift: int
    horizon: int
    step: np.ndarray

    @classmethod
    def of(cls, fit: Fit, finding: Finding) -> AllYears | None:
        if not isinstance(source := finding.source, OverTime):
            return None
        panel, step = (
            fit._policies.over_time(Choices(own_year=True)).panel,
            source.step(finding.start, finding.end),
        )
        return cls(replace(panel), int(not source.own_year), finding.years or 1, step)

    def __call__(self, seed: int) -> Outcome:
        doses = np.dstack(
            [placebos.paths(self.panel, np.random.default_rng(seed)), self.panel.doses[..., 1:]]
        )
        slopes = replace(self.panel, doses=lagged(doses, -self.shift)).effects(self.horizon + self.shift, [0])
        return {OVER_TIME: _band(slopes[[-1]] * self.step)}


def replicate(one_year: OneYear, all_years: AllYears | None, seed: int) -> Outcome:
    return one_year(seed) | ({} if all_years is None else all_years(seed))


def examine(fit: Fit, runner: Runner, replications: int | None = None) -> Findings:
    if reason := without_effect(fit):
        return Findings("placebo", TITLE, (f"There is no effect to test. {reason}",))
    finding = fit._policies.finding(Choices(), LEVEL)
    one_year, all_years = OneYear.of(fit), AllYears.of(fit, finding)
    tasks = {}
    for k in range(replications or PLACEBOS):
        if k == COSTLY_FITS and fit.problem.measurement.compact:
            one_year = replace(one_year, refit=None)
        tasks[f"placebo dose {k + 1}"] = partial(replicate, one_year, all_years)
    outcomes = runner.run(TITLE, tasks)
    refused = refusals(outcomes)
    if not outcomes:
        return Findings("placebo", TITLE, tuple(refused), passed=False)

    real = {ADJUSTED: fit.effect()["effect"].iloc[0], PAPER: _papers(fit)[0]}
    if finding.over_time:
        real[OVER_TIME] = finding.estimate.value[0]
    rows, effects = {}, {}
    for curve, real_effect in real.items():
        effect, low, high = np.array([found[curve] for found in outcomes.values() if curve in found]).T
        claimed, count = (low > 0) | (high < 0), len(effect)
        effects[curve], claims = {"effect": effect.tolist(), "claimed": claimed.tolist()}, int(claimed.sum())
        rows[curve] = {
            "placebos": count,
            "claims": claims,
            "rate": claims / count,
            "too_often": bool(bdtrc(claims - 1, count, 1 - LEVEL) < FALSE_ALARMS),
            "placebo_effect": effect.mean(),
            "real_effect": real_effect,
            "as_large": (np.abs(effect) >= abs(real_effect)).mean(),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("curve")
    sentences, passed = _sentences(table, finding), not table["too_often"].drop(PAPER).any()
    return Findings("placebo", TITLE, (*sentences, *refused), table, passed, effects)


def _sentences(table: pd.DataFrame, finding: Finding) -> list[str]:
    ours, paper = table.drop(PAPER), table.loc[PAPER].to_dict()
    failed = ours.index[ours["too_often"]]
    subject = "The " + " and the ".join(named := failed if len(failed) else ours.index)
    subject += " claim" if len(named) > 1 else " claims"
    sentences = [f"{subject} effects of placebos no more often than chance allows."]
    if len(failed):
        sentences = [f"{subject} effects of placebos too often, so doubt any that is found here."]
        sentences += [] if finding.basis.holds_own_year else [finding.basis.on_the_year]
    sentences += [
        f"The {LEVEL:.0%} interval of the {curve} excluded zero for {row['claims']} of {row['placebos']} "
        f"placebos, where {1 - LEVEL:.0%} is expected. {row['as_large']:.0%} of them showed an effect as "
        f"large as the real dose's, {row['real_effect']:z.2g} index units."
        for curve, row in ours.iterrows()
    ]
    confounded = " Do not read it as an effect on these data." if paper["too_often"] else ""
    return [
        *sentences,
        f"The paper's curve claimed an effect for {paper['claims']} of {paper['placebos']}, of "
        f"{paper['placebo_effect']:z.2f} on average beside the real dose's {paper['real_effect']:z.2f}."
        + confounded,
        "A placebo follows only the variables that were measured, so it cannot reveal other confounders.",
    ]
