import numpy as np
import pandas as pd
import pytest
from support import both_models

import lacsh
from lacsh.cli import main


@pytest.fixture(scope="module")
def bare(fit):
    return fit.refit(model=lacsh.Model((), "none"))


def test_the_true_model_comes_first_with_a_paired_standard_error(fit, bare):
    table = lacsh.compare(bare=bare, full=fit)
    assert table.index.tolist() == ["full", "bare"]
    gap = bare.loo(pointwise=True)["elpd_loo"] - fit.loo(pointwise=True)["elpd_loo"]
    assert table["elpd_diff"].tolist() == pytest.approx([0, gap.sum()])
    assert table["elpd_diff_se"].tolist() == pytest.approx([0, gap.std() * np.sqrt(58)])
    assert table.loc["bare", ["waic", "waic_se"]].tolist() == pytest.approx(bare.waic().iloc[0, :2].tolist())
    pd.testing.assert_frame_equal(lacsh.compare({"bare": bare, "full": fit}), table)
    assert (
        lacsh.compare([bare, fit]).index.tolist()
        == lacsh.compare(bare, fit).index.tolist()
        == ["fit 2", "fit 1"]
    )


@both_models
def test_the_scale_of_the_metrics_does_not_decide(bare, joint):
    # Unstandardised metrics learn no transform, so neither fit may.
    transforms = dict.fromkeys(bare.data.metrics, "none") | bare.data.inputs["transforms"]
    bare = bare.refit(bare.data.replace(transforms=transforms), joint=joint, draws=500)
    metrics = bare.data.inputs["metrics"]
    metrics["metric_1"] *= 5
    rescaled = bare.refit(
        bare.data.replace(metrics=metrics, standardize=False), model=lacsh.Model("covariates", "none")
    )
    same = bare.refit(model=lacsh.Model("covariates", "none"))
    assert same.loo()["elpd_loo"][0] - rescaled.loo()["elpd_loo"][0] > 50
    assert abs(lacsh.compare(same, rescaled)["elpd_diff"].iloc[1]) < 10


def test_fits_are_compared_on_shared_units_and_the_same_metrics_only(bare):
    data = bare.data
    assert "on the 38 units" in repr(lacsh.compare(bare, bare.refit(data.subset(range(40)), draws=50)))
    fewer = data.replace(metrics=data.inputs["metrics"].drop(columns="metric_6"))
    for other, message in ((fewer, "differs in metric_6"), (data.replace(transforms={}), "metric_2 differ")):
        with pytest.raises(lacsh.InputError, match=message):
            lacsh.compare(bare, bare.refit(other, draws=10))
    with pytest.raises(lacsh.InputError, match="two or more fits"):
        lacsh.compare(bare)


def test_the_command_prints_the_scores_and_writes_the_ladder(fit, bare, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit.save("full")
    bare.save("=bare")
    for arguments, code in ((["=bare", "full"], 0), (["full"], 1), (["full", "full/"], 1)):
        with pytest.raises(SystemExit) as stopped:
            main(["compare", *arguments])
        assert stopped.value.code == code
    assert f"{fit.loo()['elpd_loo'][0]:,.1f}" in capsys.readouterr().out
    table = pd.read_csv("lacsh-compare/comparison.csv", index_col=0)
    assert table.index.tolist() == ["full", "'=bare"]
    np.testing.assert_allclose(table, lacsh.compare(bare, fit), rtol=1e-4, atol=1e-9)
    assert "Rank correlation" in (tmp_path / "lacsh-compare/ladder-1-2.svg").read_text("utf-8")


def test_the_two_models_are_compared_on_one_scale(fit, joint_fit):
    table = lacsh.compare(default=fit, joint=joint_fit)
    own = [one.loo()["elpd_loo"][0] for one in (fit, joint_fit)]
    assert table.loc[["default", "joint"], "elpd_loo"].tolist() == pytest.approx(own)
