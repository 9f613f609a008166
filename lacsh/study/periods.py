"""From a variable's values by year to the one value per unit that the model takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lacsh.data.scales import TRANSFORMS, transformed
from lacsh.errors import InputError, listing, spans
from lacsh.sources.source import cell_name
from lacsh.study.spec import Spec

BASELINE_YEARS = 5


@dataclass(frozen=True)
class Period:
    """The years that a value comes from: their mean, or else the latest that has one."""

    years: range
    mean: bool = False


class Timeline:
    """When each variable is measured. A period is None where the study gives no year."""

    def __init__(self, spec: Spec) -> None:
        self._spec, years = spec, spec.years
        self.doses: dict[str, range] = {}
        for name in spec.named("treatment"):
            dose = spec.variables[name]
            if year := dose.year or years.treatment or (years.outcome and years.outcome - 1):
                self.doses[name] = range(year - dose.within, year + 1)
        self.baseline: range | None = None
        if years.baseline:
            self.baseline = range(years.baseline[0], years.baseline[-1] + 1)
        elif start := (self.treatment.start if self.treatment else years.outcome):
            self.baseline = range(start - BASELINE_YEARS, start)
        if self.treatment and years.outcome and self.treatment[-1] > years.outcome:
            raise InputError(
                f"The treatment's year, {self.treatment[-1]}, is after the outcome's, {years.outcome}."
            )
        if self.baseline:
            self.check_before_treatment("The baseline", self.baseline)

    @property
    def treatment(self) -> range | None:
        """From the first year of any policy's dose to the last."""
        doses = self.doses.values()
        return range(min(x.start for x in doses), max(x.stop for x in doses)) if doses else None

    def check_before_treatment(self, what: str, years: range) -> None:
        if self.treatment and years[-1] >= self.treatment.start:
            raise InputError(
                f"{what} ({spans(years)}) must be from before the treatment ({spans(self.treatment)}): "
                "adjusting for what the treatment may have changed hides its effect."
            )

    def period(self, name: str) -> Period | None:
        variable = self._spec.variables[name]
        if variable.role == "treatment":
            return Period(self.doses[name]) if name in self.doses else None
        year = variable.year or self._spec.years.outcome
        if variable.role == "covariate" and variable.year is None and self.baseline:
            if not variable.within:
                return Period(self.baseline, mean=True)
            year = self.baseline[-1]
        if year is None:
            return None
        return Period(range(year - variable.within, year + 1))

    def lag(self, name: str) -> Period | None:
        """The baseline years that precede every year that the variable's own value can come from."""
        period = self.period(name)
        if self.baseline is None or period is None:
            return None
        years = range(self.baseline.start, min(self.baseline.stop, period.years.start))
        return Period(years, mean=True) if years else None


def take(panel: pd.DataFrame, period: Period, name: str, transform: str, notes: list[str]) -> pd.Series:
    """The period's value for each unit that has one. Every gap that this bridges is noted."""
    block = panel.reindex(columns=period.years).dropna(how="all")
    known = block.notna().to_numpy()
    if period.mean:
        # The mean is taken on the transformed scale, and handed on in the user's units.
        values = transformed(by_cell(block, name), {name: transform}).reshape(block.shape)
        mean = TRANSFORMS[transform].backward(np.nanmean(values, axis=1))
        steady = block.max(axis=1) == block.min(axis=1)  # exactly, so that an unchanged dose equals its lag
        counts = block.count(axis=1)
        short = [f"{unit} ({n})" for unit, n in counts[counts < known.any(axis=0).sum()].items()]
        if len(block) and not known.any(axis=0).all():
            notes.append(
                f"The baseline of {name} has no values for {spans(block.columns[block.count() == 0])}."
            )
        if short:
            notes.append(f"The baseline of {name} averages fewer years for {listing(short, len(short))}.")
        return block.max(axis=1).where(steady, mean)
    latest = known.shape[1] - 1 - known[:, ::-1].argmax(axis=1)
    older = [
        f"{unit} ({period.years[k]})"
        for unit, k in zip(block.index, latest, strict=True)
        if k < known.shape[1] - 1
    ]
    if older:
        notes.append(f"{name} is from before {period.years[-1]} for {listing(older, len(older))}.")
    return pd.Series(block.to_numpy()[np.arange(len(block)), latest], block.index)


def earliest(panel: pd.DataFrame, period: Period) -> int:
    """The first year that `take` takes some unit's latest value from."""
    known = panel.reindex(columns=period.years).dropna(how="all").notna().to_numpy()
    return period.years[-1] - int(known[:, ::-1].argmax(axis=1).max())


def by_cell(panel: pd.DataFrame, name: str) -> pd.DataFrame:
    """A panel as one column, whose labels name each cell in a message."""
    labels = [cell_name(unit, year) for unit in panel.index for year in panel.columns]
    return pd.DataFrame({name: panel.to_numpy(float).ravel()}, pd.Index(labels, dtype=object))


def fill_equal(panel: pd.DataFrame, window: range, name: str, notes: list[str]) -> pd.DataFrame:
    """Fill each gap that lies between two equal values, as for a law that is surveyed every other year."""
    if panel.shape[1] < 2:
        return panel
    panel = panel.reindex(columns=range(int(panel.columns.min()), int(panel.columns.max()) + 1))
    before = panel.ffill(axis=1)
    gaps = panel.isna() & (before == panel.bfill(axis=1))
    for year in gaps.columns[gaps.any() & gaps.columns.isin(window)]:
        units = gaps.index[gaps[year]]
        notes.append(
            f"{name} in {year} is filled from equal values on both sides for {listing(units, len(units))}."
        )
    return panel.mask(gaps, before)
