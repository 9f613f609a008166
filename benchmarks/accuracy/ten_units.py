"""The paper's Simulation II: ten units, three faint metrics, three dose-response curves.

It reports that 95% intervals held the truth 68% to 100% of the time. Only the priors set the scale of H, a,
beta and sigma2_H, so the score, the loadings and beta / s are counted too.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import frame, short_sample

import lacsh
from lacsh._kernels.treatment import Regressors
from lacsh.model.design import Design
from lacsh.model.simulate import Simulation
from lacsh.summaries.table import interval
from lacsh.validation.replications import Outcome, Runner

LEVEL, MODEL = 0.95, lacsh.Model(("T", "R"), "exponential")
CURVES = ("rising", "falling", "centred")
_ROOT = np.array(
    [
        [0.345584192064786, 0.8216181435011584, 0.33043707618338714],
        [-1.303157231604361, 0.9053558666731177, 0.4463745723640113],
        [-0.5369532353602852, 0.5811181041963531, 0.36457239618607573],
    ]
)
TRUTH = {
    "a": (0.14, 0.12, 0.08),
    "Sigma_Y": _ROOT.T @ _ROOT,  # one Wishart draw with three degrees of freedom
    "sigma2_H": 1.0,
    "phi": 5.0,
    "gamma": (0.0, 0.5),
    "sigma2_T": 1.0,
}


def draw(curve: str, seed: int) -> Simulation:
    def simulate(*beta: float) -> Simulation:
        parameters = TRUTH | {"beta": beta}
        return lacsh.simulate(10, 3, 1, model=MODEL, parameters=parameters, standardize=False, seed=seed)

    if curve != "centred":
        return simulate(2, 3, 3) if curve == "rising" else simulate(2, -3, -3)
    # The same seed gives the same doses whatever beta is.
    X = Regressors(Design.of(simulate(0, 0, 0).data.fitted, MODEL)).matrix(np.array(TRUTH["gamma"]), 1.0)
    _, T, R = np.median(X, axis=0)
    return simulate(2, -3, (-2 - 3 * T) / R)


def _with_identified(x: dict[str, Any], anchor: int, side: float) -> dict[str, np.ndarray]:
    """Draws in rows, turned so that the anchor is on this side of zero."""
    H, a, beta = (x[name] * side * np.sign(x["H"][:, [anchor]]) for name in ("H", "a", "beta"))
    s = H.std(axis=1, ddof=1, keepdims=True)
    identified = {"score": (H - H.mean(axis=1, keepdims=True)) / s, "loading": a * s, "beta_over_s": beta / s}
    return x | {"H": H, "a": a, "beta": beta} | identified


def replicate(curve: str, priors: str, seed: int) -> Outcome:
    """The share of each variable's elements that their intervals hold."""
    drawn = draw(curve, seed)
    # These data are too faint for any anchor to be accepted. So the fit picks one, and its draws are then
    # turned by the unit whose true H is furthest from zero, the best anchor that anybody could name.
    data = drawn.data.replace(lower_is_better=[])
    sample = short_sample(
        data, seed, model=MODEL, priors=priors, joint=True, chains=4, draws=500, warmup=None, thin=2
    )
    truth = drawn.truth | {"Sigma_Y": drawn.truth["Sigma_Y"][np.tril_indices(3)]}
    anchor = int(np.abs(truth["H"]).argmax())
    turned = partial(_with_identified, anchor=anchor, side=np.sign(truth["H"][anchor]))
    names = ("H", "beta", *TRUTH)
    true = turned({name: np.atleast_2d(truth[name]) for name in names})
    ends = {name: interval(x, LEVEL) for name, x in turned({name: sample[name] for name in names}).items()}
    return {
        name: ((low <= true[name]) & (true[name] <= high)).mean() for name, (_, low, high) in ends.items()
    }


def measure(
    runner: Runner, replications: int = 50, only: Iterable[str] = ("paper", "default")
) -> pd.DataFrame:
    rows = {}
    for priors in only:
        for curve in CURVES:
            tasks = {f"{priors} {curve} {k}": partial(replicate, curve, priors) for k in range(replications)}
            rows[priors, curve] = frame(runner.run(curve, tasks).values()).mean()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["priors", "curve"])
