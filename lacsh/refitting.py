"""The data and the arguments for fitting again."""

from __future__ import annotations

from dataclasses import asdict, replace
from numbers import Real
from typing import Any

import numpy as np

from lacsh.data import Data
from lacsh.errors import InputError
from lacsh.model.problem import Problem
from lacsh.model.spec import Anchor, Model
from lacsh.options import OPTIONS, Settings
from lacsh.posterior import Posterior
from lacsh.summaries.sample import MOST_DRAWS


def arguments(fit: Posterior, data: Data, changes: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `lacsh.fit` that repeat `fit` on `data`, as far as they still apply."""
    found, priors = asdict(_allowed_settings(fit.problem)), fit.problem.asked_priors
    leaves_joint = fit.joint and not changes.get("joint", True)
    if leaves_joint or changes.get("sampler", fit.settings.sampler) != fit.settings.sampler:
        found = {name: found[name] for name in ("chains", "seed")}
    if leaves_joint and priors is not None:
        priors = replace(priors, family="default", nu=None, Psi=None)
    if fit.joint:
        found["joint"] = True
    elif fit.problem.ruler is not None and fit.problem.ruler.drops_suspects and not changes.get("joint"):
        found["drop_suspects"] = True
    model = fit.model if data.treatment is not None else fit.model.without_treatment()
    found |= {
        "model": Model(model.terms, model.correlation if data.located else "none"),
        "priors": priors,
        "draws": min(fit.target * fit.settings.chains, MOST_DRAWS) // found["chains"],
        "jobs": fit.jobs and min(fit.jobs, OPTIONS["jobs"].limit),
    }
    if "anchor" not in changes:
        found["anchor"] = _anchor(fit, data)
    return found | changes


def _allowed_settings(problem: Problem) -> Settings:
    """A stored run may be beyond the limits on a new one, which then gets the usual sizes."""
    try:
        return problem.within_limits().settings
    except InputError:
        return replace(problem.settings, chains=Settings.chains, warmup=None, thin=1, sweeps=None)


def _anchor(fit: Posterior, data: Data) -> Anchor | None:
    """The same anchor, or if it has left the data, the remaining unit that was furthest on its side."""
    anchor = fit.problem.anchor
    if anchor is None or anchor.unit in (data.units if fit.joint else data.indexed):
        return anchor
    ranked = fit.ranking().sort_values("score", ascending=False, kind="stable").index
    remaining = ranked[ranked.isin(data.units)].tolist()
    if not remaining:
        return None
    return Anchor(remaining[0 if anchor.side == "high" else -1], anchor.side)


def without_doses(data: Data, low: float, high: float) -> Data:
    if data.treatment is None:
        raise InputError("These data have no treatment.")
    if not (isinstance(low, Real) and isinstance(high, Real) and low <= high):
        raise InputError(f"low and high must be doses with low <= high, not {low!r} and {high!r}.")
    if np.isinf([low, high]).all():
        raise InputError("Give the range of doses to leave out: low, high or both.")
    doses = data.inputs["treatment"].loc[data.info.index]
    inside = doses.between(low, high)
    span = f"at most {high:g}" if np.isinf(low) else f"at least {low:g}"
    span = f"from {low:g} to {high:g}" if np.isfinite([low, high]).all() else span
    if not inside.any():
        raise InputError(f"No unit's dose is {span}: they run from {doses.min():g} to {doses.max():g}.")
    return data.subset(doses.index[~inside], f"its dose is {span}")
