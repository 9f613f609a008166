"""The arguments of `Data`, checked and joined by label, still in the user's units."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import boundaries, frames, geography, history, pillars, text
from lacsh.data.policies import MAX_POLICIES
from lacsh.data.scales import TRANSFORMS
from lacsh.data.sentinels import suspected_codes
from lacsh.errors import InputError, refuse_unknown, unknown
from lacsh.options import whole_number

MAX_UNITS, MAX_METRICS = 250_000, 200  # the second holds for covariates and lagged metrics too
MAX_NEW_UNITS = 10_000
POPULATION = "population"  # a column of the table of units
SERIES = ("treatment", "lagged_treatment")
VARIABLES = ("metrics", "treatment", "covariates", "lagged_metrics", "lagged_treatment")
OTHERS = {"treatment": "other_policies", "lagged_treatment": "lagged_other_policies"}
BY_VARIABLE = ("transforms", "missing_codes", "labels")


def check_size(n_units: int, n_columns: int, what: str = "metrics") -> None:
    if n_units > MAX_UNITS:
        raise InputError(f"There are {n_units:,} units, and the limit is {MAX_UNITS:,}.")
    if n_columns > MAX_METRICS:
        raise InputError(f"There are {n_columns:,} {what}, and the limit is {MAX_METRICS}.")


def variable_table(table: Any, role: str, units: pd.Index | None) -> pd.DataFrame:
    """One of the five tables of variables, as numbers. A treatment is a table of one column here."""
    if role == "lagged_treatment" and isinstance(table, int | float):
        table = pd.Series(table, units)
    frame = frames.as_frame(table, role, units)
    check_size(len(frame) if role == "metrics" else 0, frame.shape[1], role)
    if role in SERIES and frame.shape[1] != 1:
        raise InputError(f"{role} must be one column, not {frame.shape[1]}.")
    if not role.endswith("metrics"):
        frame = text.with_answers(frame)
    return text.mixed(frame, role) if role == "covariates" else frames.numeric(frame, role)


def split_policies(given: dict[str, Any]) -> dict[str, Any]:
    """A table of several treatments as its first column and the other policies, and their lags likewise."""
    table, lags = given["treatment"], given["lagged_treatment"]
    if not isinstance(table, pd.DataFrame) or table.shape[1] < 2:
        return given
    if table.columns.has_duplicates:
        raise InputError(f"treatment has two columns named {table.columns[table.columns.duplicated()][0]!r}.")
    split: dict[str, Any] = {"treatment": table.iloc[:, 0], "other_policies": table.iloc[:, 1:]}
    if isinstance(lags, int | float):
        lags = pd.DataFrame(lags, table.index, table.columns)
    if isinstance(lags, pd.DataFrame):
        split["lagged_treatment"] = lags.get(table.columns[0])
        split["lagged_other_policies"] = lags.drop(columns=table.columns[0], errors="ignore")
    return given | split


def variable_names(tables: Mapping[str, Any]) -> list[str]:
    """Every name that a transform, a label or missing codes can be given for."""
    found: list[str] = []
    for role in (*VARIABLES[:-1], "other_policies"):
        if tables.get(role) is not None:
            found += frames.names(frames.as_frame(tables[role], role).columns)
    return list(dict.fromkeys(found))


def with_suspected_codes(tables: Mapping[str, Any]) -> list[str]:
    """The variables that hold what looks like a code for a missing value."""
    given = [frames.as_frame(tables[role], role) for role in VARIABLES if tables.get(role) is not None]
    columns = (column for table in given for column in table.select_dtypes(float).items())
    return [str(name) for name, column in columns if suspected_codes(column.to_numpy()).any()]


def checked_inputs(given: dict[str, Any]) -> dict[str, Any]:
    """`given` in one canonical form, from which the same `Data` is built again."""
    given, tables = split_policies(given), {"metrics": variable_table(given["metrics"], "metrics", None)}
    past = None if given["history"] is None else history.labelled(given["history"])
    if past is not None and len(absent := history.absent_units(past, tables["metrics"])):
        check_size(len(tables["metrics"]) + len(absent), 0)
        tables["metrics"] = tables["metrics"].reindex(tables["metrics"].index.append(absent))
    units = tables["metrics"].index
    left_out = [(kind, frames.plain_label(name), why) for kind, name, why in _rows(given["left_out"])]
    left_out = [row for row in left_out if row[0] == "column" or row[1] not in units]
    without_metrics: dict[Any, None] = {}
    for role in (*VARIABLES[1:], *OTHERS.values()):
        if given[role] is not None and (frame := variable_table(given[role], role, units)).shape[1]:
            tables[role] = frames.join(frame, units, role)
            if len(frame) > len(units):
                without_metrics |= dict.fromkeys(frame.index.difference(units, sort=False))
    listed = {name for kind, name, _ in left_out if kind != "column"}
    left_out += [("unit", unit, "it has no metrics") for unit in without_metrics if unit not in listed]
    _check_roles(tables)

    inputs: dict[str, Any] = dict.fromkeys(given) | _checked_options(given, tables)
    for role, frame in tables.items():
        if role == "lagged_treatment":
            frame = frame.set_axis(tables["treatment"].columns, axis=1)
        frame = frames.without_codes(frame, inputs["missing_codes"])
        inputs[role] = frame.iloc[:, 0] if role in SERIES else frame
    if past is not None:
        inputs["history"] = history.checked(past, inputs["year"], inputs, inputs["missing_codes"])
    return inputs | _checked_places(given, units) | {"left_out": tuple(left_out)}


def remaining_history(old: Mapping[str, Any], new: Mapping[str, Any]) -> pd.DataFrame | None:
    """What holds of the `old` inputs' history in the `new`. That of a rescaled variable would mislead."""
    table, metrics = old["history"], variable_table(new["metrics"], "metrics", None)
    now = {
        role: variable_table(new[role], role, metrics.index)
        for role in history.DATED
        if new[role] is not None
    }
    after = history.variables(now)
    kept = table.columns.intersection(after.columns).difference(
        history.mostly_differing(history.variables(old), after)
    )
    rows = table.index.isin(metrics.index, level="unit")
    return table.loc[rows, kept] if rows.any() and kept.isin(metrics.columns).any() else None


