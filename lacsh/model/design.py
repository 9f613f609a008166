"""The matrix X: columns that are fixed, then columns that follow the propensity score."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lacsh.data import NewUnits
from lacsh.errors import InputError
from lacsh.model.parameters import Dimension, Parameter
from lacsh.model.spec import TERMS, Model, Term
from lacsh.model.treatment import Treatment


@dataclass(frozen=True)
class Design:
    """What the treatment kernel builds X from. `fixed` has a row for each fixed column of X."""

    names: list[str]
    fixed: np.ndarray
    propensity_terms: tuple[Term, ...]
    treatment: Treatment

    @classmethod
    def of(cls, units: NewUnits, model: Model, dose: float | None = None) -> Design:
        """The design of these units, or theirs had they all received `dose`."""
        size, treatment = len(units.units), Treatment.of(units)
        if dose is not None:
            treatment = replace(treatment, T=np.full(size, dose))
        columns, varying = [("intercept", np.ones(size))], []
        for term in (TERMS[name] for name in model.terms or ()):
            if term.score_power:
                varying.append(term)
            elif term.dose_power:
                columns.append((term.name, treatment.T**term.dose_power))
            else:
                table = getattr(units, term.name)
                columns += [(f"{name}{term.suffix}", table[name].to_numpy()) for name in table]
        names = [name for name, _ in columns] + [term.name for term in varying]
        return cls(names, np.array([values for _, values in columns]), tuple(varying), treatment)

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter("beta", (Dimension("term", self.names),), mirrored=True, summarised=True)]

    def typical(self, count: int) -> Design:
        """Of units evenly spaced in expected dose, which is all that a score at one dose depends on."""
        given = self.treatment
        rows = np.argsort(given.expected)[((np.arange(count) + 0.5) * len(given.T) / count).astype(int)]
        treatment = replace(given, T=given.T[rows], Z=np.ascontiguousarray(given.Z[:, rows]))
        return replace(self, fixed=np.ascontiguousarray(self.fixed[:, rows]), treatment=treatment)

    def check(self) -> None:
        """Refuse more coefficients than the units can support."""
        predictors, units = self.treatment.Z.shape
        if len(self.names) >= units:
            raise InputError(
                f"The model has {len(self.names)} coefficients but only {units} units. Choose fewer terms."
            )
        if self.propensity_terms and predictors >= units:
            raise InputError(
                f"The propensity model has {predictors} coefficients but only {units} units. "
                "Give fewer covariates or lagged metrics."
            )
