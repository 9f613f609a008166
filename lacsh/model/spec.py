"""What is fitted: the columns of X, the correlation function, the priors and the anchor."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from lacsh.data import Data
from lacsh.errors import InputError, refuse_unknown
from lacsh.model.shrinkage import usual_weight


class Term(NamedTuple):
    """A column of X that is T^dose_power R^score_power; or with neither, each column of a table of `Data`."""

    name: str
    dose_power: int = 0
    score_power: int = 0
    suffix: str = ""  # to the names of the table's columns

    @property
    def of_treatment(self) -> bool:
        return bool(self.dose_power or self.score_power)


# In the order of X's columns.
TERMS = {
    term.name: term
    for term in (
        Term("T", dose_power=1),
        Term("T2", dose_power=2),
        Term("covariates"),
        Term("lagged_metrics", suffix=" (lagged)"),
        Term("R", score_power=1),
        Term("R2", score_power=2),
        Term("TR", dose_power=1, score_power=1),
    )
}
TREATMENT_TERMS = tuple(name for name, term in TERMS.items() if term.of_treatment)
CORRELATIONS = ("none", "exponential", "matern32", "matern52")
ANCHOR_KINDS = ("sign", "truncated", "soft", "hard")


@dataclass(frozen=True)
class _Choice:
    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        refuse_unknown("argument", keywords, [field.name for field in fields(cls)])
        return super().__new__(cls)


def _check_number(name: str, value: object, positive: bool) -> None:
    if not isinstance(value, int | float | np.number) or not np.isfinite(value) or (positive and value <= 0):
        raise InputError(f"{name} must be a {'positive' if positive else 'finite'} number, not {value!r}.")


@dataclass(frozen=True)
class Model(_Choice):
    """The regression of the index: H ~ N(X beta, sigma2_H Omega).

    Parameters
    ----------
    terms : sequence of str, optional
        X's columns after the intercept: any of T, T2, covariates, lagged_metrics, R, R2 and TR, where R is
        the propensity score. By default the quadratic terms, if the data have a treatment.
    correlation : {"none", "exponential", "matern32", "matern52"}, optional
        Omega as a function of distance. By default exponential, if the units have locations.
    """

    terms: Sequence[str] | None = None
    correlation: str | None = None

    def __post_init__(self) -> None:
        if self.terms is not None:
            terms = [self.terms] if isinstance(self.terms, str) else list(self.terms)
            refuse_unknown("term", terms, tuple(TERMS))
            object.__setattr__(self, "terms", tuple(term for term in TERMS if term in terms))
        if self.correlation is not None:
            refuse_unknown("correlation", [self.correlation], CORRELATIONS)

    @classmethod
    def named(cls, name: str, correlation: str | None = None) -> Model:
        """A member of the family: quadratic, linear, base_lhfi, spatial_lhfi or index."""
        refuse_unknown("model", [name], tuple(MODELS))
        return replace(MODELS[name], correlation=correlation or MODELS[name].correlation)

    def uses(self, *terms: str) -> bool:
        """Whether any of these terms is in X."""
        return any(term in (self.terms or ()) for term in terms)

    @property
    def treated(self) -> bool:
        """Whether the dose is in X, by itself or through the propensity score."""
        return any(TERMS[name].of_treatment for name in self.terms or ())

    @property
    def has_propensity(self) -> bool:
        """Whether the propensity score is in X."""
        return any(TERMS[name].score_power for name in self.terms or ())

    def without_treatment(self) -> Model:
        return Model([name for name in self.terms or () if not TERMS[name].of_treatment], self.correlation)

    def resolved(self, data: Data) -> Model:
        """This model with nothing left unset, checked against what the data hold."""
        terms = self.terms
        if terms is None:
            terms = MODELS["quadratic"].terms if data.treatment is not None else ()
        model = Model(terms, self.correlation or ("exponential" if data.located else "none"))
        if data.treatment is None and model.treated:
            raise InputError("This model needs a treatment. Give one, or fit model='index'.")
        if model.correlation != "none" and not data.located:
            raise InputError(
                f"The {model.correlation} correlation needs locations. Give coordinates or distances."
            )
        return model


MODELS = {
    "quadratic": Model(("T", "T2", "R", "R2", "TR")),
    "linear": Model(("T", "R", "TR")),
    "base_lhfi": Model(("T", "covariates", "lagged_metrics"), "none"),
    "spatial_lhfi": Model(("T", "covariates", "lagged_metrics"), "exponential"),
    "index": Model(()),
}


@dataclass(frozen=True)
class Priors(_Choice):
    """The priors. Normal ones are given by mean and variance.

    Parameters
    ----------
    family : {"default", "paper"}
        In the joint model it fills in whichever of `nu` and `Psi` is unset. The paper takes nu = P + 2 and
        Psi = I; the default pulls Sigma_Y toward a diagonal. "paper" selects the joint model.
    nu : float, optional
        Sigma_Y is inverse-Wishart(nu, Psi). Giving either selects the joint model.
    Psi : float or array_like, optional
        A number (times I), a diagonal or a matrix.
    a_variance, beta_variance, gamma_variance : float
        Of normal priors with mean zero. In the default model the first is that of the half-normal A.
    log_sigma2_H_mean, log_sigma2_H_variance, log_phi_mean, log_phi_variance : float
        Of normal priors on the logarithms. phi is in 1,000 km.
    sigma2_T_shape, sigma2_T_scale : float
        Of an inverse-gamma prior.
    """

    family: str = "default"
    nu: float | None = None
    Psi: Any = None
    a_variance: float = 100.0
    beta_variance: float = 100.0
    gamma_variance: float = 100.0
    log_sigma2_H_mean: float = 0.0
    log_sigma2_H_variance: float = 100.0
    log_phi_mean: float = 0.0
    log_phi_variance: float = 100.0
    sigma2_T_shape: float = 1.0
    sigma2_T_scale: float = 0.01

    def __post_init__(self) -> None:
        refuse_unknown("priors", [self.family], ("default", "paper"))
        for field in fields(self)[3:]:
            _check_number(field.name, getattr(self, field.name), positive=not field.name.endswith("mean"))
        if self.Psi is not None:  # as plain numbers, so that priors compare equal and are stored as JSON
            try:
                object.__setattr__(self, "Psi", np.asarray(self.Psi, float).tolist())
            except (TypeError, ValueError):
                raise InputError(f"Psi must be a number, a list or a matrix, not {self.Psi!r}.") from None
        if self.nu is not None:
            _check_number("nu", self.nu, positive=True)

    @classmethod
    def usual(cls, model: Model) -> Priors:
        """The joint model's priors if none are given: the paper's for an LHFI model."""
        return cls("paper" if model.uses("lagged_metrics") else "default")

    @property
    def needs_joint(self) -> bool:
        """Whether these speak of an inverse-Wishart Sigma_Y, which only the joint model has."""
        return self.family == "paper" or self.nu is not None or self.Psi is not None

    def resolved(self, n_units: int, variances: np.ndarray, noise: float = 0.5) -> Priors:
        """These priors with nu and a full Psi, for metrics with these variances and this share of noise."""
        size = len(variances)
        if self.family == "paper":
            nu, diagonal = size + 2.0, np.ones(size)
        else:
            weight = usual_weight(n_units, size)
            nu, diagonal = size + 1 + weight, weight * noise * variances
        nu = nu if self.nu is None else self.nu
        Psi = diagonal if self.Psi is None else np.asarray(self.Psi)
        if Psi.shape not in ((), (size,), (size, size)):
            raise InputError(f"Psi has shape {Psi.shape}, but there are {size} metrics.")
        Psi = Psi if Psi.ndim == 2 else np.eye(size) * Psi
        if not (np.isfinite(Psi).all() and np.allclose(Psi, Psi.T) and np.linalg.eigvalsh(Psi)[0] > 0):
            raise InputError("Psi must be symmetric and positive definite.")
        if not size - 1 < nu < math.inf:
            raise InputError(f"nu is {nu}; with {size} metrics it must be above {size - 1}.")
        return replace(self, nu=float(nu), Psi=Psi)


@dataclass(frozen=True)
class Anchor(_Choice):
    """A unit known to be clearly low (or high), which fixes which way is up.

    Parameters
    ----------
    unit : label
        Its label, name or country code.
    side : {"low", "high"}, optional
        By default low, or the side of `value`.
    kind : {"sign", "truncated", "soft", "hard"}
        A sign anchor says which way is up. The others select the joint model and its Gibbs sampler: a
        truncated one renormalises H's prior on that side, a soft one gives the unit's H the prior
        N(value, variance), and a hard one fixes it at `value`.
    value, variance : float, optional
        For a soft or hard anchor.
    """

    unit: Hashable
    side: str | None = None
    kind: str = "sign"
    value: float | None = None
    variance: float | None = None

    def __post_init__(self) -> None:
        refuse_unknown("anchor kind", [self.kind], ANCHOR_KINDS)
        for name, needed in (("value", self.kind in ("soft", "hard")), ("variance", self.kind == "soft")):
            if needed != (getattr(self, name) is not None):
                raise InputError(f"A {self.kind} anchor {'needs a' if needed else 'takes no'} {name}.")
            if needed:
                _check_number(f"The anchor's {name}", getattr(self, name), positive=name == "variance")
        if self.value == 0:
            raise InputError("The anchor's value must not be zero: its sign says which way is up.")
        implied = "high" if (self.value or 0) > 0 else "low"
        object.__setattr__(self, "side", self.side or implied)
        refuse_unknown("anchor side", [self.side], ("low", "high"))
        if self.value is not None and self.side != implied:
            raise InputError(f"A {self.side} anchor cannot have the value {self.value}.")

    @property
    def sign(self) -> int:
        return 1 if self.side == "high" else -1