def _rows(left_out: Any) -> Iterable[tuple[str, Any, str]]:
    return left_out.itertuples(index=False) if isinstance(left_out, pd.DataFrame) else left_out


def _check_roles(tables: dict[str, pd.DataFrame]) -> None:
    if tables["metrics"].shape[1] < 2:
        raise InputError("An index needs at least two metrics. One alone is its own ranking.")
    if "lagged_treatment" in tables and "treatment" not in tables:
        raise InputError("lagged_treatment was given without a treatment.")
    _check_policies(tables)
    regressors = ["intercept"]
    for role in ("covariates", "lagged_metrics"):
        for name in tables.get(role, ()):
            if name in regressors:
                raise InputError(
                    f"{name!r} is named twice among the intercept, the covariates and the lagged metrics. "
                    "Rename it, or leave one out."
                )
            regressors.append(str(name))


def _check_policies(tables: dict[str, pd.DataFrame]) -> None:
    others = list(tables.get("other_policies", ()))
    refuse_unknown("policy among the lagged doses:", tables.get("lagged_other_policies", ()), others)
    if others and "treatment" not in tables:
        raise InputError("other_policies were given without a treatment.")
    whole_number("The number of policies", len(others) + 1, 1, MAX_POLICIES)
    for role in ("metrics", "treatment", "covariates"):
        if twice := [name for name in others if name in tables.get(role, ())]:
            raise InputError(f"{twice[0]!r} is among both the other policies and the {role}. Rename one.")


def _checked_years(
    given: dict[str, Any], tables: dict[str, pd.DataFrame], year: int | None
) -> dict[str, Any]:
    """Each is None unless it says something, so that data without them are stored as they always were."""
    if not isinstance(given["own_year"], bool | np.bool_ | None):
        raise InputError(f"own_year must be True or False, not {given['own_year']!r}.")
    if not isinstance(given["variable_years"], Mapping | None):
        raise InputError("variable_years must be a dict with the names of variables as its keys.")
    years = {str(name): value for name, value in (given["variable_years"] or {}).items()}
    known = [name for role in ("metrics", "treatment", "other_policies") for name in tables.get(role, ())]
    if "treatment" in years and "treatment" in tables:
        years[tables["treatment"].columns[0]] = years.pop("treatment")
    refuse_unknown("metric or policy in variable_years:", years, known)
    if years and year is None:
        raise InputError("With variable_years, give year= too: the year that the metrics describe.")
    years = {
        name: whole_number(f"The year of {name!r}", years[name], 1, 9999) for name in known if name in years
    }
    return {"variable_years": years or None, "own_year": None if given["own_year"] in (True, None) else False}


