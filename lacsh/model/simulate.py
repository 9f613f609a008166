"""Data sets drawn from any of the models, with the truth behind them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lacsh._kernels.treatment import Regressors
from lacsh._kernels.variates import draw_inverse_wishart, draw_normal_above
from lacsh.data import Data
from lacsh.data.inputs import MAX_METRICS, MAX_UNITS
from lacsh.errors import InputError, checks_keywords, refuse_unknown
from lacsh.model.design import Design
from lacsh.model.field import Field, field_for
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import whole_number


@dataclass(frozen=True)
class Simulation:
    """`truth` holds every parameter, H, and the metrics Y before any were hidden, on the simulated scale."""

    data: Data
    truth: dict[str, Any]

    @property
    def score(self) -> pd.Series:
        """The true index, in the units of `fit.ranking()`."""
        H = self.truth["H"]
        return pd.Series((H - H.mean()) / H.std(ddof=1), self.data.units, name="score")

    @property
    def anchor(self) -> Any:
        """Of the units that are truly below average, the one that its metrics show to be lowest."""
        ranks = (self.data.metrics.rank(pct=True) - 0.5).fillna(0)
        return (ranks @ self.truth["a"])[self.score < 0].idxmin()


@checks_keywords
def simulate(
    units: int | pd.DataFrame = 120,
    metrics: int = 8,
    covariates: int = 3,
    *,
    model: Model | str | None = None,
    parameters: Mapping[str, Any] | None = None,
    priors: Priors | str | None = None,
    anchor: Anchor | None = None,
    missing: float = 0.0,
    standardize: bool = True,
    seed: int = 1,
) -> Simulation:
    """Draw a data set from a model.

    Parameters
    ----------
    units : int or DataFrame
        A number, to be scattered over the globe and labelled 0, 1, ..., or a table of coordinates.
        At most 250,000. Above 1,000 the field is drawn from its sparse approximation.
    metrics, covariates : int
        How many, up to 200. Covariates, and lagged metrics if the model uses them, are standard normal.
    model : Model or str, optional
        By default the quadratic one.
    parameters : mapping, optional
        Fixes any of a, Sigma_Y, beta, sigma2_H, phi, gamma and sigma2_T.
    priors : Priors or str, optional
        To draw the other parameters from. Without them they take values like a real study's.
    anchor : Anchor, optional
        Constrains H as it would in a fit.
    missing : float
        The chance that a metric cell is hidden, up to a third of a unit's.
    standardize : bool
        Pass False to compare a fit's parameters with the truth.
    seed : int

    Returns
    -------
    Simulation
        With `data`, `truth`, `score` and `anchor`.
    """
    size = whole_number("metrics", metrics, 2, MAX_METRICS)
    covariates = whole_number("covariates", covariates, 0, MAX_METRICS)
    if not 0 <= missing <= 1 / 3:
        raise InputError(f"missing is a share of the cells, between 0 and 1/3, not {missing!r}.")
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    model = Model.named(model) if isinstance(model, str) else model or Model()
    count = whole_number("units", len(units) if isinstance(units, pd.DataFrame) else units, 1, MAX_UNITS)
    places = units if isinstance(units, pd.DataFrame) else _scatter(rng, count)

    def noise(prefix: str, count: int) -> pd.DataFrame:
        names = [f"{prefix}_{k + 1}" for k in range(count)]
        return pd.DataFrame(rng.standard_normal((len(places), count)), places.index, names)

    treated = model.terms is None or model.treated
    data = Data(  # the metrics and the treatment are placeholders until they are drawn
        noise("metric", size),
        treatment=noise("dose", 1).iloc[:, 0].rename("dose") if treated else None,
        covariates=noise("covariate", covariates) if covariates else None,
        lagged_metrics=noise("metric", size) if model.uses("lagged_metrics") else None,
        coordinates=places,
        standardize=False,
    )
    model = model.resolved(data)
    sizes = (size, len(Design.of(data.fitted, model).names), data.Z.shape[1])
    if priors is None:
        truth = _typical(rng, *sizes)
    else:
        priors = Priors(priors) if isinstance(priors, str) else priors
        truth = draw_parameters(rng, priors.resolved(len(places), np.ones(size)), *sizes)
    truth |= _checked(parameters or {}, truth)
    if treated:
        T = data.Z @ truth["gamma"] + np.sqrt(truth["sigma2_T"]) * rng.standard_normal(len(places))
        data = data.replace(treatment=T.rename("dose"))

    mu = Regressors(Design.of(data.fitted, model)).matrix(truth["gamma"], truth["sigma2_T"]) @ truth["beta"]
    field = field_for(data, model.correlation)
    position = 0 if anchor is None else list(data.units).index(data.find(anchor.unit))
    truth = draw_health(rng, truth, mu, field, anchor, position)
    truth["Y"] = draw_metrics(rng, truth)
    hidden = rng.random(truth["Y"].shape) < missing
    priority = np.where(hidden, rng.random(hidden.shape), 2).argsort(axis=1).argsort(axis=1)
    Y = pd.DataFrame(truth["Y"], data.units, data.metrics.columns).mask(hidden & (priority < size // 3))
    return Simulation(data.replace(metrics=Y, standardize=standardize), truth)


def draw_parameters(
    rng: np.random.Generator, priors: Priors, metrics: int, columns: int, predictors: int
) -> dict[str, Any]:
    """From resolved priors, for X and Z with so many columns."""
    assert priors.nu is not None
    return {
        "a": rng.normal(0, np.sqrt(priors.a_variance), metrics),
        "Sigma_Y": draw_inverse_wishart(rng.bit_generator, priors.nu, priors.Psi),
        "beta": rng.normal(0, np.sqrt(priors.beta_variance), columns),
        "sigma2_H": rng.lognormal(priors.log_sigma2_H_mean, np.sqrt(priors.log_sigma2_H_variance)),
        "phi": rng.lognormal(priors.log_phi_mean, np.sqrt(priors.log_phi_variance)),
        "gamma": rng.normal(0, np.sqrt(priors.gamma_variance), predictors),
        "sigma2_T": priors.sigma2_T_scale / rng.gamma(priors.sigma2_T_shape),
    }


def draw_health(
    rng: np.random.Generator,
    truth: dict[str, Any],
    mu: np.ndarray,
    field: Field,
    anchor: Anchor | None = None,
    position: int = 0,
) -> dict[str, Any]:
    """`truth` with H ~ N(mu, sigma2_H Omega) added. A sign anchor may mirror a and beta with it."""
    sigma = np.sqrt(truth["sigma2_H"])
    H = mu + sigma * field.correlated(rng.standard_normal(len(mu)), truth["phi"])
    if anchor is None or anchor.kind == "sign":
        sign = 1 if anchor is None else anchor.sign * np.sign(H[position])
        return truth | {"H": sign * H, "a": sign * truth["a"], "beta": sign * truth["beta"]}
    if anchor.value is None:
        step = anchor.sign * sigma
        value = mu[position] + step * draw_normal_above(rng.bit_generator, -mu[position] / step)
    else:
        value = rng.normal(anchor.value, np.sqrt(anchor.variance or 0))
    H += field.correlations_with(position, truth["phi"]) * (value - H[position])
    H[position] = value
    return truth | {"H": H}


def draw_metrics(rng: np.random.Generator, truth: Mapping[str, Any]) -> np.ndarray:
    noise = rng.standard_normal((len(truth["H"]), len(truth["a"])))
    return truth["H"][:, None] * truth["a"] + noise @ np.linalg.cholesky(truth["Sigma_Y"]).T


def _scatter(rng: np.random.Generator, count: int) -> pd.DataFrame:
    latitude = np.degrees(np.arcsin(rng.uniform(-0.8, 0.9, count)))
    return pd.DataFrame({"latitude": latitude, "longitude": rng.uniform(-180, 180, count)})


def _typical(rng: np.random.Generator, metrics: int, columns: int, predictors: int) -> dict[str, Any]:
    """H has a variance near one, which explains from a quarter to three quarters of each metric's."""
    a = rng.uniform(0.5, 0.87, metrics)
    beta = np.concatenate([[0, 0.6], rng.normal(0, 0.15, columns)])[:columns]
    gamma = np.append(0, np.full(predictors - 1, np.sqrt(0.5 / max(predictors - 1, 1))))
    return {
        "a": a,
        "Sigma_Y": np.diag(1 - a**2),
        "beta": beta,
        "sigma2_H": 0.6 if columns > 1 else 1.0,
        "phi": 2.0,
        "gamma": gamma,
        "sigma2_T": 0.5,
    }


def _checked(parameters: Mapping[str, Any], drawn: dict[str, Any]) -> dict[str, Any]:
    refuse_unknown("parameter", parameters, drawn)
    checked = {}
    for name, given in parameters.items():
        value, shape = np.array(given, float), np.shape(drawn[name])
        if value.shape != shape or not np.isfinite(value).all():
            raise InputError(f"{name} must be finite numbers of shape {shape}, not {value.shape}.")
        if value.ndim != 1 and np.linalg.eigvalsh(np.atleast_2d(value))[0] <= 0:
            raise InputError(f"{name} must be positive{' definite' if value.ndim else ''}.")
        checked[name] = value if value.ndim else float(value)
    return checked
