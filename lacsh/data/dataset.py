"""`Data`: the user's tables, joined, checked and put on the model's scale."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import archive, axes, collinearity, frames, geography, namesakes
from lacsh.data import history as history_rules
from lacsh.data import pillars as pillar_rules
from lacsh.data.frozen import HandsOutCopies, detached
from lacsh.data.inputs import (
    OTHERS,
    POPULATION,
    VARIABLES,
    checked_inputs,
    with_suspected_codes,
)
from lacsh.data.new_units import NewUnits, as_arguments, given_units, own_units
from lacsh.data.policies import Policy
from lacsh.data.revision import revised
from lacsh.data.roster import Roster, count_left_out
from lacsh.data.scaler import Scaler
from lacsh.errors import InputError, checks_keywords, listing, refuse_unknown
from lacsh.notes import Note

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
        given = dict(locals())  # in the signature's order, which the stored bytes follow
        del given["self"]
        self._inputs = inputs = detached(checked_inputs(given))  # from the caller's labels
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
        self.coordinates = roster.fitted_coordinates

        self._scaler = scaler = Scaler(inputs, roster)
        self.metrics, self.treatment, self.covariates, self.lagged_metrics = scaler.fitted
        self.lagged_treatment: pd.Series | None = scaler.lagged_treatment()
        collinearity.refuse_copies(self.metrics)
        self.pruned = scaler.pruned
        self.Z = scaler.design(self.covariates, self.lagged_metrics)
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
        return np.abs(self._scaler.scales["metrics"].spread)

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
        return pillar_rules.all_pillars(given["pillars"], given["pillar_weights"], list(given["metrics"]))

    @property
    def pillar_weights(self) -> dict[str, float] | None:
        """The fixed weights, summing to one. None if they are to be learnt."""
        return pillar_rules.shares_of(self._inputs["pillar_weights"], list(self.pillars))

    @cached_property
    def fitted(self) -> NewUnits:
        """The tables of `units` in one object, as `outside` has its own."""
        return own_units(self._scaler, self._roster.fitted)

    @cached_property
    def outside(self) -> NewUnits:
        """The units that have metrics but lack the treatment or a pre-treatment variable."""
        units = self._roster.outside
        return own_units(self._scaler, units, *self._roster.locate(units, None, None))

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
        given = dict(zip(VARIABLES, (metrics, treatment, covariates, lagged_metrics), strict=False))
        return given_units(self._scaler, self.info, given, coordinates, distances, placed)

    def as_new(self, units: pd.Index, other: Data) -> NewUnits:
        """Some of these data's units, as new units of `other`, which lacks them."""
        return other.new_units(**as_arguments(self._scaler, units))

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
        table = self._inputs["history"]
        return [] if table is None else table.index.unique("year").tolist()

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
        return self._scaler.scales["metrics"].to_model(given)

    def metrics_from_model(self, values: Any) -> np.ndarray:
        """Values on the scale of `metrics`, with the metrics on the last axis, in the user's units."""
        return self._scaler.scales["metrics"].from_model(np.asarray(values, float))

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
