"""Joining, scaling, pruning and storing the user's tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
import seeds
from pandas.testing import assert_frame_equal, assert_series_equal

from lacsh import Data, InputError, datasets

UNITS = pd.Index([f"u{i:02}" for i in range(30)])


def table(columns, seed):
    with seeds.specimen():  # such long tails now and then correlate enough for a lag to be pruned
        return pd.DataFrame(np.random.default_rng(seed).lognormal(size=(30, len(columns))), UNITS, columns)


@pytest.fixture
def given():
    return {
        "metrics": table(["life", "deaths", "income"], 1),
        "treatment": table(["spending"], 2)["spending"],
        "covariates": table(["size"], 3),
        "lagged_metrics": table(["life", "deaths"], 4),
        "lagged_treatment": table(["earlier"], 5)["earlier"],
        "coordinates": table(["latitude", "longitude"], 6),
        "lower_is_better": ["deaths"],
        "transforms": {"income": "log", "spending": "log", "deaths": "sqrt", "life": "cube"},
    }


def standard(values):
    return (values - values.mean()) / values.std(ddof=1)


def test_variables_are_transformed_then_standardised_and_reversed(given):
    given["metrics"].loc["u03", "income"] = np.nan
    data, metrics = Data(**given), given["metrics"]
    np.testing.assert_allclose(data.metrics["life"], standard(metrics["life"] ** 3))
    np.testing.assert_allclose(data.metrics["deaths"], -standard(metrics["deaths"] ** 0.5))
    np.testing.assert_allclose(data.metrics["income"], standard(np.log(metrics["income"])))
    np.testing.assert_allclose(
        data.lagged_metrics["deaths"], -standard(given["lagged_metrics"]["deaths"] ** 0.5)
    )
    assert list(data.Z) == ["intercept", "size", "life", "deaths"]
    assert data.notes == ("income is missing for u03.",)
    np.testing.assert_allclose(data.metrics_from_model(data.metrics.to_numpy()), metrics)


def test_the_lagged_treatment_and_doses_take_the_treatments_scale(given):
    data, dose = Data(**given), np.log(given["treatment"])
    expected = (np.log(given["lagged_treatment"]) - dose.mean()) / dose.std()
    np.testing.assert_allclose(data.lagged_treatment, expected)
    one = (np.log(90) - dose.mean()) / dose.std()
    for spelling in (90, [90], pd.Series([90.0])):
        np.testing.assert_allclose(data.dose_to_model(spelling), one)
    assert data.dose_from_model(one) == pytest.approx(90)
    with pytest.raises(InputError, match="above zero"):
        data.dose_to_model(0)
    assert Data(**given | {"lagged_treatment": 1}).lagged_treatment.nunique() == 1


def test_the_smallest_unstandardised_data_keep_their_values():
    values = np.random.default_rng(0).normal(size=(5, 2))
    data = Data(values, treatment=[1, 2, 3, 5, 8], standardize=False)
    np.testing.assert_array_equal(data.metrics, values)
    assert data.treatment.tolist() == [1, 2, 3, 5, 8] and not data.located
    with pytest.raises(InputError, match="at least 5 units"):
        Data(values[:4])


def test_tables_are_joined_by_label(given):
    shuffled = {
        key: value.sample(frac=1, random_state=np.random.default_rng(len(key)))
        if key != "metrics" and hasattr(value, "loc")
        else value
        for key, value in given.items()
    }
    assert Data(**shuffled).to_bytes() == Data(**given).to_bytes()
    with pytest.raises(InputError, match="lacks u04, and has U04 besides"):
        Data(**given | {"covariates": given["covariates"].rename({"u04": "U04"})})


def test_units_with_gaps_are_scored_outside_or_left_out_and_no_row_shifts(given):
    whole = Data(**given)
    given["treatment"] = given["treatment"].drop("u01")
    given["coordinates"].loc["u02", "latitude"] = np.nan
    given["metrics"].loc["u03", ["life", "income"]] = np.nan
    given["covariates"].loc["u04"] = np.nan
    given["lagged_treatment"].loc["extra"] = 1.0
    data = Data(**given)
    assert list(data.outside.units) == ["u01", "u04"]
    assert dict(data.left_out[["name", "reason"]].values) == {
        "u02": "it has no coordinates",
        "u03": "it lacks over a third of the metrics: life, income",
        "extra": "it has no metrics",
    }
    assert (
        "u01 is ranked, but is outside the fit of the policy: it lacks the treatment spending." in data.notes
    )
    expected = whole.subset(UNITS.drop(["u01", "u02", "u03", "u04"]))
    assert_frame_equal(data.metrics, expected.metrics)
    assert_frame_equal(data.Z, expected.Z)
    assert np.isnan(data.outside.treatment["u01"]) and np.isnan(data.outside.Z.loc["u04", "size"])
    np.testing.assert_allclose(
        data.metrics_from_model(data.outside.metrics), given["metrics"].loc[["u01", "u04"]]
    )
    np.testing.assert_allclose(
        data.outside.distances_to_fit()[0], np.delete(whole.distance_matrix()[1], [1, 2, 3, 4])
    )


def test_new_units_get_the_stored_transforms(given):
    data = Data(**given)
    parts = {key: given[key].loc[["u07"]].rename({"u07": "new"}) for key in list(given)[:4]}
    place = pd.DataFrame({"latitude": [40.0], "longitude": [5.0]}, ["new"])
    new = data.new_units(**parts, coordinates=place)
    np.testing.assert_allclose(new.metrics.loc["new"], data.metrics.loc["u07"])
    np.testing.assert_allclose(new.Z.loc["new"], data.Z.loc["u07"])
    some = data.new_units(parts["metrics"][["income"]], coordinates=place)
    assert some.metrics.isna().to_numpy().tolist() == [[True, True, False]] and some.treatment.isna().all()
    with pytest.raises(InputError, match="Give the coordinates of new"):
        data.new_units(parts["metrics"])
    with pytest.raises(InputError, match="Did you mean 'income'"):
        data.new_units(parts["metrics"].rename(columns={"income": "incom"}), coordinates=place)
    with pytest.raises(InputError, match="new unit new and the fitted unit u07"):
        data.new_units(coordinates=given["coordinates"].loc[["u07"]].rename({"u07": "new"}))


def test_the_lag_with_most_collinear_partners_is_pruned_but_kept():
    rng = np.random.default_rng(3)
    left, right = rng.normal(size=(2, 400))
    right = 0.6 * left + 0.8 * right  # each correlates at 0.6 with the other, and at 0.9 with their sum
    lags = pd.DataFrame({"left": left, "sum": left + right + 0.1 * rng.normal(size=400), "right": right})
    data = Data(rng.normal(size=(400, 2)), rng.normal(size=400), lagged_metrics=lags)
    assert data.pruned == ("sum",) and list(data.Z) == ["intercept", "left", "right"]
    assert list(data.lagged_metrics) == ["left", "sum", "right"]
    assert data.left_out[["kind", "name"]].values.tolist() == [["column", "sum"]]


@pytest.mark.parametrize("form", ["float32", "Float64", "Int64", object, "fortran", "strided"])
def test_any_numeric_storage_gives_the_same_data_and_is_left_alone(form):
    values = np.random.default_rng(0).integers(1, 1000, (12, 3)).astype(float)
    values[2, 1] = np.nan
    if form in ("fortran", "strided"):
        array = np.asfortranarray(values) if form == "fortran" else np.repeat(values, 2, axis=0)[::2]
        array.flags.writeable = False
        frame = pd.DataFrame(array, copy=False)
    else:
        frame = pd.DataFrame(values).astype(form)
    before = frame.copy()
    assert (
        Data(frame, lower_is_better=[0]).to_bytes()
        == Data(pd.DataFrame(values), lower_is_better=[0]).to_bytes()
    )
    assert_frame_equal(frame, before)


def test_data_do_not_change(given):
    data = Data(**given)
    stored = data.to_bytes()
    given["metrics"].iloc[0, 0] = 99.0
    handed_out = data.inputs["metrics"]
    handed_out.iloc[0, 0] = 99.0
    assert data.to_bytes() == stored
    with pytest.raises(AttributeError, match="replace"):
        data.treatment = None


def put(key, column, cell, unit="u05"):
    def change(given):
        given[key] = given[key].astype(object)
        given[key].loc[unit, column] = cell

    return change


def having(**changes):
    return lambda given: given.update({k: v(given) if callable(v) else v for k, v in changes.items()})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (put("metrics", "life", "old"), "'life' of metrics must hold numbers, but has 'old' for u05"),
        (put("covariates", "size", np.inf), "'size' is inf for u05"),
        (put("metrics", "income", 0), "log transform needs values above zero, but 'income' is 0 for u05"),
        (put("lagged_metrics", "deaths", -1), "sqrt transform .* 'deaths' is -1 for u05"),
        (put("metrics", "life", -77), "'life' is -77 for u05, which looks like a code"),
        (put("covariates", "size", 1e200), "'size' is 1e.200 for u05"),
        (put("metrics", "life", 4.0, slice(None)), "'life' is constant: it is 4"),
        (put("metrics", "life", None, slice(None)), "'life' has values for only 0"),
        (
            having(metrics=lambda g: g["metrics"].assign(twin=2 - np.log(g["metrics"]["income"]))),
            "'income' and 'twin' are copies",
        ),
        (having(covariates=table(list("abcdefghijklmnopqrstuvwxyzABC"), 7)), "30 units cannot support 31"),
        (
            having(covariates=lambda g: table(["a", "b"], 7).eval("c = a + b")),
            "'c' is exactly determined by 'a', 'b'",
        ),
        (
            having(covariates=lambda g: np.log(g["treatment"]).rename("a")),
            "'spending' is exactly determined by 'a'",
        ),
        (having(covariates=table(["life"], 7)), "'life' is named twice"),
        (
            having(metrics=lambda g: pd.concat([g["metrics"], g["metrics"].iloc[[5]] + 1])),
            "differing rows for u05",
        ),
        (having(metrics=lambda g: g["metrics"].rename({"u05": np.nan})), "Row 6 of metrics has no label"),
        (having(metrics=lambda g: g["metrics"]["life"]), "at least two metrics"),
        (having(treatment=None), "lagged_treatment was given without"),
        (having(treatment=np.ones(3)), "3 rows and no labels"),
        (having(metrics=lambda g: g["metrics"].reset_index()), r"use set_index\('index'\)"),
        (
            having(metrics=lambda g: g["metrics"].to_numpy(), treatment=pd.Series(np.arange(29.0))),
            "29 rows and the metrics 30, and both are only numbered",
        ),
        (having(lower_is_better=[False, True, False]), "True and False choose nothing"),
        (having(covariate=None), "'covariate'. Did you mean 'covariates'"),
        (having(lower_is_better=["death"]), "'death'. Did you mean 'deaths'"),
        (having(transforms={"incom": "log"}), "Did you mean 'income'"),
        (having(transforms={"income": "logg"}), "Did you mean 'log'"),
    ],
)
def test_bad_input_is_refused_by_name(given, change, message):
    change(given)
    with pytest.raises(InputError, match=message):
        Data(**given)


def test_a_subset_is_chosen_by_labels_or_by_a_mask(given):
    data = Data(**{key: t.reset_index(drop=True) if hasattr(t, "iloc") else t for key, t in given.items()})
    assert data.subset(range(20)).units.tolist() == list(range(20))
    chosen = data.subset(pd.Series(data.units >= 10, data.units))
    assert chosen.units.tolist() == list(range(10, 30))
    assert chosen.left_out.query("kind == 'unit'")["name"].tolist() == list(range(10))


def test_one_new_unit_may_be_a_row(given):
    data, place = Data(**given), pd.DataFrame({"latitude": 50, "longitude": 50}, ["new"])
    new = data.new_units(given["metrics"].loc["u04"].rename("new"), coordinates=place)
    np.testing.assert_allclose(new.metrics.loc["new"], data.metrics.loc["u04"])


def test_declared_codes_and_equal_repeats_are_accepted(given):
    given["metrics"].loc["u05", "life"] = -77
    given["metrics"] = pd.concat([given["metrics"], given["metrics"].iloc[[8]]])
    assert np.isnan(Data(**given, missing_codes={"life": [-66, -77]}).metrics.loc["u05", "life"])
    assert Data(**given, missing_codes={"life": []}).metrics["life"].idxmin() == "u05"


def test_a_column_that_is_constant_only_after_trimming_is_named(given):
    given["covariates"]["island"] = (UNITS == "u09").astype(int)
    with pytest.raises(InputError, match="'island' is constant: it is 0 for all of the 29"):
        Data(**given).subset(UNITS.drop("u09"))


def test_limits_are_refused():
    with pytest.raises(InputError, match="250,001 units, and the limit is 250,000"):
        Data(np.zeros((250_001, 2)))
    with pytest.raises(InputError, match="201 metrics, and the limit is 200"):
        Data(np.zeros((10, 201)))


@pytest.mark.parametrize("labels", [UNITS, range(30), ["NA", "<script>", "=1+1", "é\n", *range(26)]])
@pytest.mark.parametrize("place", ["coordinates", "distances"])
def test_bytes_give_back_the_same_data(given, labels, place):
    if place == "distances":
        given["distances"] = (
            pd.DataFrame(1000 * Data(**given).distance_matrix(), UNITS, list(labels))
            .drop("u02")
            .iloc[:, np.arange(30) != 2]
        )
        del given["coordinates"]
    given["treatment"].iloc[6] = np.nan
    given["units"] = pd.DataFrame(
        {"name": ["NA", None, *UNITS[2:]], "hdi": np.r_[np.nan, 1:30], "club": "x"}, UNITS
    )
    renamed = dict(zip(UNITS, labels, strict=True))
    data = Data(
        **{key: value.rename(renamed) if hasattr(value, "loc") else value for key, value in given.items()}
    )
    for again in (Data.from_bytes(data.to_bytes()), Data(**data.inputs), pickle.loads(pickle.dumps(data))):
        assert again.to_bytes() == data.to_bytes() and again.units.tolist() == data.units.tolist()
        for name in ("metrics", "Z", "info", "left_out"):
            assert_frame_equal(getattr(again, name), getattr(data, name), check_exact=True)
        assert_series_equal(again.lagged_treatment, data.lagged_treatment, check_exact=True)
        np.testing.assert_array_equal(again.distance_matrix(), data.distance_matrix())
    assert data.comparisons == ("hdi",) and data.info["name"].tolist()[:2] == ["NA", str(labels[1])]
    with pytest.raises(InputError, match="damaged"):
        Data.from_bytes(data.to_bytes()[:-9])


def test_replace_lets_the_settings_of_removed_variables_lapse(given):
    data = Data(**given, labels={"spending": "Spending ($)"})
    fewer = data.replace(metrics=given["metrics"].drop(columns="deaths"), lagged_metrics=None, treatment=None)
    assert fewer.lower_is_better == () and fewer.lagged_treatment is None
    assert_frame_equal(fewer.metrics, data.metrics.drop(columns="deaths"))
    placebo = data.replace(treatment=pd.Series(given["treatment"].to_numpy()[::-1], UNITS))
    np.testing.assert_allclose(placebo.treatment, data.treatment.to_numpy()[::-1])
    assert placebo.label("treatment") == "Spending ($)"


def test_the_example_keeps_countries_with_gaps():
    data, complete = datasets.world_health(), datasets.world_health(complete=True)
    assert complete.metrics.shape == (155, 13) and not complete.metrics.isna().any(axis=None)
    assert (
        "KOR" in data.units
        and {"NZL", "SGP"} <= set(data.outside.units)
        and datasets.ANCHOR in complete.units
    )
    assert len(data.info) + (data.left_out["kind"] == "unit").sum() == 214
