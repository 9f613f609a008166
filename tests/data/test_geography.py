"""Coordinates and distances."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from lacsh import Data, InputError
from lacsh.data import geography

UNITS = list("pqrstu")
METRICS = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 2)), UNITS)
POINTS = pd.DataFrame({"latitude": [0, 0, 90, 10, -10, 52.5], "longitude": [0, 90, 0, 20, -160, 13.4]}, UNITS)


def moved(**points):
    frame = POINTS.astype(float)
    for unit, point in points.items():
        frame.loc[unit] = point
    return frame


@pytest.fixture
def km():
    return pd.DataFrame(1000 * Data(METRICS, coordinates=POINTS).distance_matrix(), UNITS, UNITS)


def test_great_circle_chordal_and_planar_distances():
    data = Data(METRICS, coordinates=POINTS.rename(columns={"latitude": "Lat", "longitude": "LNG"}))
    latitude, longitude = np.radians(POINTS.to_numpy()).T
    haversine = np.sin((latitude[:, None] - latitude) / 2) ** 2
    haversine += (
        np.outer(np.cos(latitude), np.cos(latitude)) * np.sin((longitude[:, None] - longitude) / 2) ** 2
    )
    np.testing.assert_allclose(data.distance_matrix(chordal=True), 2 * 6.371 * haversine**0.5, atol=1e-12)
    np.testing.assert_allclose(data.distance_matrix()[0, :3], [0, 6.371 * np.pi / 2, 6.371 * np.pi / 2])
    assert data.distance_matrix()[3, 4] == pytest.approx(6.371 * np.pi)  # exact antipodes
    planar = Data(METRICS, coordinates=POINTS.set_axis(["x", "y"], axis=1) * 10)
    assert planar.distance_matrix(chordal=True)[1, 2] == pytest.approx(0.9 * 2**0.5)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (moved(q=(10, 20)), "q and s are within a metre"),
        (moved(q=(10 + 1e-9, 20)), "q and s are within a metre"),
        (moved(p=(5, 180), u=(5, -180)), "p and u are within a metre"),
        (moved(p=(90, 77)), "p and r are within a metre"),
        (POINTS.set_axis(["longitude", "latitude"], axis=1), "'latitude' is -160 for t. Are .* swapped"),
        (moved(p=(5, 5000)), "'longitude' is 5000 for p"),
        (moved(p=(1e308, 0)).set_axis(["x", "y"], axis=1), r"'x' is 1e\+308 for p"),
        (POINTS.set_axis(["north", "east"], axis=1), "needs the columns latitude and longitude"),
    ],
)
@pytest.mark.parametrize("few_pairs", [0, geography.FEW_PAIRS])
def test_bad_coordinates_are_refused(points, message, few_pairs, monkeypatch):
    monkeypatch.setattr(geography, "FEW_PAIRS", few_pairs)
    with pytest.raises(InputError, match=message):
        Data(METRICS, coordinates=points)


@pytest.mark.parametrize("columns", [["latitude", "longitude"], ["x", "y"]])
def test_few_distances_are_those_that_scipy_gives_for_many(columns, monkeypatch):
    points = pd.DataFrame(np.random.default_rng(0).uniform(-80, 80, (50, 2)), columns=columns)
    few = geography.distances_between(points[:20], points, chordal=True)
    monkeypatch.setattr(geography, "FEW_PAIRS", 0)
    np.testing.assert_allclose(geography.distances_between(points[:20], points, chordal=True), few, 1e-15)


def test_distances_are_joined_by_label_on_both_axes(km):
    data = Data(METRICS, distances=km.loc[list("utspqr"), list("qprtsu")])
    np.testing.assert_allclose(data.distance_matrix(), km / 1000)
    lacking = Data(METRICS, distances=km.drop(index="q", columns="q"))
    assert lacking.left_out.values.tolist() == [["unit", "q", "it has no distances"]]
    new = lacking.new_units(distances=km.loc[["q"], ::-1])
    np.testing.assert_allclose(new.distances_to_fit(), km.loc[["q"]].drop(columns="q") / 1000)
    with pytest.raises(InputError, match="distance from the new unit q to p"):
        lacking.new_units(METRICS.loc[["q"]])


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        (["pq"], 5, "symmetric, but p to q is 5 km"),
        (["pq", "qp"], 0, "p and q are within a metre"),
        (["pq", "qp"], -1, "from p to q is negative"),
        (["pq", "qp"], np.nan, "from p to q is missing"),
        (["rr"], 1, "from r to itself must be zero"),
    ],
)
def test_bad_distances_are_refused(km, cells, value, message):
    for row, column in cells:
        km.loc[row, column] = value
    with pytest.raises(InputError, match=message):
        Data(METRICS, distances=km)


def test_distances_need_the_units_labels(km):
    for distances, message in [
        (km.rename(columns={"p": "P"}), "same labels on rows and columns"),
        (km.rename(index={"p": "P"}, columns={"p": "P"}), "lacks p, and has P besides"),
        (km.to_numpy(), "must be a DataFrame"),
    ]:
        with pytest.raises(InputError, match=message):
            Data(METRICS, distances=distances)


def test_no_square_matrix_is_built_from_coordinates():
    rng = np.random.default_rng(0)
    points = pd.DataFrame(rng.uniform(-80, 80, (10_000, 2)), columns=["latitude", "longitude"])
    tracemalloc.start()
    Data(rng.normal(size=(10_000, 3)), coordinates=points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the matrix alone would take 800 MB
