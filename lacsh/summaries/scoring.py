"""How well a fit predicts the metrics: the paper's WAIC, and leaving out one unit at a time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh._kernels.units import held_out_base
from lacsh.errors import LacshError, listing
from lacsh.summaries import psis
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import Table
from lacsh.summaries.units import Evidence, left_out


def log_densities(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Of each unit's observed metrics, as (draw, unit): given its own H, and given the other units' only."""
    metrics, H = Evidence(sample, sample.data.metrics, base=True), sample["H"]
    given_own = metrics.base + H * (metrics.information - H * metrics.precision / 2)
    # Integrating out most of Sigma_Y, where that has a closed form, makes the importance ratios far tamer.
    complete = ~np.isnan(sample.data.metrics.to_numpy()).any(axis=1)
    b, p = metrics.information[:, complete], metrics.precision[:, complete]
    base, names = np.array(metrics.base), [name for name in ("a", "missing") if name in sample.draws]
    for draws, values in sample.batches(*names):
        base[np.ix_(draws, complete)] = held_out_base(sample.problem, *values)[:, complete]
    base[:, complete] += (np.log(p / (2 * np.pi)) - b * b / p) / 2
    return given_own, base + left_out(sample, metrics).last


def pointwise_terms(sample: Sample) -> pd.DataFrame:
    if sample.size < 2:
        raise LacshError("WAIC and leave-one-out need at least two draws.")
    given_own, given_others = (np.array(values.T, order="C") for values in log_densities(sample))
    weights, pareto_k = psis.smoothed(-given_others)
    elpd, p_waic = _log_sum_exp(weights + given_others), given_own.var(axis=1, ddof=1)
    fitted = _log_sum_exp(given_own) - np.log(sample.size)
    columns = {"waic": -2 * (fitted - p_waic), "p_waic": p_waic, "elpd_loo": elpd, "p_loo": fitted - elpd}
    unreliable = pareto_k > min(0.7, 1 - 1 / np.log10(sample.size))
    return pd.DataFrame(columns | {"pareto_k": pareto_k, "unreliable": unreliable}, sample.units[: len(elpd)])


def _log_sum_exp(rows: np.ndarray) -> np.ndarray:
    peak = rows.max(axis=1)
    return peak + np.log(np.exp(rows - peak[:, None]).sum(axis=1))


def total_error(terms: pd.Series) -> float:
    """The standard error of a sum over units."""
    return float(np.sqrt(len(terms) * terms.var()))


def waic(terms: pd.DataFrame, pointwise: bool) -> Table:
    if pointwise:
        return Table(terms[["waic", "p_waic"]].copy())
    return Table(
        [{"waic": terms["waic"].sum(), "se": total_error(terms["waic"]), "p_waic": terms["p_waic"].sum()}]
    )


def loo(terms: pd.DataFrame, pointwise: bool) -> Table:
    elpd, unreliable = terms["elpd_loo"], terms.index[terms["unreliable"]]
    if pointwise:
        table = Table(terms[["elpd_loo", "p_loo", "pareto_k", "unreliable"]].copy())
    else:
        row = {"elpd_loo": elpd.sum(), "se": total_error(elpd), "p_loo": terms["p_loo"].sum()}
        table = Table([row | {"unreliable": len(unreliable)}])
    if len(unreliable):
        table.noted(f"The terms of {listing(unreliable)} are unreliable: the fit leans too hard on each.")
    return table
