"""Every unit's score in every year, and its changes, under one formula: the index's or a pillar's."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data.roster import FEWEST_UNITS, too_few_metrics
from lacsh.summaries.formula import Formula
from lacsh.years.noise import Noise
from lacsh.years.panel import Panel
from lacsh.years.series import Combined, combine, random_walk, shared_trends

DRAWS = 1000
LEAST_OBSERVED = 0.5  # of the weight, for a unit to be scored in a year
LEAST_SHARE = 1e-6  # so that a weightless metric's series is finite


class Paths:
    """Arrays are by unit, then by metric, then by year. A year is given by its place in `years`.

    A unit's path starts from its score in its `anchor` year: the outcome year if it is among `ranked`.
    Otherwise it is the next in which a fit would rank it, which no later edition moves, or else the last.
    """

    def __init__(self, panel: Panel, formula: Formula, ranked: pd.Index) -> None:
        self.formula, self.years, self.outcome = formula, panel.years, panel.outcome
        self.sample = formula.sample.fewer(DRAWS)
        self._drawn = np.linspace(0, formula.sample.size - 1, self.sample.size).astype(int)
        used = formula.shares > 0
        self.metrics, shares = panel.metrics[used], np.maximum(formula.shares[used], LEAST_SHARE)
        self._shares = shares = shares / shares.sum()
        series = panel.z[:, used] * (formula.slopes[used] / shares)[:, None]
        series[:, (~np.isnan(series)).sum(axis=0) < FEWEST_UNITS] = np.nan
        observed = formula.observed(np.isnan(panel.z).swapaxes(1, 2))

        scored, is_ranked = observed >= LEAST_OBSERVED, panel.units.isin(ranked)
        starts = scored & ~too_few_metrics(np.isnan(panel.z))
        scored[~is_ranked] = starts[~is_ranked]  # or what the fit left out would come and go with the year
        scored[:, self.outcome] = starts[:, self.outcome] = is_ranked
        kept = starts.any(axis=1)
        preferred = np.r_[self.outcome : len(self.years), np.arange(self.outcome)[::-1]]
        self.anchor = preferred[starts[kept][:, preferred].argmax(axis=1)]
        self.units, self.names, self.observed = panel.units[kept], panel.names[kept], observed[kept]
        self.at_anchor = panel.given(np.flatnonzero(kept), self.anchor)
        self.level, series = formula.point(self.at_anchor), series[kept]

        trends = shared_trends(series, self.level)
        series = series - trends[0] - self.level[:, None, None] * trends[1]
        member = formula.groups[used, None] == np.unique(formula.groups[used])
        self.noise = Noise(series, shares, member, self.years, self.sample.generator("bootstraps"))
        self._own = combine(series, shares, self.noise.variogram, self.anchor)
        self._world = self._combine_trends(trends)
        self.scored = scored[kept] & self._own.linked & self._world.linked[0]
        # Each group's pull on the world's path, which is the measure of that path's error.
        pulls = self._combine_trends(trends - self._world.path[:, None]).terms
        self._pulls = member.T @ pulls / np.sqrt(np.maximum(1 - self.noise.shares, 1e-9))[:, None]
        self._slope_draws = formula.slope_ratios[self._drawn][:, used]

    def _combine_trends(self, trends: np.ndarray) -> Combined:
        return combine(trends, self._shares, random_walk(self.years), np.full(2, self.outcome))

    @cached_property
    def _denoised(self) -> Combined:
        return self.noise.removed(self._own, self.anchor)

    def terms(self, start: int | np.ndarray, end: int, denoise: bool = False) -> np.ndarray:
        """What each metric adds to each unit's change, as (unit, metric)."""
        own = (self._denoised if denoise else self._own).terms
        shift, tilt = self._between(self._world.terms, start, end)
        return own[:, :, end] - own[np.arange(len(own)), :, start] + shift + tilt

    def _between(self, trends: np.ndarray, start: int | np.ndarray, end: int) -> np.ndarray:
        """Changes in (m, b) as each unit feels them, as (2, unit, series)."""
        moved = trends[:, :, end, None] - trends[:, :, np.broadcast_to(start, len(self.level))]
        return moved.mT * np.stack([np.ones_like(self.level), self.level])[..., None]

    @cached_property
    def _world_errors(self) -> np.ndarray:
        """Student-t draws for the pulls on m and on b, as (draw, 2 * group). Few groups say little."""
        rng, shares = self.sample.generator("the world's path"), self.noise.shares
        freedom = max(1 / (shares @ shares) - 1, 1.5)
        normal = rng.standard_normal((self.sample.size, 2, len(shares))) * (len(shares) > 1)
        student = normal / np.sqrt(rng.chisquare(freedom, (self.sample.size, 2, 1)) / freedom)
        return student.reshape(len(student), -1)

    @cached_property
    def _normal(self) -> list[np.ndarray]:
        """Noise for the anchors' scores and for the paths, each (draw, unit)."""
        return [self.sample.normals(purpose, len(self.units)) for purpose in ("levels", "paths")]

    @cached_property
    def _level_draws(self) -> np.ndarray:
        return self.formula.draws(self.at_anchor, self._normal[0], self._drawn)

    def _moves(self, start: int | np.ndarray, end: int, terms: np.ndarray) -> np.ndarray:
        """Draws of the changes under the doubt about the weights and the world's path, as (draw, unit)."""
        loads = np.hstack([terms, *self._between(self._pulls, start, end)])
        kind = self._normal[0].dtype  # single precision, for many units
        return np.hstack([self._slope_draws, self._world_errors]).astype(kind) @ loads.T.astype(kind)

    def point(self, year: int) -> np.ndarray:
        return self.level + self.terms(self.anchor, year).sum(axis=1)

    def score_draws(self, year: int) -> np.ndarray:
        """A score's error lasts, so the anchor's serves for every year. Only gaps add to it."""
        at_anchor = np.maximum(self.observed[np.arange(len(self.units)), self.anchor], LEAST_SHARE)
        extra = self._own.variance(self.anchor, year) - self.noise.variogram[self.anchor, year] / at_anchor
        draws = self._moves(self.anchor, year, self.terms(self.anchor, year))
        draws += self._level_draws
        draws += np.sqrt(self.noise.scale * np.maximum(extra, 0)) * self._normal[1]
        return draws

    def change_draws(self, start: int, end: int, denoise: bool) -> np.ndarray:
        """Of the true change. A score is shrunk toward the mean, but nothing says that a change is small."""
        variance = self.noise.scale * (self._denoised if denoise else self._own).variance(start, end)
        draws = self._moves(start, end, self.terms(start, end, denoise))
        draws += np.sqrt(variance) * self.noise.doubt(start, end, len(draws)) * self._normal[1]
        draws /= self.formula.shrinkage[self._drawn]
        return draws

    def world(self) -> tuple[np.ndarray, np.ndarray]:
        """The path of a unit with the outcome year's mean score, and its draws as (draw, year)."""
        mean = self.level[self.anchor == self.outcome].mean()
        terms, pulls = self._world.terms[0] + mean * self._world.terms[1], self._pulls[0]
        draws = self._slope_draws @ terms + self._world_errors[:, : len(pulls)] @ pulls
        return mean + terms.sum(axis=0), mean + draws
