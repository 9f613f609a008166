"""What a study found, in the form that the terminal and the report show."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pandas as pd

from lacsh.sampling.manifest import to_json
from lacsh.summaries.table import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Section:
    """`passed` says whether the study found no cause for doubt. The first of `sentences` is its verdict.

    `details` holds what the figure needs beyond the table. A study that does not apply has an empty table.
    """

    name: str
    title: str
    sentences: tuple[str, ...]
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    passed: bool = True
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> tuple[float, float]:
        """The width and height, in inches, that suit the figure."""
        return 7.2, 0.8 + len(self.table) * (0.6 if self.name in ("placebo", "numerics") else 0.16)

    def draw(self, ax: Axes | None = None) -> Axes:
        """Draw the study's figure on these axes, or on new ones."""
        return import_module("lacsh.validation.figures").draw(self, ax)

    def __repr__(self) -> str:
        table = [self.table.round(3).to_string()] if len(self.table) else []
        return "\n".join([self.title, *wrapped(self.sentences), *table])

    def to_bytes(self) -> bytes:
        return to_json(vars(self) | {"table": self.table.to_dict("tight")}, indent=1)

    @classmethod
    def from_bytes(cls, text: bytes) -> Section:
        stored = json.loads(text)
        table = pd.DataFrame.from_dict(stored["table"], "tight")
        return cls(**stored | {"table": table, "sentences": tuple(stored["sentences"])})
