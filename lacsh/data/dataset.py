"""`Data`: the user's tables, joined, checked and put on the model's scale."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import archive, axes, collinearity, frames, geography, namesakes, text
from lacsh.data import history as history_rules
from lacsh.data import pillars as pillar_rules
from lacsh.data.frozen import HandsOutCopies, detached
from lacsh.data.inputs import (
    MAX_NEW_UNITS,
    OTHERS,
    POPULATION,
    VARIABLES,
    check_size,
    checked_inputs,
    variable_table,
    with_suspected_codes,
)
from lacsh.data.new_units import NewUnits
from lacsh.data.policies import Policy
from lacsh.data.revision import revised
from lacsh.data.roster import Roster, count_left_out
from lacsh.data.scales import Scale
from lacsh.errors import InputError, checks_keywords, listing, refuse_unknown
from lacsh.notes import Note
from lacsh.options import whole_number

UNCHANGEABLE = "Data cannot be changed. Use data.replace(...) to prepare it afresh."


class Data(HandsOutCopies):
    """What a model is fitted to. Tables have one row per unit, are joined by label, and are never changed.

    The attributes of the same names are on the model's scale and cover `units`, which have everything.
    Those that lack the treatment or a pre-treatment variable are in `outside`, and the rest in `left_out`.
    The default index ranks `indexed`: these two sets, and the `unplaced`, which lack only a place.
    Every attribute gives a copy, so editing one changes nothing here: use `replace`.

    Parameters
    ----------
    metrics : DataFrame
        The outcomes, one column each, with NaN for a missing cell. A unit may miss a third of them.
    treatment : Series or DataFrame, optional
        The dose of the policy, before the metrics were measured: a number, or yes or no. With several
        columns, the first is the model's own and the rest become `other_policies`.
    covariates, lagged_metrics, lagged_treatment : table, optional
        Values from before the treatment. A lagged metric with the name of a metric shares its transform and
        direction. A covariate that is text becomes an indicator for each category but the commonest.
    lower_is_better : iterable of str, optional
        The metrics to reverse; [] declares that all of them rise with well-being.
    coordinates, distances : DataFrame, optional
        Latitude and longitude, or x and y in km; or else a labelled square table in km. With neither, units
        that are countries are placed at their capitals.
    transforms : dict, optional
        By variable, "log", "log1p", "logit", "sqrt", "cube" or "none", applied before standardising. The
        default model learns the transform of a metric that has none here.
    standardize : bool
        Whether to give each variable mean 0 and sd 1.
    units : DataFrame, optional
        A `name` for each unit, groups (text), a `population`, and indices to compare with (other numbers).
    boundaries : path or GeoDataFrame, optional
        The units' polygons, in any projection, with a column that names them. They give real maps, and their
        centroids serve if no other place is given.
    worst_first : bool
        Give rank 1 to the lowest score, as an index of deprivation does.
    countries : bool, optional
        Whether the labels are countries, if the labels themselves mislead.
    missing_codes, labels : dict, optional
        By variable, the values that mean "unknown" and the name to show in results.
    left_out, notes : iterable, optional
        What an earlier preparation dropped, as (kind, name, reason), and what it changed.
    higher_is_better : iterable of str, optional
        If given, a metric in neither list has no declared direction, and follows those that have one.
    pillars : dict, optional
        The metrics of each pillar, by its name. A metric in none is a pillar by itself.
    pillar_weights : "equal" or dict, optional
        Fixes each pillar's weight in the index. By default the weights are learnt.
    history : DataFrame, optional
        The metrics in other years, indexed by unit and year, and the treatment and covariates if they have
        years. Any cell may be missing, and a unit need not have metrics in `year`.
    year : int, optional
        The year that `metrics` describe. A history needs it.
    other_policies, lagged_other_policies : DataFrame, optional
        Further doses, and their baselines. They enter the adjusted effects alone.
    variable_years : dict, optional
        By policy, the year of its dose: by default that in which the history has those doses, or else the
        year before `year`. By metric, the earliest year that its values come from, if that is not `year`.
    own_year : bool, optional
        False makes effects adjust for the year before the dose's, and not for its own.
    """

    @checks_keywords
    def __init__(
        self,
        metrics: Any,
        treatment: Any = None,
        covariates: Any = None,
        lagged_metrics: Any = None,
        lagged_treatment: Any = None,
        lower_is_better: Iterable[str] | None = None,
        coordinates: Any = None,
        distances: Any = None,
        *,
        transforms: Mapping[str, str] | None = None,
        standardize: bool = True,
        units: Any = None,
        boundaries: Any = None,
        worst_first: bool = False,
        countries: bool | None = None,
        missing_codes: Mapping[str, Any] | None = None,
        labels: Mapping[str, str] | None = None,
        left_out: Any = (),
        notes: Iterable[str] = (),
        higher_is_better: Iterable[str] | None = None,
        pillars: Mapping[str, Iterable[str]] | None = None,
        pillar_weights: str | Mapping[str, float] | None = None,
        history: Any = None,
        year: int | None = None,
        other_policies: Any = None,
        lagged_other_policies: Any = None,
        variable_years: Mapping[str, int] | None = None,
        own_year: bool | None = None,
    ) -> None:
        inputs = checked_inputs(
            {
                "metrics": metrics,
                "treatment": treatment,
                "covariates": covariates,
                "lagged_metrics": lagged_metrics,
                "lagged_treatment": lagged_treatment,
                "lower_is_better": lower_is_better,
                "coordinates": coordinates,
                "distances": distances,
                "transforms": transforms,
                "standardize": standardize,
                "units": units,
                "boundaries": boundaries,
                "worst_first": worst_first,
                "countries": countries,
                "missing_codes": missing_codes,
                "labels": labels,
                "left_out": left_out,
                "notes": notes,
                "higher_is_better": higher_is_better,
                "pillars": pillars,
                "pillar_weights": pillar_weights,
                "history": history,
                "year": year,
                "other_policies": other_policies,
                "lagged_other_policies": lagged_other_policies,
                "variable_years": variable_years,
                "own_year": own_year,
            }
        )
        self._inputs = inputs = detached(inputs)  # from the caller's labels
        self._roster = roster = Roster(inputs)
        self.units: pd.Index = roster.fitted
        self.indexed: pd.Index = roster.indexed
        self.unplaced: pd.Index = roster.unplaced
        self.year: int | None = inputs["year"]
        self.boundaries: pd.Series | None = inputs["boundaries"]
        self.worst_first = bool(inputs["worst_first"])
        self.standardize: bool = inputs["standardize"]
        self.lower_is_better: tuple[str, ...] | None = inputs["lower_is_better"]
        self.located: bool = roster.coordinates is not None or inputs["distances"] is not None
        self.coordinates = None if roster.coordinates is None else _rows(roster.coordinates, self.units)

        raw = self._raw_tables(self.units)
        self._levels = text.levels_of(raw["covariates"]) if "covariates" in raw else {}
        self._scales: dict[str, Scale] = {}
        for role in VARIABLES[:-1]:
            if role in raw:
                reverse = (self.lower_is_better or ()) if role.endswith("metrics") else ()
                table = self._numbers(raw, role)
                check_size(0, table.shape[1], role)
                self._scales[role] = Scale.of(table, inputs["transforms"], self.standardize, reverse)
        self.metrics, self.treatment, self.covariates, self.lagged_metrics = self._scaled(raw, self.units)
        self.lagged_treatment: pd.Series | None = None
        if "lagged_treatment" in raw:
            self.lagged_treatment = self._scales["treatment"].to_model(raw["lagged_treatment"]).iloc[:, 0]

        collinearity.refuse_copies(self.metrics)
        self.pruned = collinearity.pruned_lags(self.covariates, self.lagged_metrics)
        self.Z = self._design(self.covariates, self.lagged_metrics)
        collinearity.check_design(self.Z, self.treatment)
        for name in self.policies[1:]:
            self.policy(name)  # refuses one that is constant, or that its transform cannot take
        if len(roster.outside):
            _ = self.outside  # now, so that a bad cell of theirs is refused before any sampling
        self._frozen = True

    def __setattr__(self, name: str, value: object) -> None:
        if "_frozen" in self.__dict__:
            raise AttributeError(UNCHANGEABLE)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(UNCHANGEABLE)

    def __repr__(self) -> str:
        treatment = "no treatment" if self.treatment is None else f"treatment {self.treatment.name!r}"
        return (
            f"<Data: {len(self.units)} units, {self.metrics.shape[1]} metrics, {treatment}, "
            f"{len(self._roster.outside)} without a dose or a past, "
            f"{count_left_out(self.left_out, self.unplaced)} left out>"
        )

    def _raw_tables(self, units: pd.Index) -> dict[str, pd.DataFrame]:
        tables = {role: self._inputs[role] for role in VARIABLES if self._inputs[role] is not None}
        return {role: _rows(frames.as_frame(table, role), units) for role, table in tables.items()}

    def _numbers(self, raw: dict[str, pd.DataFrame], role: str) -> pd.DataFrame:
        has_text = role == "covariates" and (self._levels or (raw[role].dtypes != np.float64).any())
        return text.indicators(raw[role], self._levels) if has_text else raw[role]

    def _scaled(
        self, raw: dict[str, pd.DataFrame], units: pd.Index
    ) -> tuple[pd.DataFrame, pd.Series | None, pd.DataFrame, pd.DataFrame]:
        scaled = {role: scale.to_model(self._numbers(raw, role)) for role, scale in self._scales.items()}
        absent = pd.DataFrame(np.empty((len(units), 0)), units, pd.Index([], dtype=object))
        treatment = scaled["treatment"].iloc[:, 0] if "treatment" in scaled else None
        return (
            scaled["metrics"],
            treatment,
            scaled.get("covariates", absent),
            scaled.get("lagged_metrics", absent),
        )

    def _design(self, covariates: pd.DataFrame, lagged: pd.DataFrame) -> pd.DataFrame:
        kept = [j for j, name in enumerate(lagged.columns) if name not in self.pruned]
        values = np.hstack([np.ones((len(lagged), 1)), covariates.to_numpy(), lagged.to_numpy()[:, kept]])
        return pd.DataFrame(values, lagged.index, ["intercept", *covariates, *lagged.columns[kept]])

    def distance_matrix(self, chordal: bool = False) -> np.ndarray:
        """Between the fitted units, in 1,000 km. `chordal` goes through the globe instead of round it."""
        if self.coordinates is not None:
            km = geography.distances_between(self.coordinates, self.coordinates, chordal)
            return np.divide(km, 1000, out=km)
        if not self.located:
            raise InputError("These units have no locations. Give coordinates or distances.")
        return np.ascontiguousarray(self._inputs["distances"].loc[self.units, self.units].to_numpy() / 1000)

    @property
    def given_metrics(self) -> pd.DataFrame:
        """The metrics of `indexed`, in the user's units."""
        return self._inputs["metrics"].loc[self.indexed]

    @property
    def transforms(self) -> dict[str, str]:
        """Those that were declared."""
        return self._inputs["transforms"]

    @property
    def metric_spreads(self) -> np.ndarray:
        """What each metric was divided by, after its transform."""
        return np.abs(self._scales["metrics"].spread)

    @property
    def directions(self) -> pd.Series:
        """By metric: 1 if higher is declared better, -1 if lower is, and 0 if neither."""
        metrics, higher = self.metrics.columns, self._inputs["higher_is_better"]
        declared = self.lower_is_better is not None if higher is None else metrics.isin(higher)
        return pd.Series(np.where(metrics.isin(self.lower_is_better or ()), -1, np.int_(declared)), metrics)

    @property
    def pillars(self) -> dict[str, list[str]]:
        """The metrics of every pillar, the declared ones first. Empty if there are none."""
        given = self._inputs
        return pillar_rules.all_pillars(
            given["pillars"], given["pillar_weights"], self.metrics.columns.tolist()
        )

    @property
    def pillar_weights(self) -> dict[str, float] | None:
        """The fixed weights, summing to one. None if they are to be learnt."""
        return pillar_rules.shares_of(self._inputs["pillar_weights"], list(self.pillars))

    @cached_property
    def fitted(self) -> NewUnits:
        """The tables of `units` in one object, as `outside` has its own."""
        return self._new_units(self.units, self._raw_tables(self.units), None, None)

    @cached_property
    def outside(self) -> NewUnits:
        """The units that have metrics but lack the treatment or a pre-treatment variable."""
        units = self._roster.outside
        return self._new_units(units, self._raw_tables(units), *self._roster.locate(units, None, None))

    @checks_keywords
    def new_units(
        self,
        metrics: Any = None,
        treatment: Any = None,
        covariates: Any = None,
        lagged_metrics: Any = None,
        coordinates: Any = None,
        distances: Any = None,
        *,
        placed: bool = True,
    ) -> NewUnits:
        """Put further units, given in the user's units with any part missing, on this data's scale.

        A label that names one of these data's units is a what-if: the columns left out keep its own values.

        Parameters
        ----------
        metrics, treatment, covariates, lagged_metrics, coordinates : table, optional
            As for `Data`, with a row for each new unit.
        distances : DataFrame, optional
            In km, with a row for each new unit and a column for each fitted one. Columns for the new units
            let them be drawn jointly.
        placed : bool
            Whether their places are needed.
        """
        if isinstance(metrics, pd.Series) and metrics.index.isin(self.metrics.columns).any():
            metrics = metrics.to_frame().T  # one unit's row
        given = dict(zip(VARIABLES, (metrics, treatment, covariates, lagged_metrics), strict=False))
        raw = {role: variable_table(table, role, None) for role, table in given.items() if table is not None}
        coordinates = None if coordinates is None else geography.checked_coordinates(coordinates)
        distances = None if distances is None else geography.labelled_distances(distances)
        tables = [table for table in (*raw.values(), coordinates, distances) if table is not None]
        if not tables:
            raise InputError("Give the new units' metrics, treatment, covariates or location.")
        units = detached(tables[0].index)
        whole_number("The number of new units", len(units), 0, MAX_NEW_UNITS)
        same_as = self._roster.same_as(units, self.info, distances if coordinates is None else coordinates)
        if absent := raw.keys() - self._scales.keys():
            raise InputError(f"The fitted data have no {min(absent)}, so new units cannot have any.")
        fitted = self._raw_tables(self.units[:0])
        for role in self._scales:
            frame, known = raw.get(role, pd.DataFrame(index=units)), list(fitted[role])
            if role == "treatment" and role in raw:
                frame = frame.set_axis(known, axis=1)
            refuse_unknown(f"column of {role}:", frame.columns, known)
            for name in frame.columns.intersection(list(self._levels)) if role == "covariates" else ():
                refuse_unknown(f"category of {name!r}:", frame[name].dropna(), self._levels[name])
            own = frames.as_frame(self._inputs[role], role).reindex(same_as.to_numpy()).set_axis(units)
            frame = frames.without_codes(frames.join(frame, units, role), self._inputs["missing_codes"])
            raw[role] = pd.concat([frame, own.drop(columns=frame.columns)], axis=1)[known]
        if not placed:
            return self._new_units(units, raw, None, None, same_as)
        ours = same_as.dropna().to_dict()  # a what-if is located under its unit's own label
        tables = [None if table is None else table.rename(index=ours) for table in (coordinates, distances)]
        points, km = self._roster.locate(units.map(lambda label: ours.get(label, label)), *tables)
        return self._new_units(units, raw, None if points is None else points.set_axis(units), km, same_as)

    def as_new(self, units: pd.Index, other: Data) -> NewUnits:
        """Some of these data's units, as new units of `other`, which lacks them."""
        tables = {role: self._inputs[role] for role in (*VARIABLES[:-1], "distances")}
        tables["coordinates"] = self._roster.coordinates
        return other.new_units(
            **{role: table.loc[units] for role, table in tables.items() if table is not None}
        )

    def _new_units(
        self,
        units: pd.Index,
        raw: dict[str, pd.DataFrame],
        points: pd.DataFrame | None,
        km: np.ndarray | None,
        same_as: pd.Series | None = None,
    ) -> NewUnits:
        metrics, treatment, covariates, lagged = self._scaled(raw, units)
        Z = self._design(covariates, lagged)
        same_as = pd.Series([None] * len(units), units, object) if same_as is None else same_as
        return NewUnits(
            units, metrics, treatment, covariates, lagged, Z, raw, same_as, points, self.coordinates, km
        )

    @cached_property
    def info(self) -> pd.DataFrame:
        """For `indexed`: the name, and where known the code, groups, place and indices."""
        return self.tracked.loc[self.indexed]

    @cached_property
    def tracked(self) -> pd.DataFrame:
        """As `info`, with the units that have too few metrics in `year` but may have them in others."""
        return namesakes.told_apart(self._roster.info())

    @property
    def years(self) -> list[int]:
        """Those of `history`, in order. Empty if there is none."""
        return (
            [] if self._inputs["history"] is None else self._inputs["history"].index.unique("year").tolist()
        )

    @property
    def history(self) -> pd.DataFrame | None:
        """The variables in the user's units, with a row for each of `tracked` and `years`."""
        return self._history[0]

    @cached_property
    def _history(self) -> tuple[pd.DataFrame | None, list[str]]:
        if (table := self._inputs["history"]) is None:
            return None, []
        return history_rules.usable(
            table[table.index.isin(self._roster.tracked, level="unit")], self.transforms
        )

    @property
    def groups(self) -> list[str]:
        """The columns of `info` that sort the units into groups, such as region."""
        others = ["name", "iso3", *axes.SPHERICAL, POPULATION, *self.comparisons]
        info = self.info.drop(columns=others, errors="ignore")
        return [name for name in info.columns if info[name].nunique() > 1]

    @property
    def comparisons(self) -> tuple[str, ...]:
        """The columns of `info` that hold other indices, such as the HDI."""
        table = self._inputs["units"]
        numeric = () if table is None else table.columns[table.dtypes == np.float64]
        return tuple(name for name in numeric if name not in (*axes.SPHERICAL, POPULATION))

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """Everything that is not fitted, and why. The kinds are unit, aggregate, unmatched and column."""
        why = "its lag is collinear with other columns, so the propensity model (alone) omits it"
        pruned = [("column", name, why) for name in self.pruned]
        rows = [*self._inputs["left_out"], *self._roster.left_out(), *pruned]
        rows = [(kind, name, Note.of(why)) for kind, name, why in rows]
        return pd.DataFrame(rows, columns=["kind", "name", "reason"], dtype=object)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """A sentence for every correction, every gap and every unit that lacks a dose or a past."""
        return (*self._inputs["notes"], *self._roster.notes(), *self._history[1])

    def label(self, variable: Hashable) -> str:
        """The name to show for a variable."""
        if variable == "treatment" and self._inputs["treatment"] is not None:
            variable = self._inputs["treatment"].name
        return str(self._inputs["labels"].get(variable, variable))

    @property
    def policies(self) -> list[str]:
        """The names of the treatment and the other policies."""
        tables = [self._inputs[role] for role in ("treatment", "other_policies")]
        return [
            str(name) for table in tables if table is not None for name in frames.as_frame(table, "treatment")
        ]

    def policy(self, name: str | None = None) -> Policy:
        """One policy's doses, by its name or label. By default the first."""
        names = self.policies
        if not names:
            raise InputError("These data have no treatment.")
        labels = {self.label(known): known for known in names} | dict(zip(names, names, strict=True))
        refuse_unknown("policy", [] if name is None else [str(name)], labels)
        name = names[0] if name is None else labels[str(name)]
        return Policy.of(name, self._inputs, self.units, self._history[0])

    def dose_to_model(self, dose: Any) -> Any:
        """A dose or doses in the user's units, on the scale of `treatment`: a float, or an array."""
        return self.policy().to_model(dose)

    def dose_from_model(self, dose: Any) -> Any:
        """The inverse of `dose_to_model`."""
        return self.policy().from_model(dose)

    def metrics_to_model(self, given: pd.DataFrame) -> pd.DataFrame:
        """All the metrics, from the user's units to the scale of `metrics`."""
        return self._scales["metrics"].to_model(given)

    def metrics_from_model(self, values: Any) -> np.ndarray:
        """Values on the scale of `metrics`, with the metrics on the last axis, in the user's units."""
        return self._scales["metrics"].from_model(np.asarray(values, float))

    def find(self, label: Hashable) -> Hashable:
        """The label of the one of `indexed` with this label, name or country code."""
        units = self._roster.indexed
        if isinstance(label, Hashable) and label in units:
            return frames.plain_label(units[units.get_loc(label)])
        if len(sharing := namesakes.sharing(self.info, label)) > 1:
            raise InputError(f"{label!r} could be any of {listing(sharing)}.")
        return self._roster.find(label, self.info, self.left_out)

    @property
    def inputs(self) -> dict[str, Any]:
        """The constructor's arguments, joined by label and in the user's units."""
        return self._inputs

    def replace(self, **changes: Any) -> Data:
        """These data prepared afresh with some arguments changed. Settings of removed variables lapse."""
        return Data(**revised(self._inputs, changes))

    def subset(self, units: Iterable[Hashable], reason: str = "it is not in the chosen subset") -> Data:
        """These data for some units only, standardised and pruned afresh. The rest are listed as left out.

        Parameters
        ----------
        units : iterable of labels, or Series of bool by label
            Those to keep.
        reason : str
            Why the others are left out.
        """
        everyone = self._inputs["metrics"].index
        chosen = [unit if unit in everyone else self.find(unit) for unit in frames.chosen_labels(units)]
        keep = everyone.isin(chosen)
        dropped = [
            ("unit", unit, reason) for unit in self._roster.ranked.difference(everyone[keep], sort=False)
        ]
        left_out = (*self._inputs["left_out"], *self._roster.left_out(), *dropped)
        tables = {
            role: table[keep]
            for role in (*VARIABLES, *OTHERS.values(), "coordinates")
            if (table := self._inputs[role]) is not None
        }
        if (km := self._inputs["distances"]) is not None:
            tables["distances"] = km.loc[keep, keep]
        return self.replace(**tables, left_out=left_out)

    def to_bytes(self) -> bytes:
        """The same data always give the same bytes."""
        return archive.pack(self._inputs)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Data:
        inputs = archive.unpack(packed)
        # Stored values were accepted once, and stay so if the search for codes has since grown stricter.
        accepted = dict.fromkeys(with_suspected_codes(inputs), ())
        return cls(**inputs | {"missing_codes": accepted | inputs["missing_codes"]})


def _rows(frame: pd.DataFrame, units: pd.Index) -> pd.DataFrame:
    return frame if len(frame) == len(units) else frame.loc[units]
