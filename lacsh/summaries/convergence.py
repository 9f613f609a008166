"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021), many quantities at once.

Every function takes draws of shape (chain, draw, quantity). A quantity that is constant or not finite, or
that has fewer than four draws per chain, gets NaN.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from lacsh.sampling.workers import usable_cores

STATISTICS = ("ess_bulk", "ess_tail", "r_hat")
_BLOCK = 160_000  # values handled at once, so that every pass over them stays in cache
_FIRST_LAGS, _MOST_DIRECT = 16, 64  # a chain that mixes well needs few lags, and then no transform


def bulk_ess(x: np.ndarray) -> np.ndarray:
    return diagnose(x, ["ess_bulk"])[:, 0]


def diagnose(x: np.ndarray, statistics: Sequence[str] = STATISTICS, jobs: int | None = 1) -> np.ndarray:
    """The named statistics as (quantity, statistic), on `jobs` threads (None: one per core).

    ess_tail is the smaller ESS of the 5% and 95% points, and r_hat the larger R-hat of the draws and of their
    distances from the median.
    """
    chains, length, quantities = x.shape
    if length < 4 or quantities == 0:
        return np.full((quantities, len(statistics)), np.nan)
    width = max(1, _BLOCK // (chains * length))
    blocks = [x[:, :, start : start + width] for start in range(0, quantities, width)]
    workers = min(jobs or usable_cores(), len(blocks), 8)
    if workers == 1:
        return np.concatenate([_diagnose_block(block, statistics) for block in blocks])
    with ThreadPoolExecutor(workers) as pool:
        return np.concatenate(list(pool.map(lambda block: _diagnose_block(block, statistics), blocks)))


def _diagnose_block(x: np.ndarray, statistics: Sequence[str]) -> np.ndarray:
    chains, length, quantities = x.shape
    half = length // 2
    shape = (quantities, 2 * chains, half)
    values = np.empty((quantities, chains, 2, half))
    with np.errstate(invalid="ignore", divide="ignore"):
        for side, part in enumerate((x[:, :half], x[:, -half:])):  # the shift saves digits for the sort
            np.subtract(part.transpose(2, 0, 1), x[0, 0][:, None, None], out=values[:, :, side])
        values = values.reshape(quantities, -1)
        valid = np.isfinite(values.sum(axis=1))
        values[~valid] = 0
        values += 0.0  # -0.0 becomes 0.0, since ties are found by their bits
        z, order = _normal_scores(values)
        size = values.shape[1]

        def ranked(array: np.ndarray, position: int) -> np.ndarray:
            return np.take_along_axis(array, order[:, position, None], axis=1)

        valid &= (ranked(values, 0) < ranked(values, -1))[:, 0]
        results = {}
        if "ess_bulk" in statistics:
            results["ess_bulk"] = _ess(z.reshape(shape))
        if "ess_tail" in statistics:
            below = [z <= ranked(z, int((size - 1) * share)) for share in (0.05, 0.95)]
            results["ess_tail"] = np.fmin(*(_ess(tail.astype(np.float32).reshape(shape)) for tail in below))
        if "r_hat" in statistics:
            values -= (ranked(values, size // 2 - 1) + ranked(values, size // 2)) / 2
            folded, _ = _normal_scores(np.abs(values, out=values))
            results["r_hat"] = np.fmax(_rhat(z.reshape(shape)), _rhat(folded.reshape(shape)))
    return np.where(valid[:, None], np.column_stack([results[name] for name in statistics]), np.nan)


def _normal_scores(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's normal scores, with ties given their mean rank, and the order that sorts the row."""
    rows, size = values.shape
    # Sorting is several times faster than argsort, so each position rides in the last bits of its value.
    mask = (1 << (size - 1).bit_length()) - 1
    keys = values.view(np.int64) & ~mask
    keys |= np.arange(size)
    keys.view(np.float64).sort(axis=1)
    order = keys & mask
    keys ^= order
    table = _score_table(size)
    z, untied = np.empty((rows, size), np.float32), table[::2].copy()
    for scores, places in zip(z, order, strict=True):
        scores[places] = untied
    row, place = np.divmod(np.flatnonzero(keys[:, 1:] == keys[:, :-1]), size - 1)
    if len(row):
        starts = np.diff(row * size + place, prepend=-2) != 1
        first, last = place[starts], place[np.roll(starts, -1)] + 1
        tied = table[first + last][np.cumsum(starts) - 1]
        z[row, order[row, place]] = z[row, order[row, place + 1]] = tied
    return z, order


@lru_cache(maxsize=2)
def _score_table(size: int) -> np.ndarray:
    """Blom's scores of the ranks 1, 1.5, 2, ..., size."""
    ranks = np.arange(2, 2 * size + 1) / 2
    return special.ndtri((ranks - 3 / 8) / (size + 1 / 4)).astype(np.float32)


def _rhat(z: np.ndarray) -> np.ndarray:
    length = z.shape[2]
    means = z.mean(axis=2).astype(float)
    within = (np.einsum("qcn,qcn->qc", z, z) - length * means**2).mean(axis=1) / (length - 1)
    return np.sqrt(means.var(axis=1, ddof=1) / np.maximum(within, 0) + (length - 1) / length)


def _lagged_products(z: np.ndarray, means: np.ndarray, lags: int) -> np.ndarray:
    """Summed over the chains and their centred draws, as (quantity, lag)."""
    quantities, chains, length = z.shape
    padded = np.zeros((quantities, chains, fft.next_fast_len(length + lags, real=True)), np.float32)
    np.subtract(z, means, out=padded[:, :, :length])
    if lags <= _MOST_DIRECT:
        rows = padded.reshape(quantities, -1)  # the zeros keep the chains apart
        shifted = sliding_window_view(rows, rows.shape[1] - lags + 1, axis=1)
        return np.vecdot(shifted[:, :1], shifted)
    parts = fft.rfft(padded).view(np.float32)
    power = np.einsum("qcf,qcf->qf", parts, parts)
    return fft.irfft(power[:, ::2] + power[:, 1::2], padded.shape[2])[:, :lags]


def _ess(z: np.ndarray, lags: int = _FIRST_LAGS) -> np.ndarray:
    """Geyer's initial monotone sequence estimate, for (quantity, chain, draw)."""
    quantities, chains, length = z.shape
    all_pairs = max((length - 1) // 2, 1)
    pairs = min(lags // 2, all_pairs)
    means = z.mean(axis=2, keepdims=True)
    covariance = _lagged_products(z, means, 2 * pairs).astype(float) / (chains * length)
    variance = covariance[:, :1]
    rho = 1 - (variance * length / (length - 1) - covariance) / (variance + means.var(axis=1, ddof=1))
    rho[:, 0] = 1
    sums = rho[:, ::2] + rho[:, 1::2]
    positive = np.logical_and.accumulate(sums > 0, axis=1)
    kept = positive[:, :-1]
    stop = (np.arange(quantities), kept.sum(axis=1))
    remainder = np.where(sums[stop] >= 0, rho[:, ::2][stop], np.maximum(rho[:, ::2][stop], 0))
    time = 2 * np.minimum.accumulate(sums, axis=1)[:, :-1].sum(axis=1, where=kept) - 1 + remainder
    ess = chains * length / np.maximum(time, 1 / np.log10(chains * length))
    ess[np.isnan(rho[:, 1])] = np.nan
    if pairs < all_pairs and (slow := positive[:, -1]).any():
        ess[slow] = _ess(z[slow], _MOST_DIRECT if lags < _MOST_DIRECT else length)
    return ess


def extremes(diagnostics: pd.DataFrame) -> tuple[float, float]:
    """The smallest bulk or tail ESS, and the largest R-hat. NaN if there are too few draws."""
    return float(diagnostics[["ess_bulk", "ess_tail"]].min().min()), float(diagnostics["r_hat"].max())
