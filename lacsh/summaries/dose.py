"""Dose-response curves and contrasts, draw by draw."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lacsh._kernels.dose import propensity_means
from lacsh.errors import InputError, listing, unknown
from lacsh.model.design import Design
from lacsh.model.spec import TREATMENT_TERMS
from lacsh.options import whole_number
from lacsh.summaries import adjustment
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import Table, interval

Names = str | Iterable[str] | None
GRID, MOST_DOSES = 41, 10_000
FEWEST_NEAR, NEAR_SDS = 5, 0.25  # support is thin with fewer units than this within this many sd of a dose
PAPER_CURVE = (
    "The paper's curve: how the index varies with the dose, given the propensity score alone. It cannot "
    "remove a confounder that acts linearly, so it can show an effect where there is none."
)


class _Curve(NamedTuple):
    """Draws of the coefficients of X's columns, and what to say about them."""

    coefficients: np.ndarray
    adjusted_for: tuple[str, ...]
    notes: tuple[str, ...]


class Curves:
    """A sample's curves. Coefficients are drawn once, so that every question gets a consistent answer."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.data, self.design = sample, sample.data, sample.problem.design
        if not sample.problem.model.treated:
            raise InputError("This fit has no treatment in its model, so it has no dose-response curve.")
        self._grid = np.linspace(self.design.treatment.T.min(), self.design.treatment.T.max(), GRID)
        self._curves: dict[tuple[str, ...] | None, _Curve] = {}

    def _curve(self, adjust: str, adjusters: Names, centered: bool = True) -> _Curve:
        if adjust not in ("covariates", "gps"):
            raise unknown("adjustment", adjust, ("covariates", "gps"))
        if adjust == "gps":
            if adjusters is not None:
                raise InputError("adjusters apply to adjust='covariates' only.")
            beta = self.sample.identified("beta_over_s") if centered else self.sample["beta"]
            terms = [name for name in self.design.names[1:] if name not in TREATMENT_TERMS]
            if self.design.propensity_terms and not terms:
                return _Curve(beta, (adjustment.PROPENSITY_SCORE,), (PAPER_CURVE,))
            if self.design.propensity_terms:
                terms.append(adjustment.PROPENSITY_SCORE)
            plain = f"The model's own curve, adjusted for {listing(terms, len(terms)) or 'nothing'}."
            return _Curve(beta, tuple(terms), (plain,))
        if not centered:
            raise InputError("centered=False applies to adjust='gps' only: the adjusted curve has no level.")
        key = None if adjusters is None else (adjusters,) if isinstance(adjusters, str) else tuple(adjusters)
        if key not in self._curves:
            self._curves[key] = _Curve(*adjustment.adjusted(self.sample, key))
        return self._curves[key]

    def _rows(self, doses: np.ndarray | None) -> np.ndarray:
        """x(t) as (draw, dose, column of X), or for None the mean of the observed rows."""
        sample, model = self.sample, self.sample.problem.model
        designs = (
            [self.design]
            if doses is None
            else (Design.of(sample.problem.fitted, model, dose) for dose in doses)
        )
        fixed = np.array([design.fixed.mean(axis=1) for design in designs])
        rows = np.broadcast_to(fixed, (sample.size, *fixed.shape))
        if not self.design.propensity_terms:
            return rows
        varying = propensity_means(self.design, sample["gamma"], sample["sigma2_T"][:, 0], doses)
        return np.concatenate([rows, varying], axis=2)

    @cached_property
    def _observed_rows(self) -> np.ndarray:
        return self._rows(None)

    @cached_property
    def _grid_rows(self) -> np.ndarray:
        return self._rows(self._grid)

    def _values(self, curve: _Curve, doses: np.ndarray, centered: bool = True) -> np.ndarray:
        """(draw, dose), for doses on the model's scale."""
        pieces = np.array_split(doses, len(doses) // GRID + 1)
        parts = [self._grid_rows] if doses is self._grid else map(self._rows, pieces)
        origin = self._observed_rows if centered else 0
        return np.hstack([np.einsum("djk,dk->dj", rows - origin, curve.coefficients) for rows in parts])

    def _doses(self, doses: Any) -> tuple[np.ndarray, np.ndarray]:
        """In the user's units and on the model's scale."""
        if doses is None:
            return self.data.dose_from_model(self._grid), self._grid
        doses = np.ravel(doses)
        if not len(doses):
            raise InputError("Give at least one dose.")
        whole_number("The number of doses", len(doses), 1, MOST_DOSES)
        scaled = self.data.dose_to_model(doses)
        if np.isnan(scaled).any():
            raise InputError(f"Doses must be numbers, not {listing(doses[np.isnan(scaled)])}.")
        return doses.astype(float), scaled

    def _support(self, doses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many units are near each dose, and whether they are too few or it is outside their range."""
        T = np.sort(self.design.treatment.T)
        reach = NEAR_SDS * T.std(ddof=1)
        near = np.searchsorted(T, doses + reach, "right") - np.searchsorted(T, doses - reach)
        return near, (near < FEWEST_NEAR) | (np.abs(doses - np.clip(doses, T[0], T[-1])) > 1e-9 * reach)

    def _noted(self, table: Table, curve: _Curve, adjust: str) -> Table:
        notes = [*curve.notes, *self.sample.subset_notes]
        if "thin_support" in table and table["thin_support"].any():
            notes.append(
                "Where support is thin, few units had such a dose and the curve is an extrapolation."
            )
        return table.noted(*notes, adjust=adjust, adjusted_for=curve.adjusted_for)

    def table(self, doses: Any, adjust: str, adjusters: Names, centered: bool, level: float) -> Table:
        given, scaled = self._doses(doses)
        curve = self._curve(adjust, adjusters, centered)
        values, (near, thin) = self._values(curve, scaled, centered), self._support(scaled)
        columns = {"dose": given, **_band(values, level), "units_near": near, "thin_support": thin}
        steps = np.diff(values if scaled is self._grid else self._values(curve, self._grid))
        rising, falling = float((steps > 0).all(axis=1).mean()), float((steps < 0).all(axis=1).mean())
        return self._noted(Table(columns), curve, adjust).noted(
            f"Over the doses in the data, it rises throughout with probability {rising:.2f}, and falls "
            f"throughout with probability {falling:.2f}.",
            p_increasing=rising,
            p_decreasing=falling,
            p_monotone=rising + falling,
        )

    def draws(self, doses: Any, adjust: str, adjusters: Names, centered: bool, curves: int | None) -> Table:
        given, scaled = self._doses(doses)
        curve, size = self._curve(adjust, adjusters, centered), self.sample.size
        count = size if curves is None else min(whole_number("curves", curves, 1), size)
        values = self._values(curve, scaled, centered)[np.arange(count) * size // count]
        table = Table(values, pd.RangeIndex(count, name="curve"), pd.Index(given, name="dose"))
        return self._noted(table, curve, adjust)

    def effect(self, from_dose: Any, to_dose: Any, adjust: str, adjusters: Names, level: float) -> Table:
        if (from_dose is None) != (to_dose is None):
            raise InputError("Give both from_dose and to_dose, or neither for the quartiles of the dose.")
        if from_dose is None:
            from_dose, to_dose = quartiles = np.quantile(self.design.treatment.T, [0.25, 0.75])
            if from_dose == to_dose:  # most units share one dose
                quartiles = self._grid[[0, -1]]
            from_dose, to_dose = self.data.dose_from_model(quartiles)
        (start, start_scaled), (end, end_scaled) = self._doses(from_dose), self._doses(to_dose)
        if len(start) != len(end) and 1 not in (len(start), len(end)):
            raise InputError(f"There are {len(start)} doses to start from but {len(end)} to go to.")
        curve = self._curve(adjust, adjusters)
        values = self._values(curve, end_scaled) - self._values(curve, start_scaled)
        start, end = np.broadcast_arrays(start, end)
        columns = {"from_dose": start, "to_dose": end, **_band(values, level)}
        columns["p_positive"] = (values > 0).mean(axis=0)
        columns["thin_support"] = self._support(start_scaled)[1] | self._support(end_scaled)[1]
        return self._noted(Table(columns), curve, adjust)


def _band(values: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """The effect is a mean, so that a contrast is exactly the difference of two points on the curve."""
    _, low, high = interval(values, level)
    return {"effect": values.mean(axis=0), "low": low, "high": high}
