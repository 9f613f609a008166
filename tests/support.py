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
from lacsh.summaries.convergence import bulk_ess

PAPER = Path(__file__).resolve().parents[2] / "shared" / "data" / "paper"
needs_paper = pytest.mark.skipif(not PAPER.exists(), reason="needs ../shared")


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


def monte_carlo_errors_apart(one, other):
    """Per quantity, the gap between two samples' means in their combined Monte Carlo errors."""
    variance = sum(x.var(axis=(0, 1)) / bulk_ess(x) for x in (one, other))
    return np.abs(one.mean(axis=(0, 1)) - other.mean(axis=(0, 1))) / np.sqrt(variance)


def design(fixed, terms, T, Z):
    """A design with these rows, and then the named propensity terms."""
    return Design([], np.array(fixed), tuple(TERMS[name] for name in terms), Treatment(T, Z, []))


def bit_generator(seed):
    """The kind that a chain has, seeded so that --seed-shift reaches it."""
    return np.random.SFC64(np.random.SeedSequence(seed))
