"""The DataFrame that summaries return, and the intervals that fill it."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import InputError
from lacsh.notes import Note


class Table(pd.DataFrame):
    """A DataFrame that is shown with the sentences in `attrs["notes"]` beneath it."""

    @property
    def _constructor(self) -> type[Table]:
        return Table

    def noted(self, *notes: str, **facts: Any) -> Table:
        """This table, with more notes and other `attrs`."""
        self.attrs.update(facts, notes=(*self.attrs.get("notes", ()), *map(Note.of, notes)))
        return self

    def _shown(self) -> pd.DataFrame:
        """Led by the name or the label. The columns themselves keep their order."""
        order = np.argsort([name not in ("name", "label") for name in self.columns], kind="stable")
        return pd.DataFrame(self).iloc[:, order]

    def __repr__(self) -> str:
        # By default a terminal hides the middle columns, which here are the intervals.
        with pd.option_context("display.max_columns", pd.get_option("display.max_columns") or 20):
            return "\n".join([repr(self._shown()), *wrapped(self.attrs.get("notes", ()))])

    def _repr_html_(self) -> str | None:
        page = self._shown()._repr_html_()  # type: ignore[operator]
        return page and page + paragraphs(self.attrs.get("notes", ()))


def wrapped(sentences: Iterable[str]) -> list[str]:
    return [textwrap.fill(sentence, 100, subsequent_indent="  ") for sentence in sentences]


def paragraphs(sentences: Iterable[str]) -> str:
    # The classes keep notebooks from reading a name such as $x_1$ as mathematics.
    return "".join(f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</p>' for text in sentences)


def shares(level: float) -> np.ndarray:
    """The shares of the draws below the median and the two ends of a central interval."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.9, not {level!r}.")
    return np.array([0.5, (1 - level) / 2, (1 + level) / 2])


def interval(values: np.ndarray, level: float) -> np.ndarray:
    """The median, low and high of each column of (draw, column). Whole numbers stay whole."""
    count, columns = values.shape
    place = (count - 1) * shares(level)
    below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
    result = np.empty((3, columns), int if values.dtype.kind == "i" else float)
    width = max(1, 200_000 // count)
    for start in range(0, columns, width):
        ordered = np.array(values[:, start : start + width].T, order="C")
        ordered.sort(axis=1)  # faster than np.quantile's partitions
        if values.dtype.kind == "i":
            points = ordered[:, [below[0], below[1], above[2]]]
        else:
            points = ordered[:, below] + (place - below) * (ordered[:, above] - ordered[:, below])
        result[:, start : start + width] = points.T
    return result


def with_interval(name: str, points: np.ndarray) -> dict[str, np.ndarray]:
    """The columns `name`, name_low and name_high."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), points, strict=True))


def estimates(name: str, values: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """The columns `name` (the median), low and high."""
    return dict(zip((name, "low", "high"), interval(values, level), strict=True))
