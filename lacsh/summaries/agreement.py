"""Whether two samples are of the same posterior, to Monte Carlo error."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lacsh.summaries.convergence import bulk_ess
from lacsh.summaries.sample import Sample

SAME = 4.5  # Monte Carlo errors
COLUMNS = ["mean", "mean_error", "sd", "sd_error"]


def moments(values: np.ndarray) -> np.ndarray:
    """COLUMNS by quantity, for values as (chain, draw, quantity)."""
    mean = values.mean(axis=(0, 1))
    squares = (values - mean) ** 2
    sd = np.sqrt(squares.mean(axis=(0, 1)))
    sd_error = squares.std(axis=(0, 1)) / np.sqrt(bulk_ess(squares)) / (2 * sd)
    return np.column_stack([mean, sd / np.sqrt(bulk_ess(values)), sd, sd_error])


def identified_moments(sample: Sample) -> pd.DataFrame:
    """COLUMNS for the scores, the loadings, the slopes in index units, log phi and the log of any nugget.

    A compact index's scores follow from its parameters, and among so many some would stray by chance.
    """

    def by_chain(blocks: Iterator[np.ndarray]) -> np.ndarray:
        return np.vstack([moments(x.reshape(sample.draws.chains, -1, x.shape[1])) for x in blocks])

    parts = [
        pd.DataFrame(by_chain(sample.blocks(name)), sample.quantities(name), COLUMNS)
        for name in (*["score"] * (not sample.compact), "loading", "beta_over_s")
    ]
    parts[-1] = parts[-1].iloc[1:]  # the intercept floats with the range, and has no variance to speak of
    if "phi" in sample.draws:
        parts.append(pd.DataFrame(by_chain(map(np.log, sample.blocks("phi"))), ["log phi"], COLUMNS))
    if "sigma2_V" in sample.draws:
        nugget = np.log(sample["sigma2_V"] / sample.scale**2)
        parts.append(pd.DataFrame(by_chain(iter([nugget])), ["log nugget"], COLUMNS))
    return pd.concat(parts)


def differences(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """By quantity, from two tables of COLUMNS: `mean` and `sd`, the differences in combined Monte Carlo
    errors; `shift`, that of the means in posterior sds; and `stretch`, the ratio of the sds less one.
    """
    found = {
        name: (second[name] - first[name]) / np.hypot(first[f"{name}_error"], second[f"{name}_error"])
        for name in ("mean", "sd")
    }
    shift, stretch = (second["mean"] - first["mean"]) / first["sd"], second["sd"] / first["sd"] - 1
    return pd.DataFrame(found | {"shift": shift, "stretch": stretch})


def largest(gaps: pd.DataFrame) -> dict[str, object]:
    """The worst of `differences`. A quantity whose error could not be estimated counts as differing."""
    errors = gaps[["mean", "sd"]].abs().fillna(np.inf).max(axis=1)
    return {
        "quantities": len(gaps),
        "errors": errors.max(),
        "quantity": errors.idxmax(),
        "shift": gaps["shift"].abs().max(),
        "stretch": gaps["stretch"].abs().max(),
        "same": bool(errors.max() <= SAME),
    }
