"""Scores and changes of larger areas, as population-weighted means of their units'.

Errors that an area's units share do not average away. They show in how far the area's own mean metrics
disagree, so that is what its interval comes from.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads scipy.sparse on first use

from lacsh.data import Data
from lacsh.data.inputs import POPULATION
from lacsh.errors import InputError, listing, unknown
from lacsh.summaries.formula import Formula
from lacsh.summaries.index import OwnScores
from lacsh.summaries.ranking import Scores, around
from lacsh.summaries.table import Table, with_interval
from lacsh.years.tables import Years

POOLED_FREEDOM = 4  # the degrees of freedom that the other areas lend to each one's own disagreement


def by_unit(data: Data, given: str | pd.Series, what: str) -> pd.Series:
    """A column of the table of units, or a covariate, by its name; or the Series given."""
    if isinstance(given, str):
        tables = [table for table in (data.tracked, data.inputs["covariates"]) if table is not None]
        for table in tables:
            if given in table:
                return table[given]
        raise unknown(what, given, [name for table in tables for name in table])
    if not (isinstance(given, pd.Series) and given.index.is_unique):
        raise InputError(f"The {what} must be a column's name, or a Series with one value for each unit.")
    return given


def populations(data: Data, given: str | pd.Series | None) -> tuple[pd.Series, list[str]]:
    """With a note if there are none, so that the units weigh alike."""
    if given is None and POPULATION not in {*data.tracked, *data.covariates}:
        return pd.Series(1.0, data.tracked.index), [
            "These data have no population, so every unit counts alike."
        ]
    found = by_unit(data, POPULATION if given is None else given, "population")
    if found.dtype.kind not in "fiu" or (found < 0).any() or np.isinf(found).any():
        raise InputError("Populations must be numbers, and none negative.")
    return found.astype(float), []


@dataclass(frozen=True)
class Means:
    """`matrix` takes values by unit to means by area. `kept` marks the units that count."""

    areas: pd.Index
    matrix: Any
    kept: np.ndarray
    units: np.ndarray
    population: np.ndarray

    @classmethod
    def of(cls, area: pd.Series, weight: pd.Series, units: pd.Index) -> Means:
        area, weight = area.reindex(units), weight.reindex(units)
        kept = (area.notna() & (weight > 0)).to_numpy()
        if not kept.any():
            raise InputError(f"No unit has both an area and a population. The units are {listing(units, 3)}.")
        number, areas = area[kept].factorize()
        totals = np.bincount(number, weight[kept])
        cells = weight[kept] / totals[number], (number, np.flatnonzero(kept))
        matrix = scipy.sparse.csr_array(cells, (len(areas), len(units)))
        return cls(pd.Index(areas), matrix, kept, np.bincount(number), totals)

    def estimate(
        self, formula: Formula, terms: np.ndarray, errors: np.ndarray, freedom: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The means of the sums of `terms`, and draws of their true values.

        The squares of a unit's `errors` sum to an estimate of its noise, on so many degrees of `freedom`.
        """
        means, own = self.matrix @ terms, np.square(self.matrix @ errors).sum(axis=1)
        # What is left of a unit's noise if none is shared, and then the share that the areas show to be.
        noise, unshared = np.square(errors[self.kept]).sum(axis=1).mean(), self.matrix.power(2).sum(axis=1)
        shared = (own - noise * unshared).sum() / max((1 - unshared).sum(), 1e-12)
        pooled = noise * unshared + np.clip(shared, 0, noise) * (1 - unshared)
        total = freedom + min(POOLED_FREEDOM, freedom * (len(own) - 1))
        rng, shape = formula.sample.generator("areas"), (formula.sample.size, len(own))
        variance = (pooled * (total - freedom) + own * freedom) / rng.chisquare(total, shape)
        draws = rng.normal(formula.slope_ratios @ means.T, np.sqrt(np.maximum(variance, noise * unshared)))
        return means.sum(axis=1), draws / formula.shrinkage


def disagreement(
    terms: np.ndarray, shares: np.ndarray, groups: np.ndarray, within: np.ndarray
) -> tuple[np.ndarray, float]:
    """How far each group's terms are from its share of their total `within`, and their degrees of freedom.

    The arguments are by metric, and the first two also by unit, with zeros in the gaps.
    """
    member = groups[:, None] == np.unique(groups)
    home = within[member.argmax(axis=0)]
    together = home[:, None] == home
    sums, weights = terms @ member, shares @ member
    part = weights / np.maximum(weights @ together, 1e-12)
    errors = (sums - part * (sums @ together)) / np.sqrt(np.maximum(1 - part, 1e-6))
    typical = weights.mean(axis=0) / weights.mean(axis=0).sum()
    return errors, max(1 / (typical @ typical) - 1, 1.5)


class Areas:
    def __init__(
        self, own: OwnScores, by: str | pd.Series, weights: str | pd.Series | None, pillar: str | None
    ) -> None:
        self.part, self.pillar = own.part, pillar
        self.formula = own.formula if pillar is None else own.pillar_formula(pillar)
        self.area = by_unit(own.part.data, by, "area")
        self.weight, self.notes = populations(own.part.data, weights)
        # With fixed weights the index is its pillars' mean, so only the metrics within each can disagree.
        fixed = own.part.fixed_weights is not None and self.formula is own.formula
        self.groups = own.part.ruler.column if fixed else self.formula.groups
        self.within = self.formula.groups * fixed

    def ranking(self, given: pd.DataFrame, moved: np.ndarray | float, level: float) -> Table:
        """From the units' metrics in one year, and what each metric has added since."""
        formula, means = self.formula, Means.of(self.area, self.weight, given.index)
        terms, shares = formula.terms(given).to_numpy() + moved, given.notna().to_numpy() * formula.shares
        point, draws = means.estimate(formula, terms, *disagreement(terms, shares, self.groups, self.within))
        about = {"name": means.areas.map(str).to_numpy(), "units": means.units, POPULATION: means.population}
        table = Scores(formula.sample, means.areas, draws, about, point).ranking(level, "index")
        if lacking := listing(given.index[~means.kept]):
            table.noted(f"Left out, for lack of an area or a population: {lacking}.")
        return table.rename_axis(str(self.area.name or "area")).noted(*self.notes)

    def in_outcome_year(self, level: float) -> Table:
        given = self.part.given
        return self.ranking(given[given.notna() @ self.formula.shares > 0], 0, level)

    def in_year(self, years: Years, year: int, level: float) -> Table:
        paths, t = years.of(self.pillar), years.panel.place(year)
        rows = paths.scored[:, t]
        return self.ranking(paths.at_anchor[rows], self._by_metric(paths.terms(paths.anchor, t))[rows], level)

    def change(self, years: Years, from_year: int, to_year: int, level: float) -> pd.DataFrame:
        """Over the units that have both years, with the same populations in each."""
        formula, paths = self.formula, years.of(self.pillar)
        start, end, rows, _ = years.in_both(paths, from_year, to_year)
        means = Means.of(self.area, self.weight, paths.units[rows])
        terms = self._by_metric(paths.terms(start, end))[rows]
        errors = disagreement(terms, formula.shares[None], formula.groups, 0 * formula.groups)
        point, draws = means.estimate(formula, terms, *errors)
        columns = with_interval("change", around(point, draws, level))
        return pd.DataFrame(columns | {"p_rise": (draws > 0).mean(axis=0)}, means.areas)

    def _by_metric(self, terms: np.ndarray) -> np.ndarray:
        """With zeros for the metrics that a pillar's paths leave out."""
        every = np.zeros((len(terms), len(self.formula.shares)))
        every[:, self.formula.shares > 0] = terms
        return every
