"""Rank the rows of a CSV file: python rank_file.py WAY METRICS.csv RANKS.csv"""

import sys
from functools import partial

import numpy as np
import pandas as pd

RESAMPLES = 1000


def with_lacsh(metrics: pd.DataFrame, **options: int) -> pd.DataFrame:
    import lacsh

    return lacsh.fit(lacsh.Data(metrics, lower_is_better=[]), jobs=1, progress=False, **options).ranking()


def with_statsmodels(metrics: pd.DataFrame) -> pd.DataFrame:
    """Principal axes, its faster method, on each resample of the units. A gap counts as average there.

    Each unit is then scored by the metrics that it has, with their noise, which a plain bootstrap leaves out.
    """
    from statsmodels.multivariate.factor import Factor

    z, seen = ((metrics - metrics.mean()) / metrics.std()).fillna(0).to_numpy(), metrics.notna().to_numpy()
    rng, scores = np.random.default_rng(1), np.empty((RESAMPLES, len(z)))
    for row in scores:
        fitted = Factor(rng.choice(z, len(z)), n_factor=1).fit()
        loadings = fitted.loadings[:, 0] * np.sign(fitted.loadings.sum())
        weights = loadings / np.maximum(fitted.uniqueness, 0.005)
        precision = 1 + seen @ (weights * loadings)
        row[:] = rng.normal(z @ weights / precision, precision**-0.5)
    low, high = np.quantile((-scores).argsort().argsort() + 1, [0.05, 0.95], axis=0, method="nearest")
    return pd.DataFrame({"score": scores.mean(axis=0), "rank_low": low, "rank_high": high}, metrics.index)


WAYS = {
    "lacsh": with_lacsh,
    "lacsh, as many draws": partial(with_lacsh, draws=RESAMPLES // 4),
    "statsmodels": with_statsmodels,
}

if __name__ == "__main__":
    way, given, out = sys.argv[1:]
    WAYS[way](pd.read_csv(given, index_col=0, keep_default_na=False, na_values="")).to_csv(out)
