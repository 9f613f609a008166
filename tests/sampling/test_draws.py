import numpy as np
import pytest

from lacsh.model.parameters import Dimension, Layout, Parameter
from lacsh.runs.files import Chunk
from lacsh.sampling.draws import Draws

UNITS, METRICS = Dimension("unit", "ABCD"), Dimension("metric", "xy")
LAYOUT = Layout([Parameter("H", (UNITS,)), Parameter("Sigma_Y", (METRICS, METRICS)), Parameter("phi")])
ROWS = np.random.default_rng(0).normal(size=(3, 50, LAYOUT.width))


@pytest.fixture(params=["memory", "disk"])
def draws(request, tmp_path):
    blocks = np.split(ROWS, [1, 8, 30], axis=1)
    if request.param == "disk":
        blocks = [Chunk.write(tmp_path, start, block) for start, block in enumerate(blocks)]
    return Draws(LAYOUT, 3, blocks)


def test_variables_have_their_own_shapes(draws):
    assert list(draws) == ["H", "Sigma_Y", "phi"]
    assert np.array_equal(draws["H"], ROWS[..., :4])
    assert np.array_equal(draws["Sigma_Y"], ROWS[..., [[4, 5], [5, 6]]])
    assert np.array_equal(draws["phi"], ROWS[..., 7])
    assert not draws["H"].flags.writeable


@pytest.mark.parametrize("columns", [slice(None), slice(1, 3), [3, 0], 2 * np.arange(2)])
def test_take_is_evenly_spaced_across_blocks(draws, columns):
    assert np.array_equal(draws.take("H", 30, columns), ROWS[:, ::5, :4][..., columns])
    assert np.array_equal(draws.take("H", 10**6, columns), ROWS[..., :4][..., columns])


def test_take_uses_all_that_it_may(draws):
    assert draws.take("phi", 100).shape == (3, 33, 1)
    assert set(np.diff(draws.positions(100))) == {1, 2}


def test_windows_nest(draws):
    assert np.array_equal(draws.window(5, 40).window(2, 99)["phi"], ROWS[:, 7:40, 7])


@pytest.mark.parametrize("part", [np.s_[:], np.s_[1:], np.s_[:, :333]])
def test_any_part_of_an_array_is_stored_as_a_numpy_file(part, tmp_path):
    rows = np.random.default_rng(0).normal(size=(3, 1001, 7))
    chunk = Chunk.write(tmp_path, 0, rows[part])
    assert np.array_equal(np.load(chunk.path), rows[part])
    assert np.array_equal(Chunk.checked(chunk.path, len(rows[part]), 7)[:], rows[part])


def test_no_draws():
    assert Draws(LAYOUT, 3, [])["Sigma_Y"].shape == (3, 0, 2, 2)


def test_a_misspelt_variable_is_named(draws):
    with pytest.raises(KeyError, match="Did you mean 'Sigma_Y'"):
        draws["sigma_y"]
    assert draws.get("gamma") is None
