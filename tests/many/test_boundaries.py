"""Boundaries in each format and projection: their join, centroids and maps, and the results on them."""

import gzip
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from index_data import QUICK, columns
from small_study import command

import lacsh
from lacsh import plots

CODES = [f"{1001 + i:05}" for i in range(30)]
MIDDLES = pd.DataFrame(
    {"latitude": 52.05 + np.arange(30) // 6 / 10, "longitude": -1.95 + np.arange(30) % 6 / 10}, CODES
)
METRICS = columns(30, 4)[0].set_axis(CODES)
STUDY = """file = "areas.csv"
units = {boundaries = "shapes.gpkg"}
model = {worst_first = true}
sampler = {chains = 2, draws = 50, warmup = 100}
variables = {m0 = {direction = "higher"}, m1 = {}, m2 = {}, m3 = {}}
"""


def squares(**attributes):
    """In another order than the units, with their codes as numbers, after a column that only counts them."""
    y, x = MIDDLES.to_numpy()[::-1].T
    shapes = shapely.box(x - 0.05, y - 0.05, x + 0.05, y + 0.05)
    table = {"OBJECTID": np.arange(30), "FIPS": list(map(int, CODES[::-1]))} | attributes
    return geopandas.GeoDataFrame(table, geometry=shapes, crs=4326)


def data_with(boundaries, metrics=METRICS, **options):
    return lacsh.Data(metrics, lower_is_better=[], boundaries=boundaries, **options)


def saved(shapes, path):
    if path.suffix == ".zip":
        (inner := path.with_name("inner")).mkdir()
        shapes.to_file(inner / "shapes.shp")
        shutil.make_archive(path.with_suffix(""), "zip", inner)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(shapes.to_json().encode()))
    else:
        shapes.to_file(path)
    return path


@pytest.mark.parametrize(
    ("name", "crs"),
    [
        ("a.geojson", 4326),
        ("a.geojson.gz", 4326),
        ("a.json", 3857),
        ("é b.gpkg", 27700),
        ("a.shp", 3035),
        ("a.zip", 27700),
    ],
)
def test_any_format_and_projection_gives_the_same_centroids(tmp_path, name, crs):
    path = saved(squares().to_crs(crs), tmp_path / name)
    np.testing.assert_allclose(data_with(path).coordinates, MIDDLES, atol=1e-6)


def test_shapes_join_by_name_by_index_and_by_country():
    names = pd.Series([f"Vale {code}" for code in CODES], CODES, name="name")
    by_name = data_with(squares(FIPS=0, label=names.str.upper().to_numpy()[::-1]), units=names)
    by_index = data_with(squares().set_index("FIPS").geometry)
    assert by_name.boundaries.equals(by_index.boundaries) and by_name.boundaries.notna().all()
    world = ["NOR", "SWE", "FIN", "DNK", "ISL"]
    nordic = squares().head(5).assign(ADMIN=["Iceland", "Denmark", "Finland", "Sweden", "Norway"])
    assert data_with(nordic, METRICS.head(5).set_axis(world)).coordinates.loc[
        "ISL", "longitude"
    ] == pytest.approx(-1.45)


def test_parts_are_joined_a_unit_with_no_shape_is_ranked_and_the_date_line_is_crossed():
    shapes = squares().iloc[1:]
    fiji = geopandas.GeoDataFrame(
        {"FIPS": [1001] * 2}, geometry=shapely.box([179, -180], -17, [180, -178], -16), crs=4326
    )
    data = data_with(pd.concat([shapes.iloc[:-1], fiji], ignore_index=True))
    assert data.unplaced.tolist() == [CODES[-1]] and len(data.indexed) == 30
    assert data.coordinates.loc[CODES[0]].tolist() == pytest.approx([-16.5, -179.5])


def test_boundaries_are_stored_follow_a_subset_and_yield_to_given_coordinates():
    data = data_with(squares())
    assert lacsh.Data.from_bytes(data.to_bytes()).boundaries.equals(data.boundaries)
    assert data.subset(CODES[:8]).boundaries.equals(data.boundaries.head(8))
    np.testing.assert_allclose(data.replace(coordinates=MIDDLES + 1).coordinates, MIDDLES + 1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda _: squares(FIPS="x"), "No column of the boundaries names the units, such as 01001"),
        (lambda _: squares(other=CODES), "Either 'FIPS' or 'other'"),
        (lambda _: squares().set_geometry(squares().boundary), "must be polygons"),
        (lambda _: squares().to_crs(27700).set_crs(None, allow_override=True), "needs its .prj"),
        (lambda folder: folder / "absent.gpkg", "There is no file"),
        (lambda folder: shutil.copy(__file__, folder / "a.geojson"), "cannot be read as boundaries"),
        (lambda _: __file__, "is not named as one"),
        (lambda _: 3, "a path or a GeoDataFrame"),
    ],
)
def test_bad_boundaries_are_refused_by_their_cause(tmp_path, given, message):
    with pytest.raises(lacsh.InputError, match=message):
        data_with(given(tmp_path))


def test_a_map_fills_each_shape_with_its_own_colour():
    fit = lacsh.fit(data_with(squares()), **QUICK)
    filled, dots, _ = plots.index_map(fit).collections
    middles = np.array([path.vertices.mean(axis=0) for path in filled.get_paths()])
    lightness = filled.get_facecolors()[np.lexsort((middles[:, 0], middles[:, 1].round(3))), 1]
    assert (
        not len(dots.get_offsets())
        and (np.diff(lightness[fit.ranking()["score"][CODES].argsort()]) >= 0).all()
    )


def test_a_study_reads_its_layer_and_the_results_go_back_on_the_shapes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lacsh.report._chapters", lambda fit: [])
    METRICS.to_csv("areas.csv", index_label="code")
    for layer in ("wards", "others"):
        squares(other=CODES).to_crs(27700).to_file("shapes.gpkg", layer=layer)
    Path("study.toml").write_text(STUDY)
    assert "Name one as boundary_layer" in command("check", "study.toml")[1]
    Path("study.toml").write_text(
        STUDY.replace('gpkg"', 'gpkg", boundary_layer = "wards", boundary_key = "FIPS"')
    )
    assert "Rank 1 has the lowest score" in command("fit", "study.toml", "--out", "out")[1]
    assert command("report", "out", "--format", "gpkg")[0] == 0

    fit = lacsh.load("out")
    fit.to_geo("mine.geojson")
    for path in ("out/ranking.gpkg", "mine.geojson"):
        found = geopandas.read_file(path).set_index("unit")
        np.testing.assert_allclose(found["score"], fit.ranking()["score"][found.index])
        np.testing.assert_allclose(found.bounds["miny"] + 0.05, MIDDLES["latitude"][found.index], atol=1e-6)
        assert found["decile"].tolist() == np.repeat(range(1, 11), 3).tolist()
    with pytest.raises(lacsh.LacshError, match="already there"):
        fit.to_geo("shapes.gpkg")
    with pytest.raises(lacsh.InputError, match="no boundaries"):
        fit.refit(fit.data.replace(boundaries=None)).to_geo("other.gpkg")
