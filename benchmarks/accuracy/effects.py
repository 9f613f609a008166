"""Coverage and bias of both dose-response curves, for the move from the dose's lower quartile to its upper.

Every scenario is a world whose effect of the dose is known. None of them is the model that is fitted.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from harness import frame, short_sample
from scipy.spatial.distance import cdist

import lacsh
from lacsh.summaries.dose import Curves
from lacsh.validation.replications import Outcome, Runner

UNITS, METRICS, LEVEL = 100, 6, 0.9
RANGE_KM, SIDE_KM = 1500, 10_000


@dataclass(frozen=True)
class World:
    """Three covariates drive both the dose and H. The dose adds `effect` (T - T^2 / 6) to H."""

    effect: float = 0.5
    confounding: float = 0.6  # the covariates' pull on H
    shape: str = "linear"  # of that pull: linear, quadratic, product or threshold
    dose_noise: float = 0.7  # the sd of the dose given the covariates, which explain an sd of 0.7
    skewed: bool = False
    loadings: tuple[float, float] = (0.6, 0.9)
    standing: bool = False  # the policy is old: it has already moved the lagged metrics
    proxy_noise: float = 0.0  # the sd of the error with which the covariates are seen
    hidden: int = 0  # how many of the covariates are not seen at all
    direct: float = 0.0  # the dose's effect on the first metric, bypassing H


MEASURED = {
    "no confounding": World(confounding=0),
    "linear confounding": World(),
    "no effect": World(effect=0),
    "quadratic confounding": World(shape="quadratic"),
    "product confounding": World(shape="product"),
    "threshold confounding": World(shape="threshold"),
    "weak overlap": World(dose_noise=0.2),
    "skewed dose": World(skewed=True),
    "weak metrics": World(loadings=(0.3, 0.5)),
    "standing policy": World(standing=True),
}
UNMEASURED = {
    "noisy proxies": World(proxy_noise=0.5),
    "hidden confounder": World(hidden=1),
    "direct effect on a metric": World(direct=0.3),
}
WORLDS = MEASURED | UNMEASURED


def response(world: World, dose: np.ndarray) -> np.ndarray:
    return world.effect * (dose - dose**2 / 6)


def draw(world: World, rng: np.random.Generator) -> tuple[lacsh.Data, float]:
    """A data set, and the sd of its true H, which is one index unit."""
    places = rng.uniform(0, SIDE_KM, (UNITS, 2))
    field = np.linalg.cholesky(np.exp(-cdist(places, places) / RANGE_KM)) @ rng.standard_normal(UNITS)
    Z = rng.standard_normal((UNITS, 3))
    linear = Z.sum(axis=1) / np.sqrt(3)
    bent = {
        "linear": linear,
        "quadratic": (Z[:, 0] ** 2 - 1) / np.sqrt(2),
        "product": Z[:, 0] * Z[:, 1],
        "threshold": np.sign(Z[:, 0]),
    }[world.shape]
    cause = (linear + bent) / (linear + bent).std()
    dose = 0.7 * cause + world.dose_noise * rng.standard_normal(UNITS)
    if world.skewed:
        dose = (np.exp(0.7 * dose) - 1.3) / 1.05
    a = rng.uniform(*world.loadings, METRICS)

    def observe(H: np.ndarray) -> pd.DataFrame:
        noise = np.sqrt(1 - a**2) * rng.standard_normal((UNITS, METRICS))
        return pd.DataFrame(np.outer(H / H.std(), a) + noise).add_prefix("metric_")

    rest, past = world.confounding * cause + 0.6 * field, {}
    if world.standing:  # a third of the units then change their dose
        past = {"lagged_metrics": observe(rest + response(world, dose)), "lagged_treatment": pd.Series(dose)}
        dose = dose + 0.7 * rng.standard_normal(UNITS) * (rng.random(UNITS) < 1 / 3)
        rest = rest + 0.2 * rng.standard_normal(UNITS)
    H = rest + response(world, dose)
    metrics = observe(H)
    metrics["metric_0"] += world.direct * dose
    seen = pd.DataFrame(Z + world.proxy_noise * rng.standard_normal(Z.shape)).add_prefix("covariate_")
    data = lacsh.Data(
        metrics,
        pd.Series(dose, name="dose"),
        seen.iloc[:, world.hidden :],
        lower_is_better=[],
        coordinates=pd.DataFrame(places, columns=["x", "y"]),
        **past,
    )
    return data, float(H.std(ddof=1))


def replicate(world: World, seed: int) -> Outcome:
    data, index_unit = draw(world, np.random.default_rng(seed))
    curves = Curves(short_sample(data, seed))
    doses = np.quantile(data.inputs["treatment"], [0.25, 0.75])
    outcome = {"truth": np.diff(response(world, doses))[0] / index_unit}
    for adjust in ("covariates", "gps"):
        row = curves.effect(*doses, adjust, None, LEVEL).iloc[0]
        outcome |= {f"{adjust} {column}": row[column] for column in ("effect", "low", "high")}
    return outcome


def measure(runner: Runner, replications: int = 300, only: Iterable[str] = WORLDS) -> pd.DataFrame:
    rows = {}
    for name in only:
        tasks = {f"{name} {k}": partial(replicate, WORLDS[name]) for k in range(replications)}
        found = frame(runner.run(name, tasks).values())
        rows[name] = row = {"truth": found["truth"].mean()}
        for curve, adjust in (("adjusted", "covariates"), ("paper", "gps")):
            effect, low, high = (found[f"{adjust} {column}"] for column in ("effect", "low", "high"))
            row[f"{curve}_coverage"] = found["truth"].between(low, high).mean()
            row[f"{curve}_bias"] = (effect - found["truth"]).mean()
            row[f"{curve}_width"] = (high - low).mean()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("scenario")
