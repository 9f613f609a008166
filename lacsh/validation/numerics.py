"""The sampler's two approximations, each made twice as fine: the answer must not change."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from lacsh.fitting import Fit
from lacsh.report.findings import Findings
from lacsh.summaries import agreement
from lacsh.summaries.past import Choices
from lacsh.summaries.sample import Sample
from lacsh.validation.refits import Refit, refusals
from lacsh.validation.replications import Outcome, Runner

TITLE = "Numerical accuracy"
MOST_DRAWS, FINEST_SPACING = 10_000, 0.01
AS_FITTED = "As fitted"


def moments(fit: Fit) -> pd.DataFrame:
    table = agreement.identified_moments(Sample(fit.problem, fit.draws, fit.tuning, MOST_DRAWS))
    if fit.model.treated:  # the paper's effect, since the adjusted one owes nothing to sweeps or lattice
        curves = fit._policies.curves("gps", Choices())
        effect = np.diff(curves.values(np.concatenate(curves.ends(None, None))))
        table.loc["effect"] = agreement.moments(effect.reshape(fit.draws.chains, -1, 1))[0]
    return table


def replicate(refit: Refit, seed: int) -> Outcome:
    return {"moments": moments(refit.run(seed)).to_numpy()}


def refinements(fit: Fit) -> dict[str, Outcome]:
    changes = {}
    if fit.model.has_propensity or not fit.joint:  # the default model always has a cut, after its index
        sweeps = fit.tuning["sweeps"]
        draw = "propensity draw" if fit.joint else "draw"
        changes[f"Sweeps per {draw}: {sweeps} to {2 * sweeps}"] = {"sweeps": 2 * sweeps}
    if spacing := fit.tuning.get("spacing"):
        finer = max(spacing / 2, FINEST_SPACING)
        changes[f"Lattice spacing: {spacing:g} to {finer:g}"] = {"spacing": finer}
    return changes


def examine(fit: Fit, runner: Runner, replications: int | None = None) -> Findings:
    used: Outcome = {name: fit.tuning.get(name) for name in ("sweeps", "spacing")}
    changes = refinements(fit)
    if not changes:
        return Findings("numerics", TITLE, ("This model has no propensity score and no lattice to refine.",))
    own, draws = moments(fit), min(fit.target, MOST_DRAWS // fit.settings.chains)
    refused: list[str] = []

    def run(attempt: str, changes: dict[str, Outcome]) -> dict[str, pd.DataFrame]:
        tasks = {
            f"{name}, {attempt} of {draws} draws": partial(
                replicate, Refit.of(fit, draws=draws, **used | change)
            )
            for name, change in changes.items()
        }
        outcomes = dict(zip(changes, runner.run(TITLE, tasks).values(), strict=True))
        refused.extend(refusals(outcomes))
        return {
            name: pd.DataFrame(outcome["moments"], own.index, own.columns)
            for name, outcome in outcomes.items()
        }

    gaps = {name: agreement.differences(own, finer) for name, finer in run("run", changes).items()}
    if not gaps:
        return Findings("numerics", TITLE, tuple(refused), passed=False)
    # Among hundreds of quantities one now and then strays by chance. A real difference shows twice.
    repeated = []
    if doubtful := {name: changes[name] for name, gap in gaps.items() if not agreement.largest(gap)["same"]}:
        again = run("second run", doubtful | {AS_FITTED: {}})
        if (base := again.pop(AS_FITTED, None)) is not None:
            gaps |= {name: agreement.differences(base, finer) for name, finer in again.items()}
            repeated = [
                "A comparison that differed was made again with two new runs, and is shown as repeated."
            ]
    table = pd.DataFrame(map(agreement.largest, gaps.values()), pd.Index(gaps, name="change"))
    details = {name: gap[["mean", "sd"]].to_dict("list") for name, gap in gaps.items()}
    sentences = (*_sentences(table, fit.converged), *repeated, *refused)
    return Findings("numerics", TITLE, sentences, table, bool(table["same"].all()), details)


def _sentences(table: pd.DataFrame, converged: bool) -> list[str]:
    verdict = "Finer numerical settings give the same answer."
    if not table["same"].all():
        remedy = "Fit again with them." if converged else "This fit has not converged, so sample more first."
        verdict = f"Finer numerical settings change the answer. {remedy}"
    worst = table.iloc[table["errors"].argmax()]
    return [
        verdict,
        f"Over the means and sds of {worst['quantities']} quantities, the largest difference was "
        f"{worst['errors']:.1f} Monte Carlo errors, for {worst['quantity']}; up to {agreement.SAME} counts "
        f"as the same. No mean moved by more than {table['shift'].max():.2f} of its posterior sd.",
    ]
