"""Dose-response curves and contrasts as tables: the adjusted curve's, or the paper's."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data.policies import Policy
from lacsh.effects.regression import Estimate
from lacsh.errors import InputError
from lacsh.options import whole_number
from lacsh.summaries import contrasts
from lacsh.summaries.adjustment import Adjusted
from lacsh.summaries.paper_curve import PaperCurve
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import Table, interval, shares

Names = str | Iterable[str] | None
GRID = 41  # doses
AT_ONCE = 2_000_000  # doses times units
FEWEST_NEAR, NEAR_SDS = 5, 0.25  # support is thin with fewer units than this within this many sd of a dose


def band(estimate: Estimate, level: float) -> dict[str, np.ndarray]:
    shares(level)  # which checks it
    low, high = estimate.interval(level)
    return {"effect": estimate.value, "low": low, "high": high, "p_positive": estimate.p_positive}


class Curves:
    """What the two curves share. Doses are in the user's units, but `T` is on the model's scale."""

    adjust: str
    adjusted_for: tuple[str, ...]
    notes: tuple[str, ...]

    def __init__(self, sample: Sample, policy: Policy, T: np.ndarray) -> None:
        self.sample, self.policy, self.T = sample, policy, np.sort(T)

    def values(self, doses: np.ndarray, centered: bool = True) -> np.ndarray:
        """Draws of the curve, as (draw, dose)."""
        raise NotImplementedError

    def band(
        self, start: np.ndarray | None, end: np.ndarray, level: float, centered: bool = True
    ) -> dict[str, np.ndarray]:
        """Of the move between doses, or from today's if `start` is None."""
        raise NotImplementedError

    def usual(self) -> np.ndarray:
        """The contrast to give if none is asked for."""
        return contrasts.quartiles(self.policy)

    def thin(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return self._support(start)[1] | self._support(end)[1]

    def ends(self, from_dose: Any, to_dose: Any) -> tuple[np.ndarray, np.ndarray]:
        given = self.usual() if from_dose is None and to_dose is None else (from_dose, to_dose)
        return contrasts.resolved(self.policy, *given)

    @cached_property
    def _grid(self) -> np.ndarray:
        pair = self.policy.two_values
        return self.policy.from_model(np.linspace(self.T[0], self.T[-1], GRID)) if pair is None else pair

    def _doses(self, doses: Any) -> np.ndarray:
        return self._grid if doses is None else contrasts.checked(self.policy, doses)

    def _support(self, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many units are near each dose, and whether they are too few or it is outside their range."""
        T, doses = self.T, self.policy.to_model(given)
        reach = NEAR_SDS * T.std(ddof=1)
        near = np.searchsorted(T, doses + reach, "right") - np.searchsorted(T, doses - reach)
        return near, (near < FEWEST_NEAR) | (np.abs(doses - np.clip(doses, T[0], T[-1])) > 1e-9 * reach)

    def _noted(self, table: Table) -> Table:
        notes = [*self.notes, *self.sample.subset_notes]
        if "thin_support" in table and table["thin_support"].any():
            notes.append(
                "Where support is thin, such a dose or change was rare, so that is an extrapolation."
            )
        return table.noted(
            *notes, adjust=self.adjust, adjusted_for=self.adjusted_for, policy=self.policy.name
        )

    def table(self, doses: Any, centered: bool, level: float) -> Table:
        given = self._doses(doses)
        columns, (near, thin) = self.band(None, given, level, centered), self._support(given)
        del columns["p_positive"]
        steps = np.diff(self.values(self._grid))
        rising, falling = float((steps > 0).all(axis=1).mean()), float((steps < 0).all(axis=1).mean())
        return self._noted(Table({"dose": given, **columns, "units_near": near, "thin_support": thin})).noted(
            f"Over the doses in the data, it rises throughout with probability {rising:.2f}, and falls "
            f"throughout with probability {falling:.2f}.",
            p_increasing=rising,
            p_decreasing=falling,
            p_monotone=rising + falling,
        )

    def draws(self, doses: Any, centered: bool, curves: int | None) -> Table:
        given, size = self._doses(doses), self.sample.size
        count = size if curves is None else min(whole_number("curves", curves, 1), size)
        values = self.values(given, centered)[np.arange(count) * size // count]
        return self._noted(Table(values, pd.RangeIndex(count, name="curve"), pd.Index(given, name="dose")))

    def effect(self, from_dose: Any, to_dose: Any, level: float) -> Table:
        start, end = self.ends(from_dose, to_dose)
        columns = {"from_dose": start, "to_dose": end, **self.band(start, end, level)}
        return self._noted(Table(columns | {"thin_support": self.thin(start, end)}))


class PaperCurves(Curves):
    adjust = "gps"

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample, sample.data.policy(), sample.problem.design.treatment.T)
        self._curve = PaperCurve(sample)
        self.adjusted_for, self.notes = self._curve.adjusted_for, (self._curve.note,)

    def values(self, doses: np.ndarray, centered: bool = True) -> np.ndarray:
        return self._curve.values(self.policy.to_model(doses), centered)

    def band(
        self, start: np.ndarray | None, end: np.ndarray, level: float, centered: bool = True
    ) -> dict[str, np.ndarray]:
        """The effect is a mean, so that a contrast is exactly the difference of two points on the curve."""
        values = self.values(end, centered) - (0 if start is None else self.values(start))
        _, low, high = interval(values, level)
        return {
            "effect": values.mean(axis=0),
            "low": low,
            "high": high,
            "p_positive": (values > 0).mean(axis=0),
        }


class AdjustedCurves(Curves):
    adjust = "covariates"

    def __init__(self, adjusted: Adjusted) -> None:
        section, self.adjusted = adjusted.section, adjusted
        super().__init__(adjusted.past.sample, adjusted.policy, section.dose)
        self.adjusted_for, self.notes = tuple(adjusted.table), adjusted.notes
        if adjusted.choices.propensity is not None:
            self.adjusted_for += ("your propensity model",)
        self._changes = (
            None if section.earlier is None else contrasts.Changes(self.policy, section.earlier, section.dose)
        )

    def usual(self) -> np.ndarray:
        return super().usual() if self._changes is None else self._changes.usual()

    def thin(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return super().thin(start, end) | (self._changes is not None and self._changes.rare(start, end))

    def estimate(self, start: np.ndarray | None, end: np.ndarray, mean: bool = False) -> Estimate:
        before = None if start is None else self.policy.to_model(start)
        found = self.adjusted.curve.between(before, self.policy.to_model(end), mean)
        return found.blurred(self.adjusted.past.blur)

    def band(
        self, start: np.ndarray | None, end: np.ndarray, level: float, centered: bool = True
    ) -> dict[str, np.ndarray]:
        _refuse_raw(centered)
        step = AT_ONCE // len(self.T)
        pieces = (slice(k, k + step) for k in range(0, len(end), step))
        parts = [band(self.estimate(None if start is None else start[k], end[k]), level) for k in pieces]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def values(self, doses: np.ndarray, centered: bool = True) -> np.ndarray:
        _refuse_raw(centered)
        rng, curve = self.sample.generator("adjusted curve"), self.adjusted.curve
        return curve.draws(self.policy.to_model(doses), self.sample.size, self.adjusted.past.blur, rng)


def _refuse_raw(centered: bool) -> None:
    if not centered:
        raise InputError("centered=False applies to adjust='gps' only: the adjusted curve has no level.")
