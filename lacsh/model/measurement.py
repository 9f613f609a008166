"""The part of the model that ties the metrics to the index: y_i ~ N(a H_i, Sigma_Y)."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh.data import Data, NewUnits
from lacsh.model.parameters import Dimension, Parameter, Reader


class Measurement:
    """The joint model's, with a free Sigma_Y, on the scale of `data.metrics`.

    `metrics` are those of `data.units`, with NaN in the gaps. `units` are all that have an H in the draws,
    `all_metrics` are theirs, and `given` the same in the user's units. `signs` is -1 for a reversed metric.
    """

    compact = False  # whether its draws by unit are made afresh, instead of being stored

    def __init__(self, data: Data, metrics: pd.DataFrame) -> None:
        self.data, self.metrics, self.units = data, metrics, data.units
        self.all_metrics, self.given = metrics, data.given_metrics.loc[data.units]
        self.signs = np.where(data.directions < 0, -1.0, 1.0)
        self.learnt = metrics.columns[:0]  # those whose transforms were learnt
        self.unstored_sd = np.zeros(len(self.signs))  # of a missing cell about its draws
        self.by_unit = Dimension("unit", metrics.index.tolist())
        self.by_metric = Dimension("indicator", metrics.columns.tolist())  # ArviZ keeps "metric" for itself
        self.by_pair = (self.by_metric, self.by_metric._replace(name="indicator_bis"))

    @property
    def unit_columns(self) -> np.ndarray:
        """Where the H of each of `units` lies in a row of draws, counted from the first."""
        return np.arange(len(self.units))

    def shares(self, read: Reader) -> np.ndarray:
        """Each metric's share of the weight, which is one in all."""
        return read("a") * read("w")

    @property
    def parameters(self) -> list[Parameter]:
        return [
            Parameter("H", (self.by_unit,), mirrored=True),
            Parameter("a", (self.by_metric,), mirrored=True, summarised=True),
            Parameter("w", (self.by_metric,), mirrored=True, diagnosed=False),
            Parameter("tau2", positive=True, diagnosed=False),
            Parameter("Sigma_Y", self.by_pair),
        ]

    @property
    def cells(self) -> list[Parameter]:
        """What the sampler draws of the metrics themselves."""
        return [self.gaps("missing", self.metrics)]

    @staticmethod
    def gaps(name: str, metrics: pd.DataFrame) -> Parameter:
        """A table's empty cells, row by row."""
        rows, columns = np.nonzero(metrics.isna().to_numpy())
        labels = [
            f"{unit}: {name}"
            for unit, name in zip(metrics.index[rows], metrics.columns[columns], strict=True)
        ]
        return Parameter(name, (Dimension(f"{name}_cell", labels),), diagnosed=False)

    def measure(self, given: pd.DataFrame) -> pd.DataFrame:
        """All the metrics, from the user's units to this part's scale."""
        return self.data.metrics_to_model(given)

    def on_scale(self, units: NewUnits) -> NewUnits:
        """Units from the scale of `Data` to this part's."""
        return units

    def log_jacobian(self, given: pd.DataFrame) -> np.ndarray:
        """By unit, what takes a log density of its metrics from this scale to that of `data.metrics`."""
        return np.zeros(len(given))

    def as_observed(self, j: int, z: np.ndarray) -> np.ndarray:
        """Values that the model draws for metric j, as they would be recorded."""
        return z

    def to_user(self, j: int, z: np.ndarray) -> np.ndarray:
        """Values of metric j, from this scale to the user's units."""
        return self.data.metrics_from_model(np.repeat(z[..., None], len(self.signs), axis=-1))[..., j]
