"""Scores that borrow from the dose and the neighbours: the joint model's, and the default's smoothed."""

from __future__ import annotations

import numpy as np

from lacsh.data import NewUnits
from lacsh.summaries import groups
from lacsh.summaries.ranking import Scores, predictions
from lacsh.summaries.sample import Sample
from lacsh.summaries.surface import smoothed_health
from lacsh.summaries.table import Table
from lacsh.summaries.units import new_scores, outside_units, placed_units


def _of_fitted(sample: Sample) -> np.ndarray:
    if sample.problem.joint:
        return sample.identified("score")
    return (smoothed_health(sample) - sample.centre) / sample.scale


def scores(sample: Sample) -> Scores:
    """Of the fitted units, then those outside the fit, then any with no place, which keep their own."""
    data, units, blocks = sample.data, placed_units(sample), [_of_fitted(sample)]
    if len(data.outside):
        blocks.append(new_scores(sample, outside_units(sample)))
    if len(data.unplaced) and not sample.problem.joint:
        blocks.append(sample.identified("score")[:, data.indexed.get_indexer(data.unplaced)])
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
