"""The JSON of a stored run: what is fitted, and run.json, which lists the rest. See docs/production.md."""

from __future__ import annotations

import json
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lacsh.data import Data
from lacsh.errors import LacshError, listing
from lacsh.model.problem import Problem
from lacsh.model.shrinkage import noise_share, usual_weight
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import Goal, Settings
from lacsh.runs.files import damaged
from lacsh.runs.run import Ledger

FORMAT = 1
NAME = "run.json"
_PARTS = ("model", "priors", "settings")


def encode(ledger: Ledger, files: dict[str, Any]) -> bytes:
    content = json.loads(to_json({"format": FORMAT, **asdict(ledger), "files": files}))
    return to_json(content | {"checksum": _checksum(content)}, indent=1)


def decode(text: bytes, path: Path) -> tuple[Ledger, dict[str, Any]]:
    try:
        content = json.loads(text)
        version = content["format"]
        newer = version > FORMAT
    except (ValueError, TypeError, KeyError):
        raise damaged(path, "it has been cut short, or another program wrote it") from None
    if newer:
        raise LacshError(
            f"{path} is in format {version}, which is newer than this lacsh reads ({FORMAT}). Upgrade lacsh."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise damaged(path, "it has been changed")
    parts = (content[key] for key in ("target", "tuning", "timing", "history", "source"))
    return Ledger(Goal(**content["goal"]), *parts), content["files"]


def describe(problem: Problem) -> dict[str, Any]:
    """Everything but the data that the draws depend on, and the columns of a draw."""
    anchor = problem.anchor
    if anchor is not None:  # by position, since JSON would change a label's type
        anchor = replace(anchor, unit=problem.data.units.tolist().index(anchor.unit))
    plain = {part: asdict(getattr(problem, part)) for part in _PARTS} | {"anchor": anchor and asdict(anchor)}
    spans = {name: [span.start, span.stop] for name, span in problem.layout.slices.items()}
    return json.loads(to_json(plain | {"columns": spans}))


def rebuild(described: dict[str, Any], data: Data) -> Problem:
    anchor = None
    if stored := described["anchor"]:
        anchor = Anchor(**stored | {"unit": data.units.tolist()[stored["unit"]]})
    model, priors = Model(**described["model"]), Priors(**described["priors"])
    settings = Settings(**described["settings"])
    return Problem(data, model, priors, anchor, settings, _asked_priors(priors, data, model))


def _asked_priors(priors: Priors, data: Data, model: Model) -> Priors | None:
    """Format 1 stores priors as they were filled in. Those that their family can fill in count as unset."""
    metrics, unset = data.metrics.to_numpy(), replace(priors, nu=None, Psi=None)
    variances, noise = np.nanvar(metrics, axis=0, ddof=1), noise_share(metrics)
    weights = usual_weight(*metrics.shape) * 2.0 ** np.arange(4)
    filled = [unset.resolved(len(metrics), variances, weight, noise) for weight in weights]
    asked = replace(
        priors,
        nu=None if any(other.nu == priors.nu for other in filled) else priors.nu,
        Psi=None if any(np.allclose(other.Psi, priors.Psi, rtol=1e-12) for other in filled) else priors.Psi,
    )
    return None if asked == Priors("paper" if model.uses("lagged_metrics") else "default") else asked


def differences(stored: Problem, new: Problem) -> list[str]:
    """In words, what separates two problems. Empty if they give the same run."""
    found = [change] if (change := data_change(stored.data, new.data)) else []
    if stored.anchor != new.anchor:
        found.append("the anchor")
    old, now = describe(stored), describe(new)
    for part in _PARTS:
        for key, value in now[part].items():
            if key in ("nu", "Psi"):  # unless given, these follow the data and the family
                if not found and not np.allclose(old[part][key], value, rtol=1e-12, atol=0):
                    found.append(key)
            elif old[part][key] != value:
                found.append(f"{'priors' if key == 'family' else key} ({old[part][key]} there, {value} here)")
    return found


def data_change(stored: Data, new: Data) -> str | None:
    if stored.to_bytes() == new.to_bytes():
        return None
    old, now = stored.inputs, new.inputs
    if not old["metrics"].index.equals(now["metrics"].index):
        return "the data (units)"
    changed = []
    for key, after in now.items():
        before = old[key]
        if not (hasattr(before, "axes") and hasattr(after, "axes")):
            if type(before) is not type(after) or before != after:
                changed.append(key)
        elif not before.equals(after):
            before, after = (table if table.ndim == 2 else table.to_frame() for table in (before, after))
            if not before.columns.equals(after.columns):
                return f"the data (the columns of {key})"
            row, column = np.nonzero((before.ne(after) & (before.notna() | after.notna())).to_numpy())
            changed += [f"{after.columns[j]} of {after.index[i]}" for i, j in zip(row, column, strict=True)]
    return f"the data ({listing(changed, 3)})" if changed else "the data"


def to_json(content: Any, indent: int | None = None) -> bytes:
    return json.dumps(content, indent=indent, default=lambda number: number.tolist()).encode()


def _checksum(content: dict[str, Any]) -> str:
    return f"{zlib.crc32(to_json(content)):08x}"
