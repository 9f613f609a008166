"""Where the model and the data disagree: by metric, and on the map."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lacsh.errors import InputError
from lacsh.model.field import SpatialField
from lacsh.model.places import Places, by_members
from lacsh.options import whole_number
from lacsh.summaries.sample import Sample, once_per_sample
from lacsh.summaries.surface import regression
from lacsh.summaries.table import Table, estimates, interval, shares

STATISTICS = ("sd", "skewness", "minimum", "maximum", "curvature")
REPLICATES = 500
PERMUTATIONS, FEWEST_PERMUTATIONS = 999, 99
MOST_PAIRS = 10_000_000  # units times their neighbours, or times the permutations
MOST_TIES = 30  # for a unit's last neighbour
MISFIT = 0.01  # in either tail


@once_per_sample
def _error_sds(sample: Sample) -> np.ndarray:
    j = np.arange(sample.parameter("a").size)
    return np.sqrt(sample.columns("Sigma_Y", j * (j + 3) // 2))  # the diagonal of a lower triangle


def replicates(sample: Sample, j: int, expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Metric j as it would be recorded, with fresh noise about each draw's `expected` values, a_j H."""
    noise = _error_sds(sample)[:, j, None] * rng.standard_normal(expected.shape)
    return sample.problem.measurement.as_observed(j, expected + noise)


def predictive_checks(sample: Sample, level: float) -> Table:
    """Each metric's observed cells against its replicates."""
    sample, metrics = sample.fewer(REPLICATES), sample.problem.measurement.metrics
    rng, a, H = sample.generator("predictive checks"), sample["a"], sample["H"]
    rows = []
    for j, column in enumerate(metrics.to_numpy().T):
        known = H[:, ~np.isnan(column)]
        expected, bend = a[:, j, None] * known, _bend(known)
        replicate = replicates(sample, j, expected, rng)
        seen, made = (_statistics(y, expected, bend) for y in (column[None, ~np.isnan(column)], replicate))
        above = (np.sign(made - seen).mean(axis=0) + 1) / 2  # a tie, as at a ceiling, counts half
        rows.append(np.column_stack([seen.mean(axis=0), *interval(made, level)[1:], above]))
    index = pd.MultiIndex.from_product([metrics.columns, STATISTICS], names=["metric", "statistic"])
    table = Table(np.vstack(rows), index, ["observed", "low", "high", "p_value"])
    table["misfit"] = ~table["p_value"].between(MISFIT, 1 - MISFIT)
    return table.noted(*sample.subset_notes)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=1, keepdims=True)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("dn,dn->d", left, right)


def _bend(H: np.ndarray) -> np.ndarray:
    """The part of H squared that no line in H explains, at length one."""
    H = _centred(H)
    squares = _centred(H * H)
    squares -= H * (_dots(squares, H) / _dots(H, H))[:, None]
    return squares / np.sqrt(_dots(squares, squares))[:, None]


def _statistics(y: np.ndarray, expected: np.ndarray, bend: np.ndarray) -> np.ndarray:
    centred, residual = _centred(y), _centred(y - expected)
    sd = np.maximum(np.sqrt(_dots(centred, centred) / y.shape[1]), 1e-12)  # a heap may take a whole replicate
    skewness = _dots(centred * centred, centred) / y.shape[1] / sd**3
    curvature = _dots(residual, bend) / np.sqrt(_dots(residual, residual))
    return np.column_stack(np.broadcast_arrays(sd, skewness, y.min(axis=1), y.max(axis=1), curvature))


def _residuals(sample: Sample) -> np.ndarray:
    return _centred(sample.composite() - regression(sample)) / sample.scale


def residuals(sample: Sample, level: float) -> Table:
    units = sample.data.units.rename("unit")
    names = sample.data.info["name"].reindex(units).to_numpy()
    draws = _residuals(sample)
    columns = estimates("residual", draws, level)
    if sample.compact:  # whose draws are too few for their tails
        middle, sd = draws.mean(axis=0), draws.std(axis=0)
        columns = {name: middle + z * sd for name, z in zip(columns, ndtri(shares(level)), strict=True)}
    table = Table(columns | {"name": names}, units)
    return table.noted(*sample.subset_notes)


def morans_i(sample: Sample, neighbours: int, level: float) -> Table:
    """Each unit weighs its nearest neighbours equally, with all that tie for the last place."""
    units = len(sample.data.units)
    count = min(whole_number("neighbours", neighbours, 1), units - 2)
    whole_number("neighbours times units", count * units, 1, MOST_PAIRS)
    places = Places.of(sample.data)
    near = places.neighbours(min(count + MOST_TIES, units - 1))
    far = places.between(np.arange(units)[:, None], near)
    chosen = far <= far[:, count - 1, None] * (1 + 1e-9)
    weights = by_members(chosen / chosen.sum(axis=1, keepdims=True), near, units)
    weights.eliminate_zeros()

    def statistic(rows: np.ndarray) -> np.ndarray:
        return _dots(rows, (weights @ rows.T).T) / _dots(rows, rows)

    draws = _residuals(sample)
    typical = draws.mean(axis=0, keepdims=True)
    rng, shuffles = sample.generator("Moran"), np.clip(MOST_PAIRS // units, FEWEST_PERMUTATIONS, PERMUTATIONS)
    shuffled = rng.permuted(np.repeat(np.sort(typical), shuffles, axis=0), axis=1)
    p_value = (1 + np.count_nonzero(statistic(shuffled) >= statistic(typical))) / (1 + shuffles)
    columns = estimates("morans_i", statistic(draws)[:, None], level)
    table = Table(columns | {"expected": -1 / (units - 1), "p_value": p_value})
    if sample.problem.field.spatial:
        table.noted("These are the residuals before the spatial term, whose job is to model their likeness.")
    return table.noted(*sample.subset_notes)


def spatial_correlation(sample: Sample, distances: Any, level: float) -> Table:
    field = sample.problem.field
    if not isinstance(field, SpatialField):
        raise InputError("This fit has no spatial correlation.")
    if distances is None:
        distances = np.linspace(0, 1000 * field.extent[1], 101)
    km = np.ravel(distances)
    if km.dtype.kind not in "fiu" or not (np.isfinite(km) & (km >= 0)).all():
        raise InputError("distances must be numbers of km, zero or more.")
    # Correlation rises with phi at every distance, so its quantiles are those of phi.
    middle, low, high = (field.correlations(km / 1000, phi) for phi in interval(sample["phi"], level)[:, 0])
    return Table({"distance_km": km.astype(float), "correlation": middle, "low": low, "high": high})
