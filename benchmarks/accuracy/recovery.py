"""How well the index is recovered, by the default model, and by the joint model under each of its priors."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import SHORT, frame

import lacsh
from lacsh.validation.replications import Outcome, Runner

LEVEL, RIGHT = 0.9, (0.85, 0.95)  # a case is right if its score intervals cover this often
LOADINGS = {"weak": (0.3, 0.5), "mixed": (0.3, 0.9), "strong": (0.8, 0.95), "overlapping": (0.5, 0.87)}
OVERLAP = 0.4  # among overlapping metrics, the correlation of the errors within each group of three


class Case(NamedTuple):
    units: int
    metrics: int
    strength: str
    structure: str  # plain, or full: with space and a treatment


CASES = [
    Case(*case) for case in product((20, 120, 1000), (2, 5, 15, 60), LOADINGS, ("plain", "full"))
    if case[2] != "overlapping" or case[1] > 3
]  # fmt: skip


MODELS = {"default": {}, "joint": {"joint": True}, "paper": {"priors": "paper"}}


def draw(case: Case, seed: int) -> tuple[lacsh.Data, pd.Series]:
    """A data set and its true scores. The loadings are the metrics' correlations with H."""
    a = np.random.default_rng(seed + 1).uniform(*LOADINGS[case.strength], case.metrics)
    group, sd = np.arange(case.metrics) // 3, np.sqrt(1 - a**2)
    errors = OVERLAP * (case.strength == "overlapping") * (group[:, None] == group)
    np.fill_diagonal(errors, 1)
    model = lacsh.Model() if case.structure == "full" else lacsh.Model((), "none")
    parameters = {"a": a, "Sigma_Y": errors * np.outer(sd, sd)}
    drawn = lacsh.simulate(case.units, case.metrics, model=model, parameters=parameters, seed=seed)
    return drawn.data.replace(lower_is_better=[]), drawn.score


def replicate(case: Case, name: str, data_seed: int, seed: int) -> Outcome:
    data, truth = draw(case, data_seed)
    model = lacsh.Model() if case.structure == "full" else lacsh.Model((), "none")
    found = lacsh.fit(data, model=model, seed=seed, **SHORT, **MODELS[name]).ranking(LEVEL).loc[truth.index]
    return {
        "correlation": found["score"].corr(truth),
        "score_coverage": truth.between(found["score_low"], found["score_high"]).mean(),
        "rank_coverage": truth.rank(ascending=False).between(found["rank_low"], found["rank_high"]).mean(),
    }


def data_sets(case: Case, replications: int) -> int:
    """Fewer of the large ones, which cost more and say more."""
    share = {20: 1, 120: 0.3, 1000: 0.05 if case.structure == "full" else 0.1}[case.units]
    return max(1, round(share * replications))


def measure(
    runner: Runner, replications: int = 20, only: Iterable[str] = MODELS, cases: Iterable[Case] = CASES
) -> pd.DataFrame:
    """A row for each model and case. Every model meets the same data sets."""
    rows = {}
    for model, case in product(only, cases):
        if model != "default" and case.units == 1000 and case.structure == "full":
            continue  # each of these fits costs as much as a hundred others
        names = [f"{' '.join(map(str, case))} {k}" for k in range(data_sets(case, replications))]
        tasks = {f"{model} {name}": partial(replicate, case, model, runner.seed_of(name)) for name in names}
        fitted = frame(outcome for outcome in runner.run(model, tasks).values() if "refused" not in outcome)
        rows[model, *case] = dict(fitted.mean()) | {"refused": len(tasks) - len(fitted)}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", *Case._fields])


def digests(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The default along each axis, and the models side by side on the cases that all of them ran."""
    by_axis = pd.concat({axis: table.loc["default"].groupby(axis).mean() for axis in Case._fields})
    coverage = table["score_coverage"].unstack("model").dropna()
    rivals = {
        "correlation": table["correlation"].unstack("model").dropna().mean(),
        "right": coverage.apply(lambda column: column.between(*RIGHT).sum()),
        "too_narrow": (coverage < RIGHT[0]).sum(),
        "too_wide": (coverage > RIGHT[1]).sum(),
        "worst": coverage.min(),
        "refused": table["refused"].groupby("model").sum(),
    }
    return [by_axis, pd.DataFrame(rivals), coverage.groupby("strength").mean().T]
