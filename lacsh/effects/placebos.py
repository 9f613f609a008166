"""Doses that follow the past as the real ones do, the dose's own year included, but can have no effect."""

from __future__ import annotations

import numpy as np

from lacsh.effects.panel import Panel
from lacsh.effects.propensity import chance_of_yes
from lacsh.effects.regression import standardised


def doses(dose: np.ndarray, past: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The dose's regression on the past, plus its residuals shuffled. A yes or no is drawn by its chance."""
    X = np.c_[np.ones(len(dose)), standardised(past)]
    if len(np.unique(dose)) == 2:
        chance = chance_of_yes(dose == dose.max(), X)
        return np.where(rng.random(len(dose)) < chance, dose.max(), dose.min())
    coefficients, _, rank, _ = np.linalg.lstsq(X, dose)
    expected = X @ coefficients
    return expected + rng.permutation(dose - expected) * np.sqrt(len(dose) / max(len(dose) - int(rank), 1))


class Paths:
    """For the first dose, as (unit, year): what the adjusters predict of its changes, and another's rest."""

    def __init__(self, panel: Panel) -> None:
        changes, real = panel.changes[..., 0], panel.doses[..., 0]
        known = ~np.isnan(changes) & ~np.isnan(panel.adjusters).any(axis=2)
        X = np.c_[np.eye(known.shape[1])[np.nonzero(known)[1]], standardised(panel.adjusters[known])]
        expected = np.zeros(known.shape)
        expected[known] = X @ np.linalg.lstsq(X, changes[known])[0]
        self._rest, self._units = np.nan_to_num(changes - expected), known.any(axis=1)
        first = real[np.arange(len(real)), np.isfinite(real).argmax(axis=1), None]
        self._expected = np.where(np.isnan(real), np.nan, first + expected.cumsum(axis=1))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        rest = self._rest.copy()
        rest[self._units] = rng.permutation(rest[self._units])
        return self._expected + rest.cumsum(axis=1)
