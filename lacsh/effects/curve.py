"""The adjusted curve: a regression of the outcome on the dose, in whatever shape the data give it.

The adjusters enter in full. Their bends and products are shrunk, and so is any change of the effect with the
expected dose. The data weigh the curve's shapes and every amount of shrinkage. Where the earlier dose is
known, each column of the dose is a change from it, so that only changes inform the curve.

The estimate favours simple shapes, which makes it precise. A bend that the data hide would then bias it by
more than its own error, so intervals are those of a flexible curve.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from lacsh.effects import propensity
from lacsh.effects.regression import Estimate, Regression, standardised
from lacsh.effects.ridges import Ridges
from lacsh.effects.shapes import KNOTS, Basis, Shape, bent
from lacsh.effects.space import filter_for
from lacsh.model.places import Places

ADJUSTERS_SHAPES = (Shape(15, 1, 1), Shape(200, 1, 1), Shape(10_000, 3, 1))
VARYING = (Shape(2, 1, 1), Shape(10_000, 3, 1))
FARTHEST = 1.3  # standard errors by which the estimate may leave the flexible curve


@dataclass(frozen=True)
class CrossSection:
    """One row a unit. `earlier` is the dose before, if it is to be adjusted for."""

    outcome: np.ndarray
    dose: np.ndarray
    adjusters: np.ndarray
    earlier: np.ndarray | None = None
    places: Places | None = None

    @property
    def change(self) -> np.ndarray:
        return self.dose if self.earlier is None else self.dose - self.earlier

    @cached_property
    def plain(self) -> np.ndarray:
        """An intercept, the adjusters and the earlier dose."""
        columns = self.adjusters if self.earlier is None else np.c_[self.adjusters, self.earlier]
        return np.c_[np.ones(len(columns)), standardised(columns)]

    @cached_property
    def _filter(self) -> Any:
        if self.places is None:
            return None
        x = standardised(self.change[:, None])
        return filter_for(self.places, np.c_[self.plain, x, x * x], self.outcome - self.outcome.mean())

    def filtered(self, columns: np.ndarray) -> np.ndarray:
        """Columns without what the neighbours' residuals predict of them."""
        return columns if self._filter is None else self._filter @ columns

    def regression(self, columns: np.ndarray, penalised: np.ndarray | None = None) -> Regression:
        """Of the outcome on `plain` and these."""
        rows = self.filtered(np.c_[self.plain, columns, self.outcome - self.outcome.mean()])[:, None]
        marks = None if penalised is None else np.r_[np.zeros(self.plain.shape[1], bool), penalised]
        return Regression(rows[..., :-1], rows[..., -1:], marks)


class Curve:
    """`expected` is each unit's expected `change`, if the user has a model of their own."""

    def __init__(self, section: CrossSection, expected: np.ndarray | None = None) -> None:
        dose, earlier, plain = section.dose, section.earlier, section.plain
        self._basis = basis = Basis(dose if earlier is None else np.r_[dose, earlier], sharp=earlier is None)
        own, x, (shapes, owners) = basis(dose), basis.scales(dose)[1], bent(plain[:, 1:])
        self._today = own.mean(axis=0)
        if earlier is not None:
            own, x = own - basis(earlier), x - basis.scales(earlier)[1]
        size = x.std()
        own, x = own / size, (x - x.mean()) / size
        self._size = size

        # What the expected dose has beyond a line in the adjusters is where their shapes would confound.
        if expected is None:
            m = propensity.expected(x, plain, shapes, owners)
        else:
            m = expected / section.change.std()
        beyond = m - plain @ np.linalg.lstsq(plain, m)[0]
        m = standardised(m[:, None])
        shapes = np.c_[shapes, 3 * standardised(m * m)]
        varying = m * np.c_[x, np.abs(x[:, None] - [-1, 0, 1])]
        if earlier is not None:  # all of them vanish where the dose stays as it was
            varying = m * (section.change / section.change.std())[:, None]
        self._varying = varying.mean(axis=0) * (earlier is None)

        rows, odds, bends = [], [], basis.choices()
        for shape, vary in product(ADJUSTERS_SHAPES, VARYING):
            sizes = plain.shape[1], 1, shapes.shape[1], varying.shape[1]
            shared = np.repeat([0, 1, shape.penalties, vary.penalties], sizes)
            rows += [np.concatenate([shared, bend.penalties]) for bend in bends]
            odds += [[(part.odds, part.flexible_odds) for part in (shape, vary, bend)] for bend in bends]
        columns, last = np.c_[beyond, shapes, varying, own], varying.shape[1] + own.shape[1]
        ridges = Ridges(section.regression(columns, np.ones(columns.shape[1], bool)), np.array(rows), last)
        favoured, flexible = ridges.chances(np.prod(odds, axis=1).T)
        self._flexible = ridges.averaged(flexible)
        self._point = self._reined_in(ridges.mean(favoured)[-last:], dose)

    def _reined_in(self, point: np.ndarray, dose: np.ndarray) -> np.ndarray:
        """Moved toward the flexible curve, if that contradicts it between any two typical doses."""
        at, centre = self._rows(np.quantile(dose, KNOTS, method="nearest")), self._flexible.coefficients[:, 0]
        moves = np.array([one - other for one, other in combinations(at, 2)])
        apart = np.abs(moves @ (point - centre)) / np.maximum(self._flexible.contrasts(moves).error, 1e-300)
        return centre + (point - centre) * FARTHEST / max(apart.max(), FARTHEST)

    def _rows(self, doses: np.ndarray) -> np.ndarray:
        """The mean row of the design, less today's, if every unit had each dose."""
        varying = np.tile(-self._varying, (len(doses), 1))
        return np.c_[varying, (self._basis(doses) - self._today) / self._size]

    def between(self, start: np.ndarray | None, end: np.ndarray, mean: bool = False) -> Estimate:
        """Of each move, or their `mean`. With no start, of every unit's moving from its own dose to each."""
        rows = self._rows(end) - (0 if start is None else self._rows(start))
        rows = rows.mean(axis=0, keepdims=True) if mean else rows
        return replace(self._flexible.contrasts(rows), value=rows @ self._point)

    def sizes(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The values of `between`, without its errors, which take a number for each move and unit."""
        return (self._rows(end) - self._rows(start)) @ self._point

    def draws(self, doses: np.ndarray, count: int, blur: float, rng: np.random.Generator) -> np.ndarray:
        """Plausible curves as (draw, dose), about the flexible one. `blur` is as for `Estimate`."""
        b = self._flexible.coefficients.T
        root = np.linalg.qr(np.vstack([self._flexible.deviations[..., 0], blur * self._point]), mode="r")
        noise = rng.standard_normal((count, len(root)))
        return (b + (noise - noise.mean(axis=0)) @ root) @ self._rows(doses).T
