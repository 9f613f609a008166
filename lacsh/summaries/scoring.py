"""How well a fit predicts the metrics: the paper's WAIC, and leaving out units or groups of them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh._kernels.evidence import held_out_base
from lacsh.data import Data, NewUnits
from lacsh.errors import InputError, LacshError, listing, unknown
from lacsh.model.field import SparseField
from lacsh.summaries import groups, psis
from lacsh.summaries.kriging import priors, priors_without
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import Table
from lacsh.summaries.units import Evidence, conditionals, jacobian, joined, left_out

MOST_PARETO_K = 0.7  # beyond this, importance sampling needs far more draws than any run has


def log_densities(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Of each unit's observed metrics, as (draw, unit): given its own H, and given the other units' only."""
    metrics, H = Evidence(sample, sample.problem.measurement.metrics, base=True), sample["H"]
    base = metrics.base + jacobian(sample)
    given_own = base + H * (metrics.information - H * metrics.precision / 2)
    if sample.problem.joint:
        _integrate_out_sigma(sample, metrics, base)
    return given_own, base + left_out(sample, metrics).density


def _integrate_out_sigma(sample: Sample, metrics: Evidence, base: np.ndarray) -> None:
    """For complete units most of an inverse-Wishart Sigma_Y integrates out, which tames the ratios."""
    complete = ~np.isnan(sample.data.metrics.to_numpy()).any(axis=1)
    b, p = metrics.information[:, complete], metrics.precision[:, complete]
    for draws, values in sample.batches(*(name for name in ("a", "missing") if name in sample.draws)):
        base[np.ix_(draws, complete)] = held_out_base(sample.problem, *values)[:, complete]
    base[:, complete] += (np.log(p / (2 * np.pi)) - b * b / p) / 2


def pointwise_terms(sample: Sample) -> pd.DataFrame:
    if sample.size < 2:
        raise LacshError("WAIC and leave-one-out need at least two draws.")
    given_own, given_others = (np.array(values.T, order="C") for values in log_densities(sample))
    weights, pareto_k = _importance(sample, -given_others)
    elpd, p_waic = _log_sum_exp(weights + given_others), given_own.var(axis=1, ddof=1)
    fitted = _log_sum_exp(given_own) - np.log(sample.size)
    columns = {"waic": -2 * (fitted - p_waic), "p_waic": p_waic, "elpd_loo": elpd, "p_loo": fitted - elpd}
    return pd.DataFrame(columns | _reliability(sample, pareto_k), sample.data.units.rename("unit"))


def _importance(sample: Sample, log_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Among thousands of units none moves the parameters, and the few draws could not show Pareto's k."""
    if not sample.compact:
        return psis.smoothed(log_ratios)
    return log_ratios - _log_sum_exp(log_ratios)[:, None], np.full(len(log_ratios), np.nan)


def _reliability(sample: Sample, pareto_k: np.ndarray) -> dict[str, np.ndarray]:
    return {"pareto_k": pareto_k, "unreliable": pareto_k > min(MOST_PARETO_K, 1 - 1 / np.log10(sample.size))}


def grouping(data: Data, by: str | pd.Series) -> pd.Series:
    """Each fitted unit's group, from a column of `data.info` or a Series by unit."""
    if isinstance(by, str):
        if by not in data.info:
            raise unknown("group", by, data.info.columns)
        by = data.info[by]
    if not (isinstance(by, pd.Series) and by.index.is_unique):
        raise InputError("by must name a column of data.info, or be a Series with one group for each unit.")
    members = by.reindex(data.units)
    if members.isna().any():
        raise InputError(f"These units are in no group: {listing(data.units[members.isna()])}.")
    if members.nunique() < 2:
        raise InputError("Leaving out a group needs at least two groups.")
    return members


def group_terms(sample: Sample, members: pd.Series, terms: pd.DataFrame) -> pd.DataFrame:
    """`terms` with each unit predicted from the other groups alone, by importance sampling over its group."""
    group = members.factorize()[0]
    field = sample.problem.field
    if isinstance(field, SparseField) or (sample.compact and not field.spatial):
        metrics = Evidence(sample, sample.problem.measurement.metrics, base=True)
        found = priors_without(sample, group) if field.spatial else priors(sample)
        each = metrics.base + jacobian(sample) + conditionals(sample, metrics, found).density
        terms = with_elpd(terms, pd.Series(_log_sum_exp(each.T) - np.log(sample.size), terms.index))
        return terms.assign(pareto_k=np.nan, unreliable=False, group=members)  # nothing was reweighted
    each, together = groups.left_out_densities(sample, [np.flatnonzero(group == k) for k in np.unique(group)])
    weights, pareto_k = psis.smoothed(-together.T)
    terms = with_elpd(terms, pd.Series(_log_sum_exp(weights[group] + each.T), terms.index))
    return terms.assign(**_reliability(sample, pareto_k[group]), group=members)


def with_elpd(terms: pd.DataFrame, elpd: pd.Series) -> pd.DataFrame:
    """`terms` with these units' elpd_loo replaced."""
    elpd = elpd.reindex(terms.index).fillna(terms["elpd_loo"])
    return terms.assign(elpd_loo=elpd, p_loo=terms["p_loo"] + terms["elpd_loo"] - elpd)


def new_elpd(sample: Sample, new: NewUnits) -> pd.Series:
    """The log predictive density of each new unit's metrics."""
    part = sample.problem.measurement
    new = part.on_scale(new)
    metrics = Evidence(sample, new.metrics, base=True)
    densities = metrics.base + part.log_jacobian(new.given["metrics"]) + joined(sample, new, metrics).density
    return pd.Series(_log_sum_exp(densities.T) - np.log(sample.size), new.units)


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
        table = Table(terms.drop(columns=["waic", "p_waic"]))
    else:
        row = {"elpd_loo": elpd.sum(), "se": total_error(elpd), "p_loo": terms["p_loo"].sum()}
        table = Table([row | {"unreliable": len(unreliable)}])
    if len(unreliable):
        table.noted(f"The terms of {listing(unreliable)} are unreliable: the fit leans too hard on each.")
    return table
