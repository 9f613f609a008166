"""Treatments that follow the past as the real one does, but can have no effect: how often is one claimed?

They follow the metrics of the dose's own year even if the effect leaves that year out, which is how reverse
causation is caught.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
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
# The paper's curve takes a fit for each placebo. A few settle it if chance cannot explain their claims.
FIRST_FITS, SETTLED = 5, 1e-4
ADJUSTED, PAPER, OVER_TIME = "adjusted curve", "paper's curve", "effect over time"


def _band(estimate: Estimate) -> list[float]:
    return [float(values[0]) for values in (estimate.value, *estimate.interval(LEVEL))]


def _papers(fit: Fit) -> list[float]:
    effect = fit._policies.curves("gps", Choices()).effect(None, None, LEVEL)
    return effect.iloc[0][["effect", "low", "high"]].tolist()


def _claimed(bands: ArrayLike) -> np.ndarray:
    _, low, high = np.reshape(bands, (-1, 3)).T
    return (low > 0) | (high < 0)


def _chance(claimed: np.ndarray) -> float:
    """Of so many claims or more, from honest intervals."""
    return float(bdtrc(claimed.sum() - 1, len(claimed), 1 - LEVEL))


def with_dose(data: Data, dose: pd.Series) -> Data:
    """With a dose that is on the model's scale already, so that its transform and codes no longer apply."""
    options = {
        option: {key: value for key, value in data.inputs[option].items() if key != dose.name}
        for option in ("transforms", "missing_codes")
    }
    return data.replace(treatment=dose, lagged_treatment=data.lagged_treatment, history=None, **options)


@dataclass(frozen=True, kw_only=True)
class PlaceboSection(CrossSection):
    """No placebo explains any of the outcome, so the spatial filter of one, `like`, suits them all."""

    like: CrossSection

    def filtered(self, columns: np.ndarray) -> np.ndarray:
        return self.like.filtered(columns)


@dataclass(frozen=True)
class OneYear:
    """The index owes nothing to the dose, so only the paper's curve needs a fit of each placebo."""

    section: CrossSection
    past: np.ndarray
    ends: np.ndarray
    dose: pd.Series

    @classmethod
    def of(cls, fit: Fit, seed: int) -> OneYear:
        curves = fit._policies.adjusted(Choices())
        adjusted, real = curves.adjusted, curves.adjusted.section
        past = np.c_[real.plain, adjusted.before.left_out_year()[adjusted.used]]
        like = replace(real, dose=placebos.doses(real.dose, past, np.random.default_rng(seed)))
        like.filtered(real.outcome)  # now, and not in every process
        section = PlaceboSection(real.outcome, real.dose, real.adjusters, real.earlier, like=like)
        dose = pd.Series(real.dose, adjusted.units, name=curves.policy.name)
        return cls(section, past, curves.policy.to_model(curves.ends(None, None)), dose)

    def _placebo(self, seed: int) -> np.ndarray:
        return placebos.doses(self.section.dose, self.past, np.random.default_rng(seed))

    def __call__(self, seed: int) -> Outcome:
        return {ADJUSTED: _band(Curve(replace(self.section, dose=self._placebo(seed))).between(*self.ends))}

    def refitted(self, refit: Refit, seed: int) -> Outcome:
        data = with_dose(refit.data, pd.Series(self._placebo(seed), self.dose.index, name=self.dose.name))
        return {PAPER: _papers(refit.run(seed, data))}


@dataclass(frozen=True)
class AllYears:
    """`panel` has each dose in its own year, and the effect's are `shift` years earlier."""

    panel: Panel
    paths: placebos.Paths
    shift: int
    horizon: int
    step: np.ndarray

    @classmethod
    def of(cls, fit: Fit, finding: Finding) -> AllYears | None:
        if not isinstance(source := finding.source, OverTime):
            return None
        panel = fit._policies.over_time(Choices(own_year=True)).panel
        step = source.step(finding.start, finding.end)
        return cls(replace(panel), placebos.Paths(panel), int(not source.own_year), finding.years or 1, step)

    def __call__(self, seed: int) -> Outcome:
        doses = np.dstack([self.paths.draw(np.random.default_rng(seed)), self.panel.doses[..., 1:]])
        slopes = replace(self.panel, doses=lagged(doses, -self.shift)).effects(self.horizon + self.shift, [0])
        return {OVER_TIME: _band(slopes[[-1]] * self.step)}


def replicate(one_year: OneYear, all_years: AllYears | None, seed: int) -> Outcome:
    return one_year(seed) | ({} if all_years is None else all_years(seed))


def _of_the_papers_curve(fit: Fit, runner: Runner, one_year: OneYear, count: int) -> dict[str, Outcome]:
    refit = Refit.short(fit, draws=200, warmup=150)  # a rate needs many fits, not precise ones

    def fits(numbers: range) -> dict[str, Outcome]:
        tasks = {f"{PAPER} {k + 1}": partial(one_year.refitted, refit) for k in numbers}
        return runner.run("Placebos for the paper's curve", tasks)

    outcomes = fits(range(min(count, FIRST_FITS)))
    claimed = _claimed([found[PAPER] for found in outcomes.values() if PAPER in found])
    if fit.problem.measurement.compact or _chance(claimed) < SETTLED:
        return outcomes
    return outcomes | fits(range(FIRST_FITS, count))


def examine(fit: Fit, runner: Runner, replications: int | None = None) -> Findings:
    if reason := without_effect(fit):
        return Findings("placebo", TITLE, (f"There is no effect to test. {reason}",))
    finding, count = fit._policies.finding(Choices(), LEVEL), replications or PLACEBOS
    one_year, all_years = OneYear.of(fit, runner.seed_of("filter")), AllYears.of(fit, finding)
    task = partial(replicate, one_year, all_years)
    outcomes = runner.run(TITLE, {f"placebo {k + 1}": task for k in range(count)})
    outcomes |= _of_the_papers_curve(fit, runner, one_year, count)
    refused = refusals(outcomes)

    real = {ADJUSTED: fit.effect()["effect"].iloc[0], PAPER: _papers(fit)[0]}
    if finding.over_time:
        real[OVER_TIME] = finding.estimate.value[0]
    rows, effects = {}, {}
    for curve, real_effect in real.items():
        bands = np.array([found[curve] for found in outcomes.values() if curve in found])
        if not len(bands):
            return Findings("placebo", TITLE, tuple(refused), passed=False)
        effect, claimed = bands[:, 0], _claimed(bands)
        effects[curve] = {"effect": effect.tolist(), "claimed": claimed.tolist()}
        rows[curve] = {
            "placebos": len(claimed),
            "claims": int(claimed.sum()),
            "rate": claimed.mean(),
            "too_often": _chance(claimed) < FALSE_ALARMS,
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
