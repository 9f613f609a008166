"""Whether the model's misfit matters: it is mended in the data, and the ranks and effects are found again.

Real data never have quite a model's shape, so a test of that alone would always fail.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import InputError, listing
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.measurement import Measurement
from lacsh.summaries.checks import replicates
from lacsh.summaries.index import OwnScores
from lacsh.summaries.past import Choices, Measured
from lacsh.summaries.policies import Policies
from lacsh.summaries.ranking import Scores, positions_of
from lacsh.summaries.sample import Sample

LEVEL = 0.9
MOST_MOVED, FEWEST_MOVED = 0.05, 3  # a share of the units, and a count, that may leave their rank intervals
REPLICATES = 40
NOTABLE = 0.25  # of the largest shift that a metric causes, for another to be named with it


@dataclass(frozen=True)
class Misfit:
    """`moved` has the units that mending puts outside their rank intervals, and `effects` such policies."""

    matters: bool
    verdict: str
    advice: str
    moved: pd.DataFrame
    effects: list[str]


class Mending:
    """For each of some metrics, the rising map that gives it the shape that the model expects of it."""

    def __init__(self, sample: Sample, names: pd.Index) -> None:
        sample, part = sample.fewer(REPLICATES), sample.problem.measurement
        rng, self._maps = sample.generator("mending"), {}
        a, H = sample["a"], sample["H"]
        for name in names:
            j = part.metrics.columns.tolist().index(name)
            seen = part.metrics[name].to_numpy()
            known = ~np.isnan(seen)
            made = np.sort(replicates(sample, j, a[:, j, None] * H[:, known], rng)).mean(axis=0)
            expected = pd.Series(made - made.mean() + seen[known].mean()).groupby(np.sort(seen[known])).mean()
            self._maps[name] = expected.index.to_numpy(), (expected - expected.index).to_numpy()

    def __call__(self, metrics: pd.DataFrame) -> pd.DataFrame:
        mended = metrics.copy()
        for name in metrics.columns.intersection(list(self._maps)):
            mended[name] += np.interp(metrics[name], *self._maps[name])
        return mended

    def applied(self, sample: Sample, suspects: pd.Series) -> Measured:
        """The metrics with every year mended and the suspect cells missing."""
        part, weights = sample.problem.measurement, (sample["w"] / sample.scale).mean(axis=0)
        moves = (self(part.metrics) - part.metrics).fillna(0).to_numpy()
        return Measured(
            now=self(part.all_metrics.mask(_suspect(part))),
            baseline=self(sample.problem.fitted.lagged_metrics),
            measure=lambda given: self(part.measure(given)),
            shift=moves @ weights + suspects[part.metrics.index].to_numpy(),
        )


def _suspect(part: Measurement) -> np.ndarray:
    """By unit and metric. The joint model looks for none."""
    cells = np.zeros(part.all_metrics.shape, bool)
    if isinstance(part, IndexMeasurement):
        cells[tuple(part.ruler.suspects.T)] = True
    return cells


def without_suspects(own: OwnScores) -> pd.Series:
    """What treating the suspect cells as missing adds to each score."""
    given, blanks = own.part.given, _suspect(own.part)
    rows = np.flatnonzero(blanks.any(axis=1))
    if not len(rows):
        return pd.Series(dtype=float)
    before, after = (own.formula.point(table.iloc[rows]) for table in (given, given.mask(blanks)))
    return pd.Series(after - before, given.index[rows])


def judge(
    sample: Sample, scores: Scores, checks: pd.DataFrame, suspects: pd.Series, policies: Policies | None
) -> Misfit:
    """`checks` are the predictive ones, and `suspects` is what `without_suspects` gives."""
    part, ranking = sample.problem.measurement, scores.ranking(LEVEL, "index")
    names = checks.index[checks["misfit"]].unique("metric")
    mend, weights = Mending(sample, names), (sample["w"] / sample.scale).mean(axis=0)
    shifts = ((mend(part.all_metrics) - part.all_metrics) * weights).reindex(ranking.index).fillna(0)
    suspects = suspects.reindex(ranking.index, fill_value=0.0)
    after = positions_of(scores.up * (ranking["score"] + shifts.sum(axis=1) + suspects).to_numpy())
    ranking = ranking[["name", "position", "rank_low", "rank_high"]].assign(mended_position=after)
    outside = (after < ranking["rank_low"]) | (after > ranking["rank_high"])
    moved = ranking[outside & (after != ranking["position"])]
    shaken = len(moved) >= max(FEWEST_MOVED, MOST_MOVED * len(ranking))
    faults = []
    if len(names):
        faults.append(f"{len(names)} of the {len(weights)} metrics differ in shape from the model's")
    if suspects.any():
        faults.append("some values are suspect")
    if not faults:
        return Misfit(False, "Data drawn from the fit look like the real data.", "", moved, [])
    outcome, effects = "would move no rank outside its interval", []
    if len(moved):
        outcome = f"would put {len(moved):,} of the {len(ranking):,} ranks outside the 90% interval"
    if policies and not shaken:
        mended = Policies(policies.sample, mend.applied(policies.sample, suspects))
        effects = _changed_effects(policies, mended)
        changed = f"move the effect of {_quoted(sample, effects)} outside its own"
        outcome += f", and {changed if effects else 'leave each effect within its own'}"
    verdict = f"{', and '.join(faults).capitalize()}. Mending that {outcome}."
    if not (shaken or effects):
        return Misfit(False, f"{verdict} So the results stand.", "", moved, [])
    sizes = shifts.std().sort_values(ascending=False, kind="stable")
    least = NOTABLE * max(sizes.max(), suspects.std())
    advice = _advice(sample, sizes.index[sizes >= least], suspects.std() >= least)
    return Misfit(True, verdict, advice, moved, effects)


def _changed_effects(policies: Policies, mended: Policies) -> list[str]:
    changed = []
    for name in policies.data.policies:
        with suppress(InputError):  # then there is no effect to change
            (low,), (high,) = policies.finding(Choices(name), LEVEL).estimate.interval(LEVEL)
            if not low <= mended.finding(Choices(name), LEVEL).estimate.value[0] <= high:
                changed.append(name)
    return changed


def _quoted(sample: Sample, names: Any) -> str:
    return listing((f"“{sample.data.label(name)}”" for name in names), 4)


def _advice(sample: Sample, metrics: pd.Index, suspects: bool) -> str:
    learnt = metrics.intersection(sample.problem.measurement.learnt, sort=False)
    declared, steps = metrics.difference(learnt, sort=False), []
    if len(declared) and sample.problem.joint:
        steps.append(f"Fit the default model, and let it learn the transform of {_quoted(sample, declared)}.")
    elif len(declared):
        steps.append(f"Delete the transform declared for {_quoted(sample, declared)}, so that one is learnt.")
    if len(learnt):
        steps.append(
            f"Fit again without {_quoted(sample, learnt)}, and publish the ranks that hold both ways."
        )
    if suspects:
        steps.append("Check the suspect values against their sources, and correct them or set drop_suspects.")
    return " ".join(steps)
