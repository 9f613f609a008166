"""Reading runs of format 1. They are all of the joint model, which was then the default."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lacsh.data import Data
from lacsh.model.shrinkage import noise_share, usual_weight
from lacsh.model.spec import Model, Priors

NOTICE = (
    "This run was stored by lacsh 0.1, so it stays the paper's joint model. For today's default, fit into "
    "another folder, or with overwrite=True (--overwrite)."
)


def asked_priors(priors: Priors, data: Data, model: Model) -> Priors | None:
    """Only the filled-in priors were stored. What their family could have filled in counts as not given."""
    metrics, family = data.metrics.to_numpy(), replace(priors, nu=None, Psi=None)
    (units, size), variances = metrics.shape, np.nanvar(metrics, axis=0, ddof=1)
    usual = family.resolved(units, variances, noise_share(metrics))
    filled = [(usual.nu, np.array(usual.Psi))]
    if priors.family == "default":  # its weight could be doubled, up to three times
        filled += [(size + 1 + k * usual_weight(units, size), k * np.array(usual.Psi)) for k in (2, 4, 8)]
    asked = replace(
        priors,
        nu=None if any(nu == priors.nu for nu, _ in filled) else priors.nu,
        Psi=None if any(np.allclose(Psi, priors.Psi, rtol=1e-12) for _, Psi in filled) else priors.Psi,
    )
    return None if asked == Priors.usual(model) else asked


def comparable(inputs: dict[str, Any]) -> dict[str, Any]:
    """The inputs of a `Data`, less what format 1 did not tell apart."""
    transforms = {name: kind for name, kind in inputs["transforms"].items() if kind != "none"}
    return inputs | {"transforms": transforms, "higher_is_better": None}
