"""No edit in place, of what a `Data` gives or of what it was given, reaches the `Data`."""

import pickle
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import lacsh
from lacsh.data import NewUnits
from lacsh.data.frozen import detached


def arguments(labels, place):
    rng = np.random.default_rng(0)
    units = pd.Index(np.arange(30)) if labels == "numbers" else pd.Index([f"u{i}" for i in range(30)], object)
    units = pd.RangeIndex(30) if labels == "range" else units

    def table(*names):
        return pd.DataFrame(rng.normal(size=(30, len(names))), units, list(names))

    metrics, covariates, points = table(*"abcd") + 2 * table("h").to_numpy(), table("z"), table("x", "y")
    covariates.iloc[0] = np.nan  # which puts a unit outside the fit
    km = np.linalg.norm(points.to_numpy()[:, None] - points.to_numpy(), axis=-1)
    return {
        "metrics": metrics,
        "treatment": table("dose")["dose"],
        "covariates": covariates,
        "lagged_metrics": table("a", "b"),
        "lagged_treatment": table("dose")["dose"],
        place: points if place == "coordinates" else pd.DataFrame(km, units, units),
        "lower_is_better": [],
        "units": table("hdi").assign(region="north"),
        "transforms": {"z": "cube"},
        "missing_codes": {"a": [-99.0]},
        "labels": {"a": "A"},
        "left_out": [["unit", "gone", "it was dropped"]],
        "notes": ["A note."],
        "pillars": {"one": ["a", "b"], "two": ["c", "d"]},
        "pillar_weights": {"one": 1.0, "two": 2.0},
    }


def attributes(holder):
    values = {name: getattr(holder, name) for name in dir(holder) if not name.startswith("_")}
    return {name: value for name, value in values.items() if not callable(value)}


def described(value):
    """As plain values, which share nothing with it."""
    if isinstance(value, lacsh.Data | NewUnits):
        return described(attributes(value))
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, pd.Series | pd.DataFrame):
        return [value.to_csv(), *map(described, value.axes)]
    if isinstance(value, pd.Index):
        return [value.name, value.tolist(), value.to_numpy().tolist()]
    return repr(value)


def overwrite(array):
    array[0] = array[-1]


def cell(table):
    table.iloc[1] = table.iloc[-1]


def column(table):
    table[table.keys()[0]] = 7.0


def labels(table):
    for axis in table.axes:
        axis.name = "edited"
        overwrite(axis.values)


EDITS = {
    "cell": cell,
    "column": column,
    "inplace": lambda table: table.drop(table.index[0], inplace=True),
    "to_numpy": lambda table: overwrite(table.to_numpy()),
    "values": lambda table: overwrite(table.values),
    "labels": labels,
}


def spoil(value, edit):
    """Edit all that can be reached from `value`. An edit may be refused."""
    if isinstance(value, lacsh.Data | NewUnits):
        value = attributes(value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            spoil(item, edit)
        value.clear()
    with suppress(ValueError, IndexError), warnings.catch_warnings(action="ignore"):
        if isinstance(value, pd.Series | pd.DataFrame):
            edit(value)
        elif isinstance(value, pd.Index):
            value.name = "edited"
            overwrite(value.values)
        elif isinstance(value, np.ndarray):
            overwrite(value)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize(
    ("kind", "place"), [("text", "coordinates"), ("numbers", "distances"), ("range", "coordinates")]
)
def test_no_edit_reaches_the_data(kind, place, edit):
    given = arguments(kind, place)
    data = lacsh.Data(**given)
    before = described(data), data.to_bytes()
    for reached in (data, given, data.distance_matrix(), data.replace()):
        spoil(reached, edit)
        assert (described(data), data.to_bytes()) == before


def test_a_fit_after_an_edit_is_of_the_data_that_it_stores(tmp_path):
    data = lacsh.Data(**arguments("text", "coordinates"))
    for edit in EDITS.values():
        spoil(data, edit)
    options = {"draws": 20, "warmup": 100, "progress": False}
    fit = lacsh.fit(data, out=tmp_path, **options)
    assert np.array_equal(fit.draws["H"], lacsh.fit(lacsh.load(tmp_path).data, **options).draws["H"])


def test_attributes_cannot_be_set_or_deleted_even_after_pickling():
    data = pickle.loads(pickle.dumps(lacsh.Data(**arguments("text", "coordinates"))))
    with pytest.raises(AttributeError, match="replace"):
        data.metrics = None
    with pytest.raises(AttributeError, match="replace"):
        del data.metrics


@pytest.mark.parametrize("order", "CF")
def test_a_copy_keeps_the_order_in_memory(order):
    values = np.ones((4, 3), order=order)
    assert detached(pd.DataFrame(values, copy=False)).to_numpy().strides == values.strides
