"""What no adjustment can settle: hidden confounders, noise in the past, and spillovers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from lacsh.effects.curve import CrossSection
from lacsh.effects.regression import Estimate, Regression
from lacsh.effects.space import around
from lacsh.model.places import Places

MOST_NOISE = 0.8  # of what the other columns leave of a column, past which taking it out is unstable


@dataclass(frozen=True)
class Confounding:
    """Shares of the variance that the other columns leave (Cinelli and Hazlett, 2020).

    A confounder that explained `robustness_value` of both the dose's and the outcome's would erase the
    effect. `of_dose` and `of_outcome` are what each column of the regression explains.
    """

    robustness_value: float
    of_dose: np.ndarray
    of_outcome: np.ndarray

    @classmethod
    def of(cls, regression: Regression, dose: int = -1) -> Confounding:
        inverse, moments = regression.inverse(), regression.moments[:, 0]
        b, variances = inverse @ moments, np.where(regression.kept, inverse.diagonal(), np.inf)
        left = max(regression.total[0] - b @ moments, 1e-12 * regression.total[0], 1e-300)
        f2 = b * b / (variances * left)  # Cohen's, by column
        value = 2 / (1 + np.sqrt(1 + 4 / f2[dose])) if f2[dose] else 0.0
        return cls(float(value), inverse[dose] ** 2 / (variances * variances[dose]), f2 / (1 + f2))

    def strongest(self, columns: np.ndarray) -> int:
        """The one of these whose like, if hidden, would bias the effect most."""
        dose, outcome = self.of_dose[columns], self.of_outcome[columns]
        return int(columns[np.argmax(outcome * dose / np.maximum(1 - dose, 1e-12))])


def slope(regression: Regression, last: int = 1) -> Estimate:
    """The sum of the last coefficients."""
    return regression.solve(last).contrasts(np.ones((1, last)))


def through_neighbours(section: CrossSection, places: Places | None) -> Estimate | None:
    """What the slope gains if the nearest units change their dose too. None if that cannot be told."""
    if places is None:
        return None
    own = section.change
    past = np.zeros_like(own) if section.earlier is None else around(places, section.earlier)
    both = section.regression(np.c_[past, around(places, own), own])
    if not both.kept[-2:].all() or both.spare < 2:
        return None
    return slope(both, 2) + slope(section.regression(own)) * -1


def without_noise(
    section: CrossSection, others: np.ndarray, past: np.ndarray, noise: np.ndarray
) -> Estimate | None:
    """What the slope gains if the dose followed the true past, and not its measured values.

    `past` has the composite's level and then its trends, and `others` the rest of the adjusters. `noise` is
    (unit, row, column) for those of `past` and then the outcome: its products are taken out of the Gram
    matrix. A trend that is nearly all noise is left out. None if the level itself is.
    """
    exact = CrossSection(section.outcome, section.dose, others, section.earlier).plain
    noise = np.reshape(section.filtered(noise.reshape(len(noise), -1)), list(noise.shape))
    signs = np.r_[1, -np.ones(noise.shape[1])]
    for count in range(past.shape[1], 0, -1):
        columns = np.c_[exact, (past - past.mean(axis=0))[:, :count], section.change, section.outcome]
        rows = np.zeros((len(noise), len(signs), columns.shape[1]))
        noisy = np.arange(count) + exact.shape[1]
        rows[:, 0] = section.filtered(columns)
        rows[:, 1:, noisy], rows[:, 1:, -1] = noise[..., :count], noise[..., -1]
        measured = Regression(rows[:, :1, :-1], rows[:, :1, -1:])
        if not measured.kept[[*noisy, -1]].all():
            continue
        spread = np.einsum("nri,nrj->ij", noise[..., :count], noise[..., :count])
        if linalg.eigvals(measured.inverse()[np.ix_(noisy, noisy)] @ spread).real.max() < MOST_NOISE:
            corrected = Regression(rows[..., :-1], rows[..., -1:], signs=signs)
            return slope(corrected) + slope(section.regression(section.change)) * -1
    return None
