"""Columns that say the same thing: pruned where the model allows it, refused where it does not."""

import numpy as np
import pandas as pd

from lacsh.errors import InputError, listing

PRUNING_CORRELATION = 0.8


def pruned_lags(covariates: pd.DataFrame, lagged_metrics: pd.DataFrame) -> tuple[str, ...]:
    """While two columns correlate at 0.8 or more, drop the lagged metric with the most such partners."""
    first = covariates.shape[1]
    columns = np.hstack([covariates.to_numpy(), lagged_metrics.to_numpy()])
    if columns.shape[1] < 2:
        return ()
    strength = np.abs(np.corrcoef(columns, rowvar=False))
    np.fill_diagonal(strength, 0)
    dropped: list[int] = []
    while True:
        partners = (strength[first:] >= PRUNING_CORRELATION).sum(axis=1)
        if not partners.any():
            return tuple(lagged_metrics.columns[sorted(dropped)])
        # Ties go to the larger mean correlation; rounding keeps the order of the rows from deciding them.
        worst = int(np.lexsort((strength[first:].sum(axis=1).round(9), partners))[-1])
        dropped.append(worst)
        strength[first + worst] = strength[:, first + worst] = 0


@np.errstate(all="ignore")  # a pair with too little in common has NaN, and is no copy
def refuse_copies(metrics: pd.DataFrame) -> None:
    """Two metrics that agree up to scale wherever both are known would count one measurement twice."""
    values = metrics.to_numpy()
    known = (~np.isnan(values)).astype(float)
    values = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    count, total = known.T @ known, values.T @ known
    squares = (values**2).T @ known - total**2 / count
    correlation = (values.T @ values - total * total.T / count) / np.sqrt(squares * squares.T)
    varies = (squares > 1e-9) & (squares.T > 1e-9)
    if len(bad := np.argwhere(np.triu((np.abs(correlation) > 1 - 1e-12) & varies & (count >= 5), 1))):
        i, j = bad[0]
        raise InputError(
            f"The metrics {metrics.columns[i]!r} and {metrics.columns[j]!r} are copies of each other, "
            "apart from their scale. Leave one out."
        )


def check_design(Z: pd.DataFrame, treatment: pd.Series | None) -> None:
    """Z's columns must be independent, and must leave some of the treatment unexplained."""
    n_units, size = Z.shape
    if size >= n_units:
        raise InputError(
            f"{n_units} units cannot support {size - 1} covariates and lagged metrics: "
            f"use at most {n_units - 2}, and far fewer if you can."
        )
    values, names = Z.to_numpy()[:, 1:], list(Z.columns[1:])
    if treatment is not None:
        values, names = np.column_stack([values, treatment.to_numpy()]), [*names, str(treatment.name)]
    if not names:
        return
    values = values - values.mean(axis=0)
    triangle = np.asarray(np.linalg.qr(values / np.linalg.norm(values, axis=0), mode="r"))
    if len(bad := np.flatnonzero(np.abs(np.diag(triangle)) < 1e-8)):
        j = bad[0]
        weights = np.linalg.solve(triangle[:j, :j], triangle[:j, j])
        others = listing(repr(names[i]) for i in np.flatnonzero(np.abs(weights) > 1e-6))
        raise InputError(f"{names[j]!r} is exactly determined by {others}. Leave one of them out.")
