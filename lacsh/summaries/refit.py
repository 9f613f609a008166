"""The data and arguments for fitting a study again."""

from __future__ import annotations

from dataclasses import asdict, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh.errors import InputError
from lacsh.model.spec import TREATMENT_TERMS, Anchor, Model, Priors
from lacsh.sampling.problem import Problem
from lacsh.summaries.sample import MOST_DRAWS

if TYPE_CHECKING:
    from lacsh.data import Data
    from lacsh.results import Fit


def arguments(fit: Fit, data: Data, changes: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `lacsh.fit` that repeat `fit` on `data`, as far as they still apply."""
    settings = asdict(fit.settings)
    same_sampler = changes.get("sampler", fit.settings.sampler) == fit.settings.sampler
    if not same_sampler:
        settings = {name: settings[name] for name in ("chains", "seed")}
    terms = [
        term for term in fit.model.terms or () if data.treatment is not None or term not in TREATMENT_TERMS
    ]
    settings |= {
        "model": Model(terms, fit.model.correlation if data.located else "none"),
        "priors": _chosen_priors(fit),
        "draws": min(fit.target, MOST_DRAWS // fit.settings.chains),
        "jobs": fit.jobs,
    }
    return settings | ({} if "anchor" in changes else {"anchor": _anchor(fit, data)}) | changes


def _chosen_priors(fit: Fit) -> Priors | None:
    """The priors without what the old data and model filled in, which the new ones must fill in afresh."""

    def resolved(priors: Priors | None) -> Priors:
        return Problem.build(fit.data, fit.problem.anchor, fit.model, priors, fit.settings).priors

    if resolved(None) == fit.priors:
        return None
    usual = resolved(replace(fit.priors, nu=None, Psi=None))
    unset: dict[str, Any] = {
        name: None for name in ("nu", "Psi") if getattr(usual, name) == getattr(fit.priors, name)
    }
    return replace(fit.priors, **unset)


def _anchor(fit: Fit, data: Data) -> Anchor | None:
    """The same anchor, or if it has left the data, the remaining unit that was furthest on its side."""
    anchor = fit.problem.anchor
    if anchor is None or anchor.unit in data.units:
        return anchor
    ranked = fit.ranking().index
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
