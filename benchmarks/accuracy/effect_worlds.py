"""Cross-sections whose effect of the dose is known. None of them is the model that is fitted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit

import lacsh

METRICS, RANGE_KM, SIDE_KM = 6, 1500, 10_000
Truth = Callable[[float], float]  # the mean index if every unit had a dose, less today's

RESPONSES = {
    "concave": lambda t: 0.5 * (t - t * t / 6),
    "none": lambda t: 0 * t,
    "linear": lambda t: 0.5 * t,
    "log": lambda t: 0.5 * np.log(t),
    "log1p": lambda t: 0.5 * np.log1p(3 * t),
    "threshold": lambda t: np.maximum(t - 0.2, 0),
    "jump": lambda t: 1.0 * (t > 0.2),
    "S": lambda t: 0.5 * np.tanh(2 * t),
    "U": lambda t: 0.5 * t * t,
}
DOSES = {
    "normal": lambda x: x,
    "skewed": lambda x: (np.exp(0.7 * x) - 1.3) / 1.05,
    "log-normal": np.exp,
    "half zero": lambda x: np.expm1(np.maximum(x, 0)),
    "yes or no": lambda x: 1.0 * (x > 0.3),
}


class Metrics:
    def __init__(self, rng: np.random.Generator, loadings: tuple[float, float] = (0.6, 0.9)) -> None:
        self.rng, self.a = rng, rng.uniform(*loadings, METRICS)

    def __call__(self, H: np.ndarray, noise: np.ndarray | None = None) -> pd.DataFrame:
        noise = self.rng.standard_normal((len(H), METRICS)) if noise is None else noise
        return pd.DataFrame(np.outer(H, self.a) + np.sqrt(1 - self.a**2) * noise).add_prefix("metric_")


def truth_of(H: np.ndarray, own: np.ndarray, response: Callable[[float], np.ndarray]) -> Truth:
    return lambda dose: float(np.mean(response(dose) - own) / H.std(ddof=1))


def data_of(metrics: pd.DataFrame, dose: np.ndarray, Z: np.ndarray, **more: object) -> lacsh.Data:
    covariates = pd.DataFrame(Z).add_prefix("covariate_")
    return lacsh.Data(metrics, pd.Series(dose, name="dose"), covariates, lower_is_better=[], **more)


@dataclass(frozen=True)
class World:
    """Three covariates drive both the dose and H, which has a spatial field too."""

    response: str = "concave"
    dose: str = "normal"
    confounding: float = 0.6  # the covariates' pull on H
    shape: str = "linear"  # of that pull: linear, quadratic, product or threshold
    dose_noise: float = 0.7  # the sd of the dose given the covariates, which explain an sd of 0.7
    loadings: tuple[float, float] = (0.6, 0.9)
    placed: bool = True  # or the field is mere noise
    regional: bool = False  # neighbours have like doses
    uneven: bool = False  # poor units are noisier
    standing: bool = False  # the policy is old: it has already moved the lagged metrics
    spills: bool = False  # half of the effect comes from the five nearest units' doses
    proxy_noise: float = 0.0  # the sd of the error with which the covariates are seen
    hidden: int = 0  # how many of the covariates are not seen at all
    direct: float = 0.0  # the dose's effect on the first metric, bypassing H
    units: int = 100

    def __call__(self, rng: np.random.Generator) -> tuple[lacsh.Data, Truth]:
        size, response = self.units, RESPONSES[self.response]
        places = rng.uniform(0, SIDE_KM, (size, 2))
        apart = cdist(places, places)
        root = np.linalg.cholesky(np.exp(-apart / RANGE_KM)) if self.placed else np.eye(size)
        Z = rng.standard_normal((size, 3))
        linear = Z.sum(axis=1) / np.sqrt(3)
        bent = {
            "linear": linear,
            "quadratic": (Z[:, 0] ** 2 - 1) / np.sqrt(2),
            "product": Z[:, 0] * Z[:, 1],
            "threshold": np.sign(Z[:, 0]),
        }[self.shape]
        cause, (field, own) = (linear + bent) / (linear + bent).std(), rng.standard_normal((2, size))
        dose = DOSES[self.dose](0.7 * cause + self.dose_noise * (root @ own if self.regional else own))
        rest = self.confounding * cause + 0.6 * root @ field * np.exp(-0.6 * cause * self.uneven)
        observe, more = Metrics(rng, self.loadings), {}
        if self.standing:  # a third of the units then change their dose
            before = rest + response(dose)
            more = {"lagged_metrics": observe(before / before.std()), "lagged_treatment": pd.Series(dose)}
            dose = dose + 0.7 * rng.standard_normal(size) * (rng.random(size) < 1 / 3)
            rest = rest + 0.2 * rng.standard_normal(size)
        effect = response(dose)
        if self.spills:
            effect = (effect + effect[apart.argsort(axis=1)[:, 1:6]].mean(axis=1)) / 2
        H = rest + effect
        metrics = observe(H / H.std())
        metrics["metric_0"] += self.direct * dose
        if self.placed:
            more["coordinates"] = pd.DataFrame(places, columns=["x", "y"])
        seen = (Z + self.proxy_noise * rng.standard_normal(Z.shape))[:, self.hidden :]
        return data_of(metrics, dose, seen, **more), truth_of(H, effect, response)


def hirano_imbens(rng: np.random.Generator) -> tuple[lacsh.Data, Truth]:
    """Their design of 2004: the dose is exponential, and its rate is the sum of two such covariates."""
    Z = rng.exponential(size=(200, 2))
    rate = Z.sum(axis=1)
    dose = rng.exponential(1 / rate)

    def response(t: np.ndarray | float) -> np.ndarray:
        return t + rate * np.exp(-t * rate)

    H = response(dose) + rng.standard_normal(len(Z))
    return data_of(Metrics(rng)(H / H.std()), dose, Z), truth_of(H, response(dose), response)


def kang_schafer(rng: np.random.Generator) -> tuple[lacsh.Data, Truth]:
    """Their design of 2007, in which four confounders are seen only through tangled transforms."""
    a, b, c, d = U = rng.standard_normal((4, 200))
    dose = 1.0 * (rng.random(200) < expit([-1, 0.5, -0.25, -0.1] @ U))
    H = [27.4, 13.7, 13.7, 13.7] @ U + 10 * dose + rng.standard_normal(200)
    Z = np.c_[np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2]
    return data_of(Metrics(rng)(H / H.std()), dose, Z), truth_of(H, 10 * dose, lambda t: 10 * t)


@dataclass(frozen=True)
class Programme:
    """A useless new programme, aimed at the worst off."""

    aimed_by: str  # the "true" index, or the "measured"
    lasting: float = 0  # the correlation of each metric's errors in the baseline and the outcome
    units: int = 200

    def __call__(self, rng: np.random.Generator) -> tuple[lacsh.Data, Truth]:
        size = self.units
        observe, before, errors = (
            Metrics(rng),
            rng.standard_normal(size),
            rng.standard_normal((2, size, METRICS)),
        )
        lags = observe(before, errors[0])
        seen = before if self.aimed_by == "true" else lags.mean(axis=1).to_numpy() / observe.a.mean()
        dose = 1.0 * (seen + 0.7 * rng.standard_normal(size) < -0.5)
        H = before + 0.2 * rng.standard_normal(size)
        metrics = observe(H, self.lasting * errors[0] + np.sqrt(1 - self.lasting**2) * errors[1])
        data = data_of(metrics, dose, np.empty((size, 0)), lagged_metrics=lags, lagged_treatment=0.0)
        return data, lambda dose: 0.0


MEASURED = {
    "no confounding": World(confounding=0),
    "linear confounding": World(),
    "no effect": World("none"),
    "quadratic confounding": World(shape="quadratic"),
    "product confounding": World(shape="product"),
    "threshold confounding": World(shape="threshold"),
    "weak overlap": World(dose_noise=0.2),
    "skewed dose": World(dose="skewed"),
    "weak metrics": World(loadings=(0.3, 0.5)),
    "standing policy": World(standing=True),
    "linear effect": World("linear"),
    "linear effect, no places": World("linear", placed=False),
    "logarithmic effect": World("log", "log-normal"),
    "half have none": World("log1p", "half zero"),
    "threshold effect": World("threshold"),
    "S curve": World("S"),
    "noisier poor": World(uneven=True),
    "regional policy": World(regional=True),
    "yes or no": World("linear", "yes or no"),
}
HARD = {
    "jump": World("jump"),
    "U shape": World("U"),
    "Hirano and Imbens": hirano_imbens,
    "Kang and Schafer": kang_schafer,
}
UNMEASURED = {
    "noisy proxies": World(proxy_noise=0.5),
    "hidden confounder": World(hidden=1),
    "direct effect on a metric": World(direct=0.3),
    "spillovers": World("linear", spills=True),
    "aimed by the truth": Programme("true"),
    "aimed by the measures": Programme("measured"),
    "aimed by the truth, lasting errors": Programme("true", 0.95),
}
WORLDS = MEASURED | HARD | UNMEASURED
