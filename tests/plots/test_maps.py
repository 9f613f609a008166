from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from reported import quick, simulated, world

import lacsh
from lacsh import plots
from lacsh.plots.atlas import Atlas, equal_earth


def colour_at(ax, longitude, latitude):
    """Of the topmost country at this place."""
    land, point = ax.collections[0], equal_earth(np.array([[longitude, latitude]]))[0]
    covering = [i for i, path in enumerate(land.get_paths()) if path.contains_point(point)]
    return land.get_facecolors()[covering[-1]]


def test_each_country_has_the_colour_that_the_key_gives_its_score():
    ax, scores = plots.index_map(world()), world().ranking()["score"]
    key = ax.collections[-1].get_facecolors()
    edges = [float(text.get_text().replace("\N{MINUS SIGN}", "-")) for text in ax.texts[2:]]
    inland = {"NOR": (9, 61), "BRA": (-50, -10), "TCD": (18, 15), "ZAF": (24, -30), "LSO": (28.3, -29.6)}
    for code, place in inland.items():
        shade = np.clip(np.searchsorted(edges, scores[code]) - 1, 0, len(edges) - 2)
        np.testing.assert_array_equal(colour_at(ax, *place), key[shade])
    np.testing.assert_array_equal(colour_at(ax, -40, 72), key[-1])  # Greenland has no value


def test_countries_too_small_to_see_are_dots():
    dots = plots.uncertainty_map(world()).collections[1].get_offsets()
    capitals = world().data.info.loc[["SGP", "MLT", "FRA"], ["longitude", "latitude"]].to_numpy(float)
    assert [np.isclose(dots, point).all(axis=1).any() for point in equal_earth(capitals)] == [
        True,
        True,
        False,
    ]


def test_the_projection_keeps_areas():
    for longitude, latitude in ((0, 0), (150, 70), (-100, -45)):
        corner, east, north = equal_earth(np.add([[0, 0], [1e-4, 0], [0, 1e-4]], [longitude, latitude]))
        area = np.linalg.det([east - corner, north - corner])
        assert area == pytest.approx(np.radians(1e-4) ** 2 * np.cos(np.radians(latitude)), rel=1e-4)


@pytest.mark.parametrize(
    ("codes", "unseen"), [(["NZL", "FJI", "WSM", "TON", "VUT"], "CHL"), (["FRA", "RUS", "DEU", "ESP"], "BRA")]
)
def test_a_region_fills_its_map_despite_the_date_line_and_far_territories(codes, unseen):
    info = world().data.info.loc[codes]
    atlas = Atlas._of_points(SimpleNamespace(info=info, coordinates=info[["latitude", "longitude"]]))
    assert ((atlas.corners[0] < atlas.points) & (atlas.points < atlas.corners[1])).all(axis=None)
    assert np.ptp(atlas.corners[:, 0]) < 1.5  # the world is 5.4 wide
    assert codes[0] in (seen := {ring.code for ring in atlas.land}) and unseen not in seen


def test_units_on_a_plane_are_dots_and_distances_alone_make_no_map():
    fit = simulated()
    units, anchor = fit.data.units, fit.anchor
    plane = pd.DataFrame(np.random.default_rng(1).uniform(0, 500, (40, 2)), units, ["x", "y"])
    land, dots, _ = plots.residual_map(quick(fit.data.replace(coordinates=plane), anchor)).collections
    assert not land.get_paths()
    np.testing.assert_allclose(dots.get_offsets(), plane)
    distances = pd.DataFrame(1000 * fit.data.distance_matrix(), units, units)
    with pytest.raises(lacsh.InputError, match="A map needs"):
        plots.index_map(quick(fit.data.replace(distances=distances), anchor))
