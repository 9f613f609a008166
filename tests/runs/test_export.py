import arviz
import numpy as np
import pytest
from stored_runs import UNITS, pillared_data, quick_fit, small_data

import lacsh
from lacsh import export
from lacsh.runs import store


@pytest.fixture(scope="module", params=[False, True], ids=["default", "joint"])
def fit(request):
    return quick_fit(joint=request.param)


def test_arviz_gets_every_draw_with_its_labels(fit):
    posterior = fit.to_arviz().posterior
    for name, values in fit.draws.items():
        assert np.array_equal(posterior[name], values)
    assert posterior.attrs["model"] == ("joint" if fit.joint else "default")
    assert list(posterior["unit"].values) == UNITS
    assert list(posterior["missing_cell"].values) == ["BW: schooling"]
    np.testing.assert_allclose(posterior["score"].std("unit", ddof=1), 1)
    centred = posterior["H"] - posterior["H"].mean("unit")
    np.testing.assert_allclose(posterior["score"] * posterior["loading"], centred * posterior["a"])
    assert {"beta[intercept]", "loading[income]", "phi"} <= set(arviz.summary(fit.to_arviz()).index)


def test_netcdf_written_in_pieces_opens_in_arviz(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 20_000)
    fit.to_netcdf(tmp_path / "fit.nc")
    opened, direct = arviz.from_netcdf(str(tmp_path / "fit.nc")), fit.to_arviz()
    assert opened.posterior.equals(direct.posterior)
    assert opened.observed_data.equals(direct.observed_data)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_a_failed_export_leaves_the_old_file(fit, tmp_path, monkeypatch):
    def full(fit):
        raise OSError(28, "No space left on device")

    (tmp_path / "fit.nc").write_text("mine")
    monkeypatch.setattr(export, "_observed", full)
    with pytest.raises(lacsh.LacshError, match=r"fit\.nc: No space"):
        fit.to_netcdf(tmp_path / "fit.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_index_with_integer_labels_and_no_draws_is_exported(tmp_path):
    data = lacsh.Data(small_data(gaps=False).metrics.reset_index(drop=True))
    quick_fit(data, anchor=0, draws=0).to_netcdf(tmp_path / "fit.nc")
    posterior = arviz.from_netcdf(str(tmp_path / "fit.nc")).posterior
    assert posterior["H"].sel(unit=19).shape == (2, 0)


def test_a_missing_extra_is_named(fit, monkeypatch):
    monkeypatch.setattr(lacsh.errors, "find_spec", lambda name: None)
    with pytest.raises(lacsh.LacshError, match=r"\[arviz\] extra"):
        fit.to_arviz()


def test_pillars_and_units_with_no_dose_are_exported(tmp_path):
    fit = quick_fit(pillared_data())
    fit.to_netcdf(tmp_path / "fit.nc")
    posterior = arviz.from_netcdf(str(tmp_path / "fit.nc")).posterior
    assert posterior.equals(fit.to_arviz().posterior)
    assert list(posterior["pillar"].values) == ["Means", "Life", "leisure"]
    assert list(posterior["unit_outside"].values) == ["u3"]
    scores = fit.summary("score")["mean"].set_axis(UNITS)
    np.testing.assert_allclose(posterior["score"].mean(("chain", "draw")), scores[posterior["unit"].values])
