"""The rows that the index's kernel sweeps.

Units with no latent cell enter the sampler only through their sums of products. In a compact index they give
way to a few rows with the same sums: the R of their QR decomposition.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

EXTRA_ROWS = 2  # stand for all that H and a pillar's F have beyond the span of the metrics
COMPACT_SUMMARY_SWEEPS, MOST_SUMMARY_SWEEPS = 40, 6  # more would buy a small study nothing


@dataclass(frozen=True, eq=False)
class Rows:
    """`z` has a row for each column, with zero in the latent cells, and then what a column of ones became.

    `spare` is how many rows were done away with. The latent cells are in order of column.
    """

    units: int
    compact: bool
    z: np.ndarray
    spare: int
    cell_column: np.ndarray
    cell_row: np.ndarray
    cell_unit: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, low: np.ndarray, high: np.ndarray, compact: bool) -> Rows:
        """From three (unit, column) arrays. The bounds are NaN where a cell is not latent."""
        units, latent = len(values), ~np.isnan(low)
        z, kept = np.column_stack([np.nan_to_num(values), np.ones(units)]), latent.any(axis=1)
        spare = np.count_nonzero(~kept) - z.shape[1]
        if compact and spare >= EXTRA_ROWS:
            z = np.vstack([z[kept], np.linalg.qr(z[~kept], "r"), np.zeros((EXTRA_ROWS, z.shape[1]))])
        else:
            kept, spare = np.ones(units, bool), 0
        column, unit = np.nonzero(latent.T)
        cells = column, np.cumsum(kept)[unit] - 1, unit.copy(), low[unit, column], high[unit, column]
        return cls(units, compact, z.T, int(spare), *cells)

    @property
    def summary_sweeps(self) -> int:
        """How many sweeps of the summary follow one of these rows. None, if it is not far shorter."""
        if self.compact:
            return COMPACT_SUMMARY_SWEEPS
        cheaper = self.z.shape[1] // (len(self.z) + EXTRA_ROWS)
        return min(cheaper, MOST_SUMMARY_SWEEPS) if cheaper > 2 else 0

    def summarised(self) -> Rows:
        """Room for the few rows that stand for every unit, once the latent cells have been drawn."""
        size, none = len(self.z), np.empty(0, np.intp)
        z = np.zeros((size, size + EXTRA_ROWS))
        return Rows(self.units, False, z, self.units - size, none, none, none, np.empty(0), np.empty(0))
