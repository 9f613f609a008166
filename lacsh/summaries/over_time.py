"""One policy's panel: the effect of a lasting change, year by year, and its checks."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import frames, history
from lacsh.data.scales import transformed
from lacsh.effects.panel import ADJUSTED_YEARS, FEWEST_CHANGED, FEWEST_STARTS, Panel, carried, lagged
from lacsh.effects.propensity import cross_fitted
from lacsh.effects.regression import Estimate
from lacsh.effects.sensitivity import Confounding
from lacsh.effects.space import around
from lacsh.errors import InputError, listing, spans
from lacsh.options import whole_number
from lacsh.summaries import contrasts
from lacsh.summaries.adjustment import LIMITS, own_table
from lacsh.summaries.dose import band
from lacsh.summaries.past import BASELINE, COVARIATES, MAX_ADJUSTERS, METRICS, Choices, Past
from lacsh.summaries.table import Table

HORIZONS, MOST_HORIZONS = 10, 50
ROWS_A_COLUMN = 5  # with fewer, the index stands for its metrics
TRENDS = ("the index's change", "the index's change a year before", "the index's change two years before")
FALSE_ALARMS = 0.05  # of the check of earlier trends


class OverTime:
    """Without the dose's own year, every dose is moved a year earlier, and the horizons one later."""

    def __init__(self, past: Past, choices: Choices) -> None:
        self.past, self.choices, self.policy = past, choices, past.data.policy(choices.policy)
        if (own := past.doses(self.policy)) is None:
            raise InputError(
                f"An effect over time needs the metrics and {self.policy.label!r} in many years, and these "
                f"data have {'no years of the dose' if past.years else 'one year'}. Use effect() instead."
            )
        self.own_year = past.uses_own_year(choices)
        self._shift = int(not self.own_year)
        self._changes = contrasts.Changes(self.policy, lagged(own), own)
        rows = int(np.isfinite(own - lagged(own)).sum())
        columns, doses = self._adjusters(rows), {self.policy.name: own}
        for other in past.other_policies(self.policy):
            values = past.doses(other)
            if values is None:
                columns[other.name] = self._constant(pd.Series(other.to_model(other.dose), other.dose.index))
            elif 2 * np.isfinite(values - lagged(values)).sum() < rows:
                columns[other.name] = _spread(values)  # too seldom known for its changes to be dated
            else:
                doses[other.name] = values
        self.names = list(columns)
        self.adjusted_for = (*columns, BASELINE, *list(doses)[1:])
        adjusters = np.dstack([np.empty((*own.shape, 0)), *columns.values()])
        shifted = lagged(np.dstack(list(doses.values())), -self._shift)
        self.panel = Panel(past.metrics, past.composite, shifted, adjusters)
        if choices.propensity is not None:
            self.panel = replace(self.panel, adjusters=np.dstack([adjusters, self._expected()]))
            self.adjusted_for += ("your propensity model",)
        self._usual = self._per_unit(self.panel, HORIZONS, [0])
        if not len(self._usual.value):
            raise InputError(
                f"The years ({spans(past.data.years)}) are too few for an effect over time of "
                f"{self.policy.label!r}. It needs the metrics and the dose in "
                f"{ADJUSTED_YEARS + FEWEST_STARTS + 1 + self._shift} consecutive years, and {FEWEST_CHANGED} "
                f"units whose dose changes after the first {ADJUSTED_YEARS}. Use effect() instead."
            )

    def _constant(self, values: pd.Series) -> np.ndarray:
        return np.repeat(
            values.reindex(self.past.units).to_numpy(float)[:, None], len(self.past.years), axis=1
        )

    def _adjusters(self, rows: int) -> dict[str, np.ndarray]:
        past, data, given = self.past, self.past.data, self.choices.adjusters
        if isinstance(given, pd.DataFrame):
            if given.index.nlevels == 1 and "year" not in given:
                return {str(name): self._constant(x) for name, x in own_table(given, past.units).items()}
            table = history.labelled(given)
            whole_number("The number of adjusters", table.shape[1], 0, MAX_ADJUSTERS)
            if table.index.has_duplicates:
                raise InputError(
                    f"The adjusters have two rows for {table.index[table.index.duplicated()][0]}."
                )
            numbers = frames.numeric(table.reset_index(drop=True), "adjusters").set_axis(table.index)
            return dict(zip(numbers.columns, np.moveaxis(past.by_year(numbers), 2, 0), strict=True))

        dated, columns = data.history, {}
        assert dated is not None
        for name, values in pd.concat([data.covariates, data.outside.covariates]).items():
            if name in dated:
                scaled = pd.DataFrame(transformed(dated[[name]], data.transforms), dated.index)
                columns[str(name)] = lagged(_spread(past.by_year(scaled)[..., 0]))
            else:
                columns[str(name)] = self._constant(values)
        groups = {COVARIATES: list(columns), BASELINE: []}
        # A metric's change is that between two observed years. The index's also has what a gap had hidden.
        weights, steps = past.composite.weights, past.composite.completed(past.metrics - lagged(past.metrics))
        index = past.filled @ weights
        series = {name: (past.filled[..., j], steps[..., j]) for j, name in enumerate(past.names)}
        if given is None and ROWS_A_COLUMN * 3 * len(series) > rows:
            series = {"the index": (index, steps @ weights)}
        for name, (level, step) in series.items():
            groups[name] = [f"{name} (lagged)", f"the change of {name}", f"the earlier change of {name}"]
            columns |= zip(groups[name], (level, step, lagged(step)), strict=True)
        columns |= {name: lagged(index - lagged(index), k) for k, name in enumerate(TRENDS)}
        groups[METRICS] = [name for name in columns if name not in groups[COVARIATES]]
        chosen = self.choices.among(groups)
        return {name: values for name, values in columns.items() if name in chosen}

    def _expected(self) -> np.ndarray:
        """The change of dose that the user's model predicts."""
        doses, columns = self.panel.doses.shape[2], self.panel.columns
        known, expected = ~np.isnan(columns).any(axis=2), np.full(columns.shape[:2], np.nan)
        earlier = [
            f"dose {k + 1}, {what}"
            for what in ("level", "last change", "change before")
            for k in range(doses)
        ]
        table = pd.DataFrame(columns[known][:, :-doses], columns=[*self.names, *earlier])
        expected[known] = cross_fitted(
            self.choices.propensity, table, columns[known][:, -doses], np.nonzero(known)[0]
        )
        return expected

    def _per_unit(self, panel: Panel, horizons: int, doses: list[int]) -> Estimate:
        return panel.effects(horizons + self._shift, doses)[self._shift :].blurred(self.past.blur)

    @property
    def holds_own_year(self) -> bool:
        return self.own_year and TRENDS[0] in self.names

    def ends(self, from_dose: Any, to_dose: Any) -> tuple[np.ndarray, np.ndarray]:
        given = self._changes.usual() if from_dose is None and to_dose is None else (from_dose, to_dose)
        start, end = contrasts.resolved(self.policy, *given)
        if len(start) > 1:
            raise InputError("An effect over time is of one change: give one from_dose and one to_dose.")
        return start, end

    def thin(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return self._changes.rare(start, end)

    def step(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return self.policy.to_model(end) - self.policy.to_model(start)

    def slopes(self, horizons: int | None = None) -> Estimate:
        """By horizon, of a lasting rise of one on the model's scale."""
        count = HORIZONS if horizons is None else whole_number("horizons", horizons, 1, MOST_HORIZONS)
        return self._usual[:count] if count <= HORIZONS else self._per_unit(self.panel, count, [0])

    def with_neighbours(self, horizon: int) -> Estimate | None:
        """The slope if the nearest units change their dose too. None if that cannot be told."""
        units = self.past.data.units
        if (places := self.past.places(units)) is None:
            return None
        rows, theirs = self.past.units.get_indexer(units), np.full(self.panel.doses.shape[:2], np.nan)
        theirs[rows] = around(places, carried(self.panel.doses[rows, :, 0]))
        panel = replace(self.panel, doses=np.dstack([self.panel.doses, theirs]))
        found = self._per_unit(panel, horizon, [0, -1])
        return found[[-1]] if len(found.value) == horizon else None

    def confounding(self, horizon: int) -> tuple[Confounding, dict[str, int]]:
        """Of that horizon's regression, with each adjuster's column."""
        found = self.panel.projection(horizon + self._shift)
        assert found is not None
        first = found[0].X.shape[2] - self.panel.columns.shape[2]
        columns = {name: first + j for j, name in enumerate(self.names)}
        return Confounding.of(found[0], -self.panel.doses.shape[2]), columns

    @cached_property
    def _trends(self) -> Estimate:
        return self.panel.earlier_trends(0)

    @property
    def trends_pass(self) -> bool | None:
        """None if the years are too few to tell."""
        chance = self._trends.p_positive
        p_values = 2 * np.minimum(chance, 1 - chance)
        return bool(p_values.min() * len(p_values) > FALSE_ALARMS) if len(p_values) else None

    @property
    def on_trends(self) -> str:
        if self.trends_pass is None:
            return "The years are too few to check earlier trends."
        if self.trends_pass:
            return "Those that changed their dose were not on a different path before the adjusted years."
        return (
            "Those that changed their dose were already on a different path before the adjusted years, so "
            "what followed may not be the policy's doing."
        )

    @property
    def on_the_year(self) -> str:
        if self.holds_own_year:
            return "The metrics are held fixed in the change's own year, which leaves out its effect then."
        return (
            "The metrics of the change's own year are not adjusted for, so a dose that follows recent change "
            "can pass for its cause."
        )

    def _table(
        self, slopes: Estimate, horizons: Any, start: np.ndarray, end: np.ndarray, level: float
    ) -> Table:
        columns = band(slopes * self.step(start, end), level) | {"effective_units": slopes.units}
        return Table(columns, pd.Index(horizons, name="horizon", dtype=int)).noted(
            from_dose=float(start[0]),
            to_dose=float(end[0]),
            policy=self.policy.name,
            adjusted_for=self.adjusted_for,
            trends_pass=self.trends_pass,
        )

    def table(self, from_dose: Any, to_dose: Any, horizons: int | None, level: float) -> Table:
        (start, end), slopes = self.ends(from_dose, to_dose), self.slopes(horizons)
        count, others = len(slopes.value), self.past.other_policies(self.policy)
        notes = [
            f"The effect on the index of a change of {self.policy.label!r} from {start[0]:.4g} to "
            f"{end[0]:.4g} ({contrasts.in_words(self.policy, start[0], end[0])}) that is kept up, so many "
            f"years after it. It is from the changes of {spans(self.past.data.years)}"
            + (f", with {listing(other.label for other in others)} held fixed." if others else "."),
            self.on_the_year,
            self.on_trends,
        ]
        if horizons is not None and count < horizons:
            notes.append(f"The years allow {count} of the {horizons} horizons.")
        if self.thin(start, end)[0]:
            notes.append("Few ever changed their dose by so much in a year, so this is an extrapolation.")
        return self._table(slopes, range(1, count + 1), start, end, level).noted(*notes, LIMITS)

    def trends(self, from_dose: Any, to_dose: Any, level: float) -> Table:
        if self.trends_pass is None:
            raise InputError(self.on_trends)
        last = -ADJUSTED_YEARS - self._shift
        horizons = range(last - len(self._trends.value), last)
        table = self._table(self._trends[::-1], horizons, *self.ends(from_dose, to_dose), level)
        return table.noted(
            f"The same regression, for the index so many years before the change, less that at {last}.",
            self.on_trends,
        )


def _spread(values: np.ndarray) -> np.ndarray:
    """A slow variable in every year: its latest value, or before it begins, its first."""
    return carried(carried(values)[:, ::-1])[:, ::-1]
