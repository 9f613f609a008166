"""Bounds that right code exceeds by chance in only a share ALARM of a test's runs.

A test divides ALARM among its comparisons, so the suite's rate is at most ALARM times its statistical tests,
however they are correlated. A control must clear the same bound with as much to spare. Draws come as (chain,
draw, quantity), or as (chain, draw) for one quantity.
"""

import numpy as np
from scipy import special, stats

from lacsh.summaries.convergence import bulk_ess

ALARM = 2e-5  # so that 500 statistical tests raise a false alarm in under one run in a hundred


def z_limit(comparisons=1, df=200):
    """For the largest size among so many gaps, each over its error.

    Errors are themselves estimates, with `df` degrees of freedom. The default suits an ESS good to a tenth.
    """
    return stats.t.isf(ALARM / (2 * comparisons), df)


def p_limit(comparisons=1):
    """For the smallest among so many p-values."""
    return ALARM / comparisons


def ess(x):
    x = np.asarray(x, float)
    return bulk_ess(x) if x.ndim == 3 else bulk_ess(x[..., None])[0]


def mean_error(x):
    return x.std(axis=(0, 1)) / np.sqrt(ess(x))


def sd_error(x):
    return mean_error((x - x.mean(axis=(0, 1))) ** 2) / (2 * x.std(axis=(0, 1)))


def quantile_error(x, share):
    """The error of the share of draws below the quantile, times the slope of the quantile function there."""
    step = min(share, 1 - share) / 2
    low, point, high = np.quantile(x, [share - step, share, share + step], axis=(0, 1))
    return mean_error(x <= point) * (high - low) / (2 * step)


def log_mean(log_values):
    """The log of one quantity's mean, from the logs of its draws, and its error."""
    values = np.exp(log_values - log_values.max())
    return special.logsumexp(log_values) - np.log(values.size), mean_error(values) / values.mean()


def errors_apart(one, other):
    """Per quantity, the gap between two independent samples' means, in their combined errors."""
    gap = one.mean(axis=(0, 1)) - other.mean(axis=(0, 1))
    return np.abs(gap) / np.hypot(mean_error(one), mean_error(other))


def share_limits(trials, chance, comparisons=1):
    """The least and the greatest share of successes in independent trials."""
    return np.array(stats.binom.interval(1 - ALARM / comparisons, trials, chance)) / trials


def margin(values, comparisons=1):
    """How far the mean of independent replications, one a row, may lie from its expectation.

    This is the bound for coverage when the intervals within a data set share its errors.
    """
    return z_limit(comparisons, len(values) - 1) * stats.sem(values)
