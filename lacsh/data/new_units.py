"""Units that are scored after a fit without having been part of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import frames, geography
from lacsh.data.frozen import HandsOutCopies, detached
from lacsh.data.inputs import MAX_NEW_UNITS, VARIABLES, variable_table
from lacsh.data.scaler import Scaler, Tables
from lacsh.errors import InputError, refuse_unknown
from lacsh.options import whole_number


@dataclass(frozen=True, eq=False)
class NewUnits(HandsOutCopies):
    """Units' tables on a fit's scale, with NaN for whatever is unknown. `given` has them in the user's units.

    `same_as` has, for a what-if, the label of the unit that it is about, and otherwise None.
    """

    units: pd.Index
    metrics: pd.DataFrame = field(repr=False)
    treatment: pd.Series | None = field(repr=False)
    covariates: pd.DataFrame = field(repr=False)
    lagged_metrics: pd.DataFrame = field(repr=False)
    Z: pd.DataFrame = field(repr=False)
    given: dict[str, pd.DataFrame] = field(repr=False)
    same_as: pd.Series = field(repr=False)
    coordinates: pd.DataFrame | None = field(repr=False)
    _fitted_coordinates: pd.DataFrame | None = field(repr=False)
    _km: np.ndarray | None = field(repr=False)  # to the fitted units, and then to these

    def __len__(self) -> int:
        return len(self.units)

    def distances_to_fit(self, chordal: bool = False) -> np.ndarray | None:
        """From each of these units to each fitted one, in 1,000 km. None if the data have no locations."""
        if self.coordinates is not None and self._fitted_coordinates is not None:
            return geography.distances_between(self.coordinates, self._fitted_coordinates, chordal) / 1000
        return None if self._km is None else self._km[:, : self._km.shape[1] - len(self)] / 1000

    def distances_within(self, chordal: bool = False) -> np.ndarray:
        """Between these located units, in 1,000 km. NaN where the user's distances do not say."""
        if self.coordinates is not None:
            return geography.distances_between(self.coordinates, self.coordinates, chordal) / 1000
        assert self._km is not None
        return np.where(np.eye(len(self)), 0, self._km[:, -len(self) :] / 1000)


def own_units(
    scaler: Scaler, units: pd.Index, points: pd.DataFrame | None = None, km: np.ndarray | None = None
) -> NewUnits:
    """Some of the data's own."""
    return _assembled(scaler, scaler.raw(units), pd.Series([None] * len(units), units, object), points, km)


def given_units(
    scaler: Scaler, info: pd.DataFrame, given: dict[str, Any], coordinates: Any, distances: Any, placed: bool
) -> NewUnits:
    """From the arguments of `Data.new_units`, whose tables of variables are `given` by role."""
    metrics = given["metrics"]
    if isinstance(metrics, pd.Series) and metrics.index.isin(scaler.inputs["metrics"].columns).any():
        given = given | {"metrics": metrics.to_frame().T}  # one unit's row
    raw = {role: variable_table(table, role, None) for role, table in given.items() if table is not None}
    coordinates = None if coordinates is None else geography.checked_coordinates(coordinates)
    distances = None if distances is None else geography.labelled_distances(distances)
    tables = [table for table in (*raw.values(), coordinates, distances) if table is not None]
    if not tables:
        raise InputError("Give the new units' metrics, treatment, covariates or location.")
    units = detached(tables[0].index)
    whole_number("The number of new units", len(units), 0, MAX_NEW_UNITS)
    same_as = scaler.roster.same_as(units, info, distances if coordinates is None else coordinates)
    if absent := raw.keys() - scaler.scales.keys():
        raise InputError(f"The fitted data have no {min(absent)}, so new units cannot have any.")
    raw = {role: _completed(scaler, role, raw.get(role), same_as) for role in scaler.scales}
    if not placed:
        return _assembled(scaler, raw, same_as, None, None)
    ours = same_as.dropna().to_dict()  # a what-if is located under its unit's own label
    tables = [None if table is None else table.rename(index=ours) for table in (coordinates, distances)]
    points, km = scaler.roster.locate(units.map(lambda label: ours.get(label, label)), *tables)
    return _assembled(scaler, raw, same_as, None if points is None else points.set_axis(units), km)


def as_arguments(scaler: Scaler, units: pd.Index) -> dict[str, Any]:
    """Some of the data's own units, as `Data.new_units` takes them."""
    tables = {role: scaler.inputs[role] for role in (*VARIABLES[:-1], "distances")}
    tables["coordinates"] = scaler.roster.coordinates
    return {role: table.loc[units] for role, table in tables.items() if table is not None}


def _completed(scaler: Scaler, role: str, frame: pd.DataFrame | None, same_as: pd.Series) -> pd.DataFrame:
    """With every column of the data's table. One that was left out is unknown, or a what-if's own."""
    units, own = same_as.index, frames.as_frame(scaler.inputs[role], role)
    known = list(own)
    if frame is None:
        frame = pd.DataFrame(index=units)
    elif role == "treatment":
        frame = frame.set_axis(known, axis=1)
    refuse_unknown(f"column of {role}:", frame.columns, known)
    for name in frame.columns.intersection(list(scaler.levels)) if role == "covariates" else ():
        refuse_unknown(f"category of {name!r}:", frame[name].dropna(), scaler.levels[name])
    frame = frames.without_codes(frames.join(frame, units, role), scaler.inputs["missing_codes"])
    own = own.reindex(same_as.to_numpy()).set_axis(units)
    return pd.concat([frame, own.drop(columns=frame.columns)], axis=1)[known]


def _assembled(
    scaler: Scaler, raw: Tables, same_as: pd.Series, points: pd.DataFrame | None, km: np.ndarray | None
) -> NewUnits:
    scaled = scaler.scaled(raw, same_as.index)
    Z = scaler.design(scaled.covariates, scaled.lagged_metrics)
    return NewUnits(same_as.index, *scaled, Z, raw, same_as, points, scaler.roster.fitted_coordinates, km)
