"""Units that are scored after a fit without having been part of it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lacsh.data import geography
from lacsh.data.frozen import HandsOutCopies


@dataclass(frozen=True, eq=False)
class NewUnits(HandsOutCopies):
    """Units' tables on a fit's scale, with NaN for whatever is unknown. `given` has them in the user's units.

    `same_as` has, for a what-if, the label of the unit that it is about, and otherwise None.
    """

    units: pd.Index
    metrics: pd.DataFrame = field(repr=False)
    treatment: pd.Series | None = field(repr=False)
    covariates: pd.DataFrame = field(repr=False)
    lagged_metrics: pd.DataFrame = field(repr=False)
    Z: pd.DataFrame = field(repr=False)
    given: dict[str, pd.DataFrame] = field(repr=False)
    same_as: pd.Series = field(repr=False)
    coordinates: pd.DataFrame | None = field(repr=False)
    _fitted_coordinates: pd.DataFrame | None = field(repr=False)
    _km: np.ndarray | None = field(repr=False)  # to the fitted units, and then to these

    def __len__(self) -> int:
        return len(self.units)

    def distances_to_fit(self, chordal: bool = False) -> np.ndarray | None:
        """From each of these units to each fitted one, in 1,000 km. None if the data have no locations."""
        if self.coordinates is not None and self._fitted_coordinates is not None:
            return geography.distances_between(self.coordinates, self._fitted_coordinates, chordal) / 1000
        return None if self._km is None else self._km[:, : self._km.shape[1] - len(self)] / 1000

    def distances_within(self, chordal: bool = False) -> np.ndarray:
        """Between these located units, in 1,000 km. NaN where the user's distances do not say."""
        if self.coordinates is not None:
            return geography.distances_between(self.coordinates, self.coordinates, chordal) / 1000
        assert self._km is not None
        return np.where(np.eye(len(self)), 0, self._km[:, -len(self) :] / 1000)
