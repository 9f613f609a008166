"""What a validation found, and where that is stored beside its run."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from lacsh.errors import LacshError
from lacsh.posterior import Posterior
from lacsh.runs import derived, store
from lacsh.runs.manifest import to_json
from lacsh.summaries.table import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VALIDATIONS = ("holdout", "robustness", "placebo", "numerics")
FOLDER, FILE = "validation", "findings.json"


@dataclass(frozen=True, eq=False)
class Findings:
    """`passed` says whether the validation found no cause for doubt. The first of `sentences` is its verdict.

    `details` holds what the figure needs beyond the table. One that does not apply has an empty table.
    `draws` is the length that the run had, per chain.
    """

    name: str
    title: str
    sentences: tuple[str, ...]
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    passed: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    draws: int | None = None

    def draw(self, ax: Axes | None = None) -> Axes:
        """Draw the figure.

        Parameters
        ----------
        ax : Axes, optional
            To draw on. By default new ones, which are returned.
        """
        from lacsh.report import finding_figures  # which loads matplotlib

        if not len(self.table):
            raise LacshError(f"There is no figure of this validation. {self.sentences[0]}")
        return finding_figures.draw(self.name, self.table, self.details, ax)

    def __repr__(self) -> str:
        table = [self.table.round(3).to_string()] if len(self.table) else []
        return "\n".join([self.title, *wrapped(self.sentences), *table])

    def to_bytes(self) -> bytes:
        return to_json(vars(self) | {"table": self.table.to_dict("tight")}, indent=1)

    @classmethod
    def from_bytes(cls, text: bytes) -> Findings:
        plain = json.loads(text)
        table = pd.DataFrame.from_dict(plain["table"], "tight")
        return cls(**plain | {"table": table, "sentences": tuple(plain["sentences"])})


def folder_of(fit: Posterior) -> Path | None:
    """Named after the data, model and settings, so that a run never shows the findings of one it replaced."""
    return fit.path and fit.path / FOLDER / derived.fingerprint(fit.problem)


def stored(fit: Posterior) -> list[Findings]:
    """Those that are finished and have a table."""
    if fit.path is None or not (fit.path / FOLDER).exists() or not store.holds_run(fit.path):
        return []
    folder, found = folder_of(fit), []
    assert folder is not None
    for file in (folder / name / FILE for name in VALIDATIONS):
        if file.exists():
            try:
                found.append(Findings.from_bytes(file.read_bytes()))
            except (ValueError, KeyError, TypeError):
                raise LacshError(f"{file} is damaged. Run `lacsh validate` to write it again.") from None
    return [_marked(findings, fit.draws.length) for findings in found if len(findings.table)]


def _marked(findings: Findings, draws: int) -> Findings:
    """A verdict on another length of the run passes nothing."""
    if findings.draws == draws:
        return findings
    then = "an unrecorded number of" if findings.draws is None else f"{findings.draws:,}"
    verdict = (
        f"Outdated: this was found with {then} draws per chain, and the run has {draws:,}. Validate again."
    )
    return replace(findings, sentences=(verdict, *findings.sentences), passed=False)
