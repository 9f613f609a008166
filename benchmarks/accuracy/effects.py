"""Coverage and bias of both curves in one cross-section, between the quartiles and along them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from effect_worlds import WORLDS, Programme
from harness import AtMode, frame, short_sample

import lacsh
from lacsh.summaries import contrasts
from lacsh.summaries.findings import MAIN, NOISY, SPILLING, Finding
from lacsh.summaries.past import Choices
from lacsh.summaries.policies import Policies
from lacsh.validation.replications import Outcome, Runner

LEVEL, POINTS = 0.9, (5, 25, 50, 75, 95)
SAMPLED = 100  # data sets that get a short fit. The rest take the index at its mode, which is faster


def policies_of(data: lacsh.Data, sampled: bool, seed: int) -> Policies:
    return Policies(short_sample(data, seed, chains=1, draws=200, warmup=100) if sampled else AtMode(data))


def held(row: pd.Series | dict, truth: float) -> bool:
    return bool(row["low"] <= truth <= row["high"])


def replicate(name: str, sampled: bool, seed: int) -> Outcome:
    data, truth = WORLDS[name](np.random.default_rng(seed))
    policies = policies_of(data, sampled, seed)
    curves, policy = policies.adjusted(Choices()), data.policy()
    start, end = contrasts.quartiles(policy)
    rise, row = truth(end) - truth(start), curves.effect(start, end, LEVEL).iloc[0]
    section = curves.adjusted.section
    slope = np.linalg.lstsq(np.c_[section.dose, section.plain], section.outcome)[0][0]
    outcome = {
        "truth": rise,
        "held": held(row, rise),
        "error": row["effect"] - rise,
        "width": row["high"] - row["low"],
        "claimed": not held(row, 0),
        "least_squares_error": slope * np.diff(policy.to_model([start, end]))[0] - rise,
    }
    if sampled:
        paper = policies.curves("gps", Choices()).effect(start, end, LEVEL).iloc[0]
        outcome |= {"paper_held": held(paper, rise), "paper_error": paper["effect"] - rise}
    doses = np.percentile(policy.dose, POINTS, method="nearest")
    along = pd.DataFrame(curves.band(None, doses, LEVEL))
    outcome |= {f"held_at_{point}": held(along.iloc[k], truth(doses[k])) for k, point in enumerate(POINTS)}
    outcome["held_5_to_50"] = held(
        curves.effect(doses[0], doses[2], LEVEL).iloc[0], truth(doses[2]) - truth(doses[0])
    )
    if name == "spillovers" or isinstance(WORLDS[name], Programme):
        finding = Finding(curves, start, end, None, LEVEL)
        other = finding.sensitivity().reindex([MAIN, SPILLING if name == "spillovers" else NOISY]).iloc[1]
        outcome |= {"variant_held": held(other, rise), "claimed": bool(finding.claim)}
    return outcome


def summarised(found: pd.DataFrame) -> dict[str, float]:
    """Means, with the errors as biases, and the error's size against that of least squares."""
    row = found.astype(float).mean().rename(lambda name: name.replace("error", "bias")).to_dict()
    sizes = np.sqrt(np.square(found[["error", "least_squares_error"]]).mean())
    del row["least_squares_bias"]
    return row | {"error": sizes.iloc[0], "against_least_squares": sizes.iloc[0] / sizes.iloc[1]}


def measure(runner: Runner, replications: int = 500, only: Iterable[str] = WORLDS) -> pd.DataFrame:
    rows = {}
    for name in only:
        tasks = {f"{name} {k}": partial(replicate, name, k < SAMPLED) for k in range(replications)}
        rows[name] = summarised(frame(runner.run(name, tasks).values()))
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("scenario")
