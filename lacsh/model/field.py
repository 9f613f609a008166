"""The part of the model that ties units to their neighbours: residuals with covariance sigma2_H Omega."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lacsh._kernels.correlation import correlation
from lacsh._kernels.lattice import BUDGET, Lattice
from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.data import Data, NewUnits
from lacsh.errors import InputError
from lacsh.model.parameters import Parameter

# As a share of Omega's diagonal for each unit. A smooth correlation at a long range is singular to rounding.
JITTER = 1e-15


def field_for(data: Data, name: str | None) -> Field:
    return Field(data) if name == "none" else DenseField(data, str(name))


class Field:
    """Units without space, for which Omega is the identity. Distances and phi are in 1,000 km."""

    spatial = False
    name = "none"
    chordal = False

    def __init__(self, data: Data) -> None:
        self.data, self.size = data, len(data.units)

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter("sigma2_H", positive=True, summarised=True)]

    def distances(self) -> np.ndarray | None:
        return None

    def lattice(self, columns: ArrayLike, units: ArrayLike = (), budget: int = BUDGET) -> Lattice:
        """What gives the log determinants, Gram matrices and draws of a sampler. See src/lattice.pyx."""
        return Lattice(self.name, self.distances(), columns, units, budget)

    def inverse(self, lattice: Lattice, phi: float, spare: int = 0) -> SpatialInverse:
        """What gives each unit given the others, with room for `spare` new ones."""
        return SpatialInverse(None, self.size + spare)

    def distances_to(self, new: NewUnits) -> np.ndarray | None:
        """From each new unit to each fitted one."""
        return None

    def correlations(self, distances: np.ndarray, phi: float) -> np.ndarray:
        return correlation(self.name, distances, phi)


class DenseField(Field):
    """Omega is a function of distance, held in full."""

    spatial = True

    def __init__(self, data: Data, name: str) -> None:
        super().__init__(data)
        self.name = name
        # On a sphere the Matérn functions are valid for the chord, but not for the great circle.
        self.chordal = name != "exponential"

    @property
    def parameters(self) -> list[Parameter]:
        return [*super().parameters, Parameter("phi", positive=True, summarised=True)]

    def distances(self) -> np.ndarray:
        distances = np.ascontiguousarray(self.data.distance_matrix(self.chordal))
        if self.data.coordinates is None:
            self._refuse_invalid(distances)
        return distances

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The median distance to a nearest neighbour, and the longest distance."""
        distances = self.data.distance_matrix(self.chordal)
        return float(np.median(np.partition(distances, 1, axis=1)[:, 1])), float(distances.max())

    def inverse(self, lattice: Lattice, phi: float, spare: int = 0) -> SpatialInverse:
        assert lattice.distances is not None
        omega = self.correlations(lattice.distances, phi)
        diagonal = np.diag_indices_from(omega)
        omega[diagonal] += JITTER * self.size
        try:
            return SpatialInverse(omega, spare)
        except FloatingPointError:  # the user's distances, rounded, may leave an eigenvalue just under zero
            omega[diagonal] -= 2 * np.linalg.eigvalsh(omega)[0]
            return SpatialInverse(omega, spare)

    def distances_to(self, new: NewUnits) -> np.ndarray | None:
        return new.distances_to_fit(self.chordal)

    def _refuse_invalid(self, distances: np.ndarray) -> None:
        """The user's own distances need not be those of any map."""
        for phi in (np.median(distances) / 4, 4 * distances.max()):
            omega = self.correlations(distances, phi)
            # Distances rounded to a few digits leave eigenvalues just under zero, which do no harm.
            omega[np.diag_indices_from(omega)] += 0.01 * (1 - omega.mean())
            try:
                np.linalg.cholesky(omega)
            except np.linalg.LinAlgError:
                raise InputError(
                    f"These distances give no valid {self.name} correlation: at a range of "
                    f"{1000 * phi:,.0f} km some combinations of units would have a negative variance. "
                    "Use straight-line distances, or great-circle ones with the exponential correlation."
                ) from None
