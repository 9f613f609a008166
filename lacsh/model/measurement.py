"""The part of the model that ties the metrics to the index: y_i ~ N(a H_i, Sigma_Y)."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh.model.parameters import Dimension, Parameter


class Measurement:
    """`metrics` are those of the fitted units on the model's scale, with NaN in the gaps."""

    def __init__(self, metrics: pd.DataFrame) -> None:
        self.metrics = metrics
        self.by_unit = Dimension("unit", metrics.index.tolist())
        self.by_metric = Dimension("indicator", metrics.columns.tolist())  # ArviZ keeps "metric" for itself

    @property
    def parameters(self) -> list[Parameter]:
        by_pair = (self.by_metric, self.by_metric._replace(name="indicator_bis"))
        return [
            Parameter("H", (self.by_unit,), mirrored=True),
            Parameter("a", (self.by_metric,), mirrored=True, summarised=True),
            Parameter("w", (self.by_metric,), mirrored=True, diagnosed=False),
            Parameter("tau2", positive=True, diagnosed=False),
            Parameter("Sigma_Y", by_pair),
        ]

    @property
    def cells(self) -> list[Parameter]:
        """The cells of the metrics that the sampler draws, row by row."""
        units, metrics = self.metrics.index, self.metrics.columns
        labels = [f"{units[i]}: {metrics[j]}" for i, j in np.argwhere(self.metrics.isna().to_numpy())]
        return [Parameter("missing", (Dimension("missing_cell", labels),), diagnosed=False)]
