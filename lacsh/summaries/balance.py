"""Whether units with different doses are comparable. These use a least-squares propensity model, no draws."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from lacsh.data.components import leading_axis
from lacsh.effects.propensity import chance_of_yes
from lacsh.effects.regression import standardised
from lacsh.errors import InputError
from lacsh.model.problem import Problem
from lacsh.model.treatment import Treatment
from lacsh.options import whole_number
from lacsh.summaries.table import Table

TIE_BREAKS = 51
PLAUSIBLE_SDS = 1.959964  # a dose is plausible for a unit inside its 95% predictive interval
LEAST_CHANCE = 0.05  # the same for a yes or a no


def _in_label_order(problem: Problem) -> tuple[Treatment, np.ndarray]:
    """The treatment with its units sorted by label, so that the order of the rows changes nothing."""
    data = problem.data
    if data.treatment is None or data.Z.shape[1] < 2:
        raise InputError("Balance needs a treatment and at least one covariate or lagged metric.")
    order, given = np.argsort([str(unit) for unit in data.units], kind="stable"), problem.design.treatment
    return Treatment(given.T[order], given.Z[:, order], given.names), order


def _chances(propensity: Treatment) -> tuple[np.ndarray, np.ndarray] | None:
    """For a dose with two values, each unit's chance of the higher one, and of its own."""
    if len(np.unique(propensity.T)) != 2:
        return None
    yes = propensity.T.min() < propensity.T
    chance = chance_of_yes(yes, np.c_[propensity.Z[0], standardised(propensity.Z[1:].T)])
    return chance, np.where(yes, chance, 1 - chance)


