"""Single units given the rest: why each scores as it does, and the scores of units outside the fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from lacsh._kernels.evidence import Metrics
from lacsh.data import NewUnits
from lacsh.model.design import Design
from lacsh.sampling.workers import one_blas_thread
from lacsh.summaries.kriging import Prior, priors
from lacsh.summaries.sample import Sample
from lacsh.summaries.surface import population
from lacsh.summaries.table import Table


class Evidence:
    """What each unit's observed metrics say about its H, as (draw, unit). See src/evidence.pyx."""

    def __init__(self, sample: Sample, metrics: pd.DataFrame, base: bool = False) -> None:
        self.sample, self._kernel = sample, Metrics(metrics.to_numpy())
        planes = np.empty((2 + base, sample.size, len(metrics)))
        with one_blas_thread():
            for draws, (a, Sigma) in sample.batches("a", "Sigma_Y"):
                planes[:, draws] = self._kernel.evidence(a, Sigma, base)
        self.information, self.precision, self.base = planes[0], planes[1], planes[2] if base else 0.0

    def terms(self, variance: np.ndarray) -> np.ndarray:
        """Each metric's part of each unit's mean score, given the conditional variances of H."""
        sample, parts = self.sample, []
        weights = variance / sample.scale / sample.size
        with one_blas_thread():
            for draws, (a, Sigma) in sample.batches("a", "Sigma_Y"):
                parts.append(self._kernel.terms(a, Sigma, sample.centre[draws, 0], weights[draws]))
        return np.sum(parts, axis=0)


class Conditionals(NamedTuple):
    """The planes of src/population.pyx, each (draw, unit)."""

    mu: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    density: np.ndarray
    draw: np.ndarray


def conditionals(
    sample: Sample, metrics: Evidence, found: Iterable[Prior], new: NewUnits | None = None
) -> Conditionals:
    """Each of the `new` units, or else of the fitted ones, given its prior and its metrics."""
    problem, out = sample.problem, np.empty((len(Conditionals._fields), *metrics.information.shape))
    design = problem.design if new is None else Design.of(new, problem.model)
    stream = None if new is None else sample.generator("new units").bit_generator
    fitted = population(sample)
    with one_blas_thread():
        for prior in found:
            fitted.condition(design, *prior, metrics.information, metrics.precision, out, stream)
    return Conditionals(*out)


def left_out(sample: Sample, metrics: Evidence) -> Conditionals:
    """Each fitted unit given the others."""
    return conditionals(sample, metrics, priors(sample))


def joined(sample: Sample, new: NewUnits, metrics: Evidence) -> Conditionals:
    """Each new unit given the fitted ones."""
    return conditionals(sample, metrics, priors(sample, new), new)


def new_scores(sample: Sample, new: NewUnits) -> np.ndarray:
    """Draws of the score as (draw, unit), for units on the model's scale."""
    return (joined(sample, new, Evidence(sample, new.metrics)).draw - sample.centre) / sample.scale


def jacobian(sample: Sample) -> np.ndarray:
    """What puts the fitted units' log densities on the scale of `data.metrics`, whichever the model."""
    part = sample.problem.measurement
    return part.log_jacobian(part.given.loc[sample.data.units])


def outside_units(sample: Sample) -> NewUnits:
    """`data.outside`, on the model's scale."""
    return sample.problem.measurement.on_scale(sample.data.outside)


def placed_units(sample: Sample) -> pd.Index:
    """The fitted units, then those outside the fit."""
    data = sample.data
    return (data.units.append(data.outside.units) if len(data.outside) else data.units).rename("unit")


def breakdown(sample: Sample) -> Table:
    """With the policy's and the neighbours' parts, for the fitted units and then those outside the fit."""
    data = sample.data
    metrics = Evidence(sample, sample.problem.measurement.metrics)
    parts = [(metrics, left_out(sample, metrics))]
    average = parts[0][1].mu.mean(axis=1, keepdims=True)
    if len(data.outside):
        outside = outside_units(sample)
        metrics = Evidence(sample, outside.metrics)
        parts.append((metrics, joined(sample, outside, metrics)))
    rows = []
    for metrics, H in parts:
        terms = metrics.terms(H.variance)
        policy = ((1 - metrics.precision * H.variance) * (H.mu - average) / sample.scale).mean(axis=0)
        score = ((H.mean - sample.centre) / sample.scale).mean(axis=0)
        rows.append(np.column_stack([terms, policy, score - terms.sum(axis=1) - policy]))
    parts_of_prior = [
        f"{name} (model)" if name in data.metrics else name for name in ("policy", "neighbours")
    ]
    table = Table(np.vstack(rows), placed_units(sample), [*data.metrics.columns, *parts_of_prior])
    return table.noted(*sample.subset_notes)
