"""Pareto-smoothed importance sampling (Vehtari et al. 2024), for many sets of ratios at once."""

import numpy as np
from scipy import special


def smoothed(log_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normalised log weights for each row, and the Pareto shape k of its tail (infinite if unknown)."""
    weights = log_ratios - log_ratios.max(axis=1, keepdims=True)
    size = weights.shape[1]
    length = int(np.ceil(min(size / 5, 3 * np.sqrt(size))))
    shape = np.full(len(weights), np.inf)
    if length > 4:
        top = np.argsort(weights, axis=1)[:, -length - 1 :]
        raw = np.take_along_axis(weights, top, axis=1)
        cutoff = np.exp(raw[:, :1])
        with np.errstate(all="ignore"):
            k, sigma = _fit_pareto(np.exp(raw[:, 1:]) - cutoff)
            quantiles = sigma * np.expm1(-k * np.log1p(-np.arange(0.5, length) / length)) / k
            tail = np.minimum(np.log(quantiles + cutoff), 0)
        fitted = np.isfinite(tail).all(axis=1)
        np.put_along_axis(weights, top[:, 1:], np.where(fitted[:, None], tail, raw[:, 1:]), axis=1)
        shape[fitted] = k[fitted, 0]
    return weights - np.log(np.exp(weights).sum(axis=1, keepdims=True)), shape


def _fit_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zhang and Stephens's (2009) estimate for each ascending row, with k shrunk a little toward 0.5."""
    size = excess.shape[1]
    points = 30 + int(np.sqrt(size))
    quartile = excess[:, int(size / 4 + 0.5) - 1, None]
    theta = 1 / excess[:, -1:] + (1 - np.sqrt(points / np.arange(0.5, points))) / (3 * quartile)
    k = np.column_stack([np.log1p(-value[:, None] * excess).mean(axis=1) for value in theta.T])
    posterior = special.softmax(size * (np.log(-theta / k) - k - 1), axis=1)
    theta = (theta * posterior).sum(axis=1, keepdims=True)
    k = np.log1p(-theta * excess).mean(axis=1, keepdims=True)
    return (size * k + 5) / (size + 10), -k / theta
