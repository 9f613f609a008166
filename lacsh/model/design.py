"""The matrix X: columns that are fixed, then columns that follow the propensity score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lacsh.errors import InputError
from lacsh.model.spec import PROPENSITY_TERMS, Model

if TYPE_CHECKING:
    from lacsh.data import Data, NewUnits


@dataclass(frozen=True)
class Design:
    """What the treatment kernel builds X from. Arrays have one row per column of X or Z."""

    names: list[str]
    fixed: np.ndarray
    propensity_terms: tuple[int, ...]  # positions in PROPENSITY_TERMS
    T: np.ndarray
    Z: np.ndarray

    @classmethod
    def of(cls, units: Data | NewUnits, model: Model, dose: float | None = None) -> Design:
        """The design of these units, or theirs had they all received `dose`."""
        size = len(units.units)
        T = np.full(size, np.nan) if units.treatment is None else units.treatment.to_numpy(float, copy=True)
        if dose is not None:
            T[:] = dose
        columns = [("intercept", np.ones(size))]
        columns += [(term, values) for term, values in (("T", T), ("T2", T * T)) if model.uses(term)]
        for term, suffix in (("covariates", ""), ("lagged_metrics", " (lagged)")):
            if model.uses(term):
                table = getattr(units, term)
                columns += [(f"{name}{suffix}", table[name].to_numpy()) for name in table]
        varying = [term for term in PROPENSITY_TERMS if model.uses(term)]
        return cls(
            names=[name for name, _ in columns] + varying,
            fixed=np.array([values for _, values in columns]),
            propensity_terms=tuple(map(PROPENSITY_TERMS.index, varying)),
            T=T,
            Z=np.array(units.Z.to_numpy().T, order="C"),
        )

    def check(self) -> None:
        """Refuse more coefficients than the units can support."""
        units = len(self.T)
        if len(self.names) >= units:
            raise InputError(
                f"The model has {len(self.names)} coefficients but only {units} units. Choose fewer terms."
            )
        if self.propensity_terms and len(self.Z) >= units:
            raise InputError(
                f"The propensity model has {len(self.Z)} coefficients but only {units} units. "
                "Give fewer covariates or lagged metrics."
            )
