"""The sampler's two approximations, each made twice as fine: the answer must not change."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from lacsh.results import Fit
from lacsh.summaries.sample import Sample
from lacsh.validation import agreement
from lacsh.validation.refits import Refit, refusals, without_effect
from lacsh.validation.replications import Record, Runner
from lacsh.validation.section import Section

TITLE = "Numerical accuracy"
MOST_DRAWS, FINEST_SPACING = 10_000, 0.01


def moments(fit: Fit) -> pd.DataFrame:
    table = agreement.identified_moments(Sample(fit.problem, fit.draws, fit.tuning, MOST_DRAWS))
    if not without_effect(fit):
        doses = fit.effect().iloc[0][["from_dose", "to_dose"]].to_numpy(float)
        effect = np.diff(fit.dose_response_draws(doses, curves=None).to_numpy())
        table.loc["effect"] = agreement.moments(effect.reshape(fit.draws.chains, -1, 1))[0]
    return table


def replicate(refit: Refit, seed: int) -> Record:
    return {"moments": moments(refit.run(seed)).to_numpy()}


def study(fit: Fit, runner: Runner, replications: int | None = None) -> Section:
    used: Record = {name: fit.tuning.get(name) for name in ("sweeps", "spacing")}
    changes = {}
    if fit.problem.design.propensity_terms:
        sweeps = used["sweeps"]
        changes[f"Sweeps per propensity draw: {sweeps} to {2 * sweeps}"] = {"sweeps": 2 * sweeps}
    if spacing := used["spacing"]:
        finer = max(spacing / 2, FINEST_SPACING)
        changes[f"Lattice spacing: {spacing:g} to {finer:g}"] = {"spacing": finer}
    if not changes:
        return Section("numerics", TITLE, ("This model has no propensity score and no lattice to refine.",))
    draws = min(fit.target, MOST_DRAWS // fit.settings.chains)
    tasks = {
        f"{name}, {draws} draws": partial(replicate, Refit.of(fit, draws=draws, **used | change))
        for name, change in changes.items()
    }
    records = dict(zip(changes, runner.run(TITLE, tasks).values(), strict=True))
    refused = refusals(records)
    if not records:
        return Section("numerics", TITLE, tuple(refused), passed=False)

    own = moments(fit)
    gaps = {
        name: agreement.differences(own, pd.DataFrame(record["moments"], own.index, own.columns))
        for name, record in records.items()
    }
    table = pd.DataFrame(map(agreement.largest, gaps.values()), pd.Index(gaps, name="change"))
    details = {name: gap[["mean", "sd"]].to_dict("list") for name, gap in gaps.items()}
    sentences = (*_sentences(table, fit.converged), *refused)
    return Section("numerics", TITLE, sentences, table, bool(table["same"].all()), details)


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
