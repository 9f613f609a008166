"""One policy's cross-section: the adjusters that are chosen, the curve, and what to say of them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import frames, text
from lacsh.data.inputs import variable_table
from lacsh.effects import sensitivity
from lacsh.effects.curve import CrossSection, Curve
from lacsh.effects.panel import FEWEST_CHANGED, FEWEST_SPARE
from lacsh.effects.propensity import cross_fitted
from lacsh.effects.regression import Estimate
from lacsh.errors import InputError, listing
from lacsh.notes import Kind, Note
from lacsh.options import whole_number
from lacsh.summaries.before import Before
from lacsh.summaries.past import BASELINE, MAX_ADJUSTERS, METRICS, Choices, Past

INDEX = "the index (lagged)"
LIMITS = Note(
    "It assumes no unmeasured confounding, no effect of one place's policy on another, and that a dose means "
    "the same everywhere. Its interval is too narrow if a confounder is seen only through noisy proxies, or "
    "if the policy acts on one metric directly.",
    Kind.ASSUMPTION,
)


def own_table(table: pd.DataFrame, units: pd.Index) -> pd.DataFrame:
    """The user's own adjusters by unit, as numbers."""
    whole_number("The number of adjusters", table.shape[1], 0, MAX_ADJUSTERS)
    found = variable_table(table, "covariates", None).reindex(units)
    if found.shape[1] and found.isna().any(axis=1).all():
        raise InputError(
            f"No unit has all of the adjusters. Index them by the units' labels: {listing(units, 3)}."
        )
    return text.indicators(found, text.levels_of(found.dropna())).reindex(units)


class Adjusted:
    """`units` are those of `data.units` that have everything, which `used` marks."""

    def __init__(self, past: Past, choices: Choices) -> None:
        self.before = before = Before(past, choices)
        self.past, self.choices, self.policy, self.year = past, choices, before.policy, before.year
        data, self._everyone = past.data, past.data.units
        table, groups = before.offered()
        chosen = choices.among(groups)
        if choices.adjusters is None and groups[METRICS] and BASELINE not in table:
            raise InputError(
                "With lagged metrics but no baseline dose, the adjusted curve would miss the effect of a "
                "standing policy. Give lagged_treatment (a constant, for a new policy), or choose the "
                "adjusters, as in adjusters=['covariates']."
            )
        self.holds_metrics = bool(groups[METRICS]) and chosen >= set(groups[METRICS])
        self.holds_own_year = self.holds_metrics and before.is_own_year
        self.on_the_year = before.on_the_year(self.holds_metrics)
        table = table[[name for name in table if name in chosen or name in data.policies]]
        if isinstance(choices.adjusters, pd.DataFrame):
            table = pd.concat([own_table(choices.adjusters, self._everyone), table], axis=1)
        each = table.columns.intersection([f"{name} (lagged)" for name in past.names])
        if self.holds_metrics and 2 * table.shape[1] > len(table) and len(each) > 1:
            composite, then = before.then
            table = table.drop(columns=each).assign(**{INDEX: then[0] @ composite.weights})

        dose, outcome = self.policy.to_model(self.policy.dose), before.outcome
        self.used = table.notna().all(axis=1).to_numpy() & ~np.isnan(dose + outcome)
        self.units, table = self._everyone[self.used], table[self.used]
        self.table = table = table.loc[:, table.nunique() > 1]
        self._check_room()
        self.section = CrossSection(
            outcome[self.used],
            dose[self.used],
            table.drop(columns=BASELINE, errors="ignore").to_numpy(float),
            table[BASELINE].to_numpy() if BASELINE in table else None,
            past.places(self.units) if past.spatial else None,
        )
        self._check_changes()

    def _check_room(self) -> None:
        units, columns = len(self.units), self.table.shape[1] + 2
        if units - columns < FEWEST_SPARE:
            raise InputError(
                f"{units} units are too few for the adjusted curve, which needs {FEWEST_SPARE} more than "
                f"its {columns} columns. Choose fewer adjusters, or use adjust='gps'."
            )

    @cached_property
    def changed(self) -> int:
        """The units that the effect rests on: those that changed their dose, or that lack the commonest."""
        section = self.section
        if section.earlier is None:
            return len(section.dose) - int(np.unique(section.dose, return_counts=True)[1].max())
        return int(np.count_nonzero(np.abs(section.change) > 1e-6 * section.dose.std()))

    def _check_changes(self) -> None:
        label, units = self.policy.label, len(self.units)
        if 0 < self.changed < FEWEST_CHANGED:
            did = "differ from the rest in" if self.section.earlier is None else "changed their dose of"
            raise InputError(
                f"Only {self.changed} of {units} units {did} {label!r}, and an effect needs "
                f"{FEWEST_CHANGED}: with fewer, it cannot be told from all else that happened to them."
            )
        if not self.changed or not self.section.regression(self.section.change).kept[-1]:
            raise InputError(
                f"The dose of {label!r} is determined by the adjusters: no unit changed its dose since "
                "the baseline, or all changed it alike. Leave lagged_treatment and the lagged metrics out, "
                "with adjusters=['covariates']."
            )

    @cached_property
    def curve(self) -> Curve:
        model, section = self.choices.propensity, self.section
        if model is None:
            return Curve(section)
        if isinstance(model, pd.Series):
            given = frames.numeric(model, "propensity").iloc[:, 0].reindex(self.units)
            if given.isna().any():
                raise InputError(f"propensity has no expected dose for {listing(self.units[given.isna()])}.")
            expected = self.policy.to_model(given)
        else:
            numbers = np.argsort(np.argsort([str(unit) for unit in self.units]))
            expected = cross_fitted(model, self.table, section.dose, numbers)
        return Curve(section, expected - (section.dose - section.change))

    def noise_shift(self) -> Estimate | None:
        """What the slope gains if the dose followed the true past. None if that cannot be told."""
        composite, then = self.before.then
        if not self.holds_metrics or np.count_nonzero(composite.weights) < 2:
            return None
        past, used = self.past, self.used
        if self.year is None:
            now = past.measured.now.loc[self._everyone].to_numpy()
        else:
            now = self.before.state(past.data.year or 0)
        now = np.where(np.isnan(now), np.outer(self.before.outcome, composite.loadings), now)
        levels = [values[used] for values in then]
        noise = np.dstack([*map(composite.noise, levels), past.composite.noise(now[used])])
        noisy = (f"{name} (lagged)" for name in past.names)
        trends = [name for name in self.table if str(name).startswith("the index")]
        others = self.table.drop(columns=[*noisy, *trends, BASELINE], errors="ignore").to_numpy(float)
        if INDEX not in self.table:  # each metric's own part, which says nothing of the composite's noise
            others = np.c_[others, composite.residuals(levels[0])[:, composite.weights != 0]]
        measured = np.column_stack([values @ composite.weights for values in levels])
        return sensitivity.without_noise(self.section, others, measured, noise)

    @property
    def years_after(self) -> int | None:
        """From the dose to the outcome, if the data say."""
        outcome, dose = self.past.data.year, self.policy.year
        return None if outcome is None or dose is None else outcome - dose

    @cached_property
    def notes(self) -> tuple[str, ...]:
        if self.table.empty:
            return ("Nothing was adjusted for, so this is an association, not an effect.",)
        lags = [name for name in self.table if name.removesuffix(" (lagged)") in self.past.names]
        names = ["the earlier dose" if name == BASELINE else name for name in self.table]
        if self.year is not None and self.holds_metrics and lags:
            names = [f"the metrics in {self.year}", *(name for name in names if name not in lags)]
        notes = [
            f"The effect of the dose on the index, adjusted for {listing(map(self.past.spelt, names), 40)}."
        ]
        if lags or self.holds_metrics or BASELINE in self.table:
            years = self.years_after
            span = "" if years is None else {0: "same-year ", 1: "one-year "}.get(years, f"{years}-year ")
            notes.append(
                f"With the past held fixed, this is the {span}effect of changing the dose, not the effect of "
                "having long had the policy."
            )
        if self.holds_metrics:
            notes.append(self.on_the_year)
        if lags and self.choices.adjusters is not None and BASELINE not in self.table:
            notes.append(
                "Without the baseline dose, the lagged metrics hide the effect of a standing policy."
            )
        if BASELINE in self.table and self.changed < len(self.units) / 2:
            notes.append(
                f"Only {self.changed} of {len(self.units)} units changed dose, and the curve rests on them."
            )
        if len(lacking := self._everyone[~self.used]):
            notes.append(
                f"Left out, for lack of an adjuster or of metrics from after it: {listing(lacking)}."
            )
        return (*notes, LIMITS)
