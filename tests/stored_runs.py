"""Helpers for the tests of runs. Run as a script, it writes tests/fixtures/run-format-2."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import lacsh

FIXTURES = Path(__file__).parent / "fixtures"
UNITS = ["NA", "ZA", "BW", "=1+1", "../x", *(f"u{i}" for i in range(15))]
PRIORS = lacsh.Priors(log_phi_variance=1.0, log_sigma2_H_variance=1.0)  # so that short runs converge
QUICK = {"anchor": "NA", "priors": PRIORS, "chains": 2, "warmup": 200, "draws": 60}


@cache
def small_data(gaps=True):
    """Twenty units from the worst, Namibia, to the best."""
    rng = np.random.default_rng(0)
    health = np.r_[-3, np.linspace(-1, 2, len(UNITS) - 1)]

    def noisy(sd, *names):
        return pd.DataFrame(health[:, None] + rng.normal(0, sd, (len(UNITS), len(names))), UNITS, names)

    metrics = noisy(0.3, "income", "schooling", "longevity", "safety", "leisure")
    if gaps:
        metrics.iloc[2, 1] = np.nan
    places = pd.DataFrame(rng.uniform(-40, 40, (len(UNITS), 2)), UNITS, ["latitude", "longitude"])
    return lacsh.Data(
        metrics, noisy(2, "dose")["dose"], noisy(2, "size"), lower_is_better=[], coordinates=places
    )


@cache
def pillared_data():
    """The same with pillars, a ceiling that five units share, and a unit with no dose."""
    inputs = small_data().inputs
    metrics = inputs["metrics"]
    metrics["safety"] = metrics["safety"].clip(upper=metrics["safety"].nlargest(5).min())
    pillars = {"Means": ["income", "schooling"], "Life": ["longevity", "safety"]}
    return small_data().replace(metrics=metrics, treatment=inputs["treatment"].drop("u3"), pillars=pillars)


def quick_fit(data=None, **options):
    return lacsh.fit(small_data() if data is None else data, **QUICK | options)


def assert_same_draws(fit, other, length=None):
    """`fit` holds exactly the draws of `other`, or the first `length` of them."""
    assert list(fit.draws) == list(other.draws)
    for name in fit.draws:
        np.testing.assert_array_equal(fit.draws[name], other.draws[name][:, :length], name, strict=True)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start_python(code, cwd):
    """Run code in a new process that has this module's names, and that saves its draws without delay."""
    prelude = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); from stored_runs import *\n"
    prelude += "from lacsh.runs import store; store.SHORTEST_WAIT = 0.05\n"
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", prelude + code], cwd=cwd, stdout=pipe, stderr=pipe, text=True
    )


if __name__ == "__main__":
    for name, data in (("default", pillared_data()), ("joint", small_data())):
        folder = FIXTURES / "run-format-2" / name
        stored = quick_fit(data, joint=name == "joint", draws=10, out=folder)  # which never replaces a run
        np.savez_compressed(folder / "draws.npz", **stored.draws)
        stored.ranking().to_csv(folder / "ranking.csv")
        (folder / "run" / "lock").unlink()
