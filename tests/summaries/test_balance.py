import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacsh
from lacsh.model.problem import Problem
from lacsh.summaries import balance

sm = pytest.importorskip("statsmodels.api")


@pytest.fixture(scope="module")
def data():
    return lacsh.simulate(75, 3, 3, seed=5).data.replace(lower_is_better=[])


def propensity(data):
    ols = sm.OLS(data.treatment, data.Z).fit()
    return (
        ols,
        lambda t: np.exp(-((t - ols.fittedvalues) ** 2) / (2 * ols.scale)) / np.sqrt(2 * np.pi * ols.scale),
    )


def test_blocks_match_statsmodels(data):
    table, (_, gps), T = balance.blocks(Problem.build(data), None, 1), propensity(data), data.treatment
    component = sm.PCA(data.covariates, ncomp=1).factors.iloc[:, 0]
    assert table["units"].tolist() == [20] * 5 + [25]
    for start, row in zip(range(0, 60, 10), table.itertuples(), strict=True):
        inside = T.rank().between(start + 1, start + row.units)
        X = sm.add_constant(np.column_stack([component, gps(T[inside].median())]))
        assert row.p_value == pytest.approx(sm.Logit(inside.to_numpy(), X).fit(disp=0).pvalues[1], rel=1e-6)
        assert row.dose_high == pytest.approx(data.inputs["treatment"][inside].max())


def test_tied_doses_give_a_range_that_ignores_the_order_of_rows(data):
    sevens = (data.inputs["treatment"].rank() - 1) // 7  # so that every block's edge cuts through a tie
    tied = data.replace(treatment=sevens)
    table = balance.blocks(Problem.build(tied), None, 1)
    assert (table["p_low"] < table["p_high"]).all()
    assert "tie-breaks" in repr(table)
    backwards = tied.replace(metrics=tied.inputs["metrics"][::-1])
    pd.testing.assert_frame_equal(balance.blocks(Problem.build(backwards), None, 1), table)


def test_a_separated_block_is_not_passed_as_balanced(data):
    covariate = data.covariates[["covariate_1"]]
    dose = covariate["covariate_1"] + 1e-4 * data.treatment
    table = balance.blocks(Problem.build(data.replace(treatment=dose, covariates=covariate)), None, 1)
    assert table["separated"].iloc[[0, -1]].all()
    assert table["p_value"].isna().equals(table["separated"])


def test_too_few_units_for_the_blocks_are_refused(data):
    few = data.subset(range(15))
    with pytest.raises(lacsh.InputError, match="Try block=10"):
        balance.blocks(Problem.build(few), None, 1)
    assert len(balance.blocks(Problem.build(few), 10, 1)) == 2
    with pytest.raises(lacsh.InputError, match="at least one covariate"):
        balance.overlap(Problem.build(data.replace(covariates=None)))


def test_correlations_and_overlap_follow_their_definitions(data):
    (ols, gps), T, z = propensity(data), data.treatment, data.covariates["covariate_2"]
    row, R = balance.correlations(Problem.build(data)).loc["covariate_2"], gps(T)
    left = [sm.OLS(values, np.vander(R, 3)).fit().resid for values in (T, z)]
    weights = np.exp(-((T - T.mean()) ** 2) / (2 * T.var(ddof=0))) / R
    weighted = sm.stats.DescrStatsW(np.column_stack([T, z]), weights).corrcoef[0, 1]
    assert row[["before", "after", "weighted"]].tolist() == pytest.approx(
        [T.corr(z), left[0].corr(left[1]), weighted]
    )
    table = balance.overlap(Problem.build(data))
    assert table["dose"].is_monotonic_increasing
    plausible = (
        np.abs(T[table.index].to_numpy()[:, None] - ols.fittedvalues.to_numpy())
        < stats.norm.isf(0.025) * ols.scale**0.5
    )
    np.testing.assert_allclose(table["overlap"], plausible.mean(axis=1))
    np.testing.assert_allclose(table["gps"], R[table.index])
    assert table.attrs["explained"] == pytest.approx(ols.rsquared)
