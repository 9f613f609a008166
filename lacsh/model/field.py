"""The part of the model that ties units to their neighbours: residuals with covariance sigma2_H Omega."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # loads scipy.sparse on first use
from numpy.typing import ArrayLike

from lacsh._kernels.correlation import correlation
from lacsh._kernels.lattice import BUDGET, Lattice
from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh._kernels.vecchia import Vecchia
from lacsh.data import Data, NewUnits
from lacsh.errors import InputError
from lacsh.model.index.compact import COMPACT_ABOVE
from lacsh.model.parameters import Parameter
from lacsh.model.places import Places

# As a share of Omega's diagonal for each unit. A smooth correlation at a long range is singular to rounding.
JITTER = 1e-15
NUGGET = 1e-11  # in a simulated field, where it only absorbs rounding at very long ranges
MOST_DENSE = 10_000  # units
MATRICES_IN_A_FIT = 40
# With the usual 15, a slope differs from the dense field's by about 0.08 sd. Few units can afford more.
MORE_NEIGHBOURS, FEW_UNITS = 31, 4000
LONGEST_RANGE = 2  # in log phi, past the map's size: beyond it a sparse factor changes no more


def field_for(data: Data, name: str | None, sparse: bool | None = None) -> Field:
    if name == "none":
        return Field(data)
    if sparse and data.coordinates is None:
        raise InputError("A sparse field needs coordinates, not a table of distances.")
    if sparse is None:
        sparse = data.coordinates is not None and len(data.indexed) > COMPACT_ABOVE
    return (SparseField if sparse else DenseField)(data, str(name))


def check_dense(units: int) -> None:
    if units > MOST_DENSE:
        raise InputError(
            f"There are {units:,} units, and the limit is {MOST_DENSE:,}. The joint model, or a dense "
            f"field, would need about {8 * units**2 * MATRICES_IN_A_FIT / 1e9:,.0f} GB of memory. "
            "The default model takes more, with coordinates."
        )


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

    def lattice(self, columns: ArrayLike, units: ArrayLike = (), budget: int = BUDGET) -> Any:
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

    def correlated(self, normal: np.ndarray, phi: float) -> np.ndarray:
        """A draw with the covariance Omega, from independent standard normal values."""
        return normal

    def correlations_with(self, unit: int, phi: float) -> np.ndarray:
        return np.arange(self.size) == unit


class SpatialField(Field):
    """Omega is a function of distance."""

    spatial = True

    def __init__(self, data: Data, name: str) -> None:
        super().__init__(data)
        self.name = name

    @property
    def parameters(self) -> list[Parameter]:
        return [*super().parameters, Parameter("phi", positive=True, summarised=True)]

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The median distance to a nearest neighbour, and the longest distance."""
        raise NotImplementedError


class SparseField(SpatialField):
    """Vecchia's approximation, which is linear in the units. On the globe its distances are chords."""

    chordal = True

    @cached_property
    def places(self) -> Places:
        places = Places.of(self.data)
        return replace(places, count=MORE_NEIGHBOURS) if self.size <= FEW_UNITS else places

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The second is measured from the outermost unit, so it may fall a little short."""
        points = self.places.values
        outermost = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmax()]
        return self.places.lags[0], float(np.linalg.norm(points - outermost, axis=1).max())

    def correlated(self, normal: np.ndarray, phi: float) -> np.ndarray:
        conditioning = self.places.conditioning
        A = conditioning.factor(self.name, 1 / NUGGET, phi)[0][:, conditioning.order]
        drawn = scipy.sparse.linalg.spsolve_triangular(A, normal)
        return np.sqrt(NUGGET) * drawn[np.argsort(conditioning.order)]

    def correlations_with(self, unit: int, phi: float) -> np.ndarray:
        return self.correlations(self.places.between(np.arange(self.size), np.array(unit)), phi)

    def lattice(self, columns: ArrayLike = (), units: ArrayLike = (), budget: int = BUDGET) -> Vecchia:
        nearest, longest = np.log(self.extent)
        return Vecchia(
            self.name, self.places.conditioning, self.places.lags[1], nearest - 2, longest + LONGEST_RANGE
        )


class DenseField(SpatialField):
    """Omega is held in full."""

    def __init__(self, data: Data, name: str) -> None:
        super().__init__(data, name)
        # On a sphere the Matérn functions are valid for the chord, but not for the great circle.
        self.chordal = name != "exponential"

    def distances(self) -> np.ndarray:
        distances = np.ascontiguousarray(self.data.distance_matrix(self.chordal))
        if self.data.coordinates is None:
            self._refuse_invalid(distances)
        return distances

    @cached_property
    def extent(self) -> tuple[float, float]:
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

    def correlated(self, normal: np.ndarray, phi: float) -> np.ndarray:
        return (
            np.linalg.cholesky(self.correlations(self.distances(), phi) + NUGGET * np.eye(self.size)) @ normal
        )

    def correlations_with(self, unit: int, phi: float) -> np.ndarray:
        return self.correlations(self.distances()[unit], phi)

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
