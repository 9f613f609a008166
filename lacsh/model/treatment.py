"""The part of the model that says who gets which dose: T_i ~ N(Z_i gamma, sigma2_T)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacsh.data import NewUnits
from lacsh.model.parameters import Dimension, Parameter


@dataclass(frozen=True)
class Treatment:
    """The doses on the model's scale, NaN where unknown, and Z with a row for each of its named columns."""

    T: np.ndarray
    Z: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, units: NewUnits) -> Treatment:
        size = len(units.units)
        T = np.full(size, np.nan) if units.treatment is None else units.treatment.to_numpy(float)
        return cls(T, np.array(units.Z.to_numpy().T, order="C"), units.Z.columns.tolist())

    @property
    def parameters(self) -> list[Parameter]:
        return [
            Parameter("gamma", (Dimension("propensity_term", self.names),), summarised=True),
            Parameter("sigma2_T", positive=True, summarised=True),
        ]

    # The least-squares fit, for what needs no draws.

    @cached_property
    def gamma(self) -> np.ndarray:
        return np.linalg.lstsq(self.Z.T, self.T)[0]

    @cached_property
    def expected(self) -> np.ndarray:
        return self.gamma @ self.Z

    @cached_property
    def sd(self) -> float:
        return float(np.sqrt(np.sum((self.T - self.expected) ** 2) / (len(self.T) - len(self.Z))))

    def score(self, dose: np.ndarray | float) -> np.ndarray:
        """Each unit's propensity score at a dose."""
        return np.exp(-0.5 * ((dose - self.expected) / self.sd) ** 2) / (self.sd * np.sqrt(2 * np.pi))
