"""What a sampler must do to start and tune its chains. Its warm-up is a table of stages."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from lacsh.model.problem import Problem
from lacsh.sampling.workers import Workers

SHORTEST_WARMUP, SHORTEST_STAGE = 100, 10  # iterations


@dataclass(frozen=True)
class Stage:
    """A stretch of warm-up: `before`, a share of the iterations, then `after`; and again while that is True.

    The adaptive proposals are reset before the iterations, so that each stage is judged by itself.
    """

    name: str
    share: float | Fraction
    before: Callable[[], None] = lambda: None
    after: Callable[[], bool | None] = lambda: None


class Method:
    """`rows` holds the draws of the last stage, indexed (chain, draw, column)."""

    chains: list[Any]
    rows: np.ndarray

    def __init__(self, problem: Problem, usual_warmup: int) -> None:
        self.problem = problem
        self.warmup = max(problem.settings.warmup or usual_warmup, SHORTEST_WARMUP)

    def stages(self) -> list[Stage]:
        raise NotImplementedError

    def tuning(self) -> dict[str, Any]:
        """What the warm-up chose, as plain values that are stored with the run."""
        raise NotImplementedError

    def apply(self, tuning: dict[str, Any]) -> None:
        """Set the chains to sample as the warm-up chose."""
        raise NotImplementedError

    def shared_state(self) -> dict[str, Any]:
        """The arrays that were tuned for all chains together."""
        return {}

    def restore_shared(self, state: dict[str, np.ndarray]) -> None:
        pass

    def tune(self, workers: Workers) -> Iterator[int]:
        """Run the stages. Yields the iterations done since it last yielded, so that the caller can stop."""
        for stage in self.stages():
            length, again = max(int(stage.share * self.warmup), SHORTEST_STAGE), True
            while again:
                stage.before()
                for chain in self.chains:
                    chain.walk.forget()
                self.rows = yield from workers.trace(self.chains, length, self.problem.layout.width)
                again = bool(stage.after())

    def take(self, name: str) -> np.ndarray:
        """A parameter's draws in the last stage."""
        return self.problem.layout.take(name, self.rows)

    def set_all(self, **attributes: float) -> None:
        for chain in self.chains:
            for name, value in attributes.items():
                setattr(chain, name, value)

    def acceptance(self) -> float:
        """Of the Metropolis step, in the last stage."""
        walks = [chain.walk for chain in self.chains]
        return sum(walk.accepted for walk in walks) / max(sum(walk.proposed for walk in walks), 1)

    def stream(self, *key: int) -> np.random.SFC64:
        return np.random.SFC64(np.random.SeedSequence(self.problem.settings.seed, spawn_key=key))
