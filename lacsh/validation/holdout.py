"""The paper's Simulation I: hide metric cells, refit, and see whether the predictive intervals hold them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import bdtr

from lacsh.errors import listing
from lacsh.fitting import Fit
from lacsh.report.findings import Findings
from lacsh.summaries import parameters
from lacsh.validation.refits import Refit, refusals
from lacsh.validation.replications import Outcome, Runner

TITLE = "Predicting hidden values"
LEVEL, ROUNDS, LARGEST_SHARE = 0.95, 10, 0.1
MOST_CELLS = 100  # in a round, for each thousand units: so many units need fewer refits
TOLERABLE, FALSE_ALARMS = 0.9, 0.01  # a metric fails if its coverage is clearly below the first


def _thousands(units: int) -> int:
    return max(units // 1000, 1)


def cells_to_hide(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of random known cells that leaves every unit the two thirds of its metrics that it needs."""
    spare = known.shape[1] // 3 - (~known).sum(axis=1)
    priority = np.where(known, rng.random(known.shape), np.inf).argsort(axis=1).argsort(axis=1)
    allowed = np.flatnonzero(priority < spare[:, None])
    count = min(MOST_CELLS * _thousands(len(known)), int(np.ceil(LARGEST_SHARE * known.sum())), len(allowed))
    hidden = np.zeros(known.shape, bool)
    hidden.flat[rng.choice(allowed, count, replace=False)] = True
    return hidden


def replicate(refit: Refit, units: pd.Index, seed: int) -> Outcome:
    """The metric of each hidden cell, by position, and whether its interval held it."""
    data = refit.data
    metrics = data.given_metrics.loc[units]
    hidden = cells_to_hide(metrics.notna().to_numpy(), np.random.default_rng(seed))
    fit = refit.run(seed, data.replace(metrics=metrics.mask(hidden)))
    predicted = parameters.missing_values(fit._sample, LEVEL)
    rows, columns = np.nonzero(hidden)
    predicted = predicted.loc[list(zip(metrics.index[rows], metrics.columns[columns], strict=True))]
    truth = metrics.to_numpy()[hidden]
    held = (predicted["low"].to_numpy() <= truth) & (truth <= predicted["high"].to_numpy())
    return {"metric": columns, "held": held}


def examine(fit: Fit, runner: Runner, replications: int | None = None) -> Findings:
    data, part, refit = fit.data, fit.problem.measurement, Refit.short(fit).of_the_index()
    if not cells_to_hide(part.all_metrics.notna().to_numpy(), np.random.default_rng(0)).any():
        return Findings(
            "holdout", TITLE, ("No value can be hidden: a unit may lack only a third of its metrics.",)
        )
    count = replications or max(ROUNDS // _thousands(len(part.units)), 2)
    refit = replace(refit, data=refit.data.replace(history=None))  # which every round would check again
    tasks = {f"round {k + 1}": partial(replicate, refit, part.units) for k in range(count)}
    outcomes = runner.run(TITLE, tasks)
    refused = refusals(outcomes)
    if not outcomes:
        return Findings("holdout", TITLE, tuple(refused), passed=False)

    cells = pd.concat(map(pd.DataFrame, outcomes.values()))
    table = cells.groupby("metric")["held"].agg(hidden="size", held="sum")
    table.index = pd.Index([data.label(data.metrics.columns[j]) for j in table.index], name="metric")
    table = pd.concat([table, table.sum().to_frame("All metrics").T]).rename_axis("metric")
    table["coverage"] = table["held"] / table["hidden"]
    table["too_narrow"] = bdtr(table["held"], table["hidden"], TOLERABLE) < FALSE_ALARMS
    rounds = [float(np.mean(outcome["held"])) for outcome in outcomes.values()]
    verdict = "The model predicts values that it has not seen as well as it claims to."
    if table["too_narrow"].any():
        verdict = (
            f"The predictive intervals are too narrow for {listing(table.index[table['too_narrow']])}. "
            "Look for outliers there, or try another transform."
        )
    found = (
        f"In {len(rounds)} refits, each with {len(cells) // len(rounds)} values hidden, the {LEVEL:.0%} "
        f"predictive intervals held {cells['held'].mean():.1%} of them ({min(rounds):.0%} to "
        f"{max(rounds):.0%} by refit)."
    )
    details = {"level": LEVEL, "rounds": rounds}
    return Findings(
        "holdout", TITLE, (verdict, found, *refused), table, not table["too_narrow"].any(), details
    )
