"""The scale that a report shows scores on: index units, or 0 to 100 between two fixed goalposts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lacsh.report import words

STEP = 0.5  # index units. Round goalposts do not move when a run is extended
ROOM = 0.1  # at least, beyond the furthest score


@dataclass(frozen=True)
class Scale:
    """`goalposts` are the scores, in index units, that are shown as 0 and 100."""

    goalposts: tuple[float, float] | None = None

    @classmethod
    def around(cls, scores: np.ndarray) -> Scale:
        low, high = np.floor((scores.min() - ROOM) / STEP), np.ceil((scores.max() + ROOM) / STEP)
        return cls((float(STEP * low), float(STEP * high)))

    @property
    def decimals(self) -> int:
        return 1 if self.goalposts else 2

    def size(self, change: Any) -> Any:
        return change * 100 / (self.goalposts[1] - self.goalposts[0]) if self.goalposts else change

    def level(self, score: Any) -> Any:
        return self.size(score - self.goalposts[0]) if self.goalposts else score

    def score(self, value: float) -> str:
        return words.fixed(self.level(value), self.decimals)

    def change(self, value: float) -> str:
        return words.signed(self.size(value), self.decimals)

    def scores(self, values: Iterable[float]) -> words.Figures:
        return words.column(values, self.score)

    def changes(self, values: Iterable[float]) -> words.Figures:
        return words.column(values, self.change)

    def added_to(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of scores in index units, and after them the same from 0 to 100 if that is the scale."""
        table = pd.DataFrame(table).copy()
        place = table.columns.tolist().index("score_high") + 1
        for name in ("score_high", "score_low", "score") if self.goalposts else ():
            table.insert(place, f"{name}_100", self.level(table[name]))
        return table

    def meaning(self, nouns: str, year: int | None) -> str:
        when = f" in {year}" if year else ""
        if not self.goalposts:
            return (
                f"Scores are in index units: 0 is the average of the {nouns}{when}, and 1 is one standard "
                "deviation above it."
            )
        low, high = (words.plain(end) for end in self.goalposts)
        return (
            f"Scores run from 0 to 100, on a scale that is the same in every year. Its ends are {low} and "
            f"{high} index units, which are standard deviations from the average of the {nouns}{when}."
        )
