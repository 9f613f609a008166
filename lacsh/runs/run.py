"""A run in memory: its draws so far, and everything needed to go on."""

from __future__ import annotations

import os
import sys
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lacsh.model.problem import Problem
from lacsh.options import Goal
from lacsh.posterior import Posterior
from lacsh.runs.progress import size
from lacsh.runs.stopping import Ending
from lacsh.sampling.draws import Block, Draws, State

FORMAT = 2  # of stored runs; see docs/production.md
View = TypeVar("View", bound=Posterior)


@dataclass
class Ledger:
    """What changes as a run goes on. `target` is the draws per chain that the goal now calls for."""

    goal: Goal
    target: int
    tuning: dict[str, Any] = field(default_factory=dict)
    timing: dict[str, float] = field(default_factory=lambda: {"warmup": 0.0, "sampling": 0.0})
    history: list[dict[str, Any]] = field(default_factory=list)
    source: str | None = None  # the study file, relative to the output folder
    format: int = FORMAT  # a run keeps the one that it began in
    source_settings: dict[str, str] | None = None  # the study file's [model] and [sampler] at the start

    @property
    def aim(self) -> int:
        """The length at which sampling next pauses."""
        return min(self.target, self.goal.limit)

    @property
    def ended(self) -> Ending | None:
        """Why sampling last stopped: None while it goes on, and after a kill."""
        stored = self.history[-1]["ended"] if self.history else None
        return Ending(stored) if stored else None


class Run:
    """`store.StoredRun` keeps the same on disk."""

    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self.problem = problem
        self.ledger = ledger
        self.state: State | None = None  # None until warm-up is over
        self.blocks: list[Block] = []
        self.length = 0

    @property
    def stored_at(self) -> Path | None:
        """The folder from which this run can be resumed."""
        return None

    @property
    def draw_bytes(self) -> int:
        """The size of one more draw in every chain."""
        return 8 * self.problem.settings.chains * self.problem.layout.width

    def lacks_room(self, length: int) -> str | None:
        """Why a run of this length cannot be kept, if it cannot."""
        needed = length * self.draw_bytes
        if not _fits_in_memory(needed):
            return (
                f"{length:,} draws per chain need {size(needed)}, more memory than there is. "
                "Give out=FOLDER to keep them on disk, or thin them."
            )
        return None

    def empty_rows(self, most: int) -> np.ndarray:
        """Room for the next draws of every chain, which may be fewer than `most`."""
        return np.empty((self.problem.settings.chains, most, self.problem.layout.width))

    def patience(self) -> float:
        """The seconds for which draws may go unkept."""
        return np.inf

    def keep(self, rows: np.ndarray, state: State) -> None:
        """Add draws, and the sampler's state after them."""
        self.blocks.append(rows)
        self.length += rows.shape[1]
        self.state = state

    def settle(self) -> None:
        """Return when the ledger and everything kept so far are safe."""

    def close(self) -> None:
        """Sampling is over, whether or not it went well."""

    def draws(self) -> Draws:
        return Draws(self.problem.layout, self.problem.settings.chains, self.blocks, self.state)

    def view(self, kind: type[View], draws: Draws | None = None, jobs: int | None = None) -> View:
        """The run so far, or these draws of it as if they were all, as a `Posterior` of this kind."""
        ledger = deepcopy(self.ledger)
        target = ledger.target if draws is None else draws.length
        if (
            draws is None
            and ledger.goal.open_ended
            and ledger.ended != Ending.FINISHED
            and target <= self.length
        ):
            target = self.length + self.length // 10 + 1  # its check is still to come, so it is partial
        return kind(
            self.problem,
            self.draws() if draws is None else draws,
            ledger.tuning,
            ledger.timing,
            target=target,
            path=self.stored_at,
            history=ledger.history,
            jobs=jobs,
            source=None if ledger.source is None else (self.stored_at or Path()) / ledger.source,
        )


def _fits_in_memory(size: int) -> bool:
    """Windows, and any system under a cap, refuse an allocation that is too large. Others may promise it."""
    if sys.platform != "win32" and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        return False
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        return False
    return True
