"""What effects are measured with: the composite's weights, and the variables by unit and consecutive year."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data.history import MAX_YEARS
from lacsh.data.policies import Policy
from lacsh.effects.composite import Composite
from lacsh.effects.panel import carried, lagged
from lacsh.errors import InputError, unknown
from lacsh.model.field import SparseField
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.places import Places
from lacsh.model.problem import Problem
from lacsh.summaries.sample import Sample

Adjusters = str | Iterable[str] | pd.DataFrame | None
COVARIATES, METRICS, BASELINE = "covariates", "lagged_metrics", "lagged_treatment"
MAX_ADJUSTERS = 200  # in a table of the user's own
FEWEST_PLACED = 12


@dataclass(frozen=True)
class Choices:
    """What the user may choose of an adjusted effect. See `Fit.dose_response`."""

    policy: str | None = None
    adjusters: Adjusters = None
    propensity: Any = None
    own_year: bool | None = None

    def __post_init__(self) -> None:
        given: Any = self.adjusters
        if isinstance(given, pd.Series):
            given = given.to_frame()
        elif not isinstance(given, pd.DataFrame | None):
            given = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
            if not all(isinstance(name, str) for name in given):
                raise InputError("adjusters must be names, or a DataFrame indexed by unit.")
        object.__setattr__(self, "adjusters", given)
        if not isinstance(self.own_year, bool | np.bool_ | None):
            raise InputError(f"own_year must be True or False, not {self.own_year!r}.")

    @property
    def key(self) -> tuple[Any, ...] | None:
        """What an answer may be kept under. None if it rests on something that the user could edit."""
        if isinstance(self.adjusters, pd.DataFrame) or self.propensity is not None:
            return None
        return self.adjusters, self.own_year

    def among(self, groups: dict[str, list[str]]) -> set[str]:
        """Those chosen of the columns that `groups` has under each name that a user may give."""
        everything = {column for columns in groups.values() for column in columns}
        if self.adjusters is None or isinstance(self.adjusters, pd.DataFrame):
            return everything if self.adjusters is None else set()
        known = {column: [column] for column in sorted(everything)} | groups
        for name in self.adjusters:
            if name not in known:
                raise unknown("adjuster", name, known)
        return {column for name in self.adjusters for column in known[name]}


@dataclass(frozen=True)
class Measured:
    """The metrics on the index's scale: every ranked unit's `now`, and the fitted units' at the `baseline`.

    `measure` puts other years on that scale. `shift` is by how much `now` moves each fitted unit's composite
    from that of the draws, in index units.
    """

    now: pd.DataFrame
    baseline: pd.DataFrame
    measure: Callable[[pd.DataFrame], pd.DataFrame]
    shift: np.ndarray | float = 0.0

    @classmethod
    def of(cls, problem: Problem) -> Measured:
        part = problem.measurement
        return cls(part.all_metrics, problem.fitted.lagged_metrics, part.measure)


class Past:
    """Arrays are (unit, year, ...) over `units` and `years`, which are empty if there is no history.

    Of the draws it reads only the index's. `spatial` says whether neighbours' residuals may be alike.
    """

    def __init__(self, sample: Sample, measured: Measured, spatial: bool) -> None:
        self.measured, self.spatial = measured, spatial
        self.sample, self.data, self.part = sample, sample.data, sample.problem.measurement
        self.names: list[str] = self.part.metrics.columns.tolist()
        self._labels: dict[str, str] = self.data.inputs["labels"]
        weights, loadings = sample["w"] / sample.scale, sample.identified("loading")
        groups = np.arange(len(self.names))
        if isinstance(self.part, IndexMeasurement):
            groups = self.part.membership.argmax(axis=1)
        self.composite = Composite(weights.mean(axis=0), loadings.mean(axis=0), groups)
        # The index unit is itself uncertain, by this share.
        self.blur = float(np.std(weights @ self.composite.loadings))
        self.units, known = self.data.tracked.index, self.data.years
        self.years = range(0)
        if self.data.year is not None and known:
            reach = range(self.data.year - MAX_YEARS, self.data.year + MAX_YEARS)
            self.years = range(max(known[0], reach.start), min(known[-1] + 1, reach.stop))

    def by_year(self, table: pd.DataFrame) -> np.ndarray:
        """From a table indexed by unit and year."""
        rows = table.reindex(pd.MultiIndex.from_product([self.units, self.years])).to_numpy(float, copy=True)
        return rows.reshape(len(self.units), len(self.years), -1)

    @cached_property
    def metrics(self) -> np.ndarray:
        """As observed. An earlier value that stands in for the outcome year's is a gap there."""
        history, now = self.data.history, self.years.index(self.data.year or 0)
        assert history is not None
        values = self.by_year(self.measured.measure(history[self.names]))
        values[self.units.get_indexer(self.part.units), now] = self.measured.now.to_numpy()
        may_be_old = np.isin(self.names, list(self.data.inputs["variable_years"] or ()))
        values[:, now][(values[:, now] == lagged(carried(values))[:, now]) & may_be_old] = np.nan
        return values

    @cached_property
    def filled(self) -> np.ndarray:
        return self.composite.filled(self.metrics)

    def doses(self, policy: Policy) -> np.ndarray | None:
        """On the model's scale. None if the policy has no years."""
        if policy.history is None:
            return None
        given = policy.history.reindex(index=self.units, columns=self.years).to_numpy(float)
        return (
            policy.scale.to_model(pd.DataFrame({policy.name: given.ravel()})).to_numpy().reshape(given.shape)
        )

    def other_policies(self, policy: Policy) -> list[Policy]:
        return [self.data.policy(name) for name in self.data.policies if name != policy.name]

    def spelt(self, adjuster: str) -> str:
        """An adjuster's name, with its variable's label."""
        for name in sorted(self._labels, key=len, reverse=True):
            pieces = re.split(rf"(?<!\S){re.escape(name)}(?![^\s:])", adjuster, maxsplit=1)
            if len(pieces) > 1:
                return f"“{self._labels[name]}”".join(pieces)
        return adjuster

    def uses_own_year(self, choices: Choices) -> bool:
        return self.data.inputs["own_year"] is None if choices.own_year is None else bool(choices.own_year)

    def places(self, units: pd.Index) -> Places | None:
        """Of some of `data.units`. None if they have no locations, or are too few to have neighbours."""
        if not self.data.located or len(units) < FEWEST_PLACED:
            return None
        if len(units) == len(self.data.units):
            return self._places
        rows, everyone = self.data.units.get_indexer(units), self._places
        return replace(everyone, values=everyone.values[np.ix_(rows, rows) if everyone.is_table else rows])

    @cached_property
    def _places(self) -> Places:
        field = self.sample.problem.field
        return field.places if isinstance(field, SparseField) else Places.of(self.data)
