"""How far the metrics disagree about a change: by the years between, and unit by unit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import gammaincinv, softmax

from lacsh._kernels.paths import lag_sums
from lacsh.errors import InputError
from lacsh.years.series import Combined, combine, random_walk

POWERS = np.array([0, 1, 1.5, 2])  # of the lag: from a survey's noise to a steady drift
BOOTSTRAPS = 50
LEAST_NOISE = 0.1  # of what it would be if the metrics shared no signal
PRIOR_YEARS = 4  # of usual noise, which every unit is credited with
# Equally likely variances of a unit's signal, which make it a Student-t on 4 degrees of freedom.
SIGNAL_SCALES = 1 / gammaincinv(2, (np.arange(32) + 0.5) / 32)


class Noise:
    """From the series less their trends. `member` marks those whose noise is shared, as (series, group).

    `variogram` and `signal` are variances between each two years, and `scale` multiplies a unit's noise's.
    """

    def __init__(
        self,
        series: np.ndarray,
        shares: np.ndarray,
        member: np.ndarray,
        years: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._lags, self.shares = random_walk(years), shares @ member
        if len(self.shares) == 1:  # a lone metric is its own score
            self.variogram = self.signal = self._lags
            self.scale, self._fits = np.zeros(len(series)), np.ones((1, len(POWERS)))
            return
        groups = np.stack([_composite(series[:, own], shares[own], years) for own in member.T], axis=1)
        lags, position = np.unique(self._lags, return_inverse=True)
        sums = lag_sums(
            np.ascontiguousarray(groups.swapaxes(1, 2)), self.shares, position.reshape(self._lags.shape)
        )
        if not sums[0].any():
            raise InputError(
                "Telling a change from noise takes two unlike metrics with values in the same two years."
            )
        weights = np.vstack([np.ones(len(series)), rng.exponential(size=(BOOTSTRAPS, len(series)))])
        used = sums[0].any(axis=0)
        count, *totals = weights @ sums[:, :, used]
        signal, noise, unshared = totals / count
        noise = np.maximum(noise, LEAST_NOISE * unshared + 1e-18)
        self._fits = np.array([_fit(lags[used], y, np.sqrt(count[0]) / noise[0]) for y in noise])
        self.variogram = _curve(self._lags, self._fits[0])
        size = noise[0] + np.abs(signal[0])
        self.signal = _curve(self._lags, _fit(lags[used], signal[0], np.sqrt(count[0]) / size))
        self.scale = self._unit_scales(groups)

    def _unit_scales(self, groups: np.ndarray) -> np.ndarray:
        seen = ~np.isnan(groups)
        misfit = combine(groups, self.shares, self.variogram, seen.sum(axis=1).argmax(axis=1)).misfit
        strayed = misfit @ (self.shares**2 / (1 - self.shares))
        steps = np.maximum(seen.sum(axis=2) - 1, 0) @ self.shares
        return (PRIOR_YEARS + strayed * steps.sum() / max(strayed.sum(), 1e-300)) / (PRIOR_YEARS + steps)

    def doubt(self, start: int, end: int, draws: int) -> np.ndarray:
        """Draws of what the noise's sd between two years should be multiplied by, as (draw, 1)."""
        variances = _curve(self._lags[start, end], self._fits.T)
        return np.resize(np.sqrt(variances / variances[0]), (draws, 1))

    def removed(self, paths: Combined, anchor: np.ndarray) -> Combined:
        """The paths shrunk toward those that the signal's variogram makes likely, each with its own scale.

        The covariances are then by unit, and still leave out `scale`.
        """
        if not self.scale.any():
            return paths
        units, free = np.arange(len(anchor)), paths.covariances[paths.pattern].diagonal(axis1=1, axis2=2) > 0
        start = self.signal[anchor]
        prior = (start[:, :, None] + start[:, None] - self.signal) / 2 * (free[:, :, None] & free[:, None])
        noise = self.scale[:, None, None] * paths.covariances[paths.pattern]
        # In this basis the noise is white and the signal uncorrelated, whatever its scale.
        root = np.linalg.cholesky(noise + ~free[:, None] * np.eye(free.shape[1]))
        ratios, turn = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, prior).mT))
        basis = root @ turn
        terms = np.linalg.solve(basis, paths.terms.mT)
        seen, spread = terms.sum(axis=2), 1 + SIGNAL_SCALES[:, None, None] * np.maximum(ratios, 0)
        chance = softmax(-(np.log(spread) + seen**2 / spread).sum(axis=2, keepdims=True) / 2, axis=0)
        kept = (chance * (1 - 1 / spread)).sum(axis=0)
        apart = (np.sqrt(chance) * (1 - 1 / spread - kept) * seen).transpose(1, 2, 0)
        inner = kept[:, None] * np.eye(free.shape[1]) + apart @ apart.mT
        covariances = basis @ inner @ basis.mT / self.scale[:, None, None]
        return replace(
            paths, terms=(basis @ (kept[..., None] * terms)).mT, covariances=covariances, pattern=units
        )


def _composite(series: np.ndarray, shares: np.ndarray, years: np.ndarray) -> np.ndarray:
    """A group's path, in the years in which half of its weight is seen."""
    if len(shares) == 1:
        return series[:, 0]
    seen = shares / shares.sum() @ ~np.isnan(series)
    found = combine(series, shares / shares.sum(), random_walk(years), seen.argmax(axis=1))
    return np.where(
        found.linked & (seen >= seen.max(axis=1, keepdims=True) / 2) & (seen > 0), found.path, np.nan
    )


def _fit(lags: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy.optimize import nnls  # slow to load, and a fit needs nothing else of it

    weights = weights / weights.max()
    fit = nnls(lags[:, None] ** POWERS * weights[:, None], variances * weights)[0]
    fit[1] += 1e-3 * fit.sum() + 1e-18  # a steady drift alone has a singular covariance
    return fit


def _curve(lags: np.ndarray, fit: np.ndarray) -> np.ndarray:
    return (lags > 0) * (lags[..., None] ** POWERS @ fit)
