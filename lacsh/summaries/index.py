"""The default model's scores, from each unit's own metrics: of the index, of a pillar, and of new units."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from lacsh._kernels.scores import Scorer
from lacsh.data import NewUnits
from lacsh.errors import InputError, refuse_unknown
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.summaries.formula import Formula
from lacsh.summaries.ranking import Scores, predictions
from lacsh.summaries.sample import COSTLY_DRAWS, Sample
from lacsh.summaries.table import Table


class OwnScores:
    """`ranked` holds the draws that a ranking uses."""

    def __init__(self, ranked: Sample, part: IndexMeasurement) -> None:
        self.ranked, self.sample, self.part = ranked, ranked.fewer(COSTLY_DRAWS), part
        sample, first = self.sample, part.first_metric
        self._l, self._s2 = sample.columns("l", first), sample.columns("sigma2_Y", first)
        self._fixed = part.fixed_weights is not None

    def _scorer(self, weights: np.ndarray | None) -> Scorer:
        A, v = self.sample["A"], self.part.pillar_variances(self.sample.__getitem__)
        return Scorer(self.part.pillar, self._l, self._s2, A, v, weights)

    @cached_property
    def _draws(self) -> np.ndarray:
        if not self.part.compact:
            return self.ranked.identified("score")
        return self.formula.draws(self.part.given, self.sample.normals("scores", len(self.part.units)))

    @cached_property
    def formula(self) -> Formula:
        part, sample = self.part, self.sample
        weights = (sample["w"] * sample["l"]) @ part.membership if self._fixed else None
        shrinkage = 1 / (1 + sample["tau2"])
        # The scorer shrinks the learnt index unit by unit. A fixed one is shrunk here, all alike.
        alike = shrinkage if self._fixed else np.ones_like(shrinkage)
        formula = Formula(
            sample,
            part,
            self._scorer(weights),
            gain=alike / sample.scale,
            spread=np.sqrt(alike) / sample.scale,
            shrinkage=shrinkage,
            shares=self.shares,
            groups=part.pillar[part.ruler.column],
        )
        if part.heap_variances.any():
            drawn = self.sample.costly().identified("score") if part.compact else self._draws
            formula.match(drawn.mean(axis=0), alike=self._fixed)
            if part.compact:  # whose intervals come from the formula too
                formula.match_spread(drawn)
        return formula

    @cached_property
    def shares(self) -> np.ndarray:
        return self.part.shares(self.ranked.__getitem__).mean(axis=0)

    @cached_property
    def index(self) -> Scores:
        return self._scores(self.ranked, self.formula, self.part.given, self._draws)

    @staticmethod
    def _scores(sample: Sample, formula: Formula, given: pd.DataFrame, draws: np.ndarray) -> Scores:
        about = {"outside": np.zeros(len(given), bool), "observed": formula.observed(given.isna().to_numpy())}
        return Scores(sample, given.index, draws, about, formula.point(given))

    def pillar_formula(self, name: str) -> Formula:
        """From the pillar's own metrics alone. F_g's posterior would borrow from the other pillars."""
        part, sample = self.part, self.sample
        if not part.data.pillars:
            raise InputError("These data have no pillars. Declare them with Data(pillars=...), or `pillar`.")
        refuse_unknown("pillar", [name], part.data.pillars)
        if not part.has_pillars:
            return self.formula
        g, ones = part.pillar_names.index(name), np.ones((sample.size, 1))
        ratio = self._l / self._s2 * (part.pillar == g)
        weights = np.zeros((sample.size, len(part.pillar_names)))
        weights[:, g] = (ratio * self._l).sum(axis=1) / np.sqrt(
            (ratio @ part.ruler.covariance * ratio).sum(axis=1)
        )
        within = (sample["l"] ** 2 / sample["sigma2_Y"]).mean(axis=0) * part.membership[:, g] / part.repeats
        return Formula(
            sample,
            part,
            self._scorer(weights),
            gain=ones,
            spread=ones * (np.count_nonzero(part.pillar == g) > 1),  # a lone metric is its own score
            shrinkage=ones,
            shares=within / within.sum(),
            groups=part.ruler.column,
        )

    def points(self, pillar: str | None) -> pd.Series:
        """The scores without their draws, of the index or of a pillar."""
        formula, given = self.formula, self.part.given
        if pillar is not None:
            formula = self.pillar_formula(pillar)
            given = given.dropna(how="all", subset=self.part.data.pillars[pillar])
        return pd.Series(formula.point(given), given.index)

    def pillar(self, name: str) -> Scores:
        if (formula := self.pillar_formula(name)) is self.formula:
            return self.index
        points = self.points(name)
        given, draws = self.part.given.loc[points.index], points.to_numpy()[None]
        if formula.spread.any():
            purpose = f"pillar {self.part.pillar_names.index(name)}"
            draws = formula.draws(given, self.sample.normals(purpose, len(given)))
        return self._scores(self.sample, formula, given, draws)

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
        # One noise serves all the units, so that equal metrics get equal intervals too.
        draws = self.formula.draws(given, sample.normals("new units", 1).astype(float))
        rivals = Scores(
            sample, self.part.units, self._draws if sample.compact else sample.identified("score"), {}
        )
        table = predictions(rivals, new, draws, level, self.formula.point(given))
        return table.assign(observed=self.formula.observed(given.isna().to_numpy()))

    def pillars(self) -> Table:
        part = self.part
        members = [part.members(g).tolist() for g in range(len(part.pillar_names))]
        columns = {"share": self.shares @ part.membership, "metrics": members}
        return Table(columns, pd.Index(part.pillar_names, name="pillar"))