def blocks(problem: Problem, size: int | None, seed: int) -> Table:
    data, (propensity, _) = problem.data, _in_label_order(problem)
    T, units = propensity.T, len(data.units)
    size = max(20, units // 20) if size is None else whole_number("block", size, 4)
    step = size // 2
    if units < size + step:
        smaller = f" Try block={2 * (units // 3)}." if units >= 6 else ""
        raise InputError(f"Blocks of {size} need at least {size + step} units, not {units}.{smaller}")
    Z = standardised(propensity.Z[1:].T)
    component = standardised(Z @ leading_axis(Z))
    rng, doses = np.random.default_rng(seed), np.sort(T)
    places = np.array([np.lexsort((rng.random(units), T)).argsort() for _ in range(TIE_BREAKS)])
    rows = []
    for start in range(0, units - size + 1, step):
        stop = start + size if start + step + size <= units else units
        members = (start <= places) & (places < stop)
        members = members[:1] if (members == members[0]).all() else members
        middle = np.median(doses[start:stop])
        others = np.column_stack([np.ones(units), propensity.score(middle)])
        basis, singular, _ = np.linalg.svd(others, full_matrices=False)
        p = _slope_p_values(members, np.column_stack([basis[:, singular > 1e-10 * singular[0]], component]))
        separated = np.isnan(p).mean() > 0.5
        spread = [np.nan] * 3 if separated else np.nanquantile(p, [0.5, 0, 1])
        rows.append((middle, doses[start], doses[stop - 1], stop - start, *spread, separated))
    columns = ["dose", "dose_low", "dose_high", "units", "p_value", "p_low", "p_high", "separated"]
    table = Table(rows, pd.RangeIndex(1, len(rows) + 1, name="block"), columns)
    table[columns[:3]] = data.dose_from_model(table[columns[:3]].to_numpy())
    if (table["p_high"] > table["p_low"]).any():
        table.noted(f"Tied doses blur the blocks: p is the median and range over {TIE_BREAKS} tie-breaks.")
    if table["separated"].any():
        table.noted("A separated block shares no ground with the other units, so it has no p-value.")
    return table


def _slope_p_values(outcomes: np.ndarray, X: np.ndarray) -> np.ndarray:
    """For each row of outcomes, the Wald p-value of X's last column in a logistic regression, or NaN."""
    size = X.shape[1]
    X = X / np.sqrt(np.mean(X**2, axis=0))
    products = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    slopes = np.zeros((len(outcomes), size))
    for _ in range(40):  # Newton's method, which never settles where the groups are separated
        fitted = special.expit(slopes @ X.T)
        information = ((fitted * (1 - fitted)) @ products).reshape(-1, size, size)
        covariance = np.linalg.inv(information + 1e-12 * np.eye(size))
        change = np.einsum("rij,rj->ri", covariance, (outcomes - fitted) @ X)
        slopes += change
        settled = np.abs(change).max(axis=1) < 1e-8
        if settled.all():
            break
    variance = covariance[:, -1, -1]
    variance = np.where(settled & (variance > 0) & (variance < 1e8), variance, np.nan)
    return special.erfc(np.abs(slopes[:, -1]) / np.sqrt(2 * variance))


def correlations(problem: Problem) -> Table:
    data, (propensity, order) = problem.data, _in_label_order(problem)
    tables = {"covariate": data.covariates, "lagged metric": problem.fitted.lagged_metrics}
    if data.lagged_treatment is not None and np.ptp(data.lagged_treatment.to_numpy()) > 0:
        tables["lagged treatment"] = data.lagged_treatment.to_frame()
    names = [name for table in tables.values() for name in table]
    T, R = propensity.T, propensity.score(propensity.T)
    values = np.column_stack([T, np.hstack(list(tables.values()))[order]])
    # Stabilised weights: the dose's marginal density over its density given Z.
    weights = special.softmax((((T - propensity.expected) / propensity.sd) ** 2 - standardised(T) ** 2) / 2)
    if chances := _chances(propensity):
        (R, own), yes = chances, T.min() < T
        weights = special.softmax(np.log(np.where(yes, yes.mean(), 1 - yes.mean()) / own))
    terms = np.column_stack([np.ones_like(R), R, R**2])

    def with_dose(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        covariance = np.cov(values, rowvar=False, aweights=weights, ddof=0)
        with np.errstate(invalid="ignore"):  # all the weight may be on one unit
            return covariance[0, 1:] / np.sqrt(covariance[0, 0] * np.diag(covariance)[1:])

    columns = {
        "before": with_dose(values),
        "after": with_dose(values - terms @ np.linalg.lstsq(terms, values)[0]),
        "weighted": with_dose(values, weights),
        "kind": [kind for kind, table in tables.items() for _ in table],
        "label": [data.label(name) for name in names],
    }
    effective = float(1 / np.sum(weights**2))
    note = f"The weights leave the information of {effective:.0f} of the {len(T)}."
    return Table(columns, pd.Index(names, name="variable")).noted(note, effective_units=effective)


def overlap(problem: Problem) -> Table:
    data, (propensity, order) = problem.data, _in_label_order(problem)
    T, expected, reach = propensity.T, propensity.expected, PLAUSIBLE_SDS * propensity.sd
    below, within = np.searchsorted(np.sort(expected), [T - reach, T + reach])
    score, share = propensity.score(T), (within - below) / len(T)
    if chances := _chances(propensity):
        chance, score = chances
        expected = T.min() + np.ptp(T) * chance
        share = np.where(T.min() < T, np.mean(chance >= LEAST_CHANCE), np.mean(1 - chance >= LEAST_CHANCE))
    units = data.units[order].rename("unit")
    columns = {
        "dose": data.dose_from_model(T),
        "expected_dose": data.dose_from_model(expected),
        "gps": score,
        "overlap": share,
        "name": data.info["name"].reindex(units).to_numpy(),
    }
    explained = float(expected.var() / T.var())
    note = f"What came before the treatment explains {explained:.0%} of the variance of the dose."
    return Table(columns, units).sort_values("dose", kind="stable").noted(note, explained=explained)
