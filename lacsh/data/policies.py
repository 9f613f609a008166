"""A policy: its doses, their year, and their way to the model's scale and back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import frames, text
from lacsh.data.scales import Scale

MAX_POLICIES = 10


@dataclass(frozen=True)
class Policy:
    """`dose` and `baseline` cover `Data.units`, and `history` is (unit, year), in the user's units."""

    name: str
    label: str
    scale: Scale
    dose: pd.Series
    baseline: pd.Series | None
    history: pd.DataFrame | None
    year: int | None

    @classmethod
    def of(cls, name: str, inputs: dict[str, Any], units: pd.Index, history: pd.DataFrame | None) -> Policy:
        role = "treatment" if name == inputs["treatment"].name else "other_policies"
        dose, lags = pd.DataFrame(inputs[role]).loc[units, name], inputs[f"lagged_{role}"]
        baseline = None if lags is None else pd.DataFrame(lags).loc[units].get(name)
        scale = Scale.of(dose.to_frame(), inputs["transforms"], inputs["standardize"], ())
        by_year = None if history is None or name not in history else history[name].unstack()
        year = (inputs["variable_years"] or {}).get(name)
        if year is None and inputs["year"] is not None:
            year = _likeliest_year(dose, by_year, inputs["year"])
        return cls(name, inputs["labels"].get(name, name), scale, dose, baseline, by_year, year)

    @property
    def transform(self) -> str:
        return self.scale.transforms[self.name]

    @cached_property
    def two_values(self) -> np.ndarray | None:
        """The no and the yes, if the dose has never had another value."""
        values = np.unique(self.dose.dropna())
        past = np.empty(0) if self.history is None else self.history.to_numpy()
        return values if len(values) == 2 and np.isin(past[~np.isnan(past)], values).all() else None

    def _table(self, dose: Any) -> pd.DataFrame:
        doses = np.ravel(dose)
        if doses.dtype.kind == "f" and not np.isinf(doses).any():
            return pd.DataFrame(doses, pd.RangeIndex(1, len(doses) + 1), [self.name])
        table = text.with_answers(pd.DataFrame({self.name: doses}))
        return frames.numeric(table.rename(index=lambda i: f"dose {i + 1}"), "the doses")

    def numbers(self, dose: Any) -> np.ndarray:
        """Doses that may be written as text, such as yes or no."""
        return self._table(dose).to_numpy()[:, 0]

    def to_model(self, dose: Any) -> Any:
        """A dose or doses in the user's units: a float, or an array."""
        return self.scale.to_model(self._table(dose)).to_numpy(copy=True).reshape(np.shape(dose))[()]

    def from_model(self, dose: Any) -> Any:
        return self.scale.from_model(np.asarray(dose, float)[..., None])[..., 0][()]


def _likeliest_year(dose: pd.Series, history: pd.DataFrame | None, outcome: int) -> int:
    """That in which the history has most of these doses, or else the year before the outcome."""
    if history is None:
        return outcome - 1
    years = [year for year in history.columns.astype(int)[::-1] if year < outcome] + [outcome]
    past = history.loc[dose.index, years]
    alike = np.isclose(past, dose.to_numpy()[:, None], rtol=1e-6, atol=0).sum(axis=0)
    return int(years[alike.argmax()]) if 2 * alike.max() > dose.count() else outcome - 1