def _checked_options(given: dict[str, Any], tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    known = variable_names(tables)
    options: dict[str, Any] = {}
    for option in BY_VARIABLE:
        if not isinstance(given[option], Mapping | None):
            raise InputError(f"{option} must be a dict with the names of variables as its keys.")
        chosen = {str(name): value for name, value in (given[option] or {}).items()}
        if "treatment" in chosen and "treatment" in tables and "treatment" not in known:
            chosen[tables["treatment"].columns[0]] = chosen.pop("treatment")
        refuse_unknown(f"variable in {option}:", chosen, known)
        options[option] = {name: chosen[name] for name in known if name in chosen}
    for kind in options["transforms"].values():
        if not isinstance(kind, str) or kind not in TRANSFORMS:
            raise unknown("transform", kind, TRANSFORMS)
    for name, column in tables.get("covariates", pd.DataFrame()).items():
        if column.dtype != np.float64 and options["transforms"].get(name, "none") != "none":
            raise InputError(f"The covariate {name!r} is text, so it cannot have a transform.")
    options["labels"] = {name: str(label) for name, label in options["labels"].items()}
    for name, codes in options["missing_codes"].items():
        if np.asarray(codes).dtype.kind not in "fiu":
            raise InputError(f"The missing codes of {name!r} must be numbers, not {codes!r}.")
        options["missing_codes"][name] = np.ravel(codes).astype(float).tolist()
    metrics = tables["metrics"].columns.tolist()
    options |= _checked_directions(given, metrics)
    options["pillars"] = pillars.checked_pillars(given["pillars"], metrics)
    named = pillars.all_pillars(options["pillars"], given["pillar_weights"], metrics)
    options["pillar_weights"] = pillars.checked_weights(given["pillar_weights"], list(named))
    options["worst_first"] = bool(given["worst_first"]) or None  # so that it is stored only if set
    options["year"] = None if given["year"] is None else whole_number("year", given["year"], 1, 9999)
    options |= _checked_years(given, tables, options["year"])
    options["countries"] = None if given["countries"] is None else bool(given["countries"])
    return options | {"standardize": bool(given["standardize"]), "notes": tuple(frames.names(given["notes"]))}


def _checked_directions(given: dict[str, Any], metrics: list[str]) -> dict[str, Any]:
    """`higher_is_better` is kept only if the two leave some metric undeclared."""
    if given["lower_is_better"] is None and given["higher_is_better"] is None:
        return {}
    lower = [] if given["lower_is_better"] is None else frames.names(given["lower_is_better"])
    higher = frames.names(
        set(metrics) - set(lower) if given["higher_is_better"] is None else given["higher_is_better"]
    )
    refuse_unknown("metric in lower_is_better:", lower, metrics)
    refuse_unknown("metric in higher_is_better:", higher, metrics)
    if both := [name for name in lower if name in higher]:
        raise InputError(f"{both[0]!r} is in both lower_is_better and higher_is_better.")
    if not lower + higher:
        return {}
    directions = {"lower_is_better": tuple(name for name in metrics if name in lower)}
    if len({*lower, *higher}) < len(metrics):
        directions["higher_is_better"] = tuple(name for name in metrics if name in higher)
    return directions


def _checked_places(given: dict[str, Any], units: pd.Index) -> dict[str, Any]:
    places: dict[str, Any] = {}
    if given["coordinates"] is not None and given["distances"] is not None:
        raise InputError("Give coordinates or distances, not both.")
    if given["coordinates"] is not None:
        places["coordinates"] = frames.join(
            geography.checked_coordinates(given["coordinates"]), units, "coordinates"
        )
    if given["distances"] is not None:
        km = geography.checked_distances(given["distances"])
        rows = given["distances"].iloc[:, :0]
        frames.join(rows.set_axis(frames.unit_index(rows.index, "distances")), units, "distances")
        located = units[units.isin(km.index)]
        km = km if km.index.equals(located) else km.loc[located, located]
        places["distances"] = km if len(located) == len(units) else km.reindex(index=units, columns=units)
    if given["units"] is not None:
        places["units"] = _unit_table(frames.as_frame(given["units"], "name", units), units)
    if given["boundaries"] is not None:
        names = places.get("units", {}).get("name", pd.Series(units, units))
        places["boundaries"] = boundaries.by_unit(given["boundaries"], names)
    return places


def _unit_table(table: pd.DataFrame, units: pd.Index) -> pd.DataFrame:
    """Numeric columns are indices to compare with; the others are names and groups."""
    table = frames.without_repeats(table.set_axis(frames.unit_index(table.index, "units")), "units")
    if not table.index.isin(units).any():
        raise InputError("No label of the units table is among those of the metrics.")
    columns: dict[str, Any] = {}
    for name, column in table.reindex(units).items():
        if column.dtype.kind in "fiu" and name != "name":
            columns[str(name)] = frames.numeric(column, "units").iloc[:, 0]
        else:
            columns[str(name)] = pd.Series([None if pd.isna(x) else str(x) for x in column], units, object)
    return pd.DataFrame(columns, units)
