"""The shapes that a dose and the adjusters may take, as columns with a choice of ridge penalties."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lacsh.effects.regression import standardised

KNOTS = (np.arange(10) + 0.5) / 10  # as shares of the doses
JUMPS = np.arange(2, 19) / 20
HEAP = 0.1  # the share of the units at one dose that gives it a level of its own
FREE = 1e-5  # a penalty that leaves a column alone
BEND_PENALTIES, SHARP = (0.1, 1, 10, 100), 0.2  # the second is for one kink or one jump
STRAIGHT_ODDS, LOG_ODDS, SHARP_ODDS = 25, 10, 0.3  # against each smoothly bent shape
FLEXIBLE = 1  # the heaviest penalty behind an interval
# A jump's odds there are this over the units: bends pay ever more for their freedom, and would lose to it.
FLEXIBLE_JUMP = 0.5
MOST_BENT, MOST_PAIRED = 30, 12  # adjusters that get bends, and products


class Shape(NamedTuple):
    """Penalties, with their prior odds in the estimate and in the flexible curve that gives its interval."""

    penalties: Any
    odds: float
    flexible_odds: float


class Basis:
    """The dose's columns: a level for each heap, a line and its bends on each of two scales, and jumps.

    Heaps, kinks and jumps are `sharp`. Changes of dose are too short to find them by.
    """

    def __init__(self, dose: np.ndarray, sharp: bool) -> None:
        values, counts = np.unique(dose, return_counts=True)
        self._heaps = values[counts >= HEAP * len(dose)][: (len(values) - 2) * sharp]
        self._sharp, self._units = sharp, len(dose)
        self._centre, self._spread = dose.mean(), dose.std()

        def at(shares: np.ndarray) -> np.ndarray:
            found = np.unique(np.quantile(dose, shares, method="nearest"))
            return found[(values[0] < found) & (found < values[-1])]

        # The shifted logarithm that puts the median halfway between two outer quantiles.
        low, self._median, high = np.quantile(values if len(self._heaps) else dose, [0.05, 0.5, 0.95])
        below, above = self._median - low, high - self._median
        self._skew = (above - below) / (above * below) if below and above else 0.0
        self._floor = min(below, above) / max(below, above, 1e-300) / 4
        self._even_spread = 1.0
        self._even_spread = self.scales(dose)[1].std()
        self._knots = self.scales(at(KNOTS))
        below = np.searchsorted(values, at(JUMPS[: None if sharp else 0]))
        self._jumps = values[below], values[below + 1]

    def scales(self, dose: np.ndarray) -> np.ndarray:
        """The dose and its shifted logarithm, each with an sd of one. The second ends in a straight line."""
        even = dose - self._median
        if abs(self._skew) * self._spread > 1e-6:
            ratio = 1 + self._skew * even
            kept = np.maximum(ratio, self._floor)
            even = (np.log(kept) + (ratio - kept) / kept) / self._skew
        return np.array([(dose - self._centre) / self._spread, even / self._even_spread])

    def __call__(self, dose: np.ndarray) -> np.ndarray:
        columns = [np.isclose(dose[:, None], self._heaps, rtol=0, atol=1e-9 * self._spread)]
        for x, knots in zip(self.scales(dose), self._knots, strict=True):
            columns += [x[:, None], np.abs(x[:, None] - knots)]
        low, high = self._jumps
        return np.hstack([*columns, np.clip((dose[:, None] - low) / (high - low), 0, 1)])

    def choices(self) -> list[Shape]:
        """Each shape that the curve may have."""
        knots, jumps = np.arange(self._knots.shape[1]), np.arange(len(self._jumps[0]))
        absent = np.inf

        def shape(
            dose: float, log: float, bends: Any = absent, log_bends: float = absent, jump: int = -1
        ) -> np.ndarray:
            scales = dose, bends + 0 * knots, log, log_bends + 0 * knots
            return np.r_[np.full(len(self._heaps), FREE), *scales, np.where(jumps == jump, SHARP, absent)]

        if not len(knots):
            return [Shape(shape(FREE, absent), 1, 1)]
        found = [Shape(shape(FREE, absent), STRAIGHT_ODDS, 0), Shape(shape(absent, FREE), LOG_ODDS, 0)]
        for penalty in BEND_PENALTIES:
            bends = (
                shape(FREE, absent, bends=penalty),
                shape(absent, FREE, log_bends=penalty),
                shape(FREE, 1, log_bends=penalty),  # straight in a long tail alone
            )
            found += [Shape(each, 1, penalty <= FLEXIBLE) for each in bends]
        kinks = [shape(FREE, absent, np.where(knots == k, SHARP, absent)) for k in knots[1:-1] if self._sharp]
        found += [Shape(kink, SHARP_ODDS, 0) for kink in kinks]
        steps = [shape(FREE, absent, jump=int(k)) for k in jumps]
        return found + [Shape(step, SHARP_ODDS, FLEXIBLE_JUMP / self._units) for step in steps]


def bent(adjusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns that let standardised confounders act other than linearly, and the adjuster of each.

    They are squares, bends and steps, and then products, which have the number -1.
    """
    varied = [j for j, x in enumerate(adjusters.T) if len(np.unique(x)) > 2]
    bends = np.quantile(adjusters, [0.25, 0.5, 0.75], axis=0)
    steps = np.quantile(adjusters, [0.2, 0.35, 0.5, 0.65, 0.8], axis=0)
    columns: list[np.ndarray] = []
    owners: list[int] = []
    for j in varied if len(varied) <= MOST_BENT else ():
        x = adjusters[:, j]
        columns += [x * x, *(np.abs(x - knot) for knot in bends[:, j])]
        if len(varied) <= MOST_PAIRED:
            columns += [np.tanh(6 * (x - knot)) for knot in steps[:, j]]
        owners += [j] * (len(columns) - len(owners))
    if adjusters.shape[1] <= MOST_PAIRED:
        columns += [x * other for x, other in combinations(adjusters.T, 2)]
    owners += [-1] * (len(columns) - len(owners))
    return standardised(np.reshape(columns, (-1, len(adjusters))).T), np.array(owners, int)
