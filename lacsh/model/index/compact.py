"""The measurement part of an index of many units, which stores nothing by unit."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from lacsh._kernels.linalg import pad
from lacsh._kernels.redraw import Redraw
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.parameters import Dimension, Parameter, Reader

COMPACT_ABOVE = 1000  # units
FULL_LENGTH_UP_TO = 10_000  # units. With more, a draw costs more and the posterior is ever nearer normal


def effort(units: int, least: float) -> float:
    """The share of the usual length that a run or its warm-up has by default."""
    return float(np.clip(FULL_LENGTH_UP_TO / units, least, 1))


class CompactMeasurement(IndexMeasurement):
    """Given the parameters the units are independent, so their draws are made again when asked for."""

    compact = True

    @cached_property
    def known(self) -> np.ndarray:
        """A padded row for each column, with zero in the latent cells."""
        return pad(np.where(np.isnan(self.bounds[0]), self.values, 0).T)

    @property
    def parameters(self) -> list[Parameter]:
        units = {"H": self.fitted, "H_outside": self.outside}
        found = [
            replace(x, diagnosed=False, derive=partial(self._by_unit, 0, units[x.name]))
            if x.name in units
            else x
            for x in super().parameters
        ]
        return [*found, Parameter("H_moments", (Dimension("moment", ["mean", "sd"]),), diagnosed=False)]

    @property
    def cells(self) -> list[Parameter]:
        gaps = [
            replace(self.gaps(name, self.all_metrics.iloc[units]), derive=partial(self._gaps, units))
            for name, units in (("missing", self.fitted), ("missing_outside", self.outside))
        ]
        derive = partial(self._by_unit, 1, self.fitted)
        return [*gaps, Parameter("composite", (self.by_unit,), diagnosed=False, derive=derive)]

    def health(self, read: Reader, chosen: np.ndarray) -> np.ndarray:
        """Draws of H for these of `units`."""
        return self._redrawn(read, chosen)[0]

    def _by_unit(self, which: int, units: np.ndarray, read: Reader, chosen: np.ndarray) -> np.ndarray:
        return self._redrawn(read, units[chosen])[which]

    def _gaps(self, units: np.ndarray, read: Reader, chosen: np.ndarray) -> np.ndarray:
        wanted, back = np.unique(chosen, return_inverse=True)
        unit, metric = np.argwhere(self._empty[units])[wanted].T
        own, row = np.unique(unit, return_inverse=True)
        cells = np.column_stack([row, self.ruler.column[metric]])
        return self._redrawn(read, units[own], cells)[2][..., back]

    @cached_property
    def _empty(self) -> np.ndarray:
        return self.all_metrics.isna().to_numpy()

    def _redrawn(self, read: Reader, units: np.ndarray, cells: np.ndarray | None = None) -> list[np.ndarray]:
        """H, the composite and these (row, column) cells. Their leading axes are those that `read` gives."""
        l, s2, w = (read(name)[..., self.first_metric] for name in ("l", "sigma2_Y", "w"))
        by_draw = (l, s2, w * self.repeats[self.first_metric], read("A"), self.pillar_variances(read))
        l, s2, w, A, v = (x.reshape(-1, x.shape[-1]) for x in by_draw)
        kernel = Redraw(self.pillar, l, s2, w, A, v, read("tau2").ravel(), self.fixed_weights is not None)
        given, low, high = (np.ascontiguousarray(x[units]) for x in (self.values, *self.bounds))
        drawn = kernel.run(units, given, low, high, np.empty((0, 2), np.intp) if cells is None else cells)
        return [x.reshape(*by_draw[0].shape[:-1], x.shape[1]) for x in drawn]
