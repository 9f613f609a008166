"""What the fitted units settle about the model's scale, so that any other units can be put on it too."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lacsh.data import collinearity, frames, text
from lacsh.data.inputs import VARIABLES, check_size
from lacsh.data.roster import Roster
from lacsh.data.scales import Scale

Tables = dict[str, pd.DataFrame]  # by role, in the user's units


class Scaled(NamedTuple):
    metrics: pd.DataFrame
    treatment: pd.Series | None
    covariates: pd.DataFrame
    lagged_metrics: pd.DataFrame


class Scaler:
    """Each role's `scales`, the `levels` of the covariates that are text, and the lags that are `pruned`."""

    def __init__(self, inputs: dict[str, Any], roster: Roster) -> None:
        self.inputs, self.roster = inputs, roster
        raw = self.raw(roster.fitted)
        self.levels = text.levels_of(raw["covariates"]) if "covariates" in raw else {}
        self.scales: dict[str, Scale] = {}
        for role in VARIABLES[:-1]:
            if role in raw:
                reverse = (inputs["lower_is_better"] or ()) if role.endswith("metrics") else ()
                table = self._numbers(raw, role)
                check_size(0, table.shape[1], role)
                self.scales[role] = Scale.of(table, inputs["transforms"], inputs["standardize"], reverse)
        self.fitted = self.scaled(raw, roster.fitted)
        self.pruned = collinearity.pruned_lags(self.fitted.covariates, self.fitted.lagged_metrics)

    def raw(self, units: pd.Index) -> Tables:
        tables = {role: self.inputs[role] for role in VARIABLES if self.inputs[role] is not None}
        return {role: frames.rows(frames.as_frame(table, role), units) for role, table in tables.items()}

    def scaled(self, raw: Tables, units: pd.Index) -> Scaled:
        scaled = {role: scale.to_model(self._numbers(raw, role)) for role, scale in self.scales.items()}
        absent = pd.DataFrame(np.empty((len(units), 0)), units, pd.Index([], dtype=object))
        return Scaled(
            scaled["metrics"],
            scaled["treatment"].iloc[:, 0] if "treatment" in scaled else None,
            scaled.get("covariates", absent),
            scaled.get("lagged_metrics", absent),
        )

    def lagged_treatment(self) -> pd.Series | None:
        """The fitted units', on the treatment's own scale."""
        if (lags := self.inputs["lagged_treatment"]) is None:
            return None
        return self.scales["treatment"].to_model(frames.rows(lags.to_frame(), self.roster.fitted)).iloc[:, 0]

    def design(self, covariates: pd.DataFrame, lagged: pd.DataFrame) -> pd.DataFrame:
        """Z, the propensity model's columns."""
        kept = [j for j, name in enumerate(lagged.columns) if name not in self.pruned]
        values = np.hstack([np.ones((len(lagged), 1)), covariates.to_numpy(), lagged.to_numpy()[:, kept]])
        return pd.DataFrame(values, lagged.index, ["intercept", *covariates, *lagged.columns[kept]])

    def _numbers(self, raw: Tables, role: str) -> pd.DataFrame:
        has_text = role == "covariates" and (self.levels or (raw[role].dtypes != np.float64).any())
        return text.indicators(raw[role], self.levels) if has_text else raw[role]
