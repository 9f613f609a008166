"""The JSON of a stored run: what is fitted, and run.json, which lists the rest. See docs/production.md."""

from __future__ import annotations

import json
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lacsh.data import Data, archive
from lacsh.errors import LacshError, listing
from lacsh.model.index.ruler import Ruler
from lacsh.model.problem import Problem
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import Goal, Settings
from lacsh.runs import format1
from lacsh.runs.files import damaged
from lacsh.runs.run import FORMAT, Ledger

NAME = "run.json"
_PARTS = ("model", "priors", "settings")


def encode(ledger: Ledger, files: dict[str, Any]) -> bytes:
    content = json.loads(to_json({"format": ledger.format, **asdict(ledger), "files": files}))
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
    parts = {key: content[key] for key in ("target", "tuning", "timing", "history", "source", "format")}
    ledger = Ledger(Goal(**content["goal"]), source_settings=content.get("source_settings"), **parts)
    return ledger, content["files"]


def identity(problem: Problem) -> dict[str, Any]:
    """Everything but the data that the draws depend on, and the columns of a draw."""
    anchor = problem.anchor
    if anchor is not None:  # by position, since JSON would change a label's type
        anchor = replace(anchor, unit=problem.measurement.units.tolist().index(anchor.unit))
    plain = {part: asdict(getattr(problem, part)) for part in _PARTS} | {"anchor": anchor and asdict(anchor)}
    plain["columns"] = {name: [span.start, span.stop] for name, span in problem.layout.slices.items()}
    if problem.ruler is not None:
        plain["ruler"] = problem.ruler.to_plain()
    return json.loads(to_json(plain))


def describe(problem: Problem) -> dict[str, Any]:
    asked = problem.asked_priors
    return identity(problem) | {"asked_priors": asked and asdict(asked)}


def rebuild(described: dict[str, Any], data: Data, version: int) -> Problem:
    ruler = Ruler.from_plain(described["ruler"]) if "ruler" in described else None
    anchor = None
    if stored := described["anchor"]:
        units = data.units if ruler is None else data.indexed
        anchor = Anchor(**stored | {"unit": units.tolist()[stored["unit"]]})
    model, priors = Model(**described["model"]), Priors(**described["priors"])
    if version == 1:
        asked = format1.asked_priors(priors, data, model)
    else:
        asked = described["asked_priors"] and Priors(**described["asked_priors"])
    return Problem(data, model, priors, anchor, Settings(**described["settings"]), asked, ruler)


def differences(stored: Problem, new: Problem, version: int = FORMAT) -> list[str]:
    """In words, what separates what two problems ask for. Empty if they are the same run.

    What lacsh works out from that, such as a ruler, may differ in its last bits between machines.
    """
    found = [change] if (change := data_change(stored.data, new.data, version)) else []
    if stored.anchor != new.anchor:
        found.append("the anchor")
    old, now = _asked(stored), _asked(new)
    for key in ("nu", "Psi"):  # there are many ways to write one prior
        if old.pop(key) != now.pop(key) and not _close(getattr(stored.priors, key), getattr(new.priors, key)):
            found.append(key)
    return found + [
        f"{key} ({old[key]} there, {value} here)" for key, value in now.items() if old[key] != value
    ]


def _asked(problem: Problem) -> dict[str, Any]:
    given = problem.asked_priors or Priors()
    priors = asdict(replace(problem.priors, nu=given.nu, Psi=given.Psi))
    return {
        "priors": priors.pop("family"),
        "joint": problem.joint,
        "drop_suspects": problem.ruler is not None and problem.ruler.drops_suspects,
        **asdict(problem.model),
        **priors,
        **asdict(problem.settings),
    }


def _close(one: Any, other: Any) -> bool:
    if one is None or other is None:
        return False
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-12, atol=0)


def data_change(stored: Data, new: Data, version: int = FORMAT) -> str | None:
    if stored.to_bytes() == new.to_bytes():
        return None
    old, now = stored.inputs, new.inputs
    if version == 1:
        old, now = format1.comparable(old), format1.comparable(now)
        if archive.pack(old) == archive.pack(now):
            return None
    if not old["metrics"].index.equals(now["metrics"].index):
        return "the data (units)"
    changed = []
    for key, after in now.items():
        before = old[key]
        if not (hasattr(before, "axes") and hasattr(after, "axes")):
            if type(before) is not type(after) or before != after:
                changed.append(key)
        elif key == "history":  # last, since it repeats the cells of the others
            changed += [] if changed or before.equals(after) else ["other years"]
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
