"""Short refits of a user's fit, in a form that can be sent to another process."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lacsh import refitting
from lacsh.data import Data
from lacsh.errors import InputError
from lacsh.fitting import Fit, whole_fit
from lacsh.model.index.compact import effort
from lacsh.model.spec import Model

LEVEL = 0.9
INDEX_ALONE = Model((), "none")
SHORT = {"chains": 2, "thin": 1, "repairs": True}
DRAWS, WARMUP = 400, 300  # per chain
INDEX_WARMUP = 150  # the default's index starts beside its mode


@dataclass(frozen=True)
class Refit:
    data: Data
    arguments: dict[str, Any]

    @classmethod
    def of(cls, fit: Fit, **changes: Any) -> Refit:
        return cls(fit.data, refitting.arguments(fit, fit.data, changes) | {"jobs": 1, "progress": False})

    @classmethod
    def short(cls, fit: Fit, draws: int = DRAWS, warmup: int = WARMUP) -> Refit:
        """Kept upright by the metrics' directions, since a change may remove the anchor or blur it."""
        share = effort(len(fit.data.indexed), least=0.5)
        lengths = {"draws": round(share * draws), "warmup": round(share * warmup)}
        # Of the joint model's samplers, only the collapsed one converges in so few draws.
        refit = cls.of(fit, **SHORT | lengths, sampler="collapsed" if fit.joint else None, anchor=None)
        if fit.data.directions.all():
            return refit
        loadings, priors = fit.loadings(), refit.arguments["priors"]
        turned = (fit.data.directions == 0) & (loadings["loading"] < 0)
        falling = loadings["reversed"] | turned
        if priors is not None and np.ndim(priors.Psi) == 2:
            signs = np.where(turned, -1, 1)
            priors = replace(priors, Psi=priors.Psi * np.outer(signs, signs))
        data = fit.data.replace(lower_is_better=falling.index[falling].tolist())
        return cls(data, refit.arguments | {"priors": priors})

    def of_the_index(self) -> Refit:
        """Without policy and place, where the index owes them nothing."""
        if self.arguments.get("joint"):
            return self
        return replace(self, arguments=self.arguments | {"model": INDEX_ALONE, "warmup": INDEX_WARMUP})

    def run(self, seed: int, data: Data | None = None, **changes: Any) -> Fit:
        return whole_fit(self.data if data is None else data, **dict(self.arguments, **changes, seed=seed))


def without_effect(fit: Fit) -> str | None:
    """Why a fit has no adjusted effect, if it has none."""
    try:
        fit.effect()
    except InputError as error:
        return str(error)
    return None


def refusals(outcomes: dict[str, dict[str, Any]]) -> list[str]:
    """Takes the refused refits out of `outcomes`, and returns a sentence on them if there were any."""
    reasons = {name: outcomes.pop(name)["refused"] for name in list(outcomes) if "refused" in outcomes[name]}
    if not reasons:
        return []
    name, reason = next(iter(reasons.items()))
    count = f"{len(reasons)} of {len(reasons) + len(outcomes)}"
    return [f"{count} refits were refused, and are not counted. The first ({name}): {reason}"]
