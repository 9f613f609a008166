"""What a draw holds. Each part of the model declares its own parameters, and everything else reads them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Reader = Callable[[str], np.ndarray]  # from a name to its draws, with the stored columns on the last axis


class Dimension(NamedTuple):
    name: str
    labels: Sequence[Any]


@dataclass(frozen=True)
class Parameter:
    """One variable of the draws. With two dimensions it is symmetric, and stored as its lower triangle."""

    name: str
    dims: tuple[Dimension, ...] = ()
    mirrored: bool = False  # it changes sign when the index is turned upside down
    positive: bool = False
    diagnosed: bool = True  # it counts toward convergence
    summarised: bool = False  # it is in the default summary
    # If it is not stored: from the other parameters and some of its columns, to their values.
    derive: Callable[[Reader, np.ndarray], np.ndarray] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(dim.labels) for dim in self.dims)

    @property
    def size(self) -> int:
        """The number of columns that it is stored in."""
        return math.comb(self.shape[0] + 1, 2) if len(self.dims) == 2 else math.prod(self.shape)

    def quantities(self, name: str) -> list[str]:
        """Such as `name[life_expectancy]`, for each stored column."""
        if not self.dims:
            return [name]
        labels = list(self.dims[0].labels)
        if len(self.dims) == 2:
            labels = [f"{row}, {column}" for i, row in enumerate(labels) for column in labels[: i + 1]]
        return [f"{name}[{label}]" for label in labels]

    def unpack(self, columns: np.ndarray) -> np.ndarray:
        """Its stored columns, on the last axis, in its own shape."""
        if len(self.dims) < 2:
            return columns.reshape(columns.shape[:-1] + self.shape)
        row, column = np.indices(self.shape)
        long, short = np.maximum(row, column), np.minimum(row, column)
        return columns[..., long * (long + 1) // 2 + short]


class Layout:
    """Where each parameter lies in a row of draws. One of no size is left out."""

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters if parameter.size}
        self.slices: dict[str, slice] = {}
        self.width = 0
        for name, parameter in self.parameters.items():
            if parameter.derive is None:
                self.slices[name] = slice(self.width, self.width + parameter.size)
                self.width += parameter.size

    def start(self, name: str) -> int:
        """A parameter's first column, or -1 if the model lacks it."""
        return self.slices[name].start if name in self.slices else -1

    @property
    def mirrored_columns(self) -> np.ndarray:
        parameters = [self.parameters[name] for name in self.slices]
        return np.flatnonzero(np.repeat([p.mirrored for p in parameters], [p.size for p in parameters]))

    def take(self, name: str, rows: np.ndarray) -> np.ndarray:
        """One parameter out of whole rows."""
        return self.parameters[name].unpack(rows[..., self.slices[name]])
