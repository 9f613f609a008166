"""Who the units are, where they are, and which of them are fitted, scored afterwards or left out."""

from collections import Counter
from collections.abc import Hashable, Sized
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import axes, boundaries, countries, frames, geography
from lacsh.data.inputs import VARIABLES
from lacsh.errors import InputError, listing, unknown
from lacsh.notes import Note

FEWEST_UNITS = 5
LACKS = {
    "treatment": "the treatment {}",
    "covariates": "{}",
    "lagged_metrics": "the baseline of {}",
    "lagged_treatment": "the baseline of {}",
}


def too_few_metrics(gaps: np.ndarray) -> np.ndarray:
    """Whether a unit lacks over a third of the metrics, which are the second axis."""
    return 3 * gaps.sum(axis=1) > gaps.shape[1]


def count_left_out(left_out: pd.DataFrame, unplaced: Sized = ()) -> int:
    """The units that no model ranks. An aggregate is not a unit."""
    return int(left_out["kind"].isin(["unit", "unmatched"]).sum()) - len(unplaced)


class Roster:
    """Sorts the rows of checked inputs into `fitted`, `outside`, `unplaced` and those left out.

    `ranked` is the first two, which the joint model ranks; `indexed` is all three, which the default ranks.
    `tracked` adds the units that lack only metrics, which they may have in other years.
    """

    def __init__(self, inputs: dict[str, Any]) -> None:
        self._inputs = inputs
        self._labels = labels = inputs["metrics"].index
        self._reasons: dict[int, tuple[str, str]] = {}
        self._codes = self._country_codes()
        self.coordinates: pd.DataFrame | None = inputs["coordinates"]
        if inputs["boundaries"] is not None and self.coordinates is None and inputs["distances"] is None:
            self.coordinates = boundaries.centroids(inputs["boundaries"])
        self._find_aggregates()
        unplaced = self._find_unlocated()
        gaps = np.isnan(inputs["metrics"].to_numpy())
        sparse = np.zeros(len(labels), bool)
        for i in np.flatnonzero(too_few_metrics(gaps)).tolist():
            if unplaced[i]:  # the graver reason is the one to give
                unplaced[i] = False
                del self._reasons[i]
            lacking = listing(inputs["metrics"].columns[gaps[i]], most=4)
            why = Note("it lacks over a third of the metrics", detail=lacking)
            sparse[i] = i not in self._reasons
            self._reasons.setdefault(i, ("unit", why))

        ranked = np.ones(len(labels), bool)
        ranked[list(self._reasons)] = False
        complete = ranked.copy()
        for role in VARIABLES[1:]:
            if inputs[role] is not None:
                complete &= ~pd.isna(inputs[role].to_numpy()).reshape(len(labels), -1).any(axis=1)
        self.ranked, self.fitted, self.outside = labels[ranked], labels[complete], labels[ranked & ~complete]
        self.indexed, self.unplaced = labels[ranked | unplaced], labels[unplaced]
        self.tracked = labels[ranked | unplaced | sparse]
        if len(self.fitted) < FEWEST_UNITS:
            raise self._too_few()
        if self.coordinates is not None:
            geography.refuse_shared_points(self.coordinates if ranked.all() else self.coordinates[ranked])
        elif inputs["distances"] is not None:
            geography.refuse_zero_distances(inputs["distances"].loc[ranked, ranked])

    @property
    def fitted_coordinates(self) -> pd.DataFrame | None:
        return None if self.coordinates is None else frames.rows(self.coordinates, self.fitted)

    def _country_codes(self) -> list[str | None] | None:
        """Each row's ISO3 code, if the units are countries."""
        declared = self._inputs["countries"]
        if countries.are_countries(self._labels) if declared is None else declared:
            return [countries.identify(label) for label in self._labels]
        return None

    def _find_aggregates(self) -> None:
        for i, code in enumerate(self._codes or ()):
            if code is None and countries.is_aggregate(self._labels[i]):
                self._reasons[i] = ("aggregate", countries.AGGREGATE)

    def _find_unlocated(self) -> np.ndarray:
        """Returns which rows are units that lack only a place, so far."""
        inputs, why = self._inputs, "it has no coordinates"
        if inputs["distances"] is not None:
            nowhere, why = np.isnan(np.diag(inputs["distances"])), "it has no distances"
        elif self.coordinates is not None:
            nowhere = np.isnan(self.coordinates.to_numpy()).any(axis=1)
        elif self._codes is not None:
            self.coordinates = countries.capitals(self._codes).set_axis(self._labels)
            nowhere = np.isnan(self.coordinates.to_numpy()).any(axis=1)
            for i in np.flatnonzero(nowhere).tolist():
                if self._codes[i] is None and i not in self._reasons:
                    countries.refuse_ambiguous(self._labels[i])
                    self._reasons[i] = ("unmatched", countries.why_unmatched(self._labels[i]))
        else:
            nowhere = np.zeros(len(self._labels), bool)
        nowhere[list(self._reasons)] = False
        self._reasons |= dict.fromkeys(np.flatnonzero(nowhere).tolist(), ("unit", why))
        return nowhere

    def _lacking(self, units: pd.Index) -> list[list[str]]:
        """For each unit, the treatment and pre-treatment variables that it has no value of."""
        lacking: list[list[str]] = [[] for _ in units]
        for role, wording in LACKS.items():
            if self._inputs[role] is not None:
                table = frames.as_frame(self._inputs[role], role).loc[units]
                for i, j in np.argwhere(table.isna().to_numpy()):
                    lacking[i].append(wording.format(table.columns[j]))
        return lacking

    def _too_few(self) -> InputError:
        causes = Counter(f"Lacking {name}" for names in self._lacking(self.outside) for name in names)
        causes.update(f"Left out because {Note.of(why).gist}" for _, why in self._reasons.values())
        detail = "".join(f" {cause}: {count}." for cause, count in causes.most_common(3))
        return InputError(
            f"A fit needs at least {FEWEST_UNITS} units, but only {len(self.fitted)} of "
            f"{len(self._labels)} can be fitted.{detail}"
        )

    def left_out(self) -> list[tuple[str, Hashable, str]]:
        rows = sorted(self._reasons.items())
        return [(kind, frames.plain_label(self._labels[i]), why) for i, (kind, why) in rows]

    def notes(self) -> list[str]:
        gaps = self._inputs["metrics"].loc[self.indexed].isna()
        missing = [
            f"{name} is missing for {listing(gaps.index[gap], most=len(gap))}."
            for name, gap in gaps.items()
            if gap.any()
        ]
        outside = [
            f"{unit} is ranked, but is outside the fit of the policy: it lacks {listing(names)}."
            for unit, names in zip(self.outside, self._lacking(self.outside), strict=True)
        ]
        return missing + outside

    def info(self) -> pd.DataFrame:
        info = pd.DataFrame({"name": self._labels.map(str)}, self._labels, dtype=object)
        if self._codes is not None:
            known = countries.table().reindex(pd.Index(self._codes)).set_axis(self._labels)
            coded = [countries.is_code(label) for label in self._labels]  # a name stays as the user spelt it
            info["name"] = known["name"].where(np.array(coded)).fillna(info["name"])
            info["iso3"] = self._codes
            info = info.join(known[["region", "income_group", *axes.SPHERICAL]])
        if self.coordinates is not None and geography.is_spherical(self.coordinates):
            info[axes.SPHERICAL] = self.coordinates
        if self._inputs["units"] is not None:
            for name, column in self._inputs["units"].items():
                info[name] = column.where(column.notna(), info[name]) if name in info else column
        return info.loc[self.tracked]

    def find(self, label: object, info: pd.DataFrame, left_out: pd.DataFrame) -> Hashable:
        """The one unit that `label` names other than exactly."""
        key, code = str(label).strip().casefold(), countries.identify(label) if self._codes else None
        for column in (info.index, info["name"]):
            found = info.index[[str(text).casefold() == key for text in column]]
            if len(found) > 1:
                raise InputError(f"{label!r} could be any of {listing(found)}.")
            if len(found):
                return frames.plain_label(found[0])
        if code is not None and (info["iso3"] == code).any():
            return frames.plain_label(info.index[info["iso3"] == code][0])
        for kind, name, why in left_out.itertuples(index=False):
            if kind != "column" and (
                str(name).casefold() == key or (code and countries.identify(name) == code)
            ):
                raise InputError(f"{name} was left out: {why}.")
        if self._codes:
            countries.refuse_ambiguous(label)
        if code is not None:
            raise InputError(f"{label} is not among the units of these data.")
        raise unknown("unit", label, dict.fromkeys([*info.index, *info["name"]]))

    def same_as(self, units: pd.Index, info: pd.DataFrame, place: pd.DataFrame | None) -> pd.Series:
        """For each new label, the one of `indexed` that it names, or None.

        `place` has their coordinates or distances. A label with another place is another unit.
        """
        by_key = {
            str(name).casefold(): unit for unit, name in info["name"].drop_duplicates(keep=False).items()
        }
        by_code = {code: unit for unit, code in info["iso3"].dropna().items()} if self._codes else {}
        found = []
        for label in units:
            unit = label if label in self.indexed else by_key.get(str(label).strip().casefold())
            unit = by_code.get(countries.identify(label)) if unit is None else unit
            found.append(None if unit is None or self._is_elsewhere(unit, label, place) else unit)
        return pd.Series(found, units, object)

    def _is_elsewhere(self, unit: Hashable, label: Hashable, place: pd.DataFrame | None) -> bool:
        if place is None or label not in place.index:
            return False
        if self.coordinates is None or not place.columns.equals(self.coordinates.columns):
            return not place.loc[[label]].iloc[0].get(str(unit), np.inf) < geography.NEAREST_KM
        km = geography.distances_between(place.loc[[label]], self.coordinates.loc[[unit]])
        return bool(km[0, 0] >= geography.NEAREST_KM)

    def locate(
        self, units: pd.Index, coordinates: pd.DataFrame | None, distances: pd.DataFrame | None
    ) -> tuple[pd.DataFrame | None, np.ndarray | None]:
        """For new units, their coordinates or else their km to the fitted ones and each other.

        One that has a fitted unit's label may have its place too.
        """
        if self.coordinates is not None and distances is None:
            points = self._new_coordinates(units, coordinates, self.coordinates)
            km, close = None, geography.close_pairs(points, self.coordinates.loc[self.fitted])
        elif self.coordinates is None and self._inputs["distances"] is None:
            return None, None
        else:
            points, km = None, self._new_distances(units, distances)
            others = self.fitted.get_indexer(units)[:, None] != np.arange(len(self.fitted))
            close = np.argwhere(others & (km[:, : len(self.fitted)] < geography.NEAREST_KM))
        for i, j in close[:1]:
            raise geography.too_close(f"The new unit {units[i]}", f"the fitted unit {self.fitted[j]}")
        return points, km

    def _new_coordinates(
        self, units: pd.Index, given: pd.DataFrame | None, known: pd.DataFrame
    ) -> pd.DataFrame:
        if given is not None and not given.columns.equals(known.columns):
            raise InputError(
                f"New units need the same coordinates as the fitted ones: {listing(known.columns)}."
            )
        points = known.reindex(units) if given is None else frames.join(given, units, "coordinates")
        if self._codes is not None and geography.is_spherical(known):
            capitals = countries.capitals([countries.identify(unit) for unit in units])
            points = points.fillna(capitals.set_axis(units))
        if len(nowhere := units[points.isna().any(axis=1)]):
            raise InputError(f"Give the coordinates of {listing(nowhere)}.")
        return points

    def _new_distances(self, units: pd.Index, given: pd.DataFrame | None) -> np.ndarray:
        columns = [*self.fitted, *units]
        if given is None:
            km = self._inputs["distances"].reindex(index=units, columns=columns).to_numpy()
        else:
            km = frames.join(given, units, "distances").reindex(columns=list(map(str, columns))).to_numpy()
        if len(bad := np.argwhere(np.isnan(km[:, : len(self.fitted)]))):
            i, j = bad[0]
            raise InputError(f"Give the distance from the new unit {units[i]} to {self.fitted[j]}, in km.")
        return km
