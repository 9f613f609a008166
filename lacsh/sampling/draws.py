"""A fit's draws by variable, wherever they are kept."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from lacsh.errors import unknown
from lacsh.model.parameters import Layout

State = dict[str, np.ndarray]


class Block(Protocol):
    """Consecutive draws of every chain, indexed (chain, draw, column): an array, or a file that holds one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: Any, /) -> np.ndarray: ...


class Draws(Mapping[str, np.ndarray]):
    """`draws[name]` is a read-only array of every draw of a variable, indexed (chain, draw, ...).

    `state` is the sampler's state after the last draw, which is what lets a saved fit be extended.
    """

    def __init__(
        self, layout: Layout, chains: int, blocks: Sequence[Block], state: State | None = None
    ) -> None:
        self.layout = layout
        self.chains = chains
        self.blocks = tuple(blocks)
        self.state = state
        self._starts = np.cumsum([0, *(block.shape[1] for block in self.blocks)])
        self.length = int(self._starts[-1])

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(str(unknown("variable", name, self)))
        values = self.layout.parameters[name].unpack(self.take(name, self.chains * self.length))
        values.flags.writeable = False
        return values

    def window(self, start: int, stop: int) -> Draws:
        """The draws from `start` up to `stop` of every chain. Nothing is copied."""
        view = copy.copy(self)
        view._starts = self._starts - start
        view.length = min(stop, self.length) - start
        view.state = self.state if stop >= self.length else None
        return view

    def pieces(self, size: int, derived: bool = True) -> Iterator[tuple[int, Draws]]:
        """Consecutive windows, each with its start, that hold at most `size` bytes and lie in one block.

        `derived` counts the variables that are not stored too.
        """
        width = sum(x.size for x in self.layout.parameters.values()) if derived else self.layout.width
        step = max(size // (8 * self.chains * width), 1)
        for low, high in pairwise(np.clip(self._starts, 0, self.length).tolist()):
            for start in range(low, high, step):
                yield start, self.window(start, min(start + step, high))

    def positions(self, most: int) -> np.ndarray:
        """Which draws of each chain `take` reads. The gaps between them differ by one at most."""
        count = min(self.length, max(most // self.chains, 1))
        return np.arange(count) * self.length // max(count, 1)

    def take(self, name: str, most: int, columns: Any = slice(None)) -> np.ndarray:
        """At most `most` evenly spaced draws in all, as a new (chain, draw, stored column) array."""
        return self.variable(name, self.positions(most), columns)

    def variable(self, name: str, positions: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        """Some of a variable's columns at these positions, whether it is stored or derived."""
        parameter = self.layout.parameters[name]
        chosen = np.arange(parameter.size)[columns]
        if parameter.derive is not None:
            return parameter.derive(lambda other: self.variable(other, positions), chosen)
        return self.read(positions, self.layout.start(name) + chosen)

    def read(self, positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """These columns of the draws at these ascending positions, read one block at a time."""
        values = np.empty((self.chains, len(positions), len(columns)))
        edges = np.searchsorted(positions, self._starts)
        across = _as_slice(columns)
        for block, start, low, high in zip(self.blocks, self._starts, edges, edges[1:], strict=False):
            if low < high:
                down = _as_slice(positions[low:high] - start)
                if isinstance(down, np.ndarray) and isinstance(across, np.ndarray):
                    down = down[:, None]
                values[:, low:high] = block[:, down, across]
        return values

    def __contains__(self, name: object) -> bool:
        return name in self.layout.parameters

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout.parameters)

    def __len__(self) -> int:
        return len(self.layout.parameters)

    def __repr__(self) -> str:
        return f"<Draws: {self.chains} chains of {self.length:,} draws of {', '.join(self)}>"


def _as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """Consecutive indices as a slice, which NumPy copies several times faster."""
    if len(indices) and (np.diff(indices) == 1).all():
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices
