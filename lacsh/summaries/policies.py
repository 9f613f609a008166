"""A sample's effects. Each regression is kept, so that every question gets a consistent answer."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

import pandas as pd

from lacsh.errors import InputError, unknown
from lacsh.summaries.adjustment import Adjusted
from lacsh.summaries.dose import AdjustedCurves, Curves, PaperCurves
from lacsh.summaries.findings import Finding
from lacsh.summaries.over_time import OverTime
from lacsh.summaries.past import Choices, Measured, Past
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import Table, shares


class Policies:
    """`measured` stands in for the fit's own metrics."""

    def __init__(self, sample: Sample, measured: Measured | None = None) -> None:
        if not sample.problem.model.treated:
            raise InputError("This fit has no treatment in its model, so it has no dose-response curve.")
        self.sample, self.data, self._measured = sample, sample.data, measured
        self._kept: dict[tuple[Any, ...], Any] = {}

    @cached_property
    def past(self) -> Past:
        problem = self.sample.problem
        return Past(self.sample, self._measured or Measured.of(problem), problem.field.spatial)

    @cached_property
    def _paper(self) -> PaperCurves:
        return PaperCurves(self.sample)

    def _once(self, kind: type, choices: Choices) -> Any:
        if choices.key is None:
            return kind(self.past, choices)
        key = (kind, self.data.policy(choices.policy).name, *choices.key)
        if key not in self._kept:
            self._kept[key] = kind(self.past, choices)
        return self._kept[key]

    def adjusted(self, choices: Choices) -> AdjustedCurves:
        return AdjustedCurves(self._once(Adjusted, choices))

    def over_time(self, choices: Choices) -> OverTime:
        return self._once(OverTime, choices)

    def curves(self, adjust: str, choices: Choices) -> Curves:
        if adjust not in ("covariates", "gps"):
            raise unknown("adjustment", adjust, ("covariates", "gps"))
        if adjust == "covariates":
            return self.adjusted(choices)
        if not (choices.adjusters is None and choices.propensity is None and choices.own_year is None):
            raise InputError("propensity, own_year and adjusters apply to adjust='covariates' only.")
        if self.data.policy(choices.policy).name != self.data.policies[0]:
            raise InputError(f"The paper's curve is of the first policy alone, {self.data.policies[0]!r}.")
        return self._paper

    def finding(
        self,
        choices: Choices,
        level: float,
        from_dose: Any = None,
        to_dose: Any = None,
        years: int | None = None,
    ) -> Finding:
        """From all the years if they allow, and otherwise from the cross-section."""
        shares(level)
        source: OverTime | None = None
        with suppress(InputError):  # a fault in the choices is the cross-section's too
            source = self.over_time(choices)
        return Finding(source or self.adjusted(choices), from_dose, to_dose, years, level)

    def table(self, own_year: bool | None, level: float) -> Table:
        shares(level)
        rows, notes, refusals = {}, [], []
        for name in self.data.policies:
            try:
                finding = self.finding(Choices(name, own_year=own_year), level)
            except InputError as refusal:
                refusals.append(refusal)
                notes.append(f"{self.data.label(name)!r} has no estimate. {refusal}")
                continue
            rows[name] = finding.row()
            notes.append(" ".join(finding.headline()))
        if not rows:
            raise refusals[0]
        if len(self.data.policies) > 1:
            notes.append("Each policy's effect is with the others held fixed, and on the same index.")
        return Table(list(rows.values()), pd.Index(list(rows), name="policy")).noted(*notes)
