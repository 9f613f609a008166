"""What several test modules need."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacsh
from lacsh.model.design import Design
from lacsh.model.spec import TERMS
from lacsh.model.treatment import Treatment

PAPER = Path(__file__).resolve().parents[2] / "shared" / "data" / "paper"
needs_paper = pytest.mark.skipif(not PAPER.exists(), reason="needs ../shared")
both_models = pytest.mark.parametrize("joint", [False, True], ids=["default", "joint"])
every_sampler = pytest.mark.parametrize(
    "sampler", [None, "collapsed", "gibbs"], ids=["default", "collapsed", "gibbs"]
)
# A run of a fixed length now and then misses the product's thresholds by chance.
UNTIL_CONVERGED = {"until_ess": 400, "until_rhat": 1.01, "max_draws": 50_000}


def paper_table(name):
    return pd.read_csv(PAPER / f"{name}.csv", index_col=0, keep_default_na=False)


@cache
def paper_data(treatment):
    """The paper's transformed data, with "gghe" or "mml" as the treatment."""
    return lacsh.Data(
        metrics=paper_table("ready/metrics"),
        treatment=paper_table("ready/treatments")[treatment],
        covariates=paper_table("ready/covariates"),
        lagged_metrics=paper_table("ready/lagged_metrics"),
        lagged_treatment=paper_table("ready/lagged_treatments")[treatment],
        distances=paper_table("ready/distances_km"),
    )


def identified(fit):
    """The draws that the data identify, as (chain, draw, quantity) arrays."""
    H = fit.draws["H"]
    s = H.std(axis=-1, ddof=1, keepdims=True)
    return {
        "score": (H - H.mean(axis=-1, keepdims=True)) / s,
        "loading": fit.draws["a"] * s,
        "beta_over_s": fit.draws["beta"][..., 1:] / s,
    }


def clear_factor(metrics):
    """Parameters for `simulate` under which even a small data set has one factor, and no rival to it."""
    return {"a": np.full(metrics, 0.87), "Sigma_Y": 0.25 * np.eye(metrics)}


def lowest(data):
    """An anchor that a fit accepts. The truly lowest unit is now and then mid-ranked by its metrics."""
    return data.metrics.mean(axis=1).idxmin()


def design(fixed, terms, T, Z):
    """A design with these rows, and then the named propensity terms."""
    return Design([], np.array(fixed), tuple(TERMS[name] for name in terms), Treatment(T, Z, []))


def bit_generator(seed):
    """The kind that a chain has, seeded so that --seed-shift reaches it."""
    return np.random.SFC64(np.random.SeedSequence(seed))
