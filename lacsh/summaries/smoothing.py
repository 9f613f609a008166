"""Scores that borrow from the dose and the neighbours: the joint model's, and the default's smoothed."""

from __future__ import annotations

import numpy as np

from lacsh.data import NewUnits
from lacsh.model.field import SparseField
from lacsh.summaries import groups
from lacsh.summaries.ranking import Scores, predictions
from lacsh.summaries.sample import Sample
from lacsh.summaries.surface import smoothed_health
from lacsh.summaries.table import Table
from lacsh.summaries.units import Evidence, joined, left_out, new_scores, outside_units, placed_units


def _of_fitted(sample: Sample) -> np.ndarray:
    if sample.problem.joint:
        return sample.identified("score")
    return (smoothed_health(sample) - sample.centre) / sample.scale


def _from_moments(sample: Sample, ranked: Sample) -> np.ndarray:
    """For a compact index or a sparse field: normal draws with each unit's mean and variance."""
    parts = [left_out(sample, Evidence(sample, sample.problem.measurement.metrics))]
    if len(sample.data.outside):
        outside = outside_units(sample)
        parts.append(joined(sample, outside, Evidence(sample, outside.metrics)))
    means = (np.hstack([H.mean for H in parts]) - sample.centre) / sample.scale
    variance = (np.hstack([H.variance for H in parts]) / sample.scale**2).mean(axis=0) + means.var(axis=0)
    draws = ranked.normals("smoothed", len(variance))
    draws *= np.sqrt(variance)
    draws += means.mean(axis=0)
    return draws


def scores(sample: Sample, ranked: Sample | None = None) -> Scores:
    """Of the fitted units, then those outside the fit, then any with no place, which keep their own.

    They have as many draws as `ranked` if they are drawn from their moments, which need fewer.
    """
    data, units = sample.data, placed_units(sample)
    if sample.compact or isinstance(sample.problem.field, SparseField):
        sample, blocks = ranked or sample, [_from_moments(sample, ranked or sample)]
    else:
        blocks = [
            _of_fitted(sample),
            *([new_scores(sample, outside_units(sample))] if len(data.outside) else []),
        ]
    if len(data.unplaced) and not sample.problem.joint:
        blocks.append(sample.scores_of(data.indexed.get_indexer(data.unplaced)))
        units = units.append(data.unplaced)
    values = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
    return Scores(sample, units, values, {"outside": np.arange(len(units)) >= len(data.units)})


def predict(sample: Sample, new: NewUnits, level: float) -> Table:
    sample, new = sample.for_scores(len(new)), sample.problem.measurement.on_scale(new)
    if groups.can_draw_together(sample, new):
        sample = groups.affordable(sample, new)
        drawn = groups.new_scores_together(sample, new)
    else:
        drawn = new_scores(sample, new)
    rivals = (
        Scores(sample, sample.data.units, _of_fitted(sample), {}) if sample.problem.joint else scores(sample)
    )
    return predictions(rivals, new, drawn, level)
