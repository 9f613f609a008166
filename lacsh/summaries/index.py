"""The default model's scores, from each unit's own metrics: of the index, of a pillar, and of new units."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from lacsh._kernels.scores import Scorer
from lacsh.data import NewUnits
from lacsh.errors import InputError, unknown
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.summaries.ranking import Scores, predictions
from lacsh.summaries.sample import COSTLY_DRAWS, Sample
from lacsh.summaries.table import Table

STRETCH_RIDGE = 0.02  # of each term's sum of squares, since the terms are collinear
LEAST_STRETCH = 0.1  # so that every metric still counts, and the right way


class Formula:
    """A score that is linear in a unit's metrics, averaged over the draws.

    So it has no noise of its own: equal metrics tie exactly, and a better metric never lowers a score.
    """

    def __init__(self, part: IndexMeasurement, scorer: Scorer, gain: np.ndarray) -> None:
        self.part, self.scorer, self.gain = part, scorer, gain
        self.stretch = np.ones(len(part.repeats))  # of each metric's term

    def terms(self, given: pd.DataFrame) -> pd.DataFrame:
        """What each metric adds, for metrics in the user's units."""
        ruler = self.part.ruler
        z = ruler.measure(given)
        patterns, pattern = np.unique(z.isna().to_numpy(), axis=0, return_inverse=True)
        counts = ~patterns @ (ruler.column[:, None] == np.arange(len(self.part.pillar))).astype(float)
        slopes = self.scorer.mean_slopes(np.where(counts > 0, 0, np.nan), self.gain) / np.maximum(counts, 1)
        return z.fillna(0) * (slopes[pattern][:, ruler.column] * self.stretch)

    def point(self, given: pd.DataFrame) -> np.ndarray:
        # Summed a column at a time, so that every unit's terms are added in the same order.
        return sum(self.terms(given).to_numpy().T, np.zeros(len(given)))

    def match(self, target: np.ndarray, alike: bool) -> None:
        """Stretch the terms, all `alike` or each by itself, to bring the units' scores near `target`.

        A heap that stands for its mean says less than its latent values would, and spreads less. Its metric
        is then worth a different slope than the model gives it.
        """
        terms = self.terms(self.part.given).to_numpy()
        point = terms.sum(axis=1)
        self.stretch *= point @ target / (point @ point)
        if not alike:
            gram = terms.T @ terms
            ridge = np.diag(STRETCH_RIDGE * np.diag(gram) + 1e-12)
            self.stretch += np.linalg.solve(gram + ridge, (target - terms @ self.stretch) @ terms)
        self.stretch = np.maximum(self.stretch, LEAST_STRETCH)

    def moments(self, given: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the sum before its gain, each (draw, unit)."""
        mean, variance = self.scorer.moments(*map(np.ascontiguousarray, self.part.ruler.columns(given)))
        return mean, variance


class OwnScores:
    """`ranked` holds the draws that a ranking uses."""

    def __init__(self, ranked: Sample, part: IndexMeasurement) -> None:
        self.ranked, self.sample, self.part = ranked, ranked.fewer(COSTLY_DRAWS), part
        sample, first = self.sample, part.first_metric
        self._l, self._s2 = sample.columns("l", first), sample.columns("sigma2_Y", first)
        self._fixed = part.fixed_weights is not None
        # The learnt index is shrunk unit by unit, and a fixed one all alike.
        self._shrinkage = 1 / (1 + sample["tau2"]) if self._fixed else np.ones((sample.size, 1))

    def _scorer(self, weights: np.ndarray | None) -> Scorer:
        A, v = self.sample["A"], self.part.pillar_variances(self.sample.__getitem__)
        return Scorer(self.part.pillar, self._l, self._s2, A, v, weights)

    @cached_property
    def _draws(self) -> np.ndarray:
        return self.ranked.identified("score")

    @cached_property
    def formula(self) -> Formula:
        part, sample = self.part, self.sample
        weights = (sample["w"] * sample["l"]) @ part.membership if self._fixed else None
        formula = Formula(part, self._scorer(weights), (self._shrinkage / sample.scale)[:, 0])
        if part.heap_variances.any():
            formula.match(self._draws.mean(axis=0), alike=self._fixed)
        return formula

    @cached_property
    def shares(self) -> np.ndarray:
        return self.part.shares(self.ranked.__getitem__).mean(axis=0)

    @cached_property
    def index(self) -> Scores:
        given = self.part.given
        about = {"outside": np.zeros(len(given), bool), "observed": self.observed(given, self.shares)}
        return Scores(self.ranked, self.part.units, self._draws, about, self.formula.point(given))

    def observed(self, given: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
        """The part of these shares that each unit has metrics for. A repeat stands in for its like."""
        lacking = np.isnan(self.part.ruler.columns(given)[0])
        return 1 - (lacking * np.bincount(self.part.ruler.column, shares)).sum(axis=1) / shares.sum()

    def pillar(self, name: str) -> Scores:
        """From the pillar's own metrics alone. F_g's posterior would borrow from the other pillars."""
        part = self.part
        if not part.data.pillars:
            raise InputError("These data have no pillars. Declare them with Data(pillars=...), or `pillar`.")
        if name not in part.data.pillars:
            raise unknown("pillar", name, part.data.pillars)
        if not part.has_pillars:
            return self.index
        g = part.pillar_names.index(name)
        ratio = self._l / self._s2 * (part.pillar == g)
        weights = np.zeros((self.sample.size, len(part.pillar_names)))
        weights[:, g] = (ratio * self._l).sum(axis=1) / np.sqrt(
            (ratio @ part.ruler.covariance * ratio).sum(axis=1)
        )
        formula = Formula(part, self._scorer(weights), np.ones(self.sample.size))

        given = part.given.dropna(how="all", subset=part.members(g))
        point = formula.point(given)
        values = point[None]  # a lone metric is its own score
        if np.count_nonzero(part.pillar == g) > 1:
            mean, variance = formula.moments(given)
            values = mean + np.sqrt(variance) * self.sample.generator(f"pillar {g}").standard_normal(
                mean.shape
            )
        within = (self.sample["l"] ** 2 / self.sample["sigma2_Y"]).mean(axis=0) * part.membership[:, g]
        about = {
            "outside": np.zeros(len(given), bool),
            "observed": self.observed(given, within / part.repeats),
        }
        return Scores(self.sample, given.index, values, about, point)

    def breakdown(self) -> Table:
        return Table(self.formula.terms(self.part.given).rename_axis("unit"))

    def by_pillar(self, breakdown: Table) -> Table:
        """A breakdown with its metrics' columns summed by pillar."""
        size = len(self.part.repeats)
        sums = (breakdown.iloc[:, :size] @ self.part.membership).set_axis(self.part.pillar_names, axis=1)
        return Table(pd.concat([sums, breakdown.iloc[:, size:]], axis=1))

    def matched(self, breakdown: Table, smoothed: Scores) -> Table:
        """A smoothed breakdown with the unplaced units too. Monte Carlo error goes to the neighbours."""
        unplaced = self.breakdown().loc[self.part.data.unplaced]
        table = Table(pd.concat([breakdown, unplaced]).fillna(0)) if len(unplaced) else breakdown
        table.iloc[:, -1] += pd.Series(smoothed.point, smoothed.units)[table.index] - table.sum(axis=1)
        return table

    def predict(self, new: NewUnits, level: float) -> Table:
        sample, given = self.sample, new.given["metrics"]
        point, (mean, variance) = self.formula.point(given), self.formula.moments(given)
        # One noise serves all the units, so that equal metrics get equal intervals too.
        noise = sample.generator("new units").standard_normal((sample.size, 1))
        mean *= self.formula.gain[:, None]
        draws = (
            point + (mean - mean.mean(axis=0)) + np.sqrt(self._shrinkage * variance) * noise / sample.scale
        )
        table = predictions(
            Scores(sample, self.part.units, sample.identified("score"), {}), new, draws, level, point
        )
        return table.assign(observed=self.observed(given, self.shares))

    def pillars(self) -> Table:
        part = self.part
        members = [part.members(g).tolist() for g in range(len(part.pillar_names))]
        columns = {"share": self.shares @ part.membership, "metrics": members}
        return Table(columns, pd.Index(part.pillar_names, name="pillar"))
