"""What is fitted: the columns of X, the correlation function, the priors and the anchor."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh.errors import InputError, checks_keywords, unknown
from lacsh.model.shrinkage import usual_weight

if TYPE_CHECKING:
    from lacsh.data import Data

DOSE_TERMS = ("T", "T2")
PROPENSITY_TERMS = ("R", "R2", "TR")
TREATMENT_TERMS = (*DOSE_TERMS, *PROPENSITY_TERMS)
TERMS = (*DOSE_TERMS, "covariates", "lagged_metrics", *PROPENSITY_TERMS)
CORRELATIONS = ("none", "exponential", "matern32", "matern52")
ANCHOR_KINDS = ("sign", "truncated", "soft", "hard")


def _check_choice(kind: str, name: object, known: Sequence[str]) -> None:
    if name not in known:
        raise unknown(kind, name, known)


def _check_number(name: str, value: object, positive: bool) -> None:
    if not isinstance(value, int | float | np.number) or not np.isfinite(value) or (positive and value <= 0):
        raise InputError(f"{name} must be a {'positive' if positive else 'finite'} number, not {value!r}.")


@checks_keywords
@dataclass(frozen=True)
class Model:
    """H ~ N(X beta, sigma2_H Omega).

    `terms` are X's columns after the intercept: any of T, T2, covariates, lagged_metrics, R, R2 and TR,
    where R is the propensity score. `correlation` is none, exponential, matern32 or matern52. Left unset,
    they are the quadratic terms if the data have a treatment, and exponential if the units have locations.
    """

    terms: Sequence[str] | None = None
    correlation: str | None = None

    def __post_init__(self) -> None:
        if self.terms is not None:
            terms = [self.terms] if isinstance(self.terms, str) else list(self.terms)
            for term in terms:
                _check_choice("term", term, TERMS)
            object.__setattr__(self, "terms", tuple(term for term in TERMS if term in terms))
        if self.correlation is not None:
            _check_choice("correlation", self.correlation, CORRELATIONS)

    @classmethod
    def named(cls, name: str, correlation: str | None = None) -> Model:
        """A member of the family: quadratic, linear, base_lhfi, spatial_lhfi or index."""
        _check_choice("model", name, tuple(MODELS))
        return replace(MODELS[name], correlation=correlation or MODELS[name].correlation)

    def uses(self, *terms: str) -> bool:
        """Whether any of these terms is in X."""
        return any(term in (self.terms or ()) for term in terms)

    def resolved(self, data: Data) -> Model:
        """This model with nothing left unset, checked against what the data hold."""
        terms = self.terms
        if terms is None:
            terms = MODELS["quadratic"].terms if data.treatment is not None else ()
        model = Model(terms, self.correlation or ("exponential" if data.located else "none"))
        if data.treatment is None and model.uses(*TREATMENT_TERMS):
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


@checks_keywords
@dataclass(frozen=True)
class Priors:
    """Normal priors are given by mean and variance; those on a, beta and gamma have mean zero.

    Sigma_Y is inverse-Wishart(nu, Psi). `family` fills in whichever of the two is unset: "paper" takes
    nu = P + 2 and Psi = I, and "default" pulls Sigma_Y toward a diagonal (docs/model.md). Psi is a
    number (times I), a diagonal or a matrix. sigma2_T is inverse-gamma.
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
        _check_choice("priors", self.family, ("default", "paper"))
        for field in fields(self)[3:]:
            _check_number(field.name, getattr(self, field.name), positive=not field.name.endswith("mean"))
        if self.Psi is not None:  # as plain numbers, so that priors compare equal and are stored as JSON
            try:
                object.__setattr__(self, "Psi", np.asarray(self.Psi, float).tolist())
            except (TypeError, ValueError):
                raise InputError(f"Psi must be a number, a list or a matrix, not {self.Psi!r}.") from None
        if self.nu is not None:
            _check_number("nu", self.nu, positive=True)

    def resolved(
        self, n_units: int, variances: np.ndarray, weight: float | None = None, noise: float = 0.5
    ) -> Priors:
        """These priors with nu and a full Psi, for metrics with the given variances (see shrinkage.py)."""
        size = len(variances)
        if self.family == "paper":
            nu, diagonal = size + 2.0, np.ones(size)
        else:
            weight = weight or usual_weight(n_units, size)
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


@checks_keywords
@dataclass(frozen=True)
class Anchor:
    """A unit known to be clearly low (or high), which fixes which way is up.

    A "sign" anchor restricts the posterior to its side of zero. The other kinds need the Gibbs sampler:
    "truncated" renormalises H's prior on that side, "soft" gives the anchor's H the prior
    N(value, variance), and "hard" fixes it at `value`. With those two, the sign of `value` is the side.
    """

    unit: Hashable
    side: str | None = None
    kind: str = "sign"
    value: float | None = None
    variance: float | None = None

    def __post_init__(self) -> None:
        _check_choice("anchor kind", self.kind, ANCHOR_KINDS)
        for name, needed in (("value", self.kind in ("soft", "hard")), ("variance", self.kind == "soft")):
            if needed != (getattr(self, name) is not None):
                raise InputError(f"A {self.kind} anchor {'needs a' if needed else 'takes no'} {name}.")
            if needed:
                _check_number(f"The anchor's {name}", getattr(self, name), positive=name == "variance")
        if self.value == 0:
            raise InputError("The anchor's value must not be zero: its sign says which way is up.")
        implied = "high" if (self.value or 0) > 0 else "low"
        object.__setattr__(self, "side", self.side or implied)
        _check_choice("anchor side", self.side, ("low", "high"))
        if self.value is not None and self.side != implied:
            raise InputError(f"A {self.side} anchor cannot have the value {self.value}.")

    @property
    def sign(self) -> int:
        return 1 if self.side == "high" else -1
