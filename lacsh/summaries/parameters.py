"""Tables of the model's parameters and of their convergence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lacsh.errors import InputError, unknown
from lacsh.model.parameters import Parameter
from lacsh.options import whole_number
from lacsh.summaries import convergence
from lacsh.summaries.sample import DERIVED, Sample
from lacsh.summaries.table import Table, estimates, interval, with_interval


def variables_with(sample: Sample, chosen: Callable[[Parameter], bool]) -> list[str]:
    """The names of the chosen parameters, each after what is identified of it."""
    identified = {stored: name for name, stored in DERIVED.items()}
    names = []
    for parameter in filter(chosen, sample.problem.layout.parameters.values()):
        names += (
            [identified[parameter.name], parameter.name] if parameter.name in identified else [parameter.name]
        )
    return names


def diagnosed(sample: Sample) -> list[str]:
    # The slopes in index units move as beta and the scores do, which are both diagnosed.
    # A compact index's scores are drawn afresh from its parameters, and among thousands some fail by chance.
    names = ["loading", *variables_with(sample, lambda parameter: parameter.diagnosed)]
    names = names if sample.compact else ["score", *names]
    return [name for name in dict.fromkeys(names) if name != "beta_over_s"]


def variable_of(sample: Sample) -> dict[str, str]:
    """The variable of each diagnosed quantity."""
    return {quantity: name for name in diagnosed(sample) for quantity in sample.quantities(name)}


def _index(sample: Sample, variables: Sequence[str]) -> pd.Index:
    return pd.Index([name for variable in variables for name in sample.quantities(variable)], name="quantity")


def _convergence(sample: Sample, block: np.ndarray, jobs: int | None) -> np.ndarray:
    return convergence.diagnose(block.reshape(sample.draws.chains, -1, block.shape[1]), jobs=jobs)


def diagnostics(sample: Sample, jobs: int | None) -> Table:
    variables = diagnosed(sample)
    rows = [_convergence(sample, block, jobs) for name in variables for block in sample.blocks(name)]
    table = Table(np.concatenate(rows), _index(sample, variables), list(convergence.STATISTICS))
    anchor = sample.problem.anchor
    if anchor is not None and anchor.kind == "hard":  # the one quantity that is meant to be constant
        table = Table(table.drop(f"H[{anchor.unit}]"))
    return table.noted(*sample.subset_notes)


def summary(sample: Sample, variables: str | Iterable[str] | None, level: float, jobs: int | None) -> Table:
    if variables is None:
        variables = variables_with(sample, lambda parameter: parameter.summarised)
    variables = [variables] if isinstance(variables, str) else list(variables)
    if not variables:
        raise InputError("Name at least one variable to summarise.")
    rows = []
    for name in variables:
        if DERIVED.get(name, name) not in sample.draws:
            raise unknown("variable", name, [*DERIVED, *sample.draws])
        for block in sample.blocks(name):
            median, low, high = interval(block, level)
            moments = [block.mean(axis=0), block.std(axis=0), low, median, high, (block > 0).mean(axis=0)]
            rows.append(np.column_stack([*moments, _convergence(sample, block, jobs)]))
    columns = ["mean", "sd", "low", "median", "high", "p_positive", *convergence.STATISTICS]
    return Table(np.concatenate(rows), _index(sample, variables), columns).noted(*sample.subset_notes)


def _by_metric(sample: Sample, name: str, values: np.ndarray, level: float, **more: np.ndarray) -> Table:
    data = sample.data
    metrics = data.metrics.columns.rename("metric")
    columns = estimates(name, values, level) | {"p_positive": (values > 0).mean(axis=0)} | more
    about: dict[str, Any] = {
        "label": list(map(data.label, metrics)),
        "reversed": sample.problem.measurement.signs < 0,
    }
    if data.pillars and not sample.problem.joint:
        home = {metric: name for name, members in data.pillars.items() for metric in members}
        about["pillar"] = [home[metric] for metric in metrics]
    return Table(columns | about, metrics).noted(*sample.subset_notes)


def loadings(sample: Sample, level: float) -> Table:
    return _by_metric(sample, "loading", sample.identified("loading"), level)


def weights(sample: Sample, level: float) -> Table:
    share = sample.problem.measurement.shares(sample.__getitem__).mean(axis=0)
    return _by_metric(sample, "weight", sample["w"] / sample.scale, level, share=share)


def loading_probabilities(sample: Sample) -> Table:
    metrics = sample.data.metrics.columns.rename("metric")
    return Table(exceedance(sample["a"]), metrics, metrics.rename("other")).noted(*sample.subset_notes)


def exceedance(values: np.ndarray) -> np.ndarray:
    """[i, j] is the share of draws in which column i exceeds column j."""
    rows = np.array(values.T, order="C")
    counts = np.zeros((len(rows), len(rows)))
    for i, row in enumerate(rows):
        counts[i, :i] = np.bitwise_count(np.packbits(row > rows[:i], axis=1)).sum(axis=1)
        counts[:i, i] = len(row) - counts[i, :i]
    return counts / len(values)


def residual_covariances(sample: Sample, top: int | None, level: float) -> Table:
    metrics = sample.data.metrics.columns
    row, column = np.tril_indices(len(metrics))
    sample = sample.fewer(4_000_000 // len(row))
    pair = row != column
    packed = sample["Sigma_Y"] if sample.problem.joint else _error_products(sample)[:, row, column]
    sd, covariance, row, column = np.sqrt(packed[:, ~pair]), packed[:, pair], row[pair], column[pair]
    correlation = covariance / (sd[:, row] * sd[:, column])
    largest = np.argsort(-np.abs(correlation.mean(axis=0)), kind="stable")
    largest = largest if top is None else largest[: whole_number("top", top, 1)]
    columns: dict[str, np.ndarray] = {}
    for name, values in (("covariance", covariance), ("correlation", correlation)):
        columns |= with_interval(name, interval(values[:, largest], level))
    pairs = [metrics[column[largest]], metrics[row[largest]]]
    index = pd.MultiIndex.from_arrays(pairs, names=["metric", "other"])
    return Table(columns, index).noted(*sample.subset_notes)


def _error_products(sample: Sample) -> np.ndarray:
    """Of the errors that each draw leaves, since the default model's Sigma_Y is zero outside its pillars."""
    metrics = sample.problem.measurement.metrics.to_numpy()
    seen = (~np.isnan(metrics)).astype(float)
    products = []
    for a, H in zip(sample["a"], sample["H"], strict=True):
        errors = np.nan_to_num(metrics - np.outer(H, a))
        products.append(errors.T @ errors)
    return np.array(products) / np.maximum(seen.T @ seen, 1)


def missing_values(sample: Sample, level: float) -> Table:
    part = sample.problem.measurement
    sample = sample.for_scores(0) if part.compact else sample
    table = part.all_metrics.iloc[np.argsort(part.unit_columns)]  # as the cells are stored
    units, metrics = np.nonzero(table.isna().to_numpy())
    stored = [name for name in ("missing", "missing_outside") if name in sample.draws]
    points = np.hstack(
        [np.empty((3, 0)), *(interval(x, level) for name in stored for x in sample.blocks(name))]
    )
    half_width = np.hypot(points[1:] - points[0], ndtri((1 + level) / 2) * part.unstored_sd[metrics])
    points[1:] = points[0] + half_width * [[-1], [1]]
    for j in np.unique(metrics):
        points[:, metrics == j] = part.to_user(j, points[:, metrics == j])
    low, high = np.sort(points[1:], axis=0)  # a reversed metric swaps them
    index = pd.MultiIndex.from_arrays([table.index[units], table.columns[metrics]], names=["unit", "metric"])
    return Table({"value": points[0], "low": low, "high": high}, index).noted(*sample.subset_notes)
